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
use crate::analysis::hook_run::Occasion;
use crate::call::Call;
use crate::effect::program_named;
use crate::input::{LocalUser, name_of};
use crate::path::{Flavour, Url};
use crate::permission::{Context, Decision, decide};
use crate::render::Format;
use crate::report::{self, Question};
use crate::scan::Options;
use crate::settings::rule::split;
use crate::settings::{
    ConfigFolder, DRIVE_MARKS, Disk, FileSystem, Machine, MachineFiles, Mode, Policy,
    skipped_file_notes,
};
use crate::tool::{Tool, ToolKind};

const EXAMPLES: &str = "\
Examples:
  whodenied explain 'npm test && git push origin main'
  whodenied explain --deny 'Read(.env)' 'Read(api/.env)'
  whodenied explain --hook ./guard.sh 'git push --force'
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
    let (changes, mut warnings) = args.change.read()?;
    let options = options::context(args.root.as_deref(), &args.settings, args.no_redact)?;
    let (format, color, secrets) = (args.format, args.color, options.secrets);
    let write = WriteOptions { format, color, secrets, ..WriteOptions::default() };
    let now = Timestamp::now().to_zoned_datetime(when::timezone(None)?);
    let writer = Writer::open(write, &now, &mut Vec::new(), &[])?;

    let (machine, project) = machine(&options, args.project.as_deref())?;
    let on_disk = machine.policy(&project);
    let policy = on_disk.changed(&changes);
    args.change.check_removed(&changes, std::slice::from_ref(&machine))?;
    let context = Context { project: project.into(), ..Context::default() };
    let occasion = Occasion::here(&machine, &context, &call, options.root.is_none());
    let hooked = args.change.hook_runner(options.secrets).decide(&policy, &occasion);
    let mut report = report::explain(&Question {
        machine: &machine,
        policy: &policy,
        context: &context,
        call: hooked.rewritten.as_ref().unwrap_or(&call),
        hooked: &hooked,
        root: options.root.as_deref().map(name_of),
        asked_mode: changes.mode,
        secrets: options.secrets,
    });
    if !changes.files.is_empty() {
        warnings.extend(dropped_rule_note(&on_disk, &hooked.decision, &context, &call));
    }
    if changes.mode.is_none() && hooked.deciding_hook().is_none() {
        warnings.extend(auto_mode_note(&policy, &context, &call));
    }
    warnings.extend(skipped_file_notes(std::slice::from_ref(&machine)));
    warnings.extend(policy.file_that_stops_the_client().map(|file| {
        format!("Claude Code does not start while {} holds no JSON object.", file.name)
    }));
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

/// A file that takes another's place may lack a rule that stops the call today.
fn dropped_rule_note(
    on_disk: &Policy,
    after: &Decision,
    context: &Context,
    call: &Call,
) -> Option<String> {
    let rule = decide(on_disk, context, call).stops.first()?.rule;
    let mut stops = after.stops.iter().map(|stop| (stop.rule.list, &stop.rule.text));
    (!stops.any(|stop| stop == (rule.list, &rule.text))).then(|| {
        format!("Without the change, the {} rule {} matches it.", rule.list.name(), rule.text)
    })
}

/// Where no file sets a mode, `claude -p` starts in default mode, but the terminal in auto mode.
fn auto_mode_note(policy: &Policy, context: &Context, call: &Call) -> Option<String> {
    let in_auto = decide(policy, &Context { mode: Some(Mode::Auto), ..context.clone() }, call);
    let differs = in_auto.verdict != decide(policy, context, call).verdict;
    (policy.switches.default_mode.is_none() && differs).then(|| {
        format!(
            "No file sets a mode, so the terminal starts in auto mode, where the verdict is {}. \
             Add --mode auto to see why.",
            in_auto.verdict
        )
    })
}

/// Whatever does not start with a tool's name is a command line.
pub(super) fn parse_call(text: &str) -> Result<Call> {
    let text = text.trim();
    ensure!(!text.is_empty(), "the call is empty");
    if let Some((name, input)) = text.split_once(char::is_whitespace)
        && is_known_tool(name)
    {
        let input = input.trim();
        let input = if let ("", Some(inside)) = split(input) { inside } else { input };
        bail!("{text}: a tool's input goes in brackets; write {name}({input})");
    }
    let (name, inside) = split(text);
    let (tool, is_tool) = (Tool::named(name), is_known_tool(name));
    let opened =
        text.split_once('(').map(|(name, _)| name).filter(|name| !name.is_empty() && is_word(name));
    Ok(match (inside, opened) {
        (None, _) if is_tool || is_named_as_tool(name) => Call::new(name, "{}"),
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

fn is_known_tool(name: &str) -> bool {
    let tool = Tool::named(name);
    !tool.name.is_empty() || tool.kind == ToolKind::Mcp && is_word(name)
}

/// A newer client has more tools, and few programs are written as `TeamCreate` is.
fn is_named_as_tool(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphabetic())
        && program_named(name).names.is_empty()
}

fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// Returns the machine whose settings hold, and the project as its transcripts would write it.
fn machine(options: &Options, project: Option<&Path>) -> Result<(Arc<Machine>, String)> {
    let folder = project.unwrap_or(Path::new("."));
    let here = folder.canonicalize().ok().filter(|path| path.is_dir()).map(|path| name_of(&path));
    let (files, project) = match &options.root {
        Some(top) => in_copy(top, project, here)?,
        None => {
            let config = LocalUser::current_config().map(|folder| ConfigFolder {
                name: format!("{}/", name_of(&folder).trim_end_matches('/')),
                files: Some(Arc::new(Disk::open(folder))),
            });
            let root = Some(Arc::new(Disk::open("/")) as _);
            let here =
                here.with_context(|| format!("--project {}: no such folder", folder.display()))?;
            (MachineFiles { root, config, ..MachineFiles::default() }, here)
        }
    };
    let files = MachineFiles { extra: options.settings.clone(), ..files };
    Ok((Arc::new(Machine::new(files)), project))
}

/// Finds the project and its user in a machine's copy. The project may be `typed` as a path on
/// either machine, and `here` is the folder that it names on this one.
fn in_copy(
    top: &Path,
    typed: Option<&Path>,
    here: Option<String>,
) -> Result<(MachineFiles, String)> {
    let root: Arc<dyn FileSystem> = Arc::new(Disk::confined(top, top));
    let copy = Machine::new(MachineFiles { root: Some(root.clone()), ..MachineFiles::default() });
    let homes = homes_in(&*root);
    let inside = here.as_ref().and_then(|folder| root.path_of(folder));
    let as_typed = typed.map(name_of).or(here).filter(|path| copy.path_in_root(path).is_some());
    let project = match (inside.or(as_typed), typed, &homes[..]) {
        (Some(project), ..) => project,
        (_, Some(typed), _) => bail!("--project {}: no such folder under --root", typed.display()),
        (.., [home]) => home.clone(),
        _ => bail!("say with --project which folder under --root is meant"),
    };
    let path = copy.path_in_root(&project).unwrap_or_default();
    // A disk that ignores case also finds the folder under another spelling than it lists.
    let own_home = [str::to_owned, str::to_lowercase].into_iter().find_map(|spelt| {
        homes.iter().find(|home| Flavour::Posix.below(&spelt(&path), &spelt(home)).is_some())
    });
    let only_home = if let [home] = &homes[..] { Some(home) } else { None };
    let config = own_home.or(only_home).map(|home| {
        let name = root.name(&format!("{home}/.claude/"));
        ConfigFolder { files: Some(Arc::new(Disk::confined(&name, top))), name }
    });
    Ok((MachineFiles { root: Some(root), config, ..MachineFiles::default() }, project))
}

/// Returns the homes of a machine's copy that have a config folder.
fn homes_in(root: &dyn FileSystem) -> Vec<String> {
    let drives = root.list("/").into_iter().filter(|name| {
        name.split_at_checked(1).is_some_and(|(_, mark)| DRIVE_MARKS.contains(&mark))
    });
    let on_drives = drives.map(|drive| format!("/{drive}/Users"));
    let mut homes = vec!["/root".to_owned()];
    for folder in ["/home".to_owned(), "/Users".to_owned()].into_iter().chain(on_drives) {
        homes.extend(root.list(&folder).iter().map(|name| format!("{folder}/{name}")));
    }
    homes.retain(|home| root.is_folder(&format!("{home}/.claude")));
    homes
}
