//! One connection's link, over any span of time.

use dropscope_protocol::report::Cause;
use dropscope_protocol::{Side, Time};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::{Answer, Span, Spooled, end_of, time};
use crate::storage::fault_log::FaultSpan;
use crate::storage::series::{Axis, Cell, Series};
use crate::storage::session::Session;

const STEPS: u64 = 100;
const FINEST_STEP: u64 = 10_000_000;

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Charts {
    #[serde(flatten)]
    series: Series,
    /// The longest that each side had been silent, within each step.
    client_silence_s: Vec<f64>,
    server_silence_s: Vec<f64>,
    faults: Vec<FaultSpan>,
}

pub(super) fn answer(session: &Session, id: u64, span: Span) -> Answer<Charts> {
    let kept = Spooled::of(session, id)?;
    let end =
        if kept.report.end.cause == Cause::Open { session.contents.read().now } else { time(end_of(&kept.report)) };
    let (from, to) = span.or(time(kept.report.start), end);
    let axis = Axis::new(from, to, STEPS, FINEST_STEP);
    let mut cells = vec![Cell::default(); axis.steps];
    let mut silences = [Side::Client, Side::Server].map(|_| Silence { heard: None, longest: vec![0.0; axis.steps] });
    for packet in kept.packets().filter(|packet| packet.size.is_some()) {
        if let Some(place) = axis.place(packet.at.time) {
            cells[place].add(&packet);
        }
        silences[packet.from as usize].ends_at(packet.at.time, axis);
    }
    let [client_silence_s, server_silence_s] = silences.map(|mut silence| {
        silence.ends_at(end, axis);
        silence.longest
    });
    let faults = session.contents.read().faults.spans(Some(&kept.report));
    Ok(Charts { series: Series::new(axis, &cells), client_silence_s, server_silence_s, faults })
}

struct Silence {
    heard: Option<Time>,
    longest: Vec<f64>,
}

impl Silence {
    fn ends_at(&mut self, end: Time, axis: Axis) {
        let Some(start) = self.heard.replace(end) else { return };
        let Some(first) = axis.place(start.max(axis.start_of(0))) else { return };
        for place in (first..axis.steps).take_while(|&place| axis.start_of(place) < end) {
            let so_far = end.min(axis.start_of(place + 1)).since(start).as_millis() as f64 / 1e3;
            self.longest[place] = self.longest[place].max(so_far);
        }
    }
}
