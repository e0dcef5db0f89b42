//! Mirror's variable-length integers (`Core/Tools/Compression.cs`, the same in every release).

use crate::base::hint::rarely;
use crate::base::reader::{Reader, Short};

/// The largest number that takes one byte.
pub(crate) const ONE_BYTE: u8 = 240;

#[inline(always)]
pub(crate) fn unsigned(reader: &mut Reader<'_>) -> Result<u64, Short> {
    let first = reader.u8()?;
    if first <= ONE_BYTE {
        return Ok(first.into());
    }
    rarely();
    Ok(match first {
        ..=248 => 240 + 256 * u64::from(first - 241) + u64::from(reader.u8()?),
        249 => 2288 + u64::from(u16::from_be_bytes(reader.array()?)),
        _ => reader.take(usize::from(first - 247))?.iter().rfold(0, |high, &low| high << 8 | u64::from(low)),
    })
}

#[inline]
pub(crate) fn signed(reader: &mut Reader<'_>) -> Result<i64, Short> {
    unsigned(reader).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

pub(crate) fn write(value: u64, out: &mut Vec<u8>) {
    match value {
        0..=240 => out.push(value as u8),
        241..=2287 => out.extend([241 + ((value - 240) >> 8) as u8, (value - 240) as u8]),
        2288..=67823 => out.extend(std::iter::once(249).chain(((value - 2288) as u16).to_be_bytes())),
        _ => {
            let length = value.ilog2() as usize / 8 + 1;
            out.push(247 + length as u8);
            out.extend(&value.to_le_bytes()[..length]);
        }
    }
}

pub(crate) fn write_signed(value: i64, out: &mut Vec<u8>) {
    write(((value << 1) ^ (value >> 63)) as u64, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_length_reads_at_its_edges() {
        let cases = [
            ("f0", 240),
            ("f101", 241),
            ("f8ff", 2287),
            ("f90000", 2288),
            ("f9ffff", 67823),
            ("faf00801", 67824),
            ("fbffffffff", u32::MAX.into()),
            ("ffffffffffffffffff", u64::MAX),
        ];
        for (text, value) in cases {
            let bytes = hex::decode(text).unwrap();
            assert_eq!(unsigned(&mut Reader::new(&bytes)), Ok(value));
            let mut written = Vec::new();
            write(value, &mut written);
            assert_eq!(written, bytes);
            assert!(unsigned(&mut Reader::new(&bytes[..bytes.len() - 1])).is_err());
        }
        assert_eq!(signed(&mut Reader::new(&[0x09])), Ok(-5));
        assert_eq!(signed(&mut Reader::new(&[0xf1, 0x14])), Ok(130));
    }
}
