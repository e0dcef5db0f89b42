//! A client's connection and its twin upstream. What happens to either is made to happen to the other.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::time::Duration;

use dropscope_protocol::{Control, Side};
use mio::net::TcpStream;
use socket2::SockRef;

use super::transcript::Transcript;
use crate::live::Feed;
use crate::proxy::Turn;

const READS_A_TURN: usize = 16;

pub(super) struct Pair {
    /// By side.
    ends: [End; 2],
    transcript: Transcript,
    is_connected: bool,
}

struct End {
    stream: TcpStream,
    /// Read from it, and not yet taken by the other. Nothing more is read meanwhile, which passes the pressure back.
    unsent: Vec<u8>,
    /// It has closed its half, and that has been passed on.
    is_done: bool,
}

/// The side whose connection failed.
struct Broken(Side);

impl Pair {
    pub fn new(streams: [TcpStream; 2], transcript: Transcript) -> Self {
        let ends = streams.map(|stream| End { stream, unsent: Vec::new(), is_done: false });
        Self { ends, transcript, is_connected: false }
    }

    /// Moves what can be moved. `None` once the pair is over.
    pub fn pump(&mut self, buffer: &mut [u8], feed: &mut Feed<'_>) -> Option<Turn> {
        if !self.is_connected && !self.finish_connecting(feed)? {
            return Some(Turn::Drained);
        }
        let mut turn = Turn::Drained;
        for from in [Side::Client, Side::Server] {
            match self.forward(from, buffer, feed) {
                Ok(Turn::Unfinished) => turn = Turn::Unfinished,
                Ok(Turn::Drained) => {}
                Err(Broken(side)) => {
                    // A write can meet the reset before the side's last words have been read.
                    while side != from && matches!(self.forward(side, buffer, feed), Ok(Turn::Unfinished)) {}
                    self.transcript.control(side, Control::Reset, feed);
                    self.reset(side.other());
                    return None;
                }
            }
        }
        (!self.ends.iter().all(|end| end.is_done)).then_some(turn)
    }

    /// Whether the server has accepted yet; `None` if it never will.
    fn finish_connecting(&mut self, feed: &mut Feed<'_>) -> Option<bool> {
        let server = &self.ends[Side::Server as usize].stream;
        match server.take_error().unwrap_or_else(Some).map(|error| error.kind()) {
            None if server.peer_addr().is_err() => return Some(false),
            None => {
                self.transcript.control(Side::Server, Control::Syn, feed);
                // The game decides when its bytes leave. A socket that refuses this fails its next read too.
                self.ends.iter().for_each(|end| _ = end.stream.set_nodelay(true));
                self.is_connected = true;
                return Some(true);
            }
            Some(ErrorKind::ConnectionRefused) => self.transcript.control(Side::Server, Control::Reset, feed),
            Some(ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) => {
                self.transcript.control(Side::Server, Control::Syn, feed);
                self.transcript.control(Side::Server, Control::Reset, feed);
            }
            Some(_) => {}
        }
        self.reset(Side::Client);
        None
    }

    fn forward(&mut self, from: Side, buffer: &mut [u8], feed: &mut Feed<'_>) -> Result<Turn, Broken> {
        let [client, server] = &mut self.ends;
        let (source, target) = if from == Side::Client { (client, server) } else { (server, client) };
        let to = from.other();
        if !source.unsent.is_empty() {
            let written = write_some(&target.stream, &source.unsent).map_err(|_| Broken(to))?;
            source.unsent.drain(..written);
            if source.unsent.is_empty() {
                self.transcript.window(to, true, feed);
            }
        }
        for _ in 0..READS_A_TURN {
            if source.is_done || !source.unsent.is_empty() {
                // No read will report a reset now.
                return if matches!(source.stream.take_error(), Ok(None)) {
                    Ok(Turn::Drained)
                } else {
                    Err(Broken(from))
                };
            }
            match source.stream.read(buffer) {
                Ok(0) => {
                    source.is_done = true;
                    self.transcript.control(from, Control::Fin, feed);
                    // Where both have closed, there may be no connection left to shut.
                    if target.stream.shutdown(Shutdown::Write).is_err() && !target.is_done {
                        return Err(Broken(to));
                    }
                }
                Ok(length) => {
                    let written = write_some(&target.stream, &buffer[..length]);
                    self.transcript.data(from, &buffer[..length], feed);
                    source.unsent.extend(&buffer[written.map_err(|_| Broken(to))?..length]);
                    if !source.unsent.is_empty() {
                        self.transcript.window(to, false, feed);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Turn::Drained),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => return Err(Broken(from)),
            }
        }
        Ok(Turn::Unfinished)
    }

    /// A socket that may not linger is reset when it is dropped.
    fn reset(&self, side: Side) {
        _ = SockRef::from(&self.ends[side as usize].stream).set_linger(Some(Duration::ZERO));
    }
}

/// Writes until the socket is full, and returns how much it took.
fn write_some(mut stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    let mut written = 0;
    while written < bytes.len() {
        match stream.write(&bytes[written..]) {
            Ok(length) => written += length,
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(written)
}
