//! `whodenied explain`

use serde_json::{Value, json};

use crate::support::*;

/// A home with these permissions, and the scratch folder for a project.
fn own(permissions: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("me/.claude/settings.json", json!({"permissions": permissions}).to_string());
    scratch
}

#[track_caller]
fn parts(scratch: &Scratch, args: &[&str]) -> Vec<Value> {
    scratch.run(&[&["explain", "--format", "jsonl"], args].concat()).with_status(0).rows()
}

#[test]
fn the_sample_laptop_explains_each_part() {
    let root = sample("laptop");
    let calls = ["npm test && npm run lint > lint.txt; git push", "Edit(src/a.js)", "cat .env"];
    let screens = calls.map(|call| {
        let args = ["explain", "--root", &root, "--project", "/home/dev/shop", call];
        Scratch::new().run(&args).with_status(0).stdout
    });
    insta::assert_snapshot!(screens.join("\n"));
}

#[test]
fn it_reads_the_settings_of_the_user_and_the_current_folder() {
    let scratch = own(json!({"allow": ["Bash(make *)"]}));
    scratch.write(".claude/settings.json", "{\"permissions\":\n{\"ask\": [\"Bash(just *)\"]}}");
    let rows = parts(&scratch, &["make && just x"]);
    assert_eq!(column(&rows, "verdict"), ["ask", "ask"]);
    assert_eq!(column(&rows, "part_verdict"), ["allow", "ask"]);
    assert_eq!(column(&rows, "rule_source"), ["userSettings", "projectSettings"]);
    assert_eq!(column(&rows, "line"), ["1", "2"]);
}

#[test]
fn it_takes_every_form_of_call_and_change() {
    let scratch = own(json!({"deny": ["Read(~/key)"]}));
    for (args, verdict) in [
        (&["Read(~/key)"][..], "deny"),
        (&["Read(notes)", "--without", "Read(~/key)"], "allow"),
        (&["Edit(a.rs)"], "ask"),
        (&["Edit(a.rs)", "--mode", "acceptEdits"], "allow"),
        (&["Bash(make)", "--mode", "auto"], "classifier"),
        (&["WebFetch(https://a.example/b)", "--allow", "WebFetch(domain:a.example)"], "allow"),
        (&["mcp__db__drop", "--deny", "mcp__db"], "deny"),
        (&["Skill(ship)"], "unknown"),
        (&["Read"], "unknown"),
        (&["Bash", "--deny", "Bash"], "deny"),
        (&["Teleport", "--deny", "Teleport"], "deny"),
    ] {
        assert_eq!(parts(&scratch, args)[0]["verdict"], verdict, "{args:?}");
    }
    for call in ["", "Reed(a)", "Read(a", "WebFetch(domain:a.example)"] {
        scratch.run(&["explain", call]).with_status(2);
    }
}

#[test]
fn it_says_why_the_nearest_allow_rule_misses() {
    for (rule, call, why) in [
        ("Bash(make test)", "make test -j4", "has no final ` *`"),
        ("Bash(make test *)", "make lint", "has `test` where the command has `lint`"),
        ("Bash(make *)", "CC=clang make", "sets CC first"),
        ("Bash(make *)", "/usr/bin/make", "and the command with `/usr/bin/make`"),
        ("Bash(cp *)", "cp -r a b", "no pattern approves"),
        ("Read(/opt/data/**)", "Read(/opt/data/a)", "only // starts at the root"),
        ("Read(src/**)", "Edit(src/a)", "allows reading it"),
        ("WebFetch(domain:a.example)", "WebFetch(https://www.a.example)", "www.a.example"),
    ] {
        let part = &parts(&own(json!({"allow": ["Bash(zip *)", rule]})), &[call])[0];
        assert_eq!(part["nearest_rule"], rule);
        assert!(part["nearest_miss"].as_str().unwrap().contains(why), "{part}");
    }
}

#[test]
fn it_names_the_deny_or_ask_rule_that_nearly_matches() {
    for (rule, call, why) in [
        ("Bash(helm uninstall)", "helm uninstall web", "has no final ` *`"),
        ("Bash(git push --force *)", "git push origin --force", "has `--force` where"),
        ("Bash(git push --force *)", "git push -f", "(git push -f *) would match (not replayed"),
        ("Write(dist/**)", "Write(dist/a)", "write Edit(dist/**)"),
        ("Read(.env)", "git show HEAD:.env", "in another way"),
    ] {
        for list in ["deny", "ask"] {
            let part = &parts(&own(json!({list: ["Bash(git tag *)", rule]})), &[call])[0];
            assert_eq!(part["missed_rule"], rule);
            assert!(part["missed_why"].as_str().unwrap().contains(why), "{part}");
        }
    }
    let unrelated = parts(&own(json!({"deny": ["Bash(git push *)"]})), &["git fetch origin"]);
    assert_eq!(unrelated[0]["missed_rule"], Value::Null);
}

#[test]
fn it_names_what_the_client_does_not_read_or_match() {
    let scratch = own(json!({}));
    let permissions = json!({"permissions": {"deny": ["Bash(helm *)"]}});
    let sandbox = json!({"sandbox": {"enabled": true, "excludedCommands": ["docker"]}});
    scratch.write(".claude/settings.json", permissions.to_string());
    scratch.write("web/.claude/settings.json", sandbox.to_string());
    for (call, why) in [("helm list", "does not read"), ("docker ps", "stays in the sandbox")] {
        let part = &parts(&scratch, &["--project", "web", call])[0];
        assert!(part["missed_why"].as_str().unwrap().contains(why), "{part}");
    }
    assert_eq!(parts(&scratch, &["helm list"])[0]["missed_why"], Value::Null);
}

#[test]
fn it_names_a_matching_rule_that_a_wrong_key_has_lost() {
    for (settings, why) in [
        (r#"{"permisions": {"deny": ["Bash(helm *)"]}}"#, "the key is permissions"),
        (r#"{"permissions": {"deny": ["Bash(helm *)"], "deny": []}}"#, "a later key"),
    ] {
        let part = &parts(Scratch::new().write(".claude/settings.json", settings), &["helm ls"])[0];
        assert_eq!(part["missed_rule"], "Bash(helm *)");
        assert!(part["missed_why"].as_str().unwrap().contains(why), "{part}");
    }
}

#[test]
fn a_malformed_hook_in_a_policy_is_said_to_cost_all_its_hooks() {
    let scratch = Scratch::new();
    scratch.write("p.json", r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "vet"}]}]}}"#);
    let warned = scratch.run(&["explain", "ls", "--policy", "p.json", "--format", "csv"]).stderr;
    assert!(warned.contains("so no hook of this file runs"), "{warned}");
}

#[test]
fn a_broken_settings_file_is_named() {
    let scratch = own(json!({}));
    scratch.write(".claude/settings.json", "{");
    assert!(scratch.run(&["explain", "ls"]).with_status(3).stderr.contains("settings.json"));
}

#[test]
fn a_secret_stays_masked_when_its_line_is_taken_apart() {
    let line = "echo plum-tree-4471 | docker login -u me --password-stdin";
    let scratch = own(json!({"allow": ["Bash(mysql -u root)"]}));
    for line in [line, "mysql -pplum-tree-4471 shop"] {
        let output = scratch.run(&["explain", line]).with_status(0).stdout;
        assert!(output.contains(&line[..5]) && !output.contains("plum-"), "{output}");
    }
}
