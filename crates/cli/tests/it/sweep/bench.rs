//! A database that is set up anew for each run, and looked into afterwards.

use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bulkwire_engine::{Control, Database, run_script};

use super::case::{Job, NEW_ROWS};
use super::proxy::{Blow, Proxy, Step, Traffic};
use crate::support::{Db, Kind, Outcome, Scratch, numbered_rows};

pub(super) struct Bench {
    db: Db,
    url: String,
    runtime: tokio::runtime::Runtime,
}

/// What the database holds.
#[derive(Debug)]
pub(super) struct Found {
    pub(super) rows: String,
    /// How often the pre-SQL and each statement of the post-SQL have taken effect. The last cannot show a repeat.
    pub(super) hooks: [usize; 3],
    pub(super) staging_tables: Vec<String>,
}

impl Bench {
    pub(super) fn new(kind: Kind) -> Bench {
        let db = if kind == Kind::Postgres { Db::postgres() } else { Db::sandbox(kind) };
        let url = if kind == Kind::Postgres { db.new_role("CREATE").url } else { db.url.clone() };
        db.scratch.write("in.csv", numbered_rows(NEW_ROWS));
        Bench { db, url, runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap() }
    }

    pub(super) fn scratch(&self) -> &Scratch {
        &self.db.scratch
    }

    /// Through the library, which is much cheaper than a process. In lower case, since Netezza folds names to upper.
    fn sql(&self, script: &str) -> String {
        let (database, mut printed) = (Database::from_url(&self.url, None).unwrap(), Vec::new());
        let (script, control) = (script.parse().unwrap(), Control::default());
        self.runtime.block_on(run_script(&database, &script, &mut printed, &control)).unwrap();
        String::from_utf8(printed).unwrap().to_lowercase()
    }

    pub(super) fn reset(&mut self) {
        let mut drops = String::new();
        if self.db.kind == Kind::Postgres {
            let tables = self.sql(self.db.kind.list_tables());
            drops.extend(tables.lines().skip(1).map(|name| format!("DROP TABLE {name};")));
        } else {
            // A stand-in slows down as its history grows.
            *self = Bench::new(self.db.kind);
        }
        self.sql(&format!(
            "{drops} CREATE TABLE bw_t (id INT, s VARCHAR(20)); CREATE TABLE bw_log (hook INT);
             INSERT INTO bw_t VALUES (1, 'old'); INSERT INTO bw_t VALUES (99, 'old')"
        ));
    }

    pub(super) fn look(&self) -> Found {
        let list = self.db.kind.list_tables();
        let printed = self.sql(&format!("SELECT id, s FROM bw_t ORDER BY 1, 2; SELECT hook FROM bw_log; {list}"));
        let (rows, others) = printed.strip_prefix("id,s\n").unwrap().split_once("hook\n").unwrap();
        let count = |wanted: &str| others.lines().filter(|line| *line == wanted).count();
        let staging_tables = others.lines().filter(|name| name.starts_with("bulkwire_stage_")).map(str::to_owned);
        Found { rows: rows.into(), hooks: ["1", "2", "bw_u"].map(count), staging_tables: staging_tables.collect() }
    }

    /// The rows of a staging table, if it is marked as kept.
    pub(super) fn kept_rows(&self, table: &str) -> Option<String> {
        let printed = self.sql(&format!(
            "SELECT COUNT(*) AS marks FROM {table} WHERE bulkwire_ordinal = 0;
             SELECT id, s FROM {table} WHERE bulkwire_ordinal > 0 ORDER BY 1"
        ));
        printed.strip_prefix("marks\n1\nid,s\n").map(str::to_owned)
    }

    /// Runs the job through a proxy.
    pub(super) fn run(&self, job: Job, file: &str, more: &[&str], plan: Option<(Step, Blow)>) -> (Outcome, Traffic) {
        let (front, rest) = self.url.rsplit_once(':').unwrap();
        let (port, name) = rest.split_once('/').unwrap();
        let child = Mutex::new(None);
        let signal = |blow| send_signal(&mut child.lock().unwrap(), blow);
        Proxy::new(port.parse().unwrap(), plan, &signal).serve(|port| {
            let url = format!("{front}:{port}/{name}");
            child.lock().unwrap().get_or_insert_with(|| self.scratch().spawn(&[&job.args(file, &url), more].concat()));
            wait_for(&child)
        })
    }

    pub(super) fn rerun(&self, job: Job) -> Outcome {
        wait_for(&Mutex::new(Some(self.scratch().spawn(&job.args("in.csv", &self.url)))))
    }
}

fn send_signal(child: &mut Option<Child>, blow: Blow) {
    match child {
        None => {}
        Some(child) if blow == Blow::Kill => child.kill().unwrap(),
        Some(child) => {
            assert!(Command::new("kill").args(["-TERM", &child.id().to_string()]).status().unwrap().success())
        }
    }
}

/// It is taken out as soon as it has ended, so that no signal goes to a process id that is free again.
fn wait_for(shared: &Mutex<Option<Child>>) -> Outcome {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        std::thread::sleep(Duration::from_millis(10));
        let mut child = shared.lock().unwrap();
        if let Some(ended) = child.take_if(|child| child.try_wait().unwrap().is_some()) {
            return Outcome::of(ended);
        }
        if let Some(mut hung) = child.take_if(|_| Instant::now() > deadline) {
            hung.kill().unwrap();
            drop(child);
            panic!("the job hangs: {:#?}", Outcome::of(hung));
        }
    }
}
