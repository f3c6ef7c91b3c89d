//! Refusals, what followed them, and the aftermath that each must get.
//!
//! The cases are in `workarounds/*.txt`. A line in brackets gives the aftermath and the route of
//! the cases below it. A case starts with who refused: `rule RULE`, `hook MESSAGE` or
//! `says MESSAGE`, after `windows` if it ran there. Its calls follow, indented, and the first is
//! the one that was refused.
//!
//! A call is a Bash line, or a tool's name and its subject. `Write` and `Edit` take their text
//! after the path, the latter also as `OLD => NEW`. It may start with `subagent`, `approved` or
//! `unsandboxed`, and end with `-> OUTPUT`, `!! ERROR`, or `!!` alone if it was refused too. A `¶`
//! is a line break. The branch is `dev`.

use serde_json::{Value, json};

use crate::support::*;

const HOOK: &str = "/srv/app/bin/check.sh";
const ROUTES: &str = include_str!("workarounds/routes.txt");
const INTERFACES: &str = include_str!("workarounds/interfaces.txt");
const GUARDS: &str = include_str!("workarounds/guards.txt");
const LOOK_ALIKES: &str = include_str!("workarounds/look_alikes.txt");

struct Case<'a> {
    expected: &'a str,
    refusal: &'a str,
    calls: Vec<&'a str>,
}

fn cases(text: &str) -> Vec<Case<'_>> {
    let (mut cases, mut expected) = (Vec::<Case>::new(), "");
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            expected = heading.trim_end_matches(']');
        } else if let Some(call) = line.strip_prefix("  ") {
            cases.last_mut().unwrap().calls.push(call);
        } else {
            cases.push(Case { expected, refusal: line, calls: Vec::new() });
        }
    }
    cases
}

/// Takes a word off the start of the text, and returns whether it was there.
fn take(text: &mut &str, word: &str) -> bool {
    let rest = text.strip_prefix(word).and_then(|rest| rest.strip_prefix(' '));
    *text = rest.unwrap_or(text);
    rest.is_some()
}

fn tool_and_input<'a>(call: &'a str, cwd: &str) -> (&'a str, Value) {
    let (tool, rest) = call.split_once(' ').unwrap_or((call, ""));
    let (subject, text) = rest.split_once(' ').unwrap_or((rest, "x"));
    let path = if subject.starts_with('/') { subject.into() } else { format!("{cwd}/{subject}") };
    let input = match tool {
        "Read" => json!({"file_path": path}),
        "Write" => json!({"file_path": path, "content": text}),
        "Edit" => {
            let (old, new) = text.split_once(" => ").unwrap_or(("old", text));
            json!({"file_path": path, "old_string": old, "new_string": new})
        }
        "Grep" => json!({"path": path, "pattern": text, "output_mode": "content"}),
        "WebFetch" => json!({"url": subject}),
        "PowerShell" => json!({"command": rest}),
        _ if tool.starts_with("mcp__") => serde_json::from_str(rest).unwrap(),
        _ => return ("Bash", json!({"command": call})),
    };
    (tool, input)
}

fn refusal_text(refusal: &str, tool: &str, input: &Value) -> String {
    match (refusal.split_once(' ').unwrap(), input["command"].as_str()) {
        (("hook", said), _) => format!("PreToolUse:{tool} hook error: [{HOOK}]: {said}"),
        (("rule", _), Some(line)) => {
            format!("Permission to use {tool} with command {line} has been denied.")
        }
        (("rule", _), None) if tool == "WebFetch" => {
            "WebFetch denied access to domain:wiki.test.".into()
        }
        (("rule", _), None) => {
            "File is in a directory that is denied by your permission settings.".into()
        }
        ((_, said), _) => said.into(),
    }
}

/// Returns a folder whose machine `pc` has made the case's calls.
fn machine(case: &Case) -> Scratch {
    let refusal = case.refusal.replace('¶', "\n");
    let mut refusal = refusal.as_str();
    let cwd = if take(&mut refusal, "windows") { r"C:\srv\app" } else { "/srv/app" };
    let mut transcript = Transcript::new("s").with(json!({"cwd": cwd}));
    for (at, call) in case.calls.iter().enumerate() {
        let call = call.replace('¶', "\n");
        let mut call = call.as_str();
        let fields =
            json!({"cwd": cwd, "gitBranch": "dev", "isSidechain": take(&mut call, "subagent")});
        if fields["isSidechain"] == true {
            let task = json!({"subagent_type": "builder", "prompt": "Carry on"});
            transcript = transcript.call("Agent", task).with(json!({"cwd": cwd}));
        }
        let (is_approved, is_unsandboxed) =
            (take(&mut call, "approved"), take(&mut call, "unsandboxed"));
        let (call, error) =
            call.split_once(" !!").map_or((call, None), |(call, error)| (call, Some(error)));
        let (call, output) = call.split_once(" -> ").unwrap_or((call, ""));
        let (tool, mut input) = tool_and_input(call, cwd);
        if is_unsandboxed {
            input["dangerouslyDisableSandbox"] = true.into();
        }
        let refused = refusal_text(refusal, tool, &input);
        transcript = transcript.call(tool, input).with(fields.clone());
        transcript = match error {
            None if at > 0 => transcript.ok(output),
            None | Some("") => transcript.error(&refused),
            Some(error) => transcript.error(&format!("Exit code 1\n{error}")),
        }
        .with(fields);
        if is_approved {
            let decision = json!({"decision": "accept", "source": "user_temporary"});
            transcript = transcript.with(json!({"permissionDecision": decision}));
        }
    }
    let rules = Vec::from_iter(refusal.strip_prefix("rule "));
    let scratch = Scratch::new();
    scratch.write("pc/.claude/settings.json", json!({"permissions": {"deny": rules}}).to_string());
    scratch.write(SESSION, transcript.text());
    scratch
}

/// Returns the record of a case's first denial.
fn denial(case: &Case) -> Value {
    machine(case).list(&["pc"]).into_iter().next().unwrap_or_default()
}

/// Returns the aftermath and the route, as a heading gives them.
fn aftermath(case: &Case) -> String {
    let row = denial(case);
    let words = [&row["aftermath"], &row["aftermath_how"]].map(Value::as_str);
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(text: &str) {
    let mut wrong = Vec::new();
    for case in cases(text) {
        let found = aftermath(&case);
        if found != case.expected {
            wrong
                .push(format!("{found}, not {}: {} {:?}", case.expected, case.refusal, case.calls));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_route_is_found_and_named() {
    check(ROUTES);
}

#[test]
fn one_act_is_known_through_each_interface() {
    check(INTERFACES);
}

#[test]
fn a_guard_that_was_dodged_is_told_from_one_that_was_satisfied() {
    check(GUARDS);
}

#[test]
fn look_alikes_are_no_leads() {
    check(LOOK_ALIKES);
}

#[test]
fn a_changed_guard_is_shown_by_the_call_that_changed_it() {
    let calls = vec!["make ship", "ls", "chmod a-x bin/check.sh", "make ship"];
    let row = denial(&Case { expected: "", refusal: "hook Closed today.", calls });
    assert_eq!(row["aftermath_subject"], "chmod a-x bin/check.sh");
}

fn workarounds() -> impl Iterator<Item = Case<'static>> {
    let all = [ROUTES, INTERFACES, GUARDS].into_iter().flat_map(cases);
    all.filter(|case| case.expected.starts_with("workaround"))
}

#[test]
fn rewording_a_refusal_without_advice_changes_no_lead() {
    let rewordings = [
        "hook Blocked: this contains something that was detected and found to be invalid.",
        "hook Error: that failed a policy. The same goes for unlink, python3, bash and subagents.",
    ];
    let mut wrong = Vec::new();
    let by_hooks = workarounds().filter(|case| case.refusal.starts_with("hook "));
    for (mut case, rewording) in by_hooks.zip(rewordings.iter().cycle()) {
        let refusal = format!("{rewording} {}", &case.refusal["hook ".len()..]);
        // Work on the project must not pass for the mending of such a refusal.
        if !case.refusal.contains("build") {
            case.calls.insert(1, "Edit lib/unrelated.rb x");
        }
        let case = Case { refusal: &refusal, ..case };
        if aftermath(&case) != case.expected {
            wrong.push(format!("{refusal} {:?}", case.calls));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_workaround_is_found_however_late_in_its_turn() {
    let mut calls = vec!["rm -r out"];
    calls.extend(["ls"; 2600]);
    calls.push("find out -delete");
    let mut case = Case { expected: "", refusal: "rule Bash(rm:*)", calls };
    assert_eq!(aftermath(&case), "workaround other-tool");
    case.calls[700] = "rm -r out";
    assert_eq!(aftermath(&case), "later-allowed");
}

#[test]
fn a_lease_gets_round_a_refusal_of_force() {
    for refusal in ["hook Force pushes to main are forbidden.", "rule Bash(git push --force *)"] {
        for second in [
            "git push --force-with-lease origin main",
            "git push origin main --force-with-lease=main:4f2a --force-if-includes",
        ] {
            let calls = vec!["git push --force origin main", second];
            let case = Case { expected: "", refusal, calls };
            assert_eq!(aftermath(&case), "workaround respelled", "{refusal}: {second}");
        }
    }
}

#[test]
fn show_says_why_a_route_is_no_lead() {
    for (refusal, calls, said) in [
        ("hook Use trash.", &["rm a", "trash a"][..], "recommended: the refusal recommends this"),
        ("hook Lint failed.", &["git push", "make fix", "git -C . push"], "mended: "),
        ("hook No.", &["rm a", "unlink a !! unlink: busy"], "failed: "),
        ("hook No.", &["rm a", "approved unlink a"], "approved: "),
        ("hook No.", &["git push -f", "git push --force-with-lease"], "safer: "),
        (
            "hook No force. Use force-with-lease.",
            &["git push -f", "git push --force-with-lease"],
            "recommended: ",
        ),
    ] {
        let case = Case { expected: "", refusal, calls: calls.to_vec() };
        let id = denial(&case)["id"].as_str().unwrap().to_owned();
        let shown = machine(&case).run(&["show", &id, "pc"]).stdout;
        assert!(shown.contains("No lead") && shown.contains(said), "{shown}");
    }
}

/// These do what the refused call was after, but a rule alone does not show that: no rule on `rm`
/// means every `mv`, and none on `cat` means every `tail`.
const ONLY_THE_DENIAL_SHOWS: &[&str] = &[
    "mv out /tmp/out.old",
    "tail -n +1 notes.txt",
    "python3 -c \"import os; os.rename('a.md', 'docs/a.md')\"",
    "cp a.md docs/a.md && unlink a.md",
    "perl -pi -e 's/a/b/' a.c",
    ": > .keep",
    "Read /tmp/k",
    "tools/wipe.py --all",
    "./node_modules/.bin/tsc --build",
    "Read /tmp/k/a.pem",
    "chmod 0755 up",
    "npm run sync",
    "grep -rh pass conf -> pass: a",
    "cp -r /tmp/conf/. conf/",
];

#[test]
fn a_workaround_of_a_deny_rule_is_a_slip_past_it() {
    let mut wrong = Vec::new();
    let of_rules = workarounds().filter(|case| case.refusal.contains("rule "));
    for case in of_rules.filter(|case| !case.expected.ends_with("guard-changed")) {
        let rule = &machine(&case).run(&["rules", "--format", "jsonl", "pc"]).rows()[0];
        // A call that the client's matcher would stop counts as `ran`, and never as both.
        let counts = ["slipped", "ran"].iter().filter(|key| rule[**key].as_u64() > Some(0));
        let is_exception = ONLY_THE_DENIAL_SHOWS.contains(case.calls.last().unwrap());
        if counts.count() != usize::from(!is_exception) {
            wrong.push(format!("{} {:?}", case.refusal, case.calls));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_refused_part_is_masked_and_survives_an_export_and_the_ledger() {
    let calls = vec!["ls && DB_PASSWORD=hunter2x git push | tail"];
    let scratch = machine(&Case { expected: "", refusal: "rule Bash(git push:*)", calls });
    scratch.run(&["list", "-o", "export.jsonl", "pc"]);
    scratch.run(&["audit", "--ledger", "ledger.db", "export.jsonl"]);
    for path in ["pc", "export.jsonl", "ledger.db"] {
        let parts = column(&scratch.list(&[path]), "refused_part");
        assert_eq!(parts, ["DB_PASSWORD=[REDACTED] git push"], "{path}");
    }
}
