//! No option that names an output replaces an input, or a file of another kind.

use std::fs;

use tempfile::TempDir;

use crate::harness::{bundled, run};

const CASE: &str = "mirror/host-frozen.pcap";
const PROXY: [&str; 7] = ["proxy", "--listen", "127.0.0.1:0", "--upstream", "127.0.0.1:9", "--http", "off"];

fn path(folder: &TempDir, name: &str) -> String {
    folder.path().join(name).display().to_string()
}

#[test]
fn a_file_of_another_kind_is_left_as_it_is() {
    let folder = TempDir::new().unwrap();
    let out = path(&folder, "out");
    let others = [fs::read(bundled(CASE)).unwrap(), b"json = true\n".into(), br#"{"format":1,"messages":[]}"#.into()];
    for content in others {
        fs::write(&out, &content).unwrap();
        let commands: [&[&str]; 5] = [
            &["replay", CASE, "--html"],
            &["extract", CASE, "-w"],
            &[&PROXY[..], &["--report"]].concat(),
            &[&PROXY[..], &["-w"]].concat(),
            &["demo", "--http", "off", "-w"],
        ];
        for command in commands {
            run([command, &[&out]].concat()).assert_refused("exists and is not");
            assert_eq!(fs::read(&out).unwrap(), content, "{command:?}");
        }
    }
}

#[test]
fn an_earlier_output_is_replaced_unless_it_is_being_read() {
    let folder = TempDir::new().unwrap();
    let [page, extract, link] = ["report.html", "extract.pcapng", "link"].map(|name| path(&folder, name));
    for _ in 0..2 {
        assert_eq!(run(["replay", CASE, "--html", &page]).status, 0);
        assert_eq!(run(["extract", CASE, "-w", &extract]).status, 0);
    }
    fs::hard_link(&extract, &link).unwrap();
    run(["extract", &extract, "-w", &link]).assert_refused("is also being read");
    run(["replay", &extract, "--html", &link]).assert_refused("is also being read");
}

#[test]
fn an_extract_does_not_replace_another_pcapng() {
    let folder = TempDir::new().unwrap();
    let first = path(&folder, "a.pcapng");
    let capture = pcap_file::pcapng::PcapNgWriter::new(Vec::new()).unwrap().into_inner();
    fs::write(&first, capture).unwrap();
    run(["extract", "-w", &first, CASE]).assert_refused("is not an earlier extract");
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let folder = TempDir::new().unwrap();
    let [out, data, history] = ["out", "data", "data/history.sqlite"].map(|name| path(&folder, name));
    run([&PROXY[..], &["--report", &out, "-w", &out]].concat()).assert_refused("--report and -w both name");
    run(["replay", CASE, "--data", &data, "--html", &history]).assert_refused("exists and is not an HTML report");
    assert!(fs::read(history).unwrap().starts_with(b"SQLite"));
}
