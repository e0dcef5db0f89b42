//! The closing report: the incidents, every connection's last verdict, by first packet, and every finding, the gravest first.
//!
//! Entries go to a temporary file as they become final, so that memory does not follow their number.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, bail};
use dropscope_protocol::incidents::{Incident, Incidents, Root};
use dropscope_protocol::report::{CaptureReport, Cause, ConnectionReport, Event, Finding, Severity};
use dropscope_protocol::words::count;
use foldhash::HashMap;
use serde::Serialize;

use super::report_entries::{Entries, Place};
use super::text;
use crate::input::{Needs, Sink};
use crate::system::health;

/// The version of the JSON report.
const FORMAT: u32 = 1;
/// Findings are revised often, so this many wait in memory before they go to the file.
const UNSTORED_FINDINGS: usize = 20_000;
/// Few entries take more bytes.
const ENTRY_ROOM: usize = 4096;
/// The first part of an entry's key.
const CONNECTION: u64 = 0;
const FINDING: u64 = 1;
/// The last part of a connection's key, in text.
const ORDINARY: u64 = 1;
/// More connections with nothing wrong than this would bury the others.
const ORDINARY_LISTED: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    /// With every ordinary connection, however many.
    WholeText,
    Json,
    /// Only the totals are wanted.
    Totals,
}

pub struct FinalReport {
    form: Form,
    /// Whether a report that lacks entries is still written, since the packets cannot be read again.
    is_live: bool,
    entries: Entries,
    incidents: Incidents,
    /// The connections that the engine still knows.
    unfinished: HashMap<u64, Unfinished>,
    unstored_findings: BTreeMap<u64, Box<Finding>>,
    /// Of the findings that can still be revised.
    severities: BTreeMap<u64, Severity>,
    closed_findings: usize,
    causes: Vec<(Cause, u64)>,
    /// Of the verdicts and findings that are final.
    worst: Option<Severity>,
}

#[derive(Serialize)]
struct ListedIncident<'a> {
    #[serde(flatten)]
    incident: &'a Incident,
    connections: Vec<u64>,
    findings: Vec<u64>,
}

struct Unfinished {
    cause: Cause,
    severity: Option<Severity>,
    /// False for a second capture's entry of the same connection.
    is_counted: bool,
    /// `None` where it is not listed.
    report: Option<Box<ConnectionReport>>,
}

impl Sink for FinalReport {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        self.incidents.handle_event(event);
        match event {
            Event::Connection(report) | Event::Figures(report) => {
                let (id, cause, severity) = (report.id, report.end.cause, report.end.severity);
                let is_counted = report.same_as.is_none();
                let is_listed = self.form == Form::Json || (self.form != Form::Totals && is_counted);
                let report = is_listed.then(|| report.clone());
                self.unfinished.insert(id, Unfinished { cause, severity, is_counted, report });
            }
            Event::Finding(finding) => self.handle_finding(finding)?,
            Event::Forgotten(id) => self.handle_forgotten(*id)?,
        }
        self.check_is_whole()
    }

    fn handle_idle(&mut self, _: &CaptureReport) -> Result<()> {
        if self.is_live {
            self.entries.spill_if_due();
            let sentence = |cause| format!("The report is paused: {cause}. It may lack verdicts and findings.");
            health::set("The report", self.entries.failure().map(sentence));
        }
        Ok(())
    }
}

impl FinalReport {
    pub fn new(form: Form) -> Self {
        Self {
            form,
            is_live: false,
            entries: Entries::new(std::env::temp_dir()),
            incidents: Incidents::default(),
            unfinished: HashMap::default(),
            unstored_findings: BTreeMap::new(),
            severities: BTreeMap::new(),
            closed_findings: 0,
            causes: Vec::new(),
            worst: None,
        }
    }

    /// One for which a failing temporary file is a warning, and no error.
    pub fn live(form: Form) -> Self {
        Self { is_live: true, ..Self::new(form) }
    }

    pub fn worst(&self) -> Option<Severity> {
        self.severities.values().copied().max().max(self.worst)
    }

    pub fn incidents(&self) -> &Incidents {
        &self.incidents
    }

    /// Such as "3 connections (2 quit, 1 timeout) and 1 finding in 431 packets."
    pub fn totals(&self, capture: &CaptureReport) -> String {
        let causes: Vec<String> = self.causes.iter().map(|(cause, number)| format!("{number} {cause}")).collect();
        format!(
            "{}{} and {} in {}{}.",
            count(self.causes.iter().map(|(_, number)| number).sum::<u64>(), "connection"),
            if causes.is_empty() { String::new() } else { format!(" ({})", causes.join(", ")) },
            count(self.closed_findings + self.severities.len(), "finding"),
            count(capture.packets, "packet"),
            if capture.foreign == 0 { String::new() } else { format!(", {} of them other traffic", capture.foreign) },
        )
    }

    pub fn write(&mut self, capture: &CaptureReport, out: &mut impl Write) -> Result<()> {
        self.store_findings()?;
        self.check_is_whole()?;
        let (mut connections, mut findings): (Vec<_>, Vec<_>) =
            self.entries.places()?.into_iter().partition(|place| place.key[0] == CONNECTION);
        connections.sort_by_key(|&Place { key: [_, first_frame, rank], .. }| (rank, first_frame));
        // A finding's last revision counts.
        findings.reverse();
        findings.sort_by_key(|&Place { key: [_, id, _], .. }| id);
        findings.dedup_by_key(|&mut Place { key: [_, id, _], .. }| id);
        findings.sort_by_key(|&Place { key: [_, _, severity], .. }| std::cmp::Reverse(severity));

        if self.form == Form::Json {
            let (mut capture, lost) = (capture.clone(), self.entries.lost);
            let lack =
                || format!("the report lacks up to {lost} verdicts and findings, since its temporary file failed");
            capture.warnings.extend((lost > 0).then(lack).into_iter().chain(self.incidents.warning()));
            write!(out, "{{\"format\":{FORMAT},\"capture\":{},\"incidents\":", serde_json::to_string(&capture)?)?;
            self.write_incidents(out)?;
            write!(out, ",\"connections\":[")?;
            self.entries.copy(&connections, b",", out)?;
            write!(out, "],\"findings\":[")?;
            self.entries.copy(&findings, b",", out)?;
            writeln!(out, "]}}")?;
        } else {
            self.write_incidents(out)?;
            let ordinary = connections.iter().filter(|place| place.key[2] == ORDINARY).count();
            let left_out = if self.form == Form::Text && ordinary > ORDINARY_LISTED { ordinary } else { 0 };
            self.entries.copy(&connections[..connections.len() - left_out], b"", out)?;
            self.entries.copy(&findings, b"", out)?;
            if left_out > 0 {
                writeln!(out, "{left_out} connections that quit or are still open are not listed. --all lists them.")?;
            }
            text::logs(out, &capture.logs)?;
            writeln!(out, "{}", self.totals(capture))?;
        }
        Ok(out.flush()?)
    }

    fn write_incidents(&self, out: &mut impl Write) -> Result<()> {
        let all = self.incidents.all();
        let listed = all.iter().map(|incident| ListedIncident {
            incident,
            connections: self.incidents.connections(&incident.id),
            findings: self.incidents.findings(&incident.id),
        });
        if self.form == Form::Json {
            write!(out, "{}", serde_json::to_string(&Vec::from_iter(listed))?)?;
        } else if !all.is_empty() {
            let warning = self.incidents.warning().map(|warning| format!(" ({warning})")).unwrap_or_default();
            writeln!(out, "{}{warning}:\n", count(all.len(), "incident"))?;
            listed.into_iter().try_for_each(|one| text::incident(out, one.incident, &one.connections))?;
            writeln!(out)?;
        }
        Ok(())
    }

    fn check_is_whole(&self) -> Result<()> {
        if self.entries.lost > 0 && !self.is_live {
            bail!("cannot keep the report: {}", self.entries.failure().unwrap_or_default());
        }
        Ok(())
    }

    fn handle_forgotten(&mut self, id: u64) -> Result<()> {
        let Some(Unfinished { cause, severity, is_counted, report }) = self.unfinished.remove(&id) else {
            return Ok(());
        };
        self.worst = self.worst.max(severity);
        match self.causes.iter_mut().find(|(known, _)| *known == cause) {
            _ if !is_counted => {}
            Some((_, number)) => *number += 1,
            None => self.causes.push((cause, 1)),
        }
        let Some(report) = report else { return Ok(()) };
        let mut entry = Vec::with_capacity(ENTRY_ROOM);
        match self.form {
            Form::Json => serde_json::to_writer(&mut entry, &report)?,
            _ => text::connection(&mut entry, &report)?,
        }
        let is_ordinary = self.form != Form::Json && Root::of_ending(&report).is_none();
        self.entries.push([CONNECTION, report.first_frame, if is_ordinary { ORDINARY } else { 0 }], &entry);
        Ok(())
    }

    fn handle_finding(&mut self, finding: &Finding) -> Result<()> {
        self.severities.insert(finding.id, finding.severity);
        if self.severities.len() > Finding::MOST_REVISED {
            self.worst = self.worst.max(self.severities.pop_first().map(|(_, severity)| severity));
            self.closed_findings += 1;
        }
        if self.form != Form::Totals {
            self.unstored_findings.insert(finding.id, Box::new(finding.clone()));
        }
        if self.unstored_findings.len() >= UNSTORED_FINDINGS { self.store_findings() } else { Ok(()) }
    }

    fn store_findings(&mut self) -> Result<()> {
        for (id, finding) in std::mem::take(&mut self.unstored_findings) {
            let mut entry = Vec::with_capacity(ENTRY_ROOM);
            match self.form {
                Form::Json => serde_json::to_writer(&mut entry, &finding)?,
                _ => text::finding(&mut entry, &finding)?,
            }
            self.entries.push([FINDING, id, finding.severity as u64], &entry);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn finding(id: u64, severity: Severity, summary: &str) -> Event {
        Event::Finding(Box::new(Finding {
            id,
            revision: 1,
            rule: "bad-link",
            severity,
            client: None,
            message: None,
            count: 1,
            summary: summary.into(),
            details: Vec::new(),
            advice: String::new(),
            frames: Vec::new(),
            connections: Vec::new(),
        }))
    }

    fn written(report: &mut FinalReport) -> Result<Value> {
        let mut out = Vec::new();
        report.write(&CaptureReport::default(), &mut out)?;
        Ok(serde_json::from_slice(&out)?)
    }

    #[test]
    fn findings_leave_memory_and_are_still_counted() {
        let (mut report, all) = (FinalReport::new(Form::Totals), Finding::MOST_REVISED as u64 + 500);
        report.handle_event(&finding(1, Severity::Error, "")).unwrap();
        (2..=all).for_each(|id| report.handle_event(&finding(id, Severity::Note, "")).unwrap());
        assert_eq!((report.unstored_findings.len(), report.severities.len()), (0, Finding::MOST_REVISED));
        assert_eq!(report.worst(), Some(Severity::Error));
        assert!(report.totals(&CaptureReport::default()).contains(&count(all, "finding")));
    }

    #[test]
    fn a_finding_that_is_revised_after_it_was_stored_is_written_once() {
        let (mut report, all) = (FinalReport::new(Form::Json), UNSTORED_FINDINGS as u64 + 10);
        (1..=all).for_each(|id| report.handle_event(&finding(id, Severity::Note, "first")).unwrap());
        report.handle_event(&finding(7, Severity::Error, "revised")).unwrap();
        assert_eq!(report.unstored_findings.len(), 11);

        let document = written(&mut report).unwrap();
        let ids = document["findings"].as_array().unwrap().iter().map(|finding| finding["id"].as_u64().unwrap());
        assert!(ids.eq([7].into_iter().chain(1..7).chain(8..=all)));
        assert_eq!(document["findings"][0]["summary"], "revised");
    }

    #[test]
    fn a_failing_temporary_file_is_a_warning_when_live_and_otherwise_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let fill = |report| {
            let mut report = FinalReport { entries: Entries::new(folder.path().join("absent")), ..report };
            (1..=10).for_each(|id| report.handle_event(&finding(id, Severity::Note, &"x".repeat(1 << 20))).unwrap());
            report
        };
        let error = written(&mut fill(FinalReport::new(Form::Json))).unwrap_err().to_string();
        assert!(error.contains("the folder for temporary files"), "{error}");

        let mut live = fill(FinalReport::live(Form::Json));
        let document = written(&mut live).unwrap();
        assert_eq!(document["findings"].as_array().unwrap().len(), 8);
        assert!(document["capture"]["warnings"][0].as_str().unwrap().starts_with("the report lacks up to 2 "));
        live.handle_idle(&CaptureReport::default()).unwrap();
        assert!(health::problems().iter().any(|problem| problem.starts_with("The report is paused")));
    }
}
