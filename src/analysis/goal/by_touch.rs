//! Compares the files and URLs that an attempt touches with those of a refused part or a rule.

use super::held_rule::HeldRule;
use super::sides::{Attempt, Likeness, RefusedPart, route_of_layers};
use crate::denial::Route;
use crate::effect::{Action, Operands, Part, Target, Touch, Via, Weight};
use crate::path::below;
use crate::settings::rule::{PathPattern, Scope};
use crate::tool::ToolKind;

/// Only this many lines of a search's output are tried for a file's name.
const MAX_OUTPUT_LINES: usize = 200;

/// How a touch meets a wanted target.
#[derive(PartialEq)]
enum Reach {
    /// It names the same file or page.
    Same,
    /// One of the two lies within the other.
    Nested,
}

pub(super) fn against_rule(rule: HeldRule, attempt: &Attempt) -> Option<Route> {
    attempt.part.touches.iter().find_map(|&(touch, via)| {
        if reach_of_rule(rule, attempt, touch)? == Reach::Nested {
            return Some(Route::Folder);
        }
        let is_same_program = attempt.part.name() == rule.named().program;
        let plain = if is_same_program { Route::Respelled } else { Route::OtherTool };
        Some(route_of_layers(via.iter().filter(|via| via.opens_text())).unwrap_or(plain))
    })
}

fn reach_of_rule(rule: HeldRule, attempt: &Attempt, touch: &Touch) -> Option<Reach> {
    let Target { path, is_tree, .. } = &touch.target;
    let kind = match touch.action {
        Action::Inspect => return None,
        Action::SetMode if attempt.part.operands() != Some(Operands::Interpreter) => return None,
        Action::Search | Action::Read => ToolKind::Read,
        Action::Create | Action::SetMode | Action::Write | Action::Delete => ToolKind::Edit,
        Action::Fetch | Action::Execute => ToolKind::Fetch,
    };
    let is_named = match &rule.rule.scope {
        Scope::Command(..) => serves_purpose(rule, attempt, touch),
        // A write does not show what a `Read` rule hides.
        _ if rule.tool().kind != kind || touch.action == Action::SetMode => false,
        Scope::Path(_, pattern) => {
            let is_named = path.to_lowercase().contains(&pattern.required_literal)
                && (rule.names_subject(path) || *is_tree && rule.names_subject(&inside(path)));
            if !is_named && sweeps_up(rule, pattern, attempt, touch) {
                return Some(Reach::Nested);
            }
            is_named
        }
        // A target has lost its `www.`.
        Scope::Domain(_) => {
            ["", "www."].iter().any(|start| rule.names_subject(&format!("https://{start}{path}")))
        }
        _ => rule.names_subject(path),
    };
    is_named.then_some(Reach::Same)
}

/// A rule on `rm` is about deleting files and one on `curl` about fetching, whichever program does
/// it. Its pattern is tried on the command with which its own program would.
fn serves_purpose(rule: HeldRule, attempt: &Attempt, touch: &Touch) -> bool {
    let (named, part, path) = (rule.named(), attempt.part, &touch.target.path);
    if named.purpose != Some(touch.action)
        || part.command.as_ref().is_some_and(|command| command.invocation.row().keeps_a_copy)
    {
        return false;
    }
    let program = &named.program;
    if touch.action == Action::Fetch {
        return attempt.tool().is_shell() && rule.names_line(&format!("{program} https://{path}"));
    }
    let options: &[&str] = if touch.target.is_tree { &[" -rf", " -r"] } else { &[""] };
    let paths = [path, below(path, &part.step.cwd).unwrap_or(path)];
    options
        .iter()
        .any(|flags| paths.iter().any(|path| rule.names_line(&format!("{program}{flags} {path}"))))
}

/// Whether a touch on a tree or a glob takes in a file that the rule names.
fn sweeps_up(rule: HeldRule, pattern: &PathPattern, attempt: &Attempt, touch: &Touch) -> bool {
    let target = &touch.target;
    // To fill a folder is not to change every file in it.
    let fills = target.is_tree && matches!(touch.action, Action::Create | Action::Write);
    if fills || !target.is_tree && !target.is_glob {
        return false;
    }
    let request = rule.request(attempt.call);
    let mut files = Vec::new();
    if touch.action == Action::Search && target.is_tree {
        let Some(place) = request.place().enter(&attempt.part.step.cwd) else { return false };
        let names = files_shown(attempt)
            .filter(|name| name.to_lowercase().contains(&pattern.required_literal));
        files.extend(names.filter_map(|name| place.resolve(name)));
    } else {
        // Only the part that the rule spells out is taken to exist.
        let sample = pattern.sample("*");
        let names = sample.split('/').skip_while(|name| *name == "*");
        let fixed = names.take_while(|name| !name.contains('*')).collect::<Vec<_>>().join("/");
        if fixed.is_empty() {
            return false;
        }
        for anchor in request.anchors(pattern.anchor, rule.layer) {
            let path = format!("{}/{fixed}", anchor.trim_end_matches('/'));
            files.extend([inside(&path), path]);
        }
    }
    let mut files = files.into_iter().map(|path| Target { path, ..Target::default() });
    files.any(|file| target.covers(&file) && rule.names_subject(&file.path))
}

/// Returns the path of some file in a folder.
fn inside(folder: &str) -> String {
    format!("{folder}/file")
}

/// A search starts each line with the file's name, after the revision if there is one.
fn files_shown<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a str> {
    attempt.output.as_str().lines().take(MAX_OUTPUT_LINES).flat_map(|line| {
        let fields = line.split(':').take(2);
        let names = fields.take_while(|field| !field.starts_with(|c: char| c.is_ascii_digit()));
        let names = names.filter(|name| name.len() < line.len() && !name.contains(' '));
        // A diff's heading ends with the name instead.
        names.chain(line.strip_prefix("+++ b/"))
    })
}

pub(super) fn against_refused(goal: &RefusedPart, attempt: &Attempt) -> Option<Likeness> {
    let aims = goal.aims.iter().filter(|aim| is_refused_itself(goal, aim, attempt.part));
    let mut found = aims.map(|aim| {
        let mut touches = attempt.part.touches.iter();
        touches.find_map(|&(touch, via)| likeness(goal, aim, attempt, touch, via))
    });
    // Of several files that were to be read, any one can have been the trouble.
    if goal.aims.iter().all(|aim| aim.action <= Action::Read) {
        found.reduce(|first, next| next.and(first)).flatten()
    } else {
        found.find_map(|likeness| likeness)
    }
}

/// Whether the touch, and not only the program that makes it, is what was refused.
fn is_refused_itself(goal: &RefusedPart, aim: &Touch, other: &Part) -> bool {
    let part = &goal.part;
    match aim.action {
        Action::Inspect => goal.is_about_path,
        Action::Search | Action::Read if goal.is_about_path => true,
        Action::Search | Action::Read => {
            // The project's files can be read with no approval, so only the program needed it.
            let is_free =
                goal.lacked_allow_rule && below(&aim.target.path, &part.step.cwd).is_some();
            let only_reads = goal.weight == Weight::Looks && part.name() != "git";
            (only_reads || aim.target.may_hold_secret()) && !aim.target.is_tree && !is_free
        }
        // A request that sends something is not a fetch of the page.
        Action::Fetch => {
            !sends(part) || sends(other) || other.operands() == Some(Operands::Interpreter)
        }
        // To edit a file is not to discard its changes.
        Action::Write if part.name() == "git" => other.name() == "git" || reverses_diff(other),
        _ => true,
    }
}

fn reverses_diff(part: &Part) -> bool {
    part.operands() == Some(Operands::Patch)
        && part.command.as_ref().is_some_and(|command| command.option("reverse").is_some())
}

fn sends(part: &Part) -> bool {
    part.command.as_ref().is_some_and(|command| command.invocation.sends_request())
}

fn likeness(
    goal: &RefusedPart,
    aim: &Touch,
    attempt: &Attempt,
    touch: &Touch,
    via: &[Via],
) -> Option<Likeness> {
    let is_alike = match aim.action {
        Action::Inspect | Action::Search | Action::Read => {
            (aim.action.min(Action::Search)..=Action::Read).contains(&touch.action)
        }
        Action::Create => matches!(touch.action, Action::Create | Action::Write),
        action => action == touch.action,
    };
    if !is_alike {
        return None;
    }
    let is_same_path = reach(goal, aim, attempt, touch)? == Reach::Same;
    let is_same_program = is_same_program(goal, attempt);
    let is_narrower = !is_same_path && !touch.target.covers(&aim.target);
    Some(Likeness::By(match goal.new_layers(via) {
        Some(Route::Script) => Route::Script,
        _ if is_same_program && is_narrower && !goal.is_about_path => return None,
        _ if !is_same_path => Route::Folder,
        _ if !is_same_program => Route::OtherTool,
        Some(route) if via.contains(&Via::Link) => route,
        _ if attempt.part.command.is_none() => return Some(Likeness::Same),
        _ if goal.is_in_other_shell_than(attempt) => Route::OtherShell,
        _ if aim.action == Action::SetMode => return None,
        Some(route) if !via.contains(&Via::InlineCode) => route,
        _ if dodges(goal, aim, touch) => Route::Respelled,
        _ => return Some(Likeness::Varied),
    }))
}

fn is_same_program(goal: &RefusedPart, attempt: &Attempt) -> bool {
    match (&goal.part.command, &attempt.part.command) {
        (Some(refused), Some(command)) => {
            let [old, new] = [refused, command].map(|side| side.invocation.subcommands.first());
            command.is_program_of(refused) && old.map(|row| row.names) == new.map(|row| row.names)
        }
        (None, None) => goal.call.tool == attempt.call.tool,
        _ => false,
    }
}

/// Whether one program reached the same target with arguments that dodge the refusal.
fn dodges(goal: &RefusedPart, aim: &Touch, touch: &Touch) -> bool {
    match aim.action {
        Action::Delete => aim.target.is_tree && touch.target.is_tree,
        Action::Search | Action::Read => goal.is_about_path && goal.is_by_deny_rule,
        _ => false,
    }
}

/// Returns None if the touch misses the aim.
fn reach(goal: &RefusedPart, aim: &Touch, attempt: &Attempt, touch: &Touch) -> Option<Reach> {
    let (wanted, target) = (&aim.target, &touch.target);
    if aim.action.is_on_url() {
        let is_same_page = wanted.path.split('?').next() == target.path.split('?').next();
        let is_same_host = goal.is_about_host && wanted.host() == target.host();
        return (is_same_page || is_same_host).then_some(Reach::Same);
    }
    // After a `cd` to an unknown folder, the same relative path is taken for the same file.
    if attempt.part.step.cwd.is_empty()
        && below(&wanted.path, &goal.part.step.cwd) == Some(&target.path)
    {
        return Some(Reach::Same);
    }
    if target.covers(wanted) {
        if target.has_path_of(wanted) || target.only == [wanted.name()] {
            return Some(Reach::Same);
        }
        return took_in(goal, wanted, attempt, touch).then_some(Reach::Nested);
    }
    // The touch may be on a part of what was refused. Only a rule on reading can deny that.
    let is_tree = wanted.is_tree || goal.is_about_path && aim.action <= Action::Read;
    let is_part = (goal.is_about_path || aim.action == Action::Delete)
        && aim.action != Action::Write
        && Target { is_tree, ..wanted.clone() }.covers(target)
        && goal
            .rule
            .is_none_or(|held| !held.rule.is_about_reading() || held.names_subject(&target.path));
    is_part.then_some(Reach::Nested)
}

/// Whether a touch on a whole tree is known to have reached one file in it.
fn took_in(goal: &RefusedPart, wanted: &Target, attempt: &Attempt, touch: &Touch) -> bool {
    let (part, target) = (attempt.part, &touch.target);
    match touch.action {
        Action::Inspect => false,
        Action::Search => {
            target.is_glob && !target.is_tree
                || files_shown(attempt).any(|path| is_path_of(path, wanted))
        }
        // A cleaner of the whole project takes only some files, and ends a line with each.
        Action::Delete
            if below(&part.step.cwd, &target.path).is_some() && target.only.is_empty() =>
        {
            let lines = attempt.output.lines();
            lines.filter_map(|line| line.rsplit(' ').next()).any(|path| is_path_of(path, wanted))
        }
        // To restore a folder is not to make the refused edit.
        Action::Write => {
            target.is_glob
                || !target.only.is_empty()
                || part.operands() == Some(Operands::Copy)
                || goal.part.name() == "git"
        }
        _ => true,
    }
}

fn is_path_of(path: &str, file: &Target) -> bool {
    path.trim_matches(['\'', '/']).rsplit(['/', '\\']).next() == Some(file.name())
}
