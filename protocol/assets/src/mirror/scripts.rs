//! Which class a component is, from the GUID of its script.

use foldhash::HashMap;

use super::stock;
use crate::{Component, Guid};

pub struct Scripts(HashMap<Guid, Class>);

/// A class and its bases, nearest first, up to the first whose source is absent.
pub(super) struct Class(Vec<String>);

impl Scripts {
    /// Takes each script's GUID, with its class and that class's bases, nearest first.
    pub fn new(own: impl IntoIterator<Item = (Guid, Vec<String>)>) -> Self {
        let stock = stock::scripts().map(|(guid, class)| (guid, vec![class.to_owned()]));
        let all = stock.chain(own).filter(|(_, lineage)| !lineage.is_empty());
        Self(all.map(|(guid, lineage)| (guid, Class::new(lineage))).collect())
    }

    /// Whether a file with this component can matter to Mirror.
    pub fn is_wanted(&self, component: &Component) -> bool {
        self.is_identity(component) || self.is_behaviour(component) || self.is_manager(component)
    }

    pub(super) fn class(&self, component: &Component) -> Option<&Class> {
        self.0.get(&component.script.guid?)
    }

    pub(super) fn is_identity(&self, component: &Component) -> bool {
        self.is_a(component, stock::IDENTITY, &["sceneId", "serverOnly", "hasSpawned"])
    }

    pub(super) fn is_behaviour(&self, component: &Component) -> bool {
        self.is_a(component, stock::BEHAVIOUR, &["syncMode", "syncInterval"])
    }

    pub(super) fn is_manager(&self, component: &Component) -> bool {
        self.is_a(component, stock::MANAGER, &["spawnPrefabs", "playerPrefab", "maxConnections"])
    }

    /// Where the source does not tell, the fields that the base class serializes do.
    fn is_a(&self, component: &Component, base: &str, fields: &[&str]) -> bool {
        match self.class(component) {
            Some(class) if class.is_a(base) => true,
            Some(class) if class.is_a(stock::BEHAVIOUR) || class.is_a("UnityEngine.MonoBehaviour") => false,
            _ => fields.iter().all(|field| component.field(field).is_some()),
        }
    }
}

impl Class {
    fn new(mut lineage: Vec<String>) -> Self {
        // Mirror's own classes read the same whether or not the project holds their source.
        if let Some(at) = lineage.iter().position(|name| stock::class(name).is_some()) {
            let mut name = lineage.split_off(at).swap_remove(0);
            while let Some((class, base)) = stock::class(&name) {
                lineage.push(class.to_owned());
                name = base.to_owned();
            }
            lineage.push(name);
        }
        Self(lineage)
    }

    pub fn name(&self) -> &str {
        &self.0[0]
    }

    pub fn is_a(&self, base: &str) -> bool {
        self.0.iter().any(|name| name == base)
    }

    pub fn lineage(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The nearest of Mirror's own classes.
    pub fn stock(&self) -> Option<&'static str> {
        self.lineage().find_map(stock::class).map(|(class, _)| class)
    }
}
