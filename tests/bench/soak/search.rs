//! A large history, filled as users fill it, and asked through the API.

use std::io::{BufWriter, Write};
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::cards::{SERVER, SOURCE, Visit};
use crate::harness::{Data, PROGRAM, bundled};
use crate::{goal, scatter};

const FIRST_SECOND: u64 = 1_800_000_000;
/// A million connections then take 58 days.
const SECONDS_APART: u64 = 5;
const SLOWEST: Duration = Duration::from_millis(200);
const TRIES: usize = 5;

pub fn run(connections: u32) -> bool {
    let (data, started) = (Data::new(), Instant::now());
    fill(&data, connections);
    let megabytes = data.path.join("history.sqlite").metadata().unwrap().len() / 1_000_000;
    println!(
        "search: {connections} connections, imported in {:.0?}, take {megabytes} MB; the median of {TRIES}:",
        started.elapsed()
    );
    let server = data.serve(&[]);
    let middle = FIRST_SECOND + u64::from(connections) * SECONDS_APART / 2;
    let minute = format!("from={middle}&to={}", middle + 60);
    // Each with whether it finds anything. Those that find nothing have the most rows to pass over.
    let queries = [
        ("connections".into(), true),
        (format!("connections?offset={}&limit=200", connections.min(10_000) - 1), true),
        (format!("connections?{minute}"), true),
        ("connections?dropped=true".into(), true),
        ("connections?cause=payload-mismatch".into(), true),
        ("connections?cause=timeout&dropped=true".into(), false),
        ("connections?cause=quit&dropped=true".into(), false),
        ("connections?search=10.0.0.7".into(), true),
        ("connections?search=player7".into(), true),
        ("connections?search=play".into(), false),
        ("connections?search=EmoteMessage".into(), true),
        (format!("connections?search={SERVER}&{minute}"), true),
        (format!("connections?search={SERVER}&cause=timeout"), false),
        (format!("connections?search={SERVER}&cause=quit"), true),
        (format!("connections?search={SERVER}&cause=quit&dropped=true"), false),
        (format!("connections?search={SERVER}&dropped=true"), true),
        ("findings".into(), true),
        ("findings?search=EmoteMessage".into(), true),
        (format!("connections/{}", connections / 2), true),
        ("series".into(), true),
        (format!("series?from={middle}&to={}", middle + 4 * 86_400), true),
    ];
    let ask = |(query, finds): &&(String, bool)| {
        let timed = |_| {
            let start = Instant::now();
            let answer = server.get(&format!("/history/{query}"));
            assert_eq!(answer["total"] != 0, *finds, "{query}");
            start.elapsed()
        };
        let mut times = Vec::from_iter((0..TRIES).map(timed));
        times.sort();
        goal(
            times[TRIES / 2] < SLOWEST,
            format_args!("{:>8.1?} (slowest {:.1?})  {query}", times[TRIES / 2], times[TRIES - 1]),
        )
    };
    queries.iter().filter(ask).count() == queries.len()
}

fn fill(data: &Data, connections: u32) {
    let mut replay = Command::new(PROGRAM);
    replay.args(["replay", "-"]).args(data.flag()).args(SOURCE).current_dir(bundled(""));
    let mut replay = replay.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut capture = BufWriter::new(replay.stdin.take().unwrap());
    capture.write_all(&Visit::file_header()).unwrap();
    for number in 0..connections {
        let visit = Visit {
            client: (Ipv4Addr::from_bits(0x0a00_0000 + number % 200_000), 1024 + scatter(number.into(), 60_000) as u16)
                .into(),
            name: &format!("player{}", number % 100_000),
            start: Duration::from_secs(FIRST_SECOND + u64::from(number) * SECONDS_APART),
            seconds: 0,
            is_dropped: number % 10 == 3,
        };
        visit.records().iter().for_each(|(_, record)| capture.write_all(record).unwrap());
    }
    drop(capture);
    assert!(replay.wait().unwrap().success());
}
