//! One RPC name with two type strings: without source, the only sign of two builds.

use std::time::Duration;

use foldhash::HashMap;

use super::arguments::signature;
use super::message_check::{MessageCheck, digest};
use super::scripts::Scripts;
use super::session::Session;
use super::wire::{NO_OBJECT, Rpc, receiver};
use super::world::World;
use crate::base::limits::{self, Limit};
use crate::base::side::Side;
use crate::base::time::{Moment, secs};
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

/// With one client for each shape, a third may yet settle which is the odd one.
const TIE_PATIENCE: Duration = secs(10);
const SHAPES_KEPT: usize = 16;
const USES_KEPT: usize = 1024;

/// The shapes of each name. A server's script and a client's are different methods, so each has its own entry.
#[derive(Debug, Default)]
pub(super) struct Calls(HashMap<u64, (String, Vec<Shape>)>);

#[derive(Debug)]
struct Shape {
    digest: u64,
    signature: String,
    first: Moment,
    /// Its first caller.
    caller: String,
    /// The clients that have used it. The server counts as many: it is the build that they must all fit.
    weight: u32,
}

/// One client's calls of one name and shape.
#[derive(Debug)]
pub(super) struct Use {
    name: u64,
    shape: u64,
    kind: u64,
    /// A digest of the object's prefab. Two prefabs' scripts may each have a method of that name.
    target: Option<u64>,
    first: Moment,
    unraised: u64,
}

impl MessageCheck<'_> {
    /// For an RPC that is not known to be a copy.
    pub fn handle_call(&mut self, rpc: &Rpc<'_>, scripts: &Scripts) {
        let (Some(types), from) = (rpc.types, self.delivery.from) else { return };
        let is_for_server = from == Side::Client && rpc.receiver == receiver::SERVER_ONLY;
        let (name, shape) =
            (digest((rpc.function, is_for_server, is_for_server && rpc.object != NO_OBJECT)), digest(types));
        let open_to_doubt = u64::from(!self.check_against_source(rpc, types, scripts) && from == Side::Client);
        let key = digest((name, shape, from));
        if let Some(known) = self.session().calls.get_mut(&key) {
            return known.unraised += open_to_doubt;
        }
        let calls = &self.world.calls.0;
        let is_full =
            calls.get(&name).map_or(calls.len() >= limits::MESSAGE_KINDS, |(_, shapes)| shapes.len() >= SHAPES_KEPT);
        if is_full || self.session().calls.len() >= USES_KEPT {
            return self.handle_limit(Limit::MessageKinds);
        }
        let is_servers_own = from == Side::Server && rpc.receiver == receiver::SINGLE_CLIENT;
        let caller = match from {
            Side::Client => self.session().parties.client.to_string(),
            Side::Server if is_servers_own => "the server".into(),
            Side::Server => "another client".into(),
        };
        let (title, first) = (self.name(), self.at);
        let (_, shapes) = self.world.calls.0.entry(name).or_insert((title, Vec::new()));
        let index = shapes.iter().position(|known| known.digest == shape).unwrap_or_else(|| {
            shapes.push(Shape { digest: shape, signature: signature(types), first, caller, weight: 0 });
            shapes.len() - 1
        });
        shapes[index].weight = shapes[index].weight.saturating_add(if is_servers_own { u32::MAX } else { 1 });
        let target = match rpc.object {
            NO_OBJECT => Some(0),
            id => self.world.objects.get(&id).and_then(|object| object.prefab.as_ref()).map(digest),
        };
        let used = Use { name, shape, kind: self.label.kind, target, first, unraised: open_to_doubt };
        self.session().calls.insert(key, used);
    }
}

/// Notes the calls in which this client differs from most, or else from those before it.
pub(super) fn compare(session: &mut Session, world: &World, is_over: bool) {
    let mut odd = Vec::new();
    for (&key, used) in session.calls.iter().filter(|(_, used)| used.unraised > 0) {
        let Some((name, shapes @ [_, _, ..])) = world.calls.0.get(&used.name).map(|(name, shapes)| (name, &shapes[..]))
        else {
            continue;
        };
        let Some(own) = shapes.iter().find(|shape| shape.digest == used.shape) else { continue };
        let is_another_script = |other: &Shape| {
            session
                .calls
                .values()
                .any(|twin| (twin.name, twin.shape) == (used.name, other.digest) && twin.target != used.target)
        };
        let wins_tie =
            |other: &Shape| other.first < own.first && (is_over || world.now.since(own.first.time) > TIE_PATIENCE);
        let is_usual = |other: &&Shape| other.weight > own.weight || (other.weight == own.weight && wins_tie(other));
        if let Some(usual) = shapes.iter().filter(is_usual).find(|other| !is_another_script(other)) {
            odd.push((used.first, key, mismatch(name, own, usual)));
        }
    }
    odd.sort_unstable_by_key(|&(first, key, _)| (first, key));
    for (first, key, finding) in odd {
        if let Some(used) = session.calls.get_mut(&key) {
            session.pending.add((finding.rule, used.kind), first, std::mem::take(&mut used.unraised), || finding);
        }
    }
}

fn mismatch(name: &str, own: &Shape, usual: &Shape) -> Finding {
    let summary = format!(
        "This client calls {name}{}, where {} calls {name}{}. One of the two fails wherever it arrives, unless they \
         are methods of different scripts; the wire does not say which.",
        own.signature, usual.caller, usual.signature
    );
    let advice = "Two builds are probably mixed. Give the changed method a new name, or refuse old clients at login.";
    let finding = Finding::new(FindingKind::ShapeMismatch, Severity::Error, summary, advice);
    Finding { message: Some(name.into()), frames: vec![usual.first.frame], ..finding }
}
