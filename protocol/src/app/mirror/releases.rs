//! A client and a server on different releases of Mirror.
//!
//! A receiver that hangs up at once has shown little of its own release. So the first of each built-in message is
//! kept with the releases that could not take it, and the goodbye is held against those.

use super::batch::ID_BYTES;
use super::blame::Inquiry;
use super::builtin::Builtin;
use super::decoder::{Decoder, Misread};
use super::era::{Era, Eras, Step};
use super::plan::Harm;
use super::session::Session;
use crate::reader::Reader;
use crate::report::{Cause, Confidence, Finding, Severity, Verdict};
use crate::side::{PerSide, Side};
use crate::transport::{Arrival, Handshake};
use crate::words::span;

const ADVICE: &str = "Build the client and the server with the same release of Mirror, and upgrade them together.";

#[derive(Default)]
pub(super) struct Introductions {
    /// A bit for each built-in message that a side has sent.
    sent: PerSide<u32>,
    firsts: Vec<Introduction>,
}

struct Introduction {
    builtin: Builtin,
    from: Side,
    arrival: Arrival,
    /// The releases that would hang up on it.
    fatal_to: Eras,
    /// Those of them that would not even know its id.
    unknown_to: Eras,
}

impl Introductions {
    #[inline]
    pub fn add(&mut self, builtin: Builtin, from: Side, arrival: Arrival, bytes: &[u8], has_sizes: bool) {
        let bit = 1 << builtin as u32;
        if self.sent[from] & bit == 0 {
            self.sent[from] |= bit;
            let those = |test: fn(Option<Harm>) -> bool| {
                let trial = |era: &Era| test(fatal_harm(bytes, from, has_sizes, era)).then_some(()).ok_or(());
                Eras::ANY.fit(trial).map_or(Eras::NONE, |((), eras)| eras)
            };
            let (fatal_to, unknown_to) = (those(|harm| harm.is_some()), those(|harm| harm == Some(Harm::Unknown)));
            self.firsts.push(Introduction { builtin, from, arrival, fatal_to, unknown_to });
        }
    }
}

/// Why a receiver on one release would hang up on a built-in message, if it would.
pub(super) fn fatal_harm(bytes: &[u8], from: Side, has_sizes: bool, era: &Era) -> Option<Harm> {
    let release = Eras::on_side_of(Step::Fnv, era.since(Step::Fnv));
    let builtin = Builtin::with_id(Reader::new(bytes).u16().ok()?, release).map(|(builtin, _)| builtin);
    let has_handler =
        |&builtin: &Builtin| (builtin, from) != (Builtin::Ping, Side::Server) || era.since(Step::ServerPings);
    let Some(builtin) = builtin.filter(has_handler).filter(|_| era.since(Step::Sizes) == has_sizes) else {
        return Some(Harm::Unknown);
    };
    let mut decoder = Decoder::new(Reader::new(bytes).after(ID_BYTES), era, None);
    match builtin.read(&mut decoder).and_then(|_| decoder.finish()).err()? {
        Misread::WrongEra => Some(Harm::Unknown),
        Misread::Leftover(_) => (!has_sizes && bytes.len() > ID_BYTES).then_some(Harm::Leftover),
        _ => Some(Harm::Throws),
    }
}

impl Inquiry<'_> {
    /// With `is_proven`, only where the receiver's own traffic rules out every release that could take the message.
    pub fn other_release(&self, is_proven: bool) -> Option<Verdict> {
        let (session, record, by) = (self.session, self.scene.record, self.goodbye.by);
        let (mut releases, mut culprits) = (session.eras[by], Vec::new());
        let slowest = record.slowest_reaction(by);
        for first in session.introductions.firsts.iter().filter(|first| first.from != by) {
            // So early, the only round trip measured is the handshake's, which a starting process makes too long
            // to say how soon an answer can come.
            if self.goodbye.at.since(first.arrival.at) <= slowest {
                culprits.push((first, releases.and(first.fatal_to)));
            }
            releases = releases.without(first.fatal_to);
        }
        // The message at which most of the possible releases stop.
        let (first, stopped) = culprits.into_iter().rev().max_by_key(|(_, stopped)| stopped.each().count())?;
        let is_lead = by == Side::Client && record.handshake != Handshake::Unseen;
        if stopped.is_empty() || if is_proven { !releases.is_empty() } else { !is_lead } {
            return None;
        }
        let (name, sender) = (first.builtin.name(), first.from);
        let (cause, failure) = match stopped.and(first.unknown_to) == stopped {
            true => (Cause::UnknownMessage, "has no handler for it"),
            false => (Cause::PayloadMismatch, "cannot read it"),
        };
        let delay = span(self.goodbye.at.since(first.arrival.at));
        let opening = format!("The {by} hung up {delay} after the {sender}'s first {name}.");
        let verdict = match is_proven {
            true => (self.verdict(cause, Confidence::Likely, opening))
                .and(format!("The two run different releases of Mirror, and the {by}'s {failure}.")),
            false => (self.verdict(cause, Confidence::Possible, opening))
                .and(format!("It may run {stopped}, which {failure}."))
                .and("It sent too little to tell, and a client that quit or threw just then would look the same.")
                .also([Cause::Quit, Cause::HandlerException]),
        };
        Some(
            Verdict { details: session.releases(), ..verdict }
                .also([Cause::UnknownMessage, Cause::PayloadMismatch])
                .blame(name)
                .cite(first.arrival.at, format!("the {sender} sent {name}"))
                .advise(ADVICE),
        )
    }
}

impl Session {
    pub fn release_finding(&self, end: Option<&Verdict>) -> Option<Finding> {
        let dropped = end.filter(|verdict| verdict.advice == ADVICE);
        if let Some(verdict) = dropped.filter(|verdict| verdict.cause == Cause::PayloadMismatch) {
            let severity = if verdict.confidence == Confidence::Possible { Severity::Warning } else { Severity::Error };
            let Verdict { summary, message, details, frames, .. } = verdict.clone();
            return Some(Finding {
                message,
                details,
                frames,
                ..Finding::new("shape-mismatch", severity, summary, ADVICE)
            });
        }
        let (client, server) = (self.eras[Side::Client], self.eras[Side::Server]);
        let loses_calls = client.agree_on(Step::FoldedFunctionHash).zip(server.agree_on(Step::FoldedFunctionHash));
        let effect = match loses_calls {
            Some((client, server)) if client != server => {
                "They give remote calls different ids, so every call is lost."
            }
            _ => "Some of what one writes, the other misreads.",
        };
        let summary = || format!("The client and the server run different releases of Mirror. {effect}");
        (client.and(server).is_empty()).then(|| Finding {
            details: self.releases(),
            ..Finding::new("release-mismatch", Severity::Error, summary(), ADVICE)
        })
    }

    fn releases(&self) -> Vec<String> {
        [Side::Server, Side::Client].map(|side| format!("{side}  {}", self.eras[side])).into()
    }
}
