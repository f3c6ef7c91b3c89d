//! Runs command hooks on a call as the client would. Nothing else in the program starts a process.
//!
//! An *occasion* is a call with where it was made. Each hook that fits it gets a *run*, or is
//! *skipped* for a reason. `HookRunner::permit` alone says which.
//!
//! Take `git push` in the user's own project, under `--run-hooks`. A prompt hook and `./guard.sh`
//! fit it. The first is skipped, since it needs a model. The second gets the client's `input`, and
//! `launch` and `process` run it. It exits with 2, so the verdict is deny. A second `git push` in
//! that folder gets the same run, and starts nothing.

mod input;
mod launch;
mod occasion;
mod process;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::io::ErrorKind;
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use arcstr::ArcStr;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::json;
use xxhash_rust::xxh3::Xxh3;

use crate::call::Call;
use crate::hook_answer::{self, Answer, Ending, Failure, Ruling};
use crate::permission::{Decision, Reason, decide_with_hooks};
use crate::redact::{Secrets, redact_json};
use crate::settings::hooks::{Hook, Program};
use crate::settings::{HookEvent, Layer, Policy, Source};
use crate::sorting::Sorting;
use input::HookInput;
use launch::Launch;
pub(crate) use occasion::{Occasion, Recorded};
use process::Ended;

/// So many characters of a hook's words are kept.
const MAX_SAID_CHARS: usize = 300;

/// Why a hook that fits a call was not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub(crate) enum Skip {
    #[strum(to_string = "--run-hooks was not given")]
    NotAsked,
    #[strum(to_string = "it is a prompt, agent, HTTP or MCP hook")]
    NoCommand,
    #[strum(to_string = "the call or the settings are another machine's")]
    Foreign,
    #[strum(to_string = "it belongs to a plugin, skill or agent")]
    Extension,
}

/// A run that we started, unlike one that a transcript records.
#[derive(Debug)]
pub(crate) struct LiveRun {
    command: ArcStr,
    pub answer: Answer,
    pub took: Duration,
    /// The reason that it gave, or the line that tells why it failed.
    pub said: Option<ArcStr>,
}

/// A hook that fits a call.
pub(crate) struct HookUse<'p> {
    pub layer: &'p Layer,
    pub hook: &'p Hook,
    pub run: Result<Arc<LiveRun>, Skip>,
}

/// What came of a hook on a call, the gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum HookResult {
    #[strum(to_string = "{0}")]
    Failed(Failure),
    Deny,
    Ask,
    Rewrite,
    Allow,
    #[strum(to_string = "not-run")]
    NotRun(Skip),
    #[strum(to_string = "none")]
    Silent,
}

impl HookUse<'_> {
    fn answer(&self) -> Option<&Answer> {
        self.run.as_ref().ok().map(|run| &run.answer)
    }

    /// The client runs a command once, however many of a person's files have it.
    fn stands_for(&self, layer: &Layer, hook: &Hook) -> bool {
        let personal = [Source::Flag, Source::Local, Source::Project, Source::User];
        self.hook.command == hook.command
            && [self.layer, layer].iter().all(|layer| personal.contains(&layer.source))
    }

    /// A rewrite or a failure says more than the allow or the denial that may come with it.
    pub(crate) fn result(&self) -> HookResult {
        let answer = match &self.run {
            Ok(run) => &run.answer,
            Err(skip) => return HookResult::NotRun(*skip),
        };
        match (answer.failure, answer.ruling) {
            (Some(failure), _) => HookResult::Failed(failure),
            (_, Some(Ruling::Deny)) => HookResult::Deny,
            (_, Some(Ruling::Ask)) => HookResult::Ask,
            _ if answer.new_input.is_some() => HookResult::Rewrite,
            (_, Some(Ruling::Allow)) => HookResult::Allow,
            _ => HookResult::Silent,
        }
    }

    pub(crate) fn said(&self) -> Option<ArcStr> {
        match &self.run {
            Ok(run) => run.said.clone(),
            Err(skip) => Some(skip.to_string().into()),
        }
    }
}

/// The verdict on a call once its hooks have answered.
pub(crate) struct Hooked<'p> {
    pub decision: Decision<'p>,
    /// The decision is about this call, if there is one.
    pub rewritten: Option<Call>,
    /// Those of each event are in the order in which they would have finished.
    pub hooks: Vec<HookUse<'p>>,
}

impl<'p> Hooked<'p> {
    /// Returns the hook whose ruling gave the verdict, or else the one whose rewrite was judged.
    pub(crate) fn deciding_hook(&self) -> Option<&HookUse<'p>> {
        let ruling = match self.decision.reason {
            Reason::HookDenied => Some(Ruling::Deny),
            Reason::HookAsked => Some(Ruling::Ask),
            Reason::HookAllowed => Some(Ruling::Allow),
            _ => None,
        };
        let mut answers = self.hooks.iter().filter_map(|used| Some((used, used.answer()?)));
        let ruled = answers.clone().find(|(_, one)| ruling.is_some() && one.ruling == ruling);
        Some(ruled.or_else(|| answers.rfind(|(_, one)| one.new_input.is_some()))?.0)
    }
}

pub(crate) struct HookRunner {
    /// It runs the hooks of the user's own settings, and not only those of `--hook`.
    pub runs_settings: bool,
    pub secrets: Secrets,
    /// It is called once, before the first run.
    announce: fn(),
    announced: Once,
    /// The key is a hash of all that a run depends on.
    runs: Mutex<HashMap<u128, Arc<OnceLock<Arc<LiveRun>>>>>,
}

impl HookRunner {
    pub(crate) fn new(runs_settings: bool, secrets: Secrets, announce: fn()) -> HookRunner {
        let (announced, runs) = (Once::new(), Mutex::default());
        HookRunner { runs_settings, secrets, announce, announced, runs }
    }

    pub(crate) fn decide<'p>(&self, policy: &'p Policy, occasion: &Occasion) -> Hooked<'p> {
        let mut hooks = Vec::new();
        let (decision, rewritten) =
            decide_with_hooks(policy, occasion.context, occasion.call, |event, call| {
                let fitting = self.run_all(event, policy, occasion, call);
                let answers = fitting.iter().filter_map(HookUse::answer).cloned().collect();
                hooks.extend(fitting);
                answers
            });
        Hooked { decision, rewritten, hooks }
    }

    /// Returns how long each run of each hook took, the quickest first.
    pub(crate) fn times(&self) -> BTreeMap<ArcStr, Vec<Duration>> {
        let mut times = BTreeMap::<_, Vec<_>>::new();
        for run in self.runs.lock().values().filter_map(|run| run.get()) {
            times.entry(run.command.clone()).or_default().push(run.took);
        }
        times.values_mut().for_each(|times| times.sort_unstable());
        times
    }

    /// The client starts them all at once. Here they run in turn, and their times give the order.
    fn run_all<'p>(
        &self,
        event: HookEvent,
        policy: &'p Policy,
        occasion: &Occasion,
        call: &Call,
    ) -> Vec<HookUse<'p>> {
        let sent = occasion.recorded.map(|recorded| recorded.call);
        // A transcript may hold what some hook made of the call, but each hook saw the original.
        let call = sent.filter(|_| event == HookEvent::PreToolUse).map_or(call, |sent| sent.call());
        let is_main_agent = sent.is_some_and(|sent| sent.agent.is_empty());
        let mut uses: Vec<HookUse> = Vec::new();
        for (layer, hook) in occasion.machine.hooks_for(policy, occasion.context, call, &[event]) {
            let is_repeat = uses.iter().any(|used| used.stands_for(layer, hook));
            if is_repeat || is_main_agent && layer.source == Source::Agent {
                continue;
            }
            let run = self.permit(layer, hook, occasion).map(|program| {
                let input = HookInput::new(event, policy, occasion, call);
                self.run_once(hook, program, &Launch::new(program, policy, occasion), &input, call)
            });
            uses.push(HookUse { layer, hook, run });
        }
        uses.order_by_key(|used| used.run.as_ref().ok().map(|run| run.took));
        uses
    }

    /// Returns the program of a hook that may be run.
    fn permit<'h>(
        &self,
        layer: &Layer,
        hook: &'h Hook,
        occasion: &Occasion,
    ) -> Result<&'h Program, Skip> {
        let program = hook.program.as_ref().ok_or(Skip::NoCommand);
        match layer.source {
            Source::CommandLine => program,
            _ if !self.runs_settings => Err(Skip::NotAsked),
            _ if !occasion.is_own => Err(Skip::Foreign),
            Source::Plugin | Source::Skill | Source::Agent => Err(Skip::Extension),
            _ => program,
        }
    }

    fn run_once(
        &self,
        hook: &Hook,
        program: &Program,
        launch: &Launch,
        input: &HookInput,
        call: &Call,
    ) -> Arc<LiveRun> {
        let mut key = Xxh3::new();
        (launch, input.without_ids()).hash(&mut key);
        let slot = self.runs.lock().entry(key.digest128()).or_default().clone();
        let run = slot.get_or_init(|| {
            self.announced.call_once(self.announce);
            let (command, line) = (launch.command(input.session_id), input.line());
            let start = Instant::now();
            let ended = process::run(command, line, program.timeout).unwrap_or_else(|error| {
                let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
                let (stdout, stderr) = (String::new(), error.to_string());
                Ended { ending: Ending::Status(status), stdout, stderr }
            });
            let took = start.elapsed();
            let Ended { ending, stdout, stderr } = &ended;
            let mut answer = hook_answer::read(hook.event.name(), *ending, stdout, stderr);
            if program.fails_closed && answer.is_unclean {
                answer.ruling = Some(Ruling::Deny);
            }
            let said = words_of(&answer, &ended, call).map(|said| self.masked(said, launch, call));
            Arc::new(LiveRun { command: hook.command.clone(), answer, took, said })
        });
        run.clone()
    }

    /// A hook may quote a secret that only the call or a variable's name shows to be one.
    fn masked(&self, said: String, launch: &Launch, call: &Call) -> ArcStr {
        let mut record = json!([said, call.input, launch.variables]);
        if self.secrets == Secrets::Mask {
            redact_json(&mut record);
        }
        String::from_iter(record[0].as_str().unwrap_or_default().chars().take(MAX_SAID_CHARS))
            .into()
    }
}

fn words_of(answer: &Answer, Ended { stdout, stderr, .. }: &Ended, call: &Call) -> Option<String> {
    let words = match (answer.failure, &answer.new_input) {
        (Some(Failure::BadOutput | Failure::LostDecision), _) if !stdout.trim().is_empty() => {
            stdout
        }
        // A traceback ends with its cause.
        (Some(_), _) => stderr.trim_end().lines().last()?,
        (None, Some(input)) if answer.ruling < Some(Ruling::Ask) => {
            &Call { tool: call.tool.clone(), input: input.clone() }.subject()?
        }
        (None, _) => answer.ruling.and(answer.reason.as_deref().or(Some(stderr)))?,
    };
    Some(words.trim().to_owned()).filter(|words| !words.is_empty())
}
