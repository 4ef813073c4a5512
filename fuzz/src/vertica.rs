//! Vertica's NATIVE encoder, and all that its server sends.

use arbitrary::Unstructured;
use bulkwire_core::{Charset, Interval, Length, Type, Value};
use bulkwire_transport::message::Frame;
use bulkwire_vertica::protocol::{LoadBalance, Message, max_body_bytes, oid};
use bulkwire_vertica::{CopyOptions, CopyPlan, Reject, RejectReader, RowDecoder, WireFormat, sql};

use crate::laws::{exactly, pick, spell};
use crate::rows::{any_columns, assert_rows_of, decode_any_data_rows, encode_any};
use crate::stream::{any_bytes, any_piece_size, assert_printable, framed_messages};

const PADDED_BYTES: u32 = 40;

/// NATIVE rows read back as they were written.
pub fn native(input: &[u8]) {
    let source = &mut Unstructured::new(input);
    let padded = pick(source, &[false, true]);
    let columns = any_columns(source, |ty| match ty {
        Type::Text { .. } => Type::Text { length: Length::Bytes(PADDED_BYTES), padded, charset: Charset::Utf8 },
        Type::Binary { .. } => Type::Binary { max_bytes: Some(PADDED_BYTES), padded },
        _ => sql::nearest_type(ty).unwrap_or(Type::Decimal { precision: 57, scale: 3 }),
    });
    let options = CopyOptions { format: WireFormat::Native, ..CopyOptions::default() };
    let plan = CopyPlan::new(&"t".parse().expect("a name"), &columns, &options).expect("each type has a native form");
    let mut bytes = plan.header();
    let expected = encode_any(source, (&columns, sql::LIMITS), &mut *plan.encoder(), stored, &mut bytes);
    assert_eq!(crate::native::read(&bytes, &columns), expected);
}

/// A value as Vertica holds it: padded, and with an interval's days counted as hours.
fn stored(value: Value<'_>, ty: &Type) -> String {
    let filled = |bytes: &[u8], filler| [bytes, &vec![filler; PADDED_BYTES as usize - bytes.len()]].concat();
    match (value, ty) {
        (Value::Text(text), Type::Text { padded: true, .. }) => exactly(Value::Text(&filled(text, b' '))),
        (Value::Binary(bytes), Type::Binary { padded: true, .. }) => exactly(Value::Binary(&filled(bytes, 0))),
        (Value::Interval(span), _) => {
            let micros = span.total_micros().try_into().expect("the check holds it to 64 bits");
            exactly(Value::Interval(Interval::from_micros(span.months, micros)))
        }
        _ => exactly(value),
    }
}

/// Messages are the same at any split, and their text is safe to print.
pub fn messages(input: &[u8]) {
    for message in framed_messages(input, max_body_bytes, Message::parse) {
        match message {
            Message::ErrorResponse(report) | Message::NoticeResponse(report) => assert_printable(&report.to_string()),
            Message::CommandComplete(text) | Message::ParameterStatus { value: text, .. } => assert_printable(&text),
            Message::RowDescription(fields) => {
                RowDecoder::new(&fields).inspect_err(|error| assert_printable(&error.to_string())).ok();
            }
            _ => {}
        }
    }
    if let Ok(Some((answer, size))) = LoadBalance::parse(input) {
        assert_eq!(LoadBalance::parse(&input[..size]), Ok(Some((answer, size))));
        assert_eq!(LoadBalance::parse(&input[..size - 1]), Ok(None));
    }
}

/// Any rows of any description are decoded or refused.
pub fn rows(input: &[u8]) {
    let mut source = Unstructured::new(input);
    let oids = [
        oid::BOOLEAN,
        oid::INTEGER,
        oid::FLOAT,
        oid::NUMERIC,
        oid::CHAR,
        oid::VARCHAR,
        oid::BINARY,
        oid::DATE,
        oid::TIME,
        oid::TIMETZ,
        oid::TIMESTAMP,
        oid::TIMESTAMPTZ,
        oid::INTERVAL_YEAR_MONTH,
        oid::INTERVAL_DAY_TIME,
        oid::UUID,
        300,
    ];
    let count = pick(&mut source, &[1, 2, 3]);
    // The count and an empty pool of types; then for each field a name, no origin, and its type and format.
    let mut body = vec![0, count, 0, 0, 0, 0];
    for _ in 0..count {
        body.extend(b"c\0".iter().chain(&[0; 11]));
        body.extend(pick(&mut source, &oids).to_be_bytes().iter().chain(&[0, 0, 0, 1, 0, 0]));
        body.extend(source.arbitrary::<[u8; 4]>().unwrap_or_default());
        body.extend([0, pick(&mut source, &[1, 1, 1, 0])]);
    }
    let Ok(Message::RowDescription(fields)) = Message::parse(&Frame { tag: b'T', body: body.into() }) else {
        panic!("a sound description was refused");
    };
    if let Ok(mut decoder) = RowDecoder::new(&fields) {
        decode_any_data_rows(source, fields.len(), &mut decoder);
    }
}

/// No rejected row is lost or changed, and each has the same reason at any split and in either order.
pub fn rejects(input: &[u8]) {
    let mut source = Unstructured::new(input);
    let piece_size = any_piece_size(&mut source);
    let rows = spell(any_bytes(&mut source), &[b"\n", b"\\", b"7|"]);
    let pieces: [&[u8]; 5] = [
        b"COPY: Input record 1 has been rejected (",
        b").  Please see x, record ",
        b" for the rejected record.\n",
        b"\xc3",
        b"\xa9",
    ];
    let reasons = spell(source.take_rest(), &pieces);
    let (row_file, reason_file) = (("bulkwire-rejected-data", &rows[..]), ("bulkwire-exceptions", &reasons[..]));

    let whole = read_rejects([row_file, reason_file], usize::MAX);
    assert_eq!(read_rejects([row_file, reason_file], piece_size), whole);
    assert_eq!(read_rejects([reason_file, row_file], piece_size), whole);
    whole.iter().filter_map(|reject| reject.reason.as_deref()).for_each(assert_printable);
    assert_rows_of(whole.iter().map(|reject| &reject.data[..]), &rows);
}

fn read_rejects(files: [(&str, &[u8]); 2], piece_size: usize) -> Vec<Reject> {
    let (mut reader, mut rejects) = (RejectReader::new(b'\\'), Vec::new());
    for (name, bytes) in files {
        for piece in bytes.chunks(piece_size) {
            reader.push(name.as_bytes(), piece, &mut |reject| rejects.push(reject)).expect("the file was asked for");
        }
    }
    reader.finish(&mut |reject| rejects.push(reject));
    rejects
}
