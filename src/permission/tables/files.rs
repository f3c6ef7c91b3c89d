//! The programs whose operands the client holds against path rules and working directories.

use Role::{Copies, Edits, Filters, Lists, Reads, Searches, Sets};

/// What a program does with its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Reads,
    /// It reads them, or without any the current folder.
    Lists,
    /// The first is a pattern or script unless an option gives that, and it reads the rest.
    Filters,
    /// It filters them, or without any the current folder.
    Searches,
    Edits,
    /// It edits the first, and the rest are its content.
    Sets,
    /// It edits all of them, and reads all but the last.
    Copies,
}

type Names = &'static [&'static str];

#[rustfmt::skip]
const CMDLET_OPTIONS: Names = &[
    "-value", "-encoding", "-itemtype", "-type", "-filter", "-include", "-exclude", "-erroraction",
    "-inputobject", "-depth", "-totalcount", "-head", "-first", "-tail", "-last", "-readcount",
    "-delimiter",
];

/// Each row has programs, their role, and their options that take a value.
#[rustfmt::skip]
pub static FILE_PROGRAMS: &[(Names, Role, Names)] = &[
    (
        &["cd", "cat", "tac", "rev", "comm", "cmp", "hexdump", "wc", "file", "md5sum", "sha1sum",
          "sha256sum", "tsort"],
        Reads, &[],
    ),
    (&["ls", "find"], Lists, &[]),
    (&["head", "tail"], Reads, &["-n", "-c", "--lines", "--bytes"]),
    (
        &["grep", "egrep", "fgrep"], Filters,
        &["-e", "--regexp", "-f", "--file", "-A", "-B", "-C", "-m", "-d", "--include", "--exclude",
          "--exclude-dir"],
    ),
    (
        &["rg"], Searches,
        &["-e", "--regexp", "-f", "--file", "-A", "-B", "-C", "-m", "-g", "--glob", "-t", "--type",
          "-T", "-r", "--max-depth"],
    ),
    (&["sed"], Filters, &["-e", "--expression", "-f", "--file"]),
    (&["awk"], Filters, &["-f", "-F", "-v"]),
    (&["jq"], Filters, &["-f", "--indent"]),
    (&["stat"], Reads, &["--format"]),
    (&["sort"], Reads, &["-k", "-t", "-o", "-S", "-T"]),
    (&["cut", "paste", "column"], Reads, &["-d", "-f", "-c", "-b", "-s"]),
    (&["uniq", "fold", "expand", "unexpand", "fmt", "nl", "pr", "base64"], Reads, &["-w", "-t"]),
    (&["od", "strings"], Reads, &["-A", "-t", "-N", "-j", "-l", "-n"]),
    (&["diff"], Reads, &["-U", "-C", "-x", "-I", "--exclude"]),
    (&["rm", "rmdir", "tee"], Edits, &[]),
    (&["touch", "mkdir"], Edits, &["-m", "-d", "-t", "-r"]),
    (&["cp", "mv"], Copies, &[]),
    (&["get-content", "get-item", "set-location", "test-path"], Reads, CMDLET_OPTIONS),
    (&["get-childitem"], Lists, CMDLET_OPTIONS),
    (&["select-string"], Filters, &["-pattern", "-context"]),
    (&["remove-item"], Edits, CMDLET_OPTIONS),
    (
        &["set-content", "add-content", "clear-content", "out-file", "new-item"],
        Sets, CMDLET_OPTIONS,
    ),
    (&["copy-item", "move-item"], Copies, CMDLET_OPTIONS),
];
