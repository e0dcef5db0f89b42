//! A connection's pipelines. While the stages of one are being inferred all wait, so that messages keep their order.

use std::collections::VecDeque;
use std::time::Duration;

use super::pipeline::{Context, Follower};
use super::reliable::Piece;
use super::stages::{Pipeline, Stages};
use crate::base::limits::{self, Limit};
use crate::base::side::Side;
use crate::base::time::{Time, secs};
use crate::transport::{DeliverySink, Handshake, Record};

/// A quiet pipeline is decoded after this long, or this many packets, on what it has shown so far.
const PATIENCE: Duration = secs(1);
const MOST_WAITING: usize = 512;

#[derive(Default)]
pub(super) struct Pipelines {
    pub given: Vec<Pipeline>,
    followers: Vec<Follower>,
    /// The reliable ones so far.
    lanes: usize,
    /// Each with its follower's place.
    waiting: VecDeque<(usize, Side, Piece, Vec<u8>)>,
}

impl Pipelines {
    /// Call `poll` after it.
    pub fn handle(
        &mut self,
        id: u8,
        from: Side,
        piece: Piece,
        bytes: &[u8],
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) {
        let Some(place) = self.place(id, record) else { return sink.handle_limit(Limit::Pipelines) };
        let follower = &mut self.followers[place];
        follower.sample(from, piece, bytes);
        let mut context = Context { record, sink, lanes: &mut self.lanes };
        if !follower.has_stages() || !self.waiting.is_empty() || !follower.handle(from, piece, bytes, &mut context) {
            self.waiting.push_back((place, from, piece, bytes.into()));
        }
    }

    /// Delivers what has waited long enough; with `now` as `None`, all that waits.
    pub fn poll(&mut self, now: Option<Time>, record: &mut Record, sink: &mut dyn DeliverySink) {
        let mut context = Context { record, sink, lanes: &mut self.lanes };
        while let Some((place, from, piece, bytes)) = self.waiting.front() {
            let follower = &mut self.followers[*place];
            if !follower.has_stages() {
                if self.waiting.len() < MOST_WAITING && now.is_some_and(|now| now.since(piece.at.time) < PATIENCE) {
                    return;
                }
                follower.judge();
            }
            if follower.handle(*from, *piece, bytes, &mut context) {
                self.waiting.pop_front();
            }
        }
        for follower in &mut self.followers {
            follower.poll(now, &mut context);
        }
    }

    fn place(&mut self, id: u8, record: &Record) -> Option<usize> {
        self.followers.iter().position(|known| known.id() == id).or_else(|| {
            let given = self.given.iter().rfind(|given| given.id == id).map(|given| given.stages);
            let stages = if id == 0 { Some(Stages::default()) } else { given };
            (self.followers.len() < limits::PIPELINES).then(|| {
                self.followers.push(Follower::new(id, stages, record.handshake != Handshake::Unseen));
                self.followers.len() - 1
            })
        })
    }
}
