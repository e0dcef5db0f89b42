//! Splits payloads into messages at once, for connections whose transport is ended elsewhere.

use std::net::SocketAddr;

use super::{Handle, Options, Parties};
use crate::app::{self, App, Outlet};
use crate::limits::Reached;
use crate::message::{Label, MessageBuffer};
use crate::net::Endpoint;
use crate::report::ConnectionReport;
use crate::time::{Moment, Time};
use crate::transport::{Delivery, Library, Record};

pub(crate) struct Lister {
    apps: Vec<Box<dyn App>>,
    last_id: u64,
}

/// One connection. Give it back to [`Lister::close`].
pub(crate) struct Listing {
    /// It says who is connected, and nothing of how that goes.
    pub report: ConnectionReport,
    parties: Parties,
    record: Record,
    /// The app layer's place, and its session.
    app: Option<(usize, usize)>,
}

impl Lister {
    pub fn new(options: &Options) -> Self {
        Self { apps: app::ALL.iter().map(|layer| (layer.start)(options)).collect(), last_id: 0 }
    }

    pub fn open(&mut self, ends: [SocketAddr; 2], library: &'static Library, now: Time) -> Listing {
        self.last_id += 1;
        let (id, [client, server]) = (self.last_id, ends.map(|end| Endpoint::new(end.ip(), end.port())));
        Listing {
            report: ConnectionReport {
                id,
                client: client.to_string(),
                server: server.to_string(),
                transport: library.name,
                start: now.seconds(),
                ..ConnectionReport::default()
            },
            parties: Parties { handle: Handle { id, slot: 0 }, client, server },
            record: Record::new(library, Moment { time: now, frame: 0 }),
            app: None,
        }
    }

    /// Until some payload has shown the app layer, each is listed as one message.
    pub fn list(&mut self, listing: &mut Listing, delivery: &Delivery<'_>) -> MessageBuffer {
        self.recognise(listing, delivery.bytes);
        let (mut messages, reached) = (MessageBuffer::default(), &mut Reached::default());
        let layer = listing.app.map(|(layer, _)| layer as u8);
        let out =
            &mut Outlet { parties: &listing.parties, layer, messages: Some(&mut messages), referee: None, reached };
        match listing.app {
            Some((layer, session)) => self.apps[layer].handle_delivery(session, delivery, &mut listing.record, out),
            None => out.list(delivery, delivery.bytes, Label::default(), &[], &mut listing.record),
        }
        messages
    }

    /// Looks for the app layer in a payload, or in a handshake's greeting.
    pub fn recognise(&mut self, listing: &mut Listing, bytes: &[u8]) {
        if listing.app.is_none() {
            let layer = app::ALL.iter().position(|layer| (layer.recognise)(bytes).is_some());
            listing.app = layer.map(|layer| (layer, self.apps[layer].open(&listing.parties)));
        }
    }

    pub fn close(&mut self, listing: Listing) {
        if let Some((layer, session)) = listing.app {
            self.apps[layer].close(session);
        }
    }
}
