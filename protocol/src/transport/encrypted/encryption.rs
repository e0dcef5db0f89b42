//! Mirror's encryption transport (`Encryption/EncryptedConnection.cs`), which wraps any other transport's payloads.
//!
//! ```text
//! start  [02] [the client's public key, in DER]
//! data   [01] [ciphertext] [16 bytes of tag] [12 bytes of nonce, which counts up, little-endian]
//! ```

use crate::base::side::{PerSide, Side};
use crate::transport::Encryption;

pub(crate) const ENCRYPTION: Encryption = Encryption {
    explanation: "The payload is encrypted by Mirror's EncryptionTransport, so only the transport beneath is judged.",
    advice: "To see the messages, leave the EncryptionTransport out of a development build.",
    hides_disconnects: false,
};

const DATA: u8 = 1;
const START: u8 = 2;
const DER_SEQUENCE: u8 = 0x30;
/// The object identifier that marks an elliptic curve's public key.
const CURVE_KEY: &[u8] = &[0x06, 0x07, 0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x02, 0x01];
/// A batch's clock, and the tag.
const SHORTEST_BODY: usize = 24;
/// Nonces that must follow on from the one before, and how far ahead of it they may be.
const PROOF: u32 = 3;
const WIDEST_STEP: u128 = 64;

/// Gathers evidence from a connection's first payloads.
#[derive(Default)]
pub(crate) struct Signs {
    has_key: bool,
    nonces: PerSide<Option<u128>>,
    steps: u32,
}

impl Signs {
    pub fn handle(&mut self, from: Side, payload: &[u8]) {
        match payload {
            [START, DER_SEQUENCE, key @ ..] => {
                self.has_key |= key.windows(CURVE_KEY.len()).take(8).any(|part| part == CURVE_KEY);
            }
            [DATA, rest @ ..] => {
                let Some((body, nonce)) = rest.split_last_chunk::<12>() else { return };
                // A nonce starts at random, which a game's own counter in padding does not.
                if body.len() >= SHORTEST_BODY && nonce.iter().filter(|&&byte| byte == 0).count() < 4 {
                    let nonce = nonce.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte));
                    let step = self.nonces[from].replace(nonce).map(|last| last.abs_diff(nonce));
                    self.steps += u32::from(step.is_some_and(|step| (1..=WIDEST_STEP).contains(&step)));
                }
            }
            _ => {}
        }
    }

    pub fn are_proof(&self) -> bool {
        self.has_key || self.steps >= PROOF
    }
}

pub(crate) fn is_proven_by<'a>(payloads: impl Iterator<Item = (Side, &'a [u8])>) -> bool {
    let mut signs = Signs::default();
    payloads.for_each(|(from, payload)| signs.handle(from, payload));
    signs.are_proof()
}
