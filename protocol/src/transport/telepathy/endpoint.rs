//! A live end of a Telepathy connection (`Telepathy/ThreadFunctions.cs`).

use super::wire;
use crate::base::limits;
use crate::base::side::Side;
use crate::transport::endpoint::{Ending, Framed, Framer, Greeting, Interceptor, NEVER, Stream};

pub(crate) const INTERCEPTOR: Interceptor = Interceptor {
    opens: |bytes| matches!(bytes, [] | [0, ..]),
    endpoint: |side, _| Box::new(Telepathy::new(side, NEVER)),
};

pub type Telepathy = Stream<Lengths>;

#[derive(Default)]
pub struct Lengths {
    is_greeted: bool,
}

impl Framer for Lengths {
    fn read(&mut self, bytes: &[u8], _: Side) -> Result<Option<(Framed, usize)>, Ending> {
        // TCP's handshake is the only one.
        if !std::mem::replace(&mut self.is_greeted, true) {
            return Ok(Some((Framed::Greeting(Greeting::default()), 0)));
        }
        if wire::length(bytes).is_some_and(|length| !(1..=limits::MESSAGE_BYTES as i32).contains(&length)) {
            return Err(Ending::Violation("a length below 1, or beyond all limits"));
        }
        Ok(wire::parse(bytes).map(|(payload, _)| (Framed::Message(payload.into()), wire::HEADER + payload.len())))
    }

    fn greeting(&mut self, _: &Greeting, _: Side) -> Vec<u8> {
        Vec::new()
    }

    fn message(&mut self, payload: &[u8], _: Side) -> Vec<u8> {
        let mut out = Vec::new();
        wire::encode(payload, &mut out);
        out
    }
}
