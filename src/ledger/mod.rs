//! The SQLite file in which `audit` remembers denials, and which of them a report has shown.

mod calls;
mod erasures;
mod forget;
mod format;
mod history;
mod inputs;
mod join;
mod origins;
mod posture;
mod read;
mod remask;
mod rows;
mod settings;
mod store;
mod tallies;
mod unreported;
mod uploads;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use regex::Regex;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use crate::denial::{Channels, time_text};
use crate::fs::{create_privately, make_private};
use erasures::Erasures;
pub(crate) use forget::{ErasureScope, Forgetting, Removed};
pub(crate) use format::is_ledger;
pub(crate) use inputs::{InputRead, Plan, Yield};
pub(crate) use origins::{Silence, StoredOrigin};
pub(crate) use read::{Ledger, PastRun, read};
pub(crate) use settings::SettingsInUse;
pub(crate) use unreported::{FirstSeen, PreviousRun};

/// Stands for all the code that decides a row: the readers, the classifier, the analysis, rule
/// matching and masking. When it changes, a ledger is masked again and its inputs are read again.
/// The second part is a digest of the answers on the sample data, and a test keeps it so.
const REVISION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", "457af53d347f8823");
/// The revision as the `classifier` column holds it.
const CLASSIFIER: i64 = xxhash_rust::const_xxh64::xxh64(REVISION.as_bytes(), 0) as i64;

/// One audit: a transaction that holds the ledger from start to end. Dropping it changes nothing.
pub(crate) struct AuditRun {
    connection: Connection,
    pub number: i64,
    now: Timestamp,
    /// The run before had another revision.
    is_revised: bool,
    origin_from: Option<Regex>,
    /// The run before had another `--origin-from`.
    has_new_names: bool,
    /// By id, the channels that this run's scan had already merged before they were stored.
    merged_channels: RefCell<HashMap<ArcStr, Channels>>,
    erasures: Erasures,
    /// The origins that the ledger knew before this run.
    earlier_origins: HashSet<ArcStr>,
    /// By an origin and a new one that brought its calls again, the start of their latest tally.
    moves: RefCell<BTreeMap<(ArcStr, ArcStr), i64>>,
    /// Why other users may still read the file.
    pub loose_mode: Option<std::io::Error>,
}

impl AuditRun {
    pub(crate) fn begin(path: &Path, now: Timestamp) -> Result<AuditRun> {
        create_privately(path)?;
        let connection = format::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.execute_batch(
            "PRAGMA cache_size = -65536; PRAGMA secure_delete = ON; BEGIN IMMEDIATE",
        )?;
        let format = format::check(&connection)?;
        let loose_mode = make_private(path).err();
        format::migrate(&connection, format)?;

        let latest = "SELECT revision IS NOT ? FROM runs ORDER BY run DESC LIMIT 1";
        let is_revised = connection.query_row(latest, [REVISION], |row| row.get(0)).optional()?;
        let is_revised = is_revised.unwrap_or(false);
        connection.execute(
            "INSERT INTO runs (time, revision, needs_vacuum) VALUES (?, ?, ?)",
            params![time_text(now), REVISION, is_revised],
        )?;
        let run = AuditRun {
            number: connection.last_insert_rowid(),
            erasures: Erasures::load(&connection)?,
            earlier_origins: origins::names(&connection)?,
            moves: RefCell::default(),
            connection,
            now,
            is_revised,
            origin_from: None,
            has_new_names: false,
            merged_channels: RefCell::default(),
            loose_mode,
        };
        if is_revised {
            run.mask_again()?;
            run.connection.execute("UPDATE inputs SET context = NULL", [])?;
        }
        Ok(run)
    }

    /// Records this run's `--origin-from`, which alone may rename what is stored.
    pub(crate) fn name_origins_by(&mut self, pattern: Option<Regex>) -> Result<()> {
        let values = params![pattern.as_ref().map(Regex::as_str), self.number];
        self.connection.execute("UPDATE runs SET origin_from = ? WHERE run = ?", values)?;
        let before =
            "SELECT origin_from IS NOT ? FROM runs WHERE run < ? ORDER BY run DESC LIMIT 1";
        let differs = self.connection.query_row(before, values, |row| row.get(0)).optional()?;
        self.has_new_names = differs.unwrap_or(false);
        self.origin_from = pattern;
        Ok(())
    }

    pub(crate) fn commit(self) -> Result<Committed> {
        Committed::of(self.connection)
    }
}

/// A ledger whose run has ended.
pub(crate) struct Committed(Connection);

impl Committed {
    fn of(connection: Connection) -> Result<Committed> {
        connection.execute_batch("COMMIT")?;
        Ok(Committed(connection))
    }

    /// Rewrites the file if rows were masked again or erased, since unused parts of its pages can
    /// still hold the old text. If this fails or is killed, the next run does it.
    pub(crate) fn vacuum(self) -> Result<()> {
        let is_due = "SELECT count(*) > 0 FROM runs WHERE needs_vacuum";
        if self.0.query_row(is_due, [], |row| row.get(0))? {
            self.0.execute_batch("VACUUM; UPDATE runs SET needs_vacuum = 0 WHERE needs_vacuum")?;
        }
        Ok(())
    }
}
