//! Which damaged uploads no longer matter, because their origin has since sent a good one.

use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use arcstr::ArcStr;
use rusqlite::params;

use super::Run;
use crate::input::{Homes, Problem};

/// A file from outside any config folder, with what is needed to tell which of two came later.
pub struct Upload {
    pub name: String,
    pub(super) origins: Vec<ArcStr>,
    /// The run that first saw these bytes.
    pub(super) first_run: i64,
}

impl Upload {
    pub fn has(&self, problem: &Problem) -> bool {
        is_about(problem, &self.name)
    }

    fn modified(&self) -> Option<i64> {
        let time = Path::new(&self.name).metadata().ok()?.modified().ok()?;
        time.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
    }
}

/// Whether the problem lies in this input, or in one of its members.
pub(super) fn is_about(problem: &Problem, input: &str) -> bool {
    problem.file.strip_prefix(input).is_some_and(|rest| rest.is_empty() || rest.starts_with("!/"))
}

/// Whether the origin is that machine, or an account on it.
pub(super) fn is_on(origin: &str, machine: &str) -> bool {
    origin == machine || origin.split(['/', '@']).any(|part| part == machine)
}

impl Run {
    /// Whose an input is by its name alone, for one that is too damaged to say.
    pub(super) fn sender(&self, input: &str) -> Option<ArcStr> {
        if let Some(groups) = self.origin_from.as_ref().and_then(|it| it.captures(input)) {
            return Some(groups.iter().skip(1).flatten().next().or(groups.get(0))?.as_str().into());
        }
        let (member, mut homes) = (format!("{input}!/-"), Homes::default());
        homes.note(&member);
        homes.origin(&member).map(Into::into)
    }

    pub(super) fn note_good_upload(&self, upload: &Upload) -> Result<()> {
        let update = "UPDATE origins SET good_upload_run = max(coalesce(good_upload_run, 0), ?),
                      good_upload_modified = max(coalesce(good_upload_modified, 0), ?)
                      WHERE origin = ?";
        let modified = upload.modified().unwrap_or(0);
        for origin in &upload.origins {
            let values = params![upload.first_run, modified, origin.as_str()];
            self.connection.prepare_cached(update)?.execute(values)?;
        }
        Ok(())
    }

    /// Whether each of its origins has sent a good upload that is newer, or came in a later run.
    pub fn is_replaced(&self, damaged: &Upload) -> Result<bool> {
        let select =
            "SELECT origin FROM origins WHERE good_upload_run > ? OR good_upload_modified > ?";
        let mut select = self.connection.prepare_cached(select)?;
        let mended = select.query_map(params![damaged.first_run, damaged.modified()], |row| {
            row.get::<_, String>(0)
        })?;
        let mended = mended.collect::<Result<Vec<_>, _>>()?;
        if damaged.origins.is_empty() {
            let Some(sender) = self.sender(&damaged.name) else { return Ok(false) };
            return Ok(mended.iter().any(|origin| is_on(origin, &sender)));
        }
        // A cut archive may have lost the homes that would have given its origin a longer name.
        Ok(damaged.origins.iter().all(|name| mended.iter().any(|origin| is_on(origin, name))))
    }
}
