//! Each collected machine has its own root, in a folder or inside an archive.

use serde_json::{Value, json};

use crate::archives::{tar, zip};
use crate::support::*;

type Members = Vec<(String, Vec<u8>)>;

fn deny(rule: &str) -> String {
    json!({"permissions": {"deny": [rule]}}).to_string()
}

fn files<const N: usize>(files: [(&str, String); N]) -> Members {
    files.map(|(name, text)| (name.to_owned(), text.into_bytes())).into()
}

fn session(id: &str, cwd: &str) -> String {
    let mut transcript = Transcript::denied(id);
    transcript.rows.iter_mut().for_each(|row| row["cwd"] = cwd.into());
    transcript.text()
}

/// Writes the members as the folder `pc7`, and as archives in both orders.
fn in_every_form(members: &Members) -> (Scratch, [&'static str; 3]) {
    let scratch = Scratch::new();
    for (name, content) in members {
        scratch.write(&format!("pc7/{name}"), content);
    }
    let reversed = members.iter().rev().cloned().collect();
    scratch.write("pc7.tar", tar(members)).write("pc7.zip", zip(&reversed));
    (scratch, ["pc7", "pc7.tar", "pc7.zip"])
}

fn fields(rows: &[Value], keys: [&str; 2]) -> Vec<String> {
    let pairs = column(rows, keys[0]).into_iter().zip(column(rows, keys[1]));
    pairs.map(|(one, other)| format!("{one} {other}")).collect()
}

#[test]
fn project_rules_are_found_under_every_kind_of_root() {
    let layouts = [
        ("home/dev", "/srv/app", "srv/app", "pc7/dev"),
        ("Users/dev", "/Users/dev/app", "Users/dev/app", "pc7/dev"),
        ("root", "/opt/app", "opt/app", "pc7/root"),
        ("c/Users/dev", r"D:\app", "d/app", "pc7/dev"),
        ("C$/Users/dev", r"C:\Users\dev\app", "C$/Users/dev/app", "pc7/dev"),
    ];
    for (home, cwd, project, origin) in layouts {
        let (scratch, forms) = in_every_form(&files([
            (&format!("{home}/.claude/projects/p/s.jsonl"), session("s", cwd)),
            (&format!("{project}/.claude/settings.json"), deny("Bash(rm:*)")),
        ]));
        for form in forms {
            let rows = scratch.list(&[form]);
            let basis = if form == "pc7" { "replayed" } else { "uncertain" };
            assert_eq!(fields(&rows, ["rule", "rule_basis"]), [format!("Bash(rm:*) {basis}")]);
            assert_eq!(rows[0]["origin"], origin, "{home} {form}");
        }
    }
}

#[test]
fn no_machine_is_explained_by_the_files_of_another() {
    let (scratch, forms) = in_every_form(&files([
        ("a/home/dev/.claude/projects/p/s.jsonl", session("a", "/home/dev/app")),
        ("a/home/dev/app/.claude/settings.json", deny("Bash(rm:*)")),
        ("b/home/dev/.claude/projects/p/s.jsonl", session("b", "/home/dev/app")),
        ("b/home/dev/.claude/projects/p/t.jsonl", session("c", "/../a/home/dev/app")),
        ("home/top/.claude/projects/p/s.jsonl", session("d", "/a/home/dev/app")),
    ]));
    for form in forms {
        let mut named = fields(&scratch.list(&[form]), ["session_id", "rule"]);
        named.sort();
        assert_eq!(named, ["a Bash(rm:*)", "b -", "c -", "d -"], "{form}");
    }
}

#[test]
fn an_account_keeps_its_origin_when_a_second_appears() {
    let mut members = files([("backup/home/dev/.claude/projects/p/s.jsonl", session("a", "/x"))]);
    let origins = |members: &Members| {
        column(&Scratch::new().write("pc7.tar", tar(members)).list(&["pc7.tar"]), "origin")
    };
    assert_eq!(origins(&members), ["pc7/dev"]);
    members.extend(files([("backup/root/.claude/projects/p/s.jsonl", session("b", "/x"))]));
    assert_eq!(origins(&members), ["pc7/dev", "pc7/root"]);
}

#[test]
fn the_owner_of_a_home_cannot_rename_it() {
    let manifest = json!({
        "format": 2, "time": "2027-01-01T00:00:00Z", "files": 1, "managed": true,
        "configs": [{"origin": "boss", "folder": ".claude/"}],
        "projects": [], "settings": [], "problems": [],
    });
    let (scratch, forms) = in_every_form(&files([
        ("home/dev/whodenied-evidence.json", manifest.to_string()),
        ("home/dev/.claude/projects/p/s.jsonl", session("s", "/x")),
    ]));
    for form in forms {
        assert_eq!(column(&scratch.list(&[form]), "origin"), ["pc7/dev"], "{form}");
    }
}

#[test]
fn a_link_in_an_archive_is_followed_only_on_its_machine() {
    for (target, rule) in [("../../shared/.claude", "Bash(rm:*)"), ("../../../b/.claude", "-")] {
        let mut builder = ::tar::Builder::new(Vec::new());
        let mut header = ::tar::Header::new_gnu();
        header.set_entry_type(::tar::EntryType::Symlink);
        header.set_size(0);
        builder.append_link(&mut header, "a/srv/app/.claude", target).unwrap();
        let rest = tar(&files([
            ("a/home/dev/.claude/projects/p/s.jsonl", session("s", "/srv/app")),
            ("a/shared/.claude/settings.json", deny("Bash(rm:*)")),
            ("b/.claude/settings.json", deny("Bash(rm:*)")),
        ]));
        let joined = [builder.into_inner().unwrap(), rest].concat();
        let rows = Scratch::new().write("all.tar", joined).export(&["all.tar"]).rows();
        assert_eq!(column(&rows, "rule"), [rule]);
    }
}

#[test]
fn a_subagents_notes_tell_whose_hook_it_was() {
    let agent = |name: &str| {
        let hook = json!({"type": "command", "command": format!("{name}.sh")});
        format!(
            "---\nname: {name}\nhooks:\n  PreToolUse: [{}]\n---\nText",
            json!({"hooks": [hook]})
        )
    };
    let transcript = Transcript::new("s").bash("make").error("PreToolUse:Bash hook error: No");
    let subagent = "home/dev/.claude/projects/p/s/subagents/agent-1";
    let (scratch, forms) = in_every_form(&files([
        (&format!("{subagent}.jsonl"), transcript.with(json!({"agentId": "1"})).text()),
        (&format!("{subagent}.meta.json"), r#"{"agentType":"tester"}"#.into()),
        ("home/dev/.claude/agents/writer.md", agent("writer")),
        ("srv/app/.claude/agents/qa/tester.md", agent("tester")),
    ]));
    scratch.run(&["collect", "-o", "up.tgz", "pc7"]).with_status(0);
    for form in forms.into_iter().chain(["up.tgz"]) {
        assert_eq!(column(&scratch.list(&[form]), "hook"), ["tester.sh"], "{form}");
    }
}

#[test]
fn every_call_is_judged_by_settings_that_come_after_it() {
    let transcript = (0..300).fold(Transcript::new("s"), |it, _| it.bash("make").ok(""));
    let members = files([
        ("home/dev/.claude/projects/p/s.jsonl", transcript.text()),
        ("srv/app/.claude/settings.json", json!({"permissions": {"allow": ["Bash"]}}).to_string()),
    ]);
    let (scratch, forms) = in_every_form(&members);
    for form in forms.into_iter().chain(["-"]) {
        let args = ["simulate", "--deny", "Bash(make)", "--format", "jsonl", form];
        let piped = if form == "-" { tar(&members) } else { Vec::new() };
        let rows = scratch.pipe(&args, &piped).with_status(0).rows();
        assert_eq!(fields(&rows, ["before", "after"]), ["allow deny"; 300], "{form}");
    }
}
