//! What one client's traffic passes through, where it is not simply forwarded:
//!
//! ```text
//! client ⇄ link, with its faults ⇄ stage, if the proxy has one ⇄ server
//! ```

use std::collections::VecDeque;
use std::net::SocketAddr;

use dropscope_protocol::fault::{Link, Treatment};
use dropscope_protocol::{Side, Time};

/// Stands between one client and the server, and may hold, drop, change or make up packets in both directions.
///
/// After any input, `poll_output` is called until it gives nothing, and again at `poll_timeout`. A stage also decides
/// what the engine sees of its client: only its [`ShaperOutput::Record`]s.
pub trait Stage: Send {
    /// A datagram, or a piece of a stream.
    fn handle_packet(&mut self, now: Time, from: Side, bytes: &[u8]);
    /// That side's stream has ended.
    fn handle_close(&mut self, now: Time, from: Side);
    fn poll_output(&mut self, now: Time) -> Option<ShaperOutput>;
    fn poll_timeout(&self) -> Option<Time>;
}

/// Gives each new client its stage, if it is to have one.
pub type Stages = Box<dyn FnMut(SocketAddr, Carrier) -> Option<Box<dyn Stage>> + Send>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    Udp,
    Tcp,
}

/// Each names the side that the bytes are from, or are to seem from.
#[derive(Debug, PartialEq, Eq)]
pub enum ShaperOutput {
    Send(Side, Vec<u8>),
    /// Ends the stream, behind all that was sent.
    Close(Side),
    /// For the engine and the recording alone.
    Record(Side, Vec<u8>),
    /// Tells the engine of a packet that did not get through. One that may yet do so has no bytes here.
    Withhold(Side, Vec<u8>),
}

pub(super) struct Shaper {
    pub link: Link,
    stage: Option<Box<dyn Stage>>,
    outputs: VecDeque<ShaperOutput>,
    /// The soonest wake-up that has been asked for.
    pub alarm: Option<Time>,
}

impl Shaper {
    pub fn new(link: Link, stage: Option<Box<dyn Stage>>) -> Self {
        Self { link, stage, outputs: VecDeque::new(), alarm: None }
    }

    pub fn handle_packet(&mut self, now: Time, from: Side, bytes: &[u8]) {
        match (&mut self.stage, from) {
            (Some(stage), Side::Server) => stage.handle_packet(now, from, bytes),
            _ => self.enter_link(now, from, bytes),
        }
    }

    pub fn handle_close(&mut self, now: Time, from: Side) {
        match (&mut self.stage, from) {
            (Some(stage), Side::Server) => stage.handle_close(now, from),
            _ => self.link.handle_close(now, from),
        }
    }

    pub fn poll_output(&mut self, now: Time) -> Option<ShaperOutput> {
        loop {
            if let Some(output) = self.outputs.pop_front() {
                return Some(output);
            }
            match self.stage.as_mut().and_then(|stage| stage.poll_output(now)) {
                Some(ShaperOutput::Send(Side::Server, bytes)) => self.enter_link(now, Side::Server, &bytes),
                Some(ShaperOutput::Close(Side::Server)) => self.link.handle_close(now, Side::Server),
                Some(output) => return Some(output),
                None => {
                    let (from, packet) = self.link.poll_packet(now)?;
                    self.leave_link(now, from, packet);
                }
            }
        }
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        self.link.poll_timeout().into_iter().chain(self.stage.as_ref().and_then(|stage| stage.poll_timeout())).min()
    }

    pub fn is_idle(&self) -> bool {
        self.stage.is_none() && self.link.is_idle()
    }

    fn enter_link(&mut self, now: Time, from: Side, bytes: &[u8]) {
        match self.link.handle_packet(now, from, bytes) {
            Treatment::Carried => {}
            Treatment::Dropped if self.stage.is_none() => {
                self.outputs.push_back(ShaperOutput::Withhold(from, bytes.into()))
            }
            Treatment::Dropped | Treatment::Held => self.outputs.push_back(ShaperOutput::Withhold(from, Vec::new())),
        }
    }

    fn leave_link(&mut self, now: Time, from: Side, packet: Option<Vec<u8>>) {
        match (&mut self.stage, packet) {
            (Some(stage), Some(bytes)) if from == Side::Client => stage.handle_packet(now, from, &bytes),
            (Some(stage), None) if from == Side::Client => stage.handle_close(now, from),
            (Some(_), Some(bytes)) => self.outputs.push_back(ShaperOutput::Send(from, bytes)),
            (None, Some(bytes)) => {
                self.outputs.extend([ShaperOutput::Send(from, bytes.clone()), ShaperOutput::Record(from, bytes)])
            }
            (_, None) => self.outputs.push_back(ShaperOutput::Close(from)),
        }
    }
}
