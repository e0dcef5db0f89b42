//! Fields that an `#if` gives to one kind of build: two builds of the very same source then disagree.

use super::{Builds, Change, Effect, Outcome};
use crate::project::{OneSided, OnlyIn};

const SHARE: &str = "Declare it in every build, and put the #if around the code that uses it.";

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let Some(new) = &builds.new_project.usage else { return Vec::new() };
    let is_known = |ours: &&OneSided| {
        let mut before = builds.old_project.usage.iter().flat_map(|usage| &usage.one_sided);
        before.any(|it| OneSided { place: ours.place.clone(), ..it.clone() } == **ours)
    };
    new.one_sided.iter().filter(|it| !is_known(it)).map(|it| change(builds, it)).collect()
}

fn change(builds: Builds<'_>, part: &OneSided) -> Change {
    let summary = format!("{} is compiled {}", part.member, part.only_in.as_str());
    let (effect, outcome) = match (part.is_call, builds.new.types.contains_key(&part.owner)) {
        (true, _) => (Effect::CallLost, "the receiver logs an error, loses the call and stays connected"),
        (_, true) => (Effect::DropsPlayer, "the side that has it runs out of bytes, and disconnects"),
        (_, false) => (Effect::StateMisread, "the component's state is read wrongly; a client stays connected"),
    };
    let change = Change::at(&part.owner, Some(&part.place), summary).either_way(Outcome::new(effect, outcome));
    match part.only_in {
        OnlyIn::Editor | OnlyIn::Player => change.doubted("this matters when the editor plays with a built player"),
        _ if builds.old_project.usage.is_none() => {
            change.doubted("the old schema file does not tell whether that is new")
        }
        OnlyIn::Server | OnlyIn::Client => change.advise(SHARE),
    }
}
