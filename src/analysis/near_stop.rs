//! The deny and ask rules that their author may think stop a call, and that miss it.

use super::slip::RanCall;
use crate::call::Call;
use crate::permission::{Context, Request};
use crate::settings::rule::{List, Rule};
use crate::settings::{Layer, Policy};
use crate::source::transcript::Output;

pub(crate) struct NearStop<'p> {
    pub layer: &'p Layer,
    pub rule: &'p Rule,
    /// It completes a sentence that starts with the rule.
    pub why: String,
}

/// Returns the rules of a list that nearly match, by their words or by what they name.
pub(crate) fn near_stops<'p>(
    policy: &'p Policy,
    context: &Context,
    call: &Call,
    list: List,
) -> Vec<NearStop<'p>> {
    let (request, output) = (Request::new(policy, context, call), Output::default());
    let ran = RanCall::new(policy, context, call, &output);
    let near = policy.rules(list).filter_map(|(layer, rule)| {
        let why = request.why_stop_misses(layer, rule).or_else(|| {
            let slip = ran.slipped_past(layer, rule)?;
            let catching = ran.hole(layer, rule, &slip).candidates.into_iter().next();
            let remedy = catching.map(|rule| {
                format!("; {rule} would match (not replayed; try simulate --{})", list.name())
            });
            Some(format!("names what it does, in another way{}", remedy.unwrap_or_default()))
        })?;
        Some(NearStop { layer, rule, why })
    });
    near.collect()
}
