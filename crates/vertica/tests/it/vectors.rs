//! Bytes recorded from real servers, from the vendor's driver and from its manual.

use std::path::Path;

use bulkwire_transport::message::{split_data_row, take_frame};
use bulkwire_transport::{CancelHandle, ProtocolError};
use bulkwire_vertica::RejectReader;
use bulkwire_vertica::protocol::{Message, Version, frontend, max_body_bytes};
use bytes::BytesMut;
use serde_json::{Value, json};

use crate::mock::{listen, message};
use crate::{columns, connect, encode, native, plan};

fn read(name: &str) -> Vec<u8> {
    let folder = std::env::var_os("BULKWIRE_VECTORS").expect("BULKWIRE_VECTORS names the folder of test data");
    std::fs::read(Path::new(&folder).join("vertica").join(name)).unwrap()
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&read(name)).unwrap()
}

fn list(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().unwrap().iter()
}

fn text<'a>(case: &'a Value, key: &str) -> &'a str {
    case[key].as_str().unwrap()
}

fn bytes(case: &Value, key: &str) -> Vec<u8> {
    hex::decode(text(case, key)).unwrap()
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_server_messages_decode() {
    let vectors = read_json("wire-messages.json");
    let cases = list(&vectors["from_server"]);
    assert_eq!(cases.len(), 9);
    for case in cases {
        let frame = take_frame(&mut bytes(case, "hex")[..].into(), max_body_bytes).unwrap().unwrap();
        let expected = &case["decoded"];
        if text(case, "message").ends_with("3.0 layout") {
            // Only a client that starts at protocol 3.0 is sent this layout. It must not be misread as ours.
            assert!(Message::parse(&frame).is_err());
            continue;
        }
        let decoded = match Message::parse(&frame).unwrap() {
            Message::ParameterStatus { name, value } => json!({ "name": name, "value": value }),
            Message::BackendKeyData { process_id, secret_key } => json!({ "pid": process_id, "key": secret_key }),
            Message::ErrorResponse(fields) | Message::NoticeResponse(fields) => {
                let codes = expected.as_object().unwrap().keys();
                codes.map(|code| (code.clone(), fields.field(code.as_bytes()[0]))).collect()
            }
            Message::DataRow(body) => {
                let mut values = Vec::new();
                split_data_row(&body, list(expected).len(), |_, value| {
                    values.push(value.map(String::from_utf8_lossy));
                    Ok::<_, ProtocolError>(())
                })
                .unwrap();
                json!(values)
            }
            Message::CommandComplete(tag) => json!(tag),
            other => panic!("{other:?}"),
        };
        assert_eq!(&decoded, expected);
    }
}

#[tokio::test]
#[ignore = "reads outside test data"]
async fn our_messages_are_the_vendor_drivers() {
    let vectors = read_json("wire-messages.json");
    // This client has no use for the extended protocol.
    let cases: Vec<_> = list(&vectors["from_vendor_driver"]).filter(|case| case["message"] != "Bind").collect();
    assert_eq!(cases.len(), 15);
    for case in cases {
        let mut ours = BytesMut::new();
        match text(case, "message") {
            "Password" => ours.extend(password_message(case).await),
            "Startup" => {
                let value = |name| (name, text(&case["parameters"], name));
                frontend::startup(&mut ours, &["user", "database", "protocol_compat"].map(value));
            }
            "LoadBalanceRequest" => frontend::load_balance_request(&mut ours),
            "SSLRequest" => ours.extend(ssl_request().await),
            "CancelRequest" => {
                let number = |key: &str| case[key].as_i64().unwrap() as i32;
                ours.extend(CancelHandle::new(([127, 0, 0, 1], 0).into(), number("pid"), number("key")).request());
            }
            "VerifiedFiles" => {
                frontend::no_verified_files(&mut ours, Version::minor(text(case, "protocol")[2..].parse().unwrap()));
            }
            "EndOfBatchRequest" => frontend::end_of_batch_request(&mut ours),
            "CopyDone" => frontend::copy_done(&mut ours),
            "CopyError" => frontend::copy_error(&mut ours, text(case, "text")),
            "CopyFail" => frontend::copy_fail(&mut ours, text(case, "text")),
            other => panic!("{other}"),
        }
        assert_eq!(hex::encode(ours), text(case, "hex"), "{case}");
    }
}

async fn password_message(case: &Value) -> Vec<u8> {
    let code = case["auth_code"].as_u64().unwrap() as u32;
    let salts = [bytes(case, "salt_hex"), vec![0, 0, 0, 16], bytes(case, "user_salt_hex")].concat();
    let request = message(b'R', &[&code.to_be_bytes()[..], if code == 3 { &[] } else { &salts }].concat());
    let (port, server) = listen(|mut peer| async move {
        peer.read_untagged().await;
        peer.send(&[request]).await;
        let answer = peer.expect(b'p').await;
        peer.welcome().await;
        message(b'p', &answer)
    })
    .await;
    connect(&format!("{}:{}", text(case, "user"), text(case, "password")), port, "sslmode=disable").await.unwrap();
    server.await.unwrap()
}

async fn ssl_request() -> Vec<u8> {
    let (port, server) = listen(|mut peer| async move {
        peer.0.readable().await.unwrap();
        peer.send(&[b"N".to_vec()]).await;
        peer.rest().await
    })
    .await;
    connect("u", port, "sslmode=require").await.unwrap_err();
    server.await.unwrap()
}

#[test]
#[ignore = "reads outside test data"]
fn the_manuals_native_file_is_reproduced() {
    let vectors = read_json("native-values.json");
    // The file holds three bytes for its BINARY(1), and the listing spells binary values in octal.
    let (types, values): (Vec<_>, Vec<_>) = list(&vectors["columns"])
        .map(|column| match text(column, "type") {
            "BINARY" => ("BINARY(3)", "\\xabcd"),
            "VARBINARY" => ("VARBINARY", "\\xabcd"),
            ty => (ty, text(column, "text").trim_end()),
        })
        .unzip();
    let columns = columns(&types);
    let ours = encode(&plan(&columns, &native()), &columns, &(values.join(",") + "\n"));
    assert_eq!(hex::encode(&ours), hex::encode(read("native-all-types.bin")));
    for column in list(&vectors["columns"]) {
        assert!(ours[column["offset"].as_u64().unwrap() as usize..].starts_with(&bytes(column, "hex")), "{column}");
    }
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_native_numerics_are_reproduced() {
    let vectors = read_json("native-values.json");
    let cases = list(&vectors["numeric"]);
    assert_eq!(cases.len(), 4);
    for case in cases {
        let columns = columns(&[&format!("NUMERIC({},{})", case["precision"], case["scale"])]);
        let plan = plan(&columns, &native());
        let ours = encode(&plan, &columns, &format!("{}\n", text(case, "value")));
        assert_eq!(hex::encode(&ours[plan.header().len() + 5..]), text(case, "hex"));
    }
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_exceptions_are_matched_to_their_rows() {
    let vectors = read_json("copy-cases.json");
    let case = &list(&vectors).find(|case| case["id"] == "exceptions-file-format").unwrap()["expect"];
    let (rows, exceptions) = (text(case, "rejected_data"), text(case, "exceptions"));
    let (mut reader, mut rejects) = (RejectReader::new(b'\\'), Vec::new());
    for (name, data) in [("bulkwire-rejected-data", rows), ("bulkwire-exceptions", exceptions)] {
        reader.push(name.as_bytes(), data.as_bytes(), &mut |reject| rejects.push(reject)).unwrap();
    }
    assert_eq!(rejects.len(), 3);
    for (reject, (row, exception)) in rejects.iter().zip(rows.lines().zip(exceptions.lines())) {
        assert_eq!(reject.data, row.as_bytes());
        assert!(exception.contains(&format!("rejected ({}).  Please", reject.reason.as_ref().unwrap())), "{reject:?}");
    }
}
