//! `whodenied simulate`

use serde_json::{Value, json};

use crate::support::*;

const PUSH: &str = "Bash(git push *)";

fn ran(commands: &[&str]) -> Transcript {
    commands.iter().fold(Transcript::new("s"), |session, command| session.bash(command).ok(""))
}

fn home(session: &Transcript, permissions: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text());
    scratch.write("pc/.claude/settings.json", json!({"permissions": permissions}).to_string());
    scratch
}

fn simulate(scratch: &Scratch, args: &[&str]) -> Outcome {
    scratch.run(&[&["simulate", "pc"], args].concat())
}

#[track_caller]
fn rows(scratch: &Scratch, args: &[&str]) -> Vec<Value> {
    simulate(scratch, &[args, &["--format", "jsonl"]].concat()).with_status(0).rows()
}

#[track_caller]
fn document(scratch: &Scratch, args: &[&str]) -> Value {
    let outcome = simulate(scratch, &[args, &["--format", "json"]].concat()).with_status(0);
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn the_sample_laptop_under_a_new_policy() {
    let (root, home) = (sample("laptop"), sample("laptop/home/dev"));
    #[rustfmt::skip]
    let args = [
        "simulate", "--root", &root, &home, "--deny", "Bash(git commit *)",
        "--deny", "Bash(rm -rf *)", "--ask", "Edit(src/**)", "--allow", "Bash(npm run *)",
        "--deny", "Bash(terraform *)", "--format", "markdown",
    ];
    let output = Scratch::new().run(&args).with_status(0).stdout;
    insta::assert_snapshot!(output.replace("Dec 2026", "Dec"));
}

#[test]
fn rules_that_are_looked_up_give_the_answers_of_those_tried_one_by_one() {
    #[rustfmt::skip]
    let session = ran(&[
        "git  push origin", "git -C . push", "find a -delete", "cp -r secrets /tmp", "cat .ENV",
        "tar cf all.tar .", "python3 -c 'open(\".env\")'", "curl https://a.example.com/x",
        "echo Z2l0IHB1c2g= | base64 -d | sh", "pwsh -c 'kill 5'", "make   test", "npm ci > out/log",
        "c=git; $c pu\"sh\"", "gh pr merge 5", "sudo helm list", "ls",
    ]);
    let others = [
        ("Bash", json!({"command": "sleep 1", "timeout": 5})),
        ("Read", json!({"file_path": "/srv/app/secrets/key"})),
        ("Edit", json!({"file_path": "/srv/app/out/a"})),
        ("WebFetch", json!({"url": "https://A.example.com/"})),
        ("WebFetch", json!({"url": "https://docs.example.org/"})),
        ("Task", json!({"subagent_type": "Explore"})),
        ("Skill", json!({"skill": "unheard-of"})),
        ("mcp__github__merge_pull_request", json!({"pull_number": 5})),
        ("mcp__db__query", json!({})),
        ("mcp__wiki__get_page", json!({})),
    ];
    let session =
        others.into_iter().fold(session, |session, (tool, input)| session.call(tool, input).ok(""));
    #[rustfmt::skip]
    let lists = [
        ("deny", &[
            "Bash(git push *)", "Bash(rm:*)", "Read(.env)", "Read(./secrets/**)", "Bash(timeout:*)",
            "WebFetch(domain:*.example.com)", "PowerShell(Stop-Process *)", "Bash(gh pr merge *)",
            "mcp__db",
        ][..]),
        ("ask", &["Bash(* list)", "Agent(Explore)"]),
        ("allow", &[
            "Bash(make test:*)", "Bash(npm ci)", "Edit(out/**)", "mcp__wiki__get_*",
            "WebFetch(domain:docs.example.org)",
        ]),
    ];
    let scratch = home(&session, json!({}));
    let [few, many] = [0, 100].map(|unused| {
        let permissions = Value::from_iter(lists.map(|(list, rules)| {
            let unused = (0..unused).map(|number| format!("Bash(unused{number} {list})"));
            (list, Value::from_iter(rules.iter().map(|rule| rule.to_string()).chain(unused)))
        }));
        scratch.write("policy.json", json!({"permissions": permissions}).to_string());
        rows(&scratch, &["--policy", "policy.json", "--all"])
    });
    assert_eq!(few, many);
    for verdict in ["allow", "ask", "deny"] {
        assert!(column(&few, "after").iter().any(|after| after == verdict), "{verdict}");
    }
}

#[test]
fn a_row_is_a_changed_call_or_with_all_any_call() {
    let session = ran(&["ls", "git push origin"]).bash("git push -f").error(NO).bash("make");
    let scratch = home(&session, json!({"allow": ["Bash(git *)"]}));
    let changed = rows(&scratch, &["--deny", PUSH]);
    assert_eq!(column(&changed, "outcome"), ["ran", "denied"]);
    assert_eq!(
        without(changed, &["file"])[0],
        json!({
            "time": "2026-12-01T10:00:03.000Z", "tool": "Bash", "subject": "git push origin",
            "outcome": "ran", "before": "allow", "after": "deny", "cause": "deny-rule",
            "rule": PUSH, "origin": "pc", "project": "/srv/app", "session_id": "s",
            "id": "toolu_s_2", "line": 4,
        })
    );
    let all = rows(&scratch, &["--deny", PUSH, "--all"]);
    assert_eq!(column(&all, "after"), ["allow", "deny", "deny", "ask"]);
    assert_eq!(column(&all, "outcome")[3], "no-result");
    assert_eq!(rows(&scratch, &["--deny", PUSH, "--grep", "origin"]).len(), 1);
    assert_eq!(rows(&scratch, &["--deny", PUSH, "--since", "2026-12-02"]).len(), 0);
}

#[test]
fn a_call_counts_once_by_the_copy_that_has_its_result() {
    let (whole, mut cut) = (ran(&["git push"]), ran(&["git push"]));
    cut.rows.pop();
    for (first, second) in [(&whole, &cut), (&cut, &whole)] {
        let scratch = home(first, json!({}));
        scratch.write("pc/.claude/projects/-srv-app/t.jsonl", second.text());
        assert_eq!(column(&rows(&scratch, &["--deny", PUSH]), "outcome"), ["ran"]);
    }
}

#[test]
fn a_rule_is_found_however_the_line_hides_its_words() {
    let lines = ["git pu\"sh\" a", r"git pu\sh a", "cat .E'nv'", "cd api && cat notes", "ls"];
    let scratch = home(&ran(&lines), json!({}));
    let changed = rows(&scratch, &["--deny", PUSH, "--deny", "Read(.env)"]);
    assert_eq!(column(&changed, "after"), ["deny", "deny", "deny", "ask"]);
    let report = document(&scratch, &["--deny", "Read(.env)"]);
    assert_eq!(report["prompt_added"][0]["rule"], "cd, under any Read deny rule");
}

#[test]
fn a_read_rule_adds_prompts_to_xargs() {
    let scratch = home(&ran(&["ls | xargs wc -l", "ls | wc -l"]), json!({}));
    for change in [["--ask", "Read(vault/**)"], ["--deny", "Read"]] {
        let added = &document(&scratch, &change)["prompt_added"][0];
        assert_eq!(added["rule"], "xargs, under any Read deny or ask rule");
        assert_eq!(added["calls"], 1);
    }
}

#[test]
fn a_slip_is_followed_into_a_script_that_an_earlier_call_wrote() {
    let write = |session: Transcript, path: &str, content: &str| {
        session.call("Write", json!({"file_path": path, "content": content}))
    };
    let session = ran(&["cat > /tmp/go <<'END'\ngit push origin\nEND"]);
    let session = write(session, "/srv/app/ship.sh", "git push").ok("");
    let session = write(session, "/srv/app/Makefile", "out:\n\tgit push\n").ok("");
    let mut session = write(session, "/srv/app/refused.sh", "git push").error(NO);
    // The scripts are remembered from one batch of calls to the next.
    for _ in 0..300 {
        session = session.bash("ls").ok("");
    }
    let harmless = ["cat ship.sh", "sh other/ship.sh", "sh refused.sh", "make in"];
    for line in harmless.into_iter().chain(["sh /tmp/go", "make out", "./ship.sh"]) {
        session = session.bash(line).ok("");
    }
    let session = write(session, "/srv/app/ship.sh", "git status").ok("").bash("./ship.sh").ok("");

    let slips = &document(&home(&session, json!({})), &["--deny", PUSH])["slipped"];
    assert_eq!([&slips[0]["route"], &slips[0]["calls"]], [&json!("script"), &json!(3)]);
    let listed = home(&session, json!({"deny": [PUSH]})).run(&["rules", "pc", "--format", "jsonl"]);
    assert_eq!(listed.rows()[0]["slipped"], 3);
}

#[test]
fn each_change_is_put_down_to_its_rule_or_the_mode() {
    let session = ran(&["make all", "just test", "git push"]);
    let scratch = home(&session, json!({"allow": ["Bash(make *)"], "ask": [PUSH]}));
    let grounds = |args: &[&str], effect: &str| {
        column(document(&scratch, args)[effect].as_array().unwrap(), "rule")
    };
    assert_eq!(grounds(&["--without", "Bash(make *)"], "prompt_added"), ["without Bash(make *)"]);
    assert_eq!(grounds(&["--allow", "Bash(just *)"], "prompt_saved"), ["Bash(just *)"]);
    assert_eq!(grounds(&["--mode", "dontAsk"], "stopped"), [PUSH, "no rule for just test"]);
}

#[test]
fn a_policy_file_takes_the_place_of_the_managed_settings() {
    let scratch = home(&ran(&["make", "curl a", "git push"]), json!({"allow": ["Bash"]}));
    let denying = |rule: &str| json!({"permissions": {"deny": [rule]}}).to_string();
    scratch.write("root/etc/claude-code/managed-settings.json", denying("Bash(curl *)"));
    scratch.write("new.json", denying(PUSH));
    let changed = rows(&scratch, &["--root", "root", "--policy", "new.json"]);
    assert_eq!(column(&changed, "subject"), ["curl a", "git push"]);
    assert_eq!(column(&changed, "after"), ["allow", "deny"]);
    simulate(&scratch, &["--policy", "new.json", "-o", "new.json"]).with_status(2);
}

#[test]
fn a_slip_comes_with_the_rule_that_catches_it() {
    let session = ran(&["git -C api push origin"]).bash("git -C web push").error(NO);
    let scratch = home(&session, json!({}));
    let slips = document(&scratch, &["--deny", PUSH])["slipped"].as_array().unwrap().clone();
    assert_eq!(
        without(slips, &["table"]),
        [json!({
            "calls": 1, "route": "respelled", "rule": PUSH, "catching_rule": "Bash(git * push*)",
            "example": "git -C api push origin",
        })]
    );
    let mended = document(&scratch, &["--deny", PUSH, "--deny", "Bash(git * push*)"]);
    assert_eq!([&mended["totals"][0]["slipped"], &mended["totals"][0]["stopped"]], [0, 2]);
}

#[test]
fn the_replay_is_held_against_the_recorded_decisions() {
    let allowed = json!({"permissionDecision": {"decision": "accept", "source": "config"}});
    let session = ran(&["pwd", "ls"]).with(allowed.clone()).bash("make").ok("").with(allowed);
    let totals = &document(&home(&session, json!({})), &[])["totals"][0];
    assert_eq!([&totals["calls"], &totals["recorded"], &totals["agreed"]], [3, 2, 1]);
}

#[test]
fn a_gate_passes_only_if_no_call_that_ran_would_fail() {
    let session = ran(&["ls"]).bash("git push").error(NO);
    let session = session.call("Skill", json!({"skill": "ship"})).ok("");
    let scratch = home(&session, json!({}));
    scratch.write("empty.json", "{}");
    for (change, gates, status) in [
        (["--deny", PUSH], "deny,ask", 0),
        (["--policy", "empty.json"], "deny,ask", 0),
        (["--deny", "Bash(ls *)"], "deny", 1),
        (["--ask", "Bash(ls *)"], "deny", 0),
        (["--ask", "Bash(ls *)"], "ask", 1),
        (["--mode", "dontAsk"], "deny", 3),
        (["--deny", PUSH], "any", 2),
    ] {
        simulate(&scratch, &[&change[..], &["--fail-on", gates]].concat()).with_status(status);
    }
    scratch.write("export.jsonl", scratch.export(&["pc"]).stdout);
    scratch.run(&["simulate", "export.jsonl", "--deny", PUSH, "--fail-on", "deny"]).with_status(3);
}

#[test]
fn a_typo_is_never_taken_for_no_change() {
    let scratch = home(&ran(&["git push"]), json!({"allow": [PUSH]}));
    scratch.write("broken.json", "{\"permissions\":");
    for args in [
        ["--deny", "git push"],
        ["--deny", "bash(git push *)"],
        ["--deny", "Bash(git push *"],
        ["--deny", "Bsh(git push *)"],
        ["--deny", "Write(.env)"],
        ["--deny", ""],
        ["--mode", "dontask"],
        ["--without", "Bash(git push:*)"],
        ["--policy", "missing.json"],
        ["--policy", "broken.json"],
        ["--blocker", "hook"],
    ] {
        assert_eq!(simulate(&scratch, &args).with_status(2).stdout, "", "{args:?}");
    }
    let says = |rule: &str| simulate(&scratch, &["--deny", rule]).with_status(0).stdout;
    assert!(says("WebFech").contains("WebFech is no known tool"));
    assert!(says("Bash(git psuh *)").contains("No call is decided by Bash(git psuh *)"));
}

#[test]
fn secrets_are_masked_in_every_format() {
    let line = "echo plum-tree-4471 | docker login -u me --password-stdin";
    let scratch = home(&ran(&[line]), json!({}));
    for format in ["table", "markdown", "csv", "jsonl", "json", "html"] {
        let args = ["--deny", "Bash(echo *)", "--format", format];
        let output = simulate(&scratch, &args).with_status(0).stdout;
        assert!(output.contains("echo ") && !output.contains("plum-"), "{output}");
    }
}

#[test]
fn an_archive_is_replayed_under_the_settings_at_its_end() {
    let session = ran(&["ls", "git push origin"]);
    let members = vec![
        (".claude/projects/p/s.jsonl".to_owned(), session.text().into_bytes()),
        (
            ".claude/settings.json".to_owned(),
            br#"{"permissions":{"allow":["Bash(git *)"]}}"#.into(),
        ),
    ];
    let (scratch, archive) = (Scratch::new(), crate::archives::tar(&members));
    scratch.write("pc.tar", &archive);
    for (path, stdin) in [("pc.tar", &[][..]), ("-", &archive)] {
        let args = ["simulate", path, "--deny", PUSH, "--format", "jsonl"];
        let rows = scratch.pipe(&args, stdin).with_status(0).rows();
        let changes = ["subject", "before", "after"].map(|key| column(&rows, key));
        assert_eq!(changes, [["git push origin"], ["allow"], ["deny"]], "{path}");
    }
}

#[test]
fn a_stream_is_replayed_in_its_mode() {
    let input = json!({"command": "git push origin"});
    let call = json!({"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": input});
    let result = json!({"tool_use_id": "toolu_1", "type": "tool_result", "content": ""});
    let messages = [
        json!({"type": "system", "subtype": "init", "cwd": "/srv/app", "session_id": "s",
               "permissionMode": "bypassPermissions", "claude_code_version": "2.1.200"}),
        json!({"type": "assistant", "message": {"content": [call]}, "session_id": "s"}),
        json!({"type": "user", "message": {"content": [result]}, "session_id": "s"}),
        json!({"type": "result", "subtype": "success", "session_id": "s",
               "permission_denials": []}),
    ];
    let stream: String = messages.iter().map(|message| format!("{message}\n")).collect();
    let args = ["simulate", "-", "--deny", PUSH, "--fail-on", "deny", "--format", "jsonl"];
    let rows = Scratch::new().pipe(&args, stream.as_bytes()).with_status(1).rows();
    let changes = ["outcome", "before", "after"].map(|key| column(&rows, key));
    assert_eq!(changes, [["ran"], ["allow"], ["deny"]]);
}

#[test]
fn a_line_too_long_to_read_passes_a_gate_only_without_the_words_of_the_rule() {
    for (last, status) in [("git push origin", 3), ("make", 0)] {
        let scratch = home(&ran(&[&format!("{}{last}", "true; ".repeat(20_000))]), json!({}));
        simulate(&scratch, &["--deny", PUSH, "--fail-on", "deny"]).with_status(status);
    }
}

#[test]
fn a_new_rule_stops_a_call_that_only_an_unseen_grant_let_run() {
    let scratch = home(&ran(&["git push origin"]), json!({"defaultMode": "dontAsk"}));
    let output = simulate(&scratch, &["--deny", PUSH, "--fail-on", "deny"]).with_status(1).stdout;
    assert!(output.contains("would have been stopped"), "{output}");
    simulate(&scratch, &["--deny", "Bash(git * --force)", "--fail-on", "deny"]).with_status(0);
}

#[test]
fn a_call_that_ran_before_its_deny_rule_came_is_said_to_have_run() {
    let scratch = home(&ran(&["git push origin"]), json!({"deny": ["Bash(git *)"]}));
    let output = simulate(&scratch, &["--deny", PUSH]).with_status(0).stdout;
    assert!(output.contains("settings deny, of which 1 ran"), "{output}");
}

#[test]
fn a_new_rule_against_an_edit_in_plan_mode_fails_the_gate() {
    let session = Transcript::new("s").with(json!({"permissionMode": "plan"}));
    let session = session.call("Write", json!({"file_path": "db/a.sql"})).ok("");
    let args = ["--deny", "Edit(*.sql)", "--fail-on", "deny"];
    simulate(&home(&session, json!({})), &args).with_status(1);
}

const PROJECT_SETTINGS: &str = "pc/srv/app/.claude/settings.json";

/// A copy of a machine that shows all of its settings.
fn whole_machine() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("pc/home/dev/.claude/projects/p/s.jsonl", ran(&["ls"]).text());
    scratch.write("pc/etc/hosts", "").write("pc/srv/app/Makefile", "");
    scratch
}

#[test]
fn a_gate_fails_on_a_guard_that_an_edited_file_loosens() {
    let scratch = whole_machine();
    scratch.write(PROJECT_SETTINGS, r#"{"permissions": {"deny": ["Bash(dd if=*)"]}}"#);
    let gate = |edited: Value| {
        scratch.write("edited.json", edited.to_string());
        scratch.run(&[
            "simulate",
            "--project-settings",
            "edited.json",
            "--fail-on",
            "weakened",
            "pc",
        ])
    };
    gate(json!({"permissions": {"deny": ["Bash(dd *)"]}})).with_status(0);
    let said = gate(json!({"permissions": {"ask": ["Bash(dd *)"]}})).with_status(1).stderr;
    assert!(said.contains("Bash(dd if=*) of .claude/settings.json now only asks"), "{said}");
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "approve"}]}]});
    gate(json!({"permissions": {"deny": ["Bash(dd *)"]}, "hooks": hooks})).with_status(3);
    let off = json!({"permissions": {"deny": ["Bash(dd *)"]}, "disableAllHooks": true});
    assert!(gate(off).with_status(1).stderr.contains("Hooks are switched off"));
}

#[test]
fn a_gate_does_not_pass_a_file_with_a_new_dead_rule() {
    let scratch = whole_machine();
    let rules = r#"{"permissions": {"deny": ["Write(dist/**)"]}}"#;
    let args = ["simulate", "--project-settings", "edited.json", "--fail-on", "deny", "pc"];
    let said = scratch.write("edited.json", rules).run(&args).with_status(3).stderr;
    assert!(said.contains("the new rule Write(dist/**) can never match"), "{said}");
    scratch.write(PROJECT_SETTINGS, rules).run(&args).with_status(0);
}
