//! Reads on a second thread, a few batches ahead of whatever uses the inputs. Their order stays the same.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::input::{Batch, Input};
use crate::system;

const BATCHES: usize = 6;
/// About what two batches take to use.
const NAP: Duration = Duration::from_millis(1);
/// In this time the engine does not use up the heap that was mapped for it.
const MAPPING_PERIOD: Duration = Duration::from_millis(5);

/// The reading thread's end.
pub(super) struct Sender {
    batch: Batch,
    full: mpsc::Sender<Batch>,
    spent: Receiver<Batch>,
    next_mapping: Instant,
}

impl Sender {
    /// Fails once the inputs are no longer wanted.
    #[inline]
    pub fn push(&mut self, input: Input<'_>) -> Result<()> {
        self.batch.push(input);
        if self.batch.size() < Batch::USUAL_SIZE { Ok(()) } else { self.send() }
    }

    #[inline(never)]
    fn send(&mut self) -> Result<()> {
        self.full.send(std::mem::take(&mut self.batch))?;
        // Waking this thread would cost the other one a system call for each batch.
        self.batch = self.spent.try_recv().or_else(|_| {
            let start = Instant::now();
            if start >= self.next_mapping {
                system::map_heap_ahead();
                self.next_mapping = start + MAPPING_PERIOD;
            }
            thread::sleep(NAP.saturating_sub(start.elapsed()));
            self.spent.recv()
        })?;
        self.batch.clear();
        Ok(())
    }
}

/// `each` gets all that `source` has pushed, even if that then fails.
pub(super) fn read<T: Send>(
    source: impl FnOnce(&mut Sender) -> Result<T> + Send,
    mut each: impl FnMut(&mut Batch) -> Result<()>,
) -> Result<T> {
    thread::scope(|scope| {
        let ((full, batches), (giving_back, spent)) = (mpsc::channel(), mpsc::channel());
        (1..BATCHES).try_for_each(|_| giving_back.send(Batch::with_usual_room()))?;
        let reader = scope.spawn(|| {
            let mut sender = Sender { batch: Batch::with_usual_room(), full, spent, next_mapping: Instant::now() };
            let outcome = source(&mut sender);
            _ = sender.full.send(sender.batch);
            outcome
        });
        for mut batch in batches {
            each(&mut batch)?;
            _ = giving_back.send(batch);
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
