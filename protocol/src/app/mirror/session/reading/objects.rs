//! Spawns, and the state of objects' components.

use super::Reading;
use crate::app::mirror::plan::Payload;
use crate::app::mirror::session::SharedState;
use crate::app::mirror::session::components::Parts;
use crate::app::mirror::session::layouts::Layout;
use crate::app::mirror::wire::builtin::Prefab;
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::diagnosis::blame::{Form, Kind};

const INITIAL_CLASSES_KEPT: usize = 64;

impl Reading<'_, '_> {
    pub(super) fn spawn(&mut self, net_id: u32, is_owner: bool, prefab: Prefab, state: Reader<'_>) {
        let layout = self.common.layouts.of(prefab, &self.common.plan);
        self.session.objects.insert(net_id, layout);
        if let Some(layout) = layout.filter(|_| self.common.plan.has_source()) {
            self.state(layout, state, true);
        }
        if !self.counts {
            return;
        }
        let session = &mut *self.session;
        if let Some(layout) = layout.filter(|layout| self.common.layouts.entry(*layout).is_notable()) {
            session.handle_notable(layout, true, self.transit, &self.common.layouts);
        }
        session.history.handle_spawn(net_id.into(), self.transit.delivery.arrival, &mut self.server.memory);
        if is_owner && matches!(prefab, Prefab::Asset(_)) {
            session.host_client.handle_owned(net_id, self.server);
        }
        if session.login_state.is_spawning {
            for &class in self.common.context.classes.iter().flatten() {
                if session.initial_classes.len() < INITIAL_CLASSES_KEPT && !session.initial_classes.contains(&class) {
                    session.initial_classes.push(class);
                }
            }
        }
    }

    /// After its state has been read.
    pub(super) fn read_player(&mut self, net_id: u32, state: Reader<'_>, is_spawn: bool) {
        if self.from == Side::Server && self.counts {
            self.session.read_player(net_id, state, is_spawn, &self.common.context.classes, &self.common.plan);
        }
    }

    /// Without the source, no class could be named.
    #[inline(always)]
    pub(super) fn layout(&mut self, net_id: u32) -> Option<Layout> {
        let SharedState { plan, layouts, .. } = &mut *self.common;
        if !plan.has_source() {
            return None;
        }
        match self.session.objects.get(net_id) {
            Some(&layout) => layout,
            None => layouts.of(Prefab::Unseen(self.session.parties.server, net_id), plan),
        }
    }

    /// Leaves the class of each component in the context.
    #[inline(always)]
    pub(super) fn state(&mut self, layout: Layout, state: Reader<'_>, is_full: bool) {
        match self.from {
            Side::Server => self.server_state(layout, state, is_full),
            Side::Client => self.client_state(layout, state, is_full),
        }
    }

    fn server_state(&mut self, layout: Layout, state: Reader<'_>, is_full: bool) {
        let dialect = self.session.dialect(Side::Server);
        let SharedState { plan, layouts, context, .. } = &mut *self.common;
        let entry = layouts.entry_mut(layout);
        for (index, bytes) in Parts::of(state, dialect.eras) {
            let payload = Payload { subject: 0, bytes, from: Side::Server, is_full, dialect };
            entry.handle_state(index, &payload, &mut self.server.known_states, plan);
            context.classes.push(entry.class(index));
            // It has just been found to fit the server's own build.
            if let Some(class) = entry.class(index).filter(|_| plan.builds.len() > 1 && self.counts) {
                self.session.compare(class, payload.bytes, is_full, self.transit, plan);
            }
        }
        context.object = entry.objects.first().copied();
        if self.counts && !is_full && entry.is_notable() {
            self.session.handle_notable(layout, false, self.transit, layouts);
        }
    }

    fn client_state(&mut self, layout: Layout, state: Reader<'_>, is_full: bool) {
        let (from, dialect) = (Side::Client, self.session.dialect(Side::Client));
        for (index, bytes) in Parts::of(state, dialect.eras) {
            let SharedState { plan, layouts, context, .. } = &mut *self.common;
            let entry = layouts.entry_mut(layout);
            if let Some(subject) = entry.authored_class(index).filter(|it| self.counts && plan.transform(*it).is_some())
            {
                let payload = Payload { subject, bytes, from, is_full, dialect };
                self.session.comparison.handle_transform(entry, index, &payload, self.transit, plan);
                context.classes.push(Some(subject));
                continue;
            }
            context.classes.push(entry.class(index));
            if let Some(class) = entry.class(index) {
                if !plan.subjects[class].is_stock {
                    self.note(Kind { from, form: Form::State, id: class as u32 }, bytes.rest());
                }
                self.compare(class, bytes, is_full);
            }
        }
        let entry = self.common.layouts.entry(layout);
        self.common.context.object = entry.objects.first().copied();
        if self.counts && entry.is_notable() {
            self.session.object_findings.handle_use(layout);
        }
    }
}
