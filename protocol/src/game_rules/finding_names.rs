//! The names by which a rules file or a scenario can refer to a built-in finding.

use strum::VariantNames;

use crate::model::finding_kind::FindingKind;
use crate::model::log::Meaning;
use crate::{app, transport};

/// Never raised. Released files may name it, and must still load.
const RETIRED: &str = "fan-out";

pub(crate) fn finding_names() -> Vec<&'static str> {
    let own = app::ALL.iter().map(|layer| layer.findings).chain(transport::ALL.iter().map(|it| it.findings));
    let mut names = Vec::from_iter(own.flatten().chain(FindingKind::VARIANTS).copied().chain([RETIRED]));
    let formats = app::ALL.iter().map(|layer| layer.log).chain(transport::ALL.iter().map(|it| it.log));
    names.extend(formats.flat_map(|format| format.patterns).filter_map(|pattern| match pattern.meaning {
        Meaning::Fault(rule, _) => Some(rule),
        _ => None,
    }));
    names.sort_unstable();
    names.dedup();
    names
}
