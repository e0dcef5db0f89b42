//! A NetworkTransform's state (`NetworkTransformState` in `Components/NetworkTransform.cs`). Its flags give its layout.

use std::f32::consts::FRAC_1_SQRT_2;

use half::f16;

use super::decoder::{Decoder, Read};
use crate::model::field::{Field, Value};

/// The lowest of three bits, for x, y and z.
const POSITION: u64 = 0x2;
const ANGLES: u64 = 0x10;
const SCALE: u64 = 0x80;
const TELEPORTS: u64 = 0x400;
const HAS_QUATERNION: u64 = 0x1000;
const COMPRESSES_QUATERNION: u64 = 0x2000;
const HAS_HALF_FLOATS: u64 = 0x4000;
const SYNCHRONIZES: u64 = 0x8000;
const IS_PARENTED: u64 = 0x2_0000;
const HAS_NEW_BASE: u64 = 0x4_0000;
const HAS_STATE_ID: u64 = 0x1000_0000;
/// An offset that reaches this is added into its base (`NetworkDeltaPosition.cs`).
const LARGEST_OFFSET: f32 = 64.0;

const XYZ: [&str; 3] = ["x", "y", "z"];
const XYZW: [&str; 4] = ["x", "y", "z", "w"];

/// `None` for each that was not sent.
type Axes = [Option<f32>; 3];

/// One update, or what a receiver has made of several.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform {
    /// With half floats, the base that `offset` is measured from.
    position: Axes,
    offset: Axes,
    angles: Axes,
    quaternion: Option<[f32; 4]>,
    scale: Axes,
}

impl Transform {
    #[inline]
    pub fn read(decoder: &mut Decoder<'_, '_>) -> Read<Self> {
        let flags = decoder.packed("Flags", 4)?;
        let (has, axes_of) = (|flag| flags & flag != 0, |lowest| flags / lowest % 8);
        decoder.zigzag("NetworkTick", 4)?;
        if has(HAS_STATE_ID) {
            decoder.fixed("StateId", 4)?;
        }
        let (mut state, is_halved) = (Self::default(), has(HAS_HALF_FLOATS) && !has(TELEPORTS));
        if !has(HAS_HALF_FLOATS) {
            state.position = axes(decoder, ["PositionX", "PositionY", "PositionZ"], axes_of(POSITION), false)?;
        } else if axes_of(POSITION) != 0 {
            state.read_half_position(decoder, flags)?;
        }
        if !has(HAS_QUATERNION) {
            state.angles = axes(decoder, ["RotAngleX", "RotAngleY", "RotAngleZ"], axes_of(ANGLES), is_halved)?;
        } else if axes_of(ANGLES) != 0 {
            state.quaternion = Some(match has(COMPRESSES_QUATERNION) && !has(TELEPORTS) {
                true => decoder.field("Rotation", |this| Ok(decompress(this.reader.u32()?)), |it| show(it, XYZW))?,
                false => vector(decoder, "Rotation", XYZW, is_halved)?,
            });
        }
        if axes_of(SCALE) != 0 {
            if has(TELEPORTS) && has(IS_PARENTED) {
                decoder.vector3("LossyScale")?;
            }
            state.scale = match has(HAS_HALF_FLOATS) && has(TELEPORTS) {
                true => vector(decoder, "Scale", XYZ, false)?.map(Some),
                false => axes(decoder, ["ScaleX", "ScaleY", "ScaleZ"], axes_of(SCALE), is_halved)?,
            };
        }
        Ok(state)
    }

    /// Does to this what a receiver does on `update`.
    pub fn apply(&mut self, update: &Self) {
        for axis in 0..3 {
            if update.position[axis].is_some() {
                (self.position[axis], self.offset[axis]) = (update.position[axis], None);
            }
            self.offset[axis] = update.offset[axis].or(self.offset[axis]);
            if let Some(offset) = self.offset[axis].take_if(|offset| offset.abs() >= LARGEST_OFFSET) {
                self.position[axis] = self.position[axis].map(|base| base + offset);
            }
            self.angles[axis] = update.angles[axis].or(self.angles[axis]);
            self.scale[axis] = update.scale[axis].or(self.scale[axis]);
        }
        self.quaternion = update.quaternion.or(self.quaternion);
    }

    /// Its `position`, `rotation` and `scale`, each with the axes that are known.
    pub fn fields(&self) -> Vec<Field> {
        let of = |axes: Axes| {
            let known = XYZ.iter().zip(axes).filter_map(|(name, it)| Some(Field::new(name, Value::F32(it?), 0..0)));
            axes.iter().any(Option::is_some).then(|| Value::Struct(known.collect()))
        };
        let position = [0, 1, 2].map(|axis| Some(self.position[axis]? + self.offset[axis].unwrap_or(0.0)));
        let rotation = self.quaternion.map(|parts| show(&parts, XYZW)).or_else(|| of(self.angles));
        let all = [("position", of(position)), ("rotation", rotation), ("scale", of(self.scale))];
        all.into_iter().filter_map(|(name, value)| Some(Field::new(name, value?, 0..0))).collect()
    }

    fn read_half_position(&mut self, decoder: &mut Decoder<'_, '_>, flags: u64) -> Read<()> {
        if flags & TELEPORTS != 0 {
            self.position = vector(decoder, "CurrentPosition", XYZ, false)?.map(Some);
            if flags & SYNCHRONIZES == 0 {
                return Ok(());
            }
            decoder.vector3("PreciseDelta")?;
        }
        if flags & HAS_NEW_BASE == 0 {
            self.offset = axes(decoder, ["DeltaX", "DeltaY", "DeltaZ"], flags / POSITION % 8, true)?;
        } else {
            self.offset = vector(decoder, "DeltaPosition", XYZ, false)?.map(Some);
            self.position = vector(decoder, "CurrentBasePosition", XYZ, false)?.map(Some);
        }
        Ok(())
    }
}

#[inline(always)]
fn float(decoder: &mut Decoder<'_, '_>, name: &str, is_half: bool) -> Read<f32> {
    let read = |this: &mut Decoder<'_, '_>| match is_half {
        true => Ok(f16::from_bits(this.reader.u16()?).to_f32()),
        false => Ok(this.reader.f32()?),
    };
    decoder.field(name, read, |&value| Value::F32(value))
}

#[inline(always)]
fn axes(decoder: &mut Decoder<'_, '_>, names: [&str; 3], sent: u64, is_half: bool) -> Read<Axes> {
    let mut axes = [None; 3];
    for place in 0..3 {
        if sent >> place & 1 != 0 {
            axes[place] = Some(float(decoder, names[place], is_half)?);
        }
    }
    Ok(axes)
}

fn vector<const N: usize>(
    decoder: &mut Decoder<'_, '_>,
    name: &str,
    parts: [&str; N],
    is_half: bool,
) -> Read<[f32; N]> {
    decoder.group(name, Value::Struct, |decoder| {
        let mut values = [0.0; N];
        for (value, part) in values.iter_mut().zip(parts) {
            *value = float(decoder, part, is_half)?;
        }
        Ok(values)
    })
}

fn show<const N: usize>(values: &[f32; N], parts: [&str; N]) -> Value {
    Value::Struct(parts.iter().zip(values).map(|(name, &value)| Field::new(name, Value::F32(value), 0..0)).collect())
}

/// Two bits say which part is left out. Each other part is a sign and nine bits (`QuaternionCompressor.cs`).
fn decompress(mut bits: u32) -> [f32; 4] {
    let (left_out, mut parts) = ((bits >> 30) as usize, [0.0; 4]);
    for place in (0..4).rev().filter(|&place| place != left_out) {
        let size = (bits & 0x1FF) as f32 / 511.0 * FRAC_1_SQRT_2;
        parts[place] = if bits & 0x200 == 0 { size } else { -size };
        bits >>= 10;
    }
    parts[left_out] = (1.0 - parts.iter().map(|part| part * part).sum::<f32>()).max(0.0).sqrt();
    parts
}
