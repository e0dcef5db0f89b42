-- Incidents. An incident's id is the same in every store. Its figures are worked out from its members when it is read.

CREATE TABLE incidents (id TEXT PRIMARY KEY, root TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- It repeats what those figures need, so that no report is read for them.
CREATE TABLE members (
    incident TEXT NOT NULL,
    -- The connection's.
    id INTEGER NOT NULL,
    run INTEGER NOT NULL,
    -- `left` where a revision has taken it out again, which a fleet must hear of.
    part TEXT NOT NULL CHECK (part IN ('ended', 'affected', 'left')),
    confidence TEXT,
    player TEXT,
    machine TEXT NOT NULL,
    start REAL NOT NULL,
    present_until REAL NOT NULL,
    time REAL NOT NULL,
    server_build TEXT,
    client_build TEXT,
    message TEXT,
    change INTEGER NOT NULL,
    PRIMARY KEY (incident, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_connection ON members (id);
CREATE INDEX members_by_time ON members (incident, time) WHERE part != 'left';
CREATE INDEX members_by_change ON members (change);

CREATE TABLE incident_findings (id INTEGER PRIMARY KEY, incident TEXT NOT NULL, severity TEXT NOT NULL) STRICT;
CREATE INDEX findings_by_incident ON incident_findings (incident, severity);
