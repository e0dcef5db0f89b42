//! Bad bytes are a finding or a warning, and decoding goes on.

use dropscope_protocol::Side::{self, Client, Server};
use dropscope_protocol::wire::lidgren::{BitWriter, Chunk, Item};
use dropscope_protocol::wire::ucnetwork::Message;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::table::{ORDERED, Outcome, Table};

/// Plays `fault`, and checks that a sound message after it is still read.
fn after(fault: impl FnOnce(&mut Table)) -> Outcome {
    let mut table = Table::with_clients(1);
    fault(&mut table);
    table.wait(5000);
    table.send(1, Client, ORDERED, &Message::AddToArea(9));
    let outcome = table.finish();
    assert_eq!(outcome.messages.last().unwrap().description.content(&[]), "area_id: 9");
    outcome
}

fn send_chunk(table: &mut Table, group: u32, total_bits: u32, index: u32) {
    let mut writer = BitWriter::default();
    Chunk { group, total_bits, size: 100, index, data: [0; 100][..].into() }.encode(&mut writer);
    table.item(1, Client, ORDERED, true, writer.written());
}

#[test]
fn a_bad_body_is_named_with_its_field() {
    let call = "05000000 02000000 ffffffff 02 476f";
    for (bytes, words) in [
        ("0900".to_owned(), "too short to hold a type"),
        ("09000000 0100".into(), "network_id at byte 4 needs 4 bytes, with 2 bytes left"),
        ("03000000 01000000 ff".into(), "1 byte left over"),
        (format!("{call} 01 61 ffffffff"), "int[] at byte 17 claims -1 items"),
        (format!("{call} 01 61 ffffff7f"), "needs 8589934588 bytes"),
        (format!("{call} 01 73 ffffffff0f"), "needs 4294967295 bytes"),
        (format!("{call} 01 7a"), "has the unknown type 'z'"),
    ] {
        let bytes = hex::decode(bytes.replace(' ', "")).unwrap();
        let outcome = after(|table| table.item(1, Client, ORDERED, false, bytes[..].into()));
        let summary = &outcome.finding("shape-mismatch").summary;
        assert!(summary.contains(words), "{summary}");
    }
}

#[test]
fn a_type_that_only_the_other_side_sends_is_unknown() {
    let outcome = after(|table| table.send(1, Client, ORDERED, &Message::OwnershipGained(1)));
    assert_eq!(outcome.alarms(), ["unknown-message"]);
}

#[test]
fn a_malformed_datagram_or_fragment_is_a_finding() {
    let outcome = after(|table| {
        table.datagram(1, Client, &[ORDERED, 0, 0, 0xff, 0, 1]);
        table.datagram(1, Client, &[100, 0, 0, 0, 0]);
        send_chunk(table, 1, 1600, u32::MAX);
    });
    assert_eq!(outcome.finding("malformed-packet").count, 3);
}

#[test]
fn groups_that_never_complete_are_counted_and_dropped() {
    let outcome = after(|table| {
        (0..1000).for_each(|group| send_chunk(table, group, 8_000_000, 3));
        send_chunk(table, 1000, u32::MAX, 0);
    });
    assert_eq!(outcome.finding("lost-fragments").count, 1000);
    assert!(outcome.capture.warnings[0].contains("16 MiB a message"), "{:?}", outcome.capture.warnings);
}

/// Small numbers and known types, so that most messages parse and meet each other.
fn payload() -> impl Strategy<Value = Vec<u8>> {
    let word = prop_oneof![4 => -1..6i32, 1 => 0..64i32, 1 => any::<i32>(), 1 => Just(i32::MIN), 1 => Just(i32::MAX)];
    let length = prop_oneof![Just(1), Just(2), Just(3), Just(10), 0..12usize];
    (0..16i32, length.prop_flat_map(move |length| prop::collection::vec(word.clone(), length)), 0..2usize).prop_map(
        |(kind, words, extra)| {
            [kind].into_iter().chain(words).flat_map(i32::to_le_bytes).chain(vec![0; extra]).collect()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_traffic_leaves_each_client_with_a_verdict(
        steps in prop::collection::vec((1..3u8, any::<bool>(), prop_oneof![0..3u8, 34..36u8, Just(ORDERED), 128..144u8], any::<Option<u16>>(), payload(), 0..3000u64), 0..150),
    ) {
        let mut table = Table::with_clients(2);
        for (client, is_client, kind, number, bytes, pause) in steps {
            let from: Side = if is_client { Client } else { Server };
            table.wait(pause.saturating_sub(2500) * 4);
            match number {
                Some(number) => table.numbered(client, from, Item { kind, number: number >> 6, is_chunk: number % 8 == 0, payload: bytes[..].into() }),
                None => table.item(client, from, kind, false, bytes[..].into()),
            }
        }
        let outcome = table.finish();
        for client in ["10.0.0.1:50000", "10.0.0.2:50000"] {
            prop_assert!(outcome.connections.iter().any(|connection| connection.client == client));
        }
    }
}
