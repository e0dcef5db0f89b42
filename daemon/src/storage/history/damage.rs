//! Finds out what is wrong with a database, without writing to it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

const HEADER: usize = 100;
/// Where SQLite's header holds `user_version`.
const FORMAT_AT: usize = 60;
/// A start waits no longer for the check. In a larger store, damage shows when its page is first used.
const CHECK_TIME: Duration = Duration::from_secs(1);
pub(super) const UNREADABLE_PAGES: &str = "some of its pages cannot be read";

/// The store's format, or what is damaged. SQLite would write beside a database even to look at it.
pub(super) fn read_header(database: &Path) -> Result<usize, &'static str> {
    let mut header = Vec::new();
    _ = File::open(database).and_then(|file| file.take(HEADER as u64).read_to_end(&mut header));
    match header.get(FORMAT_AT..).and_then(<[u8]>::first_chunk) {
        _ if header.is_empty() => Ok(0),
        Some(&format) if header.starts_with(b"SQLite format 3\0") => Ok(u32::from_be_bytes(format) as usize),
        _ => Err("it is no database, or its start is lost"),
    }
}

/// What is damaged, if anything. `migrations` make the tables that it should have.
pub(super) fn check(database: &Connection, migrations: &[&str]) -> Option<String> {
    let (running, done) = mpsc::channel::<()>();
    let check = database.get_interrupt_handle();
    std::thread::spawn(move || {
        while done.recv_timeout(CHECK_TIME) == Err(RecvTimeoutError::Timeout) {
            check.interrupt();
        }
    });
    let found = find(database, migrations);
    drop(running);
    found
        .unwrap_or_else(|error| is_damage(&error).then(|| "it is cut off, or its list of tables cannot be read".into()))
}

pub(super) fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn find(database: &Connection, migrations: &[&str]) -> rusqlite::Result<Option<String>> {
    let format: i64 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(migrations) = migrations.get(..format as usize) else { return Ok(None) };
    let model = Connection::open_in_memory()?;
    migrations.iter().try_for_each(|step| model.execute_batch(step))?;
    let (wanted, found) = (tables(&model)?, tables(database)?);
    if wanted.is_empty() && !found.is_empty() {
        return Ok(Some("it does not say that dropscope wrote it".into()));
    }
    if let Some((name, _)) = wanted.iter().find(|table| !found.contains(table)) {
        return Ok(Some(format!("its table `{name}` is missing or changed")));
    }
    if !fails(database, "1") {
        return Ok(None);
    }
    let names = wanted.iter().map(|(name, _)| format!("`{name}`")).filter(|name| fails(database, name));
    let names = Vec::from_iter(names).join(", ");
    Ok(Some(if names.is_empty() { UNREADABLE_PAGES.into() } else { format!("{UNREADABLE_PAGES}, in {names}") }))
}

/// Each one's name and columns.
fn tables(database: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    let sql = "SELECT own.name, group_concat(part.name) FROM sqlite_schema AS own, pragma_table_info(own.name) AS part
               WHERE own.type = 'table' GROUP BY own.name";
    database.prepare(sql)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

/// `scope` is a table, or for the whole database the number of faults to stop at.
fn fails(database: &Connection, scope: &str) -> bool {
    let answer = database.query_row(&format!("PRAGMA quick_check({scope})"), [], |row| row.get::<_, String>(0));
    answer.map_or_else(|error| is_damage(&error), |answer| answer != "ok")
}
