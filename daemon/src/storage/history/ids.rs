//! From the engine's ids to history's. What an import finds stored already keeps its id, and so is not counted twice.
//!
//! A connection is the stored one if the addresses are the same and it starts during that one's life.

use anyhow::Result;
use dropscope_protocol::report::{Cause, ConnectionReport, Event, Finding};
use dropscope_protocol::{Sighting, Time};
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OptionalExtension, params};

use super::saving::Run;
use super::{Store, search_terms};

/// In seconds. One capture saved in two formats can differ by this much.
const ROUNDING: f64 = 2e-6;

pub(super) struct Ids {
    run: Run,
    /// For an import. Its temporary tables lie on the disk, since a finding can name a connection long after its end.
    database: Option<Connection>,
    /// For each connection that the engine still holds.
    twins: HashMap<u64, Option<Twin>>,
    /// The entries of a second capture for a connection, which is stored once.
    seconds: HashSet<u64>,
    /// The connections that were stored already.
    pub repeated: u64,
}

#[derive(Clone, Copy)]
struct Twin {
    id: u64,
    start: f64,
    /// When it ended, or was last seen.
    time: f64,
    is_open: bool,
}

impl Ids {
    pub fn counting_on(run: Run) -> Self {
        Self { run, database: None, twins: HashMap::default(), seconds: HashSet::default(), repeated: 0 }
    }

    pub fn matching(run: Run, database: Connection) -> Result<Self> {
        database.execute_batch(
            "CREATE TEMP TABLE same_connections (own INTEGER PRIMARY KEY, stored INTEGER NOT NULL);
             CREATE TEMP TABLE same_findings (own INTEGER PRIMARY KEY, stored INTEGER UNIQUE, count INTEGER NOT NULL)",
        )?;
        Ok(Self { database: Some(database), ..Self::counting_on(run) })
    }

    /// The event under history's ids. `None` where history knows more than it tells.
    pub fn event(&mut self, event: &Event, store: &Store) -> Result<Option<Event>> {
        let renumbered = self.renumber(event);
        if let Some(database) = &self.database { store.watch(database, renumbered) } else { renumbered }
    }

    fn renumber(&mut self, event: &Event) -> Result<Option<Event>> {
        Ok(match event {
            Event::Connection(report) => self.report(report)?.map(Event::Connection),
            Event::Figures(report) => self.report(report)?.map(Event::Figures),
            Event::Finding(finding) => self.finding(finding)?.map(Event::Finding),
            &Event::Forgotten(id) => {
                let twin = self.twins.remove(&id).flatten();
                Some(Event::Forgotten(twin.map_or(self.run.connection_offset + id, |twin| twin.id)))
            }
        })
    }

    /// History's id of its connection. `None` for a packet that an earlier run has counted.
    #[inline]
    pub fn owner(&self, packet: &Sighting) -> Option<u64> {
        match self.twins.get(&packet.connection) {
            _ if self.seconds.contains(&packet.connection) => None,
            Some(Some(twin)) => {
                (twin.is_open && packet.at.time > Time::from_seconds(twin.time + ROUNDING)).then_some(twin.id)
            }
            _ => Some(self.run.connection_offset + packet.connection),
        }
    }

    fn report(&mut self, report: &ConnectionReport) -> Result<Option<Box<ConnectionReport>>> {
        if report.same_as.is_some() {
            self.seconds.insert(report.id);
            return Ok(None);
        }
        let time = report.start + report.duration_s;
        let id = match self.twin(report)? {
            None => self.run.connection_offset + report.id,
            Some(twin) if time > twin.time + ROUNDING => twin.id,
            // The same stretch again, perhaps with source this time. It cannot take back an ending that it has not seen.
            Some(twin)
                if time >= twin.time - ROUNDING
                    && report.start <= twin.start + ROUNDING
                    && (twin.is_open || report.end.cause != Cause::Open) =>
            {
                twin.id
            }
            Some(_) => return Ok(None),
        };
        Ok(Some(Box::new(ConnectionReport { id, both_ends: None, ..report.clone() })))
    }

    fn twin(&mut self, report: &ConnectionReport) -> Result<Option<Twin>> {
        let Some(database) = &self.database else { return Ok(None) };
        if let Some(&known) = self.twins.get(&report.id) {
            return Ok(known);
        }
        let sql = "SELECT id, start, connections.time, connections.cause = 'open'
                   FROM (SELECT id FROM connection_words WHERE word = ?1 AND time >= ?3 - ?4 ORDER BY time LIMIT 16)
                   JOIN connections USING (id) JOIN reports USING (id)
                   WHERE id <= ?5 AND json ->> '$.client' = ?6 AND json ->> '$.server' = ?2
                     AND start <= ?3 + ?4 AND (start >= ?3 - ?4 OR connections.time > ?3 + ?4)
                   ORDER BY start DESC LIMIT 1";
        let (word, last_id) = (search_terms::plain(&report.client), self.run.connection_offset);
        let key = params![word, report.server, report.start, ROUNDING, last_id, report.client];
        let twin = database.prepare_cached(sql)?.query_one(key, |row| {
            Ok(Twin { id: row.get(0)?, start: row.get(1)?, time: row.get(2)?, is_open: row.get(3)? })
        });
        let twin = twin.optional()?;
        if let Some(twin) = twin {
            database.prepare_cached("REPLACE INTO same_connections VALUES (?1, ?2)")?.execute([report.id, twin.id])?;
            self.repeated += 1;
        }
        self.twins.insert(report.id, twin);
        Ok(twin)
    }

    fn finding(&self, finding: &Finding) -> Result<Option<Box<Finding>>> {
        let database = self.database.as_ref().filter(|_| self.repeated > 0);
        let stored_id = |&id: &u64| {
            let stored = database.map(|database| {
                let mut select = database.prepare_cached("SELECT stored FROM same_connections WHERE own = ?1")?;
                select.query_one([id], |row| row.get(0)).optional()
            });
            Ok(stored.transpose()?.flatten().unwrap_or(self.run.connection_offset + id))
        };
        let connections = finding.connections.iter().map(stored_id).collect::<Result<Vec<u64>>>()?;
        let twin = database.map(|database| self.finding_twin(database, finding, &connections)).transpose()?.flatten();
        let (id, count) = twin.unwrap_or((self.run.finding_offset + finding.id, 0));
        Ok((finding.count >= count).then(|| Box::new(Finding { id, connections, ..finding.clone() })))
    }

    /// Its id and count. The message may differ, since source gives it a name.
    fn finding_twin(
        &self,
        database: &Connection,
        finding: &Finding,
        connections: &[u64],
    ) -> Result<Option<(u64, u64)>> {
        let among = match connections {
            // A note on the source.
            [] => {
                "SELECT id FROM finding_words JOIN findings USING (id) WHERE word = ?2 AND json -> '$.connections' = ?6"
            }
            _ => "SELECT finding FROM touches WHERE connection IN (SELECT value FROM json_each(?6))",
        };
        let claim = format!(
            "INSERT OR IGNORE INTO same_findings SELECT ?1, id, json ->> '$.count' FROM findings
             WHERE id IN ({among}) AND id <= ?5 AND id NOT IN (SELECT stored FROM same_findings)
               AND json ->> '$.rule' = ?2 AND json ->> '$.client' IS ?3
               AND (?6 != '[]' OR json ->> '$.message' IS ?4)
             ORDER BY json ->> '$.message' IS NOT ?4, id LIMIT 1"
        );
        let (last_id, connections) = (self.run.finding_offset, serde_json::to_string(connections)?);
        let key = params![finding.id, finding.rule, finding.client, finding.message, last_id, connections];
        database.prepare_cached(&claim)?.execute(key)?;
        // One that is new stays new in its later revisions.
        database
            .prepare_cached("INSERT OR IGNORE INTO same_findings VALUES (?1, ?2, 0)")?
            .execute([finding.id, last_id + finding.id])?;
        let mut select = database.prepare_cached("SELECT stored, count FROM same_findings WHERE own = ?1")?;
        Ok(select.query_one([finding.id], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
    }
}
