use std::io::Write;

use bulkwire_sandbox::{Config, Readings};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{start, start_with};

const TABLE: &str = "CREATE TABLE t (a INT, b VARCHAR(5))";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A NATIVE file for `TABLE`, with the rows (1, 'a\n') and (-2, NULL).
fn native() -> Vec<u8> {
    let header = b"NATIVE\n\xFF\r\n\0\x0D\0\0\0\x01\0\0\x02\0\x02\0\0\0\xFF\xFF\xFF\xFF";
    [&header[..], b"\x08\0\0\0\0\x01\0\x02\0\0\0a\n", b"\x02\0\0\0\x40\xFE\xFF"].concat()
}

fn reading(readings: Readings) -> Config {
    Config { readings, ..Config::default() }
}

#[test]
fn each_flow_sends_its_messages_in_order() {
    for (source, inputs, tags) in [
        ("STDIN", &["1|a\nx|b\n2|c"][..], "GCZ"),
        ("LOCAL STDIN RETURNREJECTED", &["1|a\nx|b", "2|c"], "TFGOJJDCZ"),
        ("LOCAL 'one', 'two' RETURNREJECTED", &["1|a", "x|b\n2|c"], "TFHJHOJcDCZ"),
    ] {
        let (_sandbox, mut client) = start(TABLE);
        assert_eq!(client.copy(&format!("COPY t FROM {source}"), inputs).tags(), tags);
        assert_eq!(client.rows("SELECT GET_NUM_ACCEPTED_ROWS(), GET_NUM_REJECTED_ROWS()"), ["2|1"]);
        assert_eq!(client.rows("SELECT * FROM t"), ["1|a", "2|c"]);
    }
}

#[test]
fn records_are_parsed_and_counted_alike_at_every_message_size() {
    let (compressed, compressed_native) = ([gzip(b"1|a\n2"), gzip(b"|b\n")].concat(), gzip(&native()));
    let cases: &[(&str, &[u8], &[&str])] = &[
        (
            "",
            b"1|a\\\nb\n\n\r\n2|\\\\\n3|\\\\\\\n\r\n4|\\n\\|\\\r\n5|",
            &["1|a\nb", "2|\\", "3|\\\n", "4|n|\r", "5|NULL"],
        ),
        ("ENCLOSED BY '''' SKIP 1", b"a|b\n1|''\n'2'|'|\\''\n3|toolong", &["1|", "2||'", "3|toolo"]),
        (
            "DELIMITER E'\\001' NO ESCAPE NULL 'nil' RECORD TERMINATOR '##'",
            b"1\x01\\#a##NIL\x01\n##",
            &["1|\\#a", "NULL|\n"],
        ),
        ("TRAILING NULLCOLS DIRECT STREAM NAME 's'", b"1\n", &["1|NULL"]),
        ("GZIP", &compressed, &["1|a", "2|b"]),
        ("NATIVE", &native(), &["1|a\n", "-2|NULL"]),
        ("GZIP NATIVE", &compressed_native, &["1|a\n", "-2|NULL"]),
    ];
    let (_keeping, mut keeper) = start(TABLE);
    let (_counting, mut counter) = start_with(Config { count_only: true, ..Config::default() }, TABLE);
    for (options, input, rows) in cases {
        for piece_bytes in 1..=input.len() {
            for client in [&mut keeper, &mut counter] {
                client.piece_bytes = piece_bytes;
                let reply = client.copy(&format!("COPY t FROM STDIN {options} ABORT ON ERROR NO COMMIT"), &[input]);
                assert_eq!(reply.error(b'M'), "", "{options}");
            }
            assert_eq!(keeper.rows("SELECT * FROM t; ROLLBACK"), *rows, "{options} in pieces of {piece_bytes}");
            assert_eq!(counter.rows("SELECT COUNT(*) FROM t; ROLLBACK"), [rows.len().to_string()], "{options}");
        }
    }
}

#[test]
fn counted_rows_can_be_published_but_not_read() {
    let (_sandbox, mut client) = start_with(Config { count_only: true, ..Config::default() }, TABLE);
    client.rows("CREATE TABLE stage LIKE t");
    assert_eq!(client.copy("COPY stage FROM LOCAL STDIN", &["not\neven\nparsed"]).rows(), ["3"]);
    assert_eq!(client.rows("INSERT INTO t (a, b) SELECT a, b FROM stage; COMMIT; SELECT COUNT(*) FROM t"), ["3", "3"]);
    assert!(client.rows("SELECT * FROM t WHERE 1=0").is_empty());
    for sql in
        ["SELECT * FROM t", "SELECT COUNT(*) FROM t WHERE a = 1", "UPDATE t SET a = 1", "DELETE FROM t WHERE a = 1"]
    {
        assert_eq!(client.sqlstate(sql), "0A000", "{sql}");
    }
    assert_eq!(client.rows("DELETE FROM t; SELECT COUNT(*) FROM t"), ["3", "0"]);
}

#[test]
fn a_column_list_can_skip_compute_and_default() {
    let (_sandbox, mut client) = start("CREATE TABLE t (id IDENTITY, n NUMERIC(4,1), b VARBINARY, d INT DEFAULT 7)");
    let sql =
        "COPY t (line FILLER INT, text FILLER VARCHAR(9), n AS text::NUMERIC(4,1), b FORMAT 'hex', last FILLER INT)
               FROM LOCAL STDIN";
    assert_eq!(client.copy(sql, &["1|1.25|0x6100|\n2||zz|\n3|||"]).rows(), ["2"]);
    assert_eq!(client.copy(sql, &["1|1||\n2|x||"]).error(b'C'), "22V02");
    assert_eq!(client.rows("SELECT * FROM t"), [r"1|1.3|a\000|7", "2|NULL|NULL|7"]);
}

#[test]
fn unreadable_input_fails_the_load_and_spares_the_session() {
    let (_sandbox, mut client) = start(TABLE);
    let (file, compressed) = (native(), gzip(b"1|a\n"));
    for (options, input) in [
        ("GZIP", &b"1|a\n"[..]),
        ("GZIP", &compressed[..compressed.len() - 1]),
        ("GZIP NATIVE", &[gzip(&file[..41]), gzip(&file[41..])].concat()),
        ("NATIVE", &file[..file.len() - 1]),
        ("NATIVE", &file[1..]),
        ("NATIVE", &[&file[..28], b"\xFF\xFF\xFF\xFF"].concat()),
        ("NATIVE VARCHAR", &file),
    ] {
        assert_eq!(client.copy(&format!("COPY t FROM STDIN {options}"), &[input]).error(b'C'), "22V04", "{options}");
        assert_eq!(client.rows("SELECT COUNT(*) FROM t"), ["0"]);
    }
    assert_eq!(client.query(r"COPY t FROM STDIN ENCLOSED BY '\'").error(b'V'), "3169");
}

#[test]
fn many_rejects_arrive_whole_in_small_pieces() {
    let input = "bad|row\n".repeat(3000);
    for rejects_sent_during_upload in [true, false] {
        let (_sandbox, mut client) =
            start_with(reading(Readings { rejects_sent_during_upload, ..Readings::default() }), TABLE);
        let reply = client.copy("COPY t FROM LOCAL STDIN REJECTED DATA 'r'", &[&input]);
        assert_eq!(reply.files()["r"], input.as_bytes());

        // Rejects that were sent early are all that a load which then fails ever sends.
        let reply = client.copy("COPY t FROM LOCAL STDIN REJECTMAX 2000 REJECTED DATA 'r'", &[&input]);
        assert_eq!(reply.tags().contains('O'), rejects_sent_during_upload);
    }
}

#[test]
fn each_reading_of_the_parser_can_be_played() {
    let outcome = |readings, options: &str, input: &str| {
        let (_sandbox, mut client) = start_with(reading(readings), "CREATE TABLE t (a INT NOT NULL, b VARCHAR(5))");
        let reply = client.copy(&format!("COPY t FROM LOCAL STDIN {options}"), &[input]);
        reply.error(b'C') + &client.rows("SELECT * FROM t").join(",")
    };
    for (options, input, by_default, opposite) in [
        ("REJECTMAX 1", "x|a\n1|b", "22V04", "1|b"),
        ("REJECTMAX 1", "x|a\ny|b", "22V04", "22V04"),
        ("", "|a\n1|b", "22004", "1|b"),
        ("NULL 'n' ENCLOSED BY '\"'", "1|\"n\"", "1|NULL", "1|n"),
        ("ENCLOSED BY '\"'", "1|\"a\nb\"\n2|c", "2|c", "1|a\nb,2|c"),
        ("", " 1|a\n2| b ", "2| b ", "1|a,2|b"),
        ("", "1|a|", "", "1|a"),
        ("", "1|a\n\\.\n2|b", "1|a", "1|a,2|b"),
    ] {
        assert_eq!(outcome(Readings::default(), options, input), by_default, "{input}");
        assert_eq!(outcome(Readings::opposite(), options, input), opposite, "{input}");
    }
}

#[test]
fn each_reading_of_the_protocol_can_be_played() {
    let observe = |readings| {
        let (_sandbox, mut client) =
            start_with(reading(readings), "CREATE TABLE t (a INT, b VARCHAR(5)); CREATE TABLE u (a UUID)");
        let uuid_header = b"NATIVE\n\xFF\r\n\0\x09\0\0\0\x01\0\0\x01\0\x10\0\0\0";
        client.piece_bytes = usize::MAX;
        [
            client.copy("COPY t FROM LOCAL STDIN ABORT ON ERROR", &["x|a\n"]).tags(),
            client.copy("COPY t FROM LOCAL STDIN EXCEPTIONS 'e'", &["x"]).files().into_keys().collect(),
            format!("{:?}", client.copy("COPY t FROM LOCAL STDIN RETURNREJECTED", &["x", "y"]).rejected_numbers()),
            client.rows("COMMIT; SELECT GET_NUM_REJECTED_ROWS()").concat(),
            client.copy("COPY t FROM LOCAL STDIN NATIVE", &[native()]).error(b'C'),
            client.copy("COPY u FROM STDIN NATIVE", &[uuid_header]).error(b'C'),
            client.copy("COPY t FROM STDIN", &["\n".repeat(128 * 1024 + 1)]).tags().replace('E', ""),
        ]
    };
    assert_eq!(observe(Readings::default()), ["TFGJEZ", "e", "[1, 1]", "0", "0A000", "0A000", "GCZ"]);
    assert_eq!(observe(Readings::opposite()), ["TFGEZ", "e.1", "[1, 2]", "2", "", "", "G"]);
}
