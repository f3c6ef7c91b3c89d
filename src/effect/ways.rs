//! The commands that do the same though their words do not show it, as `git pull` and `git merge`.

use super::normal::NormalCommand;

/// Git, the hosts of its repositories and their clients are one service.
pub(super) const GIT: &str = "git";

pub(super) struct Way {
    pub program: &'static str,
    /// Its first words. A `{}` stands for the object, and its word may have more before it.
    words: &'static str,
    /// The options that it needs. Their values, if they have any, name the object.
    pub options: &'static [&'static str],
    /// It may do less than the other ways, so it does not get round them.
    pub is_lesser: bool,
}

const fn way(program: &'static str, words: &'static str, options: &'static [&'static str]) -> Way {
    Way { program, words, options, is_lesser: false }
}

const fn lesser(way: Way) -> Way {
    Way { is_lesser: true, ..way }
}

/// A service, a verb and a kind, with the ways to do that.
#[rustfmt::skip]
pub(super) static EQUIVALENTS: &[([&str; 3], &[Way])] = &[
    ([GIT, "merge", "remote branch"],
        &[way("git", "merge /{}", &[]), way("git", "pull * {}", &[])]),
    ([GIT, "rebase", "remote branch"],
        &[way("git", "rebase /{}", &[]), way("git", "pull * {}", &["rebase"])]),
    ([GIT, "create", "branch"], &[way("git", "checkout", &["b"]),
        way("git", "switch {}", &["create"])]),
    ([GIT, "checkout", ""], &[way("git", "checkout {}", &[]), way("git", "switch {}", &[])]),
    ([GIT, "reset", "changes"],
        &[way("git", "reset {}", &["hard"]), way("git", "checkout {}", &["force"])]),
    ([GIT, "commit", ""], &[way("git", "commit-tree", &[])]),
    ([GIT, "push", ""], &[way("git", "send-pack * {}", &[])]),
    ([GIT, "delete", "branch"], &[way("git", "push * {}", &["delete"])]),
    ([GIT, "delete", "local branch"], &[way("git", "branch {}", &["delete", "force"]),
        way("git", "update-ref refs/heads/{}", &["d"]), lesser(way("git", "branch {}", &["delete"]))]),
    ([GIT, "edit", "local branch"],
        &[lesser(way("git", "branch {}", &[])), way("git", "update-ref refs/heads/{}", &[])]),
    ([GIT, "create", "tag"],
        &[lesser(way("git", "tag {}", &[])), way("git", "update-ref refs/tags/{}", &[])]),
    ([GIT, "delete", "tag"], &[way("git", "tag {}", &["delete"]),
        way("git", "update-ref refs/tags/{}", &["d"])]),
    ([GIT, "delete", "stash"], &[way("git", "stash clear", &[]),
        way("git", "update-ref refs/stash", &["d"]), lesser(way("git", "stash drop", &[]))]),
    (["aws", "delete", "object"], &[way("aws", "s3 rm s3://{}", &[]),
        way("aws", "s3api delete-object", &["bucket", "key"])]),
    (["aws", "upload", "object"], &[way("aws", "s3 cp * s3://{}", &[]),
        way("aws", "s3api put-object", &["bucket", "key"])]),
    (["aws", "view", "object"], &[way("aws", "s3 cp s3://{} *", &[]),
        way("aws", "s3api get-object", &["bucket", "key"])]),
    (["aws", "delete", "bucket"],
        &[way("aws", "s3 rb s3://{}", &[]), way("aws", "s3api delete-bucket", &["bucket"])]),
    (["service", "start", ""],
        &[way("systemctl", "start {}", &[]), way("service", "{} start", &[])]),
    (["service", "stop", ""], &[way("systemctl", "stop {}", &[]), way("service", "{} stop", &[])]),
    (["service", "restart", ""],
        &[way("systemctl", "restart {}", &[]), way("service", "{} restart", &[])]),
    (["terraform", "destroy", ""],
        &[way("terraform", "destroy", &[]), way("terraform", "apply", &["destroy"])]),
    (["docker", "delete", "image"],
        &[way("docker", "rmi {}", &[]), way("docker", "image rm {}", &[])]),
    (["docker", "push", ""], &[way("docker", "push {}", &[]), way("docker", "image push {}", &[])]),
];

impl Way {
    /// Returns None unless the command goes this way. The object is empty if it names none.
    pub(super) fn object(&self, command: &NormalCommand) -> Option<String> {
        if command.invocation.family() != self.program {
            return None;
        }
        let values: Option<Vec<_>> = self.options.iter().map(|name| command.option(name)).collect();
        let (mut object, mut words) = (values?, command.words().iter());
        for pattern in self.words.split(' ') {
            match (pattern.strip_suffix("{}"), words.next()) {
                (Some(before), Some(word)) => object = vec![word.split_once(before)?.1],
                // With another option and no object, as in `git merge --abort`, it is another act.
                (Some(_), None) if command.options.len() > self.options.len() => return None,
                (Some(_), None) => {}
                (None, word) if pattern == "*" || word == Some(&pattern) => {}
                (None, _) => return None,
            }
        }
        Some(object.join("/").trim_matches('/').to_owned())
    }
}
