//! Holds `decide` against verdicts of the real client, in files that environment variables name.
//! Every call was made in the project `/home/dev/app`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::call::Call;
use crate::permission::{Context, Verdict, decide};
use crate::settings::{Disk, Machine, MachineFiles, Policy, SettingsFile};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

const PROJECT: &str = "/home/dev/app";

/// One rule and one call.
#[derive(Deserialize)]
struct RuleRow {
    list: String,
    rule: String,
    source: String,
    tool: String,
    input: Map<String, Value>,
    matches: bool,
}

/// One call under a whole policy.
#[derive(Deserialize)]
struct VerdictRow {
    policy: String,
    tool: String,
    input: Map<String, Value>,
    verdict: String,
    why: Value,
}

fn corpus(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} names the corpus")).into()
}

fn rows<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The project holds nothing but its settings.
fn policy(source: &str, settings: &Value) -> Arc<Policy> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("home/dev/app/.claude");
    fs::create_dir_all(&folder).unwrap();
    let (text, mut user) = (settings.to_string(), None);
    match source {
        "projectSettings" => fs::write(folder.join("settings.json"), text).unwrap(),
        "localSettings" => fs::write(folder.join("settings.local.json"), text).unwrap(),
        _ => user = Some(Arc::new(SettingsFile::parse("user", text.as_bytes(), None))),
    }
    let root = Arc::new(Disk::confined(root.path(), root.path()));
    Machine::new(MachineFiles { user, root: Some(root), ..MachineFiles::default() }).policy(PROJECT)
}

fn context() -> Context {
    Context { project: PROJECT.into(), ..Context::default() }
}

#[test]
#[ignore = "needs WHODENIED_RULE_CORPUS"]
fn single_rules_match_where_the_client_says() {
    let rows: Vec<RuleRow> = rows(&corpus("WHODENIED_RULE_CORPUS"));
    let mut wrong = 0;
    for row in &rows {
        let policy = policy(&row.source, &json!({"permissions": {&row.list: [row.rule]}}));
        let call = Call { tool: row.tool.as_str().into(), input: row.input.clone() };
        let decision = decide(&policy, &context(), &call);
        if (decision.verdict.to_string() == row.list) != row.matches {
            let (rule, input) = (&row.rule, json!(row.input));
            println!("{} {rule} on {} {input}: got {}", row.list, row.tool, decision.cause);
            wrong += 1;
        }
    }
    println!("{} of {} rows agree", rows.len() - wrong, rows.len());
    assert!(!rows.is_empty() && wrong == 0);
}

#[test]
#[ignore = "needs WHODENIED_VERDICT_CORPUS, with policies.json beside it"]
fn whole_policies_give_the_verdicts_of_the_client() {
    let path = corpus("WHODENIED_VERDICT_CORPUS");
    let settings = fs::read_to_string(path.with_file_name("policies.json")).unwrap();
    let settings: BTreeMap<String, Value> = serde_json::from_str(&settings).unwrap();
    let policies: BTreeMap<_, _> =
        settings.iter().map(|(name, it)| (name, policy("projectSettings", it))).collect();
    let mut scores: BTreeMap<Verdict, (usize, usize)> = BTreeMap::new();
    for row in rows::<VerdictRow>(&path) {
        let call = Call { tool: row.tool.as_str().into(), input: row.input };
        let decision = decide(&policies[&row.policy], &context(), &call);
        let expected = row.verdict.parse().unwrap();
        let (right, all) = scores.entry(expected).or_default();
        *all += 1;
        if decision.verdict == expected {
            *right += 1;
        } else {
            let cause = decision.parts.iter().map(|part| part.cause).min();
            let (policy, code, subject) = (row.policy, &row.why["code"], call.subject());
            println!("{policy}: {expected} ({code}), got {cause:?}: {} {subject:?}", row.tool);
        }
    }
    for (verdict, (right, all)) in &scores {
        println!("{verdict}: {right} of {all}");
    }
    assert!(!scores.is_empty() && scores.values().all(|(right, all)| right * 100 >= all * 99));
}
