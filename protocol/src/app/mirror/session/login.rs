//! A client's login: which messages may be one, and the player's name in it.

use super::Session;
use super::history::Kind;
use crate::app::mirror::plan::{Payload, Plan, Role};
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::model::field::{Field, Value};

/// A field is the name if it is called one of these, with or without `Name` after it.
const CALLED: [&str; 8] = ["", "user", "authuser", "player", "nick", "display", "account", "login"];
const CHARACTERS_KEPT: usize = 64;

impl Session {
    /// A login holds passwords, and a build that differs may put them in any field.
    pub fn may_be_login(&self, kind: Kind, plan: &Plan) -> bool {
        let needs_authentication = || {
            let reception = self.reception(kind, plan)?;
            Some(reception.form.handler(Side::Server)?.needs_authentication)
        };
        kind.from == Side::Client
            && !kind.is_call
            && !self.login_state.is_admitted
            && needs_authentication() != Some(true)
    }

    /// Only the source tells a name from a login's other fields, and only the server's acceptance shows that the
    /// client wrote it where the source says.
    pub fn username(&self, plan: &Plan) -> Option<String> {
        let login = self.login_state.opening.filter(|kind| !kind.is_call && self.login_state.is_admitted)?;
        let (subject, _) = plan.find(false, login.id, self.eras_of(Side::Client))?;
        // Read by a build that did not write it, the name's place may hold the password.
        let build = Some(self.comparison.client(plan)).filter(|&build| self.comparison.explains_client(build))?;
        let (bytes, dialect) = (Reader::new(&self.history.kinds.get(&login)?.start), self.dialect(Side::Client));
        let payload = Payload { subject, bytes, from: Side::Client, is_full: false, dialect };
        name_among(&plan.tree(&payload, build, Role::Writer)?.0.fields)
    }
}

fn name_among(fields: &[Field]) -> Option<String> {
    fields.iter().find_map(|field| match &field.value {
        Value::Text(text) if is_name(&field.name) && !text.is_empty() => {
            Some(text.chars().take(CHARACTERS_KEPT).collect())
        }
        Value::Struct(inner) => name_among(inner),
        _ => None,
    })
}

fn is_name(field: &str) -> bool {
    CALLED.contains(&field.to_lowercase().replace('_', "").trim_end_matches("name"))
}
