//! One connection as pcapng, with its verdict as comments on the frames that prove it.
//!
//! A verdict can rest on other connections, as a frozen host's does. So the file is replayed before it is sent, and
//! gets the server's nearest connections until it gives the same verdict.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::sync::Arc;

use anyhow::Result;
use axum::body::Body;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{AppendHeaders, IntoResponse, Response};
use dropscope_protocol::report::{ConnectionReport, Event};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::io::ReaderStream;

use super::{Answer, Refusal, Spooled, end_of};
use crate::input::capture::{self, Writer, ending};
use crate::input::{Input, Sink};
use crate::pipeline::Analysis;
use crate::storage::session::{KeptReport, Session, frames};
use crate::web::captures::RequestedSession;

/// Of other connections.
const MOST_PACKETS_ADDED: u64 = 1_000_000;
const OTHERS_HEADER: &str = "dropscope-other-connections";
const REPLAY_HEADER: &str = "dropscope-replays-as";

#[derive(Deserialize, JsonSchema)]
pub(super) struct Scope {
    /// Leaves out other connections, even where the verdict rests on them.
    #[serde(default)]
    alone: bool,
}

pub(super) struct Download {
    file: File,
    player: Option<String>,
    /// The connections that it holds besides the one asked for.
    others: usize,
    /// Set where its replay gives another verdict.
    replays_as: Option<String>,
}

pub(super) async fn pcapng(
    RequestedSession(session): RequestedSession,
    id: Result<Path<u64>, PathRejection>,
    scope: Result<Query<Scope>, QueryRejection>,
) -> Answer<Response> {
    let (Path(id), Query(Scope { alone })) = (id?, scope?);
    Ok(tokio::task::spawn_blocking(move || Download::of(&session, id, alone)).await??.named(id))
}

impl Download {
    pub fn of(session: &Session, id: u64, is_alone: bool) -> Answer<Self> {
        let own = Spooled::of(session, id)?.report;
        let others = if is_alone { Vec::new() } else { nearest(session, &own) };
        Self::smallest(session, &own, &others).map_err(Refusal::internal)
    }

    pub fn named(self, id: u64) -> Response {
        // Only letters and digits of a name from the wire go into a header and a file's name.
        let player = String::from_iter(self.player.unwrap_or_default().chars().filter(char::is_ascii_alphanumeric));
        let dash = if player.is_empty() { "" } else { "-" };
        let name = format!("attachment; filename=\"{player}{dash}connection-{id}.pcapng\"");
        let headers = [(CONTENT_TYPE, "application/x-pcapng".into()), (CONTENT_DISPOSITION, name)];
        let replay =
            self.replays_as.map(|text| (REPLAY_HEADER, utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string()));
        let notes = AppendHeaders([(OTHERS_HEADER, self.others.to_string())].into_iter().chain(replay));
        (headers, notes, Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(self.file)))).into_response()
    }

    fn smallest(session: &Session, own: &ConnectionReport, others: &[Arc<ConnectionReport>]) -> Result<Self> {
        let counts =
            std::iter::successors(Some(0), |&count| (count < others.len()).then(|| (count * 4).clamp(1, others.len())));
        let mut best = None::<(usize, Option<ConnectionReport>)>;
        let has_cause =
            |again: &Option<ConnectionReport>| again.as_ref().is_some_and(|it| it.end.cause == own.end.cause);
        for count in counts {
            let mut file = write(session, own, &others[..count], None)?;
            let again = replay(session, own, &mut file)?;
            if again.as_ref().is_some_and(|again| ending(again) == ending(own)) {
                return Ok(Self { file, player: own.player.clone(), others: count, replays_as: None });
            }
            if best.as_ref().is_none_or(|(_, best)| has_cause(&again) && !has_cause(best)) {
                best = Some((count, again));
            }
        }
        let (count, again) = best.unwrap_or_default();
        let replays_as = again.as_ref().map_or("no connection of its own".into(), ending);
        let warning = format!("dropscope: the verdict depends on more than this file, which replays as {replays_as}");
        Ok(Self {
            file: write(session, own, &others[..count], Some(warning))?,
            player: own.player.clone(),
            others: count,
            replays_as: Some(replays_as),
        })
    }
}

/// The server's other connections: those that ended nearest in time first, of those that were open at its end.
fn nearest(session: &Session, own: &ConnectionReport) -> Vec<Arc<ConnectionReport>> {
    let all = Vec::from_iter(session.contents.read().connections.values().map(|one| one.kept_report()));
    let is_neighbour = |other: &ConnectionReport| {
        other.server == own.server && other.id != own.id && other.same_as.is_some() == own.same_as.is_some()
    };
    let end = end_of(own);
    let distance = |other: &ConnectionReport| {
        [(other.start - end).max(end - end_of(other)).max(0.0), (end_of(other) - end).abs()].map(|it| (it * 1e3) as u64)
    };
    let measure = |kept: KeptReport| {
        let other = kept.read();
        is_neighbour(&other).then(|| (distance(&other), other.to_server.packets + other.to_client.packets, kept))
    };
    let mut others = Vec::from_iter(all.into_iter().filter_map(measure));
    others.sort_by_key(|&(distance, ..)| distance);
    let mut total = 0;
    let fitting = others.iter().take_while(|(_, packets, _)| {
        total += packets;
        total <= MOST_PACKETS_ADDED
    });
    fitting.map(|(.., kept)| kept.read()).collect()
}

fn write(
    session: &Session,
    own: &ConnectionReport,
    others: &[Arc<ConnectionReport>],
    warning: Option<String>,
) -> Result<File> {
    let mut wanted = Vec::new();
    for id in others.iter().map(|other| other.id).chain([own.id]) {
        wanted.extend(Spooled::of(session, id).iter().flat_map(Spooled::packets).map(|packet| packet.at.frame));
    }
    wanted.sort_unstable();
    let contents = session.contents.read();
    let findings = contents.findings.values().map(Box::as_ref).filter(|finding| finding.connections.contains(&own.id));
    let (chunks, mut comments) = (contents.frames.track.chunks(), capture::comments([own], findings));
    comments.entry(own.first_frame).or_default().extend(warning);
    let (faults, end) = (contents.faults.clone(), contents.now.max(contents.frames.last_time));
    drop(contents);
    let mut marks = faults.marks().into_iter().peekable();
    let mut writer = Writer::new(BufWriter::new(tempfile::tempfile()?))?;
    frames::read(&chunks, &wanted, |frame, input| {
        while let Some(mark) =
            marks.next_if(|mark| matches!(input, Input::Frame { frame, .. } if mark.time <= frame.time))
        {
            writer.write(&Input::Fault(mark), &[])?;
        }
        writer.write(&input, comments.get(&frame).map_or(&[], Vec::as_slice))
    })?;
    // The frames left out still prove that time passed, which a timeout's verdict needs.
    writer.write(&Input::Tick(end), &[])?;
    let mut file = writer.finish()?.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// What a replay of the file says of this connection.
fn replay(session: &Session, own: &ConnectionReport, file: &mut File) -> Result<Option<ConnectionReport>> {
    let mut options = session.options.clone();
    options.forgets_nothing = false;
    let mut search = SameConnection { own, found: None };
    let mut analysis = Analysis::new(options, vec![&mut search]);
    // A file with no packet left in it is no error here.
    let warnings = capture::read_stream("the download", &mut *file, |input| analysis.handle(input)).unwrap_or_default();
    analysis.finish(warnings)?;
    file.rewind()?;
    Ok(search.found)
}

struct SameConnection<'a> {
    own: &'a ConnectionReport,
    found: Option<ConnectionReport>,
}

impl Sink for SameConnection<'_> {
    fn handle_event(&mut self, event: &Event) -> Result<()> {
        /// A file keeps times to the nanosecond, and a report to less.
        const ROUNDING: f64 = 1e-5;
        if let Event::Connection(report) | Event::Figures(report) = event
            && report.client == self.own.client
            && (report.start - self.own.start).abs() < ROUNDING
        {
            self.found = Some(ConnectionReport::clone(report));
        }
        Ok(())
    }
}
