//! One client's faults, counted as they come and raised at its next review. Only the first of each is put in words.

use std::collections::BTreeMap;

use crate::engine::Parties;
use crate::findings::Findings;
use crate::report::Finding;
use crate::time::Moment;

const KINDS_KEPT: usize = 256;
const FRAMES_KEPT: usize = 8;
const NAME_SHOWN: usize = 120;

#[derive(Debug, Default)]
pub(super) struct Notes {
    /// By rule and kind of message. Each `count` is of what has yet to be raised.
    kept: BTreeMap<(&'static str, u64), Finding>,
    is_news: bool,
}

impl Notes {
    /// False where there are too many kinds to keep this one.
    pub fn add(
        &mut self,
        key: (&'static str, u64),
        at: Moment,
        times: u64,
        describe: impl FnOnce() -> Finding,
    ) -> bool {
        if self.kept.len() >= KINDS_KEPT && !self.kept.contains_key(&key) {
            return false;
        }
        let finding = self.kept.entry(key).or_insert_with(|| Finding { count: 0, ..describe() });
        finding.count += times;
        if finding.frames.len() < FRAMES_KEPT {
            finding.frames.push(at.frame);
        }
        self.is_news = true;
        true
    }

    pub fn raise(&mut self, parties: &Parties, findings: &mut Findings) {
        if std::mem::take(&mut self.is_news) {
            for finding in self.kept.values_mut().filter(|finding| finding.count > 0) {
                findings.add(parties, finding.clone());
                finding.count = 0;
            }
        }
    }
}

/// A name from the wire, cut to a length that a sentence can hold.
pub(super) fn name(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(NAME_SHOWN)]).into()
}
