//! Decides which of a table's files go now, and into which window.

use std::collections::HashMap;

use bulkwire_staging::Entry;
use bulkwire_staging::upload::{Dfm, Order, Partitioning, Settings, TableFolder, Window, creation_time};
use jiff::Timestamp;

use super::describe::modified;
use super::journal::{Memory, Stamp};
use super::scan::{Listing, age};
use crate::Error;
use crate::error::Result;

/// What the decisions rest on.
pub(super) struct Planner<'a> {
    pub(super) settings: &'a Settings,
    pub(super) memory: &'a Memory,
    /// The files that this run has handed on, by path, and the last of each table.
    pub(super) queued: &'a HashMap<String, Stamp>,
    pub(super) last_queued: &'a HashMap<TableFolder, String>,
}

/// What to do about one table.
#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) files: Vec<Planned<'a>>,
    /// How many finished files must wait.
    pub(super) waiting: usize,
    /// The earliest time of a file that is yet to come.
    pub(super) expected: Option<Timestamp>,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Planned<'a> {
    pub(super) entry: &'a Entry,
    /// Its path from the table's folder.
    pub(super) name: &'a str,
    /// Its path from the folder that it goes to.
    pub(super) target_name: &'a str,
    pub(super) window: Option<Window>,
    /// Whether a file of its name was sent, which had another size or time.
    pub(super) is_touched: bool,
}

impl Planner<'_> {
    fn stamp(&self, entry: &Entry) -> Option<&Stamp> {
        self.queued.get(&entry.name).or(self.memory.sent.get(&entry.name))
    }

    pub(super) fn is_new(&self, entry: &Entry) -> bool {
        self.stamp(entry).is_none_or(|stamp| !stamp.fits(&entry.metadata))
    }

    pub(super) fn plan<'a>(&self, table: &TableFolder, listing: &'a Listing) -> Result<Plan<'a>> {
        let mut new: Vec<_> = listing.finished.iter().filter(|(_, entry)| self.is_new(entry)).collect();
        let mut plan = Plan { waiting: new.len(), ..Plan::default() };
        if listing.is_incomplete {
            plan.warnings.push(format!("{} holds _INCOMPLETE, so its files wait", table.name()));
            return Ok(Plan { expected: Some(Timestamp::MIN), ..plan });
        }
        if self.settings.order == Order::Changes {
            let last = self.last_queued.get(table).or(self.memory.last.get(table.name()));
            let is_past = |name: &str| last.is_some_and(|last| age(name) <= age(last));
            if let Some((_, late)) = new.iter().find(|(name, entry)| is_past(name) && self.stamp(entry).is_none()) {
                let last = last.map_or("", String::as_str);
                return Err(Error::data(format!("{}: it comes too late, since {last} has been sent", late.place))
                    .with_hint("give it a name that sorts after that one, or remove it"));
            }
            let coming = listing.unfinished.iter().filter(|(name, _)| !is_past(name)).min_by_key(|(name, _)| age(name));
            if let Some((coming, unfinished)) = coming
                && let Some(behind) = new.iter().position(|(name, _)| age(name) > age(coming))
            {
                plan.warnings.push(format!("{} is not finished, so the files after it wait", unfinished.place));
                new.truncate(behind);
            }
        }
        if !new.is_empty() {
            self.check_dfms(table, listing, &mut plan.warnings)?;
        }
        plan.waiting -= new.len();
        plan.expected = listing.unfinished.iter().filter_map(|(name, _)| named_time(name)).min();
        for (name, entry) in new {
            let (window, target_name) = match self.settings.order {
                Order::PartitionedChanges(partitioning) => {
                    let window = self.window(partitioning, name, entry, &mut plan.warnings)?;
                    (Some(window), in_window(name).map_or(name.as_str(), |(_, rest)| rest))
                }
                _ => (None, name.as_str()),
            };
            plan.files.push(Planned { entry, name, target_name, window, is_touched: self.stamp(entry).is_some() });
        }
        Ok(plan)
    }

    fn check_dfms(&self, table: &TableFolder, listing: &Listing, warnings: &mut Vec<String>) -> Result<()> {
        if !self.settings.dfm {
            let has_dfms = !listing.dfms.is_empty();
            warnings.extend(has_dfms.then(|| format!("the .dfm files of {} are sent only with --dfm", table.name())));
            return Ok(());
        }
        let mut owners = HashMap::new();
        listing.finished.iter().try_for_each(|(name, entry)| match owners.insert(Dfm::path_of(name, false), name) {
            Some(other) => {
                Err(Error::data(format!("{}: its DFM would have the same name as that of {other}", entry.place)))
            }
            None => Ok(()),
        })
    }

    fn window(
        &self,
        partitioning: Partitioning,
        name: &str,
        entry: &Entry,
        warnings: &mut Vec<String>,
    ) -> Result<Window> {
        if let Some(window) = self.stamp(entry).and_then(Stamp::window) {
            return Ok(window);
        }
        let time = || named_time(name).unwrap_or_else(|| modified(entry));
        let own = in_window(name).map(|(window, _)| window).or_else(|| partitioning.window_of(time()));
        let open = own.and_then(|own| partitioning.first_open(own, self.memory.closed()));
        let open = open.ok_or_else(|| Error::data(format!("{}: no window holds {}", entry.place, time())))?;
        if own != Some(open) {
            warnings.push(format!("{} came after its window was closed, and goes to {open}", entry.place));
        }
        Ok(open)
    }
}

/// The window in whose folder a file lies already, and the rest of its path.
fn in_window(name: &str) -> Option<(Window, &str)> {
    name.split_once('/').and_then(|(folder, rest)| Some((Window::parse(folder)?, rest)))
}

fn named_time(name: &str) -> Option<Timestamp> {
    in_window(name).map(|(window, _)| window.start).or_else(|| creation_time(name.rsplit('/').next()?))
}
