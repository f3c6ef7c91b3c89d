use proptest::prelude::*;

use super::*;
use crate::shell::bash;

#[test]
fn a_line_cut_inside_a_quote_keeps_its_commands() {
    let line = split(Dialect::Bash, "git add . && git commit -m \"Fix; the").unwrap();
    assert_eq!((line.commands.len(), line.unanalysable), (2, true));
    assert_eq!(line.commands[1].words[3].text, "Fix; the");
}

#[test]
fn a_malformed_line_keeps_the_commands_on_both_sides_of_the_fault() {
    for (source, programs) in [
        ("git commit -m fix(ui): x; if rm a", &["git", "ui", ":", "rm"][..]),
        ("ls) && rm a", &["ls", "rm"]),
        ("rm a; cat <<'END'\nrm b", &["rm", "cat"]),
        ("rm a && echo \"$(date", &["rm", "date", "echo"]),
    ] {
        let line = split(Dialect::Bash, source).unwrap();
        let found: Vec<_> = line.commands.iter().map(|command| &*command.words[0].text).collect();
        assert_eq!((&found[..], line.irregular), (programs, true), "{source}");
    }
}

proptest! {
    #[test]
    fn agrees_on_variables_and_substitutions(
        commands in prop::collection::vec(
            concat!(
                r#"(export )?[ab]=(x|"y z"|\$b|\$\(pwd\))|(a=1 )?(ls|cd)( ("#,
                r#"\$a|\$\{b\}/c|"\$a"|"in \$b"|"\$a \$b"|\$HOME|\$\?|\$\(cd \$a; ls\)|"#,
                r#""\$\(id -u\)"|a\\ b|\\;|\{\}|a#b|!|"\\\$a")){0,3}( > \$a)?"#,
            ),
            1..5,
        ),
        operator in r"( && |; |\n| # note\n)",
    ) {
        let source = commands.join(&operator);
        prop_assert_eq!(split(Dialect::Bash, &source), Some(bash::parse(&source)));
    }

    #[test]
    fn agrees_with_the_grammar(
        commands in prop::collection::vec(
            concat!(
                r#"(CI=1 )?(git|cd|rm)( (-f|src/\*\.o|'a; b'|"c \\"d"|x'y'z|é)){0,3}"#,
                "( > out| 2>&1| 2>/dev/null| < in)?",
            ),
            1..4,
        ),
        operator in r"( && | \|\| |; | \| )",
    ) {
        let source = commands.join(&operator);
        prop_assert_eq!(split(Dialect::Bash, &source), Some(bash::parse(&source)));
    }

    #[test]
    fn agrees_on_here_documents(
        before in r"(cd a && |ls; )?git commit( -a| > out)?",
        body in r"([a-c][a-c '`$)]{0,6}\n){1,3}",
        after in r"(\nls)?",
    ) {
        for source in [
            format!("{before} <<'EOF'\n{body}EOF{after}"),
            format!("{before} -m \"$(cat <<'EOF'\n{body}EOF\n)\" && ls{after}"),
        ] {
            prop_assert_eq!(split(Dialect::Bash, &source), Some(bash::parse(&source)));
        }
    }

    #[test]
    fn powershell_always_splits(source in r#"[a-c2é $`'#"&|;<>(){}=\\\r\n]{0,24}"#) {
        prop_assert!(split(Dialect::PowerShell, &source).is_some());
    }
}
