//! Programs that run something else: wrappers, shells and interpreters.

use super::columns::*;

const SYNTAX_ONLY: Flag = flag(&["--check", "-c"], DryRun);

#[rustfmt::skip]
pub(crate) static ROWS: &[Program] = &[
    program(&["timeout", "gtimeout"], Wrapper(1)).valued(&["-s", "--signal", "-k", "--kill-after"]),
    program(&["time"], Wrapper(0)).valued(&["-f", "--format"])
        .options(&[value(&["--output", "-o"], File(Write))]),
    program(&["nice"], Wrapper(0)).valued(&["-n", "--adjustment"]),
    program(&["stdbuf"], Wrapper(0)).valued(&["-i", "-o", "-e"]),
    program(&["command"], Wrapper(0)).options(&[flag(&["-v", "-V"], DryRun)]),
    program(&["env"], Wrapper(0)).family("env").valued(&["-u", "--unset"])
        .shows_secrets().options(&[value(&["--chdir", "-C"], Folder),
            value(&["--split-string", "-S"], Code).runs_anything()]),
    program(&["sudo"], Wrapper(0)).family("sudo").runs_anything()
        .valued(&["-u", "--user", "-g", "--group", "-C", "-h", "-p", "-R", "-T", "-U"])
        .options(&[value(&["--chdir", "-D"], Folder), flag(&["--list", "-l"], DryRun),
            flag(&["--non-interactive", "-n"], Cosmetic)]),
    program(&["doas"], Wrapper(0)).family("sudo").valued(&["-u", "-C"]).runs_anything(),
    program(&["pkexec", "run0", "gsudo", "runuser"], Wrapper(0)).family("sudo")
        .valued(&["-u", "--user"]).runs_anything(),
    program(&["exec"], Wrapper(0)).valued(&["-a"]),
    program(&["watch"], Wrapper(0)).valued(&["-n", "--interval"]),
    program(&["ionice"], Wrapper(0)).valued(&["-c", "--class", "-n", "--classdata"]),
    program(&["flock"], Wrapper(1)).valued(&["-w", "--timeout", "-E"])
        .options(&[value(&["--command", "-c"], Code).runs_anything()]),
    program(&["strace"], Wrapper(0)).valued(&["-e", "-o", "-p", "-s", "-u", "-E"]),
    program(&["taskset", "chrt"], Wrapper(1)),
    program(&["busybox", "toybox", "caffeinate", "unbuffer", "chronic", "cross-env", "winpty",
        "ltrace", "proxychains", "torsocks", "xvfb-run", "xcrun", "fakeroot", "rtk", "nohup",
        "builtin", "noglob", "nocorrect", "setsid", "arch"], Wrapper(0)),
    program(&["dotenv", "dotenv-cli"], Wrapper(0)).valued(&["-e", "-f"])
        .subcommands(&[program(&["run"], Wrapper(0))]).name_words(0),
    program(&["wsl"], Wrapper(0)).valued(&["-d", "-u"]).runs_anything(),
    program(&["xargs"], Xargs).runs_anything()
        .valued(&["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"]),
    program(&["parallel"], Xargs).valued(&["-j"]).runs_anything(),

    program(&["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"], Shell(Dialect::Bash)).family("sh")
        .valued(&["-o", "-O", "--rcfile"])
        .options(&[flag(&["-c"], Code), flag(&["--noexec", "-n"], DryRun), flag(&["-f"], Plain),
            flag(&["-V"], Plain)]),
    program(&["source", "."], Shell(Dialect::Bash)).prepares(),
    program(&["eval"], Eval(Dialect::Bash)).runs_anything(),
    program(&["su"], Words).family("sudo").runs_anything()
        .options(&[value(&["--command", "-c"], Code)]),
    program(&["sg", "script", "nix-shell"], Words).runs_anything()
        .options(&[value(&["--command", "-c", "--run"], Code)]),

    program(&["python", "py", "pypy", "ipython"], Interpreter).family("python")
        .valued(&["-W", "-X"])
        .options(&[value(&["-c"], Code), flag(&["-m"], CommandFollows),
            flag(&["-i"], Plain).runs_anything()]),
    program(&["node", "nodejs", "tsx", "ts-node", "zx"], Interpreter).family("node")
        .valued(&["--input-type"])
        .options(&[value(&["--eval", "-e", "--print", "-p"], Code), SYNTAX_ONLY,
            VERSION, value(&["--env-file"], File(Read)),
            value(&["--require", "-r", "--import"], Plain).runs_anything()]),
    program(&["deno"], Interpreter).subcommands(&[
        program(&["eval"], Snippet).runs_anything(),
        program(&["run"], Interpreter),
        program(&["task"], Tasks(&["deno.json"])),
    ]),
    program(&["ruby", "perl"], Interpreter).valued(&["-I", "-M", "-r"])
        .options(&[value(&["-e", "-E"], Code), SYNTAX_ONLY, VERSION,
            flag(&["-n", "-p"], Instead(Read)), flag(&["-i"], Instead(Write)).destroys()]),
    program(&["php"], Interpreter).valued(&["-d"])
        .options(&[value(&["-r"], Code), flag(&["-l", "-v"], DryRun)]),
    program(&["lua", "luajit", "Rscript", "julia", "osascript", "elixir", "groovy"], Interpreter)
        .options(&[value(&["-e"], Code)]),

    // These run what they are given, but elsewhere or later.
    program(&["ssh", "mosh"], Words).anywhere().runs_anything()
        .valued(&["-o", "-i", "-p", "-l", "-F", "-J", "-L", "-R"]),
    program(&["nc", "ncat", "socat", "telnet", "chroot", "nsenter", "unshare", "at", "crontab"],
        Words).anywhere().runs_anything(),
    program(&["expect", "screen"], Words).anywhere().runs_anything().options(&[VERSION]),
    program(&["tmux"], Words).anywhere().runs_anything().options(&[flag(&["-h"], Query)]),
    program(&["psql"], Words).anywhere().runs_anything()
        .options(&[value(&["--command", "-c"], Statement), value(&["--dbname", "-d"], Operand),
            value(&["--host", "-h"], Plain), value(&["--username", "-U"], Plain),
            value(&["--port", "-p"], Plain), value(&["--file", "-f"], File(Read))]),
    program(&["mysql", "mariadb"], Words).family("mysql").anywhere().runs_anything()
        .options(&[value(&["--execute", "-e"], Statement), value(&["--database", "-D"], Operand),
            value(&["--host", "-h"], Plain), value(&["--user", "-u"], Plain)]),
    program(&["mongo", "mongosh", "redis-cli"], Words).anywhere().runs_anything(),
    program(&["sqlite3", "duckdb"], First(Read)).syntax(Syntax::SingleDash).runs_anything(),
];
