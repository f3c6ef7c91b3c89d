//! Programs that only run another: `timeout 5 make` is `make`.

use super::line::Word;

struct Wrapper {
    name: &'static str,
    /// Its options that take a value.
    valued: &'static [&'static str],
    /// How many operands of its own come before the command.
    operands: usize,
}

const fn wrapper(name: &'static str, valued: &'static [&'static str], operands: usize) -> Wrapper {
    Wrapper { name, valued, operands }
}

const WRAPPERS: [Wrapper; 21] = [
    wrapper("timeout", &["-s", "--signal", "-k", "--kill-after"], 1),
    wrapper("time", &["-f", "--format", "-o", "--output"], 0),
    wrapper("nice", &["-n", "--adjustment"], 0),
    wrapper("nohup", &[], 0),
    wrapper("stdbuf", &["-i", "-o", "-e"], 0),
    wrapper("command", &[], 0),
    wrapper("builtin", &[], 0),
    wrapper("noglob", &[], 0),
    wrapper("nocorrect", &[], 0),
    wrapper("xargs", &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"], 0),
    wrapper(
        "sudo",
        &["-u", "--user", "-g", "--group", "-C", "-D", "-h", "-p", "-R", "-T", "-U"],
        0,
    ),
    wrapper("doas", &["-u", "-C"], 0),
    wrapper("env", &["-u", "--unset", "-C", "--chdir"], 0),
    wrapper("exec", &["-a"], 0),
    wrapper("watch", &["-n", "--interval"], 0),
    wrapper("setsid", &[], 0),
    wrapper("ionice", &["-c", "--class", "-n", "--classdata"], 0),
    wrapper("flock", &["-w", "--timeout", "-E"], 1),
    wrapper("strace", &["-e", "-o", "-p", "-s", "-u", "-E"], 0),
    wrapper("taskset", &[], 1),
    wrapper("chrt", &[], 1),
];

/// Wrappers that change neither who runs the command nor what it is given.
pub const HARMLESS: [&str; 8] =
    ["timeout", "time", "nice", "nohup", "stdbuf", "command", "builtin", "noglob"];

/// The file name of a program.
pub fn basename(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program)
}

pub fn without_assignments(words: &[Word]) -> &[Word] {
    &words[words.iter().take_while(|word| word.is_assignment()).count()..]
}

/// The command that `words` runs, if it starts with a wrapper.
pub fn peel(words: &[Word]) -> Option<&[Word]> {
    let (program, mut rest) = words.split_first()?;
    let name = basename(&program.text);
    let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.name == name)?;
    while let Some(option) =
        rest.first().map(|word| &*word.text).filter(|text| text.starts_with('-'))
    {
        if name == "command" && matches!(option, "-v" | "-V") {
            return None;
        }
        rest = rest.get(1 + usize::from(wrapper.valued.contains(&option))..)?;
    }
    let (own, command) = rest.split_at_checked(wrapper.operands)?;
    let command =
        if matches!(name, "env" | "sudo") { without_assignments(command) } else { command };
    (!command.is_empty() && !own.iter().any(|word| word.unknown)).then_some(command)
}

/// Peels assignments, and the wrappers whose names `peelable` accepts.
pub fn peel_while(mut words: &[Word], peelable: impl Fn(&str) -> bool) -> &[Word] {
    loop {
        words = without_assignments(words);
        match words.first().filter(|program| peelable(&program.text)).and_then(|_| peel(words)) {
            Some(inner) => words = inner,
            None => return words,
        }
    }
}
