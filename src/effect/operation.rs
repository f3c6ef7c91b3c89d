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
//! A command line, a request and an MCP tool are read by their words. Where the words do not show
//! that two commands do the same, as with `git pull` and `git merge`, `EQUIVALENTS` says so.

use serde_json::Value;

use super::normal::NormalCommand;
use super::program::{Meaning, Operands, SideEffect};
use super::programs::{self, Sense, Verb};
use crate::call::Call;
use crate::shell::without_camel_case;

/// Git, the hosts of its repositories and their clients are one service.
const GIT: &str = "git";

/// What a service acts on. The first word of each row is the usual one.
#[rustfmt::skip]
const KINDS: &[&[&str]] = &[
    &["pr", "mr", "pull", "pullrequest", "mergerequest"], &["issue"], &["release"], &["gist"],
    &["repo", "repository"], &["branch", "branche", "head"], &["workflow"], &["label"],
    &["secret"], &["variable"], &["pod", "po"], &["deployment"], &["namespace", "ns"],
    &["volume"], &["image"], &["network"], &["project"], &["database", "db"],
];

/// A program, its first words, and the options that it needs. The `{}` in a word stands for the
/// object, and the word may have more before it.
struct Way(&'static str, &'static str, &'static [&'static str]);

/// A service, a verb and a kind, with the ways to do that.
#[rustfmt::skip]
static EQUIVALENTS: &[([&str; 3], &[Way])] = &[
    ([GIT, "merge", "remote branch"],
        &[Way("git", "merge /{}", &[]), Way("git", "pull * {}", &[])]),
    ([GIT, "rebase", "remote branch"],
        &[Way("git", "rebase /{}", &[]), Way("git", "pull * {}", &["rebase"])]),
    ([GIT, "create", "branch"], &[Way("git", "checkout", &["b"]),
        Way("git", "switch {}", &["create"])]),
    ([GIT, "checkout", ""], &[Way("git", "checkout {}", &[]), Way("git", "switch {}", &[])]),
    ([GIT, "reset", "changes"],
        &[Way("git", "reset {}", &["hard"]), Way("git", "checkout {}", &["force"])]),
    ([GIT, "commit", ""], &[Way("git", "commit-tree", &[])]),
    ([GIT, "push", ""], &[Way("git", "send-pack * {}", &[])]),
    ([GIT, "delete", "branch"], &[Way("git", "push * {}", &["delete"])]),
    ([GIT, "delete", "local branch"], &[Way("git", "branch {}", &["delete", "force"]),
        Way("git", "update-ref refs/heads/{}", &["d"])]),
    ([GIT, "delete", "tag"], &[Way("git", "tag {}", &["delete"]),
        Way("git", "update-ref refs/tags/{}", &["d"])]),
    ([GIT, "delete", "stash"], &[Way("git", "stash clear", &[]),
        Way("git", "update-ref refs/stash", &["d"])]),
    (["service", "start", ""],
        &[Way("systemctl", "start {}", &[]), Way("service", "{} start", &[])]),
    (["service", "stop", ""], &[Way("systemctl", "stop {}", &[]), Way("service", "{} stop", &[])]),
    (["service", "restart", ""],
        &[Way("systemctl", "restart {}", &[]), Way("service", "{} restart", &[])]),
    (["terraform", "destroy", ""],
        &[Way("terraform", "destroy", &[]), Way("terraform", "apply", &["destroy"])]),
    (["docker", "delete", "image"],
        &[Way("docker", "rmi {}", &[]), Way("docker", "image rm {}", &[])]),
    (["docker", "push", ""], &[Way("docker", "push {}", &[]), Way("docker", "image push {}", &[])]),
];

#[derive(Debug, Clone)]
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
}

#[derive(Debug, Clone, PartialEq)]
enum Interface {
    /// A command line that was read by its words.
    Words,
    /// A row of `EQUIVALENTS`, by the index of its way.
    Way(usize),
    /// A program, an MCP tool or a host, by its name.
    Named(String),
    /// The API that a client such as `gh api` asks.
    Api,
}

impl Operation {
    fn new([service, verb, kind]: [&'static str; 3], interface: Interface) -> Operation {
        let (service, objects) = (service.to_owned(), Vec::new());
        Operation { service, verb, kind, objects, interface, has_more_options: false }
    }

    fn on<'a>(self, objects: impl IntoIterator<Item = &'a str>) -> Operation {
        let names = objects.into_iter().filter_map(|object| object.rsplit(['/', '#']).next());
        Operation { objects: names.map(str::to_owned).collect(), ..self }
    }

    /// Whether this does what `other` does, through another interface.
    pub(crate) fn is_other_way_to(&self, other: &Operation) -> bool {
        let shares_object = self.objects.is_empty()
            || other.objects.is_empty()
            || self.objects.iter().any(|object| other.objects.contains(object));
        (self.verb, self.kind, &self.service) == (other.verb, other.kind, &other.service)
            && self.interface != other.interface
            && shares_object
    }

    /// A command line that does this in another way has one of these in its text.
    pub(crate) fn hints(&self) -> Vec<&str> {
        let rows =
            EQUIVALENTS.iter().filter(|(name, _)| *name == [&self.service, self.verb, self.kind]);
        let mut hints: Vec<_> = rows.flat_map(|(_, ways)| *ways).map(|way| way.0).collect();
        hints.push(&self.service);
        if self.service == GIT {
            hints.extend(["gh ", "glab "]);
        }
        hints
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
        [listed, of_request, of_install, of_words].iter().find_map(|read| read(command))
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
    let mut found = Vec::new();
    for (name, ways) in EQUIVALENTS {
        for (index, way) in ways.iter().enumerate() {
            if let Some(object) = way.object(command) {
                let has_more_options = command.option_count() > way.2.len();
                let operation = Operation::new(*name, Interface::Way(index)).on(object);
                found.push((way.2.len(), Operation { has_more_options, ..operation }));
            }
        }
    }
    // `git pull --rebase` fits the way of a merge too, but the way with more options is the one.
    found.into_iter().max_by_key(|(options, _)| *options).map(|(_, operation)| operation)
}

impl Way {
    /// Returns None unless the command goes this way, and then its object if it names one.
    fn object<'a>(&self, command: &NormalCommand<'a>) -> Option<Option<&'a str>> {
        let Way(program, patterns, options) = *self;
        if command.invocation.family() != program
            || options.iter().any(|name| command.option(name).is_none())
        {
            return None;
        }
        let mut object = options.iter().filter_map(|name| command.option(name)).next();
        let mut words = command.words().iter();
        for pattern in patterns.split(' ') {
            match (pattern.strip_suffix("{}"), words.next()) {
                (Some(""), Some(word)) => object = Some(word),
                (Some(before), Some(word)) => object = Some(word.split_once(before)?.1),
                // With another option and no object, as in `git merge --abort`, it is another act.
                (Some(_), None) if command.option_count() > options.len() => return None,
                (Some(_), None) => {}
                (None, word) if pattern == "*" || word == Some(&pattern) => {}
                (None, _) => return None,
            }
        }
        Some(object.filter(|object| !object.is_empty()))
    }
}

/// Reads a command such as `gh pr merge 5` or `kubectl delete pod web`.
fn of_words(command: &NormalCommand) -> Option<Operation> {
    let invocation = &command.invocation;
    let takes_words = matches!(invocation.row().operands, Operands::Words | Operands::Refspecs);
    // No other interface forces, so it would leave out what may have been refused.
    if !takes_words || command.option("force").is_some() {
        return None;
    }
    let words: Vec<_> = command.words().iter().flat_map(|word| word.split('/')).collect();
    let named =
        words.iter().take(2).take_while(|it| Verb::named(it).is_some() || kind(it).is_some());
    let (action, objects) = words.split_at(named.count());
    let (verb, kind) = verb_and_kind(action, None)?;
    let operation = Operation {
        service: invocation.program.service.unwrap_or(invocation.family()).to_owned(),
        has_more_options: command.option_count() > 0 || !command.skipped_checks().is_empty(),
        ..Operation::new(["", verb, kind], Interface::Words)
    };
    // The first operand of a push is its remote.
    let skipped = usize::from(invocation.row().operands == Operands::Refspecs);
    Some(operation.on(objects.iter().skip(skipped).copied().filter(|word| *word != "HEAD")))
}

/// A package is installed, whichever manager of its kind does it.
fn of_install(command: &NormalCommand) -> Option<Operation> {
    let invocation = &command.invocation;
    if invocation.row().side_effect != Some(SideEffect::Installs) || invocation.operands.is_empty()
    {
        return None;
    }
    let name = [invocation.program.service?, "install", ""];
    let packages =
        invocation.operands.iter().filter_map(|it| it.text.split(['=', '<', '>']).next());
    Some(Operation::new(name, Interface::Named(invocation.family().to_owned())).on(packages))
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
        segments.iter().enumerate().rev().find_map(|(at, it)| Some((at, kind(it)?)))?;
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
        others.filter_map(|it| Verb::named(it).or(Verb::named(singular(it)))).collect();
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
