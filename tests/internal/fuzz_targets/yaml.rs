//! The two YAML files: the tests of `check`, and `--expect`.

use std::sync::{Arc, LazyLock};

use jiff::civil::date;
use serde::de::IgnoredAny;
use serde_json::json;

use super::support::assert_prints_safely;
use crate::analysis::hook_run::HookRunner;
use crate::analysis::policy_test::{Expected, Test, TestResult};
use crate::cli::check::tests_file;
use crate::cli::expect::Expectations;
use crate::denial::{Aftermath, Blocker, Denial};
use crate::permission::{Verdict, decide};
use crate::redact::{Masked, Secrets};
use crate::report::Report;
use crate::report::check::Checked;
use crate::settings::{Machine, MachineFiles, Policy, SettingsFile};

/// It has no hooks.
static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let settings = json!({"permissions": {
        "allow": ["Bash(git *)", "Bash(docker *)", "Edit(src/**)", "WebFetch(domain:a.test)"],
        "ask": ["Bash(git push *)", "Edit(*.lock)"],
        "deny": ["Bash(git push --force *)", "Bash(rm *)", "Bash(docker rm *)", "Read(.env)"],
    }});
    let file = SettingsFile::parse("/in/extra.json", settings.to_string().as_bytes(), None);
    Policy::of_files("/home/dev/app", Some("/home/dev"), &[Arc::new(file)])
});

/// The bytes are read as each of the files. One that is accepted has lost nothing.
pub(super) fn target(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(tests) = tests_file::parse(&text) {
        assert_no_test_is_lost(&text, &tests);
        assert_results_follow_verdicts(&tests);
    }
    if let Ok(expectations) = Expectations::parse(&text, date(2027, 1, 15)) {
        assert_excuses_only_what_it_names(&text, expectations);
    }
}

fn assert_no_test_is_lost(text: &str, tests: &[Test]) {
    #[derive(serde::Deserialize)]
    struct Lists {
        allow: Option<Vec<IgnoredAny>>,
        ask: Option<Vec<IgnoredAny>>,
        deny: Option<Vec<IgnoredAny>>,
        never: Option<Vec<IgnoredAny>>,
    }

    if let Ok(entries) = serde_saphyr::from_str::<Vec<Lists>>(text) {
        let lists = entries.into_iter().flat_map(|one| [one.allow, one.ask, one.deny, one.never]);
        assert_eq!(tests.len(), lists.flatten().flatten().count());
    }
    if !text.contains('\r') {
        let summary = |test: &Test| (test.expected, test.call.clone(), test.position.line);
        let on_windows = tests_file::parse(&text.replace('\n', "\r\n")).unwrap();
        assert_eq!(
            Vec::from_iter(on_windows.iter().map(summary)),
            Vec::from_iter(tests.iter().map(summary))
        );
    }
}

fn assert_results_follow_verdicts(tests: &[Test]) {
    let machine = Machine::new(MachineFiles::default());
    let runner = HookRunner::new(false, Secrets::Mask, || panic!("a hook was about to run"));
    let mut checked = Checked::new("/in".into(), Secrets::Mask);
    for test in tests {
        let trial = test.run(&machine, &POLICY, &runner);
        let verdict = decide(&POLICY, &trial.context, &test.call).verdict;
        if trial.result == TestResult::Passed {
            match test.expected {
                Expected::Verdict(expected) => assert_eq!(verdict, expected),
                Expected::Never => assert!(verdict >= Verdict::Ask),
            }
        }
        checked.add_test("/in/tests.yaml", test, &trial, &machine, &POLICY);
    }
    assert_prints_safely(checked.report(), &Masked::default());
}

fn assert_excuses_only_what_it_names(text: &str, mut expectations: Expectations) {
    let plain = Denial {
        id: "toolu_1".into(),
        blocker: Blocker::DenyRule,
        tool: Some("Bash".into()),
        rule: Some("Bash(rm *)".into()),
        origin: Some("dev@pc7".into()),
        project: Some("/home/dev/app".into()),
        ..Denial::default()
    };
    let got_round = Denial { aftermath: Some(Aftermath::Workaround), ..plain.clone() };
    assert_eq!(expectations.foresee(&plain), expectations.claim(&plain));
    // An escape can spell any word.
    assert!(!expectations.claim(&got_round) || text.contains("workaround") || text.contains('\\'));
    let mut report = Report::default();
    expectations.add_to(&mut report);
    if let Ok(entries) = serde_saphyr::from_str::<Vec<IgnoredAny>>(text) {
        assert_eq!(report.tables.first().map_or(0, |table| table.rows.len()), entries.len());
    }
    assert_prints_safely(report, &Masked::default());
}
