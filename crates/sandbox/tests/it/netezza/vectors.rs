//! What real servers and IBM's clients were recorded doing.

use bulkwire_sandbox::{Config, Sandbox};
use serde_json::Value;

use super::{Client, insert, start};
use crate::support::{bytes, items, number, read, read_json, text};

fn create(columns: &Value) -> String {
    let columns: Vec<_> = items(columns).iter().enumerate().map(|(n, ty)| format!("c{n} {}", text(ty))).collect();
    format!("CREATE TABLE t ({})", columns.join(", "))
}

fn literal(value: &Value) -> String {
    value.as_str().map_or("NULL".into(), |text| format!("'{text}'"))
}

fn insert_row(row: &Value) -> String {
    format!("INSERT INTO t VALUES ({})", items(row).iter().map(literal).collect::<Vec<_>>().join(", "))
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_loads_give_the_recorded_rows() {
    for case in items(&read_json("netezza", "load_roundtrips.json")["cases"]) {
        let (_sandbox, mut client) = start(&create(&case["columns"]));
        let options = format!(
            r"DELIMITER '|' ESCAPECHAR '\' NULLVALUE '\N' BOOLSTYLE '1_0' ENCODING '{}'",
            text(&case["encoding"])
        );
        let outcome = client.load(&insert(&options), bytes(&case["stream_hex"])).outcome();
        assert_eq!(outcome, format!("INSERT 0 {}", items(&case["rows"]).len()), "{}", case["name"]);
        let loaded = client.query("SELECT * FROM t");
        client.run("TRUNCATE t");
        items(&case["rows"]).iter().for_each(|row| drop(client.run(&insert_row(row))));
        assert_eq!(loaded.all(b'Y'), client.query("SELECT * FROM t").all(b'Y'), "{}", case["name"]);
    }
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_rows_unload_as_the_recorded_lines() {
    for case in items(&read_json("netezza", "unload_lines.json")["cases"]) {
        let (_sandbox, mut client) = start(&format!("{}; {}", create(&case["columns"]), insert_row(&case["row"])));
        assert_eq!(
            client.unload(text(&case["options"]), "SELECT * FROM t").text(b'U'),
            format!("{}\n", text(&case["line"]))
        );
    }
}

#[test]
#[ignore = "reads outside test data"]
fn recorded_unloads_load_and_unload_unchanged() {
    for (file, kinds) in [("dimaccount.dat", "iiiitttttt"), ("dimdate.dat", "imitttiiitttiiiiiii")] {
        let types = kinds.chars().map(|kind| match kind {
            'i' => "INT",
            'm' => "TIMESTAMP",
            _ => "NVARCHAR(300)",
        });
        let (_sandbox, mut client) = start(&create(&types.collect()));
        let data = read("netezza", &format!("unload/{file}"));
        assert_eq!(client.load(&insert(""), &data).error(), "");
        assert!(client.unload("", "SELECT * FROM t").all(b'U') == [data], "{file}");
    }
}

#[test]
#[ignore = "reads outside test data"]
fn binary_fields_have_the_derived_bytes() {
    for case in items(&read_json("netezza", "derived_binary_values.json")["values"]) {
        let (_sandbox, mut client) = start(&format!(
            "CREATE TABLE t (a {}); INSERT INTO t VALUES ({})",
            text(&case["type"]),
            literal(&case["value"])
        ));
        let reply = client.query("SELECT * FROM t");
        let offset = number(&reply.all(b'X')[0][48..52]);
        assert_eq!(reply.all(b'Y')[0][4 + offset..], bytes(&case["hex"]), "{case}");
    }
}

#[test]
#[ignore = "reads outside test data"]
fn a_failed_load_is_logged_as_recorded() {
    let (_sandbox, mut client) = start("CREATE TABLE t (key INT, name CHAR(25), region INT, note VARCHAR(152))");
    let reply = client.load(&insert(""), read("netezza", "logs/nation_first10.del"));
    assert_eq!(reply.log(2).as_bytes(), read("netezza", "logs/one_bad_row.nzbad"));
    let findings = |log: &str| {
        let lines = log.rsplit_once("Found bad records").unwrap().1.lines();
        lines.take_while(|line| !line.contains("records loaded")).map(str::to_owned).collect::<Vec<_>>()
    };
    let recorded = String::from_utf8(read("netezza", "logs/maxerrors_reached.nzlog")).unwrap();
    assert_eq!(findings(&reply.log(1)), findings(&recorded));
    assert!(reply.log(1).contains("\n  number of records loaded:    0\n"));
}

#[test]
#[ignore = "reads outside test data"]
fn errors_have_the_recorded_words() {
    let recorded = read_json("netezza", "error_payloads.json");
    let recorded: Vec<_> = items(&recorded["errors"]).iter().map(|error| bytes(&error["hex"])).collect();
    let (_sandbox, mut client) = start("");
    for value in [
        "1 / 0",
        "'abc'::INT",
        "'2020-13-45'::DATE",
        "'x1'::NUMERIC",
        "'99999999999'::INT",
        "100::NUMERIC(4,2)",
        "no_such_col",
    ] {
        let error = client.query(&format!("SELECT {value}")).error();
        assert!(recorded.contains(&error.clone().into_bytes()), "{error}");
    }
}

#[test]
#[ignore = "reads outside test data"]
fn the_frames_of_ibms_clients_are_understood() {
    let frames = read_json("netezza", "client_frames.json");
    let frame = |what: &str| {
        bytes(&items(&frames["frames"]).iter().find(|frame| text(&frame["what"]).starts_with(what)).unwrap()["hex"])
    };
    let sandbox = Sandbox::netezza(Config { handshake_version: 6, ..Config::default() }).unwrap();
    let mut client = Client::dial(&sandbox);
    for what in ["begin", "database DB", "database DB (no NUL)", "security", "data protocol", "client type", "64-bit"] {
        client.write(&frame(what));
        assert_eq!(client.take(1), b"N", "{what}");
    }
    assert_eq!(client.step(3, b"tester"), b'N');
    client.write(&frame("done"));
    client.enter();
    client.write(&frame("first set-up"));
    assert_eq!(client.take(31), b"C\xFF\xFF\xFF\xFF\0\0\0\x0DSET VARIABLE\0Z\xFF\xFF\xFF\xFF\0\0\0\0");
    client.run("CREATE TABLE t (a INT, b CHAR(5))");
    for (what, outcome) in [("load of 16", "INSERT 0 2"), ("load abort", "No such file or directory")] {
        client.ask(&insert("").replace("jdbc", "python"));
        client.until(b"l");
        client.write(&frame(what));
        assert!(client.until(b"Z").outcome().contains(outcome), "{what}");
    }
    let mut leaver = Client::connect(&sandbox);
    leaver.write(&frame("terminate"));
    assert_eq!(leaver.rest(), "");
}
