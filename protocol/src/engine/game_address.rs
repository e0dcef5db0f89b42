//! The addresses that the user says are a game's.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use crate::base::address::Address;

/// A server's address, its port, or both. Traffic with it is followed even where it cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GameAddress {
    machine: Option<IpAddr>,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error("give the server's IP address, its port, or both, as in 203.0.113.5:7777, [2001:db8::1]:7777 or :7777")]
pub struct NotAnAddress;

impl FromStr for GameAddress {
    type Err = NotAnAddress;

    fn from_str(text: &str) -> Result<Self, NotAnAddress> {
        let text = text.trim();
        let (machine, port) = if let Ok(address) = text.parse::<SocketAddr>() {
            (Some(address.ip()).filter(|machine| !machine.is_unspecified()), Some(address.port()))
        } else if let Ok(machine) = text.parse() {
            (Some(machine), None)
        } else {
            (None, Some(text.strip_prefix(':').unwrap_or(text).parse().map_err(|_| NotAnAddress)?))
        };
        Ok(Self { machine, port })
    }
}

impl GameAddress {
    pub(super) fn names(&self, endpoint: Address) -> bool {
        self.port.is_none_or(|port| port == endpoint.port)
            && self.machine.is_none_or(|machine| Address::new(machine, 0) == endpoint.machine())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_a_port_or_both_name_a_server() {
        let server = Address::new([192, 0, 2, 1].into(), 443).over_tcp();
        let names = |text: &str| text.parse::<GameAddress>().map(|game| game.names(server)).ok();
        assert_eq!(["192.0.2.1:443", " 192.0.2.1", ":443", "443", "0.0.0.0:443"].map(names), [Some(true); 5]);
        assert_eq!(["192.0.2.1:444", "::1", "[::1]:443"].map(names), [Some(false); 3]);
        assert_eq!(["", "example.org:443", ":70000"].map(names), [None; 3]);
    }
}
