//! What a call does to which file or URL.

use super::code::{Mention, mentions};
use crate::call::Call;
use crate::path::{Place, Url, is_on_drive};
use crate::shell::among;
use crate::shell::line::{Command, Dialect, Line, Word};
use crate::shell::operands::{Use, files, git_subcommand, has_option, operands, values};
use crate::shell::wrappers::innermost;

/// How many times `bash -c` and its like are opened, one within another.
const MAX_SHELLS: usize = 3;
/// Further effects of one line are dropped.
const MAX_EFFECTS: usize = 1000;

const FETCHERS: &str =
    "curl wget http https xh lynx w3m aria2c invoke-webrequest invoke-restmethod";
const FETCH_OPTIONS: &str = "-o --output -H --header -d --data --data-raw --data-binary --json -X --request -u --user -A \
    --user-agent -e --referer -w --write-out -m --max-time --connect-timeout -F -b -c -x -T -P --retry -outfile -method \
    -headers -body";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Read,
    Change,
    Delete,
    Fetch,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Effect {
    pub action: Action,
    /// A normalised path, or a URL without its scheme, fragment and final slash.
    pub target: String,
}

impl Effect {
    /// A piece of the file name or host that no quoting or escaping alters, so that the input of any call on this
    /// target holds it. It is empty if the name has no such piece.
    pub fn word(&self) -> &str {
        let name = match self.action {
            Action::Fetch => self.target.split(['/', ':', '?']).next(),
            _ => self.target.rsplit('/').next(),
        };
        let pieces = name
            .unwrap_or_default()
            .split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '_' | '-'));
        pieces.max_by_key(|piece| piece.len()).unwrap_or_default()
    }

    fn new(action: Action, target: &str, place: &Place) -> Option<Effect> {
        if action == Action::Fetch {
            let Url { host, port, rest } = Url::parse(target)?;
            let port = port
                .filter(|port| !among(port, "80 443"))
                .map(|port| format!(":{port}"))
                .unwrap_or_default();
            return Some(Effect {
                action,
                target: format!("{host}{port}{}", rest.trim_end_matches('/')),
            });
        }
        let mut target =
            place.resolve(target).filter(|path| !path.is_empty() && !path.starts_with("/dev/"))?;
        if is_on_drive(&target) {
            // Windows ignores case. The file name keeps its own, for the sake of `word`.
            let folder = target.rfind('/').unwrap_or(0);
            target[..folder].make_ascii_lowercase();
        }
        Some(Effect { action, target })
    }
}

/// Everything that a call does, each effect once, as far as its text shows.
pub fn effects(call: &Call, cwd: Option<&str>) -> Vec<Effect> {
    let place = Place::new(cwd, None);
    let (action, key) = match &*call.tool {
        "Read" => (Action::Read, "file_path"),
        "Grep" => (Action::Read, "path"),
        "NotebookRead" => (Action::Read, "notebook_path"),
        "Edit" | "MultiEdit" | "Write" => (Action::Change, "file_path"),
        "NotebookEdit" => (Action::Change, "notebook_path"),
        "WebFetch" => (Action::Fetch, "url"),
        _ => {
            let mut seen = foldhash::HashSet::default();
            let parts =
                Line::of(call).map(|line| of_each_command(&line, &place, 0)).unwrap_or_default();
            return parts
                .into_iter()
                .flatten()
                .filter(|effect| seen.insert(effect.clone()))
                .collect();
        }
    };
    call.text(key).and_then(|target| Effect::new(action, target, &place)).into_iter().collect()
}

/// The effects of each of the line's commands. `shells` counts those already opened to reach it.
pub(super) fn of_each_command(line: &Line, start: &Place, shells: usize) -> Vec<Vec<Effect>> {
    let (mut all, mut room) = (Vec::with_capacity(line.commands.len()), MAX_EFFECTS);
    for (at, (command, place)) in line.commands.iter().zip(line.places(start)).enumerate() {
        // After an unknown `cd`, a relative path equals no absolute one.
        let place = place.unwrap_or_else(|| Place { cwd: "".into(), ..start.clone() });
        let mut finder = Finder { place, shells, room, found: Vec::new() };
        finder.command(
            command,
            at.checked_sub(1).filter(|_| command.piped).map(|at| &line.commands[at]),
        );
        // The splitter parts `[IO.File]::Delete('a')` at its parentheses.
        if command
            .words
            .last()
            .is_some_and(|word| word.text.starts_with('[') && word.text.contains("]::"))
        {
            let statement = line
                .source
                .get(command.span.start..)
                .and_then(|rest| rest.split_inclusive([')', '[']).nth(1));
            finder.code(statement.unwrap_or_default());
        }
        room = room.saturating_sub(finder.found.len());
        all.push(finder.found);
    }
    all
}

/// The command line that a shell is given to run.
pub(super) fn inner_line(command: &Command) -> Option<(Dialect, String)> {
    let (program, arguments) = innermost(&command.words)?;
    let joined =
        |words: &[Word]| words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ");
    let after = |options: &str| {
        let at = arguments.iter().position(|word| among(&word.text.to_lowercase(), options))?;
        Some(&arguments[at + 1..])
    };
    match program {
        "eval" => Some((Dialect::Bash, joined(arguments))),
        "sh" | "bash" | "zsh" | "dash" => {
            let script =
                after("-c -lc -ec -ic").and_then(<[Word]>::first).map(|word| word.text.clone());
            Some((Dialect::Bash, script.or_else(|| command.input.clone())?))
        }
        "powershell" | "pwsh" | "cmd" => {
            Some((Dialect::PowerShell, joined(after("-command -c /c //c")?)))
        }
        _ => None,
    }
}

pub fn is_interpreter(program: &str) -> bool {
    among(
        program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
        "python py node bun deno ruby perl php",
    )
}

struct Finder {
    place: Place,
    shells: usize,
    room: usize,
    found: Vec<Effect>,
}

impl Finder {
    fn add(&mut self, action: Action, target: &str) {
        if self.found.len() < self.room {
            self.found.extend(Effect::new(action, target, &self.place));
        }
    }

    fn add_word(&mut self, action: Action, word: &Word) {
        if !word.unknown {
            self.add(action, &word.text);
        }
    }

    fn command(&mut self, command: &Command, feeder: Option<&Command>) {
        for redirect in &command.redirects {
            self.add_word(
                if redirect.writes { Action::Change } else { Action::Read },
                &redirect.target,
            );
        }
        if let Some((dialect, source)) = inner_line(command) {
            return self.shell(dialect, &source);
        }
        let Some((program, arguments)) = innermost(&command.words) else { return };
        let (program, arguments) = match (program, arguments) {
            ("npx" | "bunx", [tool, arguments @ ..]) => (&*tool.text, arguments),
            direct => direct,
        };
        let files = files(program, arguments);
        for &(how, word) in &files {
            match how {
                Use::Inspect => {}
                Use::Read => self.add_word(Action::Read, word),
                Use::Change => self.add_word(Action::Change, word),
                Use::Delete => self.add_word(Action::Delete, word),
            }
        }
        match program {
            "find" => {
                let runs = values(arguments, "-exec -execdir").next().map(|word| &*word.text);
                self.found_files(
                    if has_option(arguments, "-delete") { Some("rm") } else { runs },
                    arguments,
                );
            }
            "dd" => {
                for (key, path) in arguments.iter().filter_map(|word| word.text.split_once('=')) {
                    match key {
                        "if" => self.add(Action::Read, path),
                        "of" => self.add(Action::Change, path),
                        _ => {}
                    }
                }
            }
            "git" => {
                if let Some(("clean", rest)) =
                    git_subcommand(arguments).filter(|_| !has_option(arguments, "-n --dry-run"))
                {
                    operands(rest, "-e")
                        .into_iter()
                        .for_each(|path| self.add_word(Action::Delete, path));
                }
                if let Some(("show", [.., object])) = git_subcommand(arguments)
                    && let Some((_, path)) =
                        object.text.split_once(':').filter(|_| !object.text.starts_with('-'))
                {
                    self.add(Action::Read, path);
                }
            }
            _ if among(program, FETCHERS) => self.fetch(arguments),
            _ if command.words[0].text == "xargs" && files.is_empty() => {
                if let Some(("find", arguments)) =
                    feeder.and_then(|feeder| innermost(&feeder.words))
                {
                    self.found_files(Some(program), arguments);
                }
            }
            // `uv run python -c …` has its interpreter among the arguments.
            _ if is_interpreter(program)
                || arguments.iter().take(3).any(|word| is_interpreter(&word.text)) =>
            {
                let inline = values(arguments, "-c -e -p -r --eval eval").map(|word| &*word.text);
                inline.chain(command.input.as_deref()).for_each(|code| self.code(code));
            }
            _ => {}
        }
    }

    /// What `program` does to the files that `find` lists, taken to be `FOLDER/NAME`.
    fn found_files(&mut self, program: Option<&str>, find: &[Word]) {
        let action = match program {
            Some("rm" | "rmdir" | "unlink" | "shred") => Action::Delete,
            Some("cat" | "head" | "tail") => Action::Read,
            _ => return,
        };
        let mut names: Vec<_> = values(find, "-name -iname").map(|word| &*word.text).collect();
        if names.is_empty() {
            names.push("");
        }
        let folders = files("find", find);
        // Each name in each folder is a target, so both are bounded.
        for (_, folder) in folders.into_iter().filter(|(_, folder)| !folder.unknown).take(8) {
            names
                .iter()
                .take(8)
                .for_each(|name| self.add(action, &format!("{}/{name}", folder.text)));
        }
    }

    fn fetch(&mut self, arguments: &[Word]) {
        let is_url = |text: &str| {
            text.contains("://") || text.starts_with("localhost") || text.contains('.')
        };
        let candidates = operands(arguments, FETCH_OPTIONS);
        let with_scheme = candidates.iter().any(|word| word.text.contains("://"));
        for url in candidates
            .into_iter()
            .filter(|word| is_url(&word.text) && word.text.contains("://") == with_scheme)
        {
            self.add_word(Action::Fetch, url);
        }
    }

    fn code(&mut self, code: &str) {
        for mention in mentions(code) {
            match mention {
                Mention::Target(action, target) => self.add(action, target),
                Mention::Shell(source) => self.shell(Dialect::Bash, source),
            }
        }
    }

    fn shell(&mut self, dialect: Dialect, source: &str) {
        if self.shells < MAX_SHELLS && self.found.len() < self.room {
            let line = Line::parse(dialect, source);
            self.found
                .extend(of_each_command(&line, &self.place, self.shells + 1).into_iter().flatten());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(tool: &str, subject: &str, cwd: &str) -> String {
        let effects = effects(&Call::from_subject(tool, subject), Some(cwd));
        effects
            .iter()
            .map(|effect| format!("{:?} {}", effect.action, effect.target))
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn bash_targets_are_found_wherever_they_hide() {
        for (command, expected) in [
            ("cd lib && sudo rm -f ./a 2>/dev/null", "Delete /srv/lib/a"),
            ("(cd lib; touch a); touch b", "Change /srv/lib/a, Change /srv/b"),
            ("grep -m 1 key a | sort > b", "Read /srv/a, Change /srv/b"),
            ("sed -i.bak -e s/x/y/ a", "Change /srv/a"),
            ("find lib -name '*.o' | xargs rm", "Delete /srv/lib/*.o"),
            ("bash -c \"sh -c 'cat a'\"", "Read /srv/a"),
            ("node -e \"require('fs').unlinkSync('a')\"", "Delete /srv/a"),
            (
                "python3 - <<'END'\np = 'a'\ns = open(p).read()\nopen(p, 'w').write(s)\nEND",
                "Read /srv/a, Change /srv/a",
            ),
            (
                "python3 -c \"Path('a').unlink(); names.remove('b'); os.system('cat c')\"",
                "Delete /srv/a, Read /srv/c",
            ),
            (
                "curl -sS -H 'Accept: a/b.c' -o page.html HTTPS://Docs.test:443/x/#top",
                "Fetch docs.test/x",
            ),
            ("ls -l a; stat a; test -f a; wc -l a; echo rm a; rm $a", ""),
        ] {
            assert_eq!(described("Bash", command, "/srv"), expected, "{command}");
        }
    }

    #[test]
    fn windows_spellings_agree() {
        for (tool, command) in [
            ("PowerShell", r"Remove-Item -LiteralPath .\Out\A.txt -Force -ErrorAction Stop"),
            ("PowerShell", r"[System.IO.File]::Delete('C:\SRV\out\A.txt')"),
            ("Bash", "rm /c/srv/Out/A.txt"),
            ("Bash", r#"cmd /c "del Out\A.txt""#),
        ] {
            assert_eq!(described(tool, command, r"C:\srv"), "Delete /c/srv/out/A.txt", "{command}");
        }
    }

    #[test]
    fn the_word_survives_quoting() {
        let word =
            |action, target: &str| Effect { action, target: target.into() }.word().to_owned();
        assert_eq!(word(Action::Read, "/srv/my notes.txt"), "notes.txt");
        assert_eq!(word(Action::Fetch, "docs.test:8080/a/b"), "docs.test");
    }
}
