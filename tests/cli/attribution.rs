//! Which rule or hook is named, and how firmly.

use serde_json::{Value, json};

use crate::support::*;

const CONFIG: &str = "pc/home/kim/.claude";
const REFUSAL: &str = "PreToolUse:Bash hook error: Not today.";

fn hooks(command: &str) -> Value {
    json!({"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]})
}

fn machine(transcript: Transcript, user: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(&format!("{CONFIG}/projects/-srv-app/s.jsonl"), transcript.text());
    scratch.write(&format!("{CONFIG}/settings.json"), user.to_string());
    scratch.write("pc/srv/app/.claude/settings.json", "{}");
    scratch
}

fn hooked(user: Value) -> Scratch {
    machine(Transcript::new("s").bash("just ship").error(REFUSAL), user)
}

fn reading(path: &str) -> Transcript {
    let refusal = format!("Permission to read {path} has been denied.");
    Transcript::new("s").call("Read", json!({"file_path": path})).error(&refusal)
}

fn in_folder(cwd: &str, mut transcript: Transcript) -> Transcript {
    transcript.rows.iter_mut().for_each(|row| row["cwd"] = cwd.into());
    transcript
}

/// Returns the rule or hook of the only denial, and then its basis.
#[track_caller]
fn named(scratch: &Scratch, field: &str, args: &[&str]) -> String {
    let rows = scratch.list(&[args, &[CONFIG]].concat());
    [column(&rows, field), column(&rows, &format!("{field}_basis"))].concat().join(" ")
}

const ROOT: &[&str] = &["--root", "pc"];

fn install_plugin(scratch: &Scratch, file: &str, content: Value) {
    let path = "/home/kim/.claude/plugins/cache/shop/gate/2";
    let list = json!({"version": 2, "plugins": {"gate@shop": [{"installPath": path}]}});
    scratch.write(&format!("{CONFIG}/plugins/installed_plugins.json"), list.to_string());
    scratch.write(&format!("pc{path}/{file}"), content.to_string());
}

#[test]
fn a_lone_hook_is_named_with_its_arguments_and_is_in_doubt_without_its_project() {
    let hook = json!({"type": "command", "command": "node", "args": ["vet.js", "-q"]});
    let scratch = hooked(json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}));
    assert_eq!(named(&scratch, "hook", &[]), "node vet.js -q replayed");
    std::fs::remove_dir_all(scratch.path("pc/srv")).unwrap();
    assert_eq!(named(&scratch, "hook", &[]), "node vet.js -q uncertain");
}

#[test]
fn a_settings_hook_is_not_blamed_beside_a_plugin_that_may_have_one() {
    let scratch = hooked(json!({"hooks": hooks("log.sh"), "enabledPlugins": {"gate@shop": true}}));
    assert_eq!(named(&scratch, "hook", ROOT), "- -");
    install_plugin(&scratch, ".claude-plugin/plugin.json", json!({"name": "gate"}));
    assert_eq!(named(&scratch, "hook", ROOT), "log.sh replayed");
    install_plugin(&scratch, "hooks/hooks.json", json!({"hooks": hooks("gate.sh")}));
    assert_eq!(named(&scratch, "hook", ROOT), "- -");
    let shown = scratch.run(&["show", "toolu_s_1", "--root", "pc", CONFIG]).stdout;
    assert!(shown.contains("gate.sh") && shown.contains("log.sh"), "{shown}");
}

#[test]
fn a_plugin_hook_is_found_through_the_manifest_and_counts_only_while_enabled() {
    for (enabled, expected) in [(true, "gate.sh replayed"), (false, "- -")] {
        let scratch = hooked(json!({"enabledPlugins": {"gate@shop": enabled}}));
        install_plugin(&scratch, ".claude-plugin/plugin.json", json!({"hooks": ["./more.json"]}));
        install_plugin(&scratch, "more.json", json!({"hooks": hooks("gate.sh")}));
        assert_eq!(named(&scratch, "hook", ROOT), expected);
    }
}

#[test]
fn a_plugin_hook_that_the_client_named_is_one_row_of_rules() {
    let refusal = "PreToolUse:Bash hook error: [/opt/gate/vet.sh]: Not today.";
    let transcript = Transcript::new("s").bash("just ship").error(refusal);
    let scratch = machine(transcript, json!({"enabledPlugins": {"gate@shop": true}}));
    let written = "${CLAUDE_PLUGIN_ROOT}/vet.sh";
    install_plugin(&scratch, "hooks/hooks.json", json!({"hooks": hooks(written)}));
    assert_eq!(named(&scratch, "hook", ROOT), "/opt/gate/vet.sh recorded");
    let rows = scratch.run(&["rules", "--format", "jsonl", CONFIG]).rows();
    assert_eq!([column(&rows, "rule"), column(&rows, "hits")].concat(), [written, "1"]);
}

#[test]
fn a_skill_hook_may_run_anywhere_and_an_agent_hook_only_in_its_agent() {
    let markdown = "---\nname: careful\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n\
                    \x20       - type: command\n          command: careful.sh\n---\nTake care.\n";
    let scratch = hooked(json!({}));
    scratch.write("pc/srv/app/.claude/agents/careful.md", markdown);
    assert_eq!(named(&scratch, "hook", ROOT), "- -");
    scratch.write("pc/srv/app/.claude/skills/careful/SKILL.md", markdown);
    assert_eq!(named(&scratch, "hook", ROOT), "careful.sh replayed");
    scratch.write(&format!("{CONFIG}/skills/odd/SKILL.md"), "---\nhooks: [\n---\n");
    assert_eq!(named(&scratch, "hook", ROOT), "- -");
}

#[test]
fn a_rule_under_the_home_is_found_wherever_the_project_is() {
    for project in ["/srv/app", "/w/app", "/home/shared/app"] {
        let transcript = in_folder(project, reading("/home/kim/.aws/config"));
        let scratch = machine(transcript, json!({"permissions": {"deny": ["Read(~/.aws/**)"]}}));
        for args in [ROOT, &[]] {
            assert!(named(&scratch, "rule", args).starts_with("Read(~/.aws/**) "), "{project}");
        }
    }
}

#[test]
fn one_slash_in_a_settings_flag_starts_at_that_file() {
    for (path, expected) in
        [("/opt/ci/vault/a", "Read(/vault) replayed"), ("/srv/app/vault/a", "- -")]
    {
        let scratch = machine(reading(path), json!({}));
        scratch.write("pc/opt/ci/job.json", r#"{"permissions": {"deny": ["Read(/vault)"]}}"#);
        let args = ["--root", "pc", "--settings", "pc/opt/ci/job.json"];
        assert_eq!(named(&scratch, "rule", &args), expected);
    }
}

#[test]
fn a_worktree_that_is_gone_had_the_rules_of_its_repository() {
    let tree = "/srv/app/.claude/worktrees/fix";
    let scratch = machine(in_folder(tree, reading(&format!("{tree}/vault/a"))), json!({}));
    let settings = r#"{"permissions": {"deny": ["Read(/vault)"]}}"#;
    scratch.write("pc/srv/app/.claude/settings.json", settings);
    assert_eq!(named(&scratch, "rule", ROOT), "Read(/vault) uncertain");
}

#[cfg(unix)]
#[test]
fn only_the_own_home_may_link_its_settings_to_anywhere() {
    let scratch = Scratch::new();
    for folder in ["outside", "pc/dotfiles"] {
        scratch.write(&format!("{folder}/s.json"), r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#);
    }
    for (home, target, status, rule) in [
        ("pc/home/ann", "pc/dotfiles", 0, "Bash(rm *)"),
        ("pc/home/bob", "outside", 3, "-"),
        ("me", "outside", 0, "Bash(rm *)"),
    ] {
        let config = format!("{home}/.claude");
        scratch.write(&format!("{config}/projects/p/s.jsonl"), Transcript::denied("s").text());
        let (file, link) = (format!("{target}/s.json"), format!("{config}/settings.json"));
        std::os::unix::fs::symlink(scratch.path(&file), scratch.path(&link)).unwrap();
        assert_eq!(column(&scratch.export(&[&config]).with_status(status).rows(), "rule"), [rule]);
    }
}
