//! The operating system: the clock, standard error, and all that differs between Linux, Windows and macOS.

mod background_writer;
pub mod clock;
#[cfg(feature = "sniff")]
pub mod driver;
pub mod health;
pub mod http_client;
pub mod launch;
#[cfg(target_os = "linux")]
mod linux;
pub mod log;
pub mod open_files;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
pub mod signals;
mod sockets;
pub mod terminal;
pub mod unity_editor;
#[cfg(windows)]
mod windows;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

pub use background_writer::BackgroundWriter;
#[cfg(target_os = "linux")]
pub use linux::Listener;
#[cfg(not(target_os = "linux"))]
pub use portable::Listener;
pub use sockets::{bounce_of, check_port_is_free, is_connected, tcp_listener, udp_socket};

/// For a run of days. A huge page stays whole while any of it is in use, so memory would grow as players come and go.
pub fn use_small_pages() {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
}

/// Has the system map some free heap now, on a thread with time to spare, and not when a busy one first needs it. In a
/// virtual machine that gives its free memory back to the host, each fresh megabyte takes 2 ms.
pub fn map_heap_ahead() {
    // Small blocks, since the allocator keeps the pages of large ones apart.
    const BLOCK: usize = 8 << 10;
    const AHEAD: usize = 6 << 20;
    std::hint::black_box(Vec::from_iter((0..AHEAD / BLOCK).map(|_| {
        let mut block = Vec::with_capacity(BLOCK);
        block.push(1u8);
        block
    })));
}

/// Recordings hold passwords and tokens as they crossed the wire, so only their owner may read them.
pub fn create_private(path: &Path) -> io::Result<File> {
    private().truncate(true).open(path)
}

/// Creates the file as [`create_private`] does, unless it is there. It is for one writer at a time.
pub fn append_private(path: &Path) -> io::Result<File> {
    // Windows lets a file that is opened in append mode be neither locked nor shortened.
    let mut file = private().open(path)?;
    file.seek(SeekFrom::End(0))?;
    Ok(file)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true);
    options
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_is_appended_to_can_be_locked_and_shortened() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        append_private(&path).unwrap().write_all(b"one ").unwrap();
        let mut file = append_private(&path).unwrap();
        file.try_lock().unwrap();
        assert!(matches!(append_private(&path).unwrap().try_lock(), Err(std::fs::TryLockError::WouldBlock)));
        file.write_all(b"two three").unwrap();
        file.set_len(7).unwrap();
        drop(file);
        assert_eq!(std::fs::read(path).unwrap(), b"one two");
    }
}
