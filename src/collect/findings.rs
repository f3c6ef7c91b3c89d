//! Scans each origin's files for its findings.

use crate::collect::{Collection, config_of, listed};
use crate::input::{Input, Problem};
use crate::scan::Options;
use crate::source::Posture;
use crate::source::findings::Section;

/// Returns a section for each origin. `problems` has those of finding the files, and gets those of
/// reading them.
pub(crate) fn findings(
    collection: &Collection,
    mut options: Options,
    is_minimal: bool,
    problems: &mut Vec<Problem>,
) -> Vec<Section> {
    options.count_calls = true;
    let Collection { time, since, .. } = *collection;
    let is_recent = |time: Option<_>| time.zip(since).is_none_or(|(time, since)| time >= since);
    let unreached = problems.clone();
    let mut sections = Vec::new();
    for origin in collection.origins() {
        let accounts = collection.accounts.iter().filter(|(name, _)| name == origin);
        let accounts: Vec<_> = accounts.map(|(_, account)| account).collect();
        let is_theirs =
            |input: &&Input| accounts.iter().any(|it| config_of(input) == Some(&it.config));
        let inputs: Vec<Input> = collection.inputs.iter().filter(is_theirs).cloned().collect();
        let mut scan = collection.scan(&inputs, &options);
        scan.denials.retain(|denial| is_recent(denial.time));
        scan.calls.retain(|call| is_recent(call.time));

        let mut posture = Posture::default();
        for account in accounts {
            posture.join(Posture { policy: account.policy.clone(), ..Posture::default() });
        }
        scan.origins.into_values().for_each(|seen| posture.join(seen));
        sections.push(Section {
            origin: origin.clone(),
            time,
            since,
            is_minimal,
            posture,
            problems: listed(unreached.iter().chain(&scan.problems)),
            calls: scan.calls,
            denials: scan.denials,
        });
        problems.extend(scan.problems);
    }
    sections
}
