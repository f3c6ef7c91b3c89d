//! A rule in the settings and the folder where it holds, and what it names.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;

use crate::call::Call;
use crate::denial::Denial;
use crate::effect::{
    Action, Analysis, NormalCommand, Operands, Operation, Step, names_in_family, program_named,
};
use crate::path::Place;
use crate::permission::{Context, Request};
use crate::settings::rule::{List, Rule, Scope, collapse_blanks, split};
use crate::settings::{Layer, Machine, Policy};
use crate::tool::{Dialect, Tool};

#[derive(Clone, Copy)]
pub(crate) struct HeldRule<'a> {
    pub rule: &'a Rule,
    /// A rule from the command line has none.
    pub layer: Option<&'a Layer>,
    pub policy: &'a Policy,
    pub context: &'a Context,
}

/// What the text of a rule names, apart from paths.
#[derive(Default)]
pub(crate) struct Named {
    /// The start of a command rule's first word, up to any wildcard, in lower case.
    pub program: String,
    /// The family whose other programs do what the rule names too.
    pub family: Option<&'static str>,
    /// What the program is for, if a rule on it is about that: `rm` deletes, and `curl` fetches.
    pub purpose: Option<Action>,
    pub operation: Option<Operation>,
    /// A call that does what a command rule names has one of these in its text.
    pub hints: Vec<String>,
}

impl<'a> HeldRule<'a> {
    pub(crate) fn tool(&self) -> &'static Tool {
        Tool::named(split(&self.rule.text).0)
    }

    pub(crate) fn named(&self) -> Rc<Named> {
        Named::of(self.rule)
    }

    pub(super) fn request<'c>(&self, call: &'c Call) -> Request<'a, 'c>
    where
        'a: 'c,
    {
        Request::new(self.policy, self.context, call)
    }

    /// The bytes of a call's command that the client's matcher stops.
    pub(crate) fn hit(&self, call: &Call) -> Option<Range<usize>> {
        self.request(call).hit(self.rule, self.layer)
    }

    /// Whether the rule names this path or URL for its own tool.
    pub(super) fn names_subject(&self, subject: &str) -> bool {
        self.hit(&Call::from_subject(self.tool().name, subject)).is_some()
    }

    /// Whether the pattern of a command rule matches this text.
    pub(super) fn names_line(&self, line: &str) -> bool {
        match &self.rule.scope {
            Scope::Command(Dialect::Bash, pattern) => pattern.matches(line, &collapse_blanks(line)),
            Scope::Command(Dialect::PowerShell, pattern) => {
                let line = line.to_lowercase();
                pattern.matches(&line, &collapse_blanks(&line))
            }
            _ => false,
        }
    }

    /// Whether the pattern matches a step's program as it is written.
    pub(crate) fn matches_step(&self, step: &Step) -> bool {
        let Some(run) = step.run() else { return false };
        let written: Vec<_> = run.words().iter().map(|word| run.written(word)).collect();
        let unquoted: Vec<_> = run.words().iter().map(|word| &*word.text).collect();
        self.names_line(&written.join(" "))
            || self.tool().dialect() == Some(Dialect::PowerShell)
                && self.names_line(&unquoted.join(" "))
    }

    /// Whether the pattern would match the command if that were written in a usual way.
    pub(super) fn names_command(&self, command: &NormalCommand) -> bool {
        let (named, invocation) = (self.named(), &command.invocation);
        // `env` is kin to `printenv`, but not while it only wraps a command.
        let is_kin = named.family.is_some()
            && named.family == invocation.program.family
            && (!command.run.is_wrapper
                || program_named(&named.program).operands == invocation.program.operands)
            || program_name(&named.program).eq_ignore_ascii_case(invocation.name);
        let program = if is_kin { &named.program } else { invocation.name };
        (is_kin || invocation.words[0].text.to_ascii_lowercase().contains(&named.program))
            && !invocation.is_dry_run()
            && command.usual_spellings(program).iter().any(|line| self.names_line(line))
    }
}

/// `./ship.sh` and `ship.sh` are one program.
pub(super) fn program_name(written: &str) -> &str {
    written.rsplit(['/', '\\']).next().unwrap_or(written)
}

impl Named {
    /// Each call is held against many rules, so a rule's text is read once on each thread.
    pub(crate) fn of(rule: &Rule) -> Rc<Named> {
        thread_local!(static READ: RefCell<HashMap<ArcStr, Rc<Named>>> = RefCell::default());
        READ.with_borrow_mut(|read| match read.get(&rule.text) {
            Some(named) => named.clone(),
            None => read.entry(rule.text.clone()).or_insert(Named::by(rule).into()).clone(),
        })
    }

    fn by(rule: &Rule) -> Named {
        let tool = split(&rule.text).0;
        let mut named = Named::default();
        let call = match &rule.scope {
            Scope::Command(_, pattern) => {
                let sample = pattern.sample("*");
                named.program = sample.split([' ', '*']).next().unwrap_or_default().to_lowercase();
                named.take_program(sample.trim_end_matches([' ', '*']).contains(' '));
                Call::from_subject(tool, &pattern.sample(""))
            }
            _ => Call::new(tool, "{}"),
        };
        if let [part] = &Analysis::of(&call, &Place::new(None, None)).parts()[..] {
            named.operation = part.operation().filter(|named| !named.has_more_options).cloned();
        }
        named.hints.extend(named.operation.iter().flat_map(Operation::hints).map(str::to_owned));
        named
    }

    fn take_program(&mut self, has_arguments: bool) {
        let row = program_named(&self.program);
        // A rule on all of `npm` most often means "use pnpm", and one on `npm publish` does not.
        self.family = row.family.filter(|_| has_arguments || row.subcommands.is_empty());
        self.purpose = match row.operands {
            Operands::Each(Action::Delete) => Some(Action::Delete),
            Operands::Urls => Some(Action::Fetch),
            Operands::AfterFirst(Action::SetMode) if self.program == "chmod" => {
                Some(Action::SetMode)
            }
            _ => None,
        };
        self.hints.push(program_name(&self.program).to_owned());
        self.hints.extend(self.family.into_iter().flat_map(names_in_family).map(str::to_owned));
        self.hints.extend((self.purpose == Some(Action::Fetch)).then(|| "http".to_owned()));
    }
}

/// The rule that a denial names, with the settings in which it held.
pub(crate) struct DenialRule<'a> {
    rule: Rule,
    file: Option<&'a ArcStr>,
    policy: Arc<Policy>,
    context: Context,
}

impl<'a> DenialRule<'a> {
    pub(crate) fn of(denial: &'a Denial, machine: &Machine) -> Option<DenialRule<'a>> {
        let rule = Rule::parse(denial.rule.as_deref()?, List::Deny, None);
        let context = Context::of(denial);
        let policy = machine.policy(&context.project);
        Some(DenialRule { rule, file: denial.rule_file.as_ref(), policy, context })
    }

    pub(crate) fn held(&self) -> HeldRule<'_> {
        let layer = self.policy.layers.iter().find(|layer| Some(&layer.file.name) == self.file);
        HeldRule { rule: &self.rule, layer, policy: &self.policy, context: &self.context }
    }
}
