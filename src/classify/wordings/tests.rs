use super::*;
use crate::classify::{ToolResult, is_before};

/// Returns a tool that can produce the row, and a command for it.
fn sample_call(row: &Wording) -> (&'static str, &'static str) {
    match row.tools {
        Tools::Any | Tools::BuiltIn | Tools::Shell => ("Bash", "rm a"),
        Tools::Running(words) => ("Bash", words[0]),
        Tools::Files => ("Edit", ""),
        Tools::Fetch => ("WebFetch", ""),
        Tools::Only(names) => (names[0], ""),
        Tools::Mcp => ("mcp__tracker__close_issue", ""),
        Tools::Browser => ("mcp__claude-in-chrome__navigate", ""),
    }
}

fn blocker(text: &str, tool: &str, command: &str) -> Option<Blocker> {
    let (tool, subject) = (Some(tool), Some(command));
    let result = ToolResult { text, is_error: true, tool, subject, ..ToolResult::default() };
    let found = result.classify().map(|denial| denial.blocker);
    let before_the_call_is_known = ToolResult { text, is_error: true, ..ToolResult::default() };
    assert!(found.is_none() || before_the_call_is_known.may_be_denial(), "{text}");
    found
}

#[test]
fn each_example_reaches_its_own_row_and_blocker() {
    for row in rows() {
        let (tool, command) = sample_call(row);
        let (text, found) = if row.form == Form::OutputLine {
            let output = format!("Exit code 1\n{}", row.example);
            let found = find_in_output(&output, Some(tool), Some(command)).map(|(row, _)| row);
            (output, found)
        } else {
            (row.example.to_owned(), find(row.example, Some(tool)))
        };
        assert_eq!(found.map(|found| found.pattern), Some(row.pattern), "{text}");
        assert_eq!(blocker(&text, tool, command), row.blocker, "{text}");
    }
}

#[test]
fn an_mcp_server_may_say_what_only_other_tools_say() {
    for row in rows().filter(|row| !matches!(row.tools, Tools::Any | Tools::Mcp)) {
        assert_eq!(blocker(row.example, "mcp__db__query", ""), None, "{}", row.example);
    }
}

#[test]
fn a_wording_that_names_a_tool_fits_that_tool_alone() {
    for row in rows().filter(|row| row.pattern.contains('@') && row.tools == Tools::Any) {
        let own = row.example.replace("Bash", "mcp__db__query");
        assert_eq!(blocker(&own, "mcp__db__query", ""), row.blocker, "{own}");
        assert_eq!(blocker(row.example, "mcp__db__query", ""), None, "{}", row.example);
    }
    let former_name = "Hook PreToolUse:Task denied this tool";
    assert_eq!(blocker(former_name, "Agent", ""), Some(Blocker::Hook));
}

#[test]
fn rows_are_well_formed() {
    for row in rows() {
        assert!(row.pattern.is_ascii(), "{}", row.pattern);
        if let Provenance::Recorded(first, last) = row.source {
            let first: Vec<u32> = first.split('.').map(|part| part.parse().unwrap()).collect();
            assert!(!is_before(last, first.try_into().unwrap()), "{}", row.pattern);
        }
    }
}

#[test]
fn a_quoted_wording_fits_nothing() {
    assert!(find("log line\nPermission to use Bash has been denied.", Some("Bash")).is_none());
    assert!(find("grep: Permission to use Bash has been denied.", Some("Bash")).is_none());
    let log = "Exit code 1\npkill: refusing to run\nX-Proxy-Error: blocked-by-allowlist";
    assert_eq!(blocker(log, "Bash", "cat old.log gone.log"), None);
}
