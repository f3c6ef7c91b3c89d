//! Programs that look at, change or fetch files, and those that only print.

use super::columns::*;

const RECURSIVE: Flag = flag(&["--recursive", "-r", "-R"], Recursive);
const TARGET_FOLDER: Flag = value(&["--target-directory", "-t"], Destination);
const VERBOSE: Flag = flag(&["--verbose", "-v"], Cosmetic);
const REGEXP: Flag = value(&["--regexp", "-e"], Pattern);
const PATTERN_FILE: Flag = value(&["--file", "-f"], PatternFile);
const EXCLUDE: Flag = value(&["--exclude", "--exclude-dir"], Exclude);
const OUTPUT: Flag = value(&["--output", "-o"], File(Write));
/// The client checks the paths of these programs, whatever a rule allows.
const CHECKED_BY_CLIENT: &[Stem] = &[stem(&[], "empty files and folders")];
#[rustfmt::skip]
pub(crate) const ONLY_NAMES: Flag = flag(&["--files-with-matches", "-l", "--files-without-match",
    "--count", "-c", "--quiet", "-q", "--files", "--name-only"], Instead(Inspect));

#[rustfmt::skip]
pub(crate) static ROWS: &[Program] = &[
    // These set the scene or print a heading.
    program(&["echo", "true", "false", "sleep", "cd", "pushd", "popd", "printf", ":", "test", "[",
        "[[", "set", "export", "unset", "local", "declare", "read", "pwd", "date", "exit", "wait",
        "yes", "clear", "return", "trap", "shopt", "alias"], Filler),

    // These report, or transform their input.
    program(&["which", "type", "tr", "basename", "dirname", "id", "groups", "uname", "uptime", "df",
        "free", "seq", "expr", "nproc", "locale", "cal", "numfmt", "whereis", "whatis", "man",
        "tldr", "info", "help", "apropos", "hash", "history", "ps", "pgrep", "pidof", "lsof",
        "whoami", "hostname", "bc", "say", "logger", "notify-send", "pbcopy", "xclip", "figlet",
        "cowsay"], Report),

    // These learn of a file, but not what it says.
    program(&["ls"], EachOrHere(Inspect)).valued(&["-I", "--format"])
        .options(&[flag(&["--recursive", "-R"], Recursive)]),
    program(&["du"], EachOrHere(Inspect)).valued(&["-d", "--max-depth"]),
    program(&["stat", "wc"], Each(Inspect)).valued(&["--format"]),
    program(&["cmp", "realpath", "readlink", "file", "md5sum", "sha1sum", "sha256sum", "shasum",
        "sha512sum", "md5", "cksum", "shellcheck"], Each(Inspect)),
    program(&["tree", "eza", "exa", "lsd"], EachOrHere(Inspect)).valued(&["-I", "-L", "-P"]),
    program(&["find", "gfind"], Find).syntax(Syntax::SingleDash),
    program(&["fd", "fdfind"], AfterFirst(Inspect)).recursive().valued(&["-e", "-t", "-d", "-E"])
        .options(&[flag(&["--exec", "-x", "--exec-batch", "-X"], Plain).runs_anything()]),

    // These print what a file says.
    program(&["cat", "tac", "rev", "comm", "hexdump", "tsort"], Each(Read)),
    program(&["head", "tail"], Each(Read)).valued(&["-n", "-c", "--lines", "--bytes"]),
    program(&["cut", "nl"], Each(Read)).valued(&["-d", "-f", "-c", "-b", "-w"]),
    program(&["diff"], Each(Read)).valued(&["-U", "-C", "-I"])
        .options(&[RECURSIVE, value(&["--exclude", "-x"], Exclude),
            flag(&["--brief", "-q"], Instead(Inspect))]),
    program(&["sort"], Each(Read)).valued(&["-k", "-t", "-S", "-T"])
        .options(&[OUTPUT, value(&["--compress-program"], Plain).runs_anything()]),
    program(&["paste", "column"], Each(Read)).valued(&["-d", "-c", "-s"]),
    program(&["uniq"], Each(Read)).valued(&["-w"]),
    program(&["fold", "expand", "unexpand", "fmt", "pr"], Each(Read)).valued(&["-w", "-t"]),
    program(&["base64"], Each(Read)).valued(&["-w"])
        .options(&[OUTPUT, flag(&["--decode", "-d", "-D"], Plain)]),
    program(&["od", "strings"], Each(Read)).valued(&["-A", "-t", "-N", "-j", "-l", "-n"]),
    program(&["less", "more", "most", "bat", "batcat", "zcat", "gzcat", "bzcat", "xzcat", "zless",
        "zstdcat", "base32", "hd", "shuf", "join", "sdiff", "colordiff", "view", "glow", "xmllint",
        "pdftotext", "csvlook", "plutil", "split", "json.tool"], Each(Read)),
    program(&["xxd"], First(Read)).valued(&["-l", "-s", "-c", "-g"]).syntax(Syntax::SingleDash),
    program(&["iconv"], Each(Read)).valued(&["-f", "-t"]).options(&[OUTPUT]),
    program(&["openssl"], Words).syntax(Syntax::SingleDash)
        .options(&[value(&["-in"], File(Read)), value(&["-out"], File(Write))]),
    program(&["grep", "egrep", "fgrep"], AfterFirst(Search))
        .valued(&["-A", "-B", "-C", "-m", "-d"])
        .options(&[RECURSIVE, REGEXP, PATTERN_FILE, ONLY_NAMES, EXCLUDE,
            value(&["--include"], Include), flag(&["--no-filename", "-h"], Instead(Read))]),
    program(&["rg"], AfterFirst(Search)).recursive().known_as(&["ripgrep"])
        .valued(&["-A", "-B", "-C", "-m", "-t", "--type", "-T", "-r", "--max-depth"])
        .options(&[REGEXP, PATTERN_FILE, ONLY_NAMES, value(&["--glob", "-g"], Include),
            value(&["--pre"], Plain).runs_anything()]),
    program(&["ag", "ack", "ugrep", "zgrep", "ggrep"], AfterFirst(Search)).recursive()
        .valued(&["-A", "-B", "-C", "-m"]).options(&[REGEXP, ONLY_NAMES]),
    program(&["jq"], AfterFirst(Read)).valued(&["--indent"])
        .options(&[value(&["--from-file", "-f"], PatternFile)]),
    program(&["yq", "tomlq", "xq"], AfterFirst(Read)).valued(&["-o", "-p"])
        .options(&[flag(&["--inplace", "-i"], Instead(Write)).destroys()]),
    program(&["awk", "gawk", "mawk", "nawk"], AfterFirst(Read)).valued(&["-F", "-v"])
        .options(&[PATTERN_FILE, value(&["--include", "-i"], Instead(Write))])
        .runs_anything(),

    // These change files.
    program(&["sed", "gsed"], AfterFirst(Read))
        .options(&[value(&["--expression", "-e"], Pattern), PATTERN_FILE,
            flag(&["--in-place", "-i"], Instead(Write)).destroys(),
            flag(&["--quiet", "-n"], Plain).safe()]).destroys(),
    program(&["prettier", "black", "isort", "ruff", "rustfmt", "biome", "dprint", "stylua"], Words)
        .options(&[CHECK]).stems(&[project_check(&[&["check"]])]),
    program(&["sd"], AfterFirst(Write)).destroys(),
    program(&["tee"], Each(Write)).destroys()
        .options(&[flag(&["--append", "-a"], Plain).safe()]),
    program(&["sponge", "dos2unix", "unix2dos"], Each(Write)).destroys(),
    program(&["truncate"], Each(Write)).valued(&["-s", "--size", "-r"]).destroys(),
    program(&["ed", "ex", "vi", "vim", "nvim", "nano", "emacs"], Each(Write)).runs_anything()
        .valued(&["-c", "--cmd", "-u", "--eval"]),
    program(&["patch"], Patch).valued(&["-p", "--strip"]).writes_anywhere()
        .options(&[value(&["--directory", "-d"], Folder), value(&["--input", "-i"], File(Read)),
            REVERSE]),
    program(&["dd"], Dd).destroys(),
    program(&["touch"], Each(Create)).valued(&["-d", "-t", "-r"])
        .stems(CHECKED_BY_CLIENT),
    program(&["mkdir"], Each(Create)).prepares().valued(&["-m"])
        .options(&[flag(&["--parents", "-p"], Cosmetic)]).stems(CHECKED_BY_CLIENT),
    program(&["chmod"], AfterFirst(SetMode)).prepares()
        .options(&[flag(&["--recursive", "-R"], Recursive).destroys(),
            flag(&["-x", "-w", "-r"], Pattern)]),
    program(&["chown", "chgrp", "chattr", "chflags"], AfterFirst(SetMode)).destroys()
        .options(&[flag(&["--recursive", "-R"], Recursive)]),
    program(&["cp", "gcp"], Copy).known_as(&["copy"])
        .options(&[RECURSIVE, TARGET_FOLDER, VERBOSE, flag(&["--archive", "-a"], Recursive)]),
    program(&["install"], Copy).valued(&["-m", "--mode", "-o", "-g"]).options(&[TARGET_FOLDER])
        .writes_anywhere(),
    program(&["ditto"], Copy).recursive().writes_anywhere(),
    program(&["rsync"], Copy).valued(&["-e", "--include"]).destroys()
        .options(&[DRY_RUN, EXCLUDE, flag(&["--recursive", "-r"], Recursive),
            flag(&["--archive", "-a"], Recursive), flag(&["--delete"], Mirrors)]),
    program(&["scp"], Copy).valued(&["-P", "-i", "-o"]).options(&[RECURSIVE]).writes_anywhere(),
    program(&["mv", "gmv"], Move).recursive().options(&[TARGET_FOLDER, VERBOSE]).destroys()
        .keeps_a_copy().known_as(&["move", "rename"]),
    program(&["ln"], Link).writes_anywhere(),
    program(&["rm", "grm"], Each(Delete)).options(&[RECURSIVE, VERBOSE]).destroys(),
    program(&["rmdir"], Each(Delete)).destroys(),
    program(&["unlink", "shred", "srm"], Each(Delete)).valued(&["-n"]).destroys(),
    program(&["trash", "trash-put", "trash-cli", "rmtrash", "rip"], Each(Delete)).recursive()
        .destroys().keeps_a_copy().known_as(&["trash"]),
    program(&["rimraf", "del", "del-cli"], Each(Delete)).recursive().destroys(),
    program(&["gio"], Words).subcommands(&[
        program(&["trash"], Each(Delete)).recursive().destroys().keeps_a_copy(),
        program(&["remove"], Each(Delete)).recursive().destroys(),
        program(&["cat"], Each(Read)),
    ]),

    // These pack and unpack.
    program(&["tar", "bsdtar", "gtar"], Tar).recursive().writes_anywhere()
        .options(&[value(&["--file", "-f"], Plain), value(&["--directory", "-C"], Folder), EXCLUDE,
            flag(&["--create", "-c"], Plain), flag(&["--extract", "-x"], Plain),
            flag(&["--to-stdout", "-O"], Plain), flag(&["--remove-files"], Instead(Delete)),
            value(&["--use-compress-program", "-I", "--to-command"], Plain).runs_anything()]),
    program(&["zip"], Pack).options(&[RECURSIVE, value(&["--exclude", "-x"], Exclude)]),
    program(&["7z", "7za", "7zz"], Words).writes_anywhere()
        .subcommands(&[program(&["a"], Pack).recursive()]),
    program(&["unzip"], First(Read)).options(&[value(&["-d"], File(Write))]).writes_anywhere(),
    program(&["cpio", "pax", "unrar", "unar", "cabextract"], Words).writes_anywhere(),
    program(&["gzip", "gunzip", "bzip2", "xz", "zstd"], Each(Read)).options(&[OUTPUT]),

    // These fetch. Whatever they save, another allowed command may run.
    program(&["curl", "curlie"], Urls).anywhere()
        .options(&[value(&["--output", "-o"], File(Write)).runs_anything(),
            flag(&["--remote-name", "-O", "--remote-name-all"], Plain).runs_anything(),
            value(&["--upload-file", "-T"], File(Read)), value(&["--url"], Operand),
            value(&["--request", "-X"], Method), flag(&["--silent", "-s", "-S"], Cosmetic),
            value(&["--data", "-d", "--data-raw", "--data-binary", "--data-urlencode", "--json",
                "--form", "-F"], Body),
            flag(&["--fail", "-f"], Cosmetic), flag(&["--head", "-I"], Instead(Inspect))])
        .valued(&["-H", "--header", "-u", "--user", "-A", "--user-agent", "-e", "--referer", "-w",
            "--write-out", "-m", "--max-time", "--connect-timeout", "-b", "-c", "-x", "--proxy",
            "--retry", "-D", "--resolve", "--cacert"]),
    program(&["wget", "aria2c"], Urls).anywhere().runs_anything()
        .options(&[value(&["--output-document", "-O"], File(Write)),
            value(&["--post-data", "--post-file"], Body), value(&["--method"], Method),
            flag(&["--spider"], Instead(Inspect))])
        .valued(&["-o", "-P", "-U", "-T", "-t", "--header", "--user-agent", "--timeout"]),
    program(&["http", "https", "xh", "lynx", "w3m", "links", "elinks"], Urls).anywhere(),

    // These stop processes or ruin disks.
    program(&["kill"], Words).anywhere().destroys().syntax(Syntax::SingleDash)
        .options(&[flag(&["-9", "-KILL", "-SIGKILL"], Plain), flag(&["-0", "-l"], DryRun),
            flag(&["-15", "-TERM", "-SIGTERM"], Cosmetic), value(&["--signal", "-s"], Plain)]),
    program(&["pkill", "killall"], Words).family("pkill").anywhere().destroys(),
    program(&["mkfs", "wipefs", "fdisk", "parted", "diskutil", "shutdown", "reboot", "dropdb",
        "rclone"], Words).anywhere().destroys(),
    program(&["printenv"], Words).family("env").anywhere().shows_secrets(),
    program(&["mount", "umount", "iptables", "ufw", "defaults"], Words).anywhere(),
    program(&["security"], Words).anywhere().shows_secrets(),
];
