//! `whodenied suggest`

use serde_json::{Value, json};

use crate::rules::steady_screen;
use crate::support::*;

fn approved(session: Transcript, command: &str) -> Transcript {
    let decision = json!({"decision": "accept", "source": "user_temporary", "grantScope": "once"});
    session.bash(command).ok("").with(json!({"permissionDecision": decision}))
}

fn unanswered(session: Transcript, command: &str) -> Transcript {
    session.bash(command).error(NEEDS_APPROVAL)
}

fn home(session: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text());
    scratch
}

fn screen(scratch: &Scratch, args: &[&str]) -> String {
    let screen = scratch.run(&[&["suggest"], args].concat()).with_status(0).stdout;
    screen.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_prompt_that_is_approved_twice_gets_a_rule() {
    let commands = ["gh run view 12", "gh run view 13", "just docs", "just a && just b", "just b"];
    let session = commands.into_iter().fold(Transcript::new("s"), approved);
    let scratch = home(&session);
    scratch.write("pc/.claude/projects/-srv-app/fork.jsonl", session.text());
    let rows = scratch.run(&["suggest", "--format", "jsonl", "pc"]).with_status(0).rows();
    assert_eq!(
        [column(&rows, "rule"), column(&rows, "approved")].concat(),
        ["Bash(gh run view *)", "2"]
    );
    assert!(screen(&scratch, &["pc"]).contains("Left out: 3 approved calls"));
}

#[test]
fn a_dangerous_call_anywhere_in_the_history_drops_an_open_rule() {
    let waiting = unanswered(Transcript::new("s"), "git commit -m 'Mend the cart'");
    let earlier = Transcript::new("t").bash("git commit -m wip --no-verify").ok("");
    let allowed = |input: String| {
        let args = ["suggest", "--format", "json", "--session", "s", "-"];
        let output = Scratch::new().pipe(&args, input.as_bytes()).with_status(0).stdout;
        serde_json::from_str::<Value>(&output).unwrap()["settings"]["permissions"]["allow"].clone()
    };
    assert_eq!(allowed(waiting.text()), json!(["Bash(git commit -m *)"]));
    assert_eq!(allowed(earlier.text() + &waiting.text()), Value::Null);
}

#[test]
fn under_a_lock_the_rules_belong_in_managed_settings() {
    let scratch = home(&unanswered(Transcript::new("s"), "just docs"));
    assert!(screen(&scratch, &["pc"]).contains("fresh CI checkout"));
    scratch
        .write("pc/.claude/remote-settings.json", r#"{"allowManagedPermissionRulesOnly": true}"#);
    let screen = screen(&scratch, &["pc"]);
    assert!(screen.contains("but only from managed settings"), "{screen}");
    assert!(!screen.contains("~/.claude/settings.json"), "{screen}");
}

#[test]
fn it_says_that_no_call_waited_only_if_the_client_recorded_so() {
    let old = Transcript::new("s").bash("ls").ok("");
    let decision = json!({"decision": "accept", "source": "config", "reasonType": "mode"});
    let new = old.clone().with(json!({"permissionDecision": decision}));
    assert!(screen(&home(&new), &["pc"]).starts_with("No call waited"));
    let screen = screen(&home(&old), &["pc"]);
    assert!(!screen.contains("No call waited") && screen.contains("did not record"), "{screen}");
}

fn ran_in(mode: &str) -> Scratch {
    let session = Transcript::new("s").with(json!({"permissionMode": mode}));
    let commands = ["go test ./cart", "go test ./tax", "go test ./tax", "ls"];
    home(&commands.into_iter().fold(session, |session, command| session.bash(command).ok("")))
}

#[test]
fn an_approval_is_inferred_where_the_mode_prompts_and_the_verdict_is_ask() {
    let scratch = ran_in("acceptEdits");
    let rows = scratch.run(&["suggest", "--format", "jsonl", "pc"]).with_status(0).rows();
    let cells = ["rule", "calls", "approved", "inferred"].map(|key| column(&rows, key)).concat();
    assert_eq!(cells, ["Bash(go test *)", "3", "3", "3"]);
    let shown = screen(&scratch, &["pc"]);
    assert!(shown.contains("Approval is an inference for 3 calls"), "{shown}");
    assert!(shown.contains("as for all of these calls") && shown.contains("any code"), "{shown}");

    scratch.write("pc/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(go *)"]}}"#);
    let others = ["bypassPermissions", "auto", "dontAsk"].map(ran_in);
    for scratch in others.iter().chain([&scratch]) {
        assert!(screen(scratch, &["pc"]).contains("None is inferred"));
    }
}

#[test]
fn no_example_shows_a_secret() {
    let long = format!("SECRET_TOKEN=hunter2hunter2 ssh web {}", "x ".repeat(600));
    for command in ["just login --password hunter2hunter2", &long] {
        let scratch = home(&Transcript::new("s").bash(command).ok(""));
        for format in ["table", "json", "html"] {
            let shown = screen(&scratch, &["--format", format, "pc"]);
            assert!(shown.contains("probably waited") && !shown.contains("hunter2"), "{shown}");
        }
    }
}

#[test]
fn minimal_findings_give_no_rule_but_whole_ones_do() {
    let scratch = home(&unanswered(Transcript::new("s"), "npm install leftish"));
    scratch.run(&["collect", "--minimal", "-o", "names.jsonl", "pc"]).with_status(0);
    let shown = screen(&scratch, &["names.jsonl"]);
    assert!(shown.contains("known only by name") && !shown.contains("Bash("), "{shown}");

    let scratch = home(&unanswered(Transcript::new("s"), "just docs"));
    scratch.run(&["collect", "-o", "whole.jsonl", "pc"]).with_status(0);
    assert!(screen(&scratch, &["whole.jsonl"]).contains("Bash(just docs)"));
}

#[test]
fn the_screen() {
    let commands = ["just lint | tail -5", "gh pr view 8", "node /tmp/mend.js"];
    let session = commands.into_iter().fold(Transcript::new("s"), unanswered);
    let session = ["go test ./cart", "go test ./tax"].into_iter().fold(session, approved);
    insta::assert_snapshot!(steady_screen(&home(&session), &["suggest", "pc"]));
}

#[test]
fn the_screen_on_the_sample() {
    let laptop = sample("laptop");
    let args = ["suggest", "--root", &laptop, &laptop];
    insta::assert_snapshot!(steady_screen(&Scratch::new(), &args));
}

#[test]
fn a_rule_for_the_inferred_approvals_of_one_session_ranks_last() {
    let scratch = home(&(0..9).fold(Transcript::new("s"), |one, _| one.bash("just docs").ok("")));
    for name in ["t", "u", "v", "w"] {
        let session = Transcript::new(name).bash("just lint").ok("");
        scratch.write(&format!("pc/.claude/projects/-srv-app/{name}.jsonl"), session.text());
    }
    let rows = scratch.run(&["suggest", "--format", "jsonl", "pc"]).with_status(0).rows();
    assert_eq!(column(&rows, "rule"), ["Bash(just lint)", "Bash(just docs)"]);
}

#[test]
fn a_reason_shows_a_command_and_the_commonest_folders() {
    let long = format!("X=$(date) just {}", "a".repeat(2000));
    let commands = [&*long, "just $(cat goal)", "cat /opt/a/b.c", "cat /opt/d.c", "ls /var/log"];
    let screen = screen(&home(&commands.into_iter().fold(Transcript::new("s"), approved)), &["pc"]);
    assert!(screen.contains("unanalysable command: just $(cat goal)"), "{screen}");
    assert!(screen.contains("Most often: /opt (2), /var (1)"), "{screen}");
}
