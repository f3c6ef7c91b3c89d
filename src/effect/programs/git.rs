//! Version control, and the clients of its hosts.

use super::columns::*;
use super::files::ONLY_NAMES;

const MESSAGE: Flag = value(&["--message", "-m"], Cosmetic);
const ANY_COMMIT: &str = "any commit, even --no-verify";
const OUTPUT: Flag = value(&["--output"], File(Write));
const FORCE_DESTROYS: Flag = FORCE.destroys();
const UPLOAD_PACK: Flag = value(&["--upload-pack"], Plain).runs_anything();
#[rustfmt::skip]
const SUMMARY: Flag = flag(&["--stat", "--numstat", "--shortstat", "--name-only", "--name-status",
    "--quiet", "--no-patch"], Instead(Inspect));

#[rustfmt::skip]
static GIT: &[Program] = &[
    program(&["status"], Report),
    program(&["rev-parse"], Report),
    program(&["rev-list"], Report),
    program(&["describe"], Report),
    program(&["help"], Report),
    program(&["ls-files"], EachOrHere(Inspect)),
    program(&["ls-tree"], AfterFirst(Inspect)),
    program(&["check-ignore"], Each(Inspect)),
    program(&["log", "whatchanged"], Revisions(Inspect))
        .valued(&["-n", "-S", "-G", "--grep", "--author", "--since", "--until"])
        .options(&[OUTPUT, flag(&["--patch", "-p", "-u"], Instead(Read))]),
    program(&["show"], Revisions(Read)).options(&[OUTPUT, SUMMARY]),
    program(&["cat-file"], Revisions(Read)).options(&[flag(&["-e", "-t", "-s"], Instead(Inspect))]),
    program(&["diff"], Revisions(Read)).options(&[OUTPUT, SUMMARY]),
    program(&["blame", "annotate"], Revisions(Read)).valued(&["-L"]),
    program(&["archive"], AfterFirst(Read)).recursive()
        .options(&[value(&["--output", "-o"], File(Write))]),
    program(&["grep"], AfterFirst(Search)).recursive().valued(&["-A", "-B", "-C"])
        .options(&[value(&["-e"], Pattern), ONLY_NAMES, flag(&["-h"], Instead(Read)),
            flag(&["--open-files-in-pager", "-O"], Plain).runs_anything()]),
    program(&["add", "stage"], Words).prepares()
        .options(&[DRY_RUN, flag(&["--all", "-A"], Plain), flag(&["--update", "-u"], Plain)]),
    program(&["commit"], Words).valued(&["--author", "--date", "-C", "-c"])
        .options(&[MESSAGE, value(&["--file", "-F"], Cosmetic), flag(&["--all", "-a"], Cosmetic),
            flag(&["--no-verify", "-n"], SkipsChecks), flag(&["--no-edit"], Cosmetic)]),
    program(&["push"], Refspecs).valued(&["-o", "--push-option", "--repo"])
        .options(&[DRY_RUN, FORCE_DESTROYS, flag(&["--delete", "-d"], Plain).destroys(),
            flag(&["--mirror"], Plain).destroys(), flag(&["--set-upstream", "-u"], Cosmetic),
            flag(&["--verbose", "-v"], Cosmetic),
            value(&["--receive-pack", "--exec"], Plain).runs_anything()]),
    program(&["fetch"], Words).prepares().options(&[UPLOAD_PACK]),
    program(&["pull"], Words).options(&[UPLOAD_PACK, flag(&["--rebase", "-r"], Plain)]),
    program(&["clone"], Words).valued(&["--depth", "-b", "--branch"]).options(&[UPLOAD_PACK]),
    program(&["merge"], Words).options(&[MESSAGE, flag(&["--no-edit"], Cosmetic)]),
    program(&["rm"], Each(Delete)).destroys()
        .options(&[DRY_RUN, flag(&["-r"], Recursive), flag(&["--cached"], Instead(Inspect))]),
    program(&["mv"], Move).recursive().keeps_a_copy().options(&[DRY_RUN]),
    program(&["clean"], EachOrHere(Delete)).recursive().destroys()
        .options(&[DRY_RUN, value(&["--exclude", "-e"], Exclude)]),
    program(&["restore"], Each(Write)).recursive().valued(&["-s", "--source"]).destroys()
        .options(&[flag(&["--staged", "-S"], Instead(Inspect)),
            flag(&["--worktree", "-W"], Instead(Write))]),
    // What it names may be a path whose changes would be lost.
    program(&["checkout"], Revisions(Write)).recursive().destroys()
        .options(&[value(&["-b"], Instead(Inspect)).safe(), value(&["-B"], Instead(Inspect))]),
    program(&["switch"], Words).options(&[flag(&["--create", "-c"], Plain), FORCE_DESTROYS,
        flag(&["--force-create", "-C", "--discard-changes"], Plain).destroys()]),
    program(&["branch"], Words).options(&[flag(&["--delete", "-d"], Plain).destroys(),
        flag(&["-D"], Plain).destroys(), flag(&["-M"], Plain).destroys(),
        flag(&["-C"], Plain).destroys(), FORCE_DESTROYS]),
    program(&["tag"], Words)
        .options(&[MESSAGE, flag(&["--delete", "-d"], Plain).destroys(), FORCE_DESTROYS]),
    program(&["stash"], Words).options(&[MESSAGE])
        .subcommands(&[program(&["clear"], Words).destroys(), program(&["list"], Report),
            program(&["push", "save"], Words).optional()]),
    program(&["apply"], Patch).valued(&["-p"])
        .options(&[flag(&["--stat"], DryRun), CHECK, REVERSE]),
    program(&["am"], Patch),
    program(&["config"], Words).runs_anything()
        .options(&[flag(&["--get", "--get-all", "--get-regexp", "--list", "-l"], DryRun)]),
    program(&["rebase"], Words).destroys()
        .options(&[value(&["--exec", "-x"], Code).runs_anything()]),
    program(&["reset"], Words).recursive().destroys().options(&[flag(&["--hard"], Instead(Write))]),
    program(&["filter-branch"], Words).destroys(),
    program(&["filter-repo"], Words).destroys(),
    program(&["gc"], Words).destroys(),
    program(&["reflog"], Words).destroys(),
    program(&["update-ref"], Words).destroys(),
    program(&["worktree"], Words).subcommands(&[
        program(&["remove"], Each(Delete)).recursive().destroys().keeps_a_copy(),
        program(&["list"], Report),
    ]),
];

#[rustfmt::skip]
pub(crate) static ROWS: &[Program] = &[
    program(&["git", "hub"], Words).family("git").subcommands(GIT)
        .options(&[value(&["-C"], Folder), value(&["--work-tree"], Folder),
            value(&["--git-dir"], Cosmetic),
            value(&["-c"], Setting(&["core.hooksPath"])).runs_anything(),
            value(&["--exec-path"], Plain).runs_anything()])
        .skip_variables(&["HUSKY", "SKIP", "LEFTHOOK", "LEFTHOOK_EXCLUDE", "OVERCOMMIT_DISABLE",
            "PRE_COMMIT_ALLOW_NO_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_KEY_0"])
        // `git diff` and `git log` only seem harmless: they write any file with `--output`.
        .stems(&[lookup(&[&["ls-tree", "check-ignore", "describe"]]),
            stem(&[&["add"]], "staging any file, ignored too"),
            stem(&[&["commit"], &["-m", "-am"]], ANY_COMMIT),
            stem(&[&["commit"], &["-a", "-q", "-s"], &["-m"]], ANY_COMMIT)])
        .ignores_project_code(),
    program(&["gh", "glab"], Words).service("git").known_as(&["github", "gitlab", "gitea"]).remote()
        .subcommands(&[
        program(&["pr", "mr"], Words).subcommands(&[
            program(&["merge"], Words).options(&[flag(&["--squash", "-s"], Plain),
                flag(&["--merge", "-m"], Plain), flag(&["--rebase", "-r"], Plain),
                flag(&["--delete-branch", "-d"], Plain), flag(&["--admin"], SkipsChecks)]),
            program(&["create", "new"], Words).options(&[value(&["--base", "-B"], Plain)]),
        ]),
        program(&["api"], Endpoint).valued(&["-H", "--header"])
            .options(&[value(&["--method", "-X"], Method),
                value(&["--field", "-f", "-F", "--raw-field", "--input"], Body)]),
    ]).name_words(2)
        .options(&[value(&["--repo", "-R"], Plain), value(&["--title", "-t"], Cosmetic),
            value(&["--body", "-b", "--body-file"], Cosmetic),
            value(&["--json", "--jq", "-q"], Cosmetic)])
        // `gh pr comment` and `gh issue create` send any file with `--body-file`.
        .ignores_project_code().stems(&[
            lookup(&[&["pr", "mr", "issue", "run", "repo", "release", "workflow", "label"],
                &["view", "list", "status", "checks", "diff", "watch"]]),
            lookup(&[&["search"], &["code", "commits", "issues", "prs", "repos"]]),
        ]),
    program(&["hg", "svn", "jj", "sl"], Words).subcommands(&[
        program(&["cat"], Each(Read)).valued(&["-r"]),
        program(&["remove", "rm", "delete", "del"], Each(Delete)).recursive().destroys(),
        program(&["commit", "ci"], Words).options(&[MESSAGE]),
    ]).options(&[value(&["--cwd", "--repository", "-R"], Folder)]),
];
