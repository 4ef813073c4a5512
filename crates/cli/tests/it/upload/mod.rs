//! Upload order, in `upload`, `stage` and `unload`.

mod append;
mod folder;
mod rows;
#[cfg(all(feature = "cloud", feature = "hdfs"))]
mod stores;

use crate::support::{Outcome, Scratch};

const EARLY: &str = "20170313T120000_20170313T130000";
const LATER: &str = "20170313T130000_20170313T140000";
const WINDOWS: [&str; 2] = ["--upload-order", "partitioned-changes"];

/// Sent, already sent and waiting.
fn counts(outcome: &Outcome) -> [u64; 3] {
    ["sent", "already_sent", "waiting"].map(|name| outcome.summary()["uploads"][name].as_u64().unwrap())
}

/// The lines of all reference files, with paths from `out`.
fn references(scratch: &Scratch) -> Vec<String> {
    let files = scratch.list("out").into_iter().filter(|name| name.starts_with("bulkwire"));
    let text: String = files.map(|name| scratch.read(format!("out/{name}"))).collect();
    let root = format!("{}/", scratch.path("out").canonicalize().unwrap().display());
    text.lines().map(|line| line.replace(&root, "")).collect()
}

/// A `--post-upload` that runs this script, with the file's path as `$1`.
fn hook(scratch: &Scratch, script: &str) -> &'static str {
    scratch.write("hook.sh", script);
    "/bin/sh hook.sh {url}"
}
