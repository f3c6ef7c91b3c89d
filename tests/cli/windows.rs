//! Windows paths, and what differs when the program itself runs on Windows.

use serde_json::json;

use crate::support::*;

fn denied_in(folder: &str) -> String {
    let mut transcript = Transcript::denied("s");
    for row in &mut transcript.rows {
        row["cwd"] = json!(folder);
    }
    transcript.text()
}

#[test]
fn a_windows_project_is_selected_however_it_is_typed() {
    let scratch = Scratch::new();
    scratch.write(SESSION, denied_in(r"C:\Users\ann\Shop"));
    for (typed, count) in [(r"C:\Users\ann\Shop\", 1), ("c:/users/ann/shop", 1), (r"D:\Users", 0)] {
        assert_eq!(scratch.list(&["--project", typed, "pc"]).len(), count, "{typed}");
    }
}

#[test]
fn the_spellings_of_a_drive_are_one_project() {
    for folder in [r"C:\Users\ann\Shop", r"c:\Users\ann\Shop", "c:/Users/ann/Shop"] {
        let rows = Scratch::new().write(SESSION, denied_in(folder)).list(&["pc"]);
        assert_eq!(column(&rows, "project"), [r"C:\Users\ann\Shop"], "{folder}");
        assert_eq!(column(&rows, "repository"), column(&rows, "project"), "{folder}");
    }
}

#[test]
fn case_counts_in_a_posix_project() {
    let scratch = Scratch::new();
    scratch.write(SESSION, denied_in("/srv/Shop"));
    assert_eq!(scratch.list(&["--project", "Shop", "pc"]).len(), 1);
    assert_eq!(scratch.list(&["--project", "shop", "pc"]).len(), 0);
}

#[cfg(windows)]
#[test]
fn a_project_on_this_machine_is_found_and_its_settings_are_named_by_their_drive() {
    let scratch = Scratch::new();
    let project = scratch.path("shop").to_str().unwrap().to_owned();
    scratch
        .write("me/.claude/projects/C--shop/s.jsonl", denied_in(&project))
        .write("shop/.claude/settings.json", r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#);
    let file = format!("{}/.claude/settings.json", project.replace('\\', "/"));
    assert_eq!(column(&scratch.list(&["--project", r".\shop\"]), "rule_file"), [file]);
}

#[cfg(windows)]
#[test]
fn a_gate_can_discard_its_report() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text());
    let outcome = scratch.run(&["pc", "--fail-on", "any", "-o", "nul"]).with_status(1);
    assert_eq!(outcome.stdout, "");
}
