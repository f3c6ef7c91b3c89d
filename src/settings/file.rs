//! One settings file: its rules and hooks, each with its line.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use arcstr::ArcStr;
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::hooks::{BLOCKING_EVENTS, Hook};
use crate::json::without_lone_surrogates;
use crate::permission::rule::{List, Rule};

const MAX_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct SettingsFile {
    pub name: ArcStr,
    pub modified: Option<Timestamp>,
    /// Why it could not be read. It then has no rules.
    pub problem: Option<String>,
    pub rules: Vec<Rule>,
    pub hooks: Vec<Hook>,
    pub additional_directories: Vec<String>,
    pub has_keys: bool,
    pub managed_rules_only: Option<bool>,
    pub managed_hooks_only: Option<bool>,
    pub merges_managed_sources: bool,
}

/// Values stay raw, since where one lies in the text gives its line. One of the wrong type is skipped alone.
#[derive(Default, Deserialize)]
struct Object<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

fn read<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

impl<'a> Object<'a> {
    fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        read(self.0.get(key)?)
    }

    fn items(&self, key: &str) -> Vec<&'a RawValue> {
        self.get(key).unwrap_or_default()
    }
}

impl SettingsFile {
    /// None if there is no such file.
    pub fn read(path: &Path) -> Option<SettingsFile> {
        let name = path.to_string_lossy();
        match read_regular_file(path) {
            Ok((bytes, modified)) => Some(SettingsFile::parse(&name, &bytes, modified)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                None
            }
            Err(error) => Some(SettingsFile::broken(&name, error.to_string())),
        }
    }

    pub fn parse(name: &str, bytes: &[u8], modified: Option<Timestamp>) -> SettingsFile {
        let file = SettingsFile::from_bytes(bytes)
            .unwrap_or_else(|problem| SettingsFile::broken(name, problem));
        SettingsFile { name: name.into(), modified, ..file }
    }

    pub fn broken(name: &str, problem: String) -> SettingsFile {
        SettingsFile { name: name.into(), problem: Some(problem), ..SettingsFile::default() }
    }

    fn from_bytes(bytes: &[u8]) -> Result<SettingsFile, String> {
        if bytes.len() > MAX_BYTES {
            return Err(format!("larger than {} MiB", MAX_BYTES >> 20));
        }
        let mut decoded = Vec::with_capacity(bytes.len());
        let mut decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
        decoder.read_to_end(&mut decoded).map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&decoded);
        let text = without_lone_surrogates(&text);
        if text.trim().is_empty() {
            return Ok(SettingsFile::default());
        }
        let top: Object = serde_json::from_str(&text).map_err(|error| match error.is_data() {
            true => "not a JSON object".to_owned(),
            false => format!("not valid JSON: {error}"),
        })?;
        let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line = |value: &RawValue| {
            let offset = value.get().as_ptr().addr() - text.as_ptr().addr();
            u32::try_from(1 + line_ends.partition_point(|&end| end < offset)).ok()
        };
        let permissions: Object = top.get("permissions").unwrap_or_default();
        let mut rules = Vec::new();
        for (key, list) in [("deny", List::Deny), ("ask", List::Ask), ("allow", List::Allow)] {
            let texts = permissions
                .items(key)
                .into_iter()
                .filter_map(|value| Some((read::<String>(value)?, value)));
            rules.extend(texts.map(|(text, value)| Rule::parse(&text, list, line(value))));
        }
        Ok(SettingsFile {
            rules,
            hooks: hooks(&top.get("hooks").unwrap_or_default(), line),
            additional_directories: permissions
                .items("additionalDirectories")
                .into_iter()
                .filter_map(read)
                .collect(),
            has_keys: top.0.keys().any(|key| key != "$schema"),
            managed_rules_only: top.get("allowManagedPermissionRulesOnly"),
            managed_hooks_only: top.get("allowManagedHooksOnly"),
            merges_managed_sources: top
                .get::<String>("managedSourcesBehavior")
                .is_some_and(|how| how == "merge"),
            ..SettingsFile::default()
        })
    }
}

/// The hooks that can block: those of certain events, unless they run in the background.
fn hooks(events: &Object, line: impl Fn(&RawValue) -> Option<u32>) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for event in BLOCKING_EVENTS {
        for group in events.items(event).into_iter().filter_map(read::<Object>) {
            let matcher: ArcStr = group.get("matcher").unwrap_or_default();
            for hook in group.items("hooks").into_iter().filter_map(read::<Object>) {
                if let Some(value) =
                    ["command", "url", "prompt", "tool"].iter().find_map(|key| hook.0.get(*key))
                    && let Some(command) = read(value)
                    && hook.get("async") != Some(true)
                {
                    let condition =
                        hook.get::<String>("if").map(|rule| Rule::parse(&rule, List::Ask, None));
                    hooks.push(Hook::new(event, command, line(value), matcher.clone(), condition));
                }
            }
        }
    }
    hooks
}

/// Reads one byte past the size limit at most. Opening a FIFO would wait for a writer, so the type is checked first.
pub fn read_regular_file(path: &Path) -> io::Result<(Vec<u8>, Option<Timestamp>)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes, metadata.modified().ok().and_then(|time| time.try_into().ok())))
}
