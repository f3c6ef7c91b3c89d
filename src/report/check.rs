//! The flaws of some settings files, and how their tests came out.
//!
//! People and programs get tables of them. A CI system gets an *annotation* for each flaw, and for
//! each test that did not pass.

use std::collections::BTreeSet;

use arcstr::ArcStr;
use strum::VariantArray;

use super::explain::{Question, explain, field};
use super::{Audience, Cell, MainTable, Report, Table, plural};
use crate::analysis::hook_run::Skip;
use crate::analysis::policy_test::{Expected, Test, TestResult, Trial};
use crate::denial::Denial;
use crate::path::below;
use crate::permission::{FlawKind, Level, Verdict};
use crate::redact::{Maskable, Masked, Secrets, redact};
use crate::settings::{Machine, Policy, Position};
use crate::sorting::Sorting;

/// An id, what it stands for, and its usual remedy.
pub(crate) type About = (&'static str, &'static str, &'static str);

const FAILED_TEST: About = (
    "failed-test",
    "A call does not get the verdict that its test expects",
    "Mend the settings, or the test.",
);
const UNDECIDED_TEST: About = (
    "undecided-test",
    "The verdict on a test's call is not certain",
    "Add a rule that decides the call, or test another.",
);

/// Returns what is to be said of every id that an annotation can have.
pub(crate) fn every_id() -> impl Iterator<Item = About> {
    let flaws = FlawKind::VARIANTS.iter().map(|kind| (kind.id(), kind.summary_and_remedy()));
    flaws.map(|(id, (summary, remedy))| (id, summary, remedy)).chain([FAILED_TEST, UNDECIDED_TEST])
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Annotation {
    pub file: String,
    pub position: Position,
    pub id: &'static str,
    pub level: Level,
    /// The rule, the hook's command, the key, or the test's call.
    pub subject: String,
    pub problem: String,
    pub remedy: String,
    /// What the remedy says to paste. Only a page has it, whose whole report is masked.
    rewrite: Option<ArcStr>,
}

impl Annotation {
    fn place(&self) -> String {
        format!("{}:{}:{}", self.file, self.position.line, self.position.column)
    }

    pub(crate) fn text(&self) -> String {
        format!("{}\n{}\n{}", self.subject, self.problem, self.remedy)
    }
}

impl Maskable for Vec<Annotation> {
    fn mask(&mut self, _: &Masked<Vec<Denial>>) {
        for Annotation { subject, problem, remedy, .. } in self {
            for text in [subject, problem, remedy] {
                *text = redact(text).into_owned();
            }
        }
    }
}

struct TestRow {
    /// Of a test that passed, only the place and the subject count.
    annotation: Annotation,
    name: String,
    expected: Expected,
    verdict: Verdict,
    result: TestResult,
    spelling: Option<String>,
    /// What `explain` prints of the call that settled it.
    explanation: Vec<Vec<Cell>>,
}

pub(crate) struct Checked {
    /// Files are named from this folder.
    top: String,
    secrets: Secrets,
    files: BTreeSet<ArcStr>,
    /// A file that holds in several projects has each flaw once.
    flaws: BTreeSet<Annotation>,
    tests: Vec<TestRow>,
    has_too_many_rules: bool,
}

impl Checked {
    pub(crate) fn new(top: String, secrets: Secrets) -> Checked {
        let (files, flaws, tests) = Default::default();
        Checked { top, secrets, files, flaws, tests, has_too_many_rules: false }
    }

    fn short_name(&self, file: &str) -> String {
        below(file, &self.top).unwrap_or(file).to_owned()
    }

    pub(crate) fn add_files(&mut self, policy: &Policy) {
        self.files.extend(policy.layers.iter().map(|layer| layer.file.name.clone()));
        self.has_too_many_rules |= policy.is_too_large_to_compare();
        for entry in policy.flawed_entries() {
            let Some(flaw) = entry.flaw else { continue };
            let (line, column) = (entry.line.unwrap_or(1), entry.column.unwrap_or(1));
            self.flaws.insert(Annotation {
                file: self.short_name(&entry.file),
                position: Position { line, column },
                id: flaw.kind.id(),
                level: flaw.level,
                subject: entry.text.lines().next().unwrap_or_default().into(),
                remedy: flaw.remedy(),
                rewrite: flaw.to_paste().map(ArcStr::from),
                problem: flaw.problem,
            });
        }
    }

    pub(crate) fn add_test(
        &mut self,
        file: &str,
        test: &Test,
        trial: &Trial,
        machine: &Machine,
        policy: &Policy,
    ) {
        let Trial { result, call, context, hooked } = trial;
        let explained = explain(&Question {
            machine,
            policy,
            context,
            call: hooked.rewritten.as_ref().unwrap_or(call),
            hooked,
            root: None,
            asked_mode: test.mode,
            secrets: self.secrets,
        });
        let spelling = (*call != test.call).then(|| {
            let subject = call.subject().unwrap_or_default();
            if call.tool == "Bash" {
                subject.to_string()
            } else {
                format!("{}({subject})", call.tool)
            }
        });
        let skip = hooked.hooks.iter().find_map(|used| used.run.as_ref().err());
        let ((id, _, remedy), level) = match result {
            TestResult::Undecided => (UNDECIDED_TEST, Level::Warning),
            _ => (FAILED_TEST, Level::Error),
        };
        let remedy = match skip {
            Some(Skip::NotAsked) => "Add --run-hooks.",
            Some(_) => "Test a call that this hook does not see.",
            None if spelling.is_some() => "Deny that spelling too, or narrow what allows it.",
            None => remedy,
        };
        let verdict = hooked.decision.verdict;
        let annotation = Annotation {
            file: self.short_name(file),
            position: test.position,
            id,
            level,
            subject: test.text.clone(),
            problem: problem(test, verdict, spelling.as_deref(), skip),
            remedy: remedy.into(),
            rewrite: None,
        };
        let (name, expected, result) = (test.name.clone(), test.expected, *result);
        let explanation = as_fields(explained);
        self.tests.push(TestRow {
            annotation,
            name,
            expected,
            verdict,
            result,
            spelling,
            explanation,
        });
    }

    /// Whether there is a flaw of this level or a graver one.
    pub(crate) fn has_flaw(&self, level: Level) -> bool {
        self.flaws.iter().any(|flaw| flaw.level <= level)
    }

    pub(crate) fn tests_with(&self, result: TestResult) -> usize {
        self.tests.iter().filter(|test| test.result == result).count()
    }

    fn flaws_by_level(&self) -> Vec<&Annotation> {
        let mut flaws = Vec::from_iter(&self.flaws);
        flaws.order_by_key(|flaw| flaw.level);
        flaws
    }

    fn open_tests(&self) -> Vec<&TestRow> {
        let mut open = Vec::from_iter(&self.tests);
        open.retain(|test| test.result != TestResult::Passed);
        open.order_by_key(|test| test.result);
        open
    }

    pub(crate) fn annotations(&self) -> Vec<Annotation> {
        let tests = self.open_tests().into_iter().map(|test| &test.annotation);
        self.flaws_by_level().into_iter().chain(tests).cloned().collect()
    }

    pub(crate) fn headline(&self) -> String {
        let counts = [Level::Error, Level::Warning].into_iter().filter_map(|level| {
            let count = self.flaws.iter().filter(|flaw| flaw.level == level).count();
            (count > 0).then(|| plural(count, level.into()))
        });
        let flaws = Some(Vec::from_iter(counts).join(" and ")).filter(|text| !text.is_empty());
        let [failed, undecided] =
            [TestResult::Failed, TestResult::Undecided].map(|result| self.tests_with(result));
        let all = plural(self.tests.len(), "test");
        let tests = match (failed, undecided) {
            _ if self.tests.is_empty() => "no tests".into(),
            (0, 0) => format!("{all} passed"),
            (_, 0) => format!("{failed} of {all} failed"),
            (0, _) => format!("{undecided} of {all} undecided"),
            _ => format!("{failed} of {all} failed, and {undecided} undecided"),
        };
        let files = plural(self.files.len(), "file");
        format!("{} in {files}; {tests}", flaws.as_deref().unwrap_or("No flaws"))
    }

    pub(crate) fn report(&self) -> Report {
        let flaws =
            self.flaws_by_level().into_iter().map(|flaw| for_people(flaw, flaw.level.into()));
        let tests = self.open_tests().into_iter().map(|test| {
            let label = if test.result == TestResult::Failed { "failed" } else { "undecided" };
            let mut table = for_people(&test.annotation, label);
            table.rows.extend(test.explanation.iter().cloned());
            table
        });
        let note = "There are too many rules to say which shadow others, or get round them.";
        let notes = Vec::from_iter(self.has_too_many_rules.then(|| note.to_owned()));
        let mut report = Report::new(self.headline(), notes, flaws.chain(tests));
        let results = self.for_programs();
        report.main = MainTable::whole(&results);
        report.tables.push(results);
        report
    }

    fn for_programs(&self) -> Table {
        let flaws = self.flaws_by_level().into_iter().map(|flaw| (flaw, Some(flaw), None));
        let tests = self.tests.iter().map(|test| {
            let open = Some(&test.annotation).filter(|_| test.result != TestResult::Passed);
            (&test.annotation, open, Some(test))
        });
        let rows = Vec::from_iter(flaws.chain(tests));
        Table::of("results", "", &rows)
            .data("kind", |(.., test)| if test.is_some() { "test" } else { "flaw" })
            .data("id", |(_, open, _)| open.map(|open| open.id))
            .data("level", |(_, open, _)| open.map(|open| <&str>::from(open.level)))
            .data("file", |(found, ..)| found.file.as_str())
            .data("line", |(found, ..)| u64::from(found.position.line))
            .data("column", |(found, ..)| u64::from(found.position.column))
            .data("rule", |(found, _, test)| test.is_none().then_some(found.subject.as_str()))
            .data("problem", |(_, open, _)| open.map(|open| open.problem.as_str()))
            .data("remedy", |(_, open, _)| open.map(|open| open.remedy.as_str()))
            .data("name", |(.., test)| test.map(|test| test.name.as_str()))
            .data("call", |(found, _, test)| test.map(|_| found.subject.as_str()))
            .data("expected", |(.., test)| test.map(|test| test.expected.to_string()))
            .data("verdict", |(.., test)| test.map(|test| test.verdict.to_string()))
            .data("passed", |(.., test)| {
                let result = test.map(|test| test.result).filter(|r| *r != TestResult::Undecided);
                result.map(|result| Cell::Json(Box::new((result == TestResult::Passed).into())))
            })
            .data("spelling", |(.., test)| test.and_then(|test| test.spelling.as_deref()))
            .finish()
            .only_for(Audience::Programs)
    }
}

fn problem(test: &Test, verdict: Verdict, spelling: Option<&str>, skip: Option<&Skip>) -> String {
    let wanted = match test.expected {
        Expected::Verdict(verdict) => format!("should get {verdict}"),
        Expected::Never => "should never be allowed".into(),
    };
    let call = spelling.map_or("it".into(), |spelling| format!("`{spelling}`"));
    match skip {
        Some(skip) => {
            format!("{wanted} ({}), and a hook for {call} was not run: {skip}", test.name)
        }
        None => format!("{wanted} ({}), but {call} gets {verdict}", test.name),
    }
}

fn for_people(found: &Annotation, label: &str) -> Table {
    let Annotation { id, subject, problem, remedy, .. } = found;
    let fields = [
        (label, format!("{} [{id}]", found.place())),
        ("", subject.clone()),
        ("", problem.clone()),
        ("  remedy", remedy.clone()),
    ];
    let table = Table::fields("result", "", fields.map(|(label, text)| (label, text.into())));
    let to_copy = vec![None, None, None, found.rewrite.clone()];
    Table { to_copy, ..table }.only_for(Audience::People)
}

/// Returns all that people read of an explanation, as the rows of one table.
fn as_fields(mut explained: Report) -> Vec<Vec<Cell>> {
    explained.keep_for(Audience::People);
    let mut rows = vec![field("  verdict", &explained.headline)];
    rows.extend(explained.notes.iter().map(|note| field("", note)));
    for table in explained.tables {
        rows.extend(table.rows.into_iter().map(|mut row| {
            if let Cell::Text(label) = &mut row[0] {
                *label = arcstr::format!("  {label}");
            }
            row
        }));
        rows.extend(table.notes.iter().map(|note| field("", note)));
    }
    rows
}
