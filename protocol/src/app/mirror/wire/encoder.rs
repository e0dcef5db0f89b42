//! Writes as `NetworkWriter` does: the reverse of the decoder, for the values that Mirror has writers for.

use dropscope_schema::Primitive;

use super::era::{Era, WireChange};
use super::varint;
use crate::model::edit::{Edit, EditError, integer, real};
use crate::model::field::Value;

pub(crate) struct Encoder<'e> {
    pub out: Vec<u8>,
    pub era: &'e Era,
}

impl<'e> Encoder<'e> {
    pub fn new(era: &'e Era) -> Self {
        Self { out: Vec::new(), era }
    }

    /// A primitive that is one value, and not several parts. Without a `value` it writes zero, or an empty one.
    pub fn scalar(&mut self, primitive: Primitive, value: Option<&Value>) -> Edit<()> {
        use Primitive::*;
        let (number, has_varints) = (value.unwrap_or(&Value::UInt(0)), self.era.since(WireChange::VarInts));
        match (primitive, value) {
            (Bool, None | Some(Value::Bool(_))) => self.put([u8::from(value == Some(&Value::Bool(true)))]),
            (Byte, _) => self.put(integer::<u8>(number)?.to_le_bytes()),
            (Sbyte, _) => self.put(integer::<i8>(number)?.to_le_bytes()),
            (Short, _) => self.put(integer::<i16>(number)?.to_le_bytes()),
            (Ushort | LayerMask, _) | (Char, None) => self.put(integer::<u16>(number)?.to_le_bytes()),
            (Int, _) if has_varints => varint::write_signed(integer::<i32>(number)?.into(), &mut self.out),
            (Uint, _) if has_varints => varint::write(integer::<u32>(number)?.into(), &mut self.out),
            (Long, _) if has_varints => return self.scalar(VarInt, value),
            (Ulong, _) if has_varints => return self.scalar(VarUint, value),
            (Int | FixedInt, _) => self.put(integer::<i32>(number)?.to_le_bytes()),
            (Long | FixedLong, _) => self.put(integer::<i64>(number)?.to_le_bytes()),
            (NetworkIdentity | NetworkBehaviour, None | Some(Value::Null)) => self.put([0; 4]),
            (Uint | FixedUint | NetworkIdentity, _) => self.put(integer::<u32>(number)?.to_le_bytes()),
            (Ulong | FixedUlong, _) => self.put(integer::<u64>(number)?.to_le_bytes()),
            (VarInt, _) => varint::write_signed(integer(number)?, &mut self.out),
            (VarUint, _) => varint::write(integer(number)?, &mut self.out),
            (Half, _) => self.put(half::f16::from_f64(real(number)?).to_le_bytes()),
            (Float, _) => self.put((real(number)? as f32).to_le_bytes()),
            (Double | DateTime, _) => self.put(real(number)?.to_le_bytes()),
            (Decimal | Guid, None) => self.put([0; 16]),
            (Char, Some(Value::Text(text))) if text.encode_utf16().count() == 1 => {
                self.out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
            }
            (Guid, Some(Value::Text(text))) => self.guid(text)?,
            (String, None) => self.string("")?,
            (String, Some(Value::Null)) => self.put([0; 2]),
            (String, Some(Value::Text(text))) => self.string(text)?,
            (Bytes, None) => self.bytes(&[]),
            (Bytes, Some(Value::Null)) => self.length(None),
            (Bytes, Some(Value::Bytes(bytes))) => self.bytes(bytes),
            (Bytes, Some(Value::Text(text))) => self.bytes(&hex::decode(text)?),
            _ => return Err(EditError::new(format!("{number} cannot be written as a {primitive:?}"))),
        }
        Ok(())
    }

    /// The count before an array's items; `None` for a null one.
    pub fn count(&mut self, count: Option<usize>) {
        match self.era.since(WireChange::CountPlusOne) {
            true => self.length(count),
            false => self.put(count.map_or(-1, |count| count as i32).to_le_bytes()),
        }
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.length(Some(bytes.len()));
        self.out.extend(bytes);
    }

    /// What follows the id of a command or an RPC.
    pub fn call(&mut self, net_id: u32, component: u8, function: u32, arguments: &[u8]) -> Edit<()> {
        self.scalar(Primitive::Uint, Some(&Value::UInt(net_id.into())))?;
        self.put([component]);
        let is_wide = !self.era.since(WireChange::NarrowFunctionHash) && self.era.since(WireChange::WideFunctionHash);
        self.out.extend(&function.to_le_bytes()[..if is_wide { 4 } else { 2 }]);
        self.bytes(arguments);
        Ok(())
    }

    pub fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.out.extend(bytes);
    }

    fn length(&mut self, length: Option<usize>) {
        let plus_one = length.map_or(0, |length| length as u32 + 1);
        match self.era.since(WireChange::VarLengths) {
            true => varint::write(plus_one.into(), &mut self.out),
            false => self.put(plus_one.to_le_bytes()),
        }
    }

    fn string(&mut self, text: &str) -> Edit<()> {
        let plus_one = u16::try_from(text.len() + 1).map_err(|_| EditError::new("the text is too long for Mirror"))?;
        self.put(plus_one.to_le_bytes());
        self.out.extend(text.as_bytes());
        Ok(())
    }

    fn guid(&mut self, text: &str) -> Edit<()> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(text.replace('-', ""), &mut bytes)?;
        // .NET writes the first three groups little-endian.
        [0..4, 4..6, 6..8].into_iter().for_each(|group| bytes[group].reverse());
        self.put(bytes);
        Ok(())
    }
}
