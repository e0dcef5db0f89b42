//! Verdicts for a disconnect before the server has let the client in.

use super::Ending;
use crate::app::mirror::plan::{Carrier, SERVER};
use crate::base::side::Side;
use crate::diagnosis::blame::{Entry, Form, Kind, Suspect};
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Handshake;

/// A client that has said more than this was past any login, even in a game that never gets ready.
const LOGIN_MESSAGES: u32 = 3;

impl Ending<'_> {
    /// A message that came before any login was answered. Mirror checks that before it reads the message.
    pub fn too_early(&self) -> Option<Verdict> {
        let login_state = &self.session.login_state;
        if !self.is_joining() || self.disconnect.by != Side::Server || login_state.reply.is_some() {
            return None;
        }
        let login = self.server.usual_opening.or(login_state.opening).filter(|&kind| self.is_game_message(kind));
        let is_early = |kind| match self.plan.is_given(Side::Server, SERVER) {
            true => self.has_login() && self.needs_authentication(kind) == Some(true),
            false => login.is_some_and(|login| kind != login),
        };
        let early = self
            .session
            .suspects
            .iter()
            .filter(|suspect| is_early(suspect.message.kind))
            .min_by_key(|suspect| suspect.message.serial)?;
        let earlier_conflict =
            self.session.comparison.fatal.map(|fatal| self.session.comparison.conflicts[fatal].first.at);
        earlier_conflict
            .is_none_or(|conflict| early.message.arrival.at <= conflict)
            .then(|| self.unauthenticated(early))
    }

    /// A client, too, reads nothing but the login's answer until it has accepted that.
    pub fn too_early_for_client(&self) -> Option<Verdict> {
        let login_state = &self.session.login_state;
        let (first, _) = login_state.reply.filter(|_| self.is_joining() && !login_state.is_ready)?;
        let early = self.session.suspects.iter().find(|suspect| suspect.message.kind == first)?;
        let handler = self.payloads.reception(first)?.form.handler(Side::Client)?;
        (handler.needs_authentication && self.has_login()).then(|| {
            self.before_authentication(early)
                .and("Its handler needs authentication, and the server had not answered the login yet.")
                .and("Also possible: its handler threw an exception.")
                .also([Cause::HandlerException, Cause::Refused])
                .advise("Send it only after the login's answer, or register it with requireAuthentication: false.")
        })
    }

    pub fn refused_login(&self) -> Option<Verdict> {
        let login_state = &self.session.login_state;
        let is_login = login_state.opening.is_none_or(|kind| self.is_game_message(kind));
        if !self.is_joining() || login_state.is_ready || !is_login || login_state.client_messages > LOGIN_MESSAGES {
            return None;
        }
        let answers_reply = self
            .session
            .suspects
            .iter()
            .any(|suspect| login_state.reply.is_some_and(|(kind, _)| kind == suspect.message.kind));
        (self.disconnect.by == Side::Server || (login_state.opening.is_some() && answers_reply))
            .then(|| self.refused(self.session.suspects.iter().find(|suspect| !suspect.reaction.acknowledged)))
    }

    fn is_joining(&self) -> bool {
        let saw_start = self.observed.record.handshake != Handshake::Unseen;
        saw_start && !self.session.login_state.is_admitted() && !self.observed.server_stopped()
    }

    fn is_game_message(&self, kind: Kind) -> bool {
        kind.form == Form::Message && self.payloads.builtin(kind).is_none()
    }

    /// Without an authenticator, Mirror accepts every client at once.
    fn has_login(&self) -> bool {
        let own = self.plan.subjects.iter().filter(|subject| subject.carrier == Carrier::Message && !subject.is_stock);
        let mut handlers = own.filter_map(|subject| subject.forms[SERVER].as_ref()?.handler(Side::Server));
        let openings = self.server.usual_opening.into_iter().chain(self.session.login_state.opening);
        handlers.any(|handler| !handler.needs_authentication)
            || openings.into_iter().any(|kind| self.needs_authentication(kind) == Some(false))
    }

    /// `None` where the server's source has no handler for it.
    fn needs_authentication(&self, kind: Kind) -> Option<bool> {
        if !self.is_game_message(kind) {
            return Some(true);
        }
        let (subject, _) = self.plan.find(false, kind.id, self.session.eras_of(Side::Client))?;
        Some(self.plan.form(subject, SERVER)?.handler(Side::Server)?.needs_authentication)
    }

    fn answer(&self) -> Option<&Entry> {
        let (kind, _) = self.session.login_state.reply?;
        let suspect = self.session.suspects.iter().map(|it| &it.message).find(|message| message.kind == kind);
        suspect.or_else(|| self.session.history.last(kind))
    }

    fn before_authentication(&self, early: &Suspect) -> Verdict {
        let summary =
            format!("{} got {} before authentication.", self.who(), self.payloads.mention(early.message.kind));
        self.blaming(early, Cause::Unauthenticated, Confidence::Likely, summary)
    }

    fn unauthenticated(&self, early: &Suspect) -> Verdict {
        self.before_authentication(early)
            .and("No login had been answered yet, and until one is, Mirror drops a client for any other message.")
            .and("Also possible: its handler threw an exception.")
            .also([Cause::HandlerException, Cause::Refused])
            .advise(
                "Send nothing but the login until OnClientConnect has run, or register this message with \
                 requireAuthentication: false.",
            )
    }

    fn refused(&self, just_read: Option<&Suspect>) -> Verdict {
        let (login_state, by) = (&self.session.login_state, self.disconnect.by);
        let summary = match (login_state.opening, login_state.reply) {
            (None, _) => "The server disconnected a client that had sent no login and was not ready.".into(),
            (Some(login), None) => {
                format!("The server disconnected without answering the login, {}.", self.payloads.mention(login))
            }
            (Some(login), Some((reply, _))) => format!(
                "The server answered the login, {}, with {}. The client never got ready, and the {by} disconnected.",
                self.payloads.mention(login),
                self.payloads.mention(reply)
            ),
        };
        let suspects = self.session.suspects.iter().map(|suspect| &suspect.message);
        let login = login_state.opening.and_then(|login| {
            self.session.history.last(login).or_else(|| suspects.clone().find(|it| it.kind == login))
        });
        let values = self.answer().and_then(|answer| self.session.values(answer, self.plan));
        let verdict = Verdict {
            details: Vec::from_iter(values.map(|values| format!("answer  {values}"))),
            notice: self.answer().map(|answer| self.notice(answer)),
            ..self.verdict(Cause::Refused, Confidence::Likely, summary)
        }
        .cite(login.map(|login| login.arrival.at), "the client's login")
        .cite(login_state.reply.map(|(_, arrival)| arrival.at), "the server's answer")
        .advise("Look at what the server's NetworkAuthenticator or OnServerConnect decided for this player.");
        match just_read {
            None => {
                verdict.and("The game may also have closed the connection for a reason of its own.").also([Cause::Quit])
            }
            Some(suspect) => verdict
                .and(format!(
                    "It may also have failed to read or handle {}.",
                    self.payloads.mention(suspect.message.kind)
                ))
                .also([Cause::PayloadMismatch, Cause::UnknownMessage, Cause::HandlerException]),
        }
    }
}
