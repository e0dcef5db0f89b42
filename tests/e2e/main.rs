//! The built program, driven as a user would.

mod harness;

mod api;
mod capture_files;
mod damaged_history;
mod decode;
mod demo;
mod diff;
mod extract;
mod faults;
mod filter;
#[cfg(target_os = "linux")]
mod fleet;
mod history;
mod imports;
mod intercept;
mod operations;
mod output_files;
mod poor_captures;
mod probe;
mod proxy;
mod real_captures;
mod recorder;
mod relay;
mod replay;
#[cfg(target_os = "linux")]
mod resilience;
mod rules;
mod scenarios;
mod schema;
#[cfg(all(feature = "sniff", target_os = "linux"))]
mod sniff;
mod source;
mod stats;
mod tcp_proxy;
mod transports;
mod truth;
mod ucnetwork;
