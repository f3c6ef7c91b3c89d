//! Homes and archives of generated transcripts, built once and kept.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use fastrand::Rng;
use flate2::{Compression, write::GzEncoder};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::generator::{self, Shape};

pub(crate) const MB: u64 = 1_000_000;
const GB: u64 = 1_000 * MB;

/// Has the rules and the hook behind the generator's denials, among as many others as people keep.
pub(crate) const SETTINGS: (&str, &[u8]) =
    (".claude/settings.json", include_bytes!("settings.json"));

pub(crate) const DENIED: Shape = Shape { denial_share: 1.0, text_scale: 0.1, ..Shape::REALISTIC };
const TERSE: Shape = Shape { text_scale: 0.02, long_line_share: 0.0, ..Shape::REALISTIC };
const LONG: Shape =
    Shape { long_line_share: 0.01, long_line_bytes: 20 * MB as usize, ..Shape::REALISTIC };

pub(crate) const HOME_10M: Input =
    Input { name: "home-10m", build: &|to| home(to, sessions(1, 10 * MB), &Shape::REALISTIC) };
pub(crate) const HOME_1G: Input =
    Input { name: "home-1g", build: &|to| home(to, sessions(2, GB), &Shape::REALISTIC) };
pub(crate) const HOME_10G: Input =
    Input { name: "home-10g", build: &|to| home(to, sessions(3, 10 * GB), &Shape::REALISTIC) };
pub(crate) const TINY_FILES: Input =
    Input { name: "tiny-files", build: &|to| home(to, alike(100_000, 1), &TERSE) };
pub(crate) const ONE_FILE_5G: Input =
    Input { name: "one-file-5g", build: &|to| one_file(to, 5 * GB) };
pub(crate) const LONG_LINES: Input =
    Input { name: "long-lines", build: &|to| home(to, alike(16, 50 * MB), &LONG) };
pub(crate) const ALL_DENIALS: Input =
    Input { name: "all-denials", build: &|to| home(to, sessions(4, 100 * MB), &DENIED) };
pub(crate) const ARCHIVES: Input =
    Input { name: "archives", build: &|to| archives(to, 20, 50 * MB, &Shape::REALISTIC) };
pub(crate) const ONE_ARCHIVE: Input =
    Input { name: "one-archive", build: &|to| archives(to, 1, GB, &Shape::REALISTIC) };
pub(crate) const FLEET_100: Input =
    Input { name: "fleet-100", build: &|to| archives(to, 100, THOUSAND_DENIALS, &DENIED) };
pub(crate) const FLEET_1000: Input =
    Input { name: "fleet-1000", build: &|to| archives(to, 1_000, THOUSAND_DENIALS, &DENIED) };

/// About how many bytes of the `DENIED` shape hold a thousand denials.
const THOUSAND_DENIALS: u64 = 4_300_000;

/// Seven copies of a folder of real transcripts. If `mostly_old`, one file in fifty is dated
/// ahead, so that `--since` with the present time has to read just those.
pub(crate) fn copies(from: &Path, to: &Path, mostly_old: bool) -> Result<Size> {
    let mut size = Size::default();
    let ahead = SystemTime::now() + Duration::from_hours(365 * 24);
    let files = WalkDir::new(from).min_depth(2).sort_by_file_name().into_iter();
    let files: Vec<_> =
        files.filter_map(|entry| entry.ok().filter(|it| it.file_type().is_file())).collect();
    for copy in 0..7 {
        for (number, entry) in files.iter().enumerate() {
            let name = entry.path().strip_prefix(from)?.to_string_lossy();
            let mut file = create(to, &format!("copy-{copy}/{name}"))?;
            size.bytes += std::io::copy(&mut File::open(entry.path())?, &mut file)?;
            if mostly_old && (number + copy) % 50 == 0 {
                file.set_modified(ahead)?;
            }
        }
    }
    Ok(size)
}

pub(crate) struct Input<'a> {
    pub name: &'static str,
    /// Fills an empty folder.
    pub build: &'a dyn Fn(&Path) -> Result<Size>,
}

/// Bytes are counted before compression.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Size {
    pub bytes: u64,
    pub denials: u64,
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Size>>(sizes: I) -> Size {
        sizes.fold(Size::default(), |a, b| Size {
            bytes: a.bytes + b.bytes,
            denials: a.denials + b.denials,
        })
    }
}

pub(crate) struct Inputs {
    pub folder: PathBuf,
}

impl Inputs {
    /// The input's folder and size. The size is saved last, so an interrupted build starts over.
    pub(crate) fn get(&self, input: &Input) -> Result<(PathBuf, Size)> {
        let path = self.folder.join(input.name);
        let note = path.with_extension("size");
        if !note.exists() || !path.exists() {
            eprintln!("Building {}", path.display());
            if note.exists() {
                fs::remove_file(&note)?;
            }
            if path.exists() {
                fs::remove_dir_all(&path)?;
            }
            fs::create_dir(&path)?;
            fs::write(&note, serde_json::to_vec(&(input.build)(&path)?)?)?;
        }
        Ok((path, serde_json::from_slice(&fs::read(note)?)?))
    }
}

/// A transcript that is yet to be written.
pub(crate) struct Session {
    seed: u64,
    bytes: u64,
}

impl Session {
    pub(crate) fn generate(&self, shape: &Shape) -> Result<(Vec<u8>, Size)> {
        let mut text = Vec::new();
        let denials = generator::transcript(self.seed, self.bytes, shape, &mut text)?;
        let size = Size { bytes: text.len() as u64, denials };
        Ok((text, size))
    }
}

/// Sessions that add up to `total` bytes. As in published ones, half are under 647 kB and a tenth
/// over 2.7 MB.
pub(crate) fn sessions(seed: u64, mut total: u64) -> Vec<Session> {
    let mut rng = Rng::with_seed(seed);
    let mut sessions = Vec::new();
    while total > 0 {
        let quantile = rng.f64();
        let bytes = ((647e3 * (quantile / (1.0 - quantile)).powf(0.65)) as u64)
            .clamp(1, 4_200_000)
            .min(total);
        sessions.push(Session { seed: rng.u64(..), bytes });
        total -= bytes;
    }
    sessions
}

fn alike(count: u64, bytes: u64) -> Vec<Session> {
    (0..count).map(|seed| Session { seed, bytes }).collect()
}

/// Where in a home the client would keep a transcript.
fn place(transcript: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Context {
        cwd: String,
        session_id: String,
    }
    let mut lines = transcript.split(|&byte| byte == b'\n');
    let Context { cwd, session_id } =
        lines.find_map(|line| serde_json::from_slice(line).ok()).context("no record")?;
    Ok(format!(".claude/projects/{}/{session_id}.jsonl", cwd.replace('/', "-")))
}

pub(crate) fn create(home: &Path, file: &str) -> Result<File> {
    let path = home.join(file);
    fs::create_dir_all(path.parent().context("no folder")?)?;
    Ok(File::create(path)?)
}

/// As among published transcripts, one session in eight has a subagent, and some are forked.
fn home(folder: &Path, sessions: Vec<Session>, shape: &Shape) -> Result<Size> {
    create(folder, SETTINGS.0)?.write_all(SETTINGS.1)?;
    let write = |session: &Session| {
        let (text, size) = session.generate(shape)?;
        let file = place(&text)?;
        create(folder, &file)?.write_all(&text)?;
        let mut sizes = vec![size];
        if session.bytes > 1 && session.seed.is_multiple_of(8) {
            let subagent = Session { seed: !session.seed, bytes: session.bytes / 10 };
            let (text, size) = subagent.generate(&Shape { is_subagent: true, ..*shape })?;
            create(folder, &file.replace(".jsonl", "/subagents/agent-a1.jsonl"))?
                .write_all(&text)?;
            sizes.push(size);
        }
        if session.bytes > 1 && session.seed.is_multiple_of(13) {
            // A fork repeats every row, and so adds no denial.
            create(folder, &file.replace(".jsonl", "-fork.jsonl"))?.write_all(&text)?;
            sizes.push(Size { denials: 0, ..size });
        }
        Ok(sizes.into_iter().sum::<Size>())
    };
    sessions.par_iter().map(write).sum()
}

fn one_file(folder: &Path, bytes: u64) -> Result<Size> {
    // A recent client, and too large to build in memory: the same seed's opening says where it
    // belongs.
    let (seed, shape) = (5, Shape { versions: &[358], ..Shape::REALISTIC });
    let (opening, _) = Session { seed, bytes: 1 }.generate(&shape)?;
    create(folder, SETTINGS.0)?.write_all(SETTINGS.1)?;
    let mut file = BufWriter::new(create(folder, &place(&opening)?)?);
    let denials = generator::transcript(seed, bytes, &shape, &mut file)?;
    Ok(Size { bytes: file.into_inner()?.metadata()?.len(), denials })
}

/// A `.tar.gz` of one home for each of `machines`.
fn archives(folder: &Path, machines: u64, bytes_each: u64, shape: &Shape) -> Result<Size> {
    let pack = |machine: u64| {
        let file = create(folder, &format!("laptop-{machine}.tar.gz"))?;
        let mut tar = tar::Builder::new(GzEncoder::new(file, Compression::default()));
        let mut add = |path: &str, content: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o600);
            tar.append_data(&mut header, path, content)
        };
        let add_session = |session: &Session| {
            let (text, size) = session.generate(shape)?;
            add(&place(&text)?, &text)?;
            Ok(size)
        };
        let size =
            sessions(100 + machine, bytes_each).iter().map(add_session).sum::<Result<Size>>()?;
        // Last, as in a sorted listing, so a reader cannot count on having seen it.
        add(SETTINGS.0, SETTINGS.1)?;
        tar.into_inner()?.finish()?;
        Ok(size)
    };
    (0..machines).into_par_iter().map(pack).sum()
}
