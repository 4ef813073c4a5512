//! A file that takes its name only when it is whole.

use std::io;
use std::path::Path;

use crate::place::Upload;
use crate::{Error, Place};

/// A file being written, which no one sees yet. Dropping it leaves the folder as it was.
///
/// Standard output, pipes and devices cannot be hidden, and are written directly.
pub struct OutputFile {
    place: Place,
    upload: Box<dyn Upload>,
    /// After a write has failed the file lacks bytes, even if the caller passed over the error.
    has_failed: bool,
}

/// A file whose every byte is stored, and which no one sees yet. Dropping it leaves the folder as it was.
pub struct SealedFile(OutputFile);

impl OutputFile {
    /// [`Place::parse`], then [`Place::create`], for a file that is written long after. It fails now if it cannot be.
    pub fn create(place: &Path, overwrite: bool) -> Result<OutputFile, Error> {
        let place = Place::parse(place)?;
        if place.is_remote() {
            // An object store hears nothing of a file until bytes are sent.
            let mut trial = place.create(true)?;
            trial.write(b"\n")?;
            trial.seal()?;
        }
        place.create(overwrite)
    }

    pub(crate) fn new(place: Place, upload: Box<dyn Upload>) -> OutputFile {
        OutputFile { place, upload, has_failed: false }
    }

    /// Where it will appear.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Whether no one can see what is written until it is finished.
    pub fn is_hidden(&self) -> bool {
        self.upload.is_hidden()
    }

    /// Appends bytes. It waits while the store is behind.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.step(|upload| upload.write(bytes)).map_err(|error| self.place.error(error))
    }

    /// Stores every byte durably, so that publishing is one quick step.
    pub fn seal(mut self) -> Result<SealedFile, Error> {
        self.step(|upload| upload.seal()).map_err(|error| self.place.error(error))?;
        Ok(SealedFile(self))
    }

    /// Seals and publishes. A small file then takes an object store one request, where the two steps take up to three.
    pub fn finish(self) -> Result<(), Error> {
        self.check_whole().and_then(|()| self.upload.publish()).map_err(|error| self.place.error(error))
    }

    fn check_whole(&self) -> io::Result<()> {
        if self.has_failed { Err(io::Error::other("an earlier write failed")) } else { Ok(()) }
    }

    fn step(&mut self, step: impl FnOnce(&mut dyn Upload) -> io::Result<()>) -> io::Result<()> {
        self.check_whole()?;
        step(&mut *self.upload).inspect_err(|_| self.has_failed = true)
    }
}

/// `flush` does nothing, since nothing can be read before the file is published.
impl io::Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.step(|upload| upload.write(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SealedFile {
    /// Where it will appear.
    pub fn place(&self) -> &Place {
        self.0.place()
    }

    /// Makes it visible, at once and whole.
    pub fn publish(self) -> Result<(), Error> {
        self.0.finish()
    }
}
