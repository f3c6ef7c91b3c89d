//! `whodenied explain`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ColorChoice, ValueEnum, ValueHint};
use jiff::Timestamp;

use super::change::ChangeArgs;
use super::exit::{Exit, warn};
use super::writer::{WriteOptions, Writer, excuse_closed_pipe};
use super::{options, when};
use crate::call::Call;
use crate::input::{LocalUser, name_of};
use crate::path::{Flavour, Url, normalise};
use crate::permission::Context;
use crate::render::Format;
use crate::report::{self, Question};
use crate::scan::Options;
use crate::settings::rule::split;
use crate::settings::{ConfigFolder, Disk, FileSystem, Machine, MachineFiles};
use crate::tool::{Tool, ToolKind};

const EXAMPLES: &str = "\
Examples:
  whodenied explain 'npm test && git push origin main'
  whodenied explain --deny 'Read(.env)' 'Read(api/.env)'
  whodenied explain --root copy --project /home/dev/shop --mode dontAsk 'make check'";

/// The verdict on one call, here and now, and why
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ExplainArgs {
    /// A command line in quotes, Read(PATH), Edit(PATH), WebFetch(URL), or a tool's name
    call: String,
    #[command(flatten)]
    change: ChangeArgs,

    /// How to write
    #[arg(long, value_parser = text_formats(), help_heading = "Write")]
    format: Option<Format>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = "Write")]
    color: ColorChoice,
    /// Show secrets, which are otherwise masked
    #[arg(long, help_heading = "Write")]
    no_redact: bool,

    /// The folder that the session starts in [default: the current one]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Context")]
    project: Option<PathBuf>,
    /// A copy of a machine's file system, whose settings hold in place of this one's
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Context")]
    root: Option<PathBuf>,
    /// One more settings file, as the client's own --settings
    #[arg(long, value_name = "FILE", help_heading = "Context")]
    settings: Vec<PathBuf>,
}

/// One verdict has no overview to put on a page or in a workbook.
fn text_formats() -> impl TypedValueParser<Value = Format> {
    let formats = Format::value_variants().iter().filter(|format| !format.has_overview());
    PossibleValuesParser::new(formats.filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

pub(crate) fn run(args: &ExplainArgs) -> Result<Exit> {
    let call = parse_call(&args.call)?;
    let (changes, warnings) = args.change.read()?;
    let options = options::context(args.root.as_deref(), &args.settings, args.no_redact)?;
    let (format, color, secrets) = (args.format, args.color, options.secrets);
    let write = WriteOptions { format, color, secrets, ..WriteOptions::default() };
    let now = Timestamp::now().to_zoned_datetime(when::timezone(None)?);
    let writer = Writer::open(write, &now, &mut Vec::new(), &[])?;

    let (machine, project) = machine(&options, args.project.as_deref())?;
    let policy = machine.policy(&project).changed(&changes);
    args.change.check_removed(&changes, std::slice::from_ref(&machine))?;
    let mut report = report::explain(&Question {
        machine: &machine,
        policy: &policy,
        context: &Context { project: project.into(), ..Context::default() },
        call: &call,
        root: options.root.as_deref().map(name_of),
        asked_mode: changes.mode,
        secrets: options.secrets,
        for_machines: writer.medium().is_for_programs(),
    });
    warnings.iter().for_each(|warning| writer.tell_person(warning));
    report.notes.extend(warnings);
    let mut exit = Exit::Done;
    for (_, file) in machine.files() {
        if let Some(problem) = &file.problem {
            warn(format!("{}: {problem}", file.name));
            exit = Exit::Partial;
        }
    }
    excuse_closed_pipe(writer.write_alone(report))?;
    Ok(exit)
}

/// Whatever does not start with a tool's name is a command line.
fn parse_call(text: &str) -> Result<Call> {
    let text = text.trim();
    ensure!(!text.is_empty(), "the call is empty");
    let (name, inside) = split(text);
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let tool = Tool::named(name);
    let is_tool = !tool.name.is_empty() || tool.kind == ToolKind::Mcp && is_word(name);
    let opened =
        text.split_once('(').map(|(name, _)| name).filter(|it| !it.is_empty() && is_word(it));
    Ok(match (inside, opened) {
        (None, _) if is_tool && tool.kind == ToolKind::Fetch => bail!("write {name}(URL)"),
        (None, _) if is_tool && tool.is_shell() => bail!("write {name}(COMMAND)"),
        (None, _) if is_tool && matches!(tool.kind, ToolKind::Read | ToolKind::Edit) => {
            bail!("write {name}(PATH)")
        }
        (None, _) if is_tool => Call::new(name, "{}"),
        (Some(url), _) if tool.kind == ToolKind::Fetch => {
            let is_url = url.contains("://") && Url::parse(url).is_some();
            ensure!(is_url, "{name} takes a URL, such as https://example.com/page");
            Call::from_subject(name, url)
        }
        (Some(""), _) if is_tool => return parse_call(name),
        (Some(input), _) if is_tool => {
            let call = Call::from_subject(name, input);
            ensure!(!call.input.is_empty(), "{name} takes its input as a JSON object, or none");
            call
        }
        // Only the definition of a function starts so in a shell.
        (_, Some(name)) if !text[name.len()..].starts_with("()") => {
            bail!("{text}: write a known tool's name and its input, such as Read(.env)")
        }
        _ => Call::from_subject("Bash", text),
    })
}

/// Returns the machine whose settings hold, and the project as its transcripts would write it.
fn machine(options: &Options, project: Option<&Path>) -> Result<(Arc<Machine>, String)> {
    let folder = project.unwrap_or(Path::new("."));
    let no_such_folder = || format!("--project {}: no such folder", folder.display());
    let here = folder.canonicalize().ok().filter(|it| it.is_dir()).map(|it| name_of(&it));
    let (root, config, project) = match &options.root {
        None => {
            let config = LocalUser::current_config().map(|folder| ConfigFolder {
                name: format!("{}/", name_of(&folder).trim_end_matches('/')),
                files: Some(Arc::new(Disk::open(folder))),
            });
            (Disk::open("/"), config, here.with_context(no_such_folder)?)
        }
        Some(top) => {
            let root = Disk::confined(top, top);
            let homes = homes_in(&root);
            let as_typed = project.map(name_of).or(here.clone()).filter(|path| {
                let path = without_drive(path);
                path.starts_with('/') && root.is_folder(&path)
            });
            let project = match (here.and_then(|it| root.path_of(&it)).or(as_typed), &homes[..]) {
                (Some(project), _) => project,
                (None, _) if project.is_some() => bail!("{} under --root", no_such_folder()),
                (None, [home]) => home.clone(),
                (None, _) => bail!("say with --project which folder under --root is meant"),
            };
            let path = without_drive(&project);
            let own_home = homes.iter().find(|it| Flavour::Posix.below(&path, it).is_some());
            let only_home = if let [home] = &homes[..] { Some(home) } else { None };
            let config = own_home.or(only_home).map(|home| {
                let name = root.name(&format!("{home}/.claude/"));
                ConfigFolder { files: Some(Arc::new(Disk::confined(&name, top))), name }
            });
            (root, config, project)
        }
    };
    let (root, extra) = (Some(Arc::new(root) as _), options.settings.clone());
    let files = MachineFiles { root, config, extra, ..MachineFiles::default() };
    Ok((Arc::new(Machine::new(files)), project))
}

/// A copy of a Windows machine stands for one drive.
fn without_drive(folder: &str) -> String {
    Flavour::of(folder).split_drive(&normalise(folder)).1.to_owned()
}

/// Returns the homes of a machine's copy that have a config folder.
fn homes_in(root: &Disk) -> Vec<String> {
    let mut homes = vec!["/root".to_owned()];
    for folder in ["/home", "/Users"] {
        homes.extend(root.list(folder).iter().map(|name| format!("{folder}/{name}")));
    }
    homes.retain(|home| root.is_folder(&format!("{home}/.claude")));
    homes
}
