//! One component's state (`Core/NetworkBehaviour.cs`, `SyncList.cs`, `SyncDictionary.cs`, `SyncSet.cs`).

use super::transform::Transform;
use super::values::{Node, Slot, Walk};
use crate::app::mirror::wire::decoder::{Decoder, Misread, Read};
use crate::app::mirror::wire::era::WireChange;
use crate::model::field::Value;

/// Ends the name of a field that holds what happened to a value, and not the value.
pub(crate) const CHANGES: &str = "Changes";
const MASK_BITS: usize = 64;

#[derive(Debug)]
pub(crate) struct Class {
    pub serializer: Serializer,
    /// The nearest of its lineage that adds to the state. Classes with one owner cannot be told apart by it.
    pub owner: String,
    pub is_abstract: bool,
    pub(super) collections: Vec<Collection>,
    /// Those of each class that declares any, the base's first.
    pub(super) sync_vars: Vec<SyncVars>,
}

/// Those that one class declares. Their dirty bits may be an ancestor's too; both values are then sent.
#[derive(Debug)]
pub(super) struct SyncVars {
    pub slots: Vec<Slot>,
    pub first_bit: usize,
    /// Before [`WireChange::InheritedBits`].
    pub old_first_bit: usize,
}

/// Whose `OnSerialize` runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Serializer {
    Weaver,
    /// As the Weaver's, and the animation's state after a whole one.
    Animator,
    /// Every value every time, with no masks.
    Unmasked,
    Transform(Transform),
    /// The game's own.
    Opaque,
}

#[derive(Debug)]
pub(super) struct Collection {
    pub name: String,
    /// `name` with [`CHANGES`].
    pub changes_name: String,
    pub kind: Kind,
    pub item: Node,
}

#[derive(Debug)]
pub(super) enum Kind {
    List,
    Set,
    Dictionary { key: Node },
    Single,
}

impl Class {
    pub fn has_collection(&self, name: &str) -> bool {
        self.collections.iter().any(|collection| collection.name == name)
    }

    pub(super) fn read(&self, is_full: bool, walk: &mut Walk<'_>, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        match self.serializer {
            Serializer::Opaque => Err(Misread::Opaque),
            Serializer::Transform(transform) => transform.read(is_full, decoder),
            Serializer::Weaver | Serializer::Animator if !is_full => self.read_changes(walk, decoder),
            _ => {
                self.collections.iter().try_for_each(|collection| collection.read_whole(walk, decoder))?;
                self.sync_vars.iter().try_for_each(|own| walk.slots(&own.slots, decoder))?;
                if self.serializer == Serializer::Animator { read_animation(decoder) } else { Ok(()) }
            }
        }
    }

    fn read_changes(&self, walk: &mut Walk<'_>, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        let dirty = decoder.hidden("the mask of collections", |it| Ok(it.reader.u64()?))?;
        for (bit, collection) in self.collections.iter().enumerate().take(MASK_BITS) {
            if dirty >> bit & 1 == 1 {
                collection.read_changes(walk, decoder)?;
            }
        }
        for &SyncVars { ref slots, first_bit, old_first_bit } in &self.sync_vars {
            let is_old = first_bit != old_first_bit && !decoder.era.since(WireChange::InheritedBits);
            let first = if is_old { old_first_bit } else { first_bit };
            let dirty = decoder.hidden("the mask of SyncVars", |it| it.ulong(""))?;
            for (slot, bit) in slots.iter().zip(first..MASK_BITS) {
                if dirty >> bit & 1 == 1 {
                    walk.value(&slot.name, &slot.node, decoder)?;
                }
            }
        }
        Ok(())
    }
}

impl Collection {
    fn read_whole(&self, walk: &mut Walk<'_>, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        if let Kind::Single = self.kind {
            return walk.value(&self.name, &self.item, decoder);
        }
        let count = decoder.hidden(&self.name, |it| Ok(it.reader.u32()?))?;
        decoder.items(&self.name, count as usize, |decoder| match &self.kind {
            Kind::Dictionary { key } => decoder.group("", Value::List, |decoder| {
                walk.value("", key, decoder)?;
                walk.value("", &self.item, decoder)
            }),
            _ => walk.value("", &self.item, decoder),
        })?;
        // The next changes are already part of the whole; the receiver reads them and applies none.
        let ahead = decoder.hidden(&self.name, |it| Ok(it.reader.u32()?))?;
        if ahead > 0 {
            decoder.repeat_as(&self.changes_name, Value::UInt(ahead.into()), size_of::<u32>());
        }
        Ok(())
    }

    fn read_changes(&self, walk: &mut Walk<'_>, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        if let Kind::Single = self.kind {
            return walk.value(&self.name, &self.item, decoder);
        }
        let count = decoder.hidden(&self.name, |it| Ok(it.reader.u32()?))?;
        decoder.items(&self.changes_name, count as usize, |decoder| {
            decoder.group("", Value::Struct, |decoder| self.read_operation(walk, decoder))
        })
    }

    fn read_operation(&self, walk: &mut Walk<'_>, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        let era = decoder.era;
        let by_code: &[&str] = match self.kind {
            Kind::List if era.since(WireChange::ListCodes) => &["add", "set", "insert", "removeAt", "clear"],
            Kind::List => &["add", "clear", "insert", "removeAt", "set"],
            Kind::Dictionary { .. } if era.since(WireChange::DictionaryCodes) => &["add", "set", "remove", "clear"],
            Kind::Dictionary { .. } => &["add", "clear", "remove", "set"],
            _ if era.since(WireChange::SetCodes) => &["add", "remove", "clear"],
            _ => &["add", "clear", "remove"],
        };
        let read = |it: &mut Decoder<'_, '_>| by_code.get(usize::from(it.reader.u8()?)).ok_or(Misread::Implausible);
        let operation = *decoder.field("op", read, |&&name| Value::Text(name.into()))?;
        match (&self.kind, operation) {
            (_, "clear") => return Ok(()),
            (Kind::List, "set" | "insert" | "removeAt") => {
                _ = decoder.unsigned("index", |it| Ok(it.reader.u32()?.into()))?
            }
            (Kind::Dictionary { key }, _) => walk.value("key", key, decoder)?,
            _ => {}
        }
        match (&self.kind, operation) {
            (_, "removeAt") => Ok(()),
            (Kind::Dictionary { .. }, "remove") if era.since(WireChange::RemoveByKey) => Ok(()),
            _ => walk.value("item", &self.item, decoder),
        }
    }
}

/// `Components/NetworkAnimator.cs`. The parameters' types are in the animator asset, so they stay bytes.
fn read_animation(decoder: &mut Decoder<'_, '_>) -> Read<()> {
    const PARAMETER_MASK_BYTES: usize = 8;
    if !decoder.era.since(WireChange::AnimatorCounts) {
        return Err(Misread::Opaque);
    }
    let layers = decoder.hidden("layers", |it| Ok(it.reader.u8()?))?;
    decoder.items("layers", layers.into(), |decoder| {
        decoder.group("", Value::Struct, |decoder| {
            decoder.field("stateHash", |it| Ok(it.reader.i32()?), |&hash| Value::Int(hash.into()))?;
            decoder.float("normalizedTime")?;
            decoder.float("weight")
        })
    })?;
    let count = usize::from(decoder.hidden("parameters", |it| Ok(it.reader.u8()?))?);
    let length =
        decoder.reader.rest().len().clamp(PARAMETER_MASK_BYTES, PARAMETER_MASK_BYTES + count * size_of::<f32>());
    let read = |it: &mut Decoder<'_, '_>| Ok(it.reader.take(length)?.len());
    let bytes = decoder.reader.rest();
    decoder.field("parameters", read, |&length| Value::Bytes(bytes[..length].into()))?;
    if layers == 0 { Err(Misread::Implausible) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use dropscope_schema::Release;

    use crate::app::mirror::plan::{Dialect, Payload, Plan, Role, SERVER};
    use crate::app::mirror::wire::era::Eras;
    use crate::base::reader::Reader;
    use crate::{Build, Builds, Side};

    const SOURCE: &str = "using Mirror;
        class Unit : NetworkBehaviour { [SyncVar] byte health; }
        class Monster : Unit { [SyncVar] byte damage; }
        class Wolf : Monster { [SyncVar] byte pack; }
        class Holder<T> : NetworkBehaviour { [SyncVar] byte room; }
        class Chest : Holder<int> { [SyncVar] byte gold; }";

    /// The SyncVars among the changes that follow an empty mask of collections.
    fn changed(class: &str, release: &str, changes: &[u8]) -> Vec<String> {
        let schema = Arc::new(dropscope_csharp::link(vec![dropscope_csharp::parse("Game.cs", SOURCE, &[])]));
        let plan = Plan::new(&Builds::new(Some(Build { label: "game".into(), schema }), Vec::new()).unwrap());
        let subject = plan.subjects.iter().position(|subject| subject.name == class).unwrap();
        let (bytes, eras) = ([&[0u8; 8][..], changes].concat(), Eras::of(Release::parse(release).unwrap()));
        let dialect = Dialect { eras, preferred: eras };
        let payload = Payload { subject, bytes: Reader::new(&bytes), from: Side::Server, is_full: false, dialect };
        let (tree, misread) = plan.tree(&payload, SERVER, Role::Writer).unwrap();
        assert_eq!(misread, None);
        tree.fields.iter().map(|field| field.name.to_string()).collect()
    }

    #[test]
    fn dirty_bits_start_anew_below_a_generic_base() {
        assert_eq!(changed("Chest", "96.0.1", &[1, 7, 1, 9]), ["room", "gold"]);
    }

    #[test]
    fn old_releases_count_only_the_nearest_bases_dirty_bits() {
        assert_eq!(changed("Wolf", "96.0.1", &[4, 4, 4, 9]), ["pack"]);
        let mask = &2u64.to_le_bytes()[..];
        assert_eq!(changed("Wolf", "73.0.0", &[mask, mask, &[7], mask, &[9]].concat()), ["damage", "pack"]);
    }
}
