//! What `collect` packs, and that scanning it is scanning the machine.

use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::support::*;

const FORMS: [&str; 4] = ["up.tar.zst", "up.tgz", "up.zip", "up.jsonl"];
const PLACES: &[&str] = &["file", "rule_file"];
const CONFIG: &str = "pc/home/kim/.claude";
const SECRET: &str = "hunter2hunter2";

fn collect(scratch: &Scratch, args: &[&str]) -> Outcome {
    scratch.run(&[&["collect"], args].concat())
}

fn members(scratch: &Scratch, name: &str) -> Vec<(String, String)> {
    let file = flate2::read::GzDecoder::new(fs::File::open(scratch.path(name)).unwrap());
    let mut tar = tar::Archive::new(file);
    let member = |entry: std::io::Result<tar::Entry<_>>| {
        let (mut entry, mut text) = (entry.unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        (entry.path().unwrap().to_string_lossy().into_owned(), text)
    };
    tar.entries().unwrap().map(member).collect()
}

fn lines(scratch: &Scratch, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(scratch.path(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The rows of the table of origins, which shows counts and posture.
fn origins(scratch: &Scratch, paths: &[&str]) -> Vec<Value> {
    scratch.run(&[&["--by", "origin", "--format", "jsonl"], paths].concat()).with_status(0).rows()
}

/// A machine whose rule lies in the main checkout of a worktree, and whose hook is a plugin's.
fn machine() -> Scratch {
    let session = Transcript::denied("s").bash("just ship").error("PreToolUse:Bash hook error: No");
    let hook = json!({"type": "command", "command": "gate.sh", "env": {"K": SECRET}});
    let web = json!({"type": "http", "url": "https://h/a", "headers": {"X-Key": SECRET}});
    let log = json!({"type": "command", "command": "log", "args": ["--password", SECRET]});
    let user = json!({
        "env": {"K": SECRET}, "apiKeyHelper": SECRET, "enabledPlugins": {"gate@shop": true},
        "permissions": {"allow": [format!("Bash(mysql --password={SECRET})")]},
        "hooks": {"Stop": [{"hooks": [web, log]}]},
    });
    let plugin = "/home/kim/.claude/plugins/cache/shop/gate/1";
    let list = json!({"plugins": {"gate@shop": [{"installPath": plugin, "note": SECRET}]}});
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}});
    let local = format!(
        "{{\n\"env\": {{\n\"K\": \"{SECRET}\"\n}},\n\"permissions\": {{\"deny\": [\n\
         \"Read(x)\",\n\"Bash(rm:*)\"\n]}}}}"
    );
    let scratch = Scratch::new();
    scratch
        .write(&format!("{CONFIG}/projects/-srv-app/s.jsonl"), session.text())
        .write(&format!("{CONFIG}/projects/-srv-app/s/tool-results/out.txt"), SECRET)
        .write(&format!("{CONFIG}/.credentials.json"), SECRET)
        .write(&format!("{CONFIG}/settings.json"), user.to_string())
        .write(&format!("{CONFIG}/skills/plain/SKILL.md"), SECRET)
        .write(&format!("{CONFIG}/plugins/installed_plugins.json"), list.to_string())
        .write(&format!("pc{plugin}/.claude-plugin/plugin.json"), r#"{"hooks":"./x/guard.json"}"#)
        .write(&format!("pc{plugin}/x/guard.json"), hooks.to_string())
        .write("pc/srv/app/.git", "gitdir: /srv/main/.git/worktrees/app\n")
        .write("pc/srv/app/main.c", SECRET)
        .write("pc/srv/main/.claude/settings.local.json", local)
        .write("pc/etc/claude-code/managed-settings.d/a.json", r#"{"sandbox":{"enabled":false}}"#);
    scratch
}

#[test]
fn every_form_gives_the_rows_of_the_machine() {
    let scratch = machine();
    let rows = scratch.list(&["pc"]);
    assert_eq!(column(&rows, "rule_basis"), ["replayed", "-"]);
    assert_eq!([&rows[1]["hook"], &rows[1]["hook_basis"]], ["gate.sh", "replayed"]);
    assert_eq!(rows[0]["repository"], "/srv/main");
    for machine in ["pc", &sample("laptop")] {
        let rows = without(scratch.list(&[machine]), PLACES);
        for form in FORMS {
            collect(&scratch, &["-o", form, machine]).with_status(0);
            // Findings leave out what a person may have typed.
            let typed: &[_] = if form.ends_with("jsonl") { &["reason", "message"] } else { &[] };
            let (sent, own) = (without(scratch.list(&[form]), PLACES), rows.clone());
            let [sent, own] = [sent, own].map(|mut rows| {
                rows.retain(|row| typed.is_empty() || row["blocker"] != "dialog-declined");
                without(rows, typed)
            });
            assert_eq!(sent, own, "{machine} {form}");
        }
        let file = fs::File::open(scratch.path("up.tgz")).unwrap();
        let folder = tempfile::tempdir().unwrap();
        tar::Archive::new(flate2::read::GzDecoder::new(file)).unpack(&folder).unwrap();
        assert_eq!(without(scratch.list(&[folder.path().to_str().unwrap()]), PLACES), rows);
    }
}

#[test]
fn evidence_holds_no_secret_of_the_settings_and_keeps_their_lines() {
    let scratch = machine();
    let printed = collect(&scratch, &["-o", "up.tgz", "pc"]).with_status(0).stdout;
    insta::assert_snapshot!(printed, @r"
    Packed the evidence of pc/kim.
    Whole and unmasked: 1 transcript, 0 subagent notes, 0 hook logs.
    Only the permission, hook and sandbox parts of:
      etc/claude-code/managed-settings.d/a.json
      home/kim/.claude/plugins/cache/shop/gate/1/.claude-plugin/plugin.json
      home/kim/.claude/plugins/cache/shop/gate/1/x/guard.json
      home/kim/.claude/plugins/installed_plugins.json
      home/kim/.claude/settings.json
      srv/app/.git
      srv/main/.claude/settings.local.json
    ");
    for (name, text) in members(&scratch, "up.tgz") {
        assert!(!text.contains(SECRET), "{name}: {text}");
    }
    let shown = scratch.run(&["show", "toolu_s_1", "up.tgz"]).stdout;
    assert!(shown.contains("settings.local.json:7"), "{shown}");
}

#[test]
fn a_broken_settings_file_is_not_packed_but_is_still_named() {
    let scratch = machine();
    scratch.write("pc/srv/app/.claude/settings.json", format!(r#"{{"env":{{"K":"{SECRET}""#));
    for form in ["up.tgz", "up.jsonl"] {
        collect(&scratch, &["-o", form, "pc"]);
        let stderr = scratch.export(&[form]).with_status(3).stderr;
        assert!(stderr.contains("srv/app/.claude/settings.json"), "{stderr}");
    }
    assert!(members(&scratch, "up.tgz").iter().all(|(_, text)| !text.contains(SECRET)));
}

#[test]
fn a_config_folder_in_any_place_is_collected() {
    let scratch = Scratch::new();
    let mut session = Transcript::denied("s");
    session.rows.iter_mut().for_each(|row| row["cwd"] = json!(scratch.path("app")));
    scratch
        .write("odd/cc/projects/p/s.jsonl", session.text())
        .write("app/.claude/settings.json", r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#);
    let run = |args: &[&str]| {
        let mut command = scratch.whodenied(args);
        command.env("CLAUDE_CONFIG_DIR", scratch.path("odd/cc"));
        finish(command, b"").with_status(0)
    };
    let rows = without(run(&["list", "--format", "jsonl"]).rows(), PLACES);
    assert_eq!([&rows[0]["rule"], &rows[0]["rule_basis"]], ["Bash(rm:*)", "replayed"]);
    for form in FORMS {
        run(&["collect", "-o", form]);
        assert_eq!(without(scratch.list(&[form]), PLACES), rows, "{form}");
    }
}

#[test]
fn overlapping_nights_and_forks_count_each_call_once_under_one_policy() {
    let scratch = machine();
    collect(&scratch, &["-o", "1.jsonl", "pc"]).with_status(0);
    let fork = Transcript::denied("s").bash("just ship").error(NO).bash("ls").ok("");
    scratch.write(&format!("{CONFIG}/projects/-srv-app/fork.jsonl"), fork.text());
    collect(&scratch, &["-o", "2.jsonl", "pc"]).with_status(0);
    collect(&scratch, &["-o", "2.zip", "pc"]).with_status(0);
    let digest = lines(&scratch, "1.jsonl")[0]["managed_policy"].as_str().unwrap().to_owned();
    for paths in [&["pc"][..], &["1.jsonl", "2.jsonl"], &["2.zip"], &["1.jsonl", "2.zip"]] {
        let rows = origins(&scratch, paths);
        assert_eq!(column(&rows, "all_calls"), ["3"], "{paths:?}");
        assert_eq!(rows[0]["policy"], digest, "{paths:?}");
    }
    scratch.write("pc/etc/claude-code/managed-settings.json", r#"{"disableAllHooks":true}"#);
    collect(&scratch, &["-o", "3.jsonl", "pc"]).with_status(0);
    assert_ne!(lines(&scratch, "3.jsonl")[0]["managed_policy"], digest);
}

#[test]
fn since_leaves_out_old_sessions_and_a_clean_machine_is_still_seen() {
    let scratch = machine();
    let path = scratch.path(&format!("{CONFIG}/projects/-srv-app/s.jsonl"));
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    for form in FORMS {
        collect(&scratch, &["--since", "2026-12-02", "-o", form, "pc"]).with_status(0);
        assert!(scratch.run(&[form]).with_status(0).stdout.starts_with("No denials"), "{form}");
        assert_eq!(column(&origins(&scratch, &[form]), "origin"), ["pc/kim"], "{form}");
        let renamed = origins(&scratch, &["--origin-from", "/(up)[.]", form]);
        assert_eq!(column(&renamed, "origin"), ["up"], "{form}");
    }
}

#[test]
fn findings_that_are_cut_or_lost_a_line_are_named() {
    let scratch = machine();
    collect(&scratch, &["-o", "up.jsonl", "pc"]).with_status(0);
    let text = fs::read_to_string(scratch.path("up.jsonl")).unwrap();
    let whole: Vec<&str> = text.split_inclusive('\n').collect();
    for at in 0..whole.len() {
        let lost = [&whole[..at], &whole[at + 1..]].concat().concat();
        let cut = whole[..at].concat() + &whole[at][..whole[at].len() / 2];
        for damaged in [lost, cut] {
            let stderr = scratch.write("bad.jsonl", damaged).export(&["bad.jsonl"]).stderr;
            assert!(stderr.contains("bad.jsonl"), "line {at}: {stderr}");
        }
    }
    scratch.write("new.jsonl", text.replace(r#""format":3"#, r#""format":4"#));
    assert!(scratch.export(&["new.jsonl"]).with_status(3).stderr.contains("format 4"));
    assert_eq!(scratch.write("two.jsonl", text.repeat(2)).list(&["two.jsonl"]).len(), 2);
}

#[test]
fn findings_keep_a_workaround_and_minimal_ones_only_the_commands_name() {
    let command = format!("rm -rf build --password={SECRET}");
    let session = Transcript::new("s")
        .call("Bash", json!({"command": command, "description": "Clear the zebra"}))
        .error(DENIED)
        .bash("/bin/rm -rf build")
        .ok("");
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text());
    collect(&scratch, &["-o", "all.jsonl", "pc"]).with_status(0);
    let shown = scratch.run(&["show", "toolu_s_1", "all.jsonl"]).stdout;
    assert!(shown.contains("Clear the zebra") && shown.contains("/bin/rm -rf build"), "{shown}");
    let text = fs::read_to_string(scratch.path("all.jsonl")).unwrap();
    assert!(!text.contains(SECRET) && !text.contains("Tidy up"), "{text}");

    let sent = collect(&scratch, &["--minimal", "--format", "jsonl", "-o", "-", "pc"]);
    assert!(
        sent.stderr.contains("1 denial and 1 flagged call without free text"),
        "{}",
        sent.stderr
    );
    assert!(!sent.stdout.contains("build") && !sent.stdout.contains("zebra"), "{}", sent.stdout);
    let rows = scratch.write("few.jsonl", sent.stdout).list(&["few.jsonl"]);
    assert_eq!([&rows[0]["subject"], &rows[0]["aftermath"]], ["rm", "workaround"]);
}

#[test]
fn bad_usage_writes_nothing_and_only_an_earlier_upload_is_replaced() {
    let scratch = machine();
    let transcript = format!("{CONFIG}/projects/-srv-app/s.jsonl");
    scratch.write("backup.tgz", crate::archives::gzip(b"{}"));
    scratch.write("other/home/lee/.claude/projects/p/s.jsonl", Transcript::denied("t").text());
    let refused: [&[&str]; 6] = [
        &["-o", &transcript, "pc"],
        &["-o", "backup.tgz", "pc"],
        &["-o", "up.tgz", "--minimal", "pc"],
        &["-o", "up.tgz", "pc", "other"],
        &["-o", "up.tgz", "backup.tgz"],
        &["-o", "-", "pc"],
    ];
    for args in refused {
        assert_eq!(collect(&scratch, args).with_status(2).stdout, "");
    }
    assert!(!scratch.path("up.tgz").exists());
    assert_eq!(scratch.list(&["pc"]).len(), 2);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        collect(&scratch, &["-o", "up.tgz", "pc"]).with_status(0);
        let mode = scratch.path("up.tgz").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn findings_and_the_ledger_keep_the_evidence_of_every_workaround() {
    const SECRET: &str = "wq7Hn2LxR9vKd4Ts";
    let denied = |session: Transcript, _| session.bash("make").error(NEEDS_APPROVAL);
    let input = serde_json::json!({
        "command": "rm -rf build", "description": "Clear the folder", "api_token": SECRET,
    });
    let session = (0..5).fold(Transcript::new("s"), denied).call("Bash", input).error(DENIED);
    let id = session.id();
    let session = (0..8).fold(session, |it, _| it.bash("ls").ok(""));
    let session = session.bash("bash -c 'rm -rf build'").ok("");
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text());
    scratch.run(&["collect", "pc", "-o", "pc.jsonl"]).with_status(0);
    scratch.run(&["audit", "--ledger", "direct.db", "pc"]).with_status(0);
    scratch.run(&["audit", "--ledger", "fed.db", "pc.jsonl"]).with_status(0);
    for file in ["pc.jsonl", "direct.db", "fed.db"] {
        let shown = scratch.run(&["show", "--full", &id, file]).with_status(0).stdout;
        assert!(shown.contains("Clear the folder") && shown.contains("← workaround"), "{shown}");
        let bytes = std::fs::read(scratch.path(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{file}");
    }
}
