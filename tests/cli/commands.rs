//! Selecting, and the commands that explain.

use serde_json::json;

use crate::support::*;

fn on_sample(args: &[&str]) -> Outcome {
    Scratch::new().run(&[args, &["--root", &sample("laptop"), &sample("laptop")]].concat())
}

#[test]
fn each_option_selects() {
    let cases: [(&[&str], usize); 11] = [
        (&[], 26),
        (&["--blocker", "deny-rule,hook"], 8),
        (&["--tool", "read"], 2),
        (&["--session", "1449"], 8),
        (&["--aftermath", "workaround"], 1),
        (&["--origin", "laptop"], 26),
        (&["--origin", "lap"], 0),
        (&["--project", "nowhere"], 0),
        (&["--grep", r"\.env$"], 2),
        (&["--since", "2026-12-15", "--until", "2026-12-15"], 8),
        (&["--until", "2026-12-03"], 5),
    ];
    for (options, count) in cases {
        assert_eq!(
            on_sample(&[&["list", "--format", "jsonl"], options].concat())
                .with_status(0)
                .rows()
                .len(),
            count,
            "{options:?}"
        );
    }
    for bad in [
        ["--since", "last week"],
        ["--timezone", "Mars/Base"],
        ["--blocker", "rule"],
        ["--grep", "("],
    ] {
        assert!(on_sample(&bad).with_status(2).stderr.contains(bad[0]));
    }
}

#[test]
fn each_grouping_adds_up() {
    for by in ["blocker", "tool", "project", "session", "origin", "cause", "version", "day", "week"]
    {
        let rows = on_sample(&["--by", by, "--format", "jsonl"]).with_status(0).rows();
        assert_eq!(rows.iter().map(|row| row["calls"].as_u64().unwrap()).sum::<u64>(), 26, "{by}");
    }
}

#[test]
fn days_follow_the_time_zone() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text());
    let day = |zone| {
        column(
            &scratch.run(&["--by", "day", "--format", "jsonl", "--timezone", zone, "pc"]).rows(),
            "day",
        )
        .concat()
    };
    assert_eq!(["UTC", "-11:00"].map(day), ["2026-12-01", "2026-11-30"]);
}

#[test]
fn a_denial_without_a_time_passes_the_bounds_and_is_counted() {
    let outcome = Scratch::new()
        .write(SESSION, Transcript::denied("s").with(json!({"timestamp": null})).text())
        .export(&["--since", "1h", "pc"]);
    assert_eq!(outcome.rows().len(), 1);
    assert!(outcome.stderr.contains("1 denial without a time"));
}

#[test]
fn show_gives_the_evidence() {
    let shown = on_sample(&["show", "f5YPn9"]).with_status(0).stdout.replace([' ', '\n'], "");
    for part in [
        "Bash(rm:*)",
        "shop/.claude/settings.json:",
        "workaround",
        "python3",
        "Prompt",
        ".jsonl:",
        "Remedy",
    ] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
    assert!(on_sample(&["show", "YEXejy"]).stdout.contains("Parent"));
    assert!(on_sample(&["show", "oSYqQK"]).stdout.contains("invited a retry"));
    assert!(on_sample(&["show", "KMFKjc"]).stdout.contains("auto mode paused"));
    assert!(on_sample(&["show", "nothing"]).with_status(2).stderr.contains("no denial"));
    assert!(on_sample(&["show", "4"]).with_status(2).stderr.contains("give more of it"));
}

#[test]
fn rules_counts_hits_and_finds_flaws() {
    let rows = on_sample(&["rules", "--format", "jsonl"]).with_status(0).rows();
    let rule = |text: &str| rows.iter().find(|row| row["rule"] == text).unwrap();
    assert_eq!(
        ["Bash(rm:*)", "Bash(git push:*)", "Bash(npm publish:*)"]
            .map(|text| rule(text)["hits"].clone()),
        [2, 1, 0]
    );
    assert!(
        rule("Write(~/.ssh/**)")["flaw"].is_string()
            && rule("Bash(rm -rf build)")["flaw"].is_string()
    );
}

#[test]
fn show_and_rules_say_what_an_export_lacks() {
    let scratch = Scratch::new();
    scratch.write("export.jsonl", on_sample(&["list", "--format", "jsonl"]).stdout);
    for command in [&["show", "f5YPn9"][..], &["rules"]] {
        let text = scratch.run(&[command, &["export.jsonl"]].concat()).with_status(0).stdout;
        assert!(
            text.contains("An export or ledger holds") && text.contains("Bash(rm:*)"),
            "{text}"
        );
    }
}

#[test]
fn suggest_respects_a_refusal_that_the_options_leave_out() {
    let waiting = Transcript::new("s").bash("cargo build").error(NEEDS_APPROVAL);
    let suggests = |transcript: &Transcript| {
        Scratch::new()
            .write(SESSION, transcript.text())
            .run(&["suggest", "--blocker", "unanswered-prompt", "pc"])
            .stdout
            .contains("\"Bash(cargo build")
    };
    assert_eq!(
        [&waiting, &waiting.clone().bash("cargo build").error(NO)].map(suggests),
        [true, false]
    );
}

#[test]
fn completions_and_the_man_page_come_from_the_definitions() {
    assert!(
        Scratch::new().run(&["completions", "bash"]).with_status(0).stdout.contains("--fail-on")
    );
    assert!(Scratch::new().run(&["man"]).with_status(0).stdout.contains("reconcile"));
}
