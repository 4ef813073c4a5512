//! Puts a fault at each step of each mode, and checks the guarantees after each.
//!
//! `BULKWIRE_SWEEP_SEED` changes the seed, and `BULKWIRE_SWEEP_ONLY` runs every case whose name starts with it.

mod bench;
mod case;
mod judge;
mod proxy;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use bench::Bench;
use case::{Case, Fault, Job, dice};
use judge::Run;
use proxy::{Blow, Step};

use crate::support::{Kind, gzip, numbered_rows};

fn seed() -> u64 {
    std::env::var("BULKWIRE_SWEEP_SEED").map_or(1, |seed| seed.parse().expect("a seed is a whole number"))
}

/// Runs the job with nothing going wrong.
fn steps_of(job: Job, bench: &mut Bench) -> Vec<Step> {
    bench.reset();
    let (outcome, traffic) = bench.run(job, "in.csv", &[], None);
    Run { bench, job, blow: None, may_retry: true, outcome: &outcome.succeeds() }.judge();
    traffic.steps
}

/// Returns whether the fault struck. A stream's requests depend on its share of the rows, so a step may not come.
fn try_case(case: Case, bench: &mut Bench) -> bool {
    let (job, mut dice) = (case.job, dice(seed(), case));
    bench.reset();
    let Fault::At(step, blow) = case.fault else {
        let (file, more, cause) = spoil_input(case.fault, &mut dice, bench);
        let outcome = bench.run(job, file, more, None).0.exits(if job.pre_sql_commits { 5 } else { 1 }).says(&cause);
        Run { bench, job, blow: None, may_retry: true, outcome: &outcome }.judge();
        return true;
    };
    let may_retry = blow != Blow::Outage && dice.u8(..3) > 0;
    let more = ["--retries", if may_retry { "3" } else { "0" }];
    let (outcome, traffic) = bench.run(job, "in.csv", &more, Some((step, blow)));
    Run { bench, job, blow: Some(blow), may_retry, outcome: &outcome }.judge();
    traffic.has_struck
}

/// Gives the file to load, the options that it needs, and words of the error that it must cause.
fn spoil_input(
    fault: Fault,
    dice: &mut fastrand::Rng,
    bench: &Bench,
) -> (&'static str, &'static [&'static str], String) {
    // More than is read ahead to find the file's layout, so that rows are on the server when the fault comes.
    let good_rows = dice.usize(4000..6000);
    let with_bad_row = format!("{}x,bad\n{}", numbered_rows(good_rows), "0,after\n".repeat(dice.usize(..2) * 500));
    bench.scratch().write("bad.csv", with_bad_row);
    match fault {
        Fault::CutGzip => {
            let packed = gzip(numbered_rows(2 * good_rows));
            bench.scratch().write("cut.csv.gz", &packed[..dice.usize(packed.len() * 3 / 4..packed.len())]);
            ("cut.csv.gz", &[], "cut.csv.gz".into())
        }
        Fault::FullRejectDisk => ("bad.csv", &["--max-rejects", "1", "--rejects", "/dev/full"], "No space left".into()),
        _ => ("bad.csv", &[], format!("bad.csv, line {}", good_rows + 1)),
    }
}

/// Tries the chosen cases of each job, and returns how many faults struck.
fn sweep(jobs: Vec<Job>, workers: usize, choose: impl Fn(Vec<Case>) -> Vec<Case> + Sync) -> usize {
    let (jobs, verdicts) = (Mutex::new(jobs.into_iter()), Mutex::new(Vec::new()));
    let work = || {
        while let Some(job) = { jobs.lock().unwrap().next() } {
            let mut bench = Bench::new(job.kind);
            for case in choose(job.cases(&steps_of(job, &mut bench))) {
                let verdict = catch_unwind(AssertUnwindSafe(|| try_case(case, &mut bench)));
                let replay = |_| format!("BULKWIRE_SWEEP_SEED={} BULKWIRE_SWEEP_ONLY={case} scripts/sweep", seed());
                let verdict = verdict.map_err(replay).inspect_err(|replay| eprintln!("to replay that: {replay}"));
                verdicts.lock().unwrap().push(verdict);
            }
            println!("{job}: swept");
        }
    };
    std::thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
    let verdicts = verdicts.into_inner().unwrap();
    let failures: Vec<_> = verdicts.iter().filter_map(|verdict| verdict.clone().err()).collect();
    assert!(failures.is_empty(), "{} of {} cases failed:\n{}", failures.len(), verdicts.len(), failures.join("\n"));
    verdicts.into_iter().filter(|verdict| *verdict == Ok(true)).count()
}

/// A few faults in one job of each mode.
fn sample(kind: Kind) {
    let mut jobs = Job::all(kind);
    dice(seed(), format!("{kind:?}")).shuffle(&mut jobs);
    jobs.sort_by_key(|job| job.mode);
    jobs.dedup_by_key(|job| job.mode);
    let struck = sweep(jobs, 2, |cases| dice(seed(), cases[0].job).choose_multiple(cases, 10));
    assert!(struck >= 30, "only {struck} of 40 faults struck");
}

#[test]
fn a_sample_on_vertica() {
    sample(Kind::Vertica);
}

#[test]
fn a_sample_on_netezza() {
    sample(Kind::Netezza);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_sample_on_postgres() {
    sample(Kind::Postgres);
}

mod slow {
    use super::*;

    /// Each step takes one blow, which the seed draws. With one stream, each also loses its reply, which leaves the
    /// most in doubt.
    fn is_drawn(case: Case) -> bool {
        use Blow::{CutAfter, CutBefore, CutMidway, Kill, Outage, Terminate};
        let Fault::At(step, blow) = case.fault else { return true };
        let mut blows = vec![CutBefore, CutBefore, Kill, Kill, Terminate, Terminate, CutMidway, Outage];
        match case.job.streams {
            "1" if blow == CutAfter => return true,
            "1" => {}
            _ => blows.extend([CutAfter; 3]),
        }
        dice(seed(), format!("{}{step:?}", case.job)).choice(blows) == Some(blow)
    }

    #[test]
    #[ignore = "slow, and needs a PostgreSQL server"]
    fn every_step_of_every_mode() {
        let (only, started) = (std::env::var("BULKWIRE_SWEEP_ONLY").unwrap_or_default(), std::time::Instant::now());
        let mut jobs = [Kind::Postgres, Kind::Vertica, Kind::Netezza].map(Job::all).concat();
        jobs.retain(|job| job.to_string().starts_with(&only) || only.starts_with(&job.to_string()));
        // Many cases mostly wait, for a retry or for a server that is away.
        let struck = sweep(jobs, 10, |mut cases| {
            cases.retain(|case| if only.is_empty() { is_drawn(*case) } else { case.to_string().starts_with(&only) });
            cases
        });
        println!("{struck} faults with seed {} in {} s: the guarantees held", seed(), started.elapsed().as_secs());
        assert!(struck >= if only.is_empty() { 1000 } else { 1 });
    }
}
