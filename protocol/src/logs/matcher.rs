//! Finds the pattern that a line matches, among those of all libraries.

use std::net::{IpAddr, SocketAddr};
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::lines::start_of;
use crate::model::log::{LogFormat, Pattern, Role};
use crate::{app, transport};

const VALUE_BYTES: usize = 200;
/// Words that make a line worth a closer look although no pattern has them.
const OTHER_CUES: [&str; 5] = ["Exception", "connection(", "connId", "onnectionId", "onnectionID"];

pub(super) static MATCHER: LazyLock<Matcher> = LazyLock::new(Matcher::new);

pub(super) fn formats() -> impl Iterator<Item = &'static LogFormat> + Clone {
    app::ALL.iter().map(|layer| layer.log).chain(transport::ALL.iter().map(|transport| transport.log))
}

pub(super) struct Matcher {
    /// In the order in which they hold.
    wordings: Vec<Wording>,
    /// The longest fixed text of each wording, and then [`OTHER_CUES`].
    cues: AhoCorasick,
    connection: Regex,
}

struct Wording {
    format: &'static LogFormat,
    pattern: &'static Pattern,
    text: &'static str,
    /// One for each part. A log meets few of them, so they are compiled when first needed.
    parts: OnceLock<Vec<Regex>>,
}

pub(super) struct Match<'a> {
    pub format: &'static LogFormat,
    pub pattern: &'static Pattern,
    pub values: Vec<(&'static str, String)>,
    pub exception: Option<&'a str>,
}

impl Matcher {
    fn new() -> Self {
        let mut wordings = Vec::new();
        for (format, pattern) in formats().flat_map(|format| format.patterns.iter().map(move |it| (format, it))) {
            wordings.extend(pattern.texts.iter().map(|&text| Wording {
                format,
                pattern,
                text,
                parts: OnceLock::new(),
            }));
        }
        wordings.sort_by_key(|wording| wording.pattern.role == Role::Fallback);
        let cues = wordings.iter().map(Wording::cue).chain(OTHER_CUES);
        let cues = AhoCorasick::builder().kind(Some(aho_corasick::AhoCorasickKind::DFA)).build(cues);
        let connection = r"(?:connection\(|conn(?:ection)?I[dD] ?[=: ] ?)(-?[0-9]+)";
        Self {
            cues: cues.expect("the tables are small"),
            connection: Regex::new(connection).expect("it is well formed"),
            wordings,
        }
    }

    /// False for nearly every line of a log.
    pub fn may_matter(&self, line: &str) -> bool {
        self.cues.is_match(line)
    }

    pub fn find<'a>(&'static self, line: &'a str) -> Option<Match<'a>> {
        let mut places: Vec<usize> =
            self.cues.find_overlapping_iter(line).map(|cue| cue.pattern().as_usize()).collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().find_map(|place| self.wordings.get(place)?.find(line))
    }

    /// The server's number for a connection, in any of the ways that libraries and games print it.
    pub fn connection(&self, line: &str) -> Option<i32> {
        self.connection.captures(line)?[1].parse().ok()
    }
}

impl Wording {
    fn cue(&self) -> &'static str {
        let required = self.text.split('~').next().unwrap_or_default();
        required.split(['{', '}']).step_by(2).max_by_key(|fixed| fixed.len()).unwrap_or_default()
    }

    fn find<'a>(&'static self, line: &'a str) -> Option<Match<'a>> {
        let parts = self.parts.get_or_init(|| self.text.split('~').enumerate().map(compile).collect());
        let mut found = Match { format: self.format, pattern: self.pattern, values: Vec::new(), exception: None };
        for (place, part) in parts.iter().enumerate() {
            let Some(captures) = part.captures(line) else {
                if place == 0 {
                    return None;
                }
                continue;
            };
            for (name, value) in part.capture_names().flatten().filter_map(|name| Some((name, captures.name(name)?))) {
                let value = value.as_str();
                match name {
                    "exception" => found.exception = Some(value),
                    _ => {
                        let value = value.trim_end().trim_end_matches(". This is fine.").trim_end_matches(['.', ',']);
                        found.values.push((name, start_of(value, VALUE_BYTES).into()));
                    }
                }
            }
        }
        Some(found)
    }
}

/// One part of a wording, with its place among them.
fn compile((place, part): (usize, &str)) -> Regex {
    let pieces: Vec<&str> = part.split(['{', '}']).collect();
    let piece = |(at, piece): (usize, &&str)| {
        let lazily = if at + 2 == pieces.len() && pieces[at + 1].is_empty() { "" } else { "?" };
        let value = match *piece {
            _ if at % 2 == 0 => return regex::escape(piece),
            "_" => return ".*?".into(),
            "conn" | "hash" | "id" | "limit" | "ms" | "netId" | "number" | "size" => "-?[0-9]+".into(),
            "asset" | "scene" => "[0-9A-Fa-f-]+".into(),
            // A name that the player typed may have spaces, which is often what is wrong with it.
            "host" if lazily == "?" => ".*?".into(),
            "call" | "component" | "host" | "kind" | "type" | "weaved" => format!("[^ ]+{lazily}"),
            // A game's own exceptions may have any name, but only where the rest of the line has proved the match.
            "exception" if place == 0 => "[A-Za-z0-9_.+]*Exception.*".into(),
            _ => format!(".+{lazily}"),
        };
        format!("(?<{piece}>{value})")
    };
    Regex::new(&pieces.iter().enumerate().map(piece).collect::<String>()).expect("a test compiles every wording")
}

/// The last address in a line, with port 0 where it has none. A prefix may hold the machine's own.
pub(super) fn address(line: &str) -> Option<SocketAddr> {
    line.rsplit(|it: char| !it.is_ascii_hexdigit() && !".:[]".contains(it)).find_map(|word| {
        let word = word.trim_end_matches(['.', ':']);
        let bare = || word.trim_matches(['[', ']']).parse().ok().map(|ip: IpAddr| SocketAddr::new(ip, 0));
        // Method names such as `A::B` are valid IPv6.
        let address = word.parse().ok().or_else(bare).filter(|_| word.len() > "A::B".len() + 2)?;
        Some(SocketAddr::new(address.ip().to_canonical(), address.port()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An earlier pattern that takes a later one's lines would hide it for good.
    #[test]
    fn every_wording_is_reached_by_a_line_of_its_own() {
        for wording in &MATCHER.wordings {
            let sample = |(at, piece): (usize, &'static str)| match piece {
                _ if at % 2 == 0 => piece,
                "exception" => "System.Exception: no",
                _ => "7",
            };
            let line: String = wording.text.split(['{', '}']).enumerate().map(sample).collect();
            let found = MATCHER.find(&line.replace('~', " ")).map(|found| found.pattern.texts);
            assert_eq!(found, Some(wording.pattern.texts), "{line}");
        }
    }
}
