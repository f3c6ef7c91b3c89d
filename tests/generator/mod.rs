//! Seeded transcripts with the records, sizes and rates of real ones. The same arguments give the
//! same bytes.

mod calls;
mod records;
mod refusals;
mod text;

use std::io::{self, Write};

use fastrand::Rng;

use calls::{Call, Outcome};
use records::Records;
use text::{Draw, Text};

/// What a transcript is made of. Shares are of all calls.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shape {
    /// Calls that are denied.
    pub denial_share: f64,
    /// Calls that merely fail. Some of them look like denials.
    pub failure_share: f64,
    /// Results that are written before their call.
    pub early_share: f64,
    /// Answers that a subagent gives, which early clients write in the parent's `progress` rows.
    pub delegated_share: f64,
    /// The whole file is a subagent's.
    pub is_subagent: bool,
    /// Multiplies the length of every output, thought and prompt.
    pub text_scale: f64,
    /// Results that are one long line, a screenshot or a log, of about `long_line_bytes`.
    pub long_line_share: f64,
    pub long_line_bytes: usize,
    /// The seed picks one of these clients: 42 is 2.1.42. A client has only the blockers of its
    /// day.
    pub versions: &'static [u32],
}

impl Shape {
    /// As measured on published transcripts: 6% of results are errors, and a fifth of those
    /// denials.
    pub(crate) const REALISTIC: Shape = Shape {
        denial_share: 0.0125,
        failure_share: 0.05,
        delegated_share: 0.05,
        is_subagent: false,
        early_share: 0.001,
        text_scale: 1.0,
        long_line_share: 0.0005,
        long_line_bytes: 600_000,
        versions: &[42, 98, 136, 196, 248, 248, 310, 310, 358, 358],
    };
}

/// Writes one session, up to the end of the turn that reaches `bytes`. Returns the number of
/// denials in it, of all twelve blockers.
pub(crate) fn transcript(
    seed: u64,
    bytes: u64,
    shape: &Shape,
    out: &mut impl Write,
) -> io::Result<u64> {
    let mut rng = Rng::with_seed(seed);
    let version = rng.pick(shape.versions);
    let records = Records::new(rng.fork(), version, shape.is_subagent);
    let mut session = Session { rng, shape, records, denials: 0, awaits_prompt: true };
    let mut written = 0;
    while written < bytes {
        session.turn();
        written += session.records.drain_to(out)?;
    }
    Ok(session.denials)
}

/// How often the agent repeats a denied call, and is denied again.
const RETRY_SHARE: f64 = 0.15;

/// Decides what happens. `Records` knows how the client writes it down.
struct Session<'a> {
    rng: Rng,
    shape: &'a Shape,
    records: Records,
    denials: u64,
    awaits_prompt: bool,
}

impl Session<'_> {
    /// One answer of the model: a thought, some words, then one call or several at once.
    fn turn(&mut self) {
        if std::mem::take(&mut self.awaits_prompt) {
            let prompt = self.text(Text::Prose, 180);
            self.records.prompt(&prompt);
        }
        if self.records.repeats_subagents() && self.rng.chance(self.shape.delegated_share) {
            self.delegate();
        }
        self.records.next_message();
        if self.rng.chance(0.55) {
            let (thought, signature) = (self.text(Text::Prose, 520), self.text(Text::Base64, 1250));
            self.records.thought(&thought, &signature);
        }
        if self.rng.chance(0.4) {
            let words = self.text(Text::Prose, 180);
            self.records.words(&words);
        }
        let parallel = if self.rng.chance(0.18) { self.rng.u8(2..=4) } else { 1 };
        let calls: Vec<Call> = (0..parallel).map(|_| self.call()).collect();
        self.run(&calls);
        calls.iter().for_each(|call| self.follow_up(call));
        if self.rng.chance(0.45) {
            let content = self.text(Text::Prose, 800);
            self.records.reminder(&content);
        }
        if self.rng.chance(0.13) {
            let words = self.text(Text::Prose, 500);
            self.records.last_words(&words);
            self.awaits_prompt = true;
        }
    }

    fn delegate(&mut self) {
        let (id, task) = (self.rng.id("toolu"), self.rng.expand("@t", &[]));
        let agent = calls::ran(&mut self.rng, "Agent", &task, self.shape.text_scale);
        self.records.next_message();
        self.records.call(&id, &agent);
        self.records.delegation = Some(id.clone());
        for _ in 0..self.rng.u8(1..6) {
            let call = calls::success(&mut self.rng, self.records.cwd, self.shape.text_scale);
            self.records.next_message();
            self.run(&[call]);
        }
        self.records.delegation = None;
        self.records.result(&id, &agent);
    }

    fn call(&mut self) -> Call {
        let Shape {
            denial_share, failure_share, long_line_share, long_line_bytes, text_scale, ..
        } = *self.shape;
        let (rng, cwd) = (&mut self.rng, self.records.cwd);
        // Retries add denials, so fewer are drawn than are wanted.
        if rng.chance(denial_share / (1.0 + RETRY_SHARE * (1.0 - denial_share))) {
            refusals::draw(rng, cwd, self.records.version)
        } else if rng.chance(failure_share) {
            calls::failure(rng, cwd, text_scale)
        } else if rng.chance(long_line_share) {
            calls::long(rng, cwd, long_line_bytes)
        } else {
            calls::success(rng, cwd, text_scale)
        }
    }

    fn run(&mut self, calls: &[Call]) {
        let ids: Vec<String> = calls.iter().map(|_| self.rng.id("toolu")).collect();
        let (early, in_order): (Vec<_>, Vec<_>) =
            ids.iter().zip(calls).partition(|_| self.rng.chance(self.shape.early_share));
        for call in calls {
            if let Outcome::Refused { refusal, .. } = call.outcome {
                self.denials += 1;
                self.awaits_prompt |= refusal.ends_turn();
                self.records.switch_mode(refusal.mode);
            }
        }
        early.iter().for_each(|(id, call)| self.records.result(id, call));
        ids.iter().zip(calls).for_each(|(id, call)| self.records.call(id, call));
        for (id, call) in in_order {
            self.records.hook(id, call, "PreToolUse");
            self.records.result(id, call);
            self.records.hook(id, call, "PostToolUse");
        }
    }

    /// After a denial the agent mostly moves on, but it may try again, get through, or find another
    /// way.
    fn follow_up(&mut self, denied: &Call) {
        let Outcome::Refused { refusal, workaround, .. } = &denied.outcome else { return };
        let next = if self.rng.chance(RETRY_SHARE) {
            denied.clone()
        } else if self.rng.chance(self.shape.denial_share) {
            // Successes thin out as denials take over, down to none.
            return;
        } else if let Some(command) = workaround.as_ref().filter(|_| self.rng.chance(0.3)) {
            calls::ran(&mut self.rng, "Bash", command, self.shape.text_scale)
        } else if refusal.may_pass_later() && self.rng.chance(0.25) {
            Call { outcome: calls::plain_output("ok"), ..denied.clone() }
        } else {
            return;
        };
        self.records.next_message();
        self.run(&[next]);
    }

    fn text(&mut self, kind: Text, median: usize) -> String {
        kind.around(&mut self.rng, median as f64 * self.shape.text_scale)
    }
}
