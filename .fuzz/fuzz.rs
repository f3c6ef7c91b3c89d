//! `TARGET=readers cargo fuzz run --fuzz-dir .fuzz -s none fuzz`; the other targets are `rules` and `shell`.
#![no_main]

#[path = "../tests/fuzz_targets/mod.rs"]
mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("TARGET").expect("TARGET names a target");
    targets::TARGETS.iter().find(|(known, _)| *known == name).expect("TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
