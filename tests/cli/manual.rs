//! Runs the manual's examples.
//!
//! In a `console` block, each `$ ` line is run, and each line shown under it must be printed, in that order. `…` alone
//! stands for lines left out. Times such as "2 h ago" move, so digits and spacing are not compared there.
#![cfg(unix)]

use std::fs;
use std::path::Path;

use crate::support::*;

/// The words of a line, without the years that dates gain as they age.
fn words(line: &str) -> String {
    line.split_whitespace()
        .map(|word| word.replace("2026,", "").replace(['█', '▏'], ""))
        .filter(|word| !word.is_empty() && word != "2026")
        .collect()
}

#[test]
fn each_example_prints_what_the_manual_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path =
        format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let mut examples = 0;
    for page in pages {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(root.join("testdata"), scratch.path("testdata")).unwrap();
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```console").skip(1).filter_map(|block| block.split("```").next());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let mut command = scratch.command("sh");
            command.env("PATH", &path).args(["-c", line]);
            let outcome = finish(command, b"");
            assert!(
                outcome.status == 0 || line.contains("--fail-on"),
                "{line}: {}",
                outcome.stderr
            );
            let mut printed = outcome.stdout.lines().chain(outcome.stderr.lines()).map(words);
            for shown in shown.lines().filter(|shown| !matches!(shown.trim(), "" | "…")) {
                assert!(
                    printed.any(|printed| printed == words(shown)),
                    "{}: {line}\nlacks {shown}\n{}",
                    page.display(),
                    outcome.stdout
                );
            }
            examples += 1;
        }
    }
    assert!(examples >= 10);
}
