//! Interception: the delivery layer is ended on both sides, so that single messages can be changed in between.
//!
//! ```text
//! client ⇄ endpoint that stands in for the server ⇄ playbook ⇄ endpoint that stands in for the client ⇄ server
//! ```

mod action;
mod bridge;
mod playbook;
mod rewrite;
mod rule;

use std::collections::VecDeque;
use std::net::SocketAddr;

pub use crate::edit::EditError;
use crate::side::Side;
use crate::time::Time;
use crate::transport::endpoint::STAND_INS;
pub use action::{Action, Injection};
use bridge::Bridge;
pub use playbook::{Playbook, Pose};
pub use rule::ActionError;

/// Each names the side that it is to seem from.
#[derive(Debug, PartialEq, Eq)]
pub enum Output {
    Send(Side, Vec<u8>),
    /// Ends a stream.
    Close(Side),
}

/// The traffic of one client's address, or of one TCP connection.
///
/// After any input, call `poll_output` until it gives nothing. Call `handle_time` at the `deadline`, and `finish`
/// at the end.
pub struct Interception {
    /// The client and the server.
    ends: [SocketAddr; 2],
    is_stream: bool,
    phase: Phase,
    outputs: VecDeque<Output>,
}

enum Phase {
    Fresh,
    /// It began with no handshake that we know, and goes on untouched.
    Foreign,
    Bridged(Box<Bridge>),
    /// Its numbers were ours, so what still comes means nothing to the other side.
    Over,
}

impl Interception {
    pub fn new(client: SocketAddr, server: SocketAddr, is_stream: bool) -> Self {
        Self { ends: [client, server], is_stream, phase: Phase::Fresh, outputs: VecDeque::new() }
    }

    /// A datagram, or the next bytes of a stream.
    pub fn handle_packet(&mut self, playbook: &mut Playbook, from: Side, packet: &[u8], now: Time) {
        match self.phase {
            Phase::Fresh => self.detect(playbook, from, packet, now),
            Phase::Foreign | Phase::Over if !self.is_stream => self.detect(playbook, from, packet, now),
            _ => {}
        }
        match &mut self.phase {
            Phase::Bridged(bridge) => bridge.handle_packet(from, packet, now),
            Phase::Foreign => self.outputs.push_back(Output::Send(from, packet.into())),
            Phase::Fresh | Phase::Over => {}
        }
        self.handle_time(playbook, now);
    }

    /// That side's stream has ended.
    pub fn handle_close(&mut self, from: Side) {
        if let Phase::Bridged(bridge) = &mut self.phase {
            bridge.handle_close(from);
        }
        self.outputs.push_back(Output::Close(from));
    }

    pub fn handle_time(&mut self, playbook: &mut Playbook, now: Time) {
        let Phase::Bridged(bridge) = &mut self.phase else { return };
        bridge.advance(playbook, now, &mut self.outputs);
        if bridge.is_over {
            self.finish(playbook);
            self.outputs.extend(Side::BOTH.map(Output::Close).into_iter().filter(|_| self.is_stream));
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    pub fn deadline(&self) -> Option<Time> {
        if let Phase::Bridged(bridge) = &self.phase { bridge.deadline() } else { None }
    }

    /// Frees what the playbook keeps for this connection.
    pub fn finish(&mut self, playbook: &mut Playbook) {
        if let Phase::Bridged(bridge) = std::mem::replace(&mut self.phase, Phase::Over) {
            bridge.release(playbook);
        }
    }

    fn detect(&mut self, playbook: &mut Playbook, from: Side, packet: &[u8], now: Time) {
        // Where a server speaks first, its client has opened the connection without a word.
        let opening = if from == Side::Client { packet } else { &[] };
        match STAND_INS.iter().find(|it| it.is_stream == self.is_stream && (it.opens)(opening)) {
            Some(stand_in) => {
                let mut bridge = Box::new(Bridge::new(stand_in, self.ends, playbook, now));
                if from == Side::Server {
                    bridge.handle_packet(Side::Client, opening, now);
                    bridge.advance(playbook, now, &mut self.outputs);
                }
                self.phase = Phase::Bridged(bridge);
            }
            None if matches!(self.phase, Phase::Fresh) => {
                let cause = format!("{} did not begin with a handshake that can be intercepted", self.ends[0]);
                playbook.note("a client's traffic went on untouched", cause);
                self.phase = Phase::Foreign;
            }
            None => {}
        }
    }
}
