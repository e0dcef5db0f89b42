//! A folder for `--data`, and the commands that use it.

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use super::{Live, Outcome, run_with};

pub struct Data {
    pub path: PathBuf,
    _parent: TempDir,
}

impl Data {
    /// The folder itself is left for the program to make.
    pub fn new() -> Self {
        let parent = TempDir::new().unwrap();
        Self { path: parent.path().join("data"), _parent: parent }
    }

    pub fn flag(&self) -> [&str; 2] {
        ["--data", self.path.to_str().unwrap()]
    }

    /// `replay`, with `input` as `-`.
    #[track_caller]
    pub fn import(&self, args: &[&str], input: &[u8]) -> Outcome {
        let outcome = run_with([&["replay", "--json"][..], &self.flag(), args].concat(), input);
        assert_eq!(outcome.status, 0, "{}", outcome.err);
        outcome
    }

    pub fn serve(&self, more: &[&str]) -> Live {
        Live::spawn(&[&["serve", "--http", "0"][..], &self.flag(), more].concat(), TempDir::new().unwrap())
    }

    /// A proxy with `--json` and a dashboard, and its entrance.
    pub fn proxy(&self, upstream: std::net::SocketAddr, more: &[&str]) -> (Live, std::net::SocketAddr) {
        let upstream = upstream.to_string();
        let args = ["proxy", "--json", "--http", "0", "--listen", "127.0.0.1:0", "--upstream", &upstream];
        let live = Live::spawn(&[&args[..], &self.flag(), more].concat(), TempDir::new().unwrap());
        let entrance = live.word_after("Relaying ").parse().unwrap();
        (live, entrance)
    }

    /// The name and bytes of each file in `part`, at any depth.
    pub fn files(&self, part: &str) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.path.join(part)).sort_by_file_name().into_iter().flatten();
        entries.filter_map(|entry| Some((entry.path().into(), std::fs::read(entry.path()).ok()?))).collect()
    }
}

impl Live {
    /// The report that a stored connection's kept packets give.
    #[track_caller]
    pub fn opened(&self, id: &Value) -> Value {
        let opened = self.request(&format!("POST /api/v1/history/connections/{id}/open"), &[], &[]).json();
        assert!(opened["error"].is_null(), "{opened}");
        self.get(&format!("/connections/{}?capture={}", opened["connection"], opened["capture"]))
    }
}
