-- Format 2: the record's new fields, counts of calls, posture, erasures, and what decides whether
-- an input is read again.

ALTER TABLE denials ADD COLUMN aftermath_how TEXT;
ALTER TABLE denials ADD COLUMN hook_basis TEXT;
ALTER TABLE denials ADD COLUMN repository TEXT;
-- Format 1 did not say, so its rows get the protection of first-hand ones.
ALTER TABLE denials ADD COLUMN first_hand INTEGER NOT NULL DEFAULT 1;
ALTER TABLE denials ADD COLUMN earlier_shown_run INTEGER;
ALTER TABLE denials ADD COLUMN evidence TEXT;
CREATE INDEX denials_without_session ON denials (file, line, time) WHERE session_id IS NULL;
CREATE INDEX denials_shown_twice ON denials (earlier_shown_run) WHERE earlier_shown_run IS NOT NULL;

ALTER TABLE runs ADD COLUMN revision TEXT;
ALTER TABLE runs ADD COLUMN origin_from TEXT;
ALTER TABLE runs ADD COLUMN needs_vacuum INTEGER NOT NULL DEFAULT 0;

ALTER TABLE origins ADD COLUMN last_change_run INTEGER;
UPDATE origins SET last_change_run = last_run;
ALTER TABLE origins ADD COLUMN last_upload TEXT;
ALTER TABLE origins ADD COLUMN client_versions TEXT NOT NULL DEFAULT '[]';
ALTER TABLE origins ADD COLUMN policy TEXT;
ALTER TABLE origins ADD COLUMN policy_time TEXT;
ALTER TABLE origins ADD COLUMN good_upload_run INTEGER;
ALTER TABLE origins ADD COLUMN good_upload_modified INTEGER;
ALTER TABLE origins ADD COLUMN successor TEXT;

ALTER TABLE inputs ADD COLUMN homes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE inputs ADD COLUMN settings INTEGER;
ALTER TABLE inputs ADD COLUMN context INTEGER;
ALTER TABLE inputs ADD COLUMN first_run INTEGER NOT NULL DEFAULT 0;

CREATE TABLE settings (
    settings INTEGER PRIMARY KEY,
    paths TEXT NOT NULL
);

CREATE TABLE sessions (
    session INTEGER PRIMARY KEY,
    origin TEXT, session_id TEXT, project TEXT, repository TEXT, permission_mode TEXT,
    client_version TEXT
);
CREATE INDEX sessions_by_id ON sessions (session_id);

-- The number of an erased tally is never used again, since `call_keys` may still hold it.
CREATE TABLE calls (
    tally INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL,
    time INTEGER,
    tool TEXT NOT NULL,
    count INTEGER NOT NULL,
    run INTEGER NOT NULL
);

CREATE TABLE call_keys (
    key INTEGER PRIMARY KEY,
    tally INTEGER NOT NULL
);

CREATE TABLE erasures (
    time TEXT NOT NULL,
    origin_digest INTEGER,
    before TEXT NOT NULL
);

CREATE TABLE erased_ids (
    digest INTEGER PRIMARY KEY
);
