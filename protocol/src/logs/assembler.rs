//! Gathers the lines of one event into an [`Entry`]: its text, its exception, its stack, and what the library adds.

use super::contents::Contents;
use super::matcher::{self, MATCHER, Match, formats};
use super::stack::{self, Frame};
use crate::base::side::Side;
use crate::model::log::{Entry, LogFormat, Meaning, Pattern, Role, rule};

/// Of each kind. Past half of them only a networking library's are kept, which say how the game's code was reached.
const FRAMES_KEPT: usize = 24;
/// An exception's text may run over this many further lines.
const EXCEPTION_LINES: u8 = 4;

/// Stands for an exception that Unity printed by itself. It counts only if a networking library is in its stack.
static UNCAUGHT: Pattern = Pattern::warning(rule::HANDLER_EXCEPTION, &[]).says(
    "Code on {we} threw {exception} in a call from or to a networking library. The rest of that call did not run.",
);

#[derive(Default)]
pub(super) struct Assembler {
    /// The entry whose lines are being read.
    open: Option<Open>,
    /// A whole entry that the library may go on with, and the patterns that it is made of.
    waiting: Option<(Entry, Vec<&'static Pattern>)>,
    is_connecting: bool,
}

struct Open {
    entry: Entry,
    /// The lines of text that may still come before a frame.
    text_left: u8,
    /// Set once a line came that may be another entry's, and so may any caller's frame after it.
    is_interrupted: bool,
}

impl Assembler {
    pub fn handle_line(&mut self, number: u64, line: &str, contents: &mut Contents) {
        if let Some(open) = &mut self.open
            && let Some(frame) = Frame::parse(line)
        {
            if !open.take_frame(number, &frame) {
                self.close(contents);
            }
            return;
        }
        let may_matter = MATCHER.may_matter(line);
        let found = may_matter.then(|| MATCHER.find(line)).flatten();
        if let Some(open) = &mut self.open
            && found
                .as_ref()
                .is_none_or(|found| found.pattern.role == Role::Fallback && open.entry.pattern.more_lines > 1)
            && open.take_text(number, line)
        {
            return;
        }
        self.close(contents);
        if may_matter {
            self.begin(number, line, found, contents);
        }
    }

    /// No more lines come for now.
    pub fn flush(&mut self, contents: &mut Contents) {
        self.close(contents);
        self.waiting.take().into_iter().for_each(|(entry, _)| contents.add(entry));
    }

    fn begin(&mut self, number: u64, line: &str, found: Option<Match<'_>>, contents: &mut Contents) {
        let stated = found.iter().flat_map(|found| &found.values).find(|(name, _)| *name == "conn");
        let connection = stated.and_then(|(_, id)| id.parse().ok()).or_else(|| MATCHER.connection(line));
        let address = (found.is_some() || connection.is_some()).then(|| matcher::address(line)).flatten();
        connection.into_iter().for_each(|id| contents.handle_connection(id, address, number));
        let exception = match found.as_ref().and_then(|found| found.exception) {
            Some(text) => Some(stack::exception(text)),
            None => stack::exception_in(line),
        };
        let (format, pattern, values) = match found {
            Some(Match { format, pattern, values, .. }) => (format, pattern, values),
            None if exception.is_some() => (&LogFormat::NONE, &UNCAUGHT, Vec::new()),
            None => return,
        };
        let entry = Entry {
            format,
            pattern,
            lines: vec![stack::quote(number, line)],
            values,
            side: pattern.side.or_else(|| side_in(line)),
            connection,
            address,
            is_connecting: self.is_connecting,
            disconnects: None,
            exception,
            thrown: Vec::new(),
            callers: Vec::new(),
        };
        match pattern.meaning {
            Meaning::Connecting => self.is_connecting = true,
            Meaning::Connected | Meaning::Drop(..) => self.is_connecting = false,
            _ => {}
        }
        let text_left = pattern.more_lines + if entry.exception.is_some() { EXCEPTION_LINES } else { 0 };
        self.open = Some(Open { entry, text_left, is_interrupted: false });
    }

    fn close(&mut self, contents: &mut Contents) {
        let Some(Open { mut entry, .. }) = self.open.take() else { return };
        if std::ptr::eq(entry.pattern, &UNCAUGHT) {
            let names = entry.thrown.iter().map(|frame| format!("{}.{}", frame.class, frame.method));
            let Some(format) = names.into_iter().find_map(|name| format_of(&name)) else {
                return contents.other_exceptions += 1;
            };
            entry.format = format;
        }
        let in_frames = || entry.frames().find_map(|frame| side_in(&frame.class).or_else(|| side_in(&frame.method)));
        entry.side = entry.side.or_else(in_frames).or(entry.connection.filter(|&id| id != 0).map(|_| Side::Server));
        if let Some((first, patterns)) = &mut self.waiting
            && continues(&entry, first, patterns)
        {
            patterns.push(entry.pattern);
            first.disconnects = Some(matches!(entry.pattern.meaning, Meaning::Drop(..)));
            (first.side, first.connection) = (first.side.or(entry.side), first.connection.or(entry.connection));
            first.lines.extend(entry.lines);
            return first.values.extend(entry.values);
        }
        self.waiting.take().into_iter().for_each(|(first, _)| contents.add(first));
        match entry.pattern {
            pattern @ Pattern { role: Role::Opens(_) | Role::Continues(_), .. } => {
                self.waiting = Some((entry, vec![pattern]))
            }
            _ => contents.add(entry),
        }
    }
}

impl Open {
    /// False where the frame is another entry's.
    fn take_frame(&mut self, number: u64, frame: &Frame<'_>) -> bool {
        let entry = &mut self.entry;
        let is_thrown = frame.is_thrown && entry.callers.is_empty() && entry.exception.is_some();
        if !is_thrown && self.is_interrupted {
            return false;
        }
        (self.text_left, self.is_interrupted) = (0, false);
        let frames = if is_thrown { &mut entry.thrown } else { &mut entry.callers };
        let is_wanted =
            frame.is_networking() || (frames.len() < FRAMES_KEPT / 2 && (frames.is_empty() || !frame.is_common()));
        if is_wanted && frames.len() < FRAMES_KEPT && !frame.name().contains(".invoke_") {
            frames.push(frame.keep(number));
        }
        true
    }

    /// False where the line is no part of this entry.
    fn take_text(&mut self, number: u64, line: &str) -> bool {
        let entry = &mut self.entry;
        if ["Rethrow as ", "--- End of ", "at (wrapper "].iter().any(|words| line.contains(words)) {
            return true;
        }
        let Some(text_left) = self.text_left.checked_sub(1) else { return false };
        let is_patterns_own = self.text_left > if entry.exception.is_some() { EXCEPTION_LINES } else { 0 };
        self.text_left = text_left;
        match stack::exception_in(line) {
            // The pattern's own text ends in the exception.
            Some(exception) if entry.pattern.more_lines > 1 && entry.lines.len() == 1 => {
                entry.exception = Some(exception);
                entry.lines.push(stack::quote(number, line));
                (self.text_left, self.is_interrupted) = (EXCEPTION_LINES, false);
            }
            Some(_) => return false,
            None => self.is_interrupted |= !is_patterns_own,
        }
        true
    }
}

fn continues(entry: &Entry, first: &Entry, patterns: &[&'static Pattern]) -> bool {
    let Role::Continues(label) = entry.pattern.role else { return false };
    let agree = |name| entry.value(name).zip(first.value(name)).is_none_or(|(ours, theirs)| ours == theirs);
    [Role::Opens(label), Role::Continues(label)].contains(&first.pattern.role)
        && first.disconnects != Some(true)
        && !patterns.iter().any(|pattern| pattern.texts == entry.pattern.texts)
        && ["netId", "component"].into_iter().all(agree)
        && entry.connection.zip(first.connection).is_none_or(|(ours, theirs)| ours == theirs)
}

fn side_in(text: &str) -> Option<Side> {
    formats().flat_map(|format| format.side_marks).find(|(mark, _)| text.contains(mark)).map(|&(_, side)| side)
}

/// The library that a frame belongs to. The Weaver's methods are in the game's classes.
fn format_of(name: &str) -> Option<&'static LogFormat> {
    let name = if name.contains("UserCode_") { "Mirror." } else { name };
    let length = |format: &LogFormat| format.namespaces.iter().find(|it| name.starts_with(*it)).map(|it| it.len());
    formats().filter(|format| length(format).is_some()).max_by_key(|format| length(format))
}
