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
use crate::transport::Arrival;
use crate::words::span;

const CHECK_SOURCE: &str = "Check that the source is the revision that was built, and --define the build's symbols. \
    Give each client build that is in use with --client-source.";

impl Session {
    /// Mirror stops at the first bad message, so that is the one which a goodbye answers.
    pub fn find_fatal_clash(&mut self, plan: &Plan, scene: &Scene<'_>) {
        let comparison = &self.comparison;
        let earliest = |client| {
            let fatal = comparison.clashes.iter().enumerate().filter(|(_, it)| it.client == client && it.is_fatal);
            let answered = fatal.filter(|(_, it)| self.answered(it, scene).is_some() || self.was_queued(it, scene));
            answered.min_by_key(|(_, clash)| clash.first.at).map(|(place, _)| place)
        };
        let fatal = comparison.viable(plan).find_map(earliest);
        self.comparison.fatal = fatal;
    }

    /// The first one; or a later one, if the first may have been lost on its way.
    fn answered(&self, clash: &Clash, scene: &Scene<'_>) -> Option<Arrival> {
        let may_be_lost = clash.first.position.is_none() && !self.comparison.was_survived(clash);
        // A client that acknowledges what the sources do not explain can read it after all.
        let is_in_doubt = clash.from == Side::Server && !clash.account.is_explained;
        let is_answered = |&arrival: &Arrival| {
            scene
                .record
                .reaction_to(clash.from, arrival)
                .is_some_and(|reaction| !(is_in_doubt && reaction.acknowledged))
        };
        [clash.first].into_iter().chain(may_be_lost.then_some(clash.last)).find(is_answered)
    }

    /// A client reads nothing while it loads a scene, so it can hang up long after the cause.
    fn was_queued(&self, clash: &Clash, scene: &Scene<'_>) -> bool {
        let is_by_client = scene.record.goodbye.as_ref().is_some_and(|goodbye| goodbye.by == Side::Client);
        let came_meanwhile = self.joining.loading.is_some_and(|order| order.at <= clash.first.at);
        is_by_client && came_meanwhile && clash.from == Side::Server && clash.account.is_explained
    }
}

impl Inquiry<'_> {
    pub fn fatal_clash(&self) -> Option<Verdict> {
        let (comparison, by) = (&self.session.comparison, self.goodbye.by);
        let clash = &comparison.clashes[comparison.fatal?];
        let (account, answered) = (&clash.account, self.session.answered(clash, self.scene));
        let cause = if clash.harm == Harm::Unknown { Cause::UnknownMessage } else { Cause::PayloadMismatch };
        let (receiver, sent) =
            (if by == Side::Server { SERVER } else { clash.client }, answered.unwrap_or(clash.first).at);
        let verdict = (self.verdict(cause, Confidence::Certain, account.summary.clone()))
            .and(format!("The {by} hung up {} later.", span(self.goodbye.at.since(sent))))
            .blame(&account.name)
            .cite(sent, format!("the {} sent {}", clash.from, account.name))
            .advise(advice(clash));
        let is_receiver_known = self.plan.is_given(by, receiver)
            && if by == Side::Server { comparison.explains_server() } else { comparison.explains_client(receiver) };
        let (doubt, rivals): (String, &[Cause]) = if answered.is_none() {
            ("It was loading a scene, and reads nothing meanwhile; it may also have quit.".into(), &[Cause::Quit])
        } else if !is_receiver_known || by == Side::Client && !account.is_explained {
            let label = &self.plan.builds[receiver].label;
            (format!("The {by} may run another build than {label}."), &[Cause::HandlerException, Cause::Quit])
        } else if matches!(clash.topic, Topic::Id(_)) {
            ("If it belongs to a compiled library, its handler may have thrown.".into(), &[Cause::HandlerException])
        } else if !comparison.is_inescapable(clash, self.plan) {
            (
                "Nothing else tells the client's build: on another, it would merely have quit just then.".into(),
                &[Cause::Quit],
            )
        } else {
            (String::new(), &[])
        };
        Some(Verdict { details: account.details.clone(), ..verdict }.and(doubt).also(rivals.iter().copied()))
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
        // A client that outlives what drops the likeliest build runs another, or else has been told to carry on.
        let passed_over =
            self.viable(plan).next().filter(|&likeliest| is_over && likeliest != client && self.fatal.is_none());
        for clash in self.clashes.iter().filter(|clash| Some(clash.client) == passed_over && clash.is_fatal) {
            if let Some(finding) = self.finding(clash, false, plan).filter(|_| !self.is_inescapable(clash, plan)) {
                findings.restate(parties, Finding { severity: Severity::Note, ..finding });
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
