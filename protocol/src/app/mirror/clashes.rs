//! Verdicts and findings for payloads on which the builds disagree.

use super::blame::Inquiry;
use super::comparison::{Clash, Comparison, Topic};
use super::plan::{Carrier, Harm, Plan, SERVER};
use super::session::Session;
use crate::diagnosis::Scene;
use crate::engine::Parties;
use crate::findings::Findings;
use crate::report::{Cause, Confidence, Finding, Severity, Verdict};
use crate::side::Side;
use crate::words::span;

const CHECK_SOURCE: &str = "Check that the source is the revision that was built, and --define the build's symbols. \
    Give each client build that is in use with --client-source.";

impl Session {
    pub fn find_fatal_clash(&mut self, plan: &Plan, scene: &Scene<'_>) {
        let (record, loading) = (scene.record, self.joining.loading);
        let is_by_client = record.goodbye.as_ref().is_some_and(|goodbye| goodbye.by == Side::Client);
        let was_queued = |clash: &Clash| {
            is_by_client && clash.from == Side::Server && loading.is_some_and(|scene| scene.at <= clash.first.at)
        };
        let is_answered = |clash: &Clash| {
            was_queued(clash)
                || [clash.first, clash.last].iter().any(|&it| record.reaction_to(clash.from, it).is_some())
        };
        self.comparison.handle_goodbye(plan, is_answered);
    }
}

impl Inquiry<'_> {
    pub fn fatal_clash(&self) -> Option<Verdict> {
        let (comparison, by) = (&self.session.comparison, self.goodbye.by);
        let clash = &comparison.clashes[comparison.fatal?];
        let Clash { account, from, last, .. } = clash;
        let cause = if clash.harm == Harm::Unknown { Cause::UnknownMessage } else { Cause::PayloadMismatch };
        let receiver = if by == Side::Server { SERVER } else { clash.client };
        let delay = span(self.goodbye.at.since(last.at));
        let verdict = Verdict {
            details: account.details.clone(),
            ..self.verdict(cause, Confidence::Certain, account.summary.clone())
        }
        .and(format!("The {by} hung up {delay} later."))
        .blame(&account.name)
        .cite(last.at, format!("the {from} sent {}", account.name))
        .advise(advice(clash));
        let is_receiver_known = self.plan.is_given(by, receiver)
            && if by == Side::Server { comparison.explains_server() } else { comparison.explains_client(receiver) };
        Some(if self.scene.record.reaction_to(*from, *last).is_none() && self.session.joining.loading.is_some() {
            verdict
                .and("It was loading a scene, and reads nothing meanwhile; it may also have quit.")
                .also([Cause::Quit])
        } else if comparison.was_survived(clash) && clash.count > 1 {
            verdict.and("It had survived earlier ones, so it may have left for another reason.").also([Cause::Quit])
        } else if !is_receiver_known || by == Side::Client && !account.is_explained {
            let doubt = format!("The {by} may run another build than {}.", self.plan.builds[receiver].label);
            verdict.and(doubt).also([Cause::HandlerException, Cause::Quit])
        } else if matches!(clash.topic, Topic::Id(_)) {
            verdict
                .and("If it belongs to a compiled library, its handler may have thrown.")
                .also([Cause::HandlerException])
        } else if !comparison.is_inescapable(clash, self.plan) {
            let doubt =
                "Nothing else that the client sent tells its build; on another, it would only have quit just then.";
            verdict.and(doubt).also([Cause::Quit])
        } else {
            verdict
        })
    }
}

impl Comparison {
    /// Until the connection is over, only what holds whichever build the client runs.
    pub fn raise_findings(&self, plan: &Plan, parties: &Parties, is_over: bool, findings: &mut Findings) {
        let client = self.client(plan);
        for (at, clash) in self.clashes.iter().enumerate().filter(|(_, clash)| clash.client == client) {
            let has_dropped = self.fatal == Some(at);
            let is_decided = self.is_inescapable(clash, plan) && (!clash.is_fatal || self.was_survived(clash));
            if (is_over || is_decided)
                && let Some(finding) = self.finding(clash, has_dropped, plan)
            {
                findings.restate(parties, finding);
            }
        }
    }

    fn finding(&self, clash: &Clash, has_dropped: bool, plan: &Plan) -> Option<Finding> {
        let Clash { account, from, harm, .. } = clash;
        let is_unknown_message = (*harm, account.carrier) == (Harm::Unknown, Carrier::Message);
        // The receiver's word against the source's: a build that cannot read it would have hung up.
        let is_belied = clash.is_fatal && !has_dropped && !account.is_explained;
        let finding = if has_dropped && is_unknown_message {
            return None;
        } else if !has_dropped && !account.is_explained && *from == Side::Server && plan.is_given(Side::Server, SERVER)
        {
            let label = &plan.builds[SERVER].label;
            let summary = format!(
                "The server sent {}, which its source, {label}, does not explain. It runs another build, or that \
                 comes from a compiled library.",
                account.name
            );
            Finding::new("source-mismatch", Severity::Note, summary, CHECK_SOURCE)
        } else {
            let rule = if is_unknown_message { "unknown-message" } else { "shape-mismatch" };
            let is_doubtful =
                is_belied || matches!(clash.topic, Topic::Id(_)) || !account.is_explained && !self.explains_server();
            let severity =
                if (is_doubtful || is_unknown_message) && !has_dropped { Severity::Warning } else { Severity::Error };
            let summary = format!("{} {}", account.summary, self.consequence(clash, has_dropped));
            Finding::new(rule, severity, summary, if is_belied { CHECK_SOURCE } else { advice(clash) })
        };
        Some(Finding {
            message: Some(account.name.clone()),
            count: clash.count,
            details: account.details.clone(),
            frames: vec![clash.first.at.frame, clash.last.at.frame],
            ..finding
        })
    }

    fn consequence(&self, clash: &Clash, has_dropped: bool) -> String {
        let receiver = clash.from.other();
        match (clash.harm, clash.account.carrier) {
            _ if has_dropped => format!("The {receiver} hung up."),
            _ if clash.is_fatal && self.was_survived(clash) => format!(
                "The {receiver} stayed connected, so it has exceptionsDisconnect off and lost the message, or it \
                 runs another build."
            ),
            _ if clash.is_fatal => format!("Unless it has exceptionsDisconnect off, the {receiver} hangs up on that."),
            (Harm::Unknown, _) if matches!(clash.topic, Topic::Id(_)) => {
                "Unless it belongs to a compiled library, the call is lost; nobody is dropped.".into()
            }
            (Harm::Unknown, _) => {
                format!("The {receiver} logs \"Found no receiver\", loses the call and stays connected.")
            }
            (Harm::Swapped, _) => "Nobody is dropped, and Mirror logs nothing.".into(),
            (_, Carrier::State) => "The client logs it, keeps wrong or old values, and stays connected.".into(),
            _ => "The handler runs on what was read. Nobody is dropped, and Mirror logs nothing.".into(),
        }
    }
}

fn advice(clash: &Clash) -> &'static str {
    match (clash.harm, clash.account.carrier) {
        (Harm::Unknown, Carrier::Message) => {
            "Ship the handler first, and send the message only to peers that are known to have it."
        }
        (Harm::Unknown, _) => {
            "Add a new signature as another method, and keep the old one until the old build is gone."
        }
        (_, Carrier::Message) => {
            "Give the new shape a new type name, and keep the old handler until the old build is gone."
        }
        (_, Carrier::Call) => {
            "Put the new shape in a new type and a new method, and keep the old ones until the old build is gone."
        }
        (_, Carrier::State) => {
            "Leave this component's state as it is until the old build is gone, and send the new data in a message."
        }
    }
}
