use super::*;
use crate::base::limits;
use crate::base::side::Side;
use crate::model::report::{Cause, Confidence, ConnectionReport, Event, Finding, Severity, Subcause, Verdict};

/// It lasts from second `10 * id` for five seconds.
fn connection(id: u64, client: &str, player: Option<&str>, end: Verdict) -> ConnectionReport {
    let (client, player, start) =
        (format!("{client}:{}", 1000 + id % 60_000), player.map(String::from), id as f64 * 10.0);
    ConnectionReport { id, client, player, start, duration_s: 5.0, end, ..ConnectionReport::default() }
}

fn verdict(cause: Cause) -> Verdict {
    Verdict::new(cause, Some(Side::Server), Confidence::Likely, "Some words.")
}

fn threw(message: &str) -> Verdict {
    verdict(Cause::HandlerException).blame(message)
}

fn report(report: ConnectionReport) -> Event {
    Event::Connection(Box::new(report))
}

fn finding(id: u64, rule: &'static str, severity: Severity, connections: &[u64]) -> Event {
    let finding = Finding::new(rule, severity, "Some words.".into(), "");
    Event::Finding(Box::new(Finding { id, connections: connections.into(), frames: vec![10, 20], ..finding }))
}

fn grouped(events: impl IntoIterator<Item = Event>) -> Incidents {
    let mut incidents = Incidents::default();
    events.into_iter().for_each(|event| incidents.handle_event(&event));
    incidents
}

fn summaries(reports: impl IntoIterator<Item = ConnectionReport>) -> Vec<String> {
    grouped(reports.into_iter().map(report)).all().iter().map(|incident| incident.summary.clone()).collect()
}

#[test]
fn retries_are_one_player_and_neighbours_behind_one_address_are_not() {
    let attempts = |name| (1..=5).map(move |id| connection(id, "10.0.0.1", name, threw("Game.Table.RpcDeal")));
    assert_eq!(summaries(attempts(Some("Ana"))), ["Ana was dropped 5 times by RpcDeal"]);
    assert_eq!(summaries(attempts(None)), ["The player at 10.0.0.1 was dropped 5 times by RpcDeal"]);
    let together = attempts(None).map(|one| ConnectionReport { start: 0.0, ..one });
    assert_eq!(summaries(together), ["5 players were dropped by RpcDeal"]);
    let named_once = attempts(None).map(|one| ConnectionReport { player: (one.id == 1).then(|| "Ana".into()), ..one });
    assert_eq!(summaries(named_once), ["Ana was dropped 5 times by RpcDeal"]);
    let roaming = attempts(Some("Ana")).map(|one| ConnectionReport { client: format!("[::{}]:7", one.id), ..one });
    assert_eq!(summaries(roaming), ["Ana was dropped 5 times by RpcDeal"]);
    assert_eq!(["[::1]:7", "relay:0a", "10.0.0.1:7"].map(machine_of), ["::1", "relay:0a", "10.0.0.1"]);
}

#[test]
fn refusals_are_grouped_by_their_reason_without_its_particulars() {
    let texts = ["Server full", "Ana is banned for 12 min", "Bo is banned for 3 min", "Error 401", "Error 503"];
    let stated = (1..).zip(texts).map(|(id, text)| {
        let end = Verdict { reason: Some(text.into()), ..verdict(Cause::Refused) };
        connection(id, "10.0.0.1", [None, Some("Ana"), Some("Bo")].get(id as usize - 1).copied().flatten(), end)
    });
    let answers =
        [r#"Answer(code: 1, text: "Wrong password", at: 5)"#, r#"Answer(code: 1, text: "Wrong password", at: 6)"#];
    let answered = (10..).zip(answers).map(|(id, notice)| {
        let mut one =
            connection(id, "10.0.0.2", None, Verdict { notice: Some(notice.into()), ..verdict(Cause::Refused) });
        one.to_server.messages = 1;
        one
    });
    assert_eq!(
        summaries(stated.chain(answered)),
        [
            "Ana and Bo were refused on connecting: … is banned for … min",
            "The player at 10.0.0.2 was refused 2 times at the login: Wrong password",
            "The player at 10.0.0.1 was refused on connecting: Server full",
            "The player at 10.0.0.1 was refused on connecting: Error 401",
            "The player at 10.0.0.1 was refused on connecting: Error 503",
        ]
    );
}

#[test]
fn a_kick_is_an_incident_and_a_shutdown_or_a_note_is_none() {
    let quit =
        |id, subcause| report(connection(id, "10.0.0.1", Some("Ana"), Verdict { subcause, ..verdict(Cause::Quit) }));
    let calm = [quit(1, None), quit(2, Some(Subcause::Shutdown)), finding(1, "bad-link", Severity::Note, &[1])];
    assert_eq!(grouped(calm).all(), []);
    let all = grouped([quit(1, Some(Subcause::Kick))]).all();
    assert_eq!((all[0].summary.as_str(), all[0].severity), ("Ana was kicked by the server", Severity::Warning));
}

#[test]
fn a_frozen_host_is_one_incident_in_whatever_order_it_is_told() {
    let timeout = |frame| Verdict { silent: Some(Side::Server), frames: vec![frame], ..verdict(Cause::Timeout) };
    let events = [
        report(connection(1, "10.0.0.1", Some("Ana"), timeout(19))),
        report(connection(2, "10.0.0.2", Some("Bo"), timeout(20))),
        // She outlasted the stall, and lost her link much later.
        report(connection(3, "10.0.0.3", Some("Cy"), timeout(900))),
        finding(1, "host-stall", Severity::Error, &[1, 2, 3]),
        finding(2, "ghost-peer", Severity::Warning, &[2]),
    ];
    let expected = grouped(events.clone());
    let all = expected.all();
    assert_eq!(
        Vec::from_iter(all.iter().map(|one| &one.summary)),
        [
            "Ana and Bo timed out when the server stalled, and 1 more stayed connected",
            "Cy timed out: nothing arrived from the server"
        ]
    );
    assert_eq!((expected.connections(&all[0].id), expected.findings(&all[0].id)), (vec![1, 2, 3], vec![1, 2]));
    for seed in 0..50 {
        let mut shuffled = events.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
        assert_eq!(grouped(shuffled).all(), all, "seed {seed}");
    }
}

#[test]
fn a_revision_moves_an_ending_and_a_second_capture_adds_none() {
    let first = connection(1, "10.0.0.1", Some("Ana"), verdict(Cause::Unknown));
    let revised = ConnectionReport { end: threw("RpcDeal"), ..first.clone() };
    let second = ConnectionReport { id: 2, same_as: Some(1), ..revised.clone() };
    assert_eq!(summaries([first.clone(), revised, second]), ["Ana was dropped by RpcDeal"]);
    assert!(summaries([first.clone(), ConnectionReport { end: verdict(Cause::Open), ..first }]).is_empty());
}

#[test]
fn ids_are_those_that_stores_already_hold() {
    let root = Root::of_cause(Cause::PayloadMismatch, Some(Side::Server), Some("Cards.EmoteMessage".into()));
    let json = r#"{"kind":{"ending":"payload-mismatch"},"side":null,"message":"Cards.EmoteMessage","reason":null,"fault":null}"#;
    assert_eq!((serde_json::to_string(&root).unwrap().as_str(), root.id().as_str()), (json, "a7e768db6c7b"));
}

#[test]
fn past_its_limits_it_still_counts_and_says_what_it_left_out() {
    let ended = |id, message: &str| [report(connection(id, "10.0.0.1", None, threw(message))), Event::Forgotten(id)];
    let many = grouped((0..limits::INCIDENTS as u64 + 5).flat_map(|id| ended(id, &format!("Rpc{id}"))));
    assert_eq!(many.all().len(), limits::INCIDENTS);
    assert!(many.warning().unwrap().contains("5 old ones"));

    let total = limits::INCIDENT_MEMBERS as u64 + 1;
    let long = grouped((0..total).flat_map(|id| ended(id, "RpcDeal")));
    let incident = &long.all()[0];
    assert_eq!((incident.endings, incident.first), (total, Some(5.0)));
    assert!(long.connections(&incident.id).len() < limits::INCIDENT_MEMBERS && long.warning().is_some());
}

#[test]
fn a_forgotten_connection_that_is_given_again_can_leave_its_incident() {
    let timed_out = Verdict { frames: vec![15], ..verdict(Cause::Timeout) };
    let known = [report(connection(1, "10.0.0.1", None, timed_out)), finding(1, "host-stall", Severity::Error, &[1])];
    let revised = [report(connection(1, "10.0.0.1", None, threw("Game.Emote")))];
    let recalled = grouped([&known[..], &[Event::Forgotten(1)], &known, &revised].concat()).all();
    assert_eq!(recalled, grouped([&known[..], &revised].concat()).all());
    assert_eq!(recalled.iter().map(|incident| incident.endings).sum::<u64>(), 1);
}
