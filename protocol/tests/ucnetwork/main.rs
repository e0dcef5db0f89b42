//! UCNetwork over Lidgren, in games played on a virtual clock.

mod bad_input;
mod table;
mod timeouts;
mod world;
