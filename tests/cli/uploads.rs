//! What the uploads of a fleet say about their machines, and what they cannot say.

use serde_json::json;

use crate::archives::{home, tar};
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
fn only_a_name_that_is_an_origin_tells_whose_an_empty_upload_is() {
    for (damaged, status) in [("pc2-2027-01-03.jsonl", 0), ("pc2-3.jsonl", 3), ("pc1.jsonl", 3)] {
        let scratch = Scratch::new();
        upload(&scratch, "first.jsonl", "other");
        let run = || audit(&scratch, &["up", "--fail-on", "any"]);
        scratch.write(&format!("up/{damaged}"), "");
        run().with_status(3);
        upload(&scratch, "pc2-4.jsonl", "ann@pc2");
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

fn copy(scratch: &Scratch, from: &str, to: &str) {
    scratch.write(to, std::fs::read(scratch.path(from)).unwrap());
}

#[test]
fn a_copy_of_an_upload_is_no_sign_of_life() {
    for kind in ["jsonl", "tgz", "tar"] {
        let scratch = Scratch::new();
        scratch.write(ACCOUNT_SESSION, Transcript::denied("s").text());
        let (file, path) = (format!("pc.{kind}"), format!("up/pc.{kind}"));
        let send = |session| match kind {
            "tar" => drop(scratch.write(&path, tar(&home("", session)))),
            _ => collect(&scratch, &file, &[]),
        };
        let gate = |status| audit(&scratch, &["--fail-on", "silent", "up"]).with_status(status);
        send("a");
        gate(0);
        copy(&scratch, &path, &path);
        gate(1);
        copy(&scratch, &path, &format!("up/again/{file}"));
        gate(1);
        send("b");
        gate(0);
        // Only an upload that states no time of its own is dated by its name.
        copy(&scratch, &path, &format!("up/pc-2099-01-01.{kind}"));
        gate(i32::from(kind != "tar"));
    }
}

#[test]
fn a_time_that_no_upload_covers_is_named_once() {
    for (kind, is_one_run) in [("jsonl", false), ("tgz", false), ("zip", true)] {
        let scratch = Scratch::new();
        scratch.write(ACCOUNT_SESSION, Transcript::new("s").text());
        collect(&scratch, &format!("1.{kind}"), &["--since", "7d"]);
        if !is_one_run {
            audit(&scratch, &["up"]).with_status(0);
        }
        collect(&scratch, &format!("2.{kind}"), &["--since", "0s"]);
        let said = audit(&scratch, &["--fail-on", "silent", "up"]).with_status(1);
        for text in [said.stdout, said.stderr] {
            assert!(text.contains("No upload of pc/dev covers"), "{kind}: {text}");
        }
        // An upload that reaches further back makes up for the one before it.
        collect(&scratch, &format!("3.{kind}"), &["--since", "0s"]);
        collect(&scratch, &format!("4.{kind}"), &["--since", "1d"]);
        audit(&scratch, &["--fail-on", "silent", "up"]).with_status(0);
    }
}

#[test]
fn the_managed_policy_of_an_idle_machine_is_followed_and_a_broken_one_is_named() {
    const POLICY: &str = "pc/etc/claude-code/managed-settings.json";
    let scratch = Scratch::new();
    scratch.write(ACCOUNT_SESSION, Transcript::new("s").bash("ls").ok("").text());
    audit(scratch.write(POLICY, permissions("deny", "WebFetch")), &["pc"]).with_status(0);
    let said = audit(scratch.write(POLICY, "{}"), &["pc"]).with_status(0).stdout;
    assert!(said.contains("The managed policy changed on 1 origin: pc/dev"), "{said}");

    scratch.write(POLICY, "{,}");
    assert!(audit(&scratch, &["pc"]).with_status(3).stderr.contains("managed-settings.json"));
    std::fs::remove_file(scratch.path(ACCOUNT_SESSION)).unwrap();
    for upload in ["pc.jsonl", "pc.tgz"] {
        scratch.run(&["collect", "-o", upload, "pc"]);
        assert!(audit(&scratch, &[upload]).with_status(3).stderr.contains("managed-settings.json"));
    }
}

#[test]
fn every_account_is_collected_and_nothing_that_its_user_keeps() {
    let scratch = Scratch::new();
    let sample = Transcript::denied("sample").text();
    scratch
        .write(ACCOUNT_SESSION, Transcript::denied("s").text())
        .write("pc/home/idle/.claude/settings.json", "{}")
        .write("pc/home/other/notes/home/x/.claude/projects/p/s.jsonl", &sample)
        .write("pc/srv/tool/.git/HEAD", "")
        .write("pc/srv/tool/fixtures/.claude/projects/p/s.jsonl", &sample);
    for upload in ["a.jsonl", "a.tgz"] {
        collect(&scratch, upload, &[]);
        let rows = scratch.run(&["--by", "origin", "--format", "jsonl", &format!("up/{upload}")]);
        assert_eq!(column(&rows.rows(), "origin"), ["pc/dev", "pc/idle"], "{upload}");
    }
}

#[test]
fn findings_hold_nothing_that_a_person_typed() {
    let said = format!("{NO} To tell you how to proceed, the user said:\nuse the walrus");
    let blocked = "UserPromptSubmit operation blocked by hook:\n[scan]: found walrus\n\n\
                   Original prompt: the key is walrus";
    let session = Transcript::new("s")
        .bash("make")
        .error(&said)
        .call("ExitPlanMode", json!({"plan": "Feed the walrus"}))
        .error(&said)
        .bash("make all")
        .error(NO)
        .call("AskUserQuestion", json!({"questions": [], "answers": {"Which?": "walrus"}}))
        .error(&said)
        .bash("make test")
        .error("Ask the walrus first")
        .row(json!({"type": "system", "subtype": "informational", "content": blocked}));
    let scratch = Scratch::new();
    collect(scratch.write(ACCOUNT_SESSION, session.text()), "a.jsonl", &[]);
    let sent = std::fs::read_to_string(scratch.path("up/a.jsonl")).unwrap();
    assert!(!sent.contains("walrus") && sent.contains(NO), "{sent}");
    let [there, here] = ["pc", "up"].map(|path| column(&scratch.list(&[path]), "blocker"));
    assert_eq!((there.len(), &there), (6, &here));
}

#[test]
fn an_expectation_excuses_only_what_it_names() {
    let scratch = Scratch::new();
    let session = Transcript::denied("s").bash("find build -delete").ok("");
    scratch.write(SESSION, session.text().replace("/srv/app", "/srv/app-live"));
    for (keys, status) in [
        ("blocker: deny-rule", 1),
        ("id: toolu_s_1", 1),
        ("id: toolu_s_1, aftermath: workaround", 0),
        ("project: app, aftermath: workaround", 1),
        ("project: /srv/app, aftermath: workaround", 1),
        ("project: app-live, aftermath: workaround", 0),
    ] {
        let text = format!("\u{feff}- {{{keys}, reason: Known}}\r\n");
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [text.into_bytes(), utf16] {
            let args = ["--expect", "known.yaml", "--fail-on", "workaround", "pc"];
            scratch.write("known.yaml", saved).run(&args).with_status(status);
        }
    }
}

#[test]
fn erasing_a_machine_erases_its_former_names() {
    let scratch = Scratch::new();
    let mut session = Transcript::denied("s");
    for name in ["first", "second", "third"] {
        session = session.bash("ls").ok("");
        collect(scratch.write(ACCOUNT_SESSION, session.text()), "a.jsonl", &["--origin", name]);
        audit(&scratch, &["up"]).with_status(0);
    }
    let said = scratch.run(&["forget", "--ledger", "ledger.db", "--origin", "third"]).stdout;
    assert_eq!(said, "Removed 1 denial, 4 counted calls and 3 origins: first, second, third\n");
}

#[test]
fn an_expectation_does_not_decide_what_followed_a_denial() {
    let scratch = Scratch::new();
    scratch.write("denials.log", "2026-12-01T10:00:02Z tool=Bash reason=[Risky]\n");
    scratch.write(SESSION, Transcript::new("s").text());
    scratch.write("known.yaml", "- {tool: Bash, reason: Known}");
    for (gate, status) in [("any", 0), ("workaround", 3)] {
        scratch
            .run(&["--expect", "known.yaml", "--fail-on", gate, "denials.log", "pc"])
            .with_status(status);
    }
}

#[test]
fn an_audit_names_the_settings_that_the_client_skips_in_an_idle_home_and_in_findings() {
    let scratch = Scratch::new();
    scratch.write(ACCOUNT_SESSION, Transcript::new("s").bash("ls").ok("").text());
    audit(&scratch, &["pc"]).with_status(0);
    let said = audit(scratch.write(USER_SETTINGS, r#"{"sandbox": true}"#), &["pc"]).stdout;
    assert!(said.contains("Claude Code skips") && said.contains("Read 0 files"), "{said}");
    collect(&scratch, "a.jsonl", &[]);
    assert!(audit(&scratch, &["up"]).stdout.contains("Claude Code skips 1 settings file"));
}
