//! Making a server's text safe to print.

/// Decodes a server's text for display: invalid UTF-8 is replaced, and characters that could drive a terminal or
/// reorder a line are shown as escapes. Tabs and line feeds stay.
///
/// ```
/// assert_eq!(bulkwire_transport::sanitize(b"no\x1b[2J\r\n\xff"), "no\\u{1b}[2J\\r\n\u{fffd}");
/// ```
pub fn sanitize(text: &[u8]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in String::from_utf8_lossy(text).chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !matches!(character, '\t' | '\n')) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}
