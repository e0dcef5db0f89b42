//! What a connection or a finding can be found by.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use dropscope_protocol::report::{ConnectionReport, Finding};

/// Both what is stored and what is sought pass through this.
pub(super) fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

pub(super) fn of_connection(report: &ConnectionReport) -> Vec<String> {
    let names = report.player.iter().flat_map(|name| name.split_whitespace().chain([name.as_str()]));
    let message = report.end.message.iter().flat_map(|message| of_message(message));
    collect(
        [&report.client, &report.server].into_iter().map(String::as_str).chain(names).chain(message),
        Some(&report.client),
    )
}

pub(super) fn of_finding(finding: &Finding) -> Vec<String> {
    let message = finding.message.iter().flat_map(|message| of_message(message));
    collect(message.chain(finding.client.as_deref()).chain([finding.rule]), finding.client.as_deref())
}

/// With and without its namespace and class.
fn of_message(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit(['.', '+']).take(1).chain([name])
}

/// Adds the client's address without its port.
fn collect<'a>(texts: impl Iterator<Item = &'a str>, client: Option<&str>) -> Vec<String> {
    let host = client.and_then(|client| client.parse::<SocketAddr>().ok()).map(|client| client.ip().to_string());
    Vec::from_iter(BTreeSet::from_iter(texts.map(plain).chain(host)))
}
