//! Walks a call, and the shells, scripts and code inside it, to list its steps.
//!
//! `sudo sh -c 'rm a'` gives four steps: `sudo` runs, `sh` runs behind that wrapper, `rm` runs
//! inside that shell, and `a` is deleted. Each step's `via` lists the layers above it.

use std::ops::Range;
use std::rc::Rc;

use super::code::{Mention, mentions};
use super::inner::{Inner, Language, inner_texts};
use super::invocation::{Invocation, layers};
use super::operands::OperandSource;
use super::program::{Action, Meaning, Operands, Syntax};
use super::site::{CommandSite, downloaded_from, found_by, targets};
use super::step::{Analysis, Effect, Run, Step, Touch, Via};
use super::target::Target;
use super::tools;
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
        let (analysis, via) = Default::default();
        let mut walker = Walker { analysis, written, via, span: 0..0, depth: 0, opened_bytes: 0 };
        match Line::of(call) {
            Some(line) => walker.line(&line, place),
            None => walker.tool(call, place, keeps_edits),
        }
        walker.analysis
    }
}

struct Walker<'a> {
    analysis: Analysis,
    written: &'a mut Written,
    /// The route to the present step.
    via: Vec<Via>,
    span: Range<usize>,
    /// How many texts are open within the call's own line.
    depth: usize,
    opened_bytes: usize,
}

impl Walker<'_> {
    fn tool(&mut self, call: &Call, place: &Place, keeps_edits: bool) {
        if let Some(request) = tools::request(call) {
            self.push(Effect::Ask(Rc::new(request)), place);
        }
        if let Some(line) = tools::command_line(call) {
            return self.open(Inner::bash(Via::Shell, line), place);
        }
        for (action, target) in tools::touched(call, place) {
            if keeps_edits && Tool::named(&call.tool).kind == ToolKind::Edit {
                self.written.edit(&target, call);
            }
            self.touch(action, target, OperandSource::Operand, place);
        }
    }

    fn push(&mut self, effect: Effect, place: &Place) {
        if self.analysis.steps.len() == MAX_STEPS {
            return;
        }
        let (via, span, cwd) = (self.via.clone(), self.span.clone(), place.cwd.clone());
        self.analysis.steps.push(Step { effect, via, span, cwd });
    }

    fn touch(&mut self, action: Action, mut target: Target, source: OperandSource, place: &Place) {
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

    fn touch_all(&mut self, action: Action, all: impl IntoIterator<Item = Target>, place: &Place) {
        for target in all {
            self.touch(action, target, OperandSource::Operand, place);
        }
    }

    fn line(&mut self, line: &Rc<Line>, start: &Place) {
        let (mut open_groups, mut read_to) = (0, 0);
        for (index, (command, place)) in line.commands.iter().zip(line.places(start)).enumerate() {
            if self.analysis.steps.len() == MAX_STEPS {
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
    fn command(&mut self, site: &CommandSite, words: Range<usize>, found: Option<&[Target]>) {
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
            let statement = self.written.statement(site, &layer);
            let implied_option = self.written.implied_option(&layer);
            let manifest = self.written.manifest(&layer, &place);
            let (line, command) = (site.line.clone(), site.command);
            let run = Run { line, command, words, is_wrapper, statement, implied_option, manifest };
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
                self.written.remember(&site, &program);
                self.look_inside(&site, &program, words.end);
            }
        }
        self.via.truncate(outside);
    }

    /// `end` is the index in the command after the program's last word.
    fn look_inside(&mut self, site: &CommandSite, program: &Invocation, end: usize) {
        match program.row().operands {
            Operands::Find => self.find(site, program, end),
            Operands::Patch => {
                self.touch_all(Action::Write, self.written.patched(site, program), site.place);
            }
            _ => {
                // `su -c` gives what it runs the privilege that `sudo` would.
                self.via.extend((program.family() == "sudo").then_some(Via::Wrapper("sudo")));
                for inner in inner_texts(site, program, self.written) {
                    self.open(inner, site.place);
                }
            }
        }
    }

    fn redirects(&mut self, site: &CommandSite) {
        for redirect in site.line.commands[site.command].redirects.iter().take(MAX_REDIRECTS) {
            let action = if redirect.writes { Action::Write } else { Action::Read };
            let word = &redirect.target;
            let file = Target::file(&word.text, site.place).filter(|_| !word.unknown);
            let Some(file) = file else { continue };
            if redirect.writes
                && let Some(text) = self.written.output(site)
            {
                let appends = site.line.slice(0..word.span.start).trim_end().ends_with(">>");
                self.written.write(&file, &text, appends);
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
            None if takes_piped => self.written.listed_by_feeder(site),
            None => Vec::new(),
        };
        self.touch_all(action, listed, site.place);
    }

    /// Walks a text within the line, if the limits allow.
    fn open(&mut self, Inner { via, language, text }: Inner, place: &Place) {
        self.opened_bytes += text.len();
        if self.opened_bytes > MAX_OPENED_BYTES || self.is_spent() {
            return;
        }
        self.via.push(via);
        self.depth += 1;
        match (downloaded_from(&text), language) {
            (Some(url), _) => self.touch(Action::Execute, url, OperandSource::Redirect, place),
            (None, Language::Shell(dialect)) => self.line(&Line::parse(dialect, &text), place),
            (None, Language::Other) => self.code(&text, place),
        }
        self.depth -= 1;
        self.via.pop();
    }

    fn is_spent(&self) -> bool {
        self.analysis.steps.len() == MAX_STEPS || self.via.len() >= MAX_ROUTE
    }

    fn code(&mut self, code: &str, place: &Place) {
        for mention in mentions(code) {
            match mention {
                Mention::Url(url) => self.touch_all(Action::Fetch, Target::url(&url), place),
                Mention::File(action, path, is_tree) => {
                    let (file, is_glob) = (Target::file(&path, place), path.contains('*'));
                    self.touch_all(
                        action,
                        file.map(|file| Target { is_tree, is_glob, ..file }),
                        place,
                    );
                }
                Mention::Command(line) => self.open(Inner::bash(Via::Shell, &line), place),
                Mention::Like(line) => self.open(Inner::bash(Via::InlineCode, &line), place),
            }
        }
    }

    /// `end` is the index in the command after the last word of `find`.
    fn find(&mut self, site: &CommandSite, find: &Invocation, end: usize) {
        let found = found_by(find, site);
        let start = end - find.words.len();
        let mut at = 0;
        while let Some(word) = find.words.get(at) {
            at += 1;
            match &*word.text {
                "-delete" => self.touch_all(Action::Delete, found.iter().cloned(), site.place),
                "-exec" | "-execdir" | "-ok" | "-okdir" if !self.is_spent() => {
                    let words = find.words[at..].iter();
                    let length = words.take_while(|word| !matches!(&*word.text, ";" | "+")).count();
                    self.via.push(Via::FindExec);
                    self.command(site, start + at..start + at + length, Some(&found));
                    self.via.pop();
                    at += length;
                }
                _ => {}
            }
        }
    }
}
