//! The usual words of a program's failure, for the errors that no other row knows.

use super::columns::*;

wordings! {
    None, None, StableWords => {
        "Failed to ", BuiltIn, Inferred, "Failed to start the sandbox helper";
        "Unable to ", BuiltIn, Inferred, "Unable to resize image";
        "Could not ", BuiltIn, Inferred, "Could not open the notebook";
        "Couldn't ", BuiltIn, Inferred, "Couldn't start the shell";
        "Cannot read propert", BuiltIn, Inferred,
            "Cannot read properties of undefined (reading 'length')";
        "Invalid ", BuiltIn, Inferred, "Invalid pages parameter: \"0\"";
        "Image ", Files, Inferred, "Image file is empty: /srv/a.png";
        "PDF ", Files, Inferred, "PDF file is password-protected.";
        "*Error: ", Files, Inferred, "RangeError: Maximum call stack size exceeded";
        "*is not a function", BuiltIn, Inferred, "a.map is not a function";
        "*is not an object", BuiltIn, Inferred,
            "undefined is not an object (evaluating 'a.length')";
        "* failed to ", BuiltIn, Inferred, "Sandbox failed to initialize";
        "* not found", BuiltIn, Inferred, "Git Bash not found";
        "* not installed", BuiltIn, Inferred, "ripgrep is not installed";
        "*o such file or directory", BuiltIn, Inferred, "/bin/zsh: No such file or directory";
        "* does not exist", BuiltIn, Inferred, "Notebook file does not exist.";
        "* no longer exists", BuiltIn, Inferred, "Path \"/srv/gone\" no longer exists";
        "* timed out", BuiltIn, Inferred, "The operation timed out.";
        "*operation was aborted", BuiltIn, Inferred, "The operation was aborted.";
        "* exceeds maximum", BuiltIn, Inferred, "Notebook content exceeds maximum allowed size";
    }
}
