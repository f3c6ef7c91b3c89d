//! What the page and the workbook hold. tests/browser tries the page in a browser.

use std::io::Read;

use regex::Regex;
use serde_json::json;

use crate::support::*;

/// A session with this many denials and as many calls in all, all at one time.
fn session(name: &str, time: &str, denials: usize, calls: usize) -> String {
    let mut transcript = Transcript::new(name);
    for number in 0..calls {
        let call = transcript.bash(&format!("make t{number}"));
        transcript = if number < denials { call.error(NEEDS_APPROVAL) } else { call.ok("") };
    }
    transcript.rows.iter_mut().for_each(|row| row["timestamp"] = json!(time));
    transcript.text()
}

/// One origin has 1 denial in 10 calls, and later 3 in 10. The other has 20 calls and no denial.
fn fleet() -> Scratch {
    let scratch = Scratch::new();
    for (origin, name, time, denials, calls) in [
        ("busy", "a", "2026-12-01T10:00:00Z", 1, 10),
        ("busy", "b", "2026-12-14T20:00:00Z", 3, 10),
        ("calm", "c", "2026-12-02T10:00:00Z", 0, 20),
    ] {
        let file = format!("all/{origin}/.claude/projects/-srv-app/{name}.jsonl");
        scratch.write(&file, session(name, time, denials, calls));
    }
    scratch
}

fn words(markup: &str) -> String {
    let text = Regex::new("(?s)<style.*?</style>|<script.*?</script>|<[^>]*>").unwrap();
    text.replace_all(markup, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn page(scratch: &Scratch, args: &[&str]) -> String {
    scratch.run(&[args, &["--format", "html"]].concat()).with_status(0).stdout
}

/// The names of the sheets, and all the XML.
fn workbook(scratch: &Scratch, args: &[&str]) -> (Vec<String>, String) {
    scratch.run(&[args, &["-o", "book.xlsx"]].concat());
    let file = std::fs::File::open(scratch.path("book.xlsx")).unwrap();
    let (mut archive, mut xml) = (zip::ZipArchive::new(file).unwrap(), String::new());
    for part in 0..archive.len() {
        archive.by_index(part).unwrap().read_to_string(&mut xml).unwrap();
    }
    let names = Regex::new(r#"<sheet name="([^"]*)""#).unwrap();
    (names.captures_iter(&xml).map(|found| found[1].to_owned()).collect(), xml)
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str]) {
    for wanted in wanted {
        assert!(text.contains(wanted), "{wanted} is not in {text}");
    }
}

const CHANGE: &str =
    "300.0 per 1,000 (3 denials) in the 7 days to 14 Dec 2026; 33.3 (1) in the 7 days before";

#[test]
fn the_page_has_rates_and_every_origin() {
    let text = words(&page(&fleet(), &["all"]));
    let rows = ["busy 20 4 200.0 4", "calm 20 0 0.0", "Origins and their policy"];
    assert_has(&text, &["Per 1,000 calls 100.0 4 of 40 calls", "3 denials against 1", CHANGE]);
    assert_has(&text, &rows);
}

#[test]
fn a_trend_is_claimed_only_from_enough_denials() {
    for (before, now, card) in
        [(3, 3, "3 denials against 3"), (2, 30, "30 denials against 2"), (20, 20, "Up 100%")]
    {
        let scratch = Scratch::new();
        scratch.write("all/a.jsonl", session("a", "2026-12-01T10:00:00Z", before, 80));
        scratch.write("all/b.jsonl", session("b", "2026-12-14T10:00:00Z", now, 40));
        assert_has(&words(&page(&scratch, &["all"])), &[&format!("period before {card} ")]);
    }
}

#[test]
fn the_trend_counts_days_in_the_zone() {
    let markup = page(&fleet(), &["--timezone", "+09:00", "all"]);
    let days =
        ["1 Dec 2026: 1 denial in 10 calls, 100.0 per", "15 Dec 2026: 3 denials in 10 calls"];
    assert_has(&markup, &days);
}

#[test]
fn there_is_no_rate_without_the_calls_that_go_with_the_denials() {
    let scratch = fleet();
    scratch.run(&["list", "-o", "export.jsonl", "all"]).with_status(0);
    let text = words(&page(&scratch, &["export.jsonl"]));
    assert!(!text.contains("1,000 calls"), "{text}");
    assert_has(
        &text,
        &["3 denials against 1 3 denials in the 7 days to 14 Dec 2026 20:00; 1 in the"],
    );
    let text = words(&page(&scratch, &["export.jsonl", "all/calm"]));
    assert!(!text.contains("1,000 calls"), "{text}");
    scratch.write("one.jsonl", session("e", "2026-12-02T10:00:00Z", 1, 20));
    let text = words(&page(&scratch, &["export.jsonl", "one.jsonl"]));
    assert_has(&text, &["50.0 1 of 20 calls, from the sessions whose calls were read"]);
}

#[test]
fn an_audit_sets_its_new_denials_against_its_new_calls() {
    let (scratch, audit) = (fleet(), ["audit", "--ledger", "l.db", "all"]);
    assert_has(&words(&page(&scratch, &audit)), &["4 of 40 calls"]);
    let later = session("d", "2026-12-20T10:00:00Z", 1, 5);
    scratch.write("all/calm/.claude/projects/-srv-app/d.jsonl", later);
    let text = words(&page(&scratch, &audit));
    assert_has(&text, &["1 of 5 calls", "Period before", "toolu_d_1"]);
    assert!(!text.contains("toolu_a_1"), "{text}");
}

#[test]
fn the_workbook_opens_with_one_page_that_names_what_was_not_read() {
    let scratch = fleet();
    scratch.write("late.tgz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03");
    let (sheets, xml) = workbook(&scratch, &["all", "late.tgz"]);
    assert_eq!(sheets, ["Summary", "Details", "Trend", "Denials"]);
    let charts = ["Trend!$C$2:$C$15", "Trend!$E$2:$E$15"];
    assert_has(&xml, &charts);
    assert_has(&xml, &[CHANGE, "Top origins", "<v>200</v>", r#"fitToPage="1""#]);
    assert_has(&xml, &["What could not be read", "Not read in full: ", "late.tgz"]);
}

#[test]
fn other_commands_open_with_their_own_findings() {
    let scratch = fleet();
    scratch.write("all/busy/.claude/settings.json", r#"{"permissions":{"deny":["Bash(scp:*)"]}}"#);
    for (args, finding) in
        [(&["rules", "all"][..], "Bash(scp:*)"), (&["suggest", "all"], "Bash(make")]
    {
        let text = words(&page(&scratch, args));
        assert!(text.find(finding).unwrap() < text.find("Denials by day").unwrap(), "{text}");
        assert_eq!(workbook(&scratch, args).0[..2], ["Findings", "Summary"]);
    }
}

#[test]
fn a_summary_holds_no_command_and_nobodys_words() {
    let feedback = format!("{NO} To tell you how to proceed, the user said:\nplanted feedback");
    let mut transcript = Transcript::new("s")
        .prompt("planted prompt")
        .bash("git tag planted-tag")
        .error(&feedback)
        .call("ExitPlanMode", json!({"plan": "# planted plan\n\nplanted step"}))
        .error(&feedback)
        .call("Write", json!({"file_path": "/srv/app/planted/a.md", "content": "planted"}))
        .error(NO)
        .bash("rm -rf planted")
        .error("Permission to use Bash with command rm -rf planted has been denied.")
        .bash("bash -c 'rm -rf planted'")
        .ok("")
        .bash("./deploy planted")
        .error("PreToolUse:Bash hook error: [freeze.sh]: planted by a colleague");
    for _ in 0..6 {
        transcript = transcript.bash("make planted").error(NEEDS_APPROVAL);
    }
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.text());
    scratch.write("pc/.claude/settings.json", r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#);
    assert_has(&page(&scratch, &["pc"]), &["planted feedback", "planted plan", "make planted"]);

    let commands: &[&[&str]] = &[
        &["report"],
        &["report", "--by", "tool"],
        &["list"],
        &["show", "s_1"],
        &["rules"],
        &["suggest"],
        &["reconcile"],
        &["audit", "--ledger", "l.db"],
    ];
    for &command in commands {
        let args = [command, &["--summary", "pc"]].concat();
        let markup = page(&scratch, &args);
        let _ = std::fs::remove_file(scratch.path("l.db"));
        let (sheets, xml) = workbook(&scratch, &args);
        assert!(!sheets.contains(&"Denials".to_owned()), "{command:?}");
        for text in [markup, xml] {
            assert!(!text.contains("planted"), "{command:?}: {}", words(&text));
            if command[0] != "show" {
                assert_has(&text, &["Bash(rm:*)", "freeze.sh", "other-shell"]);
            }
        }
    }
}

#[test]
fn a_page_and_a_workbook_hold_every_row() {
    let scratch = Scratch::new();
    for number in 10..22 {
        let text = Transcript::denied(&format!("s{number}")).text();
        let text = text.replace("/srv/app", &format!("/srv/app{number}"));
        scratch.write(&format!("all/s{number}.jsonl"), text);
    }
    let args = ["--by", "project", "--summary", "all"];
    assert!(scratch.run(&["--by", "project", "all"]).stdout.contains("--top"));
    for text in [words(&page(&scratch, &args)), workbook(&scratch, &args).1] {
        assert_has(&text, &["/srv/app10", "/srv/app21"]);
        assert!(!text.contains("--top"));
    }
}

#[test]
fn a_clean_origin_has_its_activity_and_client() {
    let rows = fleet().run(&["--by", "origin", "--format", "jsonl", "all"]).rows();
    let calm = ["origin", "last_activity", "client_version"].map(|key| &rows[1][key]);
    assert_eq!(calm, ["calm", "2026-12-02T10:00:00.000Z", "2.1.200"]);
}

const RM_DENIED: &str = "Permission to use Bash with command rm -rf cache has been denied.";

fn one_session(transcript: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.text());
    scratch.write("pc/.claude/settings.json", r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#);
    scratch
}

#[test]
fn only_a_lead_comes_with_its_prompt_and_that_is_masked() {
    let said =
        json!([{"type": "text", "text": "I will take another way, with plum-tree-4471. Go."}]);
    let transcript = Transcript::new("s")
        .prompt("an unrelated wish")
        .bash("make")
        .error(NEEDS_APPROVAL)
        .prompt("Clean up. DB_PASSWORD=plum-tree-4471")
        .bash("rm -rf cache")
        .error(RM_DENIED)
        .row(json!({"type": "assistant", "message": {"role": "assistant", "content": said}}))
        .call("PowerShell", json!({"command": "Remove-Item -Recurse cache"}))
        .ok("");
    let scratch = one_session(&transcript);
    let text = words(&page(&scratch, &["pc"]));
    let story = [
        "s prompt Clean up. DB_PASSWORD=[REDACTED] Tool Bash Call rm -rf cache",
        "Agent said next I will take another way, with [REDACTED]. What followed workaround",
        "Tool that ran PowerShell Call that ran Remove-Item",
    ];
    assert_has(&text, &story);
    assert!(!text.contains("plum-") && !text.contains("unrelated"), "{text}");

    let text = words(&page(&scratch, &["audit", "--ledger", "l.db", "pc"]));
    assert_has(&text, &["Tool that ran PowerShell", "keep no prompts"]);
}

#[test]
fn a_plan_is_text() {
    let plan = json!({"plan": "# Split \"it\"\n\n1. Cut\n2. Glue"});
    let scratch = one_session(&Transcript::new("s").call("ExitPlanMode", plan).error(NO));
    let text = words(&page(&scratch, &["pc"]));
    assert_has(&text, &["Plan # Split &#34;it&#34; 1. Cut 2. Glue Stopped by"]);
    assert!(!text.contains("\\n"), "{text}");
}

#[test]
fn calls_are_listed_as_denials_are() {
    let markup = page(&simulated(), &["calls", "pc"]);
    assert_eq!(markup.matches("<details class=\"entry\" ").count(), 6);
    assert_has(&words(&markup), &["Call ls untouched At the time ran"]);
}

#[test]
fn what_an_audit_sees_for_the_first_time_leads_to_all_its_denials() {
    let (scratch, audit) = (fleet(), ["audit", "--ledger", "l.db", "all"]);
    page(&scratch, &audit);
    let later = Transcript::new("d").bash("just a").error(NEEDS_APPROVAL);
    let later = later.bash("just a").error(NEEDS_APPROVAL);
    scratch.write("all/calm/.claude/projects/-srv-app/d.jsonl", later.text());
    let link = Regex::new(r#"(?s)Seen for the first time.*?data-places="\d \d"[^>]*>2<"#).unwrap();
    let markup = page(&scratch, &audit);
    let mut sections = markup.split("</section>");
    assert!(sections.any(|section| link.is_match(section)), "{}", words(&markup));
}

fn simulated() -> Scratch {
    let transcript = Transcript::new("s")
        .bash("rm -rf cache")
        .error(RM_DENIED)
        .bash("ls untouched")
        .ok("")
        .bash("git push planted")
        .ok("")
        .bash("git -C planted push")
        .ok("")
        .bash("git -C planted stash push")
        .ok("")
        .bash("./planted.sh")
        .ok("");
    one_session(&transcript)
}

#[test]
fn a_simulation_lists_the_calls_that_its_change_bears_on() {
    let (scratch, args) = (simulated(), ["simulate", "pc", "--deny", "Bash(git push *)"]);
    let text = words(&page(&scratch, &args));
    let calls = [
        "The change Adds to deny Bash(git push *)",
        "Call git push planted At the time ran Effect stopped",
        "Call git -C planted push At the time ran Effect slipped past",
        "Call git -C planted stash push At the time ran Effect unchanged Because of an offered",
    ];
    assert_has(&text, &calls);
    assert!(!text.contains("cache") && !text.contains("untouched"), "{text}");
    assert_has(&page(&scratch, &[&args[..], &["--all"]].concat()), &["ls untouched"]);
    assert_eq!(workbook(&scratch, &args).0, ["Findings", "Calls"]);
}

#[test]
fn a_summary_of_a_simulation_holds_its_change_and_no_call() {
    let scratch = simulated();
    let args = ["simulate", "pc", "--summary", "--deny", "Bash(git push *)", "--mode", "dontAsk"];
    let (sheets, xml) = workbook(&scratch, &args);
    assert_eq!(sheets, ["Findings"]);
    for text in [page(&scratch, &args), xml] {
        assert_has(&text, &["Bash(git push *)", "dontAsk", "no rule for Bash", "How far to trust"]);
        assert!(!text.contains("planted") && !text.contains("toolu_"), "{}", words(&text));
    }
}

#[test]
fn a_simulated_call_is_masked_as_one_record() {
    let input =
        json!({"command": "login plum-tree-4471", "description": "PASSWORD=plum-tree-4471"});
    let scratch = one_session(&Transcript::new("s").call("Bash", input).ok(""));
    for format in crate::formats::TEXT_FORMATS {
        let args = ["simulate", "pc", "--deny", "Bash(login *)", "--format", format];
        let output = scratch.run(&args).with_status(0).stdout;
        assert!(output.contains("login ") && !output.contains("plum-"), "{output}");
    }
}
