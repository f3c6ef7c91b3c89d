//! Turns arguments into what a scan takes, and checks them once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::args::ScanArgs;
use super::when;
use crate::input;
use crate::redact::Secrets;
use crate::scan::{Options, Selection};
use crate::settings::SettingsFile;

pub(crate) fn selection(args: &ScanArgs, now: &ZonedDateTime) -> Result<Selection> {
    let since = span("--since", args.since.as_deref(), now)?.map(|(start, _)| start);
    let until = span("--until", args.until.as_deref(), now)?.map(|(_, end)| end);
    ensure!(
        since.zip(until).is_none_or(|(since, until)| since <= until),
        "--since is later than --until"
    );
    Ok(Selection {
        since,
        until,
        blockers: args.blocker.clone(),
        aftermaths: args.aftermath.clone(),
        tools: args.tool.clone(),
        projects: args.project.iter().map(|text| project(text)).collect(),
        sessions: args.session.clone(),
        origins: args.origin.clone(),
        grep: args.grep.clone(),
        secrets: secrets(args.no_redact),
    })
}

fn span(
    option: &str,
    text: Option<&str>,
    now: &ZonedDateTime,
) -> Result<Option<(Timestamp, Timestamp)>> {
    text.map(|text| when::span(text, now).with_context(|| format!("{option} {text}"))).transpose()
}

/// A relative path stands for the folder that it leads to. Any other text is looked for as it is.
fn project(text: &str) -> String {
    let is_relative = matches!(text.split(std::path::is_separator).next(), Some("." | ".."));
    if is_relative && let Ok(folder) = Path::new(text).canonicalize() {
        return folder.to_string_lossy().replace(r"\\?\", "");
    }
    text.trim_end_matches('/').to_owned()
}

pub(crate) fn options(args: &ScanArgs) -> Result<Options> {
    Ok(Options {
        origin_from: args.origin_from.clone(),
        doubts_empty_files: !args.fail_on.is_empty(),
        ..context(args.root.as_deref(), &args.settings, args.no_redact)?
    })
}

/// The options that say which settings hold, and whether secrets are shown.
pub(crate) fn context(
    root: Option<&Path>,
    settings: &[PathBuf],
    no_redact: bool,
) -> Result<Options> {
    let root = root.map(|root| {
        let folder = root.canonicalize().ok().filter(|root| root.is_dir());
        folder.with_context(|| format!("--root {}: no such folder", root.display()))
    });
    let settings = settings.iter().map(|path| {
        let file = input::resolve(path).ok().and_then(|path| SettingsFile::read(&path));
        file.map(Arc::new).with_context(|| format!("--settings {}: no such file", path.display()))
    });
    Ok(Options {
        root: root.transpose()?,
        settings: settings.collect::<Result<_>>()?,
        secrets: secrets(no_redact),
        ..Options::default()
    })
}

fn secrets(no_redact: bool) -> Secrets {
    if no_redact { Secrets::Show } else { Secrets::Mask }
}
