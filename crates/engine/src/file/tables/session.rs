//! One attempt's files, from their creation to the announcement of their windows.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bulkwire_staging::manifest::Listed;
use bulkwire_staging::upload::{Body, Contents, DataFile, Dfm, Order, Publisher, Settings, TableFolder, Window};
use bulkwire_staging::{OutputFile, Place};
use jiff::Timestamp;

use super::Tables;
use super::describe::{HiveTable, syntax};
use super::series::{Left, Series};
use crate::attempt::Outcome;
use crate::control::lock;
use crate::error::Result;
use crate::file::format::Format;
use crate::file::outlet::{Ending, Finished, Group};
use crate::upload::{TIME_TO_SETTLE, warning_about};
use crate::{Control, Error, Uploads};

pub(super) struct Session {
    settings: Settings,
    control: Control,
    table: TableFolder,
    series: Series,
    publisher: Publisher,
    /// Whether each file is to appear as soon as it is finished.
    is_live: bool,
    extension: String,
    /// What the DFMs have in common.
    contents: Contents,
    hive: Option<HiveTable>,
    open: Vec<Open>,
    done: Arc<Mutex<BTreeSet<String>>>,
    /// The windows that have files, the last that is announced, and the last that this job has rows for.
    windows: BTreeSet<Window>,
    announced: Option<Window>,
    latest: Option<Window>,
    late_rows: u64,
    counts: Uploads,
    is_committed: bool,
}

struct Open {
    place: Place,
    position: usize,
    path: String,
    window: Option<Window>,
    is_late: bool,
    started: Timestamp,
}

impl Session {
    pub(super) fn start(tables: &Tables, table: TableFolder, format: &Format) -> Result<Session> {
        let Tables { root, target, settings, control, .. } = tables;
        let series = Series::open(table.place(root, None)?, settings.order, target.existing)?;
        let is_live = target.max_file_age.is_some();
        if is_live && series.is_resumed() {
            return Err(series.cannot_resume());
        }
        let is_partitioned = matches!(settings.order, Order::PartitionedChanges(_));
        let publisher = Publisher::start(root.clone(), settings.clone())?;
        if !is_live {
            publisher.hold();
        }
        Ok(Session {
            settings: settings.clone(),
            control: control.clone(),
            is_live,
            extension: format.full_extension(),
            contents: Contents {
                syntax: syntax(target, format),
                columns: format.description.columns.clone(),
                records: None,
                written: Default::default(),
            },
            hive: HiveTable::of(target, format, (&table, series.folder()), is_partitioned)?,
            open: Vec::new(),
            done: Arc::default(),
            windows: series.windows(),
            announced: if is_partitioned { Window::last_announced(root, &table)? } else { None },
            latest: None,
            late_rows: 0,
            counts: Uploads::default(),
            is_committed: false,
            table,
            series,
            publisher,
        })
    }

    pub(super) fn create(&mut self, group: Group) -> Result<OutputFile> {
        let (mut window, mut is_late) = (None, false);
        if let Order::PartitionedChanges(partitioning) = self.settings.order {
            let own = Timestamp::from_second(group).ok().and_then(|time| partitioning.window_of(time));
            let placed = own.and_then(|own| partitioning.first_open(own, self.announced));
            window = Some(placed.ok_or_else(|| Error::data("no window is left for the rows"))?);
            is_late = placed != own && !self.series.is_resumed();
        }
        let (position, path) = self.series.next(window, &self.extension)?;
        let window = path.split_once('/').and_then(|(folder, _)| Window::parse(folder));
        self.latest = self.latest.max(window);
        // A batch makes sure of all its names at once, which spares the store a question for each.
        let file = self.series.folder().join_all(&path)?.create(!self.is_live)?;
        self.open.push(Open {
            place: file.place().clone(),
            position,
            path,
            window,
            is_late,
            started: Timestamp::now(),
        });
        Ok(file)
    }

    pub(super) fn accept(&mut self, Finished { file, rows, checksum }: Finished) -> Result<()> {
        let at = self.open.iter().position(|open| open.place == *file.place());
        let open = self.open.swap_remove(at.ok_or_else(|| Error::data(format!("{} is not open", file.place())))?);
        let is_needless = rows == 0 && self.settings.order != Order::FullLoad;
        if self.is_live || is_needless {
            self.series.forget();
        }
        let left = match self.is_live {
            _ if is_needless => return Ok(()),
            true => Left::Everything,
            false => self.series.enter(open.position, Listed { name: open.path.clone(), rows, checksum })?,
        };
        self.windows.extend(open.window);
        self.late_rows += if open.is_late { rows } else { 0 };
        let body = match left {
            Left::Everything => Body::Written { file, bytes: checksum.bytes },
            Left::AllButTheData => Body::Present,
            Left::Nothing => {
                self.counts.already_sent += 1;
                return Ok(());
            }
        };
        if self.is_live && self.publisher.report().submitted == 0 {
            self.declare_to_hive()?;
        }
        let contents =
            Contents { records: Some(rows), written: (open.started, Timestamp::now()), ..self.contents.clone() };
        let (table, order, is_apart) = (self.table.clone(), self.settings.order, self.hive.is_some());
        let name = open.place.name().unwrap_or_default().to_owned();
        let mut file = DataFile::new(self.table.clone(), name, body)
            .in_window(open.window)
            .described_by(move || Ok(Dfm::new(&table, order, &contents).apart(is_apart)));
        if !self.is_live {
            let done = self.done.clone();
            file = file.when_done(move || Ok(_ = lock(&done).insert(open.path)));
        }
        self.publisher.submit(file)?;
        self.wait(self.settings.jobs.get() - 1)
    }

    /// Waits until at most so many files are under way, and fails if any has.
    fn wait(&self, files: usize) -> Result<()> {
        while !self.publisher.wait(files, Duration::from_millis(50)) {
            self.control.go_on()?;
        }
        self.publisher.report().failures.first().map_or(Ok(()), |failure| Err(Error::from(&**failure)))
    }

    /// Changes come in the order of their commits, so a row of a later window shows that the earlier ones are whole.
    pub(super) fn pause(&mut self) -> Result<()> {
        self.wait(usize::MAX)?;
        let still_growing = self.open.iter().filter_map(|open| open.window).chain(self.latest).min();
        match still_growing.filter(|_| self.is_live) {
            Some(window) => self.announce_until(window.start),
            None => Ok(()),
        }
    }

    fn announce_until(&mut self, time: Timestamp) -> Result<()> {
        let (time, announced) = (time.min(Timestamp::now()), self.announced);
        let is_due = |window: &Window| window.end <= time && announced.is_none_or(|last| window.end > last.end);
        let due: Vec<_> = self.windows.iter().copied().filter(is_due).collect();
        let Some(last) = due.last() else { return Ok(()) };
        self.wait(0)?;
        self.declare_to_hive_until(Some(*last))?;
        for window in due {
            self.control.go_on()?;
            self.counts.windows_announced += u64::from(self.publisher.announce(&self.table, window)?);
            self.announced = Some(window);
        }
        Ok(())
    }

    fn declare_to_hive(&self) -> Result<()> {
        self.declare_to_hive_until(self.announced)
    }

    fn declare_to_hive_until(&self, last: Option<Window>) -> Result<()> {
        let windows = self.windows.iter().copied().filter(|window| Some(*window) <= last);
        self.hive.as_ref().map_or(Ok(()), |hive| hive.write_script(windows))
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.wait(0)?;
        let is_batch = self.series.has_batch();
        if is_batch {
            self.series.mark()?;
            self.publisher.let_go();
            self.wait(0)?;
            self.declare_to_hive()?;
        }
        self.announce_until(Timestamp::MAX)?;
        if is_batch {
            self.series.complete()?;
        }
        self.is_committed = true;
        Ok(())
    }

    pub(super) fn close(mut self) -> Ending {
        self.publisher.stop();
        let is_settled = self.publisher.wait(0, TIME_TO_SETTLE) && !self.publisher.report().is_in_doubt();
        let (report, folder) = (self.publisher.report(), self.series.folder().clone());
        let mut ending = Ending::new(if self.is_committed { Outcome::Committed } else { Outcome::NotCommitted });
        ending.warnings.extend(warning_about(&self.settings));
        if self.late_rows > 0 {
            let rows = self.late_rows;
            ending.warnings.push(format!(
                "{rows} of the rows came after their window was announced, and went to the next open one"
            ));
        }
        if !self.is_committed {
            let done = std::mem::take(&mut *lock(&self.done));
            let is_unfinished = self.series.abandon(done).unwrap_or(true);
            if !is_settled && (is_unfinished || self.is_live) {
                ending.outcome = Outcome::InDoubt;
            }
            if is_unfinished || report.shown > 0 {
                ending.committed.push(format!("{} of {} files in {folder}", report.shown, report.submitted));
            }
            ending.warnings.extend(is_unfinished.then(|| format!("the same job, run again, completes {folder}")));
            ending.is_past_return = is_unfinished || self.is_live && report.submitted > 0;
        }
        self.counts.add(&report);
        Ending { uploads: Some(self.counts), ..ending }
    }
}
