//! Server-sent events: each revision of a verdict or finding, and every second the state of the open captures.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::Sse;
use axum::response::sse::Event;
use futures_util::{Stream, stream};
use tokio::time::MissedTickBehavior;

use crate::output::LiveEvent;
use crate::web::captures::{Captures, RequestedSession};

const PULSE: Duration = Duration::from_secs(1);

pub(super) async fn stream(
    State(captures): State<Arc<Captures>>,
    RequestedSession(session): RequestedSession,
) -> Sse<impl Stream<Item = Result<Event, axum::Error>>> {
    let mut pulse = tokio::time::interval(PULSE);
    pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
    Sse::new(stream::unfold((captures, session.events.subscribe(), pulse), async |(captures, mut news, mut pulse)| {
        let event = tokio::select! {
            _ = pulse.tick() => Event::default().event("captures").retry(PULSE).json_data(captures.list()),
            news = news.recv() => match news {
                Ok(event) => Event::default().json_data(LiveEvent::of(&event)),
                Err(tokio::sync::broadcast::error::RecvError::Closed) => return None,
                Err(lag) => Ok(Event::default().event("missed").data(lag.to_string())),
            },
        };
        Some((event, (captures, news, pulse)))
    }))
}
