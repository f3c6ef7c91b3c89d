//! The settings beside rules and hooks that bear on a verdict.
//!
//! A wrong value makes the client skip any file but a managed one. There it *fails closed*: a
//! switch that cannot be read takes its stricter value. So every file is read in that way.

use std::collections::BTreeMap;
use std::mem::take;

use super::document::Node;
use super::keys::{KeyFault, KeyFlaw};
use super::rule::CommandPattern;
use super::terms::{Mode, Source};
use crate::tool::Dialect;

/// What one file says, or what all the files of a policy add up to.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Switches {
    pub default_mode: Option<Mode>,
    pub disables_bypass: bool,
    pub disables_auto: bool,
    pub disables_auto_in_plan: bool,
    /// Auto mode suspends every allow rule for a shell.
    pub classifies_all_shell: bool,
    pub additional_directories: Vec<String>,
    pub blocks_reads_outside: bool,
    /// This is the same block, but it leaves shell commands alone.
    pub blocks_file_reads_outside: bool,
    pub blocks_writes_outside: bool,
    /// The block on reads lets these paths through.
    pub read_exempt_paths: Vec<String>,
    /// The blocks count these paths as outside.
    pub excluded_paths: Vec<String>,
    pub denies_instead_of_prompting: bool,
    pub fetch_allows_skip_ask: bool,
    pub sandbox_enabled: Option<bool>,
    pub sandbox_auto_allows: Option<bool>,
    pub sandbox_is_strict: bool,
    pub sandbox_frees_files: Option<bool>,
    pub sandbox_is_required: Option<bool>,
    pub sandbox_frees_sockets: Option<bool>,
    pub sandbox_frees_apple_events: Option<bool>,
    pub sandbox_nests_weakly: Option<bool>,
    pub sandbox_isolates_weakly: Option<bool>,
    sandbox_excluded: Vec<String>,
    pub disables_hooks: Option<bool>,
    pub plugins: BTreeMap<String, bool>,
    /// A plugin's former id, and the id that the client loads in its place.
    pub plugin_redirects: BTreeMap<String, String>,
    pub managed_rules_only: Option<bool>,
    pub managed_hooks_only: Option<bool>,
    /// Only plugins and managed settings may bring these: `hooks`, `skills`, `agents` or `mcp`.
    pub plugin_only: Vec<String>,
    /// A program computes the managed settings, so the files need not be what holds.
    pub has_policy_helper: bool,
}

const PROJECT_FILES: &[Source] = &[Source::Local, Source::Project];
const PEOPLES_FILES: &[Source] = &[Source::Local, Source::Project, Source::User];
const UNMANAGED_FILES: &[Source] = &[Source::Flag, Source::Local, Source::Project, Source::User];
const ALL_BUT_FLAG: &[Source] = &[Source::Policy, Source::Local, Source::Project, Source::User];

/// Turns a switch off, and returns whether it was on.
type Clear = fn(&mut Switches) -> bool;

/// The keys that not every file can set, each with the sources in which the client ignores it.
#[rustfmt::skip]
const LIMITED_KEYS: &[(&str, &[Source], Clear)] = &[
    ("permissions.defaultMode", PROJECT_FILES, |all| {
        all.default_mode.take_if(|mode| matches!(mode, Mode::Auto | Mode::BypassPermissions))
            .is_some()
    }),
    ("permissions.denyInsteadOfPrompting", PROJECT_FILES, |all| {
        take(&mut all.denies_instead_of_prompting)
    }),
    ("autoMode.classifyAllShell", PROJECT_FILES, |all| take(&mut all.classifies_all_shell)),
    ("useAutoModeDuringPlan", &[Source::Project], |all| take(&mut all.disables_auto_in_plan)),
    ("permissions.blockReadsExemptPaths", ALL_BUT_FLAG, |all| {
        !take(&mut all.read_exempt_paths).is_empty()
    }),
    ("permissions.workingDirectoriesExclude", ALL_BUT_FLAG, |all| {
        !take(&mut all.excluded_paths).is_empty()
    }),
    ("permissions.blockFileToolReadsOutsideWorkingDirectories", PEOPLES_FILES, |all| {
        take(&mut all.blocks_file_reads_outside)
    }),
    ("permissions.webFetchAllowRulesSkipAsk", UNMANAGED_FILES, |all| {
        take(&mut all.fetch_allows_skip_ask)
    }),
    ("allowManagedPermissionRulesOnly", UNMANAGED_FILES, |all| {
        all.managed_rules_only.take() == Some(true)
    }),
    ("allowManagedHooksOnly", UNMANAGED_FILES, |all| all.managed_hooks_only.take() == Some(true)),
    ("strictPluginOnlyCustomization", UNMANAGED_FILES, |all| {
        !take(&mut all.plugin_only).is_empty()
    }),
    ("pluginRedirects", UNMANAGED_FILES, |all| !take(&mut all.plugin_redirects).is_empty()),
    ("policyHelper", UNMANAGED_FILES, |all| take(&mut all.has_policy_helper)),
];

impl Switches {
    pub(super) fn read(top: &Node) -> Switches {
        let (permissions, sandbox) = (top.at("permissions"), top.at("sandbox"));
        let mode = permissions.at("defaultMode");
        let plugins = top.at("enabledPlugins").members();
        let redirects = top.at("pluginRedirects").members();
        Switches {
            default_mode: (!mode.is_null())
                .then(|| mode.text().and_then(|name| name.parse().ok()).unwrap_or_default()),
            disables_bypass: is_locked(permissions, "disableBypassPermissionsMode"),
            disables_auto: is_locked(permissions, "disableAutoMode")
                || is_locked(top, "disableAutoMode"),
            disables_auto_in_plan: switch(top, "useAutoModeDuringPlan", false) == Some(false),
            classifies_all_shell: is_locked(top.at("autoMode"), "classifyAllShell"),
            additional_directories: permissions.at("additionalDirectories").texts(),
            blocks_reads_outside: is_locked(permissions, "blockReadsOutsideWorkingDirectories"),
            blocks_file_reads_outside: is_locked(
                permissions,
                "blockFileToolReadsOutsideWorkingDirectories",
            ),
            blocks_writes_outside: is_locked(permissions, "blockWritesOutsideWorkingDirectories"),
            read_exempt_paths: permissions.at("blockReadsExemptPaths").texts(),
            excluded_paths: permissions.at("workingDirectoriesExclude").texts(),
            denies_instead_of_prompting: is_locked(permissions, "denyInsteadOfPrompting"),
            fetch_allows_skip_ask: switch(permissions, "webFetchAllowRulesSkipAsk", false)
                == Some(true),
            sandbox_enabled: sandbox.get("enabled").and_then(|_| switch(sandbox, "enabled", true)),
            sandbox_auto_allows: switch(sandbox, "autoAllowBashIfSandboxed", false),
            sandbox_is_strict: switch(sandbox, "allowUnsandboxedCommands", false) == Some(false),
            sandbox_frees_files: sandbox.at("filesystem.disabled").flag(),
            sandbox_is_required: sandbox.at("failIfUnavailable").flag(),
            sandbox_frees_sockets: sandbox.at("network.allowAllUnixSockets").flag(),
            sandbox_frees_apple_events: sandbox.at("allowAppleEvents").flag(),
            sandbox_nests_weakly: sandbox.at("enableWeakerNestedSandbox").flag(),
            sandbox_isolates_weakly: sandbox.at("enableWeakerNetworkIsolation").flag(),
            sandbox_excluded: sandbox.at("excludedCommands").texts(),
            // This one does not fail closed, since it would silence the managed hooks too.
            disables_hooks: top.at("disableAllHooks").flag(),
            plugins: plugins.map(|(id, on)| (id.to_owned(), on.flag() == Some(true))).collect(),
            plugin_redirects: redirects
                .filter_map(|(former, id)| Some((former.to_owned(), id.text()?.to_owned())))
                .collect(),
            managed_rules_only: switch(top, "allowManagedPermissionRulesOnly", true),
            managed_hooks_only: switch(top, "allowManagedHooksOnly", true),
            plugin_only: plugin_only(top),
            has_policy_helper: top.at("policyHelper").is_object(),
        }
    }

    pub(crate) fn excludes_from_sandbox(&self, command: &str) -> bool {
        let mut entries = self.sandbox_excluded.iter();
        entries.any(|entry| CommandPattern::new(Dialect::Bash, entry).matches(command, command))
    }

    /// Returns a flaw for each key of this file that some sources cannot set.
    pub(super) fn limited_keys(&self, top: &Node) -> Vec<KeyFlaw> {
        let (mut switches, mut flaws) = (self.clone(), Vec::new());
        for &(key, sources, clear) in LIMITED_KEYS {
            if clear(&mut switches) && !top.at(key).is_null() {
                let (position, fault) = (top.at(key).span.start, KeyFault::IgnoredIn(sources));
                flaws.push(KeyFlaw { key: key.to_owned(), position, fault, is_fatal: false });
            }
        }
        flaws
    }

    /// Adds the switches of a file that ranks below all those added so far.
    pub(super) fn add_lower(&mut self, lower: &Switches, source: Source) {
        let mut lower = lower.clone();
        for (.., clear) in LIMITED_KEYS.iter().filter(|(_, sources, _)| sources.contains(&source)) {
            clear(&mut lower);
        }
        self.default_mode = self.default_mode.or(lower.default_mode);
        self.sandbox_enabled = self.sandbox_enabled.or(lower.sandbox_enabled);
        self.sandbox_auto_allows = self.sandbox_auto_allows.or(lower.sandbox_auto_allows);
        self.sandbox_frees_files = self.sandbox_frees_files.or(lower.sandbox_frees_files);
        self.sandbox_is_required = self.sandbox_is_required.or(lower.sandbox_is_required);
        self.sandbox_frees_sockets = self.sandbox_frees_sockets.or(lower.sandbox_frees_sockets);
        self.sandbox_frees_apple_events =
            self.sandbox_frees_apple_events.or(lower.sandbox_frees_apple_events);
        self.sandbox_nests_weakly = self.sandbox_nests_weakly.or(lower.sandbox_nests_weakly);
        self.sandbox_isolates_weakly =
            self.sandbox_isolates_weakly.or(lower.sandbox_isolates_weakly);
        self.disables_hooks = self.disables_hooks.or(lower.disables_hooks);
        self.managed_rules_only = self.managed_rules_only.or(lower.managed_rules_only);
        self.managed_hooks_only = self.managed_hooks_only.or(lower.managed_hooks_only);
        self.disables_bypass |= lower.disables_bypass;
        self.disables_auto |= lower.disables_auto;
        self.disables_auto_in_plan |= lower.disables_auto_in_plan;
        self.classifies_all_shell |= lower.classifies_all_shell;
        self.blocks_reads_outside |= lower.blocks_reads_outside;
        self.blocks_file_reads_outside |= lower.blocks_file_reads_outside;
        self.blocks_writes_outside |= lower.blocks_writes_outside;
        self.denies_instead_of_prompting |= lower.denies_instead_of_prompting;
        self.fetch_allows_skip_ask |= lower.fetch_allows_skip_ask;
        self.sandbox_is_strict |= lower.sandbox_is_strict;
        self.has_policy_helper |= lower.has_policy_helper;
        self.additional_directories.extend(lower.additional_directories);
        self.read_exempt_paths.extend(lower.read_exempt_paths);
        self.excluded_paths.extend(lower.excluded_paths);
        self.sandbox_excluded.extend(lower.sandbox_excluded);
        self.plugin_only.extend(lower.plugin_only);
        self.plugins = lower.plugins.into_iter().chain(take(&mut self.plugins)).collect();
        let higher_redirects = take(&mut self.plugin_redirects);
        self.plugin_redirects =
            lower.plugin_redirects.into_iter().chain(higher_redirects).collect();
    }
}

/// Reads a switch of a block. If either cannot be read, the switch is `strict`.
fn switch(block: &Node, key: &str, strict: bool) -> Option<bool> {
    let value = block.at(key);
    if block.is_null() || block.is_object() && value.is_null() {
        return None;
    }
    Some(value.flag().or_else(|| value.text()?.parse().ok()).unwrap_or(strict))
}

/// A lock is on unless it is absent or false. So `"disable"` turns it on too.
fn is_locked(block: &Node, key: &str) -> bool {
    switch(block, key, true) == Some(true)
}

fn plugin_only(top: &Node) -> Vec<String> {
    const KEY: &str = "strictPluginOnlyCustomization";
    if !top.at(KEY).is_list() && is_locked(top, KEY) {
        return ["hooks", "skills", "agents", "mcp"].map(str::to_owned).to_vec();
    }
    top.at(KEY).texts()
}
