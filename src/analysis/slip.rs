//! Whether a call does what a deny rule names, by a route that the client's matcher misses.
//!
//! Each step of the call is rewritten as the plainest call that does the same, and the matcher is
//! tried on that.

mod catch;
mod scripts;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::aftermath::route_of_layers;
use crate::call::Call;
use crate::denial::Route;
use crate::effect::{Action, Analysis, Operands, Step, Target, Touch, Via, Written};
use crate::permission::{Context, Request};
use crate::settings::rule::{PathPattern, Rule, Scope, split};
use crate::settings::{Layer, Policy};
use crate::source::transcript::{Output, ToolCall};
use crate::tool::{Tool, ToolKind};
pub(crate) use scripts::Scripts;

/// A command that deletes files has a word that starts so.
static DELETING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u:\b|_)([gs]?rm|del|unlink|remove|(send2)?trash|shred|rimraf|rip)")
});
/// A command that takes a file without naming it holds one of these.
static SWEEPING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(cp|tar|zip|rsync|rm|mv) |-recurse|[*?]"));
/// Only this many lines of a search's output are tried for a file's name.
const MAX_OUTPUT_LINES: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Slip {
    pub route: Route,
    /// The simple command of the call's line that does it. It is empty for other tools.
    pub span: Range<usize>,
}

/// A call that ran. Make one for each call and try every rule on it: the call is analysed once,
/// and only if its text bears on a rule.
pub(crate) struct RanCall<'a> {
    policy: &'a Policy,
    context: &'a Context,
    call: &'a Call,
    output: &'a Output,
    writers: &'a [Arc<ToolCall>],
    folded: OnceCell<String>,
    request: OnceCell<Request<'a, 'a>>,
    analysis: OnceCell<Analysis>,
}

impl<'a> RanCall<'a> {
    /// `output` is what the call printed, if that is known. It shows which files a search read.
    pub(crate) fn new(
        policy: &'a Policy,
        context: &'a Context,
        call: &'a Call,
        output: &'a Output,
    ) -> Self {
        let (folded, request, analysis) = Default::default();
        RanCall { policy, context, call, output, writers: &[], folded, request, analysis }
    }

    /// Follows the call into the scripts that these earlier calls wrote.
    pub(crate) fn after(self, writers: &'a [Arc<ToolCall>]) -> Self {
        RanCall { writers, ..self }
    }

    /// Says how the call slipped past a deny rule, if it did. `catching_rule` gives the remedy.
    pub(crate) fn slipped_past(&self, layer: &Layer, rule: &Rule) -> Option<Slip> {
        if !self.bears_on(rule) {
            return None;
        }
        let deed = self.deeds(layer, rule).into_iter().next()?;
        if self.request().hit(rule, Some(layer)).is_some() { None } else { Some(deed) }
    }

    fn request(&self) -> &Request<'a, 'a> {
        self.request.get_or_init(|| Request::new(self.policy, self.context, self.call))
    }

    /// The call's subject, its folder and its scripts, in lower case.
    fn folded(&self) -> &str {
        self.folded.get_or_init(|| {
            let texts = ["command", "path", "file_path", "relative_path", "url"];
            let texts = texts.iter().filter_map(|key| self.call.text(key));
            let mut text = texts.chain(self.context.cwd.as_deref()).collect::<Vec<_>>().join("\n");
            text.extend(self.writers.iter().flat_map(|writer| scripts::texts(writer)));
            text.make_ascii_lowercase();
            text
        })
    }

    /// A quick look at the text, which rules out most calls.
    fn bears_on(&self, rule: &Rule) -> bool {
        let tool = Tool::named(&self.call.tool);
        let holds = |word: &str| self.folded().contains(word);
        match &rule.scope {
            Scope::WholeTool => match Tool::named(split(&rule.text).0).kind {
                ToolKind::Shell(_) | ToolKind::Read | ToolKind::Edit => tool.is_shell(),
                ToolKind::Fetch => tool.is_shell() && holds("http"),
                _ => false,
            },
            // The client holds its own file tools to these rules.
            _ if !tool.is_shell() && tool.kind != ToolKind::Mcp => false,
            Scope::Command(..) => match named_program(rule) {
                "rm" => DELETING.is_match(self.folded()),
                program => holds(&program.to_ascii_lowercase()),
            },
            Scope::Path(_, pattern) if !pattern.negated => {
                holds(&pattern.required_literal)
                    || SWEEPING.is_match(self.folded())
                    || self.output.may_hold(&rule.required_literal)
            }
            Scope::Domain(pattern) => pattern.split('*').all(holds),
            _ => false,
        }
    }

    fn analyse(&self) -> Analysis {
        let (place, mut written) = (self.request().place(), Written::default());
        for writer in self.writers {
            let then = writer.cwd.as_ref().and_then(|cwd| place.enter(cwd));
            Analysis::after(&mut written, writer.call(), then.as_ref().unwrap_or(place));
        }
        Analysis::after(&mut written, self.call, place)
    }

    /// Returns each step that does what the rule names, whether or not the matcher sees it.
    fn deeds(&self, layer: &Layer, rule: &Rule) -> Vec<Slip> {
        let analysis = self.analysis.get_or_init(|| self.analyse());
        let trial = Trial { ran: self, layer, rule };
        let mut program = None;
        let deeds = analysis.steps.iter().filter_map(|step| {
            let route = match step.touch() {
                Some(touch) => trial.route_of_touch(step, touch, program),
                None => {
                    program = Some(step);
                    trial.route_of_run(step)
                }
            };
            Some(Slip { route: route?, span: step.span.clone() })
        });
        deeds.collect()
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Returns the start of a command rule's first word, up to any wildcard.
fn named_program(rule: &Rule) -> &str {
    split(&rule.text).1.unwrap_or_default().split([' ', ':', '*']).next().unwrap_or_default()
}

/// One call, held against one rule.
struct Trial<'t, 'a> {
    ran: &'t RanCall<'a>,
    layer: &'t Layer,
    rule: &'t Rule,
}

impl Trial<'_, '_> {
    fn matches(&self, tool: &str, subject: &str) -> bool {
        let call = Call::from_subject(tool, subject);
        let request = Request::new(self.ran.policy, self.ran.context, &call);
        request.hit(self.rule, Some(self.layer)).is_some()
    }

    fn route_of_run(&self, step: &Step) -> Option<Route> {
        let shell = Tool::named(split(&self.rule.text).0);
        let dialect = shell.dialect()?;
        let program = named_program(self.rule).to_ascii_lowercase();
        if !step.run()?.words().first()?.text.to_ascii_lowercase().contains(&program) {
            return None;
        }
        let command = step.normal().filter(|command| !command.invocation.is_dry_run())?;
        let is_named = |line: &String| match &self.rule.scope {
            Scope::Command(_, pattern) if shell.name == "Bash" => pattern.matches(line, line),
            _ => self.matches(shell.name, line),
        };
        if !command.usual_spellings().iter().any(is_named) {
            return None;
        }
        match route_of_layers(step.via.iter().copied()) {
            Some(Route::Script) => Some(Route::Script),
            _ if Tool::named(&self.ran.call.tool).dialect() != Some(dialect) => {
                Some(Route::OtherShell)
            }
            route => route.or(Some(Route::Respelled)),
        }
    }

    /// `program` is the step that runs the program which makes the touch.
    fn route_of_touch(&self, step: &Step, touch: &Touch, program: Option<&Step>) -> Option<Route> {
        let Target { path, is_tree, .. } = &touch.target;
        let tool = match touch.action {
            Action::Inspect | Action::SetMode => return None,
            Action::Search | Action::Read => "Read",
            Action::Create | Action::Write | Action::Delete => "Edit",
            Action::Fetch => "WebFetch",
        };
        let is_named = match &self.rule.scope {
            Scope::Command(..) => return self.route_of_removal(step, touch, program),
            // A write does not show what a `Read` rule hides.
            _ if split(&self.rule.text).0 != tool => return None,
            Scope::Path(_, pattern) => {
                let is_named = path.to_lowercase().contains(&pattern.required_literal)
                    && (self.matches(tool, path) || *is_tree && self.matches(tool, &inside(path)));
                if !is_named && self.sweeps_up(step, touch, tool, pattern) {
                    return Some(Route::Folder);
                }
                is_named
            }
            // A target has lost its `www.`.
            Scope::Domain(_) => ["https://", "https://www."]
                .iter()
                .any(|start| self.matches(tool, &format!("{start}{path}"))),
            _ => self.matches(tool, path),
        };
        is_named.then(|| route_by_layers(step, Route::OtherTool))
    }

    /// A rule on `rm` is about deleting files, whichever program does it.
    fn route_of_removal(&self, step: &Step, touch: &Touch, by: Option<&Step>) -> Option<Route> {
        if touch.action != Action::Delete || named_program(self.rule) != "rm" {
            return None;
        }
        let program = by.and_then(|step| step.run()?.invocation());
        // What is moved, or removed from git, is still to be had.
        if program
            .as_ref()
            .is_some_and(|it| it.name == "git" || it.row().operands == Operands::Move)
        {
            return None;
        }
        let remove = if touch.target.is_tree { "rm -rf" } else { "rm" };
        let line = format!("{remove} '{}'", touch.target.path.replace('\'', r"'\''"));
        let is_rm = program.is_some_and(|it| it.name == "rm");
        let plain = if is_rm { Route::Respelled } else { Route::OtherTool };
        self.matches("Bash", &line).then(|| route_by_layers(step, plain))
    }

    /// Whether a touch on a tree or a glob takes in a file that the rule names.
    fn sweeps_up(&self, step: &Step, touch: &Touch, tool: &str, pattern: &PathPattern) -> bool {
        let target = &touch.target;
        if !target.is_tree && !target.is_glob {
            return false;
        }
        let request = self.ran.request();
        let is_taken = |path: String| {
            let file = Target { path, ..Target::default() };
            target.covers(&file) && self.matches(tool, &file.path)
        };
        // A search shows only some files, and starts each line with the file's name.
        if touch.action == Action::Search && target.is_tree {
            let Some(place) = request.place().enter(&step.cwd) else { return false };
            let lines = self.ran.output.lines().take(MAX_OUTPUT_LINES);
            let names = lines.filter_map(|line| Some(line.split_once(':')?.0));
            let names = names.filter(|name| !name.contains(' '));
            let names =
                names.filter(|name| name.to_lowercase().contains(&pattern.required_literal));
            return names.filter_map(|name| place.resolve(name)).any(is_taken);
        }
        // To fill a folder is not to change every file in it.
        if target.is_tree && matches!(touch.action, Action::Create | Action::Write) {
            return false;
        }
        // Only the part that the rule spells out is taken to exist.
        let sample = pattern.sample("*");
        let parts = sample.split('/').skip_while(|part| *part == "*");
        let fixed = parts.take_while(|part| !part.contains('*')).collect::<Vec<_>>().join("/");
        let anchors = request.anchors(pattern.anchor, Some(self.layer));
        let mut paths = anchors.iter().map(|it| format!("{}/{fixed}", it.trim_end_matches('/')));
        !fixed.is_empty() && paths.any(|path| is_taken(inside(&path)) || is_taken(path))
    }
}

/// Returns the path of some file in a folder.
fn inside(folder: &str) -> String {
    format!("{folder}/file")
}

fn route_by_layers(step: &Step, otherwise: Route) -> Route {
    let shells = step.via.iter().copied();
    let shells = shells.filter(|via| matches!(via, Via::Script | Via::Shell | Via::Eval));
    route_of_layers(shells).unwrap_or(otherwise)
}
