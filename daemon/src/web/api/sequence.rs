//! A connection's last moments, for a sequence diagram: its evidence, and the messages just before the end.

use std::collections::VecDeque;

use dropscope_protocol::report::Cause;
use dropscope_protocol::{Describer, MessageBuffer, Side};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::detail::foremost_in_frame;
use super::messages::{Masked, MessageRow};
use super::{Answer, Nothing, Spooled, end_of, time};
use crate::storage::session::Session;

const MESSAGES_SHOWN: usize = 6;

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Step {
    pub frame: u64,
    time: f64,
    from: Side,
    pub message: Option<MessageRow>,
    /// What it proves, if the verdict cites it.
    evidence: Option<String>,
    /// The client's and the server's packets since the step before, which are not drawn.
    passed: [u64; 2],
}

pub(super) fn answer(session: &Session, id: u64, _: Nothing) -> Answer<Vec<Step>> {
    let kept = Spooled::of(session, id)?;
    let step = |row: MessageRow| Step {
        frame: row.frame,
        time: row.time,
        from: row.from,
        message: Some(row),
        evidence: None,
        passed: [0; 2],
    };
    let mut steps: Vec<Step> = last_messages(session, &kept).into_iter().map(step).collect();
    for evidence in &kept.report.end.evidence {
        let message = foremost_in_frame(session, &kept, evidence.frame);
        let index_of = |message: &Option<MessageRow>| message.as_ref().map(|row| row.index);
        steps.retain(|known| index_of(&known.message) != index_of(&message) || known.frame != evidence.frame);
        let (frame, time, evidence) = (evidence.frame, evidence.time, Some(evidence.text.clone()));
        steps.push(Step { frame, time, from: Side::Client, message, evidence, passed: [0; 2] });
    }
    steps.sort_by_key(|step| (step.frame, step.message.as_ref().map(|row| row.index)));
    for packet in kept.packets() {
        let place = steps.partition_point(|step| step.frame < packet.at.frame);
        match steps.get_mut(place) {
            Some(step) if step.frame > packet.at.frame => step.passed[packet.from as usize] += u64::from(place > 0),
            _ => steps[place..]
                .iter_mut()
                .take_while(|step| step.frame == packet.at.frame)
                .for_each(|step| step.from = packet.from),
        }
    }
    Ok(steps)
}

fn last_messages(session: &Session, kept: &Spooled) -> VecDeque<MessageRow> {
    let end = (kept.report.end.cause != Cause::Open).then(|| time(end_of(&kept.report)));
    let (mut describer, mut rows) = (Describer::new(&session.options), VecDeque::new());
    for chunk in kept.messages.iter().rev().filter(|chunk| chunk.extent.notable > 0) {
        let buffer = MessageBuffer(chunk.read());
        let notable: Vec<_> = ((chunk.extent.index..).zip(buffer.iter()))
            .filter(|(_, message)| {
                !message.label.routine && end.is_none_or(|end| message.at.time.seconds() <= end.seconds())
            })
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
