//! The actions that are on, and what they make of each payload.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::time::Duration;

use foldhash::HashMap;

use super::action::Action;
use super::rule::{ActionError, Rule};
use crate::app::{Describer, Editor, Wrapping};
use crate::builds::Build;
use crate::edit::{Edit, EditError};
use crate::engine::{Lister, Listing, Options};
use crate::limits;
use crate::message::{Message, Method};
use crate::side::{PerSide, Side};
use crate::time::{Moment, Time};
use crate::transport::endpoint::{Parcel, Unsent};
use crate::transport::{Arrival, Delivery, Library};
use crate::words::count;

/// One side's messages are to be written as another build writes them.
#[derive(Debug, Clone)]
pub struct Pose {
    pub side: Side,
    pub build: Build,
    /// A field's name in the real build, and in the posed one.
    pub renamed: Vec<(String, String)>,
}

/// What all intercepted connections share.
pub struct Playbook {
    pub(super) options: Options,
    lister: Lister,
    describer: Describer,
    editor: Editor,
    posing: Option<Side>,
    /// By number, which is the order in which they act.
    rules: BTreeMap<u64, Rule>,
    last_rule: u64,
    /// How often each thing went wrong.
    troubles: BTreeMap<String, u64>,
    warnings: VecDeque<String>,
    /// The cost of all delayed messages.
    pub(super) delayed: usize,
}

/// What the playbook knows of one connection.
pub(super) struct Player {
    listing: Listing,
    /// Each side's latest batch.
    wrappings: PerSide<Option<Wrapping>>,
    /// How many messages each rule has picked.
    picked: HashMap<u64, u32>,
}

/// A payload to send in one side's name.
pub(super) struct Outcome {
    pub from: Side,
    pub delay: Duration,
    pub parcel: Parcel,
}

/// A message on its way into a payload.
struct Draft {
    from: Side,
    delay: Duration,
    /// Set where it does not travel as the picked message did.
    method: Option<Method>,
    bytes: Vec<u8>,
}

impl Playbook {
    pub fn new(options: Options, pose: Option<Pose>) -> Result<Self, EditError> {
        Ok(Self {
            lister: Lister::new(&options),
            describer: Describer::new(&options),
            editor: Editor::new(&options.builds, pose.as_ref().map(|pose| (&pose.build, &pose.renamed[..])))?,
            posing: pose.map(|pose| pose.side),
            options,
            rules: BTreeMap::new(),
            last_rule: 0,
            troubles: BTreeMap::new(),
            warnings: VecDeque::new(),
            delayed: 0,
        })
    }

    /// Says whether [`Playbook::add`] would take the action.
    pub fn check(&self, action: &Action) -> Result<(), ActionError> {
        Rule::new(action.clone(), &self.options, &self.editor).map(drop)
    }

    /// The action holds from the next message on. Returns its number.
    pub fn add(&mut self, action: Action) -> Result<u64, ActionError> {
        let rule = Rule::new(action, &self.options, &self.editor)?;
        self.last_rule += 1;
        self.rules.insert(self.last_rule, rule);
        Ok(self.last_rule)
    }

    /// Returns how many messages it acted on.
    pub fn remove(&mut self, number: u64) -> u64 {
        self.rules.remove(&number).map_or(0, |rule| rule.picked - rule.failed)
    }

    /// Each kind of trouble, when it first comes up.
    pub fn poll_warning(&mut self) -> Option<String> {
        self.warnings.pop_front()
    }

    /// What each action has done so far, and how often each trouble came up.
    pub fn summary(&self) -> Vec<String> {
        let rules = self.rules.iter().map(|(number, Rule { picked, failed, .. })| {
            let failures = if *failed > 0 { format!(", and failed on {failed}") } else { String::new() };
            format!("Action {number} picked {}{failures}.", count(*picked, "message"))
        });
        rules.chain(self.troubles.iter().map(|(what, &times)| format!("{}: {what}.", count(times, "time")))).collect()
    }

    pub(super) fn admit(&mut self, ends: [SocketAddr; 2], library: &'static Library, now: Time) -> Player {
        let listing = self.lister.open(ends, library, now);
        Player { listing, wrappings: PerSide::default(), picked: HashMap::default() }
    }

    pub(super) fn dismiss(&mut self, player: Player) {
        self.lister.close(player.listing);
    }

    pub(super) fn handle_greeting(&mut self, player: &mut Player, greeting: &[u8]) {
        self.lister.recognise(&mut player.listing, greeting);
    }

    pub(super) fn handle_unsent(&mut self, unsent: Unsent) {
        if unsent != Unsent::NotOpen {
            self.note("a message was lost in the proxy", unsent);
        }
    }

    /// Only the first `cause` of each trouble is told.
    pub(super) fn note(&mut self, trouble: &str, cause: impl std::fmt::Display) {
        let times = self.troubles.entry(trouble.into()).or_default();
        *times += 1;
        self.warnings.extend((*times == 1).then(|| format!("{trouble}: {cause}")));
    }

    /// A payload of which no message is touched goes on as it came.
    pub(super) fn treat(&mut self, player: &mut Player, from: Side, parcel: Parcel, now: Time) -> Vec<Outcome> {
        let arrival = Arrival { at: Moment { time: now, frame: 0 }, position: None };
        let (channel, spare_bits) = (Some(parcel.channel), parcel.spare_bits);
        let delivery = Delivery { channel, spare_bits, ..Delivery::new(from, arrival, parcel.method, &parcel.bytes) };
        let (messages, mut drafts) = (self.lister.list(&mut player.listing, &delivery), Vec::new());
        let (mut is_touched, mut is_batch) = (false, true);
        for message in messages.iter() {
            let wrapping = Wrapping::of(&parcel.bytes, &message);
            is_batch &= wrapping.is_some();
            player.wrappings[from] = wrapping.or(player.wrappings[from].take());
            is_touched |= self.play(player, &message, &mut drafts);
        }
        // A batch that does not split has no single messages to act on.
        if !is_touched || (!is_batch && player.wrappings[from].is_some()) {
            return vec![Outcome { from, delay: Duration::ZERO, parcel }];
        }
        let mut outcomes = Vec::new();
        for run in drafts.chunk_by_mut(|a, b| (a.from, a.delay, a.method) == (b.from, b.delay, b.method)) {
            let Draft { from: sender, delay, method, .. } = run[0];
            let messages = Vec::from_iter(run.iter_mut().map(|draft| std::mem::take(&mut draft.bytes)));
            let payloads = match player.wrappings[sender].as_ref().or(player.wrappings[from].as_ref()) {
                Some(wrapping) => wrapping.join(messages),
                None => messages,
            };
            let (spare_bits, method) = method.map_or((spare_bits, parcel.method), |method| (0, method));
            let parcels = payloads.into_iter().map(|bytes| Parcel { method, bytes, spare_bits, ..parcel });
            outcomes.extend(parcels.map(|parcel| Outcome { from: sender, delay, parcel }));
        }
        outcomes
    }

    /// Adds what becomes of one message, and returns whether that is anything but the message itself.
    fn play(&mut self, player: &mut Player, message: &Message<'_>, drafts: &mut Vec<Draft>) -> bool {
        let (mut bytes, mut copies, mut delay, mut injected) = (message.bytes.to_vec(), 1, Duration::ZERO, Vec::new());
        for (&number, rule) in &mut self.rules {
            let picked = player.picked.entry(number).or_default();
            if copies == 0
                || rule.action.times.is_some_and(|times| *picked >= times)
                || !rule.sieve.matches(&player.listing.report, message, &mut self.describer)
            {
                continue;
            }
            (*picked, rule.picked) = (picked.saturating_add(1), rule.picked + 1);
            let rewritten = rule.changes.iter().try_fold(bytes.clone(), |bytes, change| {
                change.apply(&Message { bytes: &bytes, ..*message }, &self.editor, &mut self.describer)
            });
            match rewritten.and_then(|bytes| Ok((bytes, injection(&rule.action, player, message, &self.editor)?))) {
                Ok((rewritten, injection)) => {
                    let Action { drop, duplicate, delay: more, .. } = rule.action;
                    copies = if drop { 0 } else { copies + usize::from(duplicate) };
                    (bytes, delay) = (rewritten, delay + more);
                    injected.extend(injection);
                }
                Err(error) => {
                    rule.failed += 1;
                    self.warnings
                        .extend((rule.failed == 1).then(|| format!("action {number} left a message alone: {error}")));
                }
            }
        }
        if self.posing == Some(message.from) {
            match self.editor.pose(&Message { bytes: &bytes, ..*message }) {
                Ok(Some(posed)) => bytes = posed,
                Ok(None) => copies = 0,
                Err(error) => self.note("a message went on without its pose", error),
            }
        }
        let most = (limits::UNSENT_BYTES / bytes.len().max(1)).max(1);
        if copies > most {
            self.note(
                "a message went on in fewer copies",
                format!("they were over {} MiB", limits::UNSENT_BYTES >> 20),
            );
            copies = most;
        }
        let is_touched = bytes != message.bytes || copies != 1 || !delay.is_zero() || !injected.is_empty();
        let copies = std::iter::repeat_n(bytes, copies);
        drafts.extend(copies.map(|bytes| Draft { from: message.from, delay, method: None, bytes }).chain(injected));
        is_touched
    }
}

fn injection(action: &Action, player: &Player, picked: &Message<'_>, editor: &Editor) -> Edit<Option<Draft>> {
    let Some(injection) = &action.inject else { return Ok(None) };
    let from = if injection.reply { picked.from.other() } else { picked.from };
    let like = player.wrappings[from].clone().or_else(|| player.wrappings[picked.from].clone());
    let object = picked.label.object.and_then(|object| object.try_into().ok());
    let bytes = injection.write(editor, object, from, &like.unwrap_or_else(|| Wrapping::assumed(editor)))?;
    let method = match (injection.unreliable, picked.method.is_reliable()) {
        (true, true) => Method::Unreliable,
        (false, false) => Method::ReliableOrdered,
        _ => picked.method,
    };
    Ok(Some(Draft { from, delay: action.delay, method: Some(method), bytes }))
}
