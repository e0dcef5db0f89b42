//! When each of the proxy's faults was on, and for whom.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use dropscope_protocol::Time;
use dropscope_protocol::fault::{Change, Fault, Mark};
use dropscope_protocol::report::ConnectionReport;
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

const FAULTS_KEPT: usize = 500;
const CLIENTS_KEPT: usize = 16_384;

#[derive(Default, Clone)]
pub struct FaultLog(BTreeMap<u64, Entry>);

#[derive(Clone)]
struct Entry {
    fault: Fault,
    started: Time,
    picked: BTreeMap<SocketAddr, Time>,
    stopped: Option<Time>,
}

#[derive(Serialize, TS, JsonSchema)]
pub struct FaultSpan {
    pub id: u64,
    pub fault: String,
    /// In seconds since the Unix epoch. Null until it hits a client.
    pub from: Option<f64>,
    /// Null while it is on.
    pub to: Option<f64>,
}

impl FaultLog {
    pub fn handle(&mut self, &Mark { time, id, change }: &Mark<'_>) {
        match (change, self.0.get_mut(&id)) {
            (Change::Started(text), None) => {
                let entry = |fault| (id, Entry { fault, started: time, picked: BTreeMap::new(), stopped: None });
                self.0.extend(text.parse().ok().map(entry));
            }
            (Change::Picked(client), Some(entry)) if entry.picked.len() < CLIENTS_KEPT => {
                entry.picked.entry(client).or_insert(time);
            }
            (Change::Stopped, Some(entry)) => entry.stopped = Some(time),
            _ => {}
        }
        if self.0.len() > FAULTS_KEPT {
            let oldest = self.0.iter().min_by_key(|(_, entry)| entry.stopped.is_none()).map(|(&id, _)| id);
            oldest.and_then(|id| self.0.remove(&id));
        }
    }

    /// With a connection, as that one met them.
    pub fn spans(&self, connection: Option<&ConnectionReport>) -> Vec<FaultSpan> {
        let is_its = |client: &SocketAddr| {
            let client = client.to_string();
            connection.is_none_or(|connection| connection.client == client || connection.carrier.contains(&client))
        };
        let span = |(&id, entry): (&u64, &Entry)| {
            let picked = entry.picked.iter().filter(|(client, _)| is_its(client)).map(|(_, &time)| time).min();
            let from = if entry.fault.clients.is_none() { Some(entry.started) } else { picked };
            FaultSpan {
                id,
                fault: entry.fault.to_string(),
                from: from.map(Time::seconds),
                to: entry.stopped.map(Time::seconds),
            }
        };
        self.0.iter().map(span).collect()
    }

    /// The marks of the faults that are still on, which a new recording must begin with.
    pub fn standing(&self) -> impl Iterator<Item = Mark<'_>> {
        self.marks().into_iter().filter(|mark| self.0[&mark.id].stopped.is_none())
    }

    /// The marks that it was made from, in order.
    pub fn marks(&self) -> Vec<Mark<'_>> {
        let mut marks = Vec::new();
        for (&id, entry) in &self.0 {
            let picks = entry.picked.iter().map(|(&client, &time)| (time, Change::Picked(client)));
            let changes = [(entry.started, Change::Started(entry.fault.as_str()))].into_iter().chain(picks);
            let changes = changes.chain(entry.stopped.map(|time| (time, Change::Stopped)));
            marks.extend(changes.map(|(time, change)| Mark { time, id, change }));
        }
        marks.sort_by_key(|mark| mark.time);
        marks
    }
}
