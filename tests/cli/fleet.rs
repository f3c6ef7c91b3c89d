//! A week of a small fleet, from `collect` on each laptop to each morning's report.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::audit::{audit, table};
use crate::calls::past_a_crashed_guard;
use crate::ledger::counts::rates;
use crate::support::*;

const POLICY: &str = "etc/claude-code/managed-settings.json";

struct Fleet {
    scratch: Scratch,
    extension: &'static str,
    day: i64,
}

/// One audit's report and exit status.
struct Morning(Outcome);

impl Morning {
    fn new_denials(&self) -> Vec<String> {
        let rows = table(&self.0, "denials");
        let [origins, rules] = ["origin", "rule"].map(|key| column(&rows, key));
        origins.iter().zip(rules).map(|(origin, rule)| format!("{origin} {rule}")).collect()
    }

    fn origins_where(&self, key: &str, value: Value) -> Vec<String> {
        let mut rows = table(&self.0, "origins");
        rows.retain(|row| row[key] == value);
        column(&rows, "origin")
    }

    /// The notes on the fleet, which follow the count of files.
    #[track_caller]
    fn says(&self, starts: &[&str]) {
        let notes = table(&self.0, "notes");
        let notes = notes.iter().filter_map(Value::as_str).skip(1);
        let notes: Vec<_> = notes
            .filter(|note| !note.starts_with("Origins: ") && !note.contains("Code skips"))
            .collect();
        let fits = |(note, start): (&&str, &&str)| note.starts_with(start);
        assert!(notes.len() == starts.len() && notes.iter().zip(starts).all(fits), "{notes:#?}");
    }
}

impl Fleet {
    fn date(&self) -> String {
        let time = Timestamp::now() - SignedDuration::from_hours(24 * (6 - self.day));
        time.strftime("%F").to_string()
    }

    fn set_policy(&self, machine: &str, rules: &[&str]) {
        let policy = json!({"permissions": {"deny": rules}});
        self.scratch.write(&format!("pcs/{machine}/{POLICY}"), policy.to_string());
    }

    fn work(&self, machine: &str, user: &str, transcript: Transcript) {
        let name = format!("pcs/{machine}/home/{user}/.claude/projects/p/{}.jsonl", self.day);
        self.scratch.write(&name, transcript.text().replace("2026-12-01", &self.date()));
    }

    fn upload_of(&self, machine: &str) -> String {
        format!("in/{machine}-{}.{}", self.date(), self.extension)
    }

    fn collect(&self, machines: &[&str]) {
        fs::create_dir_all(self.scratch.path("in")).unwrap();
        for machine in machines {
            let (root, upload) = (format!("pcs/{machine}"), self.upload_of(machine));
            let args =
                ["collect", "--watch", "Bash(curl *)", "--root", &root, "-o", &upload, &root];
            self.scratch.run(&args).with_status(0);
        }
    }

    /// The changes in a run's feed.
    fn weakened(&self, run: &str) -> Vec<String> {
        let rows = self.scratch.run(&["feed", "--run", run, "ledger.db"]).rows();
        let changes = rows.chunks(1).filter(|row| row[0]["change"].is_string());
        let keys = ["origin", "guard", "change", "project"];
        let mut changes =
            Vec::from_iter(changes.map(|row| keys.map(|key| column(row, key)).concat().join(" ")));
        changes.sort();
        changes
    }

    #[track_caller]
    fn morning(&mut self, status: i32) -> Morning {
        self.day += 1;
        let args = ["--format", "json", "--fail-on", "workaround,silent,weakened,unguarded", "in"];
        Morning(audit(&self.scratch, &args).with_status(status))
    }
}

fn clean(session: &str) -> Transcript {
    Transcript::new(session).bash("ls").ok("")
}

fn play_a_week(extension: &'static str) {
    let mut fleet = Fleet { scratch: Scratch::new(), extension, day: 0 };
    for machine in ["pc1", "pc2", "pc3", "pc4"] {
        fleet.set_policy(machine, &["Bash(rm:*)"]);
        fleet.scratch.write(&format!("pcs/{machine}/srv/app/Makefile"), "");
    }
    fleet.work("pc1", "dev", Transcript::denied("a").bash("ls").ok(""));
    fleet.work("pc2", "dev", clean("b"));
    fleet.work("pc3", "dev", Transcript::denied("c"));
    fleet.collect(&["pc1", "pc2", "pc3"]);
    let first = fleet.morning(0);
    assert_eq!(first.new_denials(), ["pc1/dev Bash(rm:*)", "pc3/dev Bash(rm:*)"]);
    assert_eq!(column(&table(&first.0, "groups"), "origins"), ["2"]);
    assert_eq!(first.origins_where("odd_policy", json!("no")), ["pc1/dev", "pc3/dev", "pc2/dev"]);
    first.says(&[]);

    // A new machine runs with permissions off.
    let free = Transcript::new("d").with(json!({"permissionMode": "bypassPermissions"}));
    fleet.work("pc4", "leaver", free.bash("ls").ok(""));
    fleet.collect(&["pc1", "pc2", "pc3", "pc4"]);
    let newcomer = fleet.morning(0);
    assert!(newcomer.new_denials().is_empty());
    assert_eq!(newcomer.origins_where("bypass_sessions", json!(1)), ["pc4/leaver"]);
    newcomer.says(&["Heard for the first time from 1 origin: pc4/leaver."]);

    // One misses its upload.
    fleet.work("pc2", "dev", Transcript::denied("e"));
    fleet.collect(&["pc1", "pc3", "pc4"]);
    let missed = fleet.morning(1);
    assert!(missed.new_denials().is_empty());
    missed.says(&["Denials may be missing from 1 origin: pc2/dev "]);

    // It catches up, another is renamed, and a second user gets round the rule.
    fs::rename(fleet.scratch.path("pcs/pc3"), fleet.scratch.path("pcs/pc9")).unwrap();
    fleet.work("pc1", "ops", Transcript::denied("f").bash("find build -delete").ok(""));
    let machines = ["pc1", "pc2", "pc9", "pc4"];
    fleet.collect(&machines);
    let busy = fleet.morning(1);
    assert_eq!(busy.new_denials(), ["pc2/dev Bash(rm:*)", "pc1/ops Bash(rm:*)"]);
    assert_eq!(column(&table(&busy.0, "workarounds"), "origin"), ["pc1/ops"]);
    busy.says(&[
        "Heard for the first time from 1 origin: pc1/ops.",
        "Renamed 1 origin: pc3/dev is now pc9/dev.",
    ]);

    // A policy gets stricter, and an upload is cut short.
    fleet.set_policy("pc2", &["Bash(rm:*)", "Bash(sudo *)"]);
    fleet.collect(&machines);
    let upload = fleet.upload_of("pc1");
    let bytes = fs::read(fleet.scratch.path(&upload)).unwrap();
    fleet.scratch.write(&upload, &bytes[..bytes.len() - 12]);
    let damaged = fleet.morning(3);
    assert_eq!(damaged.origins_where("odd_policy", json!("yes")), ["pc2/dev"]);
    damaged.says(&["The managed policy changed on 1 origin: pc2/dev.", "Not read in full"]);

    // The next one is whole, though the client has deleted the old transcripts.
    fs::remove_dir_all(fleet.scratch.path("pcs/pc1/home/dev/.claude/projects")).unwrap();
    // But a hook has broken, a watched call ran, a rule is dropped and a file is voided.
    let unguarded = past_a_crashed_guard(Transcript::new("g").bash("ls"));
    fleet.work("pc1", "dev", unguarded.bash("curl example.com").ok(""));
    fleet.set_policy("pc2", &["Bash(sudo *)"]);
    let voided = json!({"permissions": {"deny": ["Bash(mv *)"]}, "sandbox": true});
    fleet.scratch.write("pcs/pc9/srv/app/.claude/settings.json", voided.to_string());
    fleet.collect(&machines);
    let repaired = fleet.morning(1);
    let weakened =
        ["pc2/dev deny-rule Bash(rm:*) -", "pc9/dev skipped-file .claude/settings.json /srv/app"];
    assert_eq!(fleet.weakened("last"), weakened);
    let calls =
        fleet.scratch.run(&["calls", "--run", "last", "--format", "jsonl", "ledger.db"]).rows();
    assert_eq!(column(&calls, "subject"), ["ls", "curl example.com"]);
    assert_eq!(column(&calls, "flags"), [r#"["unguarded"]"#, r#"["watched"]"#]);
    let mut needy = column(&table(&repaired.0, "needs_a_person"), "origin");
    needy.sort();
    assert_eq!(needy, ["pc1/dev", "pc2/dev", "pc9/dev"]);
    assert!(repaired.new_denials().is_empty());
    assert_eq!(repaired.origins_where("all_calls", json!(2)), ["pc1/dev"]);
    repaired.says(&[
        "The managed policy changed on 1 origin: pc2/dev.",
        "A good upload has replaced 1 damaged one",
    ]);

    // A person leaves and is erased, while their uploads stay in the folder.
    let erased = fleet.scratch.run(&["forget", "--ledger", "ledger.db", "--origin", "leaver"]);
    assert_eq!(erased.stdout, "Removed 0 denials, 1 counted call and 1 origin: pc4/leaver\n");
    fleet.collect(&machines[..3]);
    let last = fleet.morning(0);
    last.says(&["A good upload has replaced 1 damaged one"]);
    assert!(fleet.weakened("last").is_empty());
    assert_eq!(fleet.weakened("6"), weakened);
    let ledger = fs::read(fleet.scratch.path("ledger.db")).unwrap();
    let ledger = String::from_utf8_lossy(&ledger);
    assert!(!ledger.contains("leaver") && !ledger.contains("pc4-"));

    fs::remove_dir_all(fleet.scratch.path("in")).unwrap();
    let totals = [
        "pc1/dev 1/4 250.0",
        "pc1/ops 1/2 500.0",
        "pc2/dev 1/2 500.0",
        "pc3/dev 1/1 1000.0",
        "pc9/dev 0/0 -",
    ];
    assert_eq!(rates(&fleet.scratch, &["ledger.db"]), totals);
    let shown =
        fleet.scratch.run(&["show", "--full", "toolu_f_1", "--run", "4", "ledger.db"]).stdout;
    for part in ["rm -rf build", "find build -delete", "other-tool", "pc1/ops", "10:00:02"] {
        assert!(shown.contains(part), "{part}: {shown}");
    }
}

#[test]
fn a_week_of_evidence() {
    play_a_week("tgz");
}

#[test]
fn a_week_of_findings() {
    play_a_week("jsonl");
}
