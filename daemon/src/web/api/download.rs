//! One connection as pcapng, with its verdict as comments on the frames that prove it.

use std::io::{BufWriter, Seek};

use axum::body::Body;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use tokio_util::io::ReaderStream;

use super::{Answer, Refusal, Spooled};
use crate::input::Input;
use crate::input::capture::{self, Writer};
use crate::storage::session::{Session, frames};
use crate::web::captures::RequestedSession;

pub(super) async fn pcapng(
    RequestedSession(session): RequestedSession,
    id: Result<Path<u64>, PathRejection>,
) -> Answer<impl IntoResponse> {
    let Path(id) = id?;
    let kept = Spooled::of(&session, id)?;
    let file = tokio::task::spawn_blocking(move || write(&session, &kept)).await?.map_err(Refusal::internal)?;
    let name = format!("attachment; filename=\"connection-{id}.pcapng\"");
    let headers = [(CONTENT_TYPE, "application/x-pcapng".into()), (CONTENT_DISPOSITION, name)];
    Ok((headers, Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)))))
}

fn write(session: &Session, kept: &Spooled) -> anyhow::Result<std::fs::File> {
    let mut wanted: Vec<u64> = kept.packets().map(|packet| packet.at.frame).collect();
    wanted.sort_unstable();
    let contents = session.contents.read();
    let findings = contents.findings.values().filter(|finding| finding.connections.contains(&kept.report.id));
    let (chunks, comments) = (contents.frames.track.chunks(), capture::comments([&*kept.report], findings));
    let faults = contents.faults.clone();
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
    let mut file = writer.finish()?.into_inner()?;
    file.rewind()?;
    Ok(file)
}
