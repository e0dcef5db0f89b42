//! On Windows, loads Npcap's library only when `sniff` first calls it, so that all else runs without Npcap.

fn main() {
    let is_msvc = std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|toolchain| toolchain == "msvc");
    if is_msvc && cfg!(feature = "sniff") {
        println!("cargo::rustc-link-arg-bins=/DELAYLOAD:wpcap.dll");
        println!("cargo::rustc-link-arg-bins=delayimp.lib");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
