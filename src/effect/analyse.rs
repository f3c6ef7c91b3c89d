//! Walks a call, and the lines and programs inside it, to list its steps.

use std::ops::Range;
use std::rc::Rc;

use super::expand::targets;
use super::invocation::{Invocation, layers};
use super::operands::OperandSource;
use super::program::{Meaning, Operands, Syntax};
use super::step::{Action, Analysis, Effect, Run, Step, Touch, Via};
use super::target::Target;
use super::written::Written;
use crate::call::Call;
use crate::path::Place;
use crate::shell::line::Line;
use crate::tool::{Tool, ToolKind};

/// Further steps of one call are dropped.
const MAX_STEPS: usize = 2000;
/// Shells, scripts and code are opened, one within another, until this much text has been read.
const MAX_OPENED_BYTES: usize = 256 * 1024;
/// Nothing is opened behind a longer route.
const MAX_ROUTE: usize = 24;
/// Further redirections of one command are dropped.
const MAX_REDIRECTS: usize = 16;

impl Analysis {
    pub(crate) fn of(call: &Call, place: &Place) -> Analysis {
        Analysis::walk(call, place, &mut Written::default(), false)
    }

    /// Follows the call into the scripts that earlier calls wrote, and adds those that it writes.
    pub(crate) fn after(written: &mut Written, call: &Call, place: &Place) -> Analysis {
        Analysis::walk(call, place, written, true)
    }

    fn walk(call: &Call, place: &Place, written: &mut Written, keeps_edits: bool) -> Analysis {
        let mut walker = Walker {
            analysis: Analysis::default(),
            written,
            via: Vec::new(),
            span: 0..0,
            depth: 0,
            opened_bytes: 0,
        };
        match Line::of(call) {
            Some(line) => walker.line(&line, place),
            None => walker.tool(call, place, keeps_edits),
        }
        walker.analysis
    }
}

pub(super) struct Walker<'a> {
    analysis: Analysis,
    pub written: &'a mut Written,
    /// The route to the present step.
    pub via: Vec<Via>,
    span: Range<usize>,
    /// How many texts are open within the call's own line.
    depth: usize,
    opened_bytes: usize,
}

/// Where in a line a program stands, and where it runs.
pub(super) struct CommandSite<'a> {
    pub line: &'a Rc<Line>,
    pub command: usize,
    pub place: &'a Place,
}

impl Walker<'_> {
    fn tool(&mut self, call: &Call, place: &Place, keeps_edits: bool) {
        let tool = Tool::named(&call.tool);
        let subject = tool.subject_key.and_then(|key| call.text(key));
        let shows_lines = call.text("output_mode") == Some("content");
        let (action, target) = match (tool.kind, subject) {
            (ToolKind::Read, Some(path)) => (Action::Read, Target::file(path, place)),
            (ToolKind::Edit, Some(path)) => (Action::Write, Target::file(path, place)),
            (ToolKind::Fetch, Some(url)) => (Action::Fetch, Target::url(url)),
            (ToolKind::Search | ToolKind::List, path) => {
                let only = Vec::from_iter(call.text("glob").map(str::to_owned));
                let folder = Target::file(path.unwrap_or("."), place);
                let tree = folder.map(|folder| Target { is_tree: true, only, ..folder });
                (if shows_lines { Action::Search } else { Action::Inspect }, tree)
            }
            (ToolKind::Mcp, _) => return self.mcp_tool(call, place),
            _ => return,
        };
        let Some(target) = target else { return };
        if keeps_edits && tool.kind == ToolKind::Edit {
            self.written.edit(&target, call);
        }
        self.touch(action, target, OperandSource::Operand, place);
    }

    /// A server's tool is known only by the verb in its name and by the keys of its input.
    fn mcp_tool(&mut self, call: &Call, place: &Place) {
        if let Some(url) = call.text("url").and_then(Target::url) {
            return self.touch(Action::Fetch, url, OperandSource::Operand, place);
        }
        let name = call.tool.rsplit("__").next().unwrap_or_default();
        let action = name.split(['_', '-']).find_map(|word| match word {
            "read" => Some(Action::Read),
            "write" | "edit" | "replace" => Some(Action::Write),
            "delete" | "remove" => Some(Action::Delete),
            _ => None,
        });
        let path = ["path", "file_path", "relative_path"].iter().find_map(|key| call.text(key));
        if let (Some(action), Some(file)) = (action, path.and_then(|it| Target::file(it, place))) {
            self.touch(action, file, OperandSource::Operand, place);
        }
    }

    fn push(&mut self, effect: Effect, place: &Place) {
        if self.analysis.steps.len() == MAX_STEPS {
            self.analysis.is_partial = true;
            return;
        }
        let (via, span, cwd) = (self.via.clone(), self.span.clone(), place.cwd.clone());
        self.analysis.steps.push(Step { effect, via, span, cwd });
    }

    pub(crate) fn touch(
        &mut self,
        action: Action,
        mut target: Target,
        source: OperandSource,
        place: &Place,
    ) {
        let outside = self.via.len();
        if action != Action::Delete
            && let Some(path) = self.written.behind(&target)
        {
            target.path = path;
            self.via.push(Via::Link);
        }
        self.push(Effect::Touch(Touch { action, target, source }), place);
        self.via.truncate(outside);
    }

    /// Walks a text within the line, if the limits allow.
    pub(crate) fn open(&mut self, via: Via, text: &str, walk: impl FnOnce(&mut Self)) {
        self.opened_bytes += text.len();
        let is_spent =
            self.opened_bytes > MAX_OPENED_BYTES || self.analysis.steps.len() == MAX_STEPS;
        if is_spent || self.via.len() >= MAX_ROUTE {
            self.analysis.is_partial = true;
            return;
        }
        self.via.push(via);
        self.depth += 1;
        walk(self);
        self.depth -= 1;
        self.via.pop();
    }

    pub(crate) fn line(&mut self, line: &Rc<Line>, start: &Place) {
        self.analysis.is_partial |= line.unanalysable;
        let (mut open_groups, mut read_to) = (0, 0);
        for (index, (command, place)) in line.commands.iter().zip(line.places(start)).enumerate() {
            if self.analysis.steps.len() == MAX_STEPS {
                self.analysis.is_partial = true;
                return;
            }
            if self.depth == 0 {
                self.span = command.span.clone();
            }
            let outside = self.via.len();
            if command.substituted {
                self.via.push(Via::Substitution);
            } else if line.forks || line.unanalysable {
                let between = line.written(read_to..command.span.start.max(read_to));
                open_groups += between.matches(['{', '(']).count();
                open_groups -= between.matches(['}', ')']).count().min(open_groups);
                read_to = read_to.max(command.span.end);
                if open_groups > 0 {
                    self.via.push(Via::Group);
                }
            }
            // After an unknown `cd`, a relative path equals no absolute one.
            let place = place.unwrap_or_else(|| Place { cwd: "".into(), ..start.clone() });
            let site = CommandSite { line, command: index, place: &place };
            self.command(&site, 0..command.words.len(), None);
            self.via.truncate(outside);
        }
    }

    /// Walks some words of a command. `found` are the files that `find` hands to them.
    pub(crate) fn command(
        &mut self,
        site: &CommandSite,
        words: Range<usize>,
        found: Option<&[Target]>,
    ) {
        let command = &site.line.commands[site.command];
        let outside = self.via.len();
        let mut place = site.place.clone();
        let mut innermost = None;
        for layer in layers(&command.words[words.clone()]) {
            let is_wrapper = layer.wrapped().is_some();
            for folder in layer.values(Meaning::Folder) {
                let entered = if folder.word.unknown { None } else { place.enter(folder.text) };
                place = entered.unwrap_or_else(|| Place { cwd: "".into(), ..place.clone() });
            }
            if !is_wrapper && layer.options.iter().any(|option| option.is_global) {
                self.via.push(Via::GlobalOption);
            }
            let words = words.end - layer.words.len()..words.end;
            let statement = self.statement(site, &layer);
            let run = Run {
                line: site.line.clone(),
                command: site.command,
                words,
                is_wrapper,
                statement,
            };
            self.push(Effect::Run(run), &place);
            let name =
                layer.program.family.or(layer.program.names.first().copied()).unwrap_or_default();
            match layer.row().operands {
                _ if !is_wrapper => innermost = Some(layer),
                Operands::Wrapper(_) => self.via.push(Via::Wrapper(name)),
                Operands::Xargs => self.via.push(Via::Xargs),
                _ => self.via.push(Via::Launcher(name)),
            }
        }
        if found.is_none() {
            self.redirects(site);
        }
        if let Some(program) = innermost {
            let site = CommandSite { place: &place, ..*site };
            self.files(&site, &program, found);
            if !program.is_dry_run() {
                self.remember(&site, &program);
                self.look_inside(&site, &program, words.end);
            }
        }
        self.via.truncate(outside);
    }

    fn redirects(&mut self, site: &CommandSite) {
        for redirect in site.line.commands[site.command].redirects.iter().take(MAX_REDIRECTS) {
            let action = if redirect.writes { Action::Write } else { Action::Read };
            let word = &redirect.target;
            if word.unknown {
                continue;
            }
            let Some(file) = Target::file(&word.text, site.place) else { continue };
            if redirect.writes {
                let before = site.line.source.get(..word.span.start).unwrap_or_default();
                if let Some(text) = self.output(site) {
                    self.written.write(&file, &text, before.trim_end().ends_with(">>"));
                }
            }
            self.touch(action, file, OperandSource::Redirect, site.place);
        }
    }

    fn files(&mut self, site: &CommandSite, program: &Invocation, found: Option<&[Target]>) {
        let is_dry_run = program.is_dry_run();
        let operands = program.files();
        for operand in operands.iter().take(MAX_STEPS) {
            if is_dry_run && operand.action == Action::Fetch {
                continue;
            }
            let action = if is_dry_run { Action::Inspect } else { operand.action };
            for target in targets(operand, program, site) {
                self.touch(action, target, operand.source, site.place);
            }
        }
        // A cmdlet takes its files from the pipe, as other programs do from xargs.
        let takes_piped = self.via.last() == Some(&Via::Xargs)
            || program.program.syntax == Syntax::Windows && operands.is_empty();
        let action = match program.row().operands {
            _ if is_dry_run => None,
            Operands::Copy | Operands::Pack => Some(Action::Read),
            Operands::Move => Some(Action::Delete),
            _ => program.action(),
        };
        let Some(action) = action else { return };
        let listed = match found {
            Some(found) => found.to_vec(),
            None if takes_piped => self.listed_by_feeder(site),
            None => Vec::new(),
        };
        for target in listed {
            self.touch(action, target, OperandSource::Operand, site.place);
        }
    }
}
