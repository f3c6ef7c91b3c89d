//! Programs that the client takes for read-only when they are given certain options only.
//! The rows come from asking client 2.1.358 about each option, so one not tried is missing.

use AllowedOperands::{Any, Format, Globs, Log, Nothing, OneFlag, WhenListing};

/// What may follow the options.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AllowedOperands {
    Nothing,
    /// It takes one of its flags and nothing else, as it would otherwise run code.
    OneFlag,
    /// Any words but globs may follow.
    Any,
    Globs,
    /// A name would create something, unless an option asks for a list.
    WhenListing,
    /// Only `+FORMAT` may follow.
    Format,
    /// Any word may follow but `expire` and `delete`.
    Log,
}

pub(crate) struct Usage {
    pub programs: WordList,
    pub subcommand: WordList,
    pub operands: AllowedOperands,
    pub flags: WordList,
    /// The options that take a value.
    pub valued: WordList,
}

type WordList = &'static [&'static str];

const fn usage(
    programs: WordList,
    subcommand: WordList,
    operands: AllowedOperands,
    flags: WordList,
    valued: WordList,
) -> Usage {
    Usage { programs, subcommand, operands, flags, valued }
}

#[rustfmt::skip]
pub(crate) static USAGES: &[Usage] = &[
    usage(
        &["grep", "egrep", "fgrep"], &[], Globs,
        &[
            "-F", "-G", "-E", "-P", "-i", "-v", "-w", "-x", "-c", "-L", "-l", "-o", "-q", "-s",
            "-b", "-H", "-h", "-n", "-T", "-Z", "-a", "-I", "-r", "-R", "-U", "--fixed-strings",
            "--extended-regexp", "--ignore-case", "--invert-match", "--word-regexp", "--count",
            "--files-with-matches", "--files-without-match", "--only-matching", "--quiet",
            "--no-filename", "--with-filename", "--line-number", "--null", "--no-group-separator",
            "--text", "--recursive", "--line-buffered", "-z",
        ],
        &[
            "-e", "-f", "-m", "-A", "-B", "-C", "--regexp", "--max-count", "--after-context",
            "--before-context", "--context", "--binary-files", "--exclude", "--exclude-dir",
            "--include", "--color",
        ],
    ),
    usage(
        &["git"], &["log"], Any,
        &[
            "--oneline", "--graph", "--decorate", "--no-decorate", "--relative-date", "--all",
            "--branches", "--tags", "--remotes", "--stat", "--numstat", "--shortstat",
            "--name-only", "--name-status", "--color", "--no-color", "--patch", "-p", "--no-patch",
            "--no-ext-diff", "-s", "--abbrev-commit", "--full-history", "--dense", "--sparse",
            "--simplify-merges", "--ancestry-path", "--source", "--first-parent", "--merges",
            "--no-merges", "--reverse", "--walk-reflogs", "--follow", "--no-walk", "--left-right",
            "--cherry-mark", "--cherry-pick", "--boundary", "--topo-order", "--date-order",
            "--pickaxe-regex", "--pickaxe-all",
        ],
        &[
            "--date", "--since", "--after", "--until", "--before", "--max-count", "-n", "--author",
            "--committer", "--grep", "--skip", "--diff-filter", "-S", "-G", "--pretty", "--format",
        ],
    ),
    usage(
        &["git"], &["show"], Any,
        &[
            "--oneline", "--decorate", "--stat", "--numstat", "--shortstat", "--name-only",
            "--name-status", "--color", "--no-color", "--patch", "-p", "--no-patch",
            "--no-ext-diff", "-s", "--abbrev-commit", "--word-diff", "--color-words",
            "--first-parent", "--raw", "-m", "--quiet",
        ],
        &["--date", "--diff-filter", "--pretty", "--format"],
    ),
    usage(
        &["git"], &["diff"], Any,
        &[
            "--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--color",
            "--no-color", "--dirstat", "--summary", "--patch-with-stat", "--word-diff",
            "--color-words", "--no-renames", "--check", "--full-index", "--binary",
            "--find-renames", "--find-copies", "--histogram", "--patience", "--minimal",
            "--ignore-space-at-eol", "--ignore-space-change", "--ignore-all-space",
            "--ignore-blank-lines", "--function-context", "--exit-code", "--quiet", "--cached",
            "--staged", "--no-index", "-p", "-u", "-s", "-M", "-C", "-B", "-R", "--no-ext-diff",
        ],
        &["--abbrev", "--diff-algorithm", "--diff-filter", "-S", "-G"],
    ),
    usage(
        &["git"], &["status"], Any,
        &[
            "--short", "-s", "--branch", "-b", "--porcelain", "--long", "--verbose", "-v",
            "--ignored", "--no-renames", "--ahead-behind",
        ],
        &["--ignore-submodules", "--untracked-files"],
    ),
    usage(
        &["git"], &["branch"], WhenListing,
        &[
            "-l", "--list", "-a", "--all", "-r", "--remotes", "-v", "--verbose", "--no-color",
            "--color", "--show-current", "--merged", "--no-merged", "-i",
        ],
        &["--contains", "--no-contains", "--points-at", "--sort"],
    ),
    usage(
        &["git"], &["tag"], WhenListing,
        &["-l", "--list", "-i"],
        &[
            "-n", "--no-contains", "--merged", "--no-merged", "--sort", "--contains", "--points-at",
        ],
    ),
    usage(
        &["git"], &["blame"], Any,
        &[
            "-p", "--porcelain", "--line-porcelain", "-w", "-M", "-C", "-s", "-e", "-l", "-n", "-f",
            "-t", "--show-email",
        ],
        &["-L", "--date"],
    ),
    usage(
        &["git"], &["grep"], Any,
        &[
            "-E", "-F", "-P", "-i", "-v", "-w", "-n", "-c", "-l", "-L", "-h", "-H", "-o",
            "--cached", "--untracked", "-q", "--line-number", "--and", "--heading",
        ],
        &["-e", "-A", "-B", "-C"],
    ),
    usage(
        &["git"], &["rev-parse"], Any,
        &[
            "--verify", "--symbolic", "--symbolic-full-name", "--show-cdup", "--show-prefix",
            "--git-dir", "--is-inside-work-tree", "--is-bare-repository", "--is-shallow-repository",
            "--absolute-git-dir", "--abbrev-ref", "--show-toplevel", "--git-common-dir",
        ],
        &["--short"],
    ),
    usage(
        &["git"], &["rev-list"], Any,
        &[
            "--all", "--count", "--reverse", "--first-parent", "--merges", "--no-merges",
            "--oneline",
        ],
        &["--max-count", "-n", "--since", "--max-parents", "--author"],
    ),
    usage(
        &["git"], &["ls-files"], Any,
        &[
            "--cached", "-c", "--deleted", "-d", "--modified", "-m", "--others", "-o", "--ignored",
            "-i", "--stage", "-s", "--unmerged", "-u", "--directory", "--eol", "--full-name", "-z",
            "-t", "-v", "--exclude-standard", "--error-unmatch",
        ],
        &["--exclude", "-x"],
    ),
    usage(
        &["git"], &["describe"], Any,
        &["--tags", "--long", "--always", "--contains", "--exact-match", "--dirty"],
        &["--match", "--abbrev"],
    ),
    usage(
        &["git"], &["shortlog"], Any,
        &["-s", "-n", "-e", "--all", "--no-merges", "--summary", "--numbered"],
        &["--since"],
    ),
    usage(&["git"], &["cat-file"], Any, &["-s", "-e", "--batch-check", "-p", "-t"], &[]),
    usage(
        &["git"], &["for-each-ref"], Any,
        &[],
        &["--sort", "--count", "--contains", "--merged", "--format"],
    ),
    usage(
        &["git"], &["merge-base"], Any,
        &["--fork-point", "--all", "--octopus", "--is-ancestor"],
        &[],
    ),
    usage(&["git"], &["stash", "list"], Any, &["--oneline"], &["--date", "-n"]),
    usage(&["git"], &["stash", "show"], Any, &["--stat", "--name-only", "-p", "--patch"], &[]),
    usage(&["git"], &["reflog"], Log, &["--oneline", "--all"], &["--date", "-n", "--since"]),
    usage(&["git"], &["config", "--get"], Any, &["--global", "--local"], &[]),
    usage(&["git"], &["ls-remote"], Nothing, &["--tags", "--heads"], &[]),
    usage(&["git"], &["worktree", "list"], Nothing, &["--porcelain", "-v"], &[]),
    usage(&["git"], &["remote"], Nothing, &["-v", "--verbose"], &[]),
    usage(
        &["rg"], &[], Any,
        &[
            "-i", "-S", "-F", "-w", "-v", "-c", "-l", "-n", "-o", "-H", "-h", "-q", "-u", "-a",
            "-L", "--ignore-case", "--smart-case", "--fixed-strings", "--word-regexp",
            "--invert-match", "--count", "--files-with-matches", "--files-without-match",
            "--line-number", "--only-matching", "--heading", "--column", "--type-list", "--text",
            "--follow", "--json", "--stats", "--version", "--no-heading", "--hidden", "--no-ignore",
        ],
        &[
            "-e", "-f", "-A", "-B", "-C", "-g", "-t", "-T", "-m", "-d", "--regexp",
            "--after-context", "--before-context", "--context", "--glob", "--type", "--type-not",
            "--max-count", "--max-depth", "--color",
        ],
    ),
    usage(
        &["sort"], &[], Any,
        &[
            "-b", "-d", "-f", "-g", "-h", "-i", "-M", "-n", "-R", "-r", "-s", "-u", "-V", "-z",
            "-c", "-m", "--unique", "--reverse", "--numeric-sort",
        ],
        &["-k", "-t", "--key"],
    ),
    usage(
        &["fd", "fdfind"], &[], Any,
        &[
            "-H", "-I", "-s", "-i", "-g", "-F", "-a", "-L", "-p", "-0", "--hidden", "--no-ignore",
            "--glob",
        ],
        &["-d", "-t", "-e", "-E", "--type", "--extension", "--max-depth", "--exclude"],
    ),
    usage(
        &["tree"], &[], Any,
        &[
            "-a", "-d", "-f", "-i", "-s", "-h", "-p", "-F", "-C", "-n", "--dirsfirst", "--noreport",
            "--gitignore", "--prune", "--du", "-J",
        ],
        &["-L", "-P", "-I", "--charset"],
    ),
    usage(
        &["ps"], &[], Any,
        &["-e", "-A", "-a", "-f", "-l", "-w", "--forest", "--no-headers"],
        &["-p", "-u", "-U", "-C", "--sort"],
    ),
    usage(&["pgrep"], &[], Any, &["-f", "-l", "-a", "-x", "-c", "-i", "-n", "-o"], &["-u", "-P"]),
    usage(&["lsof"], &[], Any, &["-i", "-n", "-P", "-t", "-a", "-s"], &["-p", "-c", "-u", "-d"]),
    usage(
        &["docker"], &["ps"], Any,
        &["-a", "-q", "--all", "--no-trunc"],
        &["--filter", "-f", "--format"],
    ),
    usage(&["docker"], &["logs"], Any, &["-f", "-t"], &["--since", "-n", "--tail"]),
    usage(&["file"], &[], Any, &["-i", "-L", "--mime", "--mime-type", "-b"], &[]),
    usage(&["date"], &[], Format, &["-I", "-R", "--utc", "-u"], &["-r", "--date", "-d"]),
    usage(&["hostname"], &[], Nothing, &["-I", "-s", "-i", "-f"], &[]),
    usage(&["netstat"], &[], Any, &["-a", "-n", "-l", "-r"], &[]),
    usage(&["ss"], &[], Any, &["-a", "-u", "-x", "-s", "-t", "-l", "-n", "-p"], &[]),
    usage(&["base64"], &[], Any, &["--decode", "-D", "-d"], &["-w", "-i"]),
    usage(&["sha256sum", "sha1sum", "md5sum"], &[], Any, &["-c", "-b", "--check"], &[]),
    usage(&["uniq"], &[], Nothing, &["-c", "-d", "-u", "-i"], &["-w", "-f", "-s"]),
    usage(&["xargs"], &[], Any, &["-0", "-r", "-t"], &["-n", "-I", "-P", "-L", "-d"]),
    usage(&["docker"], &["images"], Any, &["-a", "-q"], &["--format"]),
    usage(&["docker"], &["inspect"], Any, &[], &["-f", "--format"]),
    usage(&["tput"], &[], Any, &[], &[]),
    usage(&["man"], &[], Any, &[], &[]),
    usage(&["help"], &[], Any, &[], &[]),
    usage(&["ifconfig"], &[], Any, &["-a"], &[]),
    usage(&["pwd"], &[], Nothing, &[], &[]),
    usage(&["whoami"], &[], Nothing, &[], &[]),
    usage(&["history"], &[], Nothing, &[], &[]),
    usage(&["ip"], &["addr"], Nothing, &[], &[]),
    usage(&["node"], &[], OneFlag, &["-v", "--version"], &[]),
    usage(&["python", "python3"], &[], OneFlag, &["--version"], &[]),
    usage(&["claude"], &[], OneFlag, &["--help", "-h"], &[]),
];
