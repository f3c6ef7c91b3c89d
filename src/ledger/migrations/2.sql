-- Format 2: the record's new fields, and what decides whether an input is read again.

ALTER TABLE denials ADD COLUMN aftermath_how TEXT;
ALTER TABLE denials ADD COLUMN hook_basis TEXT;
ALTER TABLE denials ADD COLUMN repository TEXT;
-- Format 1 did not say, so its rows get the protection of first-hand ones.
ALTER TABLE denials ADD COLUMN first_hand INTEGER NOT NULL DEFAULT 1;
CREATE INDEX denials_without_session ON denials (file, line, time) WHERE session_id IS NULL;

ALTER TABLE runs ADD COLUMN revision TEXT;
ALTER TABLE runs ADD COLUMN origin_from TEXT;
ALTER TABLE runs ADD COLUMN needs_vacuum INTEGER NOT NULL DEFAULT 0;

ALTER TABLE origins ADD COLUMN last_change_run INTEGER;
UPDATE origins SET last_change_run = last_run;

ALTER TABLE inputs ADD COLUMN homes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE inputs ADD COLUMN settings INTEGER;
ALTER TABLE inputs ADD COLUMN context INTEGER;

CREATE TABLE settings (
    settings INTEGER PRIMARY KEY,
    paths TEXT NOT NULL
);
