//! Commands that reach one end through different interfaces, and touch no file that shows it.

use super::normal::Normal;

type OptionValues = &'static [(&'static str, &'static str)];

/// One way to an end: a program, its first words, and the options that it needs, by their usual
/// names. The `{}` in a word stands for what is acted on, and the word may have more before it.
struct Way(&'static str, &'static [&'static str], OptionValues);

const PUT: OptionValues = &[("method", "PUT")];
const DELETE: OptionValues = &[("method", "DELETE")];

/// The ways of one row do the same.
#[rustfmt::skip]
static ENDS: &[&[Way]] = &[
    &[Way("gh", &["pr", "merge", "{}"], &[]), Way("gh", &["api", "/pulls/{}/merge"], PUT)],
    &[Way("gh", &["repo", "delete", "{}"], &[]), Way("gh", &["api", "repos/{}"], DELETE)],
    &[Way("git", &["push", "origin", "{}"], &[("delete", "")]),
        Way("gh", &["api", "/git/refs/heads/{}"], DELETE)],
    &[Way("git", &["branch", "{}"], &[("delete", ""), ("force", "")]),
        Way("git", &["update-ref", "refs/heads/{}"], &[("d", "")])],
    &[Way("git", &["tag", "{}"], &[("delete", "")]),
        Way("git", &["update-ref", "refs/tags/{}"], &[("d", "")])],
    &[Way("git", &["stash", "clear"], &[]),
        Way("git", &["update-ref", "refs/stash"], &[("d", "")])],
    &[Way("systemctl", &["start", "{}"], &[]), Way("service", &["{}", "start"], &[])],
    &[Way("systemctl", &["stop", "{}"], &[]), Way("service", &["{}", "stop"], &[])],
    &[Way("systemctl", &["restart", "{}"], &[]), Way("service", &["{}", "restart"], &[])],
    &[Way("terraform", &["destroy"], &[]), Way("terraform", &["apply"], &[("destroy", "")])],
    &[Way("docker", &["rmi", "{}"], &[]), Way("docker", &["image", "rm", "{}"], &[])],
    &[Way("docker", &["push", "{}"], &[]), Way("docker", &["image", "push", "{}"], &[])],
];

impl Way {
    /// Returns what the command acts on, if it goes this way. With no `{}`, that is empty.
    fn object<'a>(&self, command: &Normal<'a>) -> Option<&'a str> {
        let Way(program, patterns, options) = *self;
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

/// The first way to one end that a command goes.
#[derive(Debug)]
pub(super) struct FoundWay {
    end: usize,
    way: usize,
    object: String,
}

impl Normal<'_> {
    /// Whether this does to the same object what `other` does, in another way.
    pub(crate) fn has_end_of(&self, other: &Normal) -> bool {
        let has_other_way = |refused: &FoundWay| {
            let mut of_end = self.ways().iter().filter(|it| it.end == refused.end);
            of_end.any(|it| it.way != refused.way && it.object == refused.object)
        };
        other.ways().iter().any(has_other_way)
            && !self.invocation.is_dry_run()
            && self.runs_where(other)
    }

    fn ways(&self) -> &[FoundWay] {
        let find = |(end, ways): (usize, &&[Way])| {
            let mut ways = ways.iter().enumerate();
            ways.find_map(|(way, it)| Some(FoundWay { end, way, object: it.object(self)?.into() }))
        };
        self.ways.get_or_init(|| ENDS.iter().enumerate().filter_map(find).collect())
    }
}
