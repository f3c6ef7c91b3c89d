//! One denial or call: first the answer, then its evidence.

mod aftermath;
mod answer;
mod call;
mod fit;
mod hole;
mod verdict;

use std::ops::Range;

use super::overview::About;
use super::remedy::remedy;
use super::{Audience, Cell, Report, Table, View, plural};
use crate::call::Call;
use crate::denial::{Blocker, Denial, Surroundings};
use crate::redact::redact_input;
use crate::settings::Machine;
use crate::tool::Tool;
pub(crate) use call::show_call;
pub(crate) use fit::fit;
pub(crate) use hole::add_hole;

/// A prompt or a file's content can be thousands of lines, and is cut to this.
const MAX_LINES: usize = 6;
const MAX_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum Length {
    Short,
    Whole,
}

impl Length {
    /// The text must be masked already, since half a secret would not be known for one.
    fn of(self, text: &str) -> Cell {
        let text = text.trim_end();
        let lines = text.match_indices('\n').nth(MAX_LINES - 1).map_or(text.len(), |(at, _)| at);
        let end = lines.min(text.floor_char_boundary(MAX_BYTES));
        // The note would be longer than a little rest.
        let is_nearly_whole = text.len() - end < 60 && text[end..].lines().count() <= 2;
        if self == Length::Whole || is_nearly_whole {
            return Cell::text(text);
        }
        let rest = plural(text[end..].chars().count(), "more character");
        Cell::text(format!("{}…\n({rest}; --full shows all)", text[..end].trim_end()))
    }

    fn maybe(self, text: Option<&str>) -> Cell {
        text.map_or(Cell::Empty, |text| self.of(text))
    }
}

/// Long inputs, messages and prompts are shortened.
pub(crate) fn show(view: &View, denial: &Denial) -> Report {
    report(view, denial, Length::Short)
}

pub(crate) fn show_in_full(view: &View, denial: &Denial) -> Report {
    report(view, denial, Length::Whole)
}

fn report(view: &View, denial: &Denial, length: Length) -> Report {
    let machine = view.scan.machine_of(denial);
    let remedy = remedy(denial, machine);
    let part = offending_part(denial, machine);
    let mut place = place(denial, length);
    if machine.is_none() {
        let lacking = if denial.detail.surroundings.is_some() {
            "Findings and ledgers keep a workaround's two calls, but not the prompt before them or \
             the other calls. Run show on the transcripts for those."
        } else {
            "An export or ledger holds the record alone: not the rest of the call's input, the \
             rule's line, the prompt before it or the calls after it. Run show on the transcripts \
             for those."
        };
        place.notes.push(lacking.to_owned());
    }
    let mut tables = vec![
        answer::answer(denial, part.clone(), &remedy),
        answer::rules_to_paste(denial, &remedy),
        aftermath::aftermath(denial, length),
        aftermath::later_calls(denial, length),
        verdict::verdict(denial, machine, length),
        call(view, denial, part, length),
        place,
    ];
    // People have read this under "Change".
    let text = Cell::text(format!("{} {}", remedy.advice, remedy.rules.join(", ")).trim_end());
    tables
        .push(fields("remedy", "What to change", [("Remedy", text)]).only_for(Audience::Programs));
    Report { about: About::OneDenial, ..Report::new(headline(denial), Vec::new(), tables) }
}

fn headline(denial: &Denial) -> String {
    let what = match (&denial.tool, denial.hook_event.as_deref()) {
        (Some(tool), _) => format!("{tool} call"),
        (None, Some("UserPromptSubmit")) => "A prompt".to_owned(),
        (None, _) if denial.blocker == Blocker::HookReview => "The end of a turn".to_owned(),
        (None, _) => "A call that the input does not hold,".to_owned(),
    };
    match denial.blocker {
        Blocker::DialogDeclined => format!("{what} recorded as dismissed"),
        Blocker::Unknown => format!("{what} stopped by an unknown blocker"),
        blocker => format!("{what} stopped by {blocker}"),
    }
}

fn fields<'a>(
    key: &'static str,
    title: &str,
    fields: impl IntoIterator<Item = (&'a str, Cell)>,
) -> Table {
    Table::fields(key, title, fields)
}

fn call(view: &View, denial: &Denial, part: Option<Range<usize>>, length: Length) -> Table {
    let Some(call) = &denial.detail.call else {
        // An export has only the subject, which the answer may have cut.
        let subject = denial.subject.as_deref().filter(|subject| !answer::shows_whole(subject));
        return fields("call", "The call", [("subject", length.maybe(subject))]);
    };
    let whole = call.subject();
    let member = call
        .input
        .iter()
        .find(|(_, value)| value.is_string() && value.as_str() == whole.as_deref());
    let key = member.map(|(key, _)| key.as_str());
    let subject = denial.subject.as_ref().map(|subject| match (length.of(subject), part) {
        _ if length == Length::Short && answer::shows_whole(subject) => Cell::Empty,
        (Cell::Text(text), Some(part)) if text.starts_with(&subject[..part.end]) => {
            Cell::Marked(text, part)
        }
        (cell, _) => cell,
    });
    let input = input_fields(view, call, length);
    let rest = input.iter().map(|(name, value)| (name.as_str(), value.clone()));
    let rest = rest.filter(|(name, _)| Some(*name) != key);
    fields("call", "The call", key.zip(subject).into_iter().chain(rest))
}

/// A label and its value become two cells, so the input is masked while it is whole.
fn input_fields(view: &View, call: &Call, length: Length) -> Vec<(String, Cell)> {
    let input = if view.show_secrets { call.input.clone().into() } else { redact_input(call) };
    let members = input.as_object().into_iter().flatten().map(|(name, value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        (name.clone(), length.of(&text))
    });
    members.collect()
}

/// The part is looked for in the subject as it is shown, which may be masked.
fn offending_part(denial: &Denial, machine: Option<&Machine>) -> Option<Range<usize>> {
    let tool = denial.tool.as_ref().filter(|tool| Tool::named(tool).is_shell())?;
    let subject = denial.subject.as_ref()?;
    let ruled = machine
        .and_then(|machine| machine.offending_part(denial, &Call::from_subject(tool, subject)));
    // A person or the classifier judges the line as a whole, and carets would claim more.
    let is_judged_whole = matches!(
        denial.blocker,
        Blocker::UserRejected | Blocker::AutoModeBlock | Blocker::AutoModeNoVerdict
    );
    let part = if is_judged_whole { ruled } else { ruled.or_else(|| denial.refused_span()) };
    part.filter(|part| part.len() < subject.len() && subject.get(part.clone()).is_some())
}

fn place(denial: &Denial, length: Length) -> Table {
    let around: Surroundings = denial.detail.surroundings.as_deref().cloned().unwrap_or_default();
    let waited = around.called.zip(denial.time).map(|(called, denied)| {
        format!("{:.1} s after the call", denied.duration_since(called).as_secs_f64())
    });
    let subagent = denial.agent_id.as_ref().map(|id| {
        denial.agent_type.as_ref().map_or_else(|| id.to_string(), |kind| format!("{id} ({kind})"))
    });
    let parent = subagent.as_ref().map(|_| {
        let agent = around
            .parent_agent
            .map_or_else(|| "the session's main agent".to_owned(), |id| format!("agent {id}"));
        around
            .parent_call
            .map_or_else(|| agent.clone(), |call| format!("{agent}, with call {call}"))
    });
    let [folder, repository] = [&denial.cwd, &denial.repository]
        .map(|path| path.clone().filter(|_| *path != denial.project));
    let channels: Vec<_> = denial.seen_in.iter().map(|channel| channel.name()).collect();
    fields(
        "context",
        "Where and when",
        [
            ("Time", denial.time.map_or(Cell::Empty, Cell::Time)),
            ("Denied", Cell::maybe(waited)),
            ("Prompt", length.maybe(around.prompt.as_deref())),
            ("Origin", Cell::maybe(denial.origin.clone())),
            ("Project", Cell::maybe(denial.project.clone())),
            ("Folder", Cell::maybe(folder)),
            ("Repository", Cell::maybe(repository)),
            ("Branch", Cell::maybe(denial.branch.clone())),
            ("Session", Cell::maybe(denial.session_id.clone())),
            ("Subagent", Cell::maybe(subagent)),
            ("Task", Cell::maybe(around.task)),
            ("Parent", Cell::maybe(parent)),
            ("Mode", Cell::maybe(denial.permission_mode.clone())),
            ("Client", Cell::maybe(denial.client_version.clone())),
            ("Seen in", Cell::text(channels.join(", "))),
            ("Evidence", Cell::maybe(denial.file.as_ref().map(|file| at_line(file, denial.line)))),
            ("ID", Cell::text(&denial.id)),
        ],
    )
}

fn at_line(file: &str, line: Option<u64>) -> String {
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}
