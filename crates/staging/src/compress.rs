//! Compresses the chunks of one stream on many threads.
//!
//! gzip output is a single member, as pigz makes it: each chunk is deflated alone and flushed to a byte boundary, and
//! the checksums are combined. Every reader takes that, where some stop after the first of several members.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use flate2::write::DeflateEncoder;
use flate2::{Compression as Level, Crc};

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// gzip.
    Gzip,
    /// Zstandard.
    #[cfg(feature = "zstd")]
    Zstd,
}

impl Compression {
    /// The format that a file's extension names, in any case.
    pub fn of_path(path: &Path) -> Option<Compression> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" | "gzip" => Some(Compression::Gzip),
            #[cfg(feature = "zstd")]
            "zst" | "zstd" => Some(Compression::Zstd),
            _ => None,
        }
    }

    /// The levels that it has, and the usual one.
    pub fn levels(self) -> (RangeInclusive<u32>, u32) {
        match self {
            Compression::Gzip => (1..=9, 6),
            #[cfg(feature = "zstd")]
            Compression::Zstd => (1..=19, 3),
        }
    }
}

/// Compresses chunks. Each thread needs its own.
pub struct Compressor(Codec);

enum Codec {
    Deflate(DeflateEncoder<Vec<u8>>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::bulk::Compressor<'static>),
}

/// What a [`CompressedStream`] must know of a compressed chunk.
#[derive(Debug, Default)]
pub struct Block(Crc);

impl Compressor {
    /// A compressor at one of the format's [`levels`](Compression::levels).
    pub fn new(format: Compression, level: u32) -> io::Result<Compressor> {
        Ok(Compressor(match format {
            Compression::Gzip => Codec::Deflate(DeflateEncoder::new(Vec::new(), Level::new(level))),
            #[cfg(feature = "zstd")]
            Compression::Zstd => {
                let mut compressor = zstd::bulk::Compressor::new(level as i32)?;
                compressor.include_checksum(true)?;
                Codec::Zstd(compressor)
            }
        }))
    }

    /// Replaces a chunk with its compressed form.
    pub fn compress(&mut self, chunk: &mut Vec<u8>) -> io::Result<Block> {
        let mut block = Block::default();
        match &mut self.0 {
            Codec::Deflate(encoder) => {
                block.0.update(chunk);
                encoder.write_all(chunk)?;
                encoder.flush()?;
                // A reset forgets this chunk, which the next must not refer to. It also ends the stream: cut that off.
                let flushed = encoder.get_ref().len();
                chunk.clear();
                *chunk = encoder.reset(std::mem::take(chunk))?;
                chunk.truncate(flushed);
            }
            #[cfg(feature = "zstd")]
            Codec::Zstd(compressor) => *chunk = compressor.compress(chunk)?,
        }
        Ok(block)
    }
}

/// A zstd stream has at least one frame.
#[cfg(feature = "zstd")]
const EMPTY_ZSTD_FRAME: [u8; 9] = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 0, 1, 0, 0];

/// The bytes that go around the compressed chunks of one stream.
#[derive(Debug)]
pub struct CompressedStream {
    format: Compression,
    checksum: Crc,
    is_empty: bool,
}

impl CompressedStream {
    /// The stream, and the bytes that start it.
    pub fn start(format: Compression) -> (CompressedStream, Vec<u8>) {
        let header = match format {
            Compression::Gzip => vec![0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff],
            #[cfg(feature = "zstd")]
            Compression::Zstd => Vec::new(),
        };
        (CompressedStream { format, checksum: Crc::new(), is_empty: true }, header)
    }

    /// Takes note of the next chunk.
    pub fn add(&mut self, block: &Block) {
        self.checksum.combine(&block.0);
        self.is_empty = false;
    }

    /// The bytes that end the stream.
    pub fn finish(self) -> Vec<u8> {
        const LAST_EMPTY_BLOCK: [u8; 2] = [3, 0];
        match self.format {
            Compression::Gzip => {
                [&LAST_EMPTY_BLOCK[..], &self.checksum.sum().to_le_bytes(), &self.checksum.amount().to_le_bytes()]
                    .concat()
            }
            #[cfg(feature = "zstd")]
            Compression::Zstd if self.is_empty => EMPTY_ZSTD_FRAME.to_vec(),
            #[cfg(feature = "zstd")]
            Compression::Zstd => Vec::new(),
        }
    }
}
