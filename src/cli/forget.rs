//! `whodenied forget`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use jiff::Timestamp;

use super::exit::Exit;
use super::ledgers::InLedger;
use super::when;
use crate::ledger::{ErasureScope, Forgetting, Removed};
use crate::render::printable;
use crate::report::{self, plural};
use crate::scan::Selection;

/// Erase an origin, or all that is old, from a ledger for good
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied forget --ledger audit.db --origin pc7 --dry-run")]
#[command(group(ArgGroup::new("what").required(true).multiple(true)))]
pub(crate) struct ForgetArgs {
    /// The ledger to erase from
    #[arg(long, value_name = "FILE")]
    ledger: PathBuf,
    /// What came from these origins; a final * stands for any ending
    #[arg(long, value_name = "NAME", value_delimiter = ',', group = "what")]
    origin: Vec<String>,
    /// What happened before this time: 365d, 2027-01-02, or a timestamp
    #[arg(long, value_name = "WHEN", group = "what")]
    before: Option<String>,
    /// Say what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// For a date in --before: UTC, Asia/Tokyo, +09:00 [default: local]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
}

pub(crate) fn run(args: &ForgetArgs) -> Result<Exit> {
    let now = Timestamp::now().to_zoned_datetime(when::timezone(args.timezone.as_deref())?);
    let before = args
        .before
        .as_ref()
        .map(|text| when::cutoff(text, &now).with_context(|| format!("--before {text}")))
        .map(|span| span.map(|(start, _)| start));
    let before = before.transpose()?;
    let path = &args.ledger;
    let ledger = Forgetting::begin(path, now.timestamp()).in_ledger(path)?;
    let mut scope = ErasureScope { origins: None, before };
    if !args.origin.is_empty() {
        let origins = named(&args.origin, ledger.origins().in_ledger(path)?)?;
        scope.origins = Some(ledger.with_former_names(&origins).in_ledger(path)?);
    }
    let Removed { denials, flagged, calls, origins } =
        ledger.erase(&scope, report::names).in_ledger(path)?;
    if !args.dry_run {
        ledger.commit().in_ledger(path)?.vacuum().with_context(|| {
            format!(
                "the rows are removed, but {} holds traces until the next audit",
                path.display()
            )
        })?;
    }

    let verb = if args.dry_run { "Would remove" } else { "Removed" };
    let [denials, calls, origins] =
        [plural(denials, "denial"), plural(calls, "counted call"), plural(origins, "origin")];
    let flagged = if flagged > 0 { plural(flagged, "flagged call") + ", " } else { String::new() };
    let whose = scope.origins.map_or_else(String::new, |names| format!(": {}", names.join(", ")));
    let line = format!("{verb} {denials}, {flagged}{calls} and {origins}{whose}");
    writeln!(std::io::stdout(), "{}", printable(&line)).context("cannot write the output")?;
    Ok(Exit::Done)
}

/// A mistyped name must not look like an erasure, so each has to fit some origin.
fn named(names: &[String], mut known: Vec<String>) -> Result<Vec<String>> {
    for name in names {
        let selection = Selection { origins: vec![name.clone()], ..Selection::default() };
        ensure!(
            known.iter().any(|origin| selection.allows_origin(Some(origin))),
            "the ledger has no origin {name}, so nothing was removed; --by origin lists them"
        );
    }
    let selection = Selection { origins: names.to_vec(), ..Selection::default() };
    known.retain(|origin| selection.allows_origin(Some(origin)));
    Ok(known)
}
