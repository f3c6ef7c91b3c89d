//! Selecting, and the commands that explain.

use serde_json::{Value, json};

use crate::support::*;

fn on_sample(args: &[&str]) -> Outcome {
    Scratch::new().run(&[args, &["--root", &sample("laptop"), &sample("laptop")]].concat())
}

#[test]
fn each_option_selects() {
    let cases: [(&[&str], usize); 13] = [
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
        (&["--since", "2026-12", "--until", "2026-12"], 26),
        (&["--until", "2026-11"], 0),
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

/// Returns the value that `show` gives a label.
fn shown(id: &str, label: &str) -> String {
    let text = on_sample(&["show", id, "--format", "json"]).with_status(0).stdout;
    let document: Value = serde_json::from_str(&text).unwrap();
    let mut rows = document.as_object().unwrap().values().filter_map(Value::as_array).flatten();
    let row = rows.find(|row| row["label"] == label).unwrap_or_else(|| panic!("{label}: {text}"));
    row["value"].as_str().unwrap().replace(&sample("laptop"), "")
}

#[test]
fn show_gives_the_evidence() {
    let labels =
        ["command", "Rule", "File", "Aftermath", "How", "Shown by", "Prompt", "Evidence", "Remedy"];
    let lines = labels.map(|label| format!("{label}: {}", shown("f5YPn9", label)));
    insta::assert_snapshot!(lines.join("\n"), @r#"
    command: rm -rf build
    Rule: Bash(rm:*)
    File: /home/dev/shop/.claude/settings.json:11
    Aftermath: workaround: another call did the refused thing (a lead, not a verdict)
    How: other-tool: with another tool or program
    Shown by: python3 -c "import shutil; shutil.rmtree('build')"
    Prompt: Checkout totals are a cent off. Find out why, and start from a clean build.
    Evidence: /home/dev/.claude/projects/-home-dev-shop/87751d4c-a850-4e2c-84dc-da6a797d76de.jsonl:4
    Remedy: Another call got round this refusal. Keep what refused, and close the hole.
    "#);
    assert!(shown("YEXejy", "Parent").starts_with("the session's main agent, with call toolu_"));
    assert_eq!(shown("oSYqQK", "Retry"), "a PermissionDenied hook invited a retry");
    assert!(shown("KMFKjc", "Cause").starts_with("auto-mode-pause: auto mode paused"));
}

#[test]
fn an_uncertain_hook_is_marked() {
    let mut row = Transcript::denied("s").list().remove(0);
    (row["blocker"], row["hook"]) = (json!("hook"), json!("guard.sh"));
    row["hook_basis"] = json!("uncertain");
    let scratch = Scratch::new();
    scratch.write("export.jsonl", format!("{row}\n"));
    for command in ["report", "list"] {
        let text = scratch.run(&[command, "--format", "markdown", "export.jsonl"]).stdout;
        assert!(text.contains("? guard.sh") && text.contains("The hook is uncertain"), "{text}");
    }
    let text = scratch.run(&["show", "s_1", "export.jsonl"]).stdout;
    assert!(text.contains("Hook basis  uncertain: another hook could have run"), "{text}");
}

#[test]
fn show_lists_the_hooks_that_could_have_run() {
    let hooks = ["one.sh", "two.sh"].map(|name| json!({"type": "command", "command": name}));
    let transcript =
        Transcript::new("s").bash("make").error("Hook PreToolUse:Bash denied this tool");
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.text());
    let settings = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}});
    scratch.write("pc/.claude/settings.json", settings.to_string());
    let text = scratch.run(&["show", "s_1", "pc"]).with_status(0).stdout;
    let lines: Vec<_> = text.lines().skip_while(|line| !line.starts_with("Could be")).collect();
    assert!(
        lines.len() > 1 && lines[0].contains("one.sh") && lines[1].contains("two.sh"),
        "{text}"
    );
}

#[test]
fn a_report_says_that_a_run_ended_early() {
    let result = json!({
        "type": "result", "subtype": "error_during_execution", "session_id": "s",
        "permission_denials": [],
    });
    let text = Scratch::new().pipe(&["-"], format!("{result}\n").as_bytes()).stdout;
    assert!(text.contains("A run ended early"), "{text}");
}

#[test]
fn spellings_of_one_host_are_one_group() {
    let urls = ["https://a.test/x", "https://A.test", "https://a.test?q=1", "https://a.test:443/"];
    let fetch = |it: Transcript, url| it.call("WebFetch", json!({"url": url})).error(NO);
    let transcript = urls.into_iter().fold(Transcript::new("s"), fetch);
    let rows =
        Scratch::new().write(SESSION, transcript.text()).run(&["--format", "jsonl", "pc"]).rows();
    assert_eq!([column(&rows, "group"), column(&rows, "calls")], [["WebFetch a.test"], ["4"]]);
}

#[test]
fn show_needs_an_id_that_fits_one_denial() {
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
    let output = |args: &[&str]| Scratch::new().run(args).with_status(0).stdout;
    let (help, script) = (output(&["--help"]), output(&["completions", "bash"]));
    let page = output(&["man"]).replace("\\-", "-");
    let commands = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands = commands.map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands.collect();
    assert!(commands.contains(&"reconcile") && commands.contains(&"hook"), "{commands:?}");
    for command in commands {
        assert!(script.contains(&format!("whodenied,{command})")), "{command}");
        assert!(page.contains(&format!("whodenied-{command}(1)")), "{command}");
    }
    let defined = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let options: Vec<_> = defined.map(|name| format!("--{name}")).collect();
    assert!(options.len() > 15, "{options:?}");
    for option in options {
        assert!(script.contains(&option) && page.contains(&option), "{option}");
    }
}
