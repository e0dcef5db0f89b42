//! What the user has told the engine, and the parts that are built from that.

use std::sync::Arc;
use std::time::Duration;

use dropscope_schema::project::TransportKind;

use super::GameAddress;
use crate::app::Describer;
use crate::filter::{Filter, FilterError, FilterName};
use crate::game_rules::{GameRules, RulesError, finding_names};
use crate::model::builds::Builds;
use crate::transport::{self, utp::Pipeline};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether [`Engine::poll_messages`] gives any.
    pub lists_messages: bool,
    /// Whether [`Engine::poll_sightings`] gives any.
    pub lists_packets: bool,
    /// Whether open connections report their figures every second.
    pub reports_figures: bool,
    /// Whether a connection is reported only once, as it is forgotten.
    pub reports_only_last: bool,
    /// Whether a connection is kept through any silence or gap, as where the middle of a recording is left out.
    pub forgets_nothing: bool,
    pub builds: Builds,
    pub rules: Option<Arc<GameRules>>,
    /// Servers whose traffic is followed even where it is encrypted, or never gets under way.
    pub games: Vec<GameAddress>,
    /// The timeout that the game is meant to have.
    pub expected_timeout: Option<Duration>,
    /// Unity Transport's pipelines whose stages are not to be inferred.
    pub pipelines: Vec<Pipeline>,
}

impl Options {
    /// The timeout of a connection over this transport, until one is measured, and where that comes from: `expected`,
    /// `project` or `default`.
    pub fn assumed_timeout(&self, transport: &str) -> Option<(Duration, &'static str)> {
        // Mirror's UtpTransport does not always pass its setting on.
        let kind = match transport {
            "kcp2k" => Some(TransportKind::Kcp2k),
            "telepathy" => Some(TransportKind::Telepathy),
            "websocket" => Some(TransportKind::Websocket),
            _ => None,
        };
        let authored = self.builds.projects().find_map(|project| project.transport(kind?)?.timeout_ms());
        let library = transport::ALL.iter().map(|known| &known.library).find(|library| library.name == transport);
        (self.expected_timeout.map(|timeout| (timeout, "expected")))
            .or(authored.map(|millis| (Duration::from_millis(millis.into()), "project")))
            .or(library.map(|library| (library.default_timeout, "default")))
    }

    /// The rules that can give a finding, the game's own included.
    pub fn finding_names(&self) -> Vec<&'static str> {
        finding_names().into_iter().chain(self.rules.iter().flat_map(|rules| rules.names())).collect()
    }
}

impl Describer {
    /// Takes the options of the engine that listed the messages.
    pub fn new(options: &Options) -> Self {
        Self::of(&options.builds)
    }
}

impl Filter {
    /// An empty text matches everything.
    pub fn parse(text: &str, options: &Options) -> Result<Self, FilterError> {
        Self::parse_for(text, &options.builds)
    }

    /// The fields, and then the paths that the game's messages have.
    pub fn names(options: &Options) -> Vec<FilterName> {
        Self::names_in(&options.builds)
    }
}

impl GameRules {
    /// Names are checked against the builds in `options`.
    pub fn parse(text: &str, options: &Options) -> Result<Self, RulesError> {
        Self::parse_for(text, &options.builds)
    }
}
