//! Mirror's examples, which most projects import along with it. They are not the game, unless the game is built on them.

use std::collections::{BTreeSet, HashMap};

use dropscope_csharp::Linked;
use dropscope_schema::Schema;
use dropscope_schema::project::Origin;

use super::assets::Assets;
use super::mirror;
use super::tree::Tree;

/// The folders of the examples that the game does not use. Each ends in `/`.
pub(super) struct Examples(Vec<String>);

impl Examples {
    pub fn find(tree: &Tree, everything: &Linked, assets: &Assets) -> Self {
        let mirrors = mirror::folders(tree);
        let tops: Vec<_> = mirrors.iter().map(|folder| format!("{folder}Examples/")).collect();
        let tests: Vec<_> = mirrors.iter().map(|folder| format!("{folder}Tests/")).collect();
        let folder_of = |path: &str| {
            let top = tops.iter().find(|top| path.starts_with(*top))?;
            Some(format!("{top}{}/", path[top.len()..].split_once('/')?.0))
        };
        let mut examples = Self(tree.paths().filter_map(folder_of).collect::<BTreeSet<_>>().into_iter().collect());
        examples.0.extend_from_slice(&tests);
        let schema = &everything.schema;
        let messages = schema.messages.iter().filter_map(|it| Some(&schema.types.get(&it.name)?.place));
        let places = messages.chain(schema.behaviours.iter().map(|it| &it.place));
        if places.chain(assets.objects.iter().map(|it| &it.place)).all(|place| examples.holds(&place.file)) {
            return Self(tests);
        }
        let uses = uses(everything, assets);
        let mut used: Vec<_> = assets.built_scenes.iter().flatten().map(String::as_str).collect();
        loop {
            let before = examples.0.len();
            used.extend(uses.iter().filter(|(user, _)| !examples.holds(user)).map(|(_, file)| *file));
            examples.0.retain(|folder| !used.iter().any(|file| file.starts_with(folder)));
            if examples.0.len() == before {
                return examples;
            }
        }
    }

    pub fn folders(&self) -> &[String] {
        &self.0
    }

    pub fn holds(&self, path: &str) -> bool {
        self.0.iter().any(|folder| path.starts_with(folder))
    }

    /// Their part of a schema of everything.
    pub fn schema(&self, everything: &Schema) -> Option<Schema> {
        let part = everything.part(|place| self.holds(&place.file));
        (!part.is_empty()).then_some(part)
    }
}

/// Pairs of a file, and another that it needs on the network.
fn uses<'a>(Linked { schema, scripts, .. }: &'a Linked, assets: &'a Assets) -> Vec<(&'a str, &'a str)> {
    let classes = scripts.iter().filter_map(|(path, lineage)| Some((lineage.first()?.as_str(), path.as_str())));
    let prefabs = assets.objects.iter().filter_map(|object| Some((object.guid()?, object.place.file.as_str())));
    let messages = schema.types.iter().map(|(name, it)| (name.as_str(), it.place.file.as_str()));
    let files: HashMap<_, _> = classes.chain(prefabs).chain(messages).collect();
    let mut named: Vec<(&str, &String)> = Vec::new();
    for object in &assets.objects {
        let prefab = if let Origin::Scene { prefab, .. } = &object.origin { prefab.as_ref() } else { None };
        let classes = object.components.iter().filter_map(|component| component.class.as_ref());
        named.extend(classes.chain(prefab).map(|name| (&*object.place.file, name)));
    }
    for manager in &assets.managers {
        let needed = manager.spawnable.iter().chain(&manager.authenticator).chain([&manager.class]);
        named.extend(needed.map(|name| (&*manager.place.file, name)));
    }
    named.extend(schema.behaviours.iter().filter_map(|it| Some((&*it.place.file, it.base.as_ref()?))));
    for message in &schema.messages {
        named.extend(message.handlers.iter().map(|handler| (&*handler.code.place.file, &message.name)));
    }
    named.into_iter().filter_map(|(user, name)| Some((user, *files.get(name.as_str())?))).collect()
}
