//! Many connections with few root causes, and the Overview of them.

use std::io::{BufWriter, Write};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use crate::goal;
use crate::harness::cards::{SOURCE, Visit};
use crate::harness::{Live, items};

const ROOT_CAUSES: u32 = 20;
const SLOWEST: Duration = Duration::from_secs(1);

pub fn run(connections: u32) -> bool {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut capture = BufWriter::new(file.as_file());
    capture.write_all(&Visit::file_header()).unwrap();
    for number in 0..connections {
        // Each player tries twice, and is dropped by the same message.
        let player = number % connections.div_ceil(2);
        let visit = Visit {
            client: (Ipv4Addr::from_bits(0x0a00_0000 + player), 1024 + (number / connections.div_ceil(2)) as u16)
                .into(),
            name: &format!("player{player}"),
            start: Duration::from_secs(1_800_000_000) + Duration::from_millis(200) * number,
            seconds: 0,
            is_dropped: true,
        };
        let records = visit.records_until(&[(player % ROOT_CAUSES) as u8, 0xf0]);
        records.iter().for_each(|(_, record)| capture.write_all(record).unwrap());
    }
    drop(capture);
    let server = Live::serving(&[&[file.path().to_str().unwrap()][..], &SOURCE].concat());
    // The first answer is the slowest, since it works out every incident.
    let start = Instant::now();
    let overview = server.get("/overview");
    let (time, incidents) = (start.elapsed(), items(&overview["incidents"]));
    let [endings, players] =
        ["endings", "players"].map(|key| incidents.iter().filter_map(|one| one[key].as_u64()).sum::<u64>());
    let is_right = (incidents.len(), endings, players)
        == (ROOT_CAUSES as usize, connections.into(), connections.div_ceil(2).into());
    goal(is_right, format_args!("incidents: {}, with {endings} endings of {players} players", incidents.len()))
        & goal(time < SLOWEST, format_args!("incidents: the first Overview takes {time:.0?}"))
}
