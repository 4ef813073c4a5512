//! Files in scratch folders, read and written through the crate's public items.

mod chunks;
mod formats;
mod inputs;
mod outputs;
mod places;
mod unpacking;
mod vectors;

use std::path::{Path, PathBuf};

use bulkwire_core::csv::Dialect;
use bulkwire_staging::{ByteCount, Encoding, Error, Input, TextReader};
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

fn open(path: &Path, encoding: Option<&str>) -> Result<TextReader, Error> {
    let encoding = encoding.map(|label| Encoding::for_label(label.as_bytes()).unwrap());
    Input::expand(&[path.to_owned()])?[0].open(encoding, ByteCount::default())
}

/// The chunks that are left, each with its first line.
fn chunks(reader: &mut TextReader, dialect: &Dialect, target_bytes: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
    let (mut chunks, mut chunk) = (Vec::new(), b"left over".to_vec());
    while let Some(line) = reader.next_chunk(dialect, target_bytes, &mut chunk)? {
        chunks.push((line, chunk.clone()));
    }
    Ok(chunks)
}

fn rest(reader: &mut TextReader, target_bytes: usize) -> Result<Vec<u8>, Error> {
    Ok(chunks(reader, &Dialect::default(), target_bytes)?
        .into_iter()
        .map(|(_, chunk)| chunk)
        .collect::<Vec<_>>()
        .concat())
}

/// The text of a file that holds these bytes.
fn text_of(bytes: &[u8], encoding: Option<&str>) -> Result<Vec<u8>, Error> {
    rest(&mut open(&Scratch::new().write("file", bytes), encoding)?, 4096)
}
