//! All writing of verdicts, findings and series, and their removal when they are old.

use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::Time;
use dropscope_protocol::incidents::Update;
use dropscope_protocol::report::{Cause, ConnectionReport, Finding};
use foldhash::HashSet;
use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior, params};
use serde_json::Value;

use super::{Labels, incidents, search_terms};
use crate::storage::recorder::Folder;
use crate::storage::series::Cell;
use crate::system::clock;

/// In seconds.
pub(super) const WIDTHS: [u64; 2] = [60, 3600];
/// So that no verdict waits long for a prune.
const PRUNED_AT_ONCE: usize = 1000;

/// The ids are history's.
pub(super) enum Change {
    Connection {
        report: Box<ConnectionReport>,
        judged: Time,
    },
    /// Nothing more will be said of this connection.
    Over(u64),
    Finding {
        finding: Box<Finding>,
        now: Time,
    },
    Incident(Update),
    Traffic {
        time: Time,
        players: u64,
        cell: Cell,
    },
}

/// One start of the program. Each counts connections and findings from 1, and history counts on.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Run {
    pub id: u64,
    pub connection_offset: u64,
    pub finding_offset: u64,
    /// The last change of the runs before it.
    change_offset: u64,
}

impl Run {
    pub fn begin(database: &Connection, Labels { node, build }: &Labels, recordings: &Folder) -> Result<Self> {
        let last_id = |table: &str| {
            let sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?1";
            database.query_one(sql, [table], |row| row.get::<_, u64>(0))
        };
        let stored: u64 = database.query_one("SELECT coalesce(max(id), 0) FROM runs", [], |row| row.get(0))?;
        let recorded = recordings.last_run()?;
        // The recordings have outlived their database. Their ids must not go to other players.
        if stored == 0 || recorded > stored {
            let last = last_id("connections")?.max(recordings.last_connection()?);
            database.execute("DELETE FROM sqlite_sequence WHERE name = 'connections'", [])?;
            database.execute("INSERT INTO sqlite_sequence VALUES ('connections', ?1)", [last])?;
        }
        let id = stored.max(recorded) + 1;
        database.execute("INSERT INTO runs (id, node, build) VALUES (?1, ?2, ?3)", params![id, node, build])?;
        let change_offset = database.query_one("SELECT last FROM changes", [], |row| row.get(0))?;
        Ok(Self { id, connection_offset: last_id("connections")?, finding_offset: last_id("findings")?, change_offset })
    }

    /// All or nothing.
    pub fn save(self, database: &mut Connection, changes: &[Change]) -> Result<()> {
        let mut saving = Saving::begin(database)?;
        let mut seen = HashSet::default();
        let is_current = |change: &&Change| match change {
            Change::Connection { report, .. } => seen.insert(report.id),
            _ => true,
        };
        for change in changes.iter().rev().filter(is_current).collect::<Vec<_>>().into_iter().rev() {
            match change {
                Change::Connection { report, judged } => saving.connection(self, report, *judged)?,
                Change::Over(id) => {
                    saving.run("UPDATE connections SET watch = 'over' WHERE id = ?1 AND watch = 'live'", [id])?
                }
                Change::Finding { finding, now } => saving.finding(self, finding, *now)?,
                Change::Traffic { time, players, cell } => saving.traffic(*time, *players, *cell)?,
                Change::Incident(_) => {}
            }
        }
        // By now each has its connection.
        for change in changes {
            if let Change::Incident(update) = change {
                let number = saving.next_change();
                incidents::save(&saving.transaction, update, number)?;
            }
        }
        saving.commit()
    }
}

/// Removes some of what was saved more than `age` ago. The series stay, at 50 bytes a minute.
pub(super) fn prune(database: &mut Connection, age: Duration) -> Result<()> {
    let before = (clock::now() - age).seconds();
    for (table, words, dependents) in [
        ("connections", "connection_words", &["reports WHERE id", "touches WHERE connection", "members WHERE id"][..]),
        ("findings", "finding_words", &["incident_findings WHERE id"]),
    ] {
        let oldest = format!(
            "SELECT * FROM (SELECT id, time, words, saved FROM {table} ORDER BY id LIMIT {PRUNED_AT_ONCE}) WHERE saved < ?1"
        );
        let row = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
        let old: Vec<(u64, f64, Value)> =
            database.prepare(&oldest)?.query_map([before], row)?.collect::<Result<_, _>>()?;
        if old.is_empty() {
            continue;
        }
        let saving = Saving::begin(database)?;
        for (id, time, own) in old {
            saving.remove_words(words, id, time, &own)?;
            saving.run(&format!("DELETE FROM {table} WHERE id = ?1"), [id])?;
            dependents.iter().try_for_each(|rows| saving.run(&format!("DELETE FROM {rows} = ?1"), [id]))?;
        }
        saving.commit()?;
    }
    Ok(())
}

struct Saving<'a> {
    transaction: Transaction<'a>,
    last_change: u64,
    wall_clock: f64,
}

/// What a new revision of a connection has to undo.
struct Earlier {
    time: f64,
    is_bad: bool,
    words: Value,
    is_exported: bool,
    origin: Origin,
}

/// What a later import leaves as it is: a fleet knows a row by its run, and the recorder its packets.
#[derive(Clone, Copy)]
struct Origin {
    run: u64,
    first_frame: u64,
    start: f64,
    saved: f64,
}

impl<'a> Saving<'a> {
    fn begin(database: &'a mut Connection) -> Result<Self> {
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let last_change = transaction.query_one("SELECT last FROM changes", [], |row| row.get(0))?;
        Ok(Self { transaction, last_change, wall_clock: clock::now().seconds() })
    }

    fn commit(self) -> Result<()> {
        self.run("UPDATE changes SET last = ?1", [self.last_change])?;
        Ok(self.transaction.commit()?)
    }

    fn connection(&mut self, run: Run, report: &ConnectionReport, judged: Time) -> Result<()> {
        let (id, time, cause) = (report.id, report.start + report.duration_s, report.end.cause.to_string());
        let (is_open, is_bad) = (report.end.cause == Cause::Open, report.end.severity.is_some());
        let earlier = self.earlier(id)?;
        if let Some(earlier) = &earlier {
            self.remove_words("connection_words", id, earlier.time, &earlier.words)?;
            self.count_drops(earlier.time, -i64::from(earlier.is_bad))?;
        }
        let own = Origin { run: run.id, first_frame: report.first_frame, start: report.start, saved: self.wall_clock };
        let origin = earlier.as_ref().map(|earlier| earlier.origin).filter(|origin| origin.run != run.id);
        if origin.is_some() {
            let number = self.next_change();
            incidents::retract_ending(&self.transaction, id, run.change_offset, number)?;
        }
        // A fleet hears of endings, and of an ending that is taken back.
        let change = (!is_open || earlier.is_some_and(|earlier| earlier.is_exported)).then(|| self.next_change());
        let (words, watch) = (search_terms::of_connection(report), if is_open { "live" } else { "over" });
        for word in &words {
            self.run(
                "INSERT INTO connection_words VALUES (?1, ?2, ?3, ?4, ?5)",
                params![word, time, id, cause, is_bad],
            )?;
        }
        self.count_drops(time, is_bad.into())?;
        self.run("REPLACE INTO reports VALUES (?1, ?2)", params![id, serde_json::to_string(report)?])?;
        let (Origin { run, first_frame: frame, start, saved }, judged) = (origin.unwrap_or(own), judged.seconds());
        self.run(
            "REPLACE INTO connections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
            params![id, run, frame, start, time, judged, saved, watch, cause, is_bad, Value::from(words), change],
        )
    }

    fn earlier(&self, id: u64) -> Result<Option<Earlier>> {
        let sql = "SELECT time, is_bad, words, change IS NOT NULL, run, first_frame, start, saved
                   FROM connections WHERE id = ?1";
        let earlier = self.transaction.prepare_cached(sql)?.query_one([id], |row| {
            let origin = Origin { run: row.get(4)?, first_frame: row.get(5)?, start: row.get(6)?, saved: row.get(7)? };
            Ok(Earlier { time: row.get(0)?, is_bad: row.get(1)?, words: row.get(2)?, is_exported: row.get(3)?, origin })
        });
        Ok(earlier.optional()?)
    }

    fn finding(&mut self, run: Run, finding: &Finding, now: Time) -> Result<()> {
        let (id, words, change) = (finding.id, search_terms::of_finding(finding), self.next_change());
        if id <= run.finding_offset {
            let mut select = self.transaction.prepare_cached("SELECT time, words FROM findings WHERE id = ?1")?;
            let earlier = select.query_one([id], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            earlier.into_iter().try_for_each(|(time, words)| self.remove_words("finding_words", id, time, &words))?;
        }
        let sql = "INSERT INTO findings VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                   ON CONFLICT DO UPDATE SET saved = iif(run = ?2, ?4, saved), words = ?5, change = ?6, json = ?7
                   RETURNING time";
        let (listed, json) = (Value::from(&words[..]), serde_json::to_string(finding)?);
        let row = params![id, run.id, now.seconds(), self.wall_clock, listed, change, json];
        let time: f64 = self.transaction.prepare_cached(sql)?.query_one(row, |row| row.get(0))?;
        for word in words {
            self.run("INSERT OR IGNORE INTO finding_words VALUES (?1, ?2, ?3)", params![word, time, id])?;
        }
        let touch = |&connection: &u64| self.run("INSERT OR IGNORE INTO touches VALUES (?1, ?2)", [connection, id]);
        finding.connections.iter().try_for_each(touch)
    }

    fn traffic(&self, time: Time, players: u64, cell: Cell) -> Result<()> {
        let sql = "INSERT INTO series VALUES (?1, ?2 - ?2 % ?1, ?3, 0, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                   ON CONFLICT DO UPDATE SET players = max(players, ?3),
                       client_bytes = client_bytes + ?4, server_bytes = server_bytes + ?5,
                       resends = resends + ?6, lost = lost + ?7,
                       client_trip_micros = client_trip_micros + ?8, server_trip_micros = server_trip_micros + ?9,
                       client_trips = client_trips + ?10, server_trips = server_trips + ?11";
        let row = |width| [width, time.seconds() as u64, players].into_iter().chain(<[u64; 8]>::from(cell));
        WIDTHS.into_iter().try_for_each(|width| self.run(sql, rusqlite::params_from_iter(row(width))))
    }

    fn count_drops(&self, time: f64, more: i64) -> Result<()> {
        let sql = "INSERT INTO series (width, start, drops) VALUES (?1, ?2 - ?2 % ?1, ?3)
                   ON CONFLICT DO UPDATE SET drops = drops + ?3";
        WIDTHS.iter().filter(|_| more != 0).try_for_each(|width| self.run(sql, params![width, time as u64, more]))
    }

    fn remove_words(&self, table: &str, id: u64, time: f64, words: &Value) -> Result<()> {
        let sql = format!("DELETE FROM {table} WHERE word = ?1 AND time = ?2 AND id = ?3");
        words.as_array().into_iter().flatten().try_for_each(|word| self.run(&sql, params![word.as_str(), time, id]))
    }

    fn next_change(&mut self) -> u64 {
        self.last_change += 1;
        self.last_change
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.transaction.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}
