//! How other threads steer the proxy, without ever making it wait.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use dropscope_protocol::Time;
use dropscope_protocol::fault::{Change, Fault, Holding, Mark};
use mio::Waker;

use super::lanes::Active;
use super::{Relays, Socket, Tools};

pub enum Order {
    /// A fault with a filter hits nobody until it is given clients, and its time runs from the first.
    Start(u64, Fault),
    Pick(u64, SocketAddr),
    Stop(u64),
    Quit,
}

#[derive(Clone)]
pub struct Remote {
    pub(super) orders: Sender<Order>,
    pub(super) waker: Arc<Waker>,
    pub holding: Arc<Holding>,
}

impl Remote {
    /// A proxy that has stopped needs no orders, and one that was not woken finds them at its next tick.
    pub fn send(&self, order: Order) {
        _ = self.orders.send(order);
        _ = self.waker.wake();
    }
}

impl Relays {
    /// Adds to `ready` the clients whose lanes have changed.
    pub(super) fn obey(&mut self, order: Order, now: Time, tools: &mut Tools<'_>, ready: &mut Vec<Socket>) {
        let (faults, feed) = (&mut tools.lanes.faults, &mut tools.feed);
        let mut mark = |id, change: Change<'_>| feed.mark(Mark { time: now, id, change });
        match order {
            Order::Start(id, fault) => {
                mark(id, Change::Started(fault.as_str()));
                let is_for_all = fault.clients.is_none();
                let ends = fault.lasts.filter(|_| is_for_all).map(|lasts| now + lasts);
                let rebinds = fault.rebinds && is_for_all;
                faults.insert(id, Active { fault, picked: Default::default(), ends });
                if rebinds {
                    self.udp.rebind(None, tools.registry);
                }
            }
            Order::Pick(id, client) => {
                let Some(active) = faults.get_mut(&id).filter(|_| !self.udp.sends_to(client)) else { return };
                if !active.picked.insert(client) {
                    return;
                }
                mark(id, Change::Picked(client));
                active.ends = active.ends.or(active.fault.lasts.map(|lasts| now + lasts));
                if active.fault.rebinds {
                    self.udp.rebind(Some(client), tools.registry);
                }
            }
            Order::Stop(id) => {
                if faults.remove(&id).is_some() {
                    mark(id, Change::Stopped);
                }
            }
            Order::Quit => return feed.close(),
        }
        self.udp.refit(now, &mut tools.lanes, ready);
        self.tcp.refit(now, &mut tools.lanes, ready);
    }
}
