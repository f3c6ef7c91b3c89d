//! The arguments that every scanning command takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, ValueHint};
use regex::Regex;
use strum::VariantArray;

use super::gate::Gate;
use crate::denial::{Aftermath, Blocker};
use crate::ledger::PastRun;
use crate::render::Format;

#[derive(Debug, Args)]
pub(crate) struct Top {
    /// The most rows in each table; 0 for all [default: 10 in table and markdown, else all]
    #[arg(long = "top", value_name = "N")]
    pub rows: Option<usize>,
}

#[derive(Debug, Args)]
pub(crate) struct ScanArgs {
    /// Homes, folders, archives, files, or - for standard input [default: your own transcripts]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How many threads to read with [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Say on standard error why each file that was not read was skipped
    #[arg(long)]
    pub debug: bool,
    /// Exit with 1 on a selected denial: any, workaround, or blockers; or on a flagged call:
    /// unguarded, slipped, guard-edit, unsandboxed, watched; for audit also weakened and silent.
    /// Exit with 3 if the input cannot tell
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = Gate::parser())]
    #[arg(hide_possible_values = true)]
    pub fail_on: Vec<Gate>,
    /// A YAML list of known denials, flags and alerts, which are counted apart and fail no gate
    #[arg(long, value_name = "FILE")]
    pub expect: Option<PathBuf>,

    /// From this time on: 7d, 12h, 2026-02, 2027-01-02, or a timestamp
    #[arg(long, value_name = "WHEN", help_heading = "Select")]
    pub since: Option<String>,
    /// Up to this time; a month or a date includes all of it
    #[arg(long, value_name = "WHEN", help_heading = "Select")]
    pub until: Option<String>,
    /// Stopped by one of these
    #[arg(long, value_delimiter = ',', value_parser = word::<Blocker>(), help_heading = "Select")]
    pub blocker: Vec<Blocker>,
    /// Calls of these tools; a final * stands for any ending
    #[arg(long, value_delimiter = ',', help_heading = "Select")]
    pub tool: Vec<String>,
    /// In this folder and below, or in projects whose path has this text
    #[arg(long, value_name = "TEXT", help_heading = "Select")]
    pub project: Vec<String>,
    /// In sessions whose id starts so
    #[arg(long, value_name = "ID", value_delimiter = ',', help_heading = "Select")]
    pub session: Vec<String>,
    /// From these origins; a final * stands for any ending
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Select")]
    pub origin: Vec<String>,
    /// Followed by one of these
    #[arg(long, value_delimiter = ',', value_parser = word::<Aftermath>(), help_heading = "Select")]
    pub aftermath: Vec<Aftermath>,
    /// Whose subject, message, reason, rule or hook matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Select")]
    pub grep: Option<Regex>,
    /// What one audit reported, with its ledger as the PATH: last, or the run's number
    #[arg(long, value_name = "RUN", help_heading = "Select")]
    pub run: Option<PastRun>,

    /// How to write [default: from the extension of --output, else table]
    #[arg(long, help_heading = "Write")]
    pub format: Option<Format>,
    /// Write to this file, all at once and for its owner alone
    #[arg(short, long, value_name = "FILE", help_heading = "Write")]
    pub output: Option<PathBuf>,
    /// For tables, spreadsheets and dates in options: UTC, Asia/Tokyo, +09:00 [default: local]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Write")]
    pub timezone: Option<String>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = "Write")]
    pub color: ColorChoice,
    /// In html and xlsx, leave out the single denials and what people said
    #[arg(long, help_heading = "Write")]
    pub summary: bool,
    /// Show secrets, which are otherwise masked
    #[arg(long, help_heading = "Write")]
    pub no_redact: bool,

    /// A copy of the machine's file system, for its project and managed settings
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Context")]
    pub root: Option<PathBuf>,
    /// One more settings file to replay calls against, such as a company's policy
    #[arg(long, value_name = "FILE", help_heading = "Context")]
    pub settings: Vec<PathBuf>,
    /// Take the origin from each file's path: the first group, or the whole match
    #[arg(long, value_name = "REGEX", help_heading = "Context")]
    pub origin_from: Option<Regex>,
}

pub(super) fn word<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + FromStr<Err = strum::ParseError> + Into<&'static str> + Copy + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(|&word| word.into()))
        .try_map(|word| word.parse())
}
