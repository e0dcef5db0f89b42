//! The components of each prefab on the server: as its project has them, for as long as the traffic agrees, and else as
//! the traffic shows.

use std::num::NonZeroU32;

use foldhash::HashMap;

use super::components::{Component, has_call};
use super::known_states::KnownStates;
use super::object_faults::{self, Fault};
use crate::app::mirror::plan::{ObjectId, Payload, Plan, SERVER};
use crate::app::mirror::wire::builtin::Prefab;
use crate::base::limits;
use crate::base::side::Side;

const MOST_COMPONENTS: usize = 64;

/// What is known of each prefab, on any connection.
#[derive(Default)]
pub(crate) struct Layouts {
    places: HashMap<Prefab, Layout>,
    entries: Vec<Entry>,
}

/// A prefab's place in [`Layouts`], from 1. Every client keeps one for each of its objects, so it is small.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Layout(NonZeroU32);

pub(crate) struct Entry {
    pub prefab: Prefab,
    /// In each build whose project has it, the server's first.
    pub objects: Vec<ObjectId>,
    /// What the projects say goes wrong when it is spawned.
    pub faults: Vec<Fault>,
    /// What the server has sent that its own project rules out.
    pub contradiction: Option<String>,
    /// How many components the server's project gives it, while that holds.
    authored: Option<usize>,
    components: Vec<Component>,
}

/// A client's call on an index at which the server has no such component.
pub(crate) struct Misdirected;

impl Layouts {
    /// `None` if there is no room for another prefab.
    pub fn of(&mut self, prefab: Prefab, plan: &Plan) -> Option<Layout> {
        if self.entries.len() >= limits::OBJECTS {
            return self.places.get(&prefab).copied();
        }
        Some(*self.places.entry(prefab).or_insert_with(|| {
            let layout = Layout(NonZeroU32::MIN.saturating_add(self.entries.len() as u32));
            self.entries.push(Entry::new(prefab, plan));
            layout
        }))
    }

    #[inline]
    pub fn entry(&self, Layout(place): Layout) -> &Entry {
        &self.entries[place.get() as usize - 1]
    }

    #[inline]
    pub fn entry_mut(&mut self, Layout(place): Layout) -> &mut Entry {
        &mut self.entries[place.get() as usize - 1]
    }
}

impl Entry {
    fn new(prefab: Prefab, plan: &Plan) -> Self {
        let objects = Vec::from_iter((0..plan.builds.len()).filter_map(|build| plan.find_object(prefab, build)));
        let mut entry =
            Self { prefab, objects, faults: Vec::new(), contradiction: None, authored: None, components: Vec::new() };
        if let Some(classes) = entry.object_in(SERVER).and_then(|id| plan.authored_classes(id)) {
            entry.authored = Some(classes.len());
            entry.components = classes.iter().map(|class| class.map(Component::authored).unwrap_or_default()).collect();
        }
        entry.faults = object_faults::of(&entry, plan);
        entry
    }

    pub fn object_in(&self, build: usize) -> Option<ObjectId> {
        self.objects.iter().copied().find(|id| usize::from(id.build) == build)
    }

    /// Its name, or else its id as Mirror logs it.
    pub fn title(&self, plan: &Plan) -> String {
        match (self.objects.first().and_then(|id| plan.object(*id)), self.prefab) {
            (Some(object), _) => object.title(),
            (_, Prefab::Scene(id)) => format!("the scene object with sceneId {id:X}"),
            (_, Prefab::Asset(id)) => format!("the prefab with assetId {id}"),
            (_, Prefab::Unseen(_, id)) => format!("the object with netId {id}"),
        }
    }

    #[inline]
    pub fn class(&self, index: u8) -> Option<usize> {
        self.components.get(usize::from(index))?.class
    }

    /// The same, if it is from the server's project.
    #[inline]
    pub fn authored_class(&self, index: u8) -> Option<usize> {
        self.components.get(usize::from(index)).filter(|component| component.is_authored)?.class
    }

    pub fn authored_count(&self) -> Option<usize> {
        self.authored
    }

    /// The index at which the server has a component with this call.
    pub fn index_with(&self, call: usize, plan: &Plan) -> Option<usize> {
        self.components.iter().position(|it| it.class.is_some_and(|class| has_call(plan, class, call)))
    }

    /// `state` is from the server, and its subject is not read.
    #[inline]
    pub(super) fn handle_state(&mut self, index: u8, state: &Payload<'_>, known: &mut KnownStates, plan: &Plan) {
        if let Some(class) = self.authored_class(index) {
            if known.fits(class, state, plan) {
                return;
            }
            // Mirror's other components have changed their state between releases in more ways than are modelled.
            match plan.subjects[class].is_stock && plan.transform(class).is_none() {
                true => self.components[usize::from(index)] = Component::default(),
                false => self
                    .contradict(format!("the state of component {index} does not match {}", plan.subjects[class].name)),
            }
        } else if self.is_beyond(index) {
            self.contradict(format!("it has a component {index}"));
        }
        if let Some(component) = self.component(index) {
            component.handle_state(state, known, plan);
        }
    }

    /// Returns the class of the component that is called.
    #[inline(always)]
    pub fn handle_call(
        &mut self,
        index: u8,
        call: usize,
        from: Side,
        plan: &Plan,
    ) -> Result<Option<usize>, Misdirected> {
        if let Some(component) = self.components.get(usize::from(index))
            && component.has_seen(call)
        {
            return Ok(component.class);
        }
        self.handle_new_call(index, call, from, plan)
    }

    #[cold]
    fn handle_new_call(
        &mut self,
        index: u8,
        call: usize,
        from: Side,
        plan: &Plan,
    ) -> Result<Option<usize>, Misdirected> {
        if plan.form(call, SERVER).is_none() {
            return Ok(self.class(index));
        }
        let is_ruled_out =
            self.is_beyond(index) || self.authored_class(index).is_some_and(|it| lacks_call(plan, it, call));
        let has_other_class = self.components.get(usize::from(index)).is_some_and(|it| it.rules_out(call, plan));
        match from {
            Side::Client if is_ruled_out || has_other_class && self.index_with(call, plan).is_some() => {
                return Err(Misdirected);
            }
            Side::Server if is_ruled_out => {
                self.contradict(format!("component {index} sends {}", plan.subjects[call].name))
            }
            _ => {}
        }
        Ok(self.component(index).and_then(|component| {
            component.handle_call(call, plan);
            component.class
        }))
    }

    fn is_beyond(&self, index: u8) -> bool {
        self.authored.is_some_and(|count| usize::from(index) >= count)
    }

    fn contradict(&mut self, how: String) {
        (self.contradiction, self.authored) = (Some(how), None);
        self.components.clear();
    }

    #[inline]
    fn component(&mut self, index: u8) -> Option<&mut Component> {
        let index = Some(usize::from(index)).filter(|index| *index < MOST_COMPONENTS)?;
        if self.components.len() <= index {
            self.components.resize_with(index + 1, Component::default);
        }
        self.components.get_mut(index)
    }
}

/// Which of Mirror's own classes declares a call differs between releases, so any of them is taken to have it.
pub(super) fn lacks_call(plan: &Plan, class: usize, call: usize) -> bool {
    let is_mirrors = || plan.subjects[class].lineage.iter().any(|name| name.starts_with("Mirror."));
    !(has_call(plan, class, call) || plan.subjects[call].is_stock && is_mirrors())
}
