//! Which files count as skipped was recorded with client 2.1.358.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::excerpt::digested_part;
use super::*;

fn parsed(text: &str) -> SettingsFile {
    SettingsFile::parse("settings.json", text.as_bytes(), None)
}

fn flaws(text: &str, source: Source) -> Vec<String> {
    parsed(text).key_flaws(source).map(|flaw| format!("{} {}", flaw.key, flaw.fault)).collect()
}

fn is_skipped(text: &str) -> bool {
    parsed(text).fatal_flaws().next().is_some()
}

fn mask(text: &str) -> Cow<'_, str> {
    text.replace("--key hush", "--key MASK").into()
}

fn evidence(text: &str) -> String {
    excerpt("/settings.json", text.as_bytes(), mask).unwrap()
}

const SKIPPED: &[&str] = &[
    r#"{"sandbox": true}"#,
    r#"{"model": null}"#,
    r#"{"tui": "wide"}"#,
    r#"{"env": ["TOKEN=private"]}"#,
    r#"{"cleanupPeriodDays": 2.5}"#,
    r#"{"feedbackSurveyRate": 5}"#,
    r#"{"disableAutoMode": false}"#,
    r#"{"enabledPlugins": {"lint@shop": "true"}}"#,
    r#"{"enabledMcpjsonServers": "wiki,jira"}"#,
    r#"{"statusLine": {"type": "command", "command": "private", "padding": "1"}}"#,
    r#"{"sshConfigs": [{"id": "private", "sshPort": 22}]}"#,
    r#"{"strictKnownMarketplaces": [{"source": "github"}]}"#,
    r#"{"pluginConfigs": {"a": {"options": {"key": "private"}}, "b": 1}}"#,
    r#"{"permissions": {"allow": null}}"#,
    r#"{"sandbox": {"network": {"allowLocalPorts": [70000]}}}"#,
    r#"{"sandbox": {"credentials": {"files": [{"path": "a"}]}}}"#,
    r#"{"hooks": {"PreToolUse": {}}}"#,
    r#"{"hooks": {"PreSkillShellCommand": [{"hooks": [1]}]}}"#,
    r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "http", "url": "vet"}]}]}}"#,
    r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "a", "args": [1]}]}]}}"#,
    r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "a", "shell": ""}]}]}}"#,
    r#"{"hooks": [{"event": "Stop"}]}"#,
    r#"{"hooks": {"Before": {"matcher": "Bash", "hooks": [{}]}}}"#,
    r#"{"_hooks": {"PreToolUse": [{"hooks": [{"command": "private"}]}]}}"#,
    r#"{"guards": [{"hooks": [{"command": "private"}]}]}"#,
];

/// Each of these has a flaw that costs only its own value.
const FLAWED: &[&str] = &[
    r#"{"permisions": {"deny": ["private"]}}"#,
    r#"{"permissions": {"deny": ["Read(a)"], "deny": ["Read(b)"]}}"#,
    r#"{"permissions": {"deny": [{"tool": "Bash"}]}}"#,
    r#"{"deniedMcpServers": [{"serverName": "private"}], "deniedMcpServers": []}"#,
    r#"{"deniedMcpServers": "private"}"#,
    r#"{"hooks": {"Stop": {"hooks": [{"type": "command", "command": "ring"}]}}}"#,
    r#"{"hooks": {"PostToolUse": [{"hooks": [{"command": "format"}]}]}}"#,
    r#"{"hooks": {"preToolUse": [{"hooks": [{}]}]}}"#,
    r#"{"PreToolUse": []}"#,
    r#"{"PostToolUse": [{"hooks": [{}]}]}"#,
    r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#,
    r#"{"allowManagedHooksOnly": true}"#,
];

const SOUND: &[&str] = &[
    "",
    r#"{"theme": 3, "effortLevel": "max", "newKey": null, "notifications": true, "task": 1}"#,
    r#"{"channelsEnabled": null, "attribution": false, "enabledMcpjsonServers": "wiki"}"#,
    r#"{"env": {"A": 1, "PreToolUse": "x"}, "hooks": [], "_deny": ["Bash"]}"#,
    r#"{"model": 1, "model": "any", "permissions": {"deny": [], "deny": ["Bash"]}}"#,
    r#"{"hooks": {"PreToolUse": null, "Interrupt": [], "Newer": [{"hooks": [{}]}]}}"#,
    r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "agent", "prompt": "", "id": 1}]}]}}"#,
    r#"{"permissions": {"defaultMode": "acceptEdits"}, "allowManagedHooksOnly": false}"#,
];

#[test]
fn a_wrong_value_costs_what_it_costs_in_the_client() {
    let kinds = [(SKIPPED, (true, true)), (FLAWED, (false, true)), (SOUND, (false, false))];
    for (texts, expected) in kinds {
        for text in texts {
            let flaws = flaws(text, Source::Project);
            assert_eq!((is_skipped(text), !flaws.is_empty()), expected, "{text}: {flaws:?}");
        }
    }
}

#[test]
fn a_flaw_names_the_key_that_is_meant() {
    let text = r#"{
        "deny": [], "disallowedTools": [],
        "permissions": {"dney": [], "default_mode": "plan", "ask": "Bash"},
        "sandbox": {"network": {"deniedDomain": []}},
        "hooks": {"PretoolUse": [], "Stop": [{"matchers": "", "hooks": []}]}
    }"#;
    let expected = [
        "deny never read: the key is permissions.deny",
        "disallowedTools never read: the key is permissions.deny",
        "permissions.dney never read: the key is permissions.deny",
        "permissions.default_mode never read: the key is permissions.defaultMode",
        "permissions.ask wrong type: it must be a list",
        "sandbox.network.deniedDomain never read: the key is sandbox.network.deniedDomains",
        "hooks.PretoolUse never read: the key is hooks.PreToolUse",
        "hooks.Stop[].matchers never read: the key is hooks.Stop[].matcher",
    ];
    assert_eq!(flaws(text, Source::User), expected);
}

#[test]
fn a_flaw_has_a_line_and_a_column_in_characters() {
    let file = parsed("\u{feff}{\r\n  \"é\": 1, \"verbose\": 1\r\n}");
    let position = file.fatal_flaws().next().unwrap().position;
    assert_eq!((position.line, position.column), (2, 22));
}

#[test]
fn a_file_holds_in_the_encodings_that_the_client_reads() {
    let text = "\u{feff}{\n  \"permissions\": {\"deny\": [\"Bash(helm *)\"]}}\n";
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    };
    let (little, twice) = (utf16(text, u16::to_le_bytes), format!("\u{feff}{text}"));
    for (bytes, cause) in [
        (text.into(), None),
        (little.clone(), None),
        ([&little[..], b"\n"].concat(), None),
        (little[2..].into(), Some("save it as UTF-8")),
        (utf16(text, u16::to_be_bytes), Some("save it as UTF-8")),
        (utf16(&twice, u16::to_le_bytes), Some("two byte order marks")),
        (twice.into(), Some("two byte order marks")),
        (text.replace("  ", "\u{a0} ").into(), Some("no-break spaces")),
    ] {
        let file = SettingsFile::parse("settings.json", &bytes, None);
        assert_eq!(file.rules.len(), usize::from(cause.is_none()), "{bytes:?}");
        assert!(cause.is_none_or(|cause| file.why_skipped().unwrap().contains(cause)), "{bytes:?}");
    }
}

#[test]
fn a_long_key_is_not_repeated_in_each_flaw_below_it() {
    let text = json!({"k".repeat(1000): [{"PreToolUse": 1}]}).to_string();
    assert_eq!(parsed(&text).fatal_flaws().next().unwrap().key, "….PreToolUse");
}

fn with_hooks(matcher: &str, count: usize) -> SettingsFile {
    let hooks = vec![json!({"type": "command", "command": "vet"}); count];
    parsed(&json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": hooks}]}}).to_string())
}

#[test]
fn hooks_that_would_fill_the_memory_are_refused() {
    assert_eq!(with_hooks("Bash", 2000).hooks.len(), 2000);
    assert!(with_hooks("Bash", 2001).problem.unwrap().contains("hooks"));
    assert!(with_hooks(&"a".repeat(MAX_BYTES / 4), 5).problem.unwrap().contains("MiB"));
}

#[test]
fn a_matcher_is_compiled_as_javascript_reads_it_unless_that_is_costly() {
    for (matcher, tool, is_match) in [
        (r"^mcp__\w{1,64}__[\w-]{1,64}$", "mcp__db__drop-all", true),
        (r"^mcp__\w{1,64}__[\w-]{1,64}$", "mcp__db__", false),
        (r"^[^\W_]+$", "Bash", true),
        (r"^\w+$", "Bäsh", false),
        (r"\\w", "Bash", false),
        (r"^(?!.*(Read|Grep)).*$", "mcp__files__Read", false),
        (r"(.{100}){100}", "Bash", true),
    ] {
        assert_eq!(with_hooks(matcher, 1).hooks[0].may_match(tool), is_match, "{matcher} {tool}");
    }
}

#[test]
fn a_file_and_its_evidence_have_the_same_flaws_and_digest() {
    for text in SKIPPED.iter().chain(FLAWED).chain(SOUND) {
        let kept = evidence(text);
        assert_eq!(flaws(&kept, Source::Project), flaws(text, Source::Project), "{kept}");
        assert_eq!(is_skipped(&kept), is_skipped(text), "{kept}");
        assert_eq!(digested_part(kept.as_bytes(), mask), digested_part(text.as_bytes(), mask));
        assert_eq!(evidence(&kept), kept);
        assert!(!kept.contains("private"), "{kept}");
    }
}

#[test]
fn evidence_keeps_how_a_hook_runs_and_the_digest_keeps_its_stored_form() {
    let plain = json!({
        "type": "command", "command": "vet", "args": ["-q"], "timeout": 5, "async": false,
        "onFailure": "block", "statusMessage": "Vetting",
    });
    let secret = json!({"type": "command", "command": "vet", "args": ["--key", "hush"]});
    let text = json!({"hooks": {"PreToolUse": [{"hooks": [plain, secret]}]}}).to_string();
    let kept: Value = serde_json::from_str(&evidence(&text)).unwrap();
    assert_eq!(
        kept["hooks"]["PreToolUse"][0]["hooks"],
        json!([plain, {"type": "command", "command": "vet --key MASK", "args": []}])
    );
    assert_eq!(
        digested_part(text.as_bytes(), mask)["hooks"]["PreToolUse"][0]["hooks"],
        json!([
            {"type": "command", "command": "vet -q", "timeout": 5, "async": false},
            {"type": "command", "command": "vet --key MASK"},
        ])
    );
}

#[test]
fn evidence_masks_every_text() {
    let rule = "Bash(vet --key hush)";
    let text = json!({
        "permissions": {"deny": [rule], "ask": [rule], "note": rule},
        "autoMode": {"environment": [rule]}, "sandbox": {"excludedCommands": [rule]},
        "hooks": {"Stop": [{"hooks": [{"command": "a", "if": rule, "statusMessage": rule}]}]},
    });
    let kept = evidence(&text.to_string());
    assert_eq!((kept.matches("hush").count(), kept.matches("MASK").count()), (0, 7));
}
