//! The bytes that each quoting writes.

use bulkwire_core::print::{BinaryStyle, Style};
use bulkwire_core::{Batch, Encode, Quoting, TextDialect, TextEncoder, Type, Value};

fn dialect(quoting: Quoting, null: &str) -> TextDialect {
    TextDialect { delimiter: b'|', null: null.into(), quoting, ..TextDialect::csv() }
}

fn encoded(dialect: TextDialect, ty: &Type, values: &[Value<'_>]) -> String {
    let (mut batch, mut out) = (Batch::default(), Vec::new());
    batch.reset(values.iter().map(|_| ty));
    batch.push_row(7, values);
    TextEncoder::new(dialect).encode(&batch.rows(), &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn null_the_empty_string_and_the_marker_s_text_stay_apart() {
    let (quote, escape) = (b'"', b'\\');
    let cases = [
        (Quoting::Csv { quote, escape: None }, "", r#"|""|null|\N"#),
        (Quoting::Csv { quote, escape: None }, "NULL", r#"NULL|""|"null"|\N"#),
        (Quoting::Csv { quote, escape: Some(escape) }, "\\N", r#"\N|""|null|"\\N""#),
        (Quoting::Enclosed { quote, escape }, "NULL", r#"NULL|""|"\null"|"\\N""#),
        (Quoting::Escaped { escape, line_breaks_as_letters: false }, "NULL", r"NULL||\null|\\N"),
        (Quoting::Escaped { escape, line_breaks_as_letters: true }, "\\N", r"\N||null|\\N"),
    ];
    let values = [Value::Null, Value::Text(b""), Value::Text(b"null"), Value::Text(b"\\N")];
    for (quoting, null, expected) in cases {
        assert_eq!(encoded(dialect(quoting, null), &Type::TEXT, &values), format!("{expected}\n"));
    }
}

#[test]
fn syntax_inside_text_is_protected() {
    let (quote, escape) = (b'"', b'\\');
    let cases = [
        (Quoting::Csv { quote, escape: None }, "\"a|\"\"\\\r\n\"\n"),
        (Quoting::Csv { quote, escape: Some(escape) }, "\"a|\\\"\\\\\r\n\"\n"),
        (Quoting::Enclosed { quote, escape }, "\"a\\|\\\"\\\\\r\\\n\"\n"),
        (Quoting::Escaped { escape, line_breaks_as_letters: false }, "a\\|\"\\\\\\\r\\\n\n"),
        (Quoting::Escaped { escape, line_breaks_as_letters: true }, "a\\|\"\\\\\\r\\n\n"),
    ];
    for (quoting, expected) in cases {
        assert_eq!(encoded(dialect(quoting, "\\N"), &Type::TEXT, &[Value::Text(b"a|\"\\\r\n")]), expected);
    }
}

#[test]
fn other_values_are_quoted_only_where_they_clash() {
    let clashing = TextDialect { delimiter: b'-', null: b"0".to_vec(), ..TextDialect::csv() };
    let values = [Value::Integer(1), Value::Integer(-1), Value::Integer(0), Value::Null];
    assert_eq!(encoded(clashing, &Type::BIGINT, &values), "1-\"-1\"-\"0\"-0\n");

    let bare_hex = TextDialect { style: Style { binaries: BinaryStyle::Hex(""), ..Style::ISO }, ..TextDialect::csv() };
    let binary = Type::Binary { max_bytes: None, padded: false };
    assert_eq!(encoded(bare_hex, &binary, &[Value::Binary(b""), Value::Null, Value::Binary(b"a")]), "\"\",,61\n");
}

#[test]
fn a_row_can_be_kept_from_being_an_empty_line() {
    let row = |dialect| encoded(dialect, &Type::TEXT, &[Value::Null]);
    assert_eq!(row(TextDialect::csv()), "\n");
    assert_eq!(row(TextDialect { mark_empty_rows: true, ..TextDialect::csv() }), ",\n");
    assert_eq!(row(TextDialect { line_numbers: true, ..TextDialect::csv() }), "7,\n");
}

#[test]
fn a_header_is_quoted_like_any_text() {
    let mut out = Vec::new();
    TextEncoder::new(TextDialect::csv()).encode_fields([Some(&b"id"[..]), Some(b"a,b"), Some(b""), None], &mut out);
    assert_eq!(out, b"id,\"a,b\",\"\",\n");
}
