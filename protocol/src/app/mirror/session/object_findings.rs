//! One connection's objects against the projects: what the client cannot spawn, and components that the sides disagree on.

use std::time::Duration;

use super::comparison::Transit;
use super::layouts::{Entry, Layout, Layouts, lacks_call};
use super::object_faults::{CHECK_SOURCE, SAME_PREFAB};
use super::{Session, SharedState};
use crate::app::mirror::MirrorFinding;
use crate::app::mirror::describe::mismatch::locate;
use crate::app::mirror::plan::{Plan, SERVER};
use crate::base::side::Side;
use crate::base::time::{Moment, secs};
use crate::base::words::{count, list};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

const KEPT: usize = 64;
/// A finding cannot be taken back, so a client gets this long to show that it has an object after all.
const TIME_TO_USE: Duration = secs(10);

#[derive(Default)]
pub(crate) struct ObjectFindings {
    /// The prefabs that have faults.
    spawned: Vec<(Layout, Seen)>,
    /// Those of them that the client has acted on, and so has.
    used: Vec<Layout>,
    /// The prefab, the component's index and the call.
    misdirected: Vec<((Layout, u8, usize), Seen)>,
}

struct Seen {
    count: u64,
    first: Moment,
    last: Moment,
}

fn note<K: PartialEq>(all: &mut Vec<(K, Seen)>, key: K, transit: Transit<'_>) {
    let now = transit.delivery.arrival.at;
    match all.iter().position(|(known, _)| *known == key) {
        Some(at) => all[at].1 = Seen { count: all[at].1.count + 1, last: now, ..all[at].1 },
        None if all.len() < KEPT => all.push((key, Seen { count: 1, first: now, last: now })),
        None => {}
    }
}

impl ObjectFindings {
    #[cold]
    pub(super) fn handle_use(&mut self, layout: Layout) {
        if !self.used.contains(&layout) && self.used.len() < KEPT {
            self.used.push(layout);
        }
    }
}

impl Entry {
    #[inline]
    pub(super) fn is_notable(&self) -> bool {
        !self.faults.is_empty() || self.contradiction.is_some()
    }
}

impl Session {
    /// The server has sent a spawn, state or a call of a notable prefab.
    #[cold]
    pub(super) fn handle_notable(&mut self, layout: Layout, is_spawn: bool, transit: Transit<'_>, layouts: &Layouts) {
        let (entry, spawned) = (layouts.entry(layout), &mut self.object_findings.spawned);
        if entry.contradiction.is_some() || entry.faults.iter().any(|fault| fault.client.is_none()) {
            self.comparison.server_differs = true;
        }
        if is_spawn || spawned.iter().all(|(known, _)| *known != layout) {
            note(spawned, layout, transit);
        }
    }

    /// The client has made a call on a notable prefab, or one that is misdirected. That tells which build it runs.
    #[cold]
    pub(super) fn handle_telling_call(
        &mut self,
        (layout, index, call): (Layout, u8, usize),
        is_misdirected: bool,
        transit: Transit<'_>,
        SharedState { plan, layouts, .. }: &SharedState,
    ) {
        let (entry, found) = (layouts.entry(layout), &mut self.object_findings);
        if is_misdirected {
            note(&mut found.misdirected, (layout, index, call), transit);
        }
        found.handle_use(layout);
        for &client in &plan.candidates {
            let classes = entry.object_in(client).filter(|_| client != SERVER).and_then(|id| plan.authored_classes(id));
            let lacks = |class: &Option<usize>| class.is_some_and(|class| lacks_call(plan, class, call));
            let misfits =
                classes.map_or(is_misdirected && client == SERVER, |it| it.get(usize::from(index)).is_none_or(lacks));
            if misfits || entry.faults.iter().any(|fault| fault.is_missing && fault.client == Some(client)) {
                self.comparison.handle_misfit(client);
            }
        }
    }

    /// Until the connection is over, only what holds whichever build the client runs.
    pub fn raise_object_findings(
        &self,
        SharedState { plan, layouts, .. }: &SharedState,
        is_over: bool,
        findings: &mut Findings,
    ) {
        let ObjectFindings { spawned, used, misdirected } = &self.object_findings;
        let mut raise = |finding: Finding, seen: &Seen| {
            findings.restate(
                &self.parties,
                Finding { count: seen.count, frames: vec![seen.first.frame, seen.last.frame], ..finding },
            );
        };
        let client = self.comparison.client(plan);
        for (layout, seen) in spawned {
            let entry = layouts.entry(*layout);
            if let Some(how) = &entry.contradiction {
                raise(contradicted(entry, how, plan), seen);
                continue;
            }
            let hits = |build| entry.faults.iter().find(|fault| fault.client.is_none_or(|client| client == build));
            let is_decided = is_over || self.comparison.viable(plan).all(|build| hits(build).is_some());
            let had_time = is_over || self.comparison.last_heard[Side::Client].since(seen.first.time) > TIME_TO_USE;
            let is_unused = had_time && !used.contains(layout);
            if let Some(fault) = hits(client).filter(|fault| is_decided && (!fault.is_missing || is_unused)) {
                raise(fault.finding.clone(), seen);
            }
        }
        for &((layout, index, call), ref seen) in misdirected {
            raise(lost_call(layouts.entry(layout), index, call, plan), seen);
        }
    }
}

fn contradicted(entry: &Entry, how: &str, plan: &Plan) -> Finding {
    let (title, label) = (entry.title(plan), &plan.builds[SERVER].label);
    let place =
        entry.object_in(SERVER).and_then(|id| plan.object(id)).map(|object| locate(plan, SERVER, &object.place));
    let summary = format!("The server's {title} is not the one in {label}: {how}.");
    let finding = match plan.is_given(Side::Server, SERVER) {
        true => Finding::new(
            MirrorFinding::SourceMismatch,
            Severity::Note,
            summary + " It runs another build.",
            CHECK_SOURCE,
        ),
        false => Finding::new(
            FindingKind::ShapeMismatch,
            Severity::Warning,
            summary + " A client of that build misreads it.",
            SAME_PREFAB,
        ),
    };
    Finding { message: Some(title), details: Vec::from_iter(place), ..finding }
}

fn lost_call(entry: &Entry, index: u8, call: usize, plan: &Plan) -> Finding {
    let (name, title) = (&plan.subjects[call].name, entry.title(plan));
    let object = entry.object_in(SERVER).and_then(|id| plan.object(id)).filter(|_| entry.contradiction.is_none());
    let (there, logged) = match (entry.authored_count().filter(|all| usize::from(index) >= *all), entry.class(index)) {
        (Some(all), _) => {
            let names = list(object.iter().flat_map(|object| &object.components).map(|it| it.short_name()), "and");
            (format!("it has only {} ({names})", count(all, "component")), format!("Component [{index}] not found"))
        }
        (_, class) => {
            let class = class.map_or("another class", |class| &plan.subjects[class].name);
            (format!("component {index} is {class}"), "Found no receiver".into())
        }
    };
    let instead = entry.index_with(call, plan).map(|at| format!(" There, that call belongs to component {at}."));
    let summary = format!(
        "The client called {name} on component {index} of {title}, but on the server {there}.{} The two builds have \
         different components on this object. The server logs {logged:?} and loses the call; nobody is dropped.",
        instead.unwrap_or_default()
    );
    let details = Vec::from_iter(object.map(|object| format!("server  {}", locate(plan, SERVER, &object.place))));
    let finding = Finding::new(FindingKind::ShapeMismatch, Severity::Error, summary, SAME_PREFAB);
    Finding { message: Some(name.clone()), details, ..finding }
}
