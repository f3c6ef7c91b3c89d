//! Texts that end a call without anybody refusing it.

use super::columns::*;

wordings! {
    None, None, Sentence => {
        "Exit code ", Any, Recorded("2.0.65", "2.1.358"), "Exit code 1";
        "[Request interrupted", Any, Recorded("1.0.98", "2.0.65"),
            "[Request interrupted by user for tool use]";
        "[Tool call ", Any, Recorded("2.1.358", "2.1.358"),
            "[Tool call skipped: your task was stopped before this call ran.";
        "The user doesn't want to take this action right now", Any, Recorded("1.0.98", "2.1.136"),
            "The user doesn't want to take this action right now.";
        "[Tool result missing", Any, Inferred, "[Tool result missing due to internal error]";
        "Interrupted by user", Any, Inferred, "Interrupted by user";
        "Cancelled: ", Any, Published, "Cancelled: parallel tool call Bash(make) errored";
        "Sibling tool call errored", Any, Published, "Sibling tool call errored";
        "InputValidationError", Any, Recorded("1.0.98", "2.1.358"),
            "InputValidationError: Bash failed due to the following issues:";
        "Command failed", Shell, Published, "Command failed: cygpath -u 'D:\\tmp'";
        "Command timed out", Shell, Recorded("1.0.98", "1.0.98"), "Command timed out after 0.5s";
        "Command was aborted", Shell, Inferred, "Command was aborted before completion";
        "Command killed: ", Shell, Documented, "Command killed: its output file was replaced";
        "Command output was lost", Shell, Documented,
            "Command output was lost: the temp filesystem at /tmp is full";
        "The command was not started", Shell, Documented,
            "The command was not started: this computer's disk is full";
        "This call was not run. Claude Code could not confirm", Shell, Documented,
            "This call was not run. Claude Code could not confirm that the shell is back";
        "task output swap refused", Shell, Documented,
            "task output swap refused (not a regular file): /tmp/a.output";
        "Disk full: ", Shell, Documented,
            "Disk full: a test write beside this command's output file";
        "Disk quota used up", Shell, Documented,
            "Disk quota used up: a test write beside this command's output";
        "Nearly out of inodes", Shell, Documented,
            "Nearly out of inodes: this computer's volume holding /tmp";
        "Your disk quota is full", Shell, Documented,
            "Your disk quota is full on the filesystem with Claude Code's temp";
        "The filesystem with Claude Code's temp", Shell, Documented,
            "The filesystem with Claude Code's temp directory /tmp, or your disk quota on it, is \
             full";
        "Working directory ", Shell, Published, "Working directory \"/srv/gone\" no longer exists.";
        "No suitable shell found", Shell, Reported,
            "No suitable shell found. Claude CLI requires a Posix shell";
        "Shell command execution error", Shell, Inferred,
            "Shell command execution error: the shell exited";
        "Failed to create shell snapshot", Shell, Reported,
            "Failed to create shell snapshot: zsh:5: permission denied";
        "bwrap: ", Shell, Reported, "bwrap: Can't create file at /srv/.mcp.json: Permission denied";
        "spawn ", BuiltIn, Inferred, "spawn /bin/zsh ENOENT";
        "Executable not found in", BuiltIn, Reported, "Executable not found in $PATH: \"bash\"";
        "Claude Code on Windows requires", Shell, Reported,
            "Claude Code on Windows requires git-bash";
        "git is not installed", BuiltIn, Documented, "git is not installed on this Mac.";
        "File does not exist", Files, Recorded("1.0.98", "2.1.358"), "File does not exist.";
        "File has not been read", Files, Recorded("1.0.98", "2.1.358"),
            "File has not been read yet.";
        "File has been ", Files, Published,
            "File has been modified since read, either by the user or by a linter.";
        "File content (", Files, Published,
            "File content (300KB) exceeds maximum allowed size (256KB).";
        "File is a Jupyter Notebook", Files, Inferred,
            "File is a Jupyter Notebook. Use the NotebookEdit to edit this file.";
        "File is too large", Files, Documented,
            "File is too large to read as an image (the limit is 128MB): /a.png.";
        "File is not valid UTF-8", Files, Documented,
            "File is not valid UTF-8. It may use a legacy encoding";
        "Cannot read this as an image", Files, Documented,
            "Cannot read this as an image: /a.png is a pipe or a device";
        "Path does not exist", Files, Published, "Path does not exist: /srv/gone";
        "Path contains null bytes", Files, Documented, "Path contains null bytes";
        "~ ~ cannot contain null bytes", Files, Documented,
            "Edit file_path cannot contain null bytes (\\0).";
        "Directory does not exist", Files, Inferred, "Directory does not exist: /srv/gone";
        "String to replace not found", Files, Recorded("1.0.98", "2.1.358"),
            "String to replace not found in file.";
        "Found ~ matches", Files, Published,
            "Found 3 matches of the string to replace, but replace_all is false.";
        "No changes to make", Files, Published,
            "No changes to make: old_string and new_string are exactly the same.";
        "Cannot create new file", Files, Inferred, "Cannot create new file - file already exists.";
        "This tool cannot read", Files, Recorded("1.0.98", "2.1.358"),
            "This tool cannot read binary files.";
        "this write left the memory index", Files, Documented,
            "this write left the memory index at MEMORY.md at 230 lines";
        "Search failed", Files, Published, "Search failed — ripgrep rejected the pattern";
        "The search failed", Files, Documented,
            "The search failed, so this is not a \"no matches\" result";
        "Ripgrep search timed out", Files, Inferred, "Ripgrep search timed out after 20 seconds.";
        "pdftoppm ", Files, Reported, "pdftoppm is not installed. Install poppler-utils";
        "Unable to verify if domain", Fetch, Documented,
            "Unable to verify if domain example.org is safe to fetch.";
        "The safety check for domain", Fetch, Documented,
            "The safety check for domain example.org is rate-limited";
    }
}
