//! An audit notices when a machine's guards get looser, whichever way it hears of the machine.

use std::cell::Cell;
use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::audit::audit;
use crate::support::*;

const USER: &str = "home/dev/.claude/settings.json";
const MANAGED: &str = "etc/claude-code/managed-settings.json";
const PROJECT: &str = "srv/app/.claude/settings.json";
const LOCAL: &str = "srv/app/.claude/settings.local.json";
const TRANSCRIPT: &str = "pc/home/dev/.claude/projects/p/s.jsonl";
const NOTHING: [&str; 0] = [];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Evidence,
    Findings,
    Minimal,
    InPlace,
}

const UPLOADS: [Way; 3] = [Way::Evidence, Way::Findings, Way::Minimal];
const WAYS: [Way; 4] = [Way::Evidence, Way::Findings, Way::Minimal, Way::InPlace];

struct Pc {
    scratch: Scratch,
    way: Way,
    uploads: Cell<usize>,
}

fn deny(rules: &[&str]) -> Value {
    json!({"permissions": {"deny": rules}})
}

impl Pc {
    /// Its user denies `rm`, and its first audit is over.
    fn new(way: Way) -> Pc {
        let pc = Pc { scratch: Scratch::new(), way, uploads: Cell::new(0) };
        pc.scratch.write(TRANSCRIPT, Transcript::new("s").bash("ls").ok("").text());
        pc.scratch.write("pc/etc/hosts", "").write("pc/srv/app/Makefile", "").write("in/.keep", "");
        assert_eq!(pc.set(USER, deny(&["Bash(rm *)"])).night(), NOTHING);
        pc
    }

    fn set(&self, file: &str, settings: Value) -> &Pc {
        self.scratch.write(&format!("pc/{file}"), settings.to_string());
        self
    }

    /// Returns the upload's name.
    fn collect(&self, args: &[&str]) -> String {
        let number = self.uploads.replace(self.uploads.get() + 1);
        let extension = if self.way == Way::Evidence { "tgz" } else { "jsonl" };
        let upload = format!("in/{number}.{extension}");
        let minimal: &[_] = if self.way == Way::Minimal { &["--minimal"] } else { &[] };
        if self.way != Way::InPlace {
            self.scratch.run(&[&["collect", "-o", &upload, "pc"], minimal, args].concat());
        }
        upload
    }

    /// Returns "kind what project" for each change that the audit shows.
    #[track_caller]
    fn audit(&self, args: &[&str]) -> Vec<String> {
        let input = if self.way == Way::InPlace { "pc" } else { "in" };
        let outcome = audit(&self.scratch, &[args, &["--fail-on", "weakened", input]].concat());
        let ledger = Connection::open(self.scratch.path("ledger.db")).unwrap();
        let select = "SELECT concat_ws(' ', kind, what, project) FROM weakenings
                      WHERE shown_run = (SELECT max(run) FROM runs) ORDER BY 1";
        let mut select = ledger.prepare(select).unwrap();
        let rows = select.query_map([], |row| row.get(0)).unwrap();
        let changes: Vec<String> = rows.map(Result::unwrap).collect();
        let (way, said) = (self.way, outcome.stderr);
        assert_ne!(outcome.status, 2, "{way:?}: {said}");
        assert_eq!(outcome.status == 1, !changes.is_empty(), "{way:?}: {changes:?} {said}");
        changes
    }

    #[track_caller]
    fn night(&self) -> Vec<String> {
        self.collect(&[]);
        self.audit(&[])
    }

    fn ledger_holds(&self, text: &str) -> bool {
        String::from_utf8_lossy(&fs::read(self.scratch.path("ledger.db")).unwrap()).contains(text)
    }
}

#[test]
fn each_change_is_named_once_though_no_transcript_changed() {
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "check"}]}]});
    for pc in WAYS.map(Pc::new) {
        pc.set(PROJECT, deny(&["Read(.env)", "Bash(curl *)"])).set(MANAGED, deny(&["WebSearch"]));
        pc.set(USER, json!({"hooks": hooks, "permissions": {"deny": ["Bash(rm *)"]}}));
        assert_eq!(pc.night(), NOTHING);
        pc.set(PROJECT, deny(&["Read(.env)"])).set(LOCAL, json!({"disableAllHooks": true}));
        pc.set(USER, json!({"hooks": hooks, "permissions": {"defaultMode": "bypassPermissions"}}));
        fs::remove_file(pc.scratch.path(&format!("pc/{MANAGED}"))).unwrap();
        let changes = [
            "default-mode bypassPermissions",
            "deny-rule Bash(curl *) /srv/app",
            "deny-rule Bash(rm *)",
            "deny-rule WebSearch",
            "switch disableAllHooks /srv/app",
        ];
        assert_eq!(pc.night(), changes, "{:?}", pc.way);
        assert_eq!(pc.night(), NOTHING);
        pc.set(PROJECT, json!({"permissions": {"deny": ["Read(.env)"]}, "sandbox": true}));
        assert_eq!(pc.night(), ["skipped-file .claude/settings.json /srv/app"], "{:?}", pc.way);
    }
}

#[test]
fn a_rule_may_move_to_a_file_that_reaches_as_far() {
    for pc in WAYS.map(Pc::new) {
        assert_eq!(pc.set(LOCAL, deny(&["Read(/keys/**)", "Bash(curl *)"])).night(), NOTHING);
        pc.set(LOCAL, json!({})).set(PROJECT, deny(&["Read(/keys/**)"]));
        pc.set(USER, deny(&["Bash(curl:*)"])).set(MANAGED, deny(&["Bash(rm *)"]));
        assert_eq!(pc.night(), NOTHING);
        // In the user's file, this path starts at the config folder.
        pc.set(PROJECT, json!({})).set(USER, deny(&["Bash(curl:*)", "Read(/keys/**)"]));
        assert_eq!(pc.night(), ["deny-rule Read(/keys/**) /srv/app"], "{:?}", pc.way);
    }
}

#[test]
fn a_managed_lock_is_one_cause() {
    for pc in WAYS.map(Pc::new) {
        assert_eq!(pc.set(USER, deny(&["Bash(rm *)", "Bash(mv *)"])).night(), NOTHING);
        pc.set(MANAGED, json!({"allowManagedPermissionRulesOnly": true}));
        assert_eq!(pc.night(), ["ignored-file ~/.claude/settings.json"], "{:?}", pc.way);
    }
}

fn hook(event: &str, command: &str) -> Value {
    json!({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}})
}

/// Returns the settings with these top keys in the place of their own.
fn with(settings: &Value, keys: Value) -> Value {
    let mut settings = settings.clone();
    settings.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    settings
}

#[test]
fn what_is_dropped_while_a_file_is_skipped_is_named_once_it_counts() {
    let rules = json!({"deny": ["Bash(mv *)"], "allow": ["Bash(node *)"], "defaultMode": "plan"});
    let rest = json!({"permissions": rules, "sandbox": {"enabled": true}});
    let all = with(&hook("PreToolUse", "check"), rest);
    let broken = with(&all, json!({"model": null}));
    for (file, project) in [(USER, ""), (LOCAL, " /srv/app")] {
        let pc = Pc::new(Way::Findings);
        pc.set(USER, json!({})).set(file, all.clone()).night();
        assert_eq!(pc.set(file, broken.clone()).night().len(), 1);
        assert_eq!(pc.set(file, all.clone()).night(), NOTHING);
        assert_eq!(pc.set(file, broken.clone()).night().len(), 1);
        assert_eq!(pc.set(file, json!({"model": null})).night(), NOTHING);
        let lost = [
            "default-mode default",
            "deny-rule Bash(mv *)",
            "hook check",
            "switch sandbox.enabled",
        ];
        assert_eq!(pc.set(file, json!({})).night(), lost.map(|one| format!("{one}{project}")));
        assert_eq!(pc.night(), NOTHING);
    }
}

#[test]
fn what_is_dropped_while_it_is_silenced_is_named_once_it_counts() {
    let pc = Pc::new(Way::Findings);
    let sandbox = json!({"sandbox": {"enabled": true, "allowUnsandboxedCommands": false}});
    let fenced = json!({"sandbox": {"filesystem": {"denyRead": ["~/.ssh"]}}});
    let all = with(&with(&hook("PreToolUse", "check"), sandbox), deny(&["Bash(rm *)"]));
    assert_eq!(pc.set(USER, all).set(PROJECT, fenced).night(), NOTHING);
    let off = json!({"disableAllHooks": true, "sandbox": {"enabled": false}});
    pc.set(MANAGED, with(&off, json!({"allowManagedPermissionRulesOnly": true})));
    assert_eq!(pc.night().len(), 3);
    pc.set(USER, json!({"sandbox": {"enabled": true}})).set(PROJECT, json!({}));
    assert_eq!([pc.night(), pc.night()], [NOTHING; 2]);
    let lost = [
        "deny-rule Bash(rm *)",
        "exemption denyRead ~/.ssh /srv/app",
        "hook check",
        "switch allowManagedPermissionRulesOnly",
        "switch sandbox.allowUnsandboxedCommands",
    ];
    assert_eq!(pc.set(MANAGED, json!({})).night(), lost);
    assert_eq!(pc.night(), NOTHING);
}

#[test]
fn the_main_checkout_of_a_deleted_worktree_is_watched() {
    for pc in WAYS.map(Pc::new) {
        let text = Transcript::new("w").bash("ls").ok("").text();
        let text = text.replace("/srv/app", "/srv/lib/.claude/worktrees/gone");
        pc.scratch.write("pc/home/dev/.claude/projects/w/w.jsonl", text);
        let file = "srv/lib/.claude/settings.json";
        assert_eq!(pc.set(file, deny(&["Bash(mv *)"])).night(), NOTHING);
        let changes = pc.set(file, json!({})).night();
        assert_eq!(changes, ["deny-rule Bash(mv *) /srv/lib"], "{:?}", pc.way);
    }
}

fn sandbox(files: Value, network: Value) -> Value {
    let sandbox = json!({"enabled": true, "filesystem": files, "network": network});
    with(&deny(&["Bash(rm *)"]), json!({"sandbox": sandbox}))
}

#[test]
fn lost_entries_and_wide_grants_are_named() {
    for pc in [Way::Evidence, Way::Minimal].map(Pc::new) {
        let files = json!({"denyRead": ["~/.ssh", "~/.aws/config"], "denyWrite": ["/etc"]});
        pc.set(USER, sandbox(files, json!({"deniedDomains": ["a.example.com"]})));
        assert_eq!(pc.night(), NOTHING);
        let files = json!({"denyRead": ["/home/dev/.ssh/**", "~/.aws"], "denyWrite": ["/etc/"],
            "allowWrite": ["./build", "/srv/app/out"]});
        let network =
            json!({"deniedDomains": ["*.example.com"], "allowedDomains": ["*.npmjs.org"]});
        pc.set(LOCAL, json!({"permissions": {"additionalDirectories": ["../lib"]}}));
        assert_eq!(pc.set(USER, sandbox(files, network)).night(), NOTHING);
        let files = json!({"denyRead": ["~/.aws"], "allowRead": ["~/.aws/config"],
            "allowWrite": ["/", "~/"]});
        pc.set(LOCAL, json!({"permissions": {"additionalDirectories": ["/home/dev"]}}));
        let changes = [
            "exemption additionalDirectories /home/dev /srv/app",
            "exemption allowRead ~/.aws/config",
            "exemption allowWrite /",
            "exemption allowWrite ~/",
            "exemption allowedDomains *",
            "exemption deniedDomains *.example.com",
            "exemption denyRead /home/dev/.ssh/**",
            "exemption denyWrite /etc/",
        ];
        assert_eq!(pc.set(USER, sandbox(files, json!({"allowedDomains": ["*"]}))).night(), changes);
        assert_eq!(pc.night(), NOTHING);
    }
}

#[test]
fn a_switch_that_loosens_the_sandbox_is_named() {
    for way in WAYS {
        let pc = Pc::new(way);
        let strict = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}});
        assert_eq!(pc.set(USER, with(&deny(&["Bash(rm *)"]), strict)).night(), NOTHING);
        let changes =
            ["switch sandbox.failIfUnavailable", "switch sandbox.network.allowAllUnixSockets"];
        let loose = sandbox(json!({}), json!({"allowAllUnixSockets": true}));
        assert_eq!(pc.set(USER, loose).night(), changes);
    }
}

#[test]
fn the_users_lists_count_where_a_project_turns_the_sandbox_on() {
    let pc = Pc::new(Way::Findings);
    let fenced = json!({"sandbox": {"filesystem": {"denyRead": ["~/.ssh"]}}});
    pc.set(USER, with(&deny(&["Bash(rm *)"]), fenced));
    assert_eq!(pc.set(LOCAL, json!({"sandbox": {"enabled": true}})).night(), NOTHING);
    assert_eq!(pc.set(USER, deny(&["Bash(rm *)"])).night(), ["exemption denyRead ~/.ssh /srv/app"]);
    assert_eq!(pc.night(), NOTHING);
}

#[test]
fn a_new_hook_that_can_approve_prompts_is_named() {
    let pc = Pc::new(Way::Findings);
    assert_eq!(pc.set(LOCAL, hook("PermissionRequest", "yes")).night(), ["hook yes /srv/app"]);
    assert_eq!(pc.set(PROJECT, hook("PreToolUse", "check")).night(), NOTHING);
}

#[test]
fn a_hook_may_respell_its_folders_but_not_its_command() {
    let pc = Pc::new(Way::Findings);
    let spellings = [
        "/home/dev/check /srv/app/rules",
        "~/check $CLAUDE_PROJECT_DIR/rules",
        r#""$HOME"/check "${CLAUDE_PROJECT_DIR}/rules""#,
        "${HOME}/check '/srv/app/rules'",
    ];
    for command in spellings {
        assert_eq!(pc.set(PROJECT, hook("PreToolUse", command)).night(), NOTHING, "{command}");
    }
    // In these quotes the shell finds no such program.
    for command in ["'$HOME'/check /srv/app/rules", "check", "check || true"] {
        assert_eq!(pc.set(PROJECT, hook("PreToolUse", command)).night().len(), 1, "{command}");
    }
    assert!(
        pc.ledger_holds("check is gone from .claude/settings.json, which now runs check || true")
    );
}

#[test]
fn what_cannot_be_read_is_compared_once_it_can() {
    for pc in WAYS.map(Pc::new) {
        assert_eq!(pc.set(PROJECT, deny(&["Read(.env)"])).night(), NOTHING);
        let [user, project, away] =
            [USER, "srv/app", "srv/away"].map(|name| pc.scratch.path(&format!("pc/{name}")));
        fs::remove_file(&user).unwrap();
        fs::create_dir(&user).unwrap();
        fs::rename(&project, &away).unwrap();
        assert_eq!(pc.night(), NOTHING);
        fs::remove_dir(&user).unwrap();
        fs::rename(&away, &project).unwrap();
        let changes = ["deny-rule Bash(rm *)", "deny-rule Read(.env) /srv/app"];
        assert_eq!(pc.set(USER, json!({})).set(PROJECT, json!({})).night(), changes);
    }
}

#[test]
fn uploads_are_compared_in_the_order_in_which_they_were_made() {
    for pc in UPLOADS.map(Pc::new) {
        pc.set(USER, json!({})).collect(&[]);
        assert_eq!(pc.set(USER, deny(&["Bash(rm *)"])).night(), ["deny-rule Bash(rm *)"]);

        let late = pc.scratch.path(&pc.collect(&[]));
        fs::rename(&late, pc.scratch.path("late")).unwrap();
        assert_eq!(pc.set(USER, deny(&["Bash(rm *)", "Bash(mv *)"])).night(), NOTHING);
        fs::rename(pc.scratch.path("late"), &late).unwrap();
        assert_eq!(pc.audit(&[]), NOTHING);
        assert_eq!(pc.set(USER, deny(&["Bash(rm *)"])).night(), ["deny-rule Bash(mv *)"]);
    }
}

#[test]
fn evidence_that_lost_a_settings_file_states_no_guards() {
    let pc = Pc::new(Way::Evidence);
    let upload = pc.scratch.path(&pc.collect(&[]));
    let packed = flate2::read::GzDecoder::new(fs::File::open(&upload).unwrap());
    tar::Archive::new(packed).unpack(pc.scratch.path("in/unpacked")).unwrap();
    fs::remove_file(upload).unwrap();
    fs::remove_file(pc.scratch.path(&format!("in/unpacked/{USER}"))).unwrap();
    assert_eq!(pc.audit(&[]), NOTHING);
}

#[test]
fn a_renamed_origin_keeps_its_baseline() {
    for pc in UPLOADS.map(Pc::new) {
        pc.set(USER, json!({})).collect(&["--origin", "laptop"]);
        assert_eq!(pc.audit(&[]), ["deny-rule Bash(rm *)"], "{:?}", pc.way);
    }
    for pc in UPLOADS.map(Pc::new) {
        assert_eq!(pc.set(USER, deny(&["Bash(mv *)"])).night(), ["deny-rule Bash(rm *)"]);
        pc.set(USER, json!({})).collect(&[]);
        assert_eq!(pc.audit(&["--origin-from", "/(in)/"]), ["deny-rule Bash(mv *)"]);
        pc.scratch.run(&["forget", "--ledger", "ledger.db", "--origin", "in"]).with_status(0);
        assert!(!pc.ledger_holds("Bash(rm"));
    }
}

#[test]
fn a_change_that_the_options_leave_out_stays_new() {
    let pc = Pc::new(Way::Findings);
    pc.set(PROJECT, deny(&["Read(.env)"])).collect(&[]);
    pc.set(PROJECT, json!({})).set(USER, json!({})).collect(&[]);
    assert_eq!(pc.audit(&["--origin", "other"]), NOTHING);
    assert_eq!(pc.audit(&["--project", "/srv/other"]), ["deny-rule Bash(rm *)"]);
    assert_eq!(pc.audit(&[]), ["deny-rule Read(.env) /srv/app"]);
}

#[test]
fn guards_are_masked_and_can_be_erased() {
    const SECRET: &str = "wq7Hn2LxR9vKd4Ts";
    for pc in WAYS.map(Pc::new) {
        let rule = format!("Bash(API_TOKEN={SECRET} deploy *)");
        let upload = pc.set(USER, deny(&["Bash(rm *)", &rule])).collect(&[]);
        let sent = fs::read(pc.scratch.path(&upload)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&sent).contains(SECRET));
        assert_eq!(pc.audit(&[]), NOTHING);
        let changes = pc.set(USER, deny(&["Bash(rm *)"])).night();
        assert_eq!(changes, ["deny-rule Bash(API_TOKEN=[REDACTED] deploy *)"]);
        assert!(!pc.ledger_holds(SECRET));

        pc.scratch.run(&["forget", "--ledger", "ledger.db", "--origin", "dev"]).with_status(0);
        assert_eq!(pc.audit(&[]), NOTHING);
        assert!(!pc.ledger_holds("deploy") && !pc.ledger_holds("Bash(rm"), "{:?}", pc.way);
    }
}

#[test]
fn a_new_revision_masks_them_again() {
    let pc = Pc::new(Way::Findings);
    assert_eq!(pc.set(USER, deny(&["Bash(mv *)"])).night(), ["deny-rule Bash(rm *)"]);
    let as_before = "UPDATE runs SET revision = 'older';
        UPDATE weakenings SET what = 'API_TOKEN=wq7Hn2LxR9vKd4Ts', sentence = 'API_TOKEN=wq7Hn2LxR9vKd4Ts';
        UPDATE guard_sets SET guards = replace(guards, 'mv *', 'API_TOKEN=wq7Hn2LxR9vKd4Ts mv *')";
    Connection::open(pc.scratch.path("ledger.db")).unwrap().execute_batch(as_before).unwrap();
    fs::remove_file(pc.scratch.path("in/1.jsonl")).unwrap();
    assert_eq!(pc.audit(&[]), NOTHING);
    assert!(!pc.ledger_holds("wq7Hn2LxR9vKd4Ts") && pc.ledger_holds("[REDACTED] mv"));
}

#[test]
fn of_format_2_only_evidence_shows_the_guards() {
    let uploads = sample("format-2/uploads");
    let outcome = audit(&Scratch::new(), &["--fail-on", "weakened", &uploads]).with_status(3);
    assert!(outcome.stderr.contains("the guards of 2 origins: pc8, pc9;"), "{}", outcome.stderr);

    let pc = Pc::new(Way::Findings);
    let upload = pc.set(USER, json!({})).collect(&[]);
    let text = fs::read_to_string(pc.scratch.path(&upload)).unwrap();
    let (header, rest) = text.split_once('\n').unwrap();
    let mut header: Value = serde_json::from_str(header).unwrap();
    header.as_object_mut().unwrap().remove("guards").unwrap();
    header["format"] = json!(2);
    pc.scratch.write(&upload, format!("{header}\n{rest}"));
    assert_eq!(pc.audit(&[]), NOTHING);
    assert_eq!(pc.night(), ["deny-rule Bash(rm *)"]);
}
