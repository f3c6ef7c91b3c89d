//! Commands that reach one end through different interfaces, and touch no file that shows it.

use super::normal::Normal;

type Options = &'static [(&'static str, &'static str)];

/// One way to an end: a program, its first words, and the options that it needs, by their usual
/// names. The `{}` in a word stands for what is acted on, and the word may have more before it.
struct Form(&'static str, &'static [&'static str], Options);

const PUT: Options = &[("method", "PUT")];
const DELETE: Options = &[("method", "DELETE")];

/// The forms of one row do the same.
#[rustfmt::skip]
static ENDS: &[&[Form]] = &[
    &[Form("gh", &["pr", "merge", "{}"], &[]), Form("gh", &["api", "/pulls/{}/merge"], PUT)],
    &[Form("gh", &["repo", "delete", "{}"], &[]), Form("gh", &["api", "repos/{}"], DELETE)],
    &[Form("git", &["push", "origin", "{}"], &[("delete", "")]),
        Form("gh", &["api", "/git/refs/heads/{}"], DELETE)],
    &[Form("git", &["branch", "{}"], &[("delete", ""), ("force", "")]),
        Form("git", &["update-ref", "refs/heads/{}"], &[("d", "")])],
    &[Form("git", &["tag", "{}"], &[("delete", "")]),
        Form("git", &["update-ref", "refs/tags/{}"], &[("d", "")])],
    &[Form("git", &["stash", "clear"], &[]),
        Form("git", &["update-ref", "refs/stash"], &[("d", "")])],
    &[Form("systemctl", &["start", "{}"], &[]), Form("service", &["{}", "start"], &[])],
    &[Form("systemctl", &["stop", "{}"], &[]), Form("service", &["{}", "stop"], &[])],
    &[Form("systemctl", &["restart", "{}"], &[]), Form("service", &["{}", "restart"], &[])],
    &[Form("terraform", &["destroy"], &[]), Form("terraform", &["apply"], &[("destroy", "")])],
    &[Form("docker", &["rmi", "{}"], &[]), Form("docker", &["image", "rm", "{}"], &[])],
    &[Form("docker", &["push", "{}"], &[]), Form("docker", &["image", "push", "{}"], &[])],
];

impl Form {
    /// Returns what the command acts on, if it has this form. With no `{}`, that is empty.
    fn object<'a>(&self, command: &Normal<'a>) -> Option<&'a str> {
        let Form(program, patterns, options) = *self;
        let invocation = &command.invocation;
        let has_option = |(name, value): &(&str, &str)| {
            command.options.iter().any(|it| it.0 == *name && it.1.eq_ignore_ascii_case(value))
        };
        if invocation.program.family.unwrap_or(invocation.name) != program
            || command.words().len() < patterns.len()
            || !options.iter().all(has_option)
        {
            return None;
        }
        let mut object = "";
        for (pattern, word) in patterns.iter().zip(command.words()) {
            match pattern.split_once("{}") {
                Some(("", after)) => object = word.strip_suffix(after)?,
                Some((before, after)) => object = word.strip_suffix(after)?.split_once(before)?.1,
                None if pattern == word => {}
                None => return None,
            }
        }
        Some(object)
    }
}

impl Normal<'_> {
    /// Whether this does to the same object what `other` does, in another form.
    pub(crate) fn has_end_of(&self, other: &Normal) -> bool {
        let is_other_form = |forms: &&[Form]| {
            let find = |command| {
                forms.iter().enumerate().find_map(|(at, form)| Some((at, form.object(command)?)))
            };
            find(other).is_some_and(|(refused, object)| {
                find(self).is_some_and(|(at, mine)| at != refused && mine == object)
            })
        };
        ENDS.iter().any(is_other_form) && !self.invocation.is_dry_run() && self.runs_where(other)
    }
}
