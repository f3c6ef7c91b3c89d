//! Takes what a run's scans gave into the ledger, and says what became of the fleet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::calls::{self, CallStore};
use super::damaged::{self, Damaged, Upload};
use super::file_fault::FileFault;
use super::flagged;
use super::fleet::{self, Gap, Origins, StoredOrigin};
use super::guards::GuardStore;
use super::inputs::{self, InputRead, Inputs};
use super::run::AuditRun;
use super::store::DenialStore;
use super::upgrade;
use crate::denial::Denial;
use crate::flagged::FlaggedCall;
use crate::input::{Input, Problem, layout, origin};
use crate::redact::Masked;
use crate::settings::Machine;
use crate::source::{CountedCall, GuardHistory, ManagedPolicy, Posture, Weakening};

/// What a run has learned besides its new denials.
#[derive(Default)]
pub(crate) struct FleetNews {
    pub origins: Vec<StoredOrigin>,
    pub postures: BTreeMap<ArcStr, Posture>,
    /// The calls that this run was the first to count.
    pub calls: Vec<CountedCall>,
    /// Each old name with its new one.
    pub renames: Vec<(ArcStr, ArcStr)>,
    /// The origins whose managed policy has changed.
    pub new_policies: Vec<ArcStr>,
    pub gaps: Vec<Gap>,
    /// `Unreported::weakenings` gives them.
    pub weakenings: Vec<Weakening>,
    /// The settings that the client skips as of each origin's newest upload.
    pub skipped_files: Vec<FileFault>,
    pub damaged: Damaged,
}

pub(crate) struct Intake<'r> {
    run: &'r AuditRun,
    inputs: Inputs<'r>,
    denials: DenialStore<'r>,
    calls: CallStore<'r>,
    origins: Origins<'r>,
    guards: GuardStore<'r>,
    /// By input, the numbers that the current scan gave to the machines of its denials.
    machines: HashMap<String, BTreeSet<u32>>,
    good_uploads: Vec<Upload>,
    damaged_uploads: Vec<Upload>,
    /// The manifests of unpacked evidence, each with its origins.
    manifests: BTreeMap<String, Vec<ArcStr>>,
    pub skipped: usize,
    /// The origins of the skipped inputs that have a config folder.
    pub skipped_homes: HashSet<ArcStr>,
    /// By origin, its config folders on disk, if none of their files is read.
    pub idle_configs: BTreeMap<ArcStr, BTreeSet<String>>,
    /// The config folders on disk of which some file is skipped, each after its origin.
    pub skipped_configs: BTreeSet<(ArcStr, String)>,
}

impl<'r> Intake<'r> {
    /// Leaves in `inputs` only those that have to be read. `options` stands for the options that
    /// change what an input gives.
    pub(crate) fn begin(
        run: &'r AuditRun,
        inputs: &mut Vec<Input>,
        options: String,
    ) -> Result<Self> {
        let (inputs, skipped) = Inputs::skip_unchanged(run, inputs, options)?;
        let mut intake = Intake {
            run,
            inputs,
            denials: DenialStore::new(run),
            calls: CallStore::new(run),
            origins: Origins::load(run)?,
            guards: GuardStore::new(run),
            machines: HashMap::default(),
            good_uploads: Vec::new(),
            damaged_uploads: Vec::new(),
            manifests: BTreeMap::new(),
            skipped: skipped.len(),
            skipped_homes: HashSet::default(),
            idle_configs: BTreeMap::new(),
            skipped_configs: BTreeSet::new(),
        };
        for input in skipped {
            intake.note_manifest(&input.name, &input.origins);
            let config = layout::place(&input.name).config;
            for origin in input.origins {
                intake.origins.hear(&origin, Posture::default(), false);
                if let Some(config) = config {
                    intake.origins.note_folder(&origin);
                    intake.skipped_configs.insert((origin.clone(), config.to_owned()));
                    intake.idle_configs.entry(origin).or_default().insert(config.to_owned());
                }
            }
            intake.skipped_homes.extend(input.homes);
        }
        Ok(intake)
    }

    fn note_manifest(&mut self, input: &str, origins: &[ArcStr]) {
        if layout::split(input).1 == layout::MANIFEST {
            self.manifests.insert(input.to_owned(), origins.to_vec());
        }
    }

    pub(crate) fn store(&mut self, denials: Masked<Vec<Denial>>) -> Result<()> {
        for denial in denials.iter() {
            if let (Some(file), Some(machine)) = (&denial.file, denial.detail.machine) {
                self.machines.entry(layout::input_of(file).to_owned()).or_default().insert(machine);
            }
        }
        self.denials.store(denials)
    }

    pub(crate) fn store_flagged(&self, calls: Masked<Vec<FlaggedCall>>) -> Result<()> {
        flagged::store(self.run, calls)
    }

    pub(crate) fn count(&mut self, calls: &[CountedCall]) -> Result<()> {
        self.calls.count(calls, &self.origins)
    }

    /// Ends one scan, whose denials have all been stored.
    pub(crate) fn remember(
        &mut self,
        inputs: &[InputRead],
        homes: &HashSet<ArcStr>,
        machines: &[Arc<Machine>],
        problems: &[Problem],
    ) -> Result<()> {
        let files = problems.iter().map(|problem| problem.file.as_str());
        let broken: HashSet<&str> = files.flat_map(|file| [file, layout::input_of(file)]).collect();
        for input in inputs {
            let version = self.inputs.version_of(input);
            let first_run = version.map_or(self.run.number, |version| version.first_run);
            let upload = self.hear(input, first_run)?;
            self.note_manifest(&upload.name, &upload.origins);
            let Some(version) = version else { continue };
            let is_whole = input.whole && !broken.contains(input.name.as_str());
            // Even the path of an erased origin's input would bring its name back.
            let may_be_erased = upload.origins.len() < input.origins.len()
                || (input.origins.is_empty() && self.run.erasures.name_some_origin());
            if !may_be_erased {
                let settings = self.settings_of(&input.name, machines);
                let is_sound = is_whole && !settings.iter().any(|path| broken.contains(&**path));
                self.inputs.remember(input, version, homes, is_sound.then_some(&settings))?;
            }
            if layout::place(&input.name).config.is_some() {
                continue;
            }
            // One job's log makes up for no other's, though both have their folder for an origin.
            let is_packed = input.origins.values().any(|posture| posture.last_upload.is_some());
            let is_partial = input.origins.values().any(|posture| posture.is_partial);
            if !is_whole {
                self.damaged_uploads.push(upload);
            } else if !is_partial && (is_packed || upload.is_from_sender(self.run)) {
                self.good_uploads.push(upload);
            }
        }
        self.machines.clear();
        Ok(())
    }

    /// Notes what an input says of its origins. The result leaves out those that are erased.
    fn hear(&mut self, input: &InputRead, first_run: i64) -> Result<Upload> {
        let has_new_bytes = first_run == self.run.number;
        let is_in_folder = layout::place(&input.name).config.is_some();
        let mut upload =
            Upload { name: input.name.clone(), origins: Vec::new(), made: None, first_run };
        for (origin, posture) in &input.origins {
            if self.origins.is_erased(origin, posture) {
                continue;
            }
            // A partial upload is no sign of life, and leaves the origin's settings as they were.
            if posture.is_partial && posture.last_upload.is_none() {
                let last_activity = posture.last_activity;
                self.origins.hear(origin, Posture { last_activity, ..Posture::default() }, false);
                upload.origins.push(origin.clone());
                continue;
            }
            let mut posture = posture.clone();
            let made = posture.spans.iter().map(|span| span.made).max();
            let dated =
                if is_in_folder { posture.last_upload } else { origin::date_in_name(&input.name) };
            let stated = made.or(dated);
            let is_later = stated.is_some_and(|time| self.origins.is_later_upload(origin, time));
            let mut guards = std::mem::take(&mut posture.guards);
            if is_in_folder {
                self.origins.note_folder(origin);
                self.idle_configs.remove(origin);
            } else if stated.is_none() && !has_new_bytes {
                // The time of a copy is that of the copying, which makes its policy no newer.
                (posture.last_upload, posture.policy) = (None, ManagedPolicy::Unknown);
                guards.0.clear();
            }
            // What a wrong clock has stamped would outrank all else each time that it is read.
            guards.0.retain(|(_, made), _| has_new_bytes || *made <= Some(self.run.horizon));
            self.guards.hear(origin, guards)?;
            if let Some([former]) = self.inputs.former_origins.get(&input.name).map(Vec::as_slice)
                && former != origin
                && input.origins.len() == 1
                && self.run.has_new_names
            {
                self.guards.rename(former, origin)?;
            }
            posture.last_upload = posture.last_upload.max(stated);
            self.origins.hear(origin, posture, is_later || (made.is_none() && has_new_bytes));
            upload.origins.push(origin.clone());
            if is_later {
                upload.first_run = self.run.number;
            }
            upload.made = upload.made.max(made);
        }
        Ok(upload)
    }

    /// Returns every place at which the machines of an input's denials looked for settings, whether
    /// or not it held any. An archive's own stamp stands for its members.
    fn settings_of(&self, input: &str, machines: &[Arc<Machine>]) -> BTreeSet<String> {
        let numbers = self.machines.get(input).into_iter().flatten();
        let its_machines = numbers.filter_map(|&number| machines.get(number as usize));
        let paths = its_machines.flat_map(|machine| machine.consulted());
        paths.filter(|path| layout::input_of(path) != input).map(|path| path.to_string()).collect()
    }

    /// Takes today's posture of an origin in `idle_configs`, which is no sign of life.
    pub(crate) fn refresh(&mut self, origin: &ArcStr, posture: Posture) {
        self.origins.hear(origin, posture, false);
    }

    /// Takes today's guards of a config folder in `skipped_configs`. `read` is given the projects
    /// that the ledger knows.
    pub(crate) fn refresh_guards(
        &mut self,
        origin: &ArcStr,
        read: impl FnOnce(&[ArcStr]) -> GuardHistory,
    ) -> Result<()> {
        let mut guards = read(&self.guards.projects(origin)?);
        // A copy that states its time was compared when it came.
        guards.0.retain(|(_, made), _| made.is_none());
        self.guards.hear(origin, guards)
    }

    /// The news is only of the origins that `is_selected` picks. All are stored.
    pub(crate) fn finish(mut self, is_selected: impl Fn(&str) -> bool) -> Result<FleetNews> {
        let (run, origins) = (self.run, &self.origins);
        self.denials.join_rows()?;
        if run.is_revised {
            flagged::retract_workarounds(&run.connection)?;
        }
        inputs::drop_unused_settings(&run.connection)?;
        let new_policies = origins.store()?;
        if run.has_new_names || run.is_revised {
            origins
                .drop_unheard(&self.inputs.former_origins.values().flatten().cloned().collect())?;
        }
        for (former, current) in &self.calls.renamed {
            self.guards.rename(former, current)?;
        }
        let mut moves = upgrade::add_users(&run.connection, run.number)?;
        moves.extend(self.calls.into_moves()?);
        self.good_uploads.iter().try_for_each(|upload| upload.store_as_good(run))?;
        let mut damaged = damaged::settle(run, self.damaged_uploads)?;
        damaged.owners.extend(self.manifests);
        damaged.owners.values_mut().for_each(|owners| owners.retain(|name| is_selected(name)));
        let mut news = FleetNews {
            renames: origins.retire(moves)?,
            origins: origins.list()?,
            postures: fleet::postures(&run.connection)?,
            calls: calls::tallies(&run.connection, Some(run.number))?.into_values().collect(),
            new_policies,
            gaps: origins.gaps(),
            weakenings: Vec::new(),
            skipped_files: Vec::new(),
            damaged,
        };
        for (former, current) in &news.renames {
            self.guards.rename(former, current)?;
        }
        self.guards.finish()?;
        news.skipped_files = self.guards.skipped_files()?;
        news.skipped_files.retain(|file| is_selected(&file.origin));
        let renamed: HashSet<_> = news.renames.iter().map(|(_, current)| current).collect();
        news.origins.iter_mut().for_each(|origin| origin.is_new &= !renamed.contains(&origin.name));
        news.origins.retain(|origin| is_selected(&origin.name));
        news.new_policies.retain(|origin| is_selected(origin));
        news.gaps.retain(|gap| is_selected(&gap.origin));
        Ok(news)
    }
}
