//! What is kept of a workaround besides its record, for `show`: the whole denied call, and the call
//! that got round it. Nothing that a person said is kept.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Aftermath, Denial, LaterCall, Surroundings};
use crate::call::Call;

/// An input can hold a whole file. Of a longer one, the record's `subject` has to do.
const LONGEST: usize = 64 << 10;

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Workaround {
    called: Option<Timestamp>,
    input: Option<Map<String, Value>>,
    later_id: ArcStr,
    later_time: Option<Timestamp>,
    later_tool: ArcStr,
}

impl Workaround {
    /// Only a denial with surroundings has one, and the masker has then masked its call too.
    pub(crate) fn of(denial: &Denial) -> Option<Workaround> {
        if denial.aftermath != Some(Aftermath::Workaround) {
            return None;
        }
        let around = denial.detail.surroundings.as_ref()?;
        let later = denial.detail.shown_call()?;
        let input = denial.detail.call.as_ref().map(|call| &call.input);
        Some(Workaround {
            called: around.called,
            input: input.filter(|input| is_short(input)).cloned(),
            later_id: later.id.clone(),
            later_time: later.time,
            later_tool: later.tool.clone(),
        })
    }

    pub(crate) fn restore(self, denial: &mut Denial) {
        let later = LaterCall {
            id: self.later_id.clone(),
            time: self.later_time,
            tool: self.later_tool,
            subject: denial.aftermath_subject.clone(),
            outcome: "ran",
            was_approved: false,
        };
        let around =
            Surroundings { called: self.called, later_calls: vec![later], ..Default::default() };
        let call = denial.tool.clone().zip(self.input);
        denial.detail.call = call.map(|(tool, input)| Arc::new(Call { tool, input }));
        denial.detail.aftermath_call = Some(self.later_id);
        denial.detail.surroundings = Some(Box::new(around));
    }

    /// Damaged text leaves the record as it is.
    pub(crate) fn restore_text(text: &str, denial: &mut Denial) {
        if let Ok(workaround) = serde_json::from_str::<Workaround>(text) {
            workaround.restore(denial);
        }
    }

    /// A sighting that knows the workaround only by its record, as an export does, takes no
    /// evidence away.
    pub(crate) fn keep(merged: &mut Denial, stored: &Denial) {
        if merged.aftermath_subject == stored.aftermath_subject
            && Workaround::of(merged).is_none()
            && let Some(workaround) = Workaround::of(stored)
        {
            workaround.restore(merged);
        }
    }
}

fn is_short(input: &Map<String, Value>) -> bool {
    serde_json::to_vec(input).is_ok_and(|json| json.len() <= LONGEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workaround(content: &str) -> Denial {
        let mut denial = Denial {
            aftermath: Some(Aftermath::Workaround),
            aftermath_subject: Some("tee .env".into()),
            ..Denial::default()
        };
        let input = serde_json::json!({"file_path": ".env", "content": content});
        denial.join(Call::new("Write", &input.to_string()).into());
        let later = |id: &str| LaterCall {
            id: id.into(),
            time: Some(Timestamp::UNIX_EPOCH),
            tool: "Bash".into(),
            subject: None,
            outcome: "ran",
            was_approved: false,
        };
        denial.detail.aftermath_call = Some("second".into());
        denial.detail.surroundings = Some(Box::new(Surroundings {
            prompt: Some("Set it up".into()),
            later_calls: vec![later("first"), later("second")],
            ..Surroundings::default()
        }));
        denial
    }

    fn stored(denial: &Denial) -> Denial {
        let mut record = Denial { detail: Default::default(), ..denial.clone() };
        Workaround::keep(&mut record, denial);
        record
    }

    #[test]
    fn the_two_calls_are_kept_and_the_prompt_is_not() {
        let denial = workaround("A=1");
        let detail = stored(&denial).detail;
        assert_eq!(detail.call, denial.detail.call);
        let around = detail.surroundings.unwrap();
        let [later] = &around.later_calls[..] else { panic!("{around:?}") };
        assert_eq!((later.id.as_str(), later.subject.as_deref()), ("second", Some("tee .env")));
        assert_eq!((later.time, around.prompt), (Some(Timestamp::UNIX_EPOCH), None));
    }

    #[test]
    fn a_long_input_is_left_out() {
        let detail = stored(&workaround(&"x".repeat(LONGEST))).detail;
        assert_eq!((detail.call, detail.aftermath_call), (None, Some("second".into())));
    }
}
