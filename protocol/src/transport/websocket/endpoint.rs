//! A live end of a WebSocket, as strict as SimpleWebTransport (`ServerHandshake.cs`, `MessageProcessor.cs`).

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::framing::{END_OF_HEAD, LONGEST_HEAD};
use super::upgrade::accept_value;
use super::wire::{self, Header, opcode};
use crate::base::limits;
use crate::base::side::Side;
use crate::transport::endpoint::{Ending, Framed, Framer, Greeting, Interceptor, NEVER, Stream};

pub(crate) const INTERCEPTOR: Interceptor =
    Interceptor { opens: |bytes| bytes.starts_with(b"G"), endpoint: |side, _| Box::new(WebSocket::new(side, NEVER)) };

const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket";
const NORMAL_CLOSURE: u16 = 1000;
/// What a control frame has room for beside its code.
const LONGEST_REASON: usize = 123;

/// A greeting's `hail` is the whole HTTP head. Without one, the endpoint writes its own.
pub type WebSocket = Stream<Frames>;

pub struct Frames {
    /// Set once the peer's head has come: the key in it, if it is a client's.
    key: Option<String>,
    message: Vec<u8>,
    masks: fastrand::Rng,
}

impl Default for Frames {
    fn default() -> Self {
        Self { key: None, message: Vec::new(), masks: fastrand::Rng::with_seed(0) }
    }
}

impl Frames {
    fn read_head(&mut self, bytes: &[u8], side: Side) -> Result<Option<(Framed, usize)>, Ending> {
        let Some(end) = bytes.windows(END_OF_HEAD.len()).take(LONGEST_HEAD).position(|end| end == END_OF_HEAD) else {
            return if bytes.len() < LONGEST_HEAD { Ok(None) } else { Err(Ending::Violation("an endless HTTP head")) };
        };
        let head = String::from_utf8_lossy(&bytes[..end + END_OF_HEAD.len()]);
        let status = head.lines().next().unwrap_or_default();
        self.key = Some(match (side, header(&head, "sec-websocket-key")) {
            (Side::Client, _) if status.split(' ').nth(1) != Some("101") => return Err(Ending::Goodbye(status.into())),
            (Side::Server, None) => return Err(Ending::Violation("an HTTP request that asks for no WebSocket")),
            (_, key) => key.unwrap_or_default().into(),
        });
        // Without the offer of an extension, no server compresses what we are to read.
        let lines = head.split_inclusive('\n').filter(|line| header(line, "sec-websocket-extensions").is_none());
        let greeting = Greeting { hail: lines.collect::<String>().into(), ..Greeting::default() };
        Ok(Some((Framed::Greeting(greeting), end + END_OF_HEAD.len())))
    }

    fn frame(&mut self, opcode: u8, payload: &[u8], side: Side) -> Vec<u8> {
        let mut out = Vec::new();
        wire::encode(opcode, (side == Side::Client).then(|| self.masks.u32(..).to_le_bytes()), payload, &mut out);
        out
    }
}

impl Framer for Frames {
    fn read(&mut self, bytes: &[u8], side: Side) -> Result<Option<(Framed, usize)>, Ending> {
        if self.key.is_none() {
            return self.read_head(bytes, side);
        }
        let Some((header, size)) = Header::parse(bytes) else { return Ok(None) };
        if header.key.is_some() != (side == Side::Server) {
            return Err(Ending::Violation("a frame with the wrong kind of mask"));
        }
        if header.length > (limits::MESSAGE_BYTES - self.message.len()) as u64 {
            return Err(Ending::Violation("a message beyond all limits"));
        }
        let Some(payload) = bytes[size..].get(..header.length as usize) else { return Ok(None) };
        let start = self.message.len();
        header.mask(payload, &mut self.message);
        let framed = match header.opcode {
            opcode::CLOSE => {
                let reason = self.message.get(start + size_of::<u16>()..).unwrap_or_default();
                return Err(Ending::Goodbye(String::from_utf8_lossy(reason).into()));
            }
            _ if payload.is_empty() => return Err(Ending::Violation("an empty frame")),
            opcode::BINARY | opcode::CONTINUATION if header.is_last => {
                Framed::Message(std::mem::take(&mut self.message))
            }
            opcode::BINARY | opcode::CONTINUATION => Framed::Nothing,
            _ => return Err(Ending::Violation("a frame that is not binary")),
        };
        Ok(Some((framed, size + payload.len())))
    }

    fn greeting(&mut self, own: &Greeting, side: Side) -> Vec<u8> {
        self.masks.seed(own.identity);
        match side {
            _ if !own.hail.is_empty() => own.hail.clone(),
            Side::Client => {
                let key = BASE64_STANDARD.encode(self.masks.u128(..).to_le_bytes());
                let version = "Sec-WebSocket-Version: 13";
                format!("GET / HTTP/1.1\r\nHost: game\r\n{UPGRADE}\r\nSec-WebSocket-Key: {key}\r\n{version}\r\n\r\n")
                    .into()
            }
            Side::Server => {
                let accept = accept_value(self.key.as_deref().unwrap_or_default());
                format!("HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}\r\nSec-WebSocket-Accept: {accept}\r\n\r\n")
                    .into()
            }
        }
    }

    fn message(&mut self, payload: &[u8], side: Side) -> Vec<u8> {
        self.frame(opcode::BINARY, payload, side)
    }

    /// Without a reason it just closes TCP, as SimpleWebTransport always does.
    fn disconnect(&mut self, reason: &str, side: Side) -> Vec<u8> {
        let code = NORMAL_CLOSURE.to_be_bytes();
        match reason.len() {
            1..=LONGEST_REASON => self.frame(opcode::CLOSE, &[&code, reason.as_bytes()].concat(), side),
            _ => Vec::new(),
        }
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_of_the_rfc_is_accepted() {
        let mut frames = Frames::default();
        let request = b"GET /chat HTTP/1.1\r\nsec-websocket-KEY: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
        assert!(matches!(frames.read(request, Side::Server), Ok(Some((Framed::Greeting(_), _)))));
        let response = String::from_utf8(frames.greeting(&Greeting::default(), Side::Server)).unwrap();
        assert_eq!(header(&response, "sec-websocket-accept"), Some("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
    }
}
