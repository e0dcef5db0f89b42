//! Mirror's releases, as far as their bytes differ.
//!
//! Nothing on the wire names a version. Each side has a set of releases that its traffic has fitted so far,
//! and every built-in message narrows it.

use std::cell::Cell;
use std::fmt;

use dropscope_schema::Release;

use crate::base::hint::rarely;

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident = $tag:literal,)*) => {
        /// The first tag after each change to the wire.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum WireChange {
            $($(#[$doc])* $name,)*
        }

        const TAGS: &[&str] = &[$($tag),*];
    };
}

steps! {
    /// A function's id is its place among all the build's remote calls.
    FunctionIndex = "v66.0.0",
    WideFunctionHash = "v66.0.9",
    NarrowFunctionHash = "v67.0.3",
    TextureSize = "v67.0.4",
    /// Also 32-bit asset ids, time snapshots and state from clients.
    ComponentMask = "2022_10",
    RpcBuffer = "v70.0.0",
    RemoveByKey = "v78.1.1",
    ShortPong = "v78.2.1",
    /// A class's dirty bits follow those of all its ancestors, and not only of its base.
    InheritedBits = "v78.4.0",
    PublicFieldsOnly = "v79.0.0",
    Sizes = "v81.0.0",
    ServerPings = "v81.1.0",
    RpcAgain = "v81.1.3",
    Prediction = "v82.4.0",
    Fnv = "v82.6.0",
    SceneHash = "v84.1.1",
    NoSceneHash = "v85.0.0",
    AnimatorCounts = "v86.15.3",
    ListCodes = "v89.4.1",
    SetCodes = "v89.5.1",
    CountPlusOne = "v89.14.3",
    VarLengths = "v90.0.1",
    VarInts = "v90.1.0",
    DictionaryCodes = "v94.5.0",
    SpawnFlags = "v94.12.1",
    Baselines = "v96.2.0",
    FoldedFunctionHash = "v96.9.21",
    ScaledTime = "v96.11.0",
}

/// A set of releases, one bit a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Eras(pub u32);

/// One release, on trial. It notes who would answer otherwise, so that one trial answers for all the others.
#[derive(Debug)]
pub(crate) struct Era {
    /// The set that it is the newest of. It is not empty.
    newest_of: u32,
    /// Those of the set that would have given another answer.
    unlike: Cell<u32>,
}

impl Era {
    #[inline(always)]
    pub fn since(&self, step: WireChange) -> bool {
        let older = self.newest_of & Eras::on_side_of(step, false).0;
        if older != 0 {
            rarely();
            if older == self.newest_of {
                return false;
            }
            self.unlike.set(self.unlike.get() | older);
        }
        true
    }

    /// Whether the whole set that it is the newest of would have given the answers that it gave.
    #[inline(always)]
    pub fn answers_for_all(&self) -> bool {
        self.unlike.get() == 0
    }

    /// Those of the set that would have.
    fn alike(&self) -> Eras {
        Eras(self.newest_of & !self.unlike.get())
    }
}

impl Default for Eras {
    fn default() -> Self {
        Self::ANY
    }
}

impl Eras {
    pub const ANY: Self = Self((1 << TAGS.len()) - 1);
    pub const NONE: Self = Self(0);

    /// Each step on its own, with its first release.
    pub fn releases() -> impl Iterator<Item = (Release, Self)> {
        TAGS.iter().zip(0..).filter_map(|(tag, step)| Some((Release::parse(tag)?, Self(1 << step))))
    }

    pub fn of(release: Release) -> Self {
        Self::releases().filter(|&(first, _)| first <= release).last().map_or(Self::ANY, |(_, era)| era)
    }

    /// The releases since `step`, or those before it.
    #[inline]
    pub const fn on_side_of(step: WireChange, since: bool) -> Self {
        let before = (1 << step as u32) - 1;
        Self(if since { Self::ANY.0 & !before } else { before })
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn each(self) -> impl Iterator<Item = Self> {
        (0..TAGS.len()).map(move |step| Self(self.0 & 1 << step)).filter(|era| !era.is_empty())
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn has(self, step: WireChange) -> bool {
        self.0 >> step as u32 & 1 == 1
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Those that are also in `other`; all of them, if none is.
    #[inline]
    pub fn preferring(self, other: Self) -> Self {
        Some(self.and(other)).filter(|both| !both.is_empty()).unwrap_or(self)
    }

    /// Whether they are all since `step`, or all before it.
    #[inline]
    pub fn agree_on(self, step: WireChange) -> Option<bool> {
        [true, false].into_iter().find(|&since| self.and(Self::on_side_of(step, since)) == self)
    }

    #[inline]
    pub fn newest(self) -> Era {
        Era { newest_of: self.0.max(1), unlike: Cell::new(0) }
    }

    /// What `read` gives in each release, the newest first, with all that give the same.
    #[inline]
    pub fn trials<T>(mut self, mut read: impl FnMut(&Era) -> T) -> impl Iterator<Item = (T, Eras)> {
        std::iter::from_fn(move || {
            let era = (!self.is_empty()).then(|| self.newest())?;
            let outcome = read(&era);
            self = self.without(era.alike());
            Some((outcome, era.alike()))
        })
    }

    /// Tries `read` in each release. Gives the newest result that fits with all releases that fit, or the newest error.
    #[inline]
    pub fn fit<T, E>(self, mut read: impl FnMut(&Era) -> Result<T, E>) -> Result<(T, Eras), E> {
        let era = self.newest();
        let mut outcome = read(&era).map(|value| (value, self.and(era.alike())));
        for (result, alike) in self.without(era.alike()).trials(read) {
            match (&mut outcome, result) {
                (Ok((_, fitting)), Ok(_)) => fitting.0 |= alike.0,
                (Err(_), Ok(value)) => outcome = Ok((value, alike)),
                (_, Err(_)) => {}
            }
        }
        outcome
    }
}

impl fmt::Display for Eras {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.0.max(1).trailing_zeros() as usize;
        match (first, TAGS.get(self.0.max(1).ilog2() as usize + 1)) {
            (0, None) => f.write_str("Mirror"),
            (0, Some(next)) => write!(f, "Mirror before {next}"),
            (_, None) => write!(f, "Mirror {} or later", TAGS[first]),
            (_, Some(next)) => write!(f, "Mirror from {} and before {next}", TAGS[first]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_stands_for_those_that_answer_as_it_does() {
        let steps = [WireChange::FunctionIndex, WireChange::Sizes, WireChange::ServerPings, WireChange::ScaledTime];
        for asked in 0..1 << steps.len() {
            let answers = |era: &Era| {
                Vec::from_iter((0..steps.len()).filter(|at| asked >> at & 1 == 1).map(|at| era.since(steps[at])))
            };
            for eras in Eras::ANY.each().flat_map(|one| Eras::ANY.each().map(move |other| one.or(other))) {
                let era = eras.newest();
                let own = answers(&era);
                let alike = eras.each().filter(|it| answers(&it.newest()) == own).fold(Eras::NONE, Eras::or);
                assert_eq!((era.alike(), era.answers_for_all()), (alike, eras.without(alike).is_empty()));
            }
        }
    }

    #[test]
    fn one_trial_answers_for_every_release_that_reads_alike() {
        let mut trials = 0;
        let (_, fitting) = Eras::ANY
            .fit(|era| {
                trials += 1;
                if era.since(WireChange::Sizes) && !era.since(WireChange::Fnv) { Ok(()) } else { Err(()) }
            })
            .unwrap();
        assert_eq!((trials, fitting.to_string().as_str()), (3, "Mirror from v81.0.0 and before v82.6.0"));
    }
}
