//! Files that Spark wrote.

use std::io::Read;
use std::path::PathBuf;

use bulkwire_staging::format::sequence::Encoder;

fn vector(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("BULKWIRE_VECTORS").expect("BULKWIRE_VECTORS is set")).join("hadoop").join(name)
}

/// Spark's file, and ours for the same rows and marker.
fn theirs_and_ours(name: &str, level: Option<u32>) -> (Vec<u8>, Vec<u8>) {
    let rows = [
        "1|alpha|12.50|2024-02-29|2024-02-29 13:45:01.123456|true",
        "2||-0.01|1970-01-01|1970-01-01 00:00:00|false",
        r"3|\N|\N|\N|\N|\N",
        "4|Zoë 東京\nline two|99999999.99|9999-12-31|2001-09-09 01:46:40.5|true",
        &format!("5|{}|0.00|2000-01-01|2000-01-01 00:00:00|false", "x".repeat(300)),
    ]
    .map(|row| row.replace('|', "\x01"));
    let theirs = std::fs::read(vector(name)).unwrap();
    let header_bytes = Encoder::new([0; 16], level).header().len();
    let mut encoder = Encoder::new(*theirs[..header_bytes].last_chunk().unwrap(), level);
    let mut ours = encoder.header();
    encoder.encode_values(rows.iter().map(String::as_bytes), &mut ours);
    (theirs, ours)
}

#[test]
#[ignore = "reads outside test data"]
fn records_are_the_bytes_that_spark_writes() {
    let (theirs, ours) = theirs_and_ours("hive-none.seq", None);
    assert_eq!(ours, theirs);
}

#[test]
#[ignore = "reads outside test data"]
fn a_block_unzips_to_the_bytes_that_spark_writes() {
    // The header, a sync and the count, and then four buffers that are each under 256 bytes.
    let unzip = |file: Vec<u8>| {
        let (start, mut rest) = file.split_at(130 + 20 + 1);
        let mut parts = vec![start.to_vec()];
        while let [0x8f, len, after @ ..] | [len, after @ ..] = rest {
            let (zipped, mut part) = (&after[..usize::from(*len)], Vec::new());
            flate2::read::ZlibDecoder::new(zipped).read_to_end(&mut part).unwrap();
            parts.push(part);
            rest = &after[zipped.len()..];
        }
        parts
    };
    let (theirs, ours) = theirs_and_ours("hive-block.seq", Some(6));
    let ours = unzip(ours);
    assert_eq!((ours.len(), ours), (5, unzip(theirs)));
}

#[cfg(feature = "parquet")]
#[test]
#[ignore = "reads outside test data"]
fn sparks_sample_is_read() {
    let expected = format!(
        "1,alpha,12.50,2024-02-29,2024-02-29 13:45:01.123456+00:00,true\n\
         2,\"\",-0.01,1970-01-01,1970-01-01 00:00:00+00:00,false\n\
         3,,,,,\n\
         4,\"Zoë 東京\nline two\",99999999.99,9999-12-31,2001-09-09 01:46:40.5+00:00,true\n\
         5,{},0.00,2000-01-01,2000-01-01 00:00:00+00:00,false\n",
        "x".repeat(300)
    );
    assert_eq!(String::from_utf8(super::parquet::read(&vector("spark-snappy.parquet")).unwrap()).unwrap(), expected);
}
