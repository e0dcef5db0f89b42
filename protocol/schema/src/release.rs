//! Mirror's version numbers, and the wire rules that hang on them.

use std::fmt;

use crate::Schema;
use crate::hash::{fnv, fold, h31};

/// A release of Mirror, ordered by age.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub(crate) u32, pub(crate) u32, pub(crate) u32);

impl Release {
    pub(crate) const OLDEST: Self = Self(66, 0, 9);
    pub(crate) const CURRENT: Self = Self(96, 11, 0);

    /// Reads `96.0.1`, `v89.8.0` or `2022_10`.
    pub fn parse(version: &str) -> Option<Self> {
        let mut numbers = version.trim().trim_start_matches('v').split(['.', '_', '-']).map(|part| part.parse().ok());
        let major = numbers.next()??;
        let minor = numbers.next().flatten().unwrap_or(0);
        let patch = numbers.next().flatten().unwrap_or(0);
        Some(match (major, minor) {
            // Two releases between v67 and v70 were named for their month.
            (2022, ..=9) => Self(68, 0, 0),
            (2022, _) => Self(69, 0, 0),
            _ => Self(major, minor, patch),
        })
    }

    /// The release to assume from the `89` or `70_0` of a `MIRROR_..._OR_NEWER` symbol.
    pub fn of_symbol(line: &str) -> Option<Self> {
        Some(match Self::parse(line)? {
            // These two symbols were added late in their line.
            Self(78, 0, 0) => Self(78, 3, 1),
            Self(86, 0, 0) => Self(86, 13, 1),
            // All but the first few tags with this symbol have variable-length integers.
            Self(90, 0, 0) => Self(90, 1, 0),
            first => first,
        })
    }

    /// Whether the newest symbol of both releases is the same.
    pub(crate) fn has_symbols_of(self, other: Self) -> bool {
        const LINES: [u32; 18] = [66, 68, 69, 70, 71, 73, 78, 79, 81, 82, 83, 84, 85, 86, 89, 90, 93, 96];
        let line = |release: Self| LINES.iter().filter(|first| **first <= release.0).count();
        line(self) == line(other)
    }

    /// The release that a build names, or else the current one.
    pub fn of(schema: &Schema) -> Self {
        Self::named_by(schema).unwrap_or(Self::CURRENT)
    }

    pub fn named_by(schema: &Schema) -> Option<Self> {
        Self::parse(schema.mirror_version.as_deref()?)
    }

    pub fn message_id(self, name: &str) -> u16 {
        if self < Self(82, 6, 0) { h31(name) as u16 } else { fold(fnv(name)) }
    }

    /// It is wider than 16 bits only before v67.0.3.
    pub fn function_id(self, signature: &str) -> u32 {
        if self < Self(67, 0, 3) {
            h31(signature)
        } else if self < Self(82, 6, 0) {
            h31(signature) & 0xFFFF
        } else if self < Self(96, 9, 21) {
            fnv(signature) & 0xFFFF
        } else {
            fold(fnv(signature)).into()
        }
    }

    pub fn writes_restricted_fields(self) -> bool {
        self < Self(79, 0, 0)
    }

    /// Whether the NetworkBehaviours of an object's children have component indexes too.
    pub fn counts_child_components(self) -> bool {
        self >= Self(79, 0, 0)
    }

    /// Whether `NetworkTransform` is only another name for `NetworkTransformUnreliable`.
    pub fn has_unreliable_transform(self) -> bool {
        self >= Self(80, 0, 0)
    }

    pub fn has_transform_client_authority(self) -> bool {
        self < Self(83, 0, 0)
    }

    pub fn compresses_rotation_by_default(self) -> bool {
        self >= Self(86, 13, 5)
    }

    /// Whether a client can send a component's state, which the server then has to read or else disconnect it.
    pub(crate) fn has_client_state(self) -> bool {
        self >= Self(69, 0, 0)
    }

    pub(crate) fn skips_leftover_bytes(self) -> bool {
        self >= Self(81, 0, 0)
    }

    pub(crate) fn writes_arrays_like_bytes(self) -> bool {
        self >= Self(89, 14, 3)
    }

    /// The same release stopped a game's writer from replacing a built-in one.
    pub(crate) fn has_varints(self) -> bool {
        self >= Self(90, 1, 0)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(68, ..) => f.write_str("2022_9"),
            Self(69, ..) => f.write_str("2022_10"),
            Self(major, minor, patch) => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_named_for_a_month_fall_between_v67_and_v70() {
        let releases = ["v67.1.0", "2022.9.15", "2022_10", "70.0.0\r\n"].map(|text| Release::parse(text).unwrap());
        assert!(releases.is_sorted_by(|earlier, later| earlier < later));
        assert_eq!(Release::parse("master"), None);
    }

    #[test]
    fn function_ids_follow_the_release() {
        let signature = "System.Void Arena.Fighter::CmdHit(System.Int32,UnityEngine.Vector3)";
        let ids = ["66.0.9", "73.0.0", "96.0.1", "96.11.0"].map(|v| Release::parse(v).unwrap().function_id(signature));
        assert_eq!(ids, [0x0DD0_94F0, 0x94F0, 0x4ED8, 0x2473]);
    }
}
