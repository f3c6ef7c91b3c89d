//! Properties that hold for any input, tried on seeded ones.

use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arcstr::ArcStr;
use fastrand::Rng;
use serde_json::Value;
use strum::VariantArray;

use super::fuzz_targets::{fast_path, story};
use super::generator::{self, Shape};
use crate::analysis::ConversationAnalysis;
use crate::analysis::aftermath::NearbyFiles;
use crate::analysis::aftermath::{Delegation, SubagentCalls};
use crate::denial::{Aftermath, Basis, Blocker, Cause, Channel, Denial, FIELDS, Field};
use crate::input::{self, LocalUser};
use crate::ledger::{self, AuditRun, Intake};
use crate::redact::Secrets;
use crate::render::{self, Data, Format, Page, Style};
use crate::report::Report;
use crate::scan::{self, Needs, Options, Scan, combine};
use crate::settings::Machine;
use crate::source::{self, Hint, ReadOptions, Reading};

const EVENTFUL: Shape = Shape {
    denial_share: 0.12,
    failure_share: 0.1,
    early_share: 0.03,
    text_scale: 0.2,
    long_line_share: 0.004,
    long_line_bytes: 90_000,
    ..Shape::REALISTIC
};

fn generated(seed: u64) -> (Vec<u8>, u64) {
    let mut bytes = Vec::new();
    let denials = generator::transcript(seed, 400_000, &EVENTFUL, &mut bytes).unwrap();
    (bytes, denials)
}

fn rows(denials: &[Denial]) -> Vec<Value> {
    denials.iter().map(|denial| serde_json::to_value(denial).unwrap()).collect()
}

#[track_caller]
fn assert_same(one: &[Denial], other: &[Denial], case: impl std::fmt::Debug) {
    rows(one).iter().zip(rows(other)).for_each(|(one, other)| assert_eq!(*one, other, "{case:?}"));
    assert_eq!(one.len(), other.len(), "{case:?}");
}

struct NoSettings(Machine);

impl NearbyFiles for NoSettings {
    fn machine(&self) -> &Machine {
        &self.0
    }

    fn subagent(&self, _: &Delegation) -> Option<Arc<SubagentCalls>> {
        None
    }
}

fn read_from(
    bytes: impl std::io::Read,
    expect: Hint,
    alone_at: Option<&Path>,
    request: ReadOptions,
) -> Reading {
    let (mut analysis, evidence) =
        (ConversationAnalysis::new(None), NoSettings(Machine::new(Default::default())));
    let mut reading = source::read("t.jsonl", bytes, expect, &request, |conversation| {
        let sink = &mut analysis;
        source::transcript::read(sink, "t.jsonl", conversation, alone_at, &request)
    });
    analysis.finish(&evidence).for_each(|denial| reading.add(denial));
    reading
}

fn read(bytes: &[u8], expect: Hint, request: ReadOptions) -> Reading {
    read_from(bytes, expect, None, request)
}

const EVERY_LINE: ReadOptions =
    ReadOptions { keeps_calls: true, block_size: 1 << 24, every_line: true };

fn scanned(inputs: &[input::Input], options: &Options) -> Scan {
    scan::scan(inputs, &LocalUser::default(), options, Needs::default(), &AtomicU64::new(0)).0
}

#[test]
fn the_fast_scan_equals_parsing_every_line_at_any_block_size() {
    for seed in 0..30 {
        let (bytes, written) = generated(seed);
        let reference = read(&bytes, Hint::Transcript, EVERY_LINE);
        assert_eq!(
            (reference.sightings.len() as u64, reference.complaints.is_empty()),
            (written, true),
            "seed {seed}"
        );
        for block_size in [Rng::with_seed(seed).usize(1..300), 5_000, 128 << 10] {
            let fast = read(
                &bytes,
                Hint::Transcript,
                ReadOptions { block_size, ..ReadOptions::default() },
            );
            assert_same(&fast.sightings, &reference.sightings, (seed, block_size));
        }
    }
}

#[test]
fn counts_and_outcomes_do_not_depend_on_the_fast_path() {
    for seed in 0..12 {
        fast_path::assert_equals_reference(&generated(seed).0, 3_000);
    }
}

#[test]
fn no_aftermath_depends_on_the_fast_path() {
    const SUBJECTS: [&str; 16] = [
        "git push",
        "git -C . push",
        "git push 2>&1 | tail -3",
        "rm -rf build",
        "find bu''ild -delete",
        "bash -euc 'rm -rf build'",
        "sh run.sh",
        "ls",
        "run.sh",
        "メモ",
        "cat メモ",
        "echo 1 > メモ",
        "https://Docs.test/a",
        "curl https://Docs.test/a",
        ".claude/settings.json",
        "make",
    ];
    let mut found = String::new();
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let step = |_| {
            format!(
                "{}{}{}\n",
                rng.char('0'..'X'),
                rng.char('0'..'z'),
                rng.choice(SUBJECTS).unwrap()
            )
        };
        let transcript = story::transcript(&(0..60).map(step).collect::<String>());
        let block_size = [100, 5_000, 256 << 10][seed as usize % 3];
        found.extend(fast_path::assert_equals_reference(transcript.as_bytes(), block_size));
    }
    for aftermath in Aftermath::VARIANTS {
        assert!(
            found.contains(&format!(r#""aftermath":"{aftermath}""#)),
            "no story has {aftermath}"
        );
    }
    assert!(found.contains(r#""aftermath_how":"unsandboxed""#));
}

#[test]
fn damage_loses_the_same_in_the_fast_scan() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let damage = |line: &[u8]| match rng.u8(..30) {
            0 => line[..rng.usize(..line.len())].to_vec(),
            1 => line[..line.len() - 1].to_vec(),
            2 => [b"\0\0\0", line].concat(),
            3 => Vec::new(),
            _ => line.to_vec(),
        };
        let bytes: Vec<u8> =
            generated(seed).0.split_inclusive(|&byte| byte == b'\n').flat_map(damage).collect();
        let verdicts = |request| -> Vec<_> {
            read(&bytes, Hint::Transcript, request)
                .sightings
                .into_iter()
                .map(|it| (it.id, it.blocker, it.subject, it.line))
                .collect()
        };
        assert_eq!(
            verdicts(ReadOptions { block_size: 3_000, ..ReadOptions::default() }),
            verdicts(EVERY_LINE),
            "seed {seed}"
        );
    }
}

#[test]
fn threads_and_the_order_of_files_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..8 {
        fs::write(folder.path().join(format!("{seed}.jsonl")), generated(seed % 6).0).unwrap();
    }
    let own = LocalUser::default();
    let mut inputs = input::discover(&[folder.path().into()], &own).inputs;
    let reference = scanned(&inputs, &Options { reading: EVERY_LINE, ..Options::default() });
    let file = folder.path().join("0.jsonl");
    let whole = read(&fs::read(&file).unwrap(), Hint::Transcript, EVERY_LINE);
    for threads in [1, 2, 5] {
        Rng::with_seed(threads).shuffle(&mut inputs);
        rayon::ThreadPoolBuilder::new().num_threads(threads as usize).build().unwrap().install(
            || {
                assert_same(
                    &scanned(&inputs, &Options::default()).denials,
                    &reference.denials,
                    threads,
                );
                let request =
                    ReadOptions { block_size: 100 * threads as usize, ..ReadOptions::default() };
                let split = read_from(
                    fs::File::open(&file).unwrap(),
                    Hint::Transcript,
                    Some(&file),
                    request,
                );
                assert_same(&split.sightings, &whole.sightings, threads);
            },
        );
    }
}

/// A sighting of one of a few denials. Channels disagree on the verdict and copies on their place,
/// but where two give a fact of the call, such as its subject, it is the same.
fn sighting(rng: &mut Rng, text: impl Fn(&mut Rng) -> String) -> Denial {
    let number = rng.u8(..4);
    let fact =
        |rng: &mut Rng| rng.bool().then(|| ArcStr::from(text(&mut Rng::with_seed(number.into()))));
    let any = |rng: &mut Rng| rng.bool().then(|| ArcStr::from(text(rng)));
    let channel = *rng.choice(Channel::VARIANTS).unwrap();
    let is_row = channel == Channel::Transcript;
    Denial {
        id: arcstr::format!("toolu_{number}"),
        seen_in: channel.into(),
        time: (is_row || rng.bool()).then(|| {
            jiff::Timestamp::from_millisecond(1_796_000_000_000 + rng.i64(0..3) * 1_500).unwrap()
        }),
        blocker: *rng.choice(&Blocker::VARIANTS[..rng.clone().usize(1..=12)]).unwrap(),
        basis: *rng.choice(Basis::VARIANTS).unwrap(),
        cause: rng.choice(Cause::VARIANTS).copied().filter(|_| rng.bool()),
        aftermath: rng.choice(Aftermath::VARIANTS).copied().filter(|_| rng.bool()),
        aftermath_subject: any(rng),
        reason: any(rng),
        rule: any(rng),
        hook: any(rng),
        category: any(rng),
        origin: any(rng),
        tool: fact(rng),
        subject: fact(rng),
        message: fact(rng),
        cwd: is_row.then(|| text(rng).into()),
        session_id: if is_row { Some(text(rng).into()) } else { fact(rng) },
        file: Some(arcstr::format!("file-{}", rng.u64(..))),
        line: Some(rng.u64(1..9)),
        ..Denial::default()
    }
}

#[test]
fn merging_is_associative_commutative_and_idempotent() {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let mut sightings: Vec<Denial> =
            (0..12).map(|_| sighting(&mut rng, |rng| rng.u8(..3).to_string())).collect();
        let whole = combine(sightings.clone());
        rng.shuffle(&mut sightings);
        let parts =
            sightings.chunks(rng.usize(1..8)).flat_map(|part| combine(part.to_vec())).collect();
        assert_same(&combine(parts), &whole, seed);
        assert_same(&combine([&whole[..], &whole, &sightings].concat()), &whole, seed);
    }
}

fn written(format: Format, denials: &[Denial]) -> Vec<u8> {
    let style = Style {
        timezone: jiff::tz::TimeZone::UTC,
        now: jiff::Timestamp::UNIX_EPOCH,
        width: None,
        color: false,
    };
    let denials = Secrets::Show.denials(denials.to_vec());
    let report = Secrets::Show.report(Report::default(), &denials);
    let mut bytes = Vec::new();
    render::write(format, &Page::new(&report, &denials, Data::Denials), &style, &mut bytes)
        .unwrap();
    bytes
}

fn drawn(seed: u64, alphabet: &[&str]) -> Vec<Denial> {
    let mut rng = Rng::with_seed(seed);
    let text =
        |rng: &mut Rng| (0..rng.usize(1..9)).map(|_| *rng.choice(alphabet).unwrap()).collect();
    combine((0..8).map(|_| sighting(&mut rng, text)).collect())
}

#[test]
fn json_exports_and_the_ledger_read_back_as_written() {
    let hostile = [
        "a",
        "\"",
        "\\",
        "\n",
        "\r",
        "\0",
        "\u{1b}",
        "\u{9b}",
        "\u{202e}",
        "\u{feff}",
        "メ",
        "😀",
        "=",
        "}{",
        "\"parentUuid\"",
        "'",
    ];
    for seed in 0..40 {
        let denials = drawn(seed, &hostile);
        for format in [Format::Jsonl, Format::Json] {
            assert_same(
                &read(&written(format, &denials), Hint::Anything, ReadOptions::default()).sightings,
                &denials,
                (seed, format),
            );
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger");
        let run = AuditRun::begin(&path, jiff::Timestamp::UNIX_EPOCH, None).unwrap();
        let mut intake = Intake::begin(&run, &mut Vec::new(), String::new()).unwrap();
        intake.store(Secrets::Show.denials(denials.clone())).unwrap();
        let later_copy = |denial: &Denial| Denial {
            id: denial.id.clone(),
            basis: Basis::Shape,
            ..Denial::default()
        };
        intake.store(Secrets::Show.denials(denials.iter().map(later_copy).collect())).unwrap();
        run.commit().unwrap();
        assert_same(&combine(ledger::read(&path, false).unwrap().sightings), &denials, seed);
    }
}

#[test]
fn a_csv_reads_back_as_written() {
    for seed in 0..40 {
        let denials = drawn(seed, &["a", "a,", "\"a", "a\na", "メ", "😀", "a;"]);
        let mut reader = csv::Reader::from_reader(Cursor::new(written(Format::Csv, &denials)));
        let cells: Vec<std::collections::HashMap<String, String>> =
            reader.deserialize().map(Result::unwrap).collect();
        assert_eq!(cells.len(), denials.len());
        for (cells, denial) in cells.iter().zip(&denials) {
            for (name, field) in FIELDS.into_iter().zip(denial.fields()) {
                match field {
                    Field::Text(text) => assert_eq!(cells[name], text),
                    field => assert_eq!(cells[name].is_empty(), field == Field::Null),
                }
            }
        }
    }
}

#[test]
fn a_planted_secret_survives_in_no_format() {
    let forms = [
        "API_TOKEN=§",
        "--password §",
        "-H 'Authorization: Bearer §'",
        "https://dev:§@example.org",
        "ghp_§",
        "'{\"secret\": \"§\"}'",
    ];
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let secret: String =
            "7".chars().chain(std::iter::repeat_with(|| rng.alphanumeric()).take(35)).collect();
        let planted = serde_json::to_string(&format!(
            "login {} && ",
            forms[seed as usize % forms.len()].replace('§', &secret)
        ))
        .unwrap();
        let planted = planted.trim_end_matches('"');
        let text = String::from_utf8(generated(seed).0).unwrap();
        let text = text
            .replace("\"command\":\"", &format!("\"command\":{planted}"))
            .replace("with command ", &format!("with command {}", &planted[1..]));
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("t.jsonl"), text).unwrap();
        let own = LocalUser::default();
        let inputs = input::discover(&[folder.path().into()], &own).inputs;
        let exported = |secrets, format| {
            let denials = scanned(&inputs, &Options { secrets, ..Options::default() }).denials;
            String::from_utf8(written(format, &denials)).unwrap()
        };
        assert!(exported(Secrets::Show, Format::Jsonl).contains(&secret));
        for format in [Format::Jsonl, Format::Csv, Format::Html] {
            assert!(
                !exported(Secrets::Mask, format).contains(&secret[..12]),
                "seed {seed} {format:?}"
            );
        }
    }
}
