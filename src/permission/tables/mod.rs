//! What the client knows of particular programs, files and hosts, as plain data.

pub(crate) mod names;
pub(crate) mod usages;
