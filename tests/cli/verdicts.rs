//! What the commands make of the client's verdict on a call.

use serde_json::json;

use crate::support::*;

/// Returns what `suggest` prints about one command that nobody approved.
fn suggested(command: &str, mode: &str) -> String {
    let session = Transcript::new("s").with(json!({"permissionMode": mode}));
    let scratch = Scratch::new();
    scratch.write(SESSION, session.bash(command).error(NEEDS_APPROVAL).text());
    scratch.run(&["suggest", "--format", "csv", "pc"]).with_status(0).stdout
}

#[test]
fn no_rule_is_suggested_for_a_part_that_needs_none() {
    for (command, mode) in
        [("ps aux && just test", "default"), ("rm a.o && cp a b && just test", "acceptEdits")]
    {
        let output = suggested(command, mode);
        assert!(
            output.contains("Bash(just test)") && output.matches("Bash(").count() == 1,
            "{output}"
        );
    }
}

#[test]
fn no_rule_is_suggested_for_a_protected_file() {
    let output = suggested("just gen > lefthook.yml", "default");
    assert!(output.contains("protected path") && !output.contains("Edit("), "{output}");
}
