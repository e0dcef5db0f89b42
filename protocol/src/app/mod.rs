//! App layers: what the game's library puts inside a transport's payloads.
//!
//! An app layer is a folder and a line in [`ALL`]. It does not know which transport carries it.

mod conflict;
mod decoder;
pub mod editor;
mod mirror;
mod ngo;
mod player_name;
pub mod ucnetwork;

use crate::base::cache::Fetch;
use crate::base::ids::{ConnectionId, Parties};
use crate::base::limits::LimitsReached;
use crate::base::panic_guard::guarded;
use crate::base::side::Side;
use crate::diagnosis::{Candidate, Observed};
use crate::findings::store::Findings;
use crate::model::builds::Builds;
use crate::model::field::Field;
use crate::model::log::{LogFormat, NewInterpreter};
use crate::model::message::{CallShare, Description, Fate, Label, Message, MessageBuffer, ObjectEvent};
use crate::model::report::{Fact, Verdict};
use crate::model::vocabulary::Vocabulary;
use crate::transport::{Arrival, Delivery, GameTimer, Record};
use editor::NewEditor;
pub(crate) use mirror::BuildTrial;

pub(crate) const ALL: &[Layer] = &[mirror::LAYER, ucnetwork::LAYER, ngo::LAYER];

/// The context of a payload that no layer reads, and that is to be masked.
const SECRET: &[u8] = &[1];

/// A message's meaning and its bytes.
pub type Described = (Description, Vec<u8>);

/// All that the rest of the program knows of one game library.
pub(crate) struct Layer {
    /// As in the JSON.
    pub name: &'static str,
    /// As people write it.
    pub title: &'static str,
    /// Set only if the payload is surely this layer's.
    pub recognise: fn(&[u8]) -> Option<Recognised>,
    pub start: fn(&Builds) -> Box<dyn App>,
    pub describer: fn(&Builds) -> Box<dyn Describe>,
    /// Reads bytes of which nothing else is known: a payload, or a single message.
    pub dissect: fn(&[u8], &Builds) -> Vec<Described>,
    /// Every name that its messages can have.
    pub vocabulary: fn(&Builds) -> Vocabulary,
    /// Asked of every message, so it builds no fields.
    pub object_event: fn(&Message<'_>) -> Option<ObjectEvent>,
    /// See [`Message::with_parts`].
    pub parts: for<'a> fn(&Message<'a>) -> Vec<Message<'a>>,
    pub editor: NewEditor,
    /// The names of the findings that only this layer gives.
    pub findings: &'static [&'static str],
    /// What it prints in a Unity log.
    pub log: &'static LogFormat,
    pub log_interpreter: Option<NewInterpreter>,
    /// The library's own timer on its messages, beside the transport's.
    pub game_timer: Option<&'static GameTimer>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Recognised {
    /// Set where only one side ever sends such a payload.
    pub sender: Option<Side>,
}

/// Follows all the connections of one layer, so that it can compare them.
///
/// For each: `open`, `handle_delivery` any number of times, `handle_disconnect` if there is one, and `close`.
pub(crate) trait App: Send {
    /// The result is the `session` of the other methods.
    fn open(&mut self, parties: &Parties) -> usize;

    fn handle_delivery(&mut self, session: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>);

    /// Fetches a session's state, which is needed soon.
    fn prefetch(&self, _session: usize, _: Fetch) {}

    /// Lists a payload that the receiving game does not get as a message: see [`Fate`].
    fn handle_undelivered(&mut self, _: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>) {
        out.list_unknown(delivery, record);
    }

    /// Comes with the disconnect's own packet; `handle_disconnect` waits for what follows it.
    fn handle_disconnect_packet(&mut self, _session: usize) {}

    /// Returns the connections whose verdicts this disconnect may change.
    fn handle_disconnect(&mut self, session: usize, observed: &Observed<'_>) -> Vec<ConnectionId>;

    /// The causes of the disconnect that the messages suggest. They compete with the transport's.
    fn weigh(&self, session: usize, observed: &Observed<'_>) -> Vec<Candidate>;

    /// The verdict of a candidate that `weigh` left [`Candidate::unworded`].
    fn word(&self, _session: usize, _: &Observed<'_>, _candidate: usize) -> Option<Verdict> {
        None
    }

    /// Adds what the messages show to the verdict that won.
    fn qualify(&self, _session: usize, verdict: Verdict, _observed: &Observed<'_>) -> Verdict {
        verdict
    }

    /// The player's name, where it is known.
    fn player(&self, _session: usize) -> Option<&str> {
        None
    }

    /// The message in the payload that the record's violation found too large.
    fn name_oversize(&self, _session: usize, _scene: &Observed<'_>) -> Option<String> {
        None
    }

    /// Raises what has come up since the last call. `end` is given once the connection is over, or the capture is.
    fn raise_findings(&mut self, session: usize, end: Option<&Verdict>, findings: &mut Findings);

    /// The releases that one side's traffic fits.
    fn version(&self, session: usize, side: Side) -> Option<String>;

    /// The label of the given build that one side's traffic fits.
    fn build(&self, _session: usize, _side: Side) -> Option<String> {
        None
    }

    fn live_objects(&self, session: usize) -> u64;

    fn facts(&self, _session: usize) -> Vec<Fact> {
        Vec::new()
    }

    fn close(&mut self, session: usize);
}

pub(crate) trait Describe: Send {
    fn describe(&mut self, message: &Message<'_>) -> Description;

    fn follow(&mut self, message: &Message<'_>) -> Description {
        self.describe(message)
    }

    fn forget(&mut self, _connection: u64) {}

    fn state(&self, _connection: u64, _object: i64) -> Vec<Field> {
        Vec::new()
    }

    fn calls(&mut self, message: &Message<'_>) -> Vec<CallShare> {
        Vec::from_iter(self.describe(message).call.map(|call| CallShare::by_pattern(&call.method, message.bytes.len())))
    }
}

impl<'a> Message<'a> {
    /// Itself and then, where it spawns several objects, each one's bytes as a spawn of its own.
    #[inline]
    pub fn with_parts(self) -> impl Iterator<Item = Message<'a>> {
        let layer = self.app.filter(|_| self.label.object.is_none()).and_then(|app| ALL.get(usize::from(app)));
        std::iter::once(self).chain(layer.map(|layer| (layer.parts)(&self)).unwrap_or_default())
    }

    #[inline]
    pub fn object_event(&self) -> Option<ObjectEvent> {
        (ALL.get(usize::from(self.app?))?.object_event)(self)
    }
}

/// Is given each message as it arrives, such as a game's own rules.
pub(crate) trait Listener {
    fn handle_message(&mut self, message: &Message<'_>, arrival: Arrival, record: &Record);
}

/// Where an app layer's output goes.
pub(crate) struct Outlet<'a> {
    pub parties: &'a Parties,
    pub layer: Option<u8>,
    /// Absent while nobody looks at messages.
    pub messages: Option<&'a mut MessageBuffer>,
    pub listener: Option<&'a mut dyn Listener>,
    pub reached: &'a mut LimitsReached,
}

impl Outlet<'_> {
    /// Whether anything may describe a listed message, and so needs its whole context.
    #[inline]
    pub fn has_reader(&self) -> bool {
        self.messages.is_some() || self.listener.is_some()
    }

    /// Lists a payload of no known layer. Until the server has sent one, the client's may be a login.
    pub fn list_unknown(&mut self, delivery: &Delivery<'_>, record: &mut Record) {
        let may_be_login = delivery.from == Side::Client && record.peers[Side::Server].stats.messages == 0;
        self.layer = None;
        self.list(delivery, delivery.bytes, Label::default(), if may_be_login { SECRET } else { &[] }, record);
    }

    #[inline]
    pub fn list(&mut self, delivery: &Delivery<'_>, bytes: &[u8], label: Label, context: &[u8], record: &mut Record) {
        record.peers[delivery.from].stats.messages += u64::from(delivery.fate.is_delivered());
        if !self.has_reader() {
            return;
        }
        let &Delivery { from, method, channel, fate, arrival, .. } = delivery;
        let (connection, app) = (self.parties.handle.id, self.layer);
        let message = Message { connection, at: arrival.at, from, method, channel, fate, label, bytes, app, context };
        if let Some(messages) = &mut self.messages {
            messages.push(&message);
        }
        if let Some(listener) = &mut self.listener {
            listener.handle_message(&message, arrival, record);
        }
    }
}

/// Turns listed messages into names and fields.
pub struct Describer(Vec<Box<dyn Describe>>);

impl Describer {
    pub(crate) fn of(builds: &Builds) -> Self {
        Self(ALL.iter().map(|layer| (layer.describer)(builds)).collect())
    }

    /// For messages that come in their order, each once: adds what follows from the earlier ones.
    pub fn follow(&mut self, message: &Message<'_>) -> Description {
        match message.app.and_then(|index| self.0.get_mut(usize::from(index))) {
            Some(layer) => guarded(|| layer.follow(message)).unwrap_or_else(|| {
                // What it kept of the connection may be half changed.
                layer.forget(message.connection);
                undescribed(message)
            }),
            None => undescribed(message),
        }
    }

    /// Frees what [`Describer::follow`] has kept of a connection.
    pub fn forget(&mut self, connection: u64) {
        self.0.iter_mut().for_each(|layer| layer.forget(connection));
    }

    /// The values of an object's components on one connection, after all that [`Describer::follow`] was given.
    /// Secrets are masked.
    pub fn state(&self, connection: u64, object: i64) -> Vec<Field> {
        self.0.iter().flat_map(|layer| layer.state(connection, object)).collect()
    }

    /// A message's remote calls, also those that nothing names.
    pub fn calls(&mut self, message: &Message<'_>) -> Vec<CallShare> {
        let layer = message.app.and_then(|index| self.0.get_mut(usize::from(index)));
        layer.and_then(|layer| guarded(|| layer.calls(message))).unwrap_or_default()
    }

    pub fn describe(&mut self, message: &Message<'_>) -> Description {
        let layer = message.app.and_then(|index| self.0.get_mut(usize::from(index)));
        layer.and_then(|layer| guarded(|| layer.describe(message))).unwrap_or_else(|| undescribed(message))
    }
}

fn undescribed(message: &Message<'_>) -> Description {
    // A login of unknown layout may hold a password anywhere.
    let is_secret = message.fate == Fate::Hail || message.context == SECRET || message.app.is_some();
    Description { secrets: Vec::from_iter(is_secret.then_some(0..message.bytes.len())), ..Description::default() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::panic_guard::Planted;
    use crate::model::message::Method;

    struct Broken;

    impl Describe for Broken {
        fn describe(&mut self, _: &Message<'_>) -> Description {
            std::panic::panic_any(Planted)
        }
    }

    #[test]
    fn a_message_that_a_layer_panics_on_is_followed_as_masked_bytes() {
        let message = Message {
            connection: 1,
            at: Default::default(),
            from: Side::Client,
            method: Method::ReliableOrdered,
            channel: None,
            fate: Fate::Delivered,
            label: Label::default(),
            bytes: b"pw",
            app: Some(0),
            context: &[],
        };
        let mut bytes = *b"pw";
        Describer(vec![Box::new(Broken)]).follow(&message).mask(&mut bytes);
        assert_eq!(&bytes, b"**");
    }
}
