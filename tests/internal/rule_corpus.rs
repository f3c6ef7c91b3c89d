//! Holds `decide` against verdicts of the real client: those in `testdata/verdicts`, and larger
//! sets in files that environment variables name. Every call was made in `/home/dev/app`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::permission::{CallWords, Context, Verdict, decide};
use crate::settings::rule::List;
use crate::settings::{Changes, Disk, Machine, MachineFiles, Policy, SettingsFile};

const PROJECT: &str = "/home/dev/app";
/// These rows have a parameter that we do not know, or a verdict that may differ on Windows.
const UNDECIDED_IN_POWERSHELL: usize = 7;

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
    mode: Option<String>,
    tool: String,
    input: Map<String, Value>,
    verdict: String,
}

impl VerdictRow {
    fn call(&self) -> Call {
        Call { tool: self.tool.as_str().into(), input: self.input.clone() }
    }

    fn context(&self) -> Context {
        Context { mode: self.mode.as_ref().map(|mode| mode.parse().unwrap()), ..context() }
    }

    /// Returns our verdict, and prints it if it is not the client's.
    fn replay(&self, policies: &Policies) -> Verdict {
        let call = self.call();
        let decision = decide(&policies[&self.policy], &self.context(), &call);
        if decision.verdict.to_string() != self.verdict {
            let VerdictRow { policy, tool, verdict, .. } = self;
            let (mode, ours, subject) = (decision.mode, decision.verdict, call.subject());
            println!(
                "{policy} in {mode}: {verdict}, got {ours} ({}): {tool} {subject:?}",
                decision.reason
            );
        }
        decision.verdict
    }
}

type Policies = BTreeMap<String, Arc<Policy>>;

fn corpus(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} names the corpus")).into()
}

fn rows<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Reads the `policies.json` beside a file of calls.
fn settings_beside(calls: &Path) -> BTreeMap<String, Value> {
    serde_json::from_slice(&fs::read(calls.with_file_name("policies.json")).unwrap()).unwrap()
}

/// `files` has the settings of each source: `project`, `local`, `user` or `flag`.
fn policy(files: &Value) -> Arc<Policy> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("home/dev/app/.claude");
    fs::create_dir_all(&folder).unwrap();
    let disk = Arc::new(Disk::confined(root.path(), root.path()));
    let mut machine = MachineFiles { root: Some(disk), ..MachineFiles::default() };
    for (source, settings) in files.as_object().unwrap() {
        let text = settings.to_string();
        let file = Arc::new(SettingsFile::parse(source, text.as_bytes(), None));
        match source.as_str() {
            "project" => fs::write(folder.join("settings.json"), text).unwrap(),
            "local" => fs::write(folder.join("settings.local.json"), text).unwrap(),
            "flag" => machine.extra.push(file),
            _ => machine.user = Some(file),
        }
    }
    Machine::new(machine).policy(PROJECT)
}

fn context() -> Context {
    Context { project: PROJECT.into(), ..Context::default() }
}

fn recorded() -> (Policies, Vec<VerdictRow>) {
    let calls = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/verdicts/calls.jsonl");
    let policies = settings_beside(&calls).into_iter().map(|(name, files)| (name, policy(&files)));
    (policies.collect(), rows(&calls))
}

#[test]
fn every_recorded_verdict_is_the_clients() {
    let (policies, rows) = recorded();
    let (mut wrong, mut undecided) = (0, 0);
    for row in &rows {
        match row.replay(&policies) {
            Verdict::Unknown if row.tool == "PowerShell" => undecided += 1,
            verdict => wrong += usize::from(verdict.to_string() != row.verdict),
        }
    }
    assert_eq!((wrong, undecided), (0, UNDECIDED_IN_POWERSHELL));
}

/// Each rule of each policy is taken out in turn, and held against the calls of all policies.
#[test]
fn a_rule_that_the_prefilter_rules_out_changes_no_verdict() {
    let (policies, rows) = recorded();
    let mut ruled_out = 0;
    for policy in policies.values() {
        let lists = [List::Deny, List::Ask, List::Allow].into_iter();
        for (_, rule) in lists.flat_map(|list| policy.rules(list)) {
            let mut changes = Changes::default();
            changes.removed.push(rule.text.clone());
            let without = policy.changed(&changes);
            for row in &rows {
                let (call, context) = (row.call(), row.context());
                if !CallWords::new(policy, &context, &call).may_meet(rule) {
                    let verdicts =
                        [policy, &without].map(|policy| decide(policy, &context, &call).verdict);
                    assert_eq!(verdicts[0], verdicts[1], "{} on {:?}", rule.text, call.subject());
                    ruled_out += 1;
                }
            }
        }
    }
    assert!(ruled_out > rows.len());
}

#[test]
#[ignore = "needs WHODENIED_RULE_CORPUS"]
fn single_rules_match_where_the_client_says() {
    let rows: Vec<RuleRow> = rows(&corpus("WHODENIED_RULE_CORPUS"));
    let mut wrong = 0;
    for row in &rows {
        let source = row.source.trim_end_matches("Settings");
        let policy = policy(&json!({source: {"permissions": {&row.list: [row.rule]}}}));
        let call = Call { tool: row.tool.as_str().into(), input: row.input.clone() };
        let decision = decide(&policy, &context(), &call);
        if (decision.verdict.to_string() == row.list) != row.matches {
            let (rule, input) = (&row.rule, json!(row.input));
            println!("{} {rule} on {} {input}: got {}", row.list, row.tool, decision.reason);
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
    let settings = settings_beside(&path).into_iter();
    let policies = settings.map(|(name, file)| (name, policy(&json!({"project": file})))).collect();
    let mut scores: BTreeMap<Verdict, (usize, usize)> = BTreeMap::new();
    for row in rows::<VerdictRow>(&path) {
        let expected = row.verdict.parse().unwrap();
        let (right, all) = scores.entry(expected).or_default();
        *all += 1;
        *right += usize::from(row.replay(&policies) == expected);
    }
    for (verdict, (right, all)) in &scores {
        println!("{verdict}: {right} of {all}");
    }
    assert!(!scores.is_empty() && scores.values().all(|(right, all)| right * 100 >= all * 99));
}
