//! The value of a word: its quotes, escapes and expansions.

use tree_sitter::Node;

use super::{TreeReader, children};
use crate::shell::document::Literal;
use crate::shell::line::{Expansion, Quoting, ValueOrigin, Word, is_identifier, unescape};

/// Substitutions nested deeper are not opened.
const MAX_NESTING: usize = 32;

impl<'a> TreeReader<'a> {
    pub(super) fn word(&mut self, node: Node) -> Word {
        let mut word = Word { span: node.byte_range(), ..Word::default() };
        self.append(node, false, &mut word);
        word
    }

    /// Appends the value of `node` to `word`. In an assignment, or beside literal text within
    /// quotes, an unknown value is `contained`: it cannot become an option or a path of its own, so
    /// the line stays analysable.
    pub(super) fn append(&mut self, node: Node, contained: bool, word: &mut Word) {
        let text = self.text(node);
        match node.kind() {
            "raw_string" => {
                word.text += text.get(1..text.len().saturating_sub(1)).unwrap_or_default()
            }
            "string" => self.append_string(node, contained, word),
            "concatenation" => {
                let parts = children(node);
                let braced = parts.iter().any(|&part| self.text(part) == "{");
                if braced && (text.contains(',') || text.contains("..")) {
                    self.line.mark_irregular();
                }
                parts.into_iter().for_each(|part| self.append(part, contained, word));
            }
            "simple_expansion" | "expansion" => {
                let name = text.trim_start().trim_start_matches(['$', '{']).trim_end_matches('}');
                self.note(node, self.variables.origin(name), contained);
                if !self.variables.fill_in(name, word) {
                    self.append_unknown(node, contained, word);
                }
            }
            "command_substitution" => {
                self.note(node, ValueOrigin::Output, contained);
                self.append_unknown(node, contained, word);
            }
            "arithmetic_expansion" => {
                self.note(node, ValueOrigin::Arithmetic, contained);
                self.append_unknown(node, false, word);
            }
            kind if kind == "ansi_c_string" || node.child_count() > 0 => {
                self.line.irregular = true;
                self.append_unknown(node, false, word);
            }
            _ => {
                word.glob |= text.contains(['*', '?', '[']);
                self.line.unanalysable |= text.contains("\\ ");
                unescape(text, false, &mut word.text);
            }
        }
    }

    fn note(&mut self, node: Node, origin: ValueOrigin, contained: bool) {
        let quoting = if contained || self.in_string { Quoting::Quoted } else { Quoting::Unquoted };
        let span = node.end_byte() - self.text(node).trim_start().len()..node.end_byte();
        self.line.expansions.push(Expansion { span, origin, quoting });
    }

    fn append_string(&mut self, node: Node, contained: bool, word: &mut Word) {
        let mut parts = children(node);
        let contained = contained || parts.iter().any(|part| part.kind() == "string_content");
        parts.retain(|part| part.is_named() && part.kind() != "string_content");
        let mut from = node.start_byte() + 1;
        for part in parts {
            // The grammar counts blanks before an expansion as part of it.
            let start = part.end_byte() - self.text(part).trim_start().len();
            unescape(self.source.get(from..start).unwrap_or_default(), true, &mut word.text);
            match self.quoted_document(part) {
                Some(document) => word.text += document,
                None => {
                    self.in_string = true;
                    self.append(part, contained, word);
                    self.in_string = false;
                }
            }
            from = part.end_byte();
        }
        unescape(
            self.source.get(from..node.end_byte().saturating_sub(1)).unwrap_or_default(),
            true,
            &mut word.text,
        );
    }

    fn quoted_document(&mut self, node: Node) -> Option<&'a str> {
        let start = node.end_byte() - self.text(node).trim_start().len();
        let literal = Literal::at(self.source, start).filter(|it| it.end == node.end_byte())?;
        self.line.asides.push(literal.aside);
        Some(literal.text)
    }

    fn append_unknown(&mut self, node: Node, contained: bool, word: &mut Word) {
        let written = self.text(node).trim_start();
        word.append_unknown(written);
        self.line.irregular |= self.nesting == MAX_NESTING;
        self.line.unanalysable |= !contained || self.nesting == MAX_NESTING;
        let braced = written.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
        let is_variable = node.kind() == "simple_expansion" || braced.is_some_and(is_identifier);
        if self.nesting < MAX_NESTING && !is_variable {
            let latest_cd = self.latest_cd;
            self.nesting += 1;
            self.in_string = false;
            children(node).into_iter().for_each(|part| self.statements(part));
            self.nesting -= 1;
            self.latest_cd = latest_cd;
        }
    }
}
