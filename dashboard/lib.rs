//! The web app's three files, as `build.rs` has made them.

pub const INDEX: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/index.html"));
pub const SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/app.js"));
pub const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/app.css"));
