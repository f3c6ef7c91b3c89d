//! Where transcripts are found, whose they are, and whose settings explain them.

use serde_json::json;

use crate::support::*;

const DENY_RM: &str = r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#;

fn plant(scratch: &Scratch, files: &[(&str, &str)]) {
    for (session, path) in files {
        scratch.write(path, Transcript::denied(session).text());
    }
}

fn sessions(rows: &[serde_json::Value]) -> String {
    let mut sessions = column(rows, "session_id");
    sessions.sort();
    sessions.concat()
}

#[test]
fn every_usual_place_is_read_and_nothing_else_in_a_home() {
    let scratch = Scratch::new();
    plant(
        &scratch,
        &[
            ("a", "me/.claude/projects/p/a.jsonl"),
            ("b", "me/.claude/projects/p/b.jsonl.superseded-17"),
            ("c", "me/.claude/projects/p/a/subagents/workflows/w/agent-c.jsonl"),
            ("d", "me/.config/claude/projects/p/d.orphaned-17-x.jsonl"),
            (
                "e",
                "me/Library/Application Support/Claude/local-agent-mode-sessions/1/2/\
                 local_3/.claude/projects/p/e.jsonl",
            ),
            ("x", "me/src/clone/.claude/projects/p/x.jsonl"),
            ("y", "me/.claude/.credentials.json"),
            ("z", "me/.claude/projects/p/a/tool-results/z.jsonl"),
        ],
    );
    let rows = scratch.list(&[]);
    assert_eq!(sessions(&rows), "abcde");
    assert!(column(&rows, "origin").iter().all(|origin| origin.starts_with("me@")));
    assert_eq!(scratch.list(&["me"]), rows);
}

#[test]
fn the_config_variable_replaces_the_usual_places() {
    let scratch = Scratch::new();
    plant(&scratch, &[("a", "me/.claude/projects/p/a.jsonl"), ("b", "work/projects/p/b.jsonl")]);
    scratch.write("work/settings.json", DENY_RM);
    let mut command = scratch.whodenied(&["list", "--format", "jsonl"]);
    command.env("CLAUDE_CONFIG_DIR", scratch.path("work"));
    let rows = finish(command, b"").rows();
    assert_eq!((sessions(&rows), column(&rows, "rule")), ("b".into(), vec!["Bash(rm:*)".into()]));
}

#[test]
fn nothing_to_read_lists_the_places_tried() {
    let outcome = Scratch::new().run(&[]).with_status(2);
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("projects"), "{}", outcome.stderr);
}

#[test]
fn no_denials_says_what_was_read() {
    let outcome = Scratch::new()
        .write(SESSION, Transcript::new("s").bash("ls").ok("").text())
        .run(&["pc"])
        .with_status(0);
    assert!(
        outcome.stdout.starts_with("No denials, on 1 Dec")
            && outcome.stdout.contains("(1 transcript, "),
        "{}",
        outcome.stdout
    );
}

#[test]
fn the_rows_are_the_same_however_the_path_is_typed() {
    let scratch = Scratch::new();
    scratch
        .write(SESSION, Transcript::denied("s").text())
        .write("pc/.claude/settings.json", DENY_RM);
    let rows = scratch.list(&["pc"]);
    assert_eq!([&rows[0]["origin"], &rows[0]["rule"]], ["pc", "Bash(rm:*)"]);
    for path in [".", "pc/.claude/", "./pc/../pc/.claude/projects", SESSION] {
        assert_eq!(scratch.list(&[path]), rows, "{path}");
    }
    scratch
        .write(&format!("new!/{SESSION}"), Transcript::denied("s").text())
        .write("new!/pc/.claude/settings.json", DENY_RM);
    assert_eq!(
        without(scratch.list(&["new!"]), &["file", "rule_file"]),
        without(rows, &["file", "rule_file"])
    );
    assert_eq!(column(&scratch.list(&["--origin-from", "/p(c)/", "pc"]), "origin"), ["c"]);
}

#[test]
fn the_auditors_settings_explain_only_the_auditors_denials() {
    let scratch = Scratch::new();
    let in_project = |session| {
        let mut transcript = Transcript::denied(session);
        transcript.rows.iter_mut().for_each(|row| row["cwd"] = json!(scratch.path("app")));
        transcript.text()
    };
    scratch
        .write("app/.claude/settings.json", DENY_RM)
        .write("me/.claude/projects/p/a.jsonl", in_project("a"))
        .write(SESSION, in_project("b"));
    assert_eq!(column(&scratch.list(&["me", "pc"]), "rule_source"), ["projectSettings", "-"]);
    assert!(scratch.run(&["--root", ".", "me", "pc"]).with_status(2).stderr.contains("2 origins"));
    assert_eq!(
        column(&scratch.list(&["--settings", "app/.claude/settings.json", "pc"]), "rule"),
        ["Bash(rm:*)"]
    );
}

#[cfg(unix)]
fn link(scratch: &Scratch, name: &str, target: &str) {
    std::fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(scratch.path(target), scratch.path(name)).unwrap();
}

#[cfg(unix)]
#[test]
fn a_link_in_a_collected_home_stays_on_its_machine() {
    let links = [
        (".claude", "me/.claude"),
        (".claude/projects", "me/.claude/projects"),
        (".claude/projects/q", "in/pc8/.claude/projects/p"),
        (".claude/projects/q/s.jsonl", "me/.claude/projects/p/a.jsonl"),
        (".config", "me/.config"),
    ];
    for (name, target) in links {
        let scratch = Scratch::new();
        plant(
            &scratch,
            &[
                ("a", "me/.claude/projects/p/a.jsonl"),
                ("a", "me/.config/claude/projects/p/a.jsonl"),
                ("b", "in/pc8/.claude/projects/p/b.jsonl"),
            ],
        );
        link(&scratch, &format!("in/pc7/home/dev/{name}"), target);
        let outcome = scratch.export(&["in"]).with_status(3);
        assert_eq!(column(&outcome.rows(), "origin"), ["pc8"], "{name}");
        assert!(outcome.stderr.contains("a link out of its machine's folder"), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn other_links_are_followed_and_broken_ones_are_named() {
    let scratch = Scratch::new();
    plant(&scratch, &[("a", "disk/p/a.jsonl"), ("b", "mount/data/p/b.jsonl")]);
    link(&scratch, "me/.claude/projects", "disk");
    link(&scratch, "mount/home/dev/.claude/projects", "mount/data");
    link(&scratch, "in/pc7", "mount");
    assert_eq!(sessions(&scratch.list(&[])), "a");
    assert_eq!(sessions(&scratch.list(&["me", "in"])), "ab");
    link(&scratch, "in/notes.md", "gone");
    link(&scratch, "in/pc8", "gone");
    let stderr = scratch.run(&["in"]).with_status(3).stderr;
    assert!(stderr.contains("pc8: it is a link that cannot") && !stderr.contains("notes.md"));
}
