//! Where the bytes went, in a span of time.

use dropscope_protocol::{Describer, Moment, Time};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Span, Spooled};
use crate::output::bandwidth::{Bandwidth, Tables};
use crate::storage::session::Session;
use crate::storage::session::track::Chunk;

const ROWS_SENT: usize = 500;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Selection {
    from: Option<f64>,
    to: Option<f64>,
    connection: Option<u64>,
}

pub(super) fn answer(session: &Session, (): (), Selection { from, to, connection }: Selection) -> Answer<Tables> {
    let (from, to) = Span { from, to }.or(Time::default(), Time(u64::MAX));
    let is_selected = |at: Moment| (from..=to).contains(&at.time);
    let overlaps = |chunk: &Chunk| chunk.extent.earliest.time <= to && from <= chunk.extent.latest.time;
    let count = |ids: &[u64]| {
        let (mut bandwidth, mut describer) = (Bandwidth::default(), Describer::new(&session.options));
        for mut kept in ids.iter().filter_map(|&id| Spooled::of(session, id).ok()) {
            let period = session
                .contents
                .read()
                .runs
                .period_of(kept.report.same_as.unwrap_or(kept.report.id))
                .unwrap_or_default();
            kept.messages.retain(overlaps);
            kept.packets.retain(overlaps);
            for buffer in kept.message_buffers() {
                let selected = buffer.iter().filter(|message| is_selected(message.at));
                selected.for_each(|message| bandwidth.handle_message(&message, period, &mut describer));
            }
            kept.packets()
                .filter(|packet| is_selected(packet.at))
                .for_each(|packet| bandwidth.handle_sighting(&packet));
        }
        bandwidth
    };
    let ids =
        connection.map_or_else(|| session.contents.read().listed().map(|one| one.outline.id).collect(), |id| vec![id]);
    // Two halves whatever the machine, so that the result is the same on all.
    let (early, late) = ids.split_at(ids.len() / 2);
    let bandwidth = std::thread::scope(|scope| {
        let (late, mut all) = (scope.spawn(|| count(late)), count(early));
        all.merge(late.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        all
    });
    // Reports are unpacked one at a time, so that the engine never waits long.
    let client = |&id: &u64| Some((id, session.contents.read().connections.get(&id)?.report().client.clone()));
    let clients = HashMap::from_iter(ids.iter().filter_map(client));
    let mut tables =
        bandwidth.tables(&session.contents.read().runs, |id| clients.get(&id).cloned().unwrap_or_default());
    for rows in [&mut tables.types, &mut tables.calls, &mut tables.objects, &mut tables.connections] {
        rows.truncate(ROWS_SENT);
    }
    Ok(tables)
}
