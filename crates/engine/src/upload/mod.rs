//! Ships the finished files of a folder, one sub-folder a table.

mod describe;
mod journal;
mod plan;
mod scan;
mod shipment;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bulkwire_staging::Place;
use bulkwire_staging::upload::{Order, Report, Settings};
use shipment::Shipment;

use crate::control::blocking;
use crate::error::Result;
use crate::{Control, Error, ErrorKind, Status, Summary, TextFormat, Uploads, text};

/// How long a job that has failed or been stopped waits for the files that have begun to appear.
pub(crate) const TIME_TO_SETTLE: Duration = Duration::from_secs(8);
const STATE_FOLDER: &str = ".bulkwire-upload";

/// A job that copies files as they are. Running it again sends only what is not done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Upload {
    /// The folder that has a sub-folder for each table.
    pub folder: PathBuf,
    /// The folder that gets them.
    pub to: Place,
    /// How they are published.
    pub settings: Settings,
    /// Whether to follow the folder until the job is stopped, or a file fails.
    pub watch: bool,
    /// The folder that keeps what has been sent. By default it is `.bulkwire-upload` in `folder`.
    pub state_folder: Option<PathBuf>,
    /// How delimited files are written, for their DFMs.
    pub format: TextFormat,
    /// Whether Hive reads the target, so that DFMs must go under `_dfm/`.
    pub for_hive: bool,
    /// When to stop.
    pub timeout: Option<Duration>,
    /// Whether only to list what would be sent.
    pub dry_run: bool,
}

impl Upload {
    /// One pass over `folder`.
    pub fn new(folder: impl Into<PathBuf>, to: Place, settings: Settings) -> Upload {
        Upload {
            folder: folder.into(),
            to,
            settings,
            watch: false,
            state_folder: None,
            format: TextFormat::default(),
            for_hive: false,
            timeout: None,
            dry_run: false,
        }
    }

    /// Runs the job.
    pub async fn run(&self, control: &Control) -> Summary {
        let (started, job, handle) = (Instant::now(), self.clone(), control.clone());
        // The shipment notices a stop itself, and takes a moment to settle what is under way.
        let shipping = control.committing(blocking(move || {
            job.check()?;
            if job.dry_run { shipment::dry_run(&job) } else { Ok(Shipment::start(job, handle)?.run()) }
        }));
        let summary = control.unless_stopped(shipping).await.unwrap_or_else(|error| match error.kind() {
            ErrorKind::Stopped => Summary { status: Status::Unknown, ..Summary::new(Some(unsettled(error))) },
            _ => Summary::new(Some(error)),
        });
        Summary { seconds: started.elapsed().as_secs_f64(), target: self.to.to_string(), attempts: 1, ..summary }
    }

    fn state_folder(&self) -> PathBuf {
        self.state_folder.clone().unwrap_or_else(|| self.folder.join(STATE_FOLDER))
    }

    fn check(&self) -> Result<()> {
        check(&self.settings, &self.to)?;
        text::check_syntax(&self.format)?;
        let at_folder = |error| Error::data(error).within(self.folder.display());
        self.folder.read_dir().map_err(at_folder)?;
        let folder = self.folder.canonicalize().map_err(at_folder)?;
        let ours = [Some(self.to.clone()), self.state_folder.as_ref().map(Place::local)];
        match ours.iter().flatten().find(|place| place.absolute().as_path().is_some_and(|it| it.starts_with(&folder))) {
            Some(place) => {
                Err(Error::usage(format!("{place} is inside {}, so its files would be sent", folder.display())))
            }
            None => Ok(()),
        }
    }
}

/// Refuses what no job can publish.
pub(crate) fn check(settings: &Settings, to: &Place) -> Result<()> {
    if settings.jobs.get() > Settings::MAX_JOBS {
        return Err(Error::usage(format!("--upload-jobs can be {} at most", Settings::MAX_JOBS)));
    }
    match to.is_stdio() {
        true => Err(Error::usage("the folders of tables cannot go to standard output")),
        false => Ok(()),
    }
}

pub(crate) fn warning_about(settings: &Settings) -> Option<String> {
    let is_idle = settings.reference_file && settings.order == Order::FullLoad;
    is_idle.then(|| "a reference file lists only changes, so none was written for this full load".into())
}

impl Uploads {
    pub(crate) fn add(&mut self, report: &Report) {
        self.sent += report.done - report.found;
        self.already_sent += report.found;
        self.waiting += report.submitted - report.done;
    }
}

fn unsettled(stop: Error) -> Error {
    stop.within("it is not known whether the last files arrived").with_hint("run it again: that sends what is missing")
}
