//! What each build's prefabs and scenes say about the objects that are spawned.

use std::sync::Arc;

use dropscope_schema::project::{NetworkObject, Project};

use super::{Body, Plan, SERVER, Serializer, Transform};
use crate::app::mirror::wire::builtin::Prefab;

/// One build's project.
pub(crate) struct Objects {
    pub project: Arc<Project>,
    /// By object and component index, the subject of each class that is known.
    pub(super) classes: Vec<Vec<Option<usize>>>,
}

/// One object of one build's project.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ObjectId {
    pub build: u8,
    pub place: u32,
}

impl Plan {
    pub fn project(&self, build: usize) -> Option<&Project> {
        Some(&self.projects[build].as_ref()?.project)
    }

    pub fn find_object(&self, prefab: Prefab, build: usize) -> Option<ObjectId> {
        let project = self.project(build)?;
        let object = match prefab {
            Prefab::Scene(id) => project.scene_object(id),
            Prefab::Asset(id) => {
                u32::try_from(id).map_or_else(|_| project.prefab_by_guid(&guid_text(id)), |id| project.prefab(id))
            }
            Prefab::Unseen(..) => None,
        }?;
        let place = project.objects.iter().position(|other| std::ptr::eq(other, object))?;
        Some(ObjectId { build: build as u8, place: place as u32 })
    }

    /// `None` for an id that came with a message of another plan.
    pub fn object(&self, id: ObjectId) -> Option<&NetworkObject> {
        self.projects.get(usize::from(id.build))?.as_ref()?.project.objects.get(id.place as usize)
    }

    /// The subjects of its components, unless the project leaves their indexes in doubt.
    pub fn authored_classes(&self, id: ObjectId) -> Option<&[Option<usize>]> {
        self.object(id).filter(|object| object.doubt.is_none())?;
        Some(&self.projects[usize::from(id.build)].as_ref()?.classes[id.place as usize])
    }

    /// The settings of a class that is one of Mirror's transforms.
    pub fn transform(&self, class: usize) -> Option<Transform> {
        let form = self.form(class, SERVER).or_else(|| self.subjects[class].forms.iter().flatten().next())?;
        match &form.body {
            Body::State(class) => match class.serializer {
                Serializer::Transform(transform) => Some(transform),
                _ => None,
            },
            Body::Record(_) => None,
        }
    }

    /// Whether a class or a call is from Mirror's examples, which the game does not use.
    pub fn is_example(&self, class: usize) -> bool {
        self.subjects[class].is_stock && self.form(class, SERVER).is_some_and(|form| !form.place.file.is_empty())
    }
}

/// As a `.meta` file has it. .NET writes the first three groups with their low byte first.
fn guid_text(wire: u128) -> String {
    let mut bytes = wire.to_le_bytes();
    [0..4, 4..6, 6..8].into_iter().for_each(|group| bytes[group].reverse());
    hex::encode(bytes)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_guid_on_the_wire_is_in_dotnets_order() {
        let wire = [0x33, 0x22, 0x11, 0, 0x55, 0x44, 0x77, 0x66, 0x88, 0x99, 0xAA, 0xBB, 0xCC, 0xDD, 0xEE, 0xFF];
        assert_eq!(super::guid_text(u128::from_le_bytes(wire)), "00112233445566778899aabbccddeeff");
    }
}
