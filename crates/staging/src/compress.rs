//! Compresses the chunks of one stream on many threads.
//!
//! Each chunk is compressed alone. For gzip there are two ways to join them: see [`Members`].

use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use flate2::Compression as Level;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};

use crate::Checksum;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

    /// Its usual extension, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Compression::Gzip => "gz",
            #[cfg(feature = "zstd")]
            Compression::Zstd => "zst",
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

/// How the chunks of a gzip stream are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Members {
    /// As pigz does it: each is flushed to a byte boundary, and the checksums are combined. Vertica's binary format
    /// needs this.
    One,
    /// As bgzip does it: each is a member of its own. That lets libdeflate do the work, which is much faster.
    Many,
}

/// How a stream is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Squeeze {
    /// The format.
    pub format: Compression,
    /// One of the format's [`levels`](Compression::levels).
    pub level: u32,
    /// It concerns only gzip.
    pub members: Members,
}

impl Squeeze {
    fn is_one_member(self) -> bool {
        (self.format, self.members) == (Compression::Gzip, Members::One)
    }
}

/// Compresses chunks. Each thread needs its own.
pub struct Compressor(Codec);

enum Codec {
    Deflate(DeflateEncoder<Vec<u8>>),
    /// With the buffer for the next member.
    Gzip(libdeflater::Compressor, Vec<u8>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::bulk::Compressor<'static>),
}

/// What a [`CompressedStream`] must know of a compressed chunk.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Block(Checksum);

impl Compressor {
    /// Fails for a level that the format lacks.
    pub fn new(squeeze: Squeeze) -> io::Result<Compressor> {
        let level = squeeze.level;
        Ok(Compressor(match squeeze.format {
            _ if squeeze.is_one_member() => Codec::Deflate(DeflateEncoder::new(Vec::new(), Level::new(level))),
            Compression::Gzip => {
                let level = libdeflater::CompressionLvl::new(level as i32).map_err(|_| io::ErrorKind::InvalidInput)?;
                Codec::Gzip(libdeflater::Compressor::new(level), Vec::new())
            }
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
                block.0 = Checksum::of(chunk);
                encoder.write_all(chunk)?;
                encoder.flush()?;
                // A reset forgets this chunk, which the next must not refer to. It also ends the stream: cut that off.
                let flushed = encoder.get_ref().len();
                chunk.clear();
                *chunk = encoder.reset(std::mem::take(chunk))?;
                chunk.truncate(flushed);
            }
            Codec::Gzip(compressor, member) => {
                member.resize(member.len().max(compressor.gzip_compress_bound(chunk.len())), 0);
                let bytes = compressor.gzip_compress(chunk, member).map_err(io::Error::other)?;
                chunk.clear();
                chunk.extend_from_slice(&member[..bytes]);
            }
            #[cfg(feature = "zstd")]
            Codec::Zstd(compressor) => *chunk = compressor.compress(chunk)?,
        }
        Ok(block)
    }
}

/// Undoes a [`Compressor`]'s work on one gzip member of [many](Members::Many), and appends the result.
pub fn gunzip(member: impl Read, out: &mut Vec<u8>) -> io::Result<usize> {
    flate2::read::MultiGzDecoder::new(member).read_to_end(out)
}

/// The bytes that go around the compressed chunks of one stream.
#[derive(Debug)]
pub struct CompressedStream {
    /// That of the text so far, if the stream is a single gzip member.
    checksum: Option<Checksum>,
}

impl CompressedStream {
    /// The stream, and the bytes that start it, which hold `header`.
    pub fn start(squeeze: Squeeze, mut header: Vec<u8>) -> io::Result<(CompressedStream, Vec<u8>)> {
        const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
        let Block(checksum) = Compressor::new(squeeze)?.compress(&mut header)?;
        Ok(match squeeze.is_one_member() {
            true => (CompressedStream { checksum: Some(checksum) }, [&GZIP_HEADER[..], &header].concat()),
            false => (CompressedStream { checksum: None }, header),
        })
    }

    /// Takes note of the next chunk.
    pub fn add(&mut self, block: &Block) {
        if let Some(checksum) = &mut self.checksum {
            checksum.extend(block.0);
        }
    }

    /// The bytes that end the stream.
    pub fn finish(self) -> Vec<u8> {
        const LAST_EMPTY_BLOCK: [u8; 2] = [3, 0];
        let end = |Checksum { crc32, bytes }| {
            [&LAST_EMPTY_BLOCK[..], &u32::to_le_bytes(crc32), &(bytes as u32).to_le_bytes()].concat()
        };
        self.checksum.map(end).unwrap_or_default()
    }
}
