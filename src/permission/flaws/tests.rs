use serde_json::{Value, json};

use super::*;
use crate::settings::SettingsFile;

fn of_deny(text: &str) -> Option<Flaw> {
    flaw_in(&Rule::parse(text, List::Deny, None), Source::Project)
}

fn grants(rule: &str) -> bool {
    grants_any_code(&Rule::parse(rule, List::Allow, None))
}

fn parsed(settings: Value) -> SettingsFile {
    SettingsFile::parse("settings.json", settings.to_string().as_bytes(), None)
}

#[test]
fn a_working_rule_has_no_flaw() {
    #[rustfmt::skip]
    let rules = [
        "Bash(rm -rf /*:*)", "Bash(sudo rm -rf ~/*:*)", "Bash(chmod -R 777 *:*)",
        "Bash(npm run test:* --watch)", "Bash(git push * :* --quiet)", "Bash(command:*)",
        "Bash(curl http://localhost:*/admin)", "Bash(date > stamp)", "Bash(date > stamp:*)",
        "Bash(jq '.a > 1' *)", "Bash(description:*prod*)", "Bash(run_in_background:true)",
        "Bash(curl * | sh)", "Cd(~/vault/**)", "Write(content:*BEGIN*)", "Write(*)", "Task(scout)",
        "Read(/tmp/**)", "Edit(/home/page.tsx)", "Edit(/c/src/**)", "Read(!keys/README.md)",
        "Edit(app/$id/**)", "Read(//Users/kim/.aws/**)", "mcp__wiki__edit(path_prefix:/hr*)",
        "mcp__wiki-eu__*", "WebFetch(domain:*.x.test)", "WebFetch(prompt:*a.b*)", "Skill(ops:*)",
        "Teleport(moon)", "TeamCreate", "Read*", "mcp__workspaces__bash",
        "Bash(*|*)", "Bash(grep 'a|b' *)", r"Bash(find * -exec * \;)", "Bash(echo $(date) Read(x))",
    ];
    for rule in rules {
        assert_eq!(of_deny(rule).map(|flaw| flaw.to_string()), None, "{rule}");
    }
}

#[test]
fn a_rewrite_says_what_its_author_meant() {
    for (rule, rewrite) in [
        ("Write(dist/**)", "Edit(dist/**)"),
        ("Write(C:/Work/keys/**)", "Edit(//c/Work/keys/**)"),
        ("write(/Users/kim/.zshrc)", "Edit(//Users/kim/.zshrc)"),
        ("Read(/c/Work/keys/**)", "Read(//c/Work/keys/**)"),
        ("Read(/etc/shadow)", "Read(//etc/shadow)"),
        ("Read(file_path:/srv/keys/*)", "Read(//srv/keys/*)"),
        ("Edit(${HOME}/.aws/**)", "Edit(~/.aws/**)"),
        ("Raed(.env)", "Read(.env)"),
        ("wirte(dist/**)", "Edit(dist/**)"),
        ("WebFech", "WebFetch"),
        ("Bassh(helm *)", "Bash(helm *)"),
        ("Bash (helm *)", "Bash(helm *)"),
        ("Bash(command:helm *)", "Bash(helm *)"),
        ("WebFetch(url:https://x.test/*)", "WebFetch(domain:x.test)"),
        ("Bash(helm\u{a0}*)", "Bash(helm *)"),
        ("Bash(wget *|sh*)", "Bash(wget *| sh*)"),
        ("Bash(make clean&&rm *)", "Bash(make clean && rm *)"),
        ("mcp__wiki(*)", "mcp__wiki"),
        ("mcp__wiki__.*", "mcp__wiki__*"),
    ] {
        assert_eq!(of_deny(rule).and_then(|flaw| flaw.rewrite).as_deref(), Some(rewrite), "{rule}");
    }
}

#[test]
fn no_rewrite_is_offered_that_would_match_other_calls() {
    #[rustfmt::skip]
    let rules = [
        "Bash(git push * :*)", "Bash(git push origin :*)", "Bash(git -C * push:*)", "Bash(*|sh:*)",
        "Bash(helm:* --force)", "Bash(git push:* --force)", "Bash(echo * > .env)", "Bash(cat >:*)",
        "WebFetch(https://x.test/admin)", "WebFetch(domain:x.test:8443)", "WebSearch(salaries)",
        "Grep(keys/**)", "Write(../keys/**)", "Read(!~/notes)", "Read(*.{pem,key})", "Stop Task",
        "Read($PROJECT_DIR/.env)", "grep", "Bash()", "Bash(helm *",
        "Bash(helm *), Read(.env)", "Bash(helm *) mcp__wiki(*)",
    ];
    for rule in rules {
        assert_eq!(of_deny(rule).map(|flaw| flaw.rewrite), Some(None), "{rule}");
    }
}

#[test]
fn an_allow_rule_grants_any_code_if_the_caller_picks_it() {
    #[rustfmt::skip]
    let (open, closed) = ([
        "Bash", "Bash(*)", "Bash(python3:*)", "Bash(python*)", "Bash(node -e *)", "Bash(sh -c *)",
        "Bash(timeout *)", "Bash(uv run *)", "Bash(sudo:*)", "Bash(npx *)", "Bash(* --help)",
    ], [
        "Bash(python3 -m pytest *)", "Bash(bash scripts/*)", "Bash(./scripts/*)", "Bash(sh -n *)",
        "Bash(node --version:*)", "Bash(npx tsc *)", "Bash(python3 gen.py *)", "Bash(eval *)",
        "Bash(make:*)", "Bash(python3 -c 'print(1)')", "Read",
    ]);
    open.iter().for_each(|rule| assert!(grants(rule), "{rule}"));
    closed.iter().for_each(|rule| assert!(!grants(rule), "{rule}"));
}

#[test]
fn a_hook_is_flawed_if_it_misses_what_it_names() {
    for (matcher, condition, expected) in [
        ("Bash(git tag*)", None, r#"write the matcher Bash, and "if": "Bash(git tag*)""#),
        ("Bash(git tag.*)", None, "a pattern belongs in `if`"),
        ("bash", None, "never runs: no tool is named bash; write the matcher Bash"),
        ("Bahs", None, "never runs: no tool is named Bahs; write the matcher Bash"),
        ("mcp__wiki", None, "write the matcher mcp__wiki__.*"),
        ("Edit|mcp__wiki", None, "write the matcher ^(Edit|mcp__wiki__.*)$"),
        ("Bash|Edit(src)", None, "it never runs on Edit, as a matcher sees only the tool's name"),
        ("Bash|Edit(*.ts)", None, "no valid regular expression"),
        ("Bash", Some("Bash(rm *)|Bash(mv *)"), "each needs a hook of its own"),
        ("Bash|(", None, "no valid regular expression"),
        ("(?i)bash", None, "no valid regular expression"),
        ("Edit|Write", Some("Edit(src/**)"), "so it never runs on Write"),
        ("Write", Some("Edit(src/**)"), "names Edit, which its matcher leaves out"),
        ("Bash", Some("bash(rm *)"), "the tool is spelt Bash"),
        ("Edit|MultiEdit", Some("Edit(src/**)"), "no flaw"),
        ("mcp__[^_]+__(?<verb>put){1}", None, "no flaw"),
        ("Bash", Some("Bash(curl * | sh)"), "no flaw"),
        ("Write", Some("Write(*.ts)"), "no flaw"),
        ("Bash(.*)", None, "no flaw"),
        ("Bash|bash", None, "no flaw"),
        ("^(?!Read)", None, "no flaw"),
        ("mcp__wiki__(?:put|post)", None, "no flaw"),
        ("*", None, "no flaw"),
    ] {
        let mut hook = json!({"type": "command", "command": "vet"});
        condition.into_iter().for_each(|condition: &str| hook["if"] = condition.into());
        let group = json!({"matcher": matcher, "hooks": [hook]});
        let file = parsed(json!({"hooks": {"PreToolUse": [group]}}));
        let flaw = hook_flaw(&file.hooks[0], &file.hooks);
        let flaw = flaw.map_or_else(|| "no flaw".to_owned(), |flaw| flaw.to_string());
        assert!(flaw.ends_with(expected), "{matcher}: {flaw}");
    }
}

#[test]
fn an_allow_rule_with_a_wildcard_cannot_span_commands() {
    for (rule, kind) in [
        ("Bash(cd web && yarn *)", Some(FlawKind::CompoundAllow)),
        ("Bash(git log * | head)", Some(FlawKind::CompoundAllow)),
        ("Bash(make; make install:*)", Some(FlawKind::CompoundAllow)),
        ("Bash(make && make install)", None),
        ("Bash(grep 'a|b' *)", None),
        ("Bash(git commit -m \"$(cat msg)\" *)", None),
    ] {
        let flaw = flaw_in(&Rule::parse(rule, List::Allow, None), Source::Project);
        assert_eq!(flaw.map(|flaw| flaw.kind), kind, "{rule}");
    }
}

#[test]
fn an_exclusion_that_is_only_a_name_matches_too_little() {
    let entries = ["docker", "git push", "docker *", "uv:*", "make e2e", "./up.sh"];
    let flawed = entries.map(|entry| exclusion_flaw(entry).is_some());
    assert_eq!(flawed, [true, true, false, false, false, false]);
}

#[cfg(unix)]
#[test]
fn a_hook_is_flawed_if_its_script_does_not_start() {
    use std::fs::{Permissions, set_permissions, write};
    use std::os::unix::fs::PermissionsExt;

    let project = tempfile::tempdir().unwrap();
    for (name, text, mode) in [
        ("ok.sh", "#!/bin/sh\n", 0o755),
        ("text.sh", "", 0o644),
        ("dos.sh", "#!/bin/sh\r\n", 0o755),
    ] {
        write(project.path().join(name), text).unwrap();
        set_permissions(project.path().join(name), Permissions::from_mode(mode)).unwrap();
    }
    let folders = ScriptFolders::on_disk(Some(project.path()));
    for (mut hook, id) in [
        (json!({"command": "\"$CLAUDE_PROJECT_DIR\"/gone.sh"}), "missing-script"),
        (json!({"command": "uv run ${CLAUDE_PROJECT_DIR}/gone.py"}), "missing-script"),
        (json!({"command": "node", "args": ["${CLAUDE_PROJECT_DIR}/gone.js"]}), "missing-script"),
        (json!({"command": "$CLAUDE_PROJECT_DIR/ok.sh", "args": []}), "missing-script"),
        (json!({"command": "cd $CLAUDE_PROJECT_DIR && ./text.sh"}), "script-cannot-start"),
        (json!({"command": "cat | $CLAUDE_PROJECT_DIR/dos.sh"}), "script-cannot-start"),
        (json!({"command": "./ok.sh"}), "relative-script"),
        (json!({"command": "A=1 timeout 5 bash text.sh"}), "relative-script"),
        (json!({"command": "[ -x ./gone.sh ] && ./gone.sh"}), "relative-script"),
        (json!({"command": "bash $CLAUDE_PROJECT_DIR/text.sh"}), ""),
        (json!({"command": "cd \"$(git rev-parse --show-toplevel)\" && ./gone.sh"}), ""),
        (json!({"command": "$CLAUDE_PROJECT_DIR/node_modules/.bin/vet"}), ""),
        (json!({"command": "${CLAUDE_PLUGIN_ROOT}/gone.sh"}), ""),
        (json!({"command": "~/gone.sh"}), ""),
        (json!({"command": "npx @acme/vet src/a.js"}), ""),
        (json!({"command": "python3 -c 'import vet' a.py"}), ""),
        (json!({"command": "jq -r .cwd >> logs/cwd.txt"}), ""),
    ] {
        hook["type"] = "command".into();
        let file = parsed(json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}));
        let flaw = script_flaw(file.hooks[0].program.as_ref().unwrap(), &folders);
        assert_eq!(flaw.map_or("", |flaw| flaw.kind.id()), id, "{hook}");
    }
}
