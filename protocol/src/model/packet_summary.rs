//! Each packet of a connection, and what it showed of the link: the stuff of charts and of cutting a capture.

use std::time::Duration;

use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::base::time::{Moment, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PacketSummary {
    pub connection: u64,
    pub at: Moment,
    pub from: Side,
    /// Its payload above UDP or TCP. `None` for a frame that is no packet of the peer's own, such as an ICMP error.
    pub size: Option<u32>,
    /// To its sender and back, if it acknowledged something. Of several, the longest.
    pub round_trip: Option<Duration>,
    /// The segments that it repeats.
    pub resends: u16,
    /// The segments, of either side, that it shows to have been lost.
    pub lost: u16,
    /// How long its sender had been silent; zero where that is not known. `None` if the packet does not show that the
    /// game is there, as a TCP acknowledgement does not, or if it follows the disconnect.
    pub silence: Option<Duration>,
}

impl PacketSummary {
    pub(crate) fn new(connection: u64, at: Moment, from: Side, size: Option<u32>) -> Self {
        Self { connection, at, from, size, round_trip: None, resends: 0, lost: 0, silence: None }
    }

    /// The form is for scratch files, and is not kept between versions.
    pub fn pack(&self, out: &mut Vec<u8>) {
        let [round_trip, silence] = [self.round_trip, self.silence].map(|time| time.map(|it| it.as_micros() as u32));
        [self.connection, self.at.time.0, self.at.frame].iter().for_each(|number| out.extend(number.to_le_bytes()));
        [self.size, round_trip, silence].iter().for_each(|number| out.extend(number.unwrap_or(u32::MAX).to_le_bytes()));
        [self.resends, self.lost, self.from as u16].iter().for_each(|number| out.extend(number.to_le_bytes()));
    }

    pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let mut reader = Reader::new(bytes);
        std::iter::from_fn(move || {
            let connection = reader.u64().ok()?;
            let at = Moment { time: Time(reader.u64().ok()?), frame: reader.u64().ok()? };
            let [size, times @ ..] =
                [reader.u32().ok()?, reader.u32().ok()?, reader.u32().ok()?].map(|n| (n != u32::MAX).then_some(n));
            let (resends, lost) = (reader.u16().ok()?, reader.u16().ok()?);
            let from = *Side::BOTH.get(usize::from(reader.u16().ok()?))?;
            let [round_trip, silence] = times.map(|micros| micros.map(|micros| Duration::from_micros(micros.into())));
            Some(Self { connection, at, from, size, round_trip, resends, lost, silence })
        })
    }
}
