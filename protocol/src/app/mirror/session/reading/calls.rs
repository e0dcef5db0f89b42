//! Commands and Rpcs.

use super::Reading;
use crate::app::mirror::session::SharedState;
use crate::app::mirror::session::layouts::Layout;
use crate::app::mirror::wire::batch::{Batch, Content, Head, Item, split_rpc};
use crate::app::mirror::wire::builtin::{Body, Builtin, Call};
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

/// The Rpcs that make the same call on further objects of the same prefab.
struct Repeats<'s> {
    first: StockCall,
    id: u16,
    eras: Eras,
    /// Absent where nothing is known of any prefab.
    objects: Option<&'s IdMap<Option<Layout>>>,
}

impl Repeats<'_> {
    /// Gives `each` those that the `rest` of a batch starts with, and returns what is left. Apart from its caller, the
    /// loop stays in registers.
    #[inline(never)]
    fn read<'a>(&self, mut rest: &'a [u8], mut each: impl FnMut(Item<'a>)) -> &'a [u8] {
        let Self { first, id, eras, objects } = *self;
        while let Some((bytes, call, after)) = split_rpc(rest, id, eras)
            && (call.function, call.component) == (first.function, first.component)
            && objects.is_none_or(|objects| objects.get(call.net_id) == Some(&first.layout))
        {
            each(Item { bytes, content: Content::Builtin(Builtin::Rpc, Ok(Body::Call(call))) });
            rest = after;
        }
        rest
    }
}

impl Reading<'_, '_> {
    /// [`Reading::read_settled`] for an Rpc, and then those that repeat it.
    #[inline(always)]
    pub(super) fn read_rpcs<'a>(&mut self, batch: &mut Batch<'a>, head: Head<'a>) -> bool {
        self.stock_call = None;
        let is_read = self.read_settled(Builtin::Rpc, head);
        let (Some(first), Some(id)) = (self.stock_call, head.id) else { return is_read };
        let objects = Some(&self.session.objects).filter(|_| self.common.plan.has_source());
        let repeats = Repeats { first, id, eras: self.session.eras[self.from], objects };
        batch.rest = if self.has_reader {
            // The first one's context is theirs too.
            repeats.read(batch.rest, |item| {
                self.out.list(self.transit.delivery, item.bytes, item.label(), &self.common.encoded, self.record)
            })
        } else {
            let messages = &mut self.record.peers[self.from].stats.messages;
            repeats.read(batch.rest, |_| *messages += 1)
        };
        is_read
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
