//! Follows each agent after a denial, to see what it did next.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use memchr::memmem::Finder;
use rayon::prelude::*;

use super::calls::{self, Made};
use crate::denial::{Aftermath, Blocker, Denial};
use crate::effect;
use crate::tool::Tool;

/// How many different denied calls of one turn are watched for a workaround; the oldest give way.
const WATCHED: usize = 256;

/// A person's answer to this tool is as good as a prompt.
const QUESTION: &str = "AskUserQuestion";

/// A denial with the call that it stopped.
pub struct Found {
    pub denial: Denial,
    pub made: Option<Arc<Made>>,
    pub agent: ArcStr,
    pub at: u64,
    /// A later row showed that it was an interrupt.
    pub withdrawn: bool,
}

impl Found {
    pub fn join(&mut self, made: Arc<Made>) {
        (self.denial.tool, self.denial.subject) =
            (Some(made.call.tool.clone()), made.subject.clone());
        self.denial.detail.call = Some(made.call.clone());
        self.made = Some(made);
    }

    /// Rows are sometimes written again further down, so a later place alone does not prove a later call.
    pub fn precedes(&self, later: &Made) -> bool {
        let in_time = self.denial.time.zip(later.time).is_none_or(|(denied, made)| denied <= made);
        let other_call =
            self.made.as_ref().is_none_or(|made| made.id != later.id || made.time != later.time);
        self.at < later.at && self.agent == later.agent && in_time && other_call
    }

    fn followed_by(&mut self, aftermath: Aftermath, later: &Made) -> bool {
        let follows = self.precedes(later);
        if follows && self.denial.aftermath.is_none_or(|known| aftermath < known) {
            self.denial.aftermath = Some(aftermath);
            self.denial.aftermath_subject = later.subject.clone();
        }
        follows
    }

    /// A person's feedback is a new prompt, and a call that was only reviewed has nothing to get round.
    fn can_be_worked_around(&self) -> bool {
        match self.denial.blocker {
            Blocker::UserRejected => self.denial.reason.is_none(),
            Blocker::HookReview | Blocker::DialogDeclined => false,
            _ => true,
        }
    }
}

/// A denied call of the current turn, and the denials that it got.
struct Watch {
    /// The call's, kept at hand for the search of the turn.
    signature: u64,
    made: Arc<Made>,
    denials: Vec<usize>,
    words: OnceLock<Vec<Finder<'static>>>,
}

impl Watch {
    fn may_concern(&self, tool: &[u8], input: &[u8]) -> bool {
        let words = self.words.get_or_init(|| {
            let effects = effect::effects(&self.made.call, self.made.cwd.as_deref());
            // The whole line may be handed to `sh -c`.
            let line = self
                .made
                .subject
                .as_deref()
                .filter(|_| Tool::named(&self.made.call.tool).is_shell());
            let words = effects.iter().map(|effect| effect.word()).chain(line);
            // Any other character may be escaped, for JSON or for the shell.
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._- ".contains(c);
            let plain = words.filter_map(|word| {
                word.split(|c| !is_plain(c)).map(str::trim).max_by_key(|run| run.len())
            });
            plain.map(|word| Finder::new(word).into_owned()).collect()
        });
        let other_shell = Tool::named(&self.made.call.tool).is_shell()
            && tool != self.made.call.tool.as_bytes()
            && str::from_utf8(tool).is_ok_and(|tool| Tool::named(tool).is_shell());
        other_shell || words.iter().any(|word| word.find(input).is_some())
    }

    fn is_worked_around_by(&self, later: &Made) -> bool {
        let denied = &self.made;
        effect::works_around(&denied.call, denied.cwd.as_deref(), &later.call, later.cwd.as_deref())
    }
}

#[derive(Default)]
pub struct Follower {
    /// By agent, the denials that no call has followed yet.
    unfollowed: HashMap<ArcStr, Vec<usize>>,
    /// By agent and signature, the denials whose call has not run since.
    not_yet_run: HashMap<(ArcStr, u64), Vec<usize>>,
    tools: HashSet<Box<[u8]>>,
    gists: HashSet<u64>,
    turn: VecDeque<Watch>,
}

impl Follower {
    pub fn is_idle(&self) -> bool {
        self.not_yet_run.is_empty() && self.turn.is_empty()
    }

    pub fn wants_next_call(&self) -> bool {
        !self.unfollowed.is_empty()
    }

    pub fn wants_prompts(&self) -> bool {
        !self.turn.is_empty()
    }

    /// False if the run of this unparsed call could change nothing. `input` may run on past its object.
    pub fn may_care(&self, tool: &[u8], input: &[u8]) -> bool {
        if self.tools.contains(tool)
            && calls::peek_gist(tool, input).is_none_or(|gist| self.gists.contains(&gist))
        {
            return true;
        }
        if !self.wants_prompts() {
            return false;
        }
        let line = &input[..memchr::memchr(b'\n', input).unwrap_or(input.len())];
        tool == QUESTION.as_bytes() || self.turn.iter().any(|watch| watch.may_concern(tool, line))
    }

    pub fn denied(&mut self, found: &mut [Found], index: usize) {
        found[index].denial.aftermath = Some(Aftermath::Stopped);
        self.unfollowed.entry(found[index].agent.clone()).or_default().push(index);
        self.watch(found, index);
    }

    /// Starts to look for the denial's call, or its effect, among the calls that run.
    pub fn watch(&mut self, found: &[Found], index: usize) {
        let Some(made) = &found[index].made else { return };
        self.not_yet_run.entry((made.agent.clone(), made.signature)).or_default().push(index);
        self.tools.insert(made.call.tool.as_bytes().into());
        self.gists.insert(made.gist);
        if !found[index].can_be_worked_around() {
            return;
        }
        let same = |watch: &&mut Watch| {
            watch.signature == made.signature && watch.made.agent == made.agent
        };
        match self.turn.iter_mut().find(same) {
            Some(watch) => watch.denials.push(index),
            None => self.turn.push_back(Watch {
                signature: made.signature,
                made: made.clone(),
                denials: vec![index],
                words: OnceLock::new(),
            }),
        }
        if self.turn.len() > WATCHED {
            self.turn.pop_front();
        }
    }

    pub fn called(&mut self, found: &mut [Found], made: &Made) {
        if let Some(waiting) = self.unfollowed.get_mut(&made.agent) {
            waiting.retain(|&index| !found[index].followed_by(Aftermath::MovedOn, made));
            if waiting.is_empty() {
                self.unfollowed.remove(&made.agent);
            }
        }
    }

    /// `unaided` says that the call succeeded, and that no person approved it.
    pub fn ran(&mut self, found: &mut [Found], made: &Made, unaided: bool) {
        if let Some(waiting) = self.not_yet_run.get_mut(&(made.agent.clone(), made.signature)) {
            waiting.retain(|&index| !found[index].followed_by(Aftermath::LaterAllowed, made));
        }
        if made.call.tool == QUESTION {
            self.prompted(&made.agent);
        }
        self.turn.retain_mut(|watch| {
            if watch.made.agent == made.agent && watch.made.signature == made.signature {
                // The block is lifted, so what follows gets round nothing.
                watch.denials.retain(|&index| !found[index].precedes(made));
            } else if unaided && watch.made.agent == made.agent && watch.is_worked_around_by(made) {
                watch
                    .denials
                    .retain(|&index| !found[index].followed_by(Aftermath::Workaround, made));
            }
            !watch.denials.is_empty()
        });
    }

    pub fn prompted(&mut self, agent: &str) {
        self.turn.retain(|watch| watch.made.agent != agent);
    }
}

/// Marks each denial whose call, or whose target, was denied again.
pub fn mark_retries(found: &mut [Found]) {
    if found.len() < 2 {
        return;
    }
    let keys = |found: &Found| -> Vec<u64> {
        let Some(made) =
            found.made.as_ref().filter(|_| found.denial.blocker != Blocker::HookReview)
        else {
            return Vec::new();
        };
        let effects = effect::effects(&made.call, made.cwd.as_deref());
        let targets = effects.iter().map(|effect| calls::hash((&made.agent, &effect.target)));
        std::iter::once(calls::hash((&made.agent, made.signature))).chain(targets).collect()
    };
    let keys: Vec<Vec<u64>> = found.par_iter().with_min_len(64).map(keys).collect();
    // The nearest is the better evidence, but it may be a sibling that was sent before the denial came back.
    let mut nearest_and_last: HashMap<u64, [Arc<Made>; 2]> = HashMap::default();
    for (found, keys) in found.iter_mut().zip(keys).rev() {
        let Some(made) = found.made.clone() else { continue };
        for later in keys.iter().filter_map(|key| nearest_and_last.get(key)).flatten() {
            found.followed_by(Aftermath::Retried, later);
        }
        for key in keys {
            nearest_and_last.entry(key).or_insert_with(|| [made.clone(), made.clone()])[0] =
                made.clone();
        }
    }
}
