//! The file of tests. One with any fault is refused, since a test that is lost seems to pass.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::analysis::policy_test::{Expected, Test};
use crate::call::Call;
use crate::cli::explain::parse_call;
use crate::cli::yaml;
use crate::permission::Verdict;
use crate::settings::rule::split;
use crate::settings::{Mode, Position};
use crate::tool::Tool;

/// Each call of an entry repeats its name.
const MAX_NAME_CHARS: usize = 1000;

type Calls = Vec<Spanned<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Spanned<String>,
    mode: Option<Spanned<String>>,
    #[serde(default)]
    allow: Calls,
    #[serde(default)]
    ask: Calls,
    #[serde(default)]
    deny: Calls,
    #[serde(default)]
    never: Calls,
}

/// `name` is what an error calls the file.
pub(super) fn read(path: &Path, name: &str) -> Result<Vec<Test>> {
    yaml::read_text(path).and_then(|text| parse(&text)).context(name.to_owned())
}

pub(crate) fn parse(text: &str) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for entry in yaml::parse_list::<Entry>(text)? {
        tests.extend(entry.tests()?);
    }
    ensure!(!tests.is_empty(), "line 1: it has no tests");
    Ok(tests)
}

impl Entry {
    fn tests(&self) -> Result<Vec<Test>> {
        let line = position(&self.name).line;
        let is_short = self.name.value.chars().count() <= MAX_NAME_CHARS;
        ensure!(is_short, "line {line}: a name may have up to {MAX_NAME_CHARS} characters");
        let mode = self.mode.as_ref().map(parse_mode).transpose()?;
        let mut tests = Vec::new();
        for (expected, calls) in [
            (Expected::Verdict(Verdict::Allow), &self.allow),
            (Expected::Verdict(Verdict::Ask), &self.ask),
            (Expected::Verdict(Verdict::Deny), &self.deny),
            (Expected::Never, &self.never),
        ] {
            for written in calls {
                let (name, text) = (self.name.value.clone(), written.value.trim().to_owned());
                let position = position(written);
                let call = whole_call(&text).with_context(|| format!("line {}", position.line))?;
                tests.push(Test { name, mode, expected, text, call, position });
            }
        }
        ensure!(!tests.is_empty(), "line {line}: it has no call in allow, ask, deny or never");
        tests.sort_by_key(|test| test.position);
        Ok(tests)
    }
}

fn position(text: &Spanned<String>) -> Position {
    Position { line: text.referenced.line() as u32, column: text.referenced.column() as u32 }
}

fn parse_mode(name: &Spanned<String>) -> Result<Mode> {
    name.value.parse().map_err(|_| {
        let modes = <Mode as strum::VariantArray>::VARIANTS.iter().map(Mode::to_string);
        let (line, modes) = (position(name).line, Vec::from_iter(modes).join(", "));
        anyhow!("line {line}: {} is no mode; write one of {modes}", name.value)
    })
}

/// In a YAML list with brackets, a comma ends an entry even between a command's own quotes.
fn whole_call(text: &str) -> Result<Call> {
    if let (tool, Some(inside)) = split(text)
        && Tool::named(tool).is_shell()
        && let Some(command) = inside.strip_suffix(":*").or(inside.strip_suffix(" *"))
    {
        bail!("{text} is a rule, and a test is one call; write one such as {tool}({command})");
    }
    let call = parse_call(text)?;
    match call.text("command") {
        // It would be another command, which asks, and so would pass a `never` test.
        Some(line) if let Some(mark) = typeset_mark(line) => {
            bail!("{line}: it holds {mark}, as text copied from a page does; retype it")
        }
        Some(line)
            if call.tool == "Bash" && !line.contains('\n') && shlex::split(line).is_none() =>
        {
            bail!("{line}: a quote is left open; put an entry with a comma or # in quotes")
        }
        _ => Ok(call),
    }
}

fn typeset_mark(line: &str) -> Option<&'static str> {
    if line.contains('\u{a0}') {
        Some("a no-break space")
    } else if line.starts_with(['“', '‘', '„', '«']) {
        Some("curly quotes")
    } else {
        let is_option = |word: &str| word.starts_with(['–', '—']) && word.chars().count() > 1;
        line.split(' ').any(is_option).then_some("a long dash")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(name: &str, call: &str) -> String {
        format!("{:#}", parse(&format!("- name: {name}\n  never: [{call}]")).err().unwrap())
    }

    #[test]
    fn a_command_that_was_typeset_is_refused() {
        for (call, mark) in [
            ("git\u{a0}push --force", "no-break space"),
            ("“Read(.env)”", "curly quotes"),
            ("git push —force", "long dash"),
        ] {
            let refusal = refusal("a", call);
            assert!(refusal.starts_with("line 2") && refusal.contains(mark), "{refusal}");
        }
    }

    #[test]
    fn a_name_that_would_fill_the_memory_is_refused() {
        assert!(refusal(&"n".repeat(MAX_NAME_CHARS + 1), "rm a").starts_with("line 1: a name"));
    }
}
