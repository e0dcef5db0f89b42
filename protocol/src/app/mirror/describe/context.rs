//! What was known when a message arrived. It travels with the message, which is described later and in any order.

use crate::app::mirror::plan::{Dialect, ObjectId};
use crate::app::mirror::wire::era::Eras;
use crate::base::reader::Reader;

#[derive(Debug, Clone, Default)]
pub(crate) struct Context {
    pub dialect: Dialect,
    pub is_malformed: bool,
    pub has_sizes: bool,
    /// It may be a login, which the server had not accepted yet.
    pub is_secret: bool,
    /// The build that the client seemed to run.
    pub client: usize,
    /// The prefab or scene object that it is about, where a project has that.
    pub object: Option<ObjectId>,
    /// The class of each component that the message carries or calls, in its order.
    pub classes: Vec<Option<usize>>,
}

impl Context {
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.clear();
        out.extend([self.is_malformed.into(), self.has_sizes.into(), self.is_secret.into(), self.client as u8]);
        let ObjectId { build, place } = self.object.unwrap_or(ObjectId { build: u8::MAX, place: 0 });
        out.push(build);
        let classes = self.classes.iter().map(|class| class.map_or(u32::MAX, |class| class as u32));
        out.extend(
            [place, self.dialect.eras.0, self.dialect.preferred.0]
                .into_iter()
                .chain(classes)
                .flat_map(u32::to_le_bytes),
        );
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let [is_malformed, has_sizes, is_secret, client, build] = reader.array().ok()?;
        let object = Some(ObjectId { build, place: reader.u32().ok()? }).filter(|_| build != u8::MAX);
        let dialect = Dialect { eras: Eras(reader.u32().ok()?), preferred: Eras(reader.u32().ok()?) };
        let classes =
            std::iter::from_fn(|| reader.u32().ok()).map(|class| (class != u32::MAX).then_some(class as usize));
        let [is_malformed, has_sizes, is_secret] = [is_malformed, has_sizes, is_secret].map(|flag| flag != 0);
        Some(Self {
            dialect,
            is_malformed,
            has_sizes,
            is_secret,
            client: client.into(),
            object,
            classes: classes.collect(),
        })
    }
}
