-- Times are seconds since the Unix epoch. Ids are never used twice, since the recorder's files name them.

-- One start of the program. `key` tells it from every other in a fleet, even where a folder was copied.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    node TEXT NOT NULL,
    build TEXT
) STRICT;

CREATE TABLE connections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    first_frame INTEGER NOT NULL,
    start REAL NOT NULL,
    -- When it ended, or was last seen.
    time REAL NOT NULL,
    -- How far the capture had got when the verdict was given.
    judged REAL NOT NULL,
    -- By the clock on the wall, which an imported capture's times are not.
    saved REAL NOT NULL,
    watch TEXT NOT NULL CHECK (watch IN ('live', 'over', 'interrupted')),
    cause TEXT NOT NULL,
    is_bad INTEGER NOT NULL,
    -- Its rows in `connection_words`, as a JSON array.
    words TEXT NOT NULL,
    -- Rises with each revision that a fleet must hear of.
    change INTEGER
) STRICT;
CREATE INDEX connections_by_time ON connections (time);
CREATE INDEX connections_by_cause ON connections (cause, is_bad, time);
CREATE INDEX bad_connections ON connections (time) WHERE is_bad;
CREATE INDEX live_connections ON connections (id) WHERE watch = 'live';
CREATE INDEX connections_by_change ON connections (change) WHERE change IS NOT NULL;

-- As in the JSON report. They lie apart, so that a search reads none of them.
CREATE TABLE reports (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;

-- It repeats what a search narrows by, so that a search reads no row that it does not find.
CREATE TABLE connection_words (
    word TEXT NOT NULL,
    time REAL NOT NULL,
    id INTEGER NOT NULL,
    cause TEXT NOT NULL,
    is_bad INTEGER NOT NULL,
    PRIMARY KEY (word, time, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX words_by_cause ON connection_words (word, cause, is_bad, time);
CREATE INDEX bad_words ON connection_words (word, time) WHERE is_bad;

CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    -- When it was first raised.
    time REAL NOT NULL,
    saved REAL NOT NULL,
    words TEXT NOT NULL,
    change INTEGER NOT NULL,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX findings_by_time ON findings (time);
CREATE INDEX findings_by_change ON findings (change);

CREATE TABLE finding_words (
    word TEXT NOT NULL,
    time REAL NOT NULL,
    id INTEGER NOT NULL,
    PRIMARY KEY (word, time, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE touches (
    connection INTEGER NOT NULL,
    finding INTEGER NOT NULL,
    PRIMARY KEY (connection, finding)
) STRICT, WITHOUT ROWID;

-- All connections together, by the minute and by the hour. `players` is a peak, and the rest are sums.
CREATE TABLE series (
    width INTEGER NOT NULL,
    start INTEGER NOT NULL,
    players INTEGER NOT NULL DEFAULT 0,
    drops INTEGER NOT NULL DEFAULT 0,
    client_bytes INTEGER NOT NULL DEFAULT 0,
    server_bytes INTEGER NOT NULL DEFAULT 0,
    resends INTEGER NOT NULL DEFAULT 0,
    lost INTEGER NOT NULL DEFAULT 0,
    client_trip_micros INTEGER NOT NULL DEFAULT 0,
    server_trip_micros INTEGER NOT NULL DEFAULT 0,
    client_trips INTEGER NOT NULL DEFAULT 0,
    server_trips INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (width, start)
) STRICT, WITHOUT ROWID;

CREATE TABLE changes (last INTEGER NOT NULL) STRICT;
INSERT INTO changes VALUES (0);

-- The last change that each table of each fleet has acknowledged.
CREATE TABLE exports (target TEXT PRIMARY KEY, change INTEGER NOT NULL) STRICT;
