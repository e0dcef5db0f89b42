//! Stored incidents: which connections and findings belong to each, over all runs.

use std::sync::Arc;

use anyhow::Result;
use dropscope_protocol::incidents::{Example, Incident, Labels, Member, Presence, Root, Update};
use dropscope_protocol::report::{Confidence, Severity};
use rusqlite::{Connection, OptionalExtension, params};
use serde::de::DeserializeOwned;

use super::{Reader, stored_json};

/// Of more incidents in a span of time, those that happened last are shown.
const MOST_INCIDENTS: usize = 200;

/// The connection is stored already. `change` is what a fleet knows this write by.
pub(super) fn save(database: &Connection, update: &Update, change: u64) -> Result<()> {
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| database.prepare_cached(sql)?.execute(values).map(drop);
    let known = |root: &Root| {
        let id = root.id();
        run("INSERT OR IGNORE INTO incidents VALUES (?1, ?2)", params![id, serde_json::to_string(root)?])?;
        anyhow::Ok(id)
    };
    match update {
        Update::Member { root, member: Member { connection, presence, time, ending, labels }, .. } => {
            let (Presence { player, machine, from, until }, id) = (presence, known(root)?);
            let (Labels { server_build, client_build, message }, sure) = (&**labels, ending.map(|it| it.to_string()));
            run(
                "REPLACE INTO members SELECT ?1, connections.id, run, iif(?3 IS NULL, 'affected', 'ended'), ?3, ?4, ?5,
                     ?6, ?7, ?8, coalesce(build, ?9), ?10, ?11, ?12
                 FROM connections JOIN runs ON runs.id = run WHERE connections.id = ?2",
                params![
                    id,
                    connection,
                    sure,
                    player,
                    machine,
                    from,
                    until,
                    time,
                    server_build,
                    client_build,
                    message,
                    change
                ],
            )?;
        }
        Update::Left { root, connection } => {
            let sql = "UPDATE members SET part = 'left', change = ?3 WHERE incident = ?1 AND id = ?2";
            run(sql, params![root.id(), connection, change])?;
        }
        Update::Finding { finding, to: Some(root), .. } => {
            let row = params![finding.id, known(root)?, finding.severity.to_string()];
            run("REPLACE INTO incident_findings VALUES (?1, ?2, ?3)", row)?;
        }
        Update::Finding { finding, .. } => run("DELETE FROM incident_findings WHERE id = ?1", params![finding.id])?,
        _ => {}
    }
    Ok(())
}

/// A connection is ended by one incident at most. An import that judges it anew takes back what was stored before it.
pub(super) fn retract_ending(database: &Connection, connection: u64, stored_by: u64, change: u64) -> Result<()> {
    let sql = "UPDATE members SET part = 'left', change = ?3 WHERE id = ?1 AND part = 'ended' AND change <= ?2";
    database.prepare_cached(sql)?.execute([connection, stored_by, change])?;
    Ok(())
}

impl Reader<'_> {
    /// Those that happened in this span, the gravest first. Their figures are of all time, and so tell since when.
    pub fn incidents(&self, from: f64, to: f64) -> Result<Vec<Incident>> {
        let sql = "SELECT id FROM (SELECT id, coalesce(
                       (SELECT max(time) FROM members INDEXED BY members_by_time
                        WHERE incident = own.id AND part != 'left' AND time BETWEEN ?1 AND ?2),
                       (SELECT max(time) FROM incident_findings JOIN findings USING (id)
                        WHERE incident = own.id AND time BETWEEN ?1 AND ?2
                          AND NOT EXISTS (SELECT 1 FROM members WHERE incident = own.id AND part != 'left'))) AS last
                   FROM incidents AS own) WHERE last IS NOT NULL ORDER BY last DESC LIMIT ?3";
        let mut select = self.0.prepare(sql)?;
        let ids = select.query_map((from, to, MOST_INCIDENTS), |row| row.get::<_, String>(0))?;
        let mut incidents = ids
            .filter_map(|id| id.map_err(Into::into).and_then(|id| self.incident(&id)).transpose())
            .collect::<Result<Vec<_>>>()?;
        Incident::sort(&mut incidents);
        Ok(incidents)
    }

    pub fn incident(&self, id: &str) -> Result<Option<Incident>> {
        let root = self.0.query_one("SELECT root FROM incidents WHERE id = ?1", [id], |row| row.get(0)).optional()?;
        let Some(root) = root.map(serde_json::from_value::<Root>).transpose()? else { return Ok(None) };
        let members = self.members(id)?;
        let sql = "SELECT severity, count(), min(id) FROM incident_findings WHERE incident = ?1 GROUP BY severity";
        let mut select = self.0.prepare_cached(sql)?;
        let findings =
            select.query_map([id], |row| Ok((word::<Severity>(row.get(0)?), row.get::<_, u64>(1)?, row.get(2)?)))?;
        let findings = findings.collect::<Result<Vec<(_, _, u64)>, _>>()?;
        let gravest = findings.iter().max();
        let surest = members.iter().filter(|member| member.ending.is_some()).rev().max_by_key(|member| member.ending);
        let example = match (surest, gravest) {
            (Some(member), _) => self
                .connection(member.connection)?
                .map(|stored| Example::of_ending(&stored_json::connection(&stored.report))),
            (None, Some(&(.., id))) => {
                self.finding(id)?.map(|stored| Example::of_finding(&stored_json::finding(&stored.finding)))
            }
            (None, None) => None,
        };
        let counted = (findings.iter().map(|(_, count, _)| count).sum(), gravest.and_then(|&(worst, ..)| worst));
        Ok(Incident::of(&root, &Vec::from_iter(&members), counted, example))
    }

    /// The latest first.
    pub fn connections_of_incident(&self, id: &str) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM members WHERE incident = ?1 AND part != 'left' ORDER BY time DESC";
        Ok(self.0.prepare(sql)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn findings_of_incident(&self, id: &str) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM incident_findings WHERE incident = ?1 ORDER BY id DESC";
        Ok(self.0.prepare(sql)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The ids of those that happened after `since`, each with its number of connections after `counted_since`.
    pub fn recent_incidents(&self, since: f64, counted_since: f64) -> Result<Vec<(String, u64)>> {
        let after = |time| format!("FROM members WHERE incident = own.id AND part != 'left' AND time > {time}");
        let sql = format!(
            "SELECT id, (SELECT count() {}) FROM incidents AS own WHERE EXISTS (SELECT 1 {})",
            after("?2"),
            after("?1")
        );
        let mut select = self.0.prepare(&sql)?;
        Ok(select.query_map((since, counted_since), |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    fn members(&self, incident: &str) -> Result<Vec<Member>> {
        let sql =
            "SELECT id, player, machine, start, present_until, time, confidence, server_build, client_build, message
                   FROM members WHERE incident = ?1 AND part != 'left' ORDER BY id";
        let mut select = self.0.prepare_cached(sql)?;
        let members = select.query_map([incident], |row| {
            Ok(Member {
                connection: row.get(0)?,
                presence: Presence { player: row.get(1)?, machine: row.get(2)?, from: row.get(3)?, until: row.get(4)? },
                time: row.get(5)?,
                ending: word::<Confidence>(row.get(6)?),
                labels: Arc::new(Labels { server_build: row.get(7)?, client_build: row.get(8)?, message: row.get(9)? }),
            })
        })?;
        Ok(members.collect::<Result<_, _>>()?)
    }
}

fn word<T: DeserializeOwned>(text: Option<String>) -> Option<T> {
    serde_json::from_value(text?.into()).ok()
}
