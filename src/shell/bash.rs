//! Reads a Bash line with tree-sitter's grammar.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::document::Literal;
use super::line::{
    Command, Expansion, Line, Quoting, Redirect, ValueOrigin, Word, is_identifier, names_file,
    unescape,
};
use super::variables::{SHELL_VARIABLES, Variables};
use crate::sorting::Sorting;

/// On malformed lines the grammar's scanner and its error recovery both take quadratic time, so the
/// parser has a budget. Reading a chunk costs one, and so do a hundred steps, unless they are spent
/// on recovery.
const MAX_WORK: usize = 5000;
const CHUNK_BYTES: usize = 256;
const RECOVERY_COST: usize = 100;
/// Substitutions nested deeper are not opened.
const MAX_NESTING: usize = 32;

pub(crate) fn parse(source: &str) -> Line {
    let mut reader = TreeReader { source, ..TreeReader::default() };
    match syntax_tree(source) {
        Some(tree) => {
            if tree.root_node().has_error() {
                reader.line.mark_irregular();
            }
            reader.statements(tree.root_node());
        }
        None => reader.line.mark_cut(),
    }
    reader.line.asides.order_by_key(|aside| aside.start);
    Line { source: source.to_owned(), ..reader.line }
}

fn syntax_tree(source: &str) -> Option<Tree> {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        let bash = tree_sitter_bash::LANGUAGE.into();
        parser.set_language(&bash).expect("the grammar suits the library");
        parser
    }));
    let work = Cell::new(0);
    let mut read = |at: usize, _| {
        let rest =
            if spend(&work, 1) { source.as_bytes().get(at..).unwrap_or_default() } else { &[] };
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let mut on_progress = |state: &ParseState| {
        if spend(&work, if state.has_error() { RECOVERY_COST } else { 1 }) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.reset();
        parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut on_progress)),
        )
    });
    if work.get() <= MAX_WORK { tree } else { None }
}

/// Returns whether the budget still holds.
fn spend(work: &Cell<usize>, cost: usize) -> bool {
    work.set(work.get() + cost);
    work.get() <= MAX_WORK
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// Work for later. Lists nest to the left, as deep as they are long, so statements are not read by
/// recursion.
enum Todo<'t> {
    Read(Node<'t>),
    LeaveSubshell { latest_cd: Option<usize> },
}

#[derive(Default)]
struct TreeReader<'a> {
    source: &'a str,
    line: Line,
    variables: Variables<'a>,
    latest_cd: Option<usize>,
    after_pipe: bool,
    after_and: bool,
    in_string: bool,
    nesting: usize,
}

impl<'a> TreeReader<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn statements(&mut self, root: Node) {
        let mut steps = vec![Todo::Read(root)];
        while let Some(step) = steps.pop() {
            let node = match step {
                Todo::Read(node) => node,
                Todo::LeaveSubshell { latest_cd } => {
                    self.latest_cd = latest_cd;
                    continue;
                }
            };
            let inner = match node.kind() {
                "subshell" => {
                    (self.line.forks, self.line.has_subshell) = (true, true);
                    steps.push(Todo::LeaveSubshell { latest_cd: self.latest_cd });
                    children(node)
                }
                _ => self.statement(node),
            };
            steps.extend(inner.into_iter().rev().map(Todo::Read));
        }
    }

    /// Reads one node, and returns those inside it that are still to be read.
    fn statement<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "test_command" => {
                return self.command(node);
            }
            "file_redirect" | "heredoc_redirect" | "herestring_redirect" => {
                if self.line.commands.is_empty() {
                    self.line.push(Command::default(), &mut self.latest_cd);
                }
                // The grammar hangs a redirection on a whole list, but it belongs to the last
                // command.
                let last = self.line.commands.len() - 1;
                let mut command = std::mem::take(&mut self.line.commands[last]);
                let rest = self.redirect(node, &mut command);
                self.line.commands[last] = command;
                return rest;
            }
            "variable_assignment" => {
                self.after_and = false;
                self.assignment(node, true);
            }
            "&&" => self.after_and = true,
            "comment" => self.line.asides.push(node.byte_range()),
            "|" | "|&" => self.after_pipe = true,
            "&" => self.line.forks = true,
            "variable_name" => self.variables.forget(self.text(node)),
            "string"
            | "concatenation"
            | "simple_expansion"
            | "expansion"
            | "command_substitution"
            | "brace_expression"
            | "process_substitution" => drop(self.word(node)),
            "case_statement"
            | "function_definition"
            | "compound_statement"
            | "c_style_for_statement" => {
                self.line.mark_irregular();
                return children(node);
            }
            _ if node.child_count() > 0 => return children(node),
            _ => {}
        }
        Vec::new()
    }

    fn command<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let piped = std::mem::take(&mut self.after_pipe);
        let mut command = Command {
            span: node.byte_range(),
            piped,
            chained: std::mem::take(&mut self.after_and),
            substituted: self.nesting > 0,
            ..Command::default()
        };
        let (mut parts, mut rest) = (children(node), Vec::new());
        parts.reverse();
        while let Some(part) = parts.pop() {
            // After a pipeline with a redirection, the grammar can take the next line for operands.
            if let Some(last) = command.words.last()
                && let Some(gap) = self.source.get(last.span.end..part.start_byte())
                && gap.trim_start_matches([' ', '\t']).starts_with('\n')
                && node.kind() == "command"
            {
                let (span, substituted) =
                    (part.start_byte()..command.span.end, command.substituted);
                command.span.end = last.span.end;
                let next = Command { span, substituted, ..Command::default() };
                self.line.push(std::mem::replace(&mut command, next), &mut self.latest_cd);
            }
            match part.kind() {
                "variable_assignment" => {
                    command.words.push(self.assignment(part, node.kind() != "command"))
                }
                "file_redirect" | "herestring_redirect" => {
                    rest.extend(self.redirect(part, &mut command))
                }
                "subshell" | "comment" | "redirected_statement" => rest.push(part),
                "command_name"
                | "ERROR"
                | "unary_expression"
                | "binary_expression"
                | "parenthesized_expression" => {
                    parts.extend(children(part).into_iter().rev());
                }
                _ if part.is_missing() => {}
                _ => command.words.push(self.word(part)),
            }
        }
        self.line.push(command, &mut self.latest_cd);
        rest
    }

    /// An assignment before a program does not last beyond it.
    fn assignment(&mut self, node: Node, lasts: bool) -> Word {
        let (left, _) = self.text(node).split_once('=').unwrap_or_default();
        if lasts && SHELL_VARIABLES.contains(&left) {
            self.line.unanalysable = true;
            self.line.irregular |=
                node.parent().is_none_or(|parent| parent.kind() != "declaration_command");
        }
        let mut value = Word::default();
        if let Some(right) = node.child_by_field_name("value") {
            self.append(right, true, &mut value);
        }
        if lasts {
            self.variables.set(left, &value);
        }
        Word { span: node.byte_range(), text: format!("{left}={}", value.text), ..value }
    }

    /// Returns the statements that the grammar keeps inside a here-document's node: the rest of its
    /// first line.
    fn redirect<'t>(&mut self, node: Node<'t>, command: &mut Command) -> Vec<Node<'t>> {
        let (mut operator, mut rest, mut quoted) = (None, Vec::new(), false);
        let mut cursor = node.walk();
        let mut more = cursor.goto_first_child();
        while more {
            let part = cursor.node();
            match (part.kind(), cursor.field_name()) {
                ("file_descriptor", _) => {}
                ("heredoc_start", _) => {
                    quoted = self.text(part).contains(['\'', '"', '\\']);
                    self.line.unanalysable |= !quoted;
                    let after = self.source.get(part.end_byte()..).unwrap_or_default();
                    self.line.irregular |=
                        !quoted || !after.trim_start_matches(' ').starts_with('\n');
                    self.line.asides.push(node.start_byte()..part.end_byte());
                }
                ("heredoc_body", _) => {
                    command.input = Some(self.text(part).to_owned());
                    self.line.asides.push(part.start_byte()..node.end_byte());
                    rest.extend((!quoted).then_some(part));
                }
                (_, Some("destination" | "argument")) => {
                    let target = self.word(part);
                    match operator.take() {
                        Some(operator) if node.kind() == "file_redirect" => {
                            self.line.asides.push(node.start_byte()..part.end_byte());
                            if names_file(operator, &target.text) {
                                command
                                    .redirects
                                    .push(Redirect { writes: operator.contains('>'), target });
                            }
                        }
                        _ => {
                            command.span.end = command.span.end.max(part.end_byte());
                            command.words.push(target);
                        }
                    }
                }
                (kind, _) if !part.is_named() => operator = Some(kind),
                _ if node.kind() == "herestring_redirect" => {
                    command.input = Some(self.word(part).text)
                }
                _ => rest.push(part),
            }
            more = cursor.goto_next_sibling();
        }
        rest
    }
}

/// The value of a word: its quotes, escapes and expansions.
impl<'a> TreeReader<'a> {
    fn word(&mut self, node: Node) -> Word {
        let mut word = Word { span: node.byte_range(), ..Word::default() };
        self.append(node, false, &mut word);
        word
    }

    /// Appends the value of `node` to `word`. In an assignment, or beside literal text within
    /// quotes, an unknown value is `contained`: it cannot become an option or a path of its own, so
    /// the line stays analysable.
    fn append(&mut self, node: Node, contained: bool, word: &mut Word) {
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
        let literal =
            Literal::at(self.source, start).filter(|literal| literal.end == node.end_byte())?;
        self.line.asides.push(literal.aside);
        Some(literal.text)
    }

    fn append_unknown(&mut self, node: Node, contained: bool, word: &mut Word) {
        let written = self.text(node).trim_start();
        word.append_unknown(written);
        self.line.unanalysable |= !contained;
        if self.nesting == MAX_NESTING {
            self.line.mark_cut();
        }
        let braced = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(source: &str) -> Vec<String> {
        let words = |command: &Command| {
            command.words.iter().map(|word| &*word.text).collect::<Vec<_>>().join("·")
        };
        parse(source).commands.iter().map(words).collect()
    }

    #[test]
    fn nested_commands_are_found_and_quoted_text_is_not() {
        assert_eq!(
            commands("if a; then b \"x $(c 'd e')\"; fi # f"),
            ["a", "c·d e", "b·x $(c 'd e')"]
        );
        assert_eq!(commands("cat <<'END' | sort\n$(a)\nEND"), ["cat", "sort"]);
        assert_eq!(commands("cat <<END\n$(a)\nEND"), ["cat", "a"]);
    }

    #[test]
    fn a_line_break_ends_a_long_pipeline() {
        let source = "make 2>&1 | sort | head -3\nrm old\nmake 2>&1 | sort | tail";
        let expected = ["make", "sort", "head·-3", "rm·old", "make", "sort", "tail"];
        assert_eq!(commands(source), expected);
    }

    #[test]
    fn only_lasting_literal_assignments_are_filled_in() {
        assert_eq!(commands("d=out; ls \"$d/a\" ${d}"), ["ls·out/a·out"]);
        assert!(parse("d=out true; ls $d").unanalysable);
        assert!(parse("d=out; for d in a b; do ls $d; done").unanalysable);
    }

    #[test]
    fn a_long_list_is_not_nesting() {
        let line = parse(&format!("(true){}", " && make > log".repeat(2000)));
        assert_eq!((line.commands.len(), line.unanalysable), (2001, false));
    }

    #[test]
    fn deep_nesting_growing_values_and_masses_of_errors_are_cut_off() {
        assert!(syntax_tree(&")(".repeat(20_000)).is_none());
        let line = parse(&format!("{}true{}", "a=$(".repeat(3000), ")".repeat(3000)));
        assert!(line.unanalysable && line.commands.is_empty());
        assert!(parse(&format!("a=xx; {} echo $a", "a=$a$a; ".repeat(200))).unanalysable);
    }
}
