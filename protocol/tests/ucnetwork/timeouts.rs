//! Lidgren's timeout, which incoming data does not renew.

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::{Cause, Confidence, Verdict};
use dropscope_protocol::wire::lidgren::{Control, Item};
use dropscope_protocol::wire::ucnetwork::Message;

use crate::table::{ORDERED, SYNC, Table, sync};

/// The server pings every 2 s and gives up after 12 s. `answer` runs every 2 s with the latest ping's number.
fn time_out(answer: impl Fn(&mut Table, u8)) -> Verdict {
    let mut table = Table::with_clients(1);
    table.spawn(1, Client, 1);
    table.control(1, Server, Control::Ping(1));
    table.control(1, Client, Control::Pong { number: 1, clock: 0.0 });
    for number in 2..=6 {
        table.wait(2000);
        table.control(1, Server, Control::Ping(number));
        answer(&mut table, number);
    }
    table.wait(2000);
    table.control(1, Server, Control::Disconnect(b"Connection timed out"));
    table.finish().connections.remove(0).end
}

#[track_caller]
fn assert_timeout(verdict: &Verdict, words: &str) {
    assert_eq!((verdict.cause, verdict.by, verdict.silent), (Cause::Timeout, Some(Server), Some(Client)));
    assert_eq!(verdict.timeout_s.map(f64::round), Some(12.0), "{}", verdict.summary);
    assert!(verdict.summary.contains(words), "{}", verdict.summary);
}

#[test]
fn a_client_that_sends_but_answers_no_ping_times_out_with_data_flowing() {
    let verdict = time_out(|table, number| table.send(1, Client, SYNC, &sync(16, 1, number.into())));
    assert_timeout(&verdict, "although ann's game was still sending");
}

#[test]
fn pongs_that_come_after_the_next_ping_do_not_count() {
    let late = |table: &mut Table, number| table.control(1, Client, Control::Pong { number: number - 1, clock: 0.0 });
    assert_timeout(&time_out(late), "came after the next ping");
}

#[test]
fn a_client_that_restarts_on_its_port_is_ignored_until_the_timeout() {
    assert_timeout(&time_out(|table, _| table.ask(1)), "restarted on the same port");
}

#[test]
fn a_fresh_acknowledgement_renews_the_timeout() {
    let verdict = time_out(|table, number| {
        if number == 3 {
            table.send(1, Server, ORDERED, &Message::AddToArea(1));
        }
    });
    assert_eq!(verdict.timeout_s.map(f64::round), Some(8.0));
}

#[test]
fn the_librarys_text_from_a_game_with_no_silence_is_only_a_possible_timeout() {
    let verdict = time_out(|table, number| table.control(1, Client, Control::Pong { number, clock: 0.0 }));
    assert_eq!((verdict.cause, verdict.confidence, verdict.timeout_s), (Cause::Timeout, Confidence::Possible, None));
}

#[test]
fn a_large_message_that_never_passes_while_pings_do_is_a_black_hole() {
    let mut table = Table::with_clients(1);
    let mut large = Vec::new();
    Item { kind: ORDERED, number: 1, is_chunk: false, payload: [0; 1300][..].into() }.encode(&mut large);
    for number in 1..20 {
        table.wait(1000);
        table.datagram(1, Server, &large);
        table.control(1, Server, Control::Ping(number));
        table.control(1, Client, Control::Pong { number, clock: 0.0 });
    }
    table.control(1, Client, Control::Disconnect(b"bored"));
    assert_eq!(table.finish().connections[0].end.cause, Cause::MtuBlackHole);
}
