//! The card game's client, as in `game/HighCard.cs`.

use std::net::SocketAddr;

use dropscope_protocol::endpoint::Event;
use dropscope_protocol::{Method, Side};

use super::mirror::{self, PINGS, arguments_of, int, message};
use super::node::{Actor, Node, Timer};
use super::table::{DEAL, SHOW_TROPHY};

const TROPHIES: u8 = 4;
const LOADING_S: f64 = 1.0;

pub struct Player {
    name: &'static str,
    is_old_build: bool,
    server: Option<SocketAddr>,
    joining: Timer,
    emotes: Timer,
    pings: Timer,
}

impl Player {
    pub fn new(name: &'static str, is_old_build: bool) -> Self {
        let never = |period| Timer { next: f64::INFINITY, period };
        Self { name, is_old_build, server: None, joining: never(f64::INFINITY), emotes: never(7.0), pings: PINGS }
    }

    fn name_bytes(&self) -> Vec<u8> {
        [&(self.name.len() as u16 + 1).to_le_bytes(), self.name.as_bytes()].concat()
    }
}

impl Actor for Player {
    fn handle_event(&mut self, node: &mut Node, server: SocketAddr, event: Event, clock: f64) {
        match event {
            Event::Connected(_) => {
                let opening =
                    [message("HighCard.LoginMessage", &self.name_bytes()), message("Mirror.ReadyMessage", &[])];
                mirror::send(node, server, Method::ReliableOrdered, &opening, clock);
                self.server = Some(server);
                (self.joining.next, self.emotes.next) = (clock + LOADING_S, clock + self.name.len() as f64 * 0.7);
            }
            Event::Received(batch) => {
                for one in mirror::receive(node, server, &batch.bytes, Side::Client, clock) {
                    if let Some(&[round]) = arguments_of(DEAL, one) {
                        let card = message("HighCard.PlayCardMessage", &[(round ^ self.name.as_bytes()[0]) % 13 + 2]);
                        mirror::send(node, server, Method::ReliableOrdered, &[card], clock);
                    }
                    // The handler indexes past its array, and Mirror hangs up on an exception.
                    if arguments_of(SHOW_TROPHY, one).is_some_and(|trophy| trophy >= &[int(TROPHIES)][..]) {
                        return node.close(server);
                    }
                }
            }
            Event::Requested(_) | Event::Closed(_) => {}
        }
    }

    fn handle_frame(&mut self, node: &mut Node, clock: f64) {
        let Some(server) = self.server else { return };
        if self.pings.is_due(clock) {
            mirror::ping(node, server, Side::Client, clock);
        }
        if self.joining.is_due(clock) {
            let name = self.name_bytes();
            mirror::send(node, server, Method::ReliableOrdered, &[message("HighCard.JoinMessage", &name)], clock);
        }
        if self.emotes.is_due(clock) {
            let fields = [int(clock as u8 % 8), int(3)];
            let emote = message("HighCard.EmoteMessage", if self.is_old_build { &fields[..1] } else { &fields });
            mirror::send(node, server, Method::ReliableOrdered, &[emote], clock);
        }
    }
}
