//! Keeps a connection's login out of the frames that a page shows: resent, in fragments, or beside another message.

use dropscope_protocol::{Describer, Side};
use memchr::memmem;

use super::Spooled;
use super::messages::Masked;
use crate::storage::session::Session;

/// A login is among a client's first messages.
const MESSAGES_SEARCHED: usize = 64;
/// A frame that has this many bytes of a login in a row holds a fragment of it.
const FRAGMENT: usize = 16;

/// False where the frame holds a secret that cannot be hidden in place.
pub(super) fn hide_in_frame(session: &Session, connection: &Spooled, frame: u64, payload: &mut [u8]) -> bool {
    let (mut describer, mut is_hidden) = (Describer::new(&session.options), true);
    let first = connection.message_buffers().next().unwrap_or_default();
    for message in first.iter().filter(|message| message.from == Side::Client).take(MESSAGES_SEARCHED) {
        let Masked { bytes, .. } = Masked::of(&message, &mut describer);
        if bytes != message.bytes && overwrite(payload, message.bytes, &bytes).is_none() {
            let mut fragments = message.bytes.chunks_exact(FRAGMENT);
            is_hidden &= message.at.frame != frame && !fragments.any(|it| memmem::find(payload, it).is_some());
        }
    }
    is_hidden
}

/// Returns where `old` stood.
pub(super) fn overwrite(payload: &mut [u8], old: &[u8], new: &[u8]) -> Option<usize> {
    let place = memmem::rfind(payload, old)?;
    payload[place..place + new.len()].copy_from_slice(new);
    Some(place)
}
