//! A table's folder in Qlik Replicate's layout, filled under an upload order.
//!
//! Files are stored as they are finished, and stay hidden until the job commits, unless it has `--max-file-age`.

mod commit_time;
mod describe;
mod series;
mod session;

use std::sync::Arc;

use bulkwire_staging::upload::{Order, Settings};
use bulkwire_staging::{OutputFile, Place};
use commit_time::{ByCommitTime, has_header_columns};
use describe::table_folder;
use series::Series;
use session::Session;

use super::format::Format;
use super::outlet::{Ending, Finished, Group, Outlet, Split};
use crate::attempt::Outcome;
use crate::error::Result;
use crate::{Control, Error, Existing, FileTarget, upload};

pub(super) struct Tables {
    root: Place,
    target: FileTarget,
    settings: Settings,
    control: Control,
    session: Option<Session>,
}

/// Refuses what can be seen to be wrong without touching the place.
pub(super) fn check(target: &FileTarget, settings: &Settings) -> Result<()> {
    upload::check(settings, &Place::parse(&target.path)?)?;
    table_folder(target, false)?;
    match settings.order {
        Order::FullLoad if target.max_file_age.is_some() => {
            Err(Error::usage("a full load appears as a whole, so it has no use for --max-file-age"))
        }
        Order::Changes | Order::PartitionedChanges(_) if target.existing == Existing::Overwrite => {
            Err(Error::usage("changes are added to a table's folder, so there is nothing for --overwrite to replace"))
        }
        _ => Ok(()),
    }
}

/// The size of a file if the job sets none.
pub(super) fn usual_file_bytes(settings: &Settings) -> u64 {
    if settings.order == Order::FullLoad { 1 << 30 } else { 32 << 20 }
}

impl Tables {
    pub(super) fn new(root: Place, target: &FileTarget, settings: &Settings) -> Tables {
        let (root, target, settings) = (root.absolute(), target.clone(), settings.clone());
        Tables { root, target, settings, control: Control::default(), session: None }
    }

    fn session(&mut self) -> Result<&mut Session> {
        self.session.as_mut().ok_or_else(|| Error::data(format!("{} is not open", self.root)))
    }
}

impl Outlet for Tables {
    fn check(&mut self) -> Result<()> {
        // Which folder changes go to depends on their columns. To ask for a file still shows that the store answers.
        let folder = table_folder(&self.target, false)?.place(&self.root, None)?;
        match self.settings.order {
            Order::FullLoad => Series::open(folder, Order::FullLoad, self.target.existing).map(drop),
            _ => Ok(folder.stat().map(drop)?),
        }
    }

    fn open(&mut self, control: &Control) -> Result<()> {
        self.control = control.clone();
        self.check()
    }

    fn begin(&mut self, format: &Arc<Format>) -> Result<Option<Arc<dyn Split>>> {
        let (columns, order) = (&format.description.columns, self.settings.order);
        let split: Option<Arc<dyn Split>> = match order {
            Order::PartitionedChanges(partitioning) => Some(Arc::new(ByCommitTime::new(partitioning, columns)?)),
            _ => None,
        };
        let table = table_folder(&self.target, order != Order::FullLoad && has_header_columns(columns))?;
        self.session = Some(Session::start(self, table, format)?);
        Ok(split)
    }

    fn create(&mut self, group: Group) -> Result<OutputFile> {
        self.session()?.create(group)
    }

    fn accept(&mut self, file: Finished) -> Result<()> {
        self.session()?.accept(file)
    }

    fn pause(&mut self) -> Result<()> {
        self.session()?.pause()
    }

    fn commit(&mut self) -> Result<()> {
        self.session()?.commit()
    }

    fn close(&mut self) -> Ending {
        self.session.take().map_or(Ending::new(Outcome::NotCommitted), Session::close)
    }
}
