//! What the capture held, and what is wrong with the capture itself.

use std::collections::BTreeMap;

use crate::base::address::Address;
use crate::base::words::{count, list};
use crate::model::report::CaptureReport;
use crate::net::{LinkType, Other};

const KINDS_COUNTED: usize = 1024;
const KINDS_SHOWN: usize = 5;

#[derive(Debug, Default)]
pub(super) struct CaptureStats {
    pub packets: u64,
    pub decoded: u64,
    pub duplicates: u64,
    /// Packets of games that the snap length cut.
    pub cut: u64,
    /// Reliable segments that their receivers got, and that the capture lacks.
    pub not_captured: u64,
    pub clock_steps: u64,
    pub clock_jumps: u64,
    pub has_game: bool,
    /// Some other packet looked encrypted.
    pub has_encrypted: bool,
    /// The latest server on which a WebSocket of no known game failed to open.
    pub failed_upgrade: Option<Address>,
    foreign: u64,
    kinds: BTreeMap<Other, u64>,
}

impl CaptureStats {
    pub fn foreign(&mut self, kind: Other, frames: u32) {
        self.foreign += u64::from(frames);
        if self.kinds.len() < KINDS_COUNTED || self.kinds.contains_key(&kind) {
            *self.kinds.entry(kind).or_default() += u64::from(frames);
        }
    }

    /// Set if no frame at all could be read, for this reason.
    pub fn unsupported_link(&self) -> Option<LinkType> {
        let unsupported = || self.unsupported();
        unsupported()
            .next()
            .filter(|_| unsupported().map(|(_, frames)| frames).sum::<u64>() == self.packets)
            .map(|(link, _)| link)
    }

    fn unsupported(&self) -> impl Iterator<Item = (LinkType, u64)> {
        self.kinds.iter().filter_map(|(kind, &frames)| match kind {
            Other::Link(link) => Some((*link, frames)),
            _ => None,
        })
    }

    pub fn report(&self) -> CaptureReport {
        let mut warnings: Vec<String> = (self.unsupported())
            .map(|(link, frames)| format!("{} skipped: {}", count(frames, "packet"), link.refusal()))
            .collect();
        let mut warn = |number: u64, noun: &str, text: &str| {
            if number > 0 {
                warnings.push(format!("{} {text}", count(number, noun)));
            }
        };
        warn(
            self.cut,
            "packet",
            "cut short by the snap length, whose messages are missing; capture again with tcpdump -s 0",
        );
        warn(
            self.not_captured,
            "reliable segment",
            "reached the other side without being captured; they do not count as lost",
        );
        warn(self.clock_steps, "step", "back in the capture's clock; later times are shifted to keep their order");
        warn(
            self.clock_jumps,
            "jump",
            "of minutes in the capture's clock, in the middle of a game; how the connections before it ended is not known",
        );
        warnings.extend(self.failed_upgrade.map(|server| {
            format!("a WebSocket handshake with {server} failed; if that is your game, add --game {server} to see why")
        }));
        if !self.has_game && self.packets > 0 {
            warnings.push(self.no_game());
        }
        let Self { packets, decoded, foreign, duplicates, .. } = *self;
        CaptureReport { logs: Vec::new(), packets, decoded, foreign, duplicates, warnings }
    }

    fn no_game(&self) -> String {
        let mut kinds: Vec<_> = self.kinds.iter().collect();
        kinds.sort_by_key(|&(_, &frames)| std::cmp::Reverse(frames));
        let mut shown: Vec<_> =
            kinds.iter().take(KINDS_SHOWN).map(|(kind, frames)| format!("{kind} ({frames})")).collect();
        let rest = self.packets - kinds.iter().take(KINDS_SHOWN).map(|(_, frames)| **frames).sum::<u64>();
        shown.extend((rest > 0).then(|| format!("others ({rest})")));
        let (packets, kinds) = (count(self.packets, "packet"), list(shown, "and"));
        let hint = if self.has_encrypted {
            ". Some are TLS or DTLS; to follow those, name the server with --game"
        } else {
            ""
        };
        format!("no game traffic in {packets}; they are {kinds}{hint}")
    }
}
