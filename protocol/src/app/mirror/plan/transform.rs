//! Mirror's NetworkTransforms (`Components/NetworkTransform/`).
//!
//! Their inspector switches are not on the wire. Each setting is a class of its own here, which the prefab picks, or else
//! the traffic.

use std::f32::consts::FRAC_1_SQRT_2;

use dropscope_schema::project::Component;

use crate::app::mirror::wire::decoder::{Decoder, Misread, Read};
use crate::app::mirror::wire::era::WireChange;
use crate::app::mirror::wire::varint;
use crate::model::field::{Field, Value};

/// The default step of a change in position or scale.
pub(crate) const PRECISION: f32 = 0.01;
const ROTATION_PRECISION: f32 = 0.001;
const AXES: [&str; 4] = ["x", "y", "z", "w"];
/// Integers and text, read as floats, nearly always lie outside this.
const PLAUSIBLE_SIZE: std::ops::Range<f32> = 1e-20..1e7;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Transform {
    flavour: Flavour,
    has_position: bool,
    /// Whether the rotation is packed, if there is one.
    rotation: Option<bool>,
    has_scale: bool,
    /// The steps of position, rotation and scale, where a prefab gives the settings.
    precisions: Option<[f32; 3]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    /// `NetworkTransform`, which v80.0.0 renamed.
    Original,
    Unreliable,
    Reliable,
    Hybrid,
}

impl Transform {
    /// The commonest first.
    pub(super) fn settings(flavour: Flavour) -> impl Iterator<Item = Self> {
        let switches = [(true, false), (true, true), (false, false)].into_iter();
        let can_pack = matches!(flavour, Flavour::Reliable | Flavour::Hybrid);
        switches
            .flat_map(move |(has_position, has_scale)| {
                [Some(true), Some(false), None].map(|rotation| Self {
                    flavour,
                    has_position,
                    rotation,
                    has_scale,
                    precisions: None,
                })
            })
            .filter(move |it| (can_pack || it.rotation != Some(true)) && (it.has_position || it.rotation.is_some()))
    }

    /// The same kind of transform, as a prefab sets it.
    pub(super) fn as_authored(self, component: &Component) -> Self {
        let step = |name, usual| component.options.get(name).map_or(usual, |step| *step as f32);
        Self {
            flavour: self.flavour,
            has_position: component.is_on("syncPosition"),
            rotation: component.is_on("syncRotation").then(|| component.is_on("compressRotation")),
            has_scale: component.is_on("syncScale"),
            precisions: Some([
                step("positionPrecision", PRECISION),
                step("rotationPrecision", ROTATION_PRECISION),
                step("scalePrecision", PRECISION),
            ]),
        }
    }

    pub(crate) fn is_authored(self) -> bool {
        self.precisions.is_some()
    }

    /// The step of `position`, `rotation` or `scale`.
    pub(crate) fn precision(self, of: &str) -> f32 {
        let [position, rotation, scale] = self.precisions.unwrap_or([PRECISION, ROTATION_PRECISION, PRECISION]);
        match of {
            "position" => position,
            "rotation" => rotation,
            _ => scale,
        }
    }

    /// The inspector's switches that `other` has the other way, each as this one has it.
    pub(crate) fn switches_unlike(self, other: Self) -> Vec<(&'static str, bool)> {
        let switches = |it: Self| [Some(it.has_position), Some(it.rotation.is_some()), it.rotation, Some(it.has_scale)];
        let names = ["Sync Position", "Sync Rotation", "Compress Rotation", "Sync Scale"];
        let pairs = names.into_iter().zip(switches(self).into_iter().zip(switches(other)));
        pairs.filter_map(|(name, (ours, theirs))| (ours? != theirs?).then_some((name, ours?))).collect()
    }

    pub(super) fn read(self, is_full: bool, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        let exists = match self.flavour {
            Flavour::Original => !decoder.era.since(WireChange::Sizes),
            Flavour::Unreliable => decoder.era.since(WireChange::PublicFieldsOnly),
            Flavour::Reliable => decoder.era.since(WireChange::RpcBuffer),
            Flavour::Hybrid => decoder.era.since(WireChange::DictionaryCodes),
        };
        match self.flavour {
            _ if !exists => Err(Misread::WrongEra),
            // Up to v96.1 it moves by remote calls, and its whole state starts with a tick.
            Flavour::Hybrid if !decoder.era.since(WireChange::Baselines) => match is_full {
                true => decoder.byte("baselineTick").and_then(|_| self.read_whole(decoder)),
                false => Err(Misread::WrongEra),
            },
            _ if is_full => self.read_whole(decoder),
            // Their movement travels in remote calls, and their state is never marked as changed.
            Flavour::Original | Flavour::Unreliable => Ok(()),
            Flavour::Reliable | Flavour::Hybrid => self.read_changes(decoder),
        }
    }

    /// Odd values help to guess the settings. They do not contradict a prefab.
    fn accept(self, read: Read<()>) -> Read<()> {
        if self.is_authored() && read == Err(Misread::Implausible) { Ok(()) } else { read }
    }

    fn read_whole(self, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        if self.has_position {
            self.accept(vector("position", decoder))?;
        }
        match self.rotation {
            Some(true) if self.flavour == Flavour::Reliable => self.accept(packed("rotation", decoder))?,
            Some(_) => self.accept(quaternion(decoder))?,
            None => {}
        }
        if self.has_scale { self.accept(vector("scale", decoder)) } else { Ok(()) }
    }

    fn read_changes(self, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        if self.has_position {
            steps("positionChanges", &AXES[..3], self.precision("position"), decoder)?;
        }
        match self.rotation {
            Some(true) => self.accept(packed("rotation", decoder))?,
            Some(false) if self.flavour == Flavour::Hybrid => {
                steps("rotationChanges", &AXES, self.precision("rotation"), decoder)?
            }
            Some(false) => self.accept(quaternion(decoder))?,
            None => {}
        }
        if self.has_scale { steps("scaleChanges", &AXES[..3], self.precision("scale"), decoder) } else { Ok(()) }
    }
}

/// `TransformSyncData.cs`: only the axes that changed are there.
pub(super) fn read_sync_data(decoder: &mut Decoder<'_, '_>) -> Read<()> {
    const PACKED: u8 = 0x08;
    const SCALE: u8 = 0x80;
    let changed = decoder.byte("changedDataByte")?;
    let (position, rotation) = (changed & 0b111, changed >> 4 & 0b111);
    some_axes("position", position, decoder)?;
    match changed & PACKED {
        0 => some_axes("vecRotation", rotation, decoder)?,
        _ if rotation != 0 => packed("quatRotation", decoder)?,
        _ => {}
    }
    if changed & SCALE == 0 { Ok(()) } else { decoder.vector3("scale") }
}

fn some_axes(name: &str, mask: u8, decoder: &mut Decoder<'_, '_>) -> Read<()> {
    if mask == 0 {
        return Ok(());
    }
    let mut axes = AXES.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
    decoder.group(name, Value::Struct, |decoder| axes.try_for_each(|(_, axis)| decoder.float(axis)))
}

fn steps(name: &str, axes: &[&str], precision: f32, decoder: &mut Decoder<'_, '_>) -> Read<()> {
    let show = |&steps: &i64| Value::F32(steps as f32 * precision);
    decoder.group(name, Value::Struct, |decoder| {
        axes.iter().try_for_each(|axis| decoder.field(axis, |it| Ok(varint::signed(&mut it.reader)?), show).map(drop))
    })
}

fn vector(name: &str, decoder: &mut Decoder<'_, '_>) -> Read<()> {
    let mut ahead = decoder.reader.clone();
    decoder.vector3(name)?;
    let is_plausible = |axis: f32| axis == 0.0 || PLAUSIBLE_SIZE.contains(&axis.abs());
    if (0..3).all(|_| ahead.f32().is_ok_and(is_plausible)) { Ok(()) } else { Err(Misread::Implausible) }
}

fn quaternion(decoder: &mut Decoder<'_, '_>) -> Read<()> {
    let mut ahead = decoder.reader.clone();
    decoder.quaternion("rotation")?;
    let length: f32 = (0..4).filter_map(|_| ahead.f32().ok()).map(|axis| axis * axis).sum();
    if (length - 1.0).abs() < 0.01 { Ok(()) } else { Err(Misread::Implausible) }
}

/// `Compression.CompressQuaternion`: which axis was the largest, and the other three in ten bits each.
fn packed(name: &str, decoder: &mut Decoder<'_, '_>) -> Read<()> {
    let start = decoder.reader.offset();
    let kept =
        |bits: u32| [20, 10, 0].map(|shift| ((bits >> shift & 1023) as f32 / 1023.0 * 2.0 - 1.0) * FRAC_1_SQRT_2);
    let largest_squared = |bits: u32| 1.0 - kept(bits).iter().map(|axis| axis * axis).sum::<f32>();
    let show = |&bits: &u32| {
        let mut axes = kept(bits).to_vec();
        axes.insert((bits >> 30) as usize, largest_squared(bits).max(0.0).sqrt());
        let fields = AXES.iter().zip(axes).map(|(name, axis)| Field::new(name, Value::F32(axis), start..start + 4));
        Value::Struct(fields.collect())
    };
    let bits = decoder.field(name, |it| Ok(it.reader.u32()?), show)?;
    // The largest of four axes is at least a half.
    if largest_squared(bits) > 0.2 { Ok(()) } else { Err(Misread::Implausible) }
}
