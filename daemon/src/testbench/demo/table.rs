//! The card game's server, as in `game/HighCard.cs`.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use dropscope_protocol::endpoint::{Event, Greeting};
use dropscope_protocol::{Method, Side};

use super::mirror::{self, PINGS, TABLE, bytes, id, int, message, rpc};
use super::node::{Actor, Node, Timer};

pub const DEAL: &str = "RpcDeal(System.Int32)";
pub const SHOW_TROPHY: &str = "TargetShowTrophy(Mirror.NetworkConnectionToClient,System.Int32)";
/// The player whose saved trophy is one that no client has a name for.
pub const CHAMPION: &str = "Champion";
const SCENE_ID: u8 = 42;

pub struct Table {
    players: BTreeSet<SocketAddr>,
    round: u8,
    rounds: Timer,
    pings: Timer,
}

impl Default for Table {
    fn default() -> Self {
        Self { players: BTreeSet::new(), round: 0, rounds: Timer { next: 1.0, period: 2.0 }, pings: PINGS }
    }
}

impl Actor for Table {
    fn handle_event(&mut self, node: &mut Node, peer: SocketAddr, event: Event, clock: f64) {
        match event {
            Event::Requested(_) => node.open(peer, Greeting::default()),
            Event::Received(batch) => {
                let messages = mirror::receive(node, peer, &batch.bytes, Side::Server, clock);
                // Mirror hangs up on a client whose message makes a reader throw.
                if messages.iter().try_for_each(|one| self.handle_message(node, peer, one, clock)).is_none() {
                    node.close(peer);
                    self.players.remove(&peer);
                }
            }
            Event::Closed(_) => _ = self.players.remove(&peer),
            Event::Connected(_) => {}
        }
    }

    fn handle_frame(&mut self, node: &mut Node, clock: f64) {
        if self.pings.is_due(clock) {
            self.players.iter().for_each(|&player| mirror::ping(node, player, Side::Server, clock));
        }
        if self.rounds.is_due(clock) {
            self.round = self.round % 100 + 1;
            let changed = component(&[&[0; 8][..], &[1, int(self.round)]].concat());
            let state = message("Mirror.EntityStateMessage", &[&[TABLE], &changed[..]].concat());
            self.broadcast(node, &[rpc(DEAL, &[int(self.round)]), state], clock);
        }
    }
}

impl Table {
    /// `None` where the reader runs off the end.
    fn handle_message(&mut self, node: &mut Node, peer: SocketAddr, whole: &[u8], clock: f64) -> Option<()> {
        let (&kind, body) = whole.split_first_chunk()?;
        if kind == id("Mirror.ReadyMessage") {
            self.players.insert(peer);
            let started = message("Mirror.ObjectSpawnStartedMessage", &[]);
            let finished = message("Mirror.ObjectSpawnFinishedMessage", &[]);
            mirror::send(node, peer, Method::ReliableOrdered, &[started, self.spawn(), finished], clock);
        } else if kind == id("HighCard.JoinMessage") {
            let trophy = if body.get(2..)? == CHAMPION.as_bytes() { 4 } else { body.len() as u8 % 4 };
            mirror::send(node, peer, Method::ReliableOrdered, &[rpc(SHOW_TROPHY, &[int(trophy)])], clock);
        } else if kind == id("HighCard.PlayCardMessage") {
            self.broadcast(node, &[rpc("RpcCardPlayed(System.Byte)", body.get(..1)?)], clock);
        } else if kind == id("HighCard.EmoteMessage") {
            let &[emote, _seconds] = body.first_chunk()?;
            self.broadcast(node, &[rpc("RpcEmote(System.Int32)", &[emote])], clock);
        }
        Some(())
    }

    fn spawn(&self) -> Vec<u8> {
        let (position, rotation, scale) = ([0f32; 3], [0.0, 0.0, 0.0, 1.0], [1.0; 3]);
        let transform: Vec<u8> =
            [&position[..], &rotation, &scale].concat().into_iter().flat_map(f32::to_le_bytes).collect();
        message(
            "Mirror.SpawnMessage",
            &[&[TABLE, 0, SCENE_ID, 0], &transform[..], &component(&[int(self.round)])].concat(),
        )
    }

    fn broadcast(&self, node: &mut Node, messages: &[Vec<u8>], clock: f64) {
        self.players.iter().for_each(|&player| mirror::send(node, player, Method::ReliableOrdered, messages, clock));
    }
}

/// The state of an object whose first component alone has any: a mask, a safety byte and the content.
fn component(content: &[u8]) -> Vec<u8> {
    bytes(&[&[1, content.len() as u8], content].concat())
}
