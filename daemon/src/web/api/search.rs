//! What a filter box makes of plain words, such as an address, a player's name or a message's.

use dropscope_protocol::{Filter, Options, words};

use super::Answer;

const OPERATOR_SIGNS: &str = "=<>!&|(){}~\"'\\";
const OPERATOR_WORDS: [&str; 12] =
    ["and", "or", "not", "in", "contains", "matches", "eq", "ne", "lt", "le", "gt", "ge"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sought {
    Connections,
    Messages,
}

/// Runs `select` on the filter that `text` is. For plain words it tries each meaning until `is_found` holds, and
/// gives that filter's text too.
pub(super) fn select<T>(
    text: &str,
    sought: Sought,
    options: &Options,
    mut select: impl FnMut(Filter, bool) -> T,
    is_found: impl Fn(&T) -> bool,
) -> Answer<(T, Option<String>)> {
    let error = match Filter::parse(text, options) {
        Ok(filter) => return Ok((select(filter, false), None)),
        Err(error) => error,
    };
    let mut nothing = None;
    for meaning in meanings(text.trim(), sought) {
        let Ok(filter) = Filter::parse(&meaning, options) else { continue };
        let selected = select(filter, true);
        if is_found(&selected) {
            return Ok((selected, Some(meaning)));
        }
        nothing = Some((selected, None));
    }
    nothing.ok_or(error.into())
}

/// The most exact first. None where the text looks like a filter with a mistake in it.
fn meanings(text: &str, sought: Sought) -> Vec<String> {
    let is_phrase = text.contains(char::is_whitespace);
    if text.contains(|sign| OPERATOR_SIGNS.contains(sign))
        || is_phrase && text.split_whitespace().any(|word| OPERATOR_WORDS.contains(&word))
    {
        return Vec::new();
    }
    let pattern = words::literal_pattern(text);
    let equal = |field| format!("{field} == \"{text}\"");
    let number = |field| format!("{field} == {}", text.trim_start_matches('#'));
    let containing = |field| format!("{field} matches \"{pattern}\"");
    let mut meanings = Vec::new();
    let is_number = text.starts_with(|first: char| first.is_ascii_digit() || first == '#');
    if sought == Sought::Connections {
        meanings.extend(["client", "server"].map(equal));
        // 192.0.2.1 is not a part of 192.0.2.11.
        if text.parse::<std::net::IpAddr>().is_ok() || text.parse::<std::net::SocketAddr>().is_ok() {
            return meanings;
        }
        meanings.extend(["id", "port"].map(number).into_iter().filter(|_| is_number));
        meanings.extend(["player", "cause"].map(equal));
        meanings.extend(["player", "client", "server", "message", "reason"].map(containing));
    }
    meanings.extend(["object", "message_id"].map(number).into_iter().filter(|_| is_number));
    meanings.push(["name", "call"].map(containing).join(" || "));
    meanings.push(format!("data contains \"{text}\""));
    meanings
}
