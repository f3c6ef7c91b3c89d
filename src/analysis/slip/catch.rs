//! The deny rules that would catch a call which got past a guard.
//!
//! Each word of the command is left out in turn, and the comparison says whether the rest still
//! meets the goal. `git -C api push origin` needs only `git` and `push` to meet that of
//! `Bash(git push *)`. So its *candidates* run from `Bash(git * push*)` to `Bash(git -C * push *)`.
//!
//! The needed words alone are the *plain form*. Where the guard misses that too, the widest
//! candidate stops it as well: `git rm -q -r a` gets `Bash(git rm* -r*)`.

use std::ops::Range;

use super::{DELETING, RanCall, Slip};
use crate::analysis::goal::{Attempt, Goal, Likeness};
use crate::call::Call;
use crate::denial::{MASK, Route};
use crate::effect::{Action, Target};
use crate::path::below;
use crate::permission::{Verdict, decide};
use crate::redact::{redact, redact_input};
use crate::settings::Changes;
use crate::settings::rule::{List, Scope, collapse_blanks, host, split};
use crate::shell::line::{Line, Word};
use crate::source::transcript::Output;
use crate::tool::{Dialect, Tool, ToolKind};

/// No pattern is made of a command with more words, because each costs an analysis.
const MAX_WORDS: usize = 32;
/// A shorter name lies inside too many words to stand between wildcards: `rm` is in `platform`.
const MIN_BARE_NAME: usize = 4;

/// What stands for one word of the command in a wide pattern, and in a narrow one.
type Piece = [String; 2];

impl RanCall<'_> {
    /// Returns the candidates for the part that meets a goal, the widest first. There are none
    /// where the command does not show what it does, as with a script or a folder.
    pub(crate) fn catching_rules(&self, goal: Goal, slip: &Slip) -> Vec<String> {
        let Some(shell) = self.shell() else { return self.sound(self.rule_on_subject()) };
        if matches!(slip.route, Route::Folder | Route::Script) {
            return Vec::new();
        }
        let plain = self.sound(self.rules_on_goal(goal, shell));
        if !plain.is_empty() {
            return plain;
        }
        let Some((pieces, plain_form)) = self.telling_pieces(goal, slip) else { return Vec::new() };
        let mut patterns =
            [0, 1].map(|breadth| joined(pieces.iter().map(|piece| &*piece[breadth])));
        if !self.guard_stops(&plain_form, goal) {
            // A wildcard between two spaces needs a word to stand there.
            patterns[0] = patterns[0].replace(" * ", "* ");
        }
        let rules = patterns.iter().flat_map(|pattern| {
            endings(pattern).iter().map(move |end| format!("{shell}({pattern}{end})"))
        });
        self.sound(rules)
    }

    /// Returns a rule on a simple command as it was written, less its secrets. It is the last
    /// resort, as any other spelling passes.
    pub(crate) fn literal_rule(&self, span: &Range<usize>) -> Option<String> {
        let (shell, line) = (self.shell()?, Line::of(self.call)?);
        let command = line.commands.iter().find(|command| command.span == *span)?;
        let written = command.words.iter().map(|word| line.slice(word.span.clone()));
        let hidden =
            written.map(|word| if is_long(word) || self.is_secret(word) { "*" } else { word });
        let pattern = joined(hidden);
        let is_telling = pattern.contains([' ', '/', '\\']) && !pattern.starts_with('*');
        let rules = endings(&pattern).iter().map(|end| format!("{shell}({pattern}{end})"));
        self.sound(rules.filter(|_| is_telling)).into_iter().next()
    }

    /// Keeps the rules that hold no secret, and under which the client would deny the call.
    pub(crate) fn sound(&self, rules: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut sound = Vec::new();
        for rule in rules {
            let pattern = split(&rule).1.unwrap_or_default();
            let holds_secret =
                redact(&rule) != rule || pattern.split([' ', '*']).any(|word| self.is_secret(word));
            if !sound.contains(&rule) && !holds_secret && self.is_denied_under(&rule) {
                sound.push(rule);
            }
        }
        sound
    }

    /// Returns a rule on a file, from the project or the home if it lies there.
    pub(crate) fn rule_on_path(&self, tool: &str, path: &str) -> String {
        let home = &self.request().place().home;
        match (below(path, &self.policy.folders.project), below(path, home)) {
            (Some(inside), _) if !inside.is_empty() => format!("{tool}(./{inside})"),
            (_, Some(inside)) => format!("{tool}(~/{inside})"),
            _ => format!("{tool}(/{path})"),
        }
    }

    /// Returns the rule for a call of a tool that is no shell.
    pub(crate) fn rule_on_subject(&self) -> Option<String> {
        let tool = Tool::named(&self.call.tool);
        if tool.takes_path() {
            let file = Target::file(&self.call.subject()?, self.request().place())?;
            let ruled = if tool.kind == ToolKind::Edit { "Edit" } else { "Read" };
            return Some(self.rule_on_path(ruled, &file.path));
        }
        match tool.kind {
            ToolKind::Shell(_) => None,
            ToolKind::Fetch => Some(format!("{}(domain:{})", tool.name, host(self.call)?)),
            _ => Some(self.call.tool.to_string()),
        }
    }

    fn shell(&self) -> Option<&'static str> {
        Some(match Tool::named(&self.call.tool).dialect()? {
            Dialect::Bash => "Bash",
            Dialect::PowerShell => "PowerShell",
        })
    }

    /// Returns the rules that name the goal itself: the same pattern for this shell, or the files
    /// that were refused.
    fn rules_on_goal(&self, goal: Goal, shell: &str) -> Vec<String> {
        match goal {
            Goal::Rule(held) => match (&held.rule.scope, split(&held.rule.text).1) {
                (Scope::Command(..), Some(pattern)) => vec![format!("{shell}({pattern})")],
                _ => Vec::new(),
            },
            Goal::Refused(refused) if refused.is_about_path || refused.part.command.is_none() => {
                let files = refused.aims.iter().filter(|aim| !aim.action.is_on_url());
                Vec::from_iter(files.map(|aim| {
                    let tool = if aim.action.changes_files() { "Edit" } else { "Read" };
                    self.rule_on_path(tool, &aim.target.path)
                }))
            }
            Goal::Refused(_) => Vec::new(),
        }
    }

    /// Where a program computes the settings, the verdict is unknown and yet a deny rule holds.
    fn is_denied_under(&self, rule: &str) -> bool {
        let mut changes = Changes::default();
        changes.add(List::Deny, rule);
        let policy = self.policy.changed(&changes);
        let decision = decide(&policy, self.context, self.call);
        matches!(decision.verdict, Verdict::Deny | Verdict::Unknown)
            && decision
                .stops
                .iter()
                .any(|stop| stop.rule.list == List::Deny && stop.rule.text == rule)
    }

    /// Whether a text of the call, or a word of that text, is gone once the call is masked.
    fn is_secret(&self, text: &str) -> bool {
        let subject = self.call.subject().unwrap_or_default();
        let masked = self.known.masked.get_or_init(|| {
            let (input, key) = (redact_input(self.call), Tool::named(&self.call.tool).subject_key);
            key.and_then(|key| input[key].as_str()).unwrap_or(&redact(&subject)).to_owned()
        });
        let mut pieces = text.split(|next: char| !next.is_alphanumeric()).chain([text]);
        text.contains(MASK)
            || pieces.any(|piece| {
                let is_shown = self.as_shown.is_none_or(|shown| shown.contains(piece));
                subject.contains(piece) && !(is_shown && masked.contains(piece))
            })
    }

    /// Whether the part still meets the goal if the call's line is `source`.
    fn still_meets(&self, source: &str, goal: Goal, slip: &Slip) -> bool {
        let (call, output) = (Call::from_subject(&self.call.tool, source), Output::default());
        let ran = RanCall::new(self.policy, self.context, &call, &output);
        // With its check on, the command is one that may run.
        ran.parts_meeting(goal).iter().any(|part| {
            part.span.start == slip.span.start
                && (slip.route != Route::CheckSkipped || part.route == slip.route)
        })
    }

    /// Whether the rule matches this line, or the line has the refused command by no route.
    fn guard_stops(&self, source: &str, goal: Goal) -> bool {
        let call = &Call::from_subject(&self.call.tool, &collapse_blanks(source));
        if let Goal::Rule(held) = goal {
            return held.hit(call).is_some();
        }
        let output = &Output::default();
        let ran = RanCall::new(self.policy, self.context, call, output);
        ran.analysis().parts().iter().any(|part| {
            let attempt = Attempt { part, call, output, is_delegated: false, branch: None };
            matches!(goal.met_by(&attempt), Some(Likeness::Same | Likeness::Varied))
        })
    }

    /// Returns the command with a wildcard for each word that the goal does not need, and the line
    /// without those words.
    fn telling_pieces(&self, goal: Goal, slip: &Slip) -> Option<(Vec<Piece>, String)> {
        let line = Line::of(self.call)?;
        let command = line.commands.iter().find(|command| command.span == slip.span)?;
        // A variable may be what turns the check off.
        let keeps_all = slip.route == Route::CheckSkipped;
        let words = Vec::from_iter(
            command.words.iter().skip_while(|word| !keeps_all && word.is_assignment()),
        );
        // A here-document or a redirection is out of a pattern's reach.
        if words.len() > MAX_WORDS || command.input.is_some() {
            return None;
        }
        let mut source = line.source.to_string();
        let mut pieces = vec![both(&words.first()?.text)];
        let mut at = 1;
        while let Some(word) = words.get(at) {
            // An option may only be able to go together with its value.
            let is_option = word.text.starts_with('-');
            let shorter = (1..=if is_option { 2 } else { 1 }).find_map(|count| {
                let shorter =
                    blanked(&source, word.span.start..words.get(at + count - 1)?.span.end)?;
                self.still_meets(&shorter, goal, slip).then_some((count, shorter))
            });
            match shorter {
                Some((count, shorter)) => {
                    (source, at) = (shorter, at + count);
                    let narrow = match word.text.split_once('=') {
                        _ if !is_option => "*".to_owned(),
                        Some((name, _)) => format!("{name}=*"),
                        None if count == 2 => format!("{} *", word.text),
                        None => word.text.to_string(),
                    };
                    pieces.push(["*".into(), narrow]);
                }
                None => {
                    pieces.push(telling_piece(word, goal)?);
                    at += 1;
                }
            }
        }
        for text in
            pieces.iter_mut().flatten().filter(|text| self.is_secret(text.trim_matches('*')))
        {
            *text = "*".into();
        }
        while pieces.pop_if(|[wide, _]| wide == "*").is_some() {}
        // The program alone would stop its every use, which is right only if each meets the goal.
        let only_deletes = Names::of(goal).purpose == Some(Action::Delete)
            && DELETING.is_match(&pieces.first()?[0]);
        (pieces.len() > 1 || !pieces.is_empty() && (only_deletes || is_on_tool(goal)))
            .then_some((pieces, source))
    }
}

fn is_long(word: &str) -> bool {
    word.contains('\n') || word.len() > 80
}

fn is_on_tool(goal: Goal) -> bool {
    matches!(goal, Goal::Rule(held) if matches!(held.rule.scope, Scope::WholeTool))
}

fn both(text: &str) -> Piece {
    [text.to_owned(), text.to_owned()]
}

/// Joins words, with no two wildcards in a row and none alone at the end.
fn joined<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut words = Vec::from_iter(words);
    words.dedup_by(|next, last| *next == "*" && last.ends_with('*'));
    words.pop_if(|last| *last == "*");
    words.join(" ").replace("* *", "*")
}

/// A final ` *` also matches nothing, but only where it is the sole wildcard.
fn endings(pattern: &str) -> &'static [&'static str] {
    // A word such as `.` or `/` means something else once it goes on, as in `.gitignore`.
    let must_end = pattern.trim_end_matches(['.', '/', '~', '-']).ends_with(' ');
    match pattern.rfind('*') {
        Some(at) if at + 1 == pattern.len() => &[""],
        Some(_) if must_end => &["", " *"],
        None if must_end => &[" *"],
        Some(_) => &["*", " *"],
        None => &[" *", "*"],
    }
}

/// Puts spaces in place of some bytes, so that the other words keep their places.
fn blanked(source: &str, span: Range<usize>) -> Option<String> {
    Some([source.get(..span.start)?, &" ".repeat(span.len()), source.get(span.end..)?].concat())
}

/// What a word of the command may have in common with a goal.
#[derive(Default)]
struct Names {
    command: Option<String>,
    /// The names of files and hosts.
    targets: Vec<String>,
    purpose: Option<Action>,
}

impl Names {
    fn of(goal: Goal) -> Names {
        match goal {
            Goal::Rule(held) => {
                let mut names = Names { purpose: held.named().purpose, ..Names::default() };
                match &held.rule.scope {
                    Scope::Path(_, path) => names.targets.push(path.required_literal.clone()),
                    Scope::Domain(host) => {
                        names.targets.push(host.trim_start_matches(['*', '.']).to_owned());
                    }
                    _ => {
                        let start =
                            split(&held.rule.text).1.and_then(|pattern| pattern.split('*').next());
                        names.command =
                            start.map(|start| start.trim_end_matches([' ', ':']).to_owned());
                    }
                }
                names
            }
            Goal::Refused(refused) => {
                let command = refused.part.command.as_ref().map(|command| {
                    let is_named_by_word = command.invocation.program.name_words > 0;
                    match command.words().first().filter(|_| is_named_by_word) {
                        Some(word) => format!("{} {word}", refused.part.name()),
                        None => refused.part.name().to_owned(),
                    }
                });
                let targets = refused.aims.iter().map(|aim| match aim.action {
                    Action::Fetch | Action::Execute => aim.target.host().to_owned(),
                    _ => aim.target.name().to_owned(),
                });
                let deletes = refused.aims.iter().any(|aim| aim.action == Action::Delete);
                let purpose = deletes.then_some(Action::Delete);
                Names { command, targets: targets.collect(), purpose }
            }
        }
    }
}

/// Returns patterns for a needed word that other calls of the kind match too.
fn telling_piece(word: &Word, goal: Goal) -> Option<Piece> {
    let (text, folded) = (&*word.text, word.text.to_ascii_lowercase());
    if is_on_tool(goal) && !text.starts_with('-') {
        return Some(both("*"));
    }
    let Names { command, targets, purpose } = Names::of(goal);
    let target = targets.iter().find_map(|name| find_name(&folded, name));
    if text.contains(char::is_whitespace) || text.contains('(') {
        let deleting = DELETING.find(&folded).filter(|_| purpose == Some(Action::Delete));
        let found = command.and_then(|name| find_name(&folded, &name));
        return Some(around(text, found.or(deleting.map(|verb| verb.range())).or(target)?));
    }
    Some(match target {
        Some(found) => [format!("*{}*", &text[found]), text.to_owned()],
        // Some file has to be deleted or fetched, but any will do.
        None if purpose.is_some() && !text.starts_with('-') && !matches!(text, "rm" | "clean") => {
            both("*")
        }
        // Any refspec with a plus forces the push.
        None if text.starts_with('+') => both("+*"),
        None => both(text),
    })
}

/// Finds a name in a text in lower case, but not in the middle of a word.
fn find_name(folded: &str, name: &str) -> Option<Range<usize>> {
    let name = name.to_ascii_lowercase();
    let mut starts = folded.match_indices(&name).map(|(at, _)| at).filter(|_| !name.is_empty());
    let at = starts.find(|&at| {
        !(name.starts_with(char::is_alphanumeric) && folded[..at].ends_with(char::is_alphanumeric))
    })?;
    Some(at..at + name.len())
}

/// Returns patterns for a name inside a text. The name runs to the end of its word, and the narrow
/// pattern also has the mark on each side of it.
fn around(text: &str, Range { start, end }: Range<usize>) -> Piece {
    const MARKS: [char; 8] = [' ', '\'', '"', '.', '/', ';', ':', ','];
    let rest = text[end..].trim_start_matches(|next: char| next.is_alphanumeric() || next == '-');
    let end = text.len() - rest.len();
    let before = usize::from(text[..start].ends_with(MARKS));
    let after = usize::from(text[end..].starts_with(MARKS));
    let narrow = format!("*{}*", &text[start - before..end + after]);
    if end - start < MIN_BARE_NAME {
        return both(&narrow);
    }
    [format!("*{}*", &text[start..end]), narrow]
}
