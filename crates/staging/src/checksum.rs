//! A checksum that many threads can compute a share of.

use crc32fast::Hasher;
use serde::{Deserialize, Serialize};

/// The length and CRC-32 of some bytes. That of a whole follows from those of its pieces.
///
/// ```
/// use bulkwire_staging::Checksum;
///
/// let mut whole = Checksum::of(b"1234");
/// whole.extend(Checksum::of(b"56789"));
/// assert_eq!(whole, Checksum { bytes: 9, crc32: 0xcbf4_3926 });
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    /// The length.
    pub bytes: u64,
    /// The CRC-32 that gzip and zlib use.
    pub crc32: u32,
}

impl Checksum {
    /// That of these bytes.
    pub fn of(bytes: &[u8]) -> Checksum {
        Checksum { bytes: bytes.len() as u64, crc32: crc32fast::hash(bytes) }
    }

    /// Takes in the bytes that follow.
    pub fn update(&mut self, bytes: &[u8]) {
        let mut hasher = self.hasher();
        hasher.update(bytes);
        *self = Checksum { bytes: self.bytes + bytes.len() as u64, crc32: hasher.finalize() };
    }

    /// Takes in the bytes that follow, by their own checksum.
    pub fn extend(&mut self, next: Checksum) {
        let mut hasher = self.hasher();
        hasher.combine(&next.hasher());
        *self = Checksum { bytes: self.bytes + next.bytes, crc32: hasher.finalize() };
    }

    fn hasher(self) -> Hasher {
        Hasher::new_with_initial_len(self.crc32, self.bytes)
    }
}
