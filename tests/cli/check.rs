//! `whodenied check`

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";
const TESTS: &str = ".claude/permission-tests.yaml";

fn project(settings: Value, tests: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SETTINGS, settings.to_string());
    if !tests.is_empty() {
        scratch.write(TESTS, tests);
    }
    scratch
}

#[track_caller]
fn rows(scratch: &Scratch, args: &[&str], status: i32) -> Vec<Value> {
    scratch.run(&[&["check", "--format", "jsonl"], args].concat()).with_status(status).rows()
}

#[track_caller]
fn tests(scratch: &Scratch, args: &[&str], status: i32) -> Vec<Value> {
    Vec::from_iter(rows(scratch, args, status).into_iter().filter(|row| row["kind"] == "test"))
}

fn guard(hook: Value) -> Value {
    json!({"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]})
}

/// Puts one of the manual's examples where the manual says that it belongs.
fn whole_file(example: &str) -> String {
    if example.starts_with('{') {
        return example.into();
    }
    if example.contains(": [") {
        return format!("{{\"permissions\": {{{example}}}}}");
    }
    let mut hook: Value = serde_json::from_str(&format!("{{{example}}}")).unwrap();
    let keys = hook.as_object_mut().unwrap();
    let matcher = keys.remove("matcher").unwrap_or("Bash".into());
    keys.insert("type".into(), "command".into());
    keys.entry("command").or_insert("vet".into());
    json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}}).to_string()
}

#[test]
fn the_manual_has_every_id_with_an_example_that_shows_it() {
    let manual = include_str!("../../docs/reference/check.md");
    let table = manual.lines().skip_while(|line| !line.starts_with("| Id |")).skip(2);
    let (scratch, mut listed) = (Scratch::new(), BTreeSet::from(["failed-test", "undecided-test"]));
    scratch.write("guard.sh", "exit 2");
    for line in table.take_while(|line| !line.is_empty()) {
        let [_, id, _, example, ..] = Vec::from_iter(line.split('`'))[..] else { panic!("{line}") };
        scratch.write(SETTINGS, whole_file(&example.replace(r"\|", "|")));
        // Windows has no mode that keeps a script from starting.
        if cfg!(unix) || id != "script-cannot-start" {
            assert_eq!(
                column(&rows(&scratch, &["--fail-on", "warning"], 1), "id"),
                [id],
                "{example}"
            );
        }
        listed.insert(id);
    }
    let sarif = scratch.run(&["check", "--format", "sarif"]).stdout;
    let sarif: Value = serde_json::from_str(&sarif).unwrap();
    let known = column(sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap(), "id");
    assert_eq!(BTreeSet::from_iter(known.iter().map(String::as_str)), listed);
}

#[test]
fn only_a_guard_that_does_not_hold_or_a_skipped_file_is_an_error() {
    let hook = json!({"type": "command", "command": "bash $PWD/vet.sh"});
    for (settings, level) in [
        (json!({"permissions": {"ask": ["Write(a)"]}}), "error"),
        (json!({"permissions": {"allow": ["Write(a)"]}}), "warning"),
        (json!({"permissions": {"denny": ["Bash"]}}), "error"),
        (json!({"permissions": {"alow": ["Bash"]}}), "warning"),
        (json!({"model": null, "permissions": {"deny": ["Read(a)", "Read(b)"]}}), "error"),
        (json!({"hooks": guard(hook.clone())}), "error"),
        (json!({"hooks": {"Stop": [{"hooks": [hook]}]}}), "warning"),
    ] {
        let found = rows(&project(settings.clone(), ""), &[], i32::from(level == "error"));
        assert_eq!(column(&found, "level"), [level], "{settings}");
    }
}

#[test]
fn a_flaw_is_placed_alike_in_each_format() {
    let scratch = Scratch::new();
    let name = "a, b/.claude/settings.json";
    scratch.write(name, "{\"permissions\":\n {\"deny\": [\"é\", \"Write(100%)\"]}}");
    let flaw = &rows(&scratch, &[name], 1)[1];
    assert_eq!(
        [&flaw["file"], &flaw["line"], &flaw["column"]],
        [&json!(name), &json!(2), &json!(17)]
    );
    assert_eq!(flaw["remedy"], "Use Edit(100%) instead.");

    let github = scratch.run(&["check", name, "--format", "github"]).with_status(1).stdout;
    let start = "::error file=a%2C b/.claude/settings.json,line=2,col=17,title=unused-pattern::";
    assert!(github.contains(&format!("\n{start}Write(100%25)%0Anever matches")), "{github}");

    scratch.run(&["check", name, "-o", "out.sarif"]).with_status(1);
    let sarif = std::fs::read(scratch.path("out.sarif")).unwrap();
    let sarif: Value = serde_json::from_slice(&sarif).unwrap();
    let place = &sarif["runs"][0]["results"][1]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "a%2C%20b/.claude/settings.json");
    assert_eq!(place["region"]["startColumn"], 17);

    for output in ["out.csv", "out.json", "out.md", "out.html", "out.xlsx"] {
        scratch.run(&["check", name, "-o", output]).with_status(1);
    }
    scratch.run(&["check", name, "-o", name]).with_status(2);
}

#[test]
fn it_reads_only_the_files_given() {
    let scratch = project(json!({}), "- {name: a, ask: [make]}");
    let allowing = json!({"permissions": {"allow": ["Bash(make *)"]}}).to_string();
    scratch.write("me/.claude/settings.json", &allowing);
    scratch.write(".claude/settings.local.json", &allowing);
    assert_eq!(column(&tests(&scratch, &[], 0), "passed"), ["true"]);
    let both = [SETTINGS, ".claude/settings.local.json"];
    assert_eq!(column(&tests(&scratch, &both, 1), "verdict"), ["allow"]);
    scratch.run(&["check", "none.json"]).with_status(2);
    Scratch::new().run(&["check"]).with_status(2);
}

#[test]
fn each_changed_file_leads_to_its_own_project() {
    let scratch =
        project(json!({"permissions": {"deny": ["WebSearch"]}}), "- {name: a, deny: [WebSearch]}");
    scratch.write("web/.claude/settings.json", "{}").write("web/.claude/hooks/vet.sh", "");
    scratch.write("web/.claude/permission-tests.yaml", "- {name: b, ask: [WebSearch]}");
    let found = tests(&scratch, &[TESTS, SETTINGS, "web/.claude/hooks/vet.sh"], 0);
    assert_eq!(column(&found, "verdict"), ["deny", "ask"]);
}

#[test]
fn a_tests_file_with_a_fault_is_refused_with_its_line() {
    for (text, line) in [
        ("# none yet\n", "line 1"),
        ("[]", "line 1"),
        ("- name: a\n  denny: [ls]", "line 2"),
        ("- name: a\n  deny: [ls]\n  deny: [pwd]", "line 3"),
        ("- name: a\n  deny: ls", "line 2"),
        ("- name: a\n  never: ['Bash(git push:*)']", "line 2: Bash(git push:*) is a rule"),
        ("- name: a\n  never: [PowerShell(del *)]", "such as PowerShell(del)"),
        ("- name: a\n  never: [Read .env]", "write Read(.env)"),
        ("- name: a\n  deny: [ls]\n- name: b", "line 3"),
        ("- name: a\n  deny: [ls]\n  mode: yolo", "line 3"),
        ("- name: a\n  deny:\n  - ls\n  - Reed(a)", "line 4"),
        ("- name: a\n  deny: [git commit -m \"a, b\"]", "line 2"),
    ] {
        let refused = project(json!({}), text).run(&["check"]).with_status(2).stderr;
        assert!(refused.contains(TESTS) && refused.contains(line), "{text}: {refused}");
        assert!(!refused.contains("DuplicateKeyPolicy"), "{refused}");
    }
}

#[test]
fn never_names_the_spelling_that_gets_through() {
    for (allow, stop, call, spelling) in [
        ("Bash(git *)", "Bash(git push --force *)", "git push --force", "git push -f"),
        ("Bash(git *)", "Bash(git push *)", "git push", "git -C . push"),
        ("Bash(podman *)", "Bash(docker *)", "docker rmi web", "podman rmi web"),
        ("Bash(sh *)", "Bash(helm *)", "helm list", "sh -c 'helm list'"),
        ("WebSearch", "Read(.env)", "Read(.env)", "cat .env"),
        ("Bash(git fetch *)", "Bash(git push *)", "git push", "-"),
    ] {
        let settings = json!({"permissions": {"allow": [allow], "ask": [stop]}});
        let scratch = project(settings, &format!("- {{name: a, never: [{call}]}}"));
        assert_eq!(
            column(&tests(&scratch, &[], i32::from(spelling != "-")), "spelling"),
            [spelling]
        );
    }
}

#[test]
fn a_test_that_is_not_certain_does_not_pass() {
    let denying = json!({"deny": ["Bash(helm *)"]});
    let prompt = guard(json!({"type": "prompt", "prompt": "Is it safe?"}));
    for (settings, test) in [
        (json!({}), "never: [Skill(ship)]"),
        (json!({}), "mode: auto, never: [helm list]"),
        (json!({"permissions": denying, "hooks": prompt}), "deny: [helm list]"),
    ] {
        let scratch = project(settings, &format!("- {{name: a, {test}}}"));
        assert_eq!(column(&tests(&scratch, &["--run-hooks"], 3), "passed"), ["-"], "{test}");
    }
}

#[test]
fn a_hook_runs_only_when_asked() {
    let command = ": >ran; read -r line; case $line in *--force*) exit 2; esac";
    let hooks = guard(json!({"type": "command", "command": command}));
    let settings = json!({"permissions": {"allow": ["Bash(git push *)"]}, "hooks": hooks});
    let scratch =
        project(settings, "- {name: a, deny: [git push --force], never: [git push --force]}");
    assert_eq!(column(&tests(&scratch, &[], 3), "id"), ["undecided-test"; 2]);
    assert!(!scratch.path("ran").exists());
    let found = tests(&scratch, &["--run-hooks"], 1);
    assert_eq!(column(&found, "passed"), ["true", "false"]);
    assert_eq!(found[1]["spelling"], "git push -f");
}

#[test]
fn no_format_shows_a_secret() {
    let hooks = guard(json!({"type": "command", "command": "./vet --token plum-tree-4471"}));
    let settings = json!({"permissions": {"allow": ["Bash(mariadb *)", "Bash(sh *)"]}});
    let tests =
        "- {name: a, never: [mysql -pplum-tree-4471 shop, sshpass -p plum-tree-4471 ssh a]}";
    for scratch in [project(settings, tests), project(json!({"hooks": hooks}), "")] {
        for format in ["table", "jsonl", "github", "sarif"] {
            let output = scratch.run(&["check", "--format", format]).with_status(1).stdout;
            assert!(!output.contains("plum-"), "{output}");
        }
    }
}

#[test]
fn a_copy_of_a_machine_lacks_no_script() {
    let hook = json!({"type": "command", "command": "$CLAUDE_PROJECT_DIR/vet.sh"});
    let scratch = Scratch::new();
    scratch.write("pc/home/kim/.claude/projects/-srv-app/s.jsonl", Transcript::denied("s").text());
    scratch.write("pc/srv/app/.claude/settings.json", json!({"hooks": guard(hook)}).to_string());
    let listed = scratch.run(&["rules", "--root", "pc", "pc/home/kim", "--fail-on", "flaw"]);
    assert!(listed.with_status(0).stdout.contains("vet.sh"));
}

#[test]
fn the_tests_may_end_in_yml_where_there_is_no_yaml() {
    let scratch = project(json!({}), "");
    scratch.write(".claude/permission-tests.yml", "- {name: a, deny: [ls]}");
    assert_eq!(tests(&scratch, &[], 1).len(), 1);
    scratch.write(TESTS, "- {name: a, allow: [ls, ls *]}");
    assert_eq!(scratch.run(&["check", "--format", "jsonl"]).rows().len(), 2);
}
