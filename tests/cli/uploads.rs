//! What the uploads of a fleet say about their machines, and what they cannot say.

use serde_json::json;

use crate::audit::audit;
use crate::support::*;

/// Writes findings of the machine `origin` into the folder `up`.
fn upload(scratch: &Scratch, name: &str, origin: &str) {
    scratch.write("me/.claude/projects/-srv-app/s.jsonl", Transcript::new("s").text());
    std::fs::create_dir_all(scratch.path("up")).unwrap();
    scratch.run(&["collect", "--origin", origin, "-o", &format!("up/{name}")]).with_status(0);
}

#[test]
fn a_file_that_is_not_packed_as_its_name_says_is_named() {
    let contents: [&[u8]; 5] = [&[0; 4096], &[0; 1024], b"", b"Forbidden", b"{\"error\":403}"];
    let scratch = Scratch::new();
    scratch.write("up/s.jsonl", Transcript::new("s").text()).write("up/none.tar", [0; 10240]);
    audit(&scratch, &["up"]).with_status(0);
    for name in ["up/a.tar.zst", "up/a.jsonl.gz", "up/a.ZIP", "up/a.tar.xz"] {
        for content in contents {
            let said = audit(scratch.write(name, content), &["up"]).with_status(3).stderr;
            assert!(said.contains(name) && said.contains("delete or replace"), "{said}");
        }
        std::fs::remove_file(scratch.path(name)).unwrap();
    }
}

#[test]
fn an_empty_export_is_named_in_a_note() {
    let said = audit(Scratch::new().write("up/pc.jsonl", ""), &["up", "--format", "csv"]);
    let said = said.with_status(0).stderr;
    assert!(said.contains("empty file") && said.contains("up/pc.jsonl"), "{said}");
}

#[test]
fn only_a_plain_series_of_names_tells_the_origin() {
    let cases: [(_, &[_], _); 5] = [
        ("pc2-3.jsonl", &[("pc2-10.jsonl", "pc2")], 0),
        ("pc2-3.jsonl", &[("pc1-4.jsonl", "pc1"), ("pc1-5.jsonl", "pc1")], 3),
        ("night3.jsonl", &[("night4.jsonl", "desk"), ("night5.jsonl", "desk")], 0),
        ("pc8.jsonl", &[("pc9.jsonl", "desk")], 3),
        ("pc8.jsonl", &[("pc7.jsonl", "desk"), ("pc9.jsonl", "lab")], 3),
    ];
    for (damaged, later, status) in cases {
        let scratch = Scratch::new();
        upload(&scratch, "first.jsonl", "other");
        let run = || audit(&scratch, &["up", "--fail-on", "any"]);
        scratch.write(&format!("up/{damaged}"), "");
        run().with_status(3);
        later.iter().for_each(|(name, origin)| upload(&scratch, name, origin));
        let said = run().with_status(status).stderr;
        assert_eq!(said.contains("its origin is unknown"), status == 3, "{damaged}: {said}");
    }
}

const USER_SETTINGS: &str = "pc/home/dev/.claude/settings.json";
const ACCOUNT_SESSION: &str = "pc/home/dev/.claude/projects/p/s.jsonl";

fn permissions(list: &str, rule: &str) -> String {
    json!({"permissions": {list: [rule]}}).to_string()
}

fn collect(scratch: &Scratch, upload: &str, args: &[&str]) {
    std::fs::create_dir_all(scratch.path("up")).unwrap();
    scratch.run(&[&["collect", "-o", &format!("up/{upload}"), "pc"], args].concat()).with_status(0);
}

#[test]
fn the_newest_upload_supplies_the_settings_and_an_older_one_its_own_projects() {
    let scratch = Scratch::new();
    scratch.write(ACCOUNT_SESSION, Transcript::new("s").bash("make ship").ok("").text());
    scratch.write("pc/srv/app/.claude/settings.json", permissions("allow", "Bash(make *)"));
    scratch.write(USER_SETTINGS, permissions("deny", "Bash(make ship)"));
    collect(&scratch, "z.tgz", &[]);
    std::fs::remove_file(scratch.path(ACCOUNT_SESSION)).unwrap();
    let elsewhere = Transcript::new("t").bash("ls").ok("").text().replace("/srv/app", "/srv/web");
    scratch.write(&ACCOUNT_SESSION.replace("s.jsonl", "t.jsonl"), elsewhere);
    collect(scratch.write(USER_SETTINGS, permissions("deny", "Bash(helm *)")), "a.tgz", &[]);

    let rules = scratch.run(&["rules", "--format", "jsonl", "up"]).with_status(0).rows();
    assert_eq!(column(&rules, "rule"), ["Bash(make *)", "Bash(helm *)"]);
    scratch
        .run(&["simulate", "--deny", "Bash(make ship)", "--fail-on", "deny", "up"])
        .with_status(1);
}

#[test]
fn of_copies_that_state_no_time_the_one_with_the_later_date_supplies_the_settings() {
    let scratch = Scratch::new();
    for (day, rule) in [("02", "Bash(new)"), ("01", "Bash(old)")] {
        let night = format!("in/2027-01-{day}");
        scratch.write(&format!("{night}/{USER_SETTINGS}"), permissions("deny", rule));
        scratch.write(&format!("{night}/{ACCOUNT_SESSION}"), Transcript::new("s").text());
    }
    let rules = scratch.run(&["rules", "--format", "jsonl", "in"]).with_status(0).rows();
    assert_eq!(column(&rules, "rule"), ["Bash(new)"]);
}

#[test]
fn a_command_that_needs_calls_names_a_machine_that_sent_only_findings() {
    let scratch = Scratch::new();
    scratch.write(ACCOUNT_SESSION, Transcript::new("s").bash("ls").ok("").text());
    collect(&scratch, "1.tgz", &["--origin", "elm"]);
    collect(&scratch, "2.jsonl", &["--origin", "elm"]);
    collect(&scratch, "3.jsonl", &["--origin", "oak"]);
    for command in ["simulate", "rules", "suggest"] {
        let said = scratch.run(&[command, "up"]).with_status(0).stdout;
        assert!(said.contains("oak.") && !said.contains("elm, oak"), "{command}: {said}");
    }
    let gates: [&[&str]; 2] = [
        &["simulate", "--deny", "Bash(helm *)", "--fail-on", "deny", "up"],
        &["rules", "--fail-on", "flaw", "up"],
    ];
    for gate in gates {
        scratch.run(gate).with_status(3);
        scratch.run(&[gate, &["--origin", "elm"]].concat()).with_status(0);
    }
}

#[test]
fn a_gate_cannot_search_the_text_that_minimal_findings_dropped() {
    let scratch = Scratch::new();
    collect(scratch.write(ACCOUNT_SESSION, Transcript::denied("s").text()), "all.jsonl", &[]);
    collect(&scratch, "least.jsonl", &["--minimal"]);
    audit(&scratch, &["up/least.jsonl"]).with_status(0);
    for (path, text, status) in [
        ("up/least.jsonl", "build", 3),
        ("ledger.db", "build", 3),
        ("up/least.jsonl", "rm", 1),
        ("up/all.jsonl", "helm", 0),
    ] {
        scratch.run(&["--grep", text, "--fail-on", "any", path]).with_status(status);
    }
}

#[test]
fn a_name_selects_whole_parts_and_former_names() {
    let scratch = Scratch::new();
    let delegated = Transcript::new("s").call("Task", json!({"prompt": "Go"})).error(NO);
    collect(scratch.write(ACCOUNT_SESSION, delegated.text()), "a.jsonl", &["--origin", "kim@lab"]);
    for (option, value, count) in [
        ("--origin", "kim", 1),
        ("--origin", "lab", 1),
        ("--origin", "la", 0),
        ("--project", "/srv", 1),
        ("--project", "/srv/ap", 0),
        ("--project", "/app", 0),
        ("--tool", "Agent", 1),
    ] {
        assert_eq!(scratch.list(&[option, value, "up"]).len(), count, "{option} {value}");
    }
}
