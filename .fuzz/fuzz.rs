//! `TARGET=readers cargo fuzz run --fuzz-dir .fuzz -s none fuzz`
//!
//! `TARGETS` in `tests/internal/fuzz_targets` lists the others.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap_or_default();
    whodenied::fuzz_target(&name).expect("TARGET names a target")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
