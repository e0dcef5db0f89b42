//! Traffic and link health over time.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use dropscope_protocol::{Side, Sighting, Time};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

const FINEST_CELL: u64 = 100_000_000;
/// Longer than the time between any transport's pings, in nanoseconds.
const SAMPLE_VALID_FOR: u64 = 4_500_000_000;
const CELLS_KEPT: usize = 65_536;

/// Equal steps of time, in nanoseconds.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    from: u64,
    step: u64,
    pub steps: usize,
}

impl Axis {
    /// Up to about `most` steps, each a whole number of `unit`s.
    pub fn new(from: Time, to: Time, most: u64, unit: u64) -> Self {
        let step = (to.0.saturating_sub(from.0) / most).max(1).next_multiple_of(unit);
        let from = from.0 - from.0 % step;
        Self { from, step, steps: (to.0.saturating_sub(from) / step) as usize + 1 }
    }

    pub fn place(&self, time: Time) -> Option<usize> {
        Some((time.0.checked_sub(self.from)? / self.step) as usize).filter(|&place| place < self.steps)
    }

    pub fn start_of(&self, place: usize) -> Time {
        Time(self.from.saturating_add(self.step.saturating_mul(place as u64)))
    }
}

/// What the packets of some span of time add up to. Arrays go by sender.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cell {
    bytes: [u64; 2],
    resends: u64,
    lost: u64,
    round_trip_micros: [u64; 2],
    round_trips: [u64; 2],
}

impl Cell {
    pub fn of(packet: &Sighting) -> Self {
        let mut cell = Self::default();
        cell.add(packet);
        cell
    }

    /// The mean of each leg that has a sample, in microseconds.
    fn legs(&self) -> [Option<u64>; 2] {
        [0, 1].map(|side| self.round_trip_micros[side].checked_div(self.round_trips[side]))
    }

    #[inline]
    pub fn add(&mut self, packet: &Sighting) {
        let side = packet.from as usize;
        self.bytes[side] += u64::from(packet.size.unwrap_or(0));
        self.resends += u64::from(packet.resends);
        self.lost += u64::from(packet.lost);
        if let Some(round_trip) = packet.round_trip {
            self.round_trip_micros[side] += round_trip.as_micros() as u64;
            self.round_trips[side] += 1;
        }
    }
}

/// As history stores it.
impl From<Cell> for [u64; 8] {
    fn from(Cell { bytes, resends, lost, round_trip_micros: micros, round_trips }: Cell) -> Self {
        [bytes[0], bytes[1], resends, lost, micros[0], micros[1], round_trips[0], round_trips[1]]
    }
}

impl From<[u64; 8]> for Cell {
    fn from(numbers: [u64; 8]) -> Self {
        let pair = |at: usize| [numbers[at], numbers[at + 1]];
        Self { bytes: pair(0), resends: numbers[2], lost: numbers[3], round_trip_micros: pair(4), round_trips: pair(6) }
    }
}

impl AddAssign<&Cell> for Cell {
    fn add_assign(&mut self, other: &Cell) {
        self.resends += other.resends;
        self.lost += other.lost;
        for side in 0..2 {
            self.bytes[side] += other.bytes[side];
            self.round_trip_micros[side] += other.round_trip_micros[side];
            self.round_trips[side] += other.round_trips[side];
        }
    }
}

/// One value a step in each list.
#[derive(Debug, Serialize, TS, JsonSchema)]
pub struct Series {
    /// The start of each step, in seconds since the Unix epoch.
    pub time: Vec<f64>,
    pub step_s: f64,
    pub bytes_per_s_to_server: Vec<f64>,
    pub bytes_per_s_to_client: Vec<f64>,
    pub resends: Vec<u64>,
    pub lost: Vec<u64>,
    /// Both legs together. Null where nothing has been acknowledged for a while.
    pub round_trip_ms: Vec<Option<f64>>,
}

impl Series {
    /// `cells` has one for each step.
    pub fn new(axis: Axis, cells: &[Cell]) -> Self {
        SeriesBuilder { cells: cells.into(), ..SeriesBuilder::new(axis, LossScale::default()) }.finish()
    }
}

/// Takes all of a link's traffic in order, also what lies outside the axis. So zooming changes no value.
pub struct SeriesBuilder {
    axis: Axis,
    cells: Vec<Cell>,
    losses: LossScale,
    /// Each leg's last sample before the axis, and its first after it.
    before: [Option<u64>; 2],
    after: [Option<u64>; 2],
    last_sampled: Option<Time>,
}

impl SeriesBuilder {
    pub fn new(axis: Axis, losses: LossScale) -> Self {
        let cells = vec![Cell::default(); axis.steps];
        Self { axis, cells, losses, before: [None; 2], after: [None; 2], last_sampled: None }
    }

    pub fn add(&mut self, time: Time, cell: &Cell) {
        let cell = Cell { lost: self.losses.scale(cell.lost), ..*cell };
        match self.axis.place(time) {
            Some(place) => self.cells[place] += &cell,
            None if cell.round_trips == [0; 2] => {}
            None if time.0 < self.axis.from => {
                (self.before, self.last_sampled) = (or(cell.legs(), self.before), Some(time))
            }
            None => self.after = or(self.after, cell.legs()),
        }
    }

    pub fn finish(self) -> Series {
        let (axis, cells) = (self.axis, &self.cells);
        let step_s = axis.step as f64 / 1e9;
        let rate = |from: Side| cells.iter().map(|cell| (cell.bytes[from as usize] as f64 / step_s).round()).collect();
        Series {
            time: (0..axis.steps).map(|place| axis.start_of(place).seconds()).collect(),
            step_s,
            bytes_per_s_to_server: rate(Side::Client),
            bytes_per_s_to_client: rate(Side::Server),
            resends: cells.iter().map(|cell| cell.resends).collect(),
            lost: cells.iter().map(|cell| cell.lost).collect(),
            round_trip_ms: self.round_trips(),
        }
    }

    /// The two legs are measured at different times, so a sample is used until the next.
    fn round_trips(&self) -> Vec<Option<f64>> {
        let mut legs = or(self.cells.iter().map(Cell::legs).fold(self.before, or), self.after);
        let mut sampled = self.last_sampled;
        let at = |(place, cell): (usize, &Cell)| {
            let now = self.axis.start_of(place);
            legs = or(cell.legs(), legs);
            sampled = (cell.round_trips != [0; 2]).then_some(now).or(sampled);
            let is_valid = sampled.is_some_and(|sampled| now.0 - sampled.0 <= SAMPLE_VALID_FOR);
            is_valid.then(|| legs.iter().flatten().sum::<u64>() as f64 / 1e3)
        };
        self.cells.iter().enumerate().map(at).collect()
    }
}

fn or(first: [Option<u64>; 2], second: [Option<u64>; 2]) -> [Option<u64>; 2] {
    [first[0].or(second[0]), first[1].or(second[1])]
}

/// The engine may later find that some of the losses which it listed were only lost acknowledgements. It cannot say
/// which, so each listed loss counts for the same share of those that it reports.
#[derive(Default, Clone, Copy)]
pub struct LossScale {
    listed: u64,
    reported: u64,
    seen: u64,
}

impl LossScale {
    pub fn new(listed: u64, reported: u64) -> Self {
        Self { listed, reported, seen: 0 }
    }

    fn scale(&mut self, lost: u64) -> u64 {
        if self.listed <= self.reported {
            return lost;
        }
        let earlier = self.seen * self.reported / self.listed;
        self.seen += lost;
        self.seen * self.reported / self.listed - earlier
    }
}

/// All connections together. Its cells get wider as it gets longer.
pub struct Timeline {
    width: u64,
    cells: BTreeMap<u64, Cell>,
    losses: LossScale,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width: FINEST_CELL, cells: BTreeMap::new(), losses: LossScale::default() }
    }
}

impl Timeline {
    #[inline]
    pub fn add(&mut self, packet: &Sighting) {
        self.cells.entry(packet.at.time.0 / self.width).or_default().add(packet);
        self.losses.listed += u64::from(packet.lost);
        if self.cells.len() > CELLS_KEPT {
            self.width = self.width.saturating_mul(2);
            for (place, cell) in std::mem::take(&mut self.cells) {
                *self.cells.entry(place / 2).or_default() += &cell;
            }
        }
    }

    /// A connection's report has changed its count of lost segments.
    pub fn revise_losses(&mut self, earlier: u64, now: u64) {
        self.losses.reported = (self.losses.reported + now).saturating_sub(earlier);
    }

    pub fn series(&self, from: Time, to: Time, most_steps: u64) -> (Axis, Series) {
        let axis = Axis::new(from, to, most_steps, self.width);
        let mut series = SeriesBuilder::new(axis, self.losses);
        self.cells.iter().for_each(|(place, cell)| series.add(Time(place * self.width), cell));
        (axis, series.finish())
    }
}
