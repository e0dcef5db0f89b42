//! `decode`, on real bytes as logs print them.

use crate::harness::{datagrams, items, run, run_with};

#[test]
fn a_datagram_shows_its_segments_and_messages() {
    let names = |payload: &[u8]| {
        let decoded = run(["decode", "--json", &hex::encode(payload)]).json();
        items(&decoded["messages"]).iter().map(|message| message["name"].to_string()).collect::<Vec<_>>()
    };
    let all = datagrams("mirror/emote-new-to-old.pcap");
    let ready = all.iter().find(|(.., payload)| payload.ends_with(&[2, 0xbc, 0xaa, 2, 0x06, 0xc1])).unwrap();
    assert_eq!(names(&ready.2), [r#""Mirror.ReadyMessage""#, r#""Mirror.AddPlayerMessage""#]);
    assert!(run(["decode", &hex::encode(&all[0].2)]).out.contains("hello"));
}

#[test]
fn a_message_is_read_from_arguments_or_standard_input() {
    let from_arguments = run(["decode", "0x61", "0xAD", "0x07"]).out;
    assert_eq!(from_arguments, "Mirror.ObjectDestroyMessage   3 bytes\n    2  netId: 7\n");
    assert_eq!(run_with(["decode", "-"], b"\xef\xbb\xbf61-AD-07\r\n").out, from_arguments);
}

#[test]
fn what_is_not_hex_is_refused() {
    run(["decode", "61-AD-0"]).assert_refused("odd number of hex digits");
    run(["decode", "hello"]).assert_refused("'h' is not a hex digit");
    run(["decode", "61"]).assert_refused("too short");
}
