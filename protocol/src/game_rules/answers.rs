//! Whether a server seems to have acted on a message.
//!
//! A server sends much on its own. An answer is a kind of message that came right after this one, and that seldom
//! comes at any other time.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use crate::base::address::Address;
use crate::base::latest::push_latest;
use crate::base::limits;
use crate::base::time::{Moment, Time};
use crate::model::message::{Kind, Message};

/// On a server with more judged messages than this under way, timing says nothing anyway.
const MOST_OPEN: usize = 32;
const MOST_REPLIES: usize = 256;

/// Names one request, for as long as its replies are wanted.
pub(super) type Ticket = u64;

#[derive(Default)]
pub(super) struct Answers {
    open: VecDeque<Request>,
    /// The first of each kind that followed a request.
    replies: HashMap<Ticket, Vec<(Kind, Moment)>>,
    sent: HashMap<Kind, u64>,
    /// By the kinds of request and reply.
    followed: HashMap<(Kind, Kind), u64>,
    last_ticket: Ticket,
}

struct Request {
    ticket: Ticket,
    server: Address,
    kind: Kind,
    until: Time,
    /// What each connection has been sent since. A second copy answers a later request.
    taken: HashSet<(Kind, u64)>,
}

impl Answers {
    /// Give it the lawful messages too: they show what an answer looks like.
    pub fn handle_request(&mut self, server: Address, kind: Kind, until: Time) {
        self.last_ticket += 1;
        push_latest(
            &mut self.open,
            MOST_OPEN,
            Request { ticket: self.last_ticket, server, kind, until, taken: HashSet::default() },
        );
    }

    /// Keeps the replies to the latest request, until [`Answers::forget`].
    pub fn watch(&mut self) -> Ticket {
        self.replies.entry(self.last_ticket).or_default();
        self.last_ticket
    }

    #[inline]
    pub fn handle_reply(&mut self, server: Address, message: &Message<'_>) {
        let kind = message.kind();
        if self.sent.len() >= limits::MESSAGE_KINDS || self.followed.len() >= limits::MESSAGE_KINDS {
            (self.sent, self.followed) = Default::default();
        }
        *self.sent.entry(kind).or_default() += 1;
        self.open.retain(|request| message.at.time <= request.until);
        let mut served = Vec::new();
        for request in self.open.iter_mut().filter(|request| request.server == server) {
            if served.contains(&request.kind) || !request.taken.insert((kind, message.connection)) {
                continue;
            }
            served.push(request.kind);
            *self.followed.entry((request.kind, kind)).or_default() += 1;
            if let Some(replies) = self.replies.get_mut(&request.ticket)
                && replies.len() < MOST_REPLIES
                && replies.iter().all(|&(known, _)| known != kind)
            {
                replies.push((kind, message.at));
            }
        }
    }

    /// The likeliest answer to a watched request of this kind. A relayed copy is the best there is.
    pub fn find(&self, ticket: Ticket, request: Kind) -> Option<(Kind, Moment)> {
        let share = |reply: Kind| Some(self.followed.get(&(request, reply))? * 100 / self.sent.get(&reply)?);
        let replies = self.replies.get(&ticket)?.iter().rev().copied();
        replies.filter(|&(reply, _)| share(reply) > Some(50)).max_by_key(|&(reply, _)| (reply == request, share(reply)))
    }

    pub fn forget(&mut self, ticket: Ticket) {
        self.replies.remove(&ticket);
    }
}
