//! The settings that block reads or writes outside the working directories, in every mode.
//!
//! A file tool is refused. A command is asked about if it reads outside, or if the client cannot
//! tell what it reads. Neither block stops a command from writing.

use super::decision::Reason;
use super::opaque::hides_its_meaning;
use super::programs::{checked_arguments, checked_operands, program};
use super::request::Request;
use super::rule::{Access, List};
use super::sed;
use super::tables::names::{INLINE_CODE_OPTIONS, INTERPRETERS};
use super::touched::{Touched, files};
use crate::call::Call;
use crate::shell::line::{Command, Line};
use crate::tool::Dialect;

impl Request<'_, '_> {
    /// Returns what a block makes of a path, if one applies.
    pub(super) fn block(&self, Touched { access, path, folded, .. }: &Touched) -> Option<Reason> {
        let (switches, is_shell) = (&self.policy.switches, self.tool.is_shell());
        let is_blocked = match access {
            Access::Edit => {
                switches.blocks_writes_outside
                    && !is_shell
                    && (is_settings_file(folded) || self.is_outside(path) || self.is_excluded(path))
            }
            Access::Read => {
                (switches.blocks_reads_outside || switches.blocks_file_reads_outside && !is_shell)
                    && self.is_closed_to_reads(path)
            }
        };
        is_blocked.then_some(if is_shell { Reason::MayReadOutside } else { Reason::BlockedOutside })
    }

    /// Whether reads are blocked, and the line may read outside where its paths do not show it.
    pub(super) fn may_read_outside(&self, line: &Line) -> bool {
        if !self.policy.switches.blocks_reads_outside {
            return false;
        }
        let mut commands = line.commands.iter();
        self.is_too_complex()
            || self.tool.dialect() == Some(Dialect::Bash)
                && (line.has_subshell
                    || self.changes_folder(line).any(|cd| !self.is_plain(line, cd))
                    || commands.any(|command| hides_reads(command) || self.walks_outside(command)))
    }

    fn is_outside(&self, path: &str) -> bool {
        !self.policy.folders.project.is_empty() && !self.is_inside(path)
    }

    fn is_closed_to_reads(&self, path: &str) -> bool {
        let mut exempt = self.policy.switches.read_exempt_paths.iter();
        (self.is_outside(path) || self.is_excluded(path))
            && !exempt.any(|folder| self.is_below(path, folder))
    }

    /// A search from above an excluded folder would walk into it, unless a deny rule keeps it out.
    fn is_excluded(&self, path: &str) -> bool {
        self.policy.switches.excluded_paths.iter().any(|excluded| {
            let (path, folder) = (path.to_lowercase(), excluded.to_lowercase());
            let read = Call::from_subject("Read", excluded);
            self.is_below(&path, &folder)
                || self.is_below(&folder, &path)
                    && Request::new(self.policy, self.context, &read).matches(List::Deny).is_empty()
        })
    }

    /// The client checks the folders of these programs only under the block.
    fn walks_outside(&self, command: &Command) -> bool {
        let arguments = checked_arguments(command);
        let folders: Vec<_> = match program(command) {
            "du" | "tree" | "tar" => checked_operands(command).collect(),
            "git" if arguments.first().is_some_and(|first| first.text == "-C") => {
                arguments.get(1).into_iter().collect()
            }
            _ => return false,
        };
        let mut paths = folders.iter().filter_map(|word| self.place.resolve(&word.text));
        paths.any(|path| self.is_closed_to_reads(&path))
    }
}

fn is_settings_file(path: &str) -> bool {
    path.ends_with("/.claude/settings.json") || path.ends_with("/.claude/settings.local.json")
}

/// Whether the command runs code from its words or its input, which may read anything.
fn hides_reads(command: &Command) -> bool {
    let arguments = checked_arguments(command);
    hides_its_meaning(command)
        || match program(command) {
            "xargs" => true,
            "sed" => !sed::only_prints(arguments) && !files(command).is_empty(),
            name if INTERPRETERS.contains(&name) => match arguments.first() {
                Some(first) => INLINE_CODE_OPTIONS.contains(&&*first.text),
                None => command.piped || command.input.is_some(),
            },
            _ => false,
        }
}
