//! `probe timeout`, against peers whose budgets are known.

use crate::harness::{Live, Peer, Rules};

fn probe(server: &Peer, more: &[&str]) -> (Live, std::net::SocketAddr) {
    let upstream = server.address.to_string();
    let live = Live::start(&[&["probe", "timeout", "--listen", "127.0.0.1:0", "--upstream", &upstream], more].concat());
    let entrance = live.word_after("Relaying ").parse().unwrap();
    (live, entrance)
}

#[test]
fn each_sides_budget_is_measured() {
    std::thread::scope(|scope| {
        for is_lidgren in [false, true] {
            scope.spawn(move || {
                // A Lidgren client that is silenced gets no pongs, and so gives up before this server does.
                let rules = Rules { is_lidgren, timeouts: [3, 5], ..Rules::USUAL };
                let server = Peer::server(rules);
                let (mut probe, entrance) = probe(&server, &[]);
                let _first = Peer::client(rules, entrance);
                probe.await_event(|event| event["end"]["cause"] == "timeout");
                let _second = Peer::client(rules, entrance);
                for (side, seconds) in [("server", 5.0), ("client", 3.0)] {
                    let budget = probe.await_event(|event| event["type"] == "budget");
                    assert!(
                        budget["side"] == side && (budget["seconds"].as_f64().unwrap() - seconds).abs() < 0.5,
                        "{budget}"
                    );
                }
                assert_eq!(probe.wait(), 0);
            });
        }
    });
}

#[test]
fn a_side_that_outwaits_the_limit_is_not_given_a_budget() {
    let server = Peer::server(Rules::USUAL);
    let (mut probe, entrance) = probe(&server, &["--limit", "500ms"]);
    let _client = Peer::client(Rules::USUAL, entrance);
    let budgets = [(); 2].map(|()| probe.await_event(|event| event["type"] == "budget"));
    assert!(budgets.iter().all(|budget| budget["seconds"].is_null()));
    assert_eq!(probe.wait(), 3);
}
