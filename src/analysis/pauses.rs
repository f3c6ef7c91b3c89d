//! Auto mode falls back to asking after 3 blocks in a row, or 20 in all.

use crate::denial::{Blocker, Cause, Denial};

const IN_A_ROW: u32 = 3;
const IN_ALL: u32 = 20;

#[derive(Default)]
pub(crate) struct Pauses {
    in_a_row: u32,
    in_all: u32,
    /// How many results the file had at the last denial; more than one since then means that a call
    /// ran.
    answers: u64,
}

impl Pauses {
    /// Marks the denial if it is the block that paused auto mode, or the prompt that the block
    /// became.
    pub(crate) fn count(&mut self, denial: &mut Denial, answers: u64) {
        if answers > std::mem::replace(&mut self.answers, answers) + 1 {
            self.in_a_row = 0;
        }
        let due = self.in_a_row + 1 >= IN_A_ROW || self.in_all + 1 >= IN_ALL;
        let blocked = match denial.blocker {
            Blocker::AutoModeBlock => true,
            // Clients before 2.1.295 do not say why they asked.
            Blocker::UnansweredPrompt | Blocker::UserRejected => match denial.cause {
                Some(Cause::AutoModePause) => true,
                None | Some(Cause::NoAllowRule) => {
                    due && denial.reason_code.is_none()
                        && denial.permission_mode.as_deref() == Some("auto")
                }
                Some(_) => false,
            },
            _ => false,
        };
        if blocked {
            self.in_a_row += 1;
            self.in_all = (self.in_all + 1) % IN_ALL;
            if due {
                denial.cause = Some(Cause::AutoModePause);
            }
        }
    }
}
