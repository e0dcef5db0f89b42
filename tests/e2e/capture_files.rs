//! One capture, saved as other systems and tools save it, and files that are broken.

use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Packet, RAW_IP, bundled, endings, items, packets, pcap, run, run_with};

const CASE: &str = "mirror/emote-new-to-old.pcap";

fn behind(header: &[u8]) -> impl Fn(&[u8]) -> Vec<Vec<u8>> {
    move |ip| vec![[header, ip].concat()]
}

fn raw() -> Vec<u8> {
    pcap(RAW_IP, &packets(CASE), behind(&[]))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn pcapng(packets: &[Packet]) -> Vec<u8> {
    let block = |kind: u32, words: &[u32], data: &[u8]| {
        let length = 12 + 4 * words.len() as u32 + data.len().next_multiple_of(4) as u32;
        let mut block = Vec::from_iter([kind, length].iter().chain(words).flat_map(|word| word.to_le_bytes()));
        block.extend(data);
        block.resize(length as usize - 4, 0);
        [&block[..], &length.to_le_bytes()].concat()
    };
    let packet = |Packet { time, ip }: &Packet| {
        let (micros, length) = (time.as_micros() as u64, ip.len() as u32);
        block(6, &[0, (micros >> 32) as u32, micros as u32, length, length], ip)
    };
    let header = [block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX], &[]), block(1, &[RAW_IP, 0], &[])];
    header.into_iter().chain(packets.iter().map(packet)).flatten().collect()
}

fn replay(file: &[u8]) -> Value {
    run_with(["replay", "--json", "-"], file).json()
}

fn gist(report: &Value) -> (Vec<String>, Vec<[Value; 2]>) {
    let messages = |connection: &Value| ["to_server", "to_client"].map(|way| connection[way]["messages"].clone());
    (endings(report), items(&report["connections"]).iter().map(messages).collect())
}

fn udp(port: u16, payload: &[u8]) -> Vec<u8> {
    let mut ip = Vec::new();
    etherparse::PacketBuilder::ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64)
        .udp(50_000, port)
        .write(&mut ip, payload)
        .unwrap();
    ip
}

fn fragments(ip: &[u8]) -> Vec<Vec<u8>> {
    let Ok((mut header, body)) = etherparse::Ipv4Header::from_slice(ip) else { return vec![ip.into()] };
    header.identification = body.iter().fold(0, |hash: u16, &byte| hash.wrapping_mul(31) ^ u16::from(byte));
    let piece = |(index, part): (usize, &[u8])| {
        header.fragment_offset = (index as u16 * 4).try_into().unwrap();
        header.more_fragments = index * 32 + part.len() < body.len();
        header.set_payload_len(part.len()).unwrap();
        [&header.to_bytes(), part].concat()
    };
    body.chunks(32).enumerate().rev().map(piece).collect()
}

#[test]
fn every_form_decodes_as_the_original() {
    let (packets, original) = (packets(CASE), gist(&run(["replay", "--json", CASE]).json()));
    let ethernet = [&[2; 12][..], &[8, 0]].concat();
    let cooked2 = |interface: u8| [&[8, 0, 0, 0, 0, 0, 0, interface, 0, 1, 0, 6][..], &[0; 8]].concat();
    let pktap = [&[108, 0, 0, 0, 1, 0, 0, 0, 101, 0, 0, 0][..], b"en0", &[0; 93]].concat();
    // Its second address has the bytes of IPv4's EtherType where Ethernet would have that.
    let wifi = |control: [u8; 2], more: usize| {
        let addresses = [&[2; 8][..], &[8, 0], &[2; 8]].concat();
        pcap(
            1,
            &packets,
            behind(&[&control[..], &[0; 2], &addresses, &vec![0; 2 + more], &[0xaa, 0xaa, 3, 0, 0, 0, 8, 0]].concat()),
        )
    };
    let vxlan = |ip: &[u8]| udp(4789, &[&[8, 0, 0, 0, 0, 0, 1, 0], &*ethernet, ip].concat());
    let on = |interface, ip: &[u8]| [&cooked2(interface), ip].concat();
    let forms = [
        ("raw IP", raw()),
        ("gzip", gzip(&raw())),
        ("gzip, in members that split records", raw().chunks(1000).flat_map(gzip).collect()),
        ("pktmon's Wi-Fi", wifi([0x08, 0x01], 0)),
        ("pktmon's Wi-Fi with QoS", wifi([0x88, 0x42], 2)),
        ("pktmon's Wi-Fi with every field", wifi([0x88, 0x83], 12)),
        ("loopback", pcap(0, &packets, behind(&[2, 0, 0, 0]))),
        ("VLAN", pcap(1, &packets, behind(&[&[2; 12][..], &[0x81, 0, 0, 100, 8, 0]].concat()))),
        ("cooked", pcap(113, &packets, behind(&[&[0, 0, 0, 1, 0, 6][..], &[0; 8], &[8, 0]].concat()))),
        ("PKTAP", pcap(258, &packets, behind(&pktap))),
        ("two interfaces", pcap(276, &packets, |ip| vec![on(3, ip), on(7, ip)])),
        ("VXLAN", pcap(RAW_IP, &packets, |ip| vec![vxlan(ip)])),
        ("in VXLAN, and then out of it", pcap(276, &packets, |ip| vec![on(3, &vxlan(ip)), on(7, ip)])),
        ("fragments, backwards", pcap(RAW_IP, &packets, fragments)),
    ];
    assert_eq!(original.0.len(), 2);
    for (name, file) in forms {
        let (piped, saved) = (replay(&file), tempfile::NamedTempFile::new().unwrap());
        assert_eq!(gist(&piped), original, "{name}");
        std::fs::write(&saved, &file).unwrap();
        assert_eq!(run(["replay", "--json", saved.path().to_str().unwrap()]).json(), piped, "{name}");
    }
}

/// A file goes from thread to thread in batches, and a pipe through one thread, frame by frame.
#[test]
fn a_file_gives_the_same_messages_and_report_as_a_pipe() {
    for case in ["mirror/telepathy-healthy.pcap", "mirror/ipv6.pcap", "ucnetwork/healthy.pcap"] {
        let bytes = std::fs::read(bundled(case)).unwrap();
        for command in ["replay", "messages"] {
            let (saved, piped) = (run([command, "--json", case]), run_with([command, "--json", "-"], &bytes));
            assert!(saved.json_lines() == piped.json_lines() && !saved.json_lines().is_empty(), "{command} {case}");
        }
    }
}

#[test]
fn a_file_of_more_batches_than_the_threads_hold_gives_the_same_figures_as_a_pipe() {
    let later = |round: u32| {
        let once = packets("mirror-busy/input-bad-slot.pcap").into_iter();
        once.map(move |packet| Packet { time: packet.time + Duration::from_secs(100) * round, ..packet })
    };
    let (bytes, saved) =
        (pcap(RAW_IP, &Vec::from_iter((0..16).flat_map(later)), behind(&[])), tempfile::NamedTempFile::new().unwrap());
    assert!(bytes.len() > 5 << 20);
    std::fs::write(&saved, &bytes).unwrap();
    let piped = run_with(["stats", "--json", "-"], &bytes).json();
    assert!(items(&piped["connections"]).len() >= 16);
    assert_eq!(run(["stats", "--json", saved.path().to_str().unwrap()]).json(), piped);
}

#[test]
fn rotated_files_join_in_any_order_and_overlapping_ones_are_separate_vantages() {
    let (folder, packets) = (TempDir::new().unwrap(), packets(CASE));
    let save = |(index, part)| {
        let path = folder.path().join(format!("{index}.pcap")).to_str().unwrap().to_owned();
        std::fs::write(&path, pcap(RAW_IP, part, behind(&[]))).unwrap();
        path
    };
    let parts: Vec<String> = packets.chunks(packets.len() / 3 + 1).enumerate().map(save).collect();
    let whole = gist(&replay(&raw()));
    assert_eq!(gist(&run(["replay", "--json", &parts[2], &parts[0], &parts[1]]).json()), whole);
    let twice = run(["replay", "--json", &parts[1], CASE, &parts[0], &parts[2]]).json();
    assert_eq!(endings(&twice), [whole.0.clone(), whole.0].concat());
}

#[test]
fn files_of_any_forms_that_are_joined_with_cat_read_as_one() {
    type Form = fn(&[Packet]) -> Vec<u8>;
    let forms: [Form; 5] = [
        |part| pcap(RAW_IP, part, behind(&[])),
        |part| pcap(0, part, behind(&[2, 0, 0, 0])),
        |part| gzip(&pcap(RAW_IP, part, behind(&[]))),
        pcapng,
        |part| gzip(&pcapng(part)),
    ];
    let (packets, whole) = (packets(CASE), replay(&raw()));
    let (early, late) = packets.split_at(packets.len() / 2);
    for (first, second) in (0..forms.len()).flat_map(|first| (0..forms.len()).map(move |second| (first, second))) {
        assert_eq!(
            replay(&[forms[first](early), forms[second](&[]), forms[second](late)].concat()),
            whole,
            "{first}, {second}"
        );
    }
    let twice = replay(&raw().repeat(2));
    assert_eq!(endings(&twice), [endings(&whole), endings(&whole)].concat());
    assert!(twice["capture"]["warnings"].to_string().contains("overlap or are out of order"), "{}", twice["capture"]);
}

#[test]
fn a_packets_time_is_never_taken_for_the_start_of_a_file() {
    for magic in [0x6a08_8b1f, 0x0008_8b1f, 0x4d3c_b2a1, 0x0a0d_0d0a] {
        let mut packets = packets(CASE);
        let start = packets[0].time;
        packets.iter_mut().for_each(|packet| packet.time = packet.time - start + Duration::from_secs(magic));
        assert_eq!(gist(&replay(&pcap(RAW_IP, &packets, behind(&[])))), gist(&replay(&raw())), "{magic:x}");
    }
}

#[test]
fn packets_that_are_stamped_out_of_time_change_no_verdict() {
    let whole = replay(&raw());
    for (seconds, length) in [(3600, 1), (-3600, 1), (15, 1), (-15, 1), (1_000_000_000, 1), (3600, 20)] {
        let mut packets = packets(CASE);
        for Packet { time, .. } in &mut packets[100..100 + length] {
            *time = Duration::new(time.as_secs().saturating_add_signed(seconds), time.subsec_nanos());
        }
        let report = replay(&pcap(RAW_IP, &packets, behind(&[])));
        assert_eq!(gist(&report), gist(&whole), "{seconds}");
        assert_eq!(report["connections"][0]["duration_s"], whole["connections"][0]["duration_s"], "{seconds}");
        assert!(report["capture"]["warnings"].to_string().contains("wrong timestamp"), "{}", report["capture"]);
    }
}

#[test]
fn big_endian_pcapng_keeps_binary_ticks_an_offset_and_each_interfaces_drops() {
    let block = |kind: u32, body: &[&[u8]]| {
        let mut body = body.concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u32 + 12).to_be_bytes();
        [&kind.to_be_bytes()[..], &length, &body, &length].concat()
    };
    let packets = packets(CASE);
    let offset = packets[0].time.as_secs();
    let mut file = block(0x0a0d_0d0a, &[&[0x1a, 0x2b, 0x3c, 0x4d, 0, 1, 0, 0], &[0xff; 8]]);
    let options = [0, 9, 0, 1, 0x80 | 20, 0, 0, 0, 0, 14, 0, 8];
    file.extend(block(1, &[&[0, RAW_IP as u8, 0, 0, 0, 0, 0, 0], &options, &offset.to_be_bytes(), &[0; 4]]).repeat(2));
    for packet in &packets {
        let ticks = ((packet.time.as_secs_f64() - offset as f64) * f64::from(1 << 20)) as u64;
        let lengths = (packet.ip.len() as u32).to_be_bytes().repeat(2);
        file.extend(block(6, &[&[0; 4], &ticks.to_be_bytes(), &lengths, &packet.ip]));
    }
    for (interface, dropped) in [(0u32, 2u64), (1, 4), (0, 3)] {
        file.extend(block(5, &[&interface.to_be_bytes(), &[0; 8], &[0, 5, 0, 8], &dropped.to_be_bytes(), &[0; 4]]));
    }
    let (report, original) = (replay(&file), replay(&raw()));
    for key in ["start", "duration_s"] {
        let [got, want] = [&report, &original].map(|report| report["connections"][0][key].as_f64().unwrap());
        assert!((got - want).abs() < 1e-4, "{key} is {got}, not {want}");
    }
    assert!(report["capture"]["warnings"].to_string().contains("lacks 7 packets"), "{}", report["capture"]);
}

#[test]
fn a_cut_off_capture_gives_what_came_before_the_cut() {
    let file = raw();
    let outcome = run_with(["replay", "--json", "-"], &file[..file.len() - 9]);
    assert_eq!(endings(&outcome.json()), endings(&replay(&file)));
    assert!(outcome.err.contains("standard input is cut off after"), "{}", outcome.err);
}

#[test]
fn a_length_that_claims_gigabytes_is_damage() {
    let mut file = raw();
    file.extend([0, 0, 0xffff_fff0u32, 0xffff_fff0].into_iter().flat_map(u32::to_le_bytes).chain([0; 64]));
    let report = replay(&file);
    assert_eq!(endings(&report).len(), 2);
    assert!(report["capture"]["warnings"][0].as_str().unwrap().contains("is damaged after"), "{}", report["capture"]);
}

#[test]
fn a_short_snap_length_is_named_and_blames_no_peer() {
    let report = replay(&pcap(RAW_IP, &packets(CASE), |ip| vec![ip[..ip.len().min(62)].into()]));
    assert!(report["capture"]["warnings"].to_string().contains("snap length"));
    assert_eq!(endings(&report).len(), 2);
    assert!(items(&report["connections"]).iter().all(|connection| connection["end"]["severity"] != "error"));
}

#[test]
fn a_capture_without_a_game_says_what_it_held() {
    let outcome = run_with(["replay", "-"], &pcap(RAW_IP, &packets(CASE)[..3], |_| vec![udp(53, b"a question")]));
    assert_eq!(
        (outcome.status, outcome.err.trim()),
        (0, "warning: no game traffic in 3 packets; they are UDP port 53 (3)")
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_the_cure() {
    run(["replay", "mirror/ipv6.truth.json"]).assert_refused("ipv6.truth.json is not a capture; save it as pcap");
    run(["replay", "absent.pcap"]).assert_refused("cannot open absent.pcap");
    run(["replay", "mirror"]).assert_refused("mirror is a folder; name the captures in it");
    run(["replay", "-"]).assert_refused("is empty");
    run_with(["replay", "-"], &pcap(127, &packets(CASE), behind(&[]))).assert_refused("link type 127 is not supported");
}
