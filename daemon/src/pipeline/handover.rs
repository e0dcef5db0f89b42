//! The sinks on a thread of their own, a little behind the engine. They get what they would on one, in the same order.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::Result;
use dropscope_protocol::Engine;

use super::ExtraEvidence;
use super::portion::Portion;
use super::results::Results;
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

/// A batch with the results of each of its portions, or else the last verdicts of some connections.
#[derive(Default)]
struct Lot {
    batch: Option<Batch>,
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
                giving_back.send(Lot::default())?;
            }
            let taker = scope.spawn(move || {
                for mut lot in lots {
                    lot.pass_on(evidence, sinks)?;
                    _ = giving_back.send(lot);
                }
                anyhow::Ok(())
            });
            let mut handover = Self { lot: Lot::default(), full, spent };
            let outcome = work(&mut handover);
            _ = handover.full.send(handover.lot);
            drop(handover.full);
            taker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(outcome)
        })
    }

    /// Leaves an empty batch in its place.
    pub fn handle_batch(&mut self, batch: &mut Batch, engine: &mut Engine) -> Result<()> {
        for portion in Portion::all(batch) {
            portion.give_to_engine(engine);
            self.lot.take_from(engine);
        }
        std::mem::swap(batch, self.lot.batch.get_or_insert_with(Batch::with_usual_room));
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
    fn take_from(&mut self, engine: &mut Engine) {
        if self.filled == self.results.len() {
            self.results.push(Results::default());
        }
        self.results[self.filled].take_from(engine);
        self.filled += 1;
    }

    fn pass_on(&mut self, evidence: &mut ExtraEvidence, sinks: &mut [&mut dyn Sink]) -> Result<()> {
        let mut portions = self.batch.iter().flat_map(Portion::all);
        for results in &mut self.results[..std::mem::take(&mut self.filled)] {
            portions.next().map_or(Ok(()), |portion| portion.give_to_sinks(sinks))?;
            results.pass_on(evidence, sinks)?;
        }
        drop(portions);
        self.batch.iter_mut().for_each(Batch::clear);
        self.results.truncate(CONNECTIONS_PER_LOT);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use dropscope_protocol::{Options, Time};

    use super::*;
    use crate::input::Input;

    struct Failing {
        ticks: Vec<u64>,
    }

    impl Sink for Failing {
        fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
            let &Input::Tick(Time(now)) = input else { return Ok(()) };
            self.ticks.push(now);
            anyhow::ensure!(now < 20, "the disk is full");
            Ok(())
        }
    }

    #[test]
    fn a_sink_that_fails_stops_the_engine_and_gives_the_cause() {
        let (mut sink, mut engine, mut given) = (Failing { ticks: Vec::new() }, Engine::new(Options::default()), 0);
        let outcome = Handover::run(&mut ExtraEvidence::default(), &mut [&mut sink], |handover| {
            (0..1000).try_for_each(|now| {
                let mut batch = Batch::default();
                batch.push(Input::Tick(Time(now)));
                given = now;
                handover.handle_batch(&mut batch, &mut engine)
            })
        });
        assert_eq!(outcome.unwrap_err().to_string(), "the disk is full");
        assert_eq!(sink.ticks, Vec::from_iter(0..=20));
        assert!(given <= 20 + LOTS as u64, "{given}");
    }
}
