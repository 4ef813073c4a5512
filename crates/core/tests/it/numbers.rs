//! Numbers, booleans, UUIDs and bytes.

use bulkwire_core::{Fault, Leniency, Limits, Rules, Spelling, Type, Value};
use proptest::prelude::*;

use crate::laws::exactly;
use crate::laws::values::holds_for;
use crate::one_value::Target;
use crate::properties::seeded;

fn decimal(precision: u16, scale: u16) -> Target {
    Target::new(Type::Decimal { precision, scale })
}

fn marks(decimal_comma: bool, thousands: Option<char>) -> Spelling {
    Spelling { decimal_comma, thousands, ..Spelling::default() }
}

#[test]
fn integers_are_read_in_any_exact_spelling() {
    Target::new(Type::BIGINT)
        .keeps(&["0", "-1", "12345678", "123456789", "9223372036854775807", "-9223372036854775808"])
        .reads(&[("+7", "7"), (" 7\t", "7"), ("007", "7"), ("-0", "0"), ("12.0", "12"), ("12.", "12")])
        .reads(&[("1e3", "1000"), ("1.5E+1", "15"), ("1200e-2", "12"), ("0e999999999999", "0"), ("1e0000000001", "10")])
        .rounds(&[("1.4", "1"), ("1.5", "2"), ("-2.5", "-3"), ("0.4", "0"), ("-0.4", "0"), ("1e-99999999999999", "0")])
        .refuses(
            "OutOfRange",
            &["9223372036854775808", "-9223372036854775809", "18446744073709551617", "1e999999999999"],
        )
        .refuses("NumberMarks", &["1,234", "1 234", "1'234", "1.234.567", "1,5"])
        .refuses("Invalid", &["", " ", "-", ".", "e5", "1e", "n/a", "0x10", "1_000", "--1", "1-", "NaN", "１", "1\0"]);
}

#[test]
fn integers_keep_to_their_width_and_the_database_s_limit() {
    for (bits, max) in [(8, 127_i64), (16, 32_767), (32, 2_147_483_647)] {
        let [low, high, under, over] = [-max - 1, max, -max - 2, max + 1].map(|number| number.to_string());
        Target::new(Type::Integer { bits }).keeps(&[&low, &high]).refuses("OutOfRange", &[&under, &over]);
    }
    Target::new(Type::BIGINT)
        .limits(Limits { min_integer: -i64::MAX, ..Limits::NONE })
        .keeps(&["-9223372036854775807"])
        .refuses("OutOfRange", &["-9223372036854775808"]);
}

#[test]
fn decimals_take_their_column_s_scale() {
    decimal(5, 2)
        .keeps(&["0.00", "999.99", "-999.99", "-0.01", "NaN"])
        .reads(&[
            ("1", "1.00"),
            ("1.5", "1.50"),
            (".5", "0.50"),
            ("0001.2300", "1.23"),
            ("-0.0", "0.00"),
            ("1e-2", "0.01"),
        ])
        .rounds(&[("1.005", "1.01"), ("-1.005", "-1.01"), ("9.999", "10.00"), ("0.005", "0.01"), ("0.0005", "0.00")])
        .refuses("OutOfRange", &["1000", "-1000.00", "1e3", "Infinity"]);
    decimal(2, 2).keeps(&["0.99"]).refuses("OutOfRange", &["1"]);
    decimal(5, 2).leniency(Leniency { round: true, ..Leniency::default() }).refuses("OutOfRange", &["999.995"]);
    decimal(5, 2).limits(Limits { decimal_nan: false, ..Limits::NONE }).refuses("OutOfRange", &["NaN"]);
}

#[test]
fn long_decimals_keep_every_digit() {
    let nines = |whole: usize, decimals: usize| format!("-{}.{}", "9".repeat(whole), "9".repeat(decimals));
    for (precision, scale) in [(38, 19), (38, 1), (38, 37), (39, 2), (1000, 500)] {
        let (whole, decimals) = (usize::from(precision - scale), usize::from(scale));
        decimal(precision, scale)
            .keeps(&[&nines(whole, decimals)])
            .refuses("OutOfRange", &[&nines(whole + 1, decimals)])
            .refuses("TooPrecise", &[&nines(whole, decimals + 1)]);
    }
    Target::new(Type::AnyDecimal)
        .keeps(&["1.500", "0", &nines(300, 300), "NaN", "Infinity", "-Infinity"])
        .reads(&[("1.5e3", "1500"), ("1.50e-3", "0.00150")])
        .keeps(&[&nines(131_072, 16_383)])
        .refuses("OutOfRange", &[&nines(131_073, 1)])
        .refuses("TooPrecise", &[&nines(1, 16_384)]);
}

#[test]
fn an_exponent_cannot_blow_a_short_value_up() {
    Target::new(Type::AnyDecimal)
        .reads(&[("1e1000", &format!("1{}", "0".repeat(1000))), ("1e-1000", &format!("0.{}1", "0".repeat(999)))])
        .refuses("OutOfRange", &["1e131071", "0e-16383"]);
}

#[test]
fn marks_in_numbers_are_read_only_as_named() {
    decimal(12, 3)
        .spelling(marks(false, Some(',')))
        .reads(&[("1,234.5", "1234.500"), ("-12,34,567", "-1234567.000"), ("1234", "1234.000")])
        .refuses("NumberMarks", &["1,5", "1,23", "1,2345", ",123", "0,125", "1234,567", "1.234,5"]);
    decimal(12, 3)
        .spelling(marks(true, Some('.')))
        .reads(&[("1.234,5", "1234.500"), ("1.234", "1234.000"), ("1,53e2", "153.000")])
        .refuses("NumberMarks", &["1.5", "0.125"]);
    decimal(12, 3).spelling(marks(true, None)).reads(&[("1,234", "1.234")]).refuses("NumberMarks", &["1.234"]);
    decimal(12, 3).spelling(marks(false, Some('.'))).reads(&[("1.234", "1234.000")]);
    Target::new(Type::Float64).spelling(marks(true, Some('\u{a0}'))).reads(&[("1\u{a0}234,5", "1234.5")]);
}

#[test]
fn floats_refuse_digits_that_they_could_not_give_back() {
    Target::new(Type::Float64)
        .keeps(&["0.1", "-0.0", "0.30000000000000004", "5e-324", "NaN", "Infinity", "-Infinity"])
        .reads(&[("1", "1.0"), (".5", "0.5"), ("-inf", "-Infinity"), ("nan", "NaN"), ("0.10000000000000001", "0.1")])
        .rounds(&[
            ("9007199254740993", "9007199254740992.0"),
            ("1e-400", "0.0"),
            ("0.12345678901234567890", "0.12345678901234568"),
        ])
        .refuses("OutOfRange", &["1e309", "-1e999999999999"])
        .refuses("Invalid", &["1f", "0x1p3", "1e", "infinite"]);
    Target::new(Type::Float32)
        .keeps(&["0.1", "16777216.0"])
        .rounds(&[("16777217", "16777216.0"), ("3.141592653", "3.1415927")])
        .refuses("OutOfRange", &["1e39"]);
    Target::new(Type::Float64)
        .limits(Limits { float_nan: false, ..Limits::NONE })
        .keeps(&["Infinity"])
        .refuses("OutOfRange", &["NaN"]);
}

#[test]
fn booleans_have_the_usual_spellings() {
    Target::new(Type::Boolean)
        .reads(&["true", "T", "Yes", "y", "ON", "1", " t "].map(|text| (text, "true")))
        .reads(&["false", "F", "No", "n", "OFF", "0"].map(|text| (text, "false")))
        .refuses("Invalid", &["", "2", "-1", "tr", "maybe"]);
}

#[test]
fn uuids_have_32_digits() {
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    Target::new(Type::Uuid)
        .reads(&[(&uuid.to_uppercase(), uuid), (&uuid.replace('-', ""), uuid), (&format!("{{{uuid}}}"), uuid)])
        .refuses("Invalid", &[&uuid[1..], &uuid.replace('e', "g"), &uuid.replace('-', "_"), &format!("{{{uuid}")]);
    let value = Value::Uuid(0x123e4567_e89b_12d3_a456_426614174000);
    assert_eq!(Target::new(Type::Uuid).read(uuid).unwrap().value, exactly(value));
}

#[test]
fn bytes_are_hex_after_a_prefix() {
    let target = Target::new(Type::Binary { max_bytes: Some(2), padded: false });
    target.keeps(&["\\x", "\\x00ff"]).reads(&[("0XAB", "\\xab")]).refuses("Invalid", &["1234", "\\x1", "\\xgg"]);
    assert_eq!(target.read("\\x010203").unwrap_err(), Fault::TooLong { found: 3, max: 2, unit: "bytes" });
}

#[test]
fn a_fault_shows_only_the_start_of_a_long_value() {
    let message = Target::new(Type::BIGINT).read("x".repeat(10_000)).unwrap_err().to_string();
    assert_eq!(message, format!("\"{}...\" is not a valid BIGINT", "x".repeat(60)));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn integers_agree_with_the_standard_library(text in "-?[0-9]{1,21}") {
        let found = Target::new(Type::BIGINT).read(&text).ok().map(|checked| checked.value);
        prop_assert_eq!(found, text.parse().ok().map(|number| exactly(Value::Integer(number))));
    }

    #[test]
    fn decimals_are_their_digits(whole in "-?[0-9]{1,19}", decimals in "[0-9]{1,19}") {
        let unscaled = format!("{whole}{decimals:0<19}").parse().unwrap();
        let found = decimal(38, 19).read(format!("{whole}.{decimals}")).unwrap();
        prop_assert_eq!(found.value, exactly(Value::Decimal { unscaled, scale: 19 }));
    }

    #[test]
    fn rounded_floats_agree_with_the_standard_library(text in "-?[0-9]{1,18}(\\.[0-9]{1,9})?(e-?[0-9]{1,2})?") {
        let found = Target::new(Type::Float64).leniency(Leniency { round: true, ..Leniency::default() }).read(&text);
        prop_assert_eq!(found.unwrap().value, exactly(Value::Float64(text.parse().unwrap())));
        holds_for(text.as_bytes(), &Type::Float32, &Rules::default());
    }
}
