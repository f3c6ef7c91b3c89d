#!/usr/bin/env python3
"""Measures the share of later shell prompts that the rules of `suggest` save.

    tests/bench/savings.py BINARY HOME...

A home's days with calls are cut in half, and the middle one counts as early. `suggest` holds its
rules against calls that `--until` leaves out, so it is given a copy without any later row.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

Row = dict[str, Any]
SHELLS = ("Bash", "PowerShell")


def run(binary: Path, scratch: Path, *args: str | Path) -> str:
    command = [binary, *args, "--timezone", "UTC"]
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def replay(binary: Path, scratch: Path, home: Path, *args: str | Path) -> list[Row]:
    rows = run(binary, scratch, "simulate", "--all", "--format", "jsonl", home, *args)
    return [row for row in map(json.loads, rows.split("\n")[:-1]) if row["time"]]


def is_later(line: bytes, last_day: str) -> bool:
    try:
        return str(json.loads(line)["timestamp"])[:10] > last_day
    except (ValueError, KeyError, TypeError):
        return False


def copy_early_days(home: Path, copy: Path, last_day: str) -> None:
    for file in filter(Path.is_file, home.rglob("*")):
        lines = file.read_bytes().splitlines(keepends=True)
        if file.suffix == ".jsonl":
            lines = [line for line in lines if not is_later(line, last_day)]
        target = copy / file.relative_to(home)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(b"".join(lines))


def measure(binary: Path, scratch: Path, home: Path) -> None:
    calls = replay(binary, scratch, home)
    days = sorted({call["time"][:10] for call in calls})
    if not days:
        print(f"{home.name}: no calls")
        return
    last_day = days[(len(days) - 1) // 2]
    early, settings = scratch / "early", scratch / "suggested.json"
    copy_early_days(home, early, last_day)
    found = json.loads(run(binary, scratch, "suggest", "--until", last_day, "--format", "json", early))
    settings.write_text(json.dumps(found.get("settings") or {}))

    # A file given with `--settings` holds before the change too, so it takes a second replay.
    with_rules = replay(binary, scratch, home, "--settings", settings)
    after = {(call["file"], call["line"], call["id"]): call for call in with_rules}
    prompts = [
        after[call["file"], call["line"], call["id"]]
        for call in calls
        if call["tool"] in SHELLS and call["before"] == "ask" and call["time"][:10] > last_day
    ]
    causes = Counter(call["cause"] for call in prompts if call["before"] != "allow")
    saved = len(prompts) - sum(causes.values())
    share = f" ({saved / len(prompts):.0%})" if prompts else ""
    print(f"{home.name}: saves {saved} of {len(prompts)} shell prompts after {last_day}{share}")
    print("  rules:", ", ".join(row["rule"] for row in found.get("rules", [])) or "none")
    print("  left:", ", ".join(f"{count} {why}" for why, count in causes.most_common()) or "none")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for home in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(sys.argv[1]).resolve(), Path(scratch), Path(home).resolve())


if __name__ == "__main__":
    main()
