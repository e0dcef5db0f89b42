//! A filter over many messages, which builds a field tree only where nothing cheaper decides.

use foldhash::HashMap;

use super::Filter;
use super::eval::Subject;
use crate::app::Describer;
use crate::base::limits;
use crate::model::message::{Description, Kind, Message};
use crate::model::report::ConnectionReport;

pub struct MessageFilter {
    filter: Filter,
    /// A sample of each kind, and the filter's answer where the kind alone settles it.
    kinds: HashMap<Kind, (Description, Option<bool>)>,
}

impl MessageFilter {
    pub fn new(filter: Filter) -> Self {
        Self { filter, kinds: HashMap::default() }
    }

    pub fn matches(&mut self, connection: &ConnectionReport, message: &Message<'_>, describer: &mut Describer) -> bool {
        let (expression, known) = (&self.filter.0, self.kinds.get(&message.kind()));
        let kind = known.map(|(sample, _)| sample);
        let subject = Subject { connection: Some(connection), message: Some(message), kind, ..Subject::default() };
        if let Some(answer) = known.and_then(|(_, answer)| *answer).or_else(|| expression.holds(&subject)) {
            return answer;
        }
        let description = describer.describe(message);
        let answer = self.filter.matches(connection, Some((message, &description)));
        // A message that does not decode may lack the name or the call of its kind.
        if known.is_none() && description.problem.is_none() && self.kinds.len() < limits::MESSAGE_KINDS {
            let by_kind = expression.holds(&Subject { kind: Some(&description), ..Subject::default() });
            self.kinds.insert(message.kind(), (description, by_kind));
        }
        answer
    }
}
