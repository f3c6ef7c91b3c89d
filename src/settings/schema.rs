//! Every key of a settings file, and the values that client 2.1.358 takes for it.
//!
//! The keys come from the settings reference and the Agent SDK's type declarations. What a wrong
//! value costs was found by giving the client one. It costs the whole file, unless the shape is
//! `Lenient`. Keys that share a shape share a row, with spaces between their names.

use std::ops::RangeInclusive;

use Shape::{
    Any, Either, Flag, Lenient, List, Map, Null, Number, Object, Strict, Tagged, Text, Word,
};

use crate::shell::line::is_identifier;

pub(super) enum Shape {
    Any,
    Null,
    Flag,
    /// A string that passes the test. The words say what it must be.
    Text(&'static str, fn(&str) -> bool),
    /// One of these strings.
    Word(&'static str),
    Number(&'static str, fn(f64) -> bool),
    List(&'static Shape),
    /// An object whose keys are the user's own names.
    Map(&'static Shape),
    Object(&'static [Keys]),
    /// An object with the `shared` keys, and those of the kind that its `tag` names.
    Tagged {
        tag: &'static str,
        shared: &'static [Keys],
        kinds: &'static [Keys],
    },
    /// No two of these take the same type of JSON value.
    Either(&'static [Shape]),
    /// The client drops a wrong value here, or below here, and keeps the file.
    Lenient(&'static Shape),
    /// This undoes `Lenient` for a part of it.
    Strict(&'static Shape),
}

pub(super) struct Keys {
    names: &'static str,
    pub shape: Shape,
    pub is_required: bool,
}

impl Keys {
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_whitespace()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }
}

const fn optional(names: &'static str, shape: Shape) -> Keys {
    Keys { names, shape, is_required: false }
}

const fn required(names: &'static str, shape: Shape) -> Keys {
    Keys { names, shape, is_required: true }
}

impl Shape {
    /// Whether a text is the name of a key or a fixed value, here or anywhere below.
    pub(super) fn mentions(&self, text: &str) -> bool {
        match self {
            Any | Null | Flag | Text(..) | Number(..) => false,
            Word(words) => words.split_whitespace().any(|word| word == text),
            List(inner) | Map(inner) | Lenient(inner) | Strict(inner) => inner.mentions(text),
            Either(shapes) => shapes.iter().any(|shape| shape.mentions(text)),
            Object(rows) => rows.iter().any(|keys| keys.has(text) || keys.shape.mentions(text)),
            Tagged { tag, shared, kinds } => {
                *tag == text || Object(shared).mentions(text) || Object(kinds).mentions(text)
            }
        }
    }
}

/// The largest whole number that JavaScript holds exactly.
const MAX_WHOLE: f64 = 9_007_199_254_740_991.0;

fn is_whole_in(number: f64, range: RangeInclusive<f64>) -> bool {
    number.fract() == 0.0 && range.contains(&number)
}

const TEXT: Shape = Text("a string", |_| true);
const TEXTS: Shape = List(&TEXT);
const FILLED: Shape = Text("a string that is not empty", |text| !text.is_empty());
const VARIABLE: Shape = Text("the name of a variable", is_identifier);
const NUMBER: Shape = Number("a number", |_| true);
const COUNT: Shape = Number("a whole number from 1", |n| is_whole_in(n, 1.0..=MAX_WHOLE));
const DISABLE: Shape = Word("disable");

/// The keys at the top that decide what a call may do. A typo in one of them, or anywhere below
/// it, is a flaw. So is writing one twice.
pub(super) const GUARDING_KEYS: Keys = optional(
    "permissions hooks sandbox autoMode disableAllHooks disableAutoMode enabledPlugins
     allowManagedPermissionRulesOnly allowManagedHooksOnly allowedMcpServers deniedMcpServers
     strictPluginOnlyCustomization",
    Any,
);

#[rustfmt::skip]
pub(super) const SETTINGS: Shape = Object(&[
    optional("permissions", Object(PERMISSIONS)),
    optional("hooks", Lenient(&Object(&[GUARDING_EVENTS, OTHER_EVENTS]))),
    optional("sandbox", Object(SANDBOX)),
    optional("autoMode", Object(&[
        optional("allow soft_deny hard_deny environment", TEXTS),
        optional("classifyAllShell", Flag),
    ])),
    optional("disableAutoMode", Either(&[DISABLE, Null])),
    optional("enabledPlugins", Map(&Either(&[Flag, TEXTS]))),
    optional("allowedMcpServers deniedMcpServers", Lenient(&List(&Object(MCP_SERVER)))),
    optional("strictPluginOnlyCustomization",
        Lenient(&Either(&[Flag, List(&Word("skills agents hooks mcp"))]))),
    optional("$schema advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory
        awsAuthRefresh awsCredentialExport claudeMd customHeadersHelper downloadsMirrorUrl
        gcpAuthRefresh language minimumVersion model otelHeadersHelper outputStyle plansDirectory
        pluginTrustMessage prUrlTemplate processWrapper proxyAuthHelper requiredMaximumVersion
        requiredMinimumVersion timeFormat timeZone", TEXT),
    optional("allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements
        fallbackModel httpHookAllowedEnvVars pluginSuggestionMarketplaces", TEXTS),
    optional("agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp
        allowNestedModelAccessUnderForceLogin alwaysThinkingEnabled autoCompactEnabled
        autoDreamEnabled autoMemoryEnabled autoScrollEnabled awaySummaryEnabled axScreenReader
        bashEditDiffEnabled disableAllHooks disableReplyCheck doneMeansMerged emojiCompletionEnabled
        fastMode forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy
        includeGitInstructions inputNeededNotifEnabled precomputeCompactionEnabled
        prefersReducedMotion promptSuggestionEnabled respectGitignore respondToBashCommands
        showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
        spinnerTipsEnabled switchModelsOnFlag syntaxHighlightingDisabled terminalProgressBarEnabled
        terminalTitleFromRename todoFeatureEnabled verbose voiceEnabled
        wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled wslInheritsWindowsSettings",
        Flag),
    optional("allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly
        autoContinueAtUsageLimit autoUploadSessions channelsEnabled disableAgentView disableArtifact
        disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
        disableDirectMcpSkills disableRemoteControl disableSideloadFlags disableSkillShellExecution
        disableWindowsBashCommandSplit disableWorkflows enableAllProjectMcpServers enableArtifact
        enableWorkflows enforceAvailableModels fastModePerSessionOptIn fileCheckpointingEnabled
        isolatePeerMachines remoteControlAtStartup skipAutoPermissionPrompt
        skipDangerousModePermissionPrompt skipWebFetchPreflight skipWorkflowUsageWarning
        syncClaudeAiPlugins syncClaudeAiSkills useAutoModeDuringPlan", Either(&[Flag, Null])),
    optional("cleanupPeriodDays skillListingMaxDescChars", COUNT),
    optional("desktopSessionCleanupPeriodDays",
        Number("a whole number from 0", |n| is_whole_in(n, 0.0..=MAX_WHOLE))),
    optional("feedbackSurveyRate", Number("a number from 0 to 1", |n| (0.0..=1.0).contains(&n))),
    optional("skillListingBudgetFraction", Number("above 0, up to 1", |n| n > 0.0 && n <= 1.0)),
    optional("autoUpdatesChannel", Word("latest stable rc")),
    optional("daemonColdStart", Word("transient ask")),
    optional("defaultShell", Word("bash powershell")),
    optional("defaultView", Word("chat transcript")),
    optional("disableDeepLinkRegistration", Either(&[DISABLE, Flag, Null])),
    optional("feedbackDrafts", Either(&[Word("notify quiet off"), Null])),
    optional("managedSourcesBehavior parentSettingsBehavior", Word("first-wins merge")),
    optional("totalTokensReminder", Word("off infinite fixed countdown padded-countdown")),
    optional("tui", Word("default fullscreen")),
    optional("workflowSizeGuideline", Word("unrestricted small medium large")),
    optional("forceLoginOrgUUID", Either(&[TEXT, TEXTS])),
    optional("enabledMcpjsonServers disabledMcpjsonServers",
        Either(&[TEXTS, Text("one name", |name| !name.is_empty() && !name.contains([' ', ',']))])),
    optional("env", Map(&Any)),
    optional("modelOverrides", Map(&TEXT)),
    optional("skillOverrides", Map(&Word("on name-only user-invocable-only off"))),
    optional("pluginConfigs", Map(&Object(&[
        optional("options", PLUGIN_OPTIONS),
        optional("mcpServers", Map(&PLUGIN_OPTIONS)),
    ]))),
    optional("attribution",
        Either(&[Flag, Object(&[optional("commit pr", TEXT), optional("sessionUrl", Flag)])])),
    optional("fileSuggestion",
        Object(&[required("type", Word("command")), required("command", TEXT)])),
    optional("statusLine", Object(&[
        required("type", Word("command")),
        required("command", TEXT),
        optional("padding", NUMBER),
        optional("hideVimModeIndicator", Flag),
        optional("refreshInterval", Any),
    ])),
    optional("worktree", Object(&[
        optional("symlinkDirectories sparsePaths", TEXTS),
        optional("baseRef", Word("fresh head")),
        optional("bgIsolation location", Any),
    ])),
    optional("spinnerVerbs",
        Object(&[required("mode", Word("append replace")), required("verbs", TEXTS)])),
    optional("voice",
        Object(&[optional("enabled autoSubmit", Flag), optional("mode", Word("hold tap"))])),
    optional("breakReminder quietHours", Object(&[optional("enabled", Flag)])),
    optional("remote", Object(&[optional("defaultEnvironmentId", TEXT)])),
    optional("allowedChannelPlugins", List(&Object(&[required("marketplace plugin", TEXT)]))),
    optional("sshConfigs", List(&Object(&[
        required("id name sshHost", TEXT),
        optional("sshIdentityFile startDirectory", TEXT),
        optional("sshPort", Number("a whole number", |n| n.fract() == 0.0)),
    ]))),
    optional("strictKnownMarketplaces allowedMarketplaces blockedMarketplaces",
        Either(&[List(&MARKETPLACE), Null])),
    // The client drops a wrong value of these alone. They guard no call, so any value passes.
    optional("additionalMarketplaces allowedProviders appendPlugins askUserQuestionTimeout
        attributionProjectPolicy autoCompactWindow availableModelsMatch bashOutputMaxChars
        browserExternalPageTools crossSessionInbound deniedModels desktopMcpServersListScope
        dialogExpiry disableBrowserExternalNavigation disableDesktopLocalSessions
        disableMobileSimulatorTools editorMode effortLevel extraKnownMarketplaces footerLinksRegexes
        forceLoginGatewayUrl forceLoginMethod gatewayInternalNetworks inferenceIdpOidc
        keybindingFlavor lockedEffortLevel managedMcpServers maxEffortLevel maxProseWidth
        modelPicker modelPricing modelSettings pluginRedirects policyHelper preferredNotifChannel
        prependPlugins promptCacheTtl remoteControl spellcheck spinnerTipsOverride sshHostAllowlist
        sshHostCommands subagentPromptCacheTtl subagentStatusLine taskOutputMaxChars
        teammateDefaultModel teammateMode theme ultracode viewMode vimInsertModeRemaps", Any),
]);

#[rustfmt::skip]
pub(super) const PERMISSIONS: &[Keys] = &[
    optional("allow ask deny", List(&Lenient(&TEXT))),
    optional("additionalDirectories", TEXTS),
    optional("defaultMode", Word("default manual acceptEdits plan auto dontAsk bypassPermissions")),
    optional("disableBypassPermissionsMode disableAutoMode", DISABLE),
    optional("blockReadsOutsideWorkingDirectories blockFileToolReadsOutsideWorkingDirectories
        blockWritesOutsideWorkingDirectories denyInsteadOfPrompting webFetchAllowRulesSkipAsk",
        Flag),
    optional("blockReadsExemptPaths workingDirectoriesAsGiven workingDirectoriesExclude",
        Lenient(&TEXTS)),
];

/// A hook of these events may be what guards the file's allow rules. So where one cannot be
/// loaded, the client skips the file.
pub(super) const GUARDING_EVENTS: Keys = optional(
    "PreToolUse PermissionRequest PreSkillShellCommand",
    Strict(&Either(&[HOOK_GROUPS, Null])),
);

pub(super) const OTHER_EVENTS: Keys = optional(
    "ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged
     InstructionsLoaded Interrupt MessageDisplay Notification PermissionDenied PostCompact
     PostModelSwitch PostToolBatch PostToolUse PostToolUseFailure PreCompact PreModelSwitch
     SessionEnd SessionStart Setup Stop StopFailure SubagentStart SubagentStop TaskCompleted
     TaskCreated TeammateIdle UserPromptExpansion UserPromptSubmit WorktreeCreate WorktreeRemove",
    HOOK_GROUPS,
);

const HOOK_GROUPS: Shape =
    List(&Object(&[optional("matcher", TEXT), required("hooks", List(&HOOK))]));
const ON_FAILURE: Keys = optional("onFailure", Word("continue block"));
#[rustfmt::skip]
const HOOK: Shape = Tagged {
    tag: "type",
    shared: &[
        optional("if statusMessage", TEXT),
        optional("timeout", Number("a number of seconds above 0", |n| n > 0.0)),
        optional("once", Flag),
    ],
    kinds: &[
        optional("command", Object(&[
            required("command", TEXT),
            optional("args", TEXTS),
            optional("shell", Word("bash powershell")),
            optional("async asyncRewake", Flag),
            ON_FAILURE,
        ])),
        optional("prompt", Object(&[
            required("prompt", TEXT),
            optional("model", TEXT),
            optional("continueOnBlock", Flag),
        ])),
        optional("agent", Object(&[required("prompt", TEXT), optional("model", TEXT)])),
        optional("http", Object(&[
            required("url", Text("a URL", |text| url::Url::parse(text).is_ok())),
            optional("headers", Map(&TEXT)),
            optional("allowedEnvVars", TEXTS),
            ON_FAILURE,
        ])),
        optional("mcp_tool",
            Object(&[required("server tool", TEXT), optional("input", Map(&Any)), ON_FAILURE])),
    ],
};

#[rustfmt::skip]
const SANDBOX: &[Keys] = &[
    optional("enabled allowAppleEvents allowManagedExcludedCommandsOnly allowNestedUserNamespaces
        allowNewRepositories allowUnsandboxedCommands autoAllowBashIfSandboxed
        enableWeakerNestedSandbox enableWeakerNetworkIsolation failIfUnavailable", Flag),
    optional("excludedCommands", TEXTS),
    optional("ignoreViolations", Map(&TEXTS)),
    optional("ripgrep", Object(&[required("command", TEXT), optional("args", TEXTS)])),
    optional("bwrapPath socatPath limits", Any),
    optional("network", Object(NETWORK)),
    optional("filesystem", Object(&[
        optional("allowRead allowWrite denyRead denyWrite", TEXTS),
        optional("allowManagedReadPathsOnly disabled", Flag),
        optional("deny",
            List(&Either(&[TEXT, Object(&[required("path", Either(&[TEXT, TEXTS]))])]))),
        optional("allow ask", Lenient(&List(&Any))),
    ])),
    optional("credentials", Object(CREDENTIALS)),
];

#[rustfmt::skip]
const NETWORK: &[Keys] = &[
    optional("allowedDomains deniedDomains allowUnixSockets trustGitOverSsh", TEXTS),
    optional("allowAllUnixSockets allowLocalBinding allowManagedDomainsOnly strictAllowlist", Flag),
    optional("httpProxyPort socksProxyPort", NUMBER),
    optional("allowLocalPorts", List(&Number("a port", |n| is_whole_in(n, 1.0..=65_535.0)))),
    optional("allowMachLookup", List(&Text("a name with no star but a final one", |name| {
        !name.is_empty() && !name.strip_suffix('*').unwrap_or(name).contains('*')
    }))),
    optional("tlsTerminate", Object(&[
        optional("caCertPath caKeyPath", FILLED),
        optional("excludeDomains extraCaCertPaths", TEXTS),
        optional("onlyWhereNeeded", Flag),
    ])),
    optional("allow ask deny", Lenient(&List(&Any))),
    optional("covers", Any),
];

#[rustfmt::skip]
const CREDENTIALS: &[Keys] = &[
    optional("preset", Word("standard none")),
    optional("allowPlaintextInject", Flag),
    optional("files", List(&credential(&[required("path", FILLED)]))),
    optional("envVars", List(&credential(&[required("name", VARIABLE)]))),
    optional("awsPairs", List(&Object(&[
        required("accessKeyIdVar secretAccessKeyVar", VARIABLE),
        optional("sessionTokenVar", VARIABLE),
    ]))),
    optional("sigv4", Object(&[optional("streaming presigned sigv4a", Word("deny passthrough"))])),
];

const fn credential(shared: &'static [Keys]) -> Shape {
    const MASKING: &[Keys] = &[
        optional("extract", TEXT),
        optional("onExtractNoMatch", Word("warn deny error")),
        optional("decode", Word("jwt")),
        optional("maskClaims injectHosts", TEXTS),
        optional("maskDuplicates", Flag),
    ];
    const KINDS: &[Keys] = &[optional("deny", Object(&[])), optional("mask", Object(MASKING))];
    Tagged { tag: "mode", shared, kinds: KINDS }
}

const MCP_SERVER: &[Keys] =
    &[optional("serverName serverUrl", TEXT), optional("serverCommand", TEXTS)];
const PLUGIN_OPTIONS: Shape = Map(&Either(&[TEXT, NUMBER, Flag, TEXTS]));
const MARKETPLACE: Shape = Tagged {
    tag: "source",
    shared: &[],
    kinds: &[
        optional("github", Object(&[required("repo", TEXT), optional("ref path", TEXT)])),
        optional("git", Object(&[required("url", TEXT), optional("ref path", TEXT)])),
        optional("url", Object(&[required("url", TEXT), optional("headers", Map(&TEXT))])),
        optional("npm", Object(&[required("package", TEXT)])),
        optional("file directory", Object(&[required("path", TEXT)])),
        optional("hostPattern", Object(&[required("hostPattern", TEXT)])),
        optional("pathPattern", Object(&[required("pathPattern", TEXT)])),
        optional("settings", Object(&[required("name", TEXT), required("plugins", List(&Any))])),
        optional("skills-dir pluginDirectory", Object(&[])),
    ],
};
