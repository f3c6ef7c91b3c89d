//! How the client starts a hook: in which shell, folder and environment.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::occasion::Occasion;
use crate::settings::Policy;
use crate::settings::hooks::Program;

const PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

/// All that a run depends on, beside its input and the session's id.
#[derive(Hash)]
pub(super) struct Launch<'a> {
    program: &'a Program,
    folder: PathBuf,
    project: PathBuf,
    /// The `env` of the settings.
    pub variables: BTreeMap<&'a str, &'a str>,
}

impl<'a> Launch<'a> {
    /// Another machine's folders and variables could choose what runs, as `./lint` and `BASH_ENV`
    /// do. So on its calls a hook starts in the current folder, and gets none of its variables.
    pub(super) fn new(program: &'a Program, policy: &'a Policy, occasion: &Occasion) -> Launch<'a> {
        let project = occasion.context.project.as_str();
        if !occasion.is_own {
            let folder = env::current_dir().unwrap_or_else(|_| env::temp_dir());
            let project = if leads_nowhere(project) { project.into() } else { folder.clone() };
            return Launch { program, folder, project, variables: BTreeMap::new() };
        }
        let recorded = occasion.context.cwd.as_deref().into_iter().chain([project]);
        let mut folders = recorded.map(PathBuf::from).chain(env::home_dir());
        let folder = folders.find(|folder| folder.is_dir()).unwrap_or_else(env::temp_dir);
        Launch { program, folder, project: project.into(), variables: policy.variables() }
    }

    pub(super) fn command(&self, session_id: &str) -> Command {
        let mut command = match &self.program.args {
            Some(args) => {
                let mut command = Command::new(self.with_project(&self.program.command));
                args.iter().for_each(|word| add_word(&mut command, &self.with_project(word)));
                command
            }
            None => {
                let mut command = shell(self.program.is_powershell);
                add_word(&mut command, &self.program.command);
                command
            }
        };
        command.current_dir(&self.folder).envs(&self.variables);
        let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in inherited.chain(self.variables.keys().map(|&name| name.to_owned())) {
            if name.starts_with("OTEL_") {
                command.env_remove(name);
            }
        }
        command.env(PROJECT_DIR, &self.project);
        command.envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_ENTRYPOINT", "cli")]);
        command.env("CLAUDE_CODE_SESSION_ID", if is_plain(session_id) { session_id } else { "" });
        command
    }

    fn with_project(&self, word: &str) -> String {
        word.replace(&format!("${{{PROJECT_DIR}}}"), &self.project.to_string_lossy())
    }
}

#[cfg(unix)]
fn add_word(command: &mut Command, word: &str) {
    command.arg(word);
}

/// A Windows program splits its own command line. Rust encloses only a word with a blank, but Git's
/// programs also misread bare quotes and line ends, as in `"$CLAUDE_PROJECT_DIR"/guard.sh`.
#[cfg(windows)]
fn add_word(command: &mut Command, word: &str) {
    use std::os::windows::process::CommandExt;
    if !word.contains(['"', '\'', '\n']) {
        command.arg(word);
        return;
    }
    // Backslashes are doubled only before a quote.
    let pieces = word.split('"').map(|piece| {
        let backslashes = &piece[piece.trim_end_matches('\\').len()..];
        [piece, backslashes].concat()
    });
    command.raw_arg(format!("\"{}\"", Vec::from_iter(pieces).join("\\\"")));
}

/// Whether no shell could make more of a text than one word.
fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
}

/// Whether no path that starts with this folder leads to a file of this machine.
fn leads_nowhere(folder: &str) -> bool {
    cfg!(unix)
        && folder.starts_with('/')
        && is_plain(folder)
        && !folder.contains("..")
        && !Path::new(folder).exists()
}

/// Returns the shell, with the options that come before a command line.
fn shell(is_powershell: bool) -> Command {
    let bash = if cfg!(windows) { git_bash() } else { Some("/bin/sh".into()) };
    let (program, options) = match bash.filter(|_| !is_powershell) {
        Some(bash) => (bash, &["-c"][..]),
        None => {
            let name = if cfg!(windows) { "powershell" } else { "pwsh" };
            (name.into(), &["-NoProfile", "-NonInteractive", "-Command"][..])
        }
    };
    let mut command = Command::new(program);
    command.args(options);
    command
}

/// The `bash` on Windows' own path is that of WSL, so Git's is found beside `git`. That is in
/// Git's `cmd` folder, or within Git Bash in `mingw64/bin`.
fn git_bash() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let with_git = env::split_paths(&path).filter(|folder| folder.join("git.exe").is_file());
    let mut beside_git = with_git
        .flat_map(|folder| ["../bin/bash.exe", "../../bin/bash.exe"].map(|bash| folder.join(bash)));
    let chosen = env::var_os("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    chosen.or_else(|| beside_git.find(|bash| bash.is_file()))
}
