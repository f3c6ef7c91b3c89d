//! `whodenied collect`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{ValueEnum, ValueHint};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::change::checked_rule;
use super::exit::{Exit, show_debug_messages, warn};
use super::output::Destination;
use super::when;
use crate::collect::{self, ArchiveFormat, Collection, EvidencePack, Scope};
use crate::input::{self, LocalUser, Narrowing, Problem};
use crate::redact::redact;
use crate::render::printable;
use crate::report::plural;
use crate::settings::rule::List;
use crate::source::findings;

const EXAMPLES: &str = "\
Examples:
  whodenied collect --since 7d -o pc7.tar.zst     Evidence: transcripts, hook logs and rules
  whodenied collect --minimal -o pc7.jsonl        Findings: counts and masked denials
  whodenied collect --session 8775 -o case.zip    One session, to hand on
  whodenied collect --format tgz -o - | ssh audit 'cat > pc7.tgz'";

/// Pack this machine for an audit elsewhere
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct CollectArgs {
    /// Homes or config folders of one machine [default: your own]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write to this file, all at once and for its owner alone; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// An archive is evidence, and jsonl is findings [default: from the extension of --output]
    #[arg(long)]
    format: Option<UploadFormat>,
    /// Leave out what ended before this: 7d, 12h, 2027-01-02, or a timestamp
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Leave out the sessions that began after this
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Pack only the session whose id starts with this, with its subagents; may be repeated
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Vec<String>,
    /// In findings, leave out all free text but the command's name
    #[arg(long)]
    minimal: bool,
    /// Flag the calls that do what this rule names, by any route; it can be repeated
    #[arg(long, value_name = "RULE")]
    watch: Vec<String>,
    /// The name to send it under [default: user@host]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    origin: Option<String>,
    /// A copy of the machine's file system, for its project and managed settings
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
    /// Say on standard error why each file that was not read was skipped
    #[arg(long)]
    debug: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum UploadFormat {
    #[value(name = "tar.zst", alias = "tzst")]
    TarZstd,
    #[value(alias = "tar.gz")]
    Tgz,
    Zip,
    Jsonl,
}

impl UploadFormat {
    fn of(path: &Path) -> Option<UploadFormat> {
        let name = path.file_name()?.to_string_lossy();
        let mut endings = name.match_indices('.').map(|(at, _)| &name[at + 1..]);
        endings.find_map(|ending| UploadFormat::from_str(ending, true).ok())
    }

    fn packing(self) -> Option<ArchiveFormat> {
        match self {
            UploadFormat::TarZstd => Some(ArchiveFormat::TarZstd),
            UploadFormat::Tgz => Some(ArchiveFormat::TarGzip),
            UploadFormat::Zip => Some(ArchiveFormat::Zip),
            UploadFormat::Jsonl => None,
        }
    }
}

pub(crate) fn run(args: &CollectArgs) -> Result<Exit> {
    let form = args.format.or_else(|| UploadFormat::of(&args.output)).context(
        "end the output's name with .tar.zst, .tgz, .zip or .jsonl, or choose one with --format",
    )?;
    let packing = form.packing();
    ensure!(!args.minimal || packing.is_none(), "--minimal is for findings: write a .jsonl");
    if packing.is_some() && args.output == Path::new("-") && io::stdout().is_terminal() {
        bail!("an archive is not for a terminal: name a file with -o, or use a pipe");
    }
    if args.debug {
        show_debug_messages();
    }
    let scope = scope(args)?;
    let mut options = super::options::context(args.root.as_deref(), &[], false)?;
    let mut warnings = Vec::new();
    for text in &args.watch {
        let rule = checked_rule("watch", text, List::Deny, &mut warnings)?;
        if options.watched.iter().all(|known| known.text != rule.text) {
            options.watched.push(rule);
        }
    }
    warnings.iter().for_each(warn);

    let own = LocalUser::from_environment();
    let mut found = input::discover_accounts(&args.paths, &own);
    let output = Destination::open_upload(&args.output, &mut found.inputs)?;
    let mut problems = found.problems;
    if let Some(input) =
        found.inputs.iter().find(|input| input.named && collect::config_of(input).is_none())
    {
        bail!("{}: only homes and config folders can be collected", input.name);
    }
    if args.paths.is_empty() && found.configs.is_empty() {
        found.configs.extend(own.config_name());
    }
    let origin = args.origin.as_deref();
    let collection = Collection::new(found.inputs, &found.configs, origin, scope, &own, &options)?;
    if collection.origins().is_empty() {
        problems.iter().for_each(warn);
        bail!("nothing to collect: the PATHs hold no config folder of the client");
    }

    let mut packed = match packing {
        Some(packing) => write_evidence(&collection, packing, &output, &mut problems)?,
        None => write_findings(&collection, args.minimal, &output, &mut problems)?,
    };
    let narrowing = &collection.scope.narrowing;
    if narrowing.is_partial() {
        packed
            .push(format!("It is partial ({narrowing}), so an audit still waits for a full one."));
    }
    problems.sort_unstable();
    problems.dedup();
    problems.iter().for_each(warn);
    collection.skipped_files.lock().iter().for_each(warn);
    tell(&packed, output.is_stdout());
    Ok(if problems.is_empty() { Exit::Done } else { Exit::Partial })
}

fn scope(args: &CollectArgs) -> Result<Scope> {
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    let mut scope = Scope::default();
    if let Some(text) = &args.since {
        scope.since = Some(when::cutoff(text, &now).with_context(|| format!("--since {text}"))?.0);
    }
    let mut until = None;
    if let Some(text) = &args.until {
        until = Some(when::cutoff(text, &now).with_context(|| format!("--until {text}"))?.1);
    }
    ensure!(until.is_none() || scope.since <= until, "--since is later than --until");
    Ok(Scope { narrowing: Narrowing { until, sessions: args.session.clone() }, ..scope })
}

/// Returns the lines that say what was packed.
fn write_evidence(
    collection: &Collection,
    packing: ArchiveFormat,
    output: &Destination,
    problems: &mut Vec<Problem>,
) -> Result<Vec<String>> {
    let evidence = EvidencePack::gather(collection, problems)?;
    output
        .write(|out| evidence.write(packing, out, problems))
        .context("cannot write the output")?;
    let origins: Vec<&str> = collection.origins().into_iter().map(|name| name.as_str()).collect();
    let mut lines = vec![
        format!("Packed the evidence of {}.", origins.join(", ")),
        format!(
            "Whole and unmasked: {}, {}, {}.",
            plural(evidence.transcripts.len(), "transcript"),
            plural(evidence.notes.len(), "subagent note"),
            plural(evidence.hook_logs.len(), "hook log"),
        ),
    ];
    if !evidence.settings.is_empty() {
        lines.push("Only the permission, hook and sandbox parts of:".to_owned());
        lines.extend(evidence.settings.keys().map(|name| format!("  {name}")));
    }
    Ok(lines)
}

fn write_findings(
    collection: &Collection,
    is_minimal: bool,
    output: &Destination,
    problems: &mut Vec<Problem>,
) -> Result<Vec<String>> {
    let sections = collection.findings(is_minimal, problems)?;
    output
        .write(|out| sections.iter().try_for_each(|section| findings::write(section, out)))
        .context("cannot write the output")?;
    let text = if is_minimal { "without free text" } else { "with secrets masked" };
    let lines = sections.iter().map(|section| {
        let denials = match (plural(section.denials.len(), "denial"), section.flagged.len()) {
            (denials, 0) => denials,
            (denials, flagged) => format!("{denials} and {}", plural(flagged, "flagged call")),
        };
        let calls = plural(section.calls.len(), "call");
        let origin = &section.origin;
        format!("Packed the findings of {origin}: {denials} {text}, and a count of {calls}.")
    });
    Ok(lines.collect())
}

/// The upload is written by now, so a reader that has gone away changes nothing.
fn tell(lines: &[String], data_is_on_stdout: bool) {
    let out: &mut dyn Write =
        if data_is_on_stdout { &mut io::stderr().lock() } else { &mut io::stdout().lock() };
    let _ = lines.iter().try_for_each(|line| writeln!(out, "{}", printable(&redact(line))));
}
