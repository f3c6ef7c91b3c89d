//! Lists of programs, variables, files and hosts that the client treats in a special way.

/// Programs that stay read-only whatever `xargs` adds to their arguments.
#[rustfmt::skip]
pub(crate) const READ_ONLY_UNDER_XARGS: &[&str] = &[
    "echo", "printf", "wc", "grep", "egrep", "fgrep", "head", "tail",
];

/// Those of them that open the files which `xargs` names.
pub(crate) const READERS_UNDER_XARGS: &[&str] = &["wc", "grep", "egrep", "fgrep", "head", "tail"];

/// Programs that run their arguments or change what later commands mean. No prefix approves them.
#[rustfmt::skip]
pub(crate) const EVALUATORS: &[&str] = &[
    "eval", "source", ".", "exec", "trap", "alias", "enable", "let", "watch", "setsid", "ionice",
    "flock", "strace", "taskset", "chrt", "nocorrect",
];

/// The options with which `find` runs, changes or reads more than names.
#[rustfmt::skip]
pub(crate) const FIND_ACTIONS: &[&str] = &[
    "-delete", "-exec", "-execdir", "-ok", "-okdir", "-fprint", "-fprint0", "-fprintf", "-fls",
    "-files0-from", "-rm",
];

/// Variables that may be set before a command without spoiling its allow rule.
#[rustfmt::skip]
pub(crate) const SAFE_VARIABLES: &[&str] = &[
    "CI", "NODE_ENV", "RUST_LOG", "RUST_BACKTRACE", "LANG", "LC_ALL", "TZ", "TERM", "COLUMNS",
    "NO_COLOR", "FORCE_COLOR", "GOOS", "GOARCH", "GO111MODULE", "GOEXPERIMENT", "CGO_ENABLED",
    "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "GIT_TERMINAL_PROMPT", "DEBIAN_FRONTEND",
];

/// Variables that the shell sets, which may stand in quoted text.
#[rustfmt::skip]
pub(crate) const KNOWN_VARIABLES: &[&str] = &[
    "?", "$", "!", "PWD", "OLDPWD", "USER", "LOGNAME", "UID", "SHELL", "PATH", "HOSTNAME", "TMPDIR",
    "RANDOM",
];

/// Auto mode suspends an allow rule that names one of these, in any version.
#[rustfmt::skip]
pub(crate) const RUNS_ANYTHING: &[&str] = &[
    "sh", "bash", "zsh", "fish", "pwsh", "powershell", "python", "node", "deno", "bun", "tsx",
    "ruby", "perl", "php", "lua", "npx", "bunx", "eval", "exec", "env", "xargs", "sudo", "ssh",
    "timeout", "nohup", "npm run", "yarn run", "pnpm run", "bun run", "deno run",
];

/// Under the block on reads, these ask if their code comes from their input or from an option.
#[rustfmt::skip]
pub(crate) const INTERPRETERS: &[&str] = &[
    "sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "php",
];
pub(crate) const INLINE_CODE_OPTIONS: &[&str] = &["-c", "-e", "-p", "-r", "-ne", "-pe", "-"];

/// Tools beside those of `ToolKind::Free` that need no approval.
pub(crate) const FREE_TOOLS: &[&str] = &["EnterPlanMode", "EnterWorktree", "CronList"];

/// Tools beside Agent that hand on work. They need no approval, but auto mode reviews them.
pub(crate) const DELEGATING_TOOLS: &[&str] = &["SendMessage", "CronCreate", "ScheduleWakeup"];

/// No allow rule approves a write under these.
#[rustfmt::skip]
pub(crate) const PROTECTED_FOLDERS: &[&str] = &[
    ".git", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer", ".yarn", ".mvn", ".claude",
];

/// No allow rule approves a write to these.
#[rustfmt::skip]
pub(crate) const PROTECTED_FILES: &[&str] = &[
    ".gitconfig", ".gitmodules", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout",
    ".bash_aliases", ".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".profile", ".envrc",
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".pnp.cjs", ".pnp.loader.mjs", ".pnpmfile.cjs",
    "bunfig.toml", ".bunfig.toml", ".bazelrc", ".bazelversion", ".bazeliskrc",
    ".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml",
    "gradle-wrapper.properties", "maven-wrapper.properties", ".devcontainer.json",
    "pyrightconfig.json", ".ripgreprc", ".mcp.json", ".claude.json",
];

/// WebFetch needs no approval for these hosts, or for these folders of a host.
#[rustfmt::skip]
pub(crate) const PREAPPROVED_SITES: &[&str] = &[
    "agentskills.io", "angular.io", "bun.sh", "cloud.google.com", "code.claude.com", "cypress.io",
    "d3js.org", "dev.mysql.com", "developer.android.com", "developer.apple.com",
    "developer.mozilla.org", "doc.rust-lang.org", "docs.aws.amazon.com", "docs.djangoproject.com",
    "docs.flutter.dev", "docs.netlify.com", "docs.oracle.com", "docs.python.org", "docs.spring.io",
    "docs.swift.org", "docs.unity.com", "dotnet.microsoft.com", "en.cppreference.com",
    "expressjs.com", "fastapi.tiangolo.com", "flask.palletsprojects.com", "getbootstrap.com",
    "git-scm.com", "github.com/anthropics", "gradle.org", "graphql.org", "hibernate.org",
    "httpd.apache.org", "jestjs.io", "jquery.com", "jupyter.org", "keras.io", "kotlinlang.org",
    "kubernetes.io", "laravel.com", "learn.microsoft.com", "matplotlib.org", "maven.apache.org",
    "modelcontextprotocol.io", "nextjs.org", "nginx.org", "nodejs.org", "numpy.org",
    "pandas.pydata.org", "platform.claude.com", "prisma.io", "pytorch.org", "react.dev",
    "reactnative.dev", "reactrouter.com", "redis.io", "redux.js.org", "requests.readthedocs.io",
    "ruby-doc.org", "scikit-learn.org", "selenium.dev", "spark.apache.org", "symfony.com",
    "tailwindcss.com", "threejs.org", "vercel.com/docs", "vuejs.org", "webpack.js.org",
    "www.ansible.com", "www.docker.com", "www.mongodb.com", "www.php.net", "www.postgresql.org",
    "www.sqlite.org", "www.tensorflow.org", "www.terraform.io", "www.typescriptlang.org",
];
