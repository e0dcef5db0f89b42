//! A parsed filter, and whether it holds. What has not been looked at yet is unknown, which is `None` here.

use std::cmp::Ordering;

use regex::bytes::Regex;

use super::datum::Datum;
use super::fields::{Field, Kind, Root, Source};
use crate::base::words::is_named;
use crate::model::field::Value;
use crate::model::message::{Description, Message};
use crate::model::path::Path;
use crate::model::report::ConnectionReport;

#[derive(Debug, Clone)]
pub(super) enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    /// It holds if any of the operand's values passes.
    Test(Operand, Test),
}

#[derive(Debug, Clone)]
pub(super) enum Test {
    IsPresent,
    IsTrue,
    /// The orderings that pass.
    Compare(&'static [Ordering], Operand),
    /// Both ends are included.
    Between(Datum<'static>, Datum<'static>),
    Contains(Operand),
    Matches(Regex),
}

#[derive(Debug, Clone)]
pub(super) enum Operand {
    Literal(Datum<'static>),
    Field(&'static Field, Path),
    Length(&'static Field, Path),
    /// Its place among a rules file's.
    Variable(usize),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Subject<'a> {
    pub connection: Option<&'a ConnectionReport>,
    pub message: Option<&'a Message<'a>>,
    /// The description of any message of this one's kind.
    pub kind: Option<&'a Description>,
    pub description: Option<&'a Description>,
    pub variables: &'a [Option<&'a [Datum<'static>]>],
}

impl<'a> Subject<'a> {
    pub fn whole(
        connection: Option<&'a ConnectionReport>,
        message: &'a Message<'a>,
        description: &'a Description,
    ) -> Self {
        Self {
            connection,
            message: Some(message),
            kind: Some(description),
            description: Some(description),
            variables: &[],
        }
    }
}

type Check<'a> = &'a mut dyn FnMut(&Datum<'_>) -> bool;

impl Expression {
    pub fn holds(&self, subject: &Subject<'_>) -> Option<bool> {
        match self {
            Expression::All(parts) => settle(parts, false, subject),
            Expression::Any(parts) => settle(parts, true, subject),
            Expression::Not(inner) => inner.holds(subject).map(|holds| !holds),
            Expression::Test(operand, test) => test.passes(operand, subject),
        }
    }

    pub fn reads(&self, is_wanted: &dyn Fn(Source) -> bool) -> bool {
        // A variable has its value at a message, as what the message sets does.
        let reads = |operand: &Operand| match operand {
            Operand::Variable(_) => is_wanted(Source::Tree(Root::State)),
            _ => operand.field().is_some_and(|field| is_wanted(field.source)),
        };
        match self {
            Expression::All(parts) | Expression::Any(parts) => parts.iter().any(|part| part.reads(is_wanted)),
            Expression::Not(inner) => inner.reads(is_wanted),
            Expression::Test(left, Test::Compare(_, right) | Test::Contains(right)) => reads(left) || reads(right),
            Expression::Test(operand, _) => reads(operand),
        }
    }
}

/// One part that comes out as `decisive` settles the whole, whatever the unknown ones are.
fn settle(parts: &[Expression], decisive: bool, subject: &Subject<'_>) -> Option<bool> {
    let mut outcome = Some(!decisive);
    for part in parts {
        match part.holds(subject) {
            Some(holds) if holds == decisive => return Some(decisive),
            Some(_) => {}
            None => outcome = None,
        }
    }
    outcome
}

impl Test {
    fn passes(&self, left: &Operand, subject: &Subject<'_>) -> Option<bool> {
        let pairs = |right: &Operand, passes: &dyn Fn(&Datum<'_>, &Datum<'_>) -> bool| {
            right.any(subject, &mut |_| true)?;
            left.any(subject, &mut |a| right.any(subject, &mut |b| passes(a, b)) == Some(true))
        };
        match self {
            Test::IsPresent => left.whole(subject, &mut |_| true),
            Test::IsTrue => left.whole(subject, &mut |datum| datum.is_true()),
            Test::Compare(passing, right) => {
                pairs(right, &|a, b| order(left.kind(), a, b).is_some_and(|order| passing.contains(&order)))
            }
            Test::Between(low, high) => left.any(subject, &mut |datum| {
                datum.compare(low).is_some_and(Ordering::is_ge) && datum.compare(high).is_some_and(Ordering::is_le)
            }),
            Test::Contains(right) => pairs(right, &|whole, part| whole.contains(part)),
            Test::Matches(pattern) => {
                left.any(subject, &mut |datum| datum.bytes().is_some_and(|bytes| pattern.is_match(bytes)))
            }
        }
    }
}

fn order(kind: Kind, a: &Datum<'_>, b: &Datum<'_>) -> Option<Ordering> {
    let (Datum::Text(own), Datum::Text(given)) = (a, b) else { return a.compare(b) };
    match kind {
        Kind::Name if is_named(own, given) => Some(Ordering::Equal),
        Kind::Address if own.rsplit_once(':').is_some_and(|(machine, _)| machine == given) => Some(Ordering::Equal),
        // Severities and confidences are listed from low to high.
        Kind::Word(words) if own != given => {
            let [own, given] = [own, given].map(|text| words().iter().position(|word| word == text));
            Some(own?.cmp(&given?))
        }
        _ => a.compare(b),
    }
}

impl Operand {
    pub fn field(&self) -> Option<&'static Field> {
        match self {
            Operand::Literal(_) | Operand::Variable(_) => None,
            Operand::Field(field, _) | Operand::Length(field, _) => Some(field),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Operand::Literal(_) | Operand::Variable(_) => Kind::Any,
            Operand::Field(field, _) => field.kind,
            Operand::Length(..) => Kind::Number,
        }
    }

    /// A list stands for its items.
    fn any(&self, subject: &Subject<'_>, check: Check<'_>) -> Option<bool> {
        self.within(subject, |value| matches!(value, Value::List(_)), check)
    }

    /// So does a struct for its members.
    pub fn leaves(&self, subject: &Subject<'_>, check: Check<'_>) -> Option<bool> {
        self.within(subject, |value| matches!(value, Value::List(_) | Value::Struct(_)), check)
    }

    fn within(&self, subject: &Subject<'_>, opens: fn(&Value) -> bool, check: Check<'_>) -> Option<bool> {
        match self {
            Operand::Field(Field { source: Source::Tree(root), .. }, path) => {
                Some(in_tree(*root, path, subject.description?, &mut |value| any_item(value, opens, check)))
            }
            _ => self.whole(subject, check),
        }
    }

    pub fn whole(&self, subject: &Subject<'_>, check: Check<'_>) -> Option<bool> {
        match self {
            Operand::Literal(datum) => Some(check(datum)),
            Operand::Variable(place) => Some((*subject.variables.get(*place)?)?.iter().any(check)),
            Operand::Field(field, path) => read(field.source, path, subject, check),
            Operand::Length(field, path) => read(field.source, path, subject, &mut |datum| {
                datum.length().is_some_and(|length| check(&Datum::Int(length as i128)))
            }),
        }
    }
}

fn any_item(value: &Value, opens: fn(&Value) -> bool, check: Check<'_>) -> bool {
    match opens(value) {
        true => value.children().iter().any(|item| any_item(&item.value, opens, check)),
        false => check(&value.into()),
    }
}

fn read(source: Source, path: &Path, subject: &Subject<'_>, check: Check<'_>) -> Option<bool> {
    Some(match source {
        Source::Identity(get) | Source::Outcome(get) => check(&get(subject.connection?)),
        Source::Envelope(get) => check(&get(subject.message?)),
        Source::Name => check(&Datum::text(subject.kind?.name.as_deref())),
        Source::Call => {
            // A kind of message that holds several calls does not say which.
            let description = subject.description.or(subject.kind.filter(|kind| kind.calls.is_empty()))?;
            match description.all_calls().next() {
                Some(_) => description.all_calls().any(|call| check(&Datum::text(Some(&call.method)))),
                None => check(&Datum::Null),
            }
        }
        Source::Content(get) => check(&get(subject.description?)),
        Source::Tree(root) => in_tree(root, path, subject.description?, &mut |value| check(&value.into())),
    })
}

fn in_tree(root: Root, path: &Path, description: &Description, test: &mut dyn FnMut(&Value) -> bool) -> bool {
    let mut search = |members| path.any(members, &mut |value| test(value));
    match root {
        Root::Fields => description.fields.iter().any(|fields| search(fields.children())),
        Root::Arguments => description.all_calls().any(|call| search(&call.args)),
        Root::State => description.effect.iter().any(|effect| search(&effect.facts)),
    }
}
