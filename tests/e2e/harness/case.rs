//! A bundled capture, with what its peers logged.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Outcome, bundled, items, run};

pub struct Case {
    /// The path without its suffixes.
    pub stem: String,
    pub truth: Value,
}

/// What a run gets. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Given {
    Packets,
    Source,
    Rules,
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

    /// The one whose path ends so.
    pub fn named(name: &str) -> Case {
        Self::all().into_iter().find(|case| Path::new(&case.stem).ends_with(name)).unwrap()
    }

    /// Nothing was wrong, and nobody was dropped.
    pub fn is_healthy(&self) -> bool {
        let is_clean = |connection: &Value| matches!(connection["end"]["cause"].as_str(), Some("quit" | "open"));
        let connections = items(&self.truth["connections"]);
        items(&self.truth["findings"]).is_empty() && !connections.is_empty() && connections.iter().all(is_clean)
    }

    /// With all that there is to give.
    pub fn run(&self, command: &str) -> Outcome {
        self.run_given(command, Given::Rules)
    }

    pub fn run_given(&self, command: &str, given: Given) -> Outcome {
        run([command.into(), "--json".into(), format!("{}.pcap", self.stem)].into_iter().chain(self.arguments(given)))
    }

    pub fn most_given(&self) -> Given {
        match self.rules() {
            Some(_) => Given::Rules,
            None if self.truth["sources"].is_object() => Given::Source,
            None => Given::Packets,
        }
    }

    /// The arguments that give its game's source and rules.
    pub fn sources(&self) -> Vec<String> {
        self.arguments(Given::Rules)
    }

    fn arguments(&self, given: Given) -> Vec<String> {
        let own = self.truth["args"].as_array().into_iter().flatten();
        let mut args = Vec::from_iter(own.map(|arg| arg.as_str().unwrap().to_owned()));
        for (side, folder) in self.truth["sources"].as_object().into_iter().flatten().filter(|_| given >= Given::Source)
        {
            args.extend([format!("--{side}-source"), folder.as_str().unwrap().into()]);
        }
        args.extend(
            self.rules().filter(|_| given == Given::Rules).into_iter().flat_map(|file| ["--rules".into(), file]),
        );
        args
    }

    fn rules(&self) -> Option<String> {
        let file = format!("{}.toml", self.truth["sources"]["server"].as_str()?.replace("games/", "rules/"));
        bundled(&file).exists().then_some(file)
    }
}
