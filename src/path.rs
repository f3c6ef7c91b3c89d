//! Paths and URLs of another machine, as text: nothing here looks at a disk.

use std::borrow::Cow;

use arcstr::ArcStr;

/// No file system takes a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// What relative paths and `~` mean. Both folders are normalised.
#[derive(Debug, Clone)]
pub struct Place {
    /// Empty if it is not known: relative paths then stay relative.
    pub cwd: ArcStr,
    /// `~` if it is not known.
    pub home: ArcStr,
}

impl Place {
    /// Without a `home`, it is the one that `cwd` lies in.
    pub fn new(cwd: Option<&str>, home: Option<&str>) -> Place {
        let cwd = normalise(cwd.unwrap_or_default());
        Place { home: home.or_else(|| home_of(&cwd)).unwrap_or("~").into(), cwd: cwd.into() }
    }

    pub fn resolve(&self, path: &str) -> Option<String> {
        if path.len() + self.cwd.len() > MAX_PATH_BYTES {
            return None;
        }
        let path = if is_on_drive(&self.cwd) {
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

    pub fn enter(&self, folder: &str) -> Option<Place> {
        Some(Place { cwd: self.resolve(folder)?.into(), home: self.home.clone() })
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

/// Whether a normalised path starts with a Windows drive.
pub fn is_on_drive(path: &str) -> bool {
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
pub fn normalise(path: &str) -> String {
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

/// The home folder that a normalised path lies in, by the usual layouts.
pub fn home_of(path: &str) -> Option<&str> {
    let start = if is_on_drive(path) { 2 } else { 0 };
    let mut parts = path[start..].strip_prefix('/')?.split('/');
    let length = match (parts.next()?, parts.next()) {
        ("root", _) => "/root".len(),
        (homes @ ("home" | "Users" | "users"), Some(user)) => homes.len() + user.len() + 2,
        _ => return None,
    };
    Some(&path[..start + length])
}

/// The part of `path` below `folder`, which is empty for the folder itself. Case is ignored on Windows drives.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        return (!path.starts_with(['/', '~']) && !path.starts_with("..")).then_some(path);
    }
    let folder = folder.trim_end_matches('/');
    let (start, rest) = path.split_at_checked(folder.len())?;
    let same = start == folder || is_on_drive(folder) && start.eq_ignore_ascii_case(folder);
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }.filter(|_| same)
}

/// The parts of a URL that say what is fetched.
pub struct Url<'a> {
    /// In lower case, without a final dot.
    pub host: String,
    pub port: Option<&'a str>,
    /// The path and query.
    pub rest: &'a str,
}

impl Url<'_> {
    /// The scheme may be missing, as curl allows.
    pub fn parse(url: &str) -> Option<Url<'_>> {
        let url = url.trim().split('#').next()?;
        let url = url
            .split_once("://")
            .filter(|(scheme, _)| !scheme.contains('/'))
            .map_or(url, |(_, rest)| rest);
        let (authority, rest) = url.split_at(url.find(['/', '?', '\\']).unwrap_or(url.len()));
        let address = authority.rsplit('@').next()?;
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
            _ => (address, None),
        };
        let host = host.trim_end_matches('.').to_lowercase();
        (!host.is_empty() && !host.contains(char::is_whitespace)).then_some(Url {
            host,
            port,
            rest,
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
    fn credentials_cannot_pose_as_the_host() {
        assert_eq!(
            Url::parse("https://good.test:x@Evil.test.:8443/a@b").unwrap().host,
            "evil.test"
        );
    }
}
