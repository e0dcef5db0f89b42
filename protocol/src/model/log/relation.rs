//! Whose log one is, and how it relates to a capture.

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

/// Who printed a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LogWriter {
    Client,
    Server,
    /// It ran both.
    Host,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct LogRelation {
    pub name: String,
    /// Null where no line tells.
    pub writer: Option<LogWriter>,
    /// Whether it is of the same run as the capture. Null where nothing in it can be checked.
    pub belongs: Option<bool>,
    /// The connections whose ends it explains.
    pub connections: Vec<u64>,
    pub summary: String,
}
