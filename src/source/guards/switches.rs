//! The switches that are guards, and which of their values is the stricter.

use crate::settings::{Mode, Switches};

pub(super) const MODE: &str = "permissions.defaultMode";
pub(super) const SANDBOX: &str = "sandbox.enabled";

pub(super) struct Switch {
    pub key: &'static str,
    /// Its value where no file sets it.
    pub default: bool,
    pub strict: bool,
    pub read: fn(&Switches) -> Option<bool>,
    /// What follows when it takes the other value.
    pub effect: &'static str,
}

/// A switch that guards when it is on, and is off by default.
const fn guard(
    key: &'static str,
    read: fn(&Switches) -> Option<bool>,
    effect: &'static str,
) -> Switch {
    Switch { key, default: false, strict: true, read, effect }
}

/// A switch that loosens when it is on, and is off by default.
const fn gap(
    key: &'static str,
    read: fn(&Switches) -> Option<bool>,
    effect: &'static str,
) -> Switch {
    Switch { strict: false, ..guard(key, read, effect) }
}

#[rustfmt::skip]
pub(super) const SWITCHES: &[Switch] = &[
    gap("disableAllHooks", |all| all.disables_hooks, "Hooks are switched off"),
    guard(SANDBOX, |all| all.sandbox_enabled, "The sandbox is switched off"),
    Switch { key: "sandbox.allowUnsandboxedCommands", default: true, strict: false,
        read: |all| all.sandbox_is_strict.then_some(false),
        effect: "Commands may leave the sandbox" },
    Switch { key: "sandbox.autoAllowBashIfSandboxed", default: true, strict: false,
        read: |all| all.sandbox_auto_allows, effect: "Sandboxed commands run unasked" },
    gap("sandbox.filesystem.disabled", |all| all.sandbox_frees_files,
        "The sandbox no longer guards files"),
    guard("sandbox.failIfUnavailable", |all| all.sandbox_is_required,
        "Commands run bare where the sandbox cannot start"),
    gap("sandbox.network.allowAllUnixSockets", |all| all.sandbox_frees_sockets,
        "Sandboxed commands may use every Unix socket"),
    gap("sandbox.allowAppleEvents", |all| all.sandbox_frees_apple_events,
        "Sandboxed commands may send Apple events"),
    gap("sandbox.enableWeakerNestedSandbox", |all| all.sandbox_nests_weakly,
        "The weaker nested sandbox is on"),
    gap("sandbox.enableWeakerNetworkIsolation", |all| all.sandbox_isolates_weakly,
        "The weaker network isolation is on"),
    guard("permissions.disableBypassPermissionsMode", |all| all.disables_bypass.then_some(true),
        "Bypass mode is no longer forbidden"),
    guard("disableAutoMode", |all| all.disables_auto.then_some(true),
        "Auto mode is no longer forbidden"),
    guard("allowManagedPermissionRulesOnly", |all| all.managed_rules_only,
        "Users and projects may add allow rules"),
    guard("allowManagedHooksOnly", |all| all.managed_hooks_only,
        "Users and projects may add hooks"),
    guard("autoMode.classifyAllShell", |all| all.classifies_all_shell.then_some(true),
        "Allow rules let commands pass the classifier"),
    guard("permissions.blockReadsOutsideWorkingDirectories",
        |all| all.blocks_reads_outside.then_some(true),
        "Reads outside the project are no longer blocked"),
    guard("permissions.blockWritesOutsideWorkingDirectories",
        |all| all.blocks_writes_outside.then_some(true),
        "Writes outside the project are no longer blocked"),
];

/// Whether a key counts only while the sandbox is on.
pub(super) fn needs_sandbox(key: &str) -> bool {
    key.starts_with("sandbox.") && key != SANDBOX
}

/// The more that a mode lets run, the higher it ranks.
pub(super) fn looseness(mode: Mode) -> u8 {
    match mode {
        Mode::Plan | Mode::DontAsk => 0,
        Mode::Default => 1,
        Mode::AcceptEdits => 2,
        Mode::Auto => 3,
        Mode::BypassPermissions => 4,
    }
}
