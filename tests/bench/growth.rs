//! The uploads of a fleet on three nights, to show how an audit's cost grows with the fleet.
//!
//! On the *first* night every machine is new. On the *usual* one each has another session, one in
//! ten has dropped its rules, and one in ten sends nothing. On the *renaming* night each has a new
//! name. A night's folder is `findings/NIGHT` or `evidence/NIGHT`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::generator::{self, Shape};
use crate::inputs::{SETTINGS, Size, create};
use crate::measure::Run;

pub(crate) const NIGHTS: [&str; 3] = ["first", "usual", "renaming"];
const SESSION: Shape =
    Shape { denial_share: 0.3, text_scale: 0.02, long_line_share: 0.0, ..Shape::REALISTIC };
const SESSION_BYTES: u64 = 30_000;

pub(crate) fn build(folder: &Path, machines: u64, whodenied: &Run) -> Result<Size> {
    let (fleet, mut size) = (folder.join("machines"), Size::default());
    for (number, night) in (0..).zip(NIGHTS) {
        let name = if night == "renaming" { "laptop" } else { "pc" };
        let senders = (0..machines).filter(|machine| night != "usual" || machine % 10 != 5);
        let senders = Vec::from_iter(senders);
        let homes = senders.par_iter().map(|&machine| {
            write_home(&fleet.join(format!("{name}{machine}/home/dev")), machine, number)
        });
        size = homes.sum::<Result<Size>>()?;

        let collect = whodenied.clone().args("collect -o - --format");
        let mut findings = Vec::new();
        collect.clone().arg("jsonl").arg(&fleet).execute(folder, &mut findings)?;
        write_findings(&folder.join("findings").join(night), &findings)?;

        // To run `collect` on each machine would take minutes. Two stand for all.
        let mut templates = [Vec::new(), Vec::new()];
        for (machine, template) in templates.iter_mut().enumerate() {
            let machine = fleet.join(format!("{name}{machine}"));
            collect.clone().arg("tar.zst").arg(machine).execute(folder, template)?;
        }
        senders.par_iter().try_for_each(|&machine| {
            let origin = format!("{name}{machine}");
            let upload = create(folder, &format!("evidence/{night}/{origin}.tar.zst"))?;
            let template = &templates[usize::from(!drops_rules(machine))];
            write_evidence(upload, template, &origin, &fleet.join(&origin))
        })?;
        fs::remove_dir_all(&fleet)?;
    }
    fs::remove_file(folder.join("stderr"))?;
    Ok(size)
}

fn drops_rules(machine: u64) -> bool {
    machine.is_multiple_of(10)
}

/// A home keeps its earlier sessions, by which a renamed machine is known.
fn write_home(home: &Path, machine: u64, night: u64) -> Result<Size> {
    let settings = if night > 0 && drops_rules(machine) { b"{}" } else { SETTINGS.1 };
    create(home, SETTINGS.0)?.write_all(settings)?;
    let sessions = (0..night + 2).map(|session| {
        let mut text = Vec::new();
        let seed = machine * 10 + session;
        let denials = generator::transcript(seed, SESSION_BYTES, &SESSION, &mut text)?;
        create(home, &format!(".claude/projects/p/{session}.jsonl"))?.write_all(&text)?;
        Ok(Size { bytes: text.len() as u64, denials })
    });
    sessions.sum()
}

/// Gives each origin's section a file of its own.
fn write_findings(folder: &Path, all: &[u8]) -> Result<()> {
    const HEADER: &str = r#"{"whodenied":"findings""#;
    for (number, section) in str::from_utf8(all)?.split(HEADER).skip(1).enumerate() {
        write!(create(folder, &format!("{number}.jsonl"))?, "{HEADER}{section}")?;
    }
    Ok(())
}

/// Writes the template with this machine's name and transcripts.
fn write_evidence(upload: File, template: &[u8], origin: &str, root: &Path) -> Result<()> {
    let mut members = Vec::new();
    for entry in tar::Archive::new(zstd::Decoder::new(template)?).entries()? {
        let (mut entry, mut content) = (entry?, Vec::new());
        entry.read_to_end(&mut content)?;
        members.push((
            entry.path()?.to_string_lossy().into_owned(),
            entry.header().clone(),
            content,
        ));
    }
    let ((_, _, manifest), others) = members.split_first_mut().context("no manifest")?;
    let mut stated: Value = serde_json::from_slice(manifest)?;
    stated["configs"][0]["origin"] = format!("{origin}/dev").into();
    for (name, _, content) in others.iter_mut().filter(|(name, ..)| name.ends_with(".jsonl")) {
        *content = fs::read(root.join(&*name))?;
        let digest: String =
            Sha256::digest(&*content).iter().map(|byte| format!("{byte:02x}")).collect();
        stated["members"][&*name] = digest.into();
    }
    *manifest = serde_json::to_vec(&stated)?;
    let mut tar = tar::Builder::new(zstd::Encoder::new(upload, 1)?);
    for (name, mut header, content) in members {
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, io::Cursor::new(content))?;
    }
    tar.into_inner()?.finish()?;
    Ok(())
}
