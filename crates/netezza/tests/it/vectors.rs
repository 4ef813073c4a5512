//! Bytes that real servers and IBM's own clients wrote. `BULKWIRE_VECTORS` names their folder.

use std::path::PathBuf;

use bulkwire_core::Type;
use bulkwire_netezza::protocol::frontend;
use bulkwire_netezza::{RejectReader, ServerError, Site};
use bytes::BytesMut;
use serde_json::Value as Json;

use crate::codecs::{decode_result, decode_unload};
use crate::frames::{binary_row, complete, description, layout};
use crate::mock::Mock;
use crate::{Rows, columns, connect, create, encode, load, load_plan, open, select};

fn read(name: &str) -> Vec<u8> {
    let folder = PathBuf::from(std::env::var_os("BULKWIRE_VECTORS").expect("BULKWIRE_VECTORS is set"));
    std::fs::read(folder.join("netezza").join(name)).unwrap()
}

fn cases(file: &str, list: &str) -> Vec<Json> {
    let cases = serde_json::from_slice::<Json>(&read(file)).unwrap()[list].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn bytes(json: &Json) -> Vec<u8> {
    hex::decode(text(json)).unwrap()
}

fn types(case: &Json) -> Vec<&str> {
    case["columns"].as_array().unwrap().iter().map(text).collect()
}

#[tokio::test]
#[ignore = "reads outside test data"]
async fn our_frames_are_those_of_ibms_clients() {
    let mock = Mock::raw(|peer| {
        let mut sent = peer.accept_handshake();
        peer.send(b"R\0\0\0\x06\x12\x34");
        sent.extend([peer.counted(), peer.greet("AA")]);
        peer.accept_load(8);
        sent.push(peer.read(2 * (8 + 8) + 4));
        peer.send(&complete("INSERT 0 2"));
        sent.push(peer.rest());
        sent
    });
    let mut connection = connect("u:password", mock.port, "sslmode=disable&client_type=python").await.unwrap();
    load(&mut connection, &load_plan(&columns(&["INT"]), None), b"1|aaaaa\n2|bbbbb\n").await.unwrap();
    connection.close().await;
    let mut sent = mock.finish();
    let mut abort = BytesMut::new();
    frontend::load_error(&mut abort, 2, "No such file or directory -- no_such_file.dat\0");
    sent.push(abort.into());

    for case in cases("client_frames.json", "frames") {
        let mut frame = bytes(&case["hex"]);
        match text(&case["what"]) {
            // IBM's clients differ here, and we send the NUL as nzpy does.
            "database DB (no NUL)" => frame = [&[0, 0, 0, 9], &frame[4..], b"\0"].concat(),
            // The empty block is libnzpq's alone: nzpy sends none.
            what if what.contains("an empty block") => drop(frame.drain(32..40)),
            _ => {}
        }
        assert!(sent.contains(&frame), "{case}");
    }
}

#[test]
#[ignore = "reads outside test data"]
fn binary_values_decode() {
    for case in cases("derived_binary_values.json", "values") {
        let value = bytes(&case["hex"]);
        let length = value.len() as i32;
        let (oid, code, size, expected) = match (columns(&[text(&case["type"])]).remove(0).ty, text(&case["value"])) {
            (Type::Decimal { precision, scale }, number) => {
                let zeros = usize::from(scale) - number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
                (1700, 7, (i32::from(precision), i32::from(scale)), number.to_owned() + &"0".repeat(zeros))
            }
            (Type::Date, date) => (1082, 6, (0, length), date.into()),
            (Type::Time { .. }, time) => (1083, 8, (0, length), time.into()),
            (Type::TimeTz { .. }, time) => (1266, 11, (0, length), time.into()),
            (Type::Timestamp { .. }, time) => (1184, 9, (0, length), time.into()),
            (_, "1 year 2 months 3 days 04:05:06.789012") => (1186, 10, (0, length), "P1Y2M3DT4H5M6.789012S".into()),
            other => panic!("{other:?}"),
        };
        let field = [code, size.0 << 8 | size.1, length, 4, 0, length];
        let result = [description(&[("V", oid, (size.0 << 16 | size.1) + 16)]), layout(4 + length, &[field])].concat();
        let row = binary_row(&[vec![0; 4], value].concat());
        assert_eq!(decode_result(&result, &[row], Site::default()), [[Some(expected)]]);
    }
}

#[test]
#[ignore = "reads outside test data"]
fn errors_keep_their_text() {
    for case in cases("error_payloads.json", "errors") {
        let error = ServerError::parse(&bytes(&case["hex"]));
        assert_eq!(error.message(), text(&case["text"]).strip_prefix("ERROR:  ").unwrap().trim_end());
        assert_eq!(error.is_cancelled(), error.message().contains("cancelled"));
    }
}

#[test]
#[ignore = "reads outside test data"]
fn we_send_what_real_servers_loaded() {
    for case in cases("load_roundtrips.json", "cases") {
        let (columns, mut rows) =
            (columns(&types(&case)), serde_json::from_value::<Rows>(case["rows"].clone()).unwrap());
        let mut recorded = bytes(&case["stream_hex"]);
        match text(&case["name"]) {
            // The server added this row's decimal, and we keep the spelling that we are given.
            "numeric" => rows[2][0] = Some("100".into()),
            // We print this one without an exponent.
            "floats" => recorded = text(&case["stream"]).replace("1e-05", "0.00001").into(),
            _ => {}
        }
        let encoded = encode(&load_plan(&columns, None), &columns, &rows);
        let without_lines = RejectReader::new(&encoded[..], &b""[..], true)
            .map(Result::unwrap)
            .flat_map(|row| [&row.data[row.line.unwrap().to_string().len() + 1..], b"\n"].concat());
        assert_eq!(without_lines.collect::<Vec<_>>().escape_ascii().to_string(), recorded.escape_ascii().to_string());
    }
}

#[tokio::test]
#[ignore = "reads outside test data"]
async fn what_real_servers_returned_loads_and_reads_back() {
    let as_printed = |text: String| if text == "1e-05" { "0.00001".into() } else { text };
    for case in cases("load_roundtrips.json", "cases") {
        let (_sandbox, mut connection) = open(Default::default(), &create(&types(&case))).await;
        let (columns, rows) = (columns(&types(&case)), serde_json::from_value::<Rows>(case["rows"].clone()).unwrap());
        let plan = load_plan(&columns, Some(0));
        assert_eq!(load(&mut connection, &plan, &encode(&plan, &columns, &rows)).await.unwrap(), rows.len() as u64);
        let mut expected: Rows =
            rows.into_iter().map(|row| row.into_iter().map(|value| value.map(as_printed)).collect()).collect();
        let mut found = select(&mut connection, "SELECT * FROM t").await;
        expected.sort();
        found.sort();
        assert_eq!(found, expected);
    }
}

#[test]
#[ignore = "reads outside test data"]
fn unloaded_lines_decode() {
    for case in cases("unload_lines.json", "cases") {
        // They were recorded with other delimiters than ours.
        let delimiter = if text(&case["options"]).contains("DELIMITER 9 ") { '\t' } else { ',' };
        let line = text(&case["line"]).replace(delimiter, "|") + "\n";
        let row = serde_json::from_value::<Vec<Option<String>>>(case["row"].clone()).unwrap();
        let row: Vec<_> = row.into_iter().map(|value| value.map(|text| text.replace(delimiter, "|"))).collect();
        assert_eq!(decode_unload(&columns(&types(&case)), [line.as_bytes()]), [row]);
    }
}

#[test]
#[ignore = "reads outside test data"]
fn unloaded_tables_decode() {
    // Recorded with the default NULL marker, which ours takes the place of.
    let accounts = String::from_utf8(read("unload/dimaccount.dat")).unwrap().replace("NULL", "\\N");
    let types = [["INT"; 4].as_slice(), &["NVARCHAR(300)"; 6]].concat();
    let rows = decode_unload(&columns(&types), accounts.as_bytes().chunks(100));
    let nulls = |column: usize| rows.iter().filter(|row| row[column].is_none()).count();
    assert_eq!((rows.len(), nulls(1), nulls(3), rows[0][5].clone()), (99, 3, 3, None));

    let mut types = ["INT"; 19];
    (types[1], types[3], types[4], types[5]) = ("TIMESTAMP", "VARCHAR(10)", "NVARCHAR(10)", "NVARCHAR(10)");
    types[9..12].fill("NVARCHAR(10)");
    let dates = read("unload/dimdate.dat");
    let rows = decode_unload(&columns(&types), dates.chunks(8191));
    assert_eq!(rows.len(), 3652);
    assert_eq!((rows[0][1].as_deref(), rows[0][4].as_deref()), (Some("2005-01-01 00:00:00"), Some("Sábado")));
}

#[test]
#[ignore = "reads outside test data"]
fn logs_give_their_reasons() {
    let diagnostic = "expected field delimiter or end of record, \"2\"[t]";
    let (nzbad, input) = (read("logs/one_bad_row.nzbad"), read("logs/nation_first10.del"));
    for (name, reason) in [("clean", None), ("one_bad_row", Some(diagnostic)), ("maxerrors_reached", Some(diagnostic))]
    {
        let nzlog = read(&format!("logs/{name}.nzlog"));
        let rejects: Vec<_> = RejectReader::new(&nzbad[..], &nzlog[..], false).map(Result::unwrap).collect();
        let [reject] = &rejects[..] else { panic!("{rejects:?}") };
        assert_eq!(reject.data, input.split(|byte| *byte == b'\n').nth(9).unwrap());
        assert_eq!((reject.column, reject.reason.as_deref()), (reason.map(|_| 0), reason));
    }
}
