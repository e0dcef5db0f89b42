//! Bytes pasted from a log, with nothing known of their connection.

use crate::app;
use crate::base::limits::LimitsReached;
use crate::base::time::Moment;
use crate::engine::Options;
use crate::model::field::Field;
use crate::model::message::Description;
use crate::net::{self, Content, Frame};
use crate::transport;

#[derive(Debug, Default)]
pub struct Dissected {
    /// What the transport's part is, and its fields. Absent where the bytes start above the transport.
    pub packet: Option<(String, Vec<Field>)>,
    pub messages: Vec<(Description, Vec<u8>)>,
}

/// What a frame carries above UDP or TCP, if it holds a packet's whole start.
pub fn payload_of(frame: &Frame<'_>) -> Option<Vec<u8>> {
    match net::Decoder::default().decode(frame, Moment::default(), &mut Vec::new(), &mut LimitsReached::default()) {
        Ok(Content::Packet(packet)) => Some(packet.payload.into()),
        _ => None,
    }
}

/// Reads one packet of a transport, one payload of an app layer, or one message.
pub fn dissect(bytes: &[u8], options: &Options) -> Dissected {
    if let Some(layer) = layer_of(bytes) {
        return Dissected { packet: None, messages: (layer.dissect)(bytes, &options.builds) };
    }
    let Some(packet) =
        transport::ALL.iter().find_map(|transport| (transport.dissect)(bytes, |payload| layer_of(payload).is_some()))
    else {
        let mut readings = app::ALL.iter().map(|layer| (layer.dissect)(bytes, &options.builds));
        let named = readings.clone().find(|messages| messages.iter().any(|(message, _)| message.name.is_some()));
        return Dissected { packet: None, messages: named.or_else(|| readings.next()).unwrap_or_default() };
    };
    let messages = packet.payloads.iter().flat_map(|&payload| match layer_of(payload) {
        Some(layer) => (layer.dissect)(payload, &options.builds),
        None => (app::ALL.iter().map(|layer| (layer.dissect)(payload, &options.builds)))
            .find(|messages| matches!(&messages[..], [(message, _)] if message.name.is_some() && message.problem.is_none()))
            .unwrap_or_else(|| vec![(Description::default(), payload.into())]),
    });
    Dissected { messages: messages.collect(), packet: Some((packet.title, packet.fields)) }
}

fn layer_of(payload: &[u8]) -> Option<&'static app::Layer> {
    app::ALL.iter().find(|layer| (layer.recognise)(payload).is_some())
}
