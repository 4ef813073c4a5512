//! One data file, and how its bytes get into the store.

use std::io::{ErrorKind, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Dfm, Order, Settings, TableFolder, Window};
use crate::error::at;
use crate::{ByteCount, Entry, Error, OutputFile, Place, SealedFile};

/// To put this much whole takes an object store no longer than to publish it after it was sent ahead.
const MAX_BYTES_SENT_IN_TURN: u64 = 256 << 10;
const MAX_BYTES_READ_WHOLE: u64 = 4 << 20;
const BUFFER_BYTES: usize = 256 << 10;

type Later<T> = Box<dyn FnOnce() -> Result<T, Error> + Send>;

/// Where a data file's bytes are.
pub enum Body {
    /// In a finished file, which is copied. If the target has that name with the same bytes, it is left as it is.
    Copy(Entry),
    /// On their way to the target, and hidden.
    Written {
        /// It must have been created at the data file's own [place](DataFile::place).
        file: OutputFile,
        /// Its size.
        bytes: u64,
    },
    /// In the target, and hidden.
    Sealed(SealedFile),
    /// In the target, and visible. Only the steps after that are left.
    Present,
}

/// A file for a [`Publisher`](super::Publisher).
pub struct DataFile {
    pub(super) table: TableFolder,
    pub(super) window: Option<Window>,
    name: String,
    body: Body,
    /// Whether an earlier run may have published it, and then whether one did.
    may_be_there: bool,
    describe: Option<Later<Dfm>>,
    pub(super) publish_dfm: Option<Later<()>>,
    pub(super) when_done: Option<Later<()>>,
}

/// What all the files of a publisher share on their way.
pub(super) struct Carrier {
    pub(super) settings: Settings,
    pub(super) bytes: ByteCount,
    pub(super) is_stopped: AtomicBool,
    pub(super) is_held: AtomicBool,
}

impl DataFile {
    /// A file of this name, which may have `/` in it, in the table's folder.
    pub fn new(table: TableFolder, name: String, body: Body) -> DataFile {
        let (window, describe, publish_dfm, when_done) = (None, None, None, None);
        DataFile { table, window, name, body, may_be_there: false, describe, publish_dfm, when_done }
    }

    /// Puts it in the folder of a window.
    pub fn in_window(self, window: Option<Window>) -> DataFile {
        DataFile { window, ..self }
    }

    /// Has the target looked at before a byte is sent, because a run that was cut short may have published it.
    pub fn may_be_there(self, may_be_there: bool) -> DataFile {
        DataFile { may_be_there, ..self }
    }

    /// How to get its DFM. That is called before the data appears, and only if DFMs are written.
    pub fn described_by(self, describe: impl FnOnce() -> Result<Dfm, Error> + Send + 'static) -> DataFile {
        DataFile { describe: Some(Box::new(describe)), ..self }
    }

    /// What to call after its last step.
    pub fn when_done(self, call: impl FnOnce() -> Result<(), Error> + Send + 'static) -> DataFile {
        DataFile { when_done: Some(Box::new(call)), ..self }
    }

    /// Where it goes under the folder of all tables.
    pub fn place(&self, root: &Place) -> Result<Place, Error> {
        self.table.place(root, self.window)?.join_all(&self.name)
    }

    /// Once it is visible: whether it was so before this run.
    pub(super) fn was_there(&self) -> bool {
        self.may_be_there
    }

    /// Does all that can be done before its turn, and saves time by that.
    pub(super) fn send(&mut self, place: &Place, carrier: &Carrier) -> Result<(), Error> {
        let Settings { order, jobs, dfm, .. } = carrier.settings;
        let is_object_store = !place.can_append();
        let goes_ahead = |bytes| {
            let is_quick = is_object_store && bytes <= MAX_BYTES_SENT_IN_TURN;
            carrier.is_held.load(Ordering::Relaxed) || order == Order::Changes && jobs.get() > 1 && !is_quick
        };
        if let Some(describe) = self.describe.take().filter(|_| dfm) {
            let (place, text) = describe()?.for_file(place)?;
            // To close a file takes HDFS far longer than to rename it.
            self.publish_dfm = Some(if !is_object_store && goes_ahead(0) {
                let mut file = place.create(true)?;
                file.write(text.as_bytes())?;
                let sealed = file.seal()?;
                Box::new(move || sealed.publish())
            } else {
                Box::new(move || place.put(text.as_bytes()))
            });
        }
        self.body = match std::mem::replace(&mut self.body, Body::Present) {
            Body::Copy(source) if self.may_be_there && is_same(&source, place)? => Body::Present,
            Body::Copy(source) if goes_ahead(source.metadata.bytes) => {
                let sealed = unless_same(carrier.copy(&source, place).and_then(OutputFile::seal), &source, place)?;
                sealed.map_or(Body::Present, Body::Sealed)
            }
            Body::Written { file, bytes } if goes_ahead(bytes) => Body::Sealed(file.seal()?),
            body => body,
        };
        self.may_be_there = matches!(self.body, Body::Present);
        Ok(())
    }

    /// Makes the data visible.
    pub(super) fn show(&mut self, place: &Place, carrier: &Carrier) -> Result<(), Error> {
        match std::mem::replace(&mut self.body, Body::Present) {
            Body::Copy(source) => {
                self.may_be_there = unless_same(carrier.put(&source, place), &source, place)?.is_none();
                Ok(())
            }
            Body::Written { file, .. } => file.finish(),
            Body::Sealed(file) => file.publish(),
            Body::Present => Ok(()),
        }
    }
}

impl Carrier {
    fn put(&self, source: &Entry, place: &Place) -> Result<(), Error> {
        let size = source.metadata.bytes;
        if size > MAX_BYTES_READ_WHOLE {
            return self.copy(source, place)?.finish();
        }
        let bytes = source.place.read_range(&source.metadata, 0..size)?;
        match if self.settings.overwrite { place.put(&bytes) } else { place.put_if_absent(&bytes) } {
            // Azurite takes the hidden blocks that a killed run left for a file.
            Err(Error::Exists { .. }) if !place.exists()? => place.put(&bytes)?,
            other => other?,
        }
        self.bytes.add(size);
        Ok(())
    }

    fn copy(&self, source: &Entry, place: &Place) -> Result<OutputFile, Error> {
        let mut file = place.create(self.settings.overwrite)?;
        let (mut reader, mut buffer) = (source.place.open(&source.metadata)?, vec![0; BUFFER_BYTES]);
        loop {
            if self.is_stopped.load(Ordering::Relaxed) {
                return Err(Error::Stopped);
            }
            match reader.read(&mut buffer) {
                Ok(0) => return Ok(file),
                Ok(read) => file.write(&buffer[..read]).map(|()| self.bytes.add(read as u64))?,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(at(&source.place)(error)),
            }
        }
    }
}

/// `None` if the name turned out to be taken by a copy of `source`.
fn unless_same<T>(result: Result<T, Error>, source: &Entry, place: &Place) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Exists { .. }) if is_same(source, place)? => Ok(None),
        other => other.map(Some),
    }
}

/// Name and size are not enough: to take another file for this one would lose it.
fn is_same(source: &Entry, place: &Place) -> Result<bool, Error> {
    let Some(found) = place.stat()?.filter(|found| found.bytes == source.metadata.bytes) else { return Ok(false) };
    let (mut ours, mut theirs) = (source.place.open(&source.metadata)?, place.open(&found)?);
    let next = |reader: &mut dyn Read, place: &Place| {
        let mut block = Vec::with_capacity(BUFFER_BYTES);
        reader.take(BUFFER_BYTES as u64).read_to_end(&mut block).map(|_| block).map_err(at(place))
    };
    loop {
        let (ours, theirs) = (next(&mut ours, &source.place)?, next(&mut theirs, place)?);
        if ours != theirs || ours.is_empty() {
            return Ok(ours == theirs);
        }
    }
}
