//! From the file to its steps.

use super::checks::{self, Form};
use super::document::{self, Loaded, Node};
use super::state::{OWNED, PLAYER, SEAT};
use super::{Binding, GameRule, GameRules, RulesError};
use crate::base::words::suggestion;
use crate::filter::Scope;
use crate::filter::names::Names;
use crate::model::builds::Builds;
use crate::model::report::Severity;

const SETTINGS: [&str; 3] = ["expected_timeout", "severity", "calls"];
const LAW_KEYS: [&str; 4] = ["name", "severity", "says", "advice"];
const SEVERITIES: [(&str, Severity); 3] =
    [("note", Severity::Note), ("warning", Severity::Warning), ("error", Severity::Error)];

/// What a form needs to read its table, and where it puts the result.
pub(super) struct Loader<'a> {
    pub scope: Scope<'a>,
    pub builds: &'a Builds,
    pub rules: GameRules,
}

pub(super) fn rules(text: &str, builds: &Builds) -> Loaded<GameRules> {
    if text.len() > GameRules::LONGEST {
        return Err(RulesError {
            line: 1,
            message: format!("a rules file may be {} KiB long", GameRules::LONGEST >> 10),
        });
    }
    let tree = document::parse(text)?;
    let root = Node::root(&tree, text);
    root.only(&Vec::from_iter(checks::FORMS.iter().map(|form| form.table).chain(SETTINGS)))?;

    let (mut names, mut rules) = (Names::of(builds), GameRules::default());
    rules.expected_timeout = root.optional("expected_timeout", Node::seconds)?;
    for call in root.optional("calls", Node::entries)?.into_iter().flatten() {
        let arguments = call.items().into_iter().map(|name| name.text().map(String::from));
        rules.declared.insert(call.key.into(), (call.line(), arguments.collect::<Loaded<_>>()?));
    }
    names.declare(rules.declared.iter().map(|(name, (_, arguments))| (name, arguments)));
    let variables = variables(root)?;
    rules.variables = variables.clone();

    let mut loader = Loader { scope: Scope::new(&names, &variables), builds, rules };
    for form in checks::FORMS {
        for table in root.get(form.table).into_iter().flat_map(Node::items) {
            table.only(&[form.keys, if form.finding.is_some() { &LAW_KEYS } else { &[] }].concat())?;
            loader.rules.tables.push(rule(table, form)?);
            (form.load)(table, &mut loader)?;
        }
    }
    let mut rules = loader.rules;
    rules.uses_ownership |= loader.scope.has_used(OWNED);
    rules.bindings.sort_by_key(|binding| binding.action.stage());
    for entry in root.optional("severity", Node::entries)?.into_iter().flatten() {
        let own = rules.names();
        let stock = checks::FORMS.iter().filter_map(|form| form.finding.map(|(name, ..)| name));
        let known: Vec<&str> = super::finding_names().into_iter().chain(stock).chain(own).collect();
        if !known.contains(&entry.key) {
            return Err(entry.error(format!("no finding is called `{}`{}", entry.key, suggestion(entry.key, known))));
        }
        let choices = [SEVERITIES.map(|(word, severity)| (word, Some(severity))).as_slice(), &[("off", None)]].concat();
        rules.severities.insert(entry.key.into(), entry.choice(&choices)?);
    }
    Ok(rules)
}

/// All are gathered first, so that the tables may come in any order.
fn variables(root: Node<'_>) -> Loaded<Vec<String>> {
    let mut names = vec![OWNED.to_string()];
    names.extend(root.get("seat").map(|_| SEAT.into()));
    names.extend(root.get("player").map(|_| PLAYER.into()));
    for table in root.get("remember").into_iter().flat_map(Node::items) {
        let node = table.need("name")?;
        let name = node.text()?;
        if name == OWNED || name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(node.expected(&format!("letters, digits and `_`, other than `{OWNED}`")));
        }
        if !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }
    Ok(names)
}

fn rule(table: Node<'_>, form: &Form) -> Loaded<GameRule> {
    let (name, severity, advice) = form.finding.unwrap_or(("", Severity::Note, ""));
    let words = |key| table.optional(key, |node| node.text().map(|text| text.trim().to_string()));
    // Findings of one name are merged, and each `never` has words of its own.
    let numbered = (form.table == "never").then(|| format!("{name}-{}", table.line()));
    // A finding's name lives as long as the program, which reads its rules once.
    let own = words("name")?.filter(|own| form.finding.is_some() && !own.is_empty()).or(numbered);
    Ok(GameRule {
        name: own.map_or(name, |own| own.leak()),
        line: table.line(),
        severity: table.optional("severity", |node| node.choice(&SEVERITIES))?.unwrap_or(severity),
        says: words("says")?,
        advice: words("advice")?.unwrap_or(advice.into()),
    })
}

impl Loader<'_> {
    /// The place of the table that is being read.
    pub fn rule(&self) -> usize {
        self.rules.tables.len() - 1
    }

    pub fn add(&mut self, pattern: super::Pattern, action: checks::Action) {
        self.rules.bindings.push(Binding { pattern, action, rule: self.rule() });
    }
}
