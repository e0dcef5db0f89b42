//! The little of a report that the overview needs of every connection, so that it unpacks only those that it shows.

use std::hash::{BuildHasher, Hash};

use dropscope_protocol::Side;
use dropscope_protocol::report::{Cause, ConnectionReport, Severity, Subcause};
use foldhash::quality::FixedState;

pub struct Outline {
    pub id: u64,
    /// False for a second capture's entry of the same connection.
    pub is_listed: bool,
    /// In seconds since the Unix epoch.
    pub start: f64,
    /// Or when it was last seen.
    pub end: f64,
    pub cause: Cause,
    pub subcause: Option<Subcause>,
    pub by: Option<Side>,
    pub silent: Option<Side>,
    pub severity: Option<Severity>,
    pub message: Digest,
    pub details: Digest,
    pub client_build: Digest,
}

/// Stands for a text that is only compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(u64);

impl Digest {
    pub fn of(text: &impl Hash) -> Self {
        Self(FixedState::default().hash_one(text))
    }
}

/// When a connection ended, or was last seen.
pub fn end_of(report: &ConnectionReport) -> f64 {
    report.start + report.duration_s
}

impl Outline {
    pub(super) fn of(report: &ConnectionReport) -> Self {
        let end = &report.end;
        Self {
            id: report.id,
            is_listed: report.same_as.is_none(),
            start: report.start,
            end: end_of(report),
            cause: end.cause,
            subcause: end.subcause,
            by: end.by,
            silent: end.silent,
            severity: end.severity,
            message: Digest::of(&end.message),
            details: Digest::of(&end.details),
            client_build: Digest::of(&report.to_server.build),
        }
    }
}
