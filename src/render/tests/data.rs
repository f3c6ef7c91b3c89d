//! The formats for programs and spreadsheets.

use std::io::{Cursor, Read};

use serde_json::{Value, json};

use super::*;
use crate::denial::FIELDS;

fn csv_rows(text: &str) -> Vec<::csv::StringRecord> {
    ::csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(text.as_bytes())
        .records()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn csv_holds_the_record_with_local_dates() {
    let rows = csv_rows(&of_text(Format::Csv, "echo \"日本\";\r\n\tls", Data::Denials));
    assert!(rows[0].iter().filter(|&name| name != "utc_offset").eq(FIELDS));
    assert!(rows[1].iter().take(4).eq([
        "2027-01-02 05:30:00",
        "UTC+09:00",
        "hook",
        "echo \"日本\";\n\tls"
    ]));
    let empty = Page { report: &Report::default(), denials: &[], data: Data::Denials };
    assert_eq!(csv_rows(&rendered(Format::Csv, empty, &style(None))), rows[..1]);
    assert_eq!(rendered(Format::Jsonl, empty, &style(None)), "");
    assert_eq!(of_text(Format::Csv, "ls;x", Data::Tables), "\u{feff}call,calls\n\"ls;x\",1200\n");
}

#[test]
fn no_csv_cell_is_a_formula_or_too_long() {
    let subject =
        |text: &str| csv_rows(&of_text(Format::Csv, text, Data::Denials))[1][4].to_owned();
    for formula in ["=1+1", "+1", "-1+1", "@SUM(A1)", "  =1", "\"=1", "＝1"] {
        assert_eq!(subject(formula), format!("'{formula}"));
    }
    assert_eq!(subject(&"語".repeat(32_767)), "語".repeat(32_767));
    let cut = subject(&format!("={}", "😀".repeat(50_000)));
    assert!(cut.ends_with("😀…[cut]") && cut.encode_utf16().count() == 32_766);
}

#[test]
fn no_formula_starts_where_another_separator_splits_the_csv() {
    let leads = ["", " ", "\"", " \"\" ", "\t", "\n", "\r\n", ";", "\u{a0}", "\u{3000}"];
    for separator in [";", "\t", "\n"] {
        for text in leads.map(|lead| format!("echo a{separator}{lead}=1+1{separator}@b")) {
            let written = of_text(Format::Csv, &text, Data::Denials);
            assert_eq!(csv_rows(&written)[1][4].replace('\'', ""), text.replace('\r', ""));
            for splits in [&[';', '\n'][..], &['\t', '\n'], &[';', '\t', '\n']] {
                let mut cells = written.split(splits).map(|cell| cell.replace('"', ""));
                assert!(!cells.any(|cell| cell.trim().starts_with(['=', '@'])), "{written}");
            }
        }
    }
    assert!(of_text(Format::Csv, "a; b=1 -c", Data::Denials).contains("\"a; b=1 -c\""));
}

#[test]
fn json_reads_back_as_written() {
    let parsed =
        |format, data| serde_json::from_str::<Value>(&of_text(format, HOSTILE, data)).unwrap();
    let record = serde_json::to_value(denial(HOSTILE)).unwrap();
    assert_eq!(parsed(Format::Jsonl, Data::Both), record);
    assert_eq!(parsed(Format::Jsonl, Data::Tables), json!({ "call": HOSTILE, "calls": 1200 }));
    assert_eq!(parsed(Format::Json, Data::Denials), json!([record]));
    let document = json!({
        "headline": HOSTILE,
        "notes": [HOSTILE, format!("{HOSTILE}: {HOSTILE}")],
        "groups": [{ "table": HOSTILE, "call": HOSTILE, "calls": 1200 }],
        "call": [{ "table": HOSTILE, "label": HOSTILE, "value": HOSTILE }],
        "paste": HOSTILE,
        "denials": [record],
    });
    assert_eq!(parsed(Format::Json, Data::Both), document);
}

#[test]
fn json_gathers_tables_by_key_and_keeps_settings_an_object() {
    let one = |key, title, layout, text| {
        table(key, title, layout, &[Column::fixed("n", "")], vec![vec![Cell::text(text)]])
    };
    let mut tables = vec![
        one("groups", "a", Layout::Rows, "1"),
        one("settings", "", Layout::Verbatim, ""),
        one("groups", "b", Layout::Rows, "2"),
    ];
    tables[1].rows[0][0] = Cell::Json(Box::new(json!({ "allow": [] })));
    let document: Value =
        serde_json::from_str(&of_tables(Format::Json, tables, &style(None))).unwrap();
    assert_eq!(document["groups"], json!([{ "table": "a", "n": "1" }, { "table": "b", "n": "2" }]));
    assert_eq!(document["settings"], json!({ "allow": [] }));
}

#[test]
fn xlsx_has_dates_and_filters_and_continues_on_further_sheets() {
    let page =
        Page { report: &report(HOSTILE), denials: &vec![denial(HOSTILE); 25], data: Data::Both };
    let bytes = xlsx::workbook(&page, &style(None), 21).unwrap().save_to_buffer().unwrap();
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let mut part = |name: &str| {
        let mut xml = String::new();
        archive.by_name(&format!("xl/{name}.xml")).unwrap().read_to_string(&mut xml).unwrap();
        xml
    };
    assert!(part("workbook").contains(r#"name="Denials 2""#));
    let mut sheets = [1, 2, 3].map(|number| part(&format!("worksheets/sheet{number}")));
    // The sheet of tables keeps its text there.
    sheets[0] += &part("sharedStrings");
    assert!(
        sheets
            .iter()
            .all(|xml| xml.contains("=1+1") && !xml.contains("<f>") && !xml.contains('\u{202e}'))
    );
    for (xml, rows) in sheets[1..].iter().zip([21, 6]) {
        assert!(
            xml.contains(&format!(r#"<autoFilter ref="A1:AK{rows}""#))
                && xml.contains(r#"state="frozen""#)
        );
        // 2027-01-02 05:30, in days from Excel's epoch.
        assert_eq!(xml.matches("<v>46389.22916").count(), rows - 1);
    }
}

#[test]
fn the_schema_names_the_records_fields_and_words() {
    use strum::VariantArray;

    use crate::denial::*;
    let schema: Value =
        serde_json::from_str(include_str!("../../../docs/denial.schema.json")).unwrap();
    assert_eq!(schema["required"], json!(FIELDS[..]));
    let words = |field: &Value| {
        json!(
            field["enum"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|word| !word.is_null())
                .collect::<Vec<_>>()
        )
    };
    let fields = &schema["properties"];
    assert_eq!(words(&fields["blocker"]), json!(Blocker::VARIANTS));
    assert_eq!(words(&fields["cause"]), json!(Cause::VARIANTS));
    assert_eq!(words(&fields["aftermath"]), json!(Aftermath::VARIANTS));
    assert_eq!(words(&fields["basis"]), json!(Basis::VARIANTS));
    assert_eq!(words(&fields["rule_basis"]), json!(Attribution::VARIANTS));
    assert_eq!(words(&fields["seen_in"]["items"]), json!(Channel::VARIANTS));
}
