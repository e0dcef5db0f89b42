//! The types of message, and the table that gives each its id and version (`Messaging/ILPPMessageProvider.cs`).

use std::sync::LazyLock;

use dropscope_schema::ngo::hash32;
use strum::{EnumCount, VariantArray};

use super::decoder::{Read, zigzag};
use crate::base::reader::Reader;
use crate::base::side::Side;

/// The library's own table has 32 entries.
const MOST_IDS: usize = 64;

/// In the order of their ids in 2.x.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumCount, VariantArray)]
pub enum Type {
    ConnectionApproved,
    ConnectionRequest,
    ChangeOwnership,
    ClientConnected,
    ClientDisconnected,
    ClientRpc,
    CreateObject,
    DestroyObject,
    DisconnectReason,
    ForwardClientRpc,
    ForwardServerRpc,
    Named,
    NetworkTransform,
    NetworkVariableDelta,
    ParentSync,
    Proxy,
    Rpc,
    SceneEvent,
    ServerLog,
    ServerRpc,
    SessionOwner,
    TimeSync,
    Unnamed,
    AnticipationCounterSyncPing,
    AnticipationCounterSyncPong,
}

impl Type {
    pub fn name(self) -> String {
        format!("Unity.Netcode.{self:?}Message")
    }

    /// Set where only one side sends it, with a server and its clients.
    pub fn sender(self) -> Option<Side> {
        match self {
            Self::ConnectionRequest | Self::Proxy | Self::ServerLog | Self::ServerRpc => Some(Side::Client),
            Self::AnticipationCounterSyncPing => Some(Side::Client),
            Self::Named | Self::NetworkTransform | Self::NetworkVariableDelta => None,
            Self::Rpc | Self::SceneEvent | Self::Unnamed => None,
            _ => Some(Side::Server),
        }
    }

    /// Whether it holds objects or scenes, which a [`Layout`](super::dialect::Layout) changes.
    pub fn depends_on_layout(self) -> bool {
        matches!(self, Self::ConnectionApproved | Self::CreateObject | Self::SceneEvent)
    }

    pub fn needs_distributed_authority(self) -> bool {
        matches!(self, Self::ForwardClientRpc | Self::ForwardServerRpc | Self::SessionOwner)
    }

    #[inline]
    pub fn is_routine(self) -> bool {
        matches!(self, Self::TimeSync | Self::AnticipationCounterSyncPing | Self::AnticipationCounterSyncPong)
    }

    fn first_series(self) -> Series {
        match self {
            _ if self.needs_distributed_authority() => Series::V2,
            Self::NetworkTransform | Self::AnticipationCounterSyncPing | Self::AnticipationCounterSyncPong => {
                Series::V1_9
            }
            Self::ClientConnected | Self::ClientDisconnected | Self::Proxy | Self::Rpc => Series::V1_8,
            _ => Series::V1_3,
        }
    }
}

/// Releases that have the same types, by the first of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Series {
    V1_3,
    V1_8,
    V1_9,
    #[default]
    V2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Unused,
    /// One that a later release, or a fork, has added.
    Unknown,
    Known(Type),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    entries: [Entry; MOST_IDS],
    versions: [u8; Type::COUNT],
    pub series: Series,
}

/// The releases that one table stands for.
pub struct Releases {
    pub title: &'static str,
    pub table: Table,
    /// Whether an object's sizes have four bytes, where all of them agree.
    pub has_wide_sizes: Option<bool>,
}

/// The newest first.
pub static RELEASES: LazyLock<[Releases; 8]> = LazyLock::new(|| {
    // The versions are those of ConnectionApproved, ConnectionRequest, DestroyObject and NetworkVariableDelta.
    [
        ("2.5 or later", Series::V2, [2, 1, 2, 1], Some(true)),
        ("2.3 or 2.4", Series::V2, [2, 1, 1, 1], None),
        ("2.1 or 2.2", Series::V2, [2, 1, 0, 1], Some(false)),
        ("2.0", Series::V2, [1, 0, 0, 0], Some(false)),
        ("1.12 or a later 1.x", Series::V1_9, [1, 0, 0, 1], None),
        ("1.9 to 1.11", Series::V1_9, [1, 0, 0, 0], Some(false)),
        ("1.8", Series::V1_8, [1, 0, 0, 0], Some(false)),
        ("1.3 to 1.7", Series::V1_3, [0, 0, 0, 0], Some(false)),
    ]
    .map(|(title, series, versions, has_wide_sizes)| Releases {
        title,
        table: Table::stock(series, versions),
        has_wide_sizes,
    })
});

impl Table {
    /// A request and an approval both start with their sender's.
    pub fn read(reader: &mut Reader<'_>) -> Read<Self> {
        static HASHES: LazyLock<Vec<u32>> =
            LazyLock::new(|| Type::VARIANTS.iter().map(|known| hash32(&known.name())).collect());
        let mut table = Self::empty();
        for id in 0..zigzag(reader, 4)? as usize {
            let (hash, version) = (reader.u32()?, zigzag(reader, 4)?);
            match HASHES.iter().position(|&known| known == hash) {
                _ if id >= MOST_IDS || hash == 0 => {}
                Some(place) => table.add(id, Type::VARIANTS[place], version as u8),
                None => table.entries[id] = Entry::Unknown,
            }
        }
        Ok(table)
    }

    #[inline]
    pub fn entry(&self, id: u32) -> Entry {
        self.entries.get(id as usize).copied().unwrap_or(Entry::Unused)
    }

    #[inline]
    pub fn version(&self, of: Type) -> u8 {
        self.versions[of as usize]
    }

    /// The server's table as both sides use it: each writes the lower of their two versions.
    pub fn agreed_with(mut self, client: &Self) -> Self {
        self.versions.iter_mut().zip(client.versions).for_each(|(ours, theirs)| *ours = theirs.min(*ours));
        self
    }

    pub fn releases(&self) -> Option<&'static Releases> {
        RELEASES.iter().find(|known| (known.table.series, known.table.versions) == (self.series, self.versions))
    }

    pub fn title(&self) -> &'static str {
        self.releases().map_or(if self.series == Series::V2 { "2.x" } else { "1.x" }, |releases| releases.title)
    }

    fn stock(series: Series, versions: [u8; 4]) -> Self {
        let mut types = Vec::from_iter(Type::VARIANTS.iter().copied().filter(|it| it.first_series() <= series));
        if series < Series::V2 {
            types[2..].sort_by_key(|it| it.name());
        }
        let versioned =
            [Type::ConnectionApproved, Type::ConnectionRequest, Type::DestroyObject, Type::NetworkVariableDelta];
        let mut table = Self::empty();
        for (id, known) in types.into_iter().enumerate() {
            table.add(id, known, versioned.iter().position(|&it| it == known).map_or(0, |place| versions[place]));
        }
        table
    }

    fn empty() -> Self {
        Self { entries: [Entry::Unused; MOST_IDS], versions: [0; Type::COUNT], series: Series::V1_3 }
    }

    fn add(&mut self, id: usize, known: Type, version: u8) {
        (self.entries[id], self.versions[known as usize]) = (Entry::Known(known), version);
        self.series = self.series.max(known.first_series());
    }
}
