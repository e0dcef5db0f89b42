//! What the engine has produced, on its way to the sinks.

use std::collections::VecDeque;

use anyhow::Result;
use dropscope_protocol::report::Event;
use dropscope_protocol::{Engine, MessageBuffer, Sighting};

use super::ExtraEvidence;
use crate::input::Sink;

#[derive(Default)]
pub(super) struct Results {
    events: VecDeque<Event>,
    messages: MessageBuffer,
    sightings: Vec<Sighting>,
}

impl Results {
    pub fn take_from(&mut self, engine: &mut Engine) {
        self.events.extend(std::iter::from_fn(|| engine.poll_event()));
        engine.move_messages(&mut self.messages);
        self.sightings.extend(engine.poll_sightings());
    }

    /// A connection is announced before its messages, and forgotten after them. What fails is not given again.
    pub fn pass_on(&mut self, evidence: &mut ExtraEvidence, sinks: &mut [&mut dyn Sink]) -> Result<()> {
        let mut forgotten = Vec::new();
        while let Some(event) = self.events.pop_front() {
            match event {
                Event::Forgotten(_) => forgotten.push(event),
                _ => evidence.handle_event(event, sinks)?,
            }
        }
        if !self.messages.0.is_empty() {
            evidence.handle_messages(&self.messages);
            let outcome = sinks.iter_mut().try_for_each(|sink| sink.handle_messages(&self.messages));
            self.messages.0.clear();
            outcome?;
        }
        if !self.sightings.is_empty() {
            let sightings = self.sightings.drain(..);
            sinks.iter_mut().try_for_each(|sink| sink.handle_sightings(sightings.as_slice()))?;
        }
        forgotten.into_iter().try_for_each(|event| evidence.handle_event(event, sinks))
    }
}
