//! Calls that nobody stopped, with each tool's input and output.

use fastrand::Rng;

use super::refusals::Refusal;
use super::text::{Draw, Text, escape};

#[derive(Clone)]
pub(crate) struct Call {
    pub tool: &'static str,
    /// A JSON object.
    pub input: String,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub(crate) enum Outcome {
    /// JSON for the model, and JSON for `toolUseResult`, which mostly repeats it.
    Ran { content: String, details: String },
    /// `message` is escaped.
    Failed { message: String },
    /// `workaround` is a command that does the refused thing to the same target.
    Refused { refusal: &'static Refusal, message: String, workaround: Option<String> },
}

const TOOLS: &[(u32, &str)] = &[
    (22, "Bash"),
    (28, "Read"),
    (18, "Edit"),
    (13, "Grep"),
    (5, "Glob"),
    (3, "Write"),
    (3, "WebFetch"),
    (2, "Agent"),
    (6, "mcp__tracker__search"),
];

const COMMANDS: &[&str] = &[
    "git status --short && git diff --stat HEAD~@n",
    "git log --oneline -@n -- @f",
    "git show @h:@f | sed -n '@n,+40p'",
    "git add @f @f && git commit -m \"$(cat <<'EOF'\nFix the @w @w\n\n@t, @t.\nEOF\n)\"",
    "cd @P && cargo test @w_@w -- --nocapture 2>&1 | tail -@n",
    "cd @P/packages/@w && npm test -- --grep \"@w @w\" 2>&1 | head -@n",
    "go test ./pkg/@w/... -run 'Test@W@W' -count=1 -v 2>&1 | grep -E '^(ok|FAIL|---)'",
    "grep -rn \"@w_@w\\|@W@W\" @P/src --include='*.ts' | grep -v node_modules | head -@n",
    "find @P/src/@w -name '*@w*' -type f -not -path '*/target/*' | xargs wc -l | sort -rn",
    "ls -la @P/src/@w/ 2>/dev/null || echo \"no @w yet\"",
    "cat @f | head -@n; echo '---'; cat @f",
    "python3 - <<'PY'\n@bPY",
    "cat > /tmp/@w_@h.txt <<'EOF'\n@bEOF\nwc -l /tmp/@w_*.txt",
    "for f in src/@w/*.rs; do echo \"== $f\"; grep -c '@w' \"$f\"; done",
    "jq -r '.@w[] | select(.@w == \"@w\") | .id' data/@w_@n.json | sort | uniq -c",
    "RUST_LOG=@w=debug timeout @n cargo run --bin @w -- --@w @n > /tmp/@w.log 2>&1",
    "sed -i 's/@w_@w/@w_@w/g' @f && git diff @f",
    "gh pr view @n --json title,body,files --jq '.files[].path'",
    "docker compose logs @w --tail @n 2>&1 | awk '/ERROR|WARN/ {print $1, $NF}'",
    "mkdir -p build/@w && cp @f build/@w/ && (cd build && tar czf @w-@h.tgz @w)",
];

/// The command's output follows a message that ends with a line break.
const FAILURES: &[(u32, &str, &str)] = &[
    (50, "Bash", "Exit code 1\n"),
    (6, "Bash", "Exit code 127\n/bin/bash: line 1: @w: command not found"),
    (12, "Read", "File does not exist. Note: your current working directory is @P."),
    (2, "Read", "EISDIR: illegal operation on a directory, read"),
    (
        8,
        "Edit",
        "<tool_use_error>String to replace not found in file.\nString: @b</tool_use_error>",
    ),
    (
        8,
        "Edit",
        "<tool_use_error>File has not been read yet. Read it first before writing to \
         it.</tool_use_error>",
    ),
    (3, "WebFetch", "Request failed with status code 403"),
    // These look like denials.
    (12, "Grep", "<tool_use_error>Sibling tool call errored</tool_use_error>"),
    (2, "Bash", "Exit code 126\n/bin/bash: line 1: ./scripts/@w.sh: Permission denied"),
    (
        1,
        "Bash",
        "Exit code 1\nexpected: Permission to use Bash with command rm @f has been denied.",
    ),
];

/// What a search through other transcripts prints.
const QUOTED_DENIAL: &str = concat!(
    r#"{"type":"tool_result","content":"Permission to use Bash with command "#,
    r#"rm @f has been denied.","is_error":true,"tool_use_id":"toolu_01@h@h"}"#,
);

pub(crate) fn success(rng: &mut Rng, cwd: &str, text_scale: f64) -> Call {
    let &(_, tool) = rng.weighted(TOOLS, |tool| tool.0);
    let subject = subject(rng, tool, cwd);
    let mut call = ran(rng, tool, &subject, text_scale);
    if tool == "Bash" && rng.chance(0.005) {
        call.outcome = plain_output(&escape(&rng.expand(QUOTED_DENIAL, &[])));
    }
    call
}

pub(crate) fn failure(rng: &mut Rng, cwd: &str, text_scale: f64) -> Call {
    let &(_, tool, template) = rng.weighted(FAILURES, |failure| failure.0);
    let subject = subject(rng, tool, cwd);
    let mut message = escape(&rng.expand(template, &[('P', cwd)]));
    if template.ends_with('\n') {
        message += &Text::Code.around(rng, 2000.0 * text_scale);
    }
    Call {
        tool,
        input: input(rng, tool, &subject, text_scale),
        outcome: Outcome::Failed { message },
    }
}

/// A screenshot or a log. The line holds it twice.
pub(crate) fn long(rng: &mut Rng, cwd: &str, line_bytes: usize) -> Call {
    let (tool, subject, outcome) = if rng.bool() {
        ("Bash", "cat @P/logs/@w.log", plain_output(&Text::Code.of_length(rng, line_bytes / 2)))
    } else {
        let data = Text::Base64.of_length(rng, line_bytes / 2);
        let content = format!(
            "[{{\"type\":\"image\",\"source\":{{\"type\":\"base64\",\"data\":\"{data}\",\
             \"media_type\":\"image/png\"}}}}]"
        );
        let details =
            format!(r#"{{"type":"image","file":{{"base64":"{data}","type":"image/png"}}}}"#);
        ("Read", "@P/screenshots/@w.png", Outcome::Ran { content, details })
    };
    let subject = rng.expand(subject, &[('P', cwd)]);
    Call { tool, input: input(rng, tool, &subject, 1.0), outcome }
}

pub(crate) fn ran(rng: &mut Rng, tool: &'static str, subject: &str, text_scale: f64) -> Call {
    let input = input(rng, tool, subject, text_scale);
    let (subject, count) = (escape(subject), rng.u32(1..400));
    let mut code = |median: f64| Text::Code.around(rng, median * text_scale);
    let outcome = match tool {
        "Bash" => plain_output(&code(300.0)),
        "Read" => {
            let file = code(1500.0);
            let details = format!(
                "{{\"type\":\"text\",\"file\":{{\"filePath\":\"{subject}\",\"content\":\"{file}\",\
                 \"numLines\":{count},\"startLine\":1,\"totalLines\":{count}}}}}"
            );
            Outcome::Ran { content: format!(r#""{file}""#), details }
        }
        "Edit" | "Write" => {
            let (file, patch) = (code(1500.0), code(150.0));
            let details = format!(
                "{{\"filePath\":\"{subject}\",\"originalFile\":\"{file}\",\
                 \"structuredPatch\":[{{\"oldStart\":{count},\"oldLines\":6,\"newStart\":{count},\
                 \"newLines\":8,\"lines\":[\"+{patch}\"]}}],\"userModified\":false}}"
            );
            Outcome::Ran {
                content: format!(r#""The file {subject} has been updated successfully.""#),
                details,
            }
        }
        "Grep" | "Glob" => {
            let hits = code(160.0);
            let details = format!(
                "{{\"mode\":\"content\",\"numFiles\":0,\"filenames\":[],\"content\":\"{hits}\",\
                 \"numLines\":{count}}}"
            );
            Outcome::Ran { content: format!(r#""{hits}""#), details }
        }
        _ => {
            let blocks = format!(
                r#"[{{"type":"text","text":"{}"}}]"#,
                Text::Prose.around(rng, 450.0 * text_scale)
            );
            Outcome::Ran { content: blocks.clone(), details: blocks }
        }
    };
    Call { tool, input, outcome }
}

/// What a command printed, already escaped.
pub(crate) fn plain_output(stdout: &str) -> Outcome {
    let details = format!(
        "{{\"stdout\":\"{stdout}\",\"stderr\":\"\",\"interrupted\":false,\"isImage\":false,\
         \"noOutputExpected\":false}}"
    );
    Outcome::Ran { content: format!(r#""{stdout}""#), details }
}

/// An everyday command, path, pattern or URL for `tool`.
pub(crate) fn subject(rng: &mut Rng, tool: &str, cwd: &str) -> String {
    let template = match tool {
        "Bash" => rng.pick(COMMANDS),
        "Read" | "Edit" | "Write" => "@P/@f",
        "Grep" => "@w_@w|@W\\(",
        "Glob" => "src/**/*@w*",
        "WebFetch" => "https://docs.example.com/@w/@w",
        _ => "@t",
    };
    rng.expand(template, &[('P', cwd)])
}

pub(crate) fn input(rng: &mut Rng, tool: &str, subject: &str, text_scale: f64) -> String {
    let (subject, words) = (escape(subject), rng.expand("@t", &[]));
    let mut text = |kind: Text, median: f64| kind.around(rng, median * text_scale);
    match tool {
        "Bash" => format!(r#"{{"command":"{subject}","description":"{words}"}}"#),
        "Read" => format!(r#"{{"file_path":"{subject}"}}"#),
        "Edit" => {
            let (old, new) = (text(Text::Code, 110.0), text(Text::Code, 330.0));
            format!(
                "{{\"replace_all\":false,\"file_path\":\"{subject}\",\"old_string\":\"{old}\",\
                 \"new_string\":\"{new}\"}}"
            )
        }
        "Write" => {
            format!(r#"{{"file_path":"{subject}","content":"{}"}}"#, text(Text::Code, 2000.0))
        }
        "Grep" => format!(r#"{{"pattern":"{subject}","output_mode":"content","-n":true}}"#),
        "Glob" => format!(r#"{{"pattern":"{subject}"}}"#),
        "WebFetch" => format!(r#"{{"url":"{subject}","prompt":"{words}"}}"#),
        "Agent" => {
            format!(
                r#"{{"description":"{subject}","prompt":"{}","subagent_type":"Explore"}}"#,
                text(Text::Prose, 900.0)
            )
        }
        "ExitPlanMode" => format!(r#"{{"plan":"{}"}}"#, text(Text::Prose, 900.0)),
        _ => format!(r#"{{"query":"{subject}","limit":20}}"#),
    }
}
