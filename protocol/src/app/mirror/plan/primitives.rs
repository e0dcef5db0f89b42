//! The values that Mirror has writers for (`Core/NetworkWriterExtensions.cs`).

use dropscope_schema::Primitive;

use crate::app::mirror::wire::decoder::{Decoder, Read, Tree};
use crate::app::mirror::wire::era::{Eras, WireChange};
use crate::app::mirror::wire::varint;
use crate::base::reader::{Reader, Short};
use crate::diagnosis::blame::Meaning;
use crate::model::field::Value;

const RECT: [&str; 4] = ["x", "y", "width", "height"];
const COLOR: [&str; 4] = ["r", "g", "b", "a"];
const MATRIX: [&str; 16] =
    ["m00", "m10", "m20", "m30", "m01", "m11", "m21", "m31", "m02", "m12", "m22", "m32", "m03", "m13", "m23", "m33"];

/// Of the commonest types whose size is the same in every release, and of which any bytes are a value.
#[inline(always)]
pub(super) fn fixed_size(primitive: Primitive) -> Option<u8> {
    use Primitive::*;
    Some(match primitive {
        Bool | Byte | Sbyte => 1,
        Short | Ushort | Half => 2,
        Float | FixedInt | FixedUint | NetworkIdentity => 4,
        Double | Vector2 => 8,
        Vector3 => 12,
        Vector4 | Quaternion | Color => 16,
        _ => return None,
    })
}

pub(super) fn read(name: &str, primitive: Primitive, decoder: &mut Decoder<'_, '_>) -> Read<()> {
    use Primitive::*;
    match primitive {
        Bool => decoder.flag(name).map(drop),
        Byte => decoder.byte(name).map(drop),
        Sbyte => plain(decoder, name, Reader::i8, |value| Value::Int(value.into())),
        Short => plain(decoder, name, Reader::i16, |value| Value::Int(value.into())),
        Ushort | LayerMask => plain(decoder, name, Reader::u16, |value| Value::UInt(value.into())),
        Char => plain(decoder, name, Reader::u16, |unit| Value::Text(std::string::String::from_utf16_lossy(&[unit]))),
        Int if decoder.era.since(WireChange::VarInts) => {
            plain(decoder, name, varint::signed, |value| Value::Int((value as i32).into()))
        }
        Long if decoder.era.since(WireChange::VarInts) => read(name, VarInt, decoder),
        Int | FixedInt => plain(decoder, name, Reader::i32, |value| Value::Int(value.into())),
        Long | FixedLong => plain(decoder, name, Reader::i64, Value::Int),
        Uint => decoder.uint(name).map(drop),
        Ulong => decoder.ulong(name).map(drop),
        FixedUint => plain(decoder, name, Reader::u32, |value| Value::UInt(value.into())),
        FixedUlong => plain(decoder, name, Reader::u64, Value::UInt),
        VarInt => plain(decoder, name, varint::signed, Value::Int),
        VarUint => plain(decoder, name, varint::unsigned, Value::UInt),
        Half => plain(decoder, name, Reader::u16, |bits| Value::F32(half::f16::from_bits(bits).into())),
        Float => decoder.float(name),
        Double | DateTime => decoder.double(name).map(drop),
        Decimal => plain(decoder, name, |it| Ok([it.u32()?, it.u32()?, it.u32()?, it.u32()?]), decimal),
        String => decoder.string(name).map(drop),
        Bytes => decoder.bytes(name).map(drop),
        Vector2 => decoder.floats(name, &["x", "y"]),
        Vector3 => decoder.vector3(name),
        Vector4 | Quaternion => decoder.quaternion(name),
        Vector2Int => alike(decoder, name, &["x", "y"], FixedInt),
        Vector3Int => alike(decoder, name, &["x", "y", "z"], FixedInt),
        Color => decoder.floats(name, &COLOR),
        Color32 => alike(decoder, name, &COLOR, Byte),
        Rect => decoder.floats(name, &RECT),
        Plane => decoder.group(name, Value::Struct, |it| it.vector3("normal").and_then(|()| it.float("distance"))),
        Ray => alike(decoder, name, &["origin", "direction"], Vector3),
        Matrix4x4 => decoder.floats(name, &MATRIX),
        Guid => decoder.guid(name).map(drop),
        NetworkIdentity => plain(decoder, name, Reader::u32, object),
        NetworkBehaviour => plain(decoder, name, behaviour, object),
        Texture2d => decoder.group(name, Value::Struct, |it| texture(it).map(drop)),
        Sprite => decoder.group(name, Value::Struct, |it| {
            if texture(it)? { it.floats("rect", &RECT).and_then(|()| read("pivot", Vector2, it)) } else { Ok(()) }
        }),
    }
}

/// The value as blame compares it with earlier ones; `None` for a type that it does not compare.
#[inline]
pub(super) fn number(primitive: Primitive, decoder: &mut Decoder<'_, '_>) -> Option<(Meaning, i64)> {
    use Primitive::*;
    let (has_varints, reader) = (decoder.era.since(WireChange::VarInts), &mut decoder.reader);
    let mut floats =
        |count| Some((Meaning::Float, (0..count).any(|_| reader.f32().is_ok_and(|it| !it.is_finite())).into()));
    let integer = match primitive {
        Float => return floats(1),
        Vector2 => return floats(2),
        Vector3 => return floats(3),
        Bool | Byte => reader.u8().map(i64::from),
        Sbyte => reader.i8().map(i64::from),
        Short => reader.i16().map(i64::from),
        Ushort => reader.u16().map(i64::from),
        Int | Long if has_varints => varint::signed(reader),
        VarInt => varint::signed(reader),
        Int | FixedInt => reader.i32().map(i64::from),
        Long | FixedLong => reader.i64(),
        VarUint => varint::unsigned(reader).map(|value| value as i64),
        Uint => return Some((Meaning::MaybeObject, decoder.uint("").ok()?.into())),
        FixedUint => return Some((Meaning::MaybeObject, reader.u32().ok()?.into())),
        NetworkIdentity | NetworkBehaviour => return Some((Meaning::Object, reader.u32().ok()?.into())),
        String => return Some((Meaning::Text, (i64::from(reader.u16().ok()?) - 1).min(1))),
        _ => return None,
    };
    Some((Meaning::Integer, integer.ok()?))
}

/// A value with the parts that every one of its type has, read from any bytes that are enough.
pub(crate) fn parts(primitive: Primitive, bytes: &[u8]) -> Value {
    let (era, mut tree) = (Eras::ANY.newest(), Tree::default());
    let result = read("", primitive, &mut Decoder::new(Reader::new(bytes), &era, Some(&mut tree)));
    result.ok().and(tree.fields.pop()).map_or(Value::Null, |field| field.value)
}

#[inline]
fn plain<'a, T: Copy>(
    decoder: &mut Decoder<'a, '_>,
    name: &str,
    read: impl FnOnce(&mut Reader<'a>) -> Result<T, Short>,
    show: impl FnOnce(T) -> Value,
) -> Read<()> {
    decoder.field(name, |decoder| Ok(read(&mut decoder.reader)?), |&value| show(value)).map(drop)
}

fn alike(decoder: &mut Decoder<'_, '_>, name: &str, parts: &[&str], each: Primitive) -> Read<()> {
    decoder.group(name, Value::Struct, |decoder| parts.iter().try_for_each(|part| read(part, each, decoder)))
}

fn decimal([flags, high, low, middle]: [u32; 4]) -> Value {
    let digits = u128::from(high) << 64 | u128::from(middle) << 32 | u128::from(low);
    let size = digits as f64 / 10f64.powi((flags >> 16 & 0xFF) as i32);
    Value::F64(if flags >> 31 == 1 { -size } else { size })
}

fn object(net_id: u32) -> Value {
    if net_id == 0 { Value::Null } else { Value::UInt(net_id.into()) }
}

fn behaviour(reader: &mut Reader<'_>) -> Result<u32, Short> {
    let net_id = reader.u32()?;
    reader.take(usize::from(net_id != 0))?;
    Ok(net_id)
}

/// Returns whether there is one. Its pixels stay bytes, since there may be millions.
fn texture(decoder: &mut Decoder<'_, '_>) -> Read<bool> {
    if decoder.era.since(WireChange::TextureSize) {
        if decoder.field("width", |it| Ok(it.reader.i16()?), |&width| Value::Int(width.into()))? == -1 {
            return Ok(false);
        }
        read("height", Primitive::Short, decoder)?;
    }
    let count = decoder.count("pixels")?.unwrap_or(0);
    plain(decoder, "pixels", |reader| reader.take(count * COLOR.len()), |bytes| Value::Bytes(bytes.into()))?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_size_is_what_reading_takes_in_every_release() {
        use Primitive::*;
        let small = [Bool, Byte, Sbyte, Short, Ushort, Half, Float, FixedInt, FixedUint, NetworkIdentity];
        for primitive in small.into_iter().chain([Double, Vector2, Vector3, Vector4, Quaternion, Color]) {
            for (eras, byte) in Eras::ANY.each().flat_map(|eras| [(eras, 0), (eras, 0xFF)]) {
                let (era, mut tree, bytes) = (eras.newest(), Tree::default(), [byte; 32]);
                let mut decoder = Decoder::new(Reader::new(&bytes), &era, Some(&mut tree));
                read("", primitive, &mut decoder).unwrap();
                assert_eq!(Some(decoder.reader.offset() as u8), fixed_size(primitive), "{primitive:?}");
            }
        }
    }
}
