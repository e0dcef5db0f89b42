//! Enums: only the number travels, so a member put in the middle changes what those after it mean.

use super::{Builds, Change, Effect, Outcome};
use crate::Enumeration;

const RENUMBER: &str = "Write the old numbers out, and give new members numbers that were never used.";

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let changes = builds.new.enums.iter().filter_map(|(name, new)| {
        let old = builds.old.enums.get(name)?;
        let both = new.numbers.iter().filter_map(|(member, after)| Some((member, old.numbers.get(member)?, after)));
        let moved: Vec<_> = both.filter(|(_, before, after)| before != after).collect();
        let (member, before, after) = moved.iter().min_by_key(|(_, before, _)| *before)?;
        let others =
            if moved.len() > 1 { format!(", and {} more are renumbered", moved.len() - 1) } else { String::new() };
        let misread = |number: &i64, reader: &Enumeration| {
            let taken_for = reader.numbers.iter().find(|(_, theirs)| *theirs == number);
            let taken_for = taken_for.map_or_else(|| number.to_string(), |(name, _)| name.clone());
            Outcome::new(Effect::SilentMisread, format!("{member} is read as {taken_for}, with no error"))
        };
        let change = Change::at(name, Some(&new.place), format!("{member} goes from {before} to {after}{others}"));
        Some(change.when_old_sends(misread(before, new)).when_new_sends(misread(after, old)).advise(RENUMBER))
    });
    changes.collect()
}
