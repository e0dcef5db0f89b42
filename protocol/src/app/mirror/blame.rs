//! Verdicts for a goodbye that the transport cannot explain (`Core/NetworkServer.cs`, `NetworkClient.cs`).

use super::builtin::Builtin;
use super::history::{Catalogue, Kind};
use super::session::Session;
use super::suspects::{self, Suspect};
use crate::diagnosis::Scene;
use crate::report::{Cause, Confidence, Verdict};
use crate::side::Side;
use crate::time::secs;
use crate::transport::{Goodbye, Handshake};
use crate::words::{count, list, span};

/// A client that has said more than this was past any login, even in a game that never gets ready.
const LOGIN_MESSAGES: u32 = 3;

pub(super) struct Inquiry<'a> {
    pub session: &'a Session,
    pub catalogue: &'a Catalogue,
    pub scene: &'a Scene<'a>,
    pub goodbye: &'a Goodbye,
}

impl Inquiry<'_> {
    pub fn explain(&self, quit: Verdict) -> Verdict {
        let suspects = suspects::before_goodbye(self.session, self.catalogue, self.scene);
        // A server that stops says goodbye whatever it was reading, unless all that it dropped sent the same.
        let is_kick =
            |suspect: &&Suspect<'_>| suspect.is_blamed() && (!self.scene.server_stopped() || suspect.other_closes > 0);
        self.malformed_batch()
            .or_else(|| self.login(&suspects))
            .or_else(|| suspects.first().filter(is_kick).map(|suspect| self.fatal_message(suspect)))
            .or_else(|| self.hosts_own_client(&quit))
            .unwrap_or_else(|| match suspects.first().filter(|_| !self.scene.server_stopped()) {
                Some(suspect) if !suspect.reaction.acknowledged => self.coincidence(suspect, quit),
                _ => quit,
            })
    }

    pub fn name(&self, kind: Kind) -> String {
        match (kind.is_call, kind.from) {
            (true, Side::Client) => format!("Command 0x{:04X}", kind.id),
            (true, Side::Server) => format!("Rpc 0x{:04X}", kind.id),
            (false, from) => Builtin::with_id(kind.id as u16, self.session.eras_of(from))
                .map_or_else(|| format!("0x{:04X}", kind.id), |(builtin, _)| builtin.name().into()),
        }
    }

    /// The name as it reads in a sentence. Mirror's logs give ids in decimal.
    fn mention(&self, kind: Kind) -> String {
        match self.name(kind) {
            id if id.starts_with("0x") => format!("message {id} (id {})", kind.id),
            name => name,
        }
    }

    fn verdict(&self, cause: Cause, confidence: Confidence, summary: String) -> Verdict {
        let Goodbye { by, at, .. } = *self.goodbye;
        Verdict::new(cause, Some(by), confidence, summary).cite(at, format!("the {by} said goodbye"))
    }

    /// A verdict that opens with the message and the goodbye's delay.
    fn accusing(&self, suspect: &Suspect<'_>, cause: Cause, confidence: Confidence) -> Verdict {
        let Suspect { kind, seen, reaction, .. } = suspect;
        let (by, what) = (self.goodbye.by, self.mention(*kind));
        let summary = format!("The {by} hung up {} after {what}, just as it read it.", span(reaction.delay));
        self.verdict(cause, confidence, summary)
            .blame(self.name(*kind))
            .cite(seen.last.at, format!("the {} sent {what}, with {}", kind.from, count(seen.length, "byte")))
    }

    fn malformed_batch(&self) -> Option<Verdict> {
        let sender = self.goodbye.by.other();
        let arrival = self.session.malformed[sender]?;
        self.scene.record.reaction_to(sender, arrival)?;
        let summary = format!("The {sender} sent a batch that Mirror cannot split into messages.");
        let verdict = self.verdict(Cause::ProtocolError, Confidence::Likely, summary);
        Some(verdict.cite(arrival.at, "the malformed batch").also([Cause::PayloadMismatch]).advise(
            "Check that both sides have the same Mirror release and the same transport wrappers, such as encryption.",
        ))
    }

    /// Endings before the server has let the client in.
    fn login(&self, suspects: &[Suspect<'_>]) -> Option<Verdict> {
        let joining = &self.session.joining;
        let saw_start = self.scene.record.handshake != Handshake::Unseen;
        if !saw_start || joining.is_admitted || self.scene.server_stopped() {
            return None;
        }
        let is_game_message = |kind: Kind| {
            !kind.is_call && Builtin::with_id(kind.id as u16, self.session.eras_of(Side::Client)).is_none()
        };
        if self.goodbye.by == Side::Server && joining.reply.is_none() {
            let login = self.catalogue.usual_opening.or(joining.opening).filter(|&kind| is_game_message(kind));
            let early = suspects.iter().filter(|suspect| login.is_some_and(|login| suspect.kind != login));
            if let Some(early) = early.min_by_key(|suspect| suspect.seen.serial) {
                return Some(self.unauthenticated(early));
            }
        }
        let is_login = joining.opening.is_none_or(is_game_message);
        if joining.is_ready || !is_login || joining.client_messages > LOGIN_MESSAGES {
            return None;
        }
        let answers_reply = suspects.iter().any(|suspect| joining.reply.is_some_and(|(kind, _)| kind == suspect.kind));
        (self.goodbye.by == Side::Server || (joining.opening.is_some() && answers_reply))
            .then(|| self.refused(suspects.first().filter(|suspect| !suspect.reaction.acknowledged)))
    }

    fn unauthenticated(&self, early: &Suspect<'_>) -> Verdict {
        self.accusing(early, Cause::Unauthenticated, Confidence::Likely)
            .and("No login had been answered yet, and until one is, Mirror drops a client for any other message.")
            .and("A handler that threw would look the same.")
            .also([Cause::HandlerException, Cause::Refused])
            .advise(
                "Send nothing but the login until OnClientConnect has run, or register this message with \
                 requireAuthentication: false.",
            )
    }

    fn refused(&self, just_read: Option<&Suspect<'_>>) -> Verdict {
        let (joining, by) = (&self.session.joining, self.goodbye.by);
        let summary = match (joining.opening, joining.reply) {
            (None, _) => "The server hung up on a client that had sent no login and was not ready.".into(),
            (Some(login), None) => format!("The server hung up without answering the login, {}.", self.mention(login)),
            (Some(login), Some((reply, _))) => format!(
                "The server answered the login, {}, with {}. The client never got ready, and the {by} hung up.",
                self.mention(login),
                self.mention(reply)
            ),
        };
        let login = joining.opening.and_then(|login| self.session.history.kinds.get(&login));
        let verdict = self
            .verdict(Cause::Refused, Confidence::Likely, summary)
            .cite(login.map(|seen| seen.last.at), "the client's login")
            .cite(joining.reply.map(|(_, arrival)| arrival.at), "the server's answer")
            .advise("Look at what the server's NetworkAuthenticator or OnServerConnect decided for this player.");
        match just_read {
            None => {
                verdict.and("The game may also have closed the connection for a reason of its own.").also([Cause::Quit])
            }
            Some(suspect) => verdict
                .and(format!("It may also have failed to read or handle {}.", self.mention(suspect.kind)))
                .also([Cause::PayloadMismatch, Cause::UnknownMessage, Cause::HandlerException]),
        }
    }

    /// Without the source, only lengths tell a message that does not fit from one whose handler throws.
    fn fatal_message(&self, suspect: &Suspect<'_>) -> Verdict {
        use Cause::{HandlerException, PayloadMismatch, Quit, UnknownMessage};
        let Suspect { kind, seen, known, other_closes, .. } = *suspect;
        let (others, has_all_lengths) = known.lengths.without(&seen.lengths);
        let size = count(seen.length, "byte");
        let where_else = if kind.from == Side::Client { "from other clients" } else { "to other clients" };
        let survived_alike = known.lengths.count(seen.length) as usize > other_closes + 1;
        let (cause, confidence, comparison) = if seen.lengths.count(seen.length) > 1 {
            let text = format!("It had {size}, as earlier ones had that did no harm, so its handler probably threw.");
            (HandlerException, Confidence::Likely, text)
        } else if survived_alike {
            let text = format!("It had {size}, as the same id has {where_else}, so its handler probably threw.");
            (HandlerException, Confidence::Likely, text)
        } else if !others.is_empty() && !others.contains(&seen.length) && has_all_lengths && seen.lengths.total == 1 {
            let confidence = if others.len() == 1 { Confidence::Likely } else { Confidence::Possible };
            let text = format!(
                "It had {size}, where the same id has {} {where_else}: the builds probably disagree on its fields.",
                list(&others, "or")
            );
            (PayloadMismatch, confidence, text)
        } else if known.lengths.total as usize > other_closes + 1 {
            let text = format!("It had {size}. Its length varies, so that says nothing of its shape.");
            (HandlerException, Confidence::Possible, text)
        } else {
            let text = format!("It had {size}, and nobody in this capture has survived that id, to compare it with.");
            (HandlerException, Confidence::Possible, text)
        };
        // An unknown function id is only logged, and an id that was survived has a handler.
        let may_be_unknown = !kind.is_call && seen.lengths.total == 1 && (kind.from == Side::Server || !survived_alike);
        let confidence = if suspect.reaction.acknowledged { Confidence::Possible } else { confidence };
        let by = self.goodbye.by;
        self.accusing(suspect, cause, confidence)
            .and(comparison)
            .and(repeats(other_closes))
            .and(format!(
                "A handler that throws, a shape that differs{} and a deliberate disconnect all look alike here.",
                if may_be_unknown { ", a missing handler" } else { "" }
            ))
            .also([HandlerException, PayloadMismatch].into_iter().chain(may_be_unknown.then_some(UnknownMessage)))
            .also([Quit])
            .advise(format!(
                "The {by}'s log has the reason: search it for \"caused an Exception\" and \"Unknown message id\"."
            ))
    }

    /// A call that throws in a host's own client drops no packet, but the game then stops its server.
    fn hosts_own_client(&self, quit: &Verdict) -> Option<Verdict> {
        let (kind, seen) = suspects::before_shutdown(self.session, self.scene)?;
        let (name, delay) = (self.mention(kind), self.goodbye.at.since(seen.last.at));
        let times: Vec<_> = self.catalogue.of(seen).shutdowns.0.iter().map(|&(_, time)| time).collect();
        let near = |time: &&crate::time::Time| {
            time.since(self.goodbye.at.time).max(self.goodbye.at.time.since(**time)) < secs(120)
        };
        let mut laps: Vec<_> = times.iter().filter(near).collect();
        laps.dedup_by(|later, earlier| later.since(**earlier) < secs(1));
        let evidence = format!("the server sent {name}");
        if laps.len() < 2 {
            let doubt = format!(
                "{name} left {} before; if it threw in the host's own client, that would look the same.",
                span(delay)
            );
            return (delay < secs(1))
                .then(|| quit.clone().and(doubt).also([Cause::HandlerException]).cite(seen.last.at, evidence));
        }
        let summary = format!(
            "The server said goodbye to everyone {} after it sent {name}, and has done so {} times. The call \
             probably throws in the host's own client, which has no packets, and the game then restarts the host. \
             A game that ends each match this way looks the same.",
            span(delay),
            laps.len()
        );
        let verdict = self.verdict(Cause::HandlerException, Confidence::Likely, summary);
        Some(verdict.blame(self.name(kind)).also([Cause::Quit]).cite(seen.last.at, evidence).advise(
            "Search the host's log for \"caused an Exception\". Guard that call's body, and do not replay it on recovery.",
        ))
    }

    fn coincidence(&self, suspect: &Suspect<'_>, quit: Verdict) -> Verdict {
        let (name, earlier) = (self.mention(suspect.kind), suspect.seen.lengths.total - 1);
        quit.and(format!(
            "It was just reading {name}, but had survived {earlier} of those; a handler that threw would look the same."
        ))
        .also([Cause::HandlerException])
        .cite(suspect.seen.last.at, format!("the {} sent {name}", suspect.kind.from))
    }
}

fn repeats(other_closes: usize) -> String {
    match other_closes {
        0 => String::new(),
        closes => format!("It also came just before the end of {}.", count(closes, "other connection")),
    }
}
