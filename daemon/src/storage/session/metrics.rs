//! Counters for Prometheus. No label takes an address, and messages get one each only up to a limit.

use dropscope_protocol::report::{CaptureReport, Cause, ConnectionReport, Finding};
use dropscope_protocol::{Side, Sighting};
use foldhash::HashSet;
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry, TextEncoder};

const MESSAGES_NAMED: usize = 100;
const LONGEST_NAME: usize = 200;

pub struct Metrics {
    registry: Registry,
    frames: IntCounterVec,
    gaps: IntCounter,
    open: IntGaugeVec,
    endings: IntCounterVec,
    fatal_messages: IntCounterVec,
    named: HashSet<String>,
    findings: IntCounterVec,
    /// By sender.
    bytes: [IntCounter; 2],
    resends: IntCounter,
    lost: IntCounter,
    acknowledgement: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let registry = Registry::new_custom(Some("dropscope".into()), None).expect("the prefix is not empty");
        let counter = |name: &str, about: &str| add(&registry, IntCounter::new(name, about));
        let counters = |name: &str, labels: &[&str], about: &str| {
            add(&registry, IntCounterVec::new(Opts::new(name, about), labels))
        };
        let bytes = counters("payload_bytes_total", &["dir"], "Bytes above UDP or TCP");
        let open = Opts::new("connections_open", "Connections that have not ended");
        let delay = HistogramOpts::new("acknowledgement_seconds", "From a segment's capture to its acknowledgement's");
        Self {
            frames: counters("frames_total", &["kind"], "Captured frames"),
            gaps: counter("capture_gaps_total", "Times that packets were lost before decoding"),
            open: add(&registry, IntGaugeVec::new(open, &["transport"])),
            endings: counters("endings_total", &["cause", "by", "transport"], "Endings, by their first verdict"),
            fatal_messages: counters("fatal_messages_total", &["cause", "message"], "Endings blamed on a message"),
            named: HashSet::default(),
            findings: counters("findings_total", &["rule", "severity"], "Findings, by their first severity"),
            bytes: [Side::Client, Side::Server].map(|from| bytes.with_label_values(&[from.direction()])),
            resends: counter("segments_resent_total", "Reliable segments that were sent again"),
            lost: counter("segments_lost_total", "Reliable segments that the network lost"),
            acknowledgement: add(&registry, Histogram::with_opts(delay)),
            registry,
        }
    }
}

fn add<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric)).expect("the names are valid")
}

impl Metrics {
    pub fn handle_report(&mut self, earlier: Option<&ConnectionReport>, report: &ConnectionReport) {
        let (end, is_open) = (&report.end, |report: &ConnectionReport| report.end.cause == Cause::Open);
        for (report, change) in earlier.map(|earlier| (earlier, -1)).into_iter().chain([(report, 1)]) {
            self.open.with_label_values(&[report.transport]).add(if is_open(report) { change } else { 0 });
        }
        if is_open(report) || !earlier.is_none_or(is_open) {
            return;
        }
        let (cause, by) = (end.cause.to_string(), end.by.map_or("nobody".into(), |side| side.to_string()));
        self.endings.with_label_values(&[&cause, &by, report.transport]).inc();
        if let Some(message) = &end.message {
            if self.named.len() < MESSAGES_NAMED && message.len() <= LONGEST_NAME {
                self.named.insert(message.clone());
            }
            let name = self.named.get(message).map_or("others", String::as_str);
            self.fatal_messages.with_label_values(&[&cause, name]).inc();
        }
    }

    pub fn handle_new_finding(&self, finding: &Finding) {
        self.findings.with_label_values(&[finding.rule, &finding.severity.to_string()]).inc();
    }

    #[inline]
    pub fn handle_sighting(&self, packet: &Sighting) {
        self.bytes[packet.from as usize].inc_by(packet.size.unwrap_or(0).into());
        self.resends.inc_by(packet.resends.into());
        self.lost.inc_by(packet.lost.into());
        packet.round_trip.inspect(|time| self.acknowledgement.observe(time.as_secs_f64()));
    }

    pub fn handle_gap(&self) {
        self.gaps.inc();
    }

    pub fn text(&mut self, capture: &CaptureReport) -> prometheus::Result<String> {
        for (kind, frames) in
            [("game", capture.decoded), ("foreign", capture.foreign), ("duplicate", capture.duplicates)]
        {
            let counter = self.frames.with_label_values(&[kind]);
            counter.inc_by(frames.saturating_sub(counter.get()));
        }
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
