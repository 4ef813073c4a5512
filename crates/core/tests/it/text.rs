//! Text against text columns.

use bulkwire_core::{Adjustments, Charset, Fault, Length, Leniency, Limits, Type, Value};

use crate::one_value::Target;

const LATIN9: Type = Type::Text { length: Length::Chars(4), padded: false, charset: Charset::Latin9 };

#[test]
fn text_is_never_altered() {
    Target::new(Type::TEXT).keeps(&["", " a ", "NULL", "\\N", "a\0b", "\r\n", "\u{feff}e\u{301}𝄞"]);
}

#[test]
fn length_is_counted_in_the_column_s_unit() {
    let (bytes, chars) = (Target::new(Type::varchar(Length::Bytes(4))), Target::new(Type::varchar(Length::Chars(4))));
    assert_eq!(
        bytes.keeps(&["abcd", "éé"]).read("ééé").unwrap_err(),
        Fault::TooLong { found: 6, max: 4, unit: "bytes" }
    );
    let fault = chars.keeps(&["éé𝄞é"]).read("ééééé").unwrap_err();
    assert_eq!(fault, Fault::TooLong { found: 5, max: 4, unit: "characters" });
    bytes.refuses("TooLong", &["abcde", "abcd "]);
}

#[test]
fn spaces_past_a_padded_column_are_padding() {
    Target::new(Type::Text { length: Length::Bytes(2), padded: true, charset: Charset::Utf8 })
        .reads(&[("ab   ", "ab")])
        .refuses("TooLong", &["ab c", "aé "]);
}

#[test]
fn bytes_that_are_not_utf8_are_located() {
    for (text, offset) in [(&b"\xe9"[..], 1), (b"ab\xc3", 3), (b"\xc3\xa9\xed\xa0\x80", 3), (b"\xc0\x80", 1)] {
        assert_eq!(Target::new(Type::TEXT).read(text).unwrap_err(), Fault::NotUtf8 { offset });
    }
}

#[test]
fn nul_is_refused_or_dropped_where_it_cannot_be_stored() {
    let target = Target::new(Type::TEXT).limits(Limits { nul_in_text: false, ..Limits::NONE });
    assert_eq!(target.read("a\0b").unwrap_err(), Fault::NulCharacter { offset: 2 });
    target
        .leniency(Leniency { drop_nul: true, ..Leniency::default() })
        .changes(Adjustments { nul_dropped: 1, ..Adjustments::default() }, &[("\0a\0", "a"), ("\0", "")]);
}

#[test]
fn trimming_and_truncating_are_counted() {
    let lenient = Leniency { trim: true, truncate_strings: true, ..Leniency::default() };
    let none = Adjustments::default();
    Target::new(Type::varchar(Length::Bytes(3)))
        .leniency(lenient)
        .keeps(&["a b"])
        .changes(Adjustments { trimmed: 1, ..none }, &[("  abc\t", "abc"), (" ", "")])
        .changes(Adjustments { truncated: 1, ..none }, &[("abcd", "abc"), ("éé", "é"), ("𝄞", "")])
        .changes(Adjustments { trimmed: 1, truncated: 1, ..none }, &[(" abcd", "abc")]);
    Target::new(Type::varchar(Length::Chars(2)))
        .leniency(lenient)
        .changes(Adjustments { truncated: 1, ..none }, &[("ééé", "éé")]);
}

#[test]
fn latin9_is_not_latin1() {
    let target = Target::new(LATIN9);
    assert_eq!(target.read("€œéa").unwrap().printed, b"\xa4\xbd\xe9a");
    assert_eq!(target.read("aЖ").unwrap_err(), Fault::NotLatin9('Ж'));
    assert_eq!(target.read("¤").unwrap_err(), Fault::NotLatin9('¤'));
    target.refuses("TooLong", &["€€€€€"]);
    assert_eq!(Target::new(Type::TEXT).outcome(Value::Text(b"\xa4\xbd"), &LATIN9), "€œ");
    // These two bytes are also UTF-8.
    assert_eq!(Target::new(Type::TEXT).outcome(Value::Text(b"\xc3\xa9"), &LATIN9), "Ã©");
}

#[test]
fn every_latin9_byte_survives_a_trip_through_utf8() {
    for byte in 0..=u8::MAX {
        let utf8 = Target::new(Type::TEXT).convert(Value::Text(&[byte]), &LATIN9).unwrap().printed;
        assert_eq!(Target::new(LATIN9).read(utf8).unwrap().printed, [byte]);
    }
}
