//! The short name of a command line, by which reports group it.

use crate::shell::line::{Command, Line, Word};
use crate::shell::operands::{operands, values};
use crate::shell::wrappers::innermost;
use crate::shell::{among, plain, powershell};
use crate::tool::Tool;

/// Commands that set the scene or print a heading.
pub(super) const FILLER: &str = "cd pushd popd echo printf true false : test [ [[ sleep set export unset local declare read \
    source . pwd date exit wait set-location push-location write-output write-host start-sleep";

const WITH_SUBCOMMANDS: &str = "git npm pnpm yarn bun deno cargo rustup go pip pip3 uv poetry conda gem bundle composer \
    dotnet mvn gradle gradlew make just docker podman docker-compose kubectl helm terraform apt apt-get dnf brew \
    systemctl npx bunx uvx swift flutter gh glab aws az gcloud";
/// Programs whose subcommands are groups of further ones.
const WITH_GROUPS: &str = "gh glab aws az gcloud";
const GROUPS: &str = "run run-script exec dlx compose";
const VALUED_OPTIONS: &str = "-C -c -f -n -R -w --git-dir --work-tree --prefix --filter --cwd --dir --directory --project \
    --manifest-path --namespace --context --profile --region --repo --with --python";

/// The program of the first meaningful command, with its subcommand if it has them: `git push`, `npm run build`, `rm`.
pub fn command_name(tool: &str, command: &str) -> Option<String> {
    let dialect = Tool::named(tool).dialect()?;
    // A here-document is most of a long line and no part of its name, so what precedes it is tried first.
    let opening = command
        .split_once("<<")
        .map(|(before, _)| before.strip_suffix("\"$(cat ").unwrap_or(before));
    let early =
        opening.and_then(|opening| plain::split(dialect, opening)).and_then(|line| name_of(&line));
    early.filter(|name| !among(name, FILLER)).or_else(|| name_of(&Line::parse(dialect, command)))
}

fn name_of(line: &Line) -> Option<String> {
    let rank = |command: &Command, program: &str| {
        (among(program, FILLER), command.substituted, program == "cd")
    };
    let programs =
        line.commands.iter().filter_map(|command| Some((command, innermost(&command.words)?)));
    let (_, (program, arguments)) = programs
        .filter(|(_, (program, _))| !program.is_empty() && !program.starts_with('$'))
        .min_by_key(|(command, (program, _))| rank(command, program))?;
    let mut name = powershell::display(program).unwrap_or(program).to_owned();
    for word in subcommands(program, arguments) {
        name.extend([" ", word]);
    }
    Some(name)
}

fn subcommands<'a>(program: &str, arguments: &'a [Word]) -> Vec<&'a str> {
    if program.starts_with("python") {
        return values(&arguments[..arguments.len().min(2)], "-m")
            .flat_map(|module| ["-m", &module.text])
            .collect();
    }
    if !among(program, WITH_SUBCOMMANDS) {
        return Vec::new();
    }
    let is_name = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.len() <= 32
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte))
    };
    let words = operands(arguments, VALUED_OPTIONS).into_iter().map(|word| &*word.text);
    let mut names: Vec<_> =
        words.skip_while(|text| text.starts_with('+')).take_while(is_name).take(2).collect();
    // What follows `docker run` or `cargo run` is an image or an argument, not a subcommand.
    let takes_names =
        |group: &&str| *group == "compose" || among(program, "npm pnpm yarn bun uv poetry bundle");
    let grouped = among(program, WITH_GROUPS)
        || names.first().filter(|name| among(name, GROUPS)).is_some_and(takes_names);
    names.truncate(1 + usize::from(grouped));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_skip_what_only_sets_the_scene() {
        for (command, name) in [
            (
                "cd web && echo go && CI=1 timeout 60 npm run build -- --watch | tail",
                "npm run build",
            ),
            ("sudo /usr/bin/git -C ../lib push origin main", "git push"),
            ("rm -rf $(ls old)", "rm"),
            ("for f in *.c; do cargo +nightly run alpha; done", "cargo run"),
            ("cd web && git commit -m \"$(cat <<'END'\nFix\nEND\n)\"", "git commit"),
            ("gh pr merge 12", "gh pr merge"),
            ("python3 -m pytest tests", "python3 -m pytest"),
            ("cd web; echo done > log", "echo"),
        ] {
            assert_eq!(command_name("Bash", command).as_deref(), Some(name), "{command}");
        }
        assert_eq!(
            command_name("PowerShell", r"cd C:\x; $r = DEL .\a.txt").as_deref(),
            Some("Remove-Item")
        );
        assert_eq!(command_name("Bash", "# nothing"), None);
        assert_eq!(command_name("Read", "ls"), None);
    }
}
