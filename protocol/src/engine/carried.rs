//! Finds out which app layer a connection carries, and passes it the transport's deliveries.

use crate::app::{self, App, Outlet};
use crate::engine::{Handle, Parties};
use crate::game_rules::Referee;
use crate::limits::{Limit, Reached};
use crate::message::{Label, MessageBuffer};
use crate::side::Side;
use crate::sighting::Sighting;
use crate::time::Moment;
use crate::transport::sealed::encryption;
use crate::transport::{Above, Delivery, Record};

/// Every app layer shows itself within its first few payloads.
const HELD_DELIVERIES: usize = 16;
const HELD_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(super) enum Carried {
    Undecided(Vec<(Delivery<'static>, Vec<u8>)>),
    App {
        layer: u8,
        session: usize,
    },
    /// No layer that we know: payloads are listed as they are.
    Bytes,
}

/// What all connections write to.
pub(super) struct Shared {
    pub apps: Vec<Box<dyn App>>,
    pub messages: Option<MessageBuffer>,
    pub sightings: Option<Vec<Sighting>>,
    pub referee: Option<Referee>,
    pub reached: Reached,
}

impl Shared {
    /// Lists frames that belong to a connection, but hold no whole packet of its own.
    #[inline]
    pub fn sight(&mut self, connection: Handle, from: Side, frames: &[Moment]) {
        if let Some(sightings) = &mut self.sightings {
            sightings.extend(frames.iter().map(|&at| Sighting::new(connection.id, at, from, None)));
        }
    }
}

pub(super) struct Lift<'a> {
    pub parties: &'a Parties,
    pub carried: &'a mut Carried,
    pub shared: &'a mut Shared,
}

impl Above for Lift<'_> {
    fn handle_delivery(&mut self, delivery: &Delivery<'_>, record: &mut Record) {
        let Shared { apps, messages, referee, reached, .. } = self.shared;
        let mut out = Outlet {
            parties: self.parties,
            layer: None,
            messages: messages.as_mut(),
            referee: referee.as_mut(),
            reached,
        };
        match self.carried {
            &mut Carried::App { layer, session } => {
                out.layer = Some(layer);
                let app = &mut apps[usize::from(layer)];
                match delivery.fate.is_delivered() {
                    true => app.handle_delivery(session, delivery, record, &mut out),
                    false => app.handle_undelivered(session, delivery, record, &mut out),
                }
            }
            Carried::Bytes if delivery.doubtful => {}
            Carried::Bytes => out.list(delivery, delivery.bytes, Label::default(), &[], record),
            Carried::Undecided(_) => self.hold(delivery, record),
        }
    }

    fn handle_limit(&mut self, limit: Limit) {
        self.shared.reached.note(limit);
    }
}

impl Lift<'_> {
    /// Nothing more will come that could reveal a layer.
    pub fn flush(&mut self, record: &mut Record) {
        if matches!(self.carried, Carried::Undecided(held) if !held.is_empty()) {
            self.decide(Carried::Bytes, record);
        }
    }

    #[cold]
    fn hold(&mut self, delivery: &Delivery<'_>, record: &mut Record) {
        let Carried::Undecided(held) = self.carried else { return };
        held.push((delivery.with_bytes(&[]), delivery.bytes.into()));
        let held_bytes: usize = held.iter().map(|(_, bytes)| bytes.len()).sum();
        if let Some(layer) = app::ALL.iter().position(|layer| (layer.recognise)(delivery.bytes).is_some()) {
            let session = self.shared.apps[layer].open(self.parties);
            self.decide(Carried::App { layer: layer as u8, session }, record);
        } else if encryption::is_proven_by(held.iter().map(|(delivery, bytes)| (delivery.from, &bytes[..]))) {
            record.seal = Some(&encryption::SEAL);
            self.decide(Carried::Bytes, record);
        } else if held.len() >= HELD_DELIVERIES || held_bytes >= HELD_BYTES {
            self.decide(Carried::Bytes, record);
        }
    }

    fn decide(&mut self, carried: Carried, record: &mut Record) {
        if let Carried::Undecided(held) = std::mem::replace(self.carried, carried) {
            for (delivery, bytes) in held {
                self.handle_delivery(&delivery.with_bytes(&bytes), record);
            }
        }
    }
}
