//! The pure decoders: known bytes, every split of them, and bytes that make no sense.

use bulkwire_core::{Batch, Charset, Column, Cursor, Decode};
use bulkwire_netezza::protocol::{Greeting, Message, Parser};
use bulkwire_netezza::{Error, RejectReader, RowChunk, RowDecoder, Site, UnloadChunker};
use bytes::BytesMut;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::frames::*;
use crate::{Rows, columns, csv, decode, rows, unload_plan};

/// The messages of `pieces`, with each run of data joined, up to the first fault.
fn parse<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Message> {
    let (mut parser, mut input, mut messages) = (Parser::default(), BytesMut::new(), Vec::new());
    for piece in pieces {
        input.extend_from_slice(piece);
        loop {
            let Ok(message) = parser.take(&mut input) else { return messages };
            match (messages.last_mut(), message) {
                (_, None) => break,
                (Some(Message::UnloadData(data)), Some(Message::UnloadData(more)))
                | (Some(Message::LogData(_, data)), Some(Message::LogData(_, more))) => {
                    *data = [&data[..], &more].concat().into();
                }
                (_, Some(message)) => messages.push(message),
            }
        }
    }
    messages
}

/// A decoder for the result that these messages describe, and its columns.
fn decoder(messages: &[u8], site: Site) -> Result<(RowDecoder, Vec<Column>), Error> {
    let (mut fields, mut layout) = (Vec::new(), None);
    for message in parse([messages]) {
        match message {
            Message::RowDescription(described) => fields = described,
            Message::RecordLayout(described) => layout = Some(described),
            _ => {}
        }
    }
    Ok((RowDecoder::new(&fields, layout.as_ref(), site)?, fields.iter().map(|field| field.column(site)).collect()))
}

pub(crate) fn decode_result(messages: &[u8], rows: &[Vec<u8>], site: Site) -> Rows {
    let (decoder, columns) = decoder(messages, site).unwrap();
    decode(decoder, &columns, &[RowChunk { bytes: rows.concat().into(), first_row: 1, rows: rows.len() as u64 }])
}

pub(crate) fn decode_unload<'a>(columns: &[Column], blocks: impl IntoIterator<Item = &'a [u8]>) -> Rows {
    let mut chunker = UnloadChunker::default();
    let mut chunks: Vec<_> = blocks.into_iter().filter_map(|block| chunker.push(block).unwrap()).collect();
    chunks.extend(chunker.finish().unwrap());
    decode(unload_plan(columns).decoder(), columns, &chunks)
}

/// NVARCHAR(4), SMALLINT, VARCHAR(4), CHAR(3) and NCHAR(2), stored in another order.
fn mixed_result() -> Vec<u8> {
    let columns = [("N", 2530, 20), ("I", 21, -1), ("V", 1043, 20), ("C", 1042, 19), ("P", 2522, 18)];
    let fields =
        [[26, 4, 18, 1, 3, 0], [19, 2, 2, 4, 0, 2], [16, 4, 6, 0, 2, 0], [15, 3, 3, 6, 1, 3], [25, 2, 10, 2, 4, 0]];
    [description(&columns), layout(10, &fields)].concat()
}

const MIXED_RECORD: &[u8] = b"\0\0\0\0\xfe\xffa\0\0\0\x04\0\xa4\xbd\x05\0\xe2\x82\xac\0\x04\0\xc3\xa9";

#[test]
fn a_layout_that_ibms_clients_would_read_otherwise_is_refused() {
    let cases = [(2522, 18, [25, 2, 8, 4, 0, 8]), (1042, 18, [15, 2, 4, 0, 0, 0]), (702, -1, [9, 4, 4, 4, 0, 4])];
    for (oid, modifier, field) in cases {
        let messages = [description(&[("C", oid, modifier)]), layout(12, &[field])].concat();
        assert!(decoder(&messages, Site::default()).unwrap_err().to_string().contains("column \"C\""), "{field:?}");
    }
}

#[test]
fn binary_rows_mix_charsets_and_keep_null_apart_from_empty() {
    let nulls = b"\0\0\x17\0\0\0\0\0\0\0\x02\0\x02\0\x02\0";
    assert_eq!(
        decode_result(&mixed_result(), &[binary_row(MIXED_RECORD), binary_row(nulls)], Site::default()),
        csv("€,-2,€œ,a  ,é \n\"\",,,,\n", 5)
    );
}

#[test]
fn a_site_can_keep_utf8_in_varchar_of_any_length() {
    let (site, text) = (Site { varchar_charset: Charset::Utf8, ..Site::default() }, "Ж".repeat(16_384));
    let result = [description(&[("V", 1043, 64_016)]), layout(4, &[[16, 64_000, 64_002, 0, 0, 0]])].concat();
    let record = [&[0; 4][..], &32_770_u16.to_le_bytes(), text.as_bytes()].concat();
    assert_eq!(decode_result(&result, &[binary_row(&record)], site), rows(&[&[Some(&text)]]));
}

#[test]
fn abstime_is_a_timestamp_in_both_formats() {
    let (described, expected) = (description(&[("AT", 702, -1)]), csv("2020-02-03 04:05:06\n", 1));
    let record = [[0; 4], 1_580_702_706_i32.to_le_bytes()].concat();
    let binary = [described.clone(), layout(8, &[[3, 4, 4, 4, 0, 4]])].concat();
    assert_eq!(decode_result(&binary, &[binary_row(&record)], Site::default()), expected);
    assert_eq!(decode_result(&described, &[text_row(&[Some("2020-02-03 04:05:06")])], Site::default()), expected);
}

#[test]
fn text_rows_are_parsed_and_are_utf8_even_from_varchar() {
    let numeric = (5 << 16 | 2) + 16;
    let mut columns = vec![("B", 16, -1), ("N", 1700, numeric), ("V", 1043, 18), ("C", 1042, 19), ("I", 1186, -1)];
    columns.extend([("X", 23, -1); 4]);
    let row =
        text_row(&[Some("t"), Some("1.5"), Some("€œ"), Some("é"), Some("1 mon 2 days"), None, None, None, Some("9")]);
    assert_eq!(decode_result(&description(&columns), &[row], Site::default()), csv("true,1.50,€œ,é  ,P1M2D,,,,9\n", 9));
}

#[test]
fn a_type_that_cannot_be_read_is_refused_by_its_column() {
    let misdescribed = [description(&[("ODD", 1082, -1)]), layout(8, &[[3, 4, 4, 4, 0, 4]])].concat();
    for result in [description(&[("A", 23, -1), ("ODD", 9999, -1)]), description(&[("ODD", 2653, -1)]), misdescribed] {
        let refusal = decoder(&result, Site::default()).unwrap_err().to_string();
        assert!(refusal.starts_with("column \"ODD\"") && refusal.contains("cast it"), "{refusal}");
    }
}

#[test]
fn a_record_that_is_cut_short_is_an_error() {
    let mut decoder = decoder(&mixed_result(), Site::default()).unwrap().0;
    for end in 0..MIXED_RECORD.len() {
        let error = decoder.decode(&mut Cursor::new(&binary_row(&MIXED_RECORD[..end]), 7), &mut Batch::default());
        assert_eq!(error.unwrap_err().line, 7);
    }
}

#[test]
fn an_unload_keeps_null_empty_and_padding_right() {
    let cases: [(&[&str], &[u8], &str); 5] = [
        (&["INT"], b"\n1\n\n", "\n1\n\n"),
        (&["VARCHAR(2)"], b"\n\\N\n\\\\N\n \n", "\"\"\n\n\\N\n \n"),
        (
            &["INT", "VARCHAR(3)", "DATE"],
            b"||\n|\\N|\n1|\r\\\r\\||2000-01-01\n",
            ",\"\",\n,,\n1,\"\r\r|\",2000-01-01\n",
        ),
        (&["VARCHAR(4)", "NVARCHAR(4)"], b"\xa4\xbd|\xe2\x82\xac\n", "€œ,€\n"),
        (&["CHAR(3)", "NCHAR(2)"], b"a  |\xc3\xa9 \na|\xc3\xa9\n|\\N\n", "a  ,é \na  ,é \n   ,\n"),
    ];
    for (types, data, expected) in cases {
        assert_eq!(decode_unload(&columns(types), [data]), csv(expected, types.len()), "{types:?}");
    }
}

#[test]
fn padding_cannot_make_a_batch_of_any_size() {
    let (columns, data) = (columns(&["CHAR(64000)"]), b"a\\\n\n".repeat(50));
    let mut batch = Batch::default();
    unload_plan(&columns).decoder().decode(&mut Cursor::new(&data, 1), &mut batch).unwrap();
    assert!(batch.kept() < 20);
    assert_eq!(decode_unload(&columns, [&data[..]]), vec![vec![Some(format!("{:64000}", "a\n"))]; 50]);
}

#[test]
fn an_unloaded_row_of_the_wrong_shape_is_an_error() {
    let mut decoder = unload_plan(&columns(&["INT", "INT"])).decoder();
    for data in [&b"1|2|3\n"[..], b"1\n", b"\n"] {
        assert!(decoder.decode(&mut Cursor::new(data, 1), &mut Batch::default()).is_err(), "{data:?}");
    }
    assert!(UnloadChunker::default().push(&vec![b'a'; 2 << 20]).is_err());
}

/// One of everything that a server sends after the login.
fn conversation() -> Vec<u8> {
    let query = [mixed_result(), binary_row(MIXED_RECORD), text_row(&[Some("a"), None]), complete("SELECT")];
    let load = [load_request("f"), int(0), int(8), header(b'x', 0), log("/tmp", 2, &[b"ab", b"c"]), refusal("no")];
    let unload = [unload_offer("f"), header(b'U', 0), block(b"1|a\n2|"), block(b"b\n"), int(3), complete("INSERT 0 2")];
    [query.concat(), load.concat(), unload.concat()].concat()
}

fn split<'a>(mut bytes: &'a [u8], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    sizes.iter().cycle().map_while(move |size| bytes.split_off(..bytes.len().min(*size)).filter(|it| !it.is_empty()))
}

fn escaped(value: &Option<String>) -> String {
    let escape =
        |text: &String| ["\\", "|", "\n"].iter().fold(text.clone(), |text, c| text.replace(c, &format!("\\{c}")));
    value.as_ref().map_or("\\N".into(), escape)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5480), failure_persistence: None, ..Default::default() })]

    #[test]
    fn messages_are_the_same_however_they_are_split(sizes in vec(1_usize..40, 1..9)) {
        let bytes = conversation();
        let whole = parse([&bytes[..]]);
        prop_assert_eq!(whole.iter().filter(|message| **message == Message::ReadyForQuery).count(), 3);
        prop_assert_eq!(parse(split(&bytes, &sizes)), whole);
    }

    #[test]
    fn a_greeting_is_the_same_however_it_is_split(sizes in vec(1_usize..12, 1..5)) {
        let bytes = [b"R\0\0\0\x06\0\0R\0\0\0\0".into(), frame(b'K', &[7; 8]), frame(b'N', b"hi\0"), ready()].concat();
        let greetings = |sizes: &[usize]| {
            let (mut input, mut greetings) = (BytesMut::new(), Vec::new());
            for piece in split(&bytes, sizes) {
                input.extend_from_slice(piece);
                greetings.extend(std::iter::from_fn(|| Greeting::take(&mut input).unwrap()));
            }
            greetings
        };
        prop_assert_eq!(greetings(&sizes).len(), 5);
        prop_assert_eq!(greetings(&sizes), greetings(&[bytes.len()]));
    }

    #[test]
    fn an_unload_reads_back_however_it_is_split(
        rows in vec(vec(proptest::option::of("[\\\\|\n\rN é€]{0,6}"), 2), 0..12),
        sizes in vec(1_usize..9, 1..5),
    ) {
        let data: String = rows.iter().map(|row| format!("{}|{}\n", escaped(&row[0]), escaped(&row[1]))).collect();
        prop_assert_eq!(decode_unload(&columns(&["NVARCHAR(6)"; 2]), split(data.as_bytes(), &sizes)), rows);
    }

    #[test]
    fn damaged_bytes_never_give_more_rows_than_were_sent(damage in vec((any::<prop::sample::Index>(), any::<u8>()), 1..6)) {
        let mut bytes = conversation();
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        let row_start = mixed_result().len();
        let row = &bytes[row_start..][..binary_row(MIXED_RECORD).len()];
        let mut batch = Batch::default();
        if let Ok((mut decoder, _)) = decoder(&bytes, Site::default()) {
            decoder.decode(&mut Cursor::new(row, 1), &mut batch).ok();
        }
        prop_assert!(batch.kept() <= 1);
        let line_feeds = bytes.iter().filter(|byte| **byte == b'\n').count();
        prop_assert!(RejectReader::new(&bytes[..], &bytes[..], true).count() <= line_feeds + 1);
    }
}
