//! Archives as they come.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use crate::support::*;

type Members = Vec<(String, Vec<u8>)>;

pub fn tar(members: &Members) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, &content[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Written as a stream, so that each member's size follows it.
fn zip(members: &Members) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new_stream(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner().into_inner()
}

/// A home with a subagent, settings, and a cloned repository that must not be read.
pub fn home(prefix: &str, session: &str) -> Members {
    let members = [
        ("src/fixtures/log.jsonl", Transcript::denied("clone").text()),
        (".claude/projects/p/s.jsonl", Transcript::denied(session).text()),
        (
            ".claude/projects/p/s/subagents/agent-1.jsonl",
            Transcript::denied(&format!("{session}-agent")).text(),
        ),
        (".claude/projects/p/s/subagents/agent-1.meta.json", r#"{"agentType":"Explore"}"#.into()),
        (".claude/settings.json", r#"{"permissions":{"deny":["Bash(rm:*)"]}}"#.into()),
    ];
    members.map(|(name, text)| (format!("{prefix}{name}"), text.into_bytes())).into()
}

fn one(name: &str, content: Vec<u8>) -> Members {
    vec![(name.into(), content)]
}

#[test]
fn an_archive_gives_the_rows_of_its_folder() {
    let scratch = Scratch::new();
    for (name, content) in home("pc/", "s") {
        scratch.write(&name, content);
    }
    let rows = |args: &[&str]| without(scratch.list(args), &["file", "rule_file"]);
    let expected = rows(&["pc"]);
    assert_eq!(
        (column(&expected, "agent_type"), column(&expected, "rule")),
        (vec!["-".into(), "Explore".into()], vec!["Bash(rm:*)".to_owned(); 2])
    );

    let reversed: Members = home("", "s").into_iter().rev().collect();
    let windows = home("backup/Users/dev/", "s")
        .into_iter()
        .map(|(name, content)| (name.replace('/', "\\"), content));
    let mac = home("pc/", "s")
        .into_iter()
        .chain(one("__MACOSX/pc/.claude/projects/p/._s.jsonl", b"\0\x05\x16\x07".into()));
    let archives = [
        ("pc.tar", tar(&home("./", "s"))),
        ("2027-01-02/pc.tgz", gzip(&tar(&reversed))),
        ("pc_20270102.tar.zst", zstd::encode_all(&tar(&home("home/dev/", "s"))[..], 1).unwrap()),
        ("pc-2027-01-03.zip", zip(&windows.collect())),
        ("mac/pc.zip", zip(&mac.collect())),
        ("fleet.zip", zip(&one("night.tar", tar(&one("pc.zip", zip(&reversed)))))),
    ];
    for (name, bytes) in &archives {
        scratch.write(&format!("in/{name}"), bytes);
        assert_eq!(rows(&[&format!("in/{name}")]), expected, "{name}");
    }
    assert_eq!(rows(&["in"]), expected);
    let piped = scratch
        .pipe(&["list", "--format", "jsonl", "-"], &gzip(&tar(&home("pc/", "s"))))
        .with_status(0);
    assert_eq!(without(piped.rows(), &["file", "rule_file"]), expected);
}

#[test]
fn compressed_transcripts_are_read() {
    let text = |session| Transcript::denied(session).text().into_bytes();
    let scratch = Scratch::new();
    scratch
        .write(&format!("{SESSION}.gz"), gzip(&text("a")))
        .write("b.jsonl.zst", zstd::encode_all(&text("b")[..], 1).unwrap());
    assert_eq!(scratch.list(&["."]).len(), 2);
}

#[test]
fn the_homes_of_one_archive_stay_apart() {
    let mut members = [home("home/ops/", "a"), home("home/qa/", "b")].concat();
    members.pop();
    let rows = Scratch::new().write("host.tar", tar(&members)).list(&["host.tar"]);
    assert_eq!(column(&rows, "origin"), ["host/ops", "host/ops", "host/qa", "host/qa"]);
    assert_eq!(column(&rows, "rule"), ["Bash(rm:*)", "Bash(rm:*)", "-", "-"]);
}

#[test]
fn a_cut_archive_is_named_and_what_it_holds_is_reported() {
    let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(200_000).collect();
    let members = [home("", "s"), one("photo", noise)].concat();
    for (name, bytes) in
        [("pc.tar", tar(&members)), ("pc.tgz", gzip(&tar(&members))), ("pc.zip", zip(&members))]
    {
        let outcome =
            Scratch::new().write(name, &bytes[..bytes.len() / 2]).export(&[name]).with_status(3);
        assert_eq!(outcome.rows().len(), 2, "{name}");
        assert!(
            outcome.stderr.contains(&format!("{name}: the archive is cut")),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn archives_that_cannot_be_read_are_named() {
    let mut encrypted = zip(&one(".claude/projects/p/s.jsonl", b"secret".into()));
    let index = memchr::memmem::rfind(&encrypted, b"PK\x01\x02").unwrap();
    encrypted[index + 8] |= 1;
    let deep = (0..3).fold(tar(&home("", "deep")), |inner, _| tar(&one("inner.tar", inner)));
    let scratch = Scratch::new();
    scratch
        .write("locked.zip", encrypted)
        .write("deep.tar", deep)
        .write("empty.tgz", "")
        .write("pc.tar.xz", b"\xfd7zXZ\0");
    let outcome = scratch.write("good.tar", tar(&home("", "s"))).export(&["."]).with_status(3);
    assert_eq!(outcome.rows().len(), 2);
    assert!(
        scratch.run(&["locked.zip"]).with_status(3).stdout.starts_with("Nothing could be read")
    );
    for cause in [
        "locked.zip: the archive is encrypted",
        "more than 3 levels",
        "empty.tgz: the archive is empty",
        "pc.tar.xz: xz",
    ] {
        assert!(outcome.stderr.contains(cause), "{cause} in {}", outcome.stderr);
    }
}

#[test]
fn a_bomb_is_refused() {
    let mut header = tar::Header::new_gnu();
    header.set_size(1 << 40);
    header.set_cksum();
    let zeros = zstd::encode_all(&vec![0; 8 << 20][..], 1).unwrap();
    let bomb = [zstd::encode_all(&header.as_bytes()[..], 1).unwrap(), zeros.repeat(1024)].concat();
    assert!(
        Scratch::new()
            .write("bomb.tar.zst", bomb)
            .run(&["bomb.tar.zst"])
            .stderr
            .contains("bomb.tar.zst: refused: it expands")
    );
}
