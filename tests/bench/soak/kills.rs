//! `kill -9` in the midst of play: the store opens whole, with every verdict that was reported.

use std::time::Duration;

use rusqlite::OptionalExtension;
use serde_json::Value;

use crate::harness::Data;
use crate::harness::cards::SOURCE;
use crate::{crowd, goal, scatter};

const SEATS: usize = 40;

pub fn run(kills: u64) -> bool {
    println!("kills: {kills} times, with {SEATS} players who each stay up to a second");
    let (data, (server, upstream)) = (Data::new(), crowd::server());
    let (mut reported, mut crowds) = (Vec::new(), Vec::new());
    for run in 1..=kills {
        // The small ring turns over all the time, so that kills fall on that too.
        let (mut proxy, entrance) = data.proxy(upstream, &[&SOURCE[..], &["--ring-size", "1MB"]].concat());
        let players = crowd::players(entrance, SEATS, Duration::from_secs(1));
        std::thread::sleep(Duration::from_millis(500 + scatter(run, 3000)));
        reported
            .extend(proxy.kill().into_iter().filter(|event| event["type"] == "connection").map(|event| (run, event)));
        crowds.push(std::thread::spawn(|| players.stop()));
    }
    crowds.into_iter().for_each(|crowd| _ = crowd.join());
    server.stop();

    let _holder = data.serve(&[]);
    let database = rusqlite::Connection::open(data.path.join("history.sqlite")).unwrap();
    let sql = "SELECT json FROM connections JOIN reports USING (id) WHERE run = ?1 AND first_frame = ?2";
    let is_lost = |(run, event): &&(u64, Value)| {
        let stored = database.query_one(sql, (run, event["first_frame"].as_u64()), |row| row.get::<_, Value>(0));
        stored.optional().unwrap().is_none_or(|stored| {
            stored["end"] != event["end"] && stored["revision"].as_u64() <= event["revision"].as_u64()
        })
    };
    let lost = reported.iter().filter(is_lost).count();
    let endings = reported.iter().filter(|(_, event)| event["end"]["cause"] != "open").count();
    let integrity: String = database.query_one("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    let watched = |watch: &str| {
        database
            .query_one("SELECT count(*) FROM connections WHERE watch = ?1", [watch], |row| row.get::<_, u64>(0))
            .unwrap()
    };
    let (interrupted, live) = (watched("interrupted"), watched("live"));
    goal(
        lost == 0 && endings > 0,
        format_args!("{} verdicts reported, {endings} of them endings; {lost} lost", reported.len()),
    ) & goal(integrity == "ok", format_args!("the store's integrity check says {integrity}"))
        & goal(
            interrupted > 0 && live == 0,
            format_args!("{interrupted} connections marked interrupted, {live} left live"),
        )
}
