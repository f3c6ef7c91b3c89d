//! The columns of the table of programs. The rows are in `programs/`.

use crate::tool::Dialect;

type Texts = &'static [&'static str];

/// One row: some programs that behave alike, or one subcommand.
#[derive(Debug)]
pub(crate) struct Program {
    /// The names of a subcommand are aliases, and the first is the usual one.
    pub names: Texts,
    pub operands: Operands,
    /// A program's options hold for its subcommands too.
    pub options: &'static [Flag],
    /// Further options, of which all that matters is that they take a value.
    pub valued: Texts,
    pub subcommands: &'static [Program],
    /// How many words name its action in a report: one for `git push`, two for `gh pr merge`.
    pub name_words: usize,
    pub syntax: Syntax,
    /// Programs of one family do the same with the same arguments, as docker and podman do.
    pub family: Option<&'static str>,
    /// It acts on everything under a folder, with no option needed.
    pub recursive: bool,
    /// What it does is the same from any folder.
    pub anywhere: bool,
    /// It acts on a host's account, though the folder says on which repository.
    pub is_remote: bool,
    /// It runs its command in one of the project's containers.
    pub enters_container: bool,
    /// The variables that switch off its checks.
    pub skip_variables: Texts,
    pub risk: Option<Risk>,
    pub side_effect: Option<SideEffect>,
    /// What it deletes is still to be had.
    pub keeps_a_copy: bool,
    /// The service or the registry that it is a client of, where other programs are too.
    pub service: Option<&'static str>,
    /// It installs the packages that these files list.
    pub manifests: Texts,
    /// Other names that a message or an MCP server may give it.
    pub known_as: Texts,
    /// The commands of it whose arguments an allow rule may leave open.
    pub stems: &'static [Stem],
    /// It runs none of the project's files, though nothing is known of its operands.
    pub ignores_project_code: bool,
    /// npm has it under this name, so `npx NAME` runs this very program.
    pub is_node_package: bool,
    /// It only makes ready for a later command, so it is seldom what a guard refuses.
    pub prepares: bool,
    /// The subcommand may be left out, as in `npm test` for `npm run test`.
    pub optional: bool,
}

/// What is done to a target, the slightest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Action {
    /// It learns of the file, but not what it says.
    Inspect,
    /// It shows the lines that match, each with its file's name if there are several files.
    Search,
    Read,
    /// It makes an empty file or a folder.
    Create,
    /// It changes the mode or the owner.
    SetMode,
    Fetch,
    /// It runs what was fetched.
    Execute,
    Write,
    Delete,
}

impl Action {
    pub(crate) fn is_on_url(self) -> bool {
        matches!(self, Action::Fetch | Action::Execute)
    }

    pub(crate) fn changes_files(self) -> bool {
        matches!(self, Action::Create | Action::SetMode | Action::Write | Action::Delete)
    }
}

/// The gravest is last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Risk {
    /// It writes where an option or an archive says, which the client does not check.
    WritesAnywhere,
    Destroys,
    RunsAnything,
}

/// What a program does beyond the project's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SideEffect {
    Installs,
    ShowsSecrets,
    /// It sends something out, or changes a service or the machine.
    Sends,
}

/// A command's words between its program and its arguments, such as `pr view`.
#[derive(Debug)]
pub(crate) struct Stem {
    /// Each item lists the words that may stand in that place.
    pub words: &'static [Texts],
    pub runs_project_code: bool,
    /// All that it can be made to do, given any arguments.
    pub grants: &'static str,
}

pub(crate) const fn stem(words: &'static [Texts], grants: &'static str) -> Stem {
    Stem { words, runs_project_code: false, grants }
}

pub(crate) const fn lookup(words: &'static [Texts]) -> Stem {
    stem(words, "reading all that it can reach")
}

pub(crate) const fn project_check(words: &'static [Texts]) -> Stem {
    Stem { words, runs_project_code: true, grants: "the project's code, any options" }
}

/// What a program does with the arguments that are not options.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operands {
    /// Nothing is known of them.
    Words,
    /// They are text to print or look up, and the program only sets the scene.
    Filler,
    /// It reports on something, or transforms its input, and changes nothing.
    Report,
    Each(Action),
    /// With no operand, it acts on the current folder.
    EachOrHere(Action),
    First(Action),
    /// The first is a pattern, a script or a mode, unless an option gives that.
    AfterFirst(Action),
    /// The last is the destination.
    Copy,
    Move,
    Link,
    /// The first is an archive that is made from the rest.
    Pack,
    Tar,
    Find,
    /// They are `if=FILE` and `of=FILE`.
    Dd,
    /// It changes the files that a diff names.
    Patch,
    /// They say what to change in this file of the current folder.
    Edits(&'static str),
    Urls,
    /// The first is a path in the API of its service.
    Endpoint,
    /// They are revisions, `REV:path`, or paths.
    Revisions(Action),
    /// They are a remote and refspecs, in which `+` forces and `:` deletes.
    Refspecs,
    /// After this many of its own, they are a command that it runs.
    Wrapper(usize),
    /// They are a command that it finds in a package or an environment.
    Launcher,
    /// They are a command, which gets its operands from the input.
    Xargs,
    /// The first is a script, unless an option or the input gives the text to run.
    Shell(Dialect),
    /// Joined, they are a command line.
    Eval(Dialect),
    /// As `Shell`, for a language other than a shell's.
    Interpreter,
    /// The first is code in a language other than a shell's.
    Snippet,
    /// They name tasks that are defined in one of these files.
    Tasks(Texts),
}

/// How a program's options are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// `-rf` is two options.
    Clustered,
    /// `-name` is one option, and the same as `--name`.
    SingleDash,
    /// Case is ignored, the start of a name is enough, and `/s` is an option too.
    Windows,
}

#[derive(Debug)]
pub(crate) struct Flag {
    /// The first is the usual one.
    pub spellings: Texts,
    pub takes_value: bool,
    pub meaning: Meaning,
    pub risk: Option<Risk>,
    /// With it, the program does not carry the risk of its row.
    pub is_safe: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    Plain,
    /// It changes how the program talks, or holds prose, and not what is done.
    Cosmetic,
    /// The program runs in this folder.
    Folder,
    /// The program only says what it would do.
    DryRun,
    /// Given alone, it asks for the version or the usage. Beside other words it may mean anything.
    Query,
    SkipsChecks,
    /// The value is `key=value`, and these keys switch checks off.
    Setting(Texts),
    Recursive,
    /// This is done to the operands, in place of the usual action.
    Instead(Action),
    /// The value is a file.
    File(Action),
    /// The value counts as the next operand.
    Operand,
    Destination,
    /// What the destination holds beyond the sources is deleted.
    Mirrors,
    /// It gives what the first operand otherwise would.
    Pattern,
    PatternFile,
    /// The value is a glob for the files to take, or to leave.
    Include,
    Exclude,
    /// The value is a statement for a database, which a file or the input may give as well.
    Statement,
    /// The value is the method of a request, or what the request sends.
    Method,
    Body,
    /// The value is the text to run.
    Code,
    /// So it is, as UTF-16 in Base64.
    EncodedCode,
    /// The rest of the line is the text to run.
    CodeFollows,
    /// The rest of the line is a command to launch.
    CommandFollows,
}

pub(crate) const fn program(names: Texts, operands: Operands) -> Program {
    Program {
        names,
        operands,
        options: &[],
        valued: &[],
        subcommands: &[],
        name_words: 0,
        syntax: Syntax::Clustered,
        family: None,
        recursive: false,
        anywhere: false,
        is_remote: false,
        enters_container: false,
        skip_variables: &[],
        risk: None,
        side_effect: None,
        keeps_a_copy: false,
        service: None,
        manifests: &[],
        known_as: &[],
        stems: &[],
        ignores_project_code: false,
        is_node_package: false,
        prepares: false,
        optional: false,
    }
}

/// Declares the methods by which a row sets its columns: `name(arguments) => column = value`.
macro_rules! setters {
    ($row:ident {
        $($name:ident($($argument:ident: $type:ty)?) => $($column:ident = $value:expr),+;)*
    }) => {
        impl $row {$(
            pub(crate) const fn $name(self $(, $argument: $type)?) -> $row {
                $row { $($column: $value,)+ ..self }
            }
        )*}
    };
}

setters!(Program {
    options(flags: &'static [Flag]) => options = flags;
    valued(spellings: Texts) => valued = spellings;
    subcommands(rows: &'static [Program]) => subcommands = rows, name_words = 1;
    name_words(count: usize) => name_words = count;
    syntax(kind: Syntax) => syntax = kind;
    family(name: &'static str) => family = Some(name);
    service(name: &'static str) => service = Some(name);
    manifests(files: Texts) => manifests = files;
    known_as(names: Texts) => known_as = names;
    skip_variables(names: Texts) => skip_variables = names;
    stems(list: &'static [Stem]) => stems = list;
    ignores_project_code() => ignores_project_code = true;
    node_package() => is_node_package = true;
    recursive() => recursive = true;
    prepares() => prepares = true;
    optional() => optional = true;
    anywhere() => anywhere = true;
    remote() => is_remote = true;
    enters_container() => enters_container = true;
    keeps_a_copy() => keeps_a_copy = true;
    runs_anything() => risk = Some(Risk::RunsAnything);
    destroys() => risk = Some(Risk::Destroys);
    writes_anywhere() => risk = Some(Risk::WritesAnywhere);
    installs() => side_effect = Some(SideEffect::Installs);
    shows_secrets() => side_effect = Some(SideEffect::ShowsSecrets);
});

/// An option that takes no value.
pub(crate) const fn flag(spellings: Texts, meaning: Meaning) -> Flag {
    Flag { spellings, takes_value: false, meaning, risk: None, is_safe: false }
}

/// An option that takes a value.
pub(crate) const fn value(spellings: Texts, meaning: Meaning) -> Flag {
    Flag { spellings, takes_value: true, meaning, risk: None, is_safe: false }
}

setters!(Flag {
    safe() => is_safe = true;
    runs_anything() => risk = Some(Risk::RunsAnything);
    destroys() => risk = Some(Risk::Destroys);
});
