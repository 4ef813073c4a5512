//! One run of an upload: looks at the folder, hands on what is new, and announces the windows that are complete.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bulkwire_staging::ByteCount;
use bulkwire_staging::upload::{Body, DataFile, Order, Publisher, TableFolder, Window};
use jiff::{SignedDuration, Timestamp};

use super::describe::{describe, supplied};
use super::journal::{Event, Journal, Memory, Stamp};
use super::plan::{Planned, Planner};
use super::scan::{Listing, Tables, age, scan};
use super::{TIME_TO_SETTLE, Upload, unsettled, warning_about};
use crate::control::lock;
use crate::error::Result;
use crate::{Control, Error, Status, Summary, Uploads};

const TICK: Duration = Duration::from_millis(50);
const LEAST_PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// A file is named when it is started, so it may be finished well after its window has ended.
const WAIT_FOR_STRAGGLERS: SignedDuration = SignedDuration::from_secs(60);
const MAX_WARNINGS: usize = 100;

pub(super) struct Shipment {
    job: Arc<Upload>,
    control: Control,
    started: Instant,
    journal: Arc<Mutex<Journal>>,
    publisher: Publisher,
    /// How many of each table's next files an earlier run may have published.
    in_doubt: usize,
    has_looked: bool,
    queued: HashMap<String, Stamp>,
    last_queued: HashMap<TableFolder, String>,
    /// Each table's latest window, and when each open window last got a file.
    latest: HashMap<String, Window>,
    arrivals: BTreeMap<Window, Timestamp>,
    /// Every finished file from before this time has been queued.
    seen_until: Timestamp,
    bytes: ByteCount,
    counts: Uploads,
    errors: Vec<Error>,
    warnings: Vec<String>,
}

/// Lists what a run would send.
pub(super) fn dry_run(job: &Upload) -> Result<Summary> {
    let memory = Memory::read(&job.state_folder(), &job.to)?;
    let planner =
        Planner { settings: &job.settings, memory: &memory, queued: &HashMap::new(), last_queued: &HashMap::new() };
    let (mut summary, mut counts) = (Summary::new(None), Uploads::default());
    for (table, listing) in &scan(&job.folder)? {
        let plan = planner.plan(table, listing)?;
        for file in &plan.files {
            counts.planned.push(table.place(&job.to, file.window)?.join_all(file.target_name)?.to_string());
        }
        counts.waiting += plan.waiting as u64;
        counts.already_sent += (listing.finished.len() - plan.files.len() - plan.waiting) as u64;
        summary.warnings.extend(plan.warnings);
    }
    Ok(Summary { status: Status::DryRun, uploads: Some(counts), ..summary })
}

impl Shipment {
    pub(super) fn start(job: Upload, control: Control) -> Result<Shipment> {
        let (journal, in_doubt) = Journal::open(&job.state_folder(), &job.to, job.settings.max_under_way())?;
        Ok(Shipment {
            publisher: Publisher::start(job.to.clone(), job.settings.clone())?,
            job: Arc::new(job),
            control,
            started: Instant::now(),
            journal: Arc::new(Mutex::new(journal)),
            in_doubt,
            has_looked: false,
            queued: HashMap::new(),
            last_queued: HashMap::new(),
            latest: HashMap::new(),
            arrivals: BTreeMap::new(),
            seen_until: Timestamp::MIN,
            bytes: ByteCount::default(),
            counts: Uploads::default(),
            errors: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub(super) fn run(mut self) -> Summary {
        let halt = self.ship().err();
        self.publisher.stop();
        let is_settled = self.publisher.wait(0, TIME_TO_SETTLE) && !self.publisher.report().is_in_doubt();
        let report = self.publisher.report();
        // To be stopped is how a watch ends.
        let is_plain_end = self.job.watch && report.done == report.submitted && self.control.go_on().is_err();
        self.errors.extend(report.failures.iter().map(|failure| Error::from(&**failure)));
        self.errors.extend(halt.filter(|_| !is_plain_end));
        if self.errors.is_empty() {
            self.errors.extend(lock(&self.journal).record(Event::Ended).err().map(Error::from));
        }

        let mut errors = self.errors.into_iter();
        let mut summary = Summary::new(errors.next());
        summary.warnings = errors.map(|error| error.to_string()).take(MAX_WARNINGS).collect();
        summary.warnings.extend(self.warnings.into_iter().filter(|_| !self.job.watch));
        summary.warnings.extend(warning_about(&self.job.settings));
        let published = [(report.shown, "files in place"), (self.counts.windows_announced, "windows announced")];
        let published = published.iter().filter(|(count, _)| *count > 0);
        summary.committed = published.map(|(count, what)| format!("{what}: {count}")).collect();
        summary.status = match &summary.error {
            None => Status::Committed,
            Some(_) if !is_settled => Status::Unknown,
            Some(_) if summary.committed.is_empty() => Status::Failed,
            Some(_) => Status::Partial,
        };
        summary.error = summary.error.map(|error| if is_settled { error } else { unsettled(error) });
        summary.bytes_read = self.publisher.bytes_copied();
        self.counts.add(&report);
        Summary { uploads: Some(self.counts), ..summary }
    }

    fn ship(&mut self) -> Result<()> {
        self.control.step("uploading");
        self.control.count("files");
        let (mut next_look, mut shown_done) = (Some(Instant::now()), 0);
        loop {
            if let Some(timeout) = self.job.timeout.filter(|timeout| self.started.elapsed() >= *timeout) {
                self.control.stop(format!("the job did not finish within its timeout of {timeout:?}"));
            }
            self.control.go_on()?;
            if next_look.is_some_and(|time| time <= Instant::now()) {
                let looking = Instant::now();
                self.look()?;
                next_look =
                    self.job.watch.then(|| Instant::now() + LEAST_PAUSE_BETWEEN_LOOKS.max(10 * looking.elapsed()));
            }
            let is_idle = self.publisher.wait(0, TICK);
            let report = self.publisher.report();
            self.bytes.add(self.publisher.bytes_copied() - self.bytes.get());
            self.control.add_rows(report.done - std::mem::replace(&mut shown_done, report.done));
            // A watch that went on without one of its tables would hide the failure.
            if !report.failures.is_empty() || !self.errors.is_empty() {
                next_look = None;
            }
            self.announce()?;
            match next_look {
                None if is_idle => return Ok(()),
                Some(_) if is_idle => std::thread::sleep(TICK),
                _ => {}
            }
        }
    }

    fn planner<'a>(&'a self, memory: &'a Memory) -> Planner<'a> {
        Planner { settings: &self.job.settings, memory, queued: &self.queued, last_queued: &self.last_queued }
    }

    /// A listing can miss a file that is renamed meanwhile, and yet see the next. A second one has all files up to
    /// the last that the first one saw.
    fn list(&self) -> Result<Tables> {
        let first = scan(&self.job.folder)?;
        let has_new = |journal: &Journal| {
            let planner = self.planner(&journal.memory);
            first.values().flat_map(|listing| &listing.finished).any(|(_, entry)| planner.is_new(entry))
        };
        if self.job.settings.order != Order::Changes || !has_new(&lock(&self.journal)) {
            return Ok(first);
        }
        let mut second = scan(&self.job.folder)?;
        for (table, listing) in &mut second {
            let last = first.get(table).and_then(|listing| listing.finished.last());
            listing.finished.retain(|(name, _)| last.is_some_and(|(last, _)| age(name) <= age(last)));
        }
        Ok(second)
    }

    fn look(&mut self) -> Result<()> {
        let is_first = !std::mem::replace(&mut self.has_looked, true);
        let (mut seen_until, tables) = (Timestamp::now(), self.list()?);
        let present: HashSet<_> =
            tables.values().flat_map(|table| &table.finished).map(|(_, entry)| &*entry.name).collect();
        self.queued.retain(|path, _| present.contains(path.as_str()));
        lock(&self.journal).keep_only(&present)?;

        let (mut new_bytes, mut already_sent) = (0, 0);
        self.counts.waiting = 0;
        for (table, listing) in &tables {
            let plan = self.planner(&lock(&self.journal).memory).plan(table, listing);
            let submitted = plan.and_then(|plan| {
                self.counts.waiting += plan.waiting as u64;
                already_sent += listing.finished.len() - plan.files.len() - plan.waiting;
                new_bytes += plan.files.iter().map(|file| file.entry.metadata.bytes).sum::<u64>();
                seen_until = seen_until.min(plan.expected.unwrap_or(Timestamp::MAX));
                plan.warnings.into_iter().for_each(|warning| self.warn(warning));
                if self.in_doubt > 0 && !plan.files.is_empty() {
                    table.sweep(&self.job.to)?;
                }
                plan.files.iter().enumerate().try_for_each(|(at, file)| self.submit(table, listing, file, at))
            });
            if let Err(error) = submitted {
                self.errors.push(error);
                seen_until = Timestamp::MIN;
            }
        }
        if is_first {
            self.counts.already_sent = already_sent as u64;
            self.bytes = self.control.start_pass((!self.job.watch).then_some(new_bytes));
        }
        (self.seen_until, self.in_doubt) = (seen_until, 0);
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.contains(&warning) {
            return;
        }
        if self.job.watch {
            self.control.note(&warning);
        }
        if self.warnings.len() == MAX_WARNINGS {
            self.warnings.remove(0);
        }
        self.warnings.push(warning);
    }

    /// `position` is the file's among those of its table that are new.
    fn submit(&mut self, table: &TableFolder, listing: &Listing, planned: &Planned, position: usize) -> Result<()> {
        let Planned { entry, name, target_name, window, is_touched } = *planned;
        let stamp = Stamp::new(&entry.metadata, window);
        let is_ordered = self.job.settings.order == Order::Changes;
        let (journal, event) =
            (self.journal.clone(), Event::Sent { path: entry.name.clone(), stamp: stamp.clone(), is_ordered });
        let mut file = DataFile::new(table.clone(), target_name.to_owned(), Body::Copy(entry.clone()))
            .in_window(window)
            .may_be_there(is_touched || position < self.in_doubt)
            .when_done(move || lock(&journal).record(event));
        if self.job.settings.dfm {
            let (job, table, entry, dfm) = (self.job.clone(), table.clone(), entry.clone(), supplied(listing, name));
            file = file.described_by(move || describe(&job, &table, &entry, dfm));
        }
        self.publisher.submit(file)?;
        self.queued.insert(entry.name.clone(), stamp);
        if is_ordered && !is_touched {
            self.last_queued.insert(table.clone(), name.to_owned());
        }
        if let Some(window) = window {
            self.arrivals.insert(window, Timestamp::now());
            let latest = self.latest.entry(table.name().to_owned()).or_insert(window);
            *latest = window.max(*latest);
        }
        Ok(())
    }

    /// Announces, oldest first, each window that has ended and has all its files.
    fn announce(&mut self) -> Result<()> {
        loop {
            // While the journal is held no file is done, so a window that has all its files has them on record.
            let journal = lock(&self.journal);
            let first =
                journal.memory.owed.iter().find_map(|(name, tables)| Some((Window::parse(name)?, tables.clone())));
            let is_whole =
                |(window, _): &(Window, _)| window.end <= self.seen_until && self.publisher.has_all_of(*window);
            let Some((window, tables)) = first.filter(is_whole) else { return Ok(()) };
            drop(journal);
            let have_moved_on =
                tables.iter().all(|table| self.latest.get(table).is_some_and(|latest| *latest > window));
            let quiet_since = self.arrivals.get(&window).map_or(window.end, |arrival| window.end.max(*arrival));
            if self.job.watch && !have_moved_on && self.seen_until.duration_since(quiet_since) < WAIT_FOR_STRAGGLERS {
                return Ok(());
            }
            lock(&self.journal).record(Event::Closed { window: window.to_string() })?;
            for table in &tables {
                self.control.go_on()?;
                self.publisher.announce(&TableFolder::parse(table), window)?;
            }
            lock(&self.journal).record(Event::Announced { window: window.to_string() })?;
            self.arrivals.remove(&window);
            self.counts.windows_announced += 1;
        }
    }
}
