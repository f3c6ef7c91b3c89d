//! Turns arguments into what a scan takes, and checks them once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;

use super::args::ScanArgs;
use super::when;
use crate::analysis::rule_use::Selects;
use crate::input;
use crate::redact::Secrets;
use crate::scan::{Keep, Options, Selection};
use crate::settings::SettingsFile;

pub(crate) fn selection(args: &ScanArgs, now: &ZonedDateTime) -> Result<Selection> {
    let bound = |option, text: &Option<String>| {
        text.as_ref()
            .map(|text| when::span(text, now).with_context(|| format!("{option} {text}")))
            .transpose()
    };
    let (since, until) = (
        bound("--since", &args.since)?.map(|span| span.0),
        bound("--until", &args.until)?.map(|span| span.1),
    );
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
    })
}

/// A relative path stands for the folder that it leads to. Any other text is looked for as it is.
fn project(text: &str) -> String {
    let is_relative = matches!(text.split(std::path::is_separator).next(), Some("." | ".."));
    if is_relative && let Ok(folder) = Path::new(text).canonicalize() {
        return folder.to_string_lossy().replace(r"\\?\", "");
    }
    text.trim_end_matches('/').to_owned()
}

/// Applies the options that select any call, and not only a denied one.
pub(crate) fn selects(selection: Selection) -> Selects {
    Box::new(move |source, call| selection.allows_sent(call, source.origin.map(|it| it.as_str())))
}

pub(crate) fn options(args: &ScanArgs, keep: Keep) -> Result<Options<'_>> {
    Ok(Options {
        origin_from: args.origin_from.clone(),
        has_gate: !args.fail_on.is_empty(),
        keep,
        ..context(args.root.as_deref(), &args.settings, args.no_redact)?
    })
}

/// The options that say which settings hold, and whether secrets are shown.
pub(crate) fn context<'a>(
    root: Option<&Path>,
    settings: &[PathBuf],
    no_redact: bool,
) -> Result<Options<'a>> {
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
        secrets: if no_redact { Secrets::Show } else { Secrets::Mask },
        ..Options::default()
    })
}
