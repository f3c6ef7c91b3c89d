-- Format 1. docs/reference/ledger.md describes each table.

CREATE TABLE runs (
    run INTEGER PRIMARY KEY,
    time TEXT NOT NULL
);

CREATE TABLE denials (
    time TEXT, blocker TEXT NOT NULL, tool TEXT, subject TEXT, cause TEXT, reason TEXT,
    rule TEXT, rule_source TEXT, rule_file TEXT, rule_basis TEXT, hook TEXT, hook_event TEXT,
    aftermath TEXT, aftermath_subject TEXT, origin TEXT, project TEXT, cwd TEXT, branch TEXT,
    session_id TEXT, agent_id TEXT, agent_type TEXT, permission_mode TEXT, client_version TEXT,
    category TEXT, reason_code TEXT, basis TEXT NOT NULL, seen_in TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    file TEXT, line INTEGER, message TEXT,
    first_run INTEGER NOT NULL,
    shown_run INTEGER,
    was_workaround INTEGER NOT NULL,
    classifier INTEGER NOT NULL
);
CREATE INDEX denials_by_time ON denials (time);
CREATE INDEX denials_by_shown_run ON denials (shown_run, blocker);

CREATE TABLE known (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    first_run INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;

CREATE TABLE origins (
    origin TEXT PRIMARY KEY,
    last_activity TEXT,
    last_run INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE inputs (
    path TEXT PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    origins TEXT NOT NULL
) WITHOUT ROWID;
