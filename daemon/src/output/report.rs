//! The closing report: every connection's last verdict, by first packet, and every finding.
//!
//! A connection is written out as soon as the engine forgets it, so that memory does not follow their number.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use dropscope_protocol::report::{CaptureReport, Cause, ConnectionReport, Event, Finding, Severity};
use dropscope_protocol::words::count;
use foldhash::HashMap;
use tempfile::SpooledTempFile;

use super::text;
use crate::input::{Needs, Sink};

/// The version of the JSON report.
const FORMAT: u32 = 1;
const KEPT_IN_MEMORY: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    Json,
    /// Only the totals are wanted.
    Totals,
}

pub struct FinalReport {
    form: Form,
    unfinished: HashMap<u64, Box<ConnectionReport>>,
    written: SpooledTempFile,
    /// By first frame.
    places: Vec<(u64, Range<u64>)>,
    findings: BTreeMap<u64, Box<Finding>>,
    causes: Vec<(Cause, u64)>,
    worst_verdict: Option<Severity>,
}

impl Sink for FinalReport {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Connection(report) | Event::Figures(report) => _ = self.unfinished.insert(report.id, report.clone()),
            Event::Finding(finding) => _ = self.findings.insert(finding.id, finding.clone()),
            Event::Forgotten(id) => {
                if let Some(report) = self.unfinished.remove(id) {
                    self.enter(&report).context("cannot keep the report in the folder for temporary files")?;
                }
            }
        }
        Ok(())
    }
}

impl FinalReport {
    pub fn new(form: Form) -> Self {
        Self {
            form,
            unfinished: HashMap::default(),
            written: SpooledTempFile::new(KEPT_IN_MEMORY),
            places: Vec::new(),
            findings: BTreeMap::new(),
            causes: Vec::new(),
            worst_verdict: None,
        }
    }

    pub fn worst(&self) -> Option<Severity> {
        self.findings.values().map(|finding| finding.severity).max().max(self.worst_verdict)
    }

    /// Such as "3 connections (2 quit, 1 timeout) and 1 finding in 431 packets."
    pub fn totals(&self, capture: &CaptureReport) -> String {
        let causes: Vec<String> = self.causes.iter().map(|(cause, number)| format!("{number} {cause}")).collect();
        format!(
            "{}{} and {} in {}{}.",
            count(self.causes.iter().map(|(_, number)| number).sum::<u64>(), "connection"),
            if causes.is_empty() { String::new() } else { format!(" ({})", causes.join(", ")) },
            count(self.findings.len(), "finding"),
            count(capture.packets, "packet"),
            if capture.foreign == 0 { String::new() } else { format!(", {} of them foreign", capture.foreign) },
        )
    }

    pub fn write(&mut self, capture: &CaptureReport, out: &mut impl Write) -> Result<()> {
        self.places.sort_by_key(|(first_frame, _)| *first_frame);
        let mut findings: Vec<&Finding> = self.findings.values().map(Box::as_ref).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let is_json = self.form == Form::Json;
        if is_json {
            write!(out, "{{\"format\":{FORMAT},\"capture\":{},\"connections\":[", serde_json::to_string(capture)?)?;
        }
        for (index, (_, place)) in self.places.iter().enumerate() {
            if is_json && index > 0 {
                out.write_all(b",")?;
            }
            self.written.seek(SeekFrom::Start(place.start))?;
            io::copy(&mut Read::by_ref(&mut self.written).take(place.end - place.start), out)?;
        }
        if is_json {
            writeln!(out, "],\"findings\":{}}}", serde_json::to_string(&findings)?)?;
        } else {
            findings.iter().try_for_each(|finding| text::finding(out, finding))?;
            writeln!(out, "{}", self.totals(capture))?;
        }
        Ok(out.flush()?)
    }

    fn enter(&mut self, report: &ConnectionReport) -> Result<()> {
        self.worst_verdict = self.worst_verdict.max(report.end.severity);
        match self.causes.iter_mut().find(|(cause, _)| *cause == report.end.cause) {
            Some((_, number)) => *number += 1,
            None => self.causes.push((report.end.cause, 1)),
        }
        let mut entry = Vec::new();
        match self.form {
            Form::Text => text::connection(&mut entry, report)?,
            Form::Json => serde_json::to_writer(&mut entry, report)?,
            Form::Totals => return Ok(()),
        }
        let start = self.places.last().map_or(0, |(_, place)| place.end);
        self.written.write_all(&entry)?;
        self.places.push((report.first_frame, start..start + entry.len() as u64));
        Ok(())
    }
}
