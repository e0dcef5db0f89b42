//! What every layer uses: time, sides, addresses, ids, the bounded reader and the limits.

pub mod address;
pub mod cache;
pub mod hint;
pub mod id_map;
pub mod ids;
pub mod latest;
pub mod limits;
pub mod panic_guard;
pub mod reader;
pub mod side;
pub mod time;
pub mod words;
