//! The one thread that waits for the disk.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::Connection;

use super::saving::{self, Change, Run};
use super::{Reader, Store};
use crate::storage::recorder::{Piece, Ring};

/// How often a failed disk is tried again, and what is old is removed.
const ROUND: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Job {
    pub changes: Vec<Change>,
    pub pieces: Vec<Piece>,
}

#[derive(Default)]
pub(super) struct Receipt {
    /// The changes that were committed.
    pub changes: usize,
    /// Somebody deleted the file that packets were going to.
    pub needs_new_segment: bool,
    /// The bytes of packets that it is done with, written or not.
    pub bytes: usize,
    /// Why the disk takes nothing now.
    pub failure: Option<String>,
}

pub(super) struct DiskWriter {
    pub store: Arc<Store>,
    pub database: Connection,
    pub run: Run,
    pub ring: Ring,
    pub history_age: Duration,
}

impl DiskWriter {
    /// It goes on until the sender is dropped.
    pub fn start(self) -> (Sender<Job>, Receiver<Receipt>) {
        let ((sender, jobs), (receipts, receiver)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || self.work(&jobs, &receipts));
        (sender, receiver)
    }

    fn work(mut self, jobs: &Receiver<Job>, receipts: &Sender<Receipt>) {
        let (mut due, mut failure, mut round) = (Job::default(), None, Instant::now());
        loop {
            let first = jobs.recv_timeout(ROUND);
            let is_last = matches!(first, Err(RecvTimeoutError::Disconnected));
            for job in first.into_iter().chain(jobs.try_iter()) {
                due.changes.extend(job.changes);
                due.pieces.extend(job.pieces);
            }
            let mut receipt = Receipt { bytes: due.pieces.iter().map(Piece::size).sum(), ..Receipt::default() };
            let is_new_round = is_last || round.elapsed() >= ROUND;
            if is_new_round {
                self.store.check_is_there();
            }
            if self.store.damage().is_none() && (failure.is_none() || is_new_round) {
                let outcome = self.write(&mut due, &mut receipt, failure.is_some(), is_new_round);
                let outcome = self.store.watch(&self.database, outcome);
                failure = outcome.err().map(|error| format!("cannot write to {}: {error}", self.store.path.display()));
            }
            round = if is_new_round { Instant::now() } else { round };
            due.pieces.clear();
            if receipts.send(Receipt { failure: failure.clone(), ..receipt }).is_err() || is_last {
                break;
            }
        }
        // Another thread may have met damage, which this connection must not write over as it closes.
        _ = self.store.watch(&self.database, Ok(()));
    }

    /// Verdicts go first, since the ring asks the database what to keep.
    fn write(&mut self, due: &mut Job, receipt: &mut Receipt, has_failed: bool, is_new_round: bool) -> Result<()> {
        if !due.changes.is_empty() {
            self.run.save(&mut self.database, &due.changes)?;
        }
        receipt.changes = std::mem::take(&mut due.changes).len();
        receipt.needs_new_segment = self.ring.restore()?;
        let written = due.pieces.iter().try_for_each(|piece| self.ring.write(piece));
        self.ring.trim(|id| Reader(&self.database).lifetime(id))?;
        written?;
        if has_failed {
            self.ring.probe()?;
        }
        if is_new_round { saving::prune(&mut self.database, self.history_age) } else { Ok(()) }
    }
}
