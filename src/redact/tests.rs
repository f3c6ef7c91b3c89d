use proptest::prelude::*;
use serde_json::json;

use arcstr::ArcStr;

use super::patterns::SHAPES;
use super::*;
use crate::denial::{Denial, MASK};

/// Made up here, and put together at run time so that no scanner takes this file for a leak.
fn tokens() -> Vec<String> {
    let random = "Zq7Lm2Xw9Rt4Bv6Nc8Kd1Hf3Jg5Ps0YaEeUuIiOo";
    #[rustfmt::skip]
    let prefixes = [
        "sk-ant-api03-", "sk-proj-", "sk-", "sk_live_", "rk_test_", "whsec_", "ghp_", "ghs_",
        "github_pat_", "glpat-", "AIza", "ya29.", "GOCSPX-", "xoxb-12-", "xapp-1-", "123456789:AA",
        "npm_", "pypi-Ag", "hf_", "gsk_", "dckr_pat_", "hvs.", "shpat_", "ATATT", "tskey-auth-",
    ];
    let mut tokens = prefixes.map(|prefix| format!("{prefix}{random}")).to_vec();
    tokens.push(format!("AKIA{}", random[..16].to_uppercase()));
    tokens.push(format!("SG.{random}.{random}"));
    tokens.push(format!("eyJ{random}.eyJ{random}.{random}"));
    tokens
}

/// Each line is a case. Its secrets are between `«` and `»`, `§` is a random value, and `¶`
/// is a line break.
const SECRETS: &str = include_str!("cases/secrets.txt");
const READABLE: &str = include_str!("cases/readable.txt");
const RANDOM: &str = "Hn4Tc7Vw2Yb9Xs5Gd";

fn cases() -> impl Iterator<Item = (String, String)> {
    SECRETS.lines().map(|case| {
        let case = case.replace('§', &format!("«{RANDOM}»")).replace('¶', "\n");
        let parts = case.split(['«', '»']).enumerate();
        (
            case.replace(['«', '»'], ""),
            parts.map(|(at, part)| if at % 2 == 1 { MASK } else { part }).collect(),
        )
    })
}

/// Each wrong result, so that one run shows them all.
fn misses(cases: impl Iterator<Item = (String, String)>) -> Vec<String> {
    cases
        .filter(|(text, wanted)| redact(text) != *wanted)
        .map(|(text, _)| redact(&text).into_owned())
        .collect()
}

#[test]
fn tokens_are_masked_wherever_they_stand() {
    let places = ["§", "echo '§' | tee", r#"{"content":"a\n§\n"}"#, "?q=a%3D§&b"];
    for token in tokens() {
        for around in places.into_iter().chain(["鍵は§です"]) {
            assert_eq!(redact(&around.replace('§', &token)), around.replace('§', MASK));
        }
    }
}

#[test]
fn only_the_secret_is_masked() {
    assert_eq!(misses(cases()), [""; 0]);
}

#[test]
fn secrets_are_masked_inside_json_strings() {
    let wrapped = |text| json!({ "command": format!("first\n{text}\nlast") }).to_string();
    assert_eq!(misses(cases().map(|(text, wanted)| (wrapped(text), wrapped(wanted)))), [""; 0]);
}

#[test]
fn secrets_are_masked_in_json_that_a_message_quotes() {
    let quoted = |text| format!("Refused {} here", json!({ "content": format!("a\n{text}\nz") }));
    let mut leaks = Vec::new();
    for case in SECRETS.lines().filter(|case| case.contains('§') && !case.contains("kind: Secret"))
    {
        let text = case.replace('§', RANDOM).replace('¶', "\n").replace(['«', '»'], "");
        leaks.extend(Some(redact(&quoted(text)).into_owned()).filter(|it| it.contains(RANDOM)));
    }
    assert_eq!(leaks, [""; 0]);
}

#[test]
fn what_is_no_secret_stays_readable() {
    let texts = READABLE.lines().map(|text| text.replace('¶', "\n"));
    assert_eq!(misses(texts.map(|text| (text.clone(), text))), [""; 0]);
}

#[test]
fn private_keys_are_masked_whole_or_cut() {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} OPENSSH PRIVATE KEY-----"));
    let line = "Qk9EWQ+/".repeat(8);
    for newline in ["\n", r"\n"] {
        let masked = |lines: &[&str]| redact(&lines.join(newline)).replace(newline, " ");
        assert_eq!(
            masked(&[&begin, &line, "QQ==", &end, "ls"]),
            format!("{begin} {MASK} {end} ls")
        );
        assert_eq!(masked(&[&begin, &line, "Qk9"]), format!("{begin} {MASK}"));
        assert_eq!(masked(&[&line, "QQ==", &end]), format!("{MASK} {MASK} {end}"));
    }
    assert!(!redact(&format!("echo '{begin}' > key; echo '{line}' >> key")).contains(&line));
}

#[test]
fn ordinary_messages_need_no_pattern() {
    for text in [
        "Permission to use Bash with command curl -s https://api.test/task-list has been denied.",
        "Do not try to bypass this ask-rule: it guards /home/dev/app/secret.md and its author.",
    ] {
        let survey::Signs { named: secrets, shapes, .. } = survey::survey(text);
        let mut tried = SHAPES.iter().enumerate().filter(|(at, _)| shapes >> at & 1 == 1);
        assert!(
            secrets.is_empty() && !tried.any(|(_, shape)| shape.is_worth_trying(text)),
            "{text}"
        );
    }
}

#[test]
fn a_denial_keeps_its_id() {
    let text = || Some(ArcStr::from("TOKEN=abc123"));
    let (subject, reason, rule, hook, aftermath_subject, message) =
        (text(), text(), text(), text(), text(), text());
    let id = ArcStr::from("TOKEN=def456");
    let mut denial =
        Denial { subject, reason, rule, hook, aftermath_subject, message, id, ..Denial::default() };
    redact_denials(std::slice::from_mut(&mut denial));
    let written = serde_json::to_string(&denial).unwrap();
    assert!(!written.contains("abc123") && written.contains("def456"), "{written}");
}

#[test]
fn json_is_masked_by_key_and_by_content() {
    let input = |secret: &str, pin: Value| {
        json!({
            "command": format!("login --token {secret}"), "max_tokens": 100, "api_key": "$KEY",
            "credentials": { "values": [secret], "valid": true }, "password": pin,
        })
    };
    let mut value = input("abc", json!(1234));
    redact_json(&mut value);
    assert_eq!(value, input(MASK, json!(MASK)));
}

fn fragments() -> impl Strategy<Value = String> {
    let words = SECRETS
        .split_inclusive([' ', '=', ':', '"', '\'', '«', '»'])
        .map(|word| word.replace(['«', '»'], "").replace('§', RANDOM).replace('¶', "\n"));
    let marks = ["\\", "\\n", "\"", "'", "=", ": ", "\n", "日", "password", "token=", MASK];
    let shell = [" ", "$(", ")", ";", " | ", "`", "<<", "echo ", "chpasswd ", "{", "}", "\0"];
    let marks: Vec<_> = marks.into_iter().chain(shell).map(String::from).collect();
    let piece = prop_oneof![
        3 => prop::sample::select(words.chain(tokens()).collect::<Vec<_>>()),
        2 => prop::sample::select(marks),
    ];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn masking_twice_changes_nothing(text in fragments()) {
        let once = redact(&text);
        prop_assert_eq!(&redact(&once), &once);
    }

    /// No rule feeds on its own mask, which would end with the whole text masked.
    #[test]
    fn masking_settles(text in fragments()) {
        let masked = redact(&format!("start; {text}")).into_owned();
        prop_assert_ne!(masked, MASK);
    }
}

#[test]
fn what_never_settles_is_masked_whole() {
    assert_eq!(settle("a", |text| Some(format!("{text}a"))).as_deref(), Some(MASK));
    assert_eq!(settle("aaab", |text| Some(text.strip_prefix('a')?.into())).as_deref(), Some("b"));
}

#[test]
fn a_description_loses_only_its_secret() {
    let inputs = |secret: &str| {
        [
            json!({"title": "Access", "description": format!("The password is {secret} for now")}),
            json!({"command": "ls", "description": format!("Run with API_KEY={secret} set")}),
            json!({"name": "API_KEY", "note": format!("It was {secret} before")}),
        ]
    };
    for (input, wanted) in inputs(RANDOM).iter().zip(inputs(MASK)) {
        assert_eq!(redact(&input.to_string()), wanted.to_string());
    }
}

#[test]
fn json_is_masked_by_its_structure() {
    let inputs = |secret: &str| {
        [
            json!({"args": ["--password", secret, "--verbose", "ok"], "api_keys": [secret]}),
            json!({"env": [{"Name": "apiKey", "Value": secret}, {"name": "PORT", "value": "80"}]}),
            json!({"ParameterKey": "DbPassword", "ParameterValue": secret}),
            json!({"headers": [["X-Api-Key", secret], ["Accept", "text/html"]]}),
            json!({"selector": "input[type=password]", "value": secret}),
            json!({"element": "API key text box", "ref": "e4", "text": secret}),
            json!({"name": "/app/db", "type": "SecureString", "value": secret}),
            json!({"key": "region", "sensitive": true, "value": secret}),
            json!({"kind": "Secret", "stringData": {"url": secret}}),
            json!({"command": "mysql", "args": ["-u", "dev", format!("-p{secret}")]}),
            json!({"tool_name": "mcp__ops__put_secret", "tool_input": {"value": secret}}),
            json!({"SecretString": secret, "token_type": "refresh"}),
        ]
    };
    for (input, wanted) in inputs("abc12").iter().zip(inputs(MASK)) {
        assert_eq!(redact(&input.to_string()), wanted.to_string());
    }
    for (input, wanted) in inputs(RANDOM).iter().zip(inputs(MASK)) {
        assert_eq!(redact(&format!("{input:#}")), format!("{wanted:#}"));
    }
    let ordinary = json!({
        "file_path": "/app/token.rs", "content": "fn main() {}", "fields": ["password", "email"],
        "title": "Rotate the token", "text": "Soon", "key": "PROJ-1234",
    });
    assert_eq!(redact(&ordinary.to_string()), ordinary.to_string());
}

#[test]
fn what_an_older_version_half_masked_is_masked_whole() {
    let headers = ["-H 'Authorization: # §' a", "{'Authorization': #'token §'}"];
    for text in headers.into_iter().chain(["password: #\n  §"]) {
        let text = text.replace('#', MASK).replace('§', RANDOM);
        assert!(!redact(&text).contains(RANDOM), "{text}");
    }
}

#[test]
fn keys_are_masked_and_none_is_lost() {
    let mut value = json!({ &tokens()[0]: 1, &tokens()[1]: 2 });
    redact_json(&mut value);
    assert_eq!(value, json!({ MASK: 1, format!("{MASK} (2)"): 2 }));
}

#[test]
fn a_value_masked_in_one_field_is_masked_in_all() {
    let masked = |subject: &str, message: &str| {
        let (subject, message) = (Some(subject.into()), Some(message.into()));
        let mut denials = [Denial { subject, message, ..Denial::default() }];
        redact_denials(&mut denials);
        denials[0].message.as_deref().unwrap().to_owned()
    };
    assert_eq!(masked("PASSWORD=walrus go", "saw walrus."), format!("saw {MASK}."));
    assert_eq!(masked("PASSWORD=walrus go", "in walrus/a walruses"), "in walrus/a walruses");
    assert_eq!(masked("PGPASSWORD=postgres psql", "as postgres"), "as postgres");
    let header = format!("curl -H 'Authorization: Custom id={RANDOM}'");
    assert_eq!(masked(&header, &format!("saw id_{RANDOM}")), format!("saw id_{MASK}"));
    let cut = format!("saw {}… in {}", &RANDOM[..13], &RANDOM[..3]);
    assert_eq!(masked(&format!("TOKEN={RANDOM}"), &cut), format!("saw {MASK}… in Hn4"));
    let long = RANDOM.repeat(20);
    assert_eq!(masked(&format!("TOKEN={long}"), &format!("'{long}' no")), format!("'{MASK}' no"));
}

#[test]
fn a_value_in_a_file_runs_to_the_end_of_its_line() {
    let file = |secrets: [&str; 4]| {
        let [a, b, c, d] = secrets;
        let content = format!(
            "MAIL_PASSWORD={a}\r\nexport APP_SECRET={b} # new\n#OLD_TOKEN={c}\n  db.password={d}\n\
             PORT=80 81\nAPI_KEY=$KEY run\ntoken=get_token(user),\n"
        );
        json!({ "file_path": "/app/.env", "content": content })
    };
    let mut input = file(["the tall ship", "w(x)y&z;!", "a1|b2 c3", "x\"y z"]);
    redact_json(&mut input);
    assert_eq!(input, file([MASK; 4]));
}

#[test]
fn a_line_of_a_file_is_masked_whole_where_a_message_quotes_it() {
    let phrase = "amber tide ".repeat(15) + "wren";
    let input = json!({ "file_path": ".env", "content": format!("MNEMONIC={phrase}\n") });
    let message = format!("Found MNEMONIC={phrase} here, and:\nFTP_PASSWORD=old oak tree\nNo.");
    let mut denials = [Denial { message: Some(message.into()), ..Denial::default() }];
    denials[0].join(Call::new("Write", &input.to_string()).into());
    redact_denials(&mut denials);
    let masked = format!("Found MNEMONIC={MASK} here, and:\nFTP_PASSWORD={MASK}\nNo.");
    assert_eq!(denials[0].message.as_deref(), Some(&*masked));
}

#[test]
fn a_command_after_a_password_stays_readable_in_the_message_that_quotes_it() {
    let record = |secret: &str| {
        let command = format!("cd db\nPGPASSWORD={secret} psql -f wipe.sql");
        [Some(ArcStr::from(format!("Refused:\n{command}"))), Some(command.into())]
    };
    let [message, subject] = record("walrus7");
    let mut denials = [Denial { message, subject, ..Denial::default() }];
    redact_denials(&mut denials);
    assert_eq!([denials[0].message.clone(), denials[0].subject.clone()], record(MASK));
}

#[test]
fn a_generated_value_in_an_edit_of_an_env_file_needs_no_name() {
    let edit = |path: &str, secret: &str| json!({ "file_path": path, "old_string": secret });
    let short = &RANDOM[..12];
    for (path, shown) in [("/app/.env.local", MASK), ("/app/ids.txt", short)] {
        let mut input = edit(path, short);
        redact_json(&mut input);
        assert_eq!(input, edit(path, shown));
    }
}

#[test]
fn json_that_is_cut_or_goes_wrong_is_masked_by_its_structure() {
    for text in [
        r#"Sent {"value": "§", "name": "API_KEY", "note": "It is cu"#,
        r#"Sent {"value": "§", "sensitive": true, "no"#,
        r#"Sent {"key": "region", "sensitive": true, "value": "§"#,
        r#"Sent {"credentials": {"first": "§"}, other: 1} today"#,
    ] {
        assert_eq!(redact(&text.replace('§', "abc12")), text.replace('§', MASK));
    }
}

#[test]
fn base64_is_masked_over_all_its_lines() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let encoded = BASE64_STANDARD.encode(format!("A=1\nAPI_KEY={}\n", RANDOM.repeat(5)));
    let text = |lines: &str| format!("base64 -d > .env <<'END'\n{lines}\nEND");
    assert_eq!(redact(&text(&[&encoded[..76], &encoded[76..]].join("\n"))), text(MASK));
}
