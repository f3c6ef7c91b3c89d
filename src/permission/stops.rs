//! Where a deny or ask rule matches a call. Such a match is a *stop*.

use std::ops::Range;

use super::bash_parts::is_matched_whole;
use super::command_texts::CommandText;
use super::command_texts::Extent::{Command, LineAsWritten, SpacedLine};
use super::decision::Match;
use super::request::Request;
use super::rule::{Anchor, CommandPattern, List, PathPattern, Rule, Scope};
use super::touched::Touched;
use crate::settings::Layer;
use crate::tool::Dialect;

impl<'p> Request<'p, '_> {
    /// Returns each place where a rule of the deny or ask list matches.
    pub(super) fn matches(&self, list: List) -> Vec<Match<'p>> {
        let mut matches = Vec::new();
        for (layer, rule) in self.possible_stops(list) {
            let spans = self.hits(rule, Some(layer)).into_iter();
            matches.extend(spans.map(|span| Match { rule, layer, span }));
        }
        matches
    }

    /// Matches as deny and ask rules do, and returns the first bytes of the command that matched.
    /// They are none for a rule on the whole call. Without the rule's `layer`, `/p` starts at the
    /// project and no `!p` exempts a path.
    pub(crate) fn hit(&self, rule: &Rule, layer: Option<&Layer>) -> Option<Range<usize>> {
        self.hits(rule, layer).into_iter().next()
    }

    fn hits(&self, rule: &Rule, layer: Option<&Layer>) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        if rule.covers_call(self.call) {
            spans.push(0..0);
        } else if let Some(pattern) = self.command_pattern(rule) {
            let texts = self.texts_for(rule).iter().filter(|text| self.stops_text(pattern, text));
            spans.extend(texts.map(|text| text.span.clone()));
        } else if let Scope::Path(..) = rule.scope {
            let paths =
                self.paths_for(rule).iter().filter(|path| self.stops_path(rule, layer, path));
            spans.extend(paths.map(|path| path.span.clone()));
        }
        spans.dedup();
        spans
    }

    /// A rule that spells out a whole line always stops it. Any other pattern sees a Bash line only
    /// in its spaced form, and only if the client has already found fault with the line.
    fn stops_text(&self, pattern: &CommandPattern, text: &CommandText) -> bool {
        if !pattern.matches(&text.text, text.collapsed()) {
            return false;
        }
        match (text.extent, pattern) {
            (Command, _) | (_, CommandPattern::Exact(_)) => true,
            _ if self.tool.dialect() == Some(Dialect::PowerShell) => true,
            (_, CommandPattern::Prefix(prefix)) if prefix == text.collapsed() => true,
            (LineAsWritten, _) => false,
            (SpacedLine, _) => *self.is_matched_whole.get_or_init(|| is_matched_whole(self)),
        }
    }

    fn stops_path(&self, rule: &Rule, layer: Option<&Layer>, touched: &Touched) -> bool {
        let Scope::Path(access, pattern) = &rule.scope else { return false };
        !pattern.negated
            && !touched.is_unknown
            && (touched.access == *access || rule.stops_edits_too(&self.call.tool))
            && self.path_matches(pattern, layer, &touched.folded, |path, is_folder| {
                layer.is_some_and(|layer| is_exempt(rule, layer, path, is_folder))
            })
    }
}

/// Whether a later `!p` in the same list of the same file exempts a path from a relative rule.
fn is_exempt(rule: &Rule, layer: &Layer, path: &str, is_folder: bool) -> bool {
    let Scope::Path(access, PathPattern { anchor: Anchor::Relative, .. }) = &rule.scope else {
        return false;
    };
    let later = layer.file.rules.iter().skip_while(|other| !std::ptr::eq(*other, rule));
    later.filter(|later| later.list == rule.list).any(|later| match &later.scope {
        Scope::Path(kind, pattern) => {
            kind == access && pattern.negated && pattern.names(path, is_folder)
        }
        _ => false,
    })
}
