//! The NATIVE encoder and the result decoder, against plain ones that share no code with them.

use bulkwire_core::{Batch, Column, Cursor, Decode, INFINITY, Interval, NEGATIVE_INFINITY, TimeTz, Value};
use bulkwire_transport::message::Frame;
use bulkwire_vertica::protocol::{Field, LoadBalance, Message};
use bulkwire_vertica::{Reject, RejectReader, RowDecoder, sql};
use num_bigint::{BigInt, Sign};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::mock::{data_row, row_description};
use crate::{native, plan};

const DAY: i64 = 86_400_000_000;

const fn numeric(precision: i32, scale: i32) -> i32 {
    (precision << 16 | scale) + 4
}

/// A type's name, number and modifier.
type WireType = (&'static str, u32, i32);

const TYPES: [WireType; 24] = [
    ("BOOLEAN", 5, -1),
    ("INTEGER", 6, 8),
    ("FLOAT", 7, -1),
    ("CHAR(5)", 8, 9),
    ("VARCHAR(9)", 9, 13),
    ("LONG VARCHAR(70000)", 115, 70_004),
    ("BINARY(5)", 117, 9),
    ("VARBINARY(9)", 17, 13),
    ("LONG VARBINARY(70000)", 116, 70_004),
    ("DATE", 10, -1),
    ("TIME", 11, -1),
    ("TIMETZ", 15, 6),
    ("TIMESTAMP", 12, 6),
    ("TIMESTAMPTZ", 13, -1),
    ("INTERVAL", 14, -1),
    ("INTERVAL HOUR TO SECOND", 14, 1 << 26 | 1 << 27 | 1 << 28 | 6),
    ("INTERVAL YEAR TO MONTH", 114, 1 << 17 | 1 << 18),
    ("UUID", 20, -1),
    ("NUMERIC(18,2)", 16, numeric(18, 2)),
    ("NUMERIC(19,0)", 16, numeric(19, 0)),
    ("NUMERIC(38,38)", 16, numeric(38, 38)),
    ("NUMERIC(39,0)", 16, numeric(39, 0)),
    ("NUMERIC(57,20)", 16, numeric(57, 20)),
    ("NUMERIC(1024,300)", 16, numeric(1024, 300)),
];

/// A value that owns its bytes.
#[derive(Debug, Clone, PartialEq)]
enum Cell {
    Fixed(Value<'static>),
    Float(u64),
    Text(Vec<u8>),
    Binary(Vec<u8>),
    /// The unscaled value, and its text.
    Wide(BigInt, String),
}

impl Cell {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Fixed(value) => *value,
            Self::Float(bits) => Value::Float64(f64::from_bits(*bits)),
            Self::Text(text) => Value::Text(text),
            Self::Binary(bytes) => Value::Binary(bytes),
            Self::Wide(_, text) => Value::WideDecimal(text.as_bytes()),
        }
    }

    fn decimal(unscaled: BigInt, modifier: i32) -> Self {
        let (precision, scale) = (modifier >> 16, (modifier - 4) as u16);
        if precision <= 38 {
            return Self::Fixed(Value::Decimal { unscaled: unscaled.try_into().unwrap(), scale });
        }
        let mut text = format!("{:0>1$}", unscaled.magnitude().to_string(), usize::from(scale) + 1);
        if scale > 0 {
            text.insert(text.len() - usize::from(scale), '.');
        }
        let sign = if unscaled.sign() == Sign::Minus { "-" } else { "" };
        Self::Wide(unscaled, format!("{sign}{text}"))
    }
}

fn cell((_, oid, modifier): WireType) -> BoxedStrategy<Cell> {
    let integer = || prop_oneof![-i64::MAX..=i64::MAX, -2..2_i64, Just(INFINITY), Just(NEGATIVE_INFINITY)];
    let fixed = |values: BoxedStrategy<Value<'static>>| values.prop_map(Cell::Fixed).boxed();
    let bytes = |sizes| prop::collection::vec(any::<u8>(), sizes);
    let value = match oid {
        5 => fixed(any::<bool>().prop_map(Value::Boolean).boxed()),
        6 => fixed(integer().prop_map(Value::Integer).boxed()),
        7 => any::<u64>().prop_filter("not NaN", |bits| !f64::from_bits(*bits).is_nan()).prop_map(Cell::Float).boxed(),
        8 => bytes(5..6).prop_map(Cell::Text).boxed(),
        9 | 115 => bytes(0..10).prop_map(Cell::Text).boxed(),
        117 => bytes(5..6).prop_map(Cell::Binary).boxed(),
        17 | 116 => bytes(0..10).prop_map(Cell::Binary).boxed(),
        10 => fixed(sql::LIMITS.dates.prop_map(Value::Date).boxed()),
        11 => fixed((0..DAY).prop_map(Value::Time).boxed()),
        15 => {
            let time = |(micros, offset_seconds)| Value::TimeTz(TimeTz { micros, offset_seconds });
            fixed((0..DAY, -50_400..=50_400).prop_map(time).boxed())
        }
        12 => fixed(integer().prop_map(Value::Timestamp).boxed()),
        13 => fixed(integer().prop_map(Value::TimestampTz).boxed()),
        14 => fixed(integer().prop_map(|micros| Value::Interval(Interval::from_micros(0, micros))).boxed()),
        114 => fixed(any::<i32>().prop_map(|months| Value::Interval(Interval::from_micros(months, 0))).boxed()),
        20 => fixed(any::<u128>().prop_map(Value::Uuid).boxed()),
        _ => {
            let precision = (modifier >> 16) as usize;
            let any_digits = prop::collection::vec(0..10_u8, 1..=precision);
            let digits = prop_oneof![any_digits, Just(vec![9; precision]), Just(vec![0])];
            let sign = prop_oneof![Just(Sign::Plus), Just(Sign::Minus)];
            let decimal = move |(sign, digits): (_, Vec<u8>)| {
                Cell::decimal(BigInt::from_radix_be(sign, &digits, 10).unwrap(), modifier)
            };
            (sign, digits).prop_map(decimal).boxed()
        }
    };
    prop_oneof![1 => Just(Cell::Fixed(Value::Null)), 5 => value].boxed()
}

fn rows() -> impl Strategy<Value = Vec<Vec<Cell>>> {
    prop::collection::vec(TYPES.map(cell).to_vec(), 1..4)
}

fn fields(types: &[WireType]) -> Vec<Field> {
    let description = row_description(&types.iter().map(|&(_, oid, modifier)| (oid, modifier, 1)).collect::<Vec<_>>());
    match Message::parse(&Frame { tag: b'T', body: description[5..].to_vec().into() }).unwrap() {
        Message::RowDescription(fields) => fields,
        other => panic!("{other:?}"),
    }
}

/// What a server sends for a cell.
fn binary_result(cell: &Cell, (_, oid, modifier): WireType) -> Option<Vec<u8>> {
    let word = |number: i64| number.to_be_bytes().to_vec();
    let words = |number: &BigInt| {
        let bytes = number.to_signed_bytes_be();
        let sign = if number.sign() == Sign::Minus { 0xff } else { 0 };
        [vec![sign; ((modifier >> 16) as usize / 19 + 1) * 8 - bytes.len()], bytes].concat()
    };
    Some(match (cell, cell.value()) {
        (Cell::Wide(number, _), _) => words(number),
        (_, Value::Decimal { unscaled, .. }) => words(&unscaled.into()),
        (_, Value::Boolean(value)) => vec![value.into()],
        (_, Value::Float64(number)) => number.to_be_bytes().to_vec(),
        (_, Value::Text(bytes) | Value::Binary(bytes)) => bytes.to_vec(),
        (_, Value::Date(days)) => word(days + 2_451_545),
        (_, Value::Integer(n) | Value::Time(n) | Value::Timestamp(n) | Value::TimestampTz(n)) => word(n),
        (_, Value::TimeTz(TimeTz { micros, offset_seconds })) => {
            let offset = i64::from(offset_seconds);
            word((micros - offset * 1_000_000 + DAY) % DAY * (1 << 24) + 86_400 - offset)
        }
        (_, Value::Interval(span)) if oid == 114 => word(span.months.into()),
        (_, Value::Interval(span)) => word(i64::from(span.days) * DAY + span.micros),
        (_, Value::Uuid(uuid)) => uuid.to_be_bytes().to_vec(),
        _ => return None,
    })
}

fn take<'a>(input: &mut &'a [u8], count: usize) -> &'a [u8] {
    input.split_off(..count).unwrap()
}

fn take_length(input: &mut &[u8]) -> i32 {
    i32::from_le_bytes(take(input, 4).try_into().unwrap())
}

/// What a server makes of a NATIVE file.
fn read_native(mut file: &[u8]) -> Vec<Vec<Cell>> {
    let file = &mut file;
    assert_eq!(take(file, 11), b"NATIVE\n\xff\r\n\0");
    assert_eq!(take_length(file), 5 + 4 * 24);
    assert_eq!(take(file, 5), [1, 0, 0, 24, 0]);
    let widths = TYPES.map(|_| take_length(file));
    let mut rows = Vec::new();
    while !file.is_empty() {
        let length = take_length(file) as usize;
        let (nulls, row) = (take(file, 3), &mut take(file, length));
        let cells = (0..TYPES.len()).map(|column| {
            if nulls[column / 8] & (128 >> (column % 8)) != 0 {
                return Cell::Fixed(Value::Null);
            }
            let width = if widths[column] == -1 { take_length(row) } else { widths[column] };
            read_native_cell(take(row, width as usize), TYPES[column])
        });
        rows.push(cells.collect());
        assert!(row.is_empty());
    }
    rows
}

fn read_native_cell(bytes: &[u8], (_, oid, modifier): WireType) -> Cell {
    let word = || i64::from_le_bytes(bytes.try_into().unwrap());
    let text = || str::from_utf8(bytes).unwrap();
    Cell::Fixed(match oid {
        7 => return Cell::Float(word() as u64),
        8 | 9 | 115 => return Cell::Text(bytes.to_vec()),
        17 | 116 | 117 => return Cell::Binary(bytes.to_vec()),
        16 => {
            let big_endian: Vec<_> = bytes.chunks(8).flat_map(|word| word.iter().rev().copied()).collect();
            return Cell::decimal(BigInt::from_signed_bytes_be(&big_endian), modifier);
        }
        5 => Value::Boolean(bytes == [1]),
        6 => Value::Integer(word()),
        10 => Value::Date(word()),
        11 => Value::Time(word()),
        12 => Value::Timestamp(word()),
        13 => Value::TimestampTz(word()),
        14 => Value::Interval(Interval::from_micros(0, word())),
        15 => {
            let offset = 86_400 - word() % (1 << 24);
            let micros = (word() / (1 << 24) + offset * 1_000_000 + DAY) % DAY;
            Value::TimeTz(TimeTz { micros, offset_seconds: offset as i32 })
        }
        114 => {
            let parts = text().trim_start_matches('-').split('-');
            let magnitude = parts.fold(0, |sum, part| sum * 12 + part.parse::<i64>().unwrap());
            let months = if text().starts_with('-') { -magnitude } else { magnitude };
            Value::Interval(Interval::from_micros(months as i32, 0))
        }
        _ => Value::Uuid(u128::from_str_radix(&text().replace('-', ""), 16).unwrap()),
    })
}

fn encode_native(columns: &[Column], rows: &[Vec<Value<'_>>]) -> Vec<u8> {
    let plan = plan(columns, &native());
    let (mut batch, mut file) = (Batch::default(), plan.header());
    batch.reset(columns.iter().map(|column| &column.ty));
    rows.iter().for_each(|row| batch.push_row(1, row));
    plan.encoder().encode(&batch.rows(), &mut file);
    file
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(5433), failure_persistence: None, ..ProptestConfig::default() }
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop_oneof![Just(0), Just(b'\n'), Just(b'\\'), any::<u8>()], 0..40)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn native_rows_read_back(rows in rows()) {
        let values: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(Cell::value).collect()).collect();
        let columns = crate::columns(&TYPES.map(|(name, ..)| name));
        prop_assert_eq!(&read_native(&encode_native(&columns, &values)), &rows);
    }

    #[test]
    fn binary_results_decode_exactly(rows in rows()) {
        let mut chunk = Vec::new();
        for row in &rows {
            let values: Vec<_> = row.iter().zip(TYPES).map(|(cell, ty)| binary_result(cell, ty)).collect();
            chunk.extend(data_row(&values.iter().map(Option::as_deref).collect::<Vec<_>>()));
        }
        let (mut cursor, mut batch) = (Cursor::new(&chunk, 1), Batch::default());
        RowDecoder::new(&fields(&TYPES)).unwrap().decode(&mut cursor, &mut batch).unwrap();
        prop_assert_eq!((cursor.bytes.len(), batch.kept()), (0, rows.len() as u64));
        for (index, row) in rows.iter().enumerate() {
            for (column, cell) in batch.rows().columns().zip(row) {
                prop_assert_eq!(column.value(index), cell.value());
            }
        }
    }

    #[test]
    fn a_value_of_any_bytes_is_decoded_or_refused_by_row(bytes in noise(), modifier in any::<i32>()) {
        let row = data_row(&[Some(&bytes)]);
        for (name, oid, usual_modifier) in TYPES {
            for modifier in [usual_modifier, modifier] {
                let (mut cursor, mut batch) = (Cursor::new(&row, 7), Batch::default());
                match RowDecoder::new(&fields(&[(name, oid, modifier)])).unwrap().decode(&mut cursor, &mut batch) {
                    Ok(()) => prop_assert_eq!(batch.kept(), 1),
                    Err(error) => prop_assert_eq!(error.line, 7),
                }
            }
        }
    }

    #[test]
    fn no_bytes_make_a_parser_panic_or_lose_rejected_data(bytes in noise()) {
        for tag in *b"RSKZTDCIENFGHOJc" {
            let _ = Message::parse(&Frame { tag, body: bytes.clone().into() });
        }
        let _ = LoadBalance::parse(&[b"Y\0\0\0", &bytes[..]].concat());
        let (mut reader, mut returned) = (RejectReader::new(b'\\'), Vec::new());
        let mut emit = |reject: Reject| returned.extend([reject.data, vec![b'\n']].concat());
        reader.push(b"bulkwire-exceptions", &bytes, &mut emit).unwrap();
        reader.push(b"bulkwire-rejected-data", &bytes, &mut emit).unwrap();
        reader.finish(&mut emit);
        prop_assert!(returned.starts_with(&bytes));
    }
}

#[test]
fn each_type_is_read_from_its_number_and_modifier() {
    let more = [
        ("NUMERIC(1024,15)", 16, -1),
        ("VARCHAR(65000)", 9, -1),
        ("TIMESTAMP(3)", 12, 3),
        ("INTERVAL MONTH", 114, 1 << 17),
        ("INTERVAL DAY TO MINUTE", 14, 1 << 19 | 1 << 26 | 1 << 27),
        ("INTERVAL SECOND(2)", 14, 1 << 28 | 2),
        ("ARRAY[INT]", 1506, -1),
    ];
    for ty in TYPES.into_iter().chain(more) {
        assert_eq!(Some(fields(&[ty])[0].column().ty), sql::parse_type(ty.0), "{}", ty.0);
    }
}

#[test]
fn a_value_that_a_batch_cannot_hold_is_an_error_and_never_wraps() {
    let cases = [
        (("", 16, numeric(38, 0)), [&[0; 8][..], &[0x80], &[0; 15]].concat()),
        (("", 16, numeric(38, 0)), [&[0; 7][..], &[1], &[0; 16]].concat()),
        (("", 16, numeric(38, 0)), i128::MIN.to_be_bytes().to_vec()),
        (("", 114, -1), (1_i64 << 31).to_be_bytes().to_vec()),
        (("", 11, -1), (-1_i64).to_be_bytes().to_vec()),
        (("", 10, -1), i64::MIN.to_be_bytes().to_vec()),
        (("", 5, -1), vec![2]),
        (("", 6, -1), vec![0; 4]),
    ];
    for (ty, bytes) in cases {
        let row = data_row(&[Some(&bytes)]);
        let outcome = RowDecoder::new(&fields(&[ty])).unwrap().decode(&mut Cursor::new(&row, 1), &mut Batch::default());
        assert!(outcome.unwrap_err().reason.starts_with("column \"c\""), "{ty:?}");
    }
}

#[test]
fn native_pads_short_strings_and_never_sends_the_nan_that_means_null() {
    let row = vec![Value::Text(b"a"), Value::Binary(b"b"), Value::Float64(f64::from_bits(0x7fff_ffff_ffff_fffe))];
    let file = encode_native(&crate::columns(&["CHAR(3)", "BINARY(3)", "FLOAT"]), &[row]);
    assert!(file.ends_with(b"\x0e\0\0\0\0a  b\0\0\0\0\0\0\0\0\xf8\x7f"), "{file:?}");
}
