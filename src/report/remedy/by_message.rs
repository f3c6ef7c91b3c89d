//! The advice for blockers whose messages tell of very different faults.
//!
//! The first row with a phrase that the message holds decides. The last row has none, and claims
//! nothing about the fault.

use crate::denial::Denial;

/// Phrases in lower case, and the advice.
type Rows = &'static [(&'static [&'static str], &'static str)];

pub(super) fn advice(rows: Rows, denial: &Denial) -> &'static str {
    let texts = [&denial.reason, &denial.message].into_iter().flatten();
    let message: String = texts.map(|text| text.to_lowercase()).collect();
    let row =
        rows.iter().find(|(phrases, _)| phrases.iter().any(|phrase| message.contains(phrase)));
    row.or(rows.last()).map_or("", |(_, advice)| advice)
}

pub(super) const NO_VERDICT: Rows = &[
    (
        &["n't retry", "not retry", "won't help", "not a transient", "auto mode is unavailable"],
        "The classifier does not judge this call, and the client says that this will not pass. \
         Switch to a permission mode that asks you, or add a narrow allow rule.",
    ),
    (
        &["too long", "context window"],
        "The conversation is too long for the classifier. Run /compact, or start a new session.",
    ),
    (
        &["earlier conversation", "safeguard"],
        "Something earlier in the conversation stopped the check. Start a new session, or leave \
         auto mode.",
    ),
    (
        &["temporarily", "transient", "action again", "once more"],
        "The classifier failed for a moment, and did not judge the call. Try again, or leave auto \
         mode.",
    ),
    (
        &[],
        "The classifier did not judge the call. Switch to a permission mode that asks you, or add \
         a narrow allow rule.",
    ),
];

pub(super) const SANDBOX: Rows = &[
    (
        &[
            "x509",
            "osstatus",
            "trustd",
            "certificate verif",
            "verify certificate",
            "ssl certificate",
        ],
        "The program could not check a TLS certificate inside the sandbox, which no list of hosts \
         mends. If you trust the program, add it to sandbox.excludedCommands.",
    ),
    (
        &["on the deny list"],
        "The host is in sandbox.network.deniedDomains. If the access is wanted, take it out there.",
    ),
    (
        &["(user denied)"],
        "The request for this host was declined, or nobody could answer it. If the access is \
         wanted, add the host to sandbox.network.allowedDomains.",
    ),
    (
        &["egress_blocked", "x-proxy-error", "host not in allowlist"],
        "A network proxy refused the host. If the access is wanted, ask whoever keeps its list, or \
         change the network access of the cloud environment.",
    ),
    (
        &["network-outbound /", "unix socket"],
        "If the access is wanted, add the socket to sandbox.network.allowUnixSockets.",
    ),
    (
        &["network-bind", "network-inbound"],
        "If the command should listen on a local port, set sandbox.network.allowLocalBinding.",
    ),
    (
        &["network-outbound", "network allowlist"],
        "If the access is wanted, add the host to sandbox.network.allowedDomains.",
    ),
    (
        &["file-write", "read-only file system"],
        "If the write is wanted, add the path to sandbox.filesystem.allowWrite.",
    ),
    (&["file-read"], "If the read is wanted, add the path to sandbox.filesystem.allowRead."),
    (
        &["mach-lookup"],
        "If the access is wanted, add the service to sandbox.network.allowMachLookup.",
    ),
    (
        &[],
        "The record does not say what was refused. If the program has to run outside the sandbox, \
         add it to sandbox.excludedCommands.",
    ),
];

pub(super) const SAFETY_CHECK: Rows = &[
    (
        &["is isolated in", "is now isolated in", "hasn't isolated"],
        "The session has to keep to its own worktree. Work on the copy there, or run the command \
         yourself in the main checkout.",
    ),
    (
        &["settings files are blocked"],
        "The agent may not write settings while writes outside the working directories are \
         blocked. Edit the file yourself.",
    ),
    (
        &["sandbox is required"],
        "The sandbox is required and is not working. Mend what the message names; /sandbox shows \
         its state.",
    ),
    (
        &["symbolic link", "symlink", "where it leads", "network-shaped", "network share"],
        "The client cannot tell where the path leads. Give the file's own local path, without links.",
    ),
    (
        &["unable to fetch", "cannot fetch", "to be fetched", "this site is", "this domain"],
        "The tool does not open this site, and no allow rule changes that. Save the page to a file, \
         or paste it in.",
    ),
    (
        &["disable-model-invocation"],
        "Only a person may start this skill. Run it yourself, or take disable-model-invocation out \
         of its file.",
    ),
    (&[], "No rule lifts a built-in check. If the call is wanted, make it yourself."),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_fits_the_message() {
        for (rows, message, expected) in [
            (NO_VERDICT, "A hard failure, not a transient one. Don't retry it.", "will not pass"),
            (NO_VERDICT, "m1 is temporarily unavailable. Try this action again.", "Try again"),
            (NO_VERDICT, "The conversation is too long; issue it again.", "/compact"),
            (NO_VERDICT, "It gave no verdict (it skipped this action)", "Switch to"),
            (
                SANDBOX,
                "tls: failed to verify certificate\ndeny(1) mach-lookup a",
                "excludedCommands",
            ),
            (
                SANDBOX,
                "deny network-outbound a.org:443 (host is on the deny list)",
                "deniedDomains",
            ),
            (SANDBOX, "deny network-outbound a.org:443 (not on the allow list)", "allowedDomains"),
            (SANDBOX, "deny(1) network-outbound /var/run/docker.sock", "allowUnixSockets"),
            (SANDBOX, "deny(1) file-write-create /srv/a", "allowWrite"),
            (SAFETY_CHECK, "This agent is isolated in the worktree /w", "own worktree"),
            (SAFETY_CHECK, "Cannot read '/dev/zero'", "No rule lifts"),
        ] {
            let denial = Denial { message: Some(message.into()), ..Denial::default() };
            assert!(advice(rows, &denial).contains(expected), "{message}");
        }
    }
}
