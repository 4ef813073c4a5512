//! PostgreSQL's binary COPY, and all that its server sends.

use arbitrary::Unstructured;
use bulkwire_core::Cursor;
use bulkwire_postgres::protocol::{Message, max_body_bytes};
use bulkwire_postgres::{BadRows, CopyPlan, RowDecoder, sql};
use bulkwire_transport::message::header;
use bytes::Buf;

use crate::laws::exactly;
use crate::rows::{any_columns, decode, decode_any_data_rows, encode_any};
use crate::stream::{assert_printable, framed_messages};

/// Binary COPY rows read back as they were written, in chunks of any number of rows.
pub fn binary(input: &[u8]) {
    let source = &mut Unstructured::new(input);
    let (rows_per_chunk, columns) = (source.int_in_range(1..=10).unwrap_or(1), any_columns(source, sql::nearest_type));
    let plan = CopyPlan::new(&"t".parse().expect("a name"), &columns, BadRows::Fail).expect("the columns are sound");
    let mut bytes = Vec::new();
    let expected =
        encode_any(source, (&columns, sql::LIMITS), &mut *plan.encoder(), |value, _| exactly(value), &mut bytes);

    let mut decoder = RowDecoder::new(&columns);
    let read = |rows: &[Vec<u8>]| decode(&mut decoder, Cursor::new(&rows.concat(), 1)).expect("our own rows are sound");
    assert_eq!(as_messages(&bytes).chunks(rows_per_chunk).flat_map(read).collect::<Vec<_>>(), expected);
}

/// Each row in a message of its own, as the server sends them back.
fn as_messages(mut bytes: &[u8]) -> Vec<Vec<u8>> {
    let mut messages = Vec::new();
    while !bytes.is_empty() {
        let start = bytes;
        for _ in 0..bytes.get_u16() {
            let length = bytes.get_i32();
            bytes.advance(length.max(0) as usize);
        }
        let row = &start[..start.len() - bytes.len()];
        messages.push([&header(b'd', row.len()), row].concat());
    }
    messages
}

/// Messages are the same at any split, and their text is safe to print.
pub fn messages(input: &[u8]) {
    for message in framed_messages(input, max_body_bytes, Message::parse) {
        match message {
            Message::ErrorResponse(report) | Message::NoticeResponse(report) => assert_printable(&report.to_string()),
            Message::ParameterStatus { name, value } => assert_printable(&(name + &value)),
            Message::CommandComplete(tag) => assert_printable(&format!("{} {:?}", tag.verb(), tag.rows())),
            _ => {}
        }
    }
}

/// Any rows of any columns are decoded or refused.
pub fn rows(input: &[u8]) {
    let mut source = Unstructured::new(input);
    let columns = any_columns(&mut source, sql::nearest_type);
    decode_any_data_rows(source, columns.len(), &mut RowDecoder::new(&columns));
}
