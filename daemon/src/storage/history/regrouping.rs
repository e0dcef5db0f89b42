//! The step from format 1 that SQL cannot take: its endings and findings are grouped into incidents.

use anyhow::Result;
use dropscope_protocol::Side;
use dropscope_protocol::incidents::Grouper;
use dropscope_protocol::report::{Cause, Confidence, ConnectionReport, Subcause};
use rusqlite::{Connection, params};
use serde_json::Value;

use super::{incidents, search_terms, stored_json};

/// In seconds. A server that stops disconnects everyone within this time.
const SHUTDOWN: f64 = 1.0;

pub(super) fn group_all(database: &Connection) -> Result<()> {
    let mut grouper = Grouper::default();
    let mut change: u64 = database.query_one("SELECT last FROM changes", [], |row| row.get(0))?;
    let mut save = |grouper: &mut Grouper| {
        std::iter::from_fn(|| grouper.poll_update()).try_for_each(|update| {
            change += 1;
            incidents::save(database, &update, change)
        })
    };
    let mut connections = database.prepare(
        r#"SELECT json FROM connections JOIN reports USING (id)
           WHERE is_bad OR id IN (SELECT connection FROM touches) OR instr(json, '"by":"server"') ORDER BY id"#,
    )?;
    let mut findings =
        database.prepare("SELECT json FROM touches JOIN findings ON id = finding WHERE connection = ?1")?;
    for json in connections.query_map([], |row| row.get::<_, Value>(0))? {
        let report = completed(database, &json?)?;
        for json in findings.query_map([report.id], |row| row.get(0))? {
            let mut finding = stored_json::finding(&json?);
            finding.connections = vec![report.id];
            grouper.handle_finding(&finding);
        }
        grouper.handle_report(&report);
        grouper.handle_forgotten(report.id);
        save(&mut grouper)?;
    }
    let mut loose = database.prepare("SELECT json FROM findings WHERE id NOT IN (SELECT finding FROM touches)")?;
    for json in loose.query_map([], |row| row.get(0))? {
        grouper.handle_finding(&stored_json::finding(&json?));
        save(&mut grouper)?;
    }
    database.execute("UPDATE changes SET last = ?1", [change])?;
    Ok(())
}

/// With what a verdict now states as data, as far as format 1 shows it.
fn completed(database: &Connection, json: &Value) -> Result<ConnectionReport> {
    let mut report = stored_json::connection(json);
    let is_kick = (report.end.cause, report.end.by) == (Cause::Quit, Some(Side::Server))
        && (report.end.reason.as_deref() == Some("Server kick") || others_stayed(database, &report, json)?);
    let end = &mut report.end;
    let is_unreachable = (end.cause, end.confidence) == (Cause::NoAnswer, Confidence::Certain) && end.reason.is_none();
    end.subcause = is_kick.then_some(Subcause::Kick).or(is_unreachable.then_some(Subcause::Unreachable));
    end.notice = end.details.iter().find_map(|line| line.strip_prefix("answer  ")).map(String::from);
    Ok(report)
}

fn others_stayed(database: &Connection, report: &ConnectionReport, json: &Value) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM (SELECT id FROM connection_words WHERE word = ?1 AND time > ?2 + ?3
                                             ORDER BY time LIMIT 100) JOIN connections USING (id)
                              WHERE start < ?2 AND run = (SELECT run FROM connections WHERE id = ?4))";
    let server = search_terms::plain(json["server"].as_str().unwrap_or_default());
    let key = params![server, report.start + report.duration_s, SHUTDOWN, report.id];
    Ok(database.prepare_cached(sql)?.query_one(key, |row| row.get(0))?)
}
