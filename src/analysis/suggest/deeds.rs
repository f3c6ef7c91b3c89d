//! What a program does beyond the project's files, as far as its words tell.

use super::advice::Advice;
use crate::effect::risk::Risk;
use crate::effect::{Invocation, Operands};

const PUBLISHING_WORDS: &[&str] = &["publish", "deploy", "upload", "push"];
const SECRET_WORDS: &[&str] =
    &["token", "secret", "secrets", "password", "credential", "credentials"];
const SECRET_STORES: &[&str] = &["op", "security", "pass", "gopass", "vault", "bw"];
/// These put files wherever an archive says.
const UNPACKERS: &[&str] = &["cpio", "pax", "unrar", "unar", "cabextract"];
const PACKAGE_MANAGERS: &[&str] = &["uv", "poetry", "pdm", "cargo", "go", "bundle", "composer"];
const SENDING_OPTIONS: &[&str] = &["upload-file", "data", "request", "method", "input"];
const FIELD_OPTIONS: &[&str] = &["f", "F", "field", "raw-field"];
const CODE_OPTIONS: &[&str] = &["-e", "-ex", "-c", "--eval", "--exec", "--execute", "--command"];
/// With one of these, the client of a service or of the system changes nothing that is in use.
#[rustfmt::skip]
const LOOKING_WORDS: &[&str] = &[
    "get", "list", "ls", "view", "show", "describe", "status", "info", "inspect", "logs", "read",
    "search", "top", "diff", "version", "lint", "template", "check", "build", "up",
];

pub(crate) fn danger(program: &Invocation) -> Option<Advice> {
    if takes_code(program) {
        Some(Advice::Risky(Risk::RunsAnything))
    } else if UNPACKERS.contains(&program.name) {
        Some(Advice::Risky(Risk::WritesAnywhere))
    } else if installs(program) {
        Some(Advice::Installs)
    } else if shows_secrets(program) {
        Some(Advice::HandlesSecrets)
    } else if publishes(program) || sends(program) || changes_a_service(program) {
        Some(Advice::ActsBeyond)
    } else {
        None
    }
}

/// Returns the words that name what a program is to do: its subcommands and first two operands.
fn verbs<'a>(program: &'a Invocation) -> impl Iterator<Item = &'a str> {
    let subcommands = program.subcommands.iter().map(|row| row.names[0]);
    subcommands.chain(program.operands.iter().take(2).map(|operand| operand.text))
}

/// Whether its name or its verbs hold one of the words. A file that it only reads says nothing.
fn says(program: &Invocation, words: &[&str]) -> bool {
    use Operands::{Interpreter, Refspecs, Shell, Tasks, Words};
    let takes_names =
        matches!(program.row().operands, Words | Refspecs | Tasks(_) | Shell(_) | Interpreter);
    let names = verbs(program).chain([program.name]);
    takes_names && names.flat_map(|it| it.split([':', '-', '_', '.'])).any(|it| words.contains(&it))
}

/// The table of programs knows the usual interpreters. This finds `mix run -e 'Repo.wipe()'`.
fn takes_code(program: &Invocation) -> bool {
    program.row().operands == Operands::Words
        && program.words.windows(2).any(|pair| {
            CODE_OPTIONS.contains(&&*pair[0].text)
                && (pair[0].text.len() > 2 || pair[1].text.contains([' ', '(', ';']))
        })
}

/// Installing what the project itself declares, as a bare `npm install` does, is its own business.
fn installs(program: &Invocation) -> bool {
    let is_task = matches!(program.program.operands, Operands::Tasks(_))
        && program.program.subcommands.is_empty();
    let is_verb = |verb: &str| {
        matches!(verb, "install" | "reinstall")
            || matches!(verb, "add" | "get" | "require") && PACKAGE_MANAGERS.contains(&program.name)
    };
    let mut from_verb = verbs(program).skip_while(|verb| !is_verb(verb));
    from_verb.next().is_some()
        && (is_task || program.has_option("global") || from_verb.any(|package| package != "."))
}

fn shows_secrets(program: &Invocation) -> bool {
    let lists_variables = program.program.family == Some("env") && program.operands.is_empty();
    lists_variables
        || SECRET_STORES.contains(&program.name)
        || is_service(program) && says(program, SECRET_WORDS)
}

fn publishes(program: &Invocation) -> bool {
    let is_stash = program.subcommands.first().is_some_and(|row| row.names == ["stash"]);
    !is_stash && says(program, PUBLISHING_WORDS)
}

fn is_api_call(program: &Invocation) -> bool {
    program.row().names == ["api"]
}

fn sends(program: &Invocation) -> bool {
    let is_request = program.row().operands == Operands::Urls || is_api_call(program);
    is_request
        && program.options.iter().any(|option| {
            let is_field = is_api_call(program) && FIELD_OPTIONS.contains(&option.name);
            (is_field || SENDING_OPTIONS.contains(&option.name))
                && option.value.is_none_or(|value| !value.text.eq_ignore_ascii_case("GET"))
        })
}

/// Whether it acts on the machine, a cluster or a host's account, and not on a folder.
fn is_service(program: &Invocation) -> bool {
    let is_client = program.program.anywhere || matches!(program.name, "gh" | "glab");
    is_client && program.row().operands == Operands::Words && !is_api_call(program)
}

fn changes_a_service(program: &Invocation) -> bool {
    // `gcloud compute instances list` has its verb late, and `aws ec2 describe-tags` within a word.
    let operands = program.operands.iter().take(4).map(|operand| operand.text);
    let mut starts = verbs(program).chain(operands).filter_map(|verb| verb.split('-').next());
    is_service(program)
        && program.program.family != Some("env")
        && !starts.any(|verb| LOOKING_WORDS.contains(&verb))
}
