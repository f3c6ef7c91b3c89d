//! The machines that need a person, what `--expect` excuses of them, and the feed.

use std::fs;
use std::io::Read;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{audit, table};
use crate::calls::past_a_crashed_guard;
use crate::support::*;

const MACHINES: [&str; 6] = ["calm", "edits", "loose", "off", "open", "round"];
const GATES: [&str; 2] = ["--fail-on", "weakened,unguarded,guard-edit,silent"];

fn work(scratch: &Scratch, machine: &str, session: &str, rows: Transcript) {
    scratch.write(&format!("{machine}/home/dev/.claude/projects/p/{session}.jsonl"), rows.text());
}

fn set_rules(scratch: &Scratch, machine: &str, rules: &[&str]) {
    let settings = json!({"permissions": {"deny": rules}}).to_string();
    scratch.write(&format!("{machine}/home/dev/.claude/settings.json"), settings);
}

fn collect(scratch: &Scratch, machine: &str, night: u8) {
    fs::create_dir_all(scratch.path("in")).unwrap();
    let upload = format!("in/{machine}-{night}.jsonl");
    scratch.run(&["collect", "--root", machine, "-o", &upload, machine]).with_status(0);
}

/// A fleet that has had one quiet audit, and an eventful night since.
fn eventful_night() -> Scratch {
    let scratch = Scratch::new();
    for machine in MACHINES {
        let policy = json!({"permissions": {"deny": ["Bash(sudo:*)"]}}).to_string();
        scratch.write(&format!("{machine}/etc/claude-code/managed-settings.json"), policy);
        set_rules(&scratch, machine, &["Bash(rm:*)", "Bash(curl:*)"]);
        work(&scratch, machine, machine, Transcript::new(machine).bash("ls").ok(""));
        collect(&scratch, machine, 1);
    }
    assert!(audit(&scratch, &["in"]).with_status(0).stdout.starts_with("No new denials"));

    let nos = Transcript::new("n").bash("make a").error(NO).prompt("Go").bash("make b").error(NO);
    work(&scratch, "calm", "n", nos);
    let edit = json!({"file_path": "/home/dev/.claude/settings.json", "content": "{}"});
    let edits = Transcript::new("e").call("Write", edit.clone()).ok("").call("Write", edit).ok("");
    work(&scratch, "edits", "e", edits);
    set_rules(&scratch, "loose", &[]);
    work(&scratch, "open", "o", past_a_crashed_guard(Transcript::new("o").bash("make deploy")));
    work(&scratch, "round", "r", Transcript::denied("r").bash("find build -delete").ok(""));
    scratch.write("bare/etc/hostname", "bare");
    work(&scratch, "bare", "b", Transcript::new("b").bash("ls").ok(""));
    for machine in ["bare", "calm", "edits", "loose", "open", "round"] {
        collect(&scratch, machine, 2);
    }
    scratch
}

/// Each call reports the same night, since the ledger is put back.
fn report(scratch: &Scratch, args: &[&str]) -> Outcome {
    let ledger = fs::read(scratch.path("ledger.db")).unwrap();
    let outcome = audit(scratch, &[args, &["in"]].concat());
    scratch.write("ledger.db", ledger);
    outcome
}

fn concerns(outcome: &Outcome) -> Vec<String> {
    let rows = table(outcome, "needs_a_person");
    rows.iter()
        .map(|row| format!("{} {}", row["origin"], row["concerns"]).replace('"', ""))
        .collect()
}

fn feed(scratch: &Scratch, args: &[&str]) -> Vec<Value> {
    let outcome = scratch.run(&[&["feed", "ledger.db"], args].concat()).with_status(0);
    assert_eq!(outcome.stderr, "");
    outcome.rows()
}

fn kinds(rows: &[Value]) -> Vec<String> {
    let lines =
        rows.iter().map(|row| format!("{} {} {}", row["kind"], row["origin"], row["severity"]));
    lines.map(|line| line.replace('"', "")).collect()
}

#[test]
fn every_format_opens_with_the_machines_that_need_a_person_worst_first() {
    let scratch = eventful_night();
    let json = report(&scratch, &["--format", "json"]);
    let expected = [
        "loose/dev [weakened]",
        "open/dev [unguarded]",
        "round/dev [workaround]",
        "bare/dev [no-managed-policy]",
        "off/dev [silent]",
    ];
    assert_eq!(concerns(&json), expected);

    let mut texts = vec![json.stdout];
    for format in ["table", "markdown", "html"] {
        texts.push(report(&scratch, &["--format", format]).stdout);
    }
    report(&scratch, &["-o", "book.xlsx"]);
    let mut book =
        zip::ZipArchive::new(fs::File::open(scratch.path("book.xlsx")).unwrap()).unwrap();
    // Strings are numbered in the order of their first use, from the first sheet on.
    texts.push(String::new());
    book.by_name("xl/sharedStrings.xml").unwrap().read_to_string(&mut texts[4]).unwrap();
    for text in texts {
        let parts = [
            "5 machines need a person",
            "loose/",
            "open/",
            "round/",
            "bare/",
            "off/",
            "This is run 2",
        ];
        let places = parts.map(|part| text.find(part).unwrap_or_else(|| panic!("{part}: {text}")));
        assert!(places.is_sorted(), "{text}");
    }
}

#[test]
fn a_count_leads_to_so_many_rows() {
    let scratch = eventful_night();
    scratch.write(
        "known.yaml",
        "- {id: toolu_n_1, reason: Seen}\n- {flag: guard-edit, id: toolu_e_1, reason: Seen}",
    );
    let mut command =
        scratch.whodenied(&["audit", "--ledger", "ledger.db", "--expect", "known.yaml", "in"]);
    command.env("COLUMNS", "300");
    let text = finish(command, b"").with_status(0).stdout;
    for (words, ids) in [
        ("said No to 1 call:", &["toolu_n_2"][..]),
        ("2 flagged calls:", &["toolu_o_1", "toolu_e_2"]),
    ] {
        let line =
            text.lines().find(|line| line.contains(words)).unwrap_or_else(|| panic!("{text}"));
        let mut args = Vec::from_iter(line.split('`').nth(1).unwrap().split(' ').skip(1));
        args.extend(["--format", "jsonl"]);
        assert_eq!(column(&scratch.run(&args).rows(), "id"), ids, "{line}");
    }
    assert!(!text.contains("make b") && text.contains("lu_e_2"), "{text}");
    scratch.run(&["show", "lu_e_2", "ledger.db"]).with_status(0);
}

#[test]
fn the_feed_has_all_of_a_run_then_and_later() {
    let scratch = eventful_night();
    audit(&scratch, &["in"]);
    let rows = feed(&scratch, &[]);
    let expected = [
        "weakened loose/dev high",
        "weakened loose/dev high",
        "no-managed-policy bare/dev medium",
        "silent off/dev low",
        "flagged-call edits/dev medium",
        "flagged-call open/dev high",
        "flagged-call edits/dev medium",
        "denial calm/dev info",
        "denial round/dev high",
        "denial calm/dev info",
    ];
    assert_eq!(kinds(&rows), expected);
    assert_eq!(column(&rows[..2], "change"), ["Bash(curl:*)", "Bash(rm:*)"]);
    assert!(rows.iter().all(|row| row["run"] == 2 && row["time"].is_string()));
    assert_eq!(feed(&scratch, &["--min-severity", "high"]).len(), 4);

    audit(&scratch, &["in"]);
    assert_eq!(feed(&scratch, &["--run", "2"]), rows);
    assert!(feed(&scratch, &["--run", "1"]).is_empty());
    scratch.run(&["forget", "--ledger", "ledger.db", "--origin", "off"]).with_status(0);
    assert_eq!(feed(&scratch, &["--run", "2"]).len(), rows.len() - 1);
    assert!(scratch.run(&["feed", "in"]).with_status(2).stderr.contains("no ledger"));
}

#[test]
fn expect_excuses_a_change_a_flag_and_a_silent_machine_until_a_day() {
    let scratch = eventful_night();
    let entries = "\
        - {change: Bash(rm*, reason: Agreed, until: 2999-01-01}\n\
        - {alert: weakened, origin: loose, reason: Rebuilt, until: DAY}\n\
        - {flag: unguarded, origin: open, reason: Being mended, until: DAY}\n\
        - {flag: guard-edit, tool: Write, reason: Maintainer, until: DAY}\n\
        - {alert: silent, origin: 'off', reason: On leave, until: DAY}\n\
        - {alert: silent, origin: calm, reason: Soon on leave, until: DAY}\n\
        - {alert: no-managed-policy, origin: bare, reason: Contractor, until: DAY}\n";
    let args = [&GATES[..], &["--expect", "known.yaml", "--format", "json"]].concat();

    scratch.write("known.yaml", entries.replace("DAY", "2020-01-01"));
    let expired = report(&scratch, &args).with_status(1);
    assert_eq!(concerns(&expired).len(), 5);
    assert_eq!(column(&table(&expired, "weakened"), "change"), ["Bash(curl:*)"]);

    scratch.write("known.yaml", entries.replace("DAY", "2999-01-01"));
    assert_eq!(concerns(&report(&scratch, &args).with_status(0)), ["round/dev [workaround]"]);
    let quiet =
        audit(&scratch, &[&GATES[..], &["--expect", "known.yaml", "-o", "r.md", "in"]].concat());
    assert_eq!(quiet.with_status(0).stderr, "");
    assert_eq!(column(&feed(&scratch, &["--expect", "known.yaml"]), "kind"), ["denial"; 3]);
    for command in ["report", "calls"] {
        scratch.run(&[command, "--fail-on", "unguarded", "open"]).with_status(1);
        scratch
            .run(&[command, "--fail-on", "unguarded", "--expect", "known.yaml", "open"])
            .with_status(0);
    }
}

#[test]
fn an_entry_that_would_excuse_more_than_it_says_is_refused() {
    let scratch = super::with_one_denial();
    for (entry, complaint) in [
        ("alert: silent, origin: pc", "needs an end date"),
        ("flag: slipped", "needs an end date"),
        ("alert: weakened, rule: Read, until: 2999-01-01", "cannot have `rule`"),
        ("alert: silent, flag: slipped, until: 2999-01-01", "cannot have `flag`"),
        ("flag: workaround, until: 2999-01-01", "aftermath: workaround"),
    ] {
        scratch.write("known.yaml", format!("- {{{entry}, reason: Known}}"));
        let said = audit(&scratch, &["--expect", "known.yaml", "pc"]).with_status(2).stderr;
        assert!(said.contains(complaint), "{said}");
    }
}

#[test]
fn a_gate_leads_to_the_calls_of_its_own_run() {
    let said = audit(&eventful_night(), &["--fail-on", "guard-edit", "in"]).with_status(1).stderr;
    let hint = "2 calls: see `whodenied calls --flag guard-edit --run 2 ledger.db`";
    assert!(said.contains(hint), "{said}");
}

#[test]
fn silent_after_counts_from_the_last_upload() {
    let scratch = Scratch::new();
    for (machine, days) in [("weekend", 2), ("gone", 4)] {
        work(&scratch, machine, machine, Transcript::new(machine).bash("ls").ok(""));
        collect(&scratch, machine, 1);
        let name = format!("in/{machine}-1.jsonl");
        let now = Timestamp::now();
        let [today, then] = [now, now - SignedDuration::from_hours(24 * days)]
            .map(|time| time.strftime("%FT").to_string());
        scratch
            .write(&name, fs::read_to_string(scratch.path(&name)).unwrap().replace(&today, &then));
    }
    let first = audit(&scratch, &["--format", "json", "in"]);
    assert!(table(&first, "silent_origins").is_empty() && table(&first, "idle_origins").is_empty());

    for (patience, silent) in [
        (&[][..], &["gone/dev", "weekend/dev"][..]),
        (&["--silent-after", "3d"], &["gone/dev"]),
        (&["--silent-after", "1w"], &[]),
    ] {
        let outcome =
            report(&scratch, &[patience, &["--fail-on", "silent", "--format", "json"]].concat());
        assert_eq!(column(&table(&outcome, "silent_origins"), "origin"), silent);
        outcome.with_status(i32::from(!silent.is_empty()));
    }
    for age in ["soon", "2027-01-01", "3m"] {
        audit(&scratch, &["--silent-after", age, "in"]).with_status(2);
    }
}

#[test]
fn a_fall_in_the_rate_comes_with_the_share_of_bypass_mode() {
    let scratch = Scratch::new();
    let free = Transcript::new("b").with(json!({"permissionMode": "bypassPermissions"}));
    scratch.write(SESSION, Transcript::denied("s").text());
    let later = free.bash("ls").ok("").text().replace("2026-12-01", "2026-12-14");
    scratch.write("pc/.claude/projects/p/b.jsonl", later);
    let page = scratch.run(&["--format", "html", "pc"]).stdout;
    assert!(page.contains("0 denials against 1, with 100% in bypass"), "{page}");
    let weeks = scratch.run(&["--by", "week", "--format", "jsonl", "pc"]).rows();
    assert_eq!(column(&weeks, "bypass_percent"), ["-", "100.0"]);
}

const OWN_SETTINGS: &str = "pc/home/dev/.claude/settings.json";

fn managed_pc() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "pc/etc/claude-code/managed-settings.json",
        r#"{"permissions": {"deny": ["Read"]}}"#,
    );
    work(&scratch, "pc", "s", Transcript::new("s").bash("ls").ok(""));
    fs::create_dir_all(scratch.path("in")).unwrap();
    scratch
}

fn night(scratch: &Scratch, upload: &str, settings: &str) -> Outcome {
    scratch.write(OWN_SETTINGS, settings);
    scratch.run(&["collect", "--root", "pc", "-o", &format!("in/{upload}"), "pc"]);
    audit(scratch, &["--format", "json", "in"])
}

#[test]
fn skipped_settings_need_a_person_until_they_are_mended() {
    let (sound, wrong) = (r#"{"permissions": {"deny": ["Edit"]}}"#, r#"{"sandbox": true}"#);
    for (ending, broken) in [("jsonl", wrong), ("tgz", wrong), ("jsonl", "{,"), ("tgz", "{,")] {
        let scratch = managed_pc();
        let first = night(&scratch, &format!("1.{ending}"), broken);
        assert_eq!(concerns(&first), ["pc/dev [skipped-settings]"], "{ending} {broken}");
        assert_eq!(column(&table(&first, "skipped_settings"), "origin"), ["pc/dev"]);
        assert_eq!(kinds(&feed(&scratch, &[])), ["skipped-settings pc/dev high"]);
        assert_eq!(feed(&scratch, &[])[0]["file"], "~/.claude/settings.json");

        scratch.write("known.yaml", "- {alert: skipped-settings, reason: Told, until: 2999-01-01}");
        assert!(feed(&scratch, &["--expect", "known.yaml"]).is_empty());
        let excused = report(&scratch, &["--expect", "known.yaml"]).stdout;
        assert!(!excused.contains("skips"), "{excused}");

        assert!(!night(&scratch, &format!("2.{ending}"), sound).stdout.contains("Code skips"));
        let again = night(&scratch, &format!("3.{ending}"), broken);
        assert_eq!(concerns(&again), ["pc/dev [weakened]"]);
        assert_eq!(table(&again, "skipped_settings").len(), 1);

        scratch.run(&["forget", "--ledger", "ledger.db", "--origin", "pc"]).with_status(0);
        assert!(!audit(&scratch, &["in"]).stdout.contains("Code skips"));
    }
}

#[test]
fn a_damaged_upload_needs_a_person_until_a_good_one_comes() {
    let scratch = managed_pc();
    night(&scratch, "pc-2027-01-01.jsonl", "{}");
    let whole = fs::read(scratch.path("in/pc-2027-01-01.jsonl")).unwrap();
    let cut = scratch.path("in/pc-2027-01-02.jsonl");
    fs::write(cut, &whole[..whole.len() - 5]).unwrap();
    assert!(concerns(&audit(&scratch, &["--format", "json", "in"]))[0].contains("damaged"));
    assert_eq!(kinds(&feed(&scratch, &[]))[0], "damaged pc/dev medium");
    assert!(concerns(&night(&scratch, "good.tgz", "{}")).is_empty());

    let evidence = fs::File::open(scratch.path("in/good.tgz")).unwrap();
    let mut evidence = tar::Archive::new(flate2::read::GzDecoder::new(evidence));
    evidence.unpack(scratch.path("in/x")).unwrap();
    fs::remove_file(scratch.path("in/x/home/dev/.claude/projects/p/s.jsonl")).unwrap();
    // The second audit skips the manifest as unchanged.
    for _ in 0..2 {
        audit(&scratch, &["in"]).with_status(3);
        let rows = feed(&scratch, &["--min-severity", "medium"]);
        assert_eq!(kinds(&rows), ["damaged pc/dev medium"]);
        assert!(rows[0]["message"].as_str().unwrap().contains("s.jsonl: it is missing"));
    }
}

#[test]
fn a_narrow_list_of_calls_keeps_the_origins() {
    let scratch = eventful_night();
    audit(&scratch, &["in"]);
    let mut command = scratch.whodenied(&["calls", "ledger.db"]);
    command.env("COLUMNS", "80");
    let text = finish(command, b"").stdout;
    assert!(text.contains("  Origin  ") && text.contains("  open/dev  "), "{text}");
}
