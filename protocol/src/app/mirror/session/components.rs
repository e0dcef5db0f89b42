//! Which class sits at one component index, where no prefab says so.
//!
//! A remote call names a class that the component derives from, and its state fits only some classes.

use std::num::NonZeroU64;

use super::known_states::KnownStates;
use crate::app::mirror::plan::{Body, Fit, Payload, Plan, Role, SERVER, Serializer};
use crate::app::mirror::wire::era::{Eras, WireChange};
use crate::app::mirror::wire::varint;
use crate::base::reader::Reader;

/// After this many payloads that rule nothing out, the classes that remain are alike on the wire.
const PATIENCE: u8 = 32;
/// How often all classes are tried again for a component that none of the remaining ones fits.
const FRESH_STARTS: u8 = 4;
const SPLITS_TRIED: u32 = 4096;

/// The parts of a state payload (`Core/NetworkIdentity.cs`), each with its component's index.
pub(crate) struct Parts<'a> {
    rest: Reader<'a>,
    /// The components still to come, since 2022_10.
    mask: Option<u64>,
}

impl<'a> Parts<'a> {
    #[inline]
    pub fn of(mut rest: Reader<'a>, eras: Eras) -> Self {
        let mask = eras.newest().since(WireChange::ComponentMask).then(|| varint::unsigned(&mut rest).unwrap_or(0));
        Self { rest, mask }
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = (u8, Reader<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let Some(mask) = &mut self.mask else {
            let (index, length) = (self.rest.u8().ok()?, self.rest.u32().ok()?);
            return Some((index, self.rest.part(length as usize).ok()?));
        };
        let index = NonZeroU64::new(*mask)?.trailing_zeros() as u8;
        *mask &= *mask - 1;
        let later = if *mask == 0 { 0 } else { mask.count_ones() };
        let length = part_length(self.rest.rest(), later, &mut { SPLITS_TRIED })?;
        self.rest.u8().ok()?;
        Some((index, self.rest.part(length).ok()?))
    }
}

/// The safety byte is the length modulo 256. The true one lets the `later` parts end with the payload.
#[inline(always)]
fn part_length(bytes: &[u8], later: u32, tries: &mut u32) -> Option<usize> {
    let (&safety, rest) = bytes.split_first()?;
    match later {
        0 => (rest.len() as u8 == safety).then_some(rest.len()),
        _ => length_before_others(safety, rest, later, tries),
    }
}

fn length_before_others(safety: u8, rest: &[u8], later: u32, tries: &mut u32) -> Option<usize> {
    for length in (usize::from(safety)..rest.len()).step_by(256) {
        *tries = tries.checked_sub(1)?;
        if part_length(&rest[length..], later - 1, tries).is_some() {
            return Some(length);
        }
    }
    None
}

#[derive(Default)]
pub(crate) struct Component {
    /// Its subject, once the traffic has singled one out.
    pub class: Option<usize>,
    /// Whether `class` is from the server's project, so that nothing is inferred.
    pub is_authored: bool,
    /// The classes that it may be, each with whether its state has fitted to the last byte.
    viable: Vec<(usize, bool)>,
    calls: Vec<usize>,
    idle_rounds: u8,
    fresh_starts: u8,
}

impl Component {
    pub fn authored(class: usize) -> Self {
        Self { class: Some(class), is_authored: true, ..Self::default() }
    }

    #[inline(always)]
    pub fn has_seen(&self, call: usize) -> bool {
        self.calls.last() == Some(&call) || self.calls.contains(&call)
    }

    /// Whether the traffic so far leaves only classes without this call.
    pub fn rules_out(&self, call: usize, plan: &Plan) -> bool {
        let is_without = |&(class, _): &(usize, bool)| !has_call(plan, class, call);
        !plan.subjects[call].is_stock && !self.viable.is_empty() && self.viable.iter().all(is_without)
    }

    /// For one that it has not seen.
    pub fn handle_call(&mut self, call: usize, plan: &Plan) {
        self.calls.push(call);
        if self.is_authored {
            return;
        }
        self.viable.retain(|&(class, _)| has_call(plan, class, call));
        if self.viable.is_empty() {
            self.viable = classes_with(plan, &[call]).collect();
        }
        self.choose(plan);
    }

    #[inline]
    fn is_settled(&self) -> bool {
        self.idle_rounds >= PATIENCE
    }

    /// `state` is from the server, and its subject is not read.
    #[inline(always)]
    pub(super) fn handle_state(&mut self, state: &Payload<'_>, known: &mut KnownStates, plan: &Plan) {
        let is_settled = self.is_settled() && self.class.is_none_or(|class| known.fits(class, state, plan));
        if !is_settled && !state.bytes.is_empty() {
            self.narrow(state, plan);
        }
    }

    #[cold]
    fn narrow(&mut self, state: &Payload<'_>, plan: &Plan) {
        let fitting = |(class, is_exact): &mut (usize, bool)| {
            let (fit, _) = plan.fit(&Payload { subject: *class, ..state.clone() }, SERVER, Role::Writer);
            *is_exact = fit == Fit::Exact;
            fit.is_plausible()
        };
        let before = self.viable.len();
        self.viable.retain_mut(fitting);
        if self.viable.is_empty() && self.fresh_starts < FRESH_STARTS {
            self.fresh_starts += 1;
            self.viable = classes_with(plan, &self.calls).collect();
            self.viable.retain_mut(fitting);
        }
        self.idle_rounds = if self.viable.len() == before { self.idle_rounds.saturating_add(1) } else { 0 };
        self.choose(plan);
    }

    fn choose(&mut self, plan: &Plan) {
        let has_exact = self.viable.iter().any(|&(_, is_exact)| is_exact);
        let best = self.viable.iter().filter(|&&(_, is_exact)| is_exact == has_exact);
        let classes = best.filter_map(|&(subject, _)| match &plan.form(subject, SERVER)?.body {
            Body::State(class) => Some((subject, class)),
            Body::Record(_) => None,
        });
        let is_transform = |serializer| matches!(serializer, Serializer::Transform(_));
        let mut transforms = classes.clone().filter(|(_, class)| is_transform(class.serializer));
        let mut own =
            classes.clone().filter(|(at, class)| !plan.subjects[*at].is_stock && !is_transform(class.serializer));
        let chosen = match (own.clone().next(), transforms.clone().next()) {
            (Some(_), Some(_)) => None,
            // An opaque class fits anything, so only a call can point to one.
            (Some(_), None) if !has_exact && self.calls.is_empty() => None,
            (Some(first), None) if own.clone().all(|(_, class)| class.owner == first.1.owner) => {
                own.find(|(at, class)| plan.subjects[*at].name == class.owner).or(Some(first))
            }
            (None, Some(first)) => transforms.find(|(at, _)| plan.subjects[*at].is_stock).or(Some(first)),
            (None, None) if classes.clone().count() == 1 => classes.clone().next(),
            _ => None,
        };
        self.class = chosen.map(|(subject, _)| subject);
    }
}

fn classes_with<'a>(plan: &'a Plan, calls: &'a [usize]) -> impl Iterator<Item = (usize, bool)> + 'a {
    let is_concrete = |&class: &usize| {
        plan.form(class, SERVER).is_some_and(|form| matches!(&form.body, Body::State(class) if !class.is_abstract))
    };
    let is_guessable = move |&class: &usize| {
        plan.transform(class).is_none_or(|it| !it.is_authored())
            && (!plan.is_example(class) || calls.iter().any(|&call| plan.is_example(call)))
    };
    let classes = plan.classes.clone().filter(is_concrete).filter(is_guessable);
    classes.filter(|&class| calls.iter().all(|&call| has_call(plan, class, call))).map(|class| (class, false))
}

pub(super) fn has_call(plan: &Plan, class: usize, call: usize) -> bool {
    plan.subjects[call].lineage.iter().all(|declarer| plan.subjects[class].lineage.contains(declarer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_more_than_255_bytes_is_found_by_where_the_rest_ends() {
        let payload = [&[0b101, (300 % 256) as u8][..], &[7; 300], &[2, 8, 9]].concat();
        let parts = Parts::of(Reader::new(&payload), Eras::ANY).map(|(index, part)| (index, part.rest().len()));
        assert_eq!(parts.collect::<Vec<_>>(), [(0, 300), (2, 2)]);
    }
}
