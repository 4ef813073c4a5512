//! Parquet as a target.
//!
//! A piece is far too small to be a row group. So it has no bytes of its own: its rows reach the file's writer in its
//! note, and what that writer has ready goes before it.

use std::num::NonZeroUsize;
use std::sync::Arc;

use bulkwire_core::{Column, Encode, Rows};
use bulkwire_staging::format::parquet::{self, Encoder, Pages, Schema, Writer};

use super::format::{Codec, Format, Framing, Note, PieceEncoder};
use crate::FileTarget;
use crate::convert::SpareBuffers;
use crate::error::Result;

pub(super) fn plan(target: &FileTarget, columns: Vec<Column>, threads: NonZeroUsize) -> Result<Format> {
    let pages = match target.compression {
        Some(format) => Pages::Leveled(format, target.level.unwrap_or(format.levels().1)),
        None if target.snappy => Pages::Snappy,
        None => Pages::Plain,
    };
    // What a file holds back counts against its size in full, so it must be a small share.
    let group_bytes = target.max_file_bytes.and_then(|max| usize::try_from(max / 8).ok()).unwrap_or(usize::MAX);
    let codec = Parquet {
        schema: Schema::new(&columns)?,
        pages,
        group_bytes,
        threads,
        spare: SpareBuffers::default(),
        open_files: Arc::default(),
    };
    let format = Format::new(target, columns, "parquet", codec).compressed_inside();
    Ok(Format { limits: parquet::LIMITS, ..format })
}

struct Parquet {
    schema: Schema,
    pages: Pages,
    group_bytes: usize,
    threads: NonZeroUsize,
    spare: SpareBuffers,
    /// Each open file holds a clone.
    open_files: Arc<()>,
}

impl Codec for Parquet {
    fn encoder(&self) -> Result<Box<dyn PieceEncoder>> {
        Ok(Box::new(Frames { encoder: self.schema.encoder(), frames: Vec::new(), spare: self.spare.clone() }))
    }

    fn start_file(&self) -> Result<(Box<dyn Framing>, Vec<u8>)> {
        // Rows that are split by time fill many files at once, and all of those together must stay small.
        const SHARED_GROUP_BYTES: usize = 1 << 20;
        let is_alone = Arc::strong_count(&self.open_files) == 1;
        let group_bytes = if is_alone { self.group_bytes } else { self.group_bytes.min(SHARED_GROUP_BYTES) };
        let writer = Writer::new(&self.schema, self.pages, self.threads)?.with_groups_under(group_bytes);
        Ok((Box::new(File { writer, spare: self.spare.clone(), _open: self.open_files.clone() }), Vec::new()))
    }
}

struct Frames {
    encoder: Encoder,
    frames: Vec<u8>,
    spare: SpareBuffers,
}

impl PieceEncoder for Frames {
    fn add(&mut self, rows: &Rows<'_>, _: &mut Vec<u8>) -> Result<()> {
        self.encoder.encode(rows, &mut self.frames);
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.frames.len()
    }

    fn finish(&mut self, _: &mut Vec<u8>) -> Result<Note> {
        Ok(Some(Box::new(std::mem::replace(&mut self.frames, self.spare.take()))))
    }
}

struct File {
    writer: Writer,
    spare: SpareBuffers,
    _open: Arc<()>,
}

impl Framing for File {
    fn held_bytes(&self, next: &Note) -> u64 {
        let frames = next.as_ref().and_then(|note| note.downcast_ref::<Vec<u8>>());
        (self.writer.held_bytes() + frames.map_or(0, Vec::len)) as u64
    }

    fn before_piece(&mut self, note: Note, _: u64) -> Result<Vec<u8>> {
        let frames: Box<Vec<u8>> = note.and_then(|note| note.downcast().ok()).expect("each piece has its frames");
        let ready = self.writer.write(&frames)?;
        self.spare.give(*frames);
        Ok(ready)
    }

    fn end(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.writer.finish()?)
    }
}
