//! Packs one machine for an audit elsewhere.
//!
//! *Evidence* is an archive of whole transcripts, with the settings that bear on them. *Findings*
//! are only the masked denials and counts of calls. Either is an *upload*.

mod archive;
mod collection;
mod evidence;
mod scope;

pub(crate) use archive::ArchiveFormat;
pub(crate) use collection::{Collection, config_of};
pub(crate) use evidence::EvidencePack;
pub(crate) use scope::Scope;
