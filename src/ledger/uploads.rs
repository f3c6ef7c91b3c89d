//! Which damaged uploads no longer matter, because their origin has since sent a good one.

use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use arcstr::ArcStr;
use rusqlite::params;

use super::AuditRun;
use crate::input::{Homes, Problem, layout};

/// A file from outside any config folder, with what is needed to tell which of two came later.
pub(crate) struct Upload {
    pub name: String,
    pub(super) origins: Vec<ArcStr>,
    /// The run that first saw these bytes.
    pub(super) first_run: i64,
}

impl Upload {
    pub(crate) fn has(&self, problem: &Problem) -> bool {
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

/// The name with each number as `0`.
fn pattern(name: &str) -> Vec<u8> {
    let zeroed = name.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    let mut pattern: Vec<u8> = zeroed.collect();
    pattern.dedup_by(|one, other| (*one, *other) == (b'0', b'0'));
    pattern
}

fn before_last_number(name: &str) -> &str {
    name.trim_end_matches(|it: char| !it.is_ascii_digit())
        .trim_end_matches(|it: char| it.is_ascii_digit())
}

/// Whether the origin's machine is a whole word of the file's name.
fn names_machine(file: &str, origin: &str) -> bool {
    let machine = origin.split_once('/').map_or(origin, |(machine, _)| machine);
    let machine = machine.rsplit_once('@').map_or(machine, |(_, host)| host);
    file.match_indices(machine).any(|(at, _)| {
        !file[..at].ends_with(char::is_alphanumeric)
            && !file[at + machine.len()..].starts_with(char::is_alphanumeric)
    })
}

impl AuditRun {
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

    /// The origins of the machines that have sent a good upload.
    fn uploaders(&self) -> Result<Vec<String>> {
        let select = "SELECT origin FROM origins WHERE good_upload_run IS NOT NULL";
        let mut select = self.connection.prepare_cached(select)?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Whose an input is by the good ones beside it whose names differ only in numbers. A number
    /// may count nights or machines, so their machine must be in its name too, or several that
    /// differ only in the last number must agree.
    fn origins_of_series(&self, input: &str) -> Result<Vec<String>> {
        let (folder, file) = layout::split(input);
        let Some(first_digit) = file.find(|it: char| it.is_ascii_digit()) else {
            return Ok(Vec::new());
        };
        let select = "SELECT path, origins FROM inputs
                      WHERE path >= ?1 || '0' AND path < ?1 || ':' AND context IS NOT NULL";
        let mut select = self.connection.prepare_cached(select)?;
        let start = &input[..folder.len() + first_digit];
        let (wanted, mut series) = (pattern(file), Vec::new());
        for row in select.query_map([start], |row| <(String, String)>::try_from(row))? {
            let (path, origins) = row?;
            let other = &path[folder.len()..];
            if pattern(other) != wanted {
                continue;
            }
            let mut origins: Vec<String> = serde_json::from_str(&origins)?;
            let is_named = |it: &String| names_machine(file, it) && names_machine(other, it);
            if origins.is_empty() {
                continue;
            } else if origins.iter().all(is_named) {
                return Ok(origins);
            } else if before_last_number(other) == before_last_number(file) {
                origins.sort_unstable();
                series.push(origins);
            }
        }
        let agree = series.len() > 1 && series.iter().all(|origins| *origins == series[0]);
        Ok(if agree { series.swap_remove(0) } else { Vec::new() })
    }

    /// Whether it is known whose good upload would make up for this one.
    pub(crate) fn knows_origin_of(&self, damaged: &Upload) -> Result<bool> {
        if !damaged.origins.is_empty() {
            return Ok(true);
        }
        let (sender, series) = (self.sender(&damaged.name), self.origins_of_series(&damaged.name)?);
        Ok(self.uploaders()?.iter().any(|origin| {
            series.contains(origin) || sender.as_ref().is_some_and(|sender| is_on(origin, sender))
        }))
    }

    /// Whether each of its origins has sent a good upload that is newer, or came in a later run.
    pub(crate) fn is_replaced(&self, damaged: &Upload) -> Result<bool> {
        let select =
            "SELECT origin FROM origins WHERE good_upload_run > ? OR good_upload_modified > ?";
        let mut select = self.connection.prepare_cached(select)?;
        let mended = select.query_map(params![damaged.first_run, damaged.modified()], |row| {
            row.get::<_, String>(0)
        })?;
        let mended = mended.collect::<Result<Vec<_>, _>>()?;
        if damaged.origins.is_empty() {
            let sender = self.sender(&damaged.name);
            if sender.is_some_and(|sender| mended.iter().any(|origin| is_on(origin, &sender))) {
                return Ok(true);
            }
            let origins = self.origins_of_series(&damaged.name)?;
            return Ok(!origins.is_empty() && origins.iter().all(|it| mended.contains(it)));
        }
        // A cut archive may have lost the homes that would have given its origin a longer name.
        Ok(damaged.origins.iter().all(|name| mended.iter().any(|origin| is_on(origin, name))))
    }
}
