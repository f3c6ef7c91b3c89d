//! A scratch machine to run the binary on, and shorthand for transcripts.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const DENIED: &str = "Permission to use Bash with command rm -rf build has been denied.";
pub(crate) const NO: &str =
    "The user doesn't want to proceed with this tool use. The tool use was rejected.";
pub(crate) const NEEDS_APPROVAL: &str = "This command requires approval";
/// A transcript's place in the home `pc`.
pub(crate) const SESSION: &str = "pc/.claude/projects/-srv-app/s.jsonl";

/// A path in the sample data, spelled as reports spell it: on Windows, with a drive and slashes.
pub(crate) fn sample(path: &str) -> String {
    let project = std::path::absolute(env!("CARGO_MANIFEST_DIR")).unwrap();
    format!("{}/testdata/{path}", project.to_str().unwrap().replace(MAIN_SEPARATOR, "/"))
}

/// The binary under test. `WHODENIED_BINARY` names another, such as a packaged or emulated one.
pub(crate) fn binary() -> PathBuf {
    std::env::var_os("WHODENIED_BINARY").unwrap_or(env!("CARGO_BIN_EXE_whodenied").into()).into()
}

pub(crate) struct Scratch(TempDir);

pub(crate) struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub(crate) fn with_status(self, status: i32) -> Outcome {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    pub(crate) fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Scratch {
    pub(crate) fn new() -> Scratch {
        Scratch(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Scratch {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Runs in the scratch folder, whose `me` is the home.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for name in ["CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "APPDATA", "COLUMNS"] {
            command.env_remove(name);
        }
        command
            .env("HOME", self.path("me"))
            .env("USERPROFILE", self.path("me"))
            .env("USER", "me")
            .env("TZ", "UTC");
        command.current_dir(self.path(""));
        command
    }

    pub(crate) fn whodenied(&self, args: &[&str]) -> Command {
        let mut command = self.command(binary());
        command.args(args);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Outcome {
        self.pipe(args, b"")
    }

    pub(crate) fn pipe(&self, args: &[&str], stdin: &[u8]) -> Outcome {
        finish(self.whodenied(args), stdin)
    }

    pub(crate) fn export(&self, args: &[&str]) -> Outcome {
        self.run(&[&["list", "--format", "jsonl"], args].concat())
    }

    #[track_caller]
    pub(crate) fn list(&self, args: &[&str]) -> Vec<Value> {
        self.export(args).with_status(0).rows()
    }
}

pub(crate) fn finish(command: Command, stdin: &[u8]) -> Outcome {
    let output = assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Outcome {
        status: output.status.code().unwrap(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// One field of each row, with null as `-`.
pub(crate) fn column(rows: &[Value], key: &str) -> Vec<String> {
    let text = |value: &Value| {
        value.as_str().map_or_else(|| value.to_string().replace("null", "-"), Into::into)
    };
    rows.iter().map(|row| text(&row[key])).collect()
}

pub(crate) fn without(mut rows: Vec<Value>, keys: &[&str]) -> Vec<Value> {
    rows.iter_mut().for_each(|row| {
        row.as_object_mut().unwrap().retain(|key, _| !keys.contains(&key.as_str()))
    });
    rows
}

/// JSON with the client's order of keys, which the reader's fast paths depend on.
fn as_the_client_writes(value: &Value) -> String {
    const RAN: &[&str] = &["tool_use_id", "type", "content", "is_error"];
    const OTHER: &[&str] = &[
        "parentUuid",
        "type",
        "id",
        "name",
        "input",
        "role",
        "message",
        "content",
        "is_error",
        "tool_use_id",
        "uuid",
        "timestamp",
    ];
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(as_the_client_writes).collect::<Vec<_>>().join(","))
        }
        Value::Object(members) => {
            let ran = value["type"] == "tool_result" && value["is_error"] != true;
            let order = if ran { RAN } else { OTHER };
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(key, _)| {
                order.iter().position(|it| it == key).unwrap_or(order.len())
            });
            let member = |(key, value): &(&String, &Value)| {
                format!("{}:{}", json!(key), as_the_client_writes(value))
            };
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

/// Rows one second apart. The n-th call's id is `toolu_<session>_<n>`.
#[derive(Clone)]
pub(crate) struct Transcript {
    session: String,
    calls: usize,
    pub rows: Vec<Value>,
}

impl Transcript {
    pub(crate) fn new(session: &str) -> Transcript {
        Transcript { session: session.into(), calls: 0, rows: Vec::new() }.prompt("Tidy up")
    }

    /// A session in which one command was denied.
    pub(crate) fn denied(session: &str) -> Transcript {
        Transcript::new(session).bash("rm -rf build").error(DENIED)
    }

    pub(crate) fn id(&self) -> String {
        format!("toolu_{}_{}", self.session, self.calls)
    }

    pub(crate) fn row(mut self, row: Value) -> Transcript {
        let number = self.rows.len();
        self.rows.push(json!({
            "parentUuid": null, "uuid": format!("{}-row-{number}", self.session),
            "timestamp": format!("2026-12-01T10:{:02}:{:02}Z", number / 60, number % 60),
            "sessionId": self.session, "cwd": "/srv/app", "version": "2.1.200",
        }));
        self.with(row)
    }

    /// Adds fields to the last row.
    pub(crate) fn with(mut self, fields: Value) -> Transcript {
        self.rows
            .last_mut()
            .unwrap()
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self
    }

    pub(crate) fn prompt(self, text: &str) -> Transcript {
        self.row(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    pub(crate) fn call(mut self, tool: &str, input: Value) -> Transcript {
        self.calls += 1;
        let call = json!({"type": "tool_use", "id": self.id(), "name": tool, "input": input});
        self.row(json!({"type": "assistant", "message": {"content": [call]}}))
    }

    pub(crate) fn bash(self, command: &str) -> Transcript {
        self.call("Bash", json!({"command": command}))
    }

    fn result(self, text: &str, is_error: bool) -> Transcript {
        let result = json!({
            "type": "tool_result", "content": text, "is_error": is_error, "tool_use_id": self.id(),
        });
        self.row(json!({"type": "user", "message": {"content": [result]}}))
    }

    pub(crate) fn error(self, text: &str) -> Transcript {
        self.result(text, true)
    }

    pub(crate) fn ok(self, text: &str) -> Transcript {
        self.result(text, false)
    }

    pub(crate) fn text(&self) -> String {
        self.rows.iter().map(|row| as_the_client_writes(row) + "\n").collect()
    }

    /// Its denials, when it is the only transcript of a home.
    #[track_caller]
    pub(crate) fn list(&self) -> Vec<Value> {
        Scratch::new().write(SESSION, self.text()).list(&["pc"])
    }
}
