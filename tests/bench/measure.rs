//! Runs whole processes, and measures their wall time and memory.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// Rounds go on until the time is spent, within these bounds.
const TIME_PER_COMPARISON: Duration = Duration::from_secs(5);
const FEWEST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 51;

/// One command line.
#[derive(Clone, Default)]
pub(crate) struct Run {
    words: Vec<OsString>,
    stdin: Option<PathBuf>,
    remove: Option<PathBuf>,
    /// A file, and where it is copied to before each run.
    restore: Option<(PathBuf, PathBuf)>,
    is_timed_by_cpu: bool,
    evict: Option<PathBuf>,
    /// An exit status besides 0 that is no failure.
    tolerated: Option<i32>,
}

pub(crate) struct Timing {
    pub ours: Duration,
    pub theirs: Duration,
    /// Our resident memory, where GNU time is installed.
    pub peak_bytes: Option<u64>,
}

/// The median of each. The two take turns, so that a busy spell of the machine slows both.
pub(crate) fn interleaved(ours: &Run, theirs: &Run, scratch: &Path) -> Result<Timing> {
    // The first round fills the caches. Memory gets a run of its own, so that its wrapper is never
    // timed.
    theirs.execute(scratch, &mut io::sink())?;
    ours.execute(scratch, &mut io::sink())?;
    let peak_bytes = ours.peak_bytes(scratch);

    let mut times = [Vec::new(), Vec::new()];
    let start = Instant::now();
    for round in 0..MOST_ROUNDS {
        if round >= FEWEST_ROUNDS && start.elapsed() > TIME_PER_COMPARISON {
            break;
        }
        for (run, times) in [ours, theirs].into_iter().zip(&mut times) {
            times.push(run.execute(scratch, &mut io::sink())?);
        }
    }
    let [ours, theirs] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    Ok(Timing { ours, theirs, peak_bytes })
}

impl Run {
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Run {
        Run::default().arg(program)
    }

    pub(crate) fn arg(mut self, word: impl AsRef<OsStr>) -> Run {
        self.words.push(word.as_ref().into());
        self
    }

    /// Adds arguments that are separated by spaces.
    pub(crate) fn args(self, words: &str) -> Run {
        words.split_whitespace().fold(self, Run::arg)
    }

    pub(crate) fn reading(self, stdin: &Path) -> Run {
        Run { stdin: Some(stdin.into()), ..self }
    }

    /// Every run starts without this file.
    pub(crate) fn without(self, file: &Path) -> Run {
        Run { remove: Some(file.into()), ..self }
    }

    /// Every run starts with a fresh copy of `saved` at `file`.
    pub(crate) fn restoring(self, saved: &Path, file: &Path) -> Run {
        Run { restore: Some((saved.into(), file.into())), ..self }
    }

    /// Its time is the user's CPU time, which Bash prints last.
    pub(crate) fn timed_by_cpu(self) -> Run {
        let bash = Run::new("bash").arg("-c").arg(r#"TIMEFORMAT=%3U; time "$@""#).arg("bash");
        Run { words: [bash.words, self.words].concat(), is_timed_by_cpu: true, ..self }
    }

    /// Every run starts with this folder's files out of the page cache.
    pub(crate) fn cold(self, folder: &Path) -> Run {
        Run { evict: Some(folder.into()), ..self }
    }

    pub(crate) fn tolerating(self, status: i32) -> Run {
        Run { tolerated: Some(status), ..self }
    }

    /// Output goes through a pipe: ripgrep stops at the first match when it sees that it writes to
    /// `/dev/null`.
    pub(crate) fn execute(&self, scratch: &Path, stdout: &mut impl Write) -> Result<Duration> {
        if let Some(file) = self.remove.as_ref().filter(|file| file.exists()) {
            fs::remove_file(file)?;
        }
        if let Some((saved, file)) = &self.restore {
            fs::copy(saved, file)?;
        }
        if let Some(folder) = &self.evict {
            evict(folder)?;
        }
        let stderr = scratch.join("stderr");
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdout(Stdio::piped()).stderr(File::create(&stderr)?);
        command.stdin(
            self.stdin.as_ref().map(File::open).transpose()?.map_or(Stdio::null(), Stdio::from),
        );
        for variable in
            ["HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
        {
            command.env(variable, scratch);
        }
        command.env_remove("CLAUDE_CONFIG_DIR").env_remove("RIPGREP_CONFIG_PATH");

        let start = Instant::now();
        let mut child =
            command.spawn().with_context(|| format!("cannot start {}", self.words[0].display()))?;
        io::copy(&mut child.stdout.take().context("no pipe")?, stdout)?;
        let status = child.wait()?;
        let elapsed = start.elapsed();
        let succeeded =
            status.success() || status.code().is_some_and(|code| Some(code) == self.tolerated);
        ensure!(
            succeeded,
            "{:?} ended with {status}: {}",
            self.words,
            fs::read_to_string(&stderr)?.trim_end()
        );
        if !self.is_timed_by_cpu {
            return Ok(elapsed);
        }
        let said = fs::read_to_string(&stderr)?.replace(',', ".");
        Ok(Duration::from_secs_f64(said.lines().last().unwrap_or_default().parse()?))
    }

    fn peak_bytes(&self, scratch: &Path) -> Option<u64> {
        let report = scratch.join("peak");
        let wrapper = Run::new("/usr/bin/time").args("-f %M -o").arg(&report);
        let wrapped = Run { words: [&wrapper.words[..], &self.words].concat(), ..self.clone() };
        wrapped.execute(scratch, &mut io::sink()).ok()?;
        Some(fs::read_to_string(report).ok()?.trim().parse::<u64>().ok()? * 1024)
    }
}

/// Drops these files, and no others, from the page cache. It needs GNU dd, but no privileges.
pub(crate) fn evict(folder: &Path) -> Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let file = File::open(entry.path())?;
            // Pages that are not on disk yet would stay.
            file.sync_all()?;
            let dd = Command::new("dd").args(["iflag=nocache", "count=0"]).stdin(file).output()?;
            ensure!(dd.status.success(), "dd cannot evict {}", entry.path().display());
        }
    }
    Ok(())
}
