//! Completes the runs of hooks that a file gave: whose they are, their commands, and the masking.

use super::file_env::FileEnv;
use crate::denial::Denial;
use crate::source::RecordedRun;

pub(super) fn complete(file: &FileEnv, runs: &mut Vec<RecordedRun>) {
    runs.retain(|run| run.failed.is_some() || file.dirs.needs.hook_runs);
    if runs.is_empty() {
        return;
    }
    let (origin, is_chosen) = (file.origin(), file.dirs.chosen_origin(file.name).is_some());
    for run in runs.iter_mut() {
        // Telemetry says for itself whose it is.
        if is_chosen || run.origin.is_none() {
            run.origin = origin.clone();
        }
        if let Some(recorded) = &mut run.hook {
            let project = run.project.as_deref().unwrap_or_default();
            match file.machine().command_behind(project, &run.event, recorded) {
                Some(command) => *recorded = command,
                // A summary names hooks, and must not hold what a person typed.
                None if run.is_prompt => *recorded = arcstr::literal!("(a prompt)"),
                None => {}
            }
        }
    }
    mask(file, runs);
}

/// An error may quote a word that only its call shows to be a secret. So the two are masked as one
/// record, as a denial's call and message are.
fn mask(file: &FileEnv, runs: &mut [RecordedRun]) {
    let mut failures = Vec::from_iter(runs.iter_mut().filter_map(|run| run.failed.as_mut()));
    for failures in failures.chunks_mut(1024) {
        let records = failures.iter_mut().map(|failed| {
            let mut record = Denial { message: failed.error.take(), ..Denial::default() };
            failed.call.take().into_iter().for_each(|call| record.join(call));
            record
        });
        let masked = file.dirs.options.secrets.denials(records.collect());
        for (failed, record) in failures.iter_mut().zip(masked.into_inner()) {
            (failed.error, failed.subject) = (record.message, record.subject);
        }
    }
}
