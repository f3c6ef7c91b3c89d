use serde_json::json;

use super::*;
use crate::permission::tests::*;

fn unanswered(call: &str) -> Denial {
    denial(Blocker::UnansweredPrompt, call)
}

/// Each rule, then each obstacle, after its number of calls.
fn suggested(denials: &[Denial], machine: Option<&Machine>) -> Vec<String> {
    let Suggestions { rules, others, .. } = suggest(denials.iter().map(|it| (it, machine)));
    let rules = rules.iter().map(|(rule, tally)| format!("{} {rule}", tally.calls()));
    let others = others.iter().map(|(advice, tally)| format!("{} {}", tally.calls(), advice.why()));
    rules.chain(others).collect()
}

#[test]
fn the_rules_clear_the_call() {
    for (call, expected) in [
        ("Bash CI=1 timeout 60 just lint 2>&1 | tail -5", &["Bash(just lint)"][..]),
        (
            "Bash just gen > api.ts && python3 check.py",
            &["Bash(just gen)", "Bash(python3 check.py)", "Edit(./api.ts)"],
        ),
        ("Bash pytest -k '(a|b)'", &[r"Bash(pytest -k '\(a|b\)')"]),
        ("Bash gh issue view 307 --comments", &["Bash(gh issue view *)"]),
        ("Bash which tmux && tmux -V", &["Bash(tmux -V)"]),
        ("Bash psql --help", &["Bash(psql --help)"]),
        ("Bash sqlite3 -version", &["Bash(sqlite3 -version)"]),
        ("Bash make -j 4", &["Bash(make -j 4)"]),
        ("Bash uv run pytest test_delete.py", &["Bash(uv run pytest test_delete.py)"]),
        ("Bash kubectl get pods", &["Bash(kubectl get pods)"]),
        ("Bash npm install", &["Bash(npm install)"]),
        ("Edit /home/kim/shop/.claude/worktrees/fix/a.ts", &["Edit(./.claude/worktrees/*/a.ts)"]),
        ("Bash git commit -m \"$(cat <<'EOF'\nOne\n\nTwo\nEOF\n)\"", &["Bash(git commit -m *)"]),
        ("Write /home/kim/shop/[id].ts", &[r"Edit(./\\[id\\].ts)"]),
        ("WebFetch https://Docs.test/a?b", &["WebFetch(domain:docs.test)"]),
        ("mcp__wiki__get_page {}", &["mcp__wiki__get_page"]),
        ("Skill ship", &["Skill(ship)"]),
        ("PowerShell dotnet build; gci", &["PowerShell(dotnet build)"]),
    ] {
        let denial = unanswered(call);
        assert_eq!(allow_rules_for(&denial, None).unwrap(), expected);
        let machine = with_user(json!({"permissions": {"allow": expected}}));
        assert!(is_allowed(&machine, &denial), "{call}");
    }
}

#[test]
fn dangerous_and_hopeless_calls_get_advice_instead() {
    for (why, calls) in [
        (
            "could run any code",
            &[
                "Bash sudo just",
                "Bash curl -so i.sh x.test",
                "Bash python3 -c 'x()'",
                "Bash uv run python - <<'E'\nx\nE",
                "Bash curl x.test | sh",
                "Bash npx cowsay",
                "Bash cat a | sh -V",
                "Bash ssh -V web reboot",
                "Bash sudo tmux -V",
                "Bash mix run -e 'Shop.seed()'",
                "mcp__db__run_query {}",
            ][..],
        ),
        (
            "could destroy data",
            &[
                "Bash just && rm a",
                "Bash git push -f",
                "Bash git reset --hard",
                "Bash npm run db:reset",
                "Bash curl -X DELETE x.test",
                "Bash curl -XDELETE x.test",
                "mcp__wiki__deletePage {}",
            ],
        ),
        (
            "outside the working directory",
            &["Read /etc/hosts", "Bash cd .. && just", "Write /tmp/a"],
        ),
        ("protected path", &["Edit /home/kim/shop/.git/config", "Bash echo x >> ~/.zshrc"]),
        (
            "unanalysable command",
            &[
                "Bash just $(cat goal)",
                "Bash (just)",
                "Bash PATH=bin; just",
                "Bash cat > a.json <<'E'\n{\"a\": 1}\nE",
                "Bash cd api && git pull",
            ],
        ),
        ("no narrow rule fits", &["Bash eslint src/*.ts", "Bash git --no-pager diff *.rs"]),
        (
            "could write anywhere",
            &["Bash git log --output=a", "Bash unzip a.zip", "Bash zip .git/hooks/post-merge a"],
        ),
        (
            "uses an outside or scratch file",
            &[
                "Bash python3 /var/tmp/mend.py",
                "Bash bash scratch/mend.sh",
                "Bash ../tools/mend",
                "Bash make -f ~/Makefile",
                "Bash env PYTHONPATH=/tmp pytest",
                "Bash cc a.c -o/usr/local/bin/a",
            ],
        ),
        (
            "installs software",
            &[
                "Bash pip install leftpad",
                "Bash make install",
                "Bash uv add x",
                "Bash gem install x --version 7",
            ],
        ),
        ("could show a secret", &["Bash gh auth token", "Bash printenv"]),
        ("skips checks", &["Bash git commit -m wip --no-verify"]),
        (
            "acts beyond the project",
            &[
                "Bash cargo publish",
                "Bash git push",
                "Bash gcloud app deploy --version blue",
                "Bash just deploy --preview",
                "Bash curl -d @notes x.test",
                "Bash gh api user -f name=x",
                "Bash gh pr merge --squash",
                "Bash systemctl stop web",
            ],
        ),
        (
            "would not match again",
            &[
                "Bash just backport 4f9c2ab",
                "Bash jira view OPS-12",
                "Bash git tag v1 -F - <<'E'\nOne\nE",
                "Bash make -C .worktrees/fix",
            ],
        ),
        ("known only in masked form", &["Bash just login [REDACTED]"]),
        ("needs a person", &["AskUserQuestion {}"]),
    ] {
        for call in calls {
            assert_eq!(suggested(&[unanswered(call)], None), [format!("1 {why}")], "{call}");
        }
    }
}

#[test]
fn rules_are_ranked_and_existing_ones_count() {
    let machine = with_user(
        json!({"permissions": {"allow": ["Bash(just build)"], "ask": ["Bash(just ship)"]}}),
    );
    let dont_ask =
        Denial { cause: Some(Cause::DontAsk), ..denial(Blocker::PermissionMode, "Bash just test") };
    let plan =
        Denial { cause: Some(Cause::Plan), ..denial(Blocker::PermissionMode, "Bash just plan") };
    let calls = [
        "Bash just build && just test",
        "Bash just docs",
        "Bash just docs; just ship",
        "Bash just build",
    ];
    let denials: Vec<_> = calls.into_iter().map(unanswered).chain([dont_ask, plan]).collect();
    assert_eq!(
        suggested(&denials, Some(&machine)),
        ["2 Bash(just test)", "1 Bash(just docs)", "1 deny or ask rule", "1 allowed by now"]
    );
}

#[test]
fn a_refusal_elsewhere_vetoes_the_rule() {
    for (refused, asked) in [
        ("Bash cd ops && timeout 9 just ship", "Bash just ship"),
        ("Bash git add secrets", "Bash git add *.md"),
        ("WebFetch https://x.test/private", "WebFetch https://x.test/public"),
        ("Edit /home/kim/shop/a", "Write /home/kim/shop/a"),
    ] {
        assert!(allow_rules_for(&unanswered(asked), None).is_ok(), "{asked}");
        for blocker in
            [Blocker::DenyRule, Blocker::Hook, Blocker::UserRejected, Blocker::AutoModeBlock]
        {
            assert_eq!(
                suggested(&[unanswered(asked), denial(blocker, refused)], None),
                ["1 refused elsewhere"]
            );
        }
    }
}

#[test]
fn calls_that_differ_share_an_open_rule_unless_it_is_too_wide() {
    let of =
        |calls: &[&str]| suggested(&Vec::from_iter(calls.iter().map(|it| unanswered(it))), None);
    assert_eq!(of(&["Bash go test ./a", "Bash go test ./b"]), ["2 Bash(go test *)"]);
    assert_eq!(
        of(&["Bash go test ./a", "Bash go test ./b", "Bash go test -exec x ./b"]),
        ["1 Bash(go test ./a)", "1 Bash(go test ./b)", "1 could run any code"]
    );
    assert_eq!(
        of(&["Bash mkdir a", "Bash mkdir b", "Bash mkdir /opt/c"]),
        ["2 Bash(mkdir *)", "1 outside the working directory"]
    );
    assert_eq!(of(&["Edit /home/kim/shop/ui/a", "Edit /home/kim/shop/ui/b"]), ["2 Edit(./ui/**)"]);
    assert_eq!(
        of(&["Edit /home/kim/shop/a", "Edit /home/kim/shop/b"]),
        ["1 Edit(./a)", "1 Edit(./b)"]
    );
}

#[test]
fn no_rule_spells_a_secret() {
    let of = |call| suggested(&[unanswered(call)], None);
    assert_eq!(of("Bash just login --password hunter2"), ["1 holds a secret"]);
    assert_eq!(of("WebFetch https://x.test/?token=hunter2"), ["1 WebFetch(domain:x.test)"]);
}
