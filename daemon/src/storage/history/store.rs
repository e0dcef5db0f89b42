//! The data folder: its lock, and the database at this program's format.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::Connection;

use crate::storage::recorder::Folder;
use crate::system;

const DATABASE: &str = "history.sqlite";
/// Each takes a store from the format of its place in the list to the next. None is ever edited.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];
/// Where SQLite's header holds `user_version`.
const FORMAT_AT: usize = 60;
const WAIT_FOR_WRITER: Duration = Duration::from_secs(2);

pub struct Store {
    pub path: PathBuf,
    pub recordings: Arc<Folder>,
    /// The system lets go of it however the program ends.
    _lock: File,
}

impl Store {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        Self::take(path).map(Arc::new).with_context(|| format!("cannot use {} for history", path.display()))
    }

    /// For a command that only looks.
    pub fn open_existing(path: &Path) -> Result<Arc<Self>> {
        ensure!(path.join(DATABASE).exists(), "{} holds no history; record some with `--data`", path.display());
        Self::open(path)
    }

    fn take(path: &Path) -> Result<Self> {
        check_header(&path.join(DATABASE))?;
        system::create_private_folder(path)?;
        let lock = system::append_private(&path.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another dropscope holds it; use that one's dashboard, or stop it"),
            other => other?,
        }
        // SQLite gives its other files the rights of this one.
        system::append_private(&path.join(DATABASE))?;
        let recordings = Arc::new(Folder::create(path)?);
        let store = Self { path: path.into(), recordings, _lock: lock };
        let mut database = store.connect()?;
        migrate(&mut database, &MIGRATIONS)?;
        database.execute("UPDATE connections SET watch = 'interrupted' WHERE watch = 'live'", [])?;
        Ok(store)
    }

    /// Each thread has its own. Readers never wait for the writer.
    pub fn connect(&self) -> rusqlite::Result<Connection> {
        let database = Connection::open(self.path.join(DATABASE))?;
        database.busy_timeout(WAIT_FOR_WRITER)?;
        // A commit is then safe from the program's death at once, and from a power cut at the next checkpoint.
        database.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 33554432")?;
        Ok(database)
    }
}

/// Reads the bytes themselves, since SQLite writes beside a database even to look at it.
fn check_header(database: &Path) -> Result<()> {
    let mut header = [0; FORMAT_AT + 4];
    if File::open(database).and_then(|mut file| file.read_exact(&mut header)).is_err() {
        return Ok(());
    }
    ensure!(header.starts_with(b"SQLite format 3\0"), "its {DATABASE} is no database; move that away");
    let [.., a, b, c, d] = header;
    check_format(u32::from_be_bytes([a, b, c, d]) as usize, MIGRATIONS.len())
}

fn check_format(found: usize, known: usize) -> Result<()> {
    ensure!(found <= known, "a newer dropscope wrote it, in format {found}; this one reads up to format {known}");
    Ok(())
}

/// All steps or none. They go into the file itself, so that its header always gives the format.
fn migrate(database: &mut Connection, steps: &[&str]) -> Result<()> {
    let format: usize = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    check_format(format, steps.len())?;
    if format < steps.len() {
        database.pragma_update(None, "journal_mode", "DELETE")?;
        let transaction = database.transaction()?;
        steps[format..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "user_version", steps.len())?;
        transaction.commit()?;
    }
    Ok(database.pragma_update(None, "journal_mode", "WAL")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_takes_only_the_missing_steps_and_all_or_none_of_them() {
        let mut database = Connection::open_in_memory().unwrap();
        let first = "CREATE TABLE t (a); INSERT INTO t VALUES (7)";
        let second = "ALTER TABLE t ADD b DEFAULT 8";
        migrate(&mut database, &[first]).unwrap();
        migrate(&mut database, &[first, second, "nonsense"]).unwrap_err();
        migrate(&mut database, &[first, second]).unwrap();
        assert_eq!(database.query_one("SELECT a * 10 + b FROM t", [], |row| row.get(0)), Ok(78));
        assert!(migrate(&mut database, &[first]).unwrap_err().to_string().contains("in format 2"));
    }
}
