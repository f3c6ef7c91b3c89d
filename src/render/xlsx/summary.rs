//! The sheet that prints on one page, and the sheet of numbers behind its chart.

use rust_xlsxwriter::{
    Chart, ChartDataLabel, ChartFont, ChartFormat, ChartLine, ChartSolidFill, ChartType, Format,
    FormatAlign, Workbook, XlsxError,
};

use super::grid::{COLUMN_PIXELS, RowLimit, SheetWriter};
use super::looks::{self, A4, BLUE, INK, ORANGE, QUIET, RULE, SUNK};
use crate::render::Style;
use crate::render::human::{TO_THE_MINUTE, zone_name};
use crate::render::spreadsheet::Value;
use crate::render::text::{Side, shorten};
use crate::report::overview::{BlockerRow, Figure, OriginRow, Overview, Trend, UNKNOWN, meaning};
use crate::report::{Cell, Column, Report, Table, plural, thousands};

type FigureText = fn(&Figure) -> &str;

const TREND_SHEET: &str = "Trend";
const COLUMNS: u16 = 35;
/// With so few rows in each part, the sheet fits a page at a size that can be read.
const TOP: usize = 5;
const LONGEST_NOTE: usize = 200;
const CHART_POINTS: u32 = 104;

pub(crate) fn add(
    book: &mut Workbook,
    report: &Report,
    overview: &Overview,
    style: &Style,
) -> Result<(), XlsxError> {
    let sheet = book.add_worksheet().set_name("Summary")?.set_print_fit_to_pages(1, 1);
    let mut grid = SheetWriter::new(sheet, style, COLUMNS)?;
    let made = style.local(style.now, TO_THE_MINUTE) + " " + &zone_name(&style.timezone, style.now);
    grid.note(&format!("Blocked tool calls of Claude Code. Made by whodenied, {made}."))?;
    grid.headline(if overview.leads { &report.headline } else { "The denials in the same input" })?;
    let (notes, gaps) = report.notes_and_gaps();
    if overview.leads {
        notes
            .iter()
            .take(TOP)
            .try_for_each(|note| grid.note(&shorten(note, LONGEST_NOTE, Side::Start)))?;
    }
    grid.end_row(8.0)?;
    figures(&mut grid, &overview.figures)?;

    if let Some(trend) = &overview.trend {
        add_chart(&mut grid, trend, &DENIALS)?;
        if trend.total().calls > 0 {
            add_chart(&mut grid, trend, &RATE)?;
        }
        if trend.timeless > 0 {
            grid.note(&format!("Left out for lack of a time: {}.", thousands(trend.timeless)))?;
        }
    }
    for table in [&blockers(overview), &overview.rules, &origins(overview), &overview.workarounds] {
        if table.rows.is_empty() {
            grid.title(&table.title)?;
            grid.note("None was found.")?;
        } else {
            grid.table(table, RowLimit::First(TOP))?;
        }
    }

    grid.title("What could not be read")?;
    gaps.iter()
        .take(TOP)
        .try_for_each(|gap| grid.note(&shorten(gap, LONGEST_NOTE, Side::Start)))?;
    if gaps.is_empty() {
        grid.note("Nothing: every file that was found was read in full.")?;
    } else if gaps.len() > TOP {
        let (more, sheet) = (gaps.len() - TOP, if overview.leads { "Details" } else { "Findings" });
        grid.note(&format!("The sheet {sheet} has {}.", plural(more, "more gap")))?;
    }
    grid.sheet.set_print_area(0, 0, grid.row - 1, COLUMNS - 1).map(drop)
}

/// Cards side by side, with a column between them.
fn figures(grid: &mut SheetWriter, figures: &[Figure]) -> Result<(), XlsxError> {
    let step = (COLUMNS + 1) / figures.len() as u16;
    let card = looks::plain().set_background_color(SUNK).set_align(FormatAlign::Left).set_indent(1);
    let small = card.clone().set_font_color(QUIET);
    let detail = small.clone().set_font_size(8).set_text_wrap().set_align(FormatAlign::Top);
    let lines: [(FigureText, Format, f64); 3] = [
        (|it| it.label, small.set_bold().set_font_size(8), 20.0),
        (|it| &it.value, card.set_bold().set_font_size(16), 27.0),
        (|it| &it.detail, detail, 40.0),
    ];
    for (text, look, height) in lines {
        for (at, figure) in (0..).zip(figures) {
            let span = at * step..(at + 1) * step - 1;
            grid.put(span, &Value::Text(text(figure).into()), &look)?;
        }
        grid.end_row(height)?;
    }
    Ok(())
}

fn blockers(overview: &Overview) -> Table {
    let row = |it: &BlockerRow| {
        vec![
            Cell::Count(it.denials),
            Cell::text(it.blocker.name()),
            Cell::text(meaning(it.blocker)),
        ]
    };
    let columns = [
        Column::fixed("", "Denials"),
        Column::fixed("", "Blocker"),
        Column::elastic("", "What it means"),
    ];
    let rows = overview.blockers.iter().filter(|it| it.counts).map(row).collect();
    Table { rows, ..Table::new("blockers", "Who stopped the calls", columns) }
}

pub(crate) fn origins(overview: &Overview) -> Table {
    let row = |it: &OriginRow| {
        let blockers = overview.blockers.iter().zip(&it.by_blocker).rev();
        let counted = blockers.filter(|&(column, &denials)| column.counts && denials > 0);
        let mostly = counted.max_by_key(|&(_, denials)| denials);
        vec![
            Cell::Count(it.rate.denials),
            Cell::text(it.name.as_deref().unwrap_or(UNKNOWN)),
            Cell::maybe(mostly.map(|(column, _)| column.blocker.name())),
            if it.rate.calls > 0 { Cell::Count(it.rate.calls) } else { Cell::Empty },
            it.rate.cell(),
            Cell::Count(it.workarounds),
        ]
    };
    let columns = [
        Column::fixed("", "Denials"),
        Column::elastic("", "Origin"),
        Column::elastic("", "Mostly"),
        Column::fixed("", "Calls"),
        Column::fixed("", "Per 1,000"),
        Column::fixed("", "Workarounds"),
    ];
    let rows = overview.origins.iter().map(row).collect();
    Table { rows, ..Table::new("origins", "Top origins", columns) }
}

pub(crate) fn add_trend(book: &mut Workbook, trend: &Trend) -> Result<(), XlsxError> {
    let sheet = book.add_worksheet().set_name(TREND_SHEET)?.set_paper_size(A4);
    sheet.set_column_range_width(0, 4, 18)?.set_print_fit_to_pages(1, 0);
    sheet.write_row_with_format(0, 0, ["Period", "On the axis"], &looks::heading())?;
    let headings = ["Denials", "Calls", "Per 1,000 calls"];
    sheet.write_row_with_format(0, 2, headings, &looks::to_the_right(looks::heading(), "@"))?;
    let number = |pattern| looks::to_the_right(looks::plain(), pattern);
    for (row, slot) in (1..).zip(&trend.slots) {
        let tick = match slot.hour {
            Some(hour) => format!("{hour:02}:00"),
            None => slot.tick.join(" "),
        };
        sheet.write_row_with_format(row, 0, [&slot.name, &tick], &looks::plain())?;
        sheet.write_number_with_format(row, 2, slot.rate.denials as f64, &number("#,##0"))?;
        if let Some(rate) = slot.rate.per_thousand() {
            sheet.write_number_with_format(row, 3, slot.rate.calls as f64, &number("#,##0"))?;
            sheet.write_number_with_format(row, 4, rate, &number("#,##0.0"))?;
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

/// Each bar has its value above it, so the chart needs no scale.
fn add_chart(grid: &mut SheetWriter, trend: &Trend, series: &Series) -> Result<(), XlsxError> {
    let title = format!("{} {}", series.name, trend.unit);
    let cells = |column: u16| (TREND_SHEET, 1, column, trend.slots.len() as u32, column);
    let size = if trend.slots.len() > 16 { 7 } else { 8 };
    let font =
        |color: u32| ChartFont::new().set_name("Arial").set_size(size).set_color(color).clone();
    let mut labels = ChartDataLabel::new();
    labels.show_value().set_font(&font(INK)).set_num_format(series.pattern);
    let mut chart = Chart::new(ChartType::Column);
    let bars = chart.add_series().set_name(series.name).set_gap(60).set_data_label(&labels);
    bars.set_categories(cells(1)).set_values(cells(series.column));
    bars.set_format(ChartSolidFill::new().set_color(series.color));
    chart.x_axis().set_font(&font(QUIET)).set_format(ChartLine::new().set_color(RULE));
    chart.y_axis().set_min(0).set_major_gridlines(false).set_hidden(true);
    chart.legend().set_hidden();
    chart.title().set_hidden();
    chart.chart_area().set_format(ChartFormat::new().set_no_border());
    chart.set_alt_text(format!("{title}. The sheet {TREND_SHEET} has the numbers."));
    chart.set_width(u32::from(COLUMNS) * COLUMN_PIXELS - 2).set_height(CHART_POINTS * 4 / 3);

    grid.title(&title)?;
    grid.sheet.insert_chart(grid.row, 0, &chart)?;
    grid.end_row(f64::from(CHART_POINTS) + 1.0)
}
