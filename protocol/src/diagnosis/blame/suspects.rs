//! Weighs the messages of the last frame. The weights are in [`crate::diagnosis::weights`].

use std::time::Duration;

use dropscope_schema::{Effects, How, Use};

use super::endings::{Agreement, Ending, Odds};
use super::history::{Entry, History, Lengths};
use super::objects::Absence;
use super::timing::LastFrame;
use super::{Game, Kind, Meaning, Number, Reason, ServerMemory};
use crate::base::ids::ConnectionId;
use crate::base::side::Side;
use crate::base::time::millis;
use crate::diagnosis::weights::blame::*;
use crate::transport::{Disconnect, Reaction, Record};

/// A plain integer is taken for an object's id only if that object went this shortly before.
const JUST_REMOVED: Duration = millis(1500);
/// Counts and choices are below this too, and so meet a removed object's id by chance.
const COMMON_NUMBERS: i64 = 16;

/// The likeliest message of one kind.
#[derive(Debug)]
pub(crate) struct Suspect {
    pub message: Entry,
    pub reaction: Reaction,
    /// Those of its kind that this connection had survived.
    pub own: Lengths,
    /// The same on all the server's connections.
    pub survived: Lengths,
    pub reason: Option<Reason>,
    /// Whether the source shows that its handler can.
    pub can_disconnect: bool,
    /// The weight that it would have if it were sure to be fatal.
    pub if_fatal: f64,
    odds: Odds,
}

impl History {
    /// The suspects, in the order of their reading; and the connections whose verdicts they may change.
    pub fn suspects(
        &mut self,
        connection: ConnectionId,
        record: &Record,
        game: &dyn Game,
        server: &mut ServerMemory,
    ) -> (Vec<Suspect>, Vec<ConnectionId>) {
        let Some(disconnect) = record.disconnect.as_deref() else { return Default::default() };
        server.has_holes |= !record.is_whole();
        let (frame, mut suspects) = (LastFrame::new(self, record, disconnect), Vec::<Suspect>::new());
        let mut tolerant = Vec::new();
        for message in std::mem::take(&mut self.recent) {
            let timing = frame.fit(&message);
            let is_tolerant = tolerant.contains(&message.kind);
            let evidence =
                Evidence { history: self, record, disconnect, game, server, window: frame.window, is_tolerant };
            if let Some(timing) = timing {
                let suspect = evidence.weigh(message.clone(), timing);
                match suspects.iter_mut().find(|known| known.message.kind == message.kind) {
                    // A fatal value repeats until the disconnect arrives, so of equals the first is kept.
                    Some(known) if suspect.odds.weight > known.odds.weight * CLEARLY_HEAVIER => *known = suspect,
                    Some(_) => {}
                    None => suspects.push(suspect),
                }
            }
            if timing.map_or(!frame.is_unread(&message), |(reaction, _)| reaction.acknowledged) {
                let can_be_suspect = message.kind.from != disconnect.by;
                tolerant.extend((can_be_suspect && evidence.names_removed_object(&message)).then_some(message.kind));
                self.count_survivor(message, game, server);
            }
        }
        (self.objects, self.next_survival) = Default::default();
        suspects.sort_by_key(|suspect| suspect.message.serial);
        suspects.shrink_to_fit();
        let reading = suspects.iter().filter(|it| !it.reaction.acknowledged);
        let reading = reading.map(|it| (it.message.kind, it.odds)).collect();
        (suspects, server.endings.add(Ending { connection, reading }, disconnect.by, disconnect.at.time))
    }
}

impl Suspect {
    /// The other connections that ended while reading the same kind, where that is more than chance.
    pub fn agreeing(&self, server: &ServerMemory) -> Option<usize> {
        self.agreement(server).filter(|it| it.factor > 1.0).map(|it| it.alike)
    }

    /// That its handler threw.
    pub fn weight(&self, server: &ServerMemory) -> f64 {
        (self.odds.weight * self.agreement(server).map_or(1.0, |it| it.factor)).min(HEAVIEST)
    }

    fn agreement(&self, server: &ServerMemory) -> Option<Agreement> {
        (!self.reaction.acknowledged).then(|| server.endings.agreement(self.message.kind, self.odds))
    }
}

/// All that one message is weighed against.
struct Evidence<'a> {
    history: &'a History,
    record: &'a Record,
    disconnect: &'a Disconnect,
    game: &'a dyn Game,
    server: &'a ServerMemory,
    window: Duration,
    /// Whether the receiver has just survived a message of this kind that named a missing object.
    is_tolerant: bool,
}

impl Evidence<'_> {
    fn weigh(&self, message: Entry, (reaction, fit): (Reaction, f64)) -> Suspect {
        let (kind, effects) = (message.kind, self.game.effects(message.kind));
        let own = self.history.survived.get(&kind).map(|it| it.lengths).unwrap_or_default();
        let survived = self.server.kinds.get(&kind).map(|it| it.lengths).unwrap_or_default();
        // Where the capture lacks part of a connection, its own count says too little.
        let is_counted = self.record.is_whole() && !self.server.is_full();
        let earlier = f64::from(if is_counted { own.total } else { survived.total + 1 });
        let age = self.disconnect.at.since(self.record.first).max(self.window);
        let chance = ((earlier + 1.0) * self.window.div_duration_f64(age)).min(1.0);
        let if_fatal = fit * MEAN_STAY.div_duration_f64(self.window);

        let by_others = match survived.total.saturating_sub(own.total) {
            0 => 1.0,
            others => SURVIVED_BY_OTHERS / f64::from(others).sqrt(),
        };
        let mut throws = (FIRST_THROWS * by_others / (earlier + 1.0).powi(2), None);
        let mut consider = |chance: f64, reason: Reason| {
            if chance > throws.0 {
                throws = (chance, Some(reason));
            }
        };
        if let Some(change) = self.change_before(&message) {
            consider(FIRST_THROWS * SURVIVED_BEFORE_CHANGE, Reason::FirstSince(change));
        }
        self.game.numbers(&message, &mut |number| {
            let usage = usage(effects, number.name);
            let reasons = [self.new_value(kind, number, usage), self.missing_object(&message, number, usage)];
            reasons.into_iter().flatten().for_each(|(chance, reason)| consider(chance, reason));
        });
        let can_throw = effects.is_none_or(|effects| effects.can_throw) && !self.game.is_routine(kind);
        let code = if can_throw { 1.0 } else { CANNOT_THROW };
        let weight = (throws.0 * if_fatal + fit * UNSEEN_CAUSE / chance) * code;
        let can_disconnect = effects.is_some_and(|it| it.disconnects.is_some());
        let odds = Odds { weight, chance, can_throw, ended: self.disconnect.at.time };
        Suspect { message, reaction, own, survived, reason: throws.1, can_disconnect, if_fatal, odds }
    }

    /// The change, if the message is the first of its kind since then, and not the first of all.
    fn change_before(&self, message: &Entry) -> Option<&'static str> {
        let (serial, change) = self.history.change?;
        let last = self.history.survived.get(&message.kind)?.last.serial;
        (last <= serial && serial < message.serial).then_some(change)
    }

    fn new_value(&self, kind: Kind, number: Number<'_>, usage: Option<&Use>) -> Option<(f64, Reason)> {
        let earlier = self.server.kinds.get(&kind)?.ranges.lacking(number).filter(|_| !number.name.is_empty())?;
        let steadiness = earlier.steady as f64 / (earlier.steady as f64 + STEADY_RUN);
        let strength = match usage.map(|usage| usage.how) {
            Some(How::Checked) => return None,
            Some(_) => steadiness * USED_UNCHECKED,
            None if !earlier.is_broken_by(number) => return None,
            None if number.meaning == Meaning::Byte => steadiness.powi(2) * UNKNOWN_FIELD,
            None => steadiness.powi(2),
        };
        let (Number { name, meaning, value }, is_complete) = (number, !self.server.has_holes);
        let reason =
            Reason::NewValue { field: name.into(), meaning, value, earlier, is_complete, usage: usage.cloned() };
        Some((FIRST_THROWS * strength, reason))
    }

    /// For a message that was survived. Then its handler checks, or else the number is no object's id.
    fn names_removed_object(&self, message: &Entry) -> bool {
        let has_removals = match message.kind.from {
            Side::Client => !self.server.destroyed.is_empty(),
            Side::Server => self.history.objects.has_removals(),
        };
        if !has_removals {
            return false;
        }
        let mut is_named = false;
        self.game.numbers(message, &mut |number| {
            is_named |= matches!(
                self.missing_object(message, number, None),
                Some((_, Reason::MissingObject { absence: Absence::Removed(_, at, _), .. })) if at < message.released
            );
        });
        is_named
    }

    fn missing_object(&self, message: &Entry, number: Number<'_>, usage: Option<&Use>) -> Option<(f64, Reason)> {
        let (object, how) = (number.value, usage.map(|usage| usage.how));
        let is_sure = number.meaning == Meaning::Object || how == Some(How::LooksUpObject);
        if object == 0
            || self.is_tolerant
            || how == Some(How::Checked)
            || !(is_sure || number.meaning == Meaning::MaybeObject)
        {
            return None;
        }
        let absence = match message.kind.from {
            Side::Client => self.server.destroyed.absence(object, self.disconnect.at)?,
            Side::Server => self.history.objects.absence(object, message, self.game.client_has(object), self.record)?,
        };
        // For those it takes a race: the removal and the message crossed on their way.
        let race = || Side::BOTH.map(|side| self.record.slowest_reaction(side)).into_iter().sum();
        let lately = if object < COMMON_NUMBERS { JUST_REMOVED.min(race()) } else { JUST_REMOVED };
        let chance = match (is_sure, absence) {
            (true, _) if usage.is_some() => MISSING_OBJECT_THROWS * USED_UNCHECKED,
            (true, _) => MISSING_OBJECT_THROWS,
            (false, Absence::Removed(_, _, ago)) if ago <= lately => MISSING_OBJECT_THROWS * UNKNOWN_FIELD,
            (false, Absence::NotYetSpawned(_)) => MISSING_OBJECT_THROWS * UNKNOWN_FIELD,
            (false, _) => return None,
        };
        Some((chance, Reason::MissingObject { field: number.name.into(), object, absence, usage: usage.cloned() }))
    }
}

/// What the handler first does with a field.
fn usage<'a>(effects: Option<&'a Effects>, field: &str) -> Option<&'a Use> {
    effects?.uses.iter().find(|usage| usage.path.rsplit('.').next() == Some(field))
}
