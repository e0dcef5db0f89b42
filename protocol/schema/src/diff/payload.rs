//! A changed list of fields, parameters or SyncVars: what the edit was, and what each build makes of the other's bytes.

use std::mem::discriminant;

use super::{Builds, Change, Effect, Outcome, edits};
use crate::reading::{Ending, Mixup, Reading};
use crate::sample::same_members;
use crate::{Layout, Member, Place, Release, Shape, TypeDef, outline};

/// What the bytes travel in, which decides what a bad read costs (Core/NetworkMessages.cs, NetworkBehaviour.cs).
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Carrier {
    Message,
    Call,
    State,
}

impl<'a> Builds<'a> {
    /// `None` if neither the lists nor any type within them was edited.
    pub(super) fn compare(
        self,
        name: &str,
        place: &Place,
        carrier: Carrier,
        old: &[Member],
        new: &[Member],
    ) -> Option<Change> {
        let edit = self.list_edit(old, new, place).or_else(|| self.inner_edit(name, new));
        let Some((summary, place)) = edit else { return self.rewritten(name, new) };
        let judge = |reading| judge(reading, carrier, self.release);
        let change = Change::at(name, Some(place), summary)
            .when_old_sends(judge(Reading::of(self.old, old, self.new, new, self.release)))
            .when_new_sends(judge(Reading::of(self.new, new, self.old, old, self.release)));
        if change.effect == Effect::None { self.rewritten(name, new).or(Some(change)) } else { Some(change) }
    }

    pub(super) fn is_rewritten(self, name: &str) -> bool {
        self.old.digests.get(name).zip(self.new.digests.get(name)).is_some_and(|(old, new)| old != new)
    }

    /// Hand-written code can pack the same calls with another meaning, or change where it could not be followed.
    fn rewritten(self, owner: &str, members: &[Member]) -> Option<Change> {
        let name = self.types_within(members).find(|name| self.is_rewritten(name))?;
        let summary = format!("the custom writer or reader of {name} is edited; check that its bytes mean the same");
        Some(Change::new(owner, Some(&self.new.types.get(name)?.place), Effect::Unknown, summary))
    }

    fn types_within<'m>(self, members: &'m [Member]) -> impl Iterator<Item = &'m str>
    where
        'a: 'm,
    {
        let within = self.new.shapes_within(members.iter().map(|member| &member.shape), self.release);
        within.into_iter().filter_map(|shape| match shape {
            Shape::Named(name) | Shape::Replaced { custom: name, .. } => Some(name.as_str()),
            _ => None,
        })
    }

    /// The edit, and the first member that it touches.
    fn list_edit<'m>(self, old: &[Member], new: &'m [Member], whole: &'m Place) -> Option<(String, &'m Place)> {
        if same_members(old, new) {
            return None;
        }
        let kept = old.chunks(1).zip(new.chunks(1)).take_while(|(old, new)| same_members(old, new)).count();
        let summary = edits::describe(old, new, self.release);
        Some((summary, new.get(kept).map_or(whole, |member| &member.place)))
    }

    fn inner_edit<'m>(self, owner: &str, members: &'m [Member]) -> Option<(String, &'m Place)>
    where
        'a: 'm,
    {
        self.types_within(members).find_map(|name| {
            let (summary, place) = self.type_edit(self.old.types.get(name)?, self.new.types.get(name)?)?;
            Some((if name == owner { summary } else { format!("in {name}, {summary}") }, place))
        })
    }

    fn type_edit<'m>(self, old: &TypeDef, new: &'m TypeDef) -> Option<(String, &'m Place)> {
        let (before, after) = (&old.layout, &new.layout);
        if discriminant(before) != discriminant(after) {
            let describe = |layout: &Layout| {
                let kind = match layout {
                    Layout::Struct(_) => "struct",
                    Layout::Class(_) => "class",
                    Layout::Custom { .. } => "custom writer",
                };
                format!("{kind} {}", outline(layout.written(), self.release))
            };
            return Some((format!("{} becomes {}", describe(before), describe(after)), &new.place));
        }
        self.list_edit(before.written(), after.written(), &new.place).or_else(|| {
            let (summary, place) = self.list_edit(before.read(), after.read(), &new.place)?;
            Some((format!("the custom reader's {summary}"), place))
        })
    }
}

fn judge(reading: Reading, carrier: Carrier, release: Release) -> Outcome {
    let (fails, misreads, aftermath) = match carrier {
        Carrier::State => (Effect::StateMisread, Effect::StateMisread, "a client logs an error and stays connected"),
        _ => (Effect::DropsPlayer, Effect::SilentMisread, "the receiver disconnects"),
    };
    // With bytes to spare, a new name in an old place is more likely another value than the same one renamed.
    let suspect = reading.rename.filter(|_| matches!(reading.ending, Ending::Leftover(_)));
    match (reading.ending, reading.mixup.or(suspect).map(describe)) {
        (Ending::RunsOut(field), _) => Outcome::new(fails, format!("the bytes run out at {field}; {aftermath}")),
        (Ending::FalseLength(field), _) => Outcome::new(
            fails,
            format!("the length of {field} is read from other bytes and nearly always overruns; {aftermath}"),
        ),
        (Ending::Leftover(_), _) if carrier == Carrier::Message && !release.skips_leftover_bytes() => {
            Outcome::new(fails, format!("Mirror before v81 reads the bytes left over as the next message; {aftermath}"))
        }
        (Ending::Leftover(_), Some(mixup)) => Outcome::new(misreads, format!("{mixup}, and bytes are left over")),
        (Ending::Exact | Ending::Opaque(_), Some(mixup)) => Outcome::new(misreads, format!("{mixup}, with no error")),
        (Ending::Leftover(field), None) if carrier == Carrier::State => {
            Outcome::new(misreads, format!("{field} is left unread; a client warns of the size and stays connected"))
        }
        (Ending::Leftover(field), None) => Outcome::new(Effect::None, format!("{field} is left over and ignored")),
        (Ending::Opaque(field), None) => {
            Outcome::new(Effect::Unknown, format!("the source does not tell how {field} is written or read"))
        }
        (Ending::Exact, None) => Outcome::new(Effect::None, "every value is read as it was sent, if its type holds it"),
    }
}

fn describe(Mixup { sent, read, .. }: Mixup) -> String {
    if sent == read { format!("{sent} is read in another encoding") } else { format!("{sent} is read as {read}") }
}
