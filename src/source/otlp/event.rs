//! Makes a sighting of a telemetry event that reports a denial.

use std::borrow::Cow;
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use crate::call::Call;
use crate::classify::DecisionFields;
use crate::denial::{Basis, Blocker, Channel, Denial, id};
use crate::source::recorded_run::tool_in;
use crate::source::{FailedRun, FileKind, RecordedRun, SafetyEvent};
use crate::tool::Tool;

/// No event has more hooks, so a greater count is damage.
const MOST_HOOKS: u64 = 64;

pub(crate) type Attributes<'a> = Vec<(&'a [u8], Cow<'a, str>)>;

pub(crate) struct Event<'a> {
    pub attributes: Attributes<'a>,
    pub resource: &'a Attributes<'a>,
    pub nanoseconds: u64,
}

impl Event<'_> {
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.attributes
            .iter()
            .chain(self.resource)
            .find(|(name, _)| *name == key.as_bytes())
            .map(|(_, value)| &**value)
    }

    fn text(&self, key: &str) -> Option<ArcStr> {
        self.get(key).map(Into::into)
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.parse().ok()
    }

    fn name(&self) -> &str {
        let name = self.get("event.name").unwrap_or_default();
        name.strip_prefix("claude_code.").unwrap_or(name)
    }

    pub(crate) fn time(&self) -> Option<Timestamp> {
        match self.get("event.timestamp").and_then(|time| time.parse().ok()) {
            None if self.nanoseconds > 0 => {
                Timestamp::from_nanosecond(self.nanoseconds.into()).ok()
            }
            stated => stated,
        }
    }

    pub(crate) fn version(&self) -> Option<&str> {
        self.get("app.version").or_else(|| self.get("service.version"))
    }

    pub(crate) fn safety_event(&self) -> Option<SafetyEvent> {
        (self.name() == "safety_event").then(|| SafetyEvent {
            id: id::of_telemetry_event(self.time(), |key| self.get(key)),
            category: self.text("category").unwrap_or_else(|| "unknown".into()),
            decision: self.text("decision").unwrap_or_default(),
        })
    }

    fn origin(&self) -> Option<ArcStr> {
        let keys = ["user.email", "user.account_uuid", "user.account_id", "user.id"];
        keys.iter().find_map(|key| self.text(key))
    }

    /// Returns one run with the time that all the hooks of an event took together, and one more for
    /// each of them that failed.
    pub(crate) fn hook_runs(&self) -> Vec<RecordedRun> {
        let event = self.get("hook_event").filter(|_| self.name() == "hook_execution_complete");
        let Some(event) = event else { return Vec::new() };
        let id = id::of_telemetry_event(self.time(), |key| self.get(key));
        let blank = RecordedRun {
            seen_in: Some(FileKind::Telemetry),
            event: event.into(),
            tool: self.get("hook_name").and_then(tool_in),
            time: self.time(),
            origin: self.origin(),
            session_id: self.text("session.id"),
            ..RecordedRun::default()
        };
        let failures = self.number("num_non_blocking_error").unwrap_or(0).min(MOST_HOOKS);
        let runs = (1..=failures).chain([0]).map(|number| RecordedRun {
            key: xxhash_rust::xxh3::xxh3_64_with_seed(id.as_bytes(), number),
            failed: (number > 0).then(FailedRun::default),
            took_ms: self.number("total_duration_ms").filter(|_| number == 0),
            ..blank.clone()
        });
        runs.collect()
    }

    pub(crate) fn sighting(&self) -> Option<Denial> {
        let (channel, verdict) = match self.name() {
            "tool_decision" => (Channel::ToolDecision, self.decision("source")?),
            "safety_event" => (Channel::SafetyEvent, self.decision("decision_source")?),
            "hook_execution_complete" => (Channel::HookRun, self.review()?),
            _ => return None,
        };
        let mut sighting = Denial {
            time: self.time(),
            origin: self.origin(),
            session_id: self.text("session.id"),
            agent_id: self.text("agent_id"),
            permission_mode: self.text("permission_mode"),
            client_version: self.version().map(Into::into),
            category: self.text("category").or_else(|| self.text("classifier_category")),
            seen_in: channel.into(),
            id: id::of_telemetry(self.time(), |key| self.get(key)),
            ..verdict
        };
        self.add_parameters(&mut sighting);
        Some(sighting)
    }

    /// A hook that objects after a call or a turn decides no permission, so only its run tells.
    fn review(&self) -> Option<Denial> {
        let event = self.get("hook_event")?;
        let blocking: u32 = self.get("num_blocking")?.parse().ok()?;
        if blocking == 0
            || !matches!(event, "PostToolUse" | "PostToolUseFailure" | "Stop" | "SubagentStop")
        {
            return None;
        }
        // The name is the event, and after a call also the tool: `PostToolUse:Bash`.
        let tool = self.get("hook_name").and_then(|name| name.split_once(':'));
        Some(Denial {
            blocker: Blocker::HookReview,
            basis: Basis::Fields,
            hook_event: Some(event.into()),
            tool: tool.map(|(_, tool)| tool.into()),
            ..Denial::default()
        })
    }

    fn decision(&self, source_key: &str) -> Option<Denial> {
        let decision = DecisionFields {
            outcome: self.get("decision"),
            source: self.get(source_key),
            reason_type: self.get("reason_type"),
            reason_code: self.get("reason_code"),
            rule_source: self.get("rule_source"),
            circuit_breaker: self.get("circuit_breaker"),
        };
        let blocker = if self.name() == "safety_event" {
            self.safety_blocker(&decision)
        } else {
            self.decided_blocker(&decision)
        }?;
        let verdict = decision.denial(blocker, Basis::Fields, self.get("tool_name"));
        Some(Denial {
            tool: self.text("tool_name"),
            hook_event: self.get("hook_event").map(pascal_case).or(verdict.hook_event.clone()),
            ..verdict
        })
    }

    /// The source alone seldom names anybody. `config` covers rules, modes, the classifier and
    /// prompts that nobody saw, and `user_reject` covers the rules in a person's own settings.
    fn decided_blocker(&self, decision: &DecisionFields) -> Option<Blocker> {
        if !decision.rejected() {
            return None;
        }
        // A rule removes a dialog tool, so no rule refuses a call of one.
        let is_dialog = self.get("tool_name").is_some_and(|tool| Tool::named(tool).is_dialog());
        Some(match (decision.source, self.get("classifier_verdict")) {
            (Some("config"), Some("block")) => Blocker::AutoModeBlock,
            (Some("config"), Some("no_verdict" | "unavailable")) => Blocker::AutoModeNoVerdict,
            (Some("config"), _) => Blocker::Unknown,
            (Some("user_reject"), _) if !is_dialog => Blocker::Unknown,
            _ => decision.blocker().unwrap_or(Blocker::Unknown),
        })
    }

    /// The category often says why the client asked, not who refused, so the decision goes first.
    fn safety_blocker(&self, decision: &DecisionFields) -> Option<Blocker> {
        let category = self.get("category").unwrap_or_default();
        if decision.outcome == Some("sent_back") || category == "hook_review" {
            return Some(Blocker::HookReview);
        }
        let violations = self.get("sandbox_violation_count").is_some_and(|count| count != "0");
        if matches!(category, "sandbox_network" | "sandbox_other")
            || (violations && !decision.rejected())
        {
            return Some(Blocker::Sandbox);
        }
        if !decision.rejected() {
            return None;
        }
        let by_category = match category {
            "permission_rule" | "managed_policy" => Blocker::DenyRule,
            "permission_mode" => Blocker::PermissionMode,
            "hook" => Blocker::Hook,
            "auto_mode_block" => Blocker::AutoModeBlock,
            "auto_mode_no_verdict" => Blocker::AutoModeNoVerdict,
            "safety_check" => Blocker::SafetyCheck,
            "static_analysis" | "sandbox_override" => Blocker::UnansweredPrompt,
            "user_rejected" => Blocker::UserRejected,
            _ => Blocker::Unknown,
        };
        Some(match decision.blocker() {
            Some(Blocker::AutoModeBlock) if by_category == Blocker::AutoModeNoVerdict => {
                by_category
            }
            decided => decided.unwrap_or(by_category),
        })
    }

    /// With `OTEL_LOG_TOOL_DETAILS=1`, the parameters give the command, or an MCP tool's true name.
    fn add_parameters(&self, sighting: &mut Denial) {
        let (Some(tool), Some(parameters)) = (self.get("tool_name"), self.get("tool_parameters"))
        else {
            return;
        };
        let parameters = Call::new(tool, parameters);
        if let (Some(server), Some(name)) =
            (parameters.text("mcp_server_name"), parameters.text("mcp_tool_name"))
        {
            sighting.tool = Some(arcstr::format!("mcp__{server}__{name}"));
        } else if let Some(subject) = ["full_command", "skill_name", "subagent_type", "file_path"]
            .iter()
            .find_map(|key| parameters.text(key))
        {
            sighting.join(Arc::new(Call::from_subject(tool, subject)));
        }
    }
}

fn pascal_case(snake_case: &str) -> ArcStr {
    let words = snake_case.split('_').flat_map(|word| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters)
    });
    words.collect::<String>().into()
}
