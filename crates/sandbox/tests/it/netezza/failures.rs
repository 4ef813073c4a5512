//! Loads that go wrong, by their data, their client or a scripted fault.

use std::time::Duration;

use bulkwire_sandbox::{Action, Fault, NetezzaReadings, ParserAbort};

use super::client::{DONE, block};
use super::{Client, insert, start, start_under};

const SETUP: &str = "CREATE TABLE t (a INT)";
const ABORT: &[u8] = b"\0\0\0\x02\0\0\0\x03\0\0\0\x04gone\0\0\0\x09xferTable";

fn start_load(client: &mut Client, data: &str) {
    client.ask(&insert(""));
    assert_eq!(client.until(b"lZ").tags(), "l");
    client.write(&block(data.as_bytes()));
}

#[test]
fn the_load_fails_when_rejects_reach_maxerrors() {
    let (_sandbox, mut client) = start(SETUP);
    let failed = client.load(&insert("MAXERRORS 2"), "1\nx\ny\nz\n");
    assert!(failed.error().contains("count of bad input rows reached maxerrors limit"));
    assert_eq!(failed.log(2), "x\ny\n");
    assert_eq!(client.load(&insert("MAXERRORS 2"), "2\nx\n").outcome(), "INSERT 0 1");
    assert_eq!(client.rows("SELECT * FROM t"), ["2"]);
}

#[test]
fn the_order_of_the_last_messages_goes_by_the_readings() {
    for (parser_abort, logs_come_last, failed, loaded) in [
        (ParserAbort::AtOnce, false, "lxeeNEZ", "leeNCZ"),
        (ParserAbort::WithError, true, "lxEeeNZ", "lCeeNZ"),
        (ParserAbort::Never, false, "leeNEZ", "leeNCZ"),
    ] {
        let (_sandbox, mut client) =
            start_under(NetezzaReadings { parser_abort, logs_come_last, ..NetezzaReadings::default() }, SETUP);
        assert_eq!(client.load(&insert(""), "x\n1\n").tags(), failed);
        assert_eq!(client.load(&insert("MAXERRORS 0"), "x\n1\n").tags(), loaded);
    }
}

#[test]
fn the_parser_gives_up_before_the_data_ends() {
    let (_sandbox, mut client) = start(SETUP);
    start_load(&mut client, "x\n");
    assert_eq!(client.until(b"x").tags(), "x");
    client.write(&[&block(b"1\n"), DONE].concat());
    assert_eq!(client.until(b"Z").tags(), "eeNEZ");
}

#[test]
fn a_server_that_stops_reading_answers_in_full_without_done() {
    let readings = NetezzaReadings { stops_reading_after_failure: Some(Duration::ZERO), ..NetezzaReadings::default() };
    let (_sandbox, mut client) = start_under(readings, SETUP);
    start_load(&mut client, "x\n1\n");
    assert_eq!(client.until(b"Z").tags(), "xeeNEZ");
    client.write(&[&block(b"2\n"), DONE].concat());
    assert_eq!(client.rows("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn only_done_commits() {
    let oversized = b"\0\0\0\x01\x7F\xFF\xFF\xFF";
    for (abort_ends_session, ending, tags, rows) in [
        (true, DONE, "eCZ", "2"),
        (true, ABORT, "E", "0"),
        (false, ABORT, "xeEZ", "0"),
        (false, oversized, "E", "0"),
        (false, b"\0\0\0\x04", "E", "0"),
        (false, b"", "", "0"),
    ] {
        let (sandbox, mut client) =
            start_under(NetezzaReadings { abort_ends_session, ..NetezzaReadings::default() }, SETUP);
        start_load(&mut client, "1\n2");
        client.write(ending);
        client.stream.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(client.until(b"Z").tags(), tags);
        assert_eq!(Client::connect(&sandbox).rows("SELECT count(*) FROM t"), [rows]);
    }
}

#[test]
fn faults_strike_loads() {
    let pause = Action::StopReading { after_bytes: 3, duration: Duration::from_millis(1) };
    for (action, tags, rows) in [
        (Action::Refuse, "EZ", "0"),
        (Action::Drop, "", "0"),
        (pause, "leCZ", "4"),
        (Action::FailLoad { after_bytes: 3 }, "lxeEZ", "0"),
        (Action::DropLoad { after_bytes: 3 }, "l", "0"),
        (Action::CommitThenDrop, "l", "4"),
    ] {
        let (sandbox, mut client) = start(SETUP);
        sandbox.inject(Fault::on_statement("external", 1, action));
        assert_eq!(client.load(&insert(""), "1\n2\n3\n4\n").tags(), tags, "{action:?}");
        assert_eq!(Client::connect(&sandbox).rows("SELECT count(*) FROM t"), [rows], "{action:?}");
    }
}

#[test]
fn a_fault_can_reject_every_nth_row() {
    let (sandbox, mut client) = start(SETUP);
    sandbox.inject(Fault::on_statement("external", 1, Action::RejectEvery(2)));
    let reply = client.load(&insert("MAXERRORS 0"), "1\n".repeat(40_000));
    assert_eq!((reply.outcome(), reply.log(2)), ("INSERT 0 20000".into(), "1\n".repeat(20_000)));
    assert!(reply.log(1).contains("\n20000: 40000(0) [1, INT4] rejected"));
}

#[test]
fn a_commit_can_lose_its_answer() {
    let (sandbox, mut client) = start(&format!("{SETUP}; BEGIN; INSERT INTO t VALUES (1)"));
    sandbox.inject(Fault::on_statement("COMMIT", 1, Action::CommitThenDrop));
    assert_eq!(client.query("COMMIT").tags(), "");
    assert_eq!(Client::connect(&sandbox).rows("SELECT * FROM t"), ["1"]);
}
