"""A PreToolUse hook for the file tools. It refuses to change a lock file or an environment file."""

import json
import os
import sys

name = os.path.basename(json.load(sys.stdin)["tool_input"].get("file_path", ""))
if name.startswith(".env") or name.endswith((".lock", "-lock.json")):
    print(f"{name} is not to be edited", file=sys.stderr)
    sys.exit(2)
