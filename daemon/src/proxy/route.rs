//! Where the proxy listens, and where it sends.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Result, anyhow, ensure};

#[derive(Debug, Clone)]
pub struct Route {
    /// Several where a name has several addresses.
    pub listen: Vec<SocketAddr>,
    pub upstream: SocketAddr,
}

impl Route {
    pub fn resolve(listen: &str, upstream: &str) -> Result<Self> {
        let listen = match listen.trim().trim_start_matches(':').parse() {
            Ok(port) if is_local(Ipv6Addr::LOCALHOST.into()) => vec![(Ipv6Addr::UNSPECIFIED, port).into()],
            Ok(port) => vec![(Ipv4Addr::UNSPECIFIED, port).into()],
            Err(_) => addresses("--listen", listen)?,
        };
        // IPv4 sorts first, and reaches a dual-mode server as well as one that has no IPv6.
        let upstream = addresses("--upstream", upstream)?[0];
        ensure!(!upstream.ip().is_unspecified() && upstream.port() != 0, "--upstream {upstream} names no server");
        let is_own = |own: &SocketAddr| {
            own.port() == upstream.port()
                && (own.ip() == upstream.ip() || own.ip().is_unspecified() && is_local(upstream.ip()))
        };
        ensure!(
            !listen.iter().any(is_own),
            "the proxy would relay to itself at {upstream}; give --listen another port"
        );
        Ok(Self { listen, upstream })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listen: Vec<String> = self.listen.iter().map(SocketAddr::to_string).collect();
        write!(f, "{} to {}", listen.join(" and "), self.upstream)
    }
}

/// At least one.
fn addresses(flag: &str, text: &str) -> Result<Vec<SocketAddr>> {
    let refusal = |cause: &dyn fmt::Display| {
        anyhow!("{flag} {text}: {cause}; give HOST:PORT, such as 127.0.0.1:7777 or [::1]:7777")
    };
    let mut addresses: Vec<_> = text.trim().to_socket_addrs().map_err(|error| refusal(&error))?.collect();
    addresses.sort_unstable();
    addresses.dedup();
    if addresses.is_empty() { Err(refusal(&"the name has no address")) } else { Ok(addresses) }
}

fn is_local(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}
