//! What the proxy does to traffic on purpose: link faults, and changes to single messages.

pub mod intercept;
pub mod link;
