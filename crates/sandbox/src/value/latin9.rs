//! ISO 8859-15, in which a character is one byte.

use encoding_rs::ISO_8859_15;

pub(crate) fn decode(bytes: &[u8]) -> String {
    ISO_8859_15.decode_without_bom_handling(bytes).0.into_owned()
}

/// Gives nothing if Latin-9 lacks one of the characters.
pub(crate) fn encode(utf8: &[u8]) -> Option<Vec<u8>> {
    let (bytes, _, lacks_any) = ISO_8859_15.encode(str::from_utf8(utf8).ok()?);
    (!lacks_any).then(|| bytes.into_owned())
}
