use serde_json::json;
use strum::VariantArray;

use crate::call::Call;
use crate::permission::tests::{SHOP, with_user};
use crate::permission::{Context, decide};
use crate::settings::{Changes, Mode};

#[rustfmt::skip]
const RULES: &[&str] = &[
    "Bash", "Bash(npm *)", "Bash(npm run *)", "Bash(npm run:*)", "Bash(npm run build)",
    "Bash(npm run build *)", "Bash(npm run build && make)", "Bash(python3 *)", "Bash(python3 -m *)",
    "Bash(python3 -m pytest *)", "Bash(python3 gen.py)", "Bash(ssh *)", "Bash(ssh ci uptime)",
    "Bash(make)", "Bash(make*)", "Bash(make *)", "Bash(make > log)", "Bash(find *)",
    "Bash(find . -delete)", "Edit", "Edit(src/**)", "Edit(src/*.rs)", "Edit(**)", "Read",
    "Read(//srv/**)", "Read(//srv/logs/*)", "WebFetch", "WebFetch(domain:*.a.test)",
    "WebFetch(domain:b.a.test)", "mcp__wiki", "mcp__wiki__*", "mcp__wiki__get", "Agent",
    "Agent(scout)", "Skill(ship *)", "Skill(ship)",
];

#[rustfmt::skip]
const CALLS: &[(&str, &[&str])] = &[
    ("Bash", &[
        "npm ci", "npm run", "npm run build", "npm run build -- -w", "npm run build && make",
        "python3 -m pytest -q", "python3 -m venv x", "python3 gen.py", "ssh ci uptime", "make",
        "make -j4", "make > log", "find . -delete", "echo a > src/a.rs", "cat /srv/logs/a",
    ]),
    ("Edit", &["/home/kim/shop/src/a.rs"]),
    ("Write", &["/home/kim/shop/src/deep/b.txt"]),
    ("Read", &["/srv/logs/a"]),
    ("WebFetch", &["https://b.a.test/"]),
    ("mcp__wiki__get", &["{}"]),
    ("Agent", &["scout"]),
    ("Skill", &["ship"]),
];

#[test]
fn taking_out_a_covered_rule_changes_no_verdict_in_any_mode() {
    let calls = CALLS.iter().flat_map(|(tool, subjects)| {
        subjects.iter().map(|subject| Call::from_subject(tool, subject))
    });
    let (calls, mut covered_count) = (Vec::from_iter(calls), 0);
    for pair in RULES.iter().flat_map(|one| RULES.iter().map(move |other| [one, other])) {
        let machine = with_user(json!({"permissions": {"allow": pair}}));
        let mut changes = Changes::default();
        let covered = machine.inventory().into_iter().filter(|entry| entry.covered_by.is_some());
        changes.removed = covered.map(|entry| entry.text).collect();
        if changes.removed.is_empty() || pair[0] == pair[1] {
            continue;
        }
        covered_count += 1;
        let with = machine.policy(SHOP);
        let without = with.changed(&changes);
        for &mode in Mode::VARIANTS {
            let context = Context { project: SHOP.into(), mode: Some(mode), ..Context::default() };
            for call in &calls {
                let [before, after] =
                    [&*with, &without].map(|policy| decide(policy, &context, call).verdict);
                assert_eq!(before, after, "{pair:?} in {mode} mode: {:?}", call.subject());
            }
        }
    }
    assert!(covered_count > 20, "only {covered_count} pairs have a covered rule");
}
