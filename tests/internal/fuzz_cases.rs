//! Runs the fuzz targets on their seeds, and on the inputs that once broke them.

use super::fuzz_targets;

#[test]
fn every_kept_case_passes() {
    for (name, target) in fuzz_targets::TARGETS {
        let cases =
            std::fs::read_dir(format!("{}/testdata/fuzz/{name}", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        assert!(
            cases.map(|case| target(&std::fs::read(case.unwrap().path()).unwrap())).count() > 0
        );
    }
}
