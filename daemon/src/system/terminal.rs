//! What makes text safe for a terminal, and the colours of errors and warnings.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// The text with every character that could act on a terminal, or reorder a line, written as an escape.
pub fn inert(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn wire_text_cannot_act_on_a_terminal() {
        assert_eq!(super::inert("é\x1b[2J\r\n\u{9b}\u{202e}"), r"é\u{1b}[2J\r\n\u{9b}\u{202e}");
    }
}
