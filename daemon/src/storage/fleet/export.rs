//! Sends what the local store has changed since the fleet last acknowledged anything.
//!
//! The mark moves only after the answer. So nothing is lost, and what is sent twice replaces itself.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use rusqlite::Connection;

use super::ClickHouse;
use super::tables::{ALL, Table};
use crate::storage::history::Store;
use crate::system::{health, log};

/// ClickHouse wants few and large inserts, and a hundred daemons share it.
const INTERVAL: Duration = Duration::from_secs(5);
const BATCH_ROWS: usize = 5000;
const ACTIVITY: &str = "Export";

pub struct Exporter {
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

struct Export {
    store: Arc<Store>,
    database: Connection,
    fleet: ClickHouse,
    has_tables: bool,
}

impl Exporter {
    pub fn start(store: Arc<Store>, fleet: ClickHouse) -> Result<Self> {
        let export = Export { database: store.connect()?, store, fleet, has_tables: false };
        let (stop, stopped) = mpsc::channel();
        Ok(Self { stop, thread: std::thread::spawn(move || export.work(&stopped)) })
    }

    /// Tries once more.
    pub fn finish(self) {
        drop(self.stop);
        _ = self.thread.join();
    }
}

impl Export {
    fn work(mut self, stopped: &Receiver<()>) {
        loop {
            health::set(ACTIVITY, self.send_all().err().map(|error| format!("{ACTIVITY} is paused: {error:#}")));
            if stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        if let Err(error) = self.send_all() {
            log::warn(format_args!("the next start with --export sends what is left: {error:#}"));
        }
    }

    /// Nothing is sent from a damaged store, which has a warning of its own.
    fn send_all(&mut self) -> Result<()> {
        let sent = if self.store.damage().is_none() { self.send_tables() } else { Ok(()) };
        self.store.watch(&self.database, sent).or_else(|error| self.store.damage().map(drop).ok_or(error))
    }

    fn send_tables(&mut self) -> Result<()> {
        // After a failure the server may be a new one.
        if !std::mem::take(&mut self.has_tables) {
            ALL.iter().try_for_each(|table| self.fleet.run(&table.create()).map(drop))?;
        }
        for table in ALL {
            while self.send_batch(&table)? == BATCH_ROWS {}
        }
        self.has_tables = true;
        Ok(())
    }

    fn send_batch(&self, table: &Table) -> Result<usize> {
        let target = format!("{} {}", self.fleet, table.name);
        let sql = "SELECT coalesce(max(change), 0) FROM exports WHERE target = ?1";
        let sent: u64 = self.database.query_one(sql, [&target], |row| row.get(0))?;
        let mut unsent = self.database.prepare_cached(&table.unsent())?;
        let rows = unsent.query_map((sent, BATCH_ROWS), |row| Ok((row.get::<_, u64>(0)?, row.get::<_, String>(1)?)))?;
        let (changes, rows): (Vec<_>, Vec<_>) = rows.collect::<Result<_, _>>()?;
        if let Some(last) = changes.last() {
            self.fleet.run(&format!("INSERT INTO {} FORMAT JSONEachRow\n{}\n", table.name, rows.join("\n")))?;
            self.database.execute("REPLACE INTO exports VALUES (?1, ?2)", (target, last))?;
        }
        Ok(rows.len())
    }
}
