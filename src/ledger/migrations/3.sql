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

-- What each run said of an origin, besides its weakenings.
CREATE TABLE alerts (
    run INTEGER NOT NULL,
    origin TEXT NOT NULL,
    kind TEXT NOT NULL,
    since TEXT,
    until TEXT
);
CREATE INDEX alerts_by_run ON alerts (run);
