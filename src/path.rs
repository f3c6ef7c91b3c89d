//! Paths and URLs of another machine, as text: nothing here looks at a disk.

use std::borrow::Cow;

use arcstr::ArcStr;
use url::Position;

/// No file system takes a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// How a machine writes paths. Once normalised, `C:\a` and a folder `/c/a` look alike.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Flavour {
    #[default]
    Posix,
    Windows,
}

impl Flavour {
    /// Tells the flavour from a folder as a transcript writes it, which may be in Git Bash's form.
    pub(crate) fn of(folder: &str) -> Flavour {
        let in_git_bash = is_on_drive(folder) && folder[2..].starts_with("/Users/");
        if drive(folder).is_some() || folder.starts_with(r"\\") || in_git_bash {
            Flavour::Windows
        } else {
            Flavour::Posix
        }
    }

    /// Splits a normalised path into its drive, such as `/c`, and the rest.
    pub(crate) fn split_drive(self, path: &str) -> (&str, &str) {
        match (self, path.as_bytes()) {
            (Flavour::Windows, [b'/', _] | [b'/', _, b'/', ..]) => path.split_at(2),
            _ => ("", path),
        }
    }

    /// Writes a normalised path as the machine does.
    pub(crate) fn spell(self, path: &str) -> String {
        match self.split_drive(path) {
            ("", path) => path.to_owned(),
            (drive, rest) => format!("{}:{}", drive[1..].to_uppercase(), rest.replace('/', "\\")),
        }
    }

    /// Returns the home folder that a normalised path lies in, by the usual layouts.
    pub(crate) fn home_of(self, path: &str) -> Option<&str> {
        let (drive, rest) = self.split_drive(path);
        let mut parts = rest.strip_prefix('/')?.split('/');
        let length = match (parts.next()?, parts.next()) {
            ("root", _) => "/root".len(),
            (homes @ ("home" | "Users" | "users"), Some(user)) => homes.len() + user.len() + 2,
            _ => return None,
        };
        Some(&path[..drive.len() + length])
    }

    /// Returns the part of `path` below `folder`, which is empty for the folder itself.
    pub(crate) fn below<'a>(self, path: &'a str, folder: &str) -> Option<&'a str> {
        if folder.is_empty() {
            return (!path.starts_with(['/', '~']) && !path.starts_with("..")).then_some(path);
        }
        let folder = folder.trim_end_matches('/');
        let (start, rest) = path.split_at_checked(folder.len())?;
        match self {
            Flavour::Posix if start != folder => None,
            Flavour::Windows if !start.eq_ignore_ascii_case(folder) => None,
            _ if rest.is_empty() => Some(rest),
            _ => rest.strip_prefix('/'),
        }
    }
}

/// What relative paths and `~` mean. Both folders are normalised.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    /// Empty if it is not known: relative paths then stay relative.
    pub cwd: ArcStr,
    /// `~` if it is not known.
    pub home: ArcStr,
    pub flavour: Flavour,
}

impl Place {
    /// Without a `home`, it is the one that `cwd` lies in.
    pub(crate) fn new(cwd: Option<&str>, home: Option<&str>) -> Place {
        let cwd = cwd.unwrap_or_default();
        let (flavour, cwd) = (Flavour::of(cwd), normalise(cwd));
        let home = home.or_else(|| flavour.home_of(&cwd)).unwrap_or("~").into();
        Place { home, cwd: cwd.into(), flavour }
    }

    pub(crate) fn resolve(&self, path: &str) -> Option<String> {
        if path.len() + self.cwd.len() > MAX_PATH_BYTES {
            return None;
        }
        // Elsewhere than on Windows, `C:` is a name like any other.
        if self.flavour == Flavour::Posix && self.cwd.starts_with('/') && drive(path).is_some() {
            return Some(normalise(&format!("{}/{path}", self.cwd)));
        }
        let path = if self.flavour == Flavour::Windows {
            Cow::Owned(path.replace('\\', "/"))
        } else {
            with_slashes(path)
        };
        let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
        Some(normalise(&match first {
            "~" | "$HOME" => format!("{}/{rest}", self.home),
            "$PWD" => format!("{}/{rest}", self.cwd),
            _ if first.is_empty() && !path.is_empty()
                || drive(&path).is_some()
                || self.cwd.is_empty() =>
            {
                path.to_string()
            }
            _ => format!("{}/{path}", self.cwd),
        }))
    }

    pub(crate) fn enter(&self, folder: &str) -> Option<Place> {
        Some(Place { cwd: self.resolve(folder)?.into(), ..self.clone() })
    }
}

/// The letter of `C:`, `C:\…` or `C:/…`.
fn drive(path: &str) -> Option<char> {
    match path.as_bytes() {
        [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic() => {
            Some(char::from(*letter))
        }
        _ => None,
    }
}

/// Editors on Windows write `c:\` where terminals write `C:\`, and Git Bash turns the slashes.
/// This gives one folder one spelling.
pub(crate) fn with_capital_drive(folder: &str) -> Cow<'_, str> {
    match drive(folder) {
        Some(letter) if letter.is_ascii_lowercase() || folder.contains('/') => {
            format!("{}{}", letter.to_ascii_uppercase(), folder[1..].replace('/', "\\")).into()
        }
        _ => folder.into(),
    }
}

/// Whether a normalised path may start with a Windows drive. Only its `Flavour` can say for sure.
pub(crate) fn is_on_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', b'a'..=b'z'] | [b'/', b'a'..=b'z', b'/', ..])
}

fn with_slashes(path: &str) -> Cow<'_, str> {
    let windows = drive(path).is_some()
        || [r"\\", r".\", r"..\", r"~\"].iter().any(|start| path.starts_with(start));
    if windows {
        Cow::Owned(path.trim_start_matches(r"\\?\").replace('\\', "/"))
    } else {
        Cow::Borrowed(path)
    }
}

/// Removes `.`, `..` and extra slashes, and writes `C:\Users` as `/c/Users`, as the client does.
pub(crate) fn normalise(path: &str) -> String {
    let path = with_slashes(path);
    let (mut normal, rest) = match drive(&path) {
        Some(letter) => (format!("/{}", letter.to_ascii_lowercase()), &path[2..]),
        None => (String::with_capacity(path.len()), &*path),
    };
    let absolute = !normal.is_empty() || rest.starts_with('/');
    for part in rest.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && (absolute || !(normal.is_empty() || normal.ends_with(".."))) {
            normal.truncate(normal.rfind('/').unwrap_or(0));
        } else {
            normal.extend([if absolute || !normal.is_empty() { "/" } else { "" }, part]);
        }
    }
    if absolute && normal.is_empty() { "/".to_owned() } else { normal }
}

/// Returns the home that a copy of a config folder is named after: `pc/home/ann/.claude` was in
/// `/home/ann`.
pub(crate) fn home_at_end(config: &str) -> Option<String> {
    let mut parts = config.trim_end_matches('/').rsplit(['/', '\\']).peekable();
    if parts.next()? == "claude" {
        parts.next_if_eq(&".config");
    }
    match (parts.next()?, parts.next()) {
        (user, Some(homes @ ("home" | "Users"))) => Some(format!("/{homes}/{user}")),
        ("root", _) => Some("/root".to_owned()),
        _ => None,
    }
}

/// The same as `Flavour::below`, for paths whose flavour is not known.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if is_on_drive(folder) { Flavour::Windows } else { Flavour::Posix }.below(path, folder)
}

/// The parts of a URL that say what is fetched.
pub(crate) struct Url<'a> {
    /// In lower case and in ASCII, without a final dot.
    pub host: String,
    /// It is None for the scheme's usual port.
    pub port: Option<&'a str>,
    /// The path and query.
    pub rest: String,
}

impl Url<'_> {
    /// The scheme may be missing, as curl allows.
    pub(crate) fn parse(text: &str) -> Option<Url<'_>> {
        let url = match text.split_once("://") {
            Some((scheme, _)) if !scheme.contains('/') => url::Url::parse(text),
            _ => url::Url::parse(&format!("http://{}", text.trim())),
        }
        .ok()?;
        Some(Url {
            host: url.host_str()?.trim_end_matches('.').to_lowercase(),
            port: text
                .matches(&url[Position::BeforePort..Position::AfterPort])
                .find(|port| !port.is_empty()),
            rest: url[Position::BeforePath..Position::AfterQuery].to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_path_resolve_alike() {
        let unix = Place::new(Some("/home/ann/site"), None);
        for path in ["a", "./b/../a", "~/site/a", "$HOME/site//a/", "$PWD/a", "/../home/ann/site/a"]
        {
            assert_eq!(unix.resolve(path).unwrap(), "/home/ann/site/a", "{path}");
        }
        let windows = Place::new(Some(r"C:\Users\ann\site"), None);
        for path in
            [r"src\a", r"c:/Users/ann/site/src/a", "/c/Users/ann/site/src/a", r"~\site\src\a"]
        {
            assert_eq!(windows.resolve(path).unwrap(), "/c/Users/ann/site/src/a", "{path}");
        }
        assert_eq!(Place::new(None, None).resolve("../../a/./b").unwrap(), "../../a/b");
    }

    #[test]
    fn a_sibling_with_a_longer_name_is_not_below() {
        assert_eq!(below("/srv/app/a", "/srv/app"), Some("a"));
        assert_eq!(below("/srv/app2/a", "/srv/app"), None);
        assert_eq!(below("/c/users/ann", "/c/Users"), Some("ann"));
    }

    #[test]
    fn a_one_letter_folder_is_no_drive() {
        let place = Place::new(Some("/w/app"), None);
        assert_eq!(place.resolve(r"a\b").unwrap(), r"/w/app/a\b");
        assert_eq!(place.resolve("D:/a").unwrap(), "/w/app/D:/a");
        assert_eq!(place.flavour.below("/w/App/a", "/w/app"), None);
        assert_eq!(Flavour::of(r"W:\app").below("/w/App/a", "/w/app"), Some("a"));
    }

    #[test]
    fn a_host_has_one_spelling() {
        let url = Url::parse("HTTPS://B\u{fc}cher.%74est:8443/a/../b?c#d").unwrap();
        assert_eq!(
            (&*url.host, url.port, &*url.rest),
            ("xn--bcher-kva.test", Some("8443"), "/b?c")
        );
        assert_eq!(Url::parse("localhost:3000/a").unwrap().host, "localhost");
    }

    #[test]
    fn credentials_cannot_pose_as_the_host() {
        assert_eq!(
            Url::parse("https://good.test:x@Evil.test.:8443/a@b").unwrap().host,
            "evil.test"
        );
    }
}
