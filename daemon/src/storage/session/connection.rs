//! What a session keeps of one connection.

use std::sync::Arc;
use std::time::Duration;

use dropscope_protocol::report::ConnectionReport;
use dropscope_protocol::{Side, Sighting, Time};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::kept_report::KeptReport;
use super::outline::Outline;
use super::spool::Spool;
use super::track::Track;

/// Longer than the keep-alive of most transports, and so worth a mark on a lane.
const PAUSE: Duration = Duration::from_millis(1500);
const PAUSES_KEPT: usize = 32;

pub struct Connection {
    pub outline: Outline,
    report: KeptReport,
    /// Gone once the engine has forgotten it, and the spool has dropped all of them.
    pub tracks: Option<Box<Tracks>>,
    /// Its messages, once `tracks` is gone.
    dropped_messages: u64,
    pub(super) is_forgotten: bool,
    /// The losses that its packets add up to.
    pub listed_losses: u64,
    /// Each side's last sign of life.
    pub last_heard: [Option<Time>; 2],
    pub pauses: Vec<Pause>,
}

#[derive(Default)]
pub struct Tracks {
    pub messages: Track,
    pub packets: Track,
}

/// One side sent nothing between these times, in seconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Serialize, TS, JsonSchema)]
pub struct Pause {
    pub side: Side,
    pub from: f64,
    pub to: f64,
}

impl Pause {
    pub fn between(side: Side, from: Time, to: Time) -> Option<Self> {
        (to.since(from) >= PAUSE).then(|| Self { side, from: from.seconds(), to: to.seconds() })
    }
}

impl Connection {
    pub(super) fn new(report: Arc<ConnectionReport>) -> Self {
        Self {
            outline: Outline::of(&report),
            report: KeptReport::Whole(report),
            tracks: Some(Box::default()),
            dropped_messages: 0,
            is_forgotten: false,
            listed_losses: 0,
            last_heard: [None; 2],
            pauses: Vec::new(),
        }
    }

    pub fn report(&self) -> Arc<ConnectionReport> {
        self.report.read()
    }

    pub fn kept_report(&self) -> KeptReport {
        self.report.clone()
    }

    pub fn set_report(&mut self, report: Arc<ConnectionReport>) {
        (self.outline, self.report) = (Outline::of(&report), KeptReport::Whole(report));
        if self.is_forgotten {
            self.report.pack();
        }
    }

    /// Those that the spool has dropped for newer ones.
    pub fn lost_messages(&self) -> u64 {
        self.tracks.as_ref().map_or(self.dropped_messages, |tracks| tracks.messages.lost())
    }

    pub(super) fn handle_sighting(&mut self, packet: &Sighting, spool: &mut Spool) {
        if let Some(Tracks { packets, .. }) = self.tracks.as_deref_mut() {
            packet.pack(&mut packets.unwritten);
            packets.handle_appended(packet.at, true, spool);
        }
        self.listed_losses += u64::from(packet.lost);
        if let Some(silence) = packet.silence {
            self.last_heard[packet.from as usize] = Some(packet.at.time);
            if self.pauses.len() < PAUSES_KEPT {
                self.pauses.extend(Pause::between(packet.from, packet.at.time - silence, packet.at.time));
            }
        }
    }

    pub(super) fn handle_forgotten(&mut self, spool: &mut Spool) {
        self.is_forgotten = true;
        self.report.pack();
        if let Some(Tracks { messages, packets }) = self.tracks.as_deref_mut() {
            messages.close(spool);
            packets.close(spool);
        }
    }

    pub(super) fn write_out(&mut self, spool: &mut Spool) {
        let Some(Tracks { messages, packets }) = self.tracks.as_deref_mut() else { return };
        messages.write_out(spool);
        packets.write_out(spool);
        if self.is_forgotten && messages.is_empty() && packets.is_empty() {
            (self.dropped_messages, self.tracks) = (messages.lost(), None);
        }
    }
}

#[cfg(test)]
mod tests {
    use dropscope_protocol::Moment;

    use super::*;

    #[test]
    fn an_ended_connection_lets_go_of_its_tracks_once_the_spool_has_dropped_them() {
        let (mut connection, mut spool) = (Connection::new(Arc::default()), Spool::default());
        let Tracks { messages, .. } = connection.tracks.as_deref_mut().unwrap();
        messages.unwritten.push(7);
        messages.handle_appended(Moment::default(), true, &mut spool);
        connection.handle_forgotten(&mut spool);
        let mut after_a_round = |spool: &mut Spool| {
            connection.write_out(spool);
            (connection.tracks.is_some(), connection.lost_messages())
        };
        assert_eq!(after_a_round(&mut spool), (true, 0));
        drop(spool);
        assert_eq!(after_a_round(&mut Spool::default()), (false, 1));
    }
}
