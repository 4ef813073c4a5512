//! Compression and encodings, undone.

use std::io::Write;

use bulkwire_staging::Error;

use crate::text_of;

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn is_refused(bytes: &[u8], encoding: Option<&str>, reason: &str) {
    let message = text_of(bytes, encoding).unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

/// Every member is read, and any cut after the magic number or inside a later member is noticed.
fn reads_members(compress: impl Fn(&[u8]) -> Vec<u8>) {
    let (first, second) = (compress(b"a,b\nc"), compress(b",d\n"));
    assert_eq!(text_of(&[&first[..], &compress(b""), &second].concat(), None).unwrap(), b"a,b\nc,d\n");
    let both = [&first[..], &second].concat();
    for end in (4..both.len()).filter(|end| *end != first.len()) {
        is_refused(&both[..end], None, "cut off or damaged");
    }
    is_refused(&[&both[..], b"e,f\n"].concat(), None, "cut off or damaged");
}

#[test]
fn gzip_is_read_whole_or_refused() {
    reads_members(gzip);
    let mut damaged = gzip(b"a,b\n");
    let checksum_at = damaged.len() - 8;
    damaged[checksum_at] ^= 1;
    is_refused(&damaged, None, "cut off or damaged");
}

#[cfg(feature = "zstd")]
#[test]
fn zstd_is_read_whole_or_refused() {
    let zstd = |text: &[u8]| zstd::encode_all(text, 1).unwrap();
    reads_members(zstd);
    let skippable_frame = b"\x50\x2a\x4d\x18\x04\0\0\0abcd";
    assert_eq!(text_of(&[&skippable_frame[..], &zstd(b"a\n")].concat(), None).unwrap(), b"a\n");
}

#[test]
fn a_byte_order_mark_names_the_encoding() {
    let text = "é,𝄞\n".repeat(20_000);
    let marked = format!("\u{feff}{text}");
    let files: [Vec<u8>; 5] = [
        marked.bytes().collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        marked.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
    ];
    for file in &files {
        assert!(text_of(file, Some("latin1")).unwrap() == text.as_bytes(), "{:?}", &file[..4]);
    }
    assert!(text_of(&gzip(&files[1]), None).unwrap() == text.as_bytes());
}

#[test]
fn a_named_encoding_is_decoded_strictly() {
    assert_eq!(text_of(b"\xa4\xbd", Some("iso-8859-15")).unwrap(), "€œ".as_bytes());
    assert_eq!(text_of(b"\x83\x5c,a", Some("shift_jis")).unwrap(), "ソ,a".as_bytes());
    is_refused(b"a\x83", Some("shift_jis"), "is not Shift_JIS");
    is_refused(b"\xff\xfea\0b", None, "is not UTF-16LE");
    is_refused(b"\xfe\xff\xd8\0\0a", None, "is not UTF-16BE");
    is_refused(b"\xff\xfe\0\0a\0\0\0b\0", None, "byte 8 is not UTF-32");
    is_refused(b"\0\0\xfe\xff\0\x11\0\0", None, "byte 4 is not UTF-32");
}

#[test]
fn other_bytes_pass_as_they_are() {
    for bytes in [&b""[..], b"\x1f", b"PK,a\n", b"BZh9,a\n", b"a\xe9\n", b"a\xef\xbb\xbf"] {
        assert_eq!(text_of(bytes, None).unwrap(), bytes);
    }
}

#[test]
fn binary_formats_are_named() {
    for bytes in [&b"PK\x03\x04abcd"[..], b"PAR1\x15\x04", b"%PDF-1.7", b"BZh91AY&SY", &gzip(&gzip(b"a"))] {
        assert!(matches!(text_of(bytes, None), Err(Error::NotText { .. })), "{}", bytes.escape_ascii());
    }
}
