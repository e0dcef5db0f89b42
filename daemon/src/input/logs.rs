//! Unity logs, read to their end.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dropscope_protocol::logs::Log;

const CHUNK: u64 = 256 << 10;
/// The first bytes of pcap in each byte order and precision, pcapng and gzip.
const NOT_TEXT: [&[u8]; 6] =
    [b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d", b"\n\r\r\n", b"\x1f\x8b"];

/// Reads each log whole. `-` is standard input.
pub fn read_all(paths: &[PathBuf]) -> impl Iterator<Item = Result<Log>> {
    paths.iter().map(|path| match path == Path::new("-") {
        true => read("standard input", io::stdin()),
        false => read(&name(path, paths), super::open_file(path, "logs")?),
    })
}

pub fn read(name: &str, mut bytes: impl Read) -> Result<Log> {
    let (mut log, mut chunk) = (Log::new(name), Vec::new());
    for number in 0.. {
        chunk.clear();
        if bytes.by_ref().take(CHUNK).read_to_end(&mut chunk).with_context(|| format!("cannot read {name}"))? == 0 {
            break;
        }
        ensure!(
            number > 0 || !NOT_TEXT.iter().any(|magic| chunk.starts_with(magic)),
            "{name} is a capture or a gzip file, not a log; give a capture to `dropscope replay`, and unpack a log first"
        );
        log.handle_bytes(&chunk);
    }
    log.finish();
    Ok(log)
}

/// Its file's name, which is all that a report needs, unless another of the logs has that too.
pub(super) fn name(path: &Path, all: &[PathBuf]) -> String {
    let is_unique = all.iter().all(|other| other == path || other.file_name() != path.file_name());
    path.file_name().filter(|_| is_unique).unwrap_or(path.as_os_str()).display().to_string()
}
