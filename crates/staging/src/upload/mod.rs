//! Sends the files of tables in parallel, and makes them visible in order, in Qlik Replicate's layout.
//!
//! A [`Publisher`] takes each table's files in the order of their creation. For each it publishes the data, then the
//! [`Dfm`], then a line in the reference file, and then runs the [`PostUpload`] command.
//!
//! ```
//! use bulkwire_staging::Place;
//! use bulkwire_staging::upload::{Body, DataFile, Order, Publisher, Settings, TableFolder};
//!
//! let (from, to) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! std::fs::write(from.path().join("20170102-091759447.csv"), "id\n1\n")?;
//!
//! let publisher = Publisher::start(Place::local(to.path()), Settings::new(Order::Changes))?;
//! for entry in Place::local(from.path()).list()? {
//!     publisher.submit(DataFile::new(TableFolder::parse("HR.EMP__ct"), entry.name.clone(), Body::Copy(entry)))?;
//! }
//! assert!(publisher.finish().failures.is_empty());
//! assert!(to.path().join("HR.EMP__ct/20170102-091759447.csv").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dfm;
mod file;
mod names;
mod post_upload;
mod publisher;
mod queue;
mod reference;
mod window;

use std::num::NonZeroUsize;

pub use dfm::{Contents, Dfm, Syntax};
pub use file::{Body, DataFile};
pub use names::{TableFolder, change_name, creation_time, load_name, load_number};
pub use post_upload::PostUpload;
pub use publisher::{Publisher, Report};
pub use reference::is_reference_file;
pub use window::{ANNOUNCEMENTS, Partitioning, Window};

/// Which files may appear before which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Any.
    FullLoad,
    /// A table's files appear strictly in the order of their creation.
    Changes,
    /// Any, each in the folder of a time window, which is announced once it has them all.
    PartitionedChanges(Partitioning),
}

impl Order {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Order::FullLoad => "full-load",
            Order::Changes => "changes",
            Order::PartitionedChanges(_) => "partitioned-changes",
        }
    }
}

/// How files are published.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Which files may appear before which.
    pub order: Order,
    /// How many files are worked on at once.
    pub jobs: NonZeroUsize,
    /// Whether each data file is followed by its [`Dfm`].
    pub dfm: bool,
    /// Whether each file of changes gets a line in a reference file. As in Replicate, a full load is not listed.
    pub reference_file: bool,
    /// What runs last for each data file.
    pub post_upload: Option<PostUpload>,
    /// Whether a file of the same name and other content is replaced. If not, it is a failure.
    pub overwrite: bool,
}

impl Settings {
    /// The most [`jobs`](Settings::jobs). Each is a thread.
    pub const MAX_JOBS: usize = 256;

    /// Data files only, 16 at once.
    pub fn new(order: Order) -> Settings {
        let jobs = NonZeroUsize::new(16).expect("16 is not 0");
        Settings { order, jobs, dfm: false, reference_file: false, post_upload: None, overwrite: false }
    }

    /// How many files of one table may be under way. A crash leaves no more than that visible and not done.
    pub fn max_under_way(&self) -> usize {
        2 * self.jobs.get().min(Settings::MAX_JOBS)
    }
}

/// One line of CSV.
fn csv_line(fields: &[&str]) -> String {
    let quoted = |field: &&str| match field.contains([',', '"', '\r', '\n']) {
        true => format!("\"{}\"", field.replace('"', "\"\"")),
        false => field.to_string(),
    };
    fields.iter().map(quoted).collect::<Vec<_>>().join(",") + "\n"
}
