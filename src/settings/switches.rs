//! The settings beside rules and hooks that bear on a verdict.

use std::collections::BTreeMap;

use serde_json::Value;

use super::object::{Object, read};
use super::vocabulary::{Mode, Source};

/// What one file says, or what all the files of a policy add up to.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Switches {
    pub default_mode: Option<Mode>,
    pub disables_bypass: bool,
    pub disables_auto: bool,
    pub disables_auto_in_plan: bool,
    pub additional_directories: Vec<String>,
    pub blocks_reads_outside: bool,
    pub blocks_writes_outside: bool,
    pub denies_instead_of_prompting: bool,
    pub fetch_allows_skip_ask: bool,
    pub sandbox_enabled: Option<bool>,
    pub sandbox_auto_allows: Option<bool>,
    pub sandbox_is_strict: bool,
    pub sandbox_excluded: Vec<String>,
    pub disables_hooks: Option<bool>,
    pub plugins: BTreeMap<String, bool>,
    pub managed_rules_only: Option<bool>,
    pub managed_hooks_only: Option<bool>,
    /// A program computes the managed settings, so the files need not be what holds.
    pub has_policy_helper: bool,
}

impl Switches {
    pub(super) fn read(top: &Object) -> Switches {
        let (permissions, sandbox) = (top.object("permissions"), top.object("sandbox"));
        let is_on = |key| permissions.get(key) == Some(true);
        let disables = |object: &Object, key| object.get::<&str>(key) == Some("disable");
        // A plugin is switched on by `true`, or by a list of versions.
        let plugins = top.object("enabledPlugins").0.into_iter().map(|(name, value)| {
            (name, matches!(read(value), Some(Value::Bool(true) | Value::Array(_))))
        });
        Switches {
            default_mode: permissions.get::<&str>("defaultMode").and_then(|mode| mode.parse().ok()),
            disables_bypass: disables(&permissions, "disableBypassPermissionsMode"),
            disables_auto: disables(&permissions, "disableAutoMode")
                || disables(top, "disableAutoMode"),
            disables_auto_in_plan: top.get("useAutoModeDuringPlan") == Some(false),
            additional_directories: permissions.texts("additionalDirectories"),
            blocks_reads_outside: is_on("blockReadsOutsideWorkingDirectories"),
            blocks_writes_outside: is_on("blockWritesOutsideWorkingDirectories"),
            denies_instead_of_prompting: is_on("denyInsteadOfPrompting"),
            fetch_allows_skip_ask: is_on("webFetchAllowRulesSkipAsk"),
            sandbox_enabled: sandbox.get("enabled"),
            sandbox_auto_allows: sandbox.get("autoAllowBashIfSandboxed"),
            sandbox_is_strict: sandbox.get("allowUnsandboxedCommands") == Some(false),
            sandbox_excluded: sandbox.texts("excludedCommands"),
            disables_hooks: top.get("disableAllHooks"),
            plugins: plugins.collect(),
            managed_rules_only: top.get("allowManagedPermissionRulesOnly"),
            managed_hooks_only: top.get("allowManagedHooksOnly"),
            has_policy_helper: top.get::<Object>("policyHelper").is_some(),
        }
    }

    /// Adds the switches of a file that ranks below all those added so far.
    pub(super) fn add_lower(&mut self, lower: &Switches, source: Source) {
        self.default_mode = self.default_mode.or(lower.default_mode);
        self.sandbox_enabled = self.sandbox_enabled.or(lower.sandbox_enabled);
        self.sandbox_auto_allows = self.sandbox_auto_allows.or(lower.sandbox_auto_allows);
        self.disables_hooks = self.disables_hooks.or(lower.disables_hooks);
        self.disables_bypass |= lower.disables_bypass;
        self.disables_auto |= lower.disables_auto;
        self.blocks_reads_outside |= lower.blocks_reads_outside;
        self.blocks_writes_outside |= lower.blocks_writes_outside;
        self.sandbox_is_strict |= lower.sandbox_is_strict;
        self.additional_directories.extend_from_slice(&lower.additional_directories);
        self.sandbox_excluded.extend_from_slice(&lower.sandbox_excluded);
        for (name, &enabled) in &lower.plugins {
            self.plugins.entry(name.clone()).or_insert(enabled);
        }
        if source != Source::Project {
            self.disables_auto_in_plan |= lower.disables_auto_in_plan;
        }
        if !matches!(source, Source::Project | Source::Local) {
            self.denies_instead_of_prompting |= lower.denies_instead_of_prompting;
        }
        if source == Source::Policy {
            self.fetch_allows_skip_ask |= lower.fetch_allows_skip_ask;
            self.has_policy_helper |= lower.has_policy_helper;
            self.managed_rules_only = self.managed_rules_only.or(lower.managed_rules_only);
            self.managed_hooks_only = self.managed_hooks_only.or(lower.managed_hooks_only);
        }
    }
}
