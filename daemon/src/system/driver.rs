//! The capture driver: libpcap, or on Windows Npcap.

use std::path::Path;
use std::{env, process};

use anyhow::{Result, ensure};

pub const RIGHTS: &str = if cfg!(windows) {
    "to get the right to, run as administrator"
} else if cfg!(target_os = "linux") {
    "to get the right to, run with sudo or `setcap cap_net_raw+ep` on the program"
} else {
    "to get the right to, run with sudo"
};

/// Npcap reads the system's clock once and then counts on by itself, so the two drift apart.
pub const HAS_OWN_CLOCK: bool = cfg!(windows);

/// On Windows the library is loaded at its first call, which would end the program if it is not found.
///
/// Npcap keeps it in `System32\Npcap`, where Windows does not look. So the program runs itself again with that
/// folder on its `PATH`, and this function does not return.
pub fn find() -> Result<()> {
    let has_library = |folder: &Path| folder.join("wpcap.dll").exists();
    let path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    if !cfg!(windows) || path.iter().any(|folder| has_library(folder)) {
        return Ok(());
    }
    let npcap = Path::new(&env::var_os("SystemRoot").unwrap_or_default()).join(r"System32\Npcap");
    ensure!(has_library(&npcap), "Npcap is missing; install it from npcap.com, or use `dropscope proxy`");
    // Ctrl-C reaches both processes, and is the other's to answer.
    ctrlc::set_handler(|| ())?;
    let path = env::join_paths([npcap].into_iter().chain(path))?;
    let status = process::Command::new(env::current_exe()?).args(env::args_os().skip(1)).env("PATH", path).status()?;
    process::exit(status.code().unwrap_or(1))
}
