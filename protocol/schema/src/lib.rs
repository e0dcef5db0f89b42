//! The shapes of a Mirror game's messages, and what happens when two builds disagree on them.

pub mod hash;
mod model;
mod reading;
mod release;
mod sample;

pub use model::*;
pub use reading::misreads;
pub use release::Release;
