//! Package managers, build tools, and the launchers that come with them.

use super::columns::*;

const RUN: Program = program(&["run"], Launcher);
const EXEC: Program = program(&["exec"], Launcher);
const UNINSTALL: Program = program(&["uninstall", "remove", "rm"], Words).destroys();
const IGNORE_SCRIPTS: Flag = flag(&["--ignore-scripts"], SkipsChecks);
const PACKAGE_JSON: &[&str] = &["package.json"];

#[rustfmt::skip]
static NODE: &[Program] = &[
    program(&["install", "i", "add", "in"], Words)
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
    program(&["install"], Words).valued(&["-i", "--index-url", "-c"])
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
        .valued(&["--registry", "--loglevel"])
        .options(&[value(&["--prefix", "-C"], Folder), value(&["--workspace", "-w"], Plain)]),
    program(&["pnpm", "yarn"], Tasks(PACKAGE_JSON)).family("npm").subcommands(NODE)
        .valued(&["--registry"])
        .options(&[value(&["--dir", "-C", "--cwd"], Folder), value(&["--filter", "-F"], Plain)]),
    program(&["bun"], Tasks(PACKAGE_JSON)).family("npm").subcommands(NODE)
        .options(&[value(&["--cwd"], Folder), value(&["--filter"], Plain),
            value(&["--eval", "-e", "--print", "-p"], Code).runs_anything()]),
    program(&["npx", "bunx", "pnpx"], Launcher).family("npx").name_words(1).runs_anything()
        .valued(&["-p", "--package"])
        .options(&[value(&["--call", "-c"], Code), value(&["--prefix"], Folder)]),
    program(&["corepack", "shx"], Launcher),

    program(&["pip"], Words).subcommands(PIP).anywhere(),
    program(&["uv"], Words).subcommands(&[
        RUN.name_words(1).options(&[flag(&["--module", "-m"], CommandFollows)]),
        program(&["pip"], Words).subcommands(PIP).name_words(0),
        program(&["tool"], Words).subcommands(&[RUN.runs_anything()]).name_words(0),
    ]).options(&[value(&["--directory"], Folder)])
        .valued(&["--with", "--python", "-p", "--project", "--extra", "--group", "--package",
            "--from", "--env-file"]),
    program(&["uvx"], Launcher).name_words(1).runs_anything()
        .valued(&["--with", "--from", "--python", "-p"]),
    program(&["pipx"], Words).subcommands(&[RUN.valued(&["--spec"])]).runs_anything(),
    program(&["poetry", "pdm", "pipenv", "hatch", "rye", "pixi"], Words)
        .subcommands(&[RUN.name_words(1)]).options(&[value(&["--directory", "-C"], Folder)]),
    program(&["conda", "mamba", "micromamba"], Words).family("conda").subcommands(&[RUN])
        .options(&[value(&["--name", "-n"], Plain), value(&["--prefix", "-p"], Plain)]),
    program(&["django-admin", "django"], Words).family("django"),
    program(&["pytest", "py.test"], Words).family("pytest").valued(&["-k", "-m", "-p", "-n"])
        .options(&[flag(&["--collect-only", "--co"], DryRun), flag(&["-v"], Cosmetic)]),

    program(&["cargo"], Words).subcommands(&[
        program(&["build", "b"], Words),
        program(&["check", "c"], Words),
        program(&["test", "t"], Words),
        program(&["run", "r"], Words),
        program(&["remove", "rm"], Words).destroys(),
        program(&["publish"], Words).options(&[DRY_RUN, flag(&["--allow-dirty"], SkipsChecks)]),
    ]).valued(&["--features", "--target", "--bin", "--path", "-Z"])
        .options(&[value(&["-C"], Folder), value(&["--manifest-path"], Cosmetic),
            value(&["--package", "-p"], Plain), value(&["--config"], Plain).runs_anything()]),
    program(&["rustup"], Words).subcommands(&[program(&["run"], Wrapper(1))]),
    program(&["go"], Words).syntax(Syntax::SingleDash).subcommands(&[
        program(&["run"], Words),
        program(&["tool"], Launcher),
        program(&["mod"], Words).subcommands(&[program(&["edit"], Edits("go.mod"))
            .options(&[flag(&["-print", "-json"], DryRun)])]).name_words(0),
    ]).valued(&["-run", "-tags"])
        .options(&[value(&["-C"], Folder), value(&["-o"], File(Write)), flag(&["-n"], DryRun),
            value(&["-exec", "-toolexec"], Plain).runs_anything()]),
    program(&["bundle", "bundler"], Words).family("bundle").subcommands(&[EXEC.name_words(1)]),
    program(&["gem", "composer"], Words).subcommands(&[EXEC, UNINSTALL])
        .options(&[value(&["--working-dir", "-d"], Folder)]),
    program(&["rake", "rails"], Words).family("rails").name_words(1),
    program(&["mise", "asdf", "rbenv", "pyenv", "nodenv", "fnm", "volta", "devbox", "doppler",
        "op", "dotenvx", "infisical"], Words)
        .subcommands(&[program(&["exec", "x"], Launcher), RUN]),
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
    program(&["dotnet", "swift", "flutter", "dart", "mix", "bazel"], Words).name_words(1)
        .valued(&["--project", "-c"]),

    program(&["apt", "apt-get", "aptitude"], Words).family("apt").anywhere().name_words(1)
        .options(&[flag(&["--simulate", "-s"], DryRun)]),
    program(&["dnf", "yum"], Words).family("dnf").anywhere().name_words(1),
    program(&["brew", "apk", "snap", "winget", "choco", "scoop"], Words).anywhere()
        .subcommands(&[UNINSTALL, program(&["info"], Report), program(&["search"], Report)]),
    program(&["systemctl", "launchctl"], Words).anywhere().name_words(1),
];
