//! Many players through the proxy, with recording and the dashboard on: nothing is lost, and memory stays flat.

use std::time::Duration;

use crate::crowd::{self, HERTZ};
use crate::goal;
use crate::harness::cards::SOURCE;
use crate::harness::{Data, Live};

const LONGEST_STAY: Duration = Duration::from_secs(120);
const MOST_MEGABYTES: f64 = 300.0;
/// From the third quarter of the run to the fourth. The engine lets go of a player two minutes after the end.
const MOST_GROWTH: f64 = 1.1;

pub fn run(clients: usize, seconds: u64) -> bool {
    println!("load: {clients} clients at {HERTZ} Hz for {seconds} s, who each stay up to {LONGEST_STAY:?}");
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let (data, (server, upstream)) = (Data::new(), crowd::server());
    let (proxy, entrance) = data.proxy(upstream, &SOURCE);
    let players = crowd::players(entrance, clients, LONGEST_STAY);
    let sample = |_| {
        std::thread::sleep(Duration::from_secs(1));
        (megabytes(&proxy, "VmRSS:"), proxy.get("/captures")[0]["pauses"][0].is_string())
    };
    let (memory, pauses): (Vec<f64>, Vec<bool>) = (0..seconds).map(sample).unzip();
    let (players, server) = (players.stop(), server.stop());

    let (sent, arrived) = (players.sent + server.sent, players.received + server.received);
    let analysed = proxy.get("/captures")[0]["packets"].as_u64().unwrap();
    let database = rusqlite::Connection::open(data.path.join("history.sqlite")).unwrap();
    let stored: u64 =
        database.query_one("SELECT count(*) FROM connections WHERE cause != 'open'", [], |row| row.get(0)).unwrap();
    let quarters = memory.chunks(memory.len().div_ceil(4)).map(|part| part.iter().copied().fold(0.0, f64::max));
    let (quarters, peak) = (Vec::from_iter(quarters), megabytes(&proxy, "VmHWM:"));
    let is_flat = matches!(quarters[..], [.., third, fourth] if fourth <= third * MOST_GROWTH);
    let paused = pauses.iter().filter(|&&is_paused| is_paused).count();
    goal(arrived == sent, format_args!("{sent} datagrams sent, {} lost", sent - arrived))
        & goal(
            analysed >= arrived && paused == 0,
            format_args!("{analysed} analysed; recording was paused for {paused} s"),
        )
        & goal(stored == players.endings, format_args!("{stored} of {} endings stored", players.endings))
        & goal(
            peak < MOST_MEGABYTES && is_flat,
            format_args!("memory peaks at {peak:.0} MB; by quarter {quarters:.0?}"),
        )
}

fn megabytes(daemon: &Live, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.process())).unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1.024e-3
}
