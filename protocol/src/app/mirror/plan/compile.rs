//! From the builds' schemas to a [`Plan`].

use std::sync::Arc;

use dropscope_schema::project::{Component, Project, stock_format};
use dropscope_schema::{
    Behaviour, CallKind, CollectionKind, Handler, Layout, Member, Message, Release, Schema, Shape, misreads,
};
use foldhash::HashMap;

use super::projects::Objects;
use super::state::{self, CHANGES, Class, Serializer, SyncVars};
use super::values::{Node, Record, Slot};
use super::{Body, Carrier, Form, Plan, SERVER, Subject, stock};
use crate::app::mirror::wire::era::Eras;
use crate::base::side::{PerSide, Side};
use crate::model::builds::{Build, Builds};

/// A stored schema is input, and may make a class its own ancestor.
const MOST_ANCESTORS: usize = 64;

impl Plan {
    pub fn new(given: &Builds) -> Self {
        let mut plan = Self::without_subjects(given);
        let builds = plan.builds.clone();
        let stocks = Vec::from_iter((0..builds.len()).map(|build| with_examples(stock::schema(), plan.project(build))));
        let units = builds.iter().zip(&stocks).map(|(build, stock)| Unit::new(&build.schema, stock, &mut plan.records));
        let units: Vec<_> = units.collect();
        let mut table = Table { plan, units: &units, releases: Eras::releases().collect(), places: HashMap::default() };
        for (build, unit) in units.iter().enumerate() {
            table.add_messages(build, unit);
            table.add_calls(build, unit);
        }
        let first_class = table.plan.subjects.len();
        units.iter().enumerate().for_each(|(build, unit)| table.add_classes(build, unit));
        (0..units.len()).for_each(|build| table.add_objects(build));
        table.plan.classes = first_class..table.plan.subjects.len();
        table.finish()
    }

    fn without_subjects(given: &Builds) -> Self {
        let mut builds: Vec<Build> = Vec::new();
        let mut place_of = |build: &Build| {
            let is_same = |known: &Build| known.schema == build.schema && given.project(known) == given.project(build);
            builds.iter().position(is_same).unwrap_or_else(|| {
                builds.push(build.clone());
                builds.len() - 1
            })
        };
        let mut masks = PerSide([0; 2]);
        masks[Side::Server] = given.server().map_or(0, |server| 1 << place_of(server));
        let mut candidates = Vec::new();
        for client in given.clients().iter().map(place_of) {
            candidates.extend((!candidates.contains(&client)).then_some(client));
            masks[Side::Client] |= 1 << client;
        }
        candidates.extend((!candidates.contains(&SERVER)).then_some(SERVER));
        let guess = builds.iter().position(|build| given.is_guess(build));
        if let Some(guess) = guess {
            masks = PerSide(masks.0.map(|mask| mask & !(1 << guess)));
        }
        if builds.is_empty() {
            builds.push(Build { label: "Mirror".into(), schema: Arc::default() });
        }
        let preferred = Release::named_by(&builds[SERVER].schema).map_or(Eras::ANY, Eras::of);
        let (subjects, records, ids) = Default::default();
        let objects = |build| Some(Objects { project: given.project(build)?.clone(), classes: Vec::new() });
        let projects = builds.iter().map(objects).collect();
        Self { builds, candidates, given: masks, guess, projects, subjects, classes: 0..0, records, ids, preferred }
    }
}

/// One build together with what comes with Mirror.
struct Unit<'a> {
    /// The game's, which wins a conflict of names or ids, and then Mirror's.
    schemas: [&'a Schema; 2],
    records: HashMap<&'a str, usize>,
    behaviours: HashMap<&'a str, &'a Behaviour>,
}

impl<'a> Unit<'a> {
    fn new(game: &'a Schema, stock: &'a Schema, records: &mut Vec<Record>) -> Self {
        let types = || stock.types.iter().chain(&game.types);
        let unit = Self {
            schemas: [game, stock],
            records: types().map(|(name, _)| name.as_str()).zip(records.len()..).collect(),
            behaviours: stock.behaviours.iter().chain(&game.behaviours).map(|it| (it.name.as_str(), it)).collect(),
        };
        records.extend(types().map(|(name, definition)| Record {
            is_optional: matches!(definition.layout, Layout::Class(_)),
            custom: matches!(definition.layout, Layout::Custom { recovers_fields: false, .. }).then(|| name.clone()),
            written: unit.slots(definition.layout.written()),
            read: unit.slots(definition.layout.read()),
        }));
        unit
    }

    /// Each with whether it is Mirror's.
    fn parts(&self) -> impl Iterator<Item = (&'a Schema, bool)> {
        self.schemas.into_iter().zip([false, true])
    }

    fn slots(&self, members: &[Member]) -> Vec<Slot> {
        let slot =
            |it: &Member| Slot { name: it.name.clone(), node: self.node(&it.shape), is_restricted: it.restricted };
        members.iter().map(slot).collect()
    }

    fn node(&self, shape: &Shape) -> Node {
        let named = |name: &str| self.records.get(name).map_or(Node::Opaque, |&record| Node::Record(record));
        match shape {
            &Shape::Value(primitive) => Node::Value(primitive),
            Shape::Nullable(inner) => Node::Nullable(self.node(inner).into()),
            Shape::List(item) => Node::List(self.node(item).into()),
            Shape::Named(name) if name == stock::SYNC_DATA => Node::SyncData,
            Shape::Named(name) => named(name),
            Shape::Replaced { builtin, custom } => {
                Node::Replaced { builtin: self.node(builtin).into(), custom: named(custom).into() }
            }
            Shape::Opaque { .. } => Node::Opaque,
        }
    }

    fn lineage(&self, class: &'a Behaviour) -> Vec<&'a Behaviour> {
        let base = |class: &&Behaviour| self.behaviours.get(stock_format(class.base.as_ref()?)).copied();
        std::iter::successors(Some(class), base).take(MOST_ANCESTORS).collect()
    }

    fn class(&self, lineage: &[&Behaviour], serializer: Serializer) -> Class {
        let adds_state = |class: &&&Behaviour| {
            !class.sync_vars.is_empty() || !class.collections.is_empty() || stock::serializers(&class.name).is_some()
        };
        let collections = lineage.iter().rev().flat_map(|class| &class.collections).map(|it| state::Collection {
            name: it.name.clone(),
            changes_name: format!("{}{CHANGES}", it.name),
            kind: match &it.kind {
                CollectionKind::List => state::Kind::List,
                CollectionKind::Set => state::Kind::Set,
                CollectionKind::Dictionary { key } => state::Kind::Dictionary { key: self.node(key) },
                CollectionKind::Single | CollectionKind::Opaque => state::Kind::Single,
            },
            item: self.node(&it.item),
        });
        Class {
            serializer,
            owner: lineage.iter().find(adds_state).unwrap_or(&lineage[0]).name.clone(),
            is_abstract: lineage[0].is_abstract,
            collections: collections.collect(),
            sync_vars: self.sync_vars(lineage),
        }
    }

    /// Numbers their dirty bits as `SyncVarAttributeProcessor.cs` does.
    fn sync_vars(&self, lineage: &[&Behaviour]) -> Vec<SyncVars> {
        let (mut all, mut first_bit, mut old_first_bit) = (Vec::new(), 0, 0);
        for class in lineage.iter().rev() {
            // The Weaver files a generic class's count under its bare name, and looks for it with type arguments.
            if class.base.as_ref().is_some_and(|base| base.contains('`')) {
                (first_bit, old_first_bit) = (0, 0);
            }
            let (slots, count) = (self.slots(&class.sync_vars), class.sync_vars.len());
            all.extend((count > 0).then_some(SyncVars { slots, first_bit, old_first_bit }));
            (first_bit, old_first_bit) = (first_bit + count, count);
        }
        all
    }
}

struct Table<'a> {
    plan: Plan,
    units: &'a [Unit<'a>],
    releases: Vec<(Release, Eras)>,
    /// Each subject, by what makes it the same one in every build.
    places: HashMap<String, usize>,
}

impl<'a> Table<'a> {
    fn add_messages(&mut self, build: usize, unit: &Unit<'_>) {
        for (schema, is_stock) in unit.parts() {
            for message in &schema.messages {
                let name = &message.name;
                let Some(definition) = schema.types.get(name) else { continue };
                let subject = self.subject(name, name, Carrier::Message, is_stock);
                self.register(subject, false, |release| release.message_id(name).into());
                let (members, place) = (definition.layout.written().to_vec(), definition.place.clone());
                let (body, handlers) = (Body::Record(unit.records[name.as_str()]), message.handlers.clone());
                self.set(subject, build, Form { body, members, place, handlers });
            }
        }
    }

    fn add_calls(&mut self, build: usize, unit: &Unit<'_>) {
        for (schema, is_stock) in unit.parts() {
            for (class, call) in schema.behaviours.iter().flat_map(|it| it.calls.iter().map(move |call| (it, call))) {
                let subject = self.subject(&call.signature, &call.code.name, Carrier::Call, is_stock);
                self.register(subject, true, |release| release.function_id(&call.signature));
                self.plan.subjects[subject].lineage = vec![class.name.clone()];
                let slots = unit.slots(&call.parameters);
                self.plan.records.push(Record {
                    is_optional: false,
                    custom: None,
                    written: slots.clone(),
                    read: slots,
                });
                let (on_server, code) = (call.kind == CallKind::Command, call.code.clone());
                let form = Form {
                    body: Body::Record(self.plan.records.len() - 1),
                    members: call.parameters.clone(),
                    place: code.place.clone(),
                    handlers: vec![Handler { on_server, needs_authentication: true, code }],
                };
                self.set(subject, build, form);
            }
        }
    }

    fn add_classes(&mut self, build: usize, unit: &Unit<'a>) {
        for (class, is_stock) in
            unit.parts().flat_map(|(it, is_stock)| it.behaviours.iter().map(move |it| (it, is_stock)))
        {
            let lineage = unit.lineage(class);
            let has_unknown_base = lineage.last().is_some_and(|root| root.base.is_some());
            let own = |class: &&Behaviour| class.serializes_itself.then(|| vec![Serializer::Opaque]);
            let serializers = lineage.iter().find_map(|class| own(class).or_else(|| stock::serializers(&class.name)));
            let usual = if has_unknown_base { Serializer::Opaque } else { Serializer::Weaver };
            let members = state_members(&lineage);
            for (setting, serializer) in serializers.unwrap_or(vec![usual]).into_iter().enumerate() {
                let subject = self.subject(&format!("{} {setting}", class.name), &class.name, Carrier::State, is_stock);
                self.plan.subjects[subject].lineage = lineage.iter().map(|class| class.name.clone()).collect();
                let (body, place) = (Body::State(unit.class(&lineage, serializer)), class.place.clone());
                let form = Form { body, members: members.clone(), place, handlers: Vec::new() };
                self.set(subject, build, form);
            }
        }
    }

    fn add_objects(&mut self, build: usize) {
        let Some(Objects { project, .. }) = self.plan.projects[build].take() else { return };
        let classes =
            project.objects.iter().map(|it| it.components.iter().map(|it| self.authored(build, it)).collect());
        let classes = classes.collect();
        self.plan.projects[build] = Some(Objects { project, classes });
    }

    /// The subject of a prefab's component. A transform gets one for each way in which a prefab sets it.
    fn authored(&mut self, build: usize, component: &Component) -> Option<usize> {
        let is_renamed = || Release::of(self.units[build].schemas[0]).has_unreliable_transform();
        let name = match stock_format(component.class.as_deref()?) {
            "Mirror.NetworkTransform" if is_renamed() => "Mirror.NetworkTransformUnreliable",
            name => name,
        };
        let usual = *self.places.get(&format!("{name} 0"))?;
        let Some(transform) = self.plan.transform(usual).map(|it| it.as_authored(component)) else {
            return Some(usual);
        };
        let subject =
            self.subject(&format!("{name} {transform:?}"), name, Carrier::State, self.plan.subjects[usual].is_stock);
        if self.plan.subjects[subject].lineage.is_empty() {
            self.plan.subjects[subject].lineage = self.plan.subjects[usual].lineage.clone();
            for (build, unit) in self.units.iter().enumerate() {
                let Some(class) = unit.behaviours.get(name) else { continue };
                let lineage = unit.lineage(class);
                let body = Body::State(unit.class(&lineage, Serializer::Transform(transform)));
                let (members, place) = (state_members(&lineage), class.place.clone());
                self.set(subject, build, Form { body, members, place, handlers: Vec::new() });
            }
        }
        Some(subject)
    }

    fn subject(&mut self, key: &str, name: &str, carrier: Carrier, is_stock: bool) -> usize {
        let subjects = &mut self.plan.subjects;
        *self.places.entry(key.into()).or_insert_with(|| {
            let forms = self.units.iter().map(|_| None).collect();
            subjects.push(Subject {
                name: name.into(),
                carrier,
                is_stock,
                forms,
                lineage: Vec::new(),
                swaps: PerSide::default(),
            });
            subjects.len() - 1
        })
    }

    fn register(&mut self, subject: usize, is_call: bool, id_in: impl Fn(Release) -> u32) {
        for &(release, era) in &self.releases {
            let entries = self.plan.ids.entry((is_call, id_in(release))).or_default();
            match entries.iter_mut().find(|(known, _)| *known == subject) {
                Some((_, eras)) => *eras = eras.or(era),
                None => entries.push((subject, era)),
            }
        }
    }

    fn set(&mut self, subject: usize, build: usize, form: Form) {
        self.plan.subjects[subject].forms[build].get_or_insert(form);
    }

    fn finish(mut self) -> Plan {
        let server = self.units[SERVER].schemas[0];
        for Subject { forms, swaps, .. } in self.plan.subjects.iter_mut().filter(|subject| !subject.is_stock) {
            for (client, (theirs, unit)) in forms.iter().zip(self.units).enumerate().skip(SERVER + 1) {
                let (Some(ours), Some(theirs)) = (&forms[SERVER], theirs) else { continue };
                swaps[Side::Server] |=
                    u16::from(misreads(server, &ours.members, unit.schemas[0], &theirs.members)) << client;
                swaps[Side::Client] |=
                    u16::from(misreads(unit.schemas[0], &theirs.members, server, &ours.members)) << client;
            }
        }
        self.plan
    }
}

/// Mirror's examples name ids as its own components do. They have no say in what the game handles.
fn with_examples(mut stock: Schema, project: Option<&Project>) -> Schema {
    if let Some(examples) = project.and_then(|project| project.examples.clone()) {
        stock.messages.extend(examples.messages.into_iter().map(|it| Message { handlers: Vec::new(), ..it }));
        stock.behaviours.extend(examples.behaviours);
        stock.types.extend(examples.types);
    }
    stock
}

/// A class's whole state in wire order, with each collection as a list.
fn state_members(lineage: &[&Behaviour]) -> Vec<Member> {
    let collections = lineage.iter().rev().flat_map(|class| &class.collections).map(|it| Member {
        name: it.name.clone(),
        declared: it.declared(),
        shape: Shape::List(it.item.clone().into()),
        place: it.place.clone(),
        restricted: false,
    });
    collections.chain(lineage.iter().rev().flat_map(|class| class.sync_vars.iter().cloned())).collect()
}
