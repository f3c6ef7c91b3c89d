//! Secrets that their own form gives away, or the command that takes them.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::names::Kind;
use super::value;

pub struct Shape {
    /// The pattern is compiled only once a text has one of these, and one of `also` if there are any.
    pub keywords: &'static [&'static str],
    also: &'static [&'static str],
    /// Whether the match must start a word, as a prefix that ordinary words end in must.
    starts_word: bool,
    secret: Secret,
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

#[derive(Clone, Copy)]
enum Secret {
    /// The pattern's first group that took part, or all of it if it has none.
    Matched,
    /// The shell word after the match.
    Follows,
}

const fn token(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    shape(keywords, &[], false, Secret::Matched, pattern)
}

const fn word(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    shape(keywords, &[], true, Secret::Matched, pattern)
}

const fn command(
    keywords: &'static [&'static str],
    also: &'static [&'static str],
    pattern: &'static str,
) -> Shape {
    shape(keywords, also, true, Secret::Follows, pattern)
}

const fn shape(
    keywords: &'static [&'static str],
    also: &'static [&'static str],
    starts_word: bool,
    secret: Secret,
    pattern: &'static str,
) -> Shape {
    Shape { keywords, also, starts_word, secret, pattern, regex: OnceLock::new() }
}

pub const COUNT: usize = 47;

/// In a pattern, `…` stands for the next words of the same command.
#[rustfmt::skip]
pub static SHAPES: [Shape; COUNT] = [
    // Anthropic; OpenAI and those that copy its form; Stripe
    token(&["sk-ant-", "sk-proj-"], r"sk-(?:ant-[a-z]+\d\d|proj)-[\w-]{8,}"),
    word(&["sk-"], r"sk-(?:(?:ant|svcacct|admin|or-v1)-[\w-]{16,}|[\w-]*[A-Za-z0-9]{20}[\w-]*)"),
    token(&["k_live_", "k_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9+/]{10,}"),
    // GitHub; GitLab
    token(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"gh[pousr]_[A-Za-z0-9]{16}\w*|github_pat_\w{20,}"),
    token(&["glpat-", "glrt-", "gldt-", "glptt-", "glcbt-"], r"gl(?:pat|rt|dt|ptt|cbt)-[\w-]{16,}(?:\.[\w-]+)*"),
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
    // SendGrid; Vault; DigitalOcean, Shopify, Supabase, Linear and Notion; Atlassian, Tailscale and age
    word(&["SG."], r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    word(&["hvs.", "hvb."], r"hv[sb]\.[\w-]{20,}"),
    word(&["dop_v1_", "shpat_", "sbp_", "lin_api_", "ntn_"], r"(?:dop_v1|shpat|sbp|lin_api|ntn)_[A-Za-z0-9]{30,}"),
    token(&["ATATT", "tskey-", "AGE-SECRET"], r"(?:ATATT|tskey-|AGE-SECRET-KEY-)[\w=-]{20,}"),
    // A JSON web token; any bearer token
    token(&["eyJ"], r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)+|eyJ[\w-]{8,}\.eyJ[\w-]*"),
    word(&["Bearer ", "bearer "], r"[Bb]earer +([\w.~+/-]*\d[\w.~+/-]{7,}=*|[\w.~+/-]{24,}=*)"),
    // A private key, to its end or that of the text; the lines of one that lacks its start or is written piecemeal
    token(&["PRIVATE KEY"], r"BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\+[nr])*([A-Za-z0-9+/](?s:.*?))(?:(?:\s|\\+[nr])*-----END|\z)"),
    token(&["PRIVATE KEY"], r"(?:\\[nr])?([A-Za-z0-9+/]{60,}=*)"),
    token(&["PRIVATE KEY"], r"(?:\\[nr]|\s|^)([A-Za-z0-9+/=]{4,})(?:\s|\\+[nr])+-----END [A-Z0-9 ]*PRIVATE KEY"),
    // A URL's password, which may hold a slash unless it reads as a port; a token in place of its user
    shape(&["://"], &["@"], false, Secret::Matched, r#"://(?:[^\s/:"'\[]*:(?:([^\s/"']+)|(\d*[^\s/"'\d@][^\s"'@]*))|([\w-]{20,}))@"#),
    command(&["curl"], &[" -u", " -U", "u ", "-user"], r#"curl… (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])\\*["']?[^\s:"'/]*:"#),
    shape(&["curl"], &["u \"", "u '", "user \"", "user '", "u \\"], true, Secret::Matched, r#"curl… (?:-u|--user) \\*["'][^\s:"'/]*:([^"'\n]*[^"'\n\\])"#),
    command(&["mysql", "mariadb"], &[" -p"], r"(?:mysql|mariadb)(?:-?dump|admin|import|check|sh)?(?:\.exe)?… -p"),
    command(&["sshpass"], &[" -p"], r"sshpass(?: -[^p\s]\S*)* +-p *"),
    command(&["login"], &[" -p"], r"(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc) login… -p[ =]*"),
    command(&["mongo", "twine"], &[" -p "], r"(?:mongo(?:sh|dump|restore|export|import)|twine)… -p +"),
    command(&["redis-cli"], &[" -a "], r"redis-cli… -a +"),
    command(&["sqlcmd"], &[" -P"], r"sqlcmd… -P *"),
    command(&["gh secret"], &[" -b", "--body"], r"gh secret set… (?:-b|--body)[ =]*"),
    command(&["vault login"], &[], r"vault login(?: +-\S+)* +"),
    command(&["htpasswd"], &[" -"], r"htpasswd(?: +-\w+)* +-\w*(?:n\w*b|b\w*n)\w* +\S+ +|htpasswd(?: +-\w+)* +-\w*b\w*(?: +-\w+)* +\S+ +\S+ +"),
    command(&["zip ", "unzip "], &[" -P "], r"(?:un)?zip… -P +"),
    command(&["ldap"], &[" -w "], r"ldap(?:search|add|modify|delete|whoami|passwd)… -w +"),
    command(&["smbclient"], &["%"], r#"smbclient… -U ?["']?[^\s%]*%"#),
    command(&["openssl"], &[" -k ", " -K "], r"openssl… -[kK] +"),
    command(&["curl"], &[" -b ", "--cookie"], r#"curl… (?:-b|--cookie) +\\*["']?[\w.-]+="#),
    // `git config user.password …`, and a line of `.netrc`
    command(&["config ", "login "], &["password "], r"(?:config(?: +--\w+)* +\S+\.|login +\S+ +)password +"),
    // What is fed to a command that reads a secret from its input
    command(&["-stdin", "--with-token", "sudo -S"], &["<<<"], r"(?:--password-stdin|--with-token|sudo -S)… ?<<< *"),
    shape(&["-stdin", "--with-token", "sudo -S", "chpasswd"], &["|"], false, Secret::Matched, r#"(?:echo(?: -n)?|printf(?: ['"]?%s(?:\\+n)?['"]?)?) +(?:\\*"([^"]+?)\\*"|'([^']+)'|([^\s|]+)) *\| *[^|;&\n]*(?:--password-stdin|--with-token|sudo -S|chpasswd)"#),
    shape(&["PASSWORD", "TOKEN", "SECRET", "_KEY"], &["value"], false, Secret::Matched, r#"name\\*"?: *\\*"?[A-Z_]*(?:PASSWORD|TOKEN|SECRET|_KEY)\\*"?(?:,|\s|\\n)+\\*"?value\\*"?: *\\*"?([^\s"\\]+)"#),
    command(&["ConvertTo-Sec"], &[], r"ConvertTo-SecureString +(?:-String +)?"),
    command(&["IDENTIFIED ", "identified by '"], &[], r"(?i:identified (?:with \w+ )?by) +"),
];

impl Shape {
    /// Whether a keyword, which was found in any case, can be part of a match.
    pub fn may_start(&self, text: &str, at: usize, keyword: &str) -> bool {
        text[at..].starts_with(keyword)
            && (!self.starts_word || starts_word(&text.as_bytes()[..at]))
    }

    pub fn is_worth_trying(&self, text: &str) -> bool {
        self.also.is_empty() || self.also.iter().any(|word| text.contains(word))
    }

    pub fn find(&self, text: &str, secrets: &mut Vec<Range<usize>>) {
        if !self.is_worth_trying(text) {
            return;
        }
        let (regex, mut from) = (self.regex.get_or_init(|| self.compile()), 0);
        while let Some(groups) = regex.captures_at(text.as_bytes(), from) {
            from = groups.get_match().end();
            let secret = match self.secret {
                Secret::Follows => value::argument(text, from, Kind::Password),
                // The first group is the whole pattern, without what comes before a word.
                Secret::Matched => {
                    let group = groups.iter().skip(2).flatten().next().or(groups.get(1));
                    group
                        .map(|group| group.range())
                        .filter(|range| !text.get(range.clone()).is_some_and(value::is_placeholder))
                }
            };
            from = secret.as_ref().map_or(from, |secret| secret.end.max(from));
            secrets.extend(secret);
        }
    }

    fn compile(&self) -> Regex {
        let start = if self.starts_word { r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})" } else { "" };
        let pattern = self.pattern.replace('…', r"(?: (?:[^|;&\n\\]|\\[^n])*?)??");
        RegexBuilder::new(&format!("{start}({pattern})"))
            .unicode(false)
            .build()
            .expect("the tests try every pattern")
    }
}

/// An escape such as `\n` or `%3D` ends in a letter or digit, but parts words all the same.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
