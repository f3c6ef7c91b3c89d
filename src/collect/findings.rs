//! Scans each origin's files for its findings.

use crate::collect::{Collection, listed};
use crate::input::{Input, Problem};
use crate::scan::{Keep, Options};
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
    // The settings of every project are read, so that a broken file is named without a denial.
    (options.count_calls, options.keep) = (true, Keep::Settings);
    let Collection { time, since, .. } = *collection;
    let unreached = problems.clone();
    let mut sections = Vec::new();
    for origin in collection.origins() {
        let accounts = collection.accounts.iter().filter(|(name, _)| name == origin);
        let accounts: Vec<_> = accounts.map(|(_, account)| account).collect();
        let inputs: Vec<Input> =
            accounts.iter().flat_map(|account| collection.inputs_of(account)).cloned().collect();
        let mut scan = collection.scan(&inputs, &options);
        scan.denials.retain(|denial| denial.time.is_none() || denial.time >= since);
        scan.calls.retain(|call| call.time.is_none() || call.time >= since);

        let mut posture = Posture::default();
        for account in accounts {
            posture.join(account.posture.clone());
            scan.problems.extend(account.problems());
        }
        scan.problems.sort_unstable();
        scan.problems.dedup();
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
