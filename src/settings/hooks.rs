//! Hooks, and the tools that they run on.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use arcstr::ArcStr;
use regex::Regex;
use strum::VariantArray;

use super::document::Node;
use super::file_system::MAX_BYTES;
use super::rule::{Rule, split};
use super::terms::HookEvent;
use crate::tool::{Tool, ToolKind, current_name};

/// One of these keys says what a hook runs.
const PROGRAM_KEYS: [&str; 4] = ["command", "url", "prompt", "tool"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// Each hook of a file is held against the others, and may have an expression to compile.
const MAX_HOOKS: usize = 2_000;

#[derive(Debug, Clone)]
pub(crate) struct Hook {
    pub event: HookEvent,
    /// Its command with any `args`, as the client writes it; or its URL, prompt or MCP tool.
    pub command: ArcStr,
    /// If there is one, the client records it in the place of the command.
    pub status_message: Option<ArcStr>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// The rule in its `if`.
    pub condition: Option<Rule>,
    pub matcher: ArcStr,
    /// It cannot block, as its event cannot or it runs in the background.
    pub is_passive: bool,
    /// Only a command hook has one.
    pub program: Option<Program>,
    regex: OnceLock<Option<fancy_regex::Regex>>,
}

/// Two hooks are equal if they do the same on the same calls, wherever they are written.
impl PartialEq for Hook {
    fn eq(&self, other: &Hook) -> bool {
        let [own, others] = [self, other].map(|hook| {
            let condition = hook.condition.as_ref().map(|rule| &rule.text);
            (hook.event, &hook.command, &hook.matcher, condition, &hook.program)
        });
        own == others
    }
}

/// What a command hook runs, and how.
#[derive(Debug, Clone, Default, PartialEq, Hash)]
pub(crate) struct Program {
    pub command: String,
    /// With these, even if there are none, no shell reads the command.
    pub args: Option<Vec<String>>,
    pub is_powershell: bool,
    pub timeout: Duration,
    /// It has `onFailure: "block"`.
    pub fails_closed: bool,
}

impl Program {
    fn read(entry: &Node) -> Option<Program> {
        let seconds = entry.at("timeout").scalar().and_then(|value| value.as_f64());
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let command = entry.at("command").text();
        Some(Program {
            command: command.filter(|_| entry.at("type").text() == Some("command"))?.into(),
            args: entry.get("args").map(Node::texts),
            is_powershell: entry.at("shell").text() == Some("powershell"),
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            fails_closed: entry.at("onFailure").text() == Some("block"),
        })
    }
}

/// Reads a `hooks` object. It leaves out a hook that the client drops for a value that
/// `is_invalid`.
pub(super) fn read_all(
    events: &Node,
    is_invalid: impl Fn(&Node) -> bool,
) -> Result<Vec<Hook>, String> {
    let (mut hooks, mut matcher_bytes) = (Vec::new(), 0);
    for &event in HookEvent::VARIANTS {
        for group in events.at(event.name()).items() {
            let matcher = group.at("matcher");
            let entries = group.at("hooks").items().iter();
            let valid = entries.filter(|entry| !is_invalid(matcher) && !is_invalid(entry));
            for hook in valid.filter_map(|entry| read_one(event, matcher, entry)) {
                matcher_bytes += hook.matcher.len();
                if hooks.len() == MAX_HOOKS {
                    return Err(format!("more than {MAX_HOOKS} hooks"));
                } else if matcher_bytes > MAX_BYTES {
                    let size = MAX_BYTES >> 20;
                    return Err(format!("larger than {size} MiB with a matcher for each hook"));
                }
                hooks.push(hook);
            }
        }
    }
    Ok(hooks)
}

fn read_one(event: HookEvent, matcher: &Node, entry: &Node) -> Option<Hook> {
    let is_async = ["async", "asyncRewake"].iter().any(|key| entry.at(key).flag() == Some(true));
    let program = PROGRAM_KEYS.iter().find_map(|key| entry.get(key))?;
    Some(Hook {
        event,
        command: with_arguments(program.text()?, entry).into(),
        status_message: entry.at("statusMessage").text().map(ArcStr::from),
        line: Some(program.line()),
        column: Some(program.span.start.column),
        condition: entry.at("if").text().map(condition),
        matcher: matcher.text().unwrap_or_default().into(),
        is_passive: is_async || !event.can_block(),
        program: Program::read(entry),
        regex: OnceLock::new(),
    })
}

/// Returns a hook's program and its `args`, with spaces between.
pub(super) fn with_arguments(program: &str, entry: &Node) -> String {
    [vec![program.to_owned()], entry.at("args").texts()].concat().join(" ")
}

/// Unlike a rule, an `if` may give `Write` a path. It is matched as the path of an `Edit` rule.
fn condition(text: &str) -> Rule {
    match split(text) {
        (tool, Some(path)) if path != "*" && Tool::named(tool).kind == ToolKind::Edit => {
            let mut rule = Rule::condition(&format!("Edit({path})"));
            rule.text = text.into();
            rule
        }
        _ => Rule::condition(text),
    }
}

/// In JavaScript `\w` is ASCII. As Unicode it would compile to hundreds of times the size.
fn compile(matcher: &str) -> Option<fancy_regex::Regex> {
    let between_backslashes = matcher.split(r"\\");
    let pieces = between_backslashes
        .map(|piece| piece.replace(r"\w", "[[:word:]]").replace(r"\W", "[[:^word:]]"));
    fancy_regex::RegexBuilder::new(&Vec::from_iter(pieces).join(r"\\"))
        .delegate_size_limit((128 << 10) + 256 * matcher.len())
        .backtrack_limit(100_000)
        .build()
        .ok()
}

impl Hook {
    /// A PreToolUse hook that runs `line` in the shell, and that reports call `name`.
    pub(crate) fn added(name: &str, line: String, matcher: &str) -> Hook {
        let program = Program { command: line, timeout: DEFAULT_TIMEOUT, ..Program::default() };
        Hook {
            is_passive: false,
            event: HookEvent::PreToolUse,
            command: name.into(),
            status_message: None,
            line: None,
            column: None,
            condition: None,
            matcher: matcher.into(),
            program: Some(program),
            regex: OnceLock::new(),
        }
    }

    /// Whether JavaScript rejects the matcher as a regular expression, as it does `Bash(*)`,
    /// `Bash|(` and `(?i)bash`. The client then never runs the hook.
    ///
    /// The two dialects differ in escapes, classes, braces and the openings of groups. With those
    /// made plain, what is left is valid in both or in neither, but for doubled quantifiers.
    pub(crate) fn has_broken_matcher(&self) -> bool {
        static ATOM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\\.|\[(\\.|[^\]\\])*\]|[{}]").expect("the pattern is valid")
        });
        static OPENING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\(\?(<?[=!]|[ims-]*:|<\w+>)").expect("the pattern is valid")
        });
        let without_atoms = ATOM.replace_all(&self.matcher, "x");
        let plain = OPENING.replace_all(&without_atoms, "(");
        let is_foreign = ["(?", "**", "*+", "+*", "++"].iter().any(|form| plain.contains(form));
        self.matcher != "*" && (is_foreign || Regex::new(&plain).is_err())
    }

    /// Returns the names that the matcher lists, or None if it is a regular expression.
    pub(crate) fn listed_names(&self) -> Option<impl Iterator<Item = &str>> {
        let is_list =
            self.matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c));
        is_list.then(|| self.matcher.split([',', '|']).map(str::trim))
    }

    /// Whether the matcher may fit a tool, or for `SubagentStop` a type of agent.
    pub(crate) fn may_match(&self, name: &str) -> bool {
        if matches!(&*self.matcher, "" | "*" | ".*") || name == "Monitor" && self.may_match("Bash")
        {
            return true;
        }
        if let Some(mut names) = self.listed_names() {
            return names.any(|listed| current_name(listed) == current_name(name));
        }
        let regex = self.regex.get_or_init(|| {
            // A valid expression that only JavaScript reads, or a costly one, may match anything.
            let compiled = compile(&self.matcher).or_else(|| compile(""));
            compiled.filter(|_| !self.has_broken_matcher())
        });
        regex.as_ref().is_some_and(|regex| regex.is_match(name).unwrap_or(true))
    }

    /// Whether its matcher and its `if` both let it run on some calls of a tool.
    pub(crate) fn may_run_on(&self, tool: &str) -> bool {
        self.may_match(tool) && self.condition_admits(tool)
    }

    /// Whether its `if` lets it run on some calls of a tool. An `if` with a pattern names one tool
    /// only: unlike the rule, `Edit(src/**)` covers neither Write nor a redirection.
    pub(crate) fn condition_admits(&self, tool: &str) -> bool {
        self.condition.as_ref().is_none_or(|rule| {
            rule.covers_tool(tool) || current_name(split(&rule.text).0) == current_name(tool)
        })
    }
}
