//! What is compared with what.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::inputs::{self, Input, Inputs, Size};
use crate::measure::{self, Run};
use crate::{channels, growth};

const SIMULATE: &str = "simulate --deny Bash(rm:*) --deny Read(.env)";

/// Runs the hook `$0` on each file in the folder `$1`, on all cores, and does nothing else.
const HOOK_ALONE: &str = r#"find "$1" -type f -print0 | xargs -0 -n 20 -P "$(getconf _NPROCESSORS_ONLN)" \
    sh -c 'for input; do sh -c "$0" <"$input"; done; true' "$0""#;

type Case = fn(&Bench) -> Result<Vec<Comparison>>;

pub(crate) const CASES: &[(&str, Case)] = &[
    ("real", Bench::real),
    ("home-10m", |bench| bench.report(&inputs::HOME_10M)),
    ("home-1g", |bench| bench.report(&inputs::HOME_1G)),
    ("home-10g", |bench| bench.report(&inputs::HOME_10G)),
    ("tiny-files", |bench| bench.report(&inputs::TINY_FILES)),
    ("one-file-5g", |bench| bench.report(&inputs::ONE_FILE_5G)),
    ("long-lines", |bench| bench.report(&inputs::LONG_LINES)),
    ("all-denials", Bench::all_denials),
    ("cold-cache", Bench::cold_cache),
    ("archives", |bench| bench.archives(&inputs::ARCHIVES)),
    ("one-archive", |bench| bench.archives(&inputs::ONE_ARCHIVE)),
    ("audit-repeat", Bench::audit_repeat),
    ("fleet", Bench::fleet),
    ("growth", Bench::growth),
    ("channels", Bench::channels),
    ("hook", Bench::hook),
    ("replay-shell", |bench| bench.replay("sh", "guard.sh", "Bash")),
    ("replay-python", |bench| bench.replay("python3", "guard.py", "Write")),
    ("formats", Bench::formats),
];

/// One row of the table.
pub(crate) struct Comparison {
    /// Tells apart the rows of one case.
    pub detail: String,
    pub size: Size,
    pub ours: Run,
    pub against: &'static str,
    pub theirs: Run,
}

pub(crate) struct Bench {
    pub binary: PathBuf,
    /// A folder of homes with real transcripts.
    pub real: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    /// The home of every process, and the place for its output.
    pub scratch: PathBuf,
    pub inputs: Inputs,
}

impl Bench {
    fn whodenied(&self, arguments: &str) -> Run {
        Run::new(&self.binary).args(arguments)
    }

    /// `whodenied ARGUMENTS INPUT` against ripgrep counting the error results.
    fn against_ripgrep(&self, arguments: &str, input: &Input) -> Result<Comparison> {
        let (path, size) = self.inputs.get(input)?;
        // Ripgrep ends with 1 when nothing matches, as in channels that hold no results.
        let theirs = Run::new("rg").args(r#"-uu -c -F "is_error":true"#).arg(&path).tolerating(1);
        Ok(Comparison {
            detail: String::new(),
            size,
            ours: self.whodenied(arguments).arg(path),
            against: "rg",
            theirs,
        })
    }

    fn report(&self, input: &Input) -> Result<Vec<Comparison>> {
        Ok(vec![self.against_ripgrep("", input)?])
    }

    fn real(&self) -> Result<Vec<Comparison>> {
        let Some(from) = &self.real else {
            eprintln!("real is skipped: WHODENIED_BENCH_REAL is not set");
            return Ok(Vec::new());
        };
        let recent = Input { name: "real", build: &|to| inputs::copies(from, to, false) };
        let old = Input { name: "real-old", build: &|to| inputs::copies(from, to, true) };
        let commands = [
            ("", &recent),
            ("--by week", &recent),
            (SIMULATE, &recent),
            ("rules", &recent),
            ("suggest", &recent),
            ("calls", &recent),
            ("calls --format jsonl", &recent),
            ("calls --like Read(.env)", &recent),
            ("--since 0h", &old),
        ];
        let row = |(command, input): (&str, _)| {
            Ok(Comparison { detail: command.into(), ..self.against_ripgrep(command, input)? })
        };
        commands.into_iter().map(row).collect()
    }

    fn archives(&self, input: &Input) -> Result<Vec<Comparison>> {
        let plain = self.against_ripgrep("", input)?;
        // A tar's NUL padding makes ripgrep give up on it as binary, unless it is told otherwise.
        Ok(vec![Comparison { against: "rg -z", theirs: plain.theirs.args("-z -a"), ..plain }])
    }

    fn all_denials(&self) -> Result<Vec<Comparison>> {
        let mut rows = self.report(&inputs::ALL_DENIALS)?;
        if let Some(script) = &self.baseline {
            let theirs = Run::new(script).arg(self.inputs.get(&inputs::ALL_DENIALS)?.0);
            rows.push(Comparison {
                against: "rg and jq",
                theirs,
                ..self.against_ripgrep("", &inputs::ALL_DENIALS)?
            });
        }
        Ok(rows)
    }

    fn cold_cache(&self) -> Result<Vec<Comparison>> {
        let (path, _) = self.inputs.get(&inputs::HOME_1G)?;
        if let Err(error) = measure::evict(&path) {
            eprintln!("cold-cache is skipped: {error:#}");
            return Ok(Vec::new());
        }
        let warm = self.against_ripgrep("", &inputs::HOME_1G)?;
        Ok(vec![Comparison {
            ours: warm.ours.cold(&path),
            theirs: warm.theirs.cold(&path),
            ..warm
        }])
    }

    /// An audit that starts with no ledger, and the same audit again.
    fn audits(&self, input: &Input) -> Result<(Size, Run, Run)> {
        let (path, size) = self.inputs.get(input)?;
        let ledger = self.scratch.join("ledger.db");
        let again = self.whodenied("audit --ledger").arg(&ledger).arg(path);
        Ok((size, again.clone().without(&ledger), again))
    }

    fn audit_repeat(&self) -> Result<Vec<Comparison>> {
        let row = |input: &Input| {
            let (size, first, again) = self.audits(input)?;
            Ok(Comparison {
                detail: input.name.into(),
                size,
                ours: again,
                against: "the first run",
                theirs: first,
            })
        };
        [&inputs::HOME_1G, &inputs::ARCHIVES].into_iter().map(row).collect()
    }

    fn fleet(&self) -> Result<Vec<Comparison>> {
        let (size, ours, _) = self.audits(&inputs::FLEET_1000)?;
        let (_, theirs, _) = self.audits(&inputs::FLEET_100)?;
        Ok(vec![Comparison {
            detail: "of 1,000 archives".into(),
            size,
            ours,
            against: "100 archives",
            theirs,
        }])
    }

    /// A fleet of 4,000 origins against one of 400, by CPU time.
    fn growth(&self) -> Result<Vec<Comparison>> {
        let mut rows = Vec::new();
        for kind in ["findings", "evidence"] {
            let (size, large) = self.nights("growth-4000", 4_000, kind)?;
            let (_, small) = self.nights("growth-400", 400, kind)?;
            for ((night, ours), theirs) in growth::NIGHTS.iter().zip(large).zip(small) {
                let detail = format!("of {kind}, {night} night");
                rows.push(Comparison { detail, size, ours, against: "400 origins", theirs });
            }
        }
        Ok(rows)
    }

    /// The audit of each night, which starts with the ledger that the night before left.
    fn nights(&self, name: &'static str, machines: u64, kind: &str) -> Result<(Size, Vec<Run>)> {
        let fleet = Input { name, build: &|to| growth::build(to, machines, &self.whodenied("")) };
        let (path, size) = self.inputs.get(&fleet)?;
        let ledger = self.scratch.join("ledger.db");
        let mut start = self.whodenied("audit --ledger").arg(&ledger).without(&ledger);
        let mut audits = Vec::new();
        for night in growth::NIGHTS {
            let audit = start.clone().arg(path.join(kind).join(night));
            audit.execute(&self.scratch, &mut std::io::sink())?;
            let saved = self.scratch.join(format!("{name}-{kind}-{night}.db"));
            fs::rename(&ledger, &saved)?;
            start = start.restoring(&saved, &ledger);
            audits.push(audit.timed_by_cpu());
        }
        Ok((size, audits))
    }

    fn channels(&self) -> Result<Vec<Comparison>> {
        let export = Input {
            name: "export",
            build: &|folder| {
                let (source, size) = self.inputs.get(&inputs::FLEET_100)?;
                let mut file = File::create(folder.join("denials.jsonl"))?;
                self.whodenied("list --format jsonl")
                    .arg(source)
                    .execute(&self.scratch, &mut file)?;
                Ok(Size { bytes: file.metadata()?.len(), ..size })
            },
        };
        let row = |input: &Input| {
            Ok(Comparison { detail: input.name.into(), ..self.against_ripgrep("", input)? })
        };
        [
            channels::STREAM,
            channels::STREAM_ARRAY,
            channels::OTLP_JSON,
            channels::OTLP_PROTOBUF,
            channels::HOOK_LOG,
            export,
        ]
        .iter()
        .map(row)
        .collect()
    }

    fn hook(&self) -> Result<Vec<Comparison>> {
        let event = include_str!("../../testdata/channels/hook-log.jsonl")
            .lines()
            .last()
            .context("no sample")?;
        let stdin = self.scratch.join("event.json");
        fs::write(&stdin, event)?;
        Ok(vec![Comparison {
            detail: String::new(),
            size: Size { bytes: event.len() as u64, denials: 1 },
            ours: self.whodenied("hook").reading(&stdin),
            against: "--version",
            theirs: self.whodenied("--version"),
        }])
    }

    /// A sample hook over the real transcripts, against the same runs without whodenied.
    fn replay(&self, interpreter: &str, script: &str, matcher: &str) -> Result<Vec<Comparison>> {
        let Some(real) = &self.real else {
            eprintln!("{script} is skipped: WHODENIED_BENCH_REAL is not set");
            return Ok(Vec::new());
        };
        let simulate = self.whodenied("simulate --matcher").arg(matcher).arg(real).arg("--hook");
        let inputs = self.scratch.join(script);
        fs::create_dir(&inputs)?;
        let keep_input = format!("cat >\"$(mktemp '{}/XXXXXXXX')\"", inputs.display());
        simulate.clone().arg(keep_input).execute(&self.scratch, &mut std::io::sink())?;
        let hook =
            format!("{interpreter} '{}/testdata/hooks/{script}'", env!("CARGO_MANIFEST_DIR"));
        let files = WalkDir::new(real).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
        Ok(vec![Comparison {
            detail: format!("{} runs", fs::read_dir(&inputs)?.count()),
            size: Size { bytes: files.map(|about| about.len()).sum(), denials: 0 },
            ours: simulate.arg(&hook),
            against: "the hook alone",
            theirs: Run::new("sh").arg("-c").arg(HOOK_ALONE).arg(hook).arg(inputs),
        }])
    }

    fn formats(&self) -> Result<Vec<Comparison>> {
        let mut rows = Vec::new();
        for input in [&inputs::HOME_10M, &inputs::HOME_1G] {
            let id = self.first_id(input)?;
            for command in
                ["report", "list", "calls", "show", SIMULATE, "rules", "suggest", "reconcile"]
            {
                let operand = if command == "show" { &id } else { "" };
                for format in ["table", "csv", "json", "jsonl", "markdown", "html", "xlsx"] {
                    let mut row = self.against_ripgrep(
                        &format!("{command} --format {format} {operand}"),
                        input,
                    )?;
                    if format == "xlsx" {
                        row.ours = row.ours.arg("-o").arg(self.scratch.join("out.xlsx"));
                    }
                    rows.push(Comparison {
                        detail: format!("{} {command} {format}", input.name),
                        ..row
                    });
                }
            }
        }
        Ok(rows)
    }

    fn first_id(&self, input: &Input) -> Result<String> {
        let mut list = Vec::new();
        self.whodenied("list --format jsonl")
            .arg(self.inputs.get(input)?.0)
            .execute(&self.scratch, &mut list)?;
        let mut rows = serde_json::Deserializer::from_slice(&list).into_iter::<serde_json::Value>();
        let first = rows.next().context("no denial to show")??;
        Ok(first["id"].as_str().context("a denial without an id")?.into())
    }
}
