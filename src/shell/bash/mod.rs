//! Reads a Bash line with tree-sitter's grammar.

mod words;

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::line::{Command, Line, Redirect, Word, names_file};
use super::variables::{SHELL_VARIABLES, Variables};

/// On malformed lines the grammar's scanner and its error recovery both take quadratic time, so the
/// parser has a budget. Reading a chunk costs one, and so do a hundred steps, unless they are spent
/// on recovery.
const MAX_WORK: usize = 5000;
const CHUNK_BYTES: usize = 256;
const RECOVERY_COST: usize = 100;

pub(crate) fn parse(source: &str) -> Line {
    let mut reader = TreeReader { source, ..TreeReader::default() };
    match syntax_tree(source) {
        Some(tree) => {
            if tree.root_node().has_error() {
                reader.line.mark_irregular();
            }
            reader.statements(tree.root_node());
        }
        None => reader.line.mark_irregular(),
    }
    reader.line.asides.sort_by_key(|aside| aside.start);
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
    let spend = |cost: usize| {
        work.set(work.get() + cost);
        work.get() <= MAX_WORK
    };
    let mut read = |at: usize, _| {
        let rest = if spend(1) { source.as_bytes().get(at..).unwrap_or_default() } else { &[] };
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let mut on_progress = |state: &ParseState| {
        if spend(if state.has_error() { RECOVERY_COST } else { 1 }) {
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
                    self.line.forks = true;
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
            "variable_assignment" => drop(self.assignment(node, true)),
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
                node.parent().is_none_or(|it| it.kind() != "declaration_command");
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
