//! The files that a user's arguments name.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use encoding_rs::Encoding;
use tempfile::NamedTempFile;

use crate::error::at;
use crate::{Error, TextReader, unpack};

/// A count of the bytes read from inputs, as they lie on disk. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct ByteCount(Arc<AtomicU64>);

impl ByteCount {
    /// The count so far.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Adds to the count.
    pub fn add(&self, bytes: u64) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
    }
}

/// One source of bytes.
#[derive(Clone, Debug)]
pub struct Input {
    name: String,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    File { path: PathBuf, bytes: u64, modified: Option<SystemTime> },
    Spooled { file: Arc<NamedTempFile>, bytes: u64 },
    Pipe(PathBuf),
    Stdin,
}

impl Input {
    /// The inputs that paths, folders, patterns and `-` stand for, in order. A folder gives its files and those of its
    /// sub-folders by name, except any whose name starts with `.` or `_`.
    pub fn expand(arguments: &[PathBuf]) -> Result<Vec<Input>, Error> {
        let mut inputs = Vec::new();
        for argument in arguments {
            let (name, before) = (argument.display().to_string(), inputs.len());
            if name == "-" {
                inputs.push(Input { name: "stdin".into(), kind: Kind::Stdin });
            } else if argument.exists() || !name.contains(['*', '?', '[']) {
                add(argument, &mut inputs)?;
            } else {
                let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
                for path in glob::glob_with(&name, options).map_err(|error| at(&name)(io::Error::other(error)))? {
                    add(&path.map_err(|error| at(&name)(io::Error::other(error)))?, &mut inputs)?;
                }
            }
            if inputs.len() == before {
                return Err(Error::NoMatch { name });
            }
        }
        let mut seen = HashSet::new();
        match inputs.iter().find(|input| !seen.insert(input.real_path())) {
            Some(input) => Err(Error::Repeated { name: input.name.clone() }),
            None => Ok(inputs),
        }
    }

    /// The name to show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its size. `None` for a stream, which can be read only once.
    pub fn bytes(&self) -> Option<u64> {
        match self.kind {
            Kind::File { bytes, .. } | Kind::Spooled { bytes, .. } => Some(bytes),
            Kind::Pipe(_) | Kind::Stdin => None,
        }
    }

    /// What tells it from other inputs: a file's real path, size and time. All streams are alike.
    pub fn identity(&self) -> String {
        let Kind::File { bytes, modified, .. } = self.kind else { return "stream".into() };
        let nanos = modified.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default();
        format!("{}\0{bytes}\0{}", self.real_path().display(), nanos.as_nanos())
    }

    /// Whether `path` leads to this input.
    pub fn is_at(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| path == self.real_path())
    }

    fn real_path(&self) -> PathBuf {
        let path = match &self.kind {
            Kind::File { path, .. } | Kind::Pipe(path) => path,
            Kind::Spooled { file, .. } => file.path(),
            Kind::Stdin => Path::new("/dev/stdin"),
        };
        path.canonicalize().unwrap_or_else(|_| path.to_owned())
    }

    /// Starts to read it as text. A byte order mark outranks `encoding`, and the default is UTF-8.
    pub fn open(&self, encoding: Option<&'static Encoding>, count: ByteCount) -> Result<TextReader, Error> {
        let bytes = Counted { inner: self.open_bytes()?, count };
        let (text, is_transcoded) = unpack::text(Box::new(bytes), encoding, &self.name)?;
        Ok(TextReader::new(self.clone(), text, is_transcoded))
    }

    /// An input that can be read again. A stream is copied to a temporary file, which goes with the last clone.
    pub fn spooled(&self) -> Result<Input, Error> {
        if self.bytes().is_some() {
            return Ok(self.clone());
        }
        let failed = || at(format!("{} (spooling to {})", self.name, std::env::temp_dir().display()));
        let mut file = NamedTempFile::with_prefix("bulkwire-").map_err(failed())?;
        let bytes = io::copy(&mut self.open_bytes()?, &mut file).map_err(failed())?;
        Ok(Input { name: self.name.clone(), kind: Kind::Spooled { file: Arc::new(file), bytes } })
    }

    fn open_bytes(&self) -> Result<Box<dyn Read + Send>, Error> {
        let file = match &self.kind {
            Kind::File { path, .. } | Kind::Pipe(path) => File::open(path),
            Kind::Spooled { file, .. } => file.reopen(),
            Kind::Stdin => return Ok(Box::new(io::stdin())),
        };
        Ok(Box::new(file.map_err(at(&self.name))?))
    }

    /// Fails if a file is not as it was when it was listed: what was read of it may then be half of a write.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        let Kind::File { path, bytes, modified } = &self.kind else { return Ok(()) };
        let now = fs::metadata(path).map_err(at(&self.name))?;
        let is_same = now.len() == *bytes && now.modified().ok() == *modified;
        if is_same { Ok(()) } else { Err(Error::Changed { name: self.name.clone() }) }
    }
}

fn add(path: &Path, inputs: &mut Vec<Input>) -> Result<(), Error> {
    let name = path.display().to_string();
    let metadata = fs::metadata(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::NotFound { name: name.clone() },
        _ => at(&name)(error),
    })?;
    if metadata.is_dir() {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut entries: Vec<_> = entries.map_err(at(&name))?;
        if entries.iter().any(|entry| entry == "_INCOMPLETE") {
            return Err(Error::Unfinished { name });
        }
        entries.retain(|entry| !matches!(entry.as_encoded_bytes(), [b'.' | b'_', ..]));
        entries.sort();
        return entries.iter().try_for_each(|entry| add(&path.join(entry), inputs));
    }
    // A name under /dev, such as /dev/stdin, may share its read position between all who open it.
    let kind = if metadata.is_file() && !path.starts_with("/dev/fd") && !path.starts_with("/dev/stdin") {
        Kind::File { path: path.to_owned(), bytes: metadata.len(), modified: metadata.modified().ok() }
    } else {
        Kind::Pipe(path.to_owned())
    };
    inputs.push(Input { name, kind });
    Ok(())
}

struct Counted {
    inner: Box<dyn Read + Send>,
    count: ByteCount,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|read| self.count.add(*read as u64))
    }
}
