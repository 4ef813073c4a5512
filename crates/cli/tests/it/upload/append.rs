//! `--append` to one text file on local disk.

use crate::support::{Outcome, Scratch};

fn append(scratch: &Scratch, input: &str, options: &[&str]) -> Outcome {
    scratch.run_with_input(&[&["stage", "-", "--to", "out/t.csv", "--append", "--json"], options].concat(), input)
}

#[test]
fn rows_join_a_file_under_its_one_header() {
    let scratch = Scratch::new();
    append(&scratch, "id,s\n1,a\n", &[]).commits([1, 0, 0]);
    append(&scratch, "id,s\n", &[]).commits([0, 0, 0]);
    append(&scratch, "id,s\n2,b\n", &[]).commits([1, 0, 0]);
    append(&scratch, "s,id\nc,3\n", &[]).fails_with("does not start with the header of these rows");
    append(&scratch, "id,s\n3,c\n", &["--expect-rows", "2"]).fails_with("--expect-rows");
    append(&scratch, "id,s\n3,c\n", &["--compression", "gzip"]).exits(2).says("uncompressed text");
    assert_eq!((scratch.read("out/t.csv").as_str(), scratch.list("out").len()), ("id,s\n1,a\n2,b\n", 1));

    scratch.write("out/t.csv", "id,s\n1,");
    append(&scratch, "id,s\n2,b\n", &[]).fails_with("its last line has no end");
}

#[test]
fn an_append_that_was_cut_short_is_completed_only_by_the_same_rows() {
    let (whole, rows) = ("id,s\n1,a\n2,b\n3,c\n", "id,s\n2,b\n3,c\n");
    let mut crc = flate2::Crc::new();
    crc.update(rows.as_bytes());
    let note = serde_json::json!({"version": 1, "bytes_before": 9, "bytes": rows.len(), "crc32": crc.sum()});
    for cut in 9..=whole.len() {
        let scratch = Scratch::new();
        scratch.write("out/t.csv", &whole[..cut]);
        scratch.write("out/.t.csv.append", note.to_string());
        append(&scratch, "id,s\n4,d\n", &[]).fails_with("a job with other rows has not finished");
        append(&scratch, rows, &[]).commits([2, 0, 0]);
        assert_eq!((scratch.read("out/t.csv").as_str(), scratch.list("out").len()), (whole, 1));
    }
}
