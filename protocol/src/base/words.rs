//! Numbers as they read in a sentence.

use std::time::Duration;

/// "9 ms", "12.4 s" or "3 min 20 s".
pub fn span(duration: Duration) -> String {
    match duration.as_millis() {
        0 => "under 1 ms".into(),
        millis @ 1..1000 => format!("{millis} ms"),
        1000..120_000 => format!("{:.1} s", duration.as_secs_f64()),
        _ => format!("{} min {} s", duration.as_secs() / 60, duration.as_secs() % 60),
    }
}

/// "1 byte" or "3 bytes".
pub fn count<N: std::fmt::Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let ending = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// "a", "a and b" or "a, b and c", with `last` as the joining word.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>, last: &str) -> String {
    let items = Vec::from_iter(items);
    list_of(items.len(), items, last)
}

/// The same for `total` items, of which only the first few need be given.
pub(crate) fn list_of(total: usize, items: impl IntoIterator<Item = impl ToString>, last: &str) -> String {
    const SHOWN: usize = 6;
    let shown = if total > SHOWN + 1 { SHOWN } else { total };
    let mut items: Vec<String> = items.into_iter().take(shown).map(|item| item.to_string()).collect();
    items.extend((total > shown).then(|| format!("{} more", total - shown)));
    match items.pop() {
        Some(end) if !items.is_empty() => format!("{} {last} {end}", items.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// "; did you mean `x`?" with the nearest of the names, each also taken without its namespace.
pub(crate) fn suggestion<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let ends = name.match_indices(['.', '+']).map(|(at, _)| &name[at + 1..]).chain([name.as_str()]);
        let like = |end| strsim::normalized_damerau_levenshtein(end, &given) + strsim::jaro_winkler(end, &given);
        ends.map(like).fold(0.0, f64::max)
    };
    let nearest = names.into_iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// A name from the wire, with escapes for what cannot be printed. It stands in no quotes, so its own need none.
pub(crate) fn printable(name: &str) -> String {
    match name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\') {
        true => name.into(),
        false => name.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\""),
    }
}

/// The sentences of a text, each with its full stop.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(". ").map(str::trim_end)
}

/// Whether `given` is the full name, or the end of it without the namespace or the class.
pub(crate) fn is_named(full: &str, given: &str) -> bool {
    full.strip_suffix(given).is_some_and(|before| before.is_empty() || before.ends_with(['.', '+']))
}

/// A regular expression for this text, with no backslash or quote, so that it can stand in a filter as it is.
pub fn literal_pattern(text: &str) -> String {
    let literal = |sign: char| match sign {
        '$' | '(' | ')' | '*' | '+' | '.' | '?' | '{' | '|' | '}' => format!("[{sign}]"),
        '"' | '[' | '\\' | ']' | '^' | '\0'..' ' => ".".into(),
        _ => sign.into(),
    };
    text.chars().map(literal).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_take_the_unit_that_reads_best() {
        let spans = [0, 9, 12_440, 200_000].map(|millis| span(Duration::from_millis(millis)));
        assert_eq!(spans, ["under 1 ms", "9 ms", "12.4 s", "3 min 20 s"]);
    }

    #[test]
    fn a_name_keeps_its_quotes_and_loses_its_line_breaks() {
        assert_eq!(printable("o'neil \"Zoë\"\n"), r#"o'neil "Zoë"\n"#);
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(list(1..=2, "or"), "1 or 2");
        assert_eq!(list(1..=9, "and"), "1, 2, 3, 4, 5, 6 and 3 more");
    }
}
