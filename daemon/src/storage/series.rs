//! Traffic and link health over time.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use dropscope_protocol::{Side, Sighting, Time};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

const FINEST_CELL: u64 = 100_000_000;
/// Longer than the time between any transport's pings, in nanoseconds.
const SAMPLE_STANDS: u64 = 4_500_000_000;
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
    pub fn new(axis: Axis, cells: &[Cell]) -> Self {
        let step_s = axis.step as f64 / 1e9;
        let rate = |from: Side| cells.iter().map(|cell| (cell.bytes[from as usize] as f64 / step_s).round()).collect();
        Self {
            time: (0..axis.steps).map(|place| axis.start_of(place).seconds()).collect(),
            step_s,
            bytes_per_s_to_server: rate(Side::Client),
            bytes_per_s_to_client: rate(Side::Server),
            resends: cells.iter().map(|cell| cell.resends).collect(),
            lost: cells.iter().map(|cell| cell.lost).collect(),
            round_trip_ms: round_trips(cells, (SAMPLE_STANDS / axis.step) as usize),
        }
    }
}

/// The two legs are measured at different times, so a sample is used until the next, for at most `patience` cells.
fn round_trips(cells: &[Cell], patience: usize) -> Vec<Option<f64>> {
    let mean = |cell: &Cell, side: usize| cell.round_trip_micros[side].checked_div(cell.round_trips[side]);
    let mut legs = [0, 1].map(|side| cells.iter().find_map(|cell| mean(cell, side)).unwrap_or(0));
    let mut sampled_at = None;
    let at = |(place, cell): (usize, &Cell)| {
        legs = [0, 1].map(|side| mean(cell, side).unwrap_or(legs[side]));
        sampled_at = (cell.round_trips != [0; 2]).then_some(place).or(sampled_at);
        sampled_at.filter(|sampled| place - sampled <= patience).map(|_| (legs[0] + legs[1]) as f64 / 1e3)
    };
    cells.iter().enumerate().map(at).collect()
}

/// All connections together. Its cells get wider as it gets longer.
pub struct Timeline {
    width: u64,
    cells: BTreeMap<u64, Cell>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width: FINEST_CELL, cells: BTreeMap::new() }
    }
}

impl Timeline {
    #[inline]
    pub fn add(&mut self, packet: &Sighting) {
        self.cells.entry(packet.at.time.0 / self.width).or_default().add(packet);
        if self.cells.len() > CELLS_KEPT {
            self.width = self.width.saturating_mul(2);
            for (place, cell) in std::mem::take(&mut self.cells) {
                *self.cells.entry(place / 2).or_default() += &cell;
            }
        }
    }

    pub fn series(&self, from: Time, to: Time, most_steps: u64) -> (Axis, Series) {
        let axis = Axis::new(from, to, most_steps, self.width);
        let mut cells = vec![Cell::default(); axis.steps];
        for (place, cell) in self.cells.range(axis.from / self.width..) {
            let Some(place) = axis.place(Time(place * self.width)) else { break };
            cells[place] += cell;
        }
        (axis, Series::new(axis, &cells))
    }
}
