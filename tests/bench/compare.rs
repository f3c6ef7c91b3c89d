//! Times whole runs of `whodenied` against ripgrep, and prints a Markdown table.
//!
//! `cargo bench --bench compare -- [CASE]...` runs the named cases: `home-1g` if none, and every
//! one for `all`. These variables change how:
//!
//! - `WHODENIED_BENCH_REAL` is a folder of homes with real transcripts, for `real` and `replay-*`.
//! - `WHODENIED_BENCH_DIR` is where inputs are kept. They are reused by name, so empty it when the
//!   generator changes.
//! - `WHODENIED_BENCH_BINARY` is another binary to time.
//! - `WHODENIED_BENCH_BASELINE` is a script that takes a folder, to compare with on `all-denials`.

mod cases;
mod channels;
#[path = "../generator/mod.rs"]
mod generator;
mod growth;
mod inputs;
mod measure;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use cases::{Bench, CASES, Comparison};
use inputs::Inputs;
use measure::Timing;

fn main() -> Result<()> {
    let (flags, mut names): (Vec<String>, Vec<String>) =
        env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` starts this program too, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    if names.is_empty() {
        names.push("home-1g".into());
    }
    let known: Vec<&str> = CASES.iter().map(|(name, _)| *name).chain(["all"]).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no case {name}; choose from {}", known.join(", "));
    }

    let path = |variable: &str| env::var_os(variable).map(PathBuf::from);
    let folder = path("WHODENIED_BENCH_DIR")
        .unwrap_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench"));
    std::fs::create_dir_all(&folder)?;
    let scratch = tempfile::tempdir_in(&folder)?;
    let bench = Bench {
        binary: path("WHODENIED_BENCH_BINARY")
            .unwrap_or_else(|| env!("CARGO_BIN_EXE_whodenied").into()),
        real: path("WHODENIED_BENCH_REAL"),
        baseline: path("WHODENIED_BENCH_BASELINE"),
        scratch: std::path::absolute(scratch.path())?,
        inputs: Inputs { folder },
    };

    println!(
        "| Case | Input, MB | Denials | Median | MB/s | Peak, MB | Against | Median | Ratio |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | --- | ---: | ---: |");
    let mut failures = 0;
    for (name, case) in CASES
        .iter()
        .filter(|(name, _)| names.iter().any(|wanted| wanted == name || wanted == "all"))
    {
        for comparison in case(&bench)? {
            let title = [*name, &comparison.detail].join(" ");
            match measure::interleaved(&comparison.ours, &comparison.theirs, &bench.scratch) {
                Ok(timing) => println!(
                    "| {} | {} |",
                    title.trim_end(),
                    cells(&comparison, &timing).join(" | ")
                ),
                Err(error) => {
                    eprintln!("{}: {error:#}", title.trim_end());
                    failures += 1;
                }
            }
        }
    }
    ensure!(failures == 0, "{failures} comparisons failed");
    Ok(())
}

fn cells(Comparison { size, against, .. }: &Comparison, timing: &Timing) -> [String; 8] {
    let (ours, theirs) = (timing.ours.as_secs_f64(), timing.theirs.as_secs_f64());
    let megabytes = size.bytes as f64 / 1e6;
    [
        format!("{megabytes:.0}"),
        // Nobody has counted those of real transcripts.
        if size.denials > 0 { size.denials.to_string() } else { String::new() },
        format!("{:.1} ms", ours * 1e3),
        format!("{:.0}", megabytes / ours),
        timing.peak_bytes.map_or("unknown".into(), |bytes| format!("{:.1}", bytes as f64 / 1e6)),
        against.to_string(),
        format!("{:.1} ms", theirs * 1e3),
        format!("{:.3}", ours / theirs),
    ]
}
