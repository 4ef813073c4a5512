//! `stage` and `unload` with an upload order, to local disk.

use std::io::Write;

use serde_json::{Value, json};

use super::{EARLY, LATER, WINDOWS, counts, hook, references};
use crate::support::{Db, Kind, Outcome, Scratch, numbered_rows, wait_until};

const CHANGES: [&str; 2] = ["--upload-order", "changes"];
const FULL_LOAD: [&str; 2] = ["--upload-order", "full-load"];
const HEADER: &str = "id,HEADER__CHANGE_OPER,header__change_seq,header__timestamp\n";

fn arguments<'a>(order: [&'a str; 2], options: &[&'a str]) -> Vec<&'a str> {
    let fixed = ["stage", "-", "--to", "out", "--table", "HR.EMP", "--max-file-size", "4KB", "--json"];
    [&fixed[..], &order, options].concat()
}

fn stage(scratch: &Scratch, input: &str, order: [&str; 2], options: &[&str]) -> Outcome {
    scratch.run_with_input(&arguments(order, options), input)
}

fn plain(count: usize) -> String {
    format!("id,s\n{}", numbered_rows(count))
}

/// A change record that was committed at this `HHmm`, and made a year before.
fn change(id: usize, time: &str) -> String {
    format!("{id},I,20170313{time}0000{id:019},2016-03-13 00:00:00\n")
}

fn data_files(scratch: &Scratch, folder: &str) -> Vec<String> {
    scratch.list(folder).into_iter().filter(|name| name.ends_with(".csv")).collect()
}

/// The rows of a folder's files, in the order of their names.
fn rows_in(scratch: &Scratch, folder: &str) -> String {
    let rows = |name: &String| scratch.read(format!("{folder}/{name}")).split_once('\n').unwrap().1.to_owned();
    data_files(scratch, folder).iter().map(rows).collect()
}

#[test]
fn a_full_load_has_replicates_names_and_is_replaced_only_on_request() {
    let scratch = Scratch::new();
    stage(&scratch, &plain(3000), FULL_LOAD, &["--dfm"]).commits([3000, 0, 0]);
    let first = scratch.list("out/HR.EMP");
    assert_eq!(first[..2], ["LOAD00000001.csv", "LOAD00000001.dfm"]);
    assert_eq!([&first[18], first.last().unwrap()], ["LOAD0000000A.csv", "_SUCCESS"]);
    assert_eq!(rows_in(&scratch, "out/HR.EMP"), numbered_rows(3000));

    stage(&scratch, &plain(1), FULL_LOAD, &[]).fails_with("already holds a full load").says("--overwrite");
    stage(&scratch, &plain(900), FULL_LOAD, &["--overwrite", "--expect-rows", "1"]).fails_with("--expect-rows");
    assert_eq!((scratch.list("out/HR.EMP"), rows_in(&scratch, "out/HR.EMP")), (first, numbered_rows(3000)));

    stage(&scratch, &plain(2), FULL_LOAD, &["--overwrite"]).commits([2, 0, 0]);
    stage(&scratch, &plain(1), FULL_LOAD, &["--append", "--dfm", "--reference-file"]).says("lists only changes");
    assert_eq!(scratch.list("out/HR.EMP"), ["LOAD00000001.csv", "LOAD00000002.csv", "LOAD00000002.dfm", "_SUCCESS"]);
    let read_back = scratch.run(&["stage", "out/HR.EMP", "--to", "-"]).succeeds();
    assert_eq!((read_back.stdout.as_str(), scratch.list("out").len()), ("id,s\n1,row 1\n2,row 2\n1,row 1\n", 1));
}

#[test]
fn a_full_load_that_was_cut_short_is_not_read_and_a_rerun_replaces_it() {
    let scratch = Scratch::new();
    let command = hook(&scratch, "kill -KILL $PPID");
    assert_eq!(stage(&scratch, &plain(3000), FULL_LOAD, &["--post-upload", command, "--upload-jobs", "1"]).code, None);
    scratch.run(&["stage", "out/HR.EMP", "--to", "-"]).fails_with("_INCOMPLETE");
    stage(&scratch, &plain(1), CHANGES, &[]).fails_with("another kind of job has not finished");
    stage(&scratch, &plain(5), FULL_LOAD, &[]).commits([5, 0, 0]);
    assert_eq!(scratch.list("out/HR.EMP"), ["LOAD00000001.csv", "_SUCCESS"]);
}

#[test]
fn the_names_of_changes_rise_even_if_the_clock_has_stepped_back() {
    let scratch = Scratch::new();
    scratch.write("out/HR.EMP__ct/89990101-235959998.csv", HEADER);
    let rows: String = (0..400).map(|id| change(id, "1200")).collect();
    stage(&scratch, &format!("{HEADER}{rows}"), CHANGES, &["--reference-file"]).commits([400, 0, 0]);
    stage(&scratch, HEADER, CHANGES, &[]).commits([0, 0, 0]);
    let names = scratch.list("out/HR.EMP__ct");
    assert_eq!(names[1..3], ["89990101-235959999.csv", "89990102-000000000.csv"]);
    assert_eq!(rows_in(&scratch, "out/HR.EMP__ct"), rows);
    assert_eq!(
        references(&scratch),
        names[1..].iter().map(|name| format!("EMP,HR.EMP__ct/{name}")).collect::<Vec<_>>()
    );
}

#[test]
fn changes_that_were_cut_short_are_completed_once_and_no_others_overtake_them() {
    for (ending, code, hook_runs) in [("exit 1", Some(5), 0), ("kill -KILL $PPID", None, 2)] {
        let scratch = Scratch::new();
        let script = format!("echo >> log; test -e mended || test $(wc -l < log) -lt 3 || {ending}");
        let options = ["--dfm", "--reference-file", "--post-upload", hook(&scratch, &script)];
        scratch.write("log", "");
        assert_eq!(stage(&scratch, &plain(3000), CHANGES, &options).code, code);
        assert_eq!(data_files(&scratch, "out/HR.EMP").len(), 3);

        scratch.write("mended", "");
        for other in [plain(0), plain(1), plain(2999), plain(4000)] {
            stage(&scratch, &other, CHANGES, &options).fails_with("these are not the same");
        }
        let rerun = stage(&scratch, &plain(3000), CHANGES, &options).commits([3000, 0, 0]);
        let files = data_files(&scratch, "out/HR.EMP").len();
        assert_eq!(counts(&rerun), [files as u64 - 3, 3, 0]);
        assert_eq!(rows_in(&scratch, "out/HR.EMP"), numbered_rows(3000));
        assert_eq!((scratch.list("out/HR.EMP").len(), references(&scratch).len()), (2 * files, files));
        assert_eq!(scratch.read("log").len(), files + 1 + hook_runs);
    }
}

#[test]
fn a_job_that_another_has_overtaken_publishes_nothing() {
    for order in [FULL_LOAD, CHANGES] {
        let scratch = Scratch::new();
        let mut slow = scratch.spawn(&arguments(order, &["--buffer-size", "16KB", "--delimiter", ",", "--header"]));
        let mut input = slow.stdin.take().unwrap();
        let folder = scratch.path("out/HR.EMP");
        input.write_all(plain(1).as_bytes()).unwrap();
        wait_until("it has begun a file", || {
            folder.exists() || input.write_all(numbered_rows(500).as_bytes()).is_err()
        });
        stage(&scratch, &plain(2), order, &[]).commits([2, 0, 0]);
        drop(input);
        Outcome::of(slow).exits(1);
        assert_eq!(rows_in(&scratch, "out/HR.EMP"), numbered_rows(2));
        assert!(!folder.join("_INCOMPLETE").exists());
    }
}

#[test]
fn a_bad_row_leaves_no_change_visible() {
    let scratch = Scratch::new();
    stage(&scratch, &(plain(3000) + "1,2,3\n"), CHANGES, &["--buffer-size", "16KB"]).exits(1);
    assert_eq!(scratch.list("out/HR.EMP"), [""; 0]);
}

#[test]
fn rows_go_to_windows_by_their_commit_time() {
    let scratch = Scratch::new();
    let by_timestamp = ["3,U,3,2017-03-13 12:30:00.5\n", "4,D,,2017-03-13 15:00:00+02\n", "5,I,,8999-01-01 00:00:00\n"];
    let input = [HEADER, &change(1, "1259"), &change(2, "1300"), &by_timestamp.concat()].concat();
    let outcome = stage(&scratch, &input, WINDOWS, &["--dfm"]).commits([5, 0, 0]);
    assert_eq!(outcome.summary()["uploads"]["windows_announced"], 2);
    assert_eq!(rows_in(&scratch, &format!("out/HR.EMP__ct/{EARLY}")), change(1, "1259") + by_timestamp[0]);
    assert_eq!(rows_in(&scratch, &format!("out/HR.EMP__ct/{LATER}")), change(2, "1300") + by_timestamp[1]);
    assert_eq!(scratch.list("out/attrep_cdc_partitions"), [EARLY, LATER].map(|name| format!("{name}.HR.EMP__ct.csv")));

    let late = format!("{HEADER}{}", change(6, "1200"));
    stage(&scratch, &late, WINDOWS, &[]).commits([1, 0, 0]).says("1 of the rows came after their window was announced");
    assert_eq!(rows_in(&scratch, "out/HR.EMP__ct/20170313T140000_20170313T150000"), change(6, "1200"));

    stage(&scratch, &format!("{HEADER}7,I,7,soon\n"), WINDOWS, &[])
        .fails_with("line 2: neither header__change_seq nor");
    stage(&scratch, &plain(1), WINDOWS, &[]).fails_with("need the column header__change_seq or header__timestamp");
}

#[test]
fn a_stream_announces_a_window_once_a_later_one_has_begun() {
    let scratch = Scratch::new();
    let mut child = scratch.spawn(&arguments(WINDOWS, &["--max-file-age", "100ms", "--reference-file", "--header"]));
    let mut input = child.stdin.take().unwrap();
    let mut feed = |text: &str, files: usize| {
        input.write_all(text.as_bytes()).unwrap();
        wait_until("its file is listed", || scratch.path("out").exists() && references(&scratch).len() == files);
    };
    feed(&format!("{HEADER}{}", change(1, "1200")), 1);
    feed(&change(2, "1230"), 2);
    assert!(!scratch.path("out/attrep_cdc_partitions").exists());
    feed(&change(3, "1300"), 3);
    wait_until("it is announced", || {
        scratch.path(format!("out/attrep_cdc_partitions/{EARLY}.HR.EMP__ct.csv")).exists()
    });
    assert_eq!(rows_in(&scratch, &format!("out/HR.EMP__ct/{EARLY}")), change(1, "1200") + &change(2, "1230"));
    assert_eq!(scratch.list("out/attrep_cdc_partitions").len(), 1);
    drop(input);
    Outcome::of(child).commits([3, 0, 0]);
    assert_eq!(scratch.list("out/attrep_cdc_partitions").len(), 2);
}

#[test]
fn a_folder_for_hive_holds_nothing_but_rows_where_hive_looks() {
    let scratch = Scratch::new();
    let input = format!("{HEADER}{}", change(1, "1200"));
    stage(&scratch, &input, WINDOWS, &["--to-format", "hive", "--dfm"]).commits([1, 0, 0]);
    let window = format!("out/HR.EMP__ct/{EARLY}");
    let [data, apart] = &scratch.list(&window)[..] else { panic!("{:?}", scratch.list(&window)) };
    assert_eq!((apart.as_str(), scratch.list(&format!("{window}/_dfm"))), ("_dfm", vec![data.replace("txt", "dfm")]));
    let (script, location) = (scratch.read("out/HR.EMP__ct/_hive.sql"), scratch.path(window).canonicalize().unwrap());
    assert!(script.starts_with("CREATE EXTERNAL TABLE IF NOT EXISTS `EMP__ct`") && script.contains("PARTITIONED BY"));
    assert!(script.ends_with(&format!("= '{EARLY}') LOCATION 'file://{}';\n", location.display())), "{script}");
}

#[test]
fn an_unload_describes_its_columns_and_finds_windows_in_a_timestamp() {
    let db = Db::sandbox(Kind::Vertica);
    db.create("header__timestamp TIMESTAMP(3), price NUMERIC(10,2), s VARCHAR(7)");
    db.sql("INSERT INTO bw_t VALUES ('2017-03-13 13:59:59.999', 1.5, 'a')");
    let unload = ["unload", "--from", &db.url, "--table", "bw_t", "--to", "out", "--dfm", "--compression", "gzip"];
    db.run(&[&unload[..], &WINDOWS].concat()).succeeds();
    let folder = format!("out/bw_t__ct/{LATER}");
    let [data, dfm] = &db.scratch.list(&folder)[..] else { panic!("{:?}", db.scratch.list(&folder)) };
    let dfm: Value = serde_json::from_str(&db.scratch.read(format!("{folder}/{dfm}"))).unwrap();
    let (file, table) = (&dfm["fileInfo"], &dfm["dataInfo"]);
    assert_eq!(
        json!([file["name"], file["content"], file["recordCount"]]),
        json!([data.strip_suffix(".gz"), "changes", 1])
    );
    assert_eq!(json!([table["sourceTable"], table["targetTable"]]), json!(["bw_t", "bw_t__ct"]));
    let column = |at: usize| ["ordinal", "type", "length", "precision", "scale"].map(|key| &table["columns"][at][key]);
    let expected = json!([[1, "DATETIME", 0, 0, 3], [2, "NUMERIC", 10, 10, 2], [3, "STRING", 7, 0, 0]]);
    assert_eq!(json!([0, 1, 2].map(column)), expected);
}

#[test]
fn options_that_do_not_fit_the_order_are_refused() {
    let scratch = Scratch::new();
    let stage = |options: &[&str]| scratch.run(&[&["stage", "-", "--to", "out/"], options].concat()).exits(2);
    stage(&["--dfm"]).says("need --upload-order");
    stage(&CHANGES).says("needs a table");
    stage(&[&CHANGES[..], &["--table", r#""a.b".c"#]].concat()).says("cannot hold a dot");
    stage(&[&CHANGES[..], &["--table", "t", "--overwrite"]].concat()).says("nothing for --overwrite");
    stage(&[&FULL_LOAD[..], &["--table", "t", "--max-file-age", "1s"]].concat()).says("no use for --max-file-age");
    assert_eq!(scratch.list("."), [""; 0]);
}
