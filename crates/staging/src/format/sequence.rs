//! Hadoop's SequenceFile, version 6, as Hive writes it: an empty key, and a row of [Hive's text](super::hive).

use std::io::Write;

use bulkwire_core::{Encode, Rows};
use flate2::write::ZlibEncoder;

use super::hive;

/// An empty `BytesWritable`.
const KEY: [u8; 4] = [0; 4];
/// How far apart Hadoop puts the marks at which a reader may start.
const SYNC_INTERVAL_BYTES: usize = 100 * 1024;

/// Writes rows as records, or each batch as one compressed block.
///
/// A file is the [`header`](Encoder::header), and then whatever the encoder and its clones write, in any order.
#[derive(Clone, Debug)]
pub struct Encoder {
    marker: [u8; 16],
    zlib_level: Option<u32>,
    text: hive::Encoder,
    lines: Vec<u8>,
    bytes_since_sync: usize,
    /// The lengths of a block's keys, its keys, the lengths of its values, and its values.
    block: [Vec<u8>; 4],
    compressed: Vec<u8>,
}

impl Encoder {
    /// `marker` should be random, so that no row holds it. With a level, from 1 to 9, blocks are compressed by
    /// Hadoop's `DefaultCodec`, which is zlib and needs no native library.
    pub fn new(marker: [u8; 16], zlib_level: Option<u32>) -> Encoder {
        let (text, lines, block, compressed) = Default::default();
        Encoder { marker, zlib_level, text, lines, bytes_since_sync: 0, block, compressed }
    }

    /// What each file starts with.
    pub fn header(&self) -> Vec<u8> {
        let mut out = b"SEQ\x06".to_vec();
        text(b"org.apache.hadoop.io.BytesWritable", &mut out);
        text(b"org.apache.hadoop.io.Text", &mut out);
        out.extend([u8::from(self.zlib_level.is_some()); 2]);
        if self.zlib_level.is_some() {
            text(b"org.apache.hadoop.io.compress.DefaultCodec", &mut out);
        }
        let metadata_entries = 0_u32;
        out.extend(metadata_entries.to_be_bytes());
        out.extend(self.marker);
        out
    }

    /// Appends a record for each value.
    pub fn encode_values<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
        match self.zlib_level {
            Some(level) => self.block(values, level, out),
            None => values.for_each(|value| self.record(value, out)),
        }
    }

    fn record(&mut self, value: &[u8], out: &mut Vec<u8>) {
        if self.bytes_since_sync >= SYNC_INTERVAL_BYTES {
            self.sync(out);
        }
        let start = out.len();
        out.extend([0; 4]);
        out.extend((KEY.len() as u32).to_be_bytes());
        out.extend(KEY);
        text(value, out);
        let stored_bytes = out.len() - start - 8;
        out[start..start + 4].copy_from_slice(&(stored_bytes as u32).to_be_bytes());
        self.bytes_since_sync += out.len() - start;
    }

    fn block<'a>(&mut self, records: impl Iterator<Item = &'a [u8]>, level: u32, out: &mut Vec<u8>) {
        self.block.iter_mut().for_each(Vec::clear);
        let [key_lengths, keys, value_lengths, values] = &mut self.block;
        for value in records {
            let start = values.len();
            text(value, values);
            vint(values.len() - start, value_lengths);
            keys.extend(KEY);
            vint(KEY.len(), key_lengths);
        }
        let count = keys.len() / KEY.len();
        if count == 0 {
            return;
        }
        self.sync(out);
        vint(count, out);
        let mut zlib = ZlibEncoder::new(Vec::new(), flate2::Compression::new(level));
        for part in &self.block {
            self.compressed.clear();
            let compressed = zlib.write_all(part).and_then(|()| zlib.reset(std::mem::take(&mut self.compressed)));
            self.compressed = compressed.expect("writing to memory cannot fail");
            text(&self.compressed, out);
        }
    }

    fn sync(&mut self, out: &mut Vec<u8>) {
        out.extend([0xff; 4]);
        out.extend(self.marker);
        self.bytes_since_sync = 0;
    }
}

impl Encode for Encoder {
    fn encode(&mut self, rows: &Rows<'_>, out: &mut Vec<u8>) {
        let mut lines = std::mem::take(&mut self.lines);
        lines.clear();
        self.text.encode(rows, &mut lines);
        let mut start = 0;
        let values = memchr::memchr_iter(b'\n', &lines).map(|end| &lines[std::mem::replace(&mut start, end + 1)..end]);
        self.encode_values(values, out);
        self.lines = lines;
    }
}

fn text(bytes: &[u8], out: &mut Vec<u8>) {
    vint(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Hadoop's own variable-length integer: one byte up to 127, or else a byte for the length and then big-endian bytes.
fn vint(number: usize, out: &mut Vec<u8>) {
    if number < 128 {
        return out.push(number as u8);
    }
    let len = number.ilog2() as usize / 8 + 1;
    out.push(0x90 - len as u8);
    out.extend_from_slice(&(number as u64).to_be_bytes()[8 - len..]);
}
