-- Format 3: each machine's guards, and what got looser.

-- Machines with the same guards share a row.
CREATE TABLE guard_sets (
    digest INTEGER PRIMARY KEY,
    guards TEXT NOT NULL
);

-- The project is empty for what holds on the whole machine.
CREATE TABLE guards (
    origin TEXT NOT NULL,
    config TEXT NOT NULL,
    project TEXT NOT NULL,
    digest INTEGER NOT NULL,
    time TEXT NOT NULL,
    PRIMARY KEY (origin, config, project)
) WITHOUT ROWID;

CREATE TABLE weakenings (
    time TEXT NOT NULL,
    origin TEXT NOT NULL,
    project TEXT,
    kind TEXT NOT NULL,
    what TEXT NOT NULL,
    sentence TEXT NOT NULL,
    shown_run INTEGER
);
CREATE INDEX weakenings_by_shown_run ON weakenings (shown_run);

CREATE TABLE flagged_calls (
    time TEXT, tool TEXT NOT NULL, subject TEXT, outcome TEXT NOT NULL, decided_by TEXT,
    flags TEXT NOT NULL, took_ms INTEGER, permission_mode TEXT, origin TEXT, project TEXT,
    branch TEXT, session_id TEXT, agent_id TEXT,
    id TEXT NOT NULL UNIQUE,
    file TEXT NOT NULL, line INTEGER, severity TEXT NOT NULL, client_version TEXT,
    grounds TEXT NOT NULL,
    minimal INTEGER NOT NULL,
    first_run INTEGER NOT NULL
);

CREATE TABLE flags (
    id TEXT NOT NULL,
    flag TEXT NOT NULL,
    shown_run INTEGER,
    PRIMARY KEY (id, flag)
) WITHOUT ROWID;
CREATE INDEX flags_by_shown_run ON flags (shown_run);

CREATE TABLE flag_searches (
    origin TEXT PRIMARY KEY,
    searched TEXT,
    unsearched TEXT,
    calls_without_settings INTEGER NOT NULL
) WITHOUT ROWID;
-- Nothing that is stored was searched for flags, so every input is read again.
INSERT INTO flag_searches SELECT origin, NULL, coalesce(last_activity, ''), 0 FROM origins;
UPDATE inputs SET context = NULL;

-- What each run said of an origin, besides its weakenings.
CREATE TABLE alerts (
    run INTEGER NOT NULL,
    origin TEXT NOT NULL,
    kind TEXT NOT NULL,
    since TEXT,
    until TEXT,
    project TEXT,
    file TEXT,
    why TEXT
);
CREATE INDEX alerts_by_run ON alerts (run);
