//! A transform that its owner moves, against the options that the server's prefab gives it.
//!
//! The server disconnects a client whose state has another size than it reads (`Core/NetworkServer.cs`).

use super::comparison::{Comparison, Topic, Transit};
use super::layouts::Entry;
use super::object_faults::SAME_PREFAB;
use crate::app::mirror::describe::mismatch::{Explanation, locate};
use crate::app::mirror::plan::{Carrier, Fit, Harm, Payload, Plan, Role, SERVER};
use crate::base::side::Side;
use crate::base::words::{count, list};

impl Comparison {
    /// `state` is from the client, and its subject is the server's class at that index.
    #[inline]
    pub fn handle_transform(
        &mut self,
        entry: &Entry,
        index: u8,
        state: &Payload<'_>,
        transit: Transit<'_>,
        plan: &Plan,
    ) {
        let read = plan.fit(state, SERVER, Role::Reader).0;
        if !read.is_plausible() || !entry.faults.is_empty() {
            self.compare_transform(entry, usize::from(index), (state, read), transit, plan);
        }
    }

    #[cold]
    fn compare_transform(
        &mut self,
        entry: &Entry,
        index: usize,
        (state, read): (&Payload<'_>, Fit),
        transit: Transit<'_>,
        plan: &Plan,
    ) {
        let Some(object) = entry.object_in(SERVER).and_then(|id| plan.object(id)) else { return };
        for &client in &plan.candidates {
            let own = entry.object_in(client).and_then(|id| *plan.authored_classes(id)?.get(index)?);
            let written = Payload { subject: own.unwrap_or(state.subject), ..state.clone() };
            let is_explained = plan.fit(&written, client, Role::Writer).0.is_plausible();
            if !is_explained {
                self.handle_misfit(client);
            }
            // The server does not read what a client has no authority over.
            if read.is_plausible() || !object.components[index].is_sent_by_client() {
                continue;
            }
            let explanation = || {
                let (name, component) = (plan.subjects[state.subject].name.clone(), &object.components[index]);
                let summary = format!(
                    "The client's {name} on {} sent {}, which do not match its options on the server.{}",
                    object.title(),
                    count(state.bytes.rest().len(), "byte"),
                    differences(state, own.filter(|_| is_explained), plan).unwrap_or_default()
                );
                let details = vec![format!(
                    "server  component {index} of {}   {}",
                    object.title(),
                    locate(plan, SERVER, &component.place)
                )];
                Explanation { name, carrier: Carrier::State, is_explained, summary, details, advice: Some(SAME_PREFAB) }
            };
            let harm = if read == Fit::Leftover { Harm::Leftover } else { Harm::Throws };
            self.note((Topic::Subject(state.subject), Side::Client, client), harm, true, transit, explanation);
        }
    }
}

/// The options that differ: those of the client's own prefab, or else the fewest that explain the bytes.
fn differences(state: &Payload<'_>, clients: Option<usize>, plan: &Plan) -> Option<String> {
    let servers = plan.transform(state.subject)?;
    let fits = |class: &usize| {
        plan.subjects[*class].name == plan.subjects[state.subject].name
            && plan.fit(&Payload { subject: *class, ..state.clone() }, SERVER, Role::Writer).0 == Fit::Exact
    };
    let candidates = clients.map_or_else(|| plan.classes.clone().filter(fits).collect(), |class| vec![class]);
    let differing = candidates.into_iter().filter_map(|class| Some(servers.switches_unlike(plan.transform(class)?)));
    let fewest = differing.filter(|switches| !switches.is_empty()).min_by_key(Vec::len)?;
    let switch = |&(name, is_on): &(&str, bool)| format!("{name} {}", if is_on { "on" } else { "off" });
    let opposite = list(fewest.iter().map(|&(name, is_on)| switch(&(name, !is_on))), "and");
    let how = if clients.is_some() { "The client's build has" } else { "The client's bytes match" };
    Some(format!(" The server has {}. {how} {opposite}.", list(fewest.iter().map(switch), "and")))
}
