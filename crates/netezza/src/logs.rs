//! Keeping the files that the server sends about a load.

use std::io::{self, BufReader, Read, Seek, Write};

use bulkwire_transport::ProtocolError;
use tempfile::SpooledTempFile;

use crate::protocol::LogKind;
use crate::{Error, Reject, RejectReader};

const MAX_MEMORY_BYTES: usize = 256 * 1024;

/// The server's own limit on each file is 2,000 MB.
const MAX_LOG_BYTES: u64 = 2 << 30;

/// The nzlog, nzbad and nzstats of one load. Each moves from memory to an unnamed temporary file when it grows large.
///
/// They come whole and in any order, so pairing rows with their reasons has to wait for both.
#[derive(Debug)]
pub struct Logs {
    files: [Spool; 3],
    has_line_numbers: bool,
}

#[derive(Debug)]
struct Spool {
    file: SpooledTempFile,
    bytes: u64,
}

impl Spool {
    fn reader(&mut self) -> io::Result<&mut SpooledTempFile> {
        self.file.rewind()?;
        Ok(&mut self.file)
    }
}

impl Logs {
    pub(crate) fn new(has_line_numbers: bool) -> Self {
        let files = LogKind::ALL.map(|_| Spool { file: SpooledTempFile::new(MAX_MEMORY_BYTES), bytes: 0 });
        Self { files, has_line_numbers }
    }

    pub(crate) fn append(&mut self, kind: LogKind, data: &[u8]) -> Result<(), Error> {
        let spool = &mut self.files[kind as usize];
        spool.bytes += data.len() as u64;
        if spool.bytes > MAX_LOG_BYTES {
            return Err(ProtocolError::new(format!("its {} is larger than 2 GiB", kind.extension())).into());
        }
        spool.file.write_all(data).map_err(Error::Spool)
    }

    /// One of the files from its start, exactly as it was sent. `None` if the server sent nothing of that kind.
    pub fn read(&mut self, kind: LogKind) -> io::Result<Option<impl Read + '_>> {
        let spool = &mut self.files[kind as usize];
        (spool.bytes > 0).then(|| spool.reader()).transpose()
    }

    /// The rows that the server rejected, in its order. Trust the load's count for how many there are: the server may
    /// leave some out of its logs.
    pub fn rejects(&mut self) -> io::Result<impl Iterator<Item = io::Result<Reject>> + '_> {
        let [nzlog, nzbad, _] = &mut self.files;
        Ok(RejectReader::new(BufReader::new(nzbad.reader()?), BufReader::new(nzlog.reader()?), self.has_line_numbers))
    }
}
