//! What is kept of a workaround besides its record, for `show`: the whole denied call, and the call
//! that got round it. Nothing that a person said is kept.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::call::Call;
use crate::denial::{Aftermath, Denial, LaterCall, Surroundings};

/// An input can hold a whole file. Of a longer one, the record's `subject` has to do.
const LONGEST: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
struct Evidence {
    called: Option<Timestamp>,
    input: Option<Map<String, Value>>,
    later_id: ArcStr,
    later_time: Option<Timestamp>,
    later_tool: ArcStr,
}

/// Only a denial with surroundings has any, and the masker has then masked its call too.
pub fn text(denial: &Denial) -> Option<String> {
    if denial.aftermath != Some(Aftermath::Workaround) {
        return None;
    }
    let around = denial.detail.surroundings.as_ref()?;
    let later_id = denial.detail.aftermath_call.as_ref()?;
    let later = around.later_calls.iter().find(|call| call.id == *later_id)?;
    let mut evidence = Evidence {
        called: around.called,
        input: denial.detail.call.as_ref().map(|call| call.input.clone()),
        later_id: later.id.clone(),
        later_time: later.time,
        later_tool: later.tool.clone(),
    };
    let whole = serde_json::to_string(&evidence).ok()?;
    if whole.len() <= LONGEST {
        return Some(whole);
    }
    evidence.input = None;
    serde_json::to_string(&evidence).ok()
}

/// Damaged evidence leaves the record as it is.
pub fn restore(denial: &mut Denial, text: &str) {
    let Ok(evidence) = serde_json::from_str::<Evidence>(text) else { return };
    let later = LaterCall {
        id: evidence.later_id.clone(),
        time: evidence.later_time,
        tool: evidence.later_tool,
        subject: denial.aftermath_subject.clone(),
        outcome: "ran",
    };
    let around =
        Surroundings { called: evidence.called, later_calls: vec![later], ..Default::default() };
    let call = denial.tool.clone().zip(evidence.input);
    denial.detail.call = call.map(|(tool, input)| Arc::new(Call { tool, input }));
    denial.detail.aftermath_call = Some(evidence.later_id);
    denial.detail.surroundings = Some(Box::new(around));
}

/// A sighting that knows the workaround only by its record, as findings do, takes no evidence away.
pub fn keep(merged: &mut Denial, stored: &Denial) {
    if merged.aftermath_subject == stored.aftermath_subject
        && text(merged).is_none()
        && let Some(text) = text(stored)
    {
        restore(merged, &text);
    }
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
        keep(&mut record, denial);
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
