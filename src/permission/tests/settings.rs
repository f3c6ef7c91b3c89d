use super::*;
use crate::denial::Attribution;

const MANAGED: &str = "etc/claude-code/managed-settings.json";

fn with_managed(managed: Value, remote: Value, user: Value) -> (TempDir, Machine) {
    let root = root_with(&[(MANAGED, &managed.to_string())]);
    let (user, remote) = (Some(file("user", &user)), Some(file("remote", &remote)));
    let machine = Machine::new(MachineFiles { user, remote, ..under(&root) });
    (root, machine)
}

fn verdict(machine: &Machine, call: &str) -> Verdict {
    let denial = denial(Blocker::Unknown, call);
    decide(&machine.policy(SHOP), &Context::of(&denial), denial.detail.call.as_ref().unwrap())
        .verdict
}

#[test]
fn managed_sources_combine_as_documented() {
    let lock = |on: bool| json!({"allowManagedPermissionRulesOnly": on});
    let merged =
        json!({"managedSourcesBehavior": "merge", "allowManagedPermissionRulesOnly": false});
    let no_ls = || deny(&["Bash(ls)"]);
    for (managed, remote, user, expected) in [
        (no_ls(), json!({"wslInheritsWindowsSettings": true}), json!({}), Verdict::Deny),
        (lock(true), merged, no_ls(), Verdict::Allow),
        (lock(true), lock(false), no_ls(), Verdict::Deny),
        (json!({"policyHelper": {"path": "/opt/policy"}}), json!({}), no_ls(), Verdict::Unknown),
        (
            json!({}),
            json!({}),
            json!({"permissions": {"deny": ["Bash"], "ask": 1}}),
            Verdict::Allow,
        ),
    ] {
        let (_root, machine) = with_managed(managed.clone(), remote.clone(), user);
        assert_eq!(verdict(&machine, "Bash ls"), expected, "{managed} {remote}");
    }
}

#[test]
fn a_managed_allow_rule_can_skip_the_managed_question_about_fetches() {
    let permissions = json!({
        "ask": ["WebFetch"], "allow": ["WebFetch(domain:a.test)"],
        "webFetchAllowRulesSkipAsk": true,
    });
    let (_root, machine) = with_managed(json!({"permissions": permissions}), json!({}), json!({}));
    let verdicts = ["a", "b"].map(|it| verdict(&machine, &format!("WebFetch https://{it}.test")));
    assert_eq!(verdicts, [Verdict::Allow, Verdict::Ask]);
    assert!(machine.inventory().iter().all(|entry| entry.flaw.is_none()));
}

#[test]
fn a_user_can_switch_off_only_hooks_that_are_not_managed() {
    let hook =
        |command| json!({"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]});
    let user = json!({"hooks": hook("mine.sh"), "disableAllHooks": true});
    let (_root, machine) = with_managed(json!({"hooks": hook("corp.sh")}), json!({}), user);
    assert_eq!(attributed(&machine, denial(Blocker::Hook, "Bash ls")).hook.unwrap(), "corp.sh");
}

#[test]
fn what_the_client_announced_outranks_the_settings() {
    let machine = with_user(
        json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "new.sh"}]}]}}),
    );
    let after = |commands: &[&str]| {
        let mut denial = denial(Blocker::Hook, "Bash ls");
        let announced = commands.iter().map(|&command| ("PreToolUse".into(), command.into()));
        denial.detail.announced_hooks = announced.collect();
        attributed(&machine, denial)
    };
    let alone = after(&["old.sh"]);
    assert_eq!(
        (alone.hook.unwrap(), alone.hook_basis),
        ("old.sh".into(), Some(Attribution::Replayed))
    );
    let several = after(&["b.sh", "a.sh"]);
    assert_eq!(
        (several.hook, several.detail.candidates),
        (None, vec!["a.sh".into(), "b.sh".into()])
    );
}

#[test]
fn a_session_that_moved_has_the_settings_of_its_new_folder() {
    let root = root_with(&[("srv/ops/.claude/settings.json", &deny(&["Edit(/live)"]).to_string())]);
    let mut moved = denial(Blocker::DenyRule, "Write /srv/ops/live/a");
    moved.detail.moved_to = Some("/srv/ops".into());
    let moved = attributed(&Machine::new(under(&root)), moved);
    assert_eq!(moved.rule_basis, Some(Attribution::Replayed));
}

#[test]
fn worktrees_fold_into_their_repository() {
    let root = root_with(&[
        ("srv/fix/.git", "gitdir: ../app/.git/worktrees/fix\n"),
        ("srv/app/lib/.git", "gitdir: ../.git/modules/lib\n"),
    ]);
    let machine = Machine::new(under(&root));
    for (project, repository) in [
        ("/srv/fix/api", "/srv/app/api"),
        ("/srv/app/lib", "/srv/app/lib"),
        ("/srv/app/.claude/worktrees/x", "/srv/app"),
        ("/srv/app/.worktrees/x", "/srv/app"),
        ("/srv/app.worktrees/x", "/srv/app"),
        ("/home/kim/.claude-worktrees/app/x", "/home/kim/.claude-worktrees/app"),
        (r"D:\app\.claude\worktrees\x", r"D:\app"),
        ("/srv/worktrees", "/srv/worktrees"),
    ] {
        assert_eq!(machine.repository(project), repository);
    }
}

#[test]
fn absent_files_count_as_consulted() {
    let root = root_with(&[]);
    let machine = Machine::new(under(&root));
    machine.load_project(SHOP);
    let consulted = machine.consulted();
    for path in [MANAGED, "home/kim/shop/.claude/settings.local.json"] {
        assert!(consulted.iter().any(|name| Path::new(name.as_str()) == root.path().join(path)));
    }
}
