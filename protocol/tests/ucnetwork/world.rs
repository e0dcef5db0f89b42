//! Objects, forwarding, advice and secrets.

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::wire::lidgren::{BitWriter, Control, Item};
use dropscope_protocol::wire::ucnetwork::{Argument, Message, receiver};
use dropscope_protocol::{Fate, Life};

use crate::table::{FORWARDED_SYNC, ORDERED, SYNC, Table, sync};

#[test]
fn an_objects_history_folds_to_its_state() {
    let mut table = Table::with_clients(2);
    table.spawn(1, Client, 1);
    table.send(1, Client, ORDERED, &Message::AddObjectToArea { object: 1, area: 7 });
    table.spawn(2, Server, 1);
    table.send(1, Client, SYNC, &sync(16, 1, 2.5));
    table.send(2, Server, FORWARDED_SYNC, &sync(16, 1, 2.5));
    table.send(1, Server, ORDERED, &Message::OwnershipLost(1));
    table.send(1, Server, ORDERED, &Message::Destroy(1));
    table.send(2, Server, ORDERED, &Message::OwnershipGained(1));
    table.send(2, Client, ORDERED, &Message::Destroy(1));
    table.send(2, Server, ORDERED, &Message::Destroy(1));
    let outcome = table.finish();
    let lines = outcome.messages.iter().filter(|line| line.object == Some(1));
    let effects = Vec::from_iter(lines.filter_map(|line| line.description.effect.as_ref()));
    let lives = Vec::from_iter(effects.iter().map(|effect| effect.life));
    assert_eq!(lives, [&[Life::Spawned][..], &[Life::Changed; 5], &[Life::Gone; 2]].concat());
    let last = |name| effects.iter().flat_map(|it| &it.facts).rfind(|it| it.name == name).unwrap().value.to_string();
    assert_eq!(
        ["prefab", "owner", "areas", "position"].map(last),
        [r#""Crate""#, r#""10.0.0.2:50000""#, "[7]", "[2.5, 0.0, 0.0]"]
    );
    assert_eq!(outcome.alarms(), [""; 0]);
}

#[test]
fn an_object_ends_with_its_owners_goodbye() {
    let mut table = Table::with_clients(2);
    table.spawn(1, Client, 1);
    table.spawn(2, Server, 1);
    table.control(1, Client, Control::Disconnect(b"bye"));
    table.send(2, Server, ORDERED, &Message::Destroy(1));
    assert_eq!(table.finish().messages.pop().unwrap().description.effect.unwrap().life, Life::Gone);
}

#[test]
fn twin_calls_are_each_tied_to_the_other_client_and_are_no_echo() {
    let mut table = Table::with_clients(2);
    for from in [Client, Server] {
        table.wait(10);
        (1..=2).for_each(|client| table.call(client, from, receiver::OTHER_CLIENTS, "Ready", &[]));
    }
    let outcome = table.finish();
    let copies = outcome.messages.iter().filter_map(|line| line.description.forwarded);
    assert_eq!(Vec::from_iter(copies.map(|copy| (copy.connection, copy.delay_ms))), [(2, 12.0), (1, 16.0)]);
    assert_eq!(outcome.alarms(), [""; 0]);
    let fan_out = outcome.connections[0].facts.iter().find(|fact| fact.name == "fan-out").unwrap();
    assert_eq!(fan_out.value, "1.0 copies for each of 1 forwarded message, 1 at most");
}

#[test]
fn from_one_client_a_call_like_its_own_is_no_echo() {
    let mut table = Table::with_clients(1);
    table.call(1, Client, receiver::OTHER_CLIENTS, "Ready", &[]);
    table.call(1, Server, receiver::OTHER_CLIENTS, "Ready", &[]);
    assert_eq!(table.finish().alarms(), [""; 0]);
}

#[test]
fn a_servers_method_and_a_clients_may_share_a_name() {
    let mut table = Table::with_clients(2);
    table.call(1, Client, receiver::SERVER_ONLY, "Score", &[Argument::Int(1)]);
    table.call(2, Server, receiver::SINGLE_CLIENT, "Score", &[Argument::Long(1), Argument::Int(1)]);
    assert_eq!(table.finish().alarms(), [""; 0]);
}

#[test]
fn advice_counts_the_bytes_that_it_would_save() {
    let mut table = Table::with_clients(2);
    table.spawn(1, Client, 1);
    table.spawn(2, Client, 502);
    for step in 0..30u8 {
        table.send(1, Client, SYNC, &sync(receiver::OTHER_CLIENTS, 1, step.into()));
        table.send(2, Server, FORWARDED_SYNC, &sync(receiver::OTHER_CLIENTS, 1, step.into()));
        table.send(2, Client, SYNC, &sync(receiver::OTHER_CLIENTS_IN_AREA, 502, 0.0));
    }
    let outcome = table.finish();
    assert!(outcome.finding("wide-receiver").summary.ends_with("would save 1470 bytes."), "30 of 5 + 44 bytes");
    assert!(outcome.finding("idle-sync").summary.ends_with("would save 1421 bytes."), "all but the first");
    assert_eq!(outcome.alarms(), [""; 0]);
}

#[test]
fn a_capture_that_starts_mid_game_raises_nothing_for_what_came_before() {
    let mut table = Table::new();
    for step in 0..40u8 {
        table.wait(100);
        table.send(1, Client, SYNC, &sync(16, 77, step.into()));
        table.send(2, Server, FORWARDED_SYNC, &sync(16, 77, step.into()));
        table.send(2, Client, ORDERED, &Message::Destroy(900 + i32::from(step)));
        table.spawn(1, Client, 100 + i32::from(step));
    }
    let outcome = table.finish();
    assert_eq!((outcome.connections.len(), outcome.messages.len(), outcome.alarms()), (2, 160, vec![]));
}

#[test]
fn each_message_shows_its_fate() {
    let mut table = Table::with_clients(1);
    for (kind, number) in [(ORDERED, 1), (ORDERED, 0), (ORDERED, 1), (SYNC, 5), (SYNC, 4)] {
        let mut writer = BitWriter::default();
        Message::AddToArea(number.into()).encode(&mut writer);
        table.numbered(1, Client, Item { kind, number, is_chunk: false, payload: writer.written() });
    }
    let outcome = table.finish();
    let fates = Vec::from_iter(outcome.messages[2..].iter().map(|line| (line.bytes[4], line.fate)));
    let expected =
        [(0, Fate::Delivered), (1, Fate::HeldBack), (1, Fate::Duplicate), (5, Fate::Delivered), (4, Fate::Stale)];
    assert_eq!((fates, outcome.connections[0].to_server.messages), (expected.into(), 3));
}

#[test]
fn the_password_is_masked_in_fields_and_bytes_whatever_the_hail() {
    let mut table = Table::with_clients(1);
    let changed = table.greeting(2, b"\x01\x02hunter2"[..].into());
    table.control(2, Client, Control::Connect(changed));
    table.control(
        3,
        Client,
        Control::Connect(dropscope_protocol::wire::lidgren::Greeting { application: b"Other", ..changed }),
    );
    let outcome = table.finish();
    assert!(!format!("{:?}", outcome.connections).contains("hunter2"));
    let hails = Vec::from_iter(outcome.messages.into_iter().filter(|line| line.fate == Fate::Hail));
    assert_eq!(hails.len(), 3);
    for (index, mut hail) in hails.into_iter().enumerate() {
        assert!(String::from_utf8_lossy(&hail.bytes).contains("hunter2"));
        hail.description.mask(&mut hail.bytes);
        let shown = format!("{} {:?}", String::from_utf8_lossy(&hail.bytes), hail.description);
        assert!(!shown.contains("hunter") && shown.contains("ann") == (index == 0), "{shown}");
    }
}
