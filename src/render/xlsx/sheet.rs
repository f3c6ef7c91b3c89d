//! Lays text and tables out down a sheet of narrow columns. A cell spans as many as it needs, so
//! tables with different columns can share a sheet and still print at one width.

use std::ops::Range;

use rust_xlsxwriter::{Format, FormatAlign, FormatBorder, Worksheet, XlsxError};

use super::looks::{self, A4, Looks, QUIET, RULE};
use crate::render::Style;
use crate::render::human::{self, Holds, Shown, is_blank, shown_columns};
use crate::render::spreadsheet::{MAX_ROWS, Value, cell_text, rows_left_out};
use crate::render::style::TO_THE_SECOND;
use crate::render::text::{width, wrap};
use crate::report::{Cell, Layout, Table, plural};

pub(crate) const COLUMN_PIXELS: u32 = 20;
/// About this many characters of the plain font fit in a column.
const CHARACTERS: usize = 3;
const PLAIN_SIZE: f64 = 9.0;
/// Excel's limit, in points.
const TALLEST_ROW: f64 = 409.0;
const LONGEST_CELL: usize = 240;

#[derive(Clone, Copy)]
pub(crate) enum RowLimit {
    All,
    /// This many, of about two lines at most.
    First(usize),
}

pub(crate) struct SheetWriter<'a> {
    pub sheet: &'a mut Worksheet,
    /// The next free row.
    pub row: u32,
    pub columns: u16,
    style: &'a Style,
    looks: Looks,
}

impl<'a> SheetWriter<'a> {
    pub(crate) fn new(
        sheet: &'a mut Worksheet,
        style: &'a Style,
        columns: u16,
    ) -> Result<Self, XlsxError> {
        sheet.set_column_range_width_pixels(0, columns - 1, COLUMN_PIXELS)?;
        sheet.set_screen_gridlines(false).set_paper_size(A4).set_print_center_horizontally(true);
        sheet.set_margins(0.5, 0.5, 0.6, 0.6, 0.3, 0.3);
        let cell = looks::plain().set_align(FormatAlign::VerticalCenter).set_text_wrap();
        let cell = cell.set_border_bottom(FormatBorder::Thin).set_border_bottom_color(RULE);
        Ok(SheetWriter {
            sheet,
            row: 0,
            columns,
            style,
            looks: Looks::new(cell, "yyyy-mm-dd hh:mm"),
        })
    }

    /// Writes to the current row.
    pub(crate) fn put(
        &mut self,
        span: Range<u16>,
        value: &Value,
        look: &Format,
    ) -> Result<(), XlsxError> {
        if span.len() > 1 {
            self.sheet.merge_range(self.row, span.start, self.row, span.end - 1, "", look)?;
        }
        looks::write(self.sheet, (self.row, span.start), value, look)
    }

    /// The height is in points. No program grows a row to hold the text of a merged cell.
    pub(crate) fn end_row(&mut self, height: f64) -> Result<(), XlsxError> {
        self.sheet.set_row_height(self.row, height.min(TALLEST_ROW))?;
        self.row += 1;
        Ok(())
    }

    fn paragraph(&mut self, text: &str, size: f64, look: Format) -> Result<(), XlsxError> {
        let look = look.set_font_size(size).set_num_format("@").set_text_wrap();
        let room = (usize::from(self.columns) * CHARACTERS) as f64 * PLAIN_SIZE / size;
        let look = look.set_align(FormatAlign::VerticalCenter);
        self.put(0..self.columns, &Value::Text(text.into()), &look)?;
        self.end_row(height(lines(text, room as usize), size))
    }

    pub(crate) fn headline(&mut self, text: &str) -> Result<(), XlsxError> {
        self.paragraph(text, 13.0, looks::plain().set_bold())
    }

    pub(crate) fn title(&mut self, text: &str) -> Result<(), XlsxError> {
        self.end_row(10.0)?;
        if text.is_empty() { Ok(()) } else { self.paragraph(text, 11.0, looks::plain().set_bold()) }
    }

    pub(crate) fn note(&mut self, text: &str) -> Result<(), XlsxError> {
        self.paragraph(text, PLAIN_SIZE, looks::plain().set_font_color(QUIET))
    }

    pub(crate) fn table(&mut self, table: &Table, rows: RowLimit) -> Result<(), XlsxError> {
        if is_blank(table) {
            return Ok(());
        }
        let (most, left_out) = match rows {
            RowLimit::All => (MAX_ROWS, rows_left_out(table)),
            RowLimit::First(most) => {
                let more = table.rows.len().saturating_sub(most);
                (most, (more > 0).then(|| format!("And {}.", plural(more, "smaller row"))))
            }
        };
        self.title(&table.title)?;
        let shown = &table.rows[..table.rows.len().min(most)];
        match table.layout {
            Layout::Rows => self.rows(table, shown, matches!(rows, RowLimit::All))?,
            Layout::Fields => {
                let spans = [0..self.columns / 6, self.columns / 6..self.columns];
                for row in shown {
                    self.values(
                        &spans,
                        &[0, 1].map(|at| Value::of(&row[at], &self.style.timezone)),
                    )?;
                }
            }
            Layout::Verbatim => {
                for cell in shown.iter().flatten() {
                    self.verbatim(&human::words(cell, self.style, TO_THE_SECOND))?;
                }
            }
        }
        left_out.iter().chain(&table.notes).try_for_each(|note| self.note(note))
    }

    /// Each line gets a row, since one row could not be tall enough. Copied, they are the text.
    fn verbatim(&mut self, text: &str) -> Result<(), XlsxError> {
        let look = looks::plain().set_font_name("Courier New").set_num_format("@");
        for line in text.lines() {
            self.put(0..1, &Value::Text(line.into()), &look)?;
            self.end_row(13.0)?;
        }
        Ok(())
    }

    fn rows(&mut self, table: &Table, rows: &[Vec<Cell>], is_whole: bool) -> Result<(), XlsxError> {
        let mut columns = shown_columns(table);
        columns.retain(|shown| shown.holds != Holds::Bars);
        let spans = self.spans(&columns, rows);
        for (shown, span) in columns.iter().zip(&spans) {
            let look = match shown.holds {
                Holds::Numbers => looks::to_the_right(looks::heading(), "@"),
                _ => looks::heading(),
            };
            self.put(span.clone(), &Value::Text(shown.column.heading.into()), &look)?;
        }
        self.end_row(height(1, PLAIN_SIZE))?;
        for row in rows {
            let values = columns.iter().zip(&spans).map(|(shown, span)| {
                let room = if is_whole { LONGEST_CELL } else { span.len() * CHARACTERS * 7 / 4 };
                shortened(shown.cell(row), self.style, room)
            });
            self.values(&spans, &Vec::from_iter(values))?;
        }
        Ok(())
    }

    fn values(&mut self, spans: &[Range<u16>], values: &[Value]) -> Result<(), XlsxError> {
        let mut most_lines = 1;
        for (span, value) in spans.iter().zip(values) {
            self.put(span.clone(), value, &self.looks.of(value).clone())?;
            if let Value::Text(text) = value {
                most_lines = most_lines.max(lines(text, span.len() * CHARACTERS));
            }
        }
        self.end_row(height(most_lines, PLAIN_SIZE))
    }

    /// Gives each column what it needs. The widest then give up what is lacking, or the
    /// elastic columns share the rest.
    fn spans(&self, columns: &[Shown], rows: &[Vec<Cell>]) -> Vec<Range<u16>> {
        let mut needs: Vec<u16> = columns.iter().map(|shown| self.need(shown, rows)).collect();
        while needs.iter().sum::<u16>() > self.columns
            && let Some(widest @ 2..) = needs.iter_mut().max()
        {
            *widest -= 1;
        }
        let spare = self.columns.saturating_sub(needs.iter().sum());
        let elastic = (0..columns.len()).filter(|&at| columns[at].column.elastic);
        elastic.cycle().take(spare.into()).for_each(|at| needs[at] += 1);
        let spans = needs.into_iter().scan(0, |end, need| {
            *end += need;
            Some(*end - need..*end)
        });
        spans.collect()
    }

    /// Returns how many of the sheet's columns would hold each text of a table's column.
    fn need(&self, shown: &Shown, rows: &[Vec<Cell>]) -> u16 {
        let texts = rows.iter().map(|row| human::line(shown.cell(row), self.style, LONGEST_CELL));
        let widest = texts.map(|text| width(&text)).fold(shown.column.heading.len(), usize::max);
        (widest + 2).div_ceil(CHARACTERS) as u16
    }
}

fn shortened<'a>(cell: &'a Cell, style: &Style, room: usize) -> Value<'a> {
    match cell {
        Cell::Text(_) | Cell::Path(_) | Cell::Marked(..) | Cell::Id(..) => {
            Value::Text(human::line(cell, style, room))
        }
        _ => Value::of(cell, &style.timezone),
    }
}

fn lines(text: &str, room: usize) -> usize {
    cell_text(text).lines().map(|line| wrap(line, room).len()).sum::<usize>().max(1)
}

fn height(lines: usize, font_size: f64) -> f64 {
    lines as f64 * font_size * 1.3 + 4.5
}
