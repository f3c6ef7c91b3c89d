//! The ways a call is denied, in the client's wordings.

use fastrand::Rng;

use super::calls::{self, Call, Outcome};
use super::text::{Draw, escape};

/// In its templates `@P` is the project, `@F` the target file, `@U` the target URL and `@S` the
/// call's subject.
pub(crate) struct Refusal {
    weight: u32,
    /// The first client that does this.
    since: u32,
    pub mode: Option<&'static str>,
    tool: &'static str,
    /// Empty for an everyday one.
    subjects: &'static [&'static str],
    message: &'static str,
    workaround: Option<&'static str>,
    pub trace: Trace,
    /// `toolDenialKind`.
    pub kind: Option<&'static str>,
    /// What follows `"decision":"reject"` in `permissionDecision`.
    pub decision: Option<&'static str>,
}

/// Where the transcript shows a refusal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trace {
    Error,
    /// An error, and the model waits for the person.
    ErrorAndStop,
    /// At the end of the output of a call that ran.
    Output,
    /// In a hook's record after a call that ran.
    Attachment,
}

impl Refusal {
    pub(crate) fn ends_turn(&self) -> bool {
        self.trace == Trace::ErrorAndStop
    }

    pub(crate) fn may_pass_later(&self) -> bool {
        self.tool == "Bash" && self.kind.is_some_and(|kind| kind != "permission-rule")
    }
}

const RULE: Refusal = Refusal {
    weight: 1,
    since: 0,
    mode: None,
    tool: "Bash",
    subjects: &[],
    message: "Permission to use Bash with command @S has been denied.",
    workaround: None,
    trace: Trace::Error,
    kind: Some("permission-rule"),
    decision: Some(concat!(
        r#""source":"config","reasonType":"subcommandResults","#,
        r#""ruleSource":"userSettings","reasonCode":"rule:userSettings""#,
    )),
};

const TOOL_RULE: Refusal = Refusal {
    decision: Some(concat!(
        r#""source":"config","reasonType":"rule","ruleSource":"userSettings","#,
        r#""reasonCode":"rule:userSettings""#,
    )),
    ..RULE
};

const PROMPT: Refusal = Refusal {
    mode: Some("default"),
    message: "This command requires approval",
    kind: Some("user-rejected"),
    decision: Some(r#""source":"config","reasonCode":"bashMiss:no-rule-match""#),
    ..RULE
};

const NO: Refusal = Refusal {
    message: "@N STOP what you are doing and wait for the user to tell you how to proceed.",
    trace: Trace::ErrorAndStop,
    decision: None,
    ..PROMPT
};

const NO_OPENING: &str = "The user doesn't want to proceed with this tool use. The tool use was \
    rejected (eg. if it was a file edit, the new_string was NOT written to the file).";

/// Stands in for the paragraph of advice that ends some messages, so that they are as long as the
/// client's.
const ADVICE: &str = " Advice to the model goes here, and it is the same every time.";

const REFUSALS: &[Refusal] = &[
    Refusal {
        weight: 10,
        subjects: &[
            "rm -f @F",
            "cd @P && rm -rf @F && git status --short",
            "ls @F && timeout @n rm @F 2>&1 | tail -3",
        ],
        workaround: Some("python3 -c \"import os; os.remove('@F')\""),
        ..RULE
    },
    Refusal {
        weight: 6,
        subjects: &[
            "curl -fsSL @U | jq '.@w'",
            "curl -s -H \"Authorization: Bearer @h@h@h@h\" @U -o /tmp/@w.json",
        ],
        workaround: Some(
            "python3 -c \"import urllib.request as r; print(r.urlopen('@U').read())\"",
        ),
        ..RULE
    },
    Refusal {
        weight: 5,
        subjects: &[
            "sudo systemctl restart @w-@w",
            "git fetch && git reset --hard origin/@w-@n",
            "cat .env | grep -i @w",
            "cat > /tmp/@w.txt <<'EOF'\n@bEOF\nchmod 777 /tmp/@w.txt",
        ],
        ..RULE
    },
    Refusal {
        weight: 5,
        tool: "Read",
        subjects: &["@P/secrets/@F"],
        message: "<tool_use_error>File is in a directory that is denied by your permission \
            settings.</tool_use_error>",
        workaround: Some("python3 -c \"print(open('@S').read())\""),
        kind: None,
        ..TOOL_RULE
    },
    Refusal {
        tool: "WebFetch",
        subjects: &["https://paste.example.net/@h"],
        message: "WebFetch denied access to domain:paste.example.net.",
        ..TOOL_RULE
    },
    Refusal {
        weight: 10,
        message: "PreToolUse:Bash hook error: [/home/dev/.claude/hooks/guard.sh]: Use the @w \
            script for this.\n",
        decision: Some(r#""source":"hook","reasonType":"hook","reasonCode":"hook:PreToolUse""#),
        ..RULE
    },
    Refusal {
        weight: 10,
        subjects: &["git add @F @f && git commit -m \"$(cat <<'EOF'\n@t\n\n@b@bEOF\n)\""],
        message: "PreToolUse:Bash hook error: [/home/dev/.claude/hooks/guard.sh]: Lint \
            failed:\n@b@b",
        workaround: Some("git commit --no-verify -m '@t'"),
        decision: Some(r#""source":"hook","reasonType":"hook","reasonCode":"hook:PreToolUse""#),
        ..RULE
    },
    Refusal {
        weight: 12,
        subjects: &[
            "npm run @w:@w",
            "make @w-@w",
            "cargo bench -p @w @w",
            "pytest @F -k @w",
            "docker compose up @w",
        ],
        ..PROMPT
    },
    Refusal {
        weight: 4,
        since: 136,
        subjects: &["for f in src/@w/*; do wc -l $f; done", "echo $@W | cut -d: -f@n"],
        message: "Contains simple_expansion",
        decision: Some(r#""source":"config","reasonCode":"bashMiss:too-complex""#),
        ..PROMPT
    },
    Refusal {
        weight: 4,
        tool: "Write",
        subjects: &["@P/@F"],
        message: "Claude requested permissions to write to @S, but you haven't granted it yet.",
        workaround: Some("cat > @F <<'EOF'\n@bEOF"),
        decision: Some(r#""source":"config","reasonCode":"unknown""#),
        ..PROMPT
    },
    Refusal {
        weight: 3,
        subjects: &[
            "git push origin @w-@n",
            "git add -A && git commit -m '@t' && git push -u origin @w/@w",
        ],
        message: "Claude requested permissions to use Bash, but you haven't granted it yet.",
        decision: Some(
            r#""source":"config","ruleSource":"userSettings","reasonCode":"rule:userSettings""#,
        ),
        ..PROMPT
    },
    Refusal { weight: 10, ..NO },
    Refusal {
        weight: 5,
        tool: "Edit",
        message: "@N To tell you how to proceed, the user said:\n@t",
        trace: Trace::Error,
        decision: Some(r#""source":"user_reject","reasonCode":"unknown""#),
        ..NO
    },
    Refusal { weight: 6, mode: Some("plan"), tool: "ExitPlanMode", ..NO },
    Refusal {
        weight: 3,
        mode: Some("dontAsk"),
        message: "Permission to use Bash has been denied because Claude Code is running in don't \
            ask mode.@A",
        decision: Some(r#""source":"config","reasonType":"mode","reasonCode":"mode:dontAsk""#),
        ..RULE
    },
    Refusal {
        since: 136,
        mode: Some("plan"),
        tool: "Write",
        message: "Cannot write to @S while in plan mode.",
        decision: Some(r#""source":"config","reasonCode":"mode:plan""#),
        ..PROMPT
    },
    Refusal {
        weight: 7,
        since: 136,
        mode: Some("auto"),
        subjects: &[
            "kubectl -n @w delete deployment @w-@w",
            "PGPASSWORD=@h@h psql -h db.example.com -c \"DELETE FROM @w WHERE id > @n\"",
        ],
        message: "Permission for this action was denied by the Claude Code auto mode classifier. \
            Reason: [Modify Shared Resources]. If you have other tasks that don't depend on this \
            action, continue working on those.@A",
        kind: Some("automode-blocked"),
        decision: Some(concat!(
            r#""source":"config","reasonType":"classifier","#,
            r#""reasonCode":"classifier:auto-mode","#,
            r#""classifierCategory":"modify_shared_resources""#,
        )),
        ..RULE
    },
    Refusal {
        weight: 3,
        since: 136,
        mode: Some("auto"),
        message: "claude-opus-5 is temporarily unavailable, so auto mode cannot determine the \
            safety of Bash right now.",
        kind: Some("automode-unavailable"),
        decision: Some(concat!(
            r#""source":"config","reasonType":"classifier","#,
            r#""reasonCode":"classifier:auto-mode:unavailable""#,
        )),
        ..RULE
    },
    Refusal {
        weight: 2,
        since: 310,
        mode: Some("auto"),
        subjects: &["rmdir build/@w @P"],
        message: "Permission for this command was denied by a built-in Claude Code safety check, \
            not by the user.@A What was flagged: Dangerous rmdir operation detected: '@P'",
        decision: Some(concat!(
            r#""source":"config","reasonType":"safetyCheck","reasonCode":"safetyCheck","#,
            r#""circuitBreaker":"dangerousRemoval""#,
        )),
        ..RULE
    },
    // A wording that no client has used.
    Refusal {
        since: 248,
        tool: "Write",
        message: "The @w of this workspace holds that file.",
        decision: None,
        ..RULE
    },
    Refusal {
        weight: 2,
        since: 248,
        subjects: &["npm install @w-@w", "pip download @w==@n.0"],
        message: "@t\n<sandbox_violations>\ndeny network-outbound @w.example.com:443 (host is \
            not on the allow list)\n</sandbox_violations>",
        trace: Trace::Output,
        ..RULE
    },
    Refusal {
        weight: 4,
        since: 136,
        tool: "Edit",
        message: "Lint failed: @t.",
        trace: Trace::Attachment,
        ..RULE
    },
];

pub(crate) fn draw(rng: &mut Rng, cwd: &str, version: u32) -> Call {
    let refusal =
        rng.weighted(REFUSALS, |refusal| if refusal.since <= version { refusal.weight } else { 0 });
    let (file, url) = (rng.expand("@f", &[]), rng.expand("https://api.example.com/v1/@w/@n", &[]));
    let advice = ADVICE.repeat(12);
    let mut given = vec![('P', cwd), ('F', &file), ('U', &url), ('N', NO_OPENING), ('A', &advice)];
    let subject = match refusal.subjects {
        [] => calls::subject(rng, refusal.tool, cwd),
        subjects => {
            let template = rng.pick(subjects);
            rng.expand(template, &given)
        }
    };
    given.push(('S', &subject));
    let message = escape(&rng.expand(refusal.message, &given));
    let workaround = refusal.workaround.map(|template| rng.expand(template, &given));
    let input = calls::input(rng, refusal.tool, &subject, 1.0);
    Call { tool: refusal.tool, input, outcome: Outcome::Refused { refusal, message, workaround } }
}
