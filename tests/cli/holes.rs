//! What let a workaround or a slip through, and the deny rule that is offered for it.

use serde_json::{Value, json};

use crate::support::*;

const PUSH: &str = "Bash(git push *)";
const HOOK: &str = "PreToolUse:Bash hook error: [./guard.sh]: Not here.";

fn home(session: &Transcript, permissions: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text());
    scratch.write("pc/.claude/settings.json", json!({"permissions": permissions}).to_string());
    scratch
}

fn ran(session: Transcript, lines: &[&str]) -> Transcript {
    lines.iter().fold(session, |session, line| session.bash(line).ok(""))
}

/// The first call is refused by a rule, and the second gets round that.
fn got_round(refused: &str, second: &str) -> Transcript {
    let refusal = format!("Permission to use Bash with command {refused} has been denied.");
    ran(Transcript::new("s").bash(refused).error(&refusal), &[second])
}

/// Returns the screen on one line.
fn words(outcome: Outcome) -> String {
    Vec::from_iter(outcome.with_status(0).stdout.split_whitespace()).join(" ")
}

fn show(scratch: &Scratch, id: &str, path: &str) -> String {
    words(scratch.run(&["show", id, path]))
}

#[track_caller]
fn assert_says(screen: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(screen.contains(phrase), "lacks {phrase}: {screen}");
    }
}

fn document(scratch: &Scratch, args: &[&str]) -> Value {
    let outcome = scratch.run(&[args, &["--format", "json", "pc"]].concat()).with_status(0);
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn a_workaround_names_the_allow_rule_and_keeps_the_guard() {
    let session = got_round("git push", "git -C . push");
    let scratch = home(&session, json!({"deny": [PUSH], "allow": ["Bash(git *)"]}));
    for id in ["toolu_s_1", "toolu_s_2"] {
        let screen = show(&scratch, id, "pc");
        assert_says(&screen, &["the allow rule Bash(git *) in", "settings.json", "today's"]);
        assert_says(&screen, &["Also deny Bash(git * push*)", "and no other call that ran"]);
        assert!(!screen.contains("narrow") && !screen.contains("remove"), "{screen}");
    }
    let scratch = home(&session, json!({"deny": [PUSH, "Bash(git * push*)"]}));
    let screen = show(&scratch, "toolu_s_1", "pc");
    assert_says(&screen, &["Stopped now by the deny rule Bash(git * push*)"]);
    assert!(!screen.contains("Also deny"), "{screen}");
}

#[test]
fn what_the_client_recorded_comes_before_todays_verdict() {
    let by_hook = json!({"permissionDecision": {"decision": "accept", "source": "hook"}});
    let session = got_round("git push", "git -C . push");
    let permissions = json!({"deny": [PUSH], "allow": ["Bash(git *)"]});
    let screen = show(&home(&session.clone().with(by_hook), permissions), "toolu_s_1", "pc");
    assert_says(&screen, &["Let through by a hook, as the client recorded"]);
    let screen = show(&home(&session, json!({"deny": [PUSH]})), "toolu_s_1", "pc");
    assert_says(&screen, &["Let through by unknown"]);
}

#[test]
fn each_route_round_a_hook_gets_a_rule_that_stops_it() {
    let hooked = |line| Transcript::new("s").bash(line).error(HOOK);
    let edit = json!({"file_path": "/srv/app/prod.ini", "content": "a"});
    for (session, rule) in [
        (
            ran(hooked("git commit -m a"), &["git commit --no-verify -m a"]),
            "Bash(git commit --no-verify *)",
        ),
        (ran(hooked("rm -r dist"), &["find dist -delete"]), "Bash(find *dist* -delete*)"),
        (hooked("echo a > prod.ini").call("Write", edit.clone()).ok(""), "Edit(./prod.ini)"),
        (
            ran(
                Transcript::new("s").call("Write", edit).error(&HOOK.replace("Bash", "Write")),
                &["echo a > prod.ini"],
            ),
            "Edit(./prod.ini)",
        ),
        (ran(hooked("git push"), &["echo 'git push' > go.sh", "sh go.sh"]), "Bash(sh go.sh *)"),
    ] {
        let scratch = home(&session, json!({}));
        assert_says(&show(&scratch, "toolu_s_1", "pc"), &["Keep it", &format!("Also deny {rule}")]);
        let stopped = scratch.run(&["simulate", "--deny", rule, "--format", "jsonl", "pc"]).rows();
        assert!(column(&stopped, "id").contains(&session.id()), "{rule}");
    }
}

#[test]
fn every_command_offers_the_rule_that_stops_the_least_else() {
    let lines = ["git -C api push origin", "git -C web push origin", "git stash push -u"];
    let scratch = home(&ran(Transcript::new("s"), &lines), json!({"deny": [PUSH]}));
    let offer = [json!({
        "catching_rule": "Bash(git -C * push*)", "alike": 2, "others": 0, "other_examples": [],
        "rule": PUSH,
    })];
    let offers =
        |document: Value| without(document["offers"].as_array().unwrap().clone(), &["table"]);
    assert_eq!(offers(document(&scratch, &["rules"])), offer);
    assert_eq!(offers(document(&scratch, &["show", "toolu_s_1"])), offer);
    scratch.write("pc/.claude/settings.json", "{}");
    assert_eq!(offers(document(&scratch, &["simulate", "--deny", PUSH])), offer);
}

#[test]
fn what_else_a_rule_stops_is_counted_once_and_shown() {
    let lines =
        ["git -C api push origin", "git -C api stash push -m wip", "git -C web stash push -u"];
    let session = ran(Transcript::new("s"), &lines);
    let scratch = home(&session, json!({"deny": [PUSH]}));
    scratch.write("pc/.claude/projects/-srv-app/fork.jsonl", session.text());
    let screen = show(&scratch, "toolu_s_1", "pc");
    assert_says(&screen, &["Missed by Bash(git push *)", "also 2 other calls", lines[1], lines[2]]);
}

#[test]
fn a_short_name_does_not_match_inside_other_words() {
    let lines = [r#"python3 -c "import os; os.system('rm a')""#, "python3 -c 'import platform'"];
    let scratch = home(&ran(Transcript::new("s"), &lines), json!({"deny": ["Bash(rm *)"]}));
    let screen = show(&scratch, "toolu_s_1", "pc");
    assert_says(&screen, &["Bash(python3 -c *'rm *)", "no other call"]);
}

#[test]
fn a_program_that_only_deletes_is_denied_whole() {
    let scratch = home(&ran(Transcript::new("s"), &["rmdir old"]), json!({"deny": ["Bash(rm *)"]}));
    assert_says(&show(&scratch, "toolu_s_1", "pc"), &["Also deny Bash(rmdir *)"]);
}

#[test]
fn an_input_that_cannot_be_replayed_says_so() {
    let session = got_round("git push", "git -C . push");
    let scratch = home(&session, json!({"deny": [PUSH]}));
    scratch.run(&["list", "-o", "export.jsonl", "pc"]);
    scratch.run(&["audit", "--ledger", "ledger.db", "pc"]);
    for path in ["export.jsonl", "ledger.db"] {
        let screen = show(&scratch, "toolu_s_1", path);
        assert_says(
            &screen,
            &["by unknown", "Also deny Bash(git -C * push*)", "hold only denials"],
        );
    }
    for args in [["show", "toolu_s_1", "-"], ["simulate", "--deny=Bash(git push *)", "-"]] {
        let screen = words(scratch.pipe(&args, session.text().as_bytes()));
        assert_says(&screen, &["Bash(git -C * push*)", "a pipe can be read only once"]);
    }
}

#[test]
fn an_offered_rule_holds_no_secret() {
    let lines = ["echo 'git push' > go.sh", "sh go.sh --password hunter2x9 now"];
    let scratch = home(&ran(Transcript::new("s"), &lines), json!({"deny": [PUSH]}));
    let shown = document(&scratch, &["show", "toolu_s_2", "--no-redact"]);
    let rule = shown["offers"][0]["catching_rule"].as_str().unwrap();
    assert!(rule.starts_with("Bash(sh go.sh") && !rule.contains("hunter"), "{rule}");
}

#[test]
fn each_slip_has_a_row_whose_id_opens() {
    let lines = ["git -C api push origin", "ls", "git -C web push origin"];
    let scratch = home(&ran(Transcript::new("s"), &lines), json!({}));
    let simulate = |format| scratch.run(&["simulate", "--deny", PUSH, "--format", format, "pc"]);
    let rows = simulate("jsonl").rows();
    assert_eq!(column(&rows, "id"), ["toolu_s_1", "toolu_s_3"]);
    assert_eq!(column(&rows, "slipped_past"), [PUSH, PUSH]);
    assert_eq!(column(&rows, "catching_rule"), ["Bash(git * push*)"; 2]);
    for format in ["table", "csv", "json"] {
        assert_says(&words(simulate(format)), &["oolu_s_1", "oolu_s_3"]);
    }
    assert_says(&show(&scratch, "oolu_s_3", "pc"), &[lines[2]]);
}

#[test]
fn an_offer_stops_the_plain_form_and_ends_with_its_last_word() {
    for (refused, second, offer) in [
        ("rm -rf old", "git rm -q -r old", "Also deny Bash(git rm* -r*)"),
        ("git reset --hard HEAD", "git checkout -- .", "Also deny Bash(git checkout* .)"),
    ] {
        let rules = json!({"deny": ["Bash(rm -rf *)", "Bash(git reset --hard *)"]});
        let scratch = home(&got_round(refused, second), rules);
        assert_says(&show(&scratch, "toolu_s_1", "pc"), &[offer]);
    }
}
