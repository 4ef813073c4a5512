//! The jobs of the sweep, and the faults that each is put through.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::proxy::{Blow, Step};
use crate::support::{Kind, numbered_rows};

pub(super) const NEW_ROWS: usize = 24;
pub(super) const OLD_ROWS: &str = "1,old\n99,old\n";

const PRE_SQL: &str = "INSERT INTO bw_log VALUES (1)";
/// The first can commit together with its record in the ledger, and the second cannot.
const POST_SQL: &str = "INSERT INTO bw_log VALUES (2); CREATE TABLE IF NOT EXISTS bw_u (id INT)";

#[derive(Clone, Copy)]
pub(super) struct Job {
    pub(super) kind: Kind,
    pub(super) mode: &'static str,
    pub(super) streams: &'static str,
    pub(super) has_id: bool,
    pub(super) pre_sql_commits: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Fault {
    At(Step, Blow),
    CutGzip,
    BadRow,
    FullRejectDisk,
}

#[derive(Clone, Copy)]
pub(super) struct Case {
    pub(super) job: Job,
    pub(super) fault: Fault,
}

impl Job {
    pub(super) fn all(kind: Kind) -> Vec<Job> {
        let mut jobs = Vec::new();
        for has_id in [true, false] {
            for streams in ["4", "1"] {
                let modes = ["append", "replace", "truncate", "upsert"];
                jobs.extend(modes.map(|mode| Job { kind, mode, streams, has_id, pre_sql_commits: false }));
            }
            jobs.push(Job { kind, mode: "append", streams: "1", has_id, pre_sql_commits: true });
        }
        jobs
    }

    pub(super) fn args<'a>(&self, file: &'a str, url: &'a str) -> Vec<&'a str> {
        let mut args = vec!["load", file, "--to", url, "--table", "bw_t", "--json", "--threads", "1"];
        args.extend(["--mode", self.mode, "--streams", self.streams, "--pre-sql", PRE_SQL, "--post-sql", POST_SQL]);
        // So small that each stream gets some of the rows.
        args.extend(["--buffer-size", if file == "in.csv" { "1KB" } else { "128KB" }]);
        args.extend(["--key", "id"].iter().filter(|_| self.mode == "upsert"));
        args.extend(["--load-id", "day 1"].iter().filter(|_| self.has_id));
        args.extend(self.pre_sql_commits.then_some("--pre-sql-commits"));
        args
    }

    /// The table's rows once the job is done, in order.
    pub(super) fn new_rows(&self) -> String {
        let input = numbered_rows(NEW_ROWS);
        match self.mode {
            "append" => format!("1,old\n{input}99,old\n"),
            "upsert" => format!("{input}99,old\n"),
            _ => input,
        }
    }

    pub(super) fn truncates_for_good(&self) -> bool {
        self.kind == Kind::Vertica && self.mode == "truncate"
    }

    /// Each fault at each of the steps that the job takes when nothing goes wrong.
    pub(super) fn cases(self, steps: &[Step]) -> Vec<Case> {
        let blows = [Blow::CutBefore, Blow::CutMidway, Blow::CutAfter, Blow::Outage, Blow::Kill, Blow::Terminate];
        let on_the_wire = steps.iter().flat_map(|step| blows.map(|blow| Fault::At(*step, blow)));
        let full_disk = cfg!(target_os = "linux").then_some(Fault::FullRejectDisk);
        let faults = on_the_wire.chain([Fault::CutGzip, Fault::BadRow]).chain(full_disk);
        faults.map(|fault| Case { job: self, fault }).collect()
    }
}

/// Random numbers that depend on nothing but the seed and the name, so that one case can be replayed alone.
pub(super) fn dice(seed: u64, name: impl fmt::Display) -> fastrand::Rng {
    let mut hasher = DefaultHasher::new();
    (seed, name.to_string()).hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish())
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, early) =
            (if self.has_id { "id" } else { "no-id" }, if self.pre_sql_commits { "+commits" } else { "" });
        write!(f, "{:?}/{}{early}/{}/{id}/", self.kind, self.mode, self.streams)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fault {
            Fault::At(Step { connection, request }, blow) => write!(f, "{}{connection}.{request}/{blow:?}", self.job),
            Fault::CutGzip => write!(f, "{}CutGzip", self.job),
            Fault::BadRow => write!(f, "{}BadRow", self.job),
            Fault::FullRejectDisk => write!(f, "{}FullRejectDisk", self.job),
        }
    }
}
