//! What a log says, for a terminal.

use std::io::{self, Write};

use dropscope_protocol::logs::{LogLine, LogReport};

use super::text::{FAINT, STRONG, details, inert, paragraph, style_of};

const IDS_SHOWN: usize = 6;

pub fn write(out: &mut impl Write, report: &LogReport) -> io::Result<()> {
    let writer = report.writer.map(|writer| format!("   a {writer}'s log")).unwrap_or_default();
    let heading = format!("{STRONG}{}{STRONG:#}{writer}   {}", inert(&report.name), report.libraries.join(", "));
    writeln!(out, "{}\n", heading.trim_end())?;
    entries(out, report)?;
    writeln!(out, "{}", inert(&report.summary))
}

/// The drops, and then the findings.
pub fn entries(out: &mut impl Write, report: &LogReport) -> io::Result<()> {
    for drop in &report.drops {
        let end = &drop.end;
        let mut ids: Vec<String> = drop.connection_ids.iter().take(IDS_SHOWN).map(i32::to_string).collect();
        ids.extend((drop.connection_ids.len() > IDS_SHOWN).then(|| "…".into()));
        let ids = if ids.is_empty() { String::new() } else { format!("   connection {}", ids.join(", ")) };
        writeln!(out, "{STRONG}Line {}{STRONG:#}{ids}{}", drop.lines[0].line, repeats(drop.count, drop.last_line))?;
        paragraph(out, style_of(end.severity), &format!("{} ({}): ", end.cause, end.confidence), &end.summary)?;
        evidence(out, &end.details, &drop.lines, &end.advice)?;
    }
    for entry in &report.findings {
        let (finding, style) = (&entry.finding, style_of(Some(entry.finding.severity)));
        let message = finding.message.as_ref().map(|name| format!("   {}", inert(name))).unwrap_or_default();
        writeln!(
            out,
            "{style}{}: {}{style:#}{message}{}",
            finding.severity,
            finding.rule,
            repeats(finding.count, entry.last_line)
        )?;
        paragraph(out, anstyle::Style::new(), "", &finding.summary)?;
        evidence(out, &finding.details, &entry.lines, &finding.advice)?;
    }
    Ok(())
}

fn repeats(count: u64, last_line: u64) -> String {
    if count > 1 { format!("   ×{count}, the last at line {last_line}") } else { String::new() }
}

fn evidence(out: &mut impl Write, fields: &[String], lines: &[LogLine], advice: &str) -> io::Result<()> {
    details(out, fields)?;
    for LogLine { line, text, .. } in lines {
        writeln!(out, "    {FAINT}line {line:<4}{FAINT:#} {}", inert(text))?;
    }
    paragraph(out, STRONG, "What to do: ", advice)?;
    writeln!(out)
}
