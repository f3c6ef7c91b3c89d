use super::*;
use crate::denial::{Attribution, Basis};

const NO_HELM: &str = r#"{"permissions": {"deny": [
    7,
    "Bash(helm:*)"
]}}"#;
const PROJECT_FILE: &str = "home/kim/shop/.claude/settings.json";

fn helm() -> Denial {
    denial(Blocker::DenyRule, "Bash helm list")
}

fn source_and_basis(files: MachineFiles, denial: Denial) -> Option<(String, Attribution)> {
    let denial = attributed(&Machine::new(files), denial);
    denial.rule.and(denial.rule_source.map(|source| source.to_string()).zip(denial.rule_basis))
}

#[test]
fn a_rule_is_named_with_its_file_and_line() {
    let root = root_with(&[(PROJECT_FILE, NO_HELM)]);
    let denial = attributed(&Machine::new(under(&root)), helm());
    assert_eq!((denial.rule.as_deref(), denial.detail.rule_line), (Some("Bash(helm:*)"), Some(3)));
    assert_eq!(denial.rule_file.as_deref(), root.path().join(PROJECT_FILE).to_str());
    assert_eq!(denial.rule_basis, Some(Attribution::Replayed));
}

#[test]
fn rivals_and_gaps_make_it_uncertain_unless_the_source_was_recorded() {
    let root = root_with(&[(PROJECT_FILE, NO_HELM)]);
    let user_only = || MachineFiles {
        user: Some(file("user", &deny(&["Bash(helm *)"]))),
        ..MachineFiles::default()
    };
    let both = || MachineFiles { root: copy_at(root.path()), ..user_only() };
    let from = |source: &str| Denial { rule_source: Some(source.into()), ..helm() };
    assert_eq!(
        source_and_basis(user_only(), helm()),
        Some(("userSettings".into(), Attribution::Uncertain))
    );
    assert_eq!(
        source_and_basis(both(), helm()),
        Some(("projectSettings".into(), Attribution::Uncertain))
    );
    assert_eq!(
        source_and_basis(both(), from("userSettings")),
        Some(("userSettings".into(), Attribution::Replayed))
    );
    assert_eq!(source_and_basis(both(), from("cliArg")), None);
    let policy = MachineFiles { extra: vec![file("policy", &deny(&["Bash"]))], ..both() };
    assert_eq!(
        source_and_basis(policy, from("policySettings")),
        Some(("policySettings".into(), Attribution::Replayed))
    );
}

#[test]
fn managed_settings_can_silence_other_files() {
    let only_managed = (
        "etc/claude-code/managed-settings.d/10-lock.json",
        r#"{"allowManagedPermissionRulesOnly": true}"#,
    );
    assert_eq!(
        source_and_basis(under(&root_with(&[(PROJECT_FILE, NO_HELM), only_managed])), helm()),
        None
    );

    let root =
        root_with(&[("Library/Application Support/ClaudeCode/managed-settings.json", NO_HELM)]);
    let counts_beside = |remote| {
        source_and_basis(
            MachineFiles { remote: Some(file("remote", &remote)), ..under(&root) },
            helm(),
        )
        .is_some()
    };
    assert!(counts_beside(json!({})));
    assert!(counts_beside(json!({"managedSourcesBehavior": "merge"})));
    assert!(!counts_beside(json!({"model": "any"})));
}

#[test]
fn local_settings_are_found_at_the_main_checkout_and_on_windows() {
    let root = root_with(&[
        ("srv/main/.claude/settings.local.json", NO_HELM),
        ("srv/branch/.git", "gitdir: /srv/main/.git/worktrees/branch\n"),
        ("Users/kim/shop/.claude/settings.local.json", NO_HELM),
    ]);
    for project in ["/srv/branch/api", r"C:\Users\kim\shop"] {
        assert_eq!(
            source_and_basis(under(&root), in_project(project, helm())).unwrap().0,
            "localSettings"
        );
    }
}

#[test]
fn the_config_folder_tells_the_home() {
    let root = root_with(&[("data/kim/.claude/settings.json", "{}")]);
    let user = Some(file("user", &deny(&["Read(~/.aws/**)"])));
    let files = MachineFiles {
        user,
        config: Some(ConfigFolder {
            name: format!("{}/data/kim/.claude/", root.path().display()),
            files: None,
        }),
        ..under(&root)
    };
    assert!(
        source_and_basis(
            files,
            in_project("/srv", denial(Blocker::DenyRule, "Read /data/kim/.aws/key"))
        )
        .is_some()
    );
}

#[test]
fn nothing_is_read_from_outside_the_root() {
    let outer = root_with(&[("own/.claude/settings.json", NO_HELM), ("copy/empty", "")]);
    let files =
        || MachineFiles { root: copy_at(&outer.path().join("copy")), ..MachineFiles::default() };
    for project in ["/../own", "../own", r"C:\..\own"] {
        assert_eq!(source_and_basis(files(), in_project(project, helm())), None);
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(outer.path().join("own"), outer.path().join("copy/link"))
            .unwrap();
        assert_eq!(source_and_basis(files(), in_project("/link", helm())), None);
    }
}

#[test]
fn a_broken_file_is_named_and_the_rest_goes_on() {
    let root = root_with(&[
        (PROJECT_FILE, "{\"permissions\":"),
        ("home/kim/shop/.claude/settings.local.json", NO_HELM),
    ]);
    let machine = Machine::new(under(&root));
    assert!(machine.files().is_empty());
    assert_eq!(attributed(&machine, helm()).rule_basis, Some(Attribution::Uncertain));
    let problems: Vec<_> =
        machine.files().iter().map(|(source, file)| (*source, file.problem.is_some())).collect();
    assert_eq!(problems, [("projectSettings", true), ("localSettings", false)]);
    assert!(SettingsFile::read(root.path()).unwrap().problem.is_some());
    assert!(SettingsFile::read(&root.path().join("absent")).is_none());
    assert!(SettingsFile::parse("huge", &vec![b' '; 5 << 20], None).problem.is_some());
}

#[test]
fn byte_order_marks_and_utf16_are_read() {
    let marked = format!("\u{feff}{NO_HELM}");
    for bytes in [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()] {
        assert_eq!(SettingsFile::parse("user", &bytes, None).rules[0].line, Some(3));
    }
}

#[test]
fn ask_rules_are_named_for_the_prompts_they_caused() {
    let machine = with_user(json!({"permissions": {"ask": ["Bash(helm:*)"]}}));
    let named = |blocker, cause, code: Option<&str>| {
        let denial = attributed(
            &machine,
            Denial { blocker, cause, reason_code: code.map(Into::into), ..helm() },
        );
        denial.rule.and(denial.cause)
    };
    assert_eq!(
        named(Blocker::UnansweredPrompt, Some(Cause::NoAllowRule), None),
        Some(Cause::AskRule)
    );
    assert_eq!(named(Blocker::UserRejected, None, Some("rule:userSettings")), Some(Cause::AskRule));
    assert_eq!(
        named(Blocker::PermissionMode, Some(Cause::DontAsk), Some("mode:dontAsk")),
        Some(Cause::DontAsk)
    );
    assert_eq!(named(Blocker::UnansweredPrompt, None, Some("bashMiss:no-rule-match")), None);
    assert_eq!(named(Blocker::UnansweredPrompt, None, Some("rule:cliArg")), None);
    assert_eq!(named(Blocker::UnansweredPrompt, Some(Cause::HookAsked), None), None);
    assert_eq!(named(Blocker::PermissionMode, Some(Cause::Plan), None), None);
}

#[test]
fn a_missing_tool_is_a_denial_only_if_a_bare_rule_removes_it() {
    let machine = with_user(deny(&["Web*", "Read", "Bash(helm:*)"]));
    let missing = |call| {
        attributed(
            &machine,
            Denial { cause: Some(Cause::ToolRemoved), ..denial(Blocker::Unknown, call) },
        )
    };
    let search = missing("WebSearch cats");
    assert_eq!(
        (search.blocker, search.basis, search.rule.as_deref()),
        (Blocker::DenyRule, Basis::Settings, Some("Web*"))
    );
    assert_eq!(
        [missing("Bash helm list").blocker, missing("Edit a").blocker],
        [Blocker::Unknown; 2]
    );
}

#[test]
fn a_recorded_rule_is_found_under_its_old_name() {
    let recorded = Denial {
        rule: Some("Agent(auditor)".into()),
        rule_basis: Some(Attribution::Recorded),
        ..denial(Blocker::DenyRule, "Agent auditor")
    };
    let denial = attributed(&with_user(deny(&["Task(auditor)"])), recorded);
    assert_eq!(
        (denial.rule.as_deref(), denial.rule_file.as_deref()),
        (Some("Task(auditor)"), Some("user"))
    );
    assert_eq!(denial.rule_basis, Some(Attribution::Recorded));
}

#[test]
fn a_hook_is_named_when_exactly_one_fits() {
    let machine = with_user(json!({"hooks": {
        "PreToolUse": [
            {"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "frozen.sh"}]},
            {"matcher": "^mcp__.*__post", "hooks": [
                {"type": "http", "url": "http://localhost/vet"},
            ]},
            {"matcher": "Bash", "hooks": [
                {"type": "command", "command": "git.sh", "if": "Bash(git *)"},
                {"type": "command", "command": "helm.sh", "if": "Bash(helm *)"},
            ]},
        ],
        "Stop": [{"hooks": [{"type": "command", "command": "tests.sh"}]}],
    }}));
    let hook = |call| attributed(&machine, denial(Blocker::Hook, call)).hook;
    assert_eq!(hook("Write a").as_deref(), Some("frozen.sh"));
    assert_eq!(hook("mcp__chat__post_message {}").as_deref(), Some("http://localhost/vet"));
    assert_eq!(hook("Bash cd ops && helm list").as_deref(), Some("helm.sh"));
    assert_eq!(
        [hook("Bash git pull && helm list"), hook("Bash $what list"), hook("NotebookEdit a")],
        [None, None, None]
    );
    let turn_end =
        attributed(&machine, Denial { blocker: Blocker::HookReview, ..Denial::default() });
    assert_eq!(
        (turn_end.hook.as_deref(), turn_end.hook_event.as_deref()),
        (Some("tests.sh"), Some("Stop"))
    );
}
