//! The short name of a command line, by which reports group it.

use super::invocation::{Invocation, layers};
use super::program::{Meaning, Operands};
use super::programs::file_name;
use crate::shell::line::{Command, Line};
use crate::shell::{plain, powershell};
use crate::tool::Tool;

/// Returns the program of the first meaningful command, with its subcommand if it has them:
/// `git push`, `npm run build`, `rm`.
pub(crate) fn command_name(tool: &str, command: &str) -> Option<String> {
    let dialect = Tool::named(tool).dialect()?;
    // A here-document is most of a long line and no part of its name, so what precedes it is
    // tried first.
    if let Some((before, _)) = command.split_once("<<")
        && let Some(line) = plain::split(dialect, before.trim_end_matches("\"$(cat "))
        && let Some(program) = main_program(&line).filter(|program| !sets_the_scene(program))
    {
        return Some(name(&line, &program));
    }
    let line = Line::parse(dialect, command);
    main_program(&line).map(|program| name(&line, &program))
}

fn sets_the_scene(program: &Invocation) -> bool {
    program.row().operands == Operands::Filler || program.is_source()
}

fn main_program(line: &Line) -> Option<Invocation<'_>> {
    let programs = line.commands.iter().filter_map(|command| Some((command, unwrapped(command)?)));
    let named =
        programs.filter(|(_, found)| !found.name.is_empty() && !found.name.starts_with('$'));
    let first = named.min_by_key(|(command, program)| {
        (sets_the_scene(program), command.substituted, program.name == "cd")
    });
    first.map(|(_, program)| program)
}

/// A launcher is part of the name, and a wrapper is not.
fn unwrapped(command: &Command) -> Option<Invocation<'_>> {
    layers(&command.words).find(|layer| {
        let wraps = matches!(layer.program.operands, Operands::Wrapper(_) | Operands::Xargs);
        !wraps || layer.wrapped().is_none()
    })
}

fn name(line: &Line, program: &Invocation) -> String {
    let first = &program.words[0];
    // The parser puts a cmdlet in the place of its alias.
    let cmdlet = powershell::display(&first.text).and(line.source.get(first.span.clone()));
    let mut name = cmdlet.unwrap_or(file_name(&first.text)).to_owned();
    let launched = program.rest.first().map(|word| &*word.text);
    if program.row().operands == Operands::Interpreter && program.has(Meaning::CommandFollows) {
        name.extend([" -m ", launched.unwrap_or_default()]);
        return name;
    }
    // A subcommand may be a group of further ones, as `npm run` and `docker compose` are.
    // What a launcher starts, as in `mise run test`, says more than the launcher.
    let further = program
        .subcommands
        .first()
        .map_or(0, |row| row.name_words.max(usize::from(row.operands == Operands::Launcher)));
    let count =
        if program.program.name_words == 1 { 1 + further } else { program.program.name_words };
    let subcommands = program.subcommands.iter().filter_map(|row| {
        let mut typed = program.words[1..].iter().map(|word| &*word.text);
        typed.find(|word| row.names.contains(word)).or(row.names.first().copied())
    });
    let operands = program.operands.iter().map(|operand| operand.text);
    let words = subcommands.chain(operands.filter(|text| !text.starts_with('+'))).chain(launched);
    for word in words.take_while(|word| is_name(word)).take(count) {
        name.extend([" ", word]);
    }
    name
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.len() <= 32
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte))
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
            ("mise run test:ci 2>&1", "mise run test:ci"),
            ("gh pr merge 12", "gh pr merge"),
            ("glab mr create --fill", "glab mr create"),
            ("npm i left-pad", "npm i"),
            ("python3 -m pytest tests", "python3 -m pytest"),
            ("cd web; echo done > log", "echo"),
        ] {
            assert_eq!(command_name("Bash", command).as_deref(), Some(name), "{command}");
        }
        assert_eq!(
            command_name("PowerShell", r"cd C:\x; $r = DEL .\a.txt").as_deref(),
            Some("DEL")
        );
        assert_eq!(command_name("Bash", "# nothing"), None);
        assert_eq!(command_name("Read", "ls"), None);
    }
}
