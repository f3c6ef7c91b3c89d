use serde_json::json;

use super::*;
use crate::permission::tests::*;

fn unanswered(call: &str) -> Denial {
    denial(Blocker::UnansweredPrompt, call)
}

/// Each rule, then each obstacle, after its number of calls.
fn suggested(denials: &[Denial], machine: Option<&Machine>) -> Vec<String> {
    let Suggestions { rules, others } = suggest(denials.iter().map(|denial| (denial, machine)));
    let rules = rules.iter().map(|rule| format!("{} {}", rule.calls, rule.rule));
    rules.chain(others.iter().map(|other| format!("{} {}", other.calls, other.why))).collect()
}

#[test]
fn the_rules_are_exact_and_clear_the_call() {
    for (call, expected) in [
        ("Bash CI=1 timeout 60 just lint 2>&1 | tail -5", &["Bash(just lint)"][..]),
        (
            "Bash just gen > api.ts && python3 check.py",
            &["Bash(just gen)", "Bash(python3 check.py)", "Edit(//home/kim/shop/api.ts)"],
        ),
        ("Bash pytest -k 'a or (b)'", &[r"Bash(pytest -k 'a or \(b\)')"]),
        ("Bash git commit -m \"$(cat <<'EOF'\nOne\n\nTwo\nEOF\n)\"", &["Bash(git commit -m *)"]),
        ("Write /home/kim/shop/[id].ts", &[r"Edit(//home/kim/shop/\\[id\\].ts)"]),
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
        ("no narrow rule fits", &["Bash eslint src/*.ts"]),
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
        ["2 Bash(just test)", "1 Bash(just docs)", "1 allowed by now", "1 deny or ask rule"]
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
fn no_rule_spells_what_was_masked() {
    let masked = |call: &str| Denial {
        subject: Some(call.split_once(' ').unwrap().1.replace("hunter2", "[REDACTED]").into()),
        ..unanswered(call)
    };
    assert_eq!(
        suggested(&[masked("Bash just login --password hunter2")], None),
        ["1 holds a secret"]
    );
    assert_eq!(
        suggested(&[masked("WebFetch https://x.test/?token=hunter2")], None),
        ["1 WebFetch(domain:x.test)"]
    );
}
