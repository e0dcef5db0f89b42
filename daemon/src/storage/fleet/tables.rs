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
}

pub(super) const VERDICTS: Table = Table {
    name: "dropscope_verdicts",
    columns: &[
        ("start", "DateTime", "CAST(start AS INTEGER)"),
        ("client", "String", "json ->> '$.client'"),
        ("server", "String", "json ->> '$.server'"),
        (
            "player",
            "String",
            "(SELECT value ->> 'value' FROM json_each(own.json, '$.facts') WHERE value ->> 'name' = 'username')",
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
             PARTITION BY toYYYYMM({}) ORDER BY (run, id)",
            self.name, self.partition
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
