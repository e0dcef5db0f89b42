//! One connection: its observer, its record, and what has been said of it.

use super::dispatch::{AppLayer, Decoders, Dispatcher};
use super::injected_faults::WithheldPackets;
use super::last_verdict::LastVerdict;
use super::link_counters::Counters;
use super::server_table::Membership;
use crate::app::{self, App};
use crate::base::address::Flow;
use crate::base::cache::{Fetch, prefetch_fields};
use crate::base::ids::{ConnectionId, Parties};
use crate::base::limits::Limit;
use crate::base::panic_guard::guarded;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time};
use crate::base::words::span;
use crate::diagnosis::{self, Observed, OtherClients, Timers};
use crate::model::packet_summary::PacketSummary;
use crate::model::report::{Cause, Confidence, ConnectionReport, DirectionReport, Subcause, Verdict};
use crate::net::Packet;
use crate::transport::{Detected, Glance, Observer, Record};

/// What every packet needs comes first.
#[repr(C)]
pub(super) struct Connection {
    pub observer: Box<dyn Observer>,
    app_layer: AppLayer,
    pub server: Membership,
    /// From the client to the server; more than one after the client has moved.
    pub flows: Vec<Flow>,
    pub token: Option<u64>,
    /// Where a decoder panicked.
    broke_at: Option<Box<Moment>>,
    pub record: Record,
    listed: Counters,
    pub parties: Parties,
    /// The two addresses as they are reported.
    names: PerSide<String>,
    /// The player's name, where the game's rules say where it is.
    pub named_by_rules: Option<String>,
    pub new_observer: fn() -> Box<dyn Observer>,
    pub withheld: Option<Box<WithheldPackets>>,
    /// The flow to or from a relay that the client's packets travel in.
    pub carrier: Option<Flow>,
    /// Fixed shortly after the disconnect.
    pub others: Option<OtherClients>,
    pub verdict: Option<LastVerdict>,
    pub next_review: Time,
    /// The engine's latest gap that the record knows of, or that came before it.
    pub gap: Option<Time>,
    pub revision: u64,
}

impl Connection {
    pub fn new(handle: ConnectionId, flow: Flow, server: Membership, detected: Detected, first: &Packet<'_>) -> Self {
        Self {
            parties: Parties { handle, client: flow.source, server: flow.target },
            names: PerSide([flow.source, flow.target].map(|end| end.to_string())),
            record: Record::new(detected.library, first.at),
            observer: (detected.observer)(),
            new_observer: detected.observer,
            listed: Counters::default(),
            named_by_rules: None,
            withheld: None,
            app_layer: AppLayer::Undecided(Vec::new()),
            server,
            flows: vec![flow],
            token: None,
            carrier: None,
            others: None,
            verdict: None,
            next_review: Time(u64::MAX),
            gap: None,
            broke_at: None,
            revision: 0,
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, from: Side) {
        prefetch_fields(&self.observer, &self.record.handshake);
        self.record.prefetch_peers(from);
    }

    /// What a packet needs besides, by what it seems to hold.
    #[inline(always)]
    pub fn prefetch_for(&self, glance: Glance, from: Side, fetch: Fetch, decoders: &Decoders) {
        self.record.prefetch_flights(from, glance, fetch);
        if glance.has_payload {
            self.prefetch_session(fetch, decoders);
        }
    }

    #[inline(always)]
    pub fn prefetch_session(&self, fetch: Fetch, decoders: &Decoders) {
        if let Some((layer, session)) = self.session() {
            decoders.apps[layer].prefetch(session, fetch);
        }
    }

    #[inline(always)]
    pub fn observe(&mut self, packet: &Packet<'_>, from: Side, decoders: &mut Decoders) {
        self.decode(decoders, |observer, record, dispatcher| observer.handle(packet, from, record, dispatcher));
        if let Some(packets) = &mut decoders.packets {
            let summary = PacketSummary::new(self.parties.handle.id, packet.at, from, Some(packet.size() as u32));
            packets.push(self.listed.complete(summary, &mut self.record));
        }
    }

    pub fn flush(&mut self, decoders: &mut Decoders) {
        self.decode(decoders, |observer, record, dispatcher| {
            observer.flush(record, dispatcher);
            dispatcher.flush(record);
        });
    }

    /// After a panic, the connection's packets are counted and no more.
    #[inline(always)]
    fn decode(
        &mut self,
        decoders: &mut Decoders,
        work: impl FnOnce(&mut dyn Observer, &mut Record, &mut Dispatcher<'_>),
    ) {
        let mut dispatcher = Dispatcher { parties: &self.parties, app_layer: &mut self.app_layer, decoders };
        if self.broke_at.is_none() && guarded(|| work(&mut *self.observer, &mut self.record, &mut dispatcher)).is_none()
        {
            self.broke_at = Some(self.record.last.into());
            decoders.reached.note(Limit::DecoderPanic);
        }
    }

    /// The app layer's place in the list, and its name for this connection.
    pub fn session(&self) -> Option<(usize, usize)> {
        match self.app_layer {
            AppLayer::App { layer, session } => Some((layer.into(), session)),
            _ => None,
        }
    }

    fn player<'a>(&'a self, apps: &'a [Box<dyn App>]) -> Option<&'a str> {
        let from_app = || self.session().and_then(|(layer, session)| apps[layer].player(session));
        self.named_by_rules.as_deref().or_else(from_app)
    }

    pub fn judge(&self, others: &OtherClients, timers: &Timers, now: Time, apps: &[Box<dyn App>]) -> Verdict {
        let judge = || {
            let app = self.session().map(|(layer, session)| (&apps[layer], session));
            let player = self.player(apps);
            let observed = Observed { id: self.parties.handle, record: &self.record, others, timers, player, now };
            let from_app = app.map(|(app, session)| app.weigh(session, &observed)).unwrap_or_default();
            let word = |candidate| app.and_then(|(app, session)| app.word(session, &observed, candidate));
            let verdict = self.name_oversize(diagnosis::judge(&observed, from_app, word), &observed, apps);
            app.into_iter().fold(verdict, |verdict, (app, session)| app.qualify(session, verdict, &observed))
        };
        let verdict = self.broke_at.is_none().then(|| guarded(judge));
        verdict.flatten().unwrap_or_else(|| {
            Verdict::new(Cause::Unknown, None, Confidence::Possible, "A bug in dropscope stopped its decoding.")
                .cite(self.broke_at.as_deref().copied(), "decoding stopped here")
                .advise("The game is not at fault. Please report this, with a capture of the connection.")
        })
    }

    /// A receiver disconnects on the mere length of a payload that is too large. Its first bytes still say what it was.
    fn name_oversize(&self, verdict: Verdict, observed: &Observed<'_>, apps: &[Box<dyn App>]) -> Verdict {
        let session = self.session().filter(|_| verdict.cause == Cause::Oversize);
        match session.and_then(|(layer, session)| apps[layer].name_oversize(session, observed)) {
            Some(name) => verdict.and(format!("The message was {name}.")).blame(name),
            None => verdict,
        }
    }

    /// The capture may lack packets of every connection up to this time.
    #[inline]
    pub fn handle_gap(&mut self, until: Option<Time>) {
        if let Some(until) = until.filter(|_| std::mem::replace(&mut self.gap, until) != until) {
            Side::BOTH.into_iter().for_each(|side| self.record.handle_blindness(side, until));
        }
    }

    pub fn report(&self, end: Verdict, apps: &[Box<dyn App>]) -> Box<ConnectionReport> {
        let (record, library) = (&self.record, self.record.library);
        let layer = self.session().map(|(layer, _)| &app::ALL[layer]);
        let stack = layer.map_or(library.title.into(), |layer| format!("{} over {}", layer.title, library.title));
        let duration = record.disconnect.as_ref().map_or(record.last, |disconnect| disconnect.at).since(record.first);
        Box::new(ConnectionReport {
            id: self.parties.handle.id,
            revision: self.revision,
            same_as: None,
            both_ends: None,
            player: self.player(apps).map(String::from),
            client: self.names[Side::Client].clone(),
            server: self.names[Side::Server].clone(),
            transport: library.name,
            app: layer.map(|layer| layer.name),
            stack: if self.parties.server.is_relayed() { stack + ", through Relay" } else { stack },
            first_frame: record.first.frame,
            start: record.first.time.seconds(),
            duration_s: duration.as_micros() as f64 / 1e6,
            outcome: format!("{} {}", outcome(&end), span(duration)),
            end,
            to_server: self.direction(Side::Client, apps),
            to_client: self.direction(Side::Server, apps),
            live_objects: self.session().map(|(layer, session)| apps[layer].live_objects(session)),
            carrier: self
                .carrier
                .iter()
                .flat_map(|flow| [flow.source, flow.target].map(|end| end.to_string()))
                .collect(),
            facts: self.session().map(|(layer, session)| apps[layer].facts(session)).unwrap_or_default(),
        })
    }

    fn direction(&self, sender: Side, apps: &[Box<dyn App>]) -> DirectionReport {
        let peer = &self.record.peers[sender];
        let stats = &peer.stats;
        let app = self.session().and_then(|(layer, session)| apps[layer].version(session, sender));
        let versions: Vec<&str> = app.as_deref().into_iter().chain(peer.version).collect();
        let end = self.record.disconnect.as_ref().map_or(self.record.last, |disconnect| disconnect.at);
        let heard = peer.last.filter(|&last| self.record.saw_all_since(sender, last));
        let unfinished = heard.map(|last| end.since(last)).unwrap_or_default();
        DirectionReport {
            sender: (!versions.is_empty()).then(|| versions.join(", ")),
            build: self.session().and_then(|(layer, session)| apps[layer].build(session, sender)),
            packets: stats.packets,
            bytes: stats.bytes,
            messages: stats.messages,
            segments: stats.segments,
            resends: stats.resends,
            lost: stats.lost_beside(&self.record.peers[sender.other()].stats),
            not_captured: stats.not_captured,
            bytes_in_flight: stats.bytes_in_flight,
            peak_bytes_in_flight: stats.peak_bytes_in_flight,
            round_trip_ms: stats.round_trip.in_millis(),
            jitter_ms: stats.jitter().map(|jitter| jitter.as_micros() as f64 / 1e3),
            silence_ms: stats.silence.in_millis(),
            longest_silence_s: stats.silence.max().max(unfinished).as_millis() as f64 / 1e3,
        }
    }
}

impl ConnectionReport {
    /// Gives it a verdict that rests on more than its own packets.
    pub(crate) fn revise(&mut self, end: Verdict) {
        self.outcome = format!("{} {}", outcome(&end), span(std::time::Duration::from_secs_f64(self.duration_s)));
        self.end = end;
    }
}

/// Goes before the connection's length.
fn outcome(verdict: &Verdict) -> String {
    match (verdict.cause, verdict.by) {
        (Cause::Open, _) => "open for".into(),
        (Cause::Quit, _) if verdict.subcause == Some(Subcause::Kick) => "kicked after".into(),
        (Cause::NoAnswer, _) => "not connected after".into(),
        (Cause::Refused, _) => "refused after".into(),
        (Cause::Reset, Some(side)) => format!("the {side} was gone after"),
        (Cause::Quit | Cause::Unknown, Some(side)) => format!("closed by the {side} after"),
        (_, Some(side)) => format!("dropped by the {side} after"),
        (_, None) => "lost after".into(),
    }
}
