//! The part of a call that matters, short enough for a cell. Its words stay as they were typed, but
//! for the project's own path, and `…` marks each gap.
//!
//! ```text
//! line     cd /app && cp /tmp/agent/7f3a9c/scratch/ok.json /app/.review/ok.json && git push
//! excerpt  cp …/scratch/ok.json .review/ok.json
//! ```

use std::ops::Range;

use super::{in_project, subject_cell};
use crate::call::Call;
use crate::denial::{Denial, Route};
use crate::effect::{Analysis, Part, Touch, weights};
use crate::path::Place;
use crate::report::Cell;
use crate::settings::worktree_top;
use crate::shell::line::{Command, Line};
use crate::sorting::Sorting;
use crate::tool::{Dialect, Tool};

/// A command that is too long has each word cut to about this.
const WORD_ROOM: usize = 24;
/// A hook's command is its name up to this length.
const HOOK_ROOM: usize = 32;

/// Returns the refused part of the denied call. `room` is a wish and no limit.
pub(crate) fn denied(denial: &Denial, room: usize) -> Option<String> {
    let (tool, subject) = (denial.tool.as_deref()?, denial.subject.as_deref()?);
    Some(of_call(denial, tool, subject, denial.refused_span(), room))
}

/// Returns the weightiest part of any call near a denial, within the `refused` bytes if given.
pub(crate) fn of_call(
    denial: &Denial,
    tool: &str,
    subject: &str,
    refused: Option<Range<usize>>,
    room: usize,
) -> String {
    let Some(dialect) = Tool::named(tool).dialect() else { return plain(denial, tool, subject) };
    let analysis = analyse(denial, tool, subject);
    let parts = analysis.parts();
    let main = best(&parts, |part| refused.as_ref().is_some_and(|span| overlaps(part, span)));
    of_line(denial, dialect, subject, main, room)
}

/// Returns the part of the later call that went for the same thing as the denied one.
pub(crate) fn later(denial: &Denial, tool: Option<&str>, room: usize) -> Option<String> {
    let subject = denial.aftermath_subject.as_deref()?;
    // An export does not name the tool. A path comes through a shell's parser as it is.
    let tool = tool.or(denial.tool.as_deref().filter(|tool| Tool::named(tool).is_shell()));
    let tool = tool.unwrap_or("Bash");
    let Some(dialect) = Tool::named(tool).dialect() else {
        return Some(plain(denial, tool, subject));
    };
    let first = denial.tool.as_ref().zip(denial.refused_part.as_ref().or(denial.subject.as_ref()));
    let first = first.map(|(tool, text)| analyse(denial, tool, text)).unwrap_or_default();
    let (refused, analysis) = (first.parts(), analyse(denial, tool, subject));
    let parts = analysis.parts();
    let main = best(&parts, |part| match denial.aftermath_how {
        Some(Route::GuardChanged) => part.aims().iter().any(|aim| aim.action.changes_files()),
        _ => refused.iter().any(|refused| is_alike(refused, part)),
    });
    Some(of_line(denial, dialect, subject, main, room))
}

/// Returns the script or program that a long hook comes down to, with its arguments.
pub(crate) fn hook_name(command: &str) -> String {
    if command.len() <= HOOK_ROOM {
        return command.to_owned();
    }
    let analysis = Analysis::of(&Call::from_subject("Bash", command), &Place::new(None, None));
    let parts = analysis.parts();
    let main =
        parts.iter().zip(weights(&parts)).max_by_key(|&(part, weight)| (!is_probe(part), weight));
    let Some(run) = main.and_then(|(part, _)| part.step.run()) else { return command.to_owned() };
    let words = run.words().iter().map(|word| match word.text.rsplit_once(['/', '\\']) {
        Some((_, name)) if !word.text.contains('\n') && !name.contains(' ') => name,
        // The parser takes the backslashes of a Windows path for escapes.
        _ => run.written(word).rsplit('\\').next().unwrap_or_default(),
    });
    Vec::from_iter(words).join(" ")
}

/// Whether it only finds out if a program is installed.
fn is_probe(part: &Part) -> bool {
    matches!(part.name(), "command" | "which" | "type")
}

fn plain(denial: &Denial, tool: &str, subject: &str) -> String {
    match subject_cell(tool, &subject.into()) {
        Cell::Path(path) => path_end(in_project(denial, &path), 2 * WORD_ROOM),
        Cell::Text(text) => text.to_string(),
        _ => subject.to_owned(),
    }
}

fn analyse(denial: &Denial, tool: &str, subject: &str) -> Analysis {
    let place = Place::new(denial.cwd.as_deref().or(denial.project.as_deref()), None);
    Analysis::of(&Call::from_subject(tool, subject), &place)
}

fn overlaps(part: &Part, span: &Range<usize>) -> bool {
    part.step.span.start < span.end && span.start < part.step.span.end
}

/// Whether both are after one file or folder, or else run one program.
fn is_alike(refused: &Part, later: &Part) -> bool {
    let aims = refused.aims();
    if aims.is_empty() {
        return !refused.name().is_empty() && refused.name() == later.name();
    }
    later.touched().any(|touch| aims.iter().any(|aim| is_nested(aim, touch)))
}

fn is_nested(one: &Touch, other: &Touch) -> bool {
    let (one, other) = (&one.target.path, &other.target.path);
    one.starts_with(other) || other.starts_with(one)
}

/// Returns the first of the weightiest parts, among those that fit if any does.
fn best<'p, 'a>(parts: &'p [Part<'a>], fits: impl Fn(&Part) -> bool) -> Option<&'p Part<'a>> {
    let weighed = parts.iter().zip(weights(parts)).rev();
    let best = weighed.max_by_key(|&(part, weight)| (part.name() != "cd", fits(part), weight));
    best.map(|(part, _)| part)
}

fn of_line(
    denial: &Denial,
    dialect: Dialect,
    text: &str,
    main: Option<&Part>,
    room: usize,
) -> String {
    let line = Line::parse(dialect, text);
    let span = main.and_then(|part| pipeline(&line, &part.step.span)).unwrap_or(0..text.len());
    let typed = text.get(span.clone()).unwrap_or(text);
    let mut shown = relative(denial, typed);
    if shown.len() > room || shown.contains('\n') {
        shown = with_short_words(denial, &line, span, room).unwrap_or(shown);
    }
    // Inline code, a here-document or many options may hide what the command is after.
    let aims = main.map(Part::aims).unwrap_or_default();
    let names = aims.iter().map(|aim| aim.target.name()).filter(|name| !name.is_empty());
    let in_sight = &shown[..shown.floor_char_boundary(room)];
    if !names.clone().any(|name| in_sight.contains(name))
        && let Some(path) = names.into_iter().find_map(|name| path_around(text, name))
    {
        let path = short_path(in_project(denial, path), room);
        let opening = first_words(&shown, room.saturating_sub(path.len() + 3));
        return format!("{opening} … {}", path.trim_start_matches("…/"));
    }
    shown
}

/// Returns as many words as fit, and at least one. It stops before a quote, which would stay open.
fn first_words(text: &str, room: usize) -> &str {
    let whole = text.find(['"', '\'', '…']).unwrap_or(text.len());
    let mut ends = text[..whole].match_indices(' ').map(|(at, _)| at).chain([text.len()]);
    let first = ends.next().unwrap_or(whole);
    &text[..ends.rfind(|&end| end <= room.min(whole)).unwrap_or(first)]
}

/// Returns the bytes of a command with its redirections, and with the commands that feed it.
fn pipeline(line: &Line, own: &Range<usize>) -> Option<Range<usize>> {
    let at = line.commands.iter().position(|command| command.span.start == own.start)?;
    let command = &line.commands[at];
    let feeding = line.commands[..=at].iter().rev();
    let mut feeding = feeding.filter(|earlier| earlier.substituted == command.substituted);
    let first = feeding.find(|earlier| !earlier.piped).unwrap_or(command);
    let ends = command.redirects.iter().map(|redirect| redirect.target.span.end);
    Some(first.span.start.min(own.start)..ends.fold(command.span.end, usize::max))
}

fn word_spans(command: &Command) -> impl Iterator<Item = Range<usize>> {
    let targets = command.redirects.iter().map(|redirect| &redirect.target);
    command.words.iter().chain(targets).map(|word| word.span.clone())
}

fn with_short_words(
    denial: &Denial,
    line: &Line,
    span: Range<usize>,
    room: usize,
) -> Option<String> {
    let words = line.commands.iter().flat_map(word_spans);
    let mut words = Vec::from_iter(words.filter(|word| word.end <= span.end));
    words.order_by_key(|word| word.start);
    let (mut shown, mut done) = (String::new(), span.start);
    for word in words {
        if word.start >= done {
            let between = line.source.get(done..word.start)?;
            shown += if between.contains('\n') { " " } else { between };
            shown += &short_word(&relative(denial, line.source.get(word.clone())?), room);
            done = word.end;
        }
    }
    (!shown.is_empty()).then_some(shown)
}

/// A path keeps its end, and any other word its start.
fn short_word(word: &str, room: usize) -> String {
    if word.contains(['/', '\\']) && !word.contains(['\n', '(', ';', ' ']) {
        return short_path(word, room);
    }
    let end = word.find('\n').unwrap_or(word.len()).min(word.floor_char_boundary(WORD_ROOM));
    if end == word.len() { word.to_owned() } else { format!("{}…", &word[..end]) }
}

/// A path in the project gets most of the line's `room`, since its folders say what the file is.
fn short_path(path: &str, room: usize) -> String {
    let is_outside = path.starts_with(['/', '~']) || path.contains(":\\");
    path_end(path, if is_outside { WORD_ROOM } else { room * 3 / 4 })
}

/// Keeps the file's name, and as many of its folders as fit.
pub(super) fn path_end(path: &str, room: usize) -> String {
    let mut separators = path.match_indices(['/', '\\']).map(|(at, _)| at);
    let fitting = separators.clone().find(|at| path.len() - at <= room);
    match fitting.or(separators.next_back()) {
        Some(at) if path.len() > room && at > 2 => format!("…{}", &path[at..]),
        _ => path.to_owned(),
    }
}

/// Returns the path in a text that ends with this file's name.
fn path_around<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let at = text.find(name)?;
    let start = text[..at].rfind([' ', '\n', '\t', '\'', '"', '(', '=', '>']);
    Some(&text[start.map_or(0, |mark| mark + 1)..at + name.len()])
}

/// Takes the project's path off the front of each path that lies in it.
fn relative(denial: &Denial, text: &str) -> String {
    let worktree = denial.cwd.as_deref().and_then(worktree_top);
    let tops = [worktree, denial.project.as_deref()].into_iter().flatten();
    let mut text = format!(" {text}");
    for top in tops.filter(|top| top.len() > 1) {
        let separator = if top.contains('\\') { '\\' } else { '/' };
        let prefix = format!("{top}{separator}");
        // Edits go from the end, so that the earlier places hold.
        for at in Vec::from_iter(text.rmatch_indices(&prefix).map(|(at, _)| at)) {
            let end = at + prefix.len();
            if text[..at].ends_with([' ', '\'', '"', '=', '>', '<'])
                && text[end..].starts_with(|c: char| c.is_alphanumeric() || "._".contains(c))
            {
                text.replace_range(at..end, "");
            }
        }
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_shop(tool: &str, subject: &str) -> Denial {
        let [tool, subject, project] =
            [tool, subject, "/home/dev/shop"].map(|text| Some(text.into()));
        Denial { tool, subject, project, ..Denial::default() }
    }

    #[test]
    fn a_later_line_is_its_part_that_went_for_the_same_file() {
        for (line, expected) in [
            ("cd /home/dev/shop && npm ci && cat /home/dev/shop/.env; ls", "cat .env"),
            ("make; echo A=1 | tee /home/dev/shop/.env", "echo A=1 | tee .env"),
            (
                "cp /tmp/agent/session/0123456789abcdef/scratch/ok.env .env",
                "cp …/scratch/ok.env .env",
            ),
            ("python3 - <<E\nimport os\nos.remove('.env')\nE", "python3 … .env"),
            (
                "cp /tmp/agent/0123456789abcdef/a /home/dev/shop/.claude/state/approved.json",
                "cp …/0123456789abcdef/a .claude/state/approved.json",
            ),
            ("cp /old/home/dev/shop/a .env", "cp /old/home/dev/shop/a .env"),
        ] {
            let denial = Denial {
                aftermath_subject: Some(line.into()),
                ..in_shop("Read", "/home/dev/shop/.env")
            };
            assert_eq!(later(&denial, None, 50).unwrap(), expected);
        }
    }

    #[test]
    fn inline_code_shows_its_path() {
        let line = r#"python3 -c "import json; json.dump({}, open('.claude/settings.json', 'w'))""#;
        let shown = denied(&in_shop("Bash", line), 40).unwrap();
        assert!(shown.starts_with("python3 -c") && shown.ends_with("… .claude/settings.json"));
    }

    #[test]
    fn a_long_hook_is_named_by_what_it_runs() {
        for (command, name) in [
            (
                r#"node "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.js" --strict"#,
                "node guard.js --strict",
            ),
            (
                "sh -c 'if ! command -v tidy; then exit 0; fi; exec tidy hook stop'",
                "tidy hook stop",
            ),
            ("bin/guard.sh", "bin/guard.sh"),
        ] {
            assert_eq!(hook_name(command), name);
        }
    }
}
