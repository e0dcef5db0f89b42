//! Telepathy's bytes, in both directions (`Telepathy/ThreadFunctions.cs`): a stream of payloads, each behind its
//! length as a big-endian `i32`.

pub const HEADER: usize = 4;

/// The length that the header at the start of `bytes` states. The receiver disconnects on one below 1.
#[inline]
pub fn length(bytes: &[u8]) -> Option<i32> {
    bytes.first_chunk().copied().map(i32::from_be_bytes)
}

/// The first payload and the bytes after it, if it is all there.
pub fn parse(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = usize::try_from(length(bytes)?).ok().filter(|&length| length > 0)?;
    bytes[HEADER..].split_at_checked(length)
}

pub fn encode(payload: &[u8], out: &mut Vec<u8>) {
    out.extend((payload.len() as i32).to_be_bytes());
    out.extend(payload);
}
