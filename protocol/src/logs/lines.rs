//! From a log's bytes to its lines, in bounded memory.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Decoder, UTF_8};
use regex::Regex;

/// The rest of a longer line is skipped. A reader's dump of a whole datagram is under a tenth of it.
pub(super) const LINE_BYTES: usize = 64 << 10;
const DECODED_AT_ONCE: usize = 64 << 10;

/// Terminal colours, and Unity's rich text.
static COLOURS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m|</?color(?:=[#0-9A-Za-z]+)?>").expect("it is well formed"));

pub(super) struct Lines {
    /// UTF-8, unless a byte order mark says UTF-16.
    decoder: Decoder,
    unfinished: String,
    is_cut: bool,
    after_return: bool,
    pub count: u64,
    pub cut: u64,
    pub has_zeros: bool,
}

impl Lines {
    pub fn new() -> Self {
        let (decoder, unfinished) = (UTF_8.new_decoder(), String::new());
        Self { decoder, unfinished, is_cut: false, after_return: false, count: 0, cut: 0, has_zeros: false }
    }

    /// Gives `each` every line that these bytes complete, with its number.
    pub fn handle(&mut self, bytes: &[u8], each: &mut impl FnMut(u64, &str)) {
        for chunk in bytes.chunks(DECODED_AT_ONCE) {
            let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(chunk.len()).unwrap_or_default());
            _ = self.decoder.decode_to_string(chunk, &mut text, false);
            self.has_zeros |= memchr::memchr(0, text.as_bytes()).is_some();
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()) {
                let is_return = text.as_bytes()[end] == b'\r';
                // A line ends in LF, CR or CRLF, and in CRCRLF where Windows has translated it twice.
                if !(self.after_return && start == end) {
                    self.append(&text[start..end]);
                    self.end_line(each);
                }
                (start, self.after_return) = (end + 1, is_return);
            }
            self.after_return &= start == text.len();
            self.append(&text[start..]);
        }
    }

    pub fn finish(&mut self, each: &mut impl FnMut(u64, &str)) {
        if !self.unfinished.is_empty() {
            self.end_line(each);
        }
    }

    fn append(&mut self, text: &str) {
        if !self.is_cut {
            let kept = start_of(text, LINE_BYTES - self.unfinished.len());
            self.is_cut = kept.len() < text.len();
            self.unfinished.push_str(kept);
        }
    }

    fn end_line(&mut self, each: &mut impl FnMut(u64, &str)) {
        self.count += 1;
        self.cut += u64::from(std::mem::take(&mut self.is_cut));
        match unwrapped(&self.unfinished) {
            Some(text) if !text.trim().is_empty() => text.lines().for_each(|line| each(self.count, &plain(line))),
            Some(_) => each(self.count, ""),
            None => each(self.count, &plain(&self.unfinished)),
        }
        self.unfinished.clear();
    }
}

/// The text of a line of Docker's log file, or of `journalctl -o json`.
fn unwrapped(line: &str) -> Option<String> {
    let record: serde_json::Value = serde_json::from_str(line.starts_with("{\"").then_some(line)?).ok()?;
    ["log", "MESSAGE", "message"].iter().find_map(|key| record[key].as_str()).map(str::to_owned)
}

/// Without colours, and without the no-break spaces that a paste from a web page has.
fn plain(line: &str) -> Cow<'_, str> {
    let line = COLOURS.replace_all(line, "");
    if line.is_ascii() { line } else { line.replace('\u{a0}', " ").into() }
}

/// At most `length` bytes, in whole characters.
pub(super) fn start_of(text: &str, length: usize) -> &str {
    (0..=length.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
