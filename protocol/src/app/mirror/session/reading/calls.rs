//! Commands and Rpcs.

use super::Reading;
use crate::app::mirror::session::SharedState;
use crate::app::mirror::session::layouts::Layout;
use crate::app::mirror::wire::batch::{Batch, Head, Item, read_further_rpcs};
use crate::app::mirror::wire::builtin::{Builtin, Call};
use crate::app::mirror::wire::era::{Eras, WireChange};
use crate::base::id_map::IdMap;
use crate::base::side::Side;
use crate::diagnosis::blame::{Form, Kind};

/// Before v66.0.9 a function's id is its place among the build's calls, which the source does not give.
const FUNCTION_INDEXES: u32 = 1024;

/// The latest call, where it came with Mirror and told nothing new. A server makes one such call for object after
/// object, and what was looked up for the first holds for the rest.
#[derive(Clone, Copy)]
pub(super) struct StockCall {
    function: u32,
    component: u8,
    layout: Option<Layout>,
}

impl StockCall {
    /// Without `objects`, nothing is known of any prefab. Apart from its caller, the loop stays in registers.
    #[inline(never)]
    fn read_repeats<'a>(
        &self,
        rest: &'a [u8],
        id: u16,
        eras: Eras,
        objects: Option<&IdMap<Option<Layout>>>,
        each: impl FnMut(Item<'a>),
    ) -> &'a [u8] {
        let is_same = |call: &Call<'_>| (call.function, call.component) == (self.function, self.component);
        let Some(objects) = objects else { return read_further_rpcs(rest, id, eras, is_same, each) };
        read_further_rpcs(rest, id, eras, |call| is_same(call) && objects.get(call.net_id) == Some(&self.layout), each)
    }
}

impl Reading<'_, '_> {
    /// [`Reading::read_settled`] for an Rpc, and then those that repeat it.
    #[inline(always)]
    pub(super) fn read_rpcs<'a>(&mut self, batch: &mut Batch<'a>, head: Head<'a>) -> bool {
        self.stock_call = None;
        let is_read = self.read_settled(Builtin::Rpc, head);
        if let Some(id) = head.id.filter(|_| self.stock_call.is_some()) {
            batch.rest = self.read_repeats(id, batch.rest);
        }
        is_read
    }

    /// Reads the Rpcs that make the same call on further objects of the same prefab. Returns the rest of the batch.
    #[inline(always)]
    fn read_repeats<'a>(&mut self, id: u16, rest: &'a [u8]) -> &'a [u8] {
        let Self { session, transit, common, record, out, stock_call: Some(first), .. } = self else { return rest };
        let (eras, objects) = (session.eras[self.from], Some(&session.objects).filter(|_| common.plan.has_source()));
        if self.has_reader {
            // The first one's context is theirs too.
            return first.read_repeats(rest, id, eras, objects, |item| {
                out.list(transit.delivery, item.bytes, item.label(), &common.encoded, record)
            });
        }
        let messages = &mut record.peers[self.from].stats.messages;
        first.read_repeats(rest, id, eras, objects, |_| *messages += 1)
    }

    #[inline(always)]
    pub(super) fn call(&mut self, call: Call<'_>) {
        let (from, kind) = (self.from, Kind { from: self.from, form: Form::Call, id: call.function });
        let Some((subject, eras)) = self.common.plan.find(true, kind.id, self.session.eras[from]) else {
            self.note(kind, call.arguments.rest());
            self.name_callee(None, None);
            if kind.id >= FUNCTION_INDEXES || !self.session.eras_of(from).has(WireChange::FunctionIndex) {
                self.unknown(kind);
            }
            return;
        };
        let layout = self.layout(call.net_id);
        let (SharedState { plan, layouts, .. }, session) = (&mut *self.common, &mut *self.session);
        // Only a function's id tells whether hashes are folded.
        if session.eras[from].agree_on(WireChange::Fnv) == Some(true) {
            session.eras[from] = eras;
        }
        let (mut class, mut is_notable) = (Ok(None), false);
        if let Some(layout) = layout {
            let entry = layouts.entry_mut(layout);
            class = entry.handle_call(call.component, subject, from, plan);
            is_notable = class.is_err() || entry.is_notable();
        }
        let is_stock = plan.subjects[subject].is_stock;
        match layout.filter(|_| self.counts && is_notable) {
            Some(layout) if from == Side::Server => session.handle_notable(layout, false, self.transit, layouts),
            Some(layout) => session.handle_telling_call(
                (layout, call.component, subject),
                class.is_err(),
                self.transit,
                self.common,
            ),
            None => {}
        }
        let class = class.unwrap_or(None);
        if is_stock && from == Side::Server && !is_notable {
            self.stock_call = Some(StockCall { function: call.function, component: call.component, layout });
        }
        let is_admitted = session.login_state.is_admitted();
        self.name_callee(layout, class);
        // What comes with Mirror runs none of the game's code, and is the same in every build of one release.
        if !is_stock || (from == Side::Client && !is_admitted) {
            self.note(kind, call.arguments.rest());
            self.compare(subject, call.arguments.clone(), false);
        }
    }

    #[inline(always)]
    fn name_callee(&mut self, layout: Option<Layout>, class: Option<usize>) {
        if self.has_reader {
            let SharedState { layouts, context, .. } = &mut *self.common;
            context.object = layout.map_or(context.object, |layout| layouts.entry(layout).objects.first().copied());
            context.classes.push(class);
        }
    }
}
