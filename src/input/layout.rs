//! Where the client keeps what. Names have `/` between their parts, and `!/` after an archive.

use crate::settings::DRIVE_MARKS;

/// The log of `whodenied hook`, in the config folder.
pub(crate) const HOOK_LOG: &str = "whodenied-hook.jsonl";
/// Where hand-made PermissionDenied hooks commonly log.
const OTHER_HOOK_LOG: &str = "denials.log";
pub(crate) const HOOK_LOGS: [&str; 2] = [HOOK_LOG, OTHER_HOOK_LOG];
pub(crate) const USER_SETTINGS: &str = "settings.json";
pub(crate) const REMOTE_SETTINGS: &str = "remote-settings.json";
/// What `collect` says of the evidence beside it.
pub(crate) const MANIFEST: &str = "whodenied-evidence.json";

/// The config folders of a home.
pub(crate) const CONFIG_FOLDERS: [&str; 2] = [".claude", ".config/claude"];
/// Where the desktop app keeps one config folder for each Cowork task.
pub(crate) const COWORK_FOLDERS: [&str; 3] = [
    "Library/Application Support/Claude/local-agent-mode-sessions",
    "AppData/Roaming/Claude/local-agent-mode-sessions",
    ".config/Claude/local-agent-mode-sessions",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Where the client keeps transcripts.
    Transcript,
    /// Laid out like one, under a config folder of another name: its content decides.
    LikelyTranscript,
    HookLog,
    Settings,
    /// A subagent's `.meta.json`.
    Meta,
    Manifest,
    /// Credentials, spilled output and other files that are never read.
    Private,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Location<'a> {
    pub role: Role,
    /// The config folder that it belongs to, with a final `/`.
    pub config: Option<&'a str>,
}

/// The folder, with its final `/`, and the last part.
pub(crate) fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('/').map_or(0, |at| at + 1))
}

/// What precedes `tail`, if those are the last parts of `folder`.
fn above<'a>(folder: &'a str, tail: &str) -> Option<&'a str> {
    folder
        .strip_suffix('/')?
        .strip_suffix(tail)
        .filter(|above| above.is_empty() || above.ends_with('/'))
}

/// The home that a config folder lies in, if it has one of the usual names.
pub(crate) fn home_of(config: &str) -> Option<&str> {
    let home = CONFIG_FOLDERS.iter().find_map(|tail| above(config, tail))?;
    let cowork = COWORK_FOLDERS.iter().find(|cowork| home.contains(*cowork));
    Some(cowork.and_then(|cowork| home.split_once(cowork)).map_or(home, |(home, _)| home))
}

/// The outermost home that has this file or folder in one of its config or Cowork folders.
pub(crate) fn home_around(name: &str) -> Option<&str> {
    let mut folders = name.match_indices('/').map(|(at, _)| &name[..=at]);
    folders.find(|folder| {
        CONFIG_FOLDERS.iter().chain(&COWORK_FOLDERS).any(|tail| {
            let rest = name[folder.len()..].strip_prefix(tail);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    })
}

/// The root of the machine that a home is on: the folder above `home/NAME`, `Users/NAME`,
/// `c/Users/NAME` or `root`.
pub(crate) fn machine_root(home: &str) -> Option<&str> {
    let homes = split(home.strip_suffix('/')?).0;
    above(homes, "home")
        .or_else(|| {
            let root = above(homes, "Users")?;
            let (outer, last) = split(root.strip_suffix('/').unwrap_or(root));
            Some(if is_drive(last) { outer } else { root })
        })
        .or_else(|| above(home, "root"))
}

/// Whether a folder stands for a Windows drive, as `c`, `C:`, `C$` and `C%3A` do.
pub(crate) fn is_drive(folder: &str) -> bool {
    let Some((letter, mark)) = folder.split_at_checked(1) else { return false };
    letter.starts_with(|letter: char| matches!(letter.to_ascii_lowercase(), 'c'..='z'))
        && DRIVE_MARKS.contains(&mark)
}

/// Whether a home's path shows it to be one account's. Any other may be a collection in which
/// somebody unpacked one home.
pub(crate) fn is_account(home: &str) -> bool {
    machine_root(home).is_some()
}

/// Whether a folder beside a `.claude` holds a program's files, and so no collected ones.
pub(crate) fn is_programs_folder(folder_name: &str) -> bool {
    folder_name.starts_with('.') || matches!(folder_name, "node_modules" | "Library" | "AppData")
}

/// Beside a `.claude`, files that are neither archives nor in a home are read down to this level.
pub(crate) const LOOSE_DEPTH: usize = 2;

/// A transcript's name below `link`, if the client keeps transcripts there; else the link's own.
/// It tells what a link that cannot be followed may have led to.
pub(crate) fn probe(link: &str) -> String {
    let folder = format!("{link}/");
    if home_of(&folder).is_some() {
        return format!("{folder}projects/p/s.jsonl");
    }
    let inside = format!("{folder}s.jsonl");
    let may_be_folder = !split(link).1.contains('.');
    if may_be_folder && place(&inside).role == Role::Transcript { inside } else { link.to_owned() }
}

/// The innermost archive around a name, with its `!/`.
pub(crate) fn archive_of(name: &str) -> Option<&str> {
    name.rmatch_indices('!')
        .filter_map(|(at, _)| name.get(..at + 2))
        .find(|archive| archive.ends_with('/'))
}

/// Returns the file on disk that a name is, or is a member of.
pub(crate) fn input_of(name: &str) -> &str {
    name.split_once("!/").map_or(name, |(archive, _)| archive)
}

/// Whether a file is one of those that macOS adds to an archive.
pub(super) fn is_resource_fork(name: &str) -> bool {
    let (folder, file) = split(name);
    file.starts_with("._") || folder.contains("__MACOSX/")
}

pub(crate) fn place(name: &str) -> Location<'_> {
    let (folder, file) = split(name);
    if file == ".credentials.json" || is_resource_fork(name) {
        return Location { role: Role::Private, config: None };
    }
    let inner = archive_of(name).map_or(0, str::len);
    let mut configs = memchr::memrchr_iter(b'/', folder.as_bytes())
        .filter_map(|at| above(&name[..=at], "projects"))
        .filter(|config| config.len() >= inner);
    let usual = configs.clone().find(|config| home_of(config).is_some());
    let is_lines = file.contains(".jsonl.") || file.ends_with(".jsonl");
    let config =
        usual.or_else(|| configs.find(|config| holds_transcripts(&folder[config.len()..])));
    let role = match file {
        _ if file.ends_with(".meta.json") => Role::Meta,
        _ if usual.is_some_and(|config| is_spare(&folder[config.len()..])) => Role::Private,
        _ if usual.is_some() && is_lines && file != "journal.jsonl" => Role::Transcript,
        _ if usual.is_some() => Role::Private,
        HOOK_LOG | OTHER_HOOK_LOG => return Location { role: Role::HookLog, config: Some(folder) },
        USER_SETTINGS | REMOTE_SETTINGS => {
            return Location { role: Role::Settings, config: Some(folder) };
        }
        MANIFEST => return Location { role: Role::Manifest, config: None },
        _ if config.is_some() && is_lines => Role::LikelyTranscript,
        _ => return Location { role: Role::Other, config: None },
    };
    Location { role, config }
}

/// Whether a file may hold rules or hooks, or lead to a file that does.
pub(crate) fn may_hold_settings(name: &str) -> bool {
    let (folder, file) = split(name);
    match file {
        USER_SETTINGS | REMOTE_SETTINGS | "settings.local.json" | "managed-settings.json" => true,
        ".git" | "installed_plugins.json" | "SKILL.md" => true,
        _ if file.ends_with(".md") => is_in(folder, &["/agents/", "/commands/"]),
        // A plugin can give its file of hooks any name.
        _ if file.ends_with(".json") => {
            is_in(folder, &["/managed-settings.d/", "/.claude-plugin/", "/hooks/", "/plugins/"])
        }
        _ => false,
    }
}

fn is_in(folder: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| folder.contains(part)) && !folder.contains("/node_modules/")
}

/// Whether a folder is like `projects/P/` or `projects/P/SESSION/subagents/`.
fn holds_transcripts(below_config: &str) -> bool {
    let mut parts = below_config.split_terminator('/').skip(2);
    parts.next().is_none() || parts.next() == Some("subagents")
}

fn is_spare(below_config: &str) -> bool {
    below_config.split('/').skip(2).any(|part| matches!(part, "tool-results" | "memory"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_placed_by_their_path() {
        let cases = [
            ("/h/.claude/projects/-a/s.jsonl", Role::Transcript, Some("/h/.claude/")),
            ("/h/.claude/projects/-a/s.jsonl.superseded-1", Role::Transcript, Some("/h/.claude/")),
            (
                "/a.zip!/.config/claude/projects/-a/s/subagents/workflows/w/agent-1.jsonl",
                Role::Transcript,
                Some("/a.zip!/.config/claude/"),
            ),
            ("/h/.claude/projects/-a/s/tool-results/out.jsonl", Role::Private, Some("/h/.claude/")),
            ("/h/work/projects/-a/s.jsonl", Role::LikelyTranscript, Some("/h/work/")),
            ("/h/projects/audit/runs/s.jsonl", Role::Other, None),
            ("/h/.claude/.credentials.json", Role::Private, None),
            ("/h/.claude/denials.log", Role::HookLog, Some("/h/.claude/")),
        ];
        for (name, role, config) in cases {
            assert_eq!(place(name), Location { role, config }, "{name}");
        }
    }

    #[test]
    fn a_cowork_task_belongs_to_its_home() {
        assert_eq!(
            home_of("/h/.config/Claude/local-agent-mode-sessions/a/b/local_c/.claude/"),
            Some("/h/")
        );
    }
}
