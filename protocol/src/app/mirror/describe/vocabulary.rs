//! Every name that a Mirror message's description can hold.

use std::collections::BTreeSet;

use dropscope_schema::{Member, Schema, Shape};

use crate::app::mirror::plan::{Carrier, Plan, primitive_parts, stock_schema};
use crate::app::mirror::wire::builtin::Builtin;
use crate::app::mirror::wire::decoder::{Decoder, Tree};
use crate::app::mirror::wire::era::Eras;
use crate::base::reader::Reader;
use crate::model::builds::Builds;
use crate::model::field::Field;
use crate::model::vocabulary::Vocabulary;

/// A recursive or very wide type has more paths than anyone could use.
const DEEPEST: usize = 6;
const MOST_PATHS: usize = 2000;
/// Enough for any built-in message, as zeros.
const ZEROS: [u8; 256] = [0; 256];

impl Vocabulary {
    /// Those of all the builds, and Mirror's own.
    pub fn of(builds: &Builds) -> Self {
        let (plan, stock, mut all) = (Plan::new(builds), stock_schema(), Self::default());
        for subject in &plan.subjects {
            let table = match subject.carrier {
                Carrier::Message => &mut all.messages,
                Carrier::Call => &mut all.calls,
                Carrier::State => &mut all.components,
            };
            let paths = table.entry(subject.name.clone()).or_default();
            for (form, build) in
                subject.forms.iter().zip(&plan.builds).filter_map(|(form, it)| Some((form.as_ref()?, it)))
            {
                add_members(&form.members, "", if subject.is_stock { &stock } else { &build.schema }, paths);
            }
        }
        for (builtin, era) in
            Builtin::ALL.iter().flat_map(|builtin| Eras::ANY.each().map(move |era| (builtin, era.newest())))
        {
            let mut tree = Tree::default();
            if builtin.read(&mut Decoder::new(Reader::new(&ZEROS), &era, Some(&mut tree))).is_ok() {
                add_fields(&tree.fields, "", all.messages.entry(builtin.name().into()).or_default());
            }
        }
        all
    }
}

fn add_members(members: &[Member], prefix: &str, schema: &Schema, paths: &mut BTreeSet<String>) {
    for member in members {
        let path = format!("{prefix}{}", member.name);
        if paths.len() >= MOST_PATHS || path.matches('.').count() >= DEEPEST {
            return;
        }
        let inner = format!("{path}.");
        paths.insert(path);
        match member.shape.innermost() {
            &Shape::Value(primitive) => add_fields(primitive_parts(primitive, &ZEROS).children(), &inner, paths),
            shape => add_members(schema.members_of(shape), &inner, schema, paths),
        }
    }
}

fn add_fields(fields: &[Field], prefix: &str, paths: &mut BTreeSet<String>) {
    for field in fields {
        paths.insert(format!("{prefix}{}", field.name));
        add_fields(field.value.children(), &format!("{prefix}{}.", field.name), paths);
    }
}
