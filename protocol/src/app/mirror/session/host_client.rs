//! An exception in a host's own client. That client has no packets, but its player object goes when it is dropped.

use std::time::Duration;

use super::{Server, Session};
use crate::app::mirror::plan::Plan;
use crate::base::side::Side;
use crate::base::time::{Moment, millis, secs};
use crate::base::words::span;
use crate::diagnosis::blame::{Entry, Form, Game};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};
use crate::transport::Record;

/// The host's client reads a call in the next frame, and the server removes its player in the one after.
const TWO_FRAMES: Duration = millis(100);
/// Every client is told of one object's end within this time.
const SAME_EVENT: Duration = secs(2);

#[derive(Default)]
pub(crate) struct HostClient {
    /// This client's own player object, which shows the prefab of the others.
    own_player: Option<u32>,
    /// The call, and when the host's player went.
    threw: Option<Box<(Entry, Moment)>>,
}

impl HostClient {
    /// A client's first object is its player.
    pub fn handle_owned(&mut self, net_id: u32, server: &mut Server) {
        if self.own_player.is_none() {
            self.own_player = Some(net_id);
            server.players.insert(net_id);
        }
    }

    pub fn close(&self, server: &mut Server) {
        self.own_player.inspect(|player| _ = server.players.remove(player));
    }
}

impl Session {
    /// For an object that is about to be destroyed.
    pub fn check_host_client(&mut self, net_id: u32, at: Moment, record: &Record, server: &mut Server, plan: &Plan) {
        let Some(own) = self.host_client.own_player.filter(|&own| net_id < own) else { return };
        let prefab = self.objects.get(own).copied().flatten();
        let is_player = |id: u32| prefab.is_some() && self.objects.get(id) == Some(&prefab);
        // The host's player is made before any client can connect.
        let is_hosts = is_player(net_id)
            && !server.players.contains(&net_id)
            && record.is_whole()
            && !server.memory.has_holes
            && !self.objects.ids().any(|id| id < net_id && is_player(id));
        if !is_hosts
            || server.lost_host_player.is_some_and(|(id, time)| id == net_id && at.time.since(time) < SAME_EVENT)
        {
            return;
        }
        let payloads = self.payloads(plan);
        let may_throw = |call: &&Entry| {
            let effects = payloads.effects(call.kind);
            call.kind.form == Form::Call
                && effects.is_none_or(|effects| effects.can_throw && effects.disconnects.is_none())
        };
        let rare = self.history.rare(Side::Server, record.first, at.time - TWO_FRAMES);
        if let Some(call) = rare.filter(may_throw).max_by_key(|call| call.serial) {
            self.host_client.threw = Some(Box::new((call.clone(), at)));
            server.lost_host_player = Some((net_id, at.time));
        }
    }

    pub fn raise_host_client(&mut self, plan: &Plan, findings: &mut Findings) {
        let Some((call, gone)) = self.host_client.threw.take().map(|threw| *threw) else { return };
        let payloads = self.payloads(plan);
        let summary = format!(
            "The host's own client probably threw an exception in {}, and Mirror disconnected it. The host's player \
             object was destroyed {} after the server sent that call. Also possible: the game removed that player on purpose.",
            payloads.mention(call.kind),
            span(gone.since(call.arrival.at))
        );
        let advice = "Search the host's log for \"caused an Exception\". The host's client has no packets, so only its log can prove this.";
        let finding = Finding {
            message: Some(payloads.name(call.kind)),
            details: self.code_details(&call, plan),
            frames: vec![call.arrival.at.frame, gone.frame],
            connections: vec![self.parties.handle.id],
            ..Finding::new(FindingKind::HandlerException, Severity::Warning, summary, advice)
        };
        findings.set(gone.frame, finding);
    }
}
