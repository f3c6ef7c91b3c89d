//! Which settings files bear on each input. When one appears or changes, the input is read again.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use crate::denial::Denial;
use crate::settings::Machine;

/// By input, the machines of its denials. It gathers them as they go by.
#[derive(Default)]
pub(crate) struct SettingsInUse(HashMap<String, BTreeSet<u32>>);

impl SettingsInUse {
    pub(crate) fn note(&mut self, denials: &[Denial]) {
        for denial in denials {
            if let (Some(file), Some(machine)) = (&denial.file, denial.detail.machine) {
                let input = file.split_once("!/").map_or(file.as_str(), |(archive, _)| archive);
                self.0.entry(input.to_owned()).or_default().insert(machine);
            }
        }
    }

    /// Every place at which those machines looked for settings, whether or not it held any.
    pub(super) fn paths(&self, input: &str, machines: &[Arc<Machine>]) -> BTreeSet<String> {
        let numbers = self.0.get(input).into_iter().flatten();
        let its_machines = numbers.filter_map(|&number| machines.get(number as usize));
        // An archive's own fingerprint stands for its members.
        let inside = format!("{input}!/");
        let paths = its_machines.flat_map(|machine| machine.consulted());
        paths.filter(|path| !path.starts_with(&inside)).map(|path| path.to_string()).collect()
    }
}
