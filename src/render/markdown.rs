//! GitHub-flavoured Markdown. Whatever could come alive goes in a code span: a backslash does not
//! stop a mention, an issue reference or a bare link.

use std::fmt::Display;
use std::io::{self, Write};

use super::human::{Holds, bar, is_blank, line, shown_columns, whole_value, zone_note};
use super::text::printable;
use super::{Style, write_batches};
use crate::report::{Cell, Layout, Report, Table};

const WIDEST_CELL: usize = 160;
const WIDEST_BAR: usize = 20;

pub(crate) fn write(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let style = &Style { color: false, ..style.clone() };
    writeln!(out, "## {}", prose(&report.headline))?;
    let (opening, tables) = report.opening();
    opening.iter().try_for_each(|table| write_table(table, style, out))?;
    write_notes(&report.notes, out)?;
    write_notes(&report.gaps, out)?;
    for table in tables.iter().filter(|table| !is_blank(table)) {
        write_table(table, style, out)?;
    }
    write_notes(zone_note(report, style, false).as_slice(), out)
}

fn write_table(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    if !table.title.is_empty() {
        writeln!(out, "\n### {}", prose(&table.title))?;
    }
    if !table.caption.is_empty() {
        writeln!(out, "\n{}", prose(&table.caption))?;
    }
    match table.layout {
        Layout::Rows => write_rows(table, style, out)?,
        Layout::Fields => write_fields(table, style, out)?,
        Layout::Verbatim => table
            .rows
            .iter()
            .flatten()
            .try_for_each(|cell| write_block(&whole_value(cell, style, usize::MAX), out))?,
    }
    write_notes(&table.notes, out)
}

fn write_notes(notes: &[String], out: &mut dyn Write) -> io::Result<()> {
    notes.iter().try_for_each(|note| {
        let note = prose(note);
        // "1. " would start a list, which would take a code block after it for a paragraph.
        let (digits, rest) = note.split_at(note.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        writeln!(out, "\n{digits}{}{rest}", if rest.starts_with(['.', ')']) { "\\" } else { "" })
    })
}

fn write_rows(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let columns = shown_columns(table);
    if columns.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    write_row(columns.iter().map(|shown| shown.column.heading), out)?;
    write_row(
        columns.iter().map(|shown| if shown.holds == Holds::Numbers { "--:" } else { "---" }),
        out,
    )?;
    write_batches(&table.rows, out, |batch, bytes| {
        batch.iter().try_for_each(|row| {
            write_row(columns.iter().map(|shown| cell_text(shown.cell(row), style)), bytes)
        })
    })
}

fn write_row(mut cells: impl Iterator<Item = impl Display>, out: &mut dyn Write) -> io::Result<()> {
    cells.try_for_each(|cell| write!(out, "| {cell} "))?;
    writeln!(out, "|")
}

fn cell_text(cell: &Cell, style: &Style) -> String {
    match *cell {
        Cell::Bar { value, largest } => bar(value, largest, WIDEST_BAR),
        _ => inline(&line(cell, style, WIDEST_CELL)).replace('|', "\\|"),
    }
}

fn write_fields(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    for row in table.rows.iter().filter(|row| row[1] != Cell::Empty) {
        let label = prose(&line(&row[0], style, WIDEST_CELL));
        let label = if label.is_empty() { label } else { format!("**{label}:**") };
        match whole_value(&row[1], style, usize::MAX).as_slice() {
            [only] if !label.is_empty() => writeln!(out, "\n{label} {}", inline(only))?,
            lines => {
                writeln!(out, "\n{label}")?;
                write_block(lines, out)?;
            }
        }
    }
    Ok(())
}

/// An indented block has no fence for its text to close.
fn write_block(lines: &[String], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out)?;
    lines.iter().try_for_each(|line| {
        if line.is_empty() { writeln!(out) } else { writeln!(out, "    {line}") }
    })
}

/// Returns the sentence, in which only the words that need it are code. A rule is one word.
fn prose(sentence: &str) -> String {
    let sentence = printable(sentence);
    let (mut words, mut written) = (sentence.split_whitespace(), Vec::new());
    while let Some(word) = words.next() {
        if !starts_rule(word) {
            written.push(inline(word));
            continue;
        }
        let (mut rule, mut depth) = (word.to_owned(), opened(word));
        while depth > 0
            && let Some(word) = words.next()
        {
            rule.extend([" ", word]);
            depth += opened(word);
        }
        let bare = rule.trim_end_matches(['.', ',', ':', ';']);
        written.push(inline(bare) + &rule[bare.len()..]);
    }
    written.join(" ")
}

fn starts_rule(word: &str) -> bool {
    word.trim_start_matches('(').split_once('(').is_some_and(|(tool, _)| {
        !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    })
}

/// Returns how many more parentheses the word opens than it closes.
fn opened(word: &str) -> isize {
    word.matches('(').count() as isize - word.matches(')').count() as isize
}

/// Returns printable text as it is if it is harmless, else as code.
fn inline(text: &str) -> String {
    if text.split(' ').all(is_harmless) {
        return text.to_owned();
    }
    // Renderers disagree on long runs of backticks, and on whether `\\|` ends a cell. Those two
    // characters are written as entities, between spans.
    let (mut code, mut rest) = (String::new(), text);
    while let Some(backslash) = rest.find("\\|") {
        code += &spans(&rest[..=backslash]);
        code += "&#124;";
        rest = &rest[backslash + 2..];
    }
    code + &spans(rest)
}

fn spans(text: &str) -> String {
    let spans = text
        .split('`')
        .map(|part| if part.is_empty() { String::new() } else { format!("`{part}`") });
    spans.collect::<Vec<_>>().join("&#96;")
}

fn is_harmless(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',', ':', ';', ')']);
    let is_figure = word.bytes().all(|byte| byte.is_ascii_digit() || b"(.,:".contains(&byte));
    let is_plain = word
        .chars()
        .all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || "-/,'\"()%?".contains(c));
    is_figure || (is_plain && !word.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn a_rule_in_a_sentence_is_one_span() {
        assert_eq!(
            prose("Add Bash(rm -rf *), or Bash(echo $(id) *). Ask @ana"),
            "Add `Bash(rm -rf *)`, or `Bash(echo $(id) *)`. Ask `@ana`"
        );
        assert_eq!(prose("Bash(open <b> @ana"), "`Bash(open <b> @ana`");
    }
}
