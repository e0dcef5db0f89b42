//! The proxy's account of its faults, which travels among the packets.

use std::fmt;
use std::net::SocketAddr;

use crate::base::time::Time;

const PREFIX: &str = "dropscope fault ";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark<'a> {
    pub time: Time,
    /// The fault's number.
    pub id: u64,
    pub change: Change<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change<'a> {
    /// With the fault's spelling. One that has a filter hits nobody yet.
    Started(&'a str),
    /// Its filter chose this client.
    Picked(SocketAddr),
    Stopped,
}

impl<'a> Mark<'a> {
    /// Reads what `Display` writes.
    pub fn parse(time: Time, text: &'a str) -> Option<Self> {
        let (id, change) = text.strip_prefix(PREFIX)?.split_once(' ')?;
        let change = match change.split_once(' ').unwrap_or((change, "")) {
            ("started", fault) => Change::Started(fault),
            ("picked", client) => Change::Picked(client.parse().ok()?),
            ("stopped", "") => Change::Stopped,
            _ => return None,
        };
        Some(Self { time, id: id.parse().ok()?, change })
    }
}

impl fmt::Display for Mark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{} ", self.id)?;
        match self.change {
            Change::Started(fault) => write!(f, "started {fault}"),
            Change::Picked(client) => write!(f, "picked {client}"),
            Change::Stopped => write!(f, "stopped"),
        }
    }
}
