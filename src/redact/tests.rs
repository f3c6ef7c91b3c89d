use proptest::prelude::*;
use serde_json::json;

use super::*;

/// Made up here, and put together at run time so that no scanner takes this file for a leak.
fn tokens() -> Vec<String> {
    let random = "Zq7Lm2Xw9Rt4Bv6Nc8Kd1Hf3Jg5Ps0YaEeUuIiOo";
    let prefixes = "sk-ant-api03- sk-proj- sk- sk_live_ rk_test_ whsec_ ghp_ ghs_ github_pat_ glpat- AIza ya29. GOCSPX- \
        xoxb-12- xapp-1- 123456789:AA npm_ pypi-Ag hf_ gsk_ dckr_pat_ hvs. shpat_ ATATT tskey-auth-";
    let mut tokens: Vec<String> =
        prefixes.split_whitespace().map(|prefix| format!("{prefix}{random}")).collect();
    tokens.push(format!("AKIA{}", random[..16].to_uppercase()));
    tokens.push(format!("SG.{random}.{random}"));
    tokens.push(format!("eyJ{random}.eyJ{random}.{random}"));
    tokens
}

/// The secrets are between `«` and `»`.
const SECRETS: &str = r#"
PGPASSWORD=«hunter2» psql -h db && ls
export DB_PASSWORD_PROD='«two words»'; make
AWS_SECRET_ACCESS_KEY=«/Zq7Lm2Xw9/Rt4+Bv6» aws s3 ls
STRIPE_KEY="«abc\"def»" GH_PAT=«abcdef» run
PIN_PASSWORD=«1234»
PASSWORD='«$ecret99»'
PASSWORD='«(x) y»' PASSWORD="«;x»" PASSWORD=«Summer[24]x»
echo ${API_TOKEN:-«fallback1»}
$env:API_KEY = "«abc def»"; $password = '«x»'
Connect-Thing -Password «hunter2» -Name db
ConvertTo-SecureString "«hunter2»" -AsPlainText
  password: «hunter»
client_secret: «abcdefgh»
password = «hunter2»
it said password: «hunter2» twice
{"apiKey": "«abc»", "user": "dev", "db": {"password":«123456»}}
os.environ["SERVICE_TOKEN"] = "«abc»"
<password>«hunter2»</password>
curl 'https://api.test/v1?access_token=«abc123»&page=2&key=«k1k2»&sig=«a%2Bb»'
Server=db;User Id=sa;Pwd=«hunter2»;Encrypt=true
curl -H "Authorization: Bearer «abc.def»" https://api.test
curl -H 'authorization: Basic «ZGV2OnB3»' -H 'X-Api-Key: «abcdef»' -H "PRIVATE-TOKEN: «abc123»"
curl -H "Cookie: «a=1; session=xyz»" https://api.test
send it with Bearer «a1b2c3d4e5f6»
tool --password «hunter2» --token=«abc» --api-key "«a b»" --verbose
mysql -u root -p«hunter2» app
mysqldump -h db -p'«a b»' app
curl -sS -u dev:«hunter2» https://api.test
curl --user "dev:«hunter2»" https://api.test
curl -u "dev:«two words»" https://api.test
sshpass -p «hunter2» ssh -p 22 host
git config --global user.password «hunter2»
machine api.test login dev password «hunter2»
echo «hunter2» | docker login -u dev --password-stdin
echo "«two words»" | sudo -S ls
gh auth login --with-token <<< «hunter2»
curl -b 'session=«abc123»' https://api.test
vault login -no-print «hunter2»
htpasswd -cb users dev «hunter2»
htpasswd -nb dev «hunter2» | tee users
zip -r -P «hunter2» a.zip a
ldapsearch -x -w «hunter2» -b dc=test
smbclient -U dev%«hunter2» //host/share
openssl enc -aes-256-cbc -k «hunter2»
{"name": "DB_PASSWORD", "value": "«hunter2»"}
docker login -u dev -p «hunter2» registry.test
mongosh -u dev -p «hunter2»; redis-cli -a «hunter2» ping; sqlcmd -U sa -P «hunter2»
aws configure set aws_secret_access_key «Zq7Lm2/Xw9»
npm config set //registry.test/:_authToken «abc123»
gh secret set DEPLOY --body "«abc»"
psql -c "ALTER USER dev WITH PASSWORD '«hunter2»'"
CREATE USER dev IDENTIFIED BY '«hunter2»';
psql postgres://dev:«p@ss»@db.test:5432/app redis://:«a/b»@cache.test
git clone https://«0123456789abcdef0123456789abcdef»@git.test/app
curl https://hooks.slack.com/services/«T0000/B0000/abcdefghijkl»
curl https://discord.com/api/webhooks/123/«abcdefghijklmnopqrst»
Bash(API_TOKEN=«abc123» make:*)
パスワードは PASSWORD=«ひみつ» です
"#;

const READABLE: &str = r#"
git show 3f786850e387550fdab836ed7e6dc881de23001b toolu_01A09q90qw90lq917835lq9
session 0b9d2f6e-7c1a-4e55-9a3b-2f1c8d7e6a50 in Asia/Tokyo
cat ~/.aws/credentials /run/secrets/db_password src/token.rs:12:3
git checkout task-add-a-very-long-branch-name-for-the-work risk-0123456789abcdefghijklmn
API_TOKEN=$API_TOKEN PASSWORD="${DB_PASSWORD}" SECRET=$(cat file) KEY_PASSWORD=%PW% make
curl -H "Authorization: Bearer $TOKEN" -u dev:$PASSWORD https://dev:${PW}@api.test
token: ${{ secrets.GITHUB_TOKEN }}
max_tokens=100 MAX_TOKEN=4096 TOKEN_LIMIT=high tokenizer=bert PASS=0 PWD=/tmp CACHE_KEY=v2 sort --key=2
PASSWORD_FILE=db.txt GOOGLE_APPLICATION_CREDENTIALS=/home/dev/key.json SSH_KEY=~/.ssh/id
over the token limit. Unexpected token: comma. Wrong password: try again
Bash(gh auth token:*) Read(./secrets/**) Bash(export TOKEN=*) Bash(mysql -p*) Bash(sshpass -p:*)
Bash(login --password *) Bash(curl -u *:*) Bash(TOKEN=:*) Bash(vault login --token:*) Read(**/*.key)
let token = next_token(); if token == other { Token::new(password: string) }
grep -r "password=" src; grep 'api_key:' -r . ; rg "x|token=" src
grep -l -- "-----BEGIN RSA PRIVATE KEY-----" *.pem
mysql -u root -p app; mkdir -p build; docker run -p 80:80 -u 1000:1000 web
docker login --password-stdin -u dev; psql --no-password app
git clone ssh://git@git.test:22/app https://registry.test:8080/@scope/name
arn:aws:secretsmanager:eu-west-1:1234:secret:app-Ab12Cd
echo "PASS: test_3 is fine"; git commit -m "auth: stop the retries"; PUB_KEY=abc prompt --pwd C:/work
"#;

fn cases() -> impl Iterator<Item = (String, String)> {
    SECRETS.trim_matches('\n').lines().map(|case| {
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
    for token in tokens() {
        for around in ["§", "echo '§' | tee", r#"{"content":"a\n§\n"}"#, "?q=a%3D§&b", "鍵は§です"]
        {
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
    let wrapped = |text| json!({ "content": format!("first\n{text}\nlast") }).to_string();
    assert_eq!(misses(cases().map(|(text, wanted)| (wrapped(text), wrapped(wanted)))), [""; 0]);
}

#[test]
fn what_is_no_secret_stays_readable() {
    assert_eq!(misses(READABLE.lines().map(|text| (text.to_owned(), text.to_owned()))), [""; 0]);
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
        "Do not try to bypass this ask-rule: it guards /home/dev/app/secret.md and the login page.",
    ] {
        let (secrets, shapes) = survey(text);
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
        .map(|word| word.replace(['«', '»'], ""));
    let marks = ["\\", "\\n", "\"", "'", "=", ": ", "\n", "日", "password", "token=", MASK]
        .map(String::from);
    let piece = prop_oneof![
        3 => prop::sample::select(words.chain(tokens()).collect::<Vec<_>>()),
        2 => prop::sample::select(marks.to_vec()),
    ];
    prop::collection::vec(piece, 0..16).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn masking_twice_changes_nothing(text in fragments()) {
        let once = redact(&text);
        prop_assert_eq!(&redact(&once), &once);
    }
}

#[test]
fn a_subject_in_json_is_masked_by_its_structure() {
    let input = json!({"args": ["--password", "one1", "--verbose", "ok"], "env": [{"name": "apiKey", "value": "two2"}], "api_keys": ["three3"]});
    let mut denials = [Denial { subject: Some(input.to_string().into()), ..Denial::default() }];
    redact_denials(&mut denials);
    let masked = json!({"args": ["--password", MASK, "--verbose", "ok"], "env": [{"name": "apiKey", "value": MASK}], "api_keys": [MASK]});
    assert_eq!(denials[0].subject.as_deref(), Some(&*masked.to_string()));
}
