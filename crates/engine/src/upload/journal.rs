//! What has been sent from a folder to one target: a line of JSON that sums up the past, then one for each event.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use bulkwire_staging::upload::Window;
use bulkwire_staging::{Metadata, Place};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::scan::age;
use crate::Error;
use crate::error::Result;

const VERSION: u32 = 1;

/// What is known of a target. Tables and windows go by the names of their folders.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    version: u32,
    target: String,
    /// The files that are done and still in the folder, by their paths in it.
    pub(super) sent: BTreeMap<String, Stamp>,
    /// Each table's last file of changes.
    pub(super) last: BTreeMap<String, String>,
    /// The tables that have files in each window, and have not announced it.
    pub(super) owed: BTreeMap<String, BTreeSet<String>>,
    /// The last window that takes no more files.
    closed: Option<String>,
    /// How many of a table's files a run that did not end well may have published without a record here.
    pub(super) in_doubt: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stamp {
    bytes: u64,
    modified_nanos: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Event {
    Sent { path: String, stamp: Stamp, is_ordered: bool },
    Closed { window: String },
    Announced { window: String },
    Ended,
}

/// The memory, and the sole right to add to it.
pub(super) struct Journal {
    pub(super) memory: Memory,
    path: PathBuf,
    file: File,
    events: usize,
    _lock: File,
}

impl Stamp {
    pub(super) fn new(metadata: &Metadata, window: Option<Window>) -> Stamp {
        let modified = metadata.modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let window = window.map(|window| window.to_string());
        Stamp { bytes: metadata.bytes, modified_nanos: modified.as_nanos() as u64, window }
    }

    pub(super) fn fits(&self, metadata: &Metadata) -> bool {
        let now = Stamp::new(metadata, None);
        (self.bytes, self.modified_nanos) == (now.bytes, now.modified_nanos)
    }

    pub(super) fn window(&self) -> Option<Window> {
        Window::parse(self.window.as_ref()?)
    }
}

fn path_for(folder: &Path, target: &Place) -> (PathBuf, String) {
    let target = target.absolute().to_string().trim_end_matches('/').to_owned();
    (folder.join(hex::encode(&Sha256::digest(&target)[..8]) + ".jsonl"), target)
}

impl Memory {
    pub(super) fn read(folder: &Path, target: &Place) -> Result<Memory> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let (path, target) = path_for(folder, target);
        let Some(bytes) = Place::local(&path).get()? else {
            return Ok(Memory { version: VERSION, target, ..Memory::default() });
        };
        let damaged = |error: serde_json::Error| {
            Error::data(format!("{}: the upload state is damaged ({error})", path.display()))
                .with_hint("remove it: files that are in the target are then compared, and the others are sent")
        };
        // A crash may have cut the last line short.
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let first = lines.next().unwrap_or_default();
        let Head { version } = serde_json::from_slice(first).map_err(damaged)?;
        if version != VERSION {
            let message = format!("the upload state has version {version}, and this bulkwire reads version {VERSION}");
            return Err(Error::data(message).within(path.display()));
        }
        let mut memory: Memory = serde_json::from_slice(first).map_err(damaged)?;
        for line in lines {
            memory.apply(serde_json::from_slice(line).map_err(damaged)?);
        }
        Ok(memory)
    }

    pub(super) fn closed(&self) -> Option<Window> {
        Window::parse(self.closed.as_ref()?)
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Sent { path, stamp, is_ordered } => {
                let (table, name) = path.split_once('/').unwrap_or(("", &path));
                if is_ordered && self.last.get(table).is_none_or(|last| age(last) < age(name)) {
                    self.last.insert(table.to_owned(), name.to_owned());
                }
                if let Some(window) = &stamp.window {
                    self.owed.entry(window.clone()).or_default().insert(table.to_owned());
                }
                self.sent.insert(path, stamp);
            }
            Event::Closed { window } => self.closed = self.closed.take().max(Some(window)),
            Event::Announced { window } => _ = self.owed.remove(&window),
            Event::Ended => self.in_doubt = 0,
        }
    }

    /// Replaces the journal with one line, and opens it for more.
    fn write(&self, path: &Path) -> Result<File> {
        Place::local(path).put(&line(self))?;
        File::options().append(true).open(path).map_err(|error| Error::data(error).within(path.display()))
    }
}

impl Journal {
    /// Also returns how many files of each table the last run left in doubt.
    pub(super) fn open(folder: &Path, target: &Place, max_under_way: usize) -> Result<(Journal, usize)> {
        let (path, _) = path_for(folder, target);
        let cannot_keep = |error: io::Error| {
            Error::data(format!("cannot keep the upload state in {}: {error}", folder.display()))
                .with_hint("--state-dir names another folder")
        };
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(path.with_extension("lock")));
        let lock = lock.map_err(cannot_keep)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::data(format!("another upload of this folder to {target} is running")),
            TryLockError::Error(error) => cannot_keep(error),
        })?;
        let mut memory = Memory::read(folder, target)?;
        let in_doubt = memory.in_doubt;
        memory.in_doubt = in_doubt.max(max_under_way);
        Ok((Journal { file: memory.write(&path)?, memory, path, events: 0, _lock: lock }, in_doubt))
    }

    /// A file's line is not forced to disk: if the power fails, the next run finds the file in the target.
    pub(super) fn record(&mut self, event: Event) -> Result<(), bulkwire_staging::Error> {
        let written = self.file.write_all(&line(&event)).and_then(|()| match event {
            Event::Closed { .. } | Event::Ended => self.file.sync_data(),
            _ => Ok(()),
        });
        written.map_err(|source| bulkwire_staging::Error::Io { name: self.path.display().to_string(), source })?;
        self.memory.apply(event);
        self.events += 1;
        Ok(())
    }

    /// Forgets the files that have left the folder, so that the state does not grow with time.
    pub(super) fn keep_only(&mut self, present: &HashSet<&str>) -> Result<()> {
        let before = self.memory.sent.len();
        self.memory.sent.retain(|path, _| present.contains(path.as_str()));
        let is_stale = self.events == 0 && self.memory.sent.len() < before;
        if is_stale || self.events > 1000 + 2 * self.memory.sent.len() {
            (self.file, self.events) = (self.memory.write(&self.path)?, 1);
        }
        Ok(())
    }
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("the state is plain data");
    line.push(b'\n');
    line
}
