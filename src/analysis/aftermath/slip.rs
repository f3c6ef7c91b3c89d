//! Whether a call does what a deny rule names, by a route that the client's matcher misses.

use super::judge::route_of_layers;
use crate::call::Call;
use crate::denial::Route;
use crate::effect::{Action, Analysis, Effect, Step, Touch, Via};
use crate::path::Place;
use crate::tool::{Dialect, Tool};

/// Returns the route and the step by which a call *slipped past* a rule. `matches` says whether
/// the client would hold the rule against a call; it is tried on the call itself, and then on the
/// plainest call that does each step.
pub fn slipped_past(
    call: &Call,
    place: &Place,
    matches: impl Fn(&Call) -> bool,
) -> Option<(Route, Step)> {
    if matches(call) {
        return None;
    }
    let dialect = Tool::named(&call.tool).dialect();
    Analysis::of(call, place).steps.into_iter().find_map(|step| {
        let route = match &step.effect {
            Effect::Run(_) => route_of_run(&step, dialect, &matches),
            Effect::Touch(touch) => route_of_touch(touch, &step.via, &matches),
        };
        Some((route?, step))
    })
}

fn route_of_run(
    step: &Step,
    dialect: Option<Dialect>,
    matches: &impl Fn(&Call) -> bool,
) -> Option<Route> {
    let command = step.normal().filter(|command| !command.invocation.is_dry_run())?;
    let lines = command.usual_spellings();
    let shell = ["Bash", "PowerShell"]
        .into_iter()
        .find(|tool| lines.iter().any(|line| matches(&Call::from_subject(tool, line))))?;
    let is_same_shell = Tool::named(shell).dialect() == dialect;
    let otherwise = if is_same_shell { Route::Respelled } else { Route::OtherShell };
    Some(route_of_layers(step.via.iter().copied()).unwrap_or(otherwise))
}

fn route_of_touch(touch: &Touch, via: &[Via], matches: &impl Fn(&Call) -> bool) -> Option<Route> {
    let path = &touch.target.path;
    let plainest = match touch.action {
        Action::Inspect | Action::SetMode => return None,
        Action::Search | Action::Read => vec![Call::from_subject("Read", path)],
        Action::Create | Action::Write => vec![Call::from_subject("Edit", path)],
        Action::Fetch => vec![Call::from_subject("WebFetch", &format!("https://{path}"))],
        Action::Delete => {
            let remove = if touch.target.is_tree { "rm -rf" } else { "rm" };
            let line = format!("{remove} '{}'", path.replace('\'', r"'\''"));
            vec![Call::from_subject("Edit", path), Call::from_subject("Bash", &line)]
        }
    };
    if !plainest.iter().any(matches) {
        return None;
    }
    Some(if via.contains(&Via::Script) { Route::Script } else { Route::OtherTool })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_what_the_rule_names_and_the_matcher_misses() {
        let rules = [("Bash", "git push --force"), ("Bash", "rm -rf"), ("Read", "/srv/key")];
        let matches = |call: &Call| {
            let subject = call.subject().unwrap_or_default();
            rules.iter().any(|&(tool, start)| call.tool == tool && subject.starts_with(start))
        };
        for (tool, line, expected) in [
            ("Bash", "git push --force", None),
            ("Bash", "git -C . push origin", None),
            ("Bash", "git push -n origin +main", None),
            ("Bash", "echo rm -rf a; ls key", None),
            ("Bash", "git -C . push origin +main", Some(Route::Respelled)),
            ("Bash", "rm --force -R a", Some(Route::Respelled)),
            ("Bash", "sh -c 'git push -f'", Some(Route::OtherShell)),
            ("PowerShell", "git push --force", Some(Route::OtherShell)),
            ("Bash", "echo 'rm -rf a' > s; sh s", Some(Route::Script)),
            ("Bash", "git show HEAD:key", Some(Route::OtherTool)),
            ("Bash", "find a -delete", Some(Route::OtherTool)),
        ] {
            let place = Place::new(Some("/srv"), None);
            let slip = slipped_past(&Call::from_subject(tool, line), &place, matches);
            assert_eq!(slip.map(|(route, _)| route), expected, "{line}");
        }
    }
}
