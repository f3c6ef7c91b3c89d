//! Holds the matchers against verdicts of the real client, in the file that `WHODENIED_RULE_CORPUS` names.
//! Each row is one rule and one call, made in the project `/home/dev/app`.

use std::fs;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use whodenied::call::Call;
use whodenied::denial::{Blocker, Denial};
use whodenied::settings::{Machine, MachineFiles, SettingsFile};

#[derive(Debug, Deserialize)]
struct Row {
    list: String,
    rule: String,
    source: String,
    tool: String,
    input: Map<String, Value>,
    matches: bool,
}

/// Each row of one list, with what `judge` says of it.
fn verdicts(list: &str, judge: impl Fn(&Machine, Denial, &Call) -> bool) -> Vec<(Row, bool)> {
    let corpus =
        std::env::var_os("WHODENIED_RULE_CORPUS").expect("WHODENIED_RULE_CORPUS names the corpus");
    let text = fs::read_to_string(corpus).unwrap();
    let rows = text
        .lines()
        .map(|line| serde_json::from_str::<Row>(line).unwrap())
        .filter(|row| row.list == list);
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("home/dev/app/.claude");
    fs::create_dir_all(&folder).unwrap();
    let judged = rows.map(|row| {
        let settings = json!({"permissions": {list: [row.rule]}}).to_string();
        let in_source = |source: &str| if row.source == source { settings.as_str() } else { "{}" };
        fs::write(folder.join("settings.json"), in_source("projectSettings")).unwrap();
        fs::write(folder.join("settings.local.json"), in_source("localSettings")).unwrap();
        let user =
            Some(Arc::new(SettingsFile::parse("user", in_source("userSettings").as_bytes(), None)));
        let machine = Machine::new(MachineFiles {
            user,
            root: Some(root.path().into()),
            ..MachineFiles::default()
        });
        let project = Some("/home/dev/app".into());
        let denial = Denial {
            blocker: Blocker::DenyRule,
            cwd: project.clone(),
            project,
            ..Denial::default()
        };
        let verdict = judge(
            &machine,
            denial,
            &Call { tool: row.tool.as_str().into(), input: row.input.clone() },
        );
        (row, verdict)
    });
    let verdicts: Vec<_> = judged.collect();
    assert!(!verdicts.is_empty(), "the corpus has no {list} rows");
    verdicts
}

fn assert_none<'a>(wrong: impl Iterator<Item = &'a (Row, bool)>) {
    let describe = |(row, got): &(Row, bool)| {
        format!("{} on {} {}: got {got}", row.rule, row.tool, json!(row.input))
    };
    let wrong: Vec<_> = wrong.map(describe).collect();
    assert!(wrong.is_empty(), "{} rows disagree:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
#[ignore = "needs WHODENIED_RULE_CORPUS"]
fn deny_rules_match_where_the_client_says() {
    let verdicts = verdicts("deny", |machine, mut denial, call| {
        machine.attribute(&mut denial, Some(call));
        denial.rule.is_some()
    });
    assert_none(verdicts.iter().filter(|(row, got)| row.matches != *got));
    println!("all {} deny rows agree", verdicts.len());
}

#[test]
#[ignore = "needs WHODENIED_RULE_CORPUS"]
fn no_call_is_cleared_that_the_client_would_stop() {
    let verdicts = verdicts("allow", |machine, denial, call| machine.lets_through(&denial, call));
    assert_none(verdicts.iter().filter(|(row, got)| *got && !row.matches));
    let allowed = verdicts.iter().filter(|(row, _)| row.matches).count();
    let recognised = verdicts.iter().filter(|(_, got)| *got).count();
    println!(
        "none of {} stopped calls is cleared; {recognised} of {allowed} allowed calls are",
        verdicts.len() - allowed
    );
    assert!(recognised * 10 >= allowed * 9, "a matcher that clears little proves little");
}
