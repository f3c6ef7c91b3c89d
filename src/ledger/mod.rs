//! The SQLite file in which `audit` remembers denials, and which of them a report has shown.
//!
//! A *run* is one audit, and one transaction. A denial is *new* until a run has shown it. An
//! *input* is a file that a run is given, and an *upload* is an input from outside any config
//! folder, such as an archive or findings. An origin is *silent* if no input brings news of it.
//!
//! Say that run 7 is given `pc1.jsonl`, which run 6 had too, and a fresh `pc2.tgz`:
//!
//! 1. `AuditRun::begin` takes the ledger, and upgrades what an earlier version stored.
//! 2. `Intake::begin` drops `pc1.jsonl` from the inputs, as it has not changed.
//! 3. The scan of `pc2.tgz` goes into the `Intake`. Denials merge by their ids, and calls are
//!    counted by their keys, so what an earlier night had is not stored twice.
//! 4. `Intake::finish` says what became of the fleet: `pc1` is silent.
//! 5. `Unreported` yields the new denials. Once their report is written, the run commits.

mod alerts;
mod calls;
mod damaged;
mod denial_rows;
mod erase;
mod erasures;
mod file_fault;
mod flagged;
mod fleet;
mod format;
mod guards;
mod inputs;
mod intake;
mod read;
mod run;
mod store;
mod unreported;
mod update;
mod upgrade;
mod weakenings;

pub(crate) use alerts::{Alert, AlertKind};
pub(crate) use erase::{ErasureScope, Forgetting, Removed};
pub(crate) use file_fault::FileFault;
pub(crate) use fleet::{Silence, StoredOrigin};
pub(crate) use format::is_ledger;
pub(crate) use inputs::InputRead;
pub(crate) use intake::{FleetNews, Intake};
pub(crate) use read::{Ledger, PastRun, read};
pub(crate) use run::AuditRun;
pub(crate) use unreported::{FirstSeen, PreviousRun, Unreported};

/// This stands for all the code that decides a row: the readers, the classifier, the analysis,
/// rule matching and masking. When it changes, a ledger is masked and its inputs are read again.
/// The second part is a digest of the answers on the sample data, and a test keeps it so.
const REVISION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", "afdb44af71f18bc1");
/// The revision as the `classifier` column holds it.
const CLASSIFIER: i64 = xxhash_rust::const_xxh64::xxh64(REVISION.as_bytes(), 0) as i64;
