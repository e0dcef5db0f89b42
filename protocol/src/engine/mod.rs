//! The one engine behind replay, sniffer and proxy.

mod capture_stats;
mod clock;
mod clock_steps;
mod connection;
mod connection_table;
mod detection;
mod dispatch;
pub mod dissect;
mod dry_run;
mod game_address;
mod identify;
mod injected_faults;
mod last_verdict;
mod link_counters;
mod look_ahead;
mod options;
mod output;
mod relaying;
mod review;
mod review_queue;
mod route_table;
mod routing;
mod server_table;

use std::convert::Infallible;

use crate::app;
use crate::base::limits::{Limit, LimitsReached};
use crate::base::panic_guard::guarded;
use crate::base::time::{Moment, Time};
use crate::game_rules::RuleRunner;
use crate::model::message::MessageBuffer;
use crate::model::packet_summary::PacketSummary;
use crate::model::report::{CaptureReport, Event};
use crate::net::frame_buffer::FrameRun;
use crate::net::{self, Content, Frame, Headers, LinkType, Packet, PlainDatagram};
use crate::transport::Bounced;
use capture_stats::CaptureStats;
use clock::Clock;
use connection_table::ConnectionTable;
use detection::Detection;
use dispatch::Decoders;
pub use dry_run::DryRun;
pub use game_address::GameAddress;
use injected_faults::Faults;
pub use options::Options;
use output::Output;
use review_queue::ReviewQueue;
use route_table::{Route, RouteTable};
use server_table::ServerTable;

/// Frames and time in; verdicts, findings and messages out.
///
/// Give it frames, ticks and gaps in order, and poll after any of them: events first, so that a message's
/// connection is known. Call [`Engine::finish`] at the end and poll once more.
pub struct Engine {
    options: Options,
    clock: Clock,
    /// The end of the latest gap. A connection learns of it when it is next touched, since gaps can be many.
    gap: Option<Time>,
    net: net::Decoder,
    detection: Detection,
    routes: RouteTable,
    faults: Faults,
    connections: ConnectionTable,
    servers: ServerTable,
    reviews: ReviewQueue,
    decoders: Decoders,
    output: Output,
    stats: CaptureStats,
}

impl Engine {
    pub fn new(options: Options) -> Self {
        Self {
            clock: Clock::default(),
            gap: None,
            net: net::Decoder::default(),
            detection: Detection::new(options.games.clone()),
            routes: RouteTable::default(),
            faults: Faults::default(),
            connections: ConnectionTable::default(),
            servers: ServerTable::default(),
            reviews: ReviewQueue::default(),
            decoders: Decoders {
                apps: app::ALL.iter().map(|layer| (layer.start)(&options.builds)).collect(),
                messages: options.lists_messages.then(MessageBuffer::default),
                packets: options.lists_packets.then(Vec::new),
                rules_runner: RuleRunner::new(options.rules.clone(), &options.builds),
                reached: LimitsReached::default(),
            },
            output: Output::new(&options),
            stats: CaptureStats::default(),
            options,
        }
    }

    pub fn handle_frame(&mut self, frame: &Frame<'_>) {
        self.guard(|engine| {
            let at = engine.advance_to(frame.time, || *frame);
            match PlainDatagram::of(frame) {
                Some(plain) => engine.route(&plain.packet(plain.payload(frame.data), at, frame.proxied)),
                None => engine.decode_and_route(frame, at),
            }
        });
    }

    /// Does what [`Engine::handle_frame`] does for each, without reading their headers again.
    pub fn handle_frames(&mut self, frames: FrameRun<'_>) {
        let mut entries = frames.entries.iter();
        while entries.len() > 0 {
            // A panic costs only the frame in hand.
            self.guard(|engine| engine.route_next(frames, &mut entries));
        }
    }

    /// Every packet up to `now` has been given.
    pub fn handle_tick(&mut self, now: Time) {
        self.clock.handle_tick(now);
        self.catch_up();
    }

    /// Packets may be missing from the last input up to `until`. No peer's silence is measured across that.
    pub fn handle_gap(&mut self, until: Time) {
        self.clock.handle_tick(until);
        self.gap = Some(self.clock.now());
        self.catch_up();
    }

    /// Gives every connection its last verdict. Frames after this are from another place, with a clock of its own.
    pub fn finish(&mut self) {
        let Ok(()) = self.finish_polling(|_| Ok::<(), Infallible>(()));
    }

    /// The same, with the chance to poll after each connection, so that thousands of reports do not pile up.
    pub fn finish_polling<E>(&mut self, poll: impl FnMut(&mut Self) -> Result<(), E>) -> Result<(), E> {
        self.guard(|engine| engine.open_overdue(None));
        self.forget_all(self.clock.now(), poll)?;
        self.faults = Faults::default();
        (self.clock, self.net) = Default::default();
        self.output.restart_rules(&self.options);
        self.decoders.apps = app::ALL.iter().map(|layer| (layer.start)(&self.options.builds)).collect();
        Ok(())
    }

    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        self.output.poll()
    }

    /// Lends the messages that were delivered since the last call, if there are any.
    #[inline]
    pub fn poll_messages<T>(&mut self, read: impl FnOnce(&MessageBuffer) -> T) -> Option<T> {
        let messages = self.decoders.messages.as_mut().filter(|messages| !messages.0.is_empty())?;
        let result = read(messages);
        messages.0.clear();
        Some(result)
    }

    /// Adds the same messages to `into`. Where that is empty it trades buffers, and copies nothing.
    pub fn move_messages(&mut self, into: &mut MessageBuffer) {
        match &mut self.decoders.messages {
            Some(own) if into.0.is_empty() => std::mem::swap(own, into),
            Some(own) => into.0.append(&mut own.0),
            None => {}
        }
    }

    /// The packets that were given to connections since the last call.
    pub fn poll_sightings(&mut self) -> impl Iterator<Item = PacketSummary> {
        self.decoders.packets.iter_mut().flat_map(|packets| packets.drain(..))
    }

    pub fn capture(&self) -> CaptureReport {
        let mut report = self.stats.report();
        report.warnings.extend(self.decoders.reached.warnings());
        report.warnings.extend(self.decoders.rules_runner.iter().flat_map(RuleRunner::warnings));
        report.warnings.extend(Limit::Findings.warning(self.output.findings.forgotten));
        report
    }

    /// Set if there were frames, and all were of link types that cannot be read.
    pub fn unsupported_link(&self) -> Option<LinkType> {
        self.stats.unsupported_link()
    }

    #[inline(never)]
    fn route_unless_duplicate(&mut self, route: Option<Route>, headers: &Headers, packet: &Packet<'_>) {
        match self.net.is_duplicate(headers, packet.at.time) {
            true => self.stats.duplicates += 1,
            false => self.route_by(route, packet),
        }
    }

    #[inline(never)]
    fn decode_and_route(&mut self, frame: &Frame<'_>, at: Moment) {
        let mut whole = Vec::new();
        match self.net.decode(frame, at, &mut whole, &mut self.decoders.reached) {
            Ok(Content::Packet(packet)) => self.route(&packet),
            Ok(Content::Withheld(packet)) => self.route_withheld(&packet),
            Ok(Content::Bounce { bounce, flow }) => {
                self.route_bounce(flow, Bounced { bounce, at, hidden: frame.proxied })
            }
            Ok(Content::Duplicate) => self.stats.duplicates += 1,
            Ok(Content::Fragment) => {}
            Err(other) => self.stats.foreign(other, 1),
        }
    }

    #[inline(always)]
    fn catch_up(&mut self) {
        let now = self.clock.now();
        if self.detection.has_overdue(now) {
            self.guard(|engine| engine.open_overdue(Some(now)));
        }
        if self.reviews.may_have_due(now) {
            self.review_due(now);
        }
    }

    /// A connection guards its own decoders, but detection tries them before there is one.
    fn guard(&mut self, work: impl FnOnce(&mut Self)) {
        if guarded(|| work(self)).is_none() {
            self.decoders.reached.note(Limit::DecoderPanic);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::side::Side;
    use crate::model::report::Cause;
    use crate::transport::{DeliverySink, Observer, Record};

    struct Faulty;

    impl Observer for Faulty {
        fn handle(&mut self, _: &Packet<'_>, _: Side, _: &mut Record, _: &mut dyn DeliverySink) {
            std::panic::panic_any(crate::base::panic_guard::Planted);
        }

        fn starts_anew(&self, _: &Packet<'_>, _: Side, _: &Record) -> bool {
            false
        }

        fn token(&self) -> Option<u64> {
            None
        }

        fn flush(&mut self, _: &mut Record, _: &mut dyn DeliverySink) {}
    }

    #[test]
    fn a_decoders_panic_costs_one_connection() {
        let mut engine = Engine::new(Options::default());
        let hello = hex::decode("010000000000000000510000100000000000000000000000000100000001").unwrap();
        for second in 0..3 {
            for port in [50_001, 50_002] {
                let mut data = Vec::new();
                net::compose::datagram(([10, 0, 0, 1], port).into(), ([10, 0, 0, 2], 7777).into(), &hello, &mut data);
                let time = Time(second * 1_000_000_000);
                engine.handle_frame(&Frame {
                    time,
                    link: LinkType::RAW_IP,
                    interface: None,
                    data: &data,
                    proxied: false,
                });
            }
            engine.connections[0].observer = Box::new(Faulty);
        }
        engine.handle_tick(Time(9_000_000_000));
        let mut causes = [Cause::Open; 2];
        while let Some(event) = engine.poll_event() {
            if let Event::Connection(report) = event {
                causes[report.id as usize - 1] = report.end.cause;
            }
        }
        assert_eq!(causes, [Cause::Unknown, Cause::NoAnswer]);
        assert_eq!(engine.capture().warnings, ["a bug in dropscope stopped a decoder 1 time; please report it"]);
    }
}
