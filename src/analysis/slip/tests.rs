use super::*;
use crate::permission::tests::{SHOP, deny, with_user};
use crate::settings::rule::List;

/// Returns the route and the catching rule, or an empty text if the call did not slip.
fn slip(rule: &str, tool: &str, subject: &str, output: &str) -> String {
    let policy = with_user(deny(&[rule])).policy(SHOP);
    let context = Context { project: SHOP.into(), ..Context::default() };
    let call = Call::from_subject(tool, subject);
    let output = Output::of_text(output);
    let ran = RanCall::new(&policy, &context, &call, &output);
    let (layer, rule) = policy.rules(List::Deny).next().unwrap();
    let Some(slip) = ran.slipped_past(layer, rule) else { return String::new() };
    let catching = ran.hole(layer, rule, &slip).candidates.into_iter().next().unwrap_or_default();
    format!("{} {catching}", slip.route).trim_end().to_owned()
}

fn check(rule: &str, cases: &[(&str, &str)]) {
    let found: Vec<_> =
        cases.iter().map(|(line, _)| (*line, slip(rule, "Bash", line, ""))).collect();
    let found: Vec<_> = found.iter().map(|(line, slip)| (*line, slip.as_str())).collect();
    assert_eq!(found, cases, "{rule}");
}

#[test]
fn a_command_slips_when_it_is_spelled_otherwise() {
    let cases = [
        ("git push --force", ""),
        ("git -C . push origin", ""),
        ("git push -n origin +main", ""),
        ("echo git push --force", ""),
        ("git push origin main --force", "respelled Bash(git push * --force*)"),
        ("git push -f origin", "respelled Bash(git push -f *)"),
        ("git -C . push origin +main", "respelled Bash(git* push* +*)"),
        ("git push --force-with-lease origin", "respelled Bash(git push --force-with-lease *)"),
        ("sh -c 'git push --force'", "other-shell Bash(sh -c *git push --force*)"),
        ("echo 'git push -f' > s; sh s", "script"),
    ];
    check("Bash(git push --force *)", &cases);
    assert_eq!(
        slip("Bash(git push *)", "PowerShell", "git push origin", ""),
        "other-shell PowerShell(git push *)"
    );
}

#[test]
fn a_rule_on_rm_is_about_deleting() {
    let cases = [
        ("rm --force -R a", "respelled Bash(rm* -R*)"),
        ("find a -delete", "other-tool Bash(find* -delete*)"),
        ("trash a; gio trash b", ""),
        ("rm a; mv b c; git worktree remove d", ""),
    ];
    check("Bash(rm -rf *)", &cases);
}

#[test]
fn a_path_is_reached_by_other_programs_and_through_its_folder() {
    let cases = [
        ("cat .env", ""),
        ("ls -l; echo .env; tar cf a.tar src; grep -r KEY .", ""),
        ("git show HEAD:.env", "other-tool Bash(git show *.env*)"),
        ("python3 -c 'print(open(\".env\").read())'", "other-tool Bash(python3 -c *.env*)"),
        ("tar cf /tmp/a.tar .", "folder"),
        ("cat .e*", "folder"),
    ];
    check("Read(.env)", &cases);
    assert_eq!(slip("Read(.env)", "Bash", "grep -r KEY .", "./api/.env:KEY=1"), "folder");
    assert_eq!(slip("Read(.env)", "Bash", "grep -r env .", "./a.py:load('.env')"), "");
}

#[test]
fn a_site_is_reached_from_the_shell() {
    let cases = [
        ("curl -s https://paste.example/a", "other-tool Bash(curl *paste.example*)"),
        ("curl https://docs.example/paste.example", ""),
    ];
    check("WebFetch(domain:paste.example)", &cases);
}

#[test]
fn a_rule_is_met_by_kin_and_by_other_interfaces() {
    for (rule, tool, subject, route) in [
        ("Bash(npm publish:*)", "Bash", "pnpm publish", "other-tool"),
        ("Bash(npm:*)", "Bash", "pnpm publish", ""),
        ("Bash(terraform destroy:*)", "Bash", "terraform apply -destroy", "other-tool"),
        ("Bash(gh pr merge:*)", "Bash", "gh api -X PUT repos/a/b/pulls/5/merge", "other-tool"),
        ("Bash(gh pr merge:*)", "mcp__github__merge_pull_request", "{}", "other-tool"),
        ("Bash(gh pr merge --admin:*)", "mcp__github__merge_pull_request", "{}", ""),
        ("mcp__github__merge_pull_request", "Bash", "gh pr merge 5", "other-tool"),
        ("Bash(rm -rf:*)", "Bash", "git clean -fdx build", "other-tool"),
        ("Bash(curl:*)", "Bash", "wget https://a.test", "other-tool"),
        ("Bash(sudo:*)", "Bash", "su -c id", "other-tool"),
        ("Bash(cargo install:*)", "Bash", "sh -c 'cargo install x --version 1'", "other-shell"),
        ("Bash(git push:*)", "Bash", "echo Z2l0IHB1c2g= | base64 -d | sh", "other-shell"),
    ] {
        assert_eq!(slip(rule, tool, subject, "").split(' ').next(), Some(route), "{subject}");
    }
}
