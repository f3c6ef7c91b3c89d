//! What each of the client's tools is. Adding a tool is adding a row to `TOOLS`.

/// The language that a shell tool runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    Bash,
    PowerShell,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Shell(Dialect),
    /// It shows what one file says.
    Read,
    /// It shows what matches a pattern in a file, or in the files under a folder.
    Search,
    /// It names the files under a folder.
    List,
    Edit,
    Fetch,
    /// It starts a subagent.
    Agent,
    Skill,
    /// It puts a plan or a question to a person.
    Dialog,
    /// It only touches the session's own state, so the client never asks about it.
    Free,
    /// It belongs to an MCP server, whose errors can say anything.
    Mcp,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Tool {
    /// The name that current clients use in rules and hook matchers.
    pub name: &'static str,
    /// The names that older clients used.
    pub former_names: &'static [&'static str],
    pub kind: ToolKind,
    /// The key of the input that holds the call's subject.
    pub subject_key: Option<&'static str>,
}

const fn row(name: &'static str, kind: ToolKind, subject_key: &'static str) -> Tool {
    let subject_key = if subject_key.is_empty() { None } else { Some(subject_key) };
    Tool { name, former_names: &[], kind, subject_key }
}

impl Tool {
    const fn formerly(self, former_names: &'static [&'static str]) -> Tool {
        Tool { former_names, ..self }
    }
}

/// The commonest come first, because a look-up stops at the first match.
pub(crate) static TOOLS: &[Tool] = &[
    row("Bash", ToolKind::Shell(Dialect::Bash), "command"),
    row("Read", ToolKind::Read, "file_path"),
    row("Edit", ToolKind::Edit, "file_path"),
    row("Write", ToolKind::Edit, "file_path"),
    row("Grep", ToolKind::Search, "path"),
    row("Glob", ToolKind::List, "path"),
    row("PowerShell", ToolKind::Shell(Dialect::PowerShell), "command"),
    row("Monitor", ToolKind::Shell(Dialect::Bash), "command"),
    row("mcp__workspace__bash", ToolKind::Shell(Dialect::Bash), "command"),
    row("NotebookRead", ToolKind::Read, "notebook_path"),
    row("LSP", ToolKind::Read, "filePath"),
    row("LS", ToolKind::List, "path"),
    row("MultiEdit", ToolKind::Edit, "file_path"),
    row("NotebookEdit", ToolKind::Edit, "notebook_path"),
    row("WebFetch", ToolKind::Fetch, "url"),
    row("mcp__workspace__web_fetch", ToolKind::Fetch, "url"),
    row("WebSearch", ToolKind::Other, "query"),
    row("Agent", ToolKind::Agent, "subagent_type").formerly(&["Task"]),
    row("Skill", ToolKind::Skill, "skill"),
    row("ExitPlanMode", ToolKind::Dialog, "").formerly(&["exit_plan_mode"]),
    row("EnterPlanMode", ToolKind::Dialog, ""),
    row("AskUserQuestion", ToolKind::Dialog, ""),
    row("TodoWrite", ToolKind::Free, ""),
    row("TodoRead", ToolKind::Free, ""),
    row("ToolSearch", ToolKind::Free, ""),
    row("TaskCreate", ToolKind::Free, ""),
    row("TaskGet", ToolKind::Free, ""),
    row("TaskList", ToolKind::Free, ""),
    row("TaskUpdate", ToolKind::Free, ""),
    row("TaskOutput", ToolKind::Free, "").formerly(&["BashOutput", "AgentOutputTool"]),
    row("TaskStop", ToolKind::Free, "").formerly(&["KillShell", "KillBash"]),
];

static MCP: Tool = row("", ToolKind::Mcp, "");
static OTHER: Tool = row("", ToolKind::Other, "");

impl Tool {
    /// Returns the tool's row. One that is not listed gets a row with an empty name.
    pub(crate) fn named(name: &str) -> &'static Tool {
        let unlisted = if name.starts_with("mcp__") { &MCP } else { &OTHER };
        TOOLS
            .iter()
            .find(|tool| tool.name == name || tool.former_names.contains(&name))
            .unwrap_or(unlisted)
    }

    /// Its current name, and then its former ones.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.former_names.iter().copied())
    }

    pub(crate) fn dialect(&self) -> Option<Dialect> {
        match self.kind {
            ToolKind::Shell(dialect) => Some(dialect),
            _ => None,
        }
    }

    pub(crate) fn is_shell(&self) -> bool {
        self.dialect().is_some()
    }

    pub(crate) fn is_dialog(&self) -> bool {
        self.kind == ToolKind::Dialog
    }

    /// Whether the subject of its calls is a path.
    pub(crate) fn takes_path(&self) -> bool {
        matches!(self.kind, ToolKind::Read | ToolKind::Search | ToolKind::List | ToolKind::Edit)
    }
}

/// Returns the name that current clients have for a tool.
pub(crate) fn current_name(name: &str) -> &str {
    match Tool::named(name).name {
        "" => name,
        current => current,
    }
}
