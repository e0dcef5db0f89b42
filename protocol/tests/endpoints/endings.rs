//! Each way that a connection ends, as the endpoints and the engine tell it.

use std::time::Duration;

use dropscope_protocol::Side;
use dropscope_protocol::endpoint::Ending;
use dropscope_protocol::report::Cause;
use dropscope_protocol::wire::utp::Generation;

use crate::network::START;
use crate::pair::{KCP2K, Library, OVER_UDP, Pair};

const TIMEOUT: Duration = Duration::from_secs(20);

#[test]
fn an_idle_connection_keeps_itself_alive_even_on_a_short_timeout() {
    for &library in OVER_UDP {
        let mut pair = Pair::connected(library, Duration::from_secs(3), 1);
        pair.run(Duration::from_secs(120));
        assert!(pair.peers.iter().all(|peer| peer.ending.is_none()), "{library:?}");
    }
}

#[test]
fn a_goodbye_reaches_the_peer() {
    for &library in OVER_UDP {
        let mut pair = Pair::connected(library, TIMEOUT, 1);
        pair.peers[0].endpoint.close("bye", pair.now);
        pair.run(Duration::from_secs(1));
        let reason = if library == Library::Lidgren { "bye" } else { "" };
        assert_eq!(pair.peers[1].ending.take().unwrap().0, Ending::Goodbye(reason.into()), "{library:?}");
        let verdict = pair.network.observed().0.end;
        assert_eq!((verdict.cause, verdict.by), (Cause::Quit, Some(Side::Client)), "{library:?}");
    }
}

#[test]
fn a_silence_ends_after_the_timeout_that_was_set() {
    for &library in OVER_UDP {
        let mut pair = Pair::connected(library, TIMEOUT, 1);
        pair.run(Duration::from_secs(10));
        pair.network.cut = Some(Side::Client);
        let cut = pair.now;
        pair.run(2 * TIMEOUT);
        let (ending, at) = pair.peers[1].ending.take().unwrap();
        assert_eq!(ending, Ending::TimedOut, "{library:?}");
        assert!((16.0..20.1).contains(&at.since(cut).as_secs_f64()), "{library:?} after {:?}", at.since(cut));
        let verdict = pair.network.observed().0.end;
        assert_eq!((verdict.cause, verdict.silent), (Cause::Timeout, Some(Side::Client)), "{library:?}");
        assert_eq!(verdict.timeout_s.map(f64::round), Some(20.0), "{library:?}");
    }
}

#[test]
fn a_client_gives_up_on_an_absent_server_when_its_library_would() {
    for (library, seconds) in [(KCP2K, 20), (Library::Lidgren, 15), (Library::Utp(Generation::First), 60)] {
        let mut pair = Pair::new(library, TIMEOUT, 1);
        pair.network.cut = Some(Side::Server);
        pair.run(Duration::from_secs(90));
        assert_eq!(pair.peers[0].ending, Some((Ending::NoAnswer, START + Duration::from_secs(seconds))));
    }
}

#[test]
fn a_server_can_refuse() {
    for (library, reason) in [(KCP2K, ""), (Library::Lidgren, "Server full")] {
        let mut pair = Pair::new(library, TIMEOUT, 1);
        pair.peers[1].refusal = Some("Server full");
        pair.run(Duration::from_secs(1));
        assert!(!pair.peers[0].is_connected);
        assert_eq!(pair.peers[0].ending.take().unwrap().0, Ending::Goodbye(reason.into()));
        assert_eq!(pair.network.observed().0.end.cause, Cause::Refused, "{library:?}");
    }
}
