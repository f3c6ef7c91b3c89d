use super::*;
use crate::call::Call;
use crate::path::Place;

fn analysis(tool: &str, subject: &str, cwd: &str) -> Analysis {
    Analysis::of(&Call::from_subject(tool, subject), &Place::new(Some(cwd), None))
}

/// Lists each touch that is more than a look. A tree ends in `/**`.
fn touches(analysis: &Analysis) -> String {
    let all = analysis.steps.iter().filter_map(Step::touch);
    Vec::from_iter(all.filter(|touch| touch.action != Action::Inspect).map(describe)).join(", ")
}

fn describe(Touch { action, target: Target { path, is_tree, only, .. }, .. }: &Touch) -> String {
    format!("{action:?} {path}{}{}", if *is_tree { "/**" } else { "" }, only.concat())
}

#[test]
fn targets_are_found_wherever_they_hide() {
    for (command, expected) in [
        ("cd lib && sudo rm -f ./a 2>/dev/null", "Delete /srv/lib/a"),
        ("(cd lib; touch a); mkdir b", "Create /srv/lib/a, Create /srv/b"),
        ("grep -m 1 key a | sort > b", "Search /srv/a, Write /srv/b"),
        ("sed -i.bak -e s/x/y/ a", "Write /srv/a"),
        ("perl -pi -e s/x/y/ a", "Write /srv/a"),
        ("env -C lib git -C x rm -r a", "Delete /srv/lib/x/a/**"),
        ("rm lib/{a,b}", "Delete /srv/lib/a, Delete /srv/lib/b"),
        ("cp a lib", "Read /srv/a, Write /srv/lib/a, Write /srv/lib"),
        ("tar czf o.tgz lib", "Read /srv/lib/**, Write /srv/o.tgz"),
        ("git show HEAD~2:lib/a", "Read /srv/lib/a"),
        ("git diff --stat --output=o", "Write /srv/o"),
        ("find lib -name a.o | xargs rm", "Delete /srv/lib/**a.o"),
        (r"find lib -exec cat {} \;", "Read /srv/lib/**"),
        ("bash -euc \"sh -c 'cat a'\"", "Read /srv/a"),
        ("echo 'rm a' > s; sh s", "Write /srv/s, Delete /srv/a"),
        ("ln -s a b; cat b", "Write /srv/b/a, Write /srv/b, Read /srv/a"),
        ("git apply <<'END'\n--- a/x\n+++ b/x\nEND", "Write /srv/x"),
        ("node -e \"require('fs').unlinkSync('a')\"", "Delete /srv/a"),
        ("perl -e 'open(my $f, \">\", \"a\"); unlink \"b\"'", "Write /srv/a, Delete /srv/b"),
        (
            "python3 - <<'END'\np = os.path.join('x', 'a')\ns = open(p).read()\nopen(p, 'w')\nEND",
            "Read /srv/x/a, Write /srv/x/a",
        ),
        (
            "python3 -c \"(Path('x') / 'a').unlink(); l.remove('b'); sp.run(['cat', 'c d'])\"",
            "Delete /srv/x/a, Read /srv/c d",
        ),
        ("curl -sS -H 'Accept: a/b.c' HTTPS://Docs.test:443/x/#top", "Fetch docs.test/x"),
        ("ls -l a; stat a; test -f a; wc -l a; echo rm a; rm $a; git clean -n; grep -l x a", ""),
    ] {
        assert_eq!(touches(&analysis("Bash", command, "/srv")), expected, "{command}");
    }
}

#[test]
fn windows_spellings_agree() {
    let file = Target { path: "/c/srv/out/a.txt".into(), ..Target::default() };
    for (tool, command) in [
        ("PowerShell", r"Remove-Item -LiteralPath .\Out\A.txt -Force -ErrorAction Stop"),
        ("PowerShell", r"[System.IO.File]::Delete('C:\SRV\out\A.txt')"),
        ("PowerShell", r"gci out -Filter *.txt | ri"),
        ("Bash", "rm /c/srv/Out/A.txt"),
        ("Bash", r#"cmd /c "del /f /q Out\A.txt""#),
    ] {
        let steps = analysis(tool, command, r"C:\srv").steps;
        let mut deleted =
            steps.iter().filter_map(Step::touch).filter(|one| one.action == Action::Delete);
        assert!(deleted.any(|touch| touch.target.covers(&file)), "{command}");
    }
}

#[test]
fn each_step_has_its_route_span_and_folder() {
    use Via::*;
    for (command, via) in [
        ("git push", &[][..]),
        ("timeout 9 npx git --no-pager push", &[Wrapper("timeout"), Launcher("npx"), GlobalOption]),
        ("{ eval git push; }", &[Group, Eval]),
        ("x=$(echo 'git push' | sh)", &[Substitution, Shell]),
        ("ruby -e 'system \"git push\"'", &[InlineCode, Shell]),
        ("find . -exec xargs git push +", &[FindExec, Xargs]),
    ] {
        assert_eq!(analysis("Bash", command, "/srv").steps.last().unwrap().via, via, "{command}");
    }
    let steps = analysis("Bash", "ls; sh -c 'cd lib; make'", "/srv").steps;
    let last = steps.last().unwrap();
    assert_eq!((last.span.clone(), &*last.cwd), (4..24, "/srv/lib"));
}

#[test]
fn risk_is_the_gravest_of_the_steps() {
    use Risk::*;
    for (commands, risk) in [
        (
            &["npm test", "git checkout -b x", "sed -n 1p a", "uv run pytest", "python a.py"][..],
            None,
        ),
        (&["git diff --output=/a", "tar xf a.tar -C /", "install a /bin/a"], Some(WritesAnywhere)),
        (
            &["git push origin +x", "find . -delete", "npm run db:reset", "nice rm a"],
            Some(Destroys),
        ),
        (&["sudo ls", "uv run python -c 1", "curl -O a.test", "PATH=. ls"], Some(RunsAnything)),
    ] {
        for command in commands {
            assert_eq!(analysis("Bash", command, "/srv").risk(), risk, "{command}");
        }
    }
}

#[test]
fn a_script_that_runs_itself_is_cut_off() {
    let analysis = analysis("Bash", "echo 'sh s; sh s; sh s' > s; sh s", "/srv");
    assert!((4..=2000).contains(&analysis.steps.len()));
}

proptest::proptest! {
    #[test]
    fn any_line_has_steps_within_it_and_commands_that_repeat_themselves(
        words in proptest::collection::vec(
            concat!(
                "git|push|rm|tar|find|-exec|xargs|sh|python|perl|cp|for f in|",
                r#"\$f|-[a-zé-]{0,3}|[a-cé/*.:=+{},'"`()\[\]|;>]{1,4}"#,
            ),
            0..10,
        ),
    ) {
        let line = words.join(" ");
        for tool in ["Bash", "PowerShell"] {
            for step in &analysis(tool, &line, "/srv").steps {
                assert!(line.get(step.span.clone()).is_some());
                if let Some(command) = NormalCommand::of(step) {
                    assert!(command.equals(&command) && !command.usual_spellings("a").is_empty());
                }
            }
        }
    }
}
