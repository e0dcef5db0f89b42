//! Unity logs as files: read to their end, or followed as they grow.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dropscope_protocol::logs::{Log, LogEvidence};

use crate::system::{clock, log};

const CHUNK: u64 = 256 << 10;
/// How often a followed file is looked at. An entry is whole once the file has not grown for that long.
const POLL: Duration = Duration::from_millis(200);
/// This much is read in one go, so that a large log does not hold up the decoding of packets.
const READ_AT_ONCE: u64 = 4 << 20;
/// A file is still the same one if this many bytes before the place that was reached are.
const TAIL: usize = 1024;
/// The first bytes of pcap in each byte order and precision, pcapng and gzip.
const NOT_TEXT: [&[u8]; 6] =
    [b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d", b"\n\r\r\n", b"\x1f\x8b"];

/// Reads each log whole. `-` is standard input.
pub fn read_all(paths: &[PathBuf]) -> impl Iterator<Item = Result<Log>> {
    paths.iter().map(|path| match path == Path::new("-") {
        true => read("standard input", io::stdin()),
        false => read(&name(path, paths), File::open(path).with_context(|| format!("cannot open {}", path.display()))?),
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
fn name(path: &Path, all: &[PathBuf]) -> String {
    let is_unique = all.iter().all(|other| other == path || other.file_name() != path.file_name());
    path.file_name().filter(|_| is_unique).unwrap_or(path.as_os_str()).display().to_string()
}

/// A log that is still being written. It is opened anew for each look, so that the game can move or delete it.
pub struct Followed {
    path: PathBuf,
    log: usize,
    /// Its length when it was first looked at.
    old_length: u64,
    offset: u64,
    tail: Vec<u8>,
    next_look: Instant,
    is_growing: bool,
}

impl Followed {
    pub fn all(paths: &[PathBuf], evidence: &mut LogEvidence) -> Result<Vec<Self>> {
        let follow = |path: &PathBuf| {
            ensure!(
                path != Path::new("-") && (path.is_file() || !path.exists()),
                "cannot follow {}: --player-log takes a file here",
                path.display()
            );
            let old_length = match File::open(path).and_then(|file| file.metadata()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    log::warn(format_args!("{} does not exist yet; it is read once it does", path.display()));
                    0
                }
                found => found.with_context(|| format!("cannot open {}", path.display()))?.len(),
            };
            let (log, next_look) = (evidence.follow(&name(path, paths)), Instant::now());
            Ok(Self { path: path.clone(), log, old_length, offset: 0, tail: Vec::new(), next_look, is_growing: false })
        };
        paths.iter().map(follow).collect()
    }

    pub fn poll(&mut self, evidence: &mut LogEvidence) {
        if Instant::now() >= self.next_look {
            self.look(evidence);
        }
    }

    /// Reads what was written up to now.
    pub fn finish(&mut self, evidence: &mut LogEvidence) {
        self.look(evidence);
        evidence.handle_log_pause(self.log);
    }

    fn look(&mut self, evidence: &mut LogEvidence) {
        // Between the game's moving the old file and making the new one, there is none.
        let read =
            self.read_on(evidence).inspect_err(|error| tracing::debug!(%error, "a log was not read")).unwrap_or(0);
        if std::mem::replace(&mut self.is_growing, read > 0) && read == 0 {
            evidence.handle_log_pause(self.log);
        }
        self.next_look = Instant::now() + if read as u64 == READ_AT_ONCE { Duration::ZERO } else { POLL };
    }

    fn read_on(&mut self, evidence: &mut LogEvidence) -> io::Result<usize> {
        if !self.path.is_file() {
            return Ok(0);
        }
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        file.seek(SeekFrom::Start(self.offset - self.tail.len() as u64))?;
        file.take(self.tail.len() as u64 + READ_AT_ONCE).read_to_end(&mut bytes)?;
        let Some(new) = bytes.strip_prefix(&self.tail[..]) else {
            evidence.handle_log_replaced(self.log);
            (self.old_length, self.offset, self.tail) = (0, 0, Vec::new());
            return self.read_on(evidence);
        };
        let (old, fresh) = new.split_at(self.old_length.saturating_sub(self.offset).min(new.len() as u64) as usize);
        for (bytes, written_at) in [(old, None), (fresh, Some(clock::now()))] {
            if !bytes.is_empty() {
                evidence.handle_log_bytes(self.log, bytes, written_at);
            }
        }
        self.offset += new.len() as u64;
        self.tail = bytes[bytes.len().saturating_sub(TAIL)..].into();
        Ok(new.len())
    }
}
