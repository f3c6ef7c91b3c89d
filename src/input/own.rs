//! The folders of the user who runs the program.

use std::env;
use std::path::{Path, PathBuf};

use super::layout::{CONFIG_FOLDERS, COWORK_FOLDERS};
use super::{folder_name, resolve};

#[derive(Debug, Default)]
pub(crate) struct LocalUser {
    /// The config folders, whether or not they exist; the client's current one first.
    pub configs: Vec<PathBuf>,
    /// The folders that hold Cowork tasks.
    pub cowork: Vec<PathBuf>,
    /// The names of this user's config folders by any link, even those that `CLAUDE_CONFIG_DIR`
    /// keeps out of a scan.
    config_names: Vec<String>,
    /// The same for the Cowork folders, each of which holds many config folders.
    cowork_names: Vec<String>,
    home: Option<PathBuf>,
    user: Option<String>,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn resolve_if_there(folder: &Path) -> std::io::Result<PathBuf> {
    resolve(folder).or_else(|_| std::path::absolute(folder))
}

fn spellings<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> Vec<String> {
    let paths =
        folders.flat_map(|folder| [resolve_if_there(folder), folder.canonicalize()]).flatten();
    paths.map(|path| folder_name(&path)).collect()
}

impl LocalUser {
    /// Where the client that runs now keeps its files.
    pub(crate) fn current_config() -> Option<PathBuf> {
        variable("CLAUDE_CONFIG_DIR").or_else(|| Some(env::home_dir()?.join(CONFIG_FOLDERS[0])))
    }

    pub(crate) fn from_environment() -> LocalUser {
        let home = env::home_dir();
        let mut configs = Vec::from_iter(
            home.iter().flat_map(|home| CONFIG_FOLDERS.map(|folder| home.join(folder))),
        );
        let mut cowork = Vec::from_iter(
            home.iter().flat_map(|home| COWORK_FOLDERS.map(|folder| home.join(folder))),
        );
        configs.extend(variable("XDG_CONFIG_HOME").map(|base| base.join("claude")));
        cowork.extend(
            ["XDG_CONFIG_HOME", "APPDATA"]
                .into_iter()
                .filter_map(variable)
                .map(|base| base.join("Claude/local-agent-mode-sessions")),
        );
        let chosen = variable("CLAUDE_CONFIG_DIR");
        let config_names = spellings(configs.iter().chain(&chosen));
        let cowork_names = spellings(cowork.iter());
        if let Some(chosen) = chosen {
            (configs, cowork) = (vec![chosen], Vec::new());
        }
        let user = ["USER", "USERNAME", "LOGNAME"]
            .into_iter()
            .find_map(variable)
            .or_else(|| Some(home.as_ref()?.file_name()?.into()));
        let user = user.map(|user| user.to_string_lossy().into_owned());
        let home = home.and_then(|home| home.canonicalize().ok());
        LocalUser { configs, cowork, config_names, cowork_names, home, user }
    }

    /// Whether a config folder, given by its name, is this user's.
    pub(crate) fn has(&self, config: &str) -> bool {
        self.has_name(config)
            || Path::new(config).canonicalize().is_ok_and(|real| self.has_name(&folder_name(&real)))
    }

    fn has_name(&self, config: &str) -> bool {
        self.config_names.iter().any(|own| config == own)
            || self.cowork_names.iter().any(|own| config.starts_with(own))
    }

    /// Whether a home is this user's. A link from it to this user's files does not make it so.
    pub(crate) fn has_home(&self, home: &Path) -> bool {
        let Ok(home) = home.canonicalize() else { return false };
        self.home.as_ref() == Some(&home)
            || CONFIG_FOLDERS.iter().any(|config| self.has_name(&folder_name(&home.join(config))))
    }

    /// The name of the client's current config folder, whether or not it exists.
    pub(crate) fn config_name(&self) -> Option<String> {
        Some(folder_name(&resolve_if_there(self.configs.first()?).ok()?))
    }

    pub(crate) fn origin(&self) -> String {
        LocalUser::origin_of(self.user.as_deref().unwrap_or("unknown"))
    }

    /// The origin of a user of this machine.
    pub(crate) fn origin_of(user: &str) -> String {
        format!("{user}@{}", gethostname::gethostname().to_string_lossy())
    }
}
