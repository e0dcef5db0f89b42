//! The counts as tables, each with its largest row first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::{Bandwidth, BySide, Calls, Packets, SENDERS, Sizes, merge};
use crate::storage::server_runs::{Run, ServerRuns};

const OTHERS: &str = "others";

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[ts(rename = "BandwidthTables")]
#[schemars(rename = "BandwidthTables")]
pub struct Tables {
    /// From the first thing counted to the last. Rates are over this time, but a connection's are over its own.
    pub duration_s: f64,
    pub totals: Vec<Row>,
    pub types: Vec<Row>,
    pub calls: Vec<Row>,
    pub objects: Vec<Row>,
    pub channels: Vec<Row>,
    pub connections: Vec<Row>,
}

/// One thing's traffic in one direction.
#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[ts(rename = "BandwidthRow")]
#[schemars(rename = "BandwidthRow")]
pub struct Row {
    pub name: String,
    /// An object's or a connection's.
    pub id: Option<i64>,
    pub dir: &'static str,
    pub messages: u64,
    pub bytes: u64,
    /// Of all messages' bytes, in both directions.
    pub percent: f64,
    /// Null where no time passed.
    pub messages_per_s: Option<f64>,
    pub bytes_per_s: Option<f64>,
    pub size_p50: u32,
    pub size_p90: u32,
    pub size_p99: u32,
    pub size_max: u32,
    /// This and the rest are for connections and totals, where packets were counted.
    pub packets: Option<u64>,
    /// Above UDP or TCP.
    pub packet_bytes: Option<u64>,
    /// What of that was no message: headers, acknowledgements, keep-alives and resends.
    pub overhead_bytes: Option<u64>,
    pub resends: Option<u64>,
    /// Selects the messages that a type's, a call's or a channel's row counts, in both directions.
    pub filter: Option<String>,
    /// An object's, with that server's run: 1, and one more after each restart.
    pub server: Option<String>,
    pub run: Option<u32>,
}

/// What shares and rates are measured against.
#[derive(Clone, Copy)]
struct Scale {
    bytes: u64,
    seconds: f64,
}

impl Bandwidth {
    pub fn tables(&self, runs: &ServerRuns, name_of_connection: impl Fn(u64) -> String) -> Tables {
        let periods = self.connections.values().filter_map(|connection| connection.period);
        let period = periods.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let seconds = |period: Option<(_, dropscope_protocol::Time)>| {
            period.map_or(0.0, |(first, last)| last.since(first).as_secs_f64())
        };
        let (mut messages, mut packets) = (BySide::<Sizes>::default(), BySide::<Packets>::default());
        for connection in self.connections.values() {
            merge(&mut messages, &connection.messages);
            packets.iter_mut().zip(connection.packets).for_each(|(sum, own)| sum.add(own));
        }
        let scale = Scale { bytes: messages.iter().map(Sizes::bytes).sum(), seconds: seconds(period) };

        let kinds = || self.kinds.named.values();
        let types = kinds().map(|(names, sizes)| (names.message.as_str(), names.filter.as_ref(), sizes));
        let single_calls = kinds().filter_map(|(names, sizes)| match &names.calls {
            Calls::One(call) => Some((call.name.as_str(), Some(&call.filter), sizes)),
            Calls::None | Calls::Several => None,
        });
        let batched_calls =
            self.batched_calls.named.iter().map(|(name, (filter, sizes))| (name.as_str(), Some(filter), sizes));
        let channels = self.channels.iter().flat_map(|((method, channel), sizes)| {
            let name = channel.map_or(method.name().into(), |channel| format!("{} {channel}", method.name()));
            let of_channel = channel.map_or("!channel".into(), |channel| format!("channel == {channel}"));
            let filter = Some(format!("method == {} && {of_channel}", method.name()));
            scale.rows(&name, None, sizes, None).into_iter().map(move |row| Row { filter: filter.clone(), ..row })
        });
        let connections = self.connections.iter().flat_map(|(&id, own)| {
            let scale = Scale { seconds: seconds(own.period), ..scale };
            scale.rows(&name_of_connection(id), Some(id as i64), &own.messages, Some(own.packets))
        });
        Tables {
            duration_s: rounded(scale.seconds),
            totals: scale.rows("all", None, &messages, Some(packets)),
            types: scale.by_name(types.chain([(OTHERS, None, &self.kinds.others)])),
            calls: scale.by_name(single_calls.chain(batched_calls).chain([(OTHERS, None, &self.batched_calls.others)])),
            objects: self.objects(runs, scale),
            channels: sorted(channels),
            connections: sorted(connections),
        }
    }

    /// A name says where the object lives only if that tells it from others.
    fn objects(&self, runs: &ServerRuns, scale: Scale) -> Vec<Row> {
        let mut merged = BTreeMap::<(Run, i64), (Option<&String>, BySide<Sizes>)>::new();
        for (&(period, id), (prefab, sizes)) in &self.objects.named {
            let (known, sum) = merged.entry((runs.run_of(period), id)).or_default();
            *known = prefab.as_ref().max(*known);
            merge(sum, sizes);
        }
        let servers = BTreeSet::from_iter(merged.keys().map(|(run, _)| &run.server));
        let restarted =
            BTreeSet::from_iter(merged.keys().filter(|(run, _)| run.number > 1).map(|(run, _)| &run.server));
        let rows = merged.iter().flat_map(|((Run { server, number }, id), (prefab, sizes))| {
            let parts = [
                Some(format!("#{id}")),
                prefab.cloned(),
                (servers.len() > 1).then(|| format!("on {server}")),
                restarted.contains(server).then(|| format!("(run {number})")),
            ];
            let name = Vec::from_iter(parts.into_iter().flatten()).join(" ");
            let rows = scale.rows(&name, Some(*id), sizes, None).into_iter();
            rows.map(|row| Row { server: Some(server.clone()), run: Some(*number), ..row })
        });
        sorted(rows.chain(scale.rows(OTHERS, None, &self.objects.others, None)))
    }
}

impl Scale {
    /// Several kinds can have one name, as every remote call has its envelope's. Each part comes with its filter.
    fn by_name<'a>(self, parts: impl Iterator<Item = (&'a str, Option<&'a String>, &'a BySide<Sizes>)>) -> Vec<Row> {
        let mut merged = BTreeMap::<&str, (BTreeSet<&str>, BySide<Sizes>)>::new();
        for (name, filter, sizes) in parts {
            let (filters, sum) = merged.entry(name).or_default();
            filters.extend(filter.map(String::as_str));
            merge(sum, sizes);
        }
        sorted(merged.into_iter().flat_map(|(name, (filters, sizes))| {
            let filter = (!filters.is_empty()).then(|| Vec::from_iter(filters).join(" || "));
            self.rows(name, None, &sizes, None).into_iter().map(move |row| Row { filter: filter.clone(), ..row })
        }))
    }

    /// One for each direction that had traffic.
    fn rows(self, name: &str, id: Option<i64>, sizes: &BySide<Sizes>, packets: Option<BySide<Packets>>) -> Vec<Row> {
        let rate = |amount: u64| (self.seconds > 0.0).then(|| rounded(amount as f64 / self.seconds));
        let rows = SENDERS.into_iter().filter_map(|sender| {
            let sizes = &sizes[sender as usize];
            let packets = packets.map(|both| both[sender as usize]).filter(|packets| packets.count > 0);
            let (messages, bytes) = (sizes.count(), sizes.bytes());
            let [size_p50, size_p90, size_p99, size_max] = sizes.percentiles([50, 90, 99, 100]);
            (messages > 0 || packets.is_some()).then(|| Row {
                name: name.into(),
                id,
                dir: sender.direction(),
                messages,
                bytes,
                percent: rounded(bytes as f64 * 100.0 / self.bytes.max(1) as f64),
                messages_per_s: rate(messages),
                bytes_per_s: rate(bytes),
                size_p50,
                size_p90,
                size_p99,
                size_max,
                packets: packets.map(|packets| packets.count),
                packet_bytes: packets.map(|packets| packets.bytes),
                overhead_bytes: packets.map(|packets| packets.bytes.saturating_sub(bytes)),
                resends: packets.map(|packets| packets.resends),
                filter: None,
                server: None,
                run: None,
            })
        });
        rows.collect()
    }
}

fn sorted(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let mut rows: Vec<Row> = rows.collect();
    rows.sort_by_cached_key(|row| (Reverse(row.bytes), row.id, row.name.clone(), row.dir));
    rows
}

fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}
