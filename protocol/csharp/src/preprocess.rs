//! Applies `#if` and its kin. The grammar keeps every branch and cannot follow one that splits a declaration.

use std::collections::HashSet;

use crate::File;

const MAX_PARENTHESES: usize = 64;

/// The text with directives and inactive lines emptied, so that line numbers hold.
///
/// Indentation and lines of comment go too: they are half of a file, and the parser is slow over every character.
pub(crate) fn active_code(text: &str, defines: &[String], file: &mut File) -> String {
    let mut conditions = Conditions { symbols: defines.iter().map(String::as_str).collect(), open: Vec::new() };
    let mut code = String::with_capacity(text.len());
    let mut context = Context::Code;
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.zip(1..) {
        let line = if context == Context::Code { line.trim_start() } else { line };
        match line.strip_prefix('#') {
            Some(directive) if context == Context::Code => {
                conditions
                    .apply(directive, number)
                    .unwrap_or_else(|| file.warn(number, "cannot follow this directive"));
            }
            _ if context == Context::Code && line.starts_with("//") => {}
            _ if conditions.is_active() => {
                context = context.after(line.as_bytes());
                code.push_str(line);
            }
            _ => {}
        }
        code.push('\n');
    }
    if let Some(branch) = conditions.open.first() {
        file.warn(branch.line, "this #if has no #endif");
    }
    code
}

struct Conditions<'a> {
    symbols: HashSet<&'a str>,
    open: Vec<Branch>,
}

struct Branch {
    line: u32,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
}

impl<'a> Conditions<'a> {
    fn is_active(&self) -> bool {
        self.open.last().is_none_or(|branch| branch.is_active)
    }

    fn apply(&mut self, directive: &'a str, line: u32) -> Option<()> {
        let directive = directive.split("//").next()?.trim();
        let (word, rest) = directive.split_at(directive.find(|c: char| !c.is_alphabetic()).unwrap_or(directive.len()));
        match word {
            "define" if self.is_active() => _ = self.symbols.insert(rest.trim()),
            "undef" if self.is_active() => _ = self.symbols.remove(rest.trim()),
            "if" => {
                self.open.push(Branch { line, is_active: false, is_settled: !self.is_active() });
                self.enter(rest)?;
            }
            "elif" => self.enter(rest)?,
            "else" => self.enter("true")?,
            "endif" => _ = self.open.pop()?,
            _ => {}
        }
        Some(())
    }

    fn enter(&mut self, condition: &str) -> Option<()> {
        let mut expression = Expression { rest: condition, symbols: &self.symbols };
        let value = expression.any(0).filter(|_| expression.rest.trim().is_empty());
        let branch = self.open.last_mut()?;
        branch.is_active = !branch.is_settled && value == Some(true);
        branch.is_settled |= branch.is_active;
        value.map(drop)
    }
}

struct Expression<'a> {
    rest: &'a str,
    symbols: &'a HashSet<&'a str>,
}

impl Expression<'_> {
    fn any(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.all(depth)?;
        while self.eat("||") {
            value |= self.all(depth)?;
        }
        Some(value)
    }

    fn all(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.equality(depth)?;
        while self.eat("&&") {
            value &= self.equality(depth)?;
        }
        Some(value)
    }

    fn equality(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.operand(depth)?;
        loop {
            if self.eat("==") {
                value = value == self.operand(depth)?;
            } else if self.eat("!=") {
                value = value != self.operand(depth)?;
            } else {
                return Some(value);
            }
        }
    }

    fn operand(&mut self, depth: usize) -> Option<bool> {
        let mut is_negated = false;
        while self.eat("!") {
            is_negated = !is_negated;
        }
        if depth < MAX_PARENTHESES && self.eat("(") {
            let value = self.any(depth + 1)?;
            return self.eat(")").then_some(value != is_negated);
        }
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        let (symbol, rest) = self.rest.split_at(length);
        self.rest = rest;
        (length > 0).then(|| (symbol == "true" || self.symbols.contains(symbol)) != is_negated)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }
}

/// What a line starts inside of. A `#` opens a directive only in code.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Code,
    Comment,
    VerbatimString,
    RawString,
}

impl Context {
    fn after(mut self, mut line: &[u8]) -> Self {
        loop {
            (self, line) = match (self, line) {
                (_, []) | (Self::Code, [b'/', b'/', ..]) => return self,
                (Self::Code, [b'/', b'*', rest @ ..]) => (Self::Comment, rest),
                (Self::Code, [b'@', b'"', rest @ ..] | [b'@', b'$', b'"', rest @ ..]) => (Self::VerbatimString, rest),
                (Self::Code, [b'"', b'"', b'"', rest @ ..]) => (Self::RawString, rest),
                (Self::Code, [quote @ (b'"' | b'\''), rest @ ..]) => (Self::Code, after_literal(*quote, rest)),
                (Self::VerbatimString, [b'"', b'"', rest @ ..]) => (self, rest),
                (Self::Comment, [b'*', b'/', rest @ ..])
                | (Self::VerbatimString, [b'"', rest @ ..])
                | (Self::RawString, [b'"', b'"', b'"', rest @ ..]) => (Self::Code, rest),
                (_, [_, rest @ ..]) => (self, rest),
            };
        }
    }
}

fn after_literal(quote: u8, mut line: &[u8]) -> &[u8] {
    loop {
        line = match line {
            [] => return line,
            [last, rest @ ..] if *last == quote => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(text: &str) -> (String, Vec<u32>) {
        let mut file = File::default();
        let code = active_code(text, &["A".to_owned()], &mut file);
        (code.replace('\n', "|"), file.warnings.iter().map(|warning| warning.place.line).collect())
    }

    #[test]
    fn only_the_first_true_branch_stays() {
        let text = "#if B || !A\nb\n#elif (A && !B) == true // why\na\n#elif A\nc\n#else\nd\n#endif";
        assert_eq!(run(text), ("|||a||||||".to_owned(), vec![]));
    }

    #[test]
    fn an_inactive_branch_hides_what_nests_in_it() {
        let text = "#if B\n#define C\n#if A\na\n#else\nb\n#endif\n#endif\n#undef A\n#if A || C\nc\n#endif";
        assert_eq!(run(text).0.replace('|', ""), "");
    }

    #[test]
    fn comments_and_strings_hold_no_directives() {
        assert_eq!(run("/*\n#if B\n*/ s = @\"\n#if B\n\";").0, "/*|#if B|*/ s = @\"|#if B|\";|");
        assert_eq!(run("s = \"\\\"/*\";\n#if B\nb\n#endif").0, "s = \"\\\"/*\";||||");
    }

    #[test]
    fn broken_directives_cost_a_warning() {
        assert_eq!(run("a\n#endif\n#if A\nb"), ("a|||b|".to_owned(), vec![2, 3]));
        assert_eq!(run(&format!("#if {}A\n#endif", "(".repeat(100_000))).1, [1]);
    }
}
