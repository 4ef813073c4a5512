//! Places: one suite for every store, and what is particular to object stores.

#[cfg(feature = "cloud")]
mod credentials;
#[cfg(feature = "cloud")]
mod faults;
#[cfg(feature = "hdfs")]
mod hdfs;
mod names;
mod suite;

use std::io::Read;

use bulkwire_staging::Place;

/// Enough for three parts.
const LARGE_BYTES: usize = (16 << 20) + 12_345;

/// Bytes in which a part that is lost, repeated or out of order shows.
fn content(length: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..=250).collect();
    let mut bytes = period.repeat(length / period.len() + 1);
    bytes.truncate(length);
    bytes
}

#[cfg(any(feature = "cloud", feature = "hdfs"))]
fn folder_in(store: &bulkwire_test_stores::TestStore) -> Place {
    bulkwire_staging::Environment::new(&store.variables).place(&store.url).unwrap()
}

fn read(file: &Place) -> Vec<u8> {
    let mut bytes = Vec::new();
    file.open(&file.stat().unwrap().unwrap()).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

fn names_in(folder: &Place) -> Vec<String> {
    folder.list().unwrap().into_iter().map(|entry| entry.name).collect()
}
