//! The hashes that turn a name into an id (Mirror's Core/Tools/Extensions.cs). Both run over UTF-16 code units.

/// The hash of releases before v82.6.0.
pub fn h31(text: &str) -> u32 {
    text.encode_utf16().fold(23, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// The hash since v82.6.0: FNV-1a over the low byte of each unit.
pub fn fnv(text: &str) -> u32 {
    text.encode_utf16().fold(0x811C_9DC5, |hash: u32, unit| (hash ^ u32::from(unit & 0xFF)).wrapping_mul(0x0100_0193))
}

/// The low half xor the high half.
pub fn fold(hash: u32) -> u16 {
    (hash ^ (hash >> 16)) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_match_mirrors() {
        for (text, old, new, folded) in [
            ("", 0x17, 0x811C_9DC5, 0x1CD9),
            ("Arena.EmoteMessage", 0x857D_238D, 0xCA60_A7F9, 0x6D99),
            ("Jeu.Événement☃", 0xDA6A_939D, 0x527B_CAE7, 0x989C),
        ] {
            assert_eq!((h31(text), fnv(text), fold(fnv(text))), (old, new, folded), "{text}");
        }
    }
}
