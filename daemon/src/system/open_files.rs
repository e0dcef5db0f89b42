//! Shares out the limit on open files, so that no kind of client can take them all.

use std::sync::LazyLock;

/// What the proxy needs for its most UDP and TCP clients, with the spare files.
const WANTED: u64 = 25_600;

/// The system's limit, raised as far as is allowed. Windows has none.
static LIMIT: LazyLock<usize> = LazyLock::new(|| {
    const USUAL: u64 = 1024;
    let limit = rlimit::increase_nofile_limit(WANTED).unwrap_or(USUAL).min(WANTED);
    tracing::debug!(limit, "open files");
    limit as usize
});

/// For the proxy's UDP and TCP clients together.
pub fn for_game_clients() -> usize {
    *LIMIT - spare()
}

/// The other half of the spare files is for history, recordings and temporary files.
pub fn for_dashboard_clients() -> usize {
    spare() / 2
}

fn spare() -> usize {
    (*LIMIT / 16).clamp(256, 1024).min(*LIMIT / 2)
}
