//! Splits payloads into messages at once, for connections whose transport is ended elsewhere.

use std::net::SocketAddr;

use crate::app::{self, App, Outlet};
use crate::base::address::Address;
use crate::base::ids::{ConnectionId, Parties};
use crate::base::limits::LimitsReached;
use crate::base::time::{Moment, Time};
use crate::engine::Options;
use crate::model::message::{Label, MessageBuffer};
use crate::model::report::ConnectionReport;
use crate::transport::{Delivery, Library, Record};

pub(crate) struct Splitter {
    apps: Vec<Box<dyn App>>,
    last_id: u64,
}

/// One connection. Give it back to [`Splitter::close`].
pub(crate) struct SplitConnection {
    /// It says who is connected, and nothing of how that goes.
    pub report: ConnectionReport,
    parties: Parties,
    record: Record,
    /// The app layer's place, and its session.
    app: Option<(usize, usize)>,
}

impl Splitter {
    pub fn new(options: &Options) -> Self {
        Self { apps: app::ALL.iter().map(|layer| (layer.start)(&options.builds)).collect(), last_id: 0 }
    }

    pub fn open(&mut self, ends: [SocketAddr; 2], library: &'static Library, now: Time) -> SplitConnection {
        self.last_id += 1;
        let (id, [client, server]) = (self.last_id, ends.map(|end| Address::new(end.ip(), end.port())));
        SplitConnection {
            report: ConnectionReport {
                id,
                client: client.to_string(),
                server: server.to_string(),
                transport: library.name,
                start: now.seconds(),
                ..ConnectionReport::default()
            },
            parties: Parties { handle: ConnectionId { id, slot: 0 }, client, server },
            record: Record::new(library, Moment { time: now, frame: 0 }),
            app: None,
        }
    }

    /// Until some payload has shown the app layer, each is listed as one message.
    pub fn list(&mut self, split: &mut SplitConnection, delivery: &Delivery<'_>) -> MessageBuffer {
        self.recognise(split, delivery.bytes);
        let (mut messages, reached) = (MessageBuffer::default(), &mut LimitsReached::default());
        let layer = split.app.map(|(layer, _)| layer as u8);
        let out =
            &mut Outlet { parties: &split.parties, layer, messages: Some(&mut messages), listener: None, reached };
        match split.app {
            Some((layer, session)) => self.apps[layer].handle_delivery(session, delivery, &mut split.record, out),
            None => out.list(delivery, delivery.bytes, Label::default(), &[], &mut split.record),
        }
        messages
    }

    /// Looks for the app layer in a payload, or in a handshake's greeting.
    pub fn recognise(&mut self, split: &mut SplitConnection, bytes: &[u8]) {
        if split.app.is_none() {
            let layer = app::ALL.iter().position(|layer| (layer.recognise)(bytes).is_some());
            split.app = layer.map(|layer| (layer, self.apps[layer].open(&split.parties)));
        }
    }

    pub fn close(&mut self, split: SplitConnection) {
        if let Some((layer, session)) = split.app {
            self.apps[layer].close(session);
        }
    }
}
