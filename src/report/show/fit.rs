//! Cuts a report on one denial or call until it fits a screen, the least telling parts first. The
//! answer and the rules to paste are never cut.

use crate::redact::{Maskable, Masked};
use crate::report::{Audience, Cell, Layout, Report, Table, View};

const SCREEN_LINES: usize = 40;
/// About so much of a value fits beside its label in 80 columns.
pub(super) const LINE_BYTES: usize = 66;
/// The labels of values that are of use only when whole.
const KEPT_WHOLE: &[&str] =
    &["Evidence", "Also deny", "Let through by", "Stopped now by", "Aftermath", "How", "Could be"];

#[derive(Clone, Copy)]
enum Cut {
    /// Each value outside the answer is cut to about so many lines.
    Values(usize),
    /// The rows with these labels go from the table with this key.
    Rows(&'static str, &'static [&'static str]),
    Table(&'static str),
    /// So many of the later calls stay, besides the one that is marked.
    LaterCalls(usize),
    /// The call that shows the aftermath goes where the hole names it too.
    Repeats,
    /// A block to paste is put on one line.
    Indentation,
}

/// Each comes with the name of what it takes away, unless the screen still says that.
const CUTS: [(Cut, &str); 16] = [
    (Cut::Rows("verdict", &["Blocker", "Rule", "Source", "File", "Hook"]), ""),
    (Cut::Repeats, ""),
    (Cut::Indentation, ""),
    (Cut::Values(3), "long texts"),
    (Cut::Rows("context", &["Denied", "Repository", "Client", "Seen in", "Parent"]), "details"),
    (Cut::Values(2), "long texts"),
    (Cut::Rows("context", &["Session", "Branch", "Folder", "Task"]), "details"),
    (Cut::LaterCalls(2), "later calls"),
    (Cut::Values(1), "long texts"),
    (Cut::Rows("context", &["Subagent", "Mode", "Project", "ID"]), "details"),
    (Cut::LaterCalls(0), "later calls"),
    (Cut::Table("verdict"), "the message"),
    (Cut::Table("call"), "the input"),
    (Cut::Table("later_calls"), "later calls"),
    (Cut::Table("aftermath"), "what followed"),
    (Cut::Table("hole"), "the hole"),
];

/// `lines` says how many lines a terminal would take for a report.
pub(crate) fn fit(report: &mut Report, view: &View, lines: impl Fn(&Report) -> usize) {
    report.keep_for(Audience::People);
    // Half a secret would not be known for one.
    if !view.show_secrets {
        report.mask(&Masked::default());
    }
    let (mut tables, mut names) = (report.tables.clone(), Vec::new());
    let has_hole = tables.iter().any(|table| table.key == "hole");
    for (cut, name) in CUTS {
        if lines(report) <= SCREEN_LINES {
            return;
        }
        tables.iter_mut().for_each(|table| cut.apply(table, has_hole));
        let has_cut = tables.iter().zip(&report.tables).any(|(now, then)| now.rows != then.rows);
        if has_cut && !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
        tables.retain(|table| !table.rows.is_empty());
        report.tables.clone_from(&tables);
        if let Some(last) = report.tables.last_mut().filter(|_| !names.is_empty()) {
            last.notes.push(format!("Cut: {} (--full shows all).", names.join(", ")));
        }
    }
}

impl Cut {
    fn apply(self, table: &mut Table, has_hole: bool) {
        match self {
            Cut::Values(lines) if table.layout == Layout::Fields && table.key != "answer" => {
                table.rows.iter_mut().for_each(|row| cut_value(row, lines));
            }
            Cut::Rows(key, labels) if table.key == key => {
                table.rows.retain(|row| !has_label(row, labels));
            }
            Cut::Repeats if has_hole => table.rows.retain(|row| !has_label(row, &["Shown by"])),
            // The input is the first thing that is said of a call that is no denial.
            Cut::Table(key) if table.key == key && !table.title.is_empty() => {
                // The answer points to this row.
                table.rows.retain(|row| has_label(row, &["Could be"]));
            }
            Cut::LaterCalls(kept) if table.key == "later_calls" => {
                let later = table.rows.split_off(kept.min(table.rows.len()));
                table.rows.extend(later.into_iter().filter(|row| is_marked(row)));
            }
            Cut::Indentation => {
                for cell in table.rows.iter_mut().flatten() {
                    if let Cell::Json(value) = cell {
                        *cell = Cell::text(value.to_string());
                    }
                }
            }
            _ => {}
        }
    }
}

fn has_label(row: &[Cell], labels: &[&str]) -> bool {
    matches!(&row[0], Cell::Text(label) if labels.contains(&label.as_str()))
}

fn is_marked(row: &[Cell]) -> bool {
    matches!(row.last(), Some(Cell::Text(note)) if note.starts_with('←'))
}

fn cut_value(row: &mut [Cell], lines: usize) {
    let (Cell::Text(text) | Cell::Marked(text, _)) = &row[1] else { return };
    if has_label(row, KEPT_WHOLE) {
        return;
    }
    let (mut end, mut room) = (0, lines);
    for line in text.split_inclusive('\n') {
        let kept = line.floor_char_boundary(room * LINE_BYTES);
        end += kept;
        room = room.saturating_sub(kept.div_ceil(LINE_BYTES));
        if kept < line.len() {
            break;
        }
    }
    if end < text.len() {
        row[1] = Cell::text(format!("{}…", text[..end].trim_end_matches([' ', '\n', '…'])));
    }
}
