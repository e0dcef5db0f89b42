//! The one verdict of a connection that was captured at both ends.

use std::time::Duration;

use super::comparison::Comparison;
use crate::base::side::{PerSide, Side};
use crate::base::words::{count, sentences, span};
use crate::model::both_ends::{Loss, Passage};
use crate::model::report::{Cause, Confidence, ConnectionReport, Evidence, Verdict};

/// In seconds, as all times here. A shorter time without an arrival is within any transport's keep-alive.
const OUTAGE: f64 = 1.5;
/// Fewer packets in a row can be lost on a link that works.
const FEWEST_LOST: usize = 3;
/// A side is frozen if it sent nothing for this share of the outage.
const SILENT_SHARE: f64 = 0.8;
/// In milliseconds. A side that answers this soon after a packet passes a capture is on that machine or next to it.
const NEXT_TO: f64 = 50.0;

pub(super) struct Ends<'a> {
    /// The entry from the capture nearer each side.
    pub reports: PerSide<&'a ConnectionReport>,
    pub comparison: &'a Comparison,
    /// Whether the server's capture has other connections that ended on the same message.
    pub is_one_of_many: bool,
}

/// The time before the end in which nothing of one side's arrived.
struct Outage<'a> {
    from: Side,
    length: f64,
    last_arrival: &'a Passage,
    lost: Vec<&'a Passage>,
    /// The longest in it for which the side sent nothing.
    silence: f64,
}

impl Ends<'_> {
    pub fn verdict(&self) -> Verdict {
        let place = self.best_place();
        let mut verdict = self.reports[place].end.clone();
        verdict.evidence.iter_mut().for_each(|evidence| evidence.time -= self.ahead(place));
        if self.comparison.round_trip.is_none() {
            return verdict.and("Two captures hold this connection, and both seem to be from the same place.");
        }
        if verdict.advice.starts_with("Capture at the other end") {
            verdict.advice.clear();
        }
        if verdict.cause != Cause::Open {
            let end = self.ended_at(place);
            let first = verdict.silent.or(verdict.by.map(Side::other)).unwrap_or(Side::Client);
            let outages: Vec<_> =
                [first, first.other()].into_iter().filter_map(|from| self.outage(from, end)).collect();
            verdict = self.with_lost_disconnect(self.with_outages(verdict, &outages), end);
        }
        verdict.evidence.sort_by(|a, b| a.time.total_cmp(&b.time));
        verdict.frames = verdict.evidence.iter().map(|evidence| evidence.frame).collect();
        let [up, down] = self.comparison.loss.0.map(share);
        verdict.and(format!(
            "Between the two captures, the packets lost were {up} to the server, and {down} to the client."
        ))
    }

    /// The side that ended it acted on what it received, so its own capture usually shows best why.
    fn best_place(&self) -> Side {
        let ends = PerSide(self.reports.0.map(|report| &report.end));
        let [at_client, at_server] = ends.0;
        let is_over = |end: &Verdict| end.cause != Cause::Open;
        match (at_client.by, at_server.by) {
            _ if is_over(at_client) != is_over(at_server) => {
                if is_over(at_client) {
                    Side::Client
                } else {
                    Side::Server
                }
            }
            (Some(by), Some(same)) if by == same => {
                let (own, far) = (ends[by], ends[by.other()]);
                // From afar, lost packets look like a silence that the side which left never had.
                let is_false_silence = far.cause == Cause::Timeout;
                let is_shared = by == Side::Client && self.is_one_of_many && own.confidence < Confidence::Certain;
                let knows_more = own.cause == Cause::Unknown
                    || (far.confidence > own.confidence && (far.cause == own.cause || far.cause != Cause::Quit));
                let explains_timeout =
                    own.cause == Cause::Timeout && matches!(far.cause, Cause::MtuBlackHole | Cause::AddressChange);
                if (!is_false_silence && (is_shared || knows_more)) || explains_timeout { by.other() } else { by }
            }
            (Some(_), Some(_)) if self.ended_at(Side::Client) < self.ended_at(Side::Server) => Side::Client,
            (Some(_), None) => Side::Client,
            _ => Side::Server,
        }
    }

    fn ahead(&self, place: Side) -> f64 {
        if place == Side::Client { self.comparison.offset } else { 0.0 }
    }

    /// On the server's clock.
    fn ended_at(&self, place: Side) -> f64 {
        self.reports[place].start + self.reports[place].duration_s - self.ahead(place)
    }

    /// `None` unless both captures ran through it.
    fn outage(&self, from: Side, end: f64) -> Option<Outage<'_>> {
        let own = || self.comparison.passages.iter().filter(move |passage| passage.from == from);
        let last_arrival = own().rfind(|passage| passage.arrived.is_some_and(|(_, time)| time <= end))?;
        let until = self.comparison.captured_until.0.into_iter().fold(end, f64::min);
        let sent: Vec<&Passage> = own().filter(|it| it.sent > last_arrival.sent && it.sent <= until).collect();
        let times: Vec<f64> =
            [last_arrival.sent].into_iter().chain(sent.iter().map(|it| it.sent)).chain([until]).collect();
        let silence = times.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        let length = end - last_arrival.arrived?.1;
        let lost = sent.into_iter().filter(|passage| passage.arrived.is_none()).collect();
        (length >= OUTAGE && end - until < OUTAGE).then_some(Outage { from, length, last_arrival, lost, silence })
    }

    fn with_outages(&self, mut verdict: Verdict, outages: &[Outage<'_>]) -> Verdict {
        let is_cut =
            |outage: &&Outage<'_>| outage.lost.len() >= FEWEST_LOST && outage.silence < outage.length * SILENT_SHARE;
        let frozen =
            outages.iter().find(|it| it.silence >= it.length * SILENT_SHARE && verdict.silent == Some(it.from));
        let cuts: Vec<_> = outages.iter().filter(is_cut).collect();
        let is_timeout = verdict.cause == Cause::Timeout;
        if let Some(Outage { from, .. }) = frozen.filter(|_| is_timeout && !cuts.is_empty()) {
            verdict = verdict
                .and(format!("Nothing left the {from}'s machine or reached it, so it slept or lost its network."));
        } else if let Some(Outage { from, silence, last_arrival, .. }) = frozen.filter(|_| is_timeout) {
            // One capture leaves open whether it was the link.
            verdict.summary =
                sentences(&verdict.summary).filter(|it| !it.contains("went down")).collect::<Vec<_>>().join(" ");
            verdict = verdict.and(format!(
                "The {from} itself stopped: the capture at its end shows that it sent nothing for {}. The link was not at fault.",
                seconds(*silence)
            ));
            verdict.advice = verdict.advice.replace(" or link", "");
            cite(&mut verdict, last_arrival, format!("the {from}'s last packet, in the capture at its end"));
            verdict = self.settled(verdict, *from);
        } else if let (Some(cut), Some(by)) = (cuts.first().filter(|_| is_timeout), verdict.by) {
            let way = if cuts.len() > 1 {
                "both ways".into()
            } else {
                format!("from the {} to the {}", cut.from, cut.from.other())
            };
            let after = seconds(verdict.timeout_s.unwrap_or(cut.length));
            let doubt = if verdict.also.contains(&Cause::Quit) { " It may also have left on purpose." } else { "" };
            verdict.summary = format!(
                "The link was cut {way}, and the {by} timed out after {after}.{doubt} Neither game was frozen."
            );
            verdict.advice = format!(
                "Look for a firewall, a NAT that lost its mapping, or an outage {way}. The game's code is not at fault."
            );
            verdict = self.settled(verdict, cut.from);
        }
        for Outage { from, length, lost, .. } in cuts {
            let (to, packets) = (from.other(), count(lost.len(), "packet"));
            verdict = verdict.and(format!(
                "In the last {} the {from} sent {packets} that never reached the {to}.",
                seconds(*length)
            ));
            cite(&mut verdict, lost[0], format!("the first packet that never reached the {to}"));
        }
        verdict
    }

    /// A capture in the middle of the path proves nothing of the stretch behind it.
    fn settled(&self, verdict: Verdict, side: Side) -> Verdict {
        let report = self.reports[side];
        let towards = if side == Side::Client { &report.to_client } else { &report.to_server };
        let is_at_end = towards.round_trip_ms.as_ref().is_none_or(|spread| spread.min <= NEXT_TO);
        match () {
            () if verdict.also.contains(&Cause::Quit) => verdict,
            () if is_at_end => Verdict { confidence: Confidence::Certain, also: Vec::new(), ..verdict },
            () => Verdict { confidence: verdict.confidence.min(Confidence::Likely), ..verdict }.and(format!(
                "That capture was taken some way from the {side}, so it says nothing of the link behind it."
            )),
        }
    }

    fn with_lost_disconnect(&self, verdict: Verdict, end: f64) -> Verdict {
        const SAME_MOMENT: f64 = 0.001;
        let Some(by) = verdict.by.filter(|&by| self.reports[by].end.by == Some(by)) else { return verdict };
        let mut last =
            self.comparison.passages.iter().filter(|it| it.from == by && it.sent >= end - SAME_MOMENT).peekable();
        let is_unheard = self.reports[by.other()].end.by != Some(by);
        match is_unheard && last.peek().is_some() && last.all(|passage| passage.arrived.is_none()) {
            true => verdict.and(format!("The {by}'s disconnect packet never reached the {}.", by.other())),
            false => verdict,
        }
    }
}

fn cite(verdict: &mut Verdict, passage: &Passage, text: String) {
    if !verdict.frames.contains(&passage.frame) {
        verdict.evidence.push(Evidence { frame: passage.frame, time: passage.sent, text });
    }
}

fn seconds(seconds: f64) -> String {
    span(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn share(Loss { sent, lost }: Loss) -> String {
    format!("{lost} of {sent} ({:.1}%)", lost as f64 * 100.0 / sent.max(1) as f64)
}
