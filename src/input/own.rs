//! The folders of the user who runs the program.

use std::env;
use std::path::{Path, PathBuf};

use super::layout::{CONFIG_FOLDERS, COWORK_FOLDERS};
use super::{folder_name, resolve};

#[derive(Debug, Default)]
pub struct Own {
    /// The config folders, whether or not they exist; the client's current one first.
    pub configs: Vec<PathBuf>,
    /// The folders that hold Cowork tasks.
    pub cowork: Vec<PathBuf>,
    /// The names of all that are this user's, by any link, with those that `CLAUDE_CONFIG_DIR` keeps out of a scan.
    names: Vec<String>,
    user: Option<String>,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Own {
    /// Where the client that runs now keeps its files.
    pub fn current_config() -> Option<PathBuf> {
        variable("CLAUDE_CONFIG_DIR").or_else(|| Some(env::home_dir()?.join(CONFIG_FOLDERS[0])))
    }

    pub fn from_environment() -> Own {
        let home = env::home_dir();
        let in_home = |folders: &[&str]| -> Vec<PathBuf> {
            home.iter().flat_map(|home| folders.iter().map(|folder| home.join(folder))).collect()
        };
        let (mut configs, mut cowork) = (in_home(&CONFIG_FOLDERS), in_home(&COWORK_FOLDERS));
        configs.extend(variable("XDG_CONFIG_HOME").map(|base| base.join("claude")));
        cowork.extend(
            ["XDG_CONFIG_HOME", "APPDATA"]
                .into_iter()
                .filter_map(variable)
                .map(|base| base.join("Claude/local-agent-mode-sessions")),
        );
        let chosen = variable("CLAUDE_CONFIG_DIR");
        let all = configs.iter().chain(&cowork).chain(&chosen);
        let names = all
            .flat_map(|folder| [resolve(folder), folder.canonicalize()])
            .flatten()
            .map(|folder| folder_name(&folder))
            .collect();
        if let Some(chosen) = chosen {
            (configs, cowork) = (vec![chosen], Vec::new());
        }
        let user = ["USER", "USERNAME", "LOGNAME"]
            .into_iter()
            .find_map(variable)
            .or_else(|| Some(home?.file_name()?.into()));
        Own { configs, cowork, names, user: user.map(|user| user.to_string_lossy().into_owned()) }
    }

    /// Whether a config folder, given by its name, is this user's.
    pub fn has(&self, config: &str) -> bool {
        let is = |config: &str| {
            self.names.iter().any(|own| {
                config == own || (own.ends_with("-sessions/") && config.starts_with(own))
            })
        };
        is(config) || Path::new(config).canonicalize().is_ok_and(|real| is(&folder_name(&real)))
    }

    pub fn origin(&self) -> String {
        format!(
            "{}@{}",
            self.user.as_deref().unwrap_or("unknown"),
            gethostname::gethostname().to_string_lossy()
        )
    }
}
