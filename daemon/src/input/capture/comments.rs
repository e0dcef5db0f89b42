//! Verdicts and findings as comments on the packets that prove them.

use dropscope_protocol::report::{ConnectionReport, Finding};
use foldhash::HashMap;

use crate::system::terminal::inert;

/// In characters; a pcapng option holds 65,535 bytes.
const LONGEST_COMMENT: usize = 4000;

/// By the frame's number in the whole capture, which each comment gives, since the verdicts' words use those.
pub fn comments<'a>(
    connections: impl IntoIterator<Item = &'a ConnectionReport>,
    findings: impl IntoIterator<Item = &'a Finding>,
) -> HashMap<u64, Vec<String>> {
    let mut comments = HashMap::<u64, Vec<String>>::default();
    let mut add = |frame: u64, text: &str| {
        let text: String = inert(text.trim_end()).chars().take(LONGEST_COMMENT).collect();
        comments.entry(frame).or_default().push(format!("dropscope: {text} [original frame {frame}]"));
    };
    for ConnectionReport { client, server, outcome, first_frame, end, .. } in connections {
        let verdict = format!("{} ({}): {} {}", end.cause, end.confidence, end.summary, end.advice);
        add(*first_frame, &format!("{client} → {server}, {outcome}. {verdict}"));
        end.evidence.iter().for_each(|evidence| add(evidence.frame, &format!("{}: {}", end.cause, evidence.text)));
    }
    for Finding { rule, severity, summary, frames, .. } in findings {
        frames.iter().for_each(|&frame| add(frame, &format!("{rule} ({severity}): {summary}")));
    }
    comments
}

/// What a replay of some of a capture's packets must say of a connection, to give the same verdict as the whole.
pub fn ending(ConnectionReport { end, .. }: &ConnectionReport) -> String {
    let by = end.by.map(|side| format!(" by the {side}")).unwrap_or_default();
    let message = end.message.as_ref().map(|message| format!(" on {message}")).unwrap_or_default();
    format!("{}{by}{message} ({})", end.cause, end.confidence)
}
