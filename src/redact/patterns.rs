//! The secrets that their own form gives away, or an option of one particular program.

use super::shapes::{Secret, Shape, command, shape, token, word};

pub(crate) const COUNT: usize = 75;

/// In a pattern, `…` stands for the next words of the same command.
#[rustfmt::skip]
pub(crate) static SHAPES: [Shape; COUNT] = [
    // Anthropic; OpenAI and those that copy its form; Stripe
    token(&["sk-ant-", "sk-proj-"], r"sk-(?:ant-[a-z]+\d\d|proj)-[\w-]{8,}"),
    word(&["sk-"], r"sk-(?:(?:ant|svcacct|admin|or-v1)-[\w-]{16,}|[\w-]*[A-Za-z0-9]{20}[\w-]*)"),
    token(&["k_live_", "k_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9+/]{10,}"),
    // GitHub; GitLab
    token(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{16}\w*|github_pat_\w{20,}",
    ),
    token(
        &["glpat-", "glrt-", "gldt-", "glptt-", "glcbt-"],
        r"gl(?:pat|rt|dt|ptt|cbt)-[\w-]{16,}(?:\.[\w-]+)*",
    ),
    // AWS; Google
    token(&["AKIA", "ASIA"], r"A[KS]IA[A-Z0-9]{16}\b"),
    token(&["AIza", "ya29.", "GOCSPX-"], r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    // Slack; webhooks of Slack and Discord; Telegram
    token(&["xox", "xapp-"], r"(?:xox[a-z]|xapp)-\d[\w-]{8,}"),
    token(&["hooks.slack."], r"hooks\.slack\.com/[a-z]+/([\w/-]{16,})"),
    token(&["/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{16,})"),
    token(&[":AA"], r"\d{8,10}:AA[\w-]{30,}"),
    // npm; PyPI; Hugging Face, Groq, xAI, Perplexity and Replicate; Docker Hub
    word(&["npm_"], r"npm_[A-Za-z0-9]{30,}"),
    token(&["pypi-Ag"], r"pypi-Ag[\w-]{20,}"),
    word(&["hf_", "gsk_", "xai-", "pplx-", "r8_"], r"(?:hf_|gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{30,}"),
    token(&["dckr_"], r"dckr_[a-z]at_[\w-]{20,}"),
    // SendGrid; Vault; DigitalOcean, Shopify, Supabase, Linear, Notion; Atlassian, Tailscale, age
    word(&["SG."], r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    word(&["hvs.", "hvb."], r"hv[sb]\.[\w-]{20,}"),
    word(
        &["dop_v1_", "shpat_", "sbp_", "lin_api_", "ntn_"],
        r"(?:dop_v1|shpat|sbp|lin_api|ntn)_[A-Za-z0-9]{30,}",
    ),
    token(&["ATATT", "tskey-", "AGE-SECRET"], r"(?:ATATT|tskey-|AGE-SECRET-KEY-)[\w=-]{20,}"),
    // A JSON web token; any bearer token
    token(&["eyJ"], r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)+|eyJ[\w-]{8,}\.eyJ[\w-]*"),
    word(&["Bearer ", "bearer "], r"[Bb]earer +([\w.~+/-]*\d[\w.~+/-]{7,}=*|[\w.~+/-]{24,}=*)"),
    // A private key, to its end or that of the text; the lines of one that lacks its start or is
    // written piecemeal
    token(
        &["PRIVATE KEY"],
        concat!(
            r"BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s",
            r"|\\+[nr])*([A-Za-z0-9+/](?s:.*?))(?:(?:\s|\\+[nr])*-----END|\z)",
        ),
    ),
    token(&["PRIVATE KEY"], r"(?:\\[nr])?([A-Za-z0-9+/]{60,}=*)"),
    token(
        &["PRIVATE KEY"],
        r"(?:\\[nr]|\s|^)([A-Za-z0-9+/=]{4,})(?:\s|\\+[nr])+-----END [A-Z0-9 ]*PRIVATE KEY",
    ),
    // A URL's password, which may hold a slash unless it reads as a port; a long name as its user
    shape(
        &["://"], &["@"], false, Secret::Matched,
        r#"://(?:[^\s/:"'\[]*:(?:([^\s/"']+)|(\d*[^\s/"'\d@][^\s"'@]*))|([\w-]{20,}))@"#,
    ),
    command(
        &["curl"], &[" -u", " -U", "u ", "-user"],
        r#"curl… (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])\\*["']?[^\s:"'/]*:"#,
    ),
    shape(
        &["curl"], &["u \"", "u '", "user \"", "user '", "u \\"], true, Secret::Matched,
        r#"curl… (?:-u|--user) \\*["'][^\s:"'/]*:([^"'\n]*[^"'\n\\])"#,
    ),
    command(
        &["mysql", "mariadb"], &[" -p"],
        r"(?:mysql|mariadb)(?:-?dump|admin|import|check|sh)?(?:\.exe)?… -p",
    ),
    command(&["sshpass"], &[" -p"], r"sshpass(?: -[^p\s]\S*)* +-p *"),
    shape(&[" login"], &[" -p"], false, Secret::Follows, r"\w login… -p[ =]*"),
    command(
        &["mongo", "twine", "cqlsh"], &[" -p "],
        r"(?:mongo(?:sh|dump|restore|export|import)|twine|cqlsh)… -p +",
    ),
    command(&["redis-cli"], &[" -a "], r"redis-cli… -a +"),
    command(&["sqlcmd"], &[" -P"], r"sqlcmd… -P *"),
    command(&["vault login"], &[], r"vault login(?: +-\S+)* +"),
    command(
        &["htpasswd"], &[" -"],
        concat!(
            r"htpasswd(?: +-\w+)* +-\w*(?:n\w*b|b\w*n)\w* +\S+ +|htpasswd",
            r"(?: +-\w+)* +-\w*b\w*(?: +-\w+)* +\S+ +\S+ +",
        ),
    ),
    command(&["zip ", "unzip "], &[" -P "], r"(?:un)?zip… -P +"),
    command(&["ldap"], &[" -w "], r"ldap(?:search|add|modify|delete|whoami|passwd)… -w +"),
    command(&["smbclient"], &["%"], r#"smbclient… -U ?["']?[^\s%]*%"#),
    command(&["openssl"], &[" -k ", " -K "], r"openssl… -[kK] +"),
    command(&["curl"], &[" -b ", "--cookie"], r#"curl… (?:-b|--cookie) +\\*["']?[\w.-]+="#),
    // `git config user.password …`, and a line of `.netrc`
    command(
        &["config ", "login "], &["password "],
        r"(?:config(?: +--\w+)* +\S+\.|login +\S+ +)password +",
    ),
    command(&["ConvertTo-Sec"], &[], r"ConvertTo-SecureString +(?:-String +)?"),
    command(
        &["IDENTIFIED ", "identified by '", "identified by \"", "identified by \\"], &[],
        r"(?i:identified (?:with \w+ )?by) +",
    ),
    // A token as the user of a URL or of curl; the password in a Go data source name
    shape(&["://"], &["@"], false, Secret::Random, r"://([\w-]{10,})(?::[^\s/@]*)?@"),
    shape(
        &["curl"], &["u ", " -u", "-user"], true, Secret::Random,
        r#"curl… (?:-[a-zA-Z]*u ?|--user[ =])\\*["']?([\w.+/=-]+)"#,
    ),
    token(&["@tcp(", "@unix("], r#"\w:([^\s:"'@]+)@(?:tcp|unix)\("#),
    // Any program's `login TOKEN`, `-u USER -p PASSWORD` and `login("user", "password")`
    shape(&["login "], &[], true, Secret::Random, r#"login +["']?([\w.+/=][\w.+/=-]*)"#),
    shape(
        &[" -u ", " -U "], &[" -p", " -P"], false, Secret::Random,
        r#" -[uU] +\S+… -[pP] *["']?([^\s"';]+)"#,
    ),
    token(&["login(\"", "login('"], r#"login\(["'][^"'\n]*["'], *["']([^"'\n]+)"#),
    command(&["http ", "https ", "xh "], &[" -a "], r#"(?:https?|xh)… -a +\\*["']?[^\s:"']*:"#),
    command(&["7z", "rar "], &[" -p"], r"(?:7z[az]?|(?:un)?rar) [a-z]… -p"),
    command(
        &["ssh-keygen", "mosquitto_", "ipmitool"], &[" -N ", " -P "],
        r"(?:ssh-keygen… -N|(?:ssh-keygen|mosquitto_[ps]ub|ipmitool)… -P) +",
    ),
    command(&["-pass"], &[" pass:"], r"-pass(?:in|out|word)? +pass:"),
    command(&["lftp"], &[" -u "], r"lftp… -u +[^\s,]+,"),
    token(&["sqlplus"], r#"sqlplus(?: +-\w+)* +["']?\w+/([^\s@"']+)"#),
    command(
        &["net user ", "rabbitmqctl "], &[],
        r"(?:net user|rabbitmqctl (?:add_user|change_password)) +[\w.-]+ +",
    ),
    // Windows takes a share's password as an operand, before or after the options
    token(
        &["net use ", "NET USE "],
        concat!(
            r#"(?i:net use)(?: +(?:[A-Za-z*]:?|/[^\s"]+(?:"[^"]*")?|\\*"?\\\\[^\s"]*"?))+"#,
            r#" +(?:\\*["'])?([^\s/\\*&|;<>"'][^\s"';]*[^\s"';\\])"#,
        ),
    ),
    command(&["schtasks", "SCHTASKS"], &[], r"(?i:schtasks… /r?p) +"),
    // A token under the name of a login, as in `-Dsonar.login=`
    shape(&["login="], &[], false, Secret::Random, r#"login=\\*["']?([\w.+/=-]+)"#),
    command(&["cloudflared service install"], &[], r"cloudflared service install +"),
    command(&["useradd ", "usermod "], &[" -p "], r"user(?:add|mod)… -p +"),
    command(
        &["keychain ", "security import", "partition-list"], &[" -p ", " -P ", " -k "],
        r"(?:keychain… -p|security import… -P|partition-list… -k) +",
    ),
    command(&["signtool", "xfreerdp"], &[" /p"], r"(?:signtool|xfreerdp3?)(?:\.exe)?… /p[ :]"),
    command(
        &["vercel ", "influx ", "codecov ", "doctl "], &[" -t "],
        r"(?:vercel|influx|codecov|doctl)… -t +",
    ),
    command(&["nuget push"], &[" -k "], r"nuget push… -k +"),
    command(
        &["operator unseal", "bw unlock", "mc alias set"], &[],
        r"(?:operator unseal|bw unlock|mc alias set(?: +[^\s;&|]+){3}) +",
    ),
    command(&["curl"], &[" --cert ", " -E "], r#"curl… (?:--cert|-E) +[^\s:"']{2,}:"#),
    // A line of `.pgpass`; a user and password on their way into a header; an answer by `expect`
    token(&["pgpass"], r#"[\w*]:(?:\d+|\*):[\w*-]+:[\w.@*-]+:([^\s"'\\]+)"#),
    shape(
        &["| base64", "|base64"], &[":"], false, Secret::Matched,
        r#"(?:echo|printf)(?: +-n)? +\\*["']?[\w.@-]+:([^\s"'\\/|]+)\\*["']? *\| *base64"#,
    ),
    shape(
        &["assword"], &["send \"", "send \\", "send -- "], false, Secret::Matched,
        r#"assword[^\n;]{0,9}(?:[\s;{]|\\n)+send +(?:-- +)?\\*"([^"\\\n]+)"#,
    ),
    // The key that signs a JSON web token
    token(&["jwt.sign(", "jwt.verify("], r#"jwt\.\w+\((?:\w+|\{[^{}]*\}), *["']([^"'\n]+)"#),
    // Keys in URLs: Azure Functions, OAuth and OpenWeather; Teams, Alchemy and Infura
    shape(
        &["?code=", "&code=", "appid="], &[], false, Secret::Random,
        r"[?&](?:code|appid)=([\w.%/+=-]+)",
    ),
    token(
        &["/IncomingWebhook/", "alchemy.com/v", "infura.io/v"],
        r"(?:/IncomingWebhook|(?:alchemy\.com|infura\.io)/v\d)/([\w/-]{16,})",
    ),
    // The name of a topic is all that guards it
    token(&["ntfy.sh/"], r"(?:^|[^.])ntfy\.sh/([\w-]+)"),
    // The data of a Kubernetes secret
    token(
        &["kind: Secret"],
        r"kind: Secret\r?\n(?:(?:[^-\n].*)?\n)*? *(?:stringData|data):\r?\n +(\S.*(?:\n +.*)*)",
    ),
];
