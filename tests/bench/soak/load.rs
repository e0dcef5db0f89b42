//! Many players through the proxy, with recording and the dashboard on: nothing is lost, and memory stays flat.

use std::time::Duration;

use crate::crowd::{self, HERTZ};
use crate::goal;
use crate::harness::Data;
use crate::harness::cards::SOURCE;

const LONGEST_STAY: Duration = Duration::from_secs(120);
const MOST_MEGABYTES: f64 = 300.0;
/// Of the peak, from the middle of the run to its end. The engine lets go of a player two minutes after the end.
const MOST_GROWTH: f64 = 1.1;
/// In seconds. The ring's first turn may have begun this long before its first file shows.
const TURN: usize = 5;

pub fn run(clients: usize, seconds: u64, ring_size: &str) -> bool {
    println!("load: {clients} clients at {HERTZ} Hz for {seconds} s, who each stay up to {LONGEST_STAY:?}");
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let (data, (server, upstream)) = (Data::new(), crowd::server());
    let (proxy, entrance) = data.proxy(upstream, &[&SOURCE[..], &["--ring-size", ring_size]].concat());
    let players = crowd::players(entrance, clients, LONGEST_STAY);
    let sample = |_| {
        std::thread::sleep(Duration::from_secs(1));
        Sample {
            peak: proxy.peak_memory() as f64 / 1e6,
            is_paused: proxy.get("/captures")[0]["pauses"][0].is_string(),
            has_turned: data.path.join("kept").read_dir().unwrap().next().is_some(),
        }
    };
    let samples = Vec::from_iter((0..seconds).map(sample));
    let (players, server) = (players.stop(), server.stop());

    let (sent, arrived) = (players.sent + server.sent, players.received + server.received);
    let analysed = proxy.get("/captures")[0]["packets"].as_u64().unwrap();
    let database = rusqlite::Connection::open(data.path.join("history.sqlite")).unwrap();
    let stored: u64 =
        database.query_one("SELECT count(*) FROM connections WHERE cause != 'open'", [], |row| row.get(0)).unwrap();
    let paused = samples.iter().filter(|sample| sample.is_paused).count();
    goal(arrived == sent, format_args!("{sent} datagrams sent, {} lost", sent - arrived))
        & goal(
            analysed >= arrived && paused == 0,
            format_args!("{analysed} analysed; recording was paused for {paused} s"),
        )
        & goal(stored == players.endings, format_args!("{stored} of {} endings stored", players.endings))
        & memory_goal(&samples)
}

struct Sample {
    /// The most that it has ever held, so that no spike falls between two samples.
    peak: f64,
    is_paused: bool,
    /// Whether the ring has been full, and packets have moved out of it.
    has_turned: bool,
}

/// The ring's turning must cost nothing either, so the peak to compare with is one from before that.
fn memory_goal(samples: &[Sample]) -> bool {
    let Some(turn) = samples.iter().position(|sample| sample.has_turned) else {
        return goal(
            false,
            format_args!("memory is not judged: the ring never filled; raise --seconds or lower --ring-size"),
        );
    };
    let settled = turn.saturating_sub(TURN).min(samples.len() / 2);
    let (before, last) = (samples[settled].peak, samples[samples.len() - 1].peak);
    goal(
        last < MOST_MEGABYTES && last <= before * MOST_GROWTH,
        format_args!(
            "memory peaks at {before:.0} MB by {settled} s, and at {last:.0} MB by the end; the ring filled at {turn} s"
        ),
    )
}
