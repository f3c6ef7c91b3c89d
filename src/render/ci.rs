//! Annotations as CI systems read them: GitHub's workflow commands, and SARIF 2.1.0.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::text::{printable, printable_lines};
use crate::redact::Masked;
use crate::report::check::{Annotation, every_id};
use crate::settings::Position;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub(crate) fn write_github(found: &Masked<Vec<Annotation>>, out: &mut dyn Write) -> io::Result<()> {
    for annotation in found.iter() {
        let (level, id) = (<&str>::from(annotation.level), annotation.id);
        let Position { line, column } = annotation.position;
        let file = escaped(&printable(&annotation.file)).replace(':', "%3A").replace(',', "%2C");
        let text = escaped(&printable_lines(&annotation.text()));
        writeln!(out, "::{level} file={file},line={line},col={column},title={id}::{text}")?;
    }
    Ok(())
}

/// A line break would let foreign text start a workflow command of its own.
fn escaped(printable: &str) -> String {
    printable.replace('%', "%25").replace('\n', "%0A")
}

pub(crate) fn write_sarif(found: &Masked<Vec<Annotation>>, out: &mut dyn Write) -> io::Result<()> {
    let rules = every_id().map(|(id, summary, remedy)| {
        json!({
            "id": id,
            "shortDescription": {"text": summary},
            "fullDescription": {"text": format!("{summary}. {remedy}")},
            "help": {"text": remedy},
        })
    });
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Value::from_iter(rules),
    });
    let results = Value::from_iter(found.iter().map(result));
    let run =
        json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results});
    let log = json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]});
    writeln!(out, "{log:#}")
}

fn result(annotation: &Annotation) -> Value {
    let Position { line, column } = annotation.position;
    let region =
        json!({"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1});
    // In a message, brackets would make a link.
    let text = printable_lines(&annotation.text()).replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": annotation.id,
        "level": <&str>::from(annotation.level),
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&annotation.file)},
            "region": region,
        }}],
    })
}

fn uri(file: &str) -> String {
    let names = file.split('/').map(|name| url::form_urlencoded::byte_serialize(name.as_bytes()));
    Vec::from_iter(names.map(String::from_iter)).join("/").replace('+', "%20")
}
