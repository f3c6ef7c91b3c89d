//! The client's names for sources of settings, permission modes and hook events.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Where a rule or hook is written. Those that hold rules are in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray)]
pub(crate) enum Source {
    Policy,
    Flag,
    CommandLine,
    Local,
    Project,
    User,
    Plugin,
    Skill,
    Agent,
}

impl Source {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Source::Policy => "policySettings",
            Source::Flag => "flagSettings",
            Source::CommandLine => "cliArg",
            Source::Local => "localSettings",
            Source::Project => "projectSettings",
            Source::User => "userSettings",
            Source::Plugin => "plugin",
            Source::Skill => "skill",
            Source::Agent => "agent",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "camelCase")]
pub(crate) enum Mode {
    #[default]
    #[strum(to_string = "default", serialize = "manual")]
    Default,
    AcceptEdits,
    Plan,
    Auto,
    DontAsk,
    BypassPermissions,
}

/// Those up to `SubagentStop` can stop a call, a prompt or the end of a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
pub(crate) enum HookEvent {
    PreToolUse,
    PermissionRequest,
    PreSkillShellCommand,
    UserPromptSubmit,
    UserPromptExpansion,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    TaskCreated,
    TaskCompleted,
    TeammateIdle,
    Stop,
    SubagentStop,
    ConfigChange,
    CwdChanged,
    DirectoryAdded,
    Elicitation,
    ElicitationResult,
    FileChanged,
    InstructionsLoaded,
    Interrupt,
    MessageDisplay,
    Notification,
    PermissionDenied,
    PostCompact,
    PostModelSwitch,
    PreCompact,
    PreModelSwitch,
    SessionEnd,
    SessionStart,
    Setup,
    StopFailure,
    SubagentStart,
    WorktreeCreate,
    WorktreeRemove,
}

impl HookEvent {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn can_block(self) -> bool {
        self as u8 <= HookEvent::SubagentStop as u8
    }

    /// Whether its hooks can stop a call before it runs.
    pub(crate) fn guards_calls(self) -> bool {
        use HookEvent::{PermissionRequest, PreSkillShellCommand, PreToolUse};
        matches!(self, PreToolUse | PermissionRequest | PreSkillShellCommand)
    }

    /// Whether its hooks are chosen by a tool's name, and may have an `if`.
    pub(crate) fn is_about_a_call(self) -> bool {
        use HookEvent::{PermissionRequest, PostToolUse, PostToolUseFailure, PreToolUse};
        matches!(self, PreToolUse | PermissionRequest | PostToolUse | PostToolUseFailure)
    }
}
