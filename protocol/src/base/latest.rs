//! Queues that keep only their latest items.

use std::collections::VecDeque;

/// Where the queue has `most` already, its oldest makes way.
#[inline]
pub(crate) fn push_latest<T>(queue: &mut VecDeque<T>, most: usize, new: T) {
    if queue.len() == most {
        queue.pop_front();
    }
    queue.push_back(new);
}
