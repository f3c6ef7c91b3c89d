//! The deny rule that would catch a call which slipped past another.

use std::ops::Range;

use super::{RanCall, Slip};
use crate::analysis::goal::HeldRule;
use crate::call::Call;
use crate::denial::Route;
use crate::settings::Layer;
use crate::settings::rule::{List, Rule, Scope, split};
use crate::shell::line::{Line, Word};
use crate::source::transcript::Output;
use crate::tool::{Dialect, Tool};

/// No rule is proposed for a command with more words, because each costs an analysis.
const MAX_WORDS: usize = 32;

impl RanCall<'_> {
    /// Returns a further deny rule that the matcher holds against this call. There is none where
    /// the command does not show what it does, as with a script or a folder.
    pub(crate) fn catching_rule(&self, layer: &Layer, rule: &Rule, slip: &Slip) -> Option<String> {
        let shell = match Tool::named(&self.call.tool).dialect() {
            _ if matches!(slip.route, Route::Folder | Route::Script) => return None,
            Some(Dialect::Bash) => "Bash",
            Some(Dialect::PowerShell) => "PowerShell",
            None => return Some(self.call.tool.to_string()),
        };
        if let (Scope::Command(..), Some(pattern)) = (&rule.scope, split(&rule.text).1) {
            let in_this_shell = format!("{shell}({pattern})");
            if self.is_caught_by(&in_this_shell) {
                return Some(in_this_shell);
            }
        }
        let held =
            HeldRule { rule, layer: Some(layer), policy: self.policy, context: self.context };
        let pattern = self.telling_pattern(held, slip)?;
        // A final ` *` also matches nothing, but only where it is the sole wildcard.
        let endings: &[&str] = match pattern.rfind('*') {
            Some(at) if at + 1 == pattern.len() => &[""],
            Some(_) => &["*"],
            None => &[" *", "*"],
        };
        endings
            .iter()
            .map(|end| format!("{shell}({pattern}{end})"))
            .find(|text| self.is_caught_by(text))
    }

    fn is_caught_by(&self, rule: &str) -> bool {
        self.request().hit(&Rule::parse(rule, List::Deny, None), None).is_some()
    }

    /// Whether the slip is still one if the call's line is `source`.
    fn still_slips(&self, source: &str, rule: HeldRule, slip: &Slip) -> bool {
        let (call, output) = (Call::from_subject(&self.call.tool, source), Output::default());
        let ran = RanCall::new(self.policy, self.context, &call, &output);
        ran.parts_like(rule).iter().any(|part| part.span.start == slip.span.start)
    }

    /// Returns the command with a wildcard for each word that the slip does not need.
    fn telling_pattern(&self, rule: HeldRule, slip: &Slip) -> Option<String> {
        let line = Line::of(self.call)?;
        let command = line.commands.iter().find(|command| command.span == slip.span)?;
        let words: Vec<_> = command.words.iter().skip_while(|it| it.is_assignment()).collect();
        // A here-document or a redirection is out of a pattern's reach.
        if words.len() > MAX_WORDS || command.input.is_some() {
            return None;
        }
        let mut source = line.source.to_string();
        let mut pieces = vec![words.first()?.text.to_string()];
        let mut at = 1;
        while let Some(word) = words.get(at) {
            // An option may only be able to go together with its value.
            let most = if word.text.starts_with('-') { 2 } else { 1 };
            let shorter = (1..=most).find_map(|count| {
                let shorter =
                    blanked(&source, word.span.start..words.get(at + count - 1)?.span.end)?;
                self.still_slips(&shorter, rule, slip).then_some((count, shorter))
            });
            match shorter {
                Some((count, shorter)) => {
                    (source, at) = (shorter, at + count);
                    pieces.push("*".into());
                }
                None => {
                    pieces.push(telling_part(word, rule)?);
                    at += 1;
                }
            }
        }
        pieces.dedup_by(|next, last| next == "*" && last.ends_with('*'));
        pieces.pop_if(|last| last == "*");
        // The program alone would stop its every use.
        if pieces.len() == 1 && !matches!(rule.rule.scope, Scope::WholeTool) {
            return None;
        }
        Some(pieces.join(" ").replace("* *", "*"))
    }
}

/// Puts spaces in place of some bytes, so that the other words keep their places.
fn blanked(source: &str, span: Range<usize>) -> Option<String> {
    Some([source.get(..span.start)?, &" ".repeat(span.len()), source.get(span.end..)?].concat())
}

/// Returns a pattern for a needed word that other calls of the kind match too.
fn telling_part(word: &Word, held: HeldRule) -> Option<String> {
    let (rule, purpose) = (held.rule, held.named().purpose);
    let specifier = split(&rule.text).1.unwrap_or_default();
    let named = match &rule.scope {
        Scope::Path(_, pattern) => pattern.required_literal.as_str(),
        Scope::Domain(host) => host.trim_start_matches(['*', '.']),
        Scope::WholeTool if !word.text.starts_with('-') => return Some("*".into()),
        _ => specifier.split('*').next().unwrap_or_default().trim_end_matches([' ', ':']),
    };
    let is_text = word.text.contains(char::is_whitespace) || word.text.contains('(');
    let found = word.text.to_ascii_lowercase().find(&named.to_ascii_lowercase());
    let is_command_rule = matches!(rule.scope, Scope::Command(..));
    match found {
        Some(at) if !named.is_empty() && (is_text || !is_command_rule) => {
            Some(format!("*{}*", &word.text[at..at + named.len()]))
        }
        _ if is_text => None,
        // Some file has to be deleted or fetched, but any will do.
        _ if purpose.is_some()
            && !word.text.starts_with('-')
            && !matches!(&*word.text, "rm" | "clean") =>
        {
            Some("*".into())
        }
        // Any refspec with a plus forces the push.
        _ if word.text.starts_with('+') => Some("+*".into()),
        _ => Some(word.text.to_string()),
    }
}
