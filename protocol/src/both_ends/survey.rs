//! Reads several captures, to find the connections that two of them share.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::comparison::{Comparison, View};
use super::trace::{Print, Trace};
use crate::base::limits::LimitsReached;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time};
use crate::engine::{Engine, Options};
use crate::model::report::{ConnectionReport, Event};
use crate::net::{self, Content, Frame};

/// Of all connections together, at 32 bytes each. Past that, each keeps only its latest.
const PRINTS: usize = 2 << 20;
/// The engine holds a flow's first packets for a while before it says whose they are.
const FRAMES_UNCLAIMED: usize = 1 << 16;
/// The prints by which a later capture finds a connection.
const SAMPLES: usize = 256;
/// Packets that many connections have alike, such as a hello, would make every one a candidate.
const HOLDERS: usize = 4;
const CANDIDATES: usize = 8;

/// Give it one capture's frames and gaps, call [`Survey::end_capture`], and go on with the next.
pub struct Survey {
    options: Options,
    engine: Engine,
    net: net::Decoder,
    /// The latest frames, the last of which has the number `frames`.
    unclaimed: VecDeque<Unclaimed>,
    frames: u64,
    /// The times of this capture's first and last packet.
    span: Option<(f64, f64)>,
    live: HashMap<u64, Trace>,
    ended: Vec<(End, Trace)>,
    /// Those before it in `ended` are of earlier captures.
    first_of_capture: usize,
    samples: HashMap<u64, Vec<usize>>,
    spans: Vec<(f64, f64)>,
    prints: usize,
    longest_trace: usize,
    shared: Vec<Shared>,
}

enum Unclaimed {
    Known(Print),
    Cut,
    Other,
}

/// A connection that two captures hold.
pub struct Shared {
    /// The one nearer each side.
    pub(super) ends: PerSide<End>,
    pub(super) comparison: Comparison,
}

/// A connection as one capture has it.
#[derive(Clone)]
pub(super) struct End {
    pub capture: usize,
    pub client: String,
    pub server: String,
    pub first_frame: u64,
    pub start: f64,
}

impl Shared {
    /// The capture nearer that side, counted in the order in which they were surveyed.
    pub fn capture_at(&self, side: Side) -> usize {
        self.ends[side].capture
    }
}

impl Survey {
    pub fn new(options: &Options) -> Self {
        let games = options.games.clone();
        let options = Options { games, lists_packets: true, reports_only_last: true, ..Options::default() };
        Self {
            engine: Engine::new(options.clone()),
            options,
            net: net::Decoder::default(),
            unclaimed: VecDeque::new(),
            frames: 0,
            span: None,
            live: HashMap::default(),
            ended: Vec::new(),
            first_of_capture: 0,
            samples: HashMap::default(),
            spans: Vec::new(),
            prints: 0,
            longest_trace: PRINTS,
            shared: Vec::new(),
        }
    }

    pub fn handle_frame(&mut self, frame: &Frame<'_>) {
        self.frames += 1;
        let (at, mut whole) = (Moment { time: frame.time, frame: self.frames }, Vec::new());
        let entry = match self.net.decode(frame, at, &mut whole, &mut LimitsReached::default()) {
            Ok(Content::Packet(packet)) if packet.size() > 0 => {
                Print::of(&packet).map_or(Unclaimed::Cut, Unclaimed::Known)
            }
            _ => Unclaimed::Other,
        };
        self.unclaimed.drain(..(self.unclaimed.len() + 1).saturating_sub(FRAMES_UNCLAIMED));
        self.unclaimed.push_back(entry);
        let time = frame.time.seconds();
        self.span = Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        self.engine.handle_frame(frame);
        self.poll();
    }

    pub fn handle_gap(&mut self, until: Time) {
        self.engine.handle_gap(until);
    }

    /// Compares this capture's connections with those of the captures before it.
    pub fn end_capture(&mut self) {
        self.engine.finish();
        self.poll();
        self.spans.push(self.span.take().unwrap_or_default());
        let own = self.first_of_capture..self.ended.len();
        let found: Vec<Shared> = own.clone().flat_map(|place| self.compare(place)).collect();
        self.shared.extend(found);
        for place in own {
            let prints = &self.ended[place].1.prints[Side::Client];
            for print in prints.iter().step_by(prints.len() / SAMPLES + 1) {
                let holders = self.samples.entry(print.hash).or_default();
                holders.extend((holders.len() < HOLDERS && holders.last() != Some(&place)).then_some(place));
            }
        }
        self.first_of_capture = self.ended.len();
        (self.engine, self.net, self.frames) = (Engine::new(self.options.clone()), net::Decoder::default(), 0);
        self.unclaimed.clear();
    }

    /// With a warning if only the end of long connections was compared.
    pub fn finish(self) -> (Vec<Shared>, Option<String>) {
        let warning = (self.longest_trace < PRINTS && !self.shared.is_empty()).then(|| {
            format!(
                "the captures have over {PRINTS} packets, so only each connection's last {} in each direction were compared",
                self.longest_trace
            )
        });
        (self.shared, warning)
    }

    fn poll(&mut self) {
        for packet in self.engine.poll_sightings().filter(|packet| packet.size.is_some()) {
            let trace = self.live.entry(packet.connection).or_default();
            let place = self.unclaimed.len().checked_sub((self.frames - packet.at.frame) as usize + 1);
            match place.map(|place| &self.unclaimed[place]) {
                Some(&Unclaimed::Known(print)) => {
                    trace.prints[packet.from].push_back(Print { time: packet.at.time.seconds(), ..print });
                    self.prints += 1;
                }
                Some(Unclaimed::Cut) => trace.is_cut = true,
                _ => {}
            }
        }
        while let Some(event) = self.engine.poll_event() {
            if let Event::Connection(report) | Event::Figures(report) = event {
                let ConnectionReport { id, client, server, first_frame, start, .. } = *report;
                let end = End { capture: self.spans.len(), client, server, first_frame, start };
                self.ended.extend(self.live.remove(&id).filter(|trace| !trace.is_cut).map(|trace| (end, trace)));
            }
        }
        while self.prints > PRINTS && self.longest_trace > 1 {
            let mut traces: Vec<_> =
                self.live.values_mut().chain(self.ended.iter_mut().map(|(_, trace)| trace)).collect();
            let longest = traces.iter().flat_map(|trace| &trace.prints.0).map(VecDeque::len).max().unwrap_or(0);
            self.longest_trace = (longest / 2).max(1);
            traces.iter_mut().for_each(|trace| trace.shorten(self.longest_trace));
            self.prints = traces.iter().map(|trace| trace.len()).sum();
        }
    }

    /// The same connection in each earlier capture that has it.
    fn compare(&self, place: usize) -> Vec<Shared> {
        let view = |place: usize| View { trace: &self.ended[place].1, span: self.spans[self.ended[place].0.capture] };
        let mut hits = BTreeMap::<usize, u32>::new();
        for print in &view(place).trace.prints[Side::Client] {
            self.samples.get(&print.hash).into_iter().flatten().for_each(|&other| *hits.entry(other).or_default() += 1);
        }
        let mut candidates = Vec::from_iter(hits);
        candidates.sort_by_key(|&(_, hits)| std::cmp::Reverse(hits));
        let mut found: Vec<Shared> = Vec::new();
        for (other, _) in candidates.into_iter().take(CANDIDATES) {
            let capture = self.ended[other].0.capture;
            if found.iter().all(|known| known.ends.0.iter().all(|end| end.capture != capture))
                && let Some((comparison, is_first_at_client)) = Comparison::of(view(place), view(other))
            {
                let ends = if is_first_at_client { [place, other] } else { [other, place] };
                found.push(Shared { ends: PerSide(ends.map(|place| self.ended[place].0.clone())), comparison });
            }
        }
        found
    }
}
