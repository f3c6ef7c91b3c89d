//! What machines send: findings, and the manifest of evidence.

use std::collections::{BTreeMap, HashSet};

use super::story;
use super::support::{self, INPUT, assert_prints_safely};
use crate::analysis::hook_health;
use crate::input::layout::MANIFEST;
use crate::input::{Hashed, Manifest};
use crate::ledger::{AuditRun, InputRead, Intake, Unreported};
use crate::redact::Secrets;
use crate::report::{self, News, Totals};
use crate::scan::{Needs, Scan};

const SETTINGS: &str = r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#;

/// The bytes are a manifest, which is packed with some members. If they are none, they are findings.
pub(super) fn target(bytes: &[u8]) {
    let needs = Needs { guards: true, counts: true, settings: true, ..Needs::default() };
    let scan = match Manifest::read(bytes) {
        Ok(manifest) => scan_evidence(bytes, &manifest, needs),
        Err(_) => support::scan(bytes, needs).0,
    };
    if !scan.origins.is_empty() || !scan.denials.is_empty() {
        assert_audit_shows_all(scan).unwrap();
    }
}

/// No manifest hides a denial, and one that differs from the members is named.
fn scan_evidence(bytes: &[u8], manifest: &Manifest, needs: Needs) -> Scan {
    let transcript = story::transcript("l0rm -rf build");
    let members = [
        ("home/dev/.claude/settings.json", SETTINGS.as_bytes()),
        ("home/dev/.claude/projects/-srv-app/story.jsonl", transcript.as_bytes()),
    ];
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in [(MANIFEST, bytes)].into_iter().chain(members) {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content).unwrap();
    }
    let (scan, _) = support::scan(&archive.into_inner().unwrap(), needs);
    assert_eq!(scan.denials.len(), 1);
    let digests = members.map(|(name, text)| (name.into(), Hashed::new(text).finish().unwrap()));
    let differs = manifest.members.as_ref().is_some_and(|all| *all != BTreeMap::from(digests));
    assert!(!differs || !scan.problems.is_empty());
    scan
}

/// A new ledger takes whatever was read, and gives back each denial and flagged call.
fn assert_audit_shows_all(mut scan: Scan) -> anyhow::Result<()> {
    let (folder, now) = (tempfile::tempdir()?, support::view(&scan).now);
    let run = AuditRun::begin(&folder.path().join("audit.db"), now, None)?;
    let ids: HashSet<_> = scan.denials.iter().map(|denial| denial.id.clone()).collect();
    let flagged: HashSet<_> = scan.flagged.iter().map(|call| call.id.clone()).collect();

    let mut intake = Intake::begin(&run, &mut Vec::new(), String::new())?;
    intake.store(scan.denials.take())?;
    intake.store_flagged(scan.flagged.take())?;
    intake.count(&scan.calls)?;
    let (whole, origins) = (scan.problems.is_empty(), scan.origins.clone());
    let input = InputRead { name: INPUT.into(), whole, origins };
    intake.remember(&[input], &scan.homes, &scan.machines, &scan.problems)?;
    let mut news = News { fleet: intake.finish(|_| true)?, ..News::default() };
    let unreported = Unreported(&run);
    news.fleet.weakenings = unreported.weakenings(|_| true)?;
    news.alerts = news.fleet.raise_alerts(&run, &scan.problems, None)?;
    for denials in unreported.denials()? {
        scan.denials.append(Secrets::Mask.denials(denials?));
    }
    scan.flagged = Secrets::Mask.flagged(unreported.flagged()?);
    assert_eq!(ids, scan.denials.iter().map(|denial| denial.id.clone()).collect());
    assert!(flagged.iter().all(|id| scan.flagged.iter().any(|call| call.id == *id)));

    (scan.origins, scan.calls) = (news.fleet.postures.clone(), news.fleet.calls.clone());
    hook_health::add_stored_runs(&mut scan.hook_runs, &scan.flagged);
    let mut totals = Totals::default();
    totals.add(&scan.denials);
    news.names.add(&scan.denials);
    let view = support::view(&scan);
    let mut report = report::audit(&view, &news, totals);
    report.add_overview(&view, false);
    report.add_gaps(&scan);
    assert_prints_safely(report, &scan.denials);
    Ok(())
}
