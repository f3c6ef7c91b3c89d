//! The default report, `--by`, `list` and `show`, as a terminal shows them.

use serde_json::{Value, json};

use crate::support::*;

const GROUPINGS: [&str; 13] = [
    "origin",
    "rule",
    "hook",
    "cause",
    "tool",
    "mode",
    "project",
    "repository",
    "session",
    "version",
    "day",
    "week",
    "month",
];

fn on_sample(args: &[&str]) -> String {
    let laptop = sample("laptop");
    let args = [args, &["--timezone", "UTC", "--root", &laptop, &laptop]].concat();
    Scratch::new().run(&args).with_status(0).stdout.replace(&laptop, "LAPTOP")
}

/// A date gains its year as it ages, and the columns move with that.
pub(crate) fn timeless(text: &str) -> String {
    let line = |line: &str| {
        let line = line.replace("Dec 2026", "Dec").replace('█', "");
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn run(transcript: &Transcript, args: &[&str]) -> Outcome {
    Scratch::new().write(SESSION, transcript.text()).run(&[args, &["pc"]].concat()).with_status(0)
}

fn refused_by_hook(transcript: Transcript, command: &str, words: &str) -> Transcript {
    transcript.bash(command).error(&format!("PreToolUse:Bash hook error: [bin/gate.sh]: {words}"))
}

#[test]
fn the_default_report_is_one_screen_that_ends_with_a_command() {
    let text = on_sample(&[]);
    assert!(text.lines().count() <= 60, "{text}");
    insta::assert_snapshot!(text.replace("Dec 2026", "Dec"));
}

#[test]
fn a_table_by_week_has_rates() {
    insta::assert_snapshot!(timeless(&on_sample(&["--by", "week"])));
}

#[test]
fn a_list_has_a_row_for_each_denial() {
    insta::assert_snapshot!(on_sample(&["list"]).replace("Dec 2026", "Dec"));
}

#[test]
fn show_answers_first() {
    let export = on_sample(&["list", "--format", "jsonl"]);
    let args = ["show", "YBihyR", "--timezone", "UTC", "-"];
    insta::assert_snapshot!(Scratch::new().pipe(&args, export.as_bytes()).with_status(0).stdout);
}

#[test]
fn many_reasons_are_cut_to_fit_and_still_add_up() {
    let mut transcript = Transcript::new("s");
    for letter in 'a'..='z' {
        let (command, words) =
            (format!("tool{letter}"), format!("Leave {letter} alone. ").repeat(9));
        transcript = refused_by_hook(transcript, &command, &words).bash(&command).error(NO);
        transcript = transcript.bash(&command).error(NEEDS_APPROVAL).bash(&command).error(DENIED);
    }
    let text = run(&transcript, &[]).stdout;
    assert!(text.starts_with("104 calls denied") && text.lines().count() <= 60, "{text}");
    let calls = |line: &str| {
        let line = line.split_once(" more rows with ").map_or(line, |(_, rest)| rest);
        line.split_whitespace().next()?.parse::<u64>().ok()
    };
    assert_eq!(text.lines().skip(1).filter_map(calls).sum::<u64>(), 104, "{text}");
    assert!(run(&transcript, &["--top", "0"]).stdout.matches("gate.sh").count() == 26);
}

#[test]
fn a_hook_is_grouped_by_its_words_and_the_refused_part_is_named() {
    let mut transcript = Transcript::new("s");
    for (file, lines) in [("a/one.rs", 310), ("b/two.rs", 4000)] {
        let command = format!("git add {file} && git commit -m wip");
        transcript = refused_by_hook(transcript, &command, &format!("{file} has {lines} lines."));
    }
    transcript = refused_by_hook(transcript, "mise run test:ci", "Not on battery.");
    let text = timeless(&run(&transcript, &[]).stdout);
    assert!(text.contains("2 gate.sh: b/two.rs has 4000 lines. git commit"), "{text}");
    assert!(text.contains("1 gate.sh: Not on battery. mise run test:ci"), "{text}");
}

/// Each message sends `together` calls, and costs 1,000 tokens.
fn stuck(messages: usize, together: usize) -> Transcript {
    let mut transcript = Transcript::new("s");
    for number in 0..messages * together {
        transcript = transcript.bash("make all");
        let message = &mut transcript.rows.last_mut().unwrap()["message"];
        message["id"] = json!(format!("msg_{}", number / together));
        message["usage"] =
            json!({"input_tokens": 10, "cache_read_input_tokens": 900, "output_tokens": 90});
        transcript = transcript.error(NEEDS_APPROVAL);
    }
    transcript
}

#[test]
fn a_stuck_loop_is_one_finding_that_counts_each_message_once() {
    let loops = |transcript: &Transcript| {
        let text = run(transcript, &["--format", "json"]).stdout;
        serde_json::from_str::<Value>(&text).unwrap()["loops"].clone()
    };
    let found = loops(&stuck(6, 2));
    assert_eq!(found.as_array().unwrap().len(), 1);
    assert_eq!(["calls", "seconds", "tokens"].map(|key| &found[0][key]), [12, 22, 6000]);
    assert_eq!([loops(&stuck(4, 1)), loops(&stuck(1, 8))], [Value::Null, Value::Null]);
    assert!(run(&stuck(6, 1), &[]).stdout.ends_with("\nwhodenied suggest pc\n"));
}

#[test]
fn the_next_command_quotes_its_paths() {
    let scratch = Scratch::new();
    scratch.write(&SESSION.replacen("pc", "Ann's pc", 1), Transcript::denied("s").text());
    let text = scratch.run(&["Ann's pc"]).stdout;
    assert!(text.ends_with("\nwhodenied show lu_s_1 \"Ann's pc\"\n"), "{text}");
}

#[test]
fn each_grouping_adds_up_to_the_headline() {
    for by in GROUPINGS {
        let text = on_sample(&["--by", by, "--format", "jsonl"]);
        let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let sum = |key| rows.clone().map(|row| row[key].as_u64().unwrap()).sum::<u64>();
        assert_eq!([sum("calls"), sum("uncounted")], [23, 3], "{by}");
    }
}

#[test]
fn a_rate_counts_each_call_once_and_never_those_of_other_inputs() {
    let ran = |it: Transcript, command| it.bash(command).ok("");
    let transcript = ["ls", "pwd", "id"].into_iter().fold(Transcript::denied("s"), ran);
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.text()).write("copy.jsonl", transcript.text());
    scratch.write("export.jsonl", format!("{}\n", Transcript::denied("other").list()[0]));
    let figures = |by, paths: &[&str]| {
        let rows = scratch.run(&[&["--by", by, "--format", "jsonl"], paths].concat()).rows();
        ["calls", "all_calls", "per_1000"].map(|key| column(&rows, key).join(" "))
    };
    // The copy is an origin of its own, which has a row.
    for by in GROUPINGS.into_iter().filter(|&by| by != "origin") {
        assert_eq!(figures(by, &["pc", "copy.jsonl"]), ["1", "4", "250.0"], "{by}");
    }
    assert_eq!(figures("month", &["export.jsonl"]), ["1", "-", "-"]);
    assert_eq!(figures("month", &["pc", "export.jsonl"]), ["2", "4", "250.0"]);
    assert_eq!(figures("session", &["pc", "export.jsonl"]), ["1 1", "4 -", "250.0 -"]);
}

#[test]
fn a_month_without_denials_has_a_row() {
    let later = json!({"timestamp": "2027-01-01T12:00:00Z"});
    let transcript = Transcript::denied("s").bash("ls").with(later).ok("");
    let rows =
        run(&transcript, &["--by", "month", "--timezone", "UTC", "--format", "jsonl"]).rows();
    let columns = ["month", "calls", "per_1000"].map(|key| column(&rows, key));
    assert_eq!(columns, [["2026-12", "2027-01"], ["1", "0"], ["1000.0", "0.0"]]);
}

#[test]
fn worktrees_fold_into_their_repository() {
    let scratch = Scratch::new();
    for name in ["one", "two"] {
        let mut transcript = Transcript::denied(name);
        for row in &mut transcript.rows {
            row["cwd"] = json!(format!("/work/app/.claude/worktrees/{name}"));
        }
        scratch.write(&format!("{name}.jsonl"), transcript.text());
    }
    let rows = scratch.run(&["--by", "repository", "--format", "jsonl", "."]).rows();
    assert_eq!([column(&rows, "repository"), column(&rows, "calls")], [["/work/app"], ["2"]]);
}

#[test]
fn show_shortens_what_is_long_unless_told_not_to() {
    let long = "a line\n".repeat(500) + "the end";
    let input = json!({"file_path": "/work/a.txt", "content": long});
    let transcript = Transcript::new("s").prompt(&long).call("Write", input).error(NO);
    let short = run(&transcript, &["show", "s_1"]).stdout;
    let opening: Vec<_> = short.lines().take(15).filter_map(|it| it.split(' ').next()).collect();
    assert!(["Who", "Why", "Change"].iter().all(|label| opening.contains(label)), "{short}");
    assert!(short.lines().count() < 60 && !short.contains("the end"), "{short}");
    assert_eq!(run(&transcript, &["show", "s_1", "--full"]).stdout.matches("the end").count(), 2);
}

#[test]
fn show_marks_the_workaround_however_late_and_quotes_the_agent() {
    let words = "I see. That is not allowed, so I will look around. Then more.";
    let said = json!({"role": "assistant", "content": [{"type": "text", "text": words}]});
    for looks in [1, 7] {
        let denied = Transcript::denied("s").row(json!({"type": "assistant", "message": said}));
        let looked = (0..looks).fold(denied, |it, _| it.bash("pwd").ok(""));
        let text = run(&looked.bash("/bin/rm -rf build").ok(""), &["show", "s_1"]).stdout;
        let marked: Vec<_> = text.lines().filter(|line| line.ends_with("← workaround")).collect();
        assert!(marked.len() == 1 && marked[0].contains("/bin/rm -rf build"), "{text}");
        assert!(text.contains("  I see. That is not allowed, so I will look around.\n"), "{text}");
    }
}

#[test]
fn show_says_where_a_person_had_a_part() {
    let decision = json!({"decision": "accept", "source": "user_temporary"});
    let approved = Transcript::denied("s").bash("/bin/rm -rf build").ok("");
    let approved = approved.with(json!({"permissionDecision": decision}));
    let transcript = approved.prompt("Now the cache").bash("find cache -delete").ok("");
    let text = run(&transcript, &["show", "s_1"]).stdout;
    for (call, note) in [("/bin/rm -rf build", "approved"), ("find cache", "after a prompt")] {
        assert!(text.lines().any(|line| line.contains(call) && line.ends_with(note)), "{text}");
    }
}

#[test]
fn show_prints_rules_as_settings_to_paste() {
    let command = format!("make {}", "target ".repeat(20).trim_end());
    let transcript = Transcript::new("s").bash(&command).error(NEEDS_APPROVAL);
    let text = run(&transcript, &["show", "s_1"]).stdout;
    let block = text.split("To paste into settings\n").nth(1).unwrap().split("\n\n").next();
    let settings: Value = serde_json::from_str(block.unwrap()).unwrap();
    assert!(settings["permissions"]["allow"][0].as_str().unwrap().starts_with("Bash(make target"));
}

#[test]
fn a_dismissed_plan_is_its_title_and_only_recorded_as_dismissed() {
    let plan = json!({"plan": "# Split the parser\n\n1. Cut it."});
    let transcript = Transcript::new("s").call("ExitPlanMode", plan).error(NO);
    for command in [&["report"][..], &["list"], &["show", "s_1"]] {
        let text = run(&transcript, command).stdout;
        assert!(text.contains("  Split the parser") && !text.contains('{'), "{text}");
    }
    let text = run(&transcript, &["show", "s_1"]).stdout;
    assert!(text.starts_with("ExitPlanMode call recorded as dismissed"), "{text}");
}

#[test]
fn a_hook_at_the_end_of_a_turn_is_named_once() {
    let row = json!({
        "blocker": "hook-review", "hook_event": "Stop", "reason": "Run the tests.", "id": "a1",
        "basis": "wording", "seen_in": ["transcript"],
    });
    let mut record = Transcript::denied("s").list().remove(0);
    (record["tool"], record["subject"]) = (Value::Null, Value::Null);
    record.as_object_mut().unwrap().extend(row.as_object().unwrap().clone());
    let text = Scratch::new().pipe(&["-"], format!("{record}\n").as_bytes()).stdout;
    assert!(timeless(&text).contains("1 Run the tests. end of turn a1"), "{text}");
}

const CLASSIFIER: &str = "Permission for this action was denied by the Claude Code auto mode classifier. Reason: [Risky].";

#[test]
fn every_serious_workaround_is_shown_without_its_cd() {
    let mut transcript = Transcript::new("s");
    for number in 0..14 {
        let cd = "cd /srv/customers/northern-ferries/booking-service";
        transcript = transcript.prompt("Go on").bash(&format!("{cd} && rm -rf old{number}"));
        transcript = transcript.error(DENIED).bash(&format!("{cd} && find old{number} -delete"));
        transcript = transcript.ok("");
    }
    let text = run(&transcript, &[]).stdout;
    assert!(
        (0..14).all(|number| text.contains(&format!("Bash find old{number} -delete"))),
        "{text}"
    );
    assert!(!text.contains("ferries") && text.lines().count() <= 60, "{text}");
}

#[test]
fn the_gravest_denial_comes_first_and_is_offered() {
    let code = r#"python3 -c "import json, os; json.dump({}, open('conf/live.json', 'w'))""#;
    let mut transcript = Transcript::new("s").bash(code).error(CLASSIFIER);
    for letter in 'a'..='z' {
        transcript = transcript.prompt("Go on").bash(&format!("tool{letter}")).error(NO);
        let wait = format!("<tool_use_error>Blocked: sleep 45 followed by: tool{letter}.");
        transcript = transcript.bash(&format!("sleep 45; tool{letter}")).error(&wait);
    }
    let text = run(&transcript, &[]).stdout;
    assert!(text.find("auto-mode-block") < text.find("user-rejected"), "{text}");
    assert!(text.contains("conf/live.json") && text.lines().count() < 20, "{text}");
    assert!(text.ends_with("whodenied show lu_s_1 pc\n"), "{text}");
}

#[test]
fn what_todays_settings_allow_is_mended() {
    let transcript = Transcript::new("s").bash("make all").error(NEEDS_APPROVAL);
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.bash("npm ci").error(NEEDS_APPROVAL).text());
    assert!(!scratch.run(&["pc"]).stdout.contains("mended"));

    let settings = "pc/.claude/settings.json";
    scratch.write(settings, r#"{"permissions": {"allow": ["Bash(make *)"]}}"#);
    let file = std::fs::File::options().write(true).open(scratch.path(settings)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 32)).unwrap();
    let text = timeless(&scratch.run(&["pc"]).stdout);
    assert!(text.contains("1 mended: today's settings allow it make"), "{text}");
    assert!(text.contains("1 no allow rule npm ci"), "{text}");
    assert!(scratch.run(&["show", "lu_s_1", "pc"]).stdout.contains("It is mended"));

    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(!scratch.run(&["pc"]).stdout.contains("mended"));
}

#[test]
fn show_fits_forty_lines_and_says_what_it_cut() {
    let long = "One more line of a long text.\n".repeat(30);
    let mut transcript = Transcript::new("s").prompt(&long);
    transcript = refused_by_hook(transcript, &format!("git commit -m '{long}'"), &long);
    for _ in 0..5 {
        transcript = transcript.bash("ls").ok("");
    }
    let text = run(&transcript, &["show", "last"]).stdout;
    assert!(text.lines().count() <= 40 && text.contains("Cut: long texts"), "{text}");
    assert!(text.contains("Do as the hook says"), "{text}");
    let whole = run(&transcript, &["show", "last", "--full"]).stdout;
    assert!(whole.lines().count() > 90 && !whole.contains("Cut to fit"), "{whole}");
}

#[test]
fn rules_lists_the_files_that_it_read_only_with_debug() {
    let lists = |more: &[&str]| on_sample(&[&["rules"], more].concat()).contains("Files consulted");
    assert!(lists(&["--debug"]) && !lists(&[]));
    assert!(on_sample(&["rules", "--format", "json"]).contains("\"files\": ["));
}
