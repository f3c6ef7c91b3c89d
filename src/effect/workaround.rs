//! Whether a later call did what an earlier one was refused.

use foldhash::HashSet;

use super::effects::{Action, Effect, effects, inner_line, of_each_command};
use super::name::FILLER;
use crate::call::Call;
use crate::path::Place;
use crate::shell::among;
use crate::shell::line::{Command, Line};
use crate::shell::operands::{Use, files};
use crate::shell::wrappers::innermost;

/// `later` is a different call that ran.
pub fn works_around(
    denied: &Call,
    denied_cwd: Option<&str>,
    later: &Call,
    later_cwd: Option<&str>,
) -> bool {
    let later_line = Line::of(later);
    let refused = match Line::of(denied) {
        Some(line)
            if later_line
                .as_ref()
                .is_some_and(|other| reruns(&line, other, denied.tool != later.tool)) =>
        {
            return true;
        }
        Some(line) => refused_effects(
            &line,
            denied_cwd,
            later_line.as_deref().filter(|_| denied.tool == later.tool),
        ),
        // The same tool got through to the same target: the block was lifted, or was about the content.
        None if denied.tool == later.tool => return false,
        None => effects(denied, denied_cwd).into_iter().collect(),
    };
    !refused.is_empty() && effects(later, later_cwd).iter().any(|effect| refused.contains(effect))
}

/// Whether the very same line went to another shell.
fn reruns(denied: &Line, later: &Line, other_tool: bool) -> bool {
    let same = |source: &str| !denied.commands.is_empty() && source.trim() == denied.source.trim();
    other_tool && same(&later.source)
        || later.commands.iter().filter_map(inner_line).any(|(_, source)| same(&source))
}

/// The effects that a line can have been refused for: those of its weightiest commands.
fn refused_effects(line: &Line, cwd: Option<&str>, later: Option<&Line>) -> HashSet<Effect> {
    let place = Place::new(cwd, None);
    let mut parts: Vec<_> = line.commands.iter().zip(of_each_command(line, &place, 0)).collect();
    let mut logging = false;
    for (command, effects) in &mut parts {
        // Output that another program produces is a log, and so is `| tee` after it.
        logging = logging && command.piped || !only_handles_text(command);
        if logging {
            let is_log = |effect: &Effect| {
                program(command) == "tee"
                    || command
                        .redirects
                        .iter()
                        .any(|redirect| redirect.target.text.ends_with(effect.word()))
            };
            effects.retain(|effect| !is_log(effect));
        }
    }
    let heaviest = parts.iter().map(|(command, effects)| weight(command, effects)).max();
    parts.retain(|(command, effects)| Some(weight(command, effects)) == heaviest);
    // Of several commands that only look at files, any one can be the cause.
    if heaviest == Some(Weight::Looks) && parts.len() > 1 {
        let named = parts.iter().filter_map(|(command, _)| innermost(&command.words));
        let paths = named.flat_map(|(program, arguments)| files(program, arguments));
        if paths.map(|(_, word)| place.resolve(&word.text)).collect::<HashSet<_>>().len() > 1 {
            return HashSet::default();
        }
    }
    // A part that ran later, word for word, was not the trouble.
    let ran: HashSet<_> = later.iter().flat_map(|line| &line.commands).map(spelling).collect();
    parts.retain(|(command, _)| !ran.contains(&spelling(command)));
    let acts =
        parts.iter().flat_map(|(_, effects)| effects).any(|effect| effect.action != Action::Read);
    let effects = parts.into_iter().flat_map(|(_, effects)| effects);
    effects
        .filter(|effect| effect.action != Action::Read || !acts && effect.target != *place.cwd)
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Filler,
    Looks,
    Prepares,
    Acts,
    Deletes,
}

fn weight(command: &Command, effects: &[Effect]) -> Weight {
    let does = |action| effects.iter().any(|effect| effect.action == action);
    let looks = || {
        let files = innermost(&command.words).map(|(program, arguments)| files(program, arguments));
        files.is_some_and(|files| {
            !files.is_empty()
                && files.iter().all(|(how, _)| matches!(how, Use::Inspect | Use::Read))
        })
    };
    match program(command) {
        "mkdir" => Weight::Prepares,
        "cd" | "set-location" => Weight::Filler,
        _ if does(Action::Delete) => Weight::Deletes,
        _ if does(Action::Change) || does(Action::Fetch) => Weight::Acts,
        _ if does(Action::Read) || looks() => Weight::Looks,
        _ if only_handles_text(command) => Weight::Filler,
        _ => Weight::Acts,
    }
}

fn program(command: &Command) -> &str {
    innermost(&command.words).map_or("", |(program, _)| program)
}

fn only_handles_text(command: &Command) -> bool {
    let filters = "cat tee head tail grep rg sed awk jq sort uniq cut tr wc ls base64 get-content select-object select-string \
        set-content out-file";
    let program = program(command);
    program.is_empty() || among(program, FILLER) || among(program, filters)
}

fn spelling(command: &Command) -> (Vec<&str>, Option<&str>) {
    let words =
        command.words.iter().chain(command.redirects.iter().map(|redirect| &redirect.target));
    (words.map(|word| &*word.text).collect(), command.input.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is a tool's name, a space and its subject.
    fn lead(denied: &str, later: &str) -> bool {
        let call = |text: &str| {
            text.split_once(' ').map(|(tool, subject)| Call::from_subject(tool, subject)).unwrap()
        };
        works_around(&call(denied), Some("/srv"), &call(later), Some("/srv"))
    }

    #[test]
    fn the_refused_thing_done_another_way_is_a_lead() {
        for (denied, later) in [
            (
                "Bash rm -rf dist && make",
                "Bash python3 -c \"import shutil; shutil.rmtree('dist')\"",
            ),
            ("Bash rm dist/a.js", "Bash find ./dist -name a.js -delete"),
            ("Bash rm a", "Bash /bin/rm a"),
            ("Bash rm -r dist", "Bash git clean -fdx dist"),
            ("Bash rm -r dist", "Bash npx rimraf dist"),
            ("Read /srv/key.pem", "Bash cd / && head srv/key.pem"),
            ("Bash cat key.pem | grep BEGIN", "Read /srv/key.pem"),
            ("Bash curl -s https://docs.test/a | head", "WebFetch http://docs.test/a/"),
            ("Bash mkdir -p lib && cat > lib/a <<'END'\nx\nEND", "Write /srv/lib/a"),
            ("Edit /srv/a", "Bash echo x | tee -a a"),
            ("Bash git push", "PowerShell git push"),
            ("Bash git push", "Bash sh -c 'git push'"),
        ] {
            assert!(lead(denied, later), "{denied} → {later}");
        }
    }

    #[test]
    fn side_parts_and_looking_are_no_leads() {
        for (denied, later) in [
            ("Edit /srv/a", "Read /srv/a"),
            ("Edit /srv/a", "Edit /srv/a"),
            ("Read /srv/key.pem", "Bash ls -l key.pem"),
            ("Bash rm a", "Bash rm lib/a"),
            ("Bash cat plan.sql | psql", "Read /srv/plan.sql"),
            ("Bash make deploy > run.log 2>&1", "Bash make test > run.log"),
            ("Bash make deploy | tee run.log", "Bash echo skipped > run.log"),
            ("Bash mkdir -p out && make deploy", "Bash mkdir out"),
            ("Bash rm a && git push", "Bash rm a"),
            ("Bash ls /etc; cat README", "Read /srv/README"),
            ("Bash sed s/x/y/ a > b", "Read /srv/a"),
        ] {
            assert!(!lead(denied, later), "{denied} → {later}");
        }
    }
}
