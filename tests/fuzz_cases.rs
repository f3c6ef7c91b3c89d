//! Runs the fuzz targets on their seeds, and on the inputs that once broke them.

#[path = "fuzz/targets.rs"]
mod targets;

#[test]
fn every_kept_case_passes() {
    for (name, target) in targets::TARGETS {
        let cases = std::fs::read_dir(format!("{}/testdata/fuzz/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(cases.map(|case| target(&std::fs::read(case.unwrap().path()).unwrap())).count() > 0);
    }
}
