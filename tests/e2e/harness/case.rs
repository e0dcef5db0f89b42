//! A bundled capture, with what its peers logged.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::{Outcome, bundled, items, run};

pub struct Case {
    /// The path without its suffixes.
    pub stem: String,
    pub truth: Value,
}

impl Case {
    pub fn all() -> Vec<Case> {
        let paths = walkdir::WalkDir::new(bundled("")).into_iter().map(|entry| entry.unwrap().into_path());
        let case = |path: PathBuf| {
            let stem = path.to_str()?.strip_suffix(".truth.json")?.into();
            Some(Case { stem, truth: serde_json::from_slice(&fs::read(&path).unwrap()).unwrap() })
        };
        let cases: Vec<_> = paths.filter_map(case).collect();
        assert!(cases.len() > 20);
        cases
    }

    /// Nothing was wrong, and nobody was dropped.
    pub fn is_healthy(&self) -> bool {
        let is_clean = |connection: &Value| matches!(connection["end"]["cause"].as_str(), Some("quit" | "open"));
        let connections = items(&self.truth["connections"]);
        items(&self.truth["findings"]).is_empty() && !connections.is_empty() && connections.iter().all(is_clean)
    }

    pub fn run(&self, command: &str) -> Outcome {
        run([command.into(), "--json".into(), format!("{}.pcap", self.stem)].into_iter().chain(self.sources()))
    }

    /// The arguments that give its game's source and rules.
    pub fn sources(&self) -> Vec<String> {
        let mut args = Vec::new();
        for (side, folder) in self.truth["sources"].as_object().into_iter().flatten() {
            let folder = folder.as_str().unwrap();
            args.extend([format!("--{side}-source"), folder.into()]);
            let rules = format!("{}.toml", folder.replace("games/", "rules/"));
            if side == "server" && bundled(&rules).exists() {
                args.extend(["--rules".into(), rules]);
            }
        }
        args
    }
}
