//! Containers, clusters, and the clients of cloud services.

use super::columns::*;

const NAMESPACE: Flag = value(&["--namespace", "-n"], Plain);
const FILE: Flag = value(&["--filename", "-f"], Plain);
/// What follows it runs in a container, on other files than this machine's.
const IN_CONTAINER: Program = program(&["run"], Words).runs_anything();
const EXEC: Program = program(&["exec"], Words).runs_anything();
const REMOVE: Program = program(&["rm", "remove"], Words).destroys();

#[rustfmt::skip]
const COMPOSE: Program = program(&["compose"], Words).optional().subcommands(&[
    program(&["down"], Words).destroys().options(&[flag(&["--volumes", "-v"], Plain)]),
    program(&["up"], Words).options(&[flag(&["--detach", "-d"], Plain)]),
    program(&["ps"], Report),
    IN_CONTAINER.enters_container(),
    EXEC.enters_container(),
]).options(&[value(&["--file", "-f"], Cosmetic), value(&["--project-name", "-p"], Plain),
    value(&["--project-directory"], Folder), value(&["--profile"], Plain)]);

#[rustfmt::skip]
pub(crate) static ROWS: &[Program] = &[
    program(&["docker", "podman", "nerdctl"], Words).family("docker").anywhere().subcommands(&[
        COMPOSE,
        IN_CONTAINER,
        EXEC.enters_container(),
        program(&["ps"], Report),
        program(&["images"], Report),
        program(&["container"], Words).optional(),
        REMOVE,
        program(&["image"], Words).subcommands(&[REMOVE]).name_words(0),
        program(&["network"], Words).subcommands(&[REMOVE]).name_words(0),
        program(&["volume"], Words).subcommands(&[REMOVE]).name_words(0),
        program(&["build"], Words).options(&[value(&["--tag", "-t"], Plain),
            value(&["--file", "-f"], Plain), value(&["--output", "-o"], File(Write))]),
    ]).options(&[value(&["--context"], Plain), value(&["--host", "-H"], Plain),
        value(&["--config", "--log-level"], Cosmetic), flag(&["--all", "-a"], Plain)])
        .stems(&[lookup(&[&["ps", "images", "logs"]]),
            lookup(&[&["compose"], &["ps", "logs"]])]),
    Program { names: &["docker-compose", "podman-compose"], ..COMPOSE }.family("docker"),
    program(&["kubectl", "oc"], Words).family("kubectl").known_as(&["kubernetes", "k8s"])
        .ignores_project_code()
        .anywhere().subcommands(&[
        IN_CONTAINER,
        EXEC,
        program(&["delete"], Words).destroys().options(&[FILE]),
        program(&["apply"], Words).destroys()
            .options(&[FILE, value(&["--kustomize", "-k"], Plain)]),
    ]).valued(&["--context", "--kubeconfig", "--cluster", "--as", "-c", "--container"])
        .options(&[NAMESPACE, value(&["--selector", "-l"], Plain),
            value(&["--output", "-o"], Cosmetic), flag(&["--all-namespaces", "-A"], Plain),
            flag(&["--validate"], SkipsChecks)]),
    program(&["helm"], Words).anywhere().subcommands(&[
        program(&["uninstall", "delete", "del", "un"], Words).destroys(),
        program(&["list", "ls"], Report),
    ]).valued(&["--kube-context", "--kubeconfig", "--set", "--version"])
        .options(&[NAMESPACE, value(&["--values", "-f"], Plain)]),
    program(&["terraform", "tofu", "terragrunt"], Words).family("terraform").name_words(1)
        .syntax(Syntax::SingleDash).valued(&["-var", "-var-file", "-target"])
        .options(&[value(&["-chdir"], Folder), value(&["-out"], File(Write)),
            flag(&["-input"], Cosmetic)]),
    program(&["pulumi"], Words).name_words(1).subcommands(&[
        program(&["up", "update"], Words),
        program(&["destroy", "down"], Words).destroys(),
    ]).options(&[value(&["--cwd", "-C"], Folder), value(&["--stack", "-s"], Plain)]),
    program(&["aws", "gcloud", "az", "doctl"], Words).anywhere().ignores_project_code().name_words(2)
        .valued(&["--profile", "--region", "--project", "--zone", "--subscription",
            "--endpoint-url", "--bucket", "--key", "--body"])
        .options(&[value(&["--output", "-o", "--format", "--query"], Cosmetic),
            value(&["--resource-group", "-g"], Plain), value(&["--name", "-n"], Plain),
            flag(&["--no-cli-pager"], Cosmetic)]),
    program(&["fly", "flyctl"], Words).family("fly").name_words(1)
        .options(&[value(&["--app", "-a"], Plain)]),
    program(&["vercel", "vc"], Words).family("vercel").name_words(1)
        .options(&[value(&["--cwd"], Folder)]),
    program(&["serverless", "sls"], Words).family("serverless").name_words(1)
        .options(&[value(&["--stage", "-s"], Plain)]),
    program(&["wrangler", "netlify", "firebase", "heroku", "supabase", "cdk", "sam", "railway",
        "gsutil"], Words).name_words(1)
        .options(&[value(&["--cwd"], Folder), value(&["--env", "-e"], Plain),
            value(&["--app", "-a"], Plain)]),
    program(&["pass", "gopass", "vault", "bw"], Words).shows_secrets(),
    program(&["ansible-playbook", "ansible"], Words).runs_anything()
        .options(&[flag(&["--check", "-C", "--syntax-check"], DryRun),
            value(&["--inventory", "-i"], Plain)]),
];
