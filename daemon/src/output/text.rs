//! Incidents, verdicts and findings for a terminal.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use chrono::{DateTime, Local};
use dropscope_protocol::incidents::{BuildSpan, Confidences, Incident};
use dropscope_protocol::logs::LogRelation;
use dropscope_protocol::report::{Cause, ConnectionReport, Finding, Severity, Subcause};
use dropscope_protocol::words::{count, span};

pub use crate::system::terminal::{ERROR, WARNING, inert};

pub const FINE: Style = AnsiColor::Green.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
const NOTE: Style = AnsiColor::Cyan.on_default();
const IDS_LISTED: usize = 12;
const WIDEST: usize = 110;

/// The time of day, where the user is.
pub fn clock(seconds: f64) -> impl std::fmt::Display {
    let time = DateTime::from_timestamp_micros((seconds * 1e6).round() as i64).unwrap_or_default();
    time.with_timezone(&Local).format("%H:%M:%S%.3f")
}

/// Such as "timeout, 2 certain and 1 likely".
pub fn incident_kind(Incident { kind, confidence, endings, .. }: &Incident) -> String {
    let Confidences { certain, likely, possible } = *confidence;
    let given = [(certain, "certain"), (likely, "likely"), (possible, "possible")].into_iter().filter(|it| it.0 > 0);
    let words = given.map(|(number, word)| if number == *endings { word.into() } else { format!("{number} {word}") });
    Vec::from_iter([kind.clone()].into_iter().chain(words)).join(", ")
}

/// Who and what; how sure and when; and where to look.
pub fn incident(out: &mut impl Write, incident: &Incident, connections: &[u64]) -> io::Result<()> {
    let style = style_of(Some(incident.severity));
    writeln!(out, "{style}{}{style:#}", inert(&incident.summary))?;
    let when = incident.first.zip(incident.last).map(|(first, last)| match first == last {
        true => format!("at {}", clock(first)),
        false => format!("{} to {}", clock(first), clock(last)),
    });
    let more = (incident.connection_count as usize).saturating_sub(IDS_LISTED);
    let ids = connections.iter().take(IDS_LISTED).map(|id| format!("#{id}"));
    let ids = Vec::from_iter(ids.chain((more > 0).then(|| format!("and {more} more")))).join(" ");
    let what = [format!("{}, {}", incident.severity, incident_kind(incident)), when.unwrap_or_default()];
    for facts in [&what[..], &[format!("incident {}", incident.id), ids, incident_builds(incident)]] {
        let facts = Vec::from_iter(facts.iter().map(String::as_str).filter(|fact| !fact.is_empty()));
        paragraph(out, FAINT, "", &facts.join("   "))?;
    }
    Ok(())
}

/// Such as "server v1.4, client v1.3 and v1.4". Empty without any source.
pub fn incident_builds(incident: &Incident) -> String {
    let side = |(side, spans): (&str, &Vec<BuildSpan>)| {
        let labels = Vec::from_iter(spans.iter().map(|span| span.label.as_str()));
        (!labels.is_empty()).then(|| format!("{side} {}", labels.join(" and ")))
    };
    let sides = [("server", &incident.server_builds), ("client", &incident.client_builds)];
    Vec::from_iter(sides.into_iter().filter_map(side)).join(", ")
}

/// Such as "#2 Ana 192.0.2.7:4000 → 192.0.2.1:7777".
pub fn parties(ConnectionReport { id, player, client, server, .. }: &ConnectionReport) -> String {
    let name = player.as_ref().map(|name| format!("{} ", inert(name))).unwrap_or_default();
    format!("#{id} {name}{client} → {server}")
}

pub fn connection(out: &mut impl Write, report: &ConnectionReport) -> io::Result<()> {
    let ConnectionReport { stack, outcome, end, .. } = report;
    let severity = end.severity.or((end.subcause == Some(Subcause::Kick)).then_some(Severity::Warning));
    let (style, ended) = (style_of(severity), clock(report.start + report.duration_s));
    let when = if end.cause == Cause::Open { String::new() } else { format!(", at {ended}") };
    writeln!(out, "{STRONG}{}{STRONG:#}   {stack}   {style}{outcome}{style:#}{when}", parties(report))?;
    paragraph(out, style, &format!("{} ({}): ", end.cause, end.confidence), &end.summary)?;
    details(out, &end.details)?;
    if severity.is_some() {
        for evidence in &end.evidence {
            let frame = format!("frame {}", evidence.frame);
            writeln!(out, "    {FAINT}{}  {frame:<12}{FAINT:#} {}", clock(evidence.time), inert(&evidence.text))?;
        }
    }
    paragraph(out, STRONG, "What to do: ", &end.advice)?;
    paragraph(out, FAINT, "Builds: ", &builds(report))?;
    paragraph(out, FAINT, "Both ends: ", &both_ends(report))?;
    paragraph(out, FAINT, "Link: ", &link(report))?;
    writeln!(out)
}

pub fn finding(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    let Finding { rule, severity, .. } = finding;
    let style = style_of(Some(*severity));
    let subject: Vec<&str> = finding.client.iter().chain(&finding.message).map(String::as_str).collect();
    let times = if finding.count > 1 { format!("   ×{}", finding.count) } else { String::new() };
    writeln!(out, "{style}{severity}: {rule}{style:#}   {}{times}", inert(&subject.join("   ")))?;
    paragraph(out, Style::new(), "", &finding.summary)?;
    details(out, &finding.details)?;
    paragraph(out, STRONG, "What to do: ", &finding.advice)?;
    let frames: Vec<String> = finding.frames.iter().map(u64::to_string).collect();
    paragraph(out, FAINT, "Frames: ", &frames.join(", "))?;
    writeln!(out)
}

/// What has become of each log that was given beside a capture.
pub fn logs(out: &mut impl Write, logs: &[LogRelation]) -> io::Result<()> {
    for log in logs {
        let style = if log.belongs == Some(false) { WARNING } else { FAINT };
        writeln!(out, "{style}{}{style:#}", inert(&log.summary))?;
    }
    if logs.is_empty() { Ok(()) } else { writeln!(out) }
}

pub(super) fn style_of(severity: Option<Severity>) -> Style {
    match severity {
        Some(Severity::Error) => ERROR,
        Some(Severity::Warning) => WARNING,
        Some(Severity::Note) => NOTE,
        None => FINE,
    }
}

/// Writes nothing for an empty text.
pub(super) fn paragraph(out: &mut impl Write, style: Style, label: &str, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let first_indent = format!("  {style}{label}{style:#}");
    let options = textwrap::Options::new(textwrap::termwidth().clamp(40, WIDEST))
        .initial_indent(&first_indent)
        .subsequent_indent("  ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    writeln!(out, "{}", textwrap::fill(&inert(text), options))
}

pub(super) fn details(out: &mut impl Write, lines: &[String]) -> io::Result<()> {
    lines.iter().try_for_each(|line| writeln!(out, "    {}", inert(line)))
}

/// Empty with one capture.
fn both_ends(report: &ConnectionReport) -> String {
    let Some(both) = &report.both_ends else { return String::new() };
    let (offset, way) = (both.clock_offset_s.abs(), if both.clock_offset_s < 0.0 { "behind" } else { "ahead" });
    let clock = if offset < 0.001 { "the clocks agree".into() } else { format!("that clock is {offset:.3} s {way}") };
    format!("in its own capture the client is {}, and {clock}", both.client_address)
}

/// Empty without any source.
fn builds(report: &ConnectionReport) -> String {
    let other = "a build that was not given";
    match [&report.to_client, &report.to_server].map(|way| way.build.as_deref()) {
        [None, None] => String::new(),
        [Some(server), Some(client)] if server == client => format!("what both sides sent matches {server}"),
        [server, client] => {
            format!("the server's messages match {}, the client's {}", server.unwrap_or(other), client.unwrap_or(other))
        }
    }
}

/// Both directions together. Each round trip runs from the point of capture, so the two add up to the whole.
fn link(report: &ConnectionReport) -> String {
    let (up, down) = (&report.to_server, &report.to_client);
    let millis = |values: [Option<f64>; 2]| {
        values.into_iter().flatten().reduce(|a, b| a + b).map(|sum| span(Duration::from_secs_f64(sum / 1e3)))
    };
    let round_trip = millis([up, down].map(|way| way.round_trip_ms.as_ref().map(|spread| spread.p50)));
    let silence = Duration::from_secs_f64(up.longest_silence_s.max(down.longest_silence_s));
    let segments = up.segments + down.segments;
    let parts = [
        Some(count(up.packets + down.packets, "packet")),
        round_trip.map(|time| format!("round trip {time}")),
        millis([up.jitter_ms, down.jitter_ms]).map(|time| format!("jitter {time}")),
        (segments > 0).then(|| format!("{} of {segments} lost", up.lost + down.lost)),
        (segments > 0).then(|| format!("{} resent", up.resends + down.resends)),
        Some(format!("longest silence {}", span(silence))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
