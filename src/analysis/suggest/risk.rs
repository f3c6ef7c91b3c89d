//! What no suggested rule may allow: running arbitrary code, and destroying data.

use crate::effect::is_interpreter;
use crate::shell::line::{Command, Word};
use crate::shell::operands::{git_subcommand, has_option, operands};
use crate::shell::wrappers::{basename, innermost};
use crate::shell::{among, without_camel_case};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Risk {
    RunsAnything,
    Destroys,
}

/// Programs that raise privileges, download code to run, or take a program as an argument or on their input.
const RUNNERS: &str = "sudo doas su runas pkexec chroot nsenter xargs parallel ssh nc ncat socat npx bunx uvx pipx awk gawk \
    osascript expect tmux screen at crontab psql mysql sqlite3 duckdb mongo mongosh redis-cli cmd powershell pwsh wsl \
    invoke-expression invoke-command start-process foreach-object";
const SHELLS: &str = "sh bash zsh dash ksh fish tsx ts-node lua Rscript";
const DESTROYERS: &str = "rm rmdir unlink shred srm trash rimraf del dd truncate mv rsync rclone mkfs wipefs fdisk parted diskutil kill \
    killall pkill shutdown reboot chown dropdb remove-item move-item clear-content set-content out-file stop-process \
    format-volume";
/// Words that mean loss, in an option, a subcommand or the name of a script or tool.
const DESTRUCTIVE_WORDS: &str = "rm rmi rb del delete destroy drop prune purge remove reset clean wipe erase truncate terminate kill \
    uninstall unpublish force overwrite flush flushall flushdb nuke down downgrade rollback revert apply";
const EXECUTING_WORDS: &str = "exec execute eval evaluate dlx shell bash sql";
const GIT_DESTROYERS: &str = "restore rebase filter-branch filter-repo gc reflog update-ref";

pub fn of_command(command: &Command) -> Option<Risk> {
    let wrappers_and_program =
        |arguments: &[Word]| &command.words[..command.words.len() - arguments.len()];
    let (program, arguments) = innermost(&command.words)?;
    let injects_code = |word: &Word| {
        ["PATH=", "LD_", "DYLD_", "NODE_OPTIONS=", "BASH_ENV=", "GIT_"]
            .iter()
            .any(|start| word.text.starts_with(start))
    };
    if wrappers_and_program(arguments)
        .iter()
        .any(|word| among(basename(&word.text), RUNNERS) || injects_code(word))
    {
        return Some(Risk::RunsAnything);
    }
    of_program(program, arguments).or_else(|| {
        // `uv run python -c …` and `docker run image sh` name the program among their arguments.
        let run = arguments.iter().take(2).position(|word| word.text == "run")?;
        let launched = &arguments[run + 1..];
        let in_container =
            among(program, "docker podman docker-compose kubectl").then_some(Risk::RunsAnything);
        in_container.or_else(|| {
            (0..launched.len().min(8))
                .find_map(|at| of_program(&launched[at].text, &launched[at + 1..]))
        })
    })
}

fn of_program(program: &str, arguments: &[Word]) -> Option<Risk> {
    let is_shell = among(program, SHELLS);
    if is_shell || is_interpreter(program) {
        let inline = |word: &Word| {
            let letters = word.text.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
            letters.is_some_and(|letters| {
                letters.is_empty() || letters.contains(['c', 'e', 'E', 'p', 'r', 's', 'i'])
            }) || among(&word.text, "--eval --print")
        };
        let own_options = arguments.iter().take_while(|word| word.text.starts_with('-'));
        let script = operands(arguments, "")
            .into_iter()
            .next()
            .filter(|script| !script.text.starts_with("/dev/"));
        if own_options.clone().any(inline)
            || script.is_none() && !has_option(arguments, "--version -V -v --test")
        {
            return Some(Risk::RunsAnything);
        }
    }
    let destroys = match program {
        "git" => git_destroys(arguments),
        "sed" => {
            !has_option(arguments, "-n") || arguments.iter().any(|word| word.text.starts_with("-i"))
        }
        "tee" => !has_option(arguments, "-a --append"),
        "chmod" => has_option(arguments, "-R"),
        _ => among(program.split('.').next().unwrap_or(program), DESTROYERS),
    };
    // Prose, such as a commit message, names no action.
    let names = arguments
        .iter()
        .map(|word| word.text.strip_prefix("-X").unwrap_or(&word.text))
        .filter(|text| !text.contains(char::is_whitespace));
    match program {
        _ if destroys => Some(Risk::Destroys),
        // Whatever it saves, another allowed command may run.
        _ if saves_download(program, arguments) => Some(Risk::RunsAnything),
        _ if among(program, RUNNERS)
            || program == "git" && has_option(arguments, "-c --upload-pack config") =>
        {
            Some(Risk::RunsAnything)
        }
        _ => names.chain((!is_shell).then_some(program)).find_map(of_name),
    }
}

fn saves_download(program: &str, arguments: &[Word]) -> bool {
    let saves = |word: &Word| match word.text.strip_prefix('-') {
        Some(long) if long.starts_with('-') => {
            long.starts_with("-output") || long.starts_with("-remote-name")
        }
        letters => letters.is_some_and(|letters| letters.contains(['o', 'O'])),
    };
    let discards = arguments.iter().any(|word| word.text == "/dev/null");
    among(program, "wget aria2c") || (program == "curl" && arguments.iter().any(saves) && !discards)
}

fn git_destroys(arguments: &[Word]) -> bool {
    git_subcommand(arguments).is_some_and(|(subcommand, rest)| match subcommand {
        "push" => rest.iter().any(|word| {
            word.text.starts_with(['+', ':']) || among(&word.text, "-f -fu -uf -d --mirror")
        }),
        // Without -b, what it names may be a path whose changes would be lost.
        "checkout" => !has_option(rest, "-b"),
        "branch" | "tag" | "switch" => has_option(rest, "-d -D -f -M -C --discard-changes"),
        "stash" => has_option(rest, "clear"),
        _ => among(subcommand, GIT_DESTROYERS),
    })
}

/// The risk that the words of a name admit to: `mcp__db__drop_table`, `--force`, `db:reset`, `deleteFile`.
pub fn of_name(name: &str) -> Option<Risk> {
    without_camel_case(name).split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| match word
    {
        _ if among(word, DESTRUCTIVE_WORDS) => Some(Risk::Destroys),
        _ => among(word, EXECUTING_WORDS).then_some(Risk::RunsAnything),
    })
}

/// A tool's rule allows every input, so a name that only hints at running something is enough.
pub fn of_tool(tool: &str) -> Option<Risk> {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    let runs = name
        .split(['_', '-'])
        .any(|word| among(word, "run command script code javascript python terminal query"));
    of_name(name).or(runs.then_some(Risk::RunsAnything))
}
