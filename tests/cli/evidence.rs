//! Evidence that is handed on: its digests, partial uploads, and what it tells of scripts.

use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::archives::{gzip, one, tar, zip};
use crate::audit::audit;
use crate::support::*;

type Members = Vec<(String, Vec<u8>)>;

const MANIFEST: &str = "whodenied-evidence.json";
const PROJECT: &str = "home/kim/.claude/projects/p";
const SETTINGS: &str = "home/kim/.claude/settings.json";

fn machine() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(&format!("pc/{PROJECT}/one.jsonl"), Transcript::denied("one").text())
        .write(&format!("pc/{PROJECT}/two.jsonl"), Transcript::denied("two").text())
        .write(&format!("pc/{SETTINGS}"), r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#);
    scratch
}

fn unpacked(bytes: impl Read) -> Members {
    let mut members = Vec::new();
    for entry in tar::Archive::new(bytes).entries().unwrap() {
        let (mut entry, mut content) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        if entry.header().entry_type().is_file() {
            members.push((entry.path().unwrap().to_string_lossy().into_owned(), content));
        }
    }
    members
}

fn collected(scratch: &Scratch, args: &[&str]) -> Members {
    scratch.run(&[&["collect", "-o", "up.tgz"], args].concat()).with_status(0);
    unpacked(flate2::read::GzDecoder::new(fs::File::open(scratch.path("up.tgz")).unwrap()))
}

fn file_names(members: &Members) -> Vec<&str> {
    members.iter().map(|(name, _)| name.rsplit('/').next().unwrap()).collect()
}

/// Lists the members in each way in which they may arrive.
fn in_every_form(members: &Members, args: &[&str]) -> Vec<Outcome> {
    let scratch = Scratch::new();
    let reversed: Members = members.iter().rev().cloned().collect();
    for (name, content) in members {
        scratch.write(&format!("folder/{name}"), content);
    }
    scratch
        .write("a.tgz", gzip(&tar(members)))
        .write("reversed.tar", tar(&reversed))
        .write("reversed.zip", zip(&reversed))
        .write("nested.tar", tar(&one("in/a.zip", zip(&reversed))))
        .write("folder/report.html", "beside the manifest");
    let paths = ["a.tgz", "reversed.tar", "reversed.zip", "nested.tar", "folder", "folder/home"];
    let piped = scratch.pipe(&[args, &["-"]].concat(), &tar(&reversed));
    paths.iter().map(|path| scratch.run(&[args, &[path]].concat())).chain([piped]).collect()
}

#[test]
fn the_manifest_has_the_sha_256_of_every_other_member() {
    let scratch = machine();
    scratch.write("pc/home/kim/.claude/denials.log", "abc");
    let members = collected(&scratch, &["pc"]);
    let manifest: Value = serde_json::from_slice(&members[0].1).unwrap();
    assert_eq!(manifest["members"].as_object().unwrap().len(), members.len() - 1);
    assert_eq!(
        manifest["members"]["home/kim/.claude/denials.log"],
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
}

#[test]
fn whole_evidence_passes_in_every_form() {
    let mut members = collected(&machine(), &["pc"]);
    members.push(("home/.DS_Store".into(), vec![0]));
    members.push((format!("{PROJECT}/._one.jsonl"), vec![0]));
    for outcome in in_every_form(&members, &["list", "--format", "jsonl"]) {
        assert_eq!(outcome.with_status(0).rows().len(), 2);
    }
}

#[test]
fn a_missing_a_changed_and_an_added_member_are_named_and_the_rest_is_read() {
    let mut members = collected(&machine(), &["pc"]);
    members.retain(|(name, _)| !name.ends_with("two.jsonl"));
    members.iter_mut().find(|(name, _)| name == SETTINGS).unwrap().1 = b"{}".into();
    members.push((format!("{PROJECT}/new.jsonl"), Transcript::denied("new").text().into()));
    let commands: [&[&str]; 3] =
        [&["list", "--format", "jsonl"], &["--since", "2030-01-01"], &["rules"]];
    for command in commands {
        for outcome in in_every_form(&members, command) {
            let Outcome { stdout, stderr, .. } = outcome.with_status(3);
            let faults =
                ["two.jsonl: it is missing", "settings.json: it has ch", "new.jsonl: it was added"];
            assert!(faults.iter().all(|fault| stderr.contains(fault)), "{command:?}: {stderr}");
            assert!(command[0] != "list" || stdout.lines().count() == 2, "{stdout}");
        }
    }
}

#[test]
fn evidence_without_any_of_its_transcripts_is_damaged_and_not_empty() {
    let (scratch, mut members) = (Scratch::new(), collected(&machine(), &["pc"]));
    members.retain(|(name, _)| name == MANIFEST);
    let said = scratch.write("a.tar", tar(&members)).run(&["a.tar"]).with_status(3).stderr;
    assert_eq!(said.matches("it is missing").count(), 3, "{said}");
}

#[test]
fn an_audit_names_a_member_that_left_a_folder_which_it_has_read() {
    let scratch = machine();
    for (name, content) in collected(&scratch, &["pc"]) {
        scratch.write(&format!("in/{name}"), content);
    }
    audit(&scratch, &["in"]).with_status(0);
    fs::remove_file(scratch.path(&format!("in/{PROJECT}/two.jsonl"))).unwrap();
    assert!(audit(&scratch, &["in"]).with_status(3).stderr.contains("two.jsonl"));
}

#[test]
fn evidence_of_format_2_is_held_to_its_count() {
    let file = fs::File::open(sample("format-2/uploads/pc7.tar.zst")).unwrap();
    let (scratch, mut members) = (Scratch::new(), unpacked(zstd::Decoder::new(file).unwrap()));
    scratch.write("a.tar", tar(&members)).run(&["a.tar"]).with_status(0);
    members.pop();
    let said = scratch.write("a.tar", tar(&members)).run(&["a.tar"]).with_status(3).stderr;
    assert!(said.contains("transcripts and hook logs are there"), "{said}");
}

/// Adds a later session in another project, subagents of both layouts, and a hook log.
fn busy_machine() -> Scratch {
    let scratch = machine();
    let late = Transcript::denied("late").text().replace("12-01", "12-09").replace("app", "other");
    let agent = Transcript::new("one").text().replace("12-01", "12-09");
    let log = [("one", "01"), ("two", "01"), ("late", "09")].map(|(session, day)| {
        let entry = json!({
            "session_id": session, "tool_name": "Bash", "reason": format!("about-{session}"),
            "timestamp": format!("2026-12-{day}T10:00:00Z"),
        });
        serde_json::to_string_pretty(&entry).unwrap() + "\n"
    });
    scratch
        .write(&format!("pc/{PROJECT}/late.jsonl"), late)
        .write(&format!("pc/{PROJECT}/one/subagents/agent-a.jsonl"), &agent)
        .write(&format!("pc/{PROJECT}/agent-b.jsonl"), &agent)
        .write("pc/home/kim/.claude/denials.log", log.concat())
        .write("pc/srv/other/.claude/settings.local.json", "{}");
    scratch
}

#[test]
fn a_session_goes_with_its_subagents_and_nothing_of_the_others() {
    let scratch = busy_machine();
    let members = collected(&scratch, &["--session", "on", "pc"]);
    assert_eq!(
        file_names(&members),
        [MANIFEST, "settings.json", "denials.log", "agent-b.jsonl", "one.jsonl", "agent-a.jsonl"]
    );
    assert!(!String::from_utf8_lossy(&members[2].1).contains("about-two"));
    scratch.run(&["collect", "--session", "on", "-o", "up.jsonl", "pc"]).with_status(0);
    for upload in ["up.tgz", "up.jsonl"] {
        assert_eq!(column(&scratch.list(&[upload]), "session_id"), ["one", "one"], "{upload}");
        assert!(scratch.run(&[upload]).stdout.contains("--session one"), "{upload}");
    }
    scratch.write(&format!("pc/{PROJECT}/only.jsonl"), Transcript::new("only").text());
    for (id, why) in [("on", "fits 2 sessions"), ("none", "no transcript")] {
        let refused = scratch.run(&["collect", "--session", id, "-o", "no.tgz", "pc"]);
        assert!(refused.with_status(2).stderr.contains(why), "{id}");
    }
}

#[test]
fn until_leaves_out_the_sessions_that_began_later() {
    let scratch = busy_machine();
    let members = collected(&scratch, &["--until", "2026-12-01", "pc"]);
    let names = file_names(&members);
    assert!(names.contains(&"agent-a.jsonl") && names.contains(&"two.jsonl"), "{names:?}");
    assert!(!names.contains(&"late.jsonl") && !names.contains(&"settings.local.json"), "{names:?}");
    scratch.run(&["collect", "--until", "2026-12-01", "-o", "up.jsonl", "pc"]).with_status(0);
    for upload in ["up.tgz", "up.jsonl"] {
        let mut sessions = column(&scratch.list(&[upload]), "session_id");
        sessions.sort();
        assert_eq!(sessions, ["one", "one", "two", "two"], "{upload}");
    }
}

#[test]
fn a_partial_upload_ends_no_silence_and_hides_no_gap() {
    for upload in ["in/pc.tgz", "in/pc.jsonl"] {
        for option in [["--session", "two"], ["--until", "2030-01-01"]] {
            let scratch = machine();
            fs::create_dir(scratch.path("in")).unwrap();
            let nights: [(&[&str], _, _); 3] =
                [(&[], 0, ""), (&option, 1, "silent"), (&["--since", "0s"], 1, "gap")];
            let mut times = Vec::new();
            for (options, status, matched) in nights {
                times.push(jiff::Timestamp::now());
                scratch.run(&[&["collect", "-o", upload, "pc"], options].concat()).with_status(0);
                let said = audit(&scratch, &["--fail-on", "silent", "in"]).with_status(status);
                assert!(said.stderr.contains(matched), "{upload} {options:?}: {}", said.stderr);
                if options == option {
                    let origins =
                        scratch.run(&["--by", "origin", "--format", "jsonl", "ledger.db"]);
                    let last = column(&origins.rows(), "last_upload").remove(0);
                    assert!(last.parse::<jiff::Timestamp>().unwrap() < times[1], "{last}");
                }
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn rules_finds_in_evidence_what_it_finds_on_the_machine() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let mut session = Transcript::new("s").bash("find build -delete").ok("");
    session.rows.iter_mut().for_each(|row| row["cwd"] = json!(scratch.path("app")));
    let commands =
        ["gone", "plain", "dos", "fine"].map(|name| format!("$CLAUDE_PROJECT_DIR/{name}.sh"));
    let hooks = commands.iter().map(String::as_str).chain(["python3 ~/vet.py"]);
    let hooks = Vec::from_iter(hooks.map(|command| json!({"type": "command", "command": command})));
    let rule = json!({"permissions": {"deny": ["Bash(rm:*)"]}});
    scratch
        .write("me/.claude/projects/p/s.jsonl", session.text())
        .write("me/.claude/settings.json", rule.to_string())
        .write(
            "app/.claude/settings.json",
            json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}}).to_string(),
        );
    for (name, end, mode) in [("plain", "", 0o644), ("dos", "\r", 0o755), ("fine", "", 0o755)] {
        let name = format!("app/{name}.sh");
        scratch.write(&name, format!("#!/bin/sh{end}\necho hunter2\n"));
        fs::set_permissions(scratch.path(&name), fs::Permissions::from_mode(mode)).unwrap();
    }
    let settings = fs::File::options().write(true).open(scratch.path("me/.claude/settings.json"));
    let settings = settings.unwrap();
    // The rule's file is first older than the call, and then newer.
    for (changed, slips) in [(1_790_000_000, 1), (1_797_000_000, 0)] {
        settings
            .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(changed))
            .unwrap();
        let rules = ["rules", "--format", "jsonl"];
        let own = without(scratch.run(&rules).rows(), &["file", "origin"]);
        assert_eq!(json!(own).to_string().matches("never runs").count(), 4, "{own:?}");
        let members = collected(&scratch, &[]);
        assert!(!String::from_utf8_lossy(&tar(&members)).contains("hunter2"));
        for (name, content) in &members {
            scratch.write(&format!("copy/{name}"), content);
        }
        for path in ["up.tgz", "copy"] {
            let sent = scratch.run(&[&rules[..], &[path]].concat()).with_status(0).rows();
            assert_eq!(without(sent, &["file", "origin"]), own, "{path}");
            let slipped = scratch.run(&["calls", "--flag", "slipped", "--format", "jsonl", path]);
            assert_eq!(slipped.rows().len(), slips, "{path}");
        }
    }
}
