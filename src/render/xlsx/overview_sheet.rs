//! The sheet that prints on one page, and the sheet of numbers behind its chart.

use rust_xlsxwriter::{
    Chart, ChartDataLabel, ChartFont, ChartFormat, ChartLine, ChartSolidFill, ChartType, Format,
    FormatAlign, Workbook, XlsxError,
};

use super::looks::{self, A4, BLUE, INK, ORANGE, QUIET, RULE, SUNK};
use super::sheet::{COLUMN_PIXELS, RowLimit, SheetWriter};
use crate::render::Style;
use crate::render::spreadsheet::Value;
use crate::render::style::TO_THE_MINUTE;
use crate::render::text::{Side, shorten};
use crate::report::overview::{Figure, Overview, Trend};
use crate::report::{
    BYPASS_PERCENT, Column, Report, Table, UNKNOWN, blocker_explained, plural, thousands,
};

type FigureText = fn(&Figure) -> &str;

const TREND_SHEET: &str = "Trend";
const COLUMNS: u16 = 35;
/// With so few rows in each part, the sheet fits a page at a size that can be read.
const TOP: usize = 5;
const LONGEST_NOTE: usize = 200;
/// A card holds this much of its large type on one line.
const LONGEST_FIGURE: usize = 13;
const CHART_POINTS: u32 = 104;

pub(crate) fn add(
    book: &mut Workbook,
    report: &Report,
    overview: &Overview,
    style: &Style,
) -> Result<(), XlsxError> {
    let (opening, _) = report.opening();
    let sheet = book.add_worksheet().set_name("Summary")?;
    sheet.set_print_fit_to_pages(1, if opening.is_empty() { 1 } else { 0 });
    let mut writer = SheetWriter::new(sheet, style, COLUMNS)?;
    let made = style.local(style.now, TO_THE_MINUTE) + " " + &style.zone_name();
    writer.note(&format!("Blocked tool calls of Claude Code. Made by whodenied, {made}."))?;
    writer.headline(if overview.comes_first {
        &report.headline
    } else {
        "The denials in the same input"
    })?;
    // Each of these machines needs a person, so a page's room does not decide which are named.
    opening.iter().try_for_each(|table| writer.table(table, RowLimit::All))?;
    let Report { notes, gaps, .. } = report;
    if overview.comes_first {
        notes
            .iter()
            .take(TOP)
            .try_for_each(|note| writer.note(&shorten(note, LONGEST_NOTE, Side::Start)))?;
    }
    for table in report.tables.iter().filter(|table| table.is_of_lapses()) {
        writer.table(table, RowLimit::First(TOP))?;
    }
    writer.end_row(8.0)?;
    figures(&mut writer, &overview.figures)?;

    if let Some(trend) = &overview.trend {
        add_chart(&mut writer, trend, &DENIALS)?;
        if trend.total().calls > 0 {
            add_chart(&mut writer, trend, &RATE)?;
        }
        if trend.total().bypassed > 0 {
            add_chart(&mut writer, trend, &BYPASS)?;
        }
        if trend.timeless > 0 {
            writer.note(&format!("Left out for lack of a time: {}.", thousands(trend.timeless)))?;
        }
    }
    for table in [&blockers(overview), &overview.rules, &origins(overview), &overview.workarounds] {
        if table.rows.is_empty() {
            writer.title(&table.title)?;
            writer.note("None was found.")?;
        } else {
            writer.table(table, RowLimit::First(TOP))?;
        }
    }

    writer.title("What could not be read")?;
    gaps.iter()
        .take(TOP)
        .try_for_each(|gap| writer.note(&shorten(gap, LONGEST_NOTE, Side::Start)))?;
    if gaps.is_empty() {
        writer.note("Nothing: every file that was found was read in full.")?;
    } else if gaps.len() > TOP {
        let (more, sheet) =
            (gaps.len() - TOP, if overview.comes_first { "Details" } else { "Findings" });
        writer.note(&format!("The sheet {sheet} has {}.", plural(more, "more gap")))?;
    }
    writer.sheet.set_print_area(0, 0, writer.row - 1, COLUMNS - 1).map(drop)
}

/// Writes cards side by side, with a column between them.
fn figures(writer: &mut SheetWriter, figures: &[Figure]) -> Result<(), XlsxError> {
    let step = (COLUMNS + 1) / figures.len() as u16;
    let card = looks::plain().set_background_color(SUNK).set_align(FormatAlign::Left).set_indent(1);
    let small = card.clone().set_font_color(QUIET);
    let detail = small.clone().set_font_size(8).set_text_wrap().set_align(FormatAlign::Top);
    let is_long = figures.iter().any(|figure| figure.value.len() > LONGEST_FIGURE);
    let value_height = if is_long { 64.0 } else { 27.0 };
    let lines: [(FigureText, Format, f64); 3] = [
        (|figure| figure.label, small.set_bold().set_font_size(8), 20.0),
        (|figure| &figure.value, card.set_bold().set_font_size(16).set_text_wrap(), value_height),
        (|figure| &figure.detail, detail, 62.0),
    ];
    for (text, look, height) in lines {
        for (at, figure) in (0..).zip(figures) {
            let span = at * step..(at + 1) * step - 1;
            writer.put(span, &Value::Text(text(figure).into()), &look)?;
        }
        writer.end_row(height)?;
    }
    Ok(())
}

fn blockers(overview: &Overview) -> Table {
    let counted: Vec<_> = overview.blockers.iter().filter(|row| row.is_counted).collect();
    Table::of("blockers", "Who stopped the calls", &counted)
        .column(Column::fixed("", "Denials"), |row| row.denials)
        .column(Column::fixed("", "Blocker"), |row| row.blocker.name())
        .column(Column::elastic("", "What it means"), |row| blocker_explained(row.blocker))
        .finish()
}

pub(crate) fn origins(overview: &Overview) -> Table {
    Table::of("origins", "Top origins", &overview.origins)
        .column(Column::fixed("", "Denials"), |row| row.rate.denials)
        .column(Column::elastic("", "Origin"), |row| row.name.as_deref().unwrap_or(UNKNOWN))
        .column(Column::elastic("", "Mostly"), |row| row.mostly.map(|blocker| blocker.name()))
        .column(Column::fixed("", "Calls"), |row| (row.rate.calls > 0).then_some(row.rate.calls))
        .column(Column::fixed("", "Per 1,000"), |row| row.rate)
        .column(BYPASS_PERCENT, |row| row.rate.bypass_cell())
        .column(Column::fixed("", "Workarounds"), |row| row.workarounds)
        .finish()
}

pub(crate) fn add_trend(book: &mut Workbook, trend: &Trend) -> Result<(), XlsxError> {
    let sheet = book.add_worksheet().set_name(TREND_SHEET)?.set_paper_size(A4);
    sheet.set_column_range_width(0, 5, 18)?.set_print_fit_to_pages(1, 0);
    sheet.write_row_with_format(0, 0, ["Period", "On the axis"], &looks::heading())?;
    let headings = ["Denials", "Calls", "Per 1,000 calls", BYPASS_PERCENT.heading];
    sheet.write_row_with_format(0, 2, headings, &looks::to_the_right(looks::heading(), "@"))?;
    let [whole, decimal] =
        ["#,##0", "#,##0.0"].map(|pattern| looks::to_the_right(looks::plain(), pattern));
    for (row, slot) in (1..).zip(&trend.slots) {
        let tick = match slot.hour {
            Some(hour) => format!("{hour:02}:00"),
            None => slot.tick.join(" "),
        };
        sheet.write_row_with_format(row, 0, [&slot.name, &tick], &looks::plain())?;
        sheet.write_number_with_format(row, 2, slot.rate.denials as f64, &whole)?;
        if let Some(rate) = slot.rate.per_thousand() {
            sheet.write_number_with_format(row, 3, slot.rate.calls as f64, &whole)?;
            sheet.write_number_with_format(row, 4, rate, &decimal)?;
        }
        if let Some(percent) = slot.rate.bypass_percent() {
            sheet.write_number_with_format(row, 5, percent, &decimal)?;
        }
    }
    Ok(())
}

/// A column of the trend's sheet.
struct Series {
    name: &'static str,
    column: u16,
    color: u32,
    pattern: &'static str,
}

const DENIALS: Series = Series { name: "Denials", column: 2, color: BLUE, pattern: "#,##0;;" };
const RATE: Series =
    Series { name: "Denials per 1,000 calls", column: 4, color: ORANGE, pattern: "[>=100]0;0.0" };
const BYPASS: Series =
    Series { name: "Percent of calls in bypass mode", column: 5, color: QUIET, pattern: "0;;" };

/// Each bar has its value above it, so the chart needs no scale.
fn add_chart(writer: &mut SheetWriter, trend: &Trend, series: &Series) -> Result<(), XlsxError> {
    let title = format!("{} {}", series.name, trend.unit);
    let [ticks, values] =
        [1, series.column].map(|column| (TREND_SHEET, 1, column, trend.slots.len() as u32, column));
    let size = if trend.slots.len() > 16 { 7 } else { 8 };
    let [ink, quiet] = [INK, QUIET]
        .map(|color| ChartFont::new().set_name("Arial").set_size(size).set_color(color).clone());
    let mut labels = ChartDataLabel::new();
    labels.show_value().set_font(&ink).set_num_format(series.pattern);
    let mut chart = Chart::new(ChartType::Column);
    let bars = chart.add_series().set_name(series.name).set_gap(60).set_data_label(&labels);
    bars.set_categories(ticks).set_values(values);
    bars.set_format(ChartSolidFill::new().set_color(series.color));
    chart.x_axis().set_font(&quiet).set_format(ChartLine::new().set_color(RULE));
    chart.y_axis().set_min(0).set_major_gridlines(false).set_hidden(true);
    chart.legend().set_hidden();
    chart.title().set_hidden();
    chart.chart_area().set_format(ChartFormat::new().set_no_border());
    chart.set_alt_text(format!("{title}. The sheet {TREND_SHEET} has the numbers."));
    chart.set_width(u32::from(COLUMNS) * COLUMN_PIXELS - 2).set_height(CHART_POINTS * 4 / 3);

    writer.title(&title)?;
    writer.sheet.insert_chart(writer.row, 0, &chart)?;
    writer.end_row(f64::from(CHART_POINTS) + 1.0)
}
