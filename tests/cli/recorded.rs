//! Rows that the real client wrote, against their right answers.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::*;

/// Maps the id of each denied call to its tool and blocker.
fn by_id(rows: &[Value]) -> BTreeMap<&str, (&Value, &Value)> {
    let denied = rows.iter().filter(|row| !row["blocker"].is_null());
    denied.map(|row| (row["id"].as_str().unwrap(), (&row["tool"], &row["blocker"]))).collect()
}

#[test]
fn each_recorded_call_gets_its_blocker() {
    let answers = fs::read_to_string(sample("recorded/answers.jsonl")).unwrap();
    let answers: Vec<Value> =
        answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let listed = Scratch::new().list(&[&sample("recorded/transcripts")]);
    let (wanted, found) = (by_id(&answers), by_id(&listed));
    for id in wanted.keys().chain(found.keys()) {
        assert_eq!(found.get(id), wanted.get(id), "{id}");
    }

    let mut blockers = column(&listed, "blocker");
    blockers.sort();
    blockers.dedup();
    assert_eq!(blockers.len(), 12, "{blockers:?}");
}
