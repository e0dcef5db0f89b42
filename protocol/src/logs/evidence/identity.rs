//! Which connection of a capture a server's log means by its number.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use foldhash::{HashMap, HashSet};

use crate::base::limits;
use crate::logs::contents::Contents;
use crate::model::log::Entry;
use crate::model::report::ConnectionReport;
use crate::transport;

/// The capture's clients, as a server would call them.
#[derive(Default)]
pub(super) struct Clients {
    /// The latest connection with each id, and its client.
    ids: HashMap<i32, (u64, String)>,
    /// The high half of an id depends on the address alone, so it shows a known machine at another port.
    machine_halves: HashSet<i32>,
    machines: HashSet<IpAddr>,
}

/// One connection's client.
#[derive(Default)]
pub(super) struct Client {
    ids: Vec<i32>,
    /// Two where it was captured on both sides of a NAT.
    addresses: Vec<SocketAddr>,
    server: Option<IpAddr>,
}

impl Clients {
    pub fn add(&mut self, connection: u64, report: &ConnectionReport, client: &mut Client) {
        let Ok(address) = report.client.parse::<SocketAddr>() else { return };
        let transport = transport::ALL.iter().find(|it| it.library.name == report.transport);
        let ids = transport.map(|it| (it.log.connection_ids)(address)).unwrap_or_default();
        client.addresses.push(address);
        client.server = report.server.parse::<SocketAddr>().ok().map(|server| server.ip());
        if self.ids.len() < limits::CONNECTIONS {
            self.ids.extend(ids.iter().map(|&id| (id, (connection, report.client.clone()))));
            if !client.is_servers_machine(address.ip()) {
                self.machine_halves.extend(ids.iter().map(|id| id >> 16));
                self.machines.insert(address.ip());
            }
        }
        client.ids.extend(ids);
    }

    pub fn with_id(&self, id: i32) -> Option<&(u64, String)> {
        self.ids.get(&id)
    }

    pub fn are_named_in(&self, log: &Contents) -> bool {
        log.connections.keys().any(|id| self.ids.contains_key(id))
    }

    /// Whether the log's ids are made from the addresses that the capture shows, be they of this run or another.
    pub fn are_known_to(&self, log: &Contents) -> bool {
        log.connections.keys().any(|id| self.machine_halves.contains(&(id >> 16)))
    }

    /// Whether the entry is about this client. `None` where nothing says.
    pub fn is_about(&self, client: &Client, entry: &Entry, log: &Contents, are_known: bool) -> Option<bool> {
        let id = entry.connection.filter(|&id| id != 0);
        if id.is_some_and(|id| client.ids.contains(&id))
            || entry.address.is_some_and(|it| client.addresses.contains(&it))
        {
            return Some(true);
        }
        if id.is_some_and(|id| self.ids.contains_key(&id) || (are_known && !client.ids.is_empty())) {
            return Some(false);
        }
        let machine = log.connections.get(&id?)?.address.filter(|&it| !client.is_servers_machine(it))?;
        (self.machines.contains(&machine) && client.addresses.iter().all(|own| own.ip() != machine)).then_some(false)
    }
}

impl Client {
    pub fn is_named_in(&self, log: &Contents) -> bool {
        self.ids.iter().any(|id| log.connections.contains_key(id))
    }

    /// Behind a proxy on its own machine, a server sees that address for every client, at ports that no capture shows.
    fn is_servers_machine(&self, address: IpAddr) -> bool {
        [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].contains(&address) || Some(address) == self.server
    }
}
