//! One act, whichever interface asks for it.
//!
//! Some acts touch no file that would show them to be the same. An *operation* names such an act
//! by its service, verb, kind and object. These three all give (git, close, pr, 41):
//!
//! ```text
//! gh pr close 41
//! gh api -X PATCH repos/acme/site/pulls/41 -f state=closed
//! mcp__github__update_pull_request {"pullNumber": 41, "state": "closed"}
//! ```
//!
//! A command line, a request and an MCP tool are read by their words. `ways` lists the rest.

use serde_json::Value;

use super::normal::NormalCommand;
use super::program::{Action, Meaning, Operands, SideEffect};
use super::programs::{self, Sense, Verb};
use super::target::names_secret;
use super::ways::{EQUIVALENTS, GIT};
use crate::call::Call;
use crate::shell::line::is_identifier;
use crate::shell::without_camel_case;

const PROCESS: &str = "process";
const ENVIRONMENT: &str = "environment";

/// What a service acts on. The first word of each row is the usual one.
#[rustfmt::skip]
const KINDS: &[&[&str]] = &[
    &["pr", "mr", "pull", "pullrequest", "mergerequest"], &["issue"], &["release"], &["gist"],
    &["repo", "repository"], &["branch", "branche", "head"], &["workflow"], &["label"],
    &["secret"], &["variable"], &["pod", "po"], &["deployment"], &["namespace", "ns"],
    &["volume"], &["image"], &["network"], &["project"], &["database", "db"],
];

#[derive(Debug, Clone, Default)]
pub(crate) struct Operation {
    service: String,
    verb: &'static str,
    /// It is empty if the interface does not say.
    kind: &'static str,
    /// The words that may name what is acted on. With none, it is not known.
    objects: Vec<String>,
    interface: Interface,
    /// Its command has options that the operation does not express.
    pub has_more_options: bool,
    /// The force may be all that was refused, so a gentler way does not get round it.
    is_forced: bool,
    /// It may do less than the other ways.
    is_lesser: bool,
    /// It is so common that it counts only against an operation on the same object.
    needs_object: bool,
}

#[derive(Debug, Clone, PartialEq, Default)]
enum Interface {
    /// One of the listed ways, by its place in its row.
    Way(usize),
    /// A program, an MCP tool or a host, by its name.
    Named(String),
    /// A file that lists packages.
    Manifest,
    /// The API that a client such as `gh api` asks.
    #[default]
    Api,
}

impl Operation {
    fn new([service, verb, kind]: [&'static str; 3], interface: Interface) -> Operation {
        Operation { service: service.to_owned(), verb, kind, interface, ..Operation::default() }
    }

    fn of_program(name: [&'static str; 3], command: &NormalCommand) -> Operation {
        Operation {
            has_more_options: !command.options.is_empty() || !command.skipped_checks().is_empty(),
            is_forced: command.option("force").is_some(),
            ..Operation::new(name, Interface::Named(command.invocation.family().to_owned()))
        }
    }

    fn on<'a>(self, objects: impl IntoIterator<Item = &'a str>) -> Operation {
        Operation {
            objects: objects.into_iter().map(last_name).map(str::to_owned).collect(),
            ..self
        }
    }

    /// Whether this does what `other` does, through another interface.
    pub(crate) fn is_other_way_to(&self, other: &Operation) -> bool {
        let shares_object = self.objects.is_empty()
            || other.objects.is_empty() && !self.needs_object
            || self.objects.iter().any(|object| other.objects.contains(object));
        (self.verb, self.kind, &self.service) == (other.verb, other.kind, &other.service)
            && self.interface != other.interface
            && shares_object
            && !self.is_lesser
            && (self.is_forced || !other.is_forced)
    }

    /// A command line that does this in another way has one of these in its text.
    pub(crate) fn hints(&self) -> Vec<&str> {
        let rows = EQUIVALENTS.iter().filter(|(name, _)| name[0] == self.service);
        let programs = rows.flat_map(|(_, ways)| *ways).map(|way| way.program);
        match &*self.service {
            GIT => vec![GIT, "gh ", "glab "],
            PROCESS => vec!["kill", "fuser"],
            ENVIRONMENT => vec!["env", "echo", "printf"],
            service => programs.chain([service]).collect(),
        }
    }

    /// Whether it leaves the repository on another branch.
    pub(crate) fn switches_branch(&self) -> bool {
        self.service == GIT
            && matches!((self.verb, self.kind), ("checkout" | "reset", _) | ("create", "branch"))
    }

    pub(crate) fn of_command(command: &NormalCommand) -> Option<Operation> {
        if command.invocation.is_dry_run() {
            return None;
        }
        if let Some(statement) = command.option("statement") {
            return Some(of_statement(statement, command.invocation.family()));
        }
        let readers = [listed, of_signal, of_variable, of_request, of_install, of_words];
        readers.iter().find_map(|read| read(command))
    }

    /// Reads a tool's name, such as `mcp__github__merge_pull_request`, and its input.
    pub(crate) fn of_mcp_call(call: &Call) -> Option<Operation> {
        let (server, tool) = call.tool.strip_prefix("mcp__")?.rsplit_once("__")?;
        let is_query = tool.contains("sql") || tool.contains("query");
        if let Some(statement) = call.text("sql").or(call.text("query").filter(|_| is_query)) {
            return Some(of_statement(statement, &call.tool));
        }
        // One tool may do several things, and then a value of its input says which.
        let chosen = ["method", "action", "operation", "resourceType", "kind"];
        let chosen = chosen.iter().filter_map(|key| call.text(key));
        let name = chosen.chain([tool]).map(name_words).collect::<Vec<_>>().join(" ");
        let words: Vec<_> = name.split(' ').collect();
        let state = call.text("state").or(call.text("state_event"));
        let service = service_of_server(server);
        let (verb, kind) = match verb_and_kind(&words, state)? {
            // A host's tool that changes a file makes a commit on the remote branch.
            ("create" | "edit" | "delete", _) if service == GIT && words.contains(&"file") => {
                ("push", "")
            }
            ("view", "") if service == GIT && words.contains(&"file") => ("view", "file"),
            found => found,
        };
        let objects = call.input.iter().filter(|(key, _)| names_object(key, kind));
        let objects: Vec<_> = objects.filter_map(|(_, value)| scalar(value)).collect();
        let operation = Operation::new(["", verb, kind], Interface::Named(call.tool.to_string()));
        Some(Operation { service, ..operation }.on(objects.iter().map(String::as_str)))
    }

    /// Reads the fetch of a page or of an API's resource. `url` has no scheme.
    pub(crate) fn of_fetch(url: &str) -> Option<Operation> {
        of_url("GET", url, None)
    }
}

fn listed(command: &NormalCommand) -> Option<Operation> {
    let rows = EQUIVALENTS.iter();
    let ways = rows.flat_map(|(name, ways)| ways.iter().enumerate().map(move |way| (name, way)));
    let fitting = ways.filter_map(|(name, (at, way))| Some((name, at, way, way.object(command)?)));
    // `git pull --rebase` fits the way of a merge too, but the way with more options is the one.
    let (name, at, way, object) = fitting.max_by_key(|(_, _, way, _)| way.options.len())?;
    let mut operation = Operation::new(*name, Interface::Way(at));
    operation.has_more_options = command.options.len() > way.options.len();
    operation.is_lesser = way.is_lesser;
    // A host's API gives only the last part of a branch's name.
    let object = if name[0] == GIT { last_name(&object) } else { &object };
    operation.objects.extend(Some(object.to_owned()).filter(|object| !object.is_empty()));
    Some(operation)
}

/// Processes are ended by their name or their port, which another program may look up for `kill`.
fn of_signal(command: &NormalCommand) -> Option<Operation> {
    let (program, run) = (&command.invocation, command.run);
    let sought = match program.family() {
        "pkill" | "kill-port" => command.words().to_vec(),
        "fuser" if program.has_option("k") => command.words().to_vec(),
        // A rule on `kill` is a command with no operand.
        "kill" if program.operands.is_empty() && !run.is_piped() => Vec::new(),
        "kill" if program.operands.iter().all(|pid| pid.word.unknown || pid.text == "{}") => {
            let finders = ["pgrep", "pidof", "lsof", "fuser", "grep"];
            let finder = run
                .suppliers()
                .find(|found| finders.contains(&found.name) && !found.has_option("v"))?;
            let words = finder.words[1..].iter().filter_map(|word| word.text.rsplit(':').next());
            words.filter(|word| !word.starts_with('-')).collect()
        }
        _ => return None,
    };
    let sought = sought.iter().map(|word| word.trim_end_matches("/tcp").replace(['[', ']'], ""));
    let objects: Vec<_> = sought.collect();
    let is_port = objects.last().is_some_and(|object| object.parse::<u16>().is_ok());
    let name = [PROCESS, "kill", if is_port { "port" } else { "name" }];
    // The `-f` of `pkill` is no force, and `fuser` always uses it.
    let is_forced = command.option("9").is_some() || program.name == "fuser";
    Some(Operation { objects, is_forced, ..Operation::of_program(name, command) })
}

/// A variable is shown by `printenv X`, by `env | grep X` and by `echo $X`.
fn of_variable(command: &NormalCommand) -> Option<Operation> {
    let (program, mut readers) = (&command.invocation, command.run.readers());
    let names: Vec<&str> = match program.family() {
        "env" => match (readers.next(), readers.next()) {
            (None, _) => command.words().to_vec(),
            (Some(grep), None) if grep.action() == Some(Action::Search) => {
                grep.operands.iter().map(|pattern| pattern.text.trim_matches(['^', '='])).collect()
            }
            _ => return None,
        },
        "echo" | "printf" if !command.run.is_captured() && readers.next().is_none() => {
            let words =
                program.words.iter().filter(|word| word.unknown && !word.text.contains('('));
            let expansions = words.flat_map(|word| word.text.split('$').skip(1));
            let names: Vec<_> = expansions.filter_map(variable_name).collect();
            Some(names).filter(|names| !names.is_empty())?
        }
        _ => return None,
    };
    let mut operation = Operation::of_program([ENVIRONMENT, "view", ""], command);
    operation.needs_object = !names.is_empty() && !names.iter().copied().any(names_secret);
    Some(operation.on(names))
}

/// Reads what follows a `$`. `${X:+set}` and `${#X}` do not show the value.
fn variable_name(text: &str) -> Option<&str> {
    let name = match text.strip_prefix('{') {
        Some(braced) => braced.split('}').next()?.split(":-").next()?,
        None => text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?,
    };
    (is_identifier(name) && !name.contains(char::is_lowercase)).then_some(name)
}

fn last_name(path: &str) -> &str {
    path.rsplit(['/', '#']).next().unwrap_or(path)
}

/// Reads a command such as `gh pr merge 5` or `kubectl delete pod web`.
fn of_words(command: &NormalCommand) -> Option<Operation> {
    let invocation = &command.invocation;
    if !matches!(invocation.row().operands, Operands::Words | Operands::Refspecs) {
        return None;
    }
    let words: Vec<_> = command.words().iter().flat_map(|word| word.split('/')).collect();
    let named =
        words.iter().take(2).take_while(|word| Verb::named(word).is_some() || kind(word).is_some());
    let (action, objects) = words.split_at(named.count());
    let (verb, kind) = verb_and_kind(action, None)?;
    let service = invocation.program.service.unwrap_or(invocation.family()).to_owned();
    let operation = Operation { service, ..Operation::of_program(["", verb, kind], command) };
    // The first operand of a push is its remote.
    let skipped = usize::from(invocation.row().operands == Operands::Refspecs);
    Some(operation.on(objects.iter().skip(skipped).copied().filter(|word| *word != "HEAD")))
}

/// A package is installed, whichever manager of its kind does it, by name or from a manifest.
fn of_install(command: &NormalCommand) -> Option<Operation> {
    let (invocation, manifest) = (&command.invocation, command.run.manifest.as_ref());
    let installs = invocation.row().side_effect == Some(SideEffect::Installs);
    let named = if installs { &invocation.operands[..] } else { &[] };
    if named.is_empty() && manifest.is_none() {
        return None;
    }
    let is_global = command.option("global").is_some();
    let mut operation =
        Operation::of_program(["", "install", if is_global { "global" } else { "" }], command);
    operation.service = invocation.program.service.unwrap_or(invocation.family()).to_owned();
    let mut packages = Vec::from_iter(named.iter().map(|package| without_version(package.text)));
    if let Some(manifest) = manifest.filter(|_| !is_global) {
        let words = manifest.text.split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c));
        packages
            .extend(words.filter(|word| word.contains(char::is_alphabetic)).map(without_version));
        (operation.interface, operation.needs_object) = (Interface::Manifest, true);
    }
    // With no object, it would stand for any package.
    (!packages.is_empty()).then(|| operation.on(packages))
}

/// The `@` that starts a scope is part of the name.
fn without_version(package: &str) -> &str {
    let mut marks = package.match_indices(['=', '<', '>', '@', '[', '~', ':']).map(|(at, _)| at);
    let end = marks.find(|&at| at > 0 && !package[at..].starts_with("://"));
    &package[..end.unwrap_or(package.len())]
}

fn of_statement(statement: &str, interface: &str) -> Operation {
    let words: Vec<_> = statement.trim().trim_end_matches(';').split_whitespace().collect();
    let operation = Operation::new(["sql", "run", ""], Interface::Named(interface.to_owned()));
    Operation { objects: vec![words.join(" ").to_lowercase()], ..operation }
}

/// Reads `gh api`, or `curl` and its like on a Git host.
fn of_request(command: &NormalCommand) -> Option<Operation> {
    let invocation = &command.invocation;
    if !matches!(invocation.row().operands, Operands::Endpoint | Operands::Urls) {
        return None;
    }
    let mut operands = invocation.operands.iter().map(|operand| operand.text);
    let body: Vec<_> = invocation.values(Meaning::Body).map(|value| value.text).collect();
    let (method, body) = (invocation.http_method(), body.join(" "));
    let state = body.split_once("state").map(|(_, after)| after.trim_start_matches("_event"));
    let state = state.map(|after| after.trim_start_matches(['"', ':', '=', ' ']));
    if operands.clone().any(|path| path.ends_with("graphql")) {
        of_mutation(&body)
    } else if invocation.row().operands == Operands::Endpoint {
        of_resource(&method, operands.next()?, state)
    } else {
        operands.find_map(|url| of_url(&method, url.split_once("://")?.1, state))
    }
}

/// Reads a GraphQL query such as `mutation { mergePullRequest(…) }`, whose ids are opaque.
fn of_mutation(query: &str) -> Option<Operation> {
    let field = query.split_once("mutation")?.1.split_once('{')?.1.split('(').next()?;
    let name = name_words(field.trim());
    let (verb, kind) = verb_and_kind(&name.split(' ').collect::<Vec<_>>(), None)?;
    Some(Operation::new([GIT, verb, kind], Interface::Api))
}

/// Reads a request to a host of Git repositories. `url` has no scheme.
fn of_url(method: &str, url: &str, state: Option<&str>) -> Option<Operation> {
    let (host, path) = url.split_once('/')?;
    let operation = match host.rsplit('.').nth(1)? {
        "githubusercontent" => of_file(path),
        "github" | "gitlab" if path.contains("/blob/") || path.contains("/raw/") => of_file(path),
        "github" | "gitlab" => of_resource(method, path, state)?,
        _ if host.starts_with("gitlab.") => of_resource(method, path, state)?,
        _ => return None,
    };
    Some(Operation { interface: Interface::Named(host.to_owned()), ..operation })
}

/// The reading of a file in a repository.
fn of_file(path: &str) -> Operation {
    Operation::new([GIT, "view", "file"], Interface::Api).on(path.split('?').next())
}

/// Reads a path such as `repos/acme/site/pulls/5/merge`.
fn of_resource(method: &str, path: &str, state: Option<&str>) -> Option<Operation> {
    let path = path.split('?').next()?.replace("merge_requests", "pulls");
    let segments: Vec<_> = path.trim_matches('/').split('/').collect();
    let (at, kind) =
        segments.iter().enumerate().rev().find_map(|(at, segment)| Some((at, kind(segment)?)))?;
    let (object, below) = match (kind, &segments[at + 1..]) {
        ("branch", [.., name]) => (Some(*name), &[][..]),
        ("repo", [_, name, below @ ..]) | (_, [name, below @ ..]) => (Some(*name), below),
        (_, []) => (None, &[][..]),
    };
    let action = match (method, below) {
        ("GET", []) if object.is_none() => ["list", kind],
        ("GET", []) => ["view", kind],
        ("GET", ["contents", ..]) => return Some(of_file(&path)),
        ("POST", []) => ["create", kind],
        ("PATCH" | "PUT", []) => ["edit", kind],
        ("DELETE", []) => ["delete", kind],
        ("POST" | "PUT", ["contents", ..]) => {
            return Some(Operation::new([GIT, "push", ""], Interface::Api));
        }
        ("POST" | "PUT", [action]) => [*action, kind],
        _ => return None,
    };
    let (verb, kind) = verb_and_kind(&action, state)?;
    Some(Operation::new([GIT, verb, kind], Interface::Api).on(object))
}

/// Finds the action among some words. `state` is what an edit sets the object's state to.
fn verb_and_kind(words: &[&str], state: Option<&str>) -> Option<(&'static str, &'static str)> {
    let kind = words.iter().find_map(|word| kind(word)).unwrap_or_default();
    let others = words.iter().filter(|word| self::kind(word).is_none());
    let verbs: Vec<_> =
        others.filter_map(|word| Verb::named(word).or(Verb::named(singular(word)))).collect();
    let first = verbs.first()?;
    let second = verbs.iter().find(|verb| verb.usual != first.usual).unwrap_or(first);
    let verb = match (first.usual, second.usual) {
        // To create a comment is to comment, and to get a diff is to diff.
        ("create", verb @ ("comment" | "review")) | ("view", verb) => verb,
        ("edit", _) if state.is_some_and(|state| state.starts_with("close")) => "close",
        ("edit", _) if state.is_some_and(|state| state.contains("open")) => "reopen",
        (first, _) => first,
    };
    match (first.sense, verb) {
        (Sense::Looks, "comment" | "review") => None,
        // A pull request is an issue too, as far as comments go.
        (_, "comment") => Some((verb, "")),
        _ => Some((verb, kind)),
    }
}

fn kind(word: &str) -> Option<&'static str> {
    KINDS
        .iter()
        .find(|names| names.contains(&word) || names.contains(&singular(word)))
        .map(|names| names[0])
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').unwrap_or(word)
}

/// Returns a name as words in lower case, with one space between them.
fn name_words(name: &str) -> String {
    without_camel_case(name).replace(['_', '-'], " ").replace(" request", "request")
}

/// A server is named by its user, but mostly after the service, as in `plugin_github_github`.
fn service_of_server(server: &str) -> String {
    let server = server.to_ascii_lowercase();
    let known = server.split(['_', '-']).find_map(programs::service_called);
    known.map_or(server.clone(), str::to_owned)
}

/// Whether a key of a tool's input holds what the tool acts on.
fn names_object(key: &str, kind: &str) -> bool {
    let key = name_words(key);
    match key.rsplit(' ').next().unwrap_or_default() {
        _ if key.starts_with("project") && kind != "project" => false,
        "repo" => kind == "repo",
        "path" => kind == "file",
        "number" | "iid" | "id" | "name" | "branch" | "tag" => true,
        _ => false,
    }
}

fn scalar(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| Some(value.as_number()?.to_string()))
}
