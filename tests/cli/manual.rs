//! Runs the manual's examples.
//!
//! In a `console` block, each `$ ` line is run, and each line shown under it must be printed, in
//! that order. `…` alone stands for lines left out. Spacing, bars and years are not compared.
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
    let pages = ["docs", "docs/reference"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(root.join(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let (mut examples, mut failures) = (0, Vec::new());
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(root.join("testdata"), scratch.path("testdata")).unwrap();
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```console").skip(1).filter_map(|block| block.split("```").next());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let mut command = scratch.command("sh");
            command.env("PATH", &path).args(["-c", line]);
            let outcome = finish(command, b"");
            let mut printed = outcome.stdout.lines().chain(outcome.stderr.lines()).map(words);
            let mut shown = shown.lines().filter(|shown| !matches!(shown.trim(), "" | "…"));
            let place = format!("{}: {line}", page.display());
            let is_gate = line.contains("--fail-on") || line.contains("whodenied check");
            if outcome.status != 0 && !is_gate {
                failures
                    .push(format!("{place}\nexits with {}\n{}", outcome.status, outcome.stderr));
            } else if let Some(lacking) = shown.find(|shown| !printed.any(|it| it == words(shown)))
            {
                failures.push(format!("{place}\nlacks {lacking}\n{}", outcome.stdout));
            }
            examples += 1;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(examples >= 10);
}
