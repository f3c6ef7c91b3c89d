//! Flaws in the pattern of a `Read` or `Edit` rule.

use super::Flaw;
use super::FlawKind::BadPathPattern;
use crate::path::Flavour;
use crate::settings::Source;

/// No project is likely to hold these.
#[rustfmt::skip]
const SYSTEM_PATHS: &[&str] = &[
    "/etc/passwd", "/etc/shadow", "/etc/sudoers", "/etc/ssh/", "/etc/ssl/", "/etc/hosts",
    "/proc/", "/root/.", "/usr/bin/", "/usr/local/", "/private/tmp/", "/private/etc/", "/mnt/c/",
    "/Users/", "/Volumes/",
];
/// A project may have folders of these names, but the client's config folder has none.
const SYSTEM_FOLDERS: &[&str] = &["/etc/", "/tmp/", "/var/", "/usr/", "/opt/", "/root/", "/home/"];

pub(crate) fn flaw(tool: &str, pattern: &str, source: Source) -> Option<Flaw> {
    let in_home = ["$HOME/", "${HOME}/"].iter().find_map(|home| pattern.strip_prefix(home));
    Some(if pattern.starts_with("!~/") || pattern.starts_with("!//") {
        BadPathPattern.never("`!` makes exceptions only to relative rules")
    } else if let Some(rest) = in_home {
        BadPathPattern.never("variables are not expanded").write(format!("{tool}(~/{rest})"))
    } else if starts_with_variable(pattern) {
        BadPathPattern.never("variables are not expanded")
    } else if looks_absolute(pattern, source) {
        let start = match source {
            Source::User => "the config folder",
            Source::Flag => "the project or the file's folder",
            _ => "the project",
        };
        let flaw = BadPathPattern.seldom(&format!("one slash starts at {start}, not at the root"));
        flaw.write(format!("{tool}(/{pattern})"))
    } else if pattern == "." {
        BadPathPattern.never("`.` is not resolved").write(format!("{tool}(./**)"))
    } else if pattern.split('/').any(|part| part == "..") {
        BadPathPattern.never("`..` is not resolved; start with // or ~/")
    } else if has_alternatives(pattern) {
        BadPathPattern.never("braces are not expanded, so each name needs a rule of its own")
    } else {
        return None;
    })
}

/// Some frameworks name files `$id.tsx`, so only capitals count.
fn starts_with_variable(pattern: &str) -> bool {
    let Some((first, _)) = pattern.split_once(['/', '\\']) else { return false };
    let name = first.trim_matches(['$', '%', '{', '}']);
    first.starts_with(['$', '%'])
        && !name.is_empty()
        && name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

fn looks_absolute(pattern: &str, source: Source) -> bool {
    // `/c/**` and `/c/main.c` may be a project's own folder for that language.
    let is_on_drive = match pattern.split('/').collect::<Vec<_>>()[..] {
        ["", drive, folder, _, ..] if matches!(drive, "c" | "d" | "e" | "C" | "D" | "E") => {
            folder.starts_with(char::is_uppercase) || drive != "c" || source == Source::User
        }
        _ => false,
    };
    // `/home/**` and `/home/page.tsx` may be a site's home page.
    let is_in_home = pattern.starts_with("/home/")
        && Flavour::Posix.home_of(pattern).is_some_and(|home| home.len() < pattern.len());
    is_on_drive
        || is_in_home && (!pattern.starts_with("/home/**") || pattern.contains("/."))
        || SYSTEM_PATHS.iter().any(|start| pattern.starts_with(start))
        || source == Source::User && SYSTEM_FOLDERS.iter().any(|start| pattern.starts_with(start))
}

fn has_alternatives(pattern: &str) -> bool {
    let inside = pattern.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
    inside.is_some_and(|(inside, _)| inside.contains(','))
}
