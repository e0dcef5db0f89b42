//! Verdicts and findings, as they happen.

use std::io::Write;

use anyhow::Result;
use dropscope_protocol::Side;
use dropscope_protocol::report::{CaptureReport, Cause, ConnectionReport, Event, Finding, Severity};
use foldhash::HashMap;

use crate::input::Sink;
use crate::output::LiveEvent;
use crate::output::text::{self, FAINT};

type VerdictKey = (Cause, Option<Side>, Option<String>);

/// JSON gets every revision. A person gets one only where the gist has changed.
pub struct Printer<W> {
    out: W,
    is_json: bool,
    verdicts: HashMap<u64, VerdictKey>,
    /// The severity and count at which each finding was last shown.
    findings: HashMap<u64, (Severity, u64)>,
}

impl<W: Write> Printer<W> {
    pub fn new(out: W, is_json: bool) -> Self {
        Self { out, is_json, verdicts: HashMap::default(), findings: HashMap::default() }
    }

    fn connection(&mut self, report: &ConnectionReport) -> Result<()> {
        let ConnectionReport { id, client, server, stack, end, .. } = report;
        let key = (end.cause, end.by, end.message.clone());
        match self.verdicts.insert(*id, key.clone()) {
            Some(earlier) if earlier == key => {}
            None if end.cause == Cause::Open => {
                let time = text::clock(report.start);
                writeln!(self.out, "{FAINT}#{id} {client} → {server}   {stack}   seen at {time}{FAINT:#}")?;
            }
            earlier => {
                if earlier.is_some_and(|(cause, ..)| cause != Cause::Open) {
                    writeln!(self.out, "{FAINT}Revised:{FAINT:#}")?;
                }
                text::connection(&mut self.out, report)?;
            }
        }
        Ok(())
    }

    /// Again when it gets worse, or its count has grown tenfold.
    fn finding(&mut self, finding: &Finding) -> Result<()> {
        let shown = self.findings.get(&finding.id);
        if shown.is_none_or(|&(severity, count)| finding.severity > severity || finding.count >= count * 10) {
            self.findings.insert(finding.id, (finding.severity, finding.count));
            text::finding(&mut self.out, finding)?;
        }
        Ok(())
    }
}

impl<W: Write> Sink for Printer<W> {
    fn handle_event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Connection(_) | Event::Finding(_) if self.is_json => {
                serde_json::to_writer(&mut self.out, &LiveEvent::of(event))?;
                Ok(writeln!(self.out)?)
            }
            Event::Connection(report) => self.connection(report),
            Event::Finding(finding) => self.finding(finding),
            Event::Forgotten(id) => {
                self.verdicts.remove(id);
                Ok(())
            }
            Event::Figures(_) => Ok(()),
        }
    }

    fn handle_idle(&mut self, _: &CaptureReport) -> Result<()> {
        Ok(self.out.flush()?)
    }
}
