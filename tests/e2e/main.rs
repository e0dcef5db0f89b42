//! The built program, driven as a user would.

mod harness;

mod capture_files;
mod decode;
mod proxy;
mod real_captures;
mod replay;
#[cfg(all(feature = "sniff", target_os = "linux"))]
mod sniff;
