//! Three daemons export while ClickHouse is killed and started: every verdict is there exactly once.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::cards::SOURCE;
use crate::harness::{ClickHouse, Data, PATIENCE};
use crate::{crowd, goal, scatter};

const NODES: [&str; 3] = ["eu-1", "eu-2", "us-1"];
const SEATS: usize = 10;

pub fn run(outages: u64) -> bool {
    println!("export: {} daemons, while ClickHouse is killed {outages} times", NODES.len());
    let (mut house, (server, upstream)) = (ClickHouse::stopped(), crowd::server());
    let (url, folders) = (house.url(), NODES.map(|_| Data::new()));
    let start = |(node, data): (&&str, &Data)| {
        data.proxy(upstream, &[&SOURCE[..], &["--export", &url, "--node", node]].concat())
    };
    let (mut daemons, entrances): (Vec<_>, Vec<_>) = NODES.iter().zip(&folders).map(start).unzip();
    let crowds =
        Vec::from_iter(entrances.into_iter().map(|entrance| crowd::players(entrance, SEATS, Duration::from_secs(2))));
    for outage in 0..outages {
        house.start();
        sleep(Duration::from_millis(5000 + scatter(outage, 5000)));
        house.stop();
        sleep(Duration::from_millis(5000 + scatter(outage + outages, 3000)));
    }
    let played: u64 = crowds.into_iter().map(|crowd| crowd.stop().endings).sum();
    server.stop();
    house.start();

    let (mut rows, waiting) = (Vec::new(), Instant::now());
    while (rows.len() as u64) < played && waiting.elapsed() < PATIENCE {
        sleep(Duration::from_secs(1));
        rows = house
            .select("node, toUInt32(id) AS id, cause FROM dropscope_verdicts FINAL WHERE cause != 'open'")
            .unwrap_or_default();
    }
    let mut reported = BTreeMap::new();
    for (node, daemon) in NODES.into_iter().zip(&mut daemons) {
        let verdicts = daemon.kill().into_iter().filter(|event| event["type"] == "connection");
        reported.extend(verdicts.map(|event| ((node, event["id"].as_u64()), event["end"]["cause"].clone())));
    }
    reported.retain(|_, cause| cause != "open");
    let mut copies = BTreeMap::<_, Vec<&Value>>::new();
    rows.iter().for_each(|row| {
        copies.entry((row["node"].as_str().unwrap(), row["id"].as_u64())).or_default().push(&row["cause"])
    });
    let once = reported.iter().filter(|(key, cause)| copies.get(key).is_some_and(|copies| copies == &[*cause])).count();
    let is_met = once > 0 && once == reported.len() && once == rows.len();
    goal(
        is_met,
        format_args!("{} verdicts reported, {once} of them there exactly once, in {} rows", reported.len(), rows.len()),
    )
}
