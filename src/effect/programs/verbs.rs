//! What the words that name an action mean, in any program, script or tool.
//!
//! No table can list `just deploy`, `npm run db:reset` or `mcp__wiki__deletePage`, but their words
//! say what they do.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::shell::without_camel_case;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sense {
    /// It only asks for something.
    Looks,
    /// It works on the project, and leaves alone what is in use.
    Builds,
    Changes,
    /// It makes a change final, here or elsewhere.
    Lands,
    /// It sends something out.
    Sends,
    Destroys,
    /// It runs what it is given.
    Executes,
    /// It may run what it is given, or only a task of the project.
    MayExecute,
}

/// The words between two commas mean the same, and the first is the usual one.
#[rustfmt::skip]
const VERBS: &[(Sense, &str)] = &[
    (Sense::Looks, "view get show describe read inspect info, list ls search, status, logs, diff, \
        top"),
    (Sense::Builds, "build, check, lint, template, version, up"),
    (Sense::Changes, "create new add open, edit update set patch, close, reopen, comment note, \
        review approve, commit, checkout switch, pull, start, stop, restart, scale, cancel, \
        rerun, fork, install upgrade"),
    (Sense::Lands, "merge accept, release, migrate, send"),
    (Sense::Sends, "push, publish, deploy, upload"),
    (Sense::Destroys, "delete del remove rm rmi rb drop, destroy, prune, purge, reset, clean, \
        wipe, erase, truncate, terminate, kill, uninstall, unpublish, force, overwrite, \
        flush flushall flushdb, nuke, down, downgrade, rollback, revert, apply"),
    (Sense::Executes, "exec execute, eval evaluate, dlx, shell bash, sql"),
    (Sense::MayExecute, "run trigger dispatch dispatches, command, script, code, javascript, \
        python, terminal, process, query"),
];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Verb {
    pub usual: &'static str,
    pub sense: Sense,
}

impl Verb {
    pub(crate) fn named(word: &str) -> Option<Verb> {
        static BY_WORD: LazyLock<HashMap<&str, Verb>> = LazyLock::new(by_word);
        BY_WORD.get(word).copied()
    }

    /// Returns the verbs in a name such as `drop_table`, `--force`, `db:reset` or `deleteFile`.
    pub(crate) fn all_in(name: &str) -> Vec<Verb> {
        let spaced = without_camel_case(name);
        spaced.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(Verb::named).collect()
    }
}

fn by_word() -> HashMap<&'static str, Verb> {
    let mut verbs = HashMap::default();
    for &(sense, groups) in VERBS {
        for group in groups.split(", ") {
            let usual = group.split(' ').next().unwrap_or(group);
            verbs.extend(group.split(' ').map(|word| (word, Verb { usual, sense })));
        }
    }
    verbs
}
