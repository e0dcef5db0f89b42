//! What the engine says, in the words of the JSON contract.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use ts_rs::TS;

use super::both_ends::BothEnds;
use super::log::LogRelation;
use crate::base::side::Side;
use crate::base::time::Moment;

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A connection began, or its verdict changed.
    Connection(Box<ConnectionReport>),
    /// Only a connection's figures changed.
    Figures(Box<ConnectionReport>),
    Finding(Box<Finding>),
    /// Nothing more will be said of this connection.
    Forgotten(u64),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, TS, JsonSchema)]
pub struct CaptureReport {
    pub packets: u64,
    /// Packets of a game's connection.
    pub decoded: u64,
    pub foreign: u64,
    /// Second sightings of a packet, on another interface.
    pub duplicates: u64,
    pub warnings: Vec<String>,
    /// The logs that were given beside it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[ts(optional, as = "Option<Vec<LogRelation>>")]
    pub logs: Vec<LogRelation>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, TS, JsonSchema)]
pub struct ConnectionReport {
    pub id: u64,
    /// Of two reports with one id, the higher revision holds.
    pub revision: u64,
    /// The earlier entry for this connection, where captures from two places hold it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub same_as: Option<u64>,
    /// Set on both entries of such a connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub both_ends: Option<BothEnds>,
    /// The player's name, where it is known.
    pub player: Option<String>,
    pub client: String,
    pub server: String,
    pub transport: &'static str,
    pub app: Option<&'static str>,
    /// The app layer and transport, as a person would write them.
    pub stack: String,
    pub first_frame: u64,
    /// Seconds since the Unix epoch.
    pub start: f64,
    pub duration_s: f64,
    /// How it ended, in a few words.
    pub outcome: String,
    pub end: Verdict,
    pub to_server: DirectionReport,
    pub to_client: DirectionReport,
    /// The objects that the client knows of, where the app layer has any.
    pub live_objects: Option<u64>,
    /// What else the app layer knows of this client, ready to show.
    pub facts: Vec<Fact>,
    /// The two ends of the flow to a relay that carries it.
    #[serde(skip)]
    #[ts(skip)]
    pub carrier: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
pub struct Fact {
    pub name: &'static str,
    pub value: String,
}

impl Fact {
    /// The name under which the player logged in.
    pub const USERNAME: &str = "username";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS, JsonSchema)]
pub struct DirectionReport {
    /// The library versions that the sender's traffic fits.
    pub sender: Option<String>,
    /// The label of the given source that the sender seems to run; null if its traffic fits none.
    pub build: Option<String>,
    pub packets: u64,
    pub bytes: u64,
    pub messages: u64,
    /// Reliable segments, each counted once.
    pub segments: u64,
    pub resends: u64,
    /// Segments whose first copy the network lost.
    pub lost: u64,
    /// Segments that arrived, but that the capture lacks.
    pub not_captured: u64,
    pub bytes_in_flight: u64,
    pub peak_bytes_in_flight: u64,
    /// From the point of capture to the receiver, and back.
    pub round_trip_ms: Option<Distribution>,
    pub jitter_ms: Option<f64>,
    /// The time between the sender's packets.
    pub silence_ms: Option<Distribution>,
    pub longest_silence_s: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, JsonSchema)]
pub struct Distribution {
    pub samples: u64,
    pub min: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS, JsonSchema)]
pub struct Verdict {
    pub cause: Cause,
    pub by: Option<Side>,
    pub confidence: Confidence,
    /// Null where nothing went wrong.
    pub severity: Option<Severity>,
    /// The message to blame.
    pub message: Option<String>,
    /// Other causes that fit the evidence.
    pub also: Vec<Cause>,
    pub silent: Option<Side>,
    /// The timeout, as measured.
    pub timeout_s: Option<f64>,
    /// The text that the protocol itself carried.
    pub reason: Option<String>,
    /// The proxy's own fault, where that caused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub fault: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub subcause: Option<Subcause>,
    /// What the game last told the player: the answer to a refused login, or the notice of a kick.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub notice: Option<String>,
    pub summary: String,
    /// Lines to show under the summary, in a fixed-width font.
    pub details: Vec<String>,
    pub advice: String,
    pub frames: Vec<u64>,
    /// What each of `frames` shows.
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, JsonSchema)]
pub struct Evidence {
    pub frame: u64,
    pub time: f64,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
pub struct Finding {
    pub id: u64,
    pub revision: u64,
    pub rule: &'static str,
    pub severity: Severity,
    /// Null where it concerns a whole server.
    pub client: Option<String>,
    pub message: Option<String>,
    pub count: u64,
    pub summary: String,
    pub details: Vec<String>,
    pub advice: String,
    pub frames: Vec<u64>,
    /// The ids of the connections that it touches.
    pub connections: Vec<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, TS, JsonSchema, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    #[default]
    Open,
    Quit,
    Timeout,
    PayloadMismatch,
    UnknownMessage,
    HandlerException,
    Unauthenticated,
    Refused,
    NoAnswer,
    DeadLink,
    Choked,
    Oversize,
    ProtocolError,
    Reset,
    AddressChange,
    MtuBlackHole,
    Unknown,
}

/// Tells apart the faults that share a cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Subcause {
    /// A `quit`: the server ended this connection on purpose, and went on.
    Kick,
    /// A `quit`: the server stopped.
    Shutdown,
    /// A `no-answer`: the port is closed, or the machine cannot be reached.
    Unreachable,
    /// A `no-answer` from a server that was serving others.
    Ignored,
    /// A `no-answer`: the link was up, and the server's game never decided on the login.
    Unapproved,
    /// A `refused`: the two builds' network settings differ.
    OtherConfig,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    #[default]
    /// A lead.
    Possible,
    /// Other causes are possible, and the summary names them.
    Likely,
    /// The wire proves it.
    Certain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Advice.
    Note,
    /// It is likely to cause a problem.
    Warning,
    /// Someone was dropped, or misread data.
    Error,
}

macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_in_json!(Cause, Confidence, Severity);

impl Verdict {
    pub(crate) fn new(cause: Cause, by: Option<Side>, confidence: Confidence, summary: impl Into<String>) -> Self {
        let severity = match cause {
            Cause::Open | Cause::Quit => None,
            Cause::Unknown => Some(Severity::Warning),
            _ => Some(Severity::Error),
        };
        Self {
            cause,
            by,
            confidence,
            severity,
            message: None,
            also: Vec::new(),
            silent: None,
            timeout_s: None,
            reason: None,
            fault: None,
            subcause: None,
            notice: None,
            summary: summary.into(),
            details: Vec::new(),
            advice: String::new(),
            frames: Vec::new(),
            evidence: Vec::new(),
        }
    }

    /// Adds a sentence to the summary.
    pub(crate) fn and(mut self, sentence: impl AsRef<str>) -> Self {
        if !sentence.as_ref().is_empty() {
            self.summary.push(' ');
            self.summary.push_str(sentence.as_ref());
        }
        self
    }

    pub(crate) fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice = advice.into();
        self
    }

    pub(crate) fn blame(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// Names other causes that fit. A verdict with rivals is not certain.
    pub(crate) fn also(mut self, rivals: impl IntoIterator<Item = Cause>) -> Self {
        for rival in rivals {
            if rival != self.cause && !self.also.contains(&rival) {
                self.also.push(rival);
                self.confidence = self.confidence.min(Confidence::Likely);
            }
        }
        self
    }

    /// Adds a frame to the evidence, which stays in the capture's order.
    pub(crate) fn cite(mut self, at: impl Into<Option<Moment>>, text: impl Into<String>) -> Self {
        if let Some(at) = at.into()
            && let Err(index) = self.frames.binary_search(&at.frame)
        {
            self.frames.insert(index, at.frame);
            self.evidence.insert(index, Evidence { frame: at.frame, time: at.time.seconds(), text: text.into() });
        }
        self
    }
}

impl Finding {
    /// The engine revises only its latest so many, so older ones need not be remembered.
    pub const MOST_REVISED: usize = crate::base::limits::FINDINGS;

    pub(crate) fn new(
        rule: impl Into<&'static str>,
        severity: Severity,
        summary: String,
        advice: impl Into<String>,
    ) -> Self {
        Self {
            id: 0,
            revision: 0,
            rule: rule.into(),
            severity,
            client: None,
            message: None,
            count: 1,
            summary,
            details: Vec::new(),
            advice: advice.into(),
            frames: Vec::new(),
            connections: Vec::new(),
        }
    }
}
