//! Searches. Each has an index that holds just what it finds, so none gets slower as history grows.

use anyhow::Result;
use dropscope_protocol::Time;
use dropscope_protocol::report::{Cause, ConnectionReport, Finding};
use rusqlite::{Connection, OptionalExtension, ToSql};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::saving::WIDTHS;
use super::search_terms;
use crate::storage::recorder::Lifetime;
use crate::storage::series::{Axis, Cell, Series};

/// A search gives the latest so many.
pub const MOST_FOUND: usize = 10_000;
const SUGGESTIONS: usize = 8;
const STEPS: u64 = 240;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

pub struct Reader<'a>(pub &'a Connection);

pub struct Search<'a> {
    pub from: f64,
    pub to: f64,
    /// An address, a player, a message or a rule; empty for any.
    pub text: &'a str,
    pub cause: Option<Cause>,
    pub only_bad: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Watch {
    Live,
    Over,
    /// It was live when dropscope was killed, so how it ended is not known.
    Interrupted,
}

#[derive(Serialize, TS, JsonSchema)]
pub struct StoredConnection {
    pub watch: Watch,
    #[ts(as = "ConnectionReport")]
    #[schemars(with = "ConnectionReport")]
    pub report: Value,
    #[serde(skip)]
    pub judged: Time,
}

#[derive(Serialize, TS, JsonSchema)]
pub struct StoredFinding {
    /// When it was first raised.
    time: f64,
    #[ts(as = "Finding")]
    #[schemars(with = "Finding")]
    pub(super) finding: Value,
}

#[derive(Serialize, TS, JsonSchema)]
pub struct StoredSeries {
    #[serde(flatten)]
    series: Series,
    /// The most that were connected at once, in each step.
    players: Vec<u64>,
    /// The connections that ended badly, in each step.
    drops: Vec<u64>,
}

impl Reader<'_> {
    /// Ids, by the time of the end, latest first; one more than [`MOST_FOUND`] if there are more.
    pub fn connections(&self, search: &Search<'_>) -> Result<Vec<u64>> {
        let word = search_terms::plain(search.text);
        // Left to choose, SQLite may walk all connections for a rare kind.
        let table = match (word.is_empty(), search.cause.is_some(), search.only_bad) {
            (true, true, _) => "connections INDEXED BY connections_by_cause",
            (true, false, _) => "connections",
            (false, true, _) => "connection_words INDEXED BY words_by_cause",
            (false, false, true) => "connection_words INDEXED BY bad_words",
            (false, false, false) => "connection_words",
        };
        let parts: &[&str] = match (search.cause.is_some(), search.only_bad) {
            (true, true) => &["AND cause = :cause AND is_bad = 1"],
            (true, false) => &["AND cause = :cause AND is_bad = 0", "AND cause = :cause AND is_bad = 1"],
            (false, true) => &["AND is_bad"],
            (false, false) => &[""],
        };
        self.ids(table, parts, &word, search)
    }

    /// As [`Reader::connections`], by the time at which they were first raised.
    pub fn findings(&self, search: &Search<'_>) -> Result<Vec<u64>> {
        let word = search_terms::plain(search.text);
        let table = if word.is_empty() { "findings" } else { "finding_words" };
        self.ids(table, &[""], &word, &Search { cause: None, ..*search })
    }

    /// Each of `parts` picks rows that an index holds in order of time, and SQLite merges them as far as is needed.
    fn ids(&self, table: &str, parts: &[&str], word: &str, search: &Search<'_>) -> Result<Vec<u64>> {
        let by_word = if word.is_empty() { "" } else { "AND word = :word" };
        let select = |part| format!("SELECT id, time FROM {table} WHERE time BETWEEN :from AND :to {by_word} {part}");
        let selects = Vec::from_iter(parts.iter().map(select)).join(" UNION ALL ");
        let mut statement = self.0.prepare(&format!("{selects} ORDER BY time DESC LIMIT {}", MOST_FOUND + 1))?;
        let cause = search.cause.map(|cause| cause.to_string());
        let mut values: Vec<(&str, &dyn ToSql)> = vec![(":from", &search.from), (":to", &search.to)];
        values.extend((!word.is_empty()).then_some((":word", &word as &dyn ToSql)));
        values.extend(cause.as_ref().map(|cause| (":cause", cause as &dyn ToSql)));
        Ok(statement.query_map(&values[..], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Longer words that begin with `text`, and that some connection is found by.
    pub fn completions(&self, text: &str) -> Result<Vec<String>> {
        let (start, mut found) = (search_terms::plain(text), Vec::<String>::new());
        let mut next = self.0.prepare("SELECT min(word) FROM connection_words WHERE word > ?1")?;
        while found.len() < SUGGESTIONS && !start.is_empty() {
            match next.query_one([found.last().unwrap_or(&start)], |row| row.get::<_, Option<String>>(0))? {
                Some(word) if word.starts_with(&start) => found.push(word),
                _ => break,
            }
        }
        Ok(found)
    }

    pub fn connection(&self, id: u64) -> Result<Option<StoredConnection>> {
        let sql = "SELECT json_quote(watch), json, judged FROM connections JOIN reports USING (id) WHERE id = ?1";
        let row = self.0.prepare_cached(sql)?.query_one([id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)));
        let Some((watch, report, judged)) = row.optional()? else { return Ok(None) };
        Ok(Some(StoredConnection { watch: serde_json::from_value(watch)?, report, judged: Time::from_seconds(judged) }))
    }

    pub fn lifetime(&self, id: u64) -> Result<Option<Lifetime>> {
        let sql = "SELECT run, first_frame, start, time, watch = 'live', is_bad FROM connections WHERE id = ?1";
        let lifetime = self.0.prepare_cached(sql)?.query_one([id], |row| {
            let (start, end) = (Time::from_seconds(row.get(2)?), Time::from_seconds(row.get(3)?));
            Ok(Lifetime {
                id,
                run: row.get(0)?,
                first_frame: row.get(1)?,
                start,
                end,
                is_live: row.get(4)?,
                is_bad: row.get(5)?,
            })
        });
        Ok(lifetime.optional()?)
    }

    pub fn finding(&self, id: u64) -> Result<Option<StoredFinding>> {
        let mut select = self.0.prepare_cached("SELECT time, json FROM findings WHERE id = ?1")?;
        Ok(select.query_one([id], |row| Ok(StoredFinding { time: row.get(0)?, finding: row.get(1)? })).optional()?)
    }

    pub fn findings_of(&self, connection: u64) -> Result<Vec<u64>> {
        let mut select = self.0.prepare("SELECT finding FROM touches WHERE connection = ?1")?;
        Ok(select.query_map([connection], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Over as much of the span as anything was recorded in.
    pub fn series(&self, from: f64, to: f64) -> Result<StoredSeries> {
        let [minute, hour] = WIDTHS;
        let bound = |end: &str| {
            let sql =
                format!("SELECT coalesce({end}(start), 0) FROM series WHERE width = ?1 AND start > ?2 AND start <= ?3");
            self.0.query_one(&sql, (minute, from - minute as f64, to), |row| row.get::<_, u64>(0))
        };
        let (first, last) = (bound("min")?, bound("max")?);
        let width = if last.saturating_sub(first) / STEPS < hour / 2 { minute } else { hour };
        let time = |seconds: u64| Time(seconds.saturating_mul(NANOS_PER_SECOND));
        let axis = Axis::new(time(first), time(last + minute), STEPS, time(width).0);
        let (mut cells, mut players, mut drops) =
            (vec![Cell::default(); axis.steps], vec![0; axis.steps], vec![0; axis.steps]);
        let mut select = self.0.prepare("SELECT * FROM series WHERE width = ?1 AND start BETWEEN ?2 AND ?3")?;
        let mut rows = select.query((width, first - first % width, last))?;
        while let Some(row) = rows.next()? {
            let numbers = (1..12).map(|column| row.get(column)).collect::<Result<Vec<u64>, _>>()?;
            let [start, peak, dropped, cell @ ..] = <[u64; 11]>::try_from(numbers).expect("eleven were read");
            let Some(place) = axis.place(time(start)) else { continue };
            cells[place] += &Cell::from(cell);
            players[place] = peak.max(players[place]);
            drops[place] += dropped;
        }
        Ok(StoredSeries { series: Series::new(axis, &cells), players, drops })
    }
}
