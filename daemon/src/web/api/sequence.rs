//! A connection's last moments, for a sequence diagram: its evidence, and the messages just before the end.
//!
//! Where it was captured at both ends, each side's messages come from its own end, with what became of them.

use std::collections::VecDeque;

use dropscope_protocol::both_ends::BothEnds;
use dropscope_protocol::report::Cause;
use dropscope_protocol::{Describer, MessageBuffer, Side};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::frame_lookup;
use super::messages::{Masked, MessageRow};
use super::{Answer, Nothing, Spooled, end_of};
use crate::storage::session::Session;

const MESSAGES_SHOWN: usize = 6;

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Step {
    /// The entry that has the frame and the message. A verdict can cite another than its own.
    pub connection: u64,
    pub frame: u64,
    time: f64,
    from: Side,
    pub message: Option<MessageRow>,
    /// What it proves, if the verdict cites it.
    evidence: Option<String>,
    /// The client's and the server's packets since the step before, which are not drawn.
    passed: [u64; 2],
    /// Null with one capture.
    ends: Option<StepEnds>,
}

/// What captures at both ends show of a step.
#[derive(Default, Serialize, TS, JsonSchema)]
struct StepEnds {
    is_lost: bool,
    /// When it reached the other end, on the same clock.
    arrived: Option<f64>,
    /// Those of `passed` that never arrived.
    passed_lost: [u64; 2],
}

impl Step {
    fn new(connection: u64, frame: u64, time: f64, message: Option<MessageRow>) -> Self {
        let from = message.as_ref().map_or(Side::Client, |row| row.from);
        Self { connection, frame, time, from, message, evidence: None, passed: [0; 2], ends: None }
    }
}

pub(super) fn answer(session: &Session, id: u64, _: Nothing) -> Answer<Vec<Step>> {
    let kept = Spooled::of(session, id)?;
    let end = if kept.report.end.cause == Cause::Open { f64::MAX } else { end_of(&kept.report) };
    if let Some(both) = &kept.report.both_ends {
        return of_both_ends(session, both, end - if id == both.at_client { both.clock_offset_s } else { 0.0 });
    }
    let rows = last_messages(session, &kept, end, None);
    let mut steps = Vec::from_iter(rows.into_iter().map(|row| Step::new(id, row.frame, row.time, Some(row))));
    add_evidence(session, &mut steps, &kept);
    steps.sort_by_key(|step| (step.frame, step.message.as_ref().map(|row| row.index)));
    for packet in kept.packets() {
        let place = steps.partition_point(|step| step.frame < packet.at.frame);
        if let Some(step) = steps.get_mut(place).filter(|step| place > 0 && step.frame > packet.at.frame) {
            step.passed[packet.from as usize] += 1;
        }
    }
    Ok(steps)
}

/// All times are on the clock of the server's capture.
fn of_both_ends(session: &Session, both: &BothEnds, end: f64) -> Answer<Vec<Step>> {
    let (at_client, at_server) = (Spooled::of(session, both.at_client)?, Spooled::of(session, both.at_server)?);
    let mut steps = Vec::new();
    for (kept, from, ahead) in [(&at_client, Side::Client, both.clock_offset_s), (&at_server, Side::Server, 0.0)] {
        // Of later packets it is not known whether they arrived.
        let end = both.packets.iter().rfind(|it| it.from == from).map_or(end, |last| end.min(last.sent));
        let rows = last_messages(session, kept, end + ahead, Some(from)).into_iter().rev().take(MESSAGES_SHOWN / 2);
        steps.extend(rows.map(|row| Step::new(kept.report.id, row.frame, row.time - ahead, Some(row))));
    }
    add_evidence(session, &mut steps, &at_server);
    for step in &mut steps {
        let is_its = |frame| frame == step.frame;
        let passage =
            both.packets.iter().find(|it| is_its(it.frame) || it.arrived.is_some_and(|(frame, _)| is_its(frame)));
        let arrived = passage.and_then(|passage| passage.arrived).map(|(_, time)| time);
        step.ends = Some(StepEnds { is_lost: passage.is_some() && arrived.is_none(), arrived, passed_lost: [0; 2] });
        step.from = passage.map_or(step.from, |passage| passage.from);
        step.time = passage.map_or(step.time, |passage| passage.sent);
    }
    let index_of = |step: &Step| step.message.as_ref().map(|row| row.index);
    steps.sort_by(|a, b| a.time.total_cmp(&b.time).then(index_of(a).cmp(&index_of(b))));
    // A message that the verdict cites on its arrival is also among its sender's last.
    let cited: Vec<_> =
        steps.iter().filter(|step| step.evidence.is_some()).map(|step| (step.time, step.connection)).collect();
    steps.retain(|step| {
        step.evidence.is_some() || !cited.iter().any(|&(time, at)| time == step.time && at != step.connection)
    });
    for passage in both.packets.iter() {
        let place = steps.partition_point(|step| step.time < passage.sent);
        if let Some(step) = steps.get_mut(place).filter(|step| place > 0 && step.time > passage.sent) {
            step.passed[passage.from as usize] += 1;
            step.ends.get_or_insert_default().passed_lost[passage.from as usize] +=
                u64::from(passage.arrived.is_none());
        }
    }
    Ok(steps)
}

/// A cited frame may be of another connection, such as the first that was told of an object's end.
fn add_evidence(session: &Session, steps: &mut Vec<Step>, judged: &Spooled) {
    let (id, verdict) = (judged.report.id, &judged.report.end);
    for evidence in &verdict.evidence {
        let holder = frame_lookup::holder(session, id, evidence.frame).ok().flatten();
        let kept = holder.as_ref().map_or(judged, |(kept, _)| kept);
        let message = frame_lookup::message(session, kept, evidence.frame, verdict, None);
        let index_of = |message: &Option<MessageRow>| message.as_ref().map(|row| row.index);
        steps.retain(|known| index_of(&known.message) != index_of(&message) || known.frame != evidence.frame);
        let step = Step::new(kept.report.id, evidence.frame, evidence.time, message);
        let from = holder.as_ref().map_or(step.from, |(_, packet)| packet.from);
        steps.push(Step { from, evidence: Some(evidence.text.clone()), ..step });
    }
}

fn last_messages(session: &Session, kept: &Spooled, end: f64, from: Option<Side>) -> VecDeque<MessageRow> {
    /// Times are kept to the microsecond.
    const ROUNDING: f64 = 5e-7;
    let (mut describer, mut rows) = (Describer::new(&session.options), VecDeque::new());
    for chunk in kept.messages.iter().rev().filter(|chunk| chunk.extent.notable > 0) {
        let buffer = MessageBuffer(chunk.read());
        let notable: Vec<_> = ((chunk.extent.index..).zip(buffer.iter()))
            .filter(|(_, message)| !message.label.routine && message.at.time.seconds() <= end + ROUNDING)
            .filter(|(_, message)| from.is_none_or(|from| message.from == from))
            .collect();
        for (index, message) in notable.iter().rev() {
            rows.push_front(Masked::of(message, &mut describer).row(*index, message));
            if rows.len() == MESSAGES_SHOWN {
                return rows;
            }
        }
    }
    rows
}
