//! The way to a value inside a message, such as `result.Scores[0]`.

use super::field::{Field, Value};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Path(pub Vec<PathStep>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum PathStep {
    Name(String),
    /// A negative one counts from the end.
    Index(i64),
}

impl PathStep {
    pub fn name(&self) -> Option<&str> {
        if let PathStep::Name(name) = self { Some(name) } else { None }
    }
}

impl Path {
    pub fn parse(text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        for (place, part) in text.split('.').enumerate() {
            let mut pieces = part.split('[');
            match pieces.next()? {
                "" if place == 0 && !part.is_empty() => {}
                name if name.is_empty() || name.contains(']') => return None,
                name => steps.push(PathStep::Name(name.into())),
            }
            for index in pieces {
                steps.push(PathStep::Index(index.strip_suffix(']')?.parse().ok()?));
            }
        }
        Some(Self(steps))
    }

    /// Whether any value that it leads to passes. A name that meets a list goes on into each item.
    pub fn any<'a>(&self, members: &'a [Field], test: &mut dyn FnMut(&'a Value) -> bool) -> bool {
        walk(&self.0, members, test)
    }
}

fn walk<'a>(steps: &[PathStep], members: &'a [Field], test: &mut dyn FnMut(&'a Value) -> bool) -> bool {
    let Some((step, rest)) = steps.split_first() else { return members.iter().any(|member| test(&member.value)) };
    let mut enter = |member: &'a Field, steps: &[PathStep]| match steps {
        [] => test(&member.value),
        _ => walk(steps, member.value.children(), test),
    };
    match step {
        PathStep::Index(index) => {
            let place = if *index < 0 { index + members.len() as i64 } else { *index };
            usize::try_from(place).ok().and_then(|place| members.get(place)).is_some_and(|member| enter(member, rest))
        }
        PathStep::Name(name) => members.iter().any(|member| match member.name.as_str() {
            "" => enter(member, steps),
            own => own == name && enter(member, rest),
        }),
    }
}
