//! Typed values against other types, and whole batches against a table.

use bulkwire_core::csv::{CsvDecoder, Dialect, Layout};
use bulkwire_core::{
    Adjustments, Batch, Binding, Checker, Column, Cursor, Decode, Encode, Fault, INFINITY, Length, Leniency, Limits,
    Rules, Spelling, TextDialect, TextEncoder, Type, Value,
};

use crate::one_value::Target;

const DATE_AND_TIME: Type = Type::Timestamp { digits: 6 };
const INSTANT: Type = Type::TimestampTz { digits: 6 };

const fn decimal(precision: u16, scale: u16) -> Type {
    Type::Decimal { precision, scale }
}

#[test]
fn a_typed_value_is_converted_exactly_or_refused() {
    let cents = |unscaled| (Value::Decimal { unscaled, scale: 2 }, decimal(9, 2));
    let integer = |number| (Value::Integer(number), Type::BIGINT);
    let float = |number| (Value::Float64(number), Type::Float64);
    let cases = [
        (integer(32_767), Type::Integer { bits: 16 }, "32767"),
        (integer(32_768), Type::Integer { bits: 16 }, "OutOfRange"),
        (integer(-5), decimal(5, 2), "-5.00"),
        (integer(1), Type::Boolean, "true"),
        (integer(9_007_199_254_740_993), Type::Float64, "TooPrecise"),
        (integer(12_345), Type::varchar(Length::Bytes(4)), "TooLong"),
        (cents(1200), Type::BIGINT, "12"),
        (cents(1250), Type::BIGINT, "TooPrecise"),
        (cents(1250), decimal(3, 1), "12.5"),
        (cents(1250), decimal(3, 2), "OutOfRange"),
        (cents(-1), decimal(50, 4), "-0.0100"),
        (cents(10), Type::Float64, "0.1"),
        ((Value::WideDecimal(b"1.500"), Type::AnyDecimal), decimal(2, 1), "1.5"),
        ((Value::WideDecimal(b"NaN"), decimal(9, 2)), Type::Float64, "NaN"),
        (float(0.1), decimal(5, 2), "0.10"),
        (float(0.1 + 0.2), decimal(5, 2), "TooPrecise"),
        (float(0.1 + 0.2), Type::Float32, "TooPrecise"),
        (float(2_f64.powi(60)), Type::BIGINT, "1152921504606846976"),
        (float(2_f64.powi(63)), Type::BIGINT, "OutOfRange"),
        (float(f64::NAN), Type::BIGINT, "Invalid"),
        ((Value::Float32(123_456_792.0), Type::Float32), Type::BIGINT, "123456792"),
        ((Value::Float32(0.1), Type::Float32), Type::Float64, "0.1"),
        ((Value::Date(-1), Type::Date), DATE_AND_TIME, "1999-12-31 00:00:00"),
        ((Value::Date(INFINITY), Type::Date), DATE_AND_TIME, "infinity"),
        ((Value::Timestamp(1), DATE_AND_TIME), Type::Date, "TooPrecise"),
        ((Value::Timestamp(-1), DATE_AND_TIME), Type::Timestamp { digits: 3 }, "TooPrecise"),
        ((Value::Timestamp(0), DATE_AND_TIME), INSTANT, "MissingZone"),
        ((Value::TimestampTz(0), INSTANT), DATE_AND_TIME, "2000-01-01 00:00:00"),
        ((Value::Time(1000), Type::Time { digits: 6 }), Type::Time { digits: 2 }, "TooPrecise"),
        ((Value::Binary(b"\0\xff"), Type::Binary { max_bytes: None, padded: false }), Type::TEXT, "\\x00ff"),
        ((Value::Boolean(true), Type::Boolean), Type::Date, "Invalid"),
    ];
    for ((value, from), to, expected) in cases {
        assert_eq!(Target::new(to.clone()).outcome(value, &from), expected, "{value:?} as {to}");
    }
}

#[test]
fn a_file_s_spelling_does_not_apply_to_typed_values() {
    let spelling = Spelling { decimal_comma: true, thousands: Some('.'), ..Spelling::default() };
    let value = Value::Decimal { unscaled: 1234, scale: 3 };
    assert_eq!(Target::new(decimal(9, 4)).spelling(spelling).outcome(value, &decimal(9, 3)), "1.2340");
}

fn bind(source: usize, ty: Type) -> Binding {
    Binding { source, column: Column::new("c", ty), date_format: None }
}

/// The rows that pass, as a database would be sent them.
fn pass(checker: &mut Checker, batch: &mut Batch, text: &[u8]) -> String {
    CsvDecoder::new(Dialect::default(), Layout::new(2)).decode(&mut Cursor::new(text, 1), batch).unwrap();
    let mut out = Vec::new();
    TextEncoder::new(TextDialect { keep_spelling: true, ..TextDialect::csv() }).encode(&checker.check(batch), &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn a_row_is_rejected_once_for_its_first_fault_and_in_source_order() {
    let mut required = bind(1, Type::TEXT);
    required.column.nullable = false;
    let mut checker = Checker::with_rules(vec![bind(0, Type::BIGINT), required], Limits::NONE, Rules::default());
    let mut batch = Batch::default();
    assert_eq!(pass(&mut checker, &mut batch, b"1,\n2\nx,\n\n,\"\"\n"), ",\"\"\n");
    let rejects: Vec<_> =
        batch.rejects().iter().map(|reject| (reject.line, reject.column, batch.raw(reject))).collect();
    assert_eq!(rejects, [(1, Some(1), &b"1,\n"[..]), (2, None, b"2\n"), (3, Some(0), b"x,\n")]);
    assert_eq!((&batch.rejects()[0].fault, batch.kept(), batch.skipped()), (&Fault::Null, 1, 1));

    assert_eq!(pass(&mut checker, &mut batch, b"1,a\n"), "1,a\n");
    assert!(batch.rejects().is_empty());
}

#[test]
fn changes_count_only_in_rows_that_are_kept() {
    let rules = Rules { leniency: Leniency { round: true, ..Leniency::default() }, ..Rules::default() };
    let mut checker = Checker::with_rules(vec![bind(0, Type::BIGINT), bind(1, Type::BIGINT)], Limits::NONE, rules);
    let mut batch = Batch::default();
    assert_eq!(pass(&mut checker, &mut batch, b"1.5,2.5\n1.5,x\n1,2\n"), "2,3\n1,2\n");
    assert_eq!(batch.adjustments(), Adjustments { rounded: 2, ..Adjustments::default() });
}

#[test]
fn blank_is_null_only_outside_text_columns() {
    let rules = Rules { blank_is_null: true, ..Rules::default() };
    let mut checker = Checker::with_rules(vec![bind(1, Type::Date), bind(0, Type::TEXT)], Limits::NONE, rules);
    assert_eq!(pass(&mut checker, &mut Batch::default(), b"\"\",\"\"\n , \n"), ",\"\"\n, \n");
}

#[test]
fn a_column_s_date_format_outranks_the_file_s() {
    let spelling = Spelling { date_format: Some("DD/MM/YYYY".parse().unwrap()), ..Spelling::default() };
    let american = Binding { date_format: Some("MM/DD/YYYY".parse().unwrap()), ..bind(1, Type::Date) };
    let rules = Rules { spelling, ..Rules::default() };
    let mut checker = Checker::with_rules(vec![bind(0, Type::Date), american], Limits::NONE, rules);
    assert_eq!(pass(&mut checker, &mut Batch::default(), b"03/04/2024,03/04/2024\n"), "2024-04-03,2024-03-04\n");
}

#[test]
fn only_plain_spellings_are_sent_as_they_came() {
    let bindings = vec![bind(0, decimal(5, 2)), bind(1, INSTANT)];
    let mut checker = Checker::with_rules(bindings, Limits::NONE, Rules::default());
    let mut sent = |text: &[u8]| pass(&mut checker, &mut Batch::default(), text);
    assert_eq!(sent(b"1.5,2024-01-31 12:00:00+01\n"), "1.5,2024-01-31 12:00:00+01\n");
    assert_eq!(sent(b"15e-1,2024-01-31T12:00:00Z\n"), "1.50,2024-01-31 12:00:00+00:00\n");
}

#[test]
fn halves_of_a_character_in_neighbouring_values_are_not_utf8() {
    let mut batch = Batch::default();
    batch.reset([&Type::TEXT]);
    batch.push_row(1, &[Value::Text(b"\xc3")]);
    batch.push_row(2, &[Value::Text(b"\xa9")]);
    assert_eq!(Checker::new(&[Column::new("c", Type::TEXT)], Limits::NONE).check(&mut batch).kept().count(), 0);
}
