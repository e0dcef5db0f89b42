//! One log beside a capture: which of its entries have found their place, and whether it belongs there at all.

use std::collections::{BTreeMap, BTreeSet};

use super::identity::Clients;
use super::proof::quoted;
use super::traffic::Catalogue;
use crate::base::words::{count, list};
use crate::logs::contents::Group;
use crate::logs::{Explainer, Log};
use crate::model::log::{Account, LogRelation, LogWriter, Meaning, rule};
use crate::model::report::{Cause, Finding, Verdict};

const CONNECTIONS_LISTED: usize = 1000;

pub(super) struct Source {
    pub log: Log,
    /// Whether it is still being written, beside live traffic.
    pub is_followed: bool,
    /// The drops that no connection has taken yet, by their number.
    pub waiting: BTreeMap<u64, (Account, Verdict)>,
    drops_read: u64,
    /// What each of the log's groups means.
    accounts: Vec<Account>,
    pub connections: BTreeSet<u64>,
    /// Whether one of those fits better than by chance.
    pub is_proven: bool,
    /// The client that it is of, where one connection alone fits.
    pub client: Option<(u64, String)>,
}

impl Source {
    pub fn new(log: Log, is_followed: bool) -> Self {
        let (waiting, accounts, connections) = Default::default();
        Self { log, is_followed, waiting, drops_read: 0, accounts, connections, is_proven: false, client: None }
    }

    /// Takes in the entries that the log has gained.
    pub fn catch_up(&mut self, explainer: &Explainer) {
        let Self { log, waiting, accounts, .. } = self;
        for drop in log.contents.drops.iter().filter(|drop| drop.number >= self.drops_read) {
            let account = explainer.account(&drop.entry, log);
            let verdict =
                account.verdict().filter(|verdict| verdict.cause != Cause::Unknown && !account.is_host_client);
            waiting.extend(verdict.map(|verdict| (drop.number, (account, verdict))));
        }
        self.drops_read = log.contents.drops_seen;
        *waiting = waiting.split_off(&log.contents.drops.front().map_or(0, |oldest| oldest.number));
        accounts.extend(log.contents.groups[accounts.len()..].iter().map(|group| group.account(log, explainer)));
    }

    /// What the log held before it was followed says nothing of the traffic from now on.
    pub fn forget_faults(&mut self) {
        self.log.contents.forget_groups();
        self.accounts.clear();
    }

    pub fn take(&mut self, drop: u64, connection: u64) {
        self.waiting.remove(&drop);
        if self.connections.len() < CONNECTIONS_LISTED {
            self.connections.insert(connection);
        }
    }

    /// The faults that have no packets of their own, each with whether the capture bears it out.
    fn faults<'a>(&'a self, catalogue: &'a Catalogue) -> impl Iterator<Item = (&'a Group, &'a Account, Option<bool>)> {
        let is_fault = |account: &Account| match account.meaning {
            Meaning::Drop(..) => account.is_host_client,
            // The capture's own verdict says more.
            Meaning::Fault(rule::CLOSED_BY_PEER, _) => false,
            meaning => matches!(meaning, Meaning::Fault(..)),
        };
        let faults = self.log.contents.groups.iter().zip(&self.accounts).filter(move |(_, account)| is_fault(account));
        faults.map(|(group, account)| {
            let spawn =
                account.trigger.as_ref().filter(|_| matches!(account.meaning, Meaning::Fault(rule::SPAWN_FAILED, _)));
            let objects: Vec<_> = group.objects.iter().map(|&object| catalogue.has_object(object, spawn)).collect();
            // What a host's own client gets or sends need not reach the wire.
            let is_refuted =
                !objects.is_empty() && objects.iter().all(|&it| it == Some(false)) && !account.is_host_client;
            let is_shown = objects.contains(&Some(true))
                || account.trigger.as_ref().is_some_and(|it| account.is_host_client && catalogue.has(it));
            (group, account, (is_shown || is_refuted).then_some(is_shown))
        })
    }

    pub fn belongs(&self, clients: &Clients, catalogue: &Catalogue) -> Option<bool> {
        let contents = &self.log.contents;
        let shown: Vec<Option<bool>> = self.faults(catalogue).map(|(.., is_shown)| is_shown).collect();
        if self.is_proven || clients.are_named_in(contents) {
            return Some(true);
        }
        if !self.is_followed && clients.are_known_to(contents) {
            return Some(false);
        }
        let is_refuted = !self.is_followed
            && self.connections.is_empty()
            && (!self.waiting.is_empty() || shown.contains(&Some(false)));
        (is_refuted || shown.contains(&Some(true))).then_some(!is_refuted)
    }

    pub fn findings(&self, clients: &Clients, catalogue: &Catalogue) -> Vec<Finding> {
        let belongs = self.belongs(clients, catalogue);
        let faults = self
            .faults(catalogue)
            .filter(|&(.., is_shown)| self.is_followed || (belongs != Some(false) && is_shown != Some(false)));
        let finding = |(group, account, _): (&Group, &Account, _)| {
            let mut finding = Finding { count: group.count, ..account.finding() };
            let named: Vec<_> =
                group.connections.iter().filter_map(|&id| clients.with_id(id)).chain(&self.client).collect();
            finding.connections = named.iter().map(|(connection, _)| *connection).collect();
            finding.client = named.first().filter(|_| named.len() == 1).map(|(_, client)| client.clone());
            finding.details.extend(quoted(&self.log.name, &account.lines));
            if belongs.is_none() && !self.is_followed {
                finding.summary += " Nothing in the log shows whether it is of the same run as the capture.";
            }
            finding
        };
        faults.map(finding).collect()
    }

    pub fn relation(&self, clients: &Clients, catalogue: &Catalogue) -> LogRelation {
        let (name, belongs) = (self.log.name.clone(), self.belongs(clients, catalogue));
        let writer = self.log.writer().or(clients.are_named_in(&self.log.contents).then_some(LogWriter::Server));
        let whose = writer.map_or("a log".into(), |writer| format!("a {writer}'s log"));
        let numbers = list(self.connections.iter().map(|id| format!("#{id}")), "and");
        let unplaced = match self.waiting.len() {
            0 => String::new(),
            drops => format!(" The capture has no connection for {} in it.", count(drops, "drop")),
        };
        let summary = match (belongs, &self.client) {
            (Some(false), _) => {
                format!("{name} does not belong to this capture, and proves nothing about it.{unplaced}")
            }
            (Some(true), Some((id, client))) => {
                format!("{name} is the log of the client of #{id}, {client}.{unplaced}")
            }
            (Some(true), None) if numbers.is_empty() => {
                format!("{name} is {whose} that matches the capture.{unplaced}")
            }
            (Some(true), None) => format!("{name} is {whose}, and explains the end of {numbers}.{unplaced}"),
            (None, _) if !numbers.is_empty() => {
                format!("{name} is {whose} that may explain the end of {numbers}, if it is of the same run.")
            }
            (None, _) if self.log.contents.libraries.is_empty() => format!("{name} has nothing about networking."),
            (None, _) => format!("{name} is {whose} with nothing that ties it to a connection."),
        };
        LogRelation { name, writer, belongs, connections: self.connections.iter().copied().collect(), summary }
    }
}
