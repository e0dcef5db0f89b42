//! The names that the Weaver gives to methods (`Weaver/Processors/MethodProcessor.cs`), turned back.

use crate::model::log::{Entry, StackFrame};

const BODY: &str = "UserCode_";
const INVOKER: &str = "InvokeUserCode_";
const SETTER: &str = "set_Network";

/// `CmdFire` for `UserCode_CmdFire__Int32__String`, and for the method that reads its arguments.
pub(super) fn call_name(method: &str) -> Option<&str> {
    Some(without_parameter_types(method.strip_prefix(INVOKER).or_else(|| method.strip_prefix(BODY))?))
}

pub(super) fn without_parameter_types(method: &str) -> &str {
    method.split_once("__").map_or(method, |(name, _)| name)
}

/// The frame that threw, or called what threw, in code that the game's authors wrote.
pub(super) fn first_own_frame(entry: &Entry) -> Option<&StackFrame> {
    own_frames(entry).next()
}

pub(super) fn own_frames(entry: &Entry) -> impl DoubleEndedIterator<Item = &StackFrame> {
    let is_generated = |method: &str| {
        method.starts_with(INVOKER) || method.starts_with(SETTER) || method.ends_with("erializeSyncVars")
    };
    entry.thrown.iter().filter(move |frame| frame.is_game && !is_generated(&frame.method))
}

/// The method as the source has it, and where it is.
pub(super) fn mention(frame: &StackFrame) -> String {
    match frame.method.strip_prefix(SETTER) {
        Some(field) => format!("the assignment to the SyncVar {}", frame.mention(field)),
        None => frame.mention(call_name(&frame.method).unwrap_or(&frame.method)),
    }
}

/// The remote call that the message made. On a host, its body may go on to make others.
pub(super) struct RemoteCall<'a> {
    pub name: String,
    pub frame: &'a StackFrame,
    /// The string that Mirror hashes for its id. Only the body's frame has the parameters.
    pub signature: Option<String>,
}

impl<'a> RemoteCall<'a> {
    pub fn of(entry: &'a Entry) -> Option<Self> {
        let mut frames = entry.thrown.iter().rev().filter_map(|frame| Some((frame, call_name(&frame.method)?)));
        let (outermost, method) = frames.clone().next()?;
        let body = frames.find(|(frame, name)| *name == method && frame.method.starts_with(BODY)).map(|it| it.0);
        let signature = body.map(|body| {
            let types = body.parameters.split(", ").filter_map(|parameter| parameter.split(' ').next());
            let types = types.map(in_cecils_spelling).collect::<Vec<_>>().join(",");
            format!("System.Void {}::{method}({types})", body.class.replace('+', "/"))
        });
        Some(Self { name: format!("{}.{method}", outermost.class), frame: body.unwrap_or(outermost), signature })
    }
}

fn in_cecils_spelling(name: &str) -> String {
    let name = name.replace('+', "/");
    match name.split_once('[').filter(|(generic, _)| generic.contains('`')) {
        Some((generic, arguments)) => format!("{generic}<{}>", arguments.strip_suffix(']').unwrap_or(arguments)),
        None => name,
    }
}

/// `Shop.Till.CmdPay` for `System.Void Shop.Till::CmdPay(System.Int32)`.
pub(super) fn name_in_signature(signature: &str) -> Option<String> {
    let (class, method) = signature.split_once("::")?;
    Some(format!("{}.{}", class.rsplit(' ').next()?.replace('/', "+"), method.split('(').next()?))
}
