use std::collections::BTreeMap;
use std::sync::Arc;

use bulkwire_core::{Batch, Column, Cursor, Decode, Encode, Fault, Spelling, Type, Value};
use bulkwire_staging::format::json::{Decoder, Encoder, Key, MAX_DEPTH, MAX_KEYS, Survey};
use serde_json::value::RawValue;

/// The batch for lines in which `a` and `b` fill columns.
fn decode(lines: &[u8], others: Key) -> Batch {
    let resolve = move |key: &str| ["a", "b"].iter().position(|name| *name == key).map_or(others, Key::Fills);
    let (mut batch, mut input) = (Batch::default(), Cursor::new(lines, 1));
    Decoder::new(2, Arc::new(resolve)).decode(&mut input, &mut batch).unwrap();
    assert!(input.bytes.is_empty());
    batch
}

#[test]
fn mutated_lines_are_read_as_serde_json_reads_them() {
    let seeds = [
        r#"{"a":"x\"y\\z\u00e9\ud83d\ude00\n and more than sixteen bytes","b":-12.50e+3}"#,
        r#" { "b" : [1, {"c": [true, false, null]}, "]"] , "a" : null , "d" : {} } "#,
        r#"{"\u0061":0,"b":"","c":[]}"#,
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let (mut taken, mut refused) = (0, 0);
    for _ in 0..30_000 {
        let mut line = random.choice(seeds).unwrap().as_bytes().to_vec();
        for _ in 0..random.usize(..3) {
            let (at, byte) = (random.usize(..line.len()), *random.choice(b"{}[]\",:\\u019.-+ednt \t\x01").unwrap());
            match random.u8(..3) {
                0 => line[at] = byte,
                1 => line.insert(at, byte),
                _ => drop(line.remove(at)),
            }
        }
        let (batch, shown) = (decode(&line, Key::Ignored), String::from_utf8_lossy(&line));
        // Only a whole parse looks for halves of surrogate pairs, and it alone minds how large a number is.
        let is_json = serde_json::from_slice::<serde_json::Value>(&line)
            .map_or_else(|error| error.to_string().starts_with("number out of range"), |_| true);
        let Some(object) = serde_json::from_slice::<BTreeMap<String, &RawValue>>(&line).ok().filter(|_| is_json) else {
            assert_eq!(batch.rejects().len(), 1, "{shown}");
            assert_eq!(batch.raw(&batch.rejects()[0]), line);
            refused += 1;
            continue;
        };
        assert_eq!(batch.kept(), 1, "{shown}");
        for (column, key) in ["a", "b"].into_iter().enumerate() {
            let raw = object.get(key).map(|raw| raw.get()).filter(|raw| *raw != "null");
            let text = raw.map(|raw| serde_json::from_str::<String>(raw).unwrap_or(raw.into()));
            let expected = text.as_ref().map_or(Value::Null, |text| Value::Text(text.as_bytes()));
            assert_eq!(batch.rows().column(column).value(0), expected, "{shown}");
        }
        taken += 1;
    }
    assert!(taken > 5000 && refused > 5000, "{taken} and {refused}");
}

#[test]
fn every_character_is_written_as_serde_json_reads_it() {
    let text: String = ('\0'..='\u{200}').chain(['\u{2028}', '😀']).collect();
    let (mut batch, mut out) = (Batch::default(), Vec::new());
    batch.reset([&Type::TEXT]);
    batch.push_row(1, &[Value::Text(text.as_bytes())]);
    Encoder::new(&[Column::new(&text, Type::TEXT)]).unwrap().encode(&batch.rows(), &mut out);
    assert_eq!(serde_json::from_slice::<BTreeMap<String, String>>(&out).unwrap(), [(text.clone(), text)].into());
}

#[test]
fn lines_past_a_limit_or_with_a_wrong_key_are_rejects() {
    let nested = |depth: usize| format!("{{\"a\":{}{}}}\n", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let many = format!("{{{}\"a\":1}}\n", "\"a\":1,".repeat(MAX_KEYS));
    let lines = [&nested(MAX_DEPTH), &nested(MAX_DEPTH + 1), "\r\n", "{\"a\":1,\"a\":1}\n", "{\"c\":1}\n", &many];
    let batch = decode(lines.concat().as_bytes(), Key::Unknown);
    let faults: Vec<_> = batch.rejects().iter().map(|reject| (reject.line, reject.fault.clone())).collect();
    let expected = [
        (2, Fault::TooDeep { max: MAX_DEPTH }),
        (4, Fault::RepeatedKey { key: "a".into() }),
        (5, Fault::UnknownKey { key: "c".into() }),
        (6, Fault::TooManyKeys { max: MAX_KEYS }),
    ];
    assert_eq!((batch.kept(), batch.skipped(), &faults[..]), (1, 1, &expected[..]));
}

#[test]
fn strings_are_never_taken_for_numbers_booleans_or_null() {
    let mut survey = Survey::default();
    let lines = r#"{"n":1,"s":"1","t":"true","day":"2024-02-29","gap":"2024-02-29","f":1.5}
{"late":true,"n":2.25,"gap":"","f":"NaN"}"#;
    survey.observe(lines.as_bytes(), &Spelling::default());
    let columns: Vec<_> =
        survey.finish().unwrap().iter().map(|column| format!("{} {}", column.name, column.ty)).collect();
    let expected =
        "n NUMERIC(18,2), s VARCHAR(64), t VARCHAR(64), day DATE, gap VARCHAR(64), f DOUBLE PRECISION, late BOOLEAN";
    assert_eq!(columns.join(", "), expected);
}
