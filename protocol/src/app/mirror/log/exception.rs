//! Exceptions: whether the bytes were wrong or the game's code threw, and where.
//!
//! Mirror's words do not tell. It blames "invalid data" for any exception in a handler, reports a call's missing
//! arguments as one, and asks about the project when a hook throws.

use super::dump::Expected;
use super::weaver::{self, RemoteCall};
use super::{MirrorLog, ids};
use crate::base::side::Side;
use crate::model::log::{Account, Entry, Meaning, Role, StackFrame, Trigger, rule};
use crate::model::report::{Cause, Confidence};

const SAME_CODE: &str = "Build both sides from the same code, or refuse other versions at login. `dropscope diff` \
                         compares two builds.";
const STATE_MESSAGE: &str = "Mirror.EntityStateMessage";

/// Whether a `NetworkReader` failed on the message's own bytes, and not one that a handler made for itself.
fn is_reader_failure(entry: &Entry) -> bool {
    let is_reading = |frame: &StackFrame| frame.parameters.contains("NetworkReader") || frame.method == "OnDeserialize";
    let ran_out = entry.exception.as_ref().is_some_and(|it| it.kind == "EndOfStreamException" || it.dump.is_some());
    let innermost = entry.thrown.iter().find(|frame| frame.is_game || frame.class.starts_with("Mirror."));
    let in_reader = innermost.is_some_and(|frame| frame.class.starts_with("Mirror.NetworkReader"));
    (ran_out || in_reader) && weaver::own_frames(entry).all(is_reading)
}

fn is_hook(entry: &Entry) -> bool {
    ["GeneratedSyncVar", "DeserializeSyncVars"]
        .iter()
        .any(|name| entry.thrown.iter().any(|it| it.method.contains(name)))
}

/// Says what was thrown and where, and cites that frame.
fn tell_where(entry: &Entry, account: &mut Account) {
    let frame = weaver::first_own_frame(entry);
    let what = entry.exception.as_ref().map_or("an exception".into(), |exception| exception.mention());
    match frame.or(entry.thrown.first()) {
        Some(frame) => {
            account.and(format!("It threw {what} in {}.", weaver::mention(frame)));
            account.cite(frame);
        }
        None => account.and(format!("It threw {what}. The log has no stack trace for it.")),
    }
}

fn fix(entry: &Entry) -> String {
    match weaver::first_own_frame(entry) {
        Some(frame) if frame.place.is_some() => format!("Fix {}.", weaver::mention(frame)),
        Some(frame) => format!("Fix {}. A development build prints the line.", weaver::mention(frame)),
        None if entry.thrown.is_empty() => "Paste the lines that follow too: they name the method and line.".into(),
        None => "None of these frames is the game's own. If the trace is whole, look for a destroyed object or a \
                 missing reference that Mirror used."
            .into(),
    }
}

fn tell_outcome(entry: &Entry, account: &mut Account) {
    let sentence = match (account.meaning, account.side) {
        (Meaning::Drop(..), _) if account.is_host_client => {
            "Mirror disconnected the host's own client. The server runs on, and no packet shows this."
        }
        (Meaning::Drop(..), Some(Side::Server)) => "Mirror disconnected the client that sent it.",
        (Meaning::Drop(..), Some(Side::Client)) => "Mirror disconnected the client from the server.",
        (Meaning::Drop(..), None) => "Mirror disconnected.",
        // The line that says so comes after the stack trace, and a paste often ends before it.
        (_, Some(Side::Server) | None) if entry.value("component").is_some() && entry.disconnects.is_none() => {
            "A client stays connected after this. A server disconnects the sender, and says so in a later line."
        }
        _ => "Nobody was disconnected for it.",
    };
    account.and(sentence);
}

fn set_cause(account: &mut Account, cause: Cause, is_fatal: bool) {
    account.meaning = Meaning::Drop(cause, Confidence::Certain);
    if !is_fatal {
        account.survive();
    }
}

impl MirrorLog {
    /// An exception while a message was read or handled.
    pub(super) fn message_exception(&self, entry: &Entry, account: &mut Account) {
        let is_fatal = matches!(entry.pattern.meaning, Meaning::Drop(..));
        let was_reading = matches!(
            entry.pattern.meaning,
            Meaning::Drop(Cause::PayloadMismatch, _) | Meaning::Fault(rule::SHAPE_MISMATCH, _)
        );
        let call = RemoteCall::of(entry);
        let message = entry.value("type").map(str::to_owned).or_else(|| self.message_in_frames(entry));
        account.message = call.as_ref().map(|call| call.name.clone()).or(message.clone());
        account.trigger = match &call {
            Some(call) => Some(ids::of_call(call, account.side)),
            None => message.as_deref().map(ids::of_message),
        };
        let is_mismatch = is_reader_failure(entry);
        if was_reading || is_mismatch {
            set_cause(account, Cause::PayloadMismatch, is_fatal);
            let expected = match (&call, message.as_deref()) {
                (Some(call), _) => Expected::Arguments(Some(&call.name)),
                (None, Some("Mirror.CommandMessage" | "Mirror.RpcMessage")) if !was_reading => {
                    Expected::Arguments(None)
                }
                (None, Some(name)) => Expected::Message(Some(name)),
                (None, None) if is_fatal && was_reading => Expected::Message(None),
                (None, None) => Expected::Anything,
            };
            return self.unreadable(entry, account, expected, is_mismatch);
        }
        set_cause(account, Cause::HandlerException, is_fatal);
        let (we, name) = (account.we(), account.message.as_deref().unwrap_or("a message"));
        account.summary = format!("The game's code threw an exception while {we} handled {name}.");
        tell_where(entry, account);
        tell_outcome(entry, account);
        call.iter().for_each(|call| account.cite(call.frame));
        if is_hook(entry) && call.is_none() {
            account.and(
                "The method is a SyncVar hook. The hooks of the objects that a player gets on joining run in this message.",
            );
        }
        if entry.exception.is_none() {
            // The line is cut off before the exception, and missing arguments are reported in the same words.
            account.also.push(Cause::PayloadMismatch);
        } else if entry.lines[0].text.contains("invalid data") || entry.lines[0].text.contains("exploits") {
            account.and("Mirror's words about an attacker or exploits mislead: it prints them for any exception.");
        }
        account.advice = fix(entry);
        if weaver::first_own_frame(entry).is_none_or(|frame| frame.place.is_none()) {
            let handler = account.message.as_deref().and_then(|name| self.handler_place(name, account.side));
            account.details.extend(handler.map(|place| format!("handler  {place}")));
        }
    }

    fn unreadable(&self, entry: &Entry, account: &mut Account, expected: Expected<'_>, is_mismatch: bool) {
        let reading = self.read_dump(entry, account, expected);
        let (we, peer) = (account.we(), account.peer());
        let what = reading.what.or(account.message.clone()).unwrap_or("a message".into());
        account.summary =
            format!("T{} could not read {what} from {peer}: the bytes do not match its fields.", &we[1..]);
        // A line on its own does not say what Mirror did next.
        if entry.pattern.role != Role::Fallback {
            tell_outcome(entry, account);
        }
        account.and(reading.sentence);
        if entry.dump().is_none() && entry.exception.is_some() {
            tell_where(entry, account);
        }
        if matches!(expected, Expected::Arguments(_)) {
            account.and("Mirror reports this as an exception in the handler, but the method never ran.");
        }
        if !is_mismatch && weaver::first_own_frame(entry).is_some() {
            account.and("That is the game's own reader, so a bug in it is also possible.");
            account.also.push(Cause::HandlerException);
        }
        account.advice = SAME_CODE.into();
    }

    /// "OnDeserialize failed".
    pub(super) fn state_exception(&self, entry: &Entry, account: &mut Account) {
        let is_fatal = entry.disconnects == Some(true);
        let component = entry.value("component");
        let object = entry.value("object").map(|object| format!(" on {object}")).unwrap_or_default();
        let (we, subject) = (account.we(), format!("{}{object}", component.unwrap_or("a component")));
        account.message = component.map(str::to_owned);
        account.trigger = Some(Trigger { carrier: Some(STATE_MESSAGE.into()), ..Trigger::default() });
        if is_reader_failure(entry) || entry.exception.is_none() {
            set_cause(account, Cause::PayloadMismatch, is_fatal);
            let reading = self.read_dump(entry, account, Expected::State(component));
            account.summary = format!("The state of {subject} from {} does not match what {we} reads.", account.peer());
            tell_outcome(entry, account);
            account.and(if entry.exception.is_some() { &reading.sentence } else { "The exception is not in the log." });
            account.advice = match component.unwrap_or_default() {
                name if name.starts_with("Mirror.NetworkTransform") => {
                    "Give the component the same sync and compression settings on both sides' prefab."
                }
                "Mirror.NetworkAnimator" => {
                    "The Animator must be active, with the same controller, layers and parameters, on both sides."
                }
                _ => {
                    "Build both sides from the same scripts and prefabs, with the components in the same order. A \
                     custom OnDeserialize must read just what OnSerialize writes."
                }
            }
            .into();
            return;
        }
        set_cause(account, Cause::HandlerException, is_fatal);
        let is_collection = entry.thrown.iter().any(|frame| frame.class.starts_with("Mirror.Sync"));
        let is_called_back = |frame: &StackFrame| !frame.parameters.contains("NetworkReader");
        let (culprit, is_known) = match weaver::own_frames(entry).next_back() {
            Some(frame) if !is_called_back(frame) => (format!("The custom reader {}", frame.method), false),
            Some(frame) if is_collection && !is_hook(entry) => {
                (format!("The collection callback {}", frame.method), true)
            }
            Some(frame) => (format!("The SyncVar hook {}", frame.method), true),
            None => ("A SyncVar hook or other code".into(), false),
        };
        account.summary = format!("{culprit} threw an exception while {we} applied the state of {subject}.");
        tell_where(entry, account);
        tell_outcome(entry, account);
        account.and(match is_known {
            true => {
                "Mirror's question about the same project misleads: it asks that for any exception. This one is in \
                 the game's code, after the value was read. The SyncVars after it in that update were not applied."
            }
            false => "Mirror asks about the same project for any exception. No reader ran out of bytes here.",
        });
        account.advice = fix(entry);
        if is_known {
            account.advice += " A hook can run before Start and OnStartClient.";
        } else if is_fatal {
            account.also.push(Cause::PayloadMismatch);
        }
    }
}

/// A component that read more or fewer bytes than were written, without an exception.
pub(super) fn wrong_size(entry: &Entry, account: &mut Account) {
    account.message = entry.value("component").map(str::to_owned);
    account.trigger = Some(Trigger { carrier: Some(STATE_MESSAGE.into()), ..Trigger::default() });
    if entry.disconnects == Some(true) {
        set_cause(account, Cause::PayloadMismatch, true);
        tell_outcome(entry, account);
    }
}

/// An exception outside any message, in code that Mirror called or that called Mirror.
pub(super) fn elsewhere(entry: &Entry, account: &mut Account) {
    account.message = entry.value("component").map(str::to_owned);
    if account.advice.is_empty() {
        account.advice = fix(entry);
    }
    if let Some(frame) = weaver::first_own_frame(entry) {
        let method = weaver::call_name(&frame.method).unwrap_or(&frame.method);
        account.message.get_or_insert(format!("{}.{method}", frame.class));
        account.and(format!("The game's first frame is {}.", weaver::mention(frame)));
        account.cite(frame);
    }
}
