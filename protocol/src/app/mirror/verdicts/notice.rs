//! The game's own last word to a player: a login's answer, or the notice of a kick.

use super::Ending;
use crate::diagnosis::blame::Entry;

/// A payload this short is a code.
const CODE_BYTES: usize = 4;
const SHORTEST_TEXT: usize = 4;

impl Ending<'_> {
    /// Its values. Without source it is the words in its bytes, or else its code.
    pub(super) fn notice(&self, message: &Entry) -> String {
        let name = self.payloads.mention(message.kind).to_string();
        if message.length == 0 {
            return name;
        }
        self.session.values(message, self.plan).unwrap_or_else(|| {
            let runs = message.start.split(|byte| !(b' '..=b'~').contains(byte)).map(String::from_utf8_lossy);
            // A token is no word, and is not to be shown.
            let is_words = |run: &str| run.contains(' ') || run.chars().all(|c| c.is_ascii_alphabetic());
            match runs.filter(|run| run.len() >= SHORTEST_TEXT && is_words(run)).max_by_key(|run| run.len()) {
                Some(words) => format!("{words:?}"),
                None if message.start.len() <= CODE_BYTES => format!("{name} <{}>", hex::encode(&message.start)),
                None => name,
            }
        })
    }
}
