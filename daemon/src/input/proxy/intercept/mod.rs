//! Drives interception as each client's stage. The leg between the proxy and the server is the one recorded.

mod options;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use dropscope_protocol::intercept::{Interception, Output, Playbook};
use dropscope_protocol::{Side, Time};
use parking_lot::Mutex;

use super::shaper::{Carrier, ShaperOutput, Stage, Stages};
use crate::system::log;
pub use options::InterceptOptions;

/// Any thread may add an action to it, or take one away, while the proxy runs.
pub type SharedPlaybook = Arc<Mutex<Playbook>>;

pub fn stages(playbook: SharedPlaybook, server: SocketAddr) -> Stages {
    Box::new(move |client, carrier| {
        let interception = Interception::new(client, server, carrier == Carrier::Tcp);
        Some(Box::new(Intercept { interception, playbook: Arc::clone(&playbook), records: VecDeque::new() }))
    })
}

struct Intercept {
    interception: Interception,
    playbook: SharedPlaybook,
    records: VecDeque<ShaperOutput>,
}

impl Intercept {
    fn drive(&mut self, input: impl FnOnce(&mut Interception, &mut Playbook)) {
        let mut playbook = self.playbook.lock();
        input(&mut self.interception, &mut playbook);
        std::iter::from_fn(|| playbook.poll_warning()).for_each(log::warn);
    }
}

impl Stage for Intercept {
    fn handle_packet(&mut self, now: Time, from: Side, bytes: &[u8]) {
        if from == Side::Server {
            self.records.push_back(ShaperOutput::Record(from, bytes.into()));
        }
        self.drive(|interception, playbook| interception.handle_packet(playbook, from, bytes, now));
    }

    fn handle_close(&mut self, _: Time, from: Side) {
        self.interception.handle_close(from);
    }

    fn poll_output(&mut self, now: Time) -> Option<ShaperOutput> {
        if self.interception.deadline().is_some_and(|due| due <= now) {
            self.drive(|interception, playbook| interception.handle_time(playbook, now));
        }
        self.records.pop_front().or_else(|| match self.interception.poll_output()? {
            Output::Send(from, bytes) => {
                self.records.extend((from == Side::Client).then(|| ShaperOutput::Record(from, bytes.clone())));
                Some(ShaperOutput::Send(from, bytes))
            }
            Output::Close(from) => Some(ShaperOutput::Close(from)),
        })
    }

    fn poll_timeout(&self) -> Option<Time> {
        self.interception.deadline()
    }
}

impl Drop for Intercept {
    fn drop(&mut self) {
        self.drive(Interception::finish);
    }
}
