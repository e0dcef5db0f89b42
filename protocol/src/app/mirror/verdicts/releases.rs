//! A client and a server on different releases of Mirror.
//!
//! A receiver that disconnects at once has shown little of its own release. So the first of each built-in message is
//! kept with the releases that could not take it, and the disconnect is held against those.

use super::Ending;
use crate::app::mirror::MirrorFinding;
use crate::app::mirror::plan::Harm;
use crate::app::mirror::session::Session;
use crate::app::mirror::wire::batch::ID_BYTES;
use crate::app::mirror::wire::builtin::Builtin;
use crate::app::mirror::wire::decoder::{Decoder, Misread};
use crate::app::mirror::wire::era::{Era, Eras, WireChange};
use crate::base::reader::Reader;
use crate::base::side::{PerSide, Side};
use crate::base::words::span;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Cause, Confidence, Finding, Severity, Verdict};
use crate::transport::{Arrival, Handshake};

const ADVICE: &str = "Build the client and the server with the same release of Mirror, and upgrade them together.";

#[derive(Default)]
pub(crate) struct FirstBuiltins {
    /// A bit for each built-in message that a side has sent.
    sent: PerSide<u32>,
    firsts: Vec<FirstBuiltin>,
}

struct FirstBuiltin {
    builtin: Builtin,
    from: Side,
    arrival: Arrival,
    /// The releases that would disconnect on it.
    fatal_to: Eras,
    /// Those of them that would not even know its id.
    unknown_to: Eras,
}

impl FirstBuiltins {
    #[inline(always)]
    pub fn has(&self, builtin: Builtin, from: Side) -> bool {
        self.sent[from] & 1 << builtin as u32 != 0
    }

    pub fn add(&mut self, builtin: Builtin, from: Side, arrival: Arrival, bytes: &[u8], has_sizes: bool) {
        self.sent[from] |= 1 << builtin as u32;
        let (mut fatal_to, mut unknown_to) = (Eras::NONE, Eras::NONE);
        for (harm, eras) in Eras::ANY.trials(|era| fatal_harm(bytes, from, has_sizes, era)) {
            fatal_to = fatal_to.or(harm.map_or(Eras::NONE, |_| eras));
            unknown_to = unknown_to.or(if harm == Some(Harm::Unknown) { eras } else { Eras::NONE });
        }
        self.firsts.push(FirstBuiltin { builtin, from, arrival, fatal_to, unknown_to });
    }

    pub fn arrival(&self, builtin: Builtin) -> Option<Arrival> {
        self.firsts.iter().find(|first| first.builtin == builtin).map(|first| first.arrival)
    }
}

/// Why a receiver on one release would disconnect on a built-in message, if it would.
pub(crate) fn fatal_harm(bytes: &[u8], from: Side, has_sizes: bool, era: &Era) -> Option<Harm> {
    let release = Eras::on_side_of(WireChange::Fnv, era.since(WireChange::Fnv));
    let builtin = Builtin::with_id(Reader::new(bytes).u16().ok()?, release).map(|(builtin, _)| builtin);
    let has_handler =
        |&builtin: &Builtin| (builtin, from) != (Builtin::Ping, Side::Server) || era.since(WireChange::ServerPings);
    let Some(builtin) = builtin.filter(has_handler).filter(|_| era.since(WireChange::Sizes) == has_sizes) else {
        return Some(Harm::Unknown);
    };
    let mut decoder = Decoder::new(Reader::new(bytes).after(ID_BYTES), era, None);
    match builtin.read(&mut decoder).and_then(|_| decoder.finish()).err()? {
        Misread::WrongEra => Some(Harm::Unknown),
        Misread::Leftover(_) => (!has_sizes && bytes.len() > ID_BYTES).then_some(Harm::Leftover),
        _ => Some(Harm::Throws),
    }
}

impl Ending<'_> {
    /// With `is_proven`, only where the receiver's own traffic rules out every release that could take the message.
    pub fn other_release(&self, is_proven: bool) -> Option<Verdict> {
        let (session, record, by) = (self.session, self.observed.record, self.disconnect.by);
        let (mut releases, mut culprits) = (session.eras[by], Vec::new());
        let slowest = record.slowest_reaction(by);
        for first in session.first_builtins.firsts.iter().filter(|first| first.from != by) {
            // So early, the only round trip measured is the handshake's, which a starting process makes too long
            // to say how soon an answer can come.
            if self.disconnect.at.since(first.arrival.at) <= slowest {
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
        let delay = span(self.disconnect.at.since(first.arrival.at));
        let opening = format!("{} disconnected {delay} after the {sender}'s first {name}.", self.who());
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
                ..Finding::new(FindingKind::ShapeMismatch, severity, summary, ADVICE)
            });
        }
        let (client, server) = (self.eras[Side::Client], self.eras[Side::Server]);
        let loses_calls =
            client.agree_on(WireChange::FoldedFunctionHash).zip(server.agree_on(WireChange::FoldedFunctionHash));
        let effect = match loses_calls {
            Some((client, server)) if client != server => {
                "They give remote calls different ids, so every call is lost."
            }
            _ => "Some of what one writes, the other misreads.",
        };
        let summary = || format!("The client and the server run different releases of Mirror. {effect}");
        (client.and(server).is_empty()).then(|| Finding {
            details: self.releases(),
            ..Finding::new(MirrorFinding::ReleaseMismatch, Severity::Error, summary(), ADVICE)
        })
    }

    fn releases(&self) -> Vec<String> {
        [Side::Server, Side::Client].map(|side| format!("{side}  {}", self.eras[side])).into()
    }
}
