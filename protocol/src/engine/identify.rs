//! Finds out from a flow's first packets which transport it is, and which end is the server.

use crate::app;
use crate::base::address::{Address, Flow};
use crate::base::limits::Limit;
use crate::base::side::Side;
use crate::net::Packet;
use crate::transport::encrypted::encryption;
use crate::transport::{self, Delivery, DeliverySink, Detected, Record, Upgrade};

/// Where Linux starts its ephemeral ports; other systems start higher.
const EPHEMERAL_PORTS: u16 = 32_768;

/// What is known beside the packets.
pub(super) struct Hints<'a> {
    pub is_known_game: bool,
    pub is_server: &'a dyn Fn(Address) -> bool,
    /// Whether another flow that awaits detection has this endpoint too.
    pub is_shared: &'a dyn Fn(Address) -> bool,
    /// No better evidence will be waited for.
    pub may_guess: bool,
}

/// The flow runs from the client to the server.
pub(super) fn identify(packets: &[Packet<'_>], hints: &Hints<'_>) -> Option<(Detected, Flow)> {
    let first = packets.first()?;
    let detected = transport::candidates(first, hints.is_known_game)
        .find_map(|transport| (transport.detect)(packets))
        .or_else(|| transport::tcp::unreadable(packets, hints.may_guess).filter(|_| hints.is_known_game))?;
    let flow = first.flow;
    let stated = detected.client.map(|client| client == flow.source);
    // Many programs put a length before a message, or speak WebSocket. Only what they carry marks a game.
    let is_game = || {
        Trial::run(&detected, packets, stated).shows_a_game()
            || failed_upgrade(packets).is_some_and(|(_, upgrade)| upgrade.is_game)
    };
    if first.tcp.is_some() && !hints.is_known_game && !is_game() {
        return None;
    }
    let by = |is_server: &dyn Fn(Address) -> bool| {
        (is_server(flow.source) != is_server(flow.target)).then(|| is_server(flow.target))
    };
    let by_port = |endpoint: Address| (endpoint.port >= EPHEMERAL_PORTS, endpoint.port);
    let guess = || by(hints.is_shared).unwrap_or_else(|| by_port(flow.source) > by_port(flow.target));
    let source_is_client = stated
        .or_else(|| by(hints.is_server))
        .or_else(|| Trial::run(&detected, packets, None).first_is_client())
        .or_else(|| hints.may_guess.then(guess))?;
    Some((detected, if source_is_client { flow } else { flow.reversed() }))
}

/// The server of a WebSocket that was closed before it carried a message, and the request.
pub(super) fn failed_upgrade(packets: &[Packet<'_>]) -> Option<(Address, Box<Upgrade>)> {
    let last = packets.last().filter(|last| last.closes())?;
    let detected = (transport::websocket::TRANSPORT.detect)(packets)?;
    let flow = if detected.client? == last.flow.source { last.flow } else { last.flow.reversed() };
    Some((flow.target, trial_record(&detected, packets, flow)?.upgrade?))
}

/// The record that the packets would give, were they a connection. `flow` runs from the client.
pub(super) fn trial_record(detected: &Detected, packets: &[Packet<'_>], flow: Flow) -> Option<Record> {
    Trial::default().observe(detected, packets, Some(packets.first()?.flow == flow))
}

/// What the app layers make of the packets' payloads.
#[derive(Default)]
struct Trial {
    payloads: u32,
    recognised: u32,
    /// Above zero where the contents agree with the sides that were assumed.
    agreement: i32,
    encryption: encryption::Signs,
}

impl Trial {
    /// Unless it is known otherwise, the first packet is taken for the client's.
    fn run(detected: &Detected, packets: &[Packet<'_>], first_is_client: Option<bool>) -> Self {
        let mut trial = Self::default();
        trial.observe(detected, packets, first_is_client);
        trial
    }

    fn observe(
        &mut self,
        detected: &Detected,
        packets: &[Packet<'_>],
        first_is_client: Option<bool>,
    ) -> Option<Record> {
        let first = packets.first()?;
        let opener = if first_is_client == Some(false) { Side::Server } else { Side::Client };
        let (mut observer, mut record) = ((detected.observer)(), Record::new(detected.library, first.at));
        for packet in packets {
            let from = if packet.flow == first.flow { opener } else { opener.other() };
            observer.handle(packet, from, &mut record, self);
        }
        observer.flush(&mut record, self);
        Some(record)
    }

    fn shows_a_game(&self) -> bool {
        self.recognised >= self.payloads.clamp(1, 2) || self.encryption.are_proof()
    }

    fn first_is_client(&self) -> Option<bool> {
        (self.agreement != 0).then_some(self.agreement > 0)
    }
}

impl DeliverySink for Trial {
    fn handle_delivery(&mut self, delivery: &Delivery<'_>, _: &mut Record) {
        self.payloads += 1;
        self.encryption.handle(delivery.from, delivery.bytes);
        let Some(recognised) = app::ALL.iter().find_map(|layer| (layer.recognise)(delivery.bytes)) else { return };
        self.recognised += 1;
        self.agreement += recognised.sender.map_or(0, |sender| if sender == delivery.from { 1 } else { -1 });
    }

    fn handle_limit(&mut self, _: Limit) {}
}
