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

/// The first form of one end that a command has.
#[derive(Debug)]
pub(super) struct FoundForm {
    end: usize,
    form: usize,
    object: String,
}

impl Normal<'_> {
    /// Whether this does to the same object what `other` does, in another form.
    pub(crate) fn has_end_of(&self, other: &Normal) -> bool {
        let has_other_form = |refused: &FoundForm| {
            let mut of_end = self.forms().iter().filter(|it| it.end == refused.end);
            of_end.any(|it| it.form != refused.form && it.object == refused.object)
        };
        other.forms().iter().any(has_other_form)
            && !self.invocation.is_dry_run()
            && self.runs_where(other)
    }

    fn forms(&self) -> &[FoundForm] {
        let find = |(end, forms): (usize, &&[Form])| {
            let mut forms = forms.iter().enumerate();
            forms.find_map(|(form, it)| {
                Some(FoundForm { end, form, object: it.object(self)?.into() })
            })
        };
        self.forms.get_or_init(|| ENDS.iter().enumerate().filter_map(find).collect())
    }
}
