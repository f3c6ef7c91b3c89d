mod data;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::text::{is_hidden, width};
use super::*;
use crate::denial::Blocker;
use crate::report::{Cell, Column, Layout};

const HOSTILE: &str = "=1+1 \x1b[2J\u{9b}\x7f\u{202e}\u{200b}\u{e0041}\0 <img src=x> [a](b) \
                       @dev a|b\\|c `d` \"日本語\";\n\tnext";

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn style(width: Option<usize>) -> Style {
    Style {
        timezone: TimeZone::fixed(jiff::tz::offset(9)),
        now: time("2027-01-02T12:00:00Z"),
        width,
        color: false,
    }
}

fn denial(text: &str) -> Denial {
    let (time, text) = (Some(time("2027-01-01T20:30:00Z")), Some(text.into()));
    Denial {
        time,
        blocker: Blocker::Hook,
        tool: text.clone(),
        subject: text,
        id: "a1".into(),
        ..Denial::default()
    }
}

fn table(
    key: &'static str,
    title: &str,
    layout: Layout,
    columns: &[Column],
    rows: Vec<Vec<Cell>>,
) -> Table {
    Table { layout, rows, ..Table::new(key, title, columns) }
}

/// A report with `text` in every place that takes any.
fn report(text: &str) -> Report {
    let columns = [Column::elastic("call", "Call"), Column::fixed("calls", "Calls")];
    let row = vec![Cell::text(text), Cell::Count(1200)];
    let groups = Table {
        notes: vec![text.into()],
        ..table("groups", text, Layout::Rows, &columns, vec![row])
    };
    let marked = vec![Cell::text(text), Cell::Marked(text.into(), 1..3)];
    let fields = Table { rows: vec![marked], ..Table::fields("call", text, []) };
    let verbatim =
        table("paste", text, Layout::Verbatim, &columns[..1], vec![vec![Cell::text(text)]]);
    Report {
        headline: text.into(),
        notes: vec![text.into()],
        tables: vec![groups, fields, verbatim],
        ..Report::default()
    }
}

fn rendered(format: Format, page: Page, style: &Style) -> String {
    let mut out = Vec::new();
    write(format, &page, style, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn of_text(format: Format, text: &str, data: Data) -> String {
    rendered(format, Page { report: &report(text), denials: &[denial(text)], data }, &style(None))
}

fn of_tables(format: Format, tables: Vec<Table>, style: &Style) -> String {
    rendered(
        format,
        Page { report: &Report { tables, ..Report::default() }, denials: &[], data: Data::Tables },
        style,
    )
}

#[test]
fn no_hidden_character_reaches_any_text_format() {
    for &format in Format::value_variants().iter().filter(|&&format| format != Format::Xlsx) {
        for data in [Data::Tables, Data::Denials, Data::Both] {
            let text = of_text(format, HOSTILE, data);
            let text = if format == Format::Csv { &text['\u{feff}'.len_utf8()..] } else { &text };
            assert!(
                text.contains("1+1") && !text.contains(|c| is_hidden(c) && c != '\n' && c != '\t'),
                "{format:?}"
            );
        }
    }
}

#[test]
fn a_closed_pipe_keeps_its_kind() {
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let page =
        Page { report: &report("text"), denials: &vec![denial("text"); 100], data: Data::Both };
    for &format in Format::value_variants() {
        let error = write(format, &page, &style(None), &mut Closed).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::BrokenPipe, "{format:?}");
    }
}

#[test]
fn the_extension_names_the_format() {
    let formats = ["a.CSV", "a.b.md", "a.xlsx", "a.pdf", "csv"]
        .map(|name| Format::from_extension(Path::new(name)));
    assert_eq!(
        formats,
        [Some(Format::Csv), Some(Format::Markdown), Some(Format::Xlsx), None, None]
    );
}

#[test]
fn a_terminal_table_fits_its_width() {
    let (call, file) = (Column::elastic("call", "Call"), Column::elastic("file", "File"));
    let [calls, unused, last, id] =
        ["Calls", "Unused", "Last", "ID"].map(|heading| Column::fixed("", heading));
    let row = |count, call, last| {
        let (file, id) =
            (Cell::Path("/home/dev/app/src/main.rs".into()), Cell::Id("toolu_7uQf3k".into(), 6));
        vec![Cell::Count(count), call, Cell::Empty, file, Cell::Recency(time(last)), id]
    };
    let wide = Cell::text("echo 日本語のとても長いコマンド");
    let rows = vec![
        row(12_345, wide, "2027-01-02T10:00:00Z"),
        row(7, Cell::Marked("ls; rm -r a".into(), 4..11), "2026-12-27T20:00:00Z"),
    ];
    let tables =
        vec![table("", "deny-rule", Layout::Rows, &[calls, call, unused, file, last, id], rows)];
    insta::assert_snapshot!(of_tables(Format::Table, tables, &style(Some(56))), @r"
    deny-rule
     Calls  Call             File            Last     ID
    12,345  echo 日本語の…   …p/src/main.rs  2 h ago  7uQf3k
         7  ls; rm -r a      …p/src/main.rs  28 Dec   7uQf3k
                ^^^^^^^

    Times are in UTC+09:00.
    ");
}

#[test]
fn a_long_table_keeps_its_order_and_columns() {
    let columns = [Column::fixed("", "N"), Column::elastic("", "Call"), Column::fixed("", "")];
    let wide = |n| Cell::text("語".repeat(n as usize % 50));
    let row = |n| vec![Cell::Count(n), wide(n), Cell::text("end")];
    let tables = |rows| vec![table("", "", Layout::Rows, &columns, (0..rows).map(row).collect())];
    let [short, text] =
        [1500, 9000].map(|rows| of_tables(Format::Table, tables(rows), &style(None)));
    assert!(text.starts_with(&short));
    assert_eq!(text.lines().count(), 9001);
    for (n, line) in (0..).zip(text.lines().skip(1)) {
        assert!(
            line.trim_start().starts_with(&crate::report::thousands(n)) && width(line) == 80,
            "{line}"
        );
    }
}

#[test]
fn fields_are_shown_whole_with_their_mark() {
    let command = Cell::Marked("cd app &&\n\tmake clean && rm -rf build cache".into(), 25..43);
    let rows = vec![vec![Cell::text("command"), command], vec![Cell::text("ID"), Cell::text("a1")]];
    let tables = vec![table("", "", Layout::Fields, &[], rows)];
    insta::assert_snapshot!(of_tables(Format::Table, tables, &style(Some(36))), @r"
    command  cd app &&
                 make clean && rm -rf
                               ^^^^^^
             build cache
             ^^^^^^^^^^^
    ID       a1
    ");
}

#[test]
fn colour_adds_nothing_but_colour() {
    let page = Page { report: &report(HOSTILE), denials: &[], data: Data::Tables };
    let coloured = rendered(Format::Table, page, &Style { color: true, ..style(None) });
    let plain = rendered(Format::Table, page, &style(None));
    assert!(coloured != plain && plain.lines().all(|line| line == line.trim_end()));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), plain);
}

#[test]
fn markdown_puts_what_could_come_alive_in_code() {
    let text = of_text(Format::Markdown, "1. <b> @dev www.a.test a|b\\|c `d`", Data::Tables);
    let lines: Vec<&str> = text.lines().collect();
    assert!(
        lines.contains(&r"1\. `<b>` `@dev` `www.a.test` `a|b\`&#124;`c` &#96;`d`&#96;"),
        "{text}"
    );
    assert!(
        lines.contains(&r"| `1. <b> @dev www.a.test a\|b\`&#124;`c `&#96;`d`&#96; | 1,200 |"),
        "{text}"
    );
    assert!(lines.contains(&r"    1. <b> @dev www.a.test a|b\|c `d`"), "{text}");
}

#[test]
fn html_gains_no_element_or_attribute_from_text() {
    let markup =
        |text| of_text(Format::Html, text, Data::Both).replace(|c| !"<>\"'".contains(c), "");
    assert_eq!(
        markup("</pre></title><script>alert('x')</script><a href=\"x\">"),
        markup("plain text")
    );
}

#[test]
fn the_earliest_and_latest_times_are_written() {
    let denials =
        [Timestamp::MIN, Timestamp::MAX].map(|time| Denial { time: Some(time), ..denial("ls") });
    let page = Page { report: &report("text"), denials: &denials, data: Data::Both };
    for &format in Format::value_variants() {
        assert!(write(format, &page, &style(None), &mut Vec::new()).is_ok(), "{format:?}");
    }
}

#[test]
fn dates_in_one_column_all_have_years_or_none_has() {
    let column = |times: [&str; 2]| {
        let rows = times.map(|text| vec![Cell::Recency(time(text))]).to_vec();
        let tables = vec![table("", "", Layout::Rows, &[Column::fixed("", "Last")], rows)];
        let text = of_tables(Format::Table, tables, &style(None));
        text.lines().skip(1).take(2).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(column(["2026-12-01T00:00:00Z", "2026-06-01T00:00:00Z"]), "1 Dec, 1 Jun");
    assert_eq!(column(["2026-12-01T00:00:00Z", "2025-06-01T00:00:00Z"]), "1 Dec 2026, 1 Jun 2025");
}

#[test]
fn an_optional_column_gives_way_and_a_sentence_wraps() {
    let columns = [Column::elastic("", "Why").wrapping(2), Column::fixed("", "More").optional()];
    let rows =
        vec![vec![Cell::text("one two three four five six seven eight nine ten"), Cell::Count(1)]];
    let tables = vec![table("", "", Layout::Rows, &columns, rows)];
    let text = of_tables(Format::Table, tables, &style(Some(20)));
    assert_eq!(text, "Why\none two three four\nfive six seven eig…\n");
}
