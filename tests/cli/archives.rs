//! Archives as they come.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use crate::support::*;

type Members = Vec<(String, Vec<u8>)>;

pub(crate) fn tar(members: &Members) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, &content[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Written as a stream, so that each member's size follows it.
pub(crate) fn zip(members: &Members) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new_stream(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner().into_inner()
}

/// A home with a subagent, settings, and a cloned repository that must not be read.
pub(crate) fn home(prefix: &str, session: &str) -> Members {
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

pub(crate) fn one(name: &str, content: Vec<u8>) -> Members {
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
        let mut expected = expected.clone();
        // These two show the account that the home belongs to.
        if ["pc_20270102.tar.zst", "pc-2027-01-03.zip"].contains(name) {
            expected.iter_mut().for_each(|row| row["origin"] = "pc/dev".into());
        }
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
        .write("pc.tar.xz", b"\xfd7zXZ\0")
        .write("pc.tar.lz4", b"\x04\x22\x4d\x18")
        .write("joined.zip", [zip(&home("a/", "a")), zip(&one("b", Vec::new()))].concat())
        .write("long.tar", tar(&one(&"a-20270101".repeat(500), Vec::new())));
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
        "pc.tar.lz4: xz, bzip2, lz4",
        "joined.zip: several zips",
        "its name is longer than 4 KiB",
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
            .with_status(3)
            .stderr
            .contains("bomb.tar.zst: refused: it expands")
    );
}

#[test]
fn padding_labels_and_joins_lose_nothing() {
    let (first, second) = (tar(&home("a/", "a")), tar(&home("b/", "b")));
    let both = [&first[..], &second].concat();
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let mut label = [0; 512];
    label[..5].copy_from_slice(b"night");
    label[148..157].copy_from_slice(b"001560\0 V");
    let padding = vec![0; 5000];
    let archives = [
        [gzip(&both), padding.clone()].concat(),
        [zstd(&first), padding.clone(), zstd(&second), padding.clone()].concat(),
        [gzip(&first), padding, gzip(&second)].concat(),
        [&label, &both[..]].concat(),
        [b"PK00".into(), zip(&[home("a/", "a"), home("b/", "b")].concat())].concat(),
    ];
    for (number, bytes) in archives.iter().enumerate() {
        assert_eq!(Scratch::new().write("pc", bytes).list(&["pc"]).len(), 4, "{number}");
    }
}

#[test]
fn a_sparse_member_keeps_its_name() {
    let path = ".claude/projects/p/s.jsonl";
    let text = Transcript::denied("s").text();
    let mut content = format!("1\n0\n{}\n", text.len()).into_bytes();
    content.resize(512, 0);
    content.extend(text.bytes());
    let mut builder = tar::Builder::new(Vec::new());
    let extensions = [("GNU.sparse.major", &b"1"[..]), ("GNU.sparse.name", path.as_bytes())];
    builder.append_pax_extensions(extensions).unwrap();
    let bytes = [builder.get_ref().clone(), tar(&one("GNUSparseFile.0/s.jsonl", content))].concat();
    let rows = Scratch::new().write("pc.tar", bytes).list(&["pc.tar"]);
    assert!(column(&rows, "file")[0].ends_with(path));
    assert_eq!(rows[0]["line"], 3);
}

#[test]
fn a_link_in_an_archive_is_named_unless_its_target_is_read() {
    use tar::EntryType::{Link, Symlink};
    let with_link = |kind, name: &str, target: &str| {
        let mut builder = tar::Builder::new(Vec::new());
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(0);
        builder.append_link(&mut header, name, target).unwrap();
        let bytes = [tar(&home("home/dev/", "s")), builder.into_inner().unwrap()].concat();
        let outcome = Scratch::new().write("pc.tar", bytes).export(&["pc.tar"]);
        assert_eq!(outcome.stderr.contains(name), outcome.status == 3, "{}", outcome.stderr);
        (outcome.status, outcome.rows().len())
    };
    let transcript = "home/dev/.claude/projects/p/t.jsonl";
    assert_eq!(with_link(Link, transcript, "home/dev/src/fixtures/log.jsonl"), (3, 2));
    assert_eq!(with_link(Link, transcript, "home/dev/.claude/projects/p/s.jsonl"), (0, 2));
    assert_eq!(with_link(Symlink, "home/dev/.claude/projects/q", "p"), (0, 2));
    assert_eq!(with_link(Symlink, "home/dev/bin/python", "/usr/bin/python"), (0, 2));
    assert_eq!(with_link(Symlink, transcript, "/data/t.jsonl"), (3, 2));
    assert_eq!(with_link(Symlink, "home/ops/.claude/projects", "../../../data"), (3, 2));
    assert_eq!(with_link(Symlink, "home/ops", "/mnt/ops"), (3, 2));
}

#[test]
fn a_packed_ledger_is_named() {
    let scratch = Scratch::new();
    scratch
        .write(SESSION, Transcript::denied("s").text())
        .run(&["audit", "--ledger", "l.db", "pc"]);
    let ledger = std::fs::read(scratch.path("l.db")).unwrap();
    scratch.write("in/l.db.gz", gzip(&ledger)).write("in/l.tar", tar(&one("l.db", ledger)));
    let outcome = scratch.run(&["in"]).with_status(3);
    assert_eq!(outcome.stderr.matches("a ledger is read only as a plain file").count(), 2);
}

#[test]
fn a_home_at_the_top_of_a_collection_hides_nothing_but_repositories() {
    let job = crate::inputs::result("toolu_job", serde_json::json!({})).to_string();
    let members = [
        home("", "top"),
        one("2027/01/02/pc2.tgz", gzip(&tar(&home("", "packed")))),
        home("pc3/home/dev/", "plain").into_iter().rev().collect(),
        one("jobs/7.json", job.into_bytes()),
        home("clone/", "cloned"),
        one("clone/.git/HEAD", Vec::new()),
    ]
    .concat();
    let scratch = Scratch::new();
    for (name, content) in &members {
        scratch.write(&format!("in/{name}"), content);
    }
    scratch.write("in.tar", tar(&members));
    for path in ["in", "in.tar"] {
        let rows = scratch.list(&[path]);
        let mut sessions = column(&rows, "session_id");
        sessions.retain(|session| !session.ends_with("-agent"));
        sessions.sort();
        assert_eq!(sessions, ["packed", "plain", "toolu_job", "top"], "{path}");
        assert_eq!(column(&rows, "rule").iter().filter(|rule| *rule != "-").count(), 6, "{path}");
    }
}

#[test]
fn a_config_folder_at_the_top_of_a_collection_hides_no_archive() {
    let members = [
        one("projects/p/s.jsonl", Transcript::denied("top").text().into_bytes()),
        one("settings.json", b"{}".into()),
        one("backups/old.jsonl", Transcript::denied("old").text().into_bytes()),
        one("pc2.tar", tar(&home("", "packed"))),
    ]
    .concat();
    let scratch = Scratch::new();
    for (name, content) in &members {
        scratch.write(&format!("in/{name}"), content);
    }
    scratch.write("in.tar", tar(&members));
    for path in ["in", "in.tar"] {
        let mut origins = column(&scratch.list(&[path]), "origin");
        origins.sort();
        assert_eq!(origins, ["in", "pc2", "pc2"], "{path}");
    }
}
