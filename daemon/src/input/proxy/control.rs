//! Commands from other threads to the proxy. Sending one never makes the proxy wait.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use dropscope_protocol::Time;
use dropscope_protocol::fault::{Change, Fault, Holding, Mark};
use foldhash::HashSet;
use mio::Waker;

use super::shapers::Active;
use super::{RelayContext, Relays, Socket, plain};

/// Past this many, a fault forgets the clients that have left. It is more than the proxy holds at once.
const MOST_PICKED: usize = 32_768;

pub enum Command {
    /// A fault with a filter hits nobody until it is given clients, and its time runs from the first.
    Start(u64, Fault),
    Pick(u64, SocketAddr),
    Stop(u64),
    Quit,
}

#[derive(Clone)]
pub struct ProxyHandle {
    pub(super) commands: Sender<Command>,
    pub(super) waker: Arc<Waker>,
    pub holding: Arc<Holding>,
}

impl ProxyHandle {
    /// A proxy that has stopped needs no commands, and one that was not woken finds them at its next tick.
    pub fn send(&self, command: Command) {
        _ = self.commands.send(command);
        _ = self.waker.wake();
    }
}

impl Relays {
    /// Adds to `ready` the clients whose shapers have changed.
    pub(super) fn execute(
        &mut self,
        command: Command,
        now: Time,
        context: &mut RelayContext<'_>,
        ready: &mut Vec<Socket>,
    ) {
        let (faults, feed) = (&mut context.shapers.faults, &mut context.feed);
        let mut mark = |id, change: Change<'_>| feed.mark(Mark { time: now, id, change });
        match command {
            Command::Start(id, fault) => {
                mark(id, Change::Started(fault.as_str()));
                let is_for_all = fault.clients.is_none();
                let ends = fault.lasts.filter(|_| is_for_all).map(|lasts| now + lasts);
                let rebinds = fault.rebinds && is_for_all;
                faults.insert(id, Active { fault, picked: Default::default(), ends });
                if rebinds {
                    self.udp.rebind(None, context.registry);
                }
            }
            Command::Pick(id, client) => {
                let Some(active) = faults.get_mut(&id).filter(|_| !self.udp.sends_to(client)) else { return };
                if !active.picked.insert(client) {
                    return;
                }
                if active.picked.len() > MOST_PICKED {
                    let udp = self.udp.mappings.slots.iter().map(|(_, mapping)| plain(mapping.client));
                    let present: HashSet<_> = udp.chain(self.tcp.addresses()).collect();
                    active.picked.retain(|picked| present.contains(picked));
                }
                mark(id, Change::Picked(client));
                active.ends = active.ends.or(active.fault.lasts.map(|lasts| now + lasts));
                if active.fault.rebinds {
                    self.udp.rebind(Some(client), context.registry);
                }
            }
            Command::Stop(id) => {
                if faults.remove(&id).is_some() {
                    mark(id, Change::Stopped);
                }
            }
            Command::Quit => return feed.close(),
        }
        self.udp.apply_faults(now, &mut context.shapers, ready);
        self.tcp.apply_faults(now, &mut context.shapers, ready);
    }
}
