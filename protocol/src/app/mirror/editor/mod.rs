//! Changes Mirror's messages, makes new ones, and puts them back into batches.

#[cfg(test)]
mod tests;

use dropscope_schema::{Primitive, Release, diff};
use foldhash::HashSet;

use super::describe::context::Context;
use super::plan::{Carrier, Dialect, Origin, Payload, Plan, Role, SERVER};
use super::wire::batch::{CLOCK_BYTES, ID_BYTES, read_builtin};
use super::wire::builtin::{Body, Builtin, Call};
use super::wire::encoder::Encoder;
use super::wire::era::{Eras, WireChange};
use super::wire::varint;
use crate::app::editor::{Assignment, BatchFormat, Editor, NewMessage, PosedBuild};
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::base::words::is_named;
use crate::model::builds::{Build, Builds};
use crate::model::edit::{self, Edit, EditError};
use crate::model::field::{Field, Value};
use crate::model::message::Message;
use crate::model::path::Path;

/// What the fields of Mirror's own messages are written as.
const BUILTIN_PRIMITIVES: [Primitive; 9] = {
    use Primitive::*;
    [Uint, Ulong, Byte, Ushort, Bool, Float, Double, String, Bytes]
};

pub(crate) struct MirrorEditor {
    plan: Plan,
    /// The build that one side poses as, and the fields that it names otherwise.
    pose: Option<(usize, Vec<(String, String)>)>,
    /// The names of what the posed build declares otherwise than the server's.
    changed: HashSet<String>,
}

/// A message or call of the game's, read by its sender's build.
struct Opened<'a> {
    subject: usize,
    build: usize,
    fields: Vec<Field>,
    /// The releases that it fits.
    eras: Eras,
    call: Option<Call<'a>>,
}

impl MirrorEditor {
    pub fn new(builds: &Builds, pose: Option<PosedBuild<'_>>) -> Edit<Self> {
        let clients = builds.clients().iter().chain(pose.map(|(build, _)| build)).cloned().collect();
        let plan = Plan::new(&builds.with_clients(clients).map_err(EditError::new)?);
        let changes = pose.iter().flat_map(|(posed, _)| diff(&posed.schema, &plan.builds[SERVER].schema));
        let changed = changes.map(|change| change.name).collect();
        let place = |posed: &Build| plan.builds.iter().position(|build| build.schema == posed.schema);
        let pose = pose.and_then(|(build, renamed)| Some((place(build)?, renamed.to_vec())));
        Ok(Self { plan, pose, changed })
    }

    /// Sets a field of the game's message, or an argument of its call.
    fn rewrite(&self, message: &Message<'_>, is_argument: bool, path: &Path, value: &Value) -> Edit<Vec<u8>> {
        let Some(mut opened) = self.open(message)?.filter(|opened| opened.call.is_some() == is_argument) else {
            return Err(EditError::new("the sender's build has no such message or call"));
        };
        let field = edit::field_at(&mut opened.fields, path)?;
        (field.value, field.bytes) = (value.clone(), 0..0);
        self.close(&opened, message.bytes, None)
    }

    /// New bytes for a field of one of Mirror's own messages; `None` if it is no such message.
    fn respell(message: &Message<'_>, old: &Field, new: &Value) -> Option<Edit<Vec<u8>>> {
        let dialect = context_of(message)?.dialect;
        let (_, eras) = Builtin::with_id(Reader::new(message.bytes).u16().ok()?, dialect.eras)?;
        let era = eras.preferring(dialect.preferred).newest();
        Some(edit::respell(message.bytes, old, new, &BUILTIN_PRIMITIVES, |&primitive, value| {
            let mut encoder = Encoder::new(&era);
            encoder.scalar(primitive, Some(value)).map(|()| encoder.out)
        }))
    }

    /// `None` for what the source does not describe, and for Mirror's own messages other than a single call.
    fn open<'a>(&self, message: &Message<'a>) -> Edit<Option<Opened<'a>>> {
        let Some((Context { dialect, client, .. }, id)) =
            context_of(message).zip(Reader::new(message.bytes).u16().ok())
        else {
            return Ok(None);
        };
        let (id, bytes, eras, call) = match Builtin::with_id(id, dialect.eras) {
            None => (id.into(), Reader::new(message.bytes).after(ID_BYTES), dialect.eras, None),
            Some((builtin, eras)) => match read_builtin(builtin, message.bytes, eras, true) {
                Ok(((Body::Call(call), _), eras)) => (call.function, call.arguments.clone(), eras, Some(call)),
                _ => return Ok(None),
            },
        };
        let Some((subject, eras)) = self.plan.find(call.is_some(), id, eras) else { return Ok(None) };
        let build = if message.from == Side::Client { client } else { SERVER };
        let payload =
            Payload { subject, bytes, from: message.from, is_full: false, dialect: Dialect { eras, ..dialect } };
        let eras = eras.preferring(self.plan.fit(&payload, build, Role::Writer).1);
        match self.plan.tree(&payload, build, Role::Writer) {
            Some((tree, Some(misread))) => Err(EditError::new(tree.explain(misread))),
            Some((tree, None)) => Ok(Some(Opened { subject, build, fields: tree.fields, eras, call })),
            None => Ok(None),
        }
    }

    fn close(&self, opened: &Opened<'_>, bytes: &[u8], renamed: Option<&[(String, String)]>) -> Edit<Vec<u8>> {
        let (era, newest) = (opened.eras.newest(), newest_release(opened.eras));
        let id = newest.and_then(|(_, eras)| self.plan.id_of(opened.subject, eras));
        let (Some(form), Some(id), Some((release, _))) = (self.plan.form(opened.subject, opened.build), id, newest)
        else {
            return Err(EditError::new("it has no id in this release of Mirror"));
        };
        let body = self.plan.write(form, &opened.fields, Origin { bytes, renamed }, &era)?;
        let Some(call) = &opened.call else { return Ok([&(id as u16).to_le_bytes()[..], &body].concat()) };
        let mut encoder = Encoder::new(&era);
        encoder.call(call.net_id, call.component, id, &body)?;
        let builtin = if form.handler(Side::Server).is_some() {
            Builtin::Command
        } else if era.since(WireChange::RpcBuffer) && !era.since(WireChange::RpcAgain) {
            let call = std::mem::take(&mut encoder.out);
            encoder.bytes(&call);
            Builtin::RpcBuffer
        } else {
            Builtin::Rpc
        };
        Ok([&release.message_id(builtin.name()).to_le_bytes()[..], &encoder.out].concat())
    }
}

impl Editor for MirrorEditor {
    fn set(
        &self,
        message: &Message<'_>,
        &Assignment { is_argument, path, old, new }: &Assignment<'_>,
    ) -> Edit<Vec<u8>> {
        let builtin = if is_argument { None } else { Self::respell(message, old, new) };
        builtin.unwrap_or_else(|| self.rewrite(message, is_argument, path, new))
    }

    /// A message of the game's by its name, or a call on a component of an object.
    fn compose(&self, &NewMessage { name, fields, object, component, from, like }: &NewMessage<'_>) -> Edit<Vec<u8>> {
        let assumed = || Context { client: self.plan.candidates[0], ..Context::default() };
        let Context { dialect, client, .. } = like.and_then(|it| Context::decode(&it.context)).unwrap_or_else(assumed);
        let build = if from == Side::Client { client } else { SERVER };
        let mut named = self.plan.subjects.iter().enumerate().filter(|(_, subject)| {
            subject.carrier != Carrier::State && subject.forms[build].is_some() && is_named(&subject.name, name)
        });
        let (subject, about) = match (named.next(), named.next()) {
            (Some(only), None) => only,
            (None, _) => return Err(EditError::new(format!("the source has no message or call named {name:?}"))),
            (Some((_, one)), Some((_, other))) => {
                return Err(EditError::new(format!("{name:?} may be {} or {}", one.name, other.name)));
            }
        };
        let call = (about.carrier == Carrier::Call).then(|| {
            let net_id = object.ok_or_else(|| EditError::new("a call needs an object"))?;
            Ok::<_, EditError>(Call { net_id, component, function: 0, arguments: Reader::new(&[]) })
        });
        let (eras, call) =
            (dialect.eras.preferring(dialect.preferred).preferring(self.plan.preferred), call.transpose()?);
        self.close(&Opened { subject, build, fields: fields.into(), eras, call }, &[], None)
    }

    fn component(&self, message: &Message<'_>) -> Option<u8> {
        let (builtin, eras) =
            Builtin::with_id(Reader::new(message.bytes).u16().ok()?, context_of(message)?.dialect.eras)?;
        match read_builtin(builtin, message.bytes, eras, true) {
            Ok(((Body::Call(call), _), _)) => Some(call.component),
            _ => None,
        }
    }

    fn is_changed(&self, message: &Message<'_>) -> bool {
        let opened = self.open(message).ok().flatten();
        opened.is_some_and(|opened| self.changed.contains(&self.plan.subjects[opened.subject].name))
    }

    fn pose(&self, message: &Message<'_>) -> Edit<Option<Vec<u8>>> {
        let opened = if self.pose.is_some() { self.open(message)? } else { None };
        let (Some((build, renamed)), Some(opened)) = (&self.pose, opened) else {
            return Ok(Some(message.bytes.into()));
        };
        let own = &self.plan.subjects[opened.subject];
        // A call whose parameters have changed is another subject, with another id.
        let namesakes = (0..self.plan.subjects.len()).filter(|&other| {
            let other = &self.plan.subjects[other];
            (other.carrier, &other.name) == (own.carrier, &own.name)
        });
        let mut subjects = std::iter::once(opened.subject).chain(namesakes);
        let Some(subject) = subjects.find(|&it| self.plan.form(it, *build).is_some()) else { return Ok(None) };
        self.close(&Opened { subject, build: *build, ..opened }, message.bytes, Some(renamed)).map(Some)
    }

    fn batch_header(&self, message: &Message<'_>) -> Option<usize> {
        context_of(message).map(|_| CLOCK_BYTES)
    }

    fn join(&self, format: &BatchFormat, messages: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let has_sizes = Context::decode(&format.context).is_some_and(|context| context.has_sizes);
        let mut batches: Vec<Vec<u8>> = Vec::new();
        for message in messages {
            let mut framed = Vec::new();
            if has_sizes {
                varint::write(message.len() as u64, &mut framed);
            }
            framed.extend(message);
            match batches.last_mut().filter(|batch| batch.len() + framed.len() <= format.room) {
                Some(batch) => batch.extend(framed),
                None => batches.push([&format.header[..], &framed].concat()),
            }
        }
        batches
    }
}

fn context_of(message: &Message<'_>) -> Option<Context> {
    Context::decode(message.context).filter(|context| !context.is_malformed)
}

fn newest_release(eras: Eras) -> Option<(Release, Eras)> {
    Eras::releases().filter(|&(_, release)| !eras.and(release).is_empty()).last()
}
