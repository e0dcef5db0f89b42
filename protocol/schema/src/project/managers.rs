//! The NetworkManager and its transports, as the inspector has them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Place;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manager {
    pub class: String,
    pub place: Place,
    /// The GUIDs of the player prefabs and the registered spawnable prefabs.
    pub spawnable: Vec<String>,
    /// The authenticator's class.
    pub authenticator: Option<String>,
    /// Those that carry or change the packets, with wrappers such as Multiplex opened.
    pub transports: Vec<Transport>,
    /// By their serialized names. A switch is 0 or 1.
    pub settings: BTreeMap<String, f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    /// `None` where its script was not found.
    pub class: Option<String>,
    /// The GUID of its script.
    pub script: String,
    pub kind: TransportKind,
    pub place: Place,
    /// By their serialized names. A switch is 0 or 1.
    pub settings: BTreeMap<String, f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TransportKind {
    Kcp2k,
    Telepathy,
    Websocket,
    Utp,
    Encryption,
    Other,
}

impl Transport {
    /// The inspector's field for how long a silent peer is kept.
    pub fn timeout_field(&self) -> Option<&'static str> {
        match self.kind {
            TransportKind::Kcp2k => Some("Timeout"),
            TransportKind::Telepathy => Some("ReceiveTimeout"),
            TransportKind::Websocket => Some("receiveTimeout"),
            TransportKind::Utp => Some("TimeoutMS"),
            TransportKind::Encryption | TransportKind::Other => None,
        }
    }

    pub fn timeout_ms(&self) -> Option<u32> {
        self.settings.get(self.timeout_field()?).filter(|ms| **ms >= 1.0).map(|ms| *ms as u32)
    }

    /// The class without its namespace.
    pub fn short_name(&self) -> &str {
        let name = self.class.as_deref().map(|class| class.rsplit('.').next().unwrap_or(class));
        name.unwrap_or("a transport whose script was not read")
    }
}
