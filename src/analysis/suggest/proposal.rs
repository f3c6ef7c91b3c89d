//! The narrowest rule for one part of a call.

use std::collections::BTreeSet;

use arcstr::ArcStr;

use super::advice::{Advice, advise, unspellable};
use crate::call::Call;
use crate::effect::Analysis;
use crate::effect::risk::{self, Risk};
use crate::permission::rule::{Access, host, skill};
use crate::permission::{CommandNeed, Need, Part, is_literal_word};
use crate::tool::{Dialect, Tool};

/// A command that no exact rule can spell gets a final ` *`, if it starts with one of these.
const OPEN_ENDED: [&str; 8] = [
    "git add",
    "git commit -m",
    "git log",
    "git diff",
    "gh pr create",
    "gh pr comment",
    "gh issue create",
    "gh issue comment",
];

pub fn propose(call: &Call, analysis: &Analysis, part: &Part) -> Result<Proposal, Advice> {
    let need = &part.need;
    let tool = &*call.tool;
    let risk = match need {
        Need::Command(_) => {
            let steps = analysis.steps.iter().filter(|step| step.span == part.span);
            steps.filter_map(|step| step.effect.risk()).max()
        }
        Need::Call if tool.starts_with("mcp__") => risk::of_tool(tool),
        _ => None,
    };
    match risk {
        Some(Risk::RunsAnything) => {
            return Err(advise(
                "could run any code",
                "Put the job in a reviewed script, and allow that.",
            ));
        }
        Some(Risk::Destroys) => {
            return Err(advise(
                "could destroy data",
                "Have a person approve it, or write the rule by hand.",
            ));
        }
        Some(Risk::WritesAnywhere) => {
            return Err(advise(
                "could write anywhere",
                "An option or an archive says where it writes, which the client does not check.",
            ));
        }
        None => {}
    }
    let exact = Proposal::exact(call, need)
        .ok_or_else(|| advise("needs a person", "Run the session where someone can answer."))?;
    match need {
        Need::Command(part) if !part.is_literal() => exact.open_ended(part).ok_or_else(unspellable),
        _ => Ok(exact),
    }
}

pub struct Proposal {
    tool: ArcStr,
    /// The command, path, host or skill, without escapes. Empty for a whole tool.
    pub specifier: String,
    open_ended: bool,
}

impl Proposal {
    pub fn exact(call: &Call, need: &Need) -> Option<Proposal> {
        let (tool, specifier) = match (need, &*call.tool) {
            (Need::Command(part), tool) => (
                if Tool::named(tool).dialect()? == Dialect::Bash { "Bash" } else { tool },
                part.written().join(" "),
            ),
            (Need::Path(Access::Edit, path), _) => ("Edit", path.clone()),
            (Need::Path(Access::Read, path), _) => ("Read", path.clone()),
            (Need::Call, tool @ "WebFetch") => {
                (tool, host(call).filter(|host| !host.contains('*'))?)
            }
            (Need::Call, tool @ "Skill") => (
                tool,
                skill(call).filter(|name| !name.is_empty() && !name.contains('*'))?.to_owned(),
            ),
            (Need::Call, tool)
                if tool == "WebSearch" || tool.matches("__").count() > 1 && !tool.contains('*') =>
            {
                (tool, String::new())
            }
            (Need::Call, _) => return None,
        };
        Some(Proposal { tool: tool.into(), specifier, open_ended: false })
    }

    /// The words up to the first that a rule cannot spell.
    fn open_ended(self, part: &CommandNeed) -> Option<Proposal> {
        let words: Vec<_> =
            part.written().into_iter().take_while(|word| is_literal_word(word)).collect();
        let is_safe =
            OPEN_ENDED.iter().any(|start| words.starts_with(&start.split(' ').collect::<Vec<_>>()));
        is_safe.then(|| Proposal { specifier: words.join(" "), open_ended: true, ..self })
    }

    pub fn rule(&self) -> String {
        let escape = |text: &str, special: &[char]| {
            text.chars()
                .flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c]))
                .collect::<String>()
        };
        let specifier = match &*self.tool {
            _ if self.specifier.is_empty() => return self.tool.to_string(),
            // Two slashes mean the same in every settings file.
            "Read" | "Edit" => format!("/{}", escape(&self.specifier, &['\\', '*', '?', '[', ']'])),
            "WebFetch" => format!("domain:{}", self.specifier),
            _ => self.specifier.clone(),
        };
        format!(
            "{}({}{})",
            self.tool,
            escape(&specifier, &['\\', '(', ')']),
            if self.open_ended { " *" } else { "" }
        )
    }

    pub fn is_vetoed(&self, vetoed: &BTreeSet<String>) -> bool {
        let rule = self.rule();
        let Some(start) = rule.strip_suffix(" *)") else { return vetoed.contains(&rule) };
        let longer = format!("{start} ");
        vetoed.contains(&format!("{start})"))
            || vetoed.range(longer.clone()..).next().is_some_and(|next| next.starts_with(&longer))
    }
}
