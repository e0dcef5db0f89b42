//! Ties the engine's two entries for a shared connection together, and gives them one verdict and one set of findings.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use foldhash::HashMap;

use super::survey::{End, Shared};
use super::verdict::Ends;
use crate::base::limits;
use crate::base::side::{PerSide, Side};
use crate::base::words::span;
use crate::model::both_ends::BothEnds;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{ConnectionReport, Event, Finding};

/// Stands between an engine and whatever takes its events. The engine must report every revision.
///
/// Give it each event and poll after it. Call [`Joiner::finish`] at the end, and poll once more.
pub struct Joiner {
    joints: Vec<Joint>,
    /// The ends that have these two addresses.
    by_address: HashMap<(String, String), Vec<(usize, Side)>>,
    /// The shared connections, which are kept to the end.
    held: BTreeMap<u64, Box<ConnectionReport>>,
    findings: BTreeMap<u64, Box<Finding>>,
    /// The other connections that ended on each message, by their server.
    blamed: HashMap<(String, String), u64>,
    events: VecDeque<Event>,
}

struct Joint {
    shared: Shared,
    /// The first frame from each end's place of capture.
    place_start: PerSide<u64>,
    ids: PerSide<Option<u64>>,
}

impl Joiner {
    /// For each surveyed capture, `frames_before` has the number of frames that the engine gets before its place of
    /// capture begins, and before it does.
    pub fn new(shared: Vec<Shared>, frames_before: &[(u64, u64)]) -> Self {
        let renumbered = |mut shared: Shared| {
            let before = PerSide(Side::BOTH.map(|side| frames_before[shared.capture_at(side)]));
            Side::BOTH.into_iter().for_each(|side| shared.ends[side].first_frame += before[side].1);
            for passage in &mut shared.comparison.passages {
                passage.frame += before[passage.from].1;
                passage.arrived.iter_mut().for_each(|(frame, _)| *frame += before[passage.from.other()].1);
            }
            Joint { shared, place_start: PerSide(before.0.map(|(place, _)| place + 1)), ids: PerSide::default() }
        };
        let mut joints: Vec<Joint> = shared.into_iter().map(renumbered).collect();
        // Of three captures of a connection, the two that are furthest apart have the last word.
        joints.sort_by(|a, b| {
            a.shared.comparison.round_trip.unwrap_or(-1.0).total_cmp(&b.shared.comparison.round_trip.unwrap_or(-1.0))
        });
        let mut by_address = HashMap::<_, Vec<_>>::default();
        for (place, side) in (0..joints.len()).flat_map(|place| Side::BOTH.map(|side| (place, side))) {
            let End { client, server, .. } = joints[place].shared.ends[side].clone();
            by_address.entry((client, server)).or_default().push((place, side));
        }
        let (held, findings, blamed, events) = Default::default();
        Self { joints, by_address, held, findings, blamed, events }
    }

    pub fn handle_event(&mut self, mut event: Event) {
        match &mut event {
            Event::Connection(report) | Event::Figures(report) => self.handle_report(report),
            Event::Forgotten(id) if self.held.contains_key(id) => return,
            Event::Finding(finding) if finding.connections.iter().any(|id| self.held.contains_key(id)) => {
                // With no NAT between them, the engine counts both captures' into one finding.
                let mut firsts = finding.connections.iter().filter_map(|id| self.held.get(id)?.same_as);
                let known = self.findings.get(&finding.id);
                if !known.is_some_and(|known| firsts.any(|first| known.connections.contains(&first))) {
                    self.findings.insert(finding.id, finding.clone());
                }
                return;
            }
            _ => {}
        }
        self.events.push_back(event);
    }

    pub fn finish(&mut self) {
        let mut joined = BTreeMap::new();
        for Joint { shared, ids, .. } in &self.joints {
            let [Some(at_client), Some(at_server)] = ids.0.map(|id| self.held.get(&id?).map(Box::as_ref)) else {
                continue;
            };
            let comparison = &shared.comparison;
            let key = at_server.end.message.clone().map(|message| (at_server.server.clone(), message));
            let is_one_of_many =
                key.is_some_and(|key| self.blamed.get(&key).is_some_and(|&other| other != at_server.id));
            let verdict = Ends { reports: PerSide([at_client, at_server]), comparison, is_one_of_many }.verdict();
            let both = BothEnds {
                at_client: at_client.id,
                at_server: at_server.id,
                client_address: at_client.client.clone(),
                clock_offset_s: (comparison.offset * 1e6).round() / 1e6,
                to_server: comparison.loss[Side::Client],
                to_client: comparison.loss[Side::Server],
                packets: comparison.passages[..].into(),
            };
            joined.insert(at_server.same_as.unwrap_or(at_server.id), (verdict, both));
        }
        let findings = self.findings_once(&joined.values().map(|(_, both)| both).collect::<Vec<_>>());
        let ids = Vec::from_iter(self.held.keys().copied());
        for mut report in std::mem::take(&mut self.held).into_values() {
            if let Some((verdict, both)) = joined.get(&report.same_as.unwrap_or(report.id)) {
                report.revise(verdict.clone());
                (report.revision, report.both_ends) = (report.revision + 1, Some(both.clone()));
                self.events.push_back(Event::Connection(report));
            }
        }
        self.events.extend(findings.into_iter().map(|finding| Event::Finding(Box::new(finding))));
        self.events.extend(ids.into_iter().map(Event::Forgotten));
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn handle_report(&mut self, report: &mut ConnectionReport) {
        let mut is_shared = false;
        for &(place, side) in self.by_address.get(&(report.client.clone(), report.server.clone())).into_iter().flatten()
        {
            let Joint { shared, place_start, ids } = &mut self.joints[place];
            let End { first_frame, start, .. } = shared.ends[side];
            // It may go on from an earlier file of the same place.
            let goes_on = (place_start[side]..first_frame).contains(&report.first_frame)
                && report.start + report.duration_s >= start;
            if report.first_frame == first_frame || goes_on {
                (ids[side], is_shared) = (Some(report.id), true);
                let earlier =
                    ids[side.other()].filter(|&other| other < report.id).and_then(|other| self.held.get(&other));
                report.same_as = report.same_as.or(earlier.map(|earlier| earlier.same_as.unwrap_or(earlier.id)));
            }
        }
        if is_shared {
            self.held.insert(report.id, Box::new(report.clone()));
        } else if let Some(message) = report.end.message.clone().filter(|_| self.blamed.len() < limits::MESSAGE_KINDS) {
            self.blamed.insert((report.server.clone(), message), report.id);
        }
    }

    /// Each under the earlier entry, and only once where both captures gave it.
    fn findings_once(&self, joined: &[&BothEnds]) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for mut finding in self.findings.values().map(|finding| Finding::clone(finding)) {
            self.correct_stall(&mut finding, joined);
            let first_of = |id: &u64| self.held.get(id).and_then(|report| report.same_as);
            let is_of_later = finding.connections.iter().all(|id| first_of(id).is_some());
            finding.connections = finding.connections.iter().map(|id| first_of(id).unwrap_or(*id)).collect();
            let repeats = |known: &Finding| {
                (known.rule, &known.message) == (finding.rule, &finding.message)
                    && finding.connections.iter().all(|id| known.connections.contains(id))
            };
            if !((is_of_later || finding.rule == <&str>::from(FindingKind::BadLink)) && findings.iter().any(repeats)) {
                findings.push(finding);
            }
        }
        findings
    }

    /// From the far end, a side whose packets are lost looks stalled.
    fn correct_stall(&self, finding: &mut Finding, joined: &[&BothEnds]) {
        let stalls = [(FindingKind::ClientStall, Side::Client), (FindingKind::HostStall, Side::Server)];
        let Some((_, side)) = stalls.into_iter().find(|&(kind, _)| finding.rule == <&str>::from(kind)) else { return };
        let &[id] = &finding.connections[..] else { return };
        let ids_of = |both: &BothEnds| PerSide([both.at_client, both.at_server]);
        let Some(ids) = joined.iter().map(|both| ids_of(both)).find(|ids| ids[side.other()] == id) else { return };
        let silence = |id: u64| {
            let report = &self.held[&id];
            if side == Side::Client { report.to_server.longest_silence_s } else { report.to_client.longest_silence_s }
        };
        let (seen, own) = (silence(id), silence(ids[side]));
        let [own_report, far] = [ids[side], id].map(|id| &self.held[&id]);
        // A shorter capture may simply have missed the stall.
        if own < seen / 2.0 && own_report.duration_s + seen / 2.0 >= far.duration_s {
            finding.rule = FindingKind::BadLink.into();
            finding.summary = format!(
                "Nothing from the {side} arrived for {}. The capture at its end shows that it kept sending, so the link \
                 lost its packets, and the game did not stall.",
                span(Duration::from_secs_f64(seen))
            );
            finding.advice = format!("Look at the path from the {side} to the {}.", side.other());
        }
    }
}
