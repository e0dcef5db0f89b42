//! Mirror's bytes, in both directions and in every release.

pub mod batch;
pub mod builtin;
pub mod decoder;
pub mod encoder;
pub mod era;
pub mod varint;
