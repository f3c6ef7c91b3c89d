//! The commands, and the exit status. Help, completions and the man page all come from `Cli`.

mod args;
mod audit;
mod calls;
mod change;
pub(crate) mod check;
mod collect;
mod exit;
pub(crate) mod expect;
mod explain;
mod feed;
mod forget;
mod gate;
mod gatekeeper;
mod hook;
mod job;
mod ledgers;
mod list;
mod manual;
mod offers;
mod options;
mod output;
mod progress;
mod report;
mod rules;
mod show;
mod simulate;
mod suggest;
mod when;
mod writer;
mod yaml;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser, Subcommand};

use crate::render::Data;
use crate::scan::ChannelsSeen;
use args::ScanArgs;
use exit::{Exit, warn};
use job::Job;

const EXAMPLES: &str = "\
Examples:
  whodenied                            What was blocked in your own sessions
  whodenied --since 7d --by day        The last week, day by day
  whodenied show 7uQf3k                One denial in full
  whodenied calls --like 'Read(.env)'  Every call that read it, by any route
  whodenied list -o denials.csv        A spreadsheet
  whodenied audit --ledger audit.db collected/ -o new.xlsx
  claude -p \"…\" --output-format stream-json --verbose | whodenied - --fail-on any

Exit status:
  0  Done
  1  --fail-on matched
  2  Bad usage, nothing to read, or the output could not be written
  3  Done, but some input could not be read, or --fail-on could not be decided";

const HOOK_HELP: &str = r#"Add this to ~/.claude/settings.json:

  {
    "hooks": {
      "PermissionDenied": [
        { "hooks": [{ "type": "command", "command": "whodenied hook" }] }
      ]
    }
  }

Whatever it is fed, it exits with 0 and prints nothing but the answer to --retry."#;

/// Finds the tool calls that Claude Code blocked, and says who stopped them and what happened next
#[derive(Debug, Parser)]
#[command(name = "whodenied", version, args_conflicts_with_subcommands = true)]
#[command(after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten)]
    report: report::ReportArgs,
}

#[derive(Debug, Subcommand)]
enum CliCommand {
    /// What was denied, why, and what followed (the default)
    #[command(after_help = "Example:\n  whodenied report --since 30d --by project")]
    Report(report::ReportArgs),
    List(list::ListArgs),
    Calls(calls::CallsArgs),
    Show(show::ShowArgs),
    Simulate(Box<simulate::SimulateArgs>),
    Explain(explain::ExplainArgs),
    Check(check::CheckArgs),
    Rules(rules::RulesArgs),
    Suggest(suggest::SuggestArgs),
    Collect(collect::CollectArgs),
    Audit(audit::AuditArgs),
    Feed(feed::FeedArgs),
    Forget(forget::ForgetArgs),
    /// Which channel saw which denial, and which missed it
    #[command(after_help = "Example:\n  whodenied reconcile ~/.claude stream.jsonl otlp/")]
    Reconcile(ScanArgs),
    /// A PermissionDenied hook that logs
    #[command(after_help = HOOK_HELP)]
    Hook {
        /// Tell the model that it may retry a call that the classifier judged and blocked
        #[arg(long)]
        retry: bool,
        /// Where to append [default: whodenied-hook.jsonl in the client's config folder, which
        /// every scan reads]
        #[arg(long, value_name = "FILE")]
        log: Option<PathBuf>,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  whodenied completions zsh > ~/.zfunc/_whodenied")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  whodenied man > ~/.local/share/man/man1/whodenied.1")]
    Man,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let exit = run(cli).unwrap_or_else(|error| {
        warn(format!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    if let Some(first) = cli.report.scan.paths.first()
        && !first.exists()
        && Cli::command().find_subcommand(first).is_some()
    {
        bail!("to run `{}`, put it before the options", first.display());
    }
    match cli.command.unwrap_or(CliCommand::Report(cli.report)) {
        CliCommand::Report(args) => report::run(&args),
        CliCommand::List(args) => list::run(&args),
        CliCommand::Calls(args) => calls::run(&args),
        CliCommand::Show(args) => show::run(&args),
        CliCommand::Simulate(args) => simulate::run(&args),
        CliCommand::Explain(args) => explain::run(&args),
        CliCommand::Check(args) => check::run(&args),
        CliCommand::Rules(args) => rules::run(&args),
        CliCommand::Suggest(args) => suggest::run(&args),
        CliCommand::Collect(args) => collect::run(&args),
        CliCommand::Audit(args) => audit::run(&args),
        CliCommand::Feed(args) => feed::run(&args),
        CliCommand::Forget(args) => forget::run(&args),
        CliCommand::Reconcile(args) => reconcile(&args),
        CliCommand::Hook { retry, log } => Ok(hook::run(retry, log)),
        CliCommand::Completions { shell } => manual::completions(Cli::command(), shell),
        CliCommand::Man => manual::man_page(Cli::command()),
    }
}

fn reconcile(args: &ScanArgs) -> Result<Exit> {
    let mut job = Job::new(args)?;
    let (selected, seen) = job.scan(ChannelsSeen::default())?;
    let report = crate::report::reconcile(&job.view(&selected, None), &seen);
    job.finish(selected, report, Data::Tables)
}
