//! The fleet's tables, and how their rows are drawn from the local store.
//!
//! A row's key and partition never change. So a row that is sent twice, or revised, is one row under `FINAL`.

pub(super) struct Table {
    pub name: &'static str,
    /// Each column's name, its type, and its value in SQLite.
    columns: &'static [(&'static str, &'static str, &'static str)],
    local: &'static str,
    /// When it began.
    partition: &'static str,
    key: &'static str,
}

/// Members go first, so that a viewer does not take a new run for one that sends none.
pub(super) const ALL: [Table; 3] = [MEMBERS, VERDICTS, FINDINGS];

pub(super) const VERDICTS: Table = Table {
    name: "dropscope_verdicts",
    columns: &[
        ("start", "DateTime", "CAST(start AS INTEGER)"),
        ("client", "String", "json ->> '$.client'"),
        ("server", "String", "json ->> '$.server'"),
        (
            "player",
            "String",
            "coalesce(json ->> '$.player',
                (SELECT value ->> 'value' FROM json_each(own.json, '$.facts') WHERE value ->> 'name' = 'username'))",
        ),
        ("client_build", "String", "json ->> '$.to_server.build'"),
        ("stack", "String", "json ->> '$.stack'"),
        ("cause", "String", "cause"),
        ("ended_by", "String", "json ->> '$.end.by'"),
        ("confidence", "String", "json ->> '$.end.confidence'"),
        ("severity", "String", "json ->> '$.end.severity'"),
        ("message", "String", "json ->> '$.end.message'"),
        ("summary", "String", "json ->> '$.end.summary'"),
        ("advice", "String", "json ->> '$.end.advice'"),
    ],
    local: "(SELECT * FROM connections JOIN reports USING (id))",
    partition: "start",
    key: "run, id",
};

pub(super) const FINDINGS: Table = Table {
    name: "dropscope_findings",
    columns: &[
        ("client", "String", "json ->> '$.client'"),
        ("rule", "String", "json ->> '$.rule'"),
        ("severity", "String", "json ->> '$.severity'"),
        ("message", "String", "json ->> '$.message'"),
        ("occurrences", "UInt64", "json ->> '$.count'"),
        ("summary", "String", "json ->> '$.summary'"),
        ("advice", "String", "json ->> '$.advice'"),
    ],
    local: "findings",
    partition: "time",
    key: "run, id",
};

/// A row for each connection of each incident.
pub(super) const MEMBERS: Table = Table {
    name: "dropscope_members",
    columns: &[
        ("incident", "String", "incident"),
        ("root", "String", "(SELECT root FROM incidents WHERE incidents.id = incident)"),
        ("part", "String", "part"),
        (
            "severity",
            "String",
            "iif(part = 'ended', (SELECT coalesce(json ->> '$.end.severity', 'warning') FROM reports WHERE id = own.id),
                iif(EXISTS (SELECT 1 FROM incident_findings WHERE incident = own.incident AND severity = 'error'),
                    'error', 'warning'))",
        ),
        ("start", "DateTime", "CAST(start AS INTEGER)"),
        ("player", "String", "player"),
        ("machine", "String", "machine"),
        ("client_build", "String", "client_build"),
        ("cause", "String", "(SELECT cause FROM connections WHERE id = own.id)"),
        (
            "message",
            "String",
            "(SELECT coalesce(own.message, root ->> '$.message') FROM incidents WHERE incidents.id = incident)",
        ),
    ],
    local: "members",
    partition: "start",
    key: "run, id, incident",
};

const COMMON: [(&str, &str, &str); 6] = [
    ("run", "String", "runs.key"),
    ("id", "UInt64", "own.id"),
    ("change", "UInt64", "change"),
    ("node", "String", "node"),
    ("build", "String", "build"),
    ("time", "DateTime", "CAST(time AS INTEGER)"),
];

impl Table {
    pub fn create(&self) -> String {
        let columns = self.list(|(name, kind, _)| format!("{name} {kind}"));
        format!(
            "CREATE TABLE IF NOT EXISTS {} ({columns}) ENGINE = ReplacingMergeTree(change) \
             PARTITION BY toYYYYMM({}) ORDER BY ({})",
            self.name, self.partition, self.key
        )
    }

    /// For SQLite: the change and the JSON of the first `?2` rows after change `?1`.
    pub fn unsent(&self) -> String {
        let fields = self.list(|(name, kind, value)| match kind {
            "String" => format!("'{name}', coalesce({value}, '')"),
            _ => format!("'{name}', {value}"),
        });
        format!(
            "SELECT change, json_object({fields}) FROM {} AS own JOIN runs ON runs.id = own.run \
             WHERE change > ?1 ORDER BY change LIMIT ?2",
            self.local
        )
    }

    fn list(&self, show: impl Fn((&str, &str, &str)) -> String) -> String {
        COMMON.iter().chain(self.columns).map(|&column| show(column)).collect::<Vec<_>>().join(", ")
    }
}
