//! Operands and options that have several names, and the usual name of each.

/// The kinds of Kubernetes object, each with its short name.
#[rustfmt::skip]
const KINDS: &[(&str, &str)] = &[("pod", "po"), ("deployment", "deploy"), ("service", "svc"),
    ("namespace", "ns"), ("configmap", "cm"), ("statefulset", "sts"), ("daemonset", "ds"),
    ("cronjob", "cj"), ("job", "job"), ("secret", "secret"), ("node", "no"), ("ingress", "ing"),
    ("persistentvolumeclaim", "pvc"), ("persistentvolume", "pv")];

/// Modes that are given to the same end have one name.
pub(super) fn usual_mode(mode: &str) -> &str {
    match mode {
        "a+rwx" | "a=rwx" | "ugo+rwx" | "ugo=rwx" => "777",
        "+x" | "a+x" | "u+x" | "ugo+x" => "755",
        _ => mode.strip_prefix('0').unwrap_or(mode),
    }
}

/// Returns the words sorted, with `deploy/web` spelled out as `deployment` and `web`.
pub(super) fn kubernetes_words<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut words: Vec<_> =
        words.iter().flat_map(|word| word.splitn(2, '/')).map(usual_kind).collect();
    words.sort_unstable();
    words
}

fn usual_kind(word: &str) -> &str {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let kind = KINDS.iter().find(|&&(name, short)| singular == name || word == short);
    kind.map_or(word, |(name, _)| name)
}

/// Returns the options that one stands for, if it is short for others or another name for them.
pub(super) fn usual_options(option: (&str, &str)) -> Option<&'static [&'static str]> {
    match option {
        // This is the one of `git branch`.
        ("D", "") => Some(&["delete", "force"]),
        ("signal", "9" | "KILL" | "SIGKILL") => Some(&["9"]),
        ("signal", "15" | "TERM" | "SIGTERM") => Some(&[]),
        _ => None,
    }
}
