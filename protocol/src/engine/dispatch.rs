//! Finds out which app layer a connection carries, and passes it the transport's deliveries.

use crate::app::{self, App, Outlet};
use crate::base::ids::{ConnectionId, Parties};
use crate::base::limits::{Limit, LimitsReached};
use crate::base::side::Side;
use crate::base::time::Moment;
use crate::game_rules::RuleRunner;
use crate::model::message::MessageBuffer;
use crate::model::packet_summary::PacketSummary;
use crate::transport::encrypted::encryption;
use crate::transport::{Delivery, DeliverySink, Record};

/// Every app layer shows itself within its first few payloads.
const HELD_DELIVERIES: usize = 16;
const HELD_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(super) enum AppLayer {
    Undecided(Vec<(Delivery<'static>, Vec<u8>)>),
    App {
        layer: u8,
        session: usize,
    },
    /// No layer that we know: payloads are listed as they are.
    Bytes,
}

/// What all connections write to.
pub(super) struct Decoders {
    pub apps: Vec<Box<dyn App>>,
    pub messages: Option<MessageBuffer>,
    pub packets: Option<Vec<PacketSummary>>,
    pub rules_runner: Option<RuleRunner>,
    pub reached: LimitsReached,
}

impl Decoders {
    /// Lists frames that belong to a connection, but hold no whole packet of its own.
    #[inline]
    pub fn list_frames(&mut self, connection: ConnectionId, from: Side, frames: &[Moment]) {
        if let Some(packets) = &mut self.packets {
            packets.extend(frames.iter().map(|&at| PacketSummary::new(connection.id, at, from, None)));
        }
    }
}

pub(super) struct Dispatcher<'a> {
    pub parties: &'a Parties,
    pub app_layer: &'a mut AppLayer,
    pub decoders: &'a mut Decoders,
}

impl DeliverySink for Dispatcher<'_> {
    fn handle_delivery(&mut self, delivery: &Delivery<'_>, record: &mut Record) {
        record.handle_message(delivery.from, delivery.arrival.at);
        let Decoders { apps, messages, rules_runner, reached, .. } = self.decoders;
        let mut out = Outlet {
            parties: self.parties,
            layer: None,
            messages: messages.as_mut(),
            listener: rules_runner.as_mut().map(|runner| runner as &mut dyn app::Listener),
            reached,
        };
        match self.app_layer {
            &mut AppLayer::App { layer, session } => {
                out.layer = Some(layer);
                let app = &mut apps[usize::from(layer)];
                match delivery.fate.is_delivered() {
                    true => app.handle_delivery(session, delivery, record, &mut out),
                    false => app.handle_undelivered(session, delivery, record, &mut out),
                }
            }
            AppLayer::Bytes if delivery.doubtful => {}
            AppLayer::Bytes => out.list_unknown(delivery, record),
            AppLayer::Undecided(_) => self.hold(delivery, record),
        }
    }

    fn handle_limit(&mut self, limit: Limit) {
        self.decoders.reached.note(limit);
    }
}

impl Dispatcher<'_> {
    /// Nothing more will come that could reveal a layer.
    pub fn flush(&mut self, record: &mut Record) {
        if matches!(self.app_layer, AppLayer::Undecided(held) if !held.is_empty()) {
            self.decide(AppLayer::Bytes, record);
        }
    }

    #[cold]
    fn hold(&mut self, delivery: &Delivery<'_>, record: &mut Record) {
        let AppLayer::Undecided(held) = self.app_layer else { return };
        held.push((delivery.with_bytes(&[]), delivery.bytes.into()));
        let held_bytes: usize = held.iter().map(|(_, bytes)| bytes.len()).sum();
        if let Some(layer) = app::ALL.iter().position(|layer| (layer.recognise)(delivery.bytes).is_some()) {
            let session = self.decoders.apps[layer].open(self.parties);
            record.game_timer = app::ALL[layer].game_timer;
            self.decide(AppLayer::App { layer: layer as u8, session }, record);
        } else if encryption::is_proven_by(held.iter().map(|(delivery, bytes)| (delivery.from, &bytes[..]))) {
            record.encryption = Some(&encryption::ENCRYPTION);
            self.decide(AppLayer::Bytes, record);
        } else if held.len() >= HELD_DELIVERIES || held_bytes >= HELD_BYTES {
            self.decide(AppLayer::Bytes, record);
        }
    }

    fn decide(&mut self, app_layer: AppLayer, record: &mut Record) {
        if let AppLayer::Undecided(held) = std::mem::replace(self.app_layer, app_layer) {
            for (delivery, bytes) in held {
                self.handle_delivery(&delivery.with_bytes(&bytes), record);
            }
        }
    }
}
