//! The sinks on a thread of their own, a little behind the engine. They get what they would on one, in the same order.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::Result;
use dropscope_protocol::Engine;

use super::ExtraEvidence;
use super::results::Results;
use super::step::Step;
use crate::input::{Batch, Sink};

/// One for each thread to work on, and one between them.
const LOTS: usize = 3;
/// The last verdicts go over so many at a time.
const CONNECTIONS_PER_LOT: usize = 64;

/// The engine's end. It fails only once a sink has.
pub(super) struct Handover {
    lot: Lot,
    full: Sender<Lot>,
    spent: Receiver<Lot>,
}

/// Inputs, and the results of each step through them. Further results come of no input.
#[derive(Default)]
struct Lot {
    batch: Batch,
    /// Those from `filled` on are empty, and kept for their room.
    results: Vec<Results>,
    filled: usize,
}

impl Handover {
    /// Ends when the sinks have taken all. Their failure goes before that of `work`, which it may have caused.
    pub fn run<T>(
        evidence: &mut ExtraEvidence,
        sinks: &mut [&mut dyn Sink],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        thread::scope(|scope| {
            let ((full, lots), (giving_back, spent)) = (mpsc::channel::<Lot>(), mpsc::channel());
            for _ in 1..LOTS {
                giving_back.send(Lot::with_room())?;
            }
            let taker = scope.spawn(move || {
                for mut lot in lots {
                    lot.pass_on(evidence, sinks)?;
                    _ = giving_back.send(lot);
                }
                anyhow::Ok(())
            });
            let mut handover = Self { lot: Lot::with_room(), full, spent };
            let outcome = work(&mut handover);
            _ = handover.full.send(handover.lot);
            drop(handover.full);
            taker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(outcome)
        })
    }

    /// Leaves an empty batch in its place.
    pub fn handle_batch(&mut self, batch: &mut Batch, engine: &mut Engine) -> Result<()> {
        for step in Step::all(batch) {
            step.give_to_engine(engine);
            self.lot.take_from(engine);
        }
        std::mem::swap(batch, &mut self.lot.batch);
        self.send()
    }

    pub fn finish(&mut self, engine: &mut Engine) -> Result<()> {
        engine.finish_polling(|engine| {
            self.lot.take_from(engine);
            if self.lot.filled < CONNECTIONS_PER_LOT { Ok(()) } else { self.send() }
        })
    }

    fn send(&mut self) -> Result<()> {
        self.full.send(std::mem::take(&mut self.lot))?;
        self.lot = self.spent.recv()?;
        Ok(())
    }
}

impl Lot {
    fn with_room() -> Self {
        Self { batch: Batch::with_usual_room(), ..Self::default() }
    }

    fn take_from(&mut self, engine: &mut Engine) {
        if self.filled == self.results.len() {
            self.results.push(Results::default());
        }
        self.results[self.filled].take_from(engine);
        self.filled += 1;
    }

    fn pass_on(&mut self, evidence: &mut ExtraEvidence, sinks: &mut [&mut dyn Sink]) -> Result<()> {
        let mut steps = Step::all(&self.batch);
        for results in &mut self.results[..std::mem::take(&mut self.filled)] {
            steps.next().map_or(Ok(()), |step| step.give_to_sinks(sinks))?;
            results.pass_on(evidence, sinks)?;
        }
        drop(steps);
        self.batch.clear();
        Ok(())
    }
}
