//! The sheet that prints on one page, and the sheet of numbers behind its chart.

use rust_xlsxwriter::{
    Chart, ChartDataLabel, ChartFont, ChartFormat, ChartLegendPosition, ChartLine, ChartMarker,
    ChartMarkerType, ChartSolidFill, ChartType, Format, FormatAlign, Workbook, XlsxError,
};

use super::grid::{COLUMN_PIXELS, Grid, Rows};
use super::looks::{self, A4, BLUE, INK, ORANGE, QUIET, RULE, SUNK};
use crate::render::Style;
use crate::render::human::{TO_THE_MINUTE, zone_name};
use crate::render::spreadsheet::Value;
use crate::render::text::{Side, shorten};
use crate::report::overview::{Figure, OriginRow, Overview, Trend};
use crate::report::{Cell, Column, Report, Table, plural, thousands};

const TREND_SHEET: &str = "Trend";
const COLUMNS: u16 = 39;
/// With so few rows in each part, the sheet fits a page at a size that can be read.
const TOP: usize = 5;
const CHART_POINTS: u32 = 190;

pub fn add(
    book: &mut Workbook,
    report: &Report,
    overview: &Overview,
    style: &Style,
) -> Result<(), XlsxError> {
    let sheet = book.add_worksheet().set_name("Summary")?.set_print_fit_to_pages(1, 1);
    let mut grid = Grid::new(sheet, style, COLUMNS)?;
    let (made, zone) =
        (style.local(style.now, TO_THE_MINUTE), zone_name(&style.timezone, style.now));
    grid.note(&format!(
        "Claude Code tool calls that were blocked. Made by whodenied, {made} {zone}."
    ))?;
    grid.headline(if overview.leads { &report.headline } else { "The denials in the same input" })?;
    grid.end_row(8.0)?;
    figures(&mut grid, &overview.figures)?;

    if let Some(trend) = &overview.trend {
        grid.title(&format!("Denials {}", trend.unit))?;
        let mut chart = chart(trend);
        chart.set_width(u32::from(COLUMNS) * COLUMN_PIXELS).set_height(CHART_POINTS * 4 / 3);
        grid.sheet.insert_chart(grid.row, 0, &chart)?;
        grid.end_row(f64::from(CHART_POINTS) + 2.0)?;
        if trend.timeless > 0 {
            grid.note(&format!("Left out for lack of a time: {}.", thousands(trend.timeless)))?;
        }
    }
    for table in [&overview.rules, &origins(overview), &overview.workarounds] {
        if table.rows.is_empty() {
            grid.title(&table.title)?;
            grid.note("None was found.")?;
        } else {
            grid.table(table, Rows::First(TOP))?;
        }
    }

    grid.title("What could not be read")?;
    let (_, gaps) = report.notes_and_gaps();
    gaps.iter().take(TOP).try_for_each(|gap| grid.note(&shorten(gap, 220, Side::Start)))?;
    match gaps.len() {
        0 => grid.note("Nothing: every file that was found was read in full."),
        1..=TOP => Ok(()),
        all => grid.note(&format!("The sheet of tables has {}.", plural(all - TOP, "more gap"))),
    }
}

/// Cards side by side, with a column between them.
fn figures(grid: &mut Grid, figures: &[Figure]) -> Result<(), XlsxError> {
    let step = (COLUMNS + 1) / figures.len() as u16;
    let card = looks::plain().set_background_color(SUNK).set_align(FormatAlign::Left).set_indent(1);
    let small = card.clone().set_font_color(QUIET);
    let detail = small.clone().set_font_size(8).set_text_wrap().set_align(FormatAlign::Top);
    let lines: [(fn(&Figure) -> &str, Format, f64); 3] = [
        (|it| it.label, small.set_bold(), 20.0),
        (|it| &it.value, card.set_bold().set_font_size(18), 27.0),
        (|it| &it.detail, detail, 38.0),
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

pub fn origins(overview: &Overview) -> Table {
    let row = |it: &OriginRow| {
        let blockers = overview.blockers.iter().zip(&it.by_blocker).rev();
        let counted = blockers.filter(|&(column, &denials)| column.counts && denials > 0);
        let mostly = counted.max_by_key(|&(_, denials)| denials);
        vec![
            Cell::Count(it.rate.denials),
            Cell::text(it.name.as_deref().unwrap_or("(unknown)")),
            Cell::maybe(mostly.map(|(column, _)| column.blocker.name())),
            if it.rate.calls > 0 { Cell::Count(it.rate.calls) } else { Cell::Empty },
            Cell::maybe(it.rate.text()),
            Cell::Count(it.workarounds),
        ]
    };
    let headings = ["Denials", "Origin", "Mostly", "Calls", "Per 1,000", "Workarounds"];
    let columns = headings.map(|heading| Column::fixed("", heading));
    let rows = overview.origins.iter().map(row).collect();
    Table { rows, ..Table::new("origins", "Top origins", columns) }
}

pub fn add_trend(book: &mut Workbook, trend: &Trend) -> Result<(), XlsxError> {
    let sheet = book.add_worksheet().set_name(TREND_SHEET)?.set_paper_size(A4);
    sheet.set_column_range_width(0, 4, 18)?.set_print_fit_to_pages(1, 0);
    sheet.write_row_with_format(0, 0, ["Period", "On the axis"], &looks::heading())?;
    let headings = ["Denials", "Calls", "Per 1,000 calls"];
    sheet.write_row_with_format(0, 2, headings, &looks::to_the_right(looks::heading()))?;
    let number = |pattern| looks::to_the_right(looks::plain().set_num_format(pattern));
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

/// Columns of denials, and points for the rate on an axis of their own.
fn chart(trend: &Trend) -> Chart {
    let cells = |column: u16| (TREND_SHEET, 1, column, trend.slots.len() as u32, column);
    let font = |color: u32| ChartFont::new().set_name("Arial").set_size(8).set_color(color).clone();
    let fill = |color: u32| ChartSolidFill::new().set_color(color).clone();
    let mut chart = Chart::new(ChartType::Column);
    let mut labels = ChartDataLabel::new();
    labels.show_value().set_font(&font(INK)).set_num_format("#,##0;;");
    let denials = chart.add_series().set_name("Denials").set_categories(cells(1));
    denials.set_values(cells(2)).set_format(&mut fill(BLUE)).set_gap(60).set_data_label(&labels);

    if trend.total().calls > 0 {
        let mut line = Chart::new(ChartType::Line);
        let mut marker = ChartMarker::new();
        let mut solid = ChartFormat::new();
        solid.set_solid_fill(&fill(ORANGE)).set_no_border();
        marker.set_type(ChartMarkerType::Circle).set_size(5).set_format(&mut solid);
        let rate = line.add_series().set_name("Per 1,000 calls (right axis)");
        rate.set_categories(cells(1)).set_values(cells(4)).set_secondary_axis(true);
        rate.set_format(ChartLine::new().set_color(ORANGE).set_width(1.25)).set_marker(&marker);
        let axis = line.y2_axis().set_font(&font(ORANGE)).set_num_format("General").set_min(0);
        axis.set_format(ChartFormat::new().set_no_line());
        chart.combine(&line);
    }
    chart.x_axis().set_font(&font(QUIET)).set_format(ChartLine::new().set_color(RULE));
    let axis = chart.y_axis().set_font(&font(QUIET)).set_num_format("General").set_min(0);
    axis.set_major_gridlines_line(ChartLine::new().set_color(RULE).set_width(0.5));
    axis.set_format(ChartFormat::new().set_no_line());
    chart.legend().set_position(ChartLegendPosition::Bottom).set_font(&font(INK));
    chart.chart_area().set_format(ChartFormat::new().set_no_border());
    chart.title().set_hidden();
    chart
        .set_alt_text(&format!("Denials {}. The sheet {TREND_SHEET} has the numbers.", trend.unit));
    chart
}
