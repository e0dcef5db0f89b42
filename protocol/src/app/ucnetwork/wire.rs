//! UCNetwork's messages, in both directions (`UCNetwork.cs`, `ClientNetwork.cs`, `ServerNetwork.cs`).
//!
//! Each is one Lidgren payload: an `i32` type and its fields, with no length or trailer.

pub use super::arguments::Argument;
use crate::base::side::Side;
use crate::model::field::Field;
use crate::transport::lidgren::bits::{BitReader, BitWriter, Bits, Flaw, Misread, Read};

/// The id that Lidgren's handshake carries.
pub const APPLICATION: &[u8] = b"UpsilonCircuit";
/// As an RPC's object: the network component's own game object.
pub const NO_OBJECT: i32 = -1;
/// The ids in one grant.
pub const POOL: i32 = 500;
pub const SYNC_CHANNEL: u8 = 10;
pub const VOICE_CHANNEL: u8 = 11;

/// `MessageReceiver`. An RPC's is a set of these; a sync's is exactly one.
pub mod receiver {
    pub const SERVER_ONLY: i32 = 1;
    pub const ALL_CLIENTS: i32 = 2;
    pub const OTHER_CLIENTS: i32 = 4;
    pub const ALL_CLIENTS_IN_AREA: i32 = 8;
    pub const OTHER_CLIENTS_IN_AREA: i32 = 16;
    /// What every RPC of the server's own says.
    pub const SINGLE_CLIENT: i32 = 32;

    /// Such as `ServerOnly | OtherClients`.
    pub fn name(receiver: i32) -> String {
        const NAMES: [&str; 6] =
            ["ServerOnly", "AllClients", "OtherClients", "AllClientsInArea", "OtherClientsInArea", "SingleClient"];
        match receiver {
            1..64 => Vec::from_iter((0..6).filter(|bit| receiver >> bit & 1 == 1).map(|bit| NAMES[bit])).join(" | "),
            _ => format!("receiver {receiver}"),
        }
    }
}

macro_rules! kinds {
    ($($name:ident = $id:literal as $text:expr),* $(,)?) => {
        /// `MessageType`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Kind {
            $($name = $id),*
        }

        impl Kind {
            #[inline]
            pub fn with_id(id: i32) -> Option<Self> {
                match id {
                    $($id => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => $text),*
                }
            }
        }
    };
}

kinds! {
    Sync = 1 as "SyncUpdate",
    Instantiate = 2 as "Instantiate",
    AddToArea = 3 as "AddToArea",
    RemoveFromArea = 4 as "RemoveFromArea",
    Rpc = 5 as "RPC",
    IdAllocation = 6 as "IdAllocation",
    OwnershipGained = 7 as "OwnershipGained",
    OwnershipLost = 8 as "OwnershipLost",
    Destroy = 9 as "Destroy",
    Voice = 10 as "VoiceData",
    LiteSync = 11 as "LiteSyncUpdate",
    ConnectSync = 12 as "ConnectNetworkSync",
    AddObjectToArea = 13 as "AddObjectToArea",
    RemoveObjectFromArea = 14 as "RemoveObjectFromArea",
}

impl Kind {
    /// The number that a payload starts with.
    #[inline]
    pub fn id_of(payload: &[u8]) -> Option<i32> {
        payload.first_chunk().copied().map(i32::from_le_bytes)
    }

    /// Set where the other side has no handler for it.
    #[inline]
    pub fn only_sender(self) -> Option<Side> {
        match self {
            Self::IdAllocation | Self::OwnershipGained | Self::OwnershipLost => Some(Side::Server),
            Self::AddObjectToArea | Self::RemoveObjectFromArea => Some(Side::Client),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform {
    pub position: [f32; 3],
    pub rotation: [f32; 4],
}

/// Strings are the bytes on the wire, which need not be UTF-8.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Message<'a> {
    /// SyncUpdate; without a transform, LiteSyncUpdate.
    Sync {
        receiver: i32,
        object: i32,
        transform: Option<Transform>,
        data: &'a [u8],
    },
    /// Only the server adds `json`, and older copies of it do not.
    Instantiate {
        object: i32,
        prefab: &'a [u8],
        transform: Transform,
        json: Option<&'a [u8]>,
    },
    AddToArea(i32),
    RemoveFromArea(i32),
    Rpc(Rpc<'a>),
    /// `end` is exclusive.
    IdAllocation {
        start: i32,
        end: i32,
    },
    OwnershipGained(i32),
    OwnershipLost(i32),
    Destroy(i32),
    Voice {
        object: i32,
        compression: i32,
        voice: i32,
        channel: i32,
        data: &'a [u8],
    },
    /// Only the server adds `object`.
    ConnectSync {
        transform: Transform,
        name: &'a [u8],
        object: Option<i32>,
    },
    AddObjectToArea {
        object: i32,
        area: i32,
    },
    RemoveObjectFromArea {
        object: i32,
        area: i32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rpc<'a> {
    pub receiver: i32,
    pub object: i32,
    pub function: &'a [u8],
    /// A letter an argument. Absent where the sender met a type that it cannot write.
    pub types: Option<&'a [u8]>,
    /// Read them with [`Rpc::arguments`], and write them with [`Argument::encode`].
    pub packed: Bits<'a>,
}

impl<'a> Rpc<'a> {
    pub fn arguments(&self) -> impl Iterator<Item = Result<Argument<'a>, Misread>> + use<'a> {
        let mut reader = BitReader::new(self.packed, None);
        self.types.unwrap_or_default().iter().map(move |&letter| Argument::read(letter, &mut reader))
    }
}

impl<'a> Message<'a> {
    /// Fails also where bytes are left over, which the real receiver ignores.
    pub fn parse(payload: Bits<'a>, from: Side) -> Result<Self, Misread> {
        match Self::read(payload, from, None)? {
            (message, None) => Ok(message),
            (_, Some(misread)) => Err(misread),
        }
    }

    /// With what is wrong after the fields: in an RPC's arguments, or at the end. Arguments follow in `fields`.
    #[inline(always)]
    pub(super) fn read(
        payload: Bits<'a>,
        from: Side,
        fields: Option<&mut Vec<Field>>,
    ) -> Read<(Self, Option<Misread>)> {
        let mut reader = BitReader::new(payload, fields);
        let id = reader.i32("type")?;
        let kind = Kind::with_id(id).ok_or(Misread { field: "type", bit: 0, flaw: Flaw::Unknown(id) })?;
        let message = Self::read_fields(kind, from, &mut reader)?;
        Ok(match message {
            Self::Rpc(Rpc { types: Some(types), .. }) => (message, check_arguments(types, reader)),
            _ => (message, leftover(&reader)),
        })
    }

    #[inline(always)]
    fn read_fields(kind: Kind, from: Side, reader: &mut BitReader<'a, '_>) -> Read<Self> {
        Ok(match kind {
            Kind::Sync | Kind::LiteSync => Self::Sync {
                receiver: reader.i32("receiver")?,
                object: object(reader)?,
                transform: if kind == Kind::Sync { Some(transform(reader)?) } else { None },
                data: reader.bytes("data")?,
            },
            Kind::Instantiate => Self::Instantiate {
                object: object(reader)?,
                prefab: reader.text("prefab_name")?,
                transform: transform(reader)?,
                json: if from == Side::Server && reader.left() > 0 { Some(reader.text("object_json")?) } else { None },
            },
            Kind::AddToArea => Self::AddToArea(reader.i32("area_id")?),
            Kind::RemoveFromArea => Self::RemoveFromArea(reader.i32("area_id")?),
            Kind::Rpc => Self::Rpc(Rpc {
                receiver: reader.i32("receiver")?,
                object: object(reader)?,
                function: reader.text("function_name")?,
                types: if reader.left() > 0 { Some(reader.text("type_string")?) } else { None },
                packed: reader.rest(),
            }),
            Kind::IdAllocation => Self::IdAllocation { start: reader.i32("start_id")?, end: reader.i32("end_id")? },
            Kind::OwnershipGained => Self::OwnershipGained(object(reader)?),
            Kind::OwnershipLost => Self::OwnershipLost(object(reader)?),
            Kind::Destroy => Self::Destroy(object(reader)?),
            Kind::Voice => Self::Voice {
                object: object(reader)?,
                compression: reader.i32("compression")?,
                voice: reader.i32("voice_id")?,
                channel: reader.i32("voice_channel")?,
                data: reader.bytes("data")?,
            },
            Kind::ConnectSync => Self::ConnectSync {
                transform: transform(reader)?,
                name: reader.text("object_name")?,
                object: if from == Side::Server { Some(object(reader)?) } else { None },
            },
            Kind::AddObjectToArea => Self::AddObjectToArea { object: object(reader)?, area: reader.i32("area_id")? },
            Kind::RemoveObjectFromArea => {
                Self::RemoveObjectFromArea { object: object(reader)?, area: reader.i32("area_id")? }
            }
        })
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Sync { transform: Some(_), .. } => Kind::Sync,
            Self::Sync { transform: None, .. } => Kind::LiteSync,
            Self::Instantiate { .. } => Kind::Instantiate,
            Self::AddToArea(_) => Kind::AddToArea,
            Self::RemoveFromArea(_) => Kind::RemoveFromArea,
            Self::Rpc(_) => Kind::Rpc,
            Self::IdAllocation { .. } => Kind::IdAllocation,
            Self::OwnershipGained(_) => Kind::OwnershipGained,
            Self::OwnershipLost(_) => Kind::OwnershipLost,
            Self::Destroy(_) => Kind::Destroy,
            Self::Voice { .. } => Kind::Voice,
            Self::ConnectSync { .. } => Kind::ConnectSync,
            Self::AddObjectToArea { .. } => Kind::AddObjectToArea,
            Self::RemoveObjectFromArea { .. } => Kind::RemoveObjectFromArea,
        }
    }

    #[inline]
    pub fn object(&self) -> Option<i32> {
        match *self {
            Self::Sync { object, .. }
            | Self::Instantiate { object, .. }
            | Self::OwnershipGained(object)
            | Self::OwnershipLost(object)
            | Self::Destroy(object)
            | Self::Voice { object, .. }
            | Self::AddObjectToArea { object, .. }
            | Self::RemoveObjectFromArea { object, .. } => Some(object),
            Self::Rpc(Rpc { object, .. }) => (object != NO_OBJECT).then_some(object),
            Self::ConnectSync { object, .. } => object,
            Self::AddToArea(_) | Self::RemoveFromArea(_) | Self::IdAllocation { .. } => None,
        }
    }

    pub fn encode(&self, out: &mut BitWriter) {
        ints(out, [self.kind() as i32]);
        match *self {
            Self::Sync { receiver, object, transform, data } => {
                let out = transform.iter().fold(ints(out, [receiver, object]), write_transform);
                ints(out, [data.len() as i32]).bits(data.into())
            }
            Self::Instantiate { object, prefab, transform, json } => {
                json.into_iter().fold(write_transform(ints(out, [object]).text(prefab), &transform), BitWriter::text)
            }
            Self::Rpc(Rpc { receiver, object, function, types, packed }) => {
                types.into_iter().fold(ints(out, [receiver, object]).text(function), BitWriter::text).bits(packed)
            }
            Self::Voice { object, compression, voice, channel, data } => {
                ints(out, [object, compression, voice, channel, data.len() as i32]).bits(data.into())
            }
            Self::ConnectSync { transform, name, object } => ints(write_transform(out, &transform).text(name), object),
            Self::AddToArea(id)
            | Self::RemoveFromArea(id)
            | Self::OwnershipGained(id)
            | Self::OwnershipLost(id)
            | Self::Destroy(id) => ints(out, [id]),
            Self::IdAllocation { start, end } => ints(out, [start, end]),
            Self::AddObjectToArea { object, area } | Self::RemoveObjectFromArea { object, area } => {
                ints(out, [object, area])
            }
        };
    }
}

/// The login that a client's Connect carries, in clear.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hail<'a> {
    pub username: &'a [u8],
    pub password: &'a [u8],
    pub client_type: &'a [u8],
    pub unique_id: u64,
}

impl<'a> Hail<'a> {
    pub fn parse(hail: Bits<'a>) -> Result<Self, Misread> {
        Self::read(&mut BitReader::new(hail, None))
    }

    pub(super) fn read(reader: &mut BitReader<'a, '_>) -> Read<Self> {
        let (username, password) = (reader.text("username")?, reader.text("password")?);
        Ok(Self { username, password, client_type: reader.text("client_type")?, unique_id: reader.u64("unique_id")? })
    }

    pub fn encode(&self, out: &mut BitWriter) {
        out.text(self.username).text(self.password).text(self.client_type).bytes(self.unique_id.to_le_bytes());
    }
}

#[inline(always)]
fn object(reader: &mut BitReader<'_, '_>) -> Read<i32> {
    reader.i32("network_id")
}

#[inline(always)]
fn transform(reader: &mut BitReader<'_, '_>) -> Read<Transform> {
    Ok(Transform { position: reader.floats("position")?, rotation: reader.floats("rotation")? })
}

fn check_arguments(types: &[u8], mut reader: BitReader<'_, '_>) -> Option<Misread> {
    types.iter().find_map(|&letter| Argument::read(letter, &mut reader).err()).or_else(|| leftover(&reader))
}

/// Reassembly rounds a message up to whole bytes.
#[inline(always)]
fn leftover(reader: &BitReader<'_, '_>) -> Option<Misread> {
    (reader.left() >= 8).then_some(Misread { field: "", bit: reader.position(), flaw: Flaw::Leftover(reader.left()) })
}

fn ints(out: &mut BitWriter, numbers: impl IntoIterator<Item = i32>) -> &mut BitWriter {
    out.bytes(numbers.into_iter().flat_map(i32::to_le_bytes))
}

fn write_transform<'w>(out: &'w mut BitWriter, transform: &Transform) -> &'w mut BitWriter {
    out.floats(&transform.position).floats(&transform.rotation)
}
