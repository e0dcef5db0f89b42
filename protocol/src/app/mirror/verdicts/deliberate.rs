//! A disconnect that the game's own code made on purpose.

use std::time::Duration;

use super::Ending;
use crate::base::side::Side;
use crate::base::time::secs;
use crate::base::words::span;
use crate::diagnosis::Candidate;
use crate::diagnosis::blame::{Entry, Form, Game, Suspect};
use crate::diagnosis::weights::blame::{ANNOUNCED, DISCONNECTS_ON_PURPOSE, HEAVIEST, MAY_BE_ANNOUNCED};
use crate::model::report::{Cause, Confidence, Subcause, Verdict};
use crate::transport::Handshake;

/// Code that sends a last message waits a moment before it disconnects, so that the message goes out.
const LONGEST_WAIT: Duration = secs(3);
const ON_PURPOSE: &str = "the game disconnected on purpose";

impl Ending<'_> {
    pub(super) fn deliberate(&self) -> Vec<Candidate> {
        self.session.suspects.iter().filter_map(|suspect| self.by_handler(suspect)).chain(self.announced()).collect()
    }

    /// `is_in_source` where the code that disconnects is known.
    fn on_purpose(&self, is_in_source: bool) -> Verdict {
        let summary = match self.disconnect.by {
            Side::Client => format!("{} left on purpose.", self.who()),
            Side::Server if self.observed.server_stopped() => "The server shut down.".into(),
            Side::Server if self.observed.player.is_some() => format!("{} was kicked by the server.", self.player()),
            Side::Server => "The server kicked the client.".into(),
        };
        let subcause = self.observed.kick_or_shutdown();
        let subcause = subcause.or((is_in_source && self.disconnect.by == Side::Server).then_some(Subcause::Kick));
        Verdict { summary, subcause, ..self.verdict(Cause::Quit, Confidence::Likely, String::new()) }
    }

    fn by_handler(&self, suspect: &Suspect) -> Option<Candidate> {
        // The source shows only that it can get there, which a value that it cannot handle would prevent.
        if suspect.reason.is_some() || !suspect.can_disconnect {
            return None;
        }
        let message = &suspect.message;
        let place = self.locate(self.payloads.effects(message.kind)?.disconnects.as_ref()?);
        let mention = self.payloads.mention(message.kind);
        let verdict = (self.on_purpose(true))
            .and(format!("The handler of {mention} can disconnect, at {place}, and had just run."))
            .cite(message.arrival.at, format!("the {} sent {mention}", message.kind.from));
        let weight = DISCONNECTS_ON_PURPOSE * suspect.if_fatal / (f64::from(suspect.survived.total) + 1.0).powi(2);
        Some(Candidate::new(weight.min(HEAVIEST), verdict, format!("the handler of {mention} disconnected on purpose")))
    }

    /// The leaving side's last rare message, such as the notice of a kick.
    fn announced(&self) -> Option<Candidate> {
        let (by, source) = (self.disconnect.by, self.payloads.source_of(self.disconnect.by));
        let rare = self.session.history.rare(by, self.observed.record.first, self.disconnect.at.time - LONGEST_WAIT);
        let recent = rare.filter(|it| self.payloads.is_the_games(it.kind));
        // A login's answer is sent before a refusal, and on success too.
        let record = self.observed.record;
        let is_answer = |message: &Entry| match self.session.login_state.admitted_at {
            Some(at) => message.arrival.at <= at && record.handshake != Handshake::Unseen,
            None => record.is_whole(),
        };
        let recent = recent.filter(|message| by == Side::Client || !is_answer(message));
        let place = |message: &Entry| source?.sender_disconnects(&self.payloads.name(message.kind));
        let (message, place) =
            recent.map(|it| (it, place(it))).max_by_key(|(it, place)| (place.is_some(), it.serial))?;
        let is_notice = by == Side::Server && source.is_none() && message.kind.form == Form::Message;
        let (weight, why) = match place {
            Some(place) => {
                (ANNOUNCED, format!("The code that sends it goes on to disconnect, at {}.", self.locate(place)))
            }
            None if is_notice => (MAY_BE_ANNOUNCED, "That may have been a notice to the player.".into()),
            None => return None,
        };
        let (mention, delay) =
            (self.payloads.mention(message.kind), span(self.disconnect.at.since(message.arrival.at)));
        let mut verdict =
            (self.on_purpose(place.is_some()).and(format!("The {by} sent {mention} {delay} before. {why}")))
                .cite(message.arrival.at, format!("the {by} sent {mention}"));
        verdict.details.extend(self.session.values(message, self.plan).map(|values| format!("values   {values}")));
        verdict.notice = (by == Side::Server).then(|| self.notice(message));
        Some(Candidate::new(weight, verdict, ON_PURPOSE))
    }
}
