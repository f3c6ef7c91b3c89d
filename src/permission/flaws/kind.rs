//! The kinds of flaw. Code scanning tracks an alert by its id, so an id never changes.

use strum::{IntoStaticStr, VariantArray};

/// An error means that a guard does not hold, or that a file is skipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum FlawKind {
    UnknownTool,
    SeveralRules,
    UnusedPattern,
    BadCommandPattern,
    BadPathPattern,
    CompoundAllow,
    OtherSpelling,
    Shadowed,
    ProtectedPath,
    AnyCode,
    Ignored,
    WrongMatcher,
    InvalidMatcher,
    WrongIf,
    MissingScript,
    ScriptCannotStart,
    RelativeScript,
    InvalidJson,
    InvalidValue,
    StrayHooks,
    MisnamedKey,
    RepeatedKey,
    NarrowExclusion,
}

impl FlawKind {
    pub(crate) fn id(self) -> &'static str {
        self.into()
    }

    /// Returns what is wrong in a flaw of this kind, and what to do where it has no rewrite.
    #[rustfmt::skip]
    pub(crate) fn summary_and_remedy(self) -> (&'static str, &'static str) {
        use FlawKind::*;
        match self {
            UnknownTool => ("A rule names no tool",
                "Write Tool or Tool(pattern), with the tool's exact name."),
            SeveralRules => ("One string holds several rules",
                "Give each rule a string of its own."),
            UnusedPattern => ("The tool takes no such pattern",
                "Use a pattern that the tool takes, or the tool's name alone."),
            BadCommandPattern => ("A command pattern misses what it seems to name",
                "Write the command's words, with * wherever any text may stand."),
            BadPathPattern => ("A path pattern misses what it seems to name",
                "Write one plain path that starts with //, ~/ or ./."),
            CompoundAllow => ("An allow rule with a wildcard spans several commands",
                "Allow each command by a rule of its own."),
            OtherSpelling => ("An allow rule lets another spelling round a deny rule",
                "Narrow the allow rule, or deny that spelling too."),
            Shadowed => ("A deny or ask rule stops all that an allow rule allows",
                "Take the allow rule out, or narrow the other."),
            ProtectedPath => ("An allow rule names a protected path",
                "Take the rule out."),
            AnyCode => ("An allow rule grants any code",
                "Allow only the scripts or subcommands that are needed."),
            Ignored => ("Claude Code ignores it in this file",
                "Move it to a file that may set it, or lift what silences it."),
            WrongMatcher => ("A hook's matcher misses a tool that it names",
                "Put only names of tools in the matcher, and a pattern in `if`."),
            InvalidMatcher => ("A hook's matcher is no valid regular expression",
                "List the tools, as in Edit|Write, or mend the expression."),
            WrongIf => ("A hook's `if` keeps out calls that the hook is for",
                "Give each tool a hook with one rule in `if`, or take the `if` out."),
            MissingScript => ("A hook's script does not exist",
                "Add the script, or mend its path."),
            ScriptCannotStart => ("A hook's script cannot be executed",
                "Make it executable with chmod +x, and save it with LF line ends."),
            RelativeScript => ("A hook's script goes by a relative path",
                "Start the path with ${CLAUDE_PROJECT_DIR}/, in quotes where a shell reads it."),
            InvalidJson => ("The file is no JSON object",
                "Mend the JSON. It takes no comments and no trailing commas."),
            InvalidValue => ("A key is missing, or has a value that Claude Code refuses",
                "Give the key a value of that kind."),
            StrayHooks => ("Hooks stand where Claude Code does not load them",
                "Move them to hooks.EVENT[].hooks, or out of the file."),
            MisnamedKey => ("A key is misspelt, or in the wrong object",
                "Rename or move the key."),
            RepeatedKey => ("A later key of the same name replaces this one",
                "Join the two."),
            NarrowExclusion => ("A sandbox exclusion matches only a command without arguments",
                "End the entry with a space and a star."),
        }
    }
}
