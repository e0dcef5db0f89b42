//! Bandwidth that a client's messages cost for nothing, with the bytes that a change would save.

use std::collections::BTreeMap;

use super::UcNetworkFinding;
use super::forwarding::Origin;
use super::message_check::MessageCheck;
use super::routing::Route;
use super::wire::Message;
use crate::base::ids::Parties;
use crate::base::time::Moment;
use crate::findings::store::Findings;
use crate::model::report::{Finding, Severity};
use crate::transport::lidgren::wire::HEADER;

/// Fewer are not worth a change, and can be a race.
const WORTH_SAYING: u64 = 20;
const KINDS_KEPT: usize = 64;

#[derive(Debug, Default)]
pub(super) struct WastedBandwidth {
    /// Syncs that changed nothing, and their copies.
    pub idle: Spent,
    /// Copies for clients that do not have the object, by kind of message.
    wide: BTreeMap<u64, (String, Spent)>,
}

#[derive(Debug, Default)]
pub(super) struct Spent {
    messages: u64,
    bytes: u64,
    first: Moment,
    raised: u64,
}

impl Spent {
    #[inline]
    pub fn add(&mut self, size: usize, at: Moment) {
        if self.messages == 0 {
            self.first = at;
        }
        (self.messages, self.bytes) = (self.messages + 1, self.bytes + (HEADER + size) as u64);
    }

    fn poll(
        &mut self,
        rule: UcNetworkFinding,
        what: impl FnOnce(u64) -> String,
        advice: &'static str,
    ) -> Option<Finding> {
        (self.messages >= WORTH_SAYING && std::mem::replace(&mut self.raised, self.messages) != self.messages).then(
            || {
                let summary = format!("{} Leaving them out would save {} bytes.", what(self.messages), self.bytes);
                let finding = Finding::new(rule, Severity::Note, summary, advice);
                Finding { count: self.messages, frames: vec![self.first.frame], ..finding }
            },
        )
    }
}

impl WastedBandwidth {
    pub fn raise(&mut self, parties: &Parties, findings: &mut Findings) {
        let idle = |count| format!("{count} syncs, the server's copies included, were the same as the one before.");
        let advice = "Sync an object only when its transform or its data has changed.";
        if let Some(finding) = self.idle.poll(UcNetworkFinding::IdleSync, idle, advice) {
            findings.restate(parties, finding);
        }
        for (name, spent) in self.wide.values_mut() {
            let wide =
                |count| format!("{count} copies of this client's {name} went to clients that do not have the object.");
            if let Some(finding) =
                spent.poll(UcNetworkFinding::WideReceiver, wide, "Send it to the clients in the area, not to all.")
            {
                findings.restate(parties, Finding { message: Some(name.clone()), ..finding });
            }
        }
    }
}

impl MessageCheck<'_> {
    /// Charges the sender for a copy that this client has no use for.
    #[inline(always)]
    pub fn weigh_copy(&mut self, message: &Message<'_>, origin: &Origin) {
        let session = &self.sessions[self.slot];
        let is_wide = matches!(Route::of(message), Some((Route::All | Route::Others, _)))
            && session.is_whole
            && message.object().is_some_and(|id| !session.has(id));
        if is_wide || origin.is_idle {
            self.charge(*origin, is_wide);
        }
    }

    #[inline(never)]
    fn charge(&mut self, origin: Origin, is_wide: bool) {
        if self.sessions.get(origin.slot).is_none_or(|sender| sender.parties.handle != origin.handle) {
            return;
        }
        let (size, kind) = (self.delivery.bytes.len(), self.label.kind);
        let wide = &self.sessions[origin.slot].waste.wide;
        let name = (is_wide && wide.len() < KINDS_KEPT && !wide.contains_key(&kind)).then(|| self.name());
        let waste = &mut self.sessions[origin.slot].waste;
        waste.wide.extend(name.map(|name| (kind, (name, Spent::default()))));
        match waste.wide.get_mut(&kind).filter(|_| is_wide) {
            Some((_, spent)) => spent.add(size, self.at),
            None if origin.is_idle => waste.idle.add(size, self.at),
            None => {}
        }
    }
}
