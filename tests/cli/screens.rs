//! What the commands without a snapshot beside their other tests print.

use crate::audit::{audit, with_one_denial};
use crate::reports::timeless;
use crate::support::*;

fn printed(outcome: Outcome) -> String {
    let outcome = outcome.with_status(0);
    outcome.stdout + &outcome.stderr
}

#[test]
fn reconcile() {
    let args = ["reconcile", &sample("laptop"), &sample("channels")];
    insta::assert_snapshot!(printed(Scratch::new().run(&args)).replace("Dec 2026", "Dec"));
}

#[test]
fn origins() {
    let args = ["--by", "origin", &sample("laptop")];
    insta::assert_snapshot!(timeless(&printed(Scratch::new().run(&args))));
}

#[test]
fn a_stuck_loop() {
    let stuck = (0..6).fold(Transcript::new("s"), |it, _| it.bash("make").error(NEEDS_APPROVAL));
    let outcome = Scratch::new().write(SESSION, stuck.text()).run(&["pc"]);
    insta::assert_snapshot!(timeless(&printed(outcome)));
}

#[test]
fn collect() {
    let (scratch, laptop) = (Scratch::new(), sample("laptop"));
    let pack = |file| printed(scratch.run(&["collect", "--origin", "pc7", "-o", file, &laptop]));
    insta::assert_snapshot!(["pc7.tgz", "pc7.jsonl"].map(pack).join("\n"));
}

#[test]
fn forget() {
    let scratch = with_one_denial();
    audit(&scratch, &["pc"]).with_status(0);
    let forget = |more: &[&str]| {
        let args = [&["forget", "--ledger", "ledger.db", "--origin", "pc"], more].concat();
        printed(scratch.run(&args))
    };
    insta::assert_snapshot!([forget(&["--dry-run"]), forget(&[])].join("\n"));
}

#[test]
fn hook() {
    let scratch = Scratch::new();
    let input = r#"{"hook_event_name":"PermissionDenied","tool_name":"Bash","reason":"[Risky]"}"#;
    let answer = printed(scratch.pipe(&["hook", "--retry", "--log", "log"], input.as_bytes()));
    let log = std::fs::read_to_string(scratch.path("log")).unwrap();
    let line: serde_json::Value = serde_json::from_str(&log).unwrap();
    insta::assert_snapshot!(answer + &log.replace(line["timestamp"].as_str().unwrap(), "TIME"));
}

#[test]
fn help() {
    let text = printed(Scratch::new().run(&["--help"]));
    insta::assert_snapshot!(text.replace("whodenied.exe", "whodenied"));
}

/// A library makes the rest from the same texts as the help.
#[test]
fn the_outline_of_the_man_page() {
    let page = printed(Scratch::new().run(&["man"]));
    let headings: Vec<&str> = page.lines().filter(|line| line.starts_with(".S")).collect();
    insta::assert_snapshot!(headings.join("\n"));
}

#[test]
fn the_commands_that_a_shell_completes() {
    let script = printed(Scratch::new().run(&["completions", "fish"]));
    let commands = script.lines().filter_map(|line| line.split_once("needs_command\" -a "));
    insta::assert_snapshot!(commands.map(|(_, rest)| rest).collect::<Vec<_>>().join("\n"));
}
