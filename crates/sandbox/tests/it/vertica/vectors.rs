//! What real servers and the vendor's driver were recorded doing.

use bulkwire_sandbox::{Config, Sandbox};
use serde_json::{Value, json};

use super::client::{Reply, field, frame};
use super::opening::answer;
use super::{Client, start, start_with};
use crate::support::{self, bytes, items, text};

fn read(name: &str) -> Vec<u8> {
    support::read("vertica", name)
}

fn read_json(name: &str) -> Value {
    support::read_json("vertica", name)
}

fn table(client: &mut Client, sql: &str) -> Vec<Value> {
    client
        .query(sql)
        .cells()
        .iter()
        .map(|row| row.iter().map(|cell| json!(cell.map(String::from_utf8_lossy))).collect())
        .collect()
}

#[test]
#[ignore = "reads outside test data"]
fn every_recorded_copy_has_its_outcome() {
    let cases = read_json("copy-cases.json");
    assert_eq!(items(&cases).len(), 25);
    for case in items(&cases) {
        let inputs: Vec<_> = items(&case["inputs"]).iter().map(text).collect();
        let source = match text(&case["from"]) {
            // The sandbox opens no file, so what a real server read from its own disk comes from the client.
            "LOCAL files" | "server file" => format!("LOCAL {}", vec!["'file'"; inputs.len()].join(", ")),
            stdin => stdin.to_owned(),
        };
        let (sandbox, mut client) = start(&format!("CREATE TABLE t ({})", text(&case["columns"])));
        let reply = client.copy(&format!("COPY t FROM {source} {}", text(&case["options"])), &inputs);
        for (key, expected) in case["expect"].as_object().unwrap() {
            let (actual, expected) = observe(key, expected, &reply, &mut client, &sandbox);
            assert_eq!(actual, expected, "{key} of {}: {}", case["id"], reply.error(b'M'));
        }
    }
}

/// What happened and what should have, in a form that can be compared.
fn observe(key: &str, expected: &Value, reply: &Reply, client: &mut Client, sandbox: &Sandbox) -> (Value, Value) {
    let file = |name: &str| String::from_utf8(reply.files().remove(name).unwrap_or_default()).unwrap();
    let sorted = |rows: &[Value]| {
        let mut rows = rows.to_vec();
        rows.sort_by_key(Value::to_string);
        json!(rows)
    };
    let mut rejects = |columns: &str| table(client, &format!("SELECT {columns} FROM rejects ORDER BY row_number"));
    let actual = match key {
        "rows" => return (sorted(&table(client, "SELECT * FROM t")), sorted(items(expected))),
        "rows_loaded" => reply.rows().concat().parse().unwrap(),
        "visible_to_other_connection_without_commit" => {
            json!(!Client::connect(sandbox).rows("SELECT * FROM t").is_empty())
        }
        "rejected_data" => json!(file("rej")),
        "exceptions" => json!(file("exc")),
        "exceptions_contain" => {
            items(expected).iter().filter(|part| file("exc").contains(text(part))).cloned().collect()
        }
        "error_contains" if reply.error(b'M').contains(text(expected)) => expected.clone(),
        "error_contains" => json!(reply.error(b'M')),
        "sqlstate" => json!(reply.error(b'C')),
        "error_code" => reply.error(b'V').parse().unwrap(),
        "error_arrives_after_end_of_batch_response" => json!(reply.tags().ends_with("JEZ")),
        "command_tag" => json!(String::from_utf8_lossy(reply.first(b'C')).trim_end_matches('\0')),
        "rejects_table_by_row_number" => json!(rejects("rejected_data, rejected_reason")),
        "reasons" => rejects("rejected_reason").iter().map(|row| row[0].clone()).collect(),
        "rejected_row_numbers" => {
            let exceptions = file("exc");
            let in_exceptions =
                exceptions.lines().filter_map(|line| line.strip_prefix("COPY: Input record ")?.split(' ').next());
            let in_table = rejects("row_number");
            let written =
                in_exceptions.chain(in_table.iter().map(|row| text(&row[0]))).map(|number| number.parse().unwrap());
            reply.rejected_numbers().into_iter().chain(written).collect()
        }
        unknown => panic!("no check is written for {unknown}"),
    };
    (actual, expected.clone())
}

#[test]
#[ignore = "reads outside test data"]
fn the_manuals_native_file_loads_as_the_manual_shows() {
    let description = read_json("native-values.json");
    let columns = items(&description["columns"]);
    let declared: Vec<_> =
        columns.iter().map(|column| format!("{} {}", text(&column["name"]), text(&column["type"]))).collect();
    let (_sandbox, mut client) = start(&format!("CREATE TABLE t ({})", declared.join(", ")));
    let file = [read("native-all-types.bin")];

    assert_eq!(client.copy("COPY t FROM STDIN NATIVE ABORT ON ERROR", &file).tags(), "GCZ");
    let expected = columns.iter().map(|column| match text(&column["name"]) {
        // The manual's session was five hours west of UTC, where the sandbox's always is.
        "TIMESTAMPTZCOL" => json!("1999-01-08 12:04:37+00"),
        _ => column["text"].clone(),
    });
    assert_eq!(table(&mut client, "SELECT * FROM t"), [expected.collect::<Value>()]);
    let refusal = client.copy("COPY t FROM STDIN NATIVE ENFORCELENGTH ABORT ON ERROR", &file).error(b'M');
    assert!(refusal.contains("The 3-byte value is too long for type Binary(1)"), "{refusal}");
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_native_decimals_load() {
    let description = read_json("native-values.json");
    assert_eq!(items(&description["numeric"]).len(), 4);
    for case in items(&description["numeric"]) {
        let (_sandbox, mut client) =
            start(&format!("CREATE TABLE t (n NUMERIC({}, {}))", case["precision"], case["scale"]));
        let value = bytes(&case["hex"]);
        let width = (value.len() as u32).to_le_bytes();
        let file = [&b"NATIVE\n\xFF\r\n\0\x09\0\0\0\x01\0\0\x01\0"[..], &width, &width, b"\0", &value].concat();
        client.copy("COPY t FROM STDIN NATIVE", &[file]);
        assert_eq!(client.rows("SELECT * FROM t"), [text(&case["value"])]);
    }
}

/// The recorded messages of one name, in order.
fn recorded(side: &str, name: &str) -> Vec<Vec<u8>> {
    let messages = read_json("wire-messages.json");
    items(&messages[side])
        .iter()
        .filter(|message| message["message"] == name)
        .map(|message| bytes(&message["hex"]))
        .collect()
}

#[test]
#[ignore = "reads outside test data"]
fn replies_match_those_of_a_real_server() {
    let real = |name| recorded("from_server", name);
    let framed = |reply: &Reply, tag| reply.all(tag).map(|body| frame(&[tag], body)).collect::<Vec<_>>();
    let same_report = |ours: &[u8], name, codes: &[u8]| {
        codes.iter().for_each(|&code| assert_eq!(field(ours, code), field(&real(name)[0][5..], code)));
    };
    let (sandbox, mut client) = start_with(Config { database: Some("db".to_owned()), ..Config::default() }, "");

    assert_eq!(framed(&client.query("CREATE TABLE t (a INT)"), b'C'), real("CommandComplete"));
    same_report(client.query("COMMIT").first(b'N'), "NoticeResponse", b"SCM");
    assert_eq!(
        framed(&client.query("SELECT 1, 'matt'; SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL"), b'D'),
        real("DataRow")
    );

    let mut client = Client::dial(&sandbox);
    client.write(&recorded("from_vendor_driver", "Startup")[0]);
    assert!(framed(&client.reply(), b'S').contains(&real("ParameterStatus")[0]));
    let mut client = Client::dial(&sandbox);
    client.write(&super::client::startup("user=tester database=nonexistant_db"));
    same_report(client.reply().first(b'E'), "ErrorResponse", b"SCM");
}

#[test]
#[ignore = "reads outside test data"]
fn the_vendor_drivers_messages_are_understood() {
    let sent = |name| recorded("from_vendor_driver", name);
    for (protocol_minor, verified_files) in [14, 15].into_iter().zip(sent("VerifiedFiles")) {
        let (_sandbox, mut client) =
            start_with(Config { protocol_minor, ..Config::default() }, "CREATE TABLE t (a INT)");
        for (ending, tags) in
            [(&["EndOfBatchRequest", "CopyDone"][..], "JDCZ"), (&["CopyError"], "EZ"), (&["CopyFail"], "EZ")]
        {
            client.ask("COPY t FROM LOCAL STDIN");
            client.write(&verified_files);
            client.until(b'G');
            client.send(b'd', b"1\n");
            ending.iter().for_each(|name| client.write(&sent(name)[0]));
            assert_eq!(client.reply().tags(), tags);
        }
        client.send(b'P', b"s0\0SELECT COUNT(*), ?, ? FROM t\0\0\0");
        client.write(&[sent("Bind").concat(), frame(b"E", &[0; 5]), frame(b"S", b"")].concat());
        assert_eq!(client.reply().rows(), ["1|1|NULL"]);
    }
}

/// The sandbox's salts are random, so the recorded hashes check the answers with which the other tests log in.
#[test]
#[ignore = "reads outside test data"]
fn the_tests_answer_password_requests_as_the_vendors_driver_does() {
    let messages = read_json("wire-messages.json");
    let passwords: Vec<_> =
        items(&messages["from_vendor_driver"]).iter().filter(|case| case["message"] == "Password").collect();
    assert_eq!(passwords.len(), 5);
    for case in passwords {
        let code = (case["auth_code"].as_u64().unwrap() as u32).to_be_bytes();
        let request = [&code[..], &bytes(&case["salt_hex"]), &[0, 0, 0, 16], &bytes(&case["user_salt_hex"])].concat();
        assert_eq!(answer(&request, text(&case["user"]), text(&case["password"])), bytes(&case["hex"]));
    }
}
