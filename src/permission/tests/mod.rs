//! The policy through its public interface. The machine's home is `/home/kim` and its project
//! `/home/kim/shop`.

mod attribution;
mod matching;
mod settings;
mod verdicts;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::settings::{ConfigFolder, Disk, FileSystem, Machine, MachineFiles, SettingsFile};

pub(crate) const SHOP: &str = "/home/kim/shop";

pub(crate) fn file(name: &str, settings: &Value) -> Arc<SettingsFile> {
    Arc::new(SettingsFile::parse(name, format!("{settings:#}").as_bytes(), None))
}

pub(crate) fn with_user(settings: Value) -> Machine {
    Machine::new(MachineFiles { user: Some(file("user", &settings)), ..MachineFiles::default() })
}

pub(crate) fn deny(rules: &[&str]) -> Value {
    json!({"permissions": {"deny": rules}})
}

pub(crate) fn root_with(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

pub(crate) fn copy_at(folder: &Path) -> Option<Arc<dyn FileSystem>> {
    Some(Arc::new(Disk::confined(folder, folder)))
}

pub(crate) fn is_allowed(machine: &Machine, denial: &Denial) -> bool {
    let (context, call) = (Context::of(denial), denial.detail.call.as_ref().unwrap());
    decide(&machine.policy(&context.project), &context, call).verdict == Verdict::Allow
}

pub(crate) fn under(root: &TempDir) -> MachineFiles {
    MachineFiles { root: copy_at(root.path()), ..MachineFiles::default() }
}

/// `call` is a tool's name, a space and its subject.
pub(crate) fn denial(blocker: Blocker, call: &str) -> Denial {
    let (tool, subject) = call.split_once(' ').unwrap_or((call, ""));
    let call = Call::from_subject(tool, subject);
    let mut denial =
        Denial { blocker, tool: Some(tool.into()), subject: call.subject(), ..Denial::default() };
    (denial.project, denial.cwd) = (Some(SHOP.into()), Some(SHOP.into()));
    denial.detail.call = Some(Arc::new(call));
    denial
}

pub(crate) fn in_project(project: &str, denial: Denial) -> Denial {
    Denial { project: Some(project.into()), cwd: Some(project.into()), ..denial }
}

pub(crate) fn attributed(machine: &Machine, mut denial: Denial) -> Denial {
    let call = denial.detail.call.clone();
    machine.attribute(&mut denial, call.as_deref());
    denial
}
