//! The names by which a rules file or a scenario can refer to a built-in finding.

use strum::VariantNames;

use crate::model::finding_kind::FindingKind;
use crate::{app, transport};

/// Never raised. Released files may name it, and must still load.
const RETIRED: &str = "fan-out";

pub(crate) fn finding_names() -> Vec<&'static str> {
    let own = app::ALL.iter().map(|layer| layer.findings).chain(transport::ALL.iter().map(|it| it.findings));
    let mut names = Vec::from_iter(own.flatten().chain(FindingKind::VARIANTS).copied().chain([RETIRED]));
    names.sort_unstable();
    names
}
