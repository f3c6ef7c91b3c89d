//! Package managers, build tools, and the launchers that come with them.

use super::columns::*;

const RUN: Program = program(&["run"], Launcher);
const EXEC: Program = program(&["exec"], Launcher);
const UNINSTALL: Program = program(&["uninstall", "remove", "rm"], Words).destroys();
const IGNORE_SCRIPTS: Flag = flag(&["--ignore-scripts"], SkipsChecks);
const INSTALL: Program = program(&["install", "reinstall"], Words).installs();
const ADD: Program = program(&["add"], Words).installs();
const ANY_ARGUMENTS: &[Stem] = &[project_check(&[])];
const CHECKS: &[&str] = &["test", "lint", "build", "check", "typecheck", "type-check"];
const PACKAGES: Stem = lookup(&[&["view", "info", "ls", "list", "outdated", "why"]]);
const RUN_CHECK: Stem = project_check(&[&["run"], CHECKS]);
const NODE_STEMS: &[Stem] = &[PACKAGES, RUN_CHECK, project_check(&[&["test"]])];
const PACKAGE_JSON: &[&str] = &["package.json"];
const PYTHON_MANIFESTS: &[&str] = &["pyproject.toml", "Pipfile"];
const CARGO_TOML: &[&str] = &["Cargo.toml"];
const SYNC: Program = program(&["sync"], Words).manifests(PYTHON_MANIFESTS);

#[rustfmt::skip]
static NODE: &[Program] = &[
    program(&["install", "i", "add", "in"], Words).installs().manifests(PACKAGE_JSON)
        .options(&[flag(&["--global", "-g"], Plain), flag(&["--save-dev", "-D", "--dev"], Plain)]),
    program(&["uninstall", "remove", "rm", "un", "r"], Words).destroys()
        .options(&[flag(&["--global", "-g"], Plain)]),
    program(&["update", "up", "upgrade"], Words),
    program(&["run", "run-script"], Tasks(PACKAGE_JSON)).name_words(1).optional(),
    program(&["exec", "x", "dlx"], Launcher).name_words(1).valued(&["-p", "--package"])
        .options(&[value(&["--call", "-c"], Code)]).runs_anything(),
    program(&["publish"], Words).valued(&["--access", "--tag", "--otp"])
        .options(&[IGNORE_SCRIPTS]),
    program(&["version"], Words).options(&[IGNORE_SCRIPTS]),
    program(&["pkg"], Words)
        .subcommands(&[program(&["set"], Edits("package.json")),
            program(&["delete"], Edits("package.json"))]).name_words(0),
    program(&["view", "info", "show"], Report),
    program(&["ls", "list"], Report),
    program(&["help"], Report),
];

#[rustfmt::skip]
const PIP: &[Program] = &[
    program(&["install"], Words).installs().valued(&["-i", "--index-url", "-c"])
        .options(&[value(&["--requirement", "-r"], Plain), value(&["--editable", "-e"], Plain),
            flag(&["--upgrade", "-U"], Plain), value(&["--target", "-t"], File(Write))]),
    program(&["download"], Words).options(&[value(&["--dest", "-d"], Plain)]),
    program(&["show"], Report),
    program(&["list", "freeze"], Report),
    UNINSTALL,
];

#[rustfmt::skip]
pub(crate) static ROWS: &[Program] = &[
    // A word that is no subcommand names a script.
    program(&["npm"], Tasks(PACKAGE_JSON)).family("npm").subcommands(NODE)
        .stems(NODE_STEMS).valued(&["--registry", "--loglevel"])
        .options(&[value(&["--prefix", "-C"], Folder), value(&["--workspace", "-w"], Plain)]),
    program(&["pnpm", "yarn"], Tasks(PACKAGE_JSON)).family("npm").subcommands(NODE)
        .stems(&[PACKAGES, RUN_CHECK, project_check(&[CHECKS])]).valued(&["--registry"])
        .options(&[value(&["--dir", "-C", "--cwd"], Folder), value(&["--filter", "-F"], Plain)]),
    program(&["bun"], Tasks(PACKAGE_JSON)).family("npm").subcommands(NODE)
        .stems(NODE_STEMS).options(&[value(&["--cwd"], Folder), value(&["--filter"], Plain),
            value(&["--eval", "-e", "--print", "-p"], Code).runs_anything()]),
    program(&["npx", "bunx", "pnpx"], Launcher).family("npx").name_words(1).runs_anything()
        .valued(&["-p", "--package"])
        .options(&[VERSION, value(&["--call", "-c"], Code), value(&["--prefix"], Folder)]),
    program(&["corepack", "shx"], Launcher),

    // `pip list` is no stem: `--python` runs any program, and `--log` writes any file.
    program(&["pip"], Words).subcommands(PIP).anywhere().service("python"),
    program(&["uv"], Words).service("python").subcommands(&[
        ADD,
        SYNC,
        RUN.name_words(1).options(&[flag(&["--module", "-m"], CommandFollows)]),
        program(&["pip"], Words).subcommands(PIP).name_words(0),
        program(&["tool"], Words).subcommands(&[INSTALL, RUN.runs_anything()]).name_words(0),
    ]).options(&[value(&["--directory"], Folder)])
        .valued(&["--with", "--python", "-p", "--project", "--extra", "--group", "--package",
            "--from", "--env-file"]),
    program(&["uvx"], Launcher).name_words(1).runs_anything()
        .valued(&["--with", "--from", "--python", "-p"]),
    program(&["pipx"], Words).service("python").runs_anything()
        .subcommands(&[INSTALL, RUN.valued(&["--spec"])]),
    program(&["poetry", "pdm", "pipenv", "hatch", "rye", "pixi"], Words).service("python")
        .subcommands(&[ADD, INSTALL.manifests(PYTHON_MANIFESTS), SYNC, RUN.name_words(1)])
        .options(&[value(&["--directory", "-C"], Folder)]),
    program(&["conda", "mamba", "micromamba"], Words).family("conda").service("python")
        .subcommands(&[INSTALL, RUN])
        .options(&[value(&["--name", "-n"], Plain), value(&["--prefix", "-p"], Plain)]),
    program(&["django-admin", "django"], Words).family("django"),
    program(&["pytest", "py.test"], Words).family("pytest").valued(&["-k", "-m", "-p", "-n"])
        .options(&[flag(&["--collect-only", "--co"], DryRun), flag(&["-v"], Cosmetic)])
        .stems(ANY_ARGUMENTS),
    program(&["rspec", "phpunit", "mypy", "rubocop", "phpstan"], Words).stems(ANY_ARGUMENTS),
    program(&["jest", "vitest", "tsc", "eslint", "mocha", "pyright"], Words).node_package()
        .stems(ANY_ARGUMENTS),
    program(&["playwright"], Words).node_package().stems(&[project_check(&[&["test"]])]),
    program(&["gofmt", "goimports", "gofumpt"], Words).ignores_project_code(),
    program(&["golangci-lint"], Words).stems(&[project_check(&[&["run"]])]),

    program(&["cargo"], Words).subcommands(&[
        ADD,
        program(&["fetch"], Words).manifests(CARGO_TOML),
        program(&["fmt"], Words).options(&[CHECK]),
        program(&["build", "b"], Words).manifests(CARGO_TOML),
        program(&["check", "c"], Words).manifests(CARGO_TOML),
        program(&["test", "t"], Words).manifests(CARGO_TOML),
        program(&["run", "r"], Words).manifests(CARGO_TOML),
        program(&["remove", "rm"], Words).destroys(),
        program(&["publish"], Words).options(&[DRY_RUN, flag(&["--allow-dirty"], SkipsChecks)]),
    ]).valued(&["--features", "--target", "--bin", "--path", "-Z"])
        .stems(&[project_check(&[&["test", "check", "clippy", "build", "fmt"]]),
            project_check(&[&["nextest"], &["run"]])])
        .options(&[value(&["-C"], Folder), value(&["--manifest-path"], Cosmetic),
            value(&["--package", "-p"], Plain), value(&["--config"], Plain).runs_anything()]),
    program(&["rustup"], Words).subcommands(&[program(&["run"], Wrapper(1))]),
    program(&["go"], Words).syntax(Syntax::SingleDash).subcommands(&[
        program(&["run"], Words),
        program(&["get"], Words).installs(),
        program(&["env"], Report).options(&[flag(&["-w", "-u"], Plain).runs_anything()]),
        program(&["tool"], Launcher),
        program(&["mod"], Words).subcommands(&[program(&["edit"], Edits("go.mod"))
            .options(&[flag(&["-print", "-json"], DryRun)]),
            program(&["download"], Words).manifests(&["go.mod"]),
            program(&["tidy"], Words).manifests(&["go.mod"])]).name_words(0),
    ]).valued(&["-run", "-tags"])
        .stems(&[lookup(&[&["doc"]]), project_check(&[&["test", "vet", "build"]])])
        .options(&[value(&["-C"], Folder), value(&["-o"], File(Write)), flag(&["-n"], DryRun),
            value(&["-exec", "-toolexec", "-vettool"], Plain).runs_anything()]),
    program(&["bundle", "bundler"], Words).family("bundle").known_as(&["bundler"])
        .subcommands(&[ADD, program(&["install"], Words).manifests(&["Gemfile"]),
            EXEC.name_words(1)]),
    program(&["gem", "composer"], Words)
        .subcommands(&[EXEC, UNINSTALL, program(&["require"], Words).installs(),
            program(&["update"], Words).manifests(&["composer.json"])])
        .options(&[value(&["--working-dir", "-d"], Folder)]),
    program(&["rake", "rails"], Words).family("rails").name_words(1),
    program(&["mise", "asdf", "rbenv", "pyenv", "nodenv", "fnm", "volta", "devbox", "doppler",
        "dotenvx", "infisical"], Words)
        .subcommands(&[program(&["exec", "x"], Launcher), RUN]),
    program(&["op"], Words).subcommands(&[RUN]).shows_secrets(),
    program(&["direnv", "aws-vault", "nvm"], Words).subcommands(&[program(&["exec"], Wrapper(1))]),
    program(&["nix"], Words).name_words(1).runs_anything()
        .options(&[flag(&["--command", "-c"], CommandFollows)]),

    program(&["make", "gmake"], Tasks(&["Makefile", "makefile", "GNUmakefile"])).family("make")
        .name_words(1).options(&[value(&["--directory", "-C"], Folder),
            flag(&["--dry-run", "-n", "--just-print", "--question"], DryRun),
            value(&["--file", "-f"], Plain), flag(&["--silent", "-s", "-j"], Cosmetic)]),
    program(&["just"], Tasks(&["justfile", "Justfile"])).name_words(1)
        .options(&[DRY_RUN, value(&["--working-directory", "-d"], Folder),
            value(&["--justfile", "-f"], Plain), flag(&["--show", "--list"], DryRun)]),
    program(&["mvn", "mvnw"], Words).family("mvn").name_words(1).syntax(Syntax::SingleDash)
        .valued(&["-f", "-pl", "-P"])
        .options(&[flag(&["-DskipTests", "-Dmaven.test.skip"], SkipsChecks)]),
    program(&["gradle", "gradlew", "gradlew.bat"], Words).family("gradle").name_words(1)
        .options(&[value(&["--project-dir", "-p"], Folder), flag(&["--dry-run", "-m"], DryRun),
            value(&["--exclude-task", "-x"], SkipsChecks)]),
    program(&["dotnet", "swift", "flutter", "mix"], Words).name_words(1)
        .valued(&["--project", "-c"])
        .stems(&[project_check(&[&["test", "build", "compile", "analyze", "credo"]])]),
    program(&["dart", "bazel"], Words).name_words(1).valued(&["-c"]),

    program(&["apt", "apt-get", "aptitude"], Words).family("apt").anywhere().service("system")
        .ignores_project_code()
        .subcommands(&[INSTALL]).options(&[flag(&["--simulate", "-s"], DryRun)]),
    program(&["dnf", "yum"], Words).family("dnf").anywhere().service("system")
        .subcommands(&[INSTALL]),
    program(&["brew", "apk", "snap", "winget", "choco", "scoop"], Words).anywhere()
        .service("system").subcommands(&[INSTALL, ADD, UNINSTALL, program(&["info"], Report),
            program(&["search"], Report)])
        // `brew info FILE` runs that file.
        .ignores_project_code().stems(&[lookup(&[&["search", "list"]])]),
    program(&["systemctl", "launchctl"], Words).anywhere().ignores_project_code().name_words(1),
];
