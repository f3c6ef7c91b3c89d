//! An audit names a damaged upload until its origin has made up for it.

use crate::audit::audit;
use crate::support::*;

/// Writes findings of the machine `origin` into the folder `up`.
fn upload(scratch: &Scratch, name: &str, origin: &str) {
    scratch.write("me/.claude/projects/-srv-app/s.jsonl", Transcript::new("s").text());
    std::fs::create_dir_all(scratch.path("up")).unwrap();
    scratch.run(&["collect", "--origin", origin, "-o", &format!("up/{name}")]).with_status(0);
}

#[test]
fn a_file_that_is_not_packed_as_its_name_says_is_named() {
    let contents: [&[u8]; 5] = [&[0; 4096], &[0; 1024], b"", b"Forbidden", b"{\"error\":403}"];
    let scratch = Scratch::new();
    scratch.write("up/s.jsonl", Transcript::new("s").text()).write("up/none.tar", [0; 10240]);
    audit(&scratch, &["up"]).with_status(0);
    for name in ["up/a.tar.zst", "up/a.jsonl.gz", "up/a.ZIP", "up/a.tar.xz"] {
        for content in contents {
            let said = audit(scratch.write(name, content), &["up"]).with_status(3).stderr;
            assert!(said.contains(name) && said.contains("delete or replace"), "{said}");
        }
        std::fs::remove_file(scratch.path(name)).unwrap();
    }
}

#[test]
fn an_empty_export_is_named_in_a_note() {
    let said = audit(Scratch::new().write("up/pc.jsonl", ""), &["up", "--format", "csv"]);
    let said = said.with_status(0).stderr;
    assert!(said.contains("empty file") && said.contains("up/pc.jsonl"), "{said}");
}

#[test]
fn only_a_plain_series_of_names_tells_the_origin() {
    let cases: [(_, &[_], _); 5] = [
        ("pc2-3.jsonl", &[("pc2-10.jsonl", "pc2")], 0),
        ("pc2-3.jsonl", &[("pc1-4.jsonl", "pc1"), ("pc1-5.jsonl", "pc1")], 3),
        ("night3.jsonl", &[("night4.jsonl", "desk"), ("night5.jsonl", "desk")], 0),
        ("pc8.jsonl", &[("pc9.jsonl", "desk")], 3),
        ("pc8.jsonl", &[("pc7.jsonl", "desk"), ("pc9.jsonl", "lab")], 3),
    ];
    for (damaged, later, status) in cases {
        let scratch = Scratch::new();
        upload(&scratch, "first.jsonl", "other");
        let run = || audit(&scratch, &["up", "--fail-on", "any"]);
        scratch.write(&format!("up/{damaged}"), "");
        run().with_status(3);
        later.iter().for_each(|(name, origin)| upload(&scratch, name, origin));
        let said = run().with_status(status).stderr;
        assert_eq!(said.contains("its origin is unknown"), status == 3, "{damaged}: {said}");
    }
}
