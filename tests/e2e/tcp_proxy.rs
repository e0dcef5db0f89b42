//! The TCP proxy, over real sockets.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use etherparse::{SlicedPacket, TransportSlice};
use serde_json::Value;
use socket2::SockRef;

use crate::harness::{Live, PATIENCE, endings, items, packets, run, socket};

const SOURCES: [&str; 4] = ["--server-source", "games/cards-v1", "--client-source", "games/cards-v2"];

struct Rig {
    server: TcpListener,
    proxy: Live,
    entrance: SocketAddr,
}

impl Rig {
    fn new(more: &[&str]) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let (proxy, entrance) = Live::proxy(server.local_addr().unwrap(), more);
        Self { server, proxy, entrance }
    }

    /// The client's end and the server's.
    fn connect(&self) -> [TcpStream; 2] {
        let ends = [TcpStream::connect(self.entrance).unwrap(), self.server.accept().unwrap().0];
        for end in &ends {
            end.set_read_timeout(Some(PATIENCE)).unwrap();
            end.set_nodelay(true).unwrap();
        }
        ends
    }

    /// Plays a capture's streams up to each one's first FIN, and checks that they arrive unchanged.
    fn play(&self, name: &str) -> Vec<[TcpStream; 2]> {
        let (mut server_port, mut players) = (None, HashMap::new());
        for packet in packets(name) {
            let Some(TransportSlice::Tcp(tcp)) = SlicedPacket::from_ip(&packet.ip).unwrap().transport else { continue };
            let from_server = *server_port.get_or_insert(tcp.destination_port()) == tcp.source_port();
            let port = if from_server { tcp.destination_port() } else { tcp.source_port() };
            let (ends, is_over) = players.entry(port).or_insert_with(|| (self.connect(), false));
            if *is_over {
                continue;
            }
            let (sender, receiver) = (&ends[usize::from(from_server)], &ends[usize::from(!from_server)]);
            pass(sender, receiver, tcp.payload());
            if tcp.fin() {
                sender.shutdown(Shutdown::Write).unwrap();
                assert_eq!(rest_of(receiver), Ok(Vec::new()));
                *is_over = true;
            }
        }
        players.into_values().map(|(ends, _)| ends).collect()
    }
}

fn pass(mut sender: &TcpStream, mut receiver: &TcpStream, bytes: &[u8]) {
    let mut arrived = vec![0; bytes.len()];
    sender.write_all(bytes).unwrap();
    receiver.read_exact(&mut arrived).unwrap();
    assert_eq!(arrived, bytes);
}

fn rest_of(mut stream: &TcpStream) -> Result<Vec<u8>, ErrorKind> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map(|_| bytes).map_err(|error| error.kind())
}

fn verdicts(report: &Value) -> Vec<&Value> {
    items(&report["connections"]).iter().map(|connection| &connection["end"]).collect()
}

#[test]
fn a_game_passes_unchanged_and_its_recording_gives_the_same_verdicts() {
    for (name, transport) in
        [("mirror/telepathy-mismatch.pcap", "telepathy"), ("mirror/websocket-mismatch.pcap", "websocket")]
    {
        let mut rig = Rig::new(&SOURCES);
        let _players = rig.play(name);
        let event = rig.proxy.await_event(|event| event["end"]["cause"] == "payload-mismatch");
        assert_eq!((&event["transport"], &event["end"]["message"]), (&transport.into(), &"Cards.EmoteMessage".into()));
        let (_, report, _) = rig.proxy.stop();
        assert_eq!(endings(&report)[1], "payload-mismatch by server");
        assert_eq!(verdicts(&report), verdicts(&rig.proxy.replayed(&SOURCES)));
        let listed = |file: &str| {
            Vec::from_iter(run(["messages", "--json", file]).json_lines().iter().map(|line| line["hex"].clone()))
        };
        let (recorded, captured) = (listed(rig.proxy.recording().to_str().unwrap()), listed(name));
        assert!(recorded.len() + 10 > captured.len() && recorded.iter().all(|message| captured.contains(message)));
    }
}

#[test]
fn a_half_close_leaves_the_other_direction_open() {
    let rig = Rig::new(&[]);
    let [mut client, mut server] = rig.connect();
    client.write_all(b"last words").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(rest_of(&server).unwrap(), b"last words");
    server.write_all(b"and the answer").unwrap();
    drop(server);
    assert_eq!(rest_of(&client).unwrap(), b"and the answer");
}

#[test]
fn a_reset_is_passed_on_as_a_reset_in_either_direction() {
    let mut rig = Rig::new(&[]);
    for dying in 0..2 {
        let mut ends = Vec::from(rig.connect());
        pass(&ends[0], &ends[1], b"\0\0\0\x01a");
        pass(&ends[1], &ends[0], b"\0\0\0\x01b");
        SockRef::from(&ends.remove(dying)).set_linger(Some(Duration::ZERO)).unwrap();
        assert_eq!(rest_of(&ends[0]), Err(ErrorKind::ConnectionReset));
    }
    let (_, report, _) = rig.proxy.stop();
    assert_eq!(endings(&report), ["reset by client", "reset by server"]);
    assert_eq!(verdicts(&report), verdicts(&rig.proxy.replayed(&[])));
}

#[test]
fn a_reader_that_stops_holds_up_its_own_sender_and_nobody_else() {
    const FAR_MORE_THAN_BUFFERS_HOLD: usize = 128 << 20;
    let rig = Rig::new(&[]);
    let [client, mut server] = rig.connect();
    server.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
    let (pattern, mut sent) = (Vec::from_iter((0..251).cycle().take(251 * 256)), 0);
    while let Ok(length) = server.write(&pattern[sent % 251..]) {
        sent += length;
        assert!(sent < FAR_MORE_THAN_BUFFERS_HOLD);
    }
    let [other, others_server] = rig.connect();
    pass(&other, &others_server, b"still served");
    drop(server);
    let arrived = rest_of(&client).unwrap();
    assert_eq!(arrived.len(), sent);
    assert!(arrived.chunks(pattern.len()).all(|chunk| pattern.starts_with(chunk)));
}

#[test]
fn an_upstream_that_takes_only_udp_resets_tcp_clients_and_serves_the_others() {
    let server = socket("127.0.0.1:0");
    // Bound but not listening, so that the port is this test's own and refuses.
    let closed = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    closed.bind(&server.local_addr().unwrap().into()).unwrap();
    let (proxy, entrance) = Live::proxy(server.local_addr().unwrap(), &[]);
    let outcome = TcpStream::connect(entrance).map_err(|error| error.kind()).and_then(|client| rest_of(&client));
    assert_eq!(outcome, Err(ErrorKind::ConnectionReset));
    assert_eq!(proxy.await_event(|event| event["end"]["cause"] == "no-answer")["end"]["confidence"], "certain");
    socket("127.0.0.1:0").send_to(b"datagram", entrance).unwrap();
    assert_eq!(server.recv(&mut [0; 64]).unwrap(), 8);
}

#[test]
fn sealed_traffic_needs_no_claim_in_the_proxy_or_its_recording() {
    let mut rig = Rig::new(&[]);
    let _players = rig.play("sealed/tls-refused-then-quit.pcap");
    let (_, report, _) = rig.proxy.stop();
    assert_eq!(endings(&report), ["refused by client", "quit by client"]);
    assert_eq!(rig.proxy.replayed(&[])["connections"][1]["transport"], "tls");
}
