//! The HTTP exchange that opens a WebSocket, by RFC 6455 and SimpleWeb's `ServerHandshake.cs` and `ClientHandshake.cs`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::{Digest, Sha1};

use crate::base::side::Side;
use crate::base::time::Moment;
use crate::model::report::Cause;
use crate::transport::encrypted::starts_with_record;
use crate::transport::tcp::Outlet;
use crate::transport::{Reason, Upgrade, Violation};

/// RFC 6455, section 1.3.
const ACCEPT_SUFFIX: &str = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
const KEY: &str = "Sec-WebSocket-Key";
const ACCEPT: &str = "Sec-WebSocket-Accept";
/// The default of `handshakeMaxSize`. The server reads "GET" apart from it.
const LONGEST_REQUEST: usize = 3000;
/// The stand-alone client's buffer.
const LONGEST_RESPONSE: usize = 1000;
pub(super) const LONGEST_STATUS: usize = 80;
/// All the headers of SimpleWeb's own server and client, in their order.
const OWN_RESPONSE: [&str; 3] = ["Connection", "Upgrade", ACCEPT];
const OWN_REQUEST: [&str; 5] = ["Host", "Upgrade", "Connection", KEY, "Sec-WebSocket-Version"];

const KEEP_THE_CASE: &str = "Update Mirror, whose later releases ignore the case of header names. Or make the reverse \
                             proxy keep it: in HAProxy, use h1-case-adjust.";

pub(super) fn accept_value(key: &str) -> String {
    BASE64_STANDARD.encode(Sha1::digest(format!("{key}{ACCEPT_SUFFIX}")))
}

/// The start of a side's head, which its receiver may close on before the rest has come.
pub(super) fn handle_start(bytes: &[u8], out: &mut Outlet<'_>) {
    if out.from == Side::Client {
        let (cause, why, advice) = match bytes.len() > LONGEST_REQUEST + "GET".len() {
            true => (
                Cause::Oversize,
                format!(
                    "The request had at least {} bytes, and SimpleWebTransport reads only {LONGEST_REQUEST} by default.",
                    bytes.len()
                ),
                "Raise handshakeMaxSize on the SimpleWebTransport. Cookies make a browser's request this long, so a \
                 host name without them helps too.",
            ),
            false => (
                Cause::Refused,
                format!(
                    "It may expect TLS or another protocol, or its handshakeMaxSize may be below the request's {} bytes.",
                    bytes.len()
                ),
                "Use wss:// if the server has sslEnabled. Check that it runs SimpleWebTransport, and search its log \
                 for \"Handshake\".",
            ),
        };
        out.record.handle_upgrade(Upgrade::new(out.at, "WebSocket request", (cause, why, advice)));
    } else if starts_with_record(bytes)
        && let Some(upgrade) = &mut out.record.upgrade
    {
        let advice = "Connect with wss://: turn on clientUseWss on the SimpleWebTransport.";
        upgrade.if_closed = (Cause::ProtocolError, "It sent a TLS alert, so it expects TLS.".into(), advice);
    }
}

pub(super) fn handle_head(head: &[u8], out: &mut Outlet<'_>) {
    let text = String::from_utf8_lossy(head);
    let head = Head(&text);
    match out.from {
        Side::Client => handle_request(&head, out),
        Side::Server => handle_response(&head, out),
    }
}

struct Head<'a>(&'a str);

impl Head<'_> {
    fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().skip(1).filter_map(|line| line.split_once(':')).map(|(name, value)| (name, value.trim()))
    }

    /// The name as it was written, and the value.
    fn get(&self, name: &str) -> Option<(&str, &str)> {
        self.headers().find(|(written, _)| written.eq_ignore_ascii_case(name))
    }

    fn has_only(&self, names: &[&str]) -> bool {
        self.headers().map(|(name, _)| name.to_ascii_lowercase()).eq(names.iter().map(|it| it.to_ascii_lowercase()))
    }
}

fn handle_request(head: &Head<'_>, out: &mut Outlet<'_>) {
    let Some((name, key)) = head.get(KEY) else {
        out.record.upgrade = None;
        return out.record.handle_violation(out.protocol_error("an HTTP request that asks for no WebSocket".into()));
    };
    if let Some(upgrade) = &mut out.record.upgrade {
        (upgrade.accept, upgrade.is_recased) = (Some(accept_value(key)), name != KEY);
        upgrade.is_game = head.has_only(&OWN_REQUEST);
    }
}

fn handle_response(head: &Head<'_>, out: &mut Outlet<'_>) {
    let status = head.0.lines().next().unwrap_or_default();
    if status.split(' ').nth(1) != Some("101") {
        let explanation = (
            "The server did not answer the WebSocket request with 101 Switching Protocols.".into(),
            "Check the address and path, and that any reverse proxy passes on the Upgrade and Connection headers.",
        );
        let text = status.chars().take(LONGEST_STATUS).collect();
        let reason = Reason { text, cause: Some(Cause::Refused), explanation: Some(explanation) };
        return out.record.handle_disconnect_with(reason, Side::Server, out.at);
    }
    let Some(upgrade) = &mut out.record.upgrade else { return };
    upgrade.answered = Some(out.at);
    upgrade.is_game |= head.has_only(&OWN_RESPONSE);
    if let Some(violation) = fault(head, upgrade, out.at) {
        out.record.handle_violation(violation);
    }
}

/// What a client rejects in a 101. One with rivals passes some clients.
fn fault(head: &Head<'_>, upgrade: &Upgrade, at: Moment) -> Option<Violation> {
    const CHECK_THE_PROXY: &str =
        "Check that the reverse proxy passes WebSocket headers on unchanged, in both directions.";
    let error = |what: String, advice| Violation::new(Side::Server, at, Cause::ProtocolError, what, advice);
    let Some((name, value)) = head.get(ACCEPT) else {
        return Some(error(format!("a 101 response without {ACCEPT}"), CHECK_THE_PROXY));
    };
    if let Some(expected) = upgrade.accept.as_ref().filter(|expected| *expected != value) {
        let value = String::from_iter(value.chars().take(LONGEST_STATUS));
        let what = format!("a wrong {ACCEPT}: {value:?}, where the client's key gives {expected:?}");
        let why = format!(". The request had {KEY} in another case, and older SimpleWebTransport servers miss it then");
        return Some(if upgrade.is_recased { error(what + &why, KEEP_THE_CASE) } else { error(what, CHECK_THE_PROXY) });
    }
    let violation = if head.get("Upgrade").is_none() || head.get("Connection").is_none() {
        error(
            "a 101 response without the Upgrade or Connection header, which a browser requires".into(),
            CHECK_THE_PROXY,
        )
    } else if head.0.len() > LONGEST_RESPONSE && upgrade.is_game {
        let what = format!(
            "a 101 response of {} bytes, where SimpleWebTransport's client reads only {LONGEST_RESPONSE}",
            head.0.len()
        );
        Violation { cause: Cause::Oversize, ..error(what, "Make the reverse proxy add fewer headers to the response.") }
    } else if name != ACCEPT && upgrade.is_game {
        let what = format!(
            "the header {ACCEPT} in another case, as {name:?}. Its value is right, but older SimpleWebTransport \
             clients do not find it"
        );
        error(what, KEEP_THE_CASE)
    } else {
        return None;
    };
    Some(Violation { rivals: &[Cause::Quit], ..violation })
}
