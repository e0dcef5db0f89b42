//! Encrypted traffic, of which only sizes and timing can be judged.

mod dtls;
pub mod encryption;
mod tls;

pub(super) use dtls::TRANSPORT as DTLS;
pub(super) use tls::TRANSPORT as TLS;

use super::{Reason, Record};
use crate::base::side::Side;
use crate::base::time::Moment;
use crate::model::report::Cause;

/// The first byte of a record, in TLS and DTLS alike.
mod content {
    pub const CHANGE_CIPHER: u8 = 20;
    pub const ALERT: u8 = 21;
    pub const HANDSHAKE: u8 = 22;
    pub const DATA: u8 = 23;
}

const CLIENT_HELLO: u8 = 1;
const FATAL: u8 = 2;

/// By a record's content type and the first byte of its version.
pub(crate) fn starts_with_record(bytes: &[u8]) -> bool {
    matches!(bytes, [content::CHANGE_CIPHER..=content::DATA, 3 | 0xFE, ..])
}

/// An alert is in clear only until the keys are agreed, so one that can be read ends the handshake.
fn handle_alert(body: &[u8], from: Side, at: Moment, record: &mut Record) {
    let &[FATAL, code] = body else { return };
    let meaning = match code {
        20 | 51 => "the keys do not match",
        40 | 71 => "no cipher in common",
        42..=46 | 48 => "the certificate is not trusted",
        70 => "no protocol version in common",
        112 => "unknown server name",
        115 => "unknown identity for the shared key",
        _ => "the handshake failed",
    };
    let explanation = (
        format!("The {from} ended the encrypted handshake with a fatal alert."),
        "Check the certificate, its name and its dates, or the shared key, and that both sides allow the same versions.",
    );
    let text = format!("alert {code}: {meaning}");
    record.handle_disconnect_with(
        Reason { text, cause: Some(Cause::Refused), explanation: Some(explanation) },
        from,
        at,
    );
}
