//! The data file, and what has been committed to it.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::catalog::Catalog;
use super::dialect::Rules;
use super::history::History;
use super::locks::Locks;
use crate::error::{Error, Result, StartError};
use crate::lock;

/// "BWSB", in the header field that SQLite keeps for telling one program's files from another's.
const APPLICATION_ID: i32 = 0x4257_5342;
const FORMAT_VERSION: i32 = 1;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The database as of one commit.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) epoch: i64,
    pub(super) catalog: Catalog,
}

/// Numbers that are handed out once, whether or not the transaction commits.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Counters {
    pub(super) relations: u64,
    /// How many identity values each table has used.
    pub(super) identities: BTreeMap<u64, i64>,
}

pub(crate) struct Store {
    pub(super) rules: &'static Rules,
    pub(super) locks: Locks,
    pub(super) counters: Mutex<Counters>,
    /// History goes back only to when the file was opened.
    pub(super) oldest_epoch: i64,
    /// Held by the one session that is committing.
    pub(super) commit_turn: Mutex<History>,
    latest: Mutex<Arc<Snapshot>>,
    path: PathBuf,
    /// Keeps SQLite from folding up its log whenever the last session ends. Closed before the file is released.
    _anchor: Mutex<Connection>,
    home: Home,
}

enum Home {
    /// SQLite locks the data file in its own way, so ownership is a lock on a file beside it.
    Lasting {
        _lock: File,
    },
    Scratch {
        _folder: TempDir,
    },
}

impl Store {
    pub(crate) fn open(file: Option<&Path>, rules: &'static Rules, lock_timeout: Duration) -> Result<Self, StartError> {
        let unusable = |path: &Path, source: Cause| StartError::Data { path: path.to_owned(), source };
        let (path, home) = match file {
            Some(file) => match claim(file) {
                Ok((path, lock)) => (path, Home::Lasting { _lock: lock }),
                Err(TryLockError::WouldBlock) => return Err(StartError::InUse(file.to_owned())),
                Err(TryLockError::Error(error)) => return Err(unusable(file, error.into())),
            },
            None => {
                let folder = TempDir::new().map_err(|error| unusable(&std::env::temp_dir(), error.into()))?;
                (folder.path().join("sandbox.db"), Home::Scratch { _folder: folder })
            }
        };
        let opened = connect(&path, &home).map_err(Cause::from).and_then(|sqlite| Ok((load(&sqlite, rules)?, sqlite)));
        let ((latest, counters), anchor) = opened.map_err(|cause| unusable(file.unwrap_or(&path), cause))?;
        Ok(Self {
            rules,
            locks: Locks::new(lock_timeout),
            counters: Mutex::new(counters),
            oldest_epoch: latest.epoch,
            commit_turn: Mutex::default(),
            latest: Mutex::new(Arc::new(latest)),
            path,
            _anchor: Mutex::new(anchor),
            home,
        })
    }

    pub(super) fn connect(&self) -> Result<Connection> {
        Ok(connect(&self.path, &self.home)?)
    }

    pub(super) fn latest(&self) -> Arc<Snapshot> {
        Arc::clone(&lock(&self.latest))
    }

    /// Commits SQLite's open transaction together with `snapshot`, then shows that to other sessions.
    pub(super) fn publish(&self, sqlite: &Connection, snapshot: Snapshot) -> Result<()> {
        let state = serde_json::to_string(&(&snapshot, &*lock(&self.counters))).map_err(Error::storage)?;
        sqlite.execute("UPDATE sandbox SET state = ?1", [state])?;
        sqlite.execute_batch("COMMIT")?;
        *lock(&self.latest) = Arc::new(snapshot);
        Ok(())
    }
}

/// Gives the file's one true name, so that two links to it cannot both be claimed.
fn claim(file: &Path) -> Result<(PathBuf, File), TryLockError> {
    let path = file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(TryLockError::Error)?;
    let lock = File::options().append(true).create(true).open(path.with_added_extension("lock"));
    let lock = lock.map_err(TryLockError::Error)?;
    lock.try_lock()?;
    Ok((path, lock))
}

fn connect(path: &Path, home: &Home) -> rusqlite::Result<Connection> {
    let sqlite = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
    sqlite.busy_timeout(Duration::from_secs(60))?;
    let synchronous = if matches!(home, Home::Lasting { .. }) { "FULL" } else { "OFF" };
    sqlite.execute_batch(&format!("PRAGMA synchronous = {synchronous}; PRAGMA temp_store = FILE"))?;
    Ok(sqlite)
}

fn load(sqlite: &Connection, rules: &Rules) -> Result<(Snapshot, Counters), Cause> {
    let number = |sql| sqlite.query_row(sql, [], |row| row.get::<_, i32>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        let catalog = Catalog { schemas: vec![rules.default_schema.to_owned()], relations: Vec::new() };
        let state = serde_json::to_string(&(Snapshot { epoch: 0, catalog }, Counters::default()))?;
        sqlite.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; BEGIN; PRAGMA application_id = {APPLICATION_ID};
             PRAGMA user_version = {FORMAT_VERSION}; CREATE TABLE sandbox (dialect, state)"
        ))?;
        sqlite.execute("INSERT INTO sandbox VALUES (?1, ?2)", [rules.name, &state])?;
        sqlite.execute_batch("COMMIT")?;
    }
    if number("PRAGMA application_id")? != APPLICATION_ID {
        return Err("it is not a sandbox's file".into());
    }
    let version = number("PRAGMA user_version")?;
    if version != FORMAT_VERSION {
        return Err(format!("it has format version {version}, and this sandbox reads version {FORMAT_VERSION}").into());
    }
    let (dialect, state): (String, String) =
        sqlite.query_row("SELECT dialect, state FROM sandbox", [], |row| row.try_into())?;
    if dialect != rules.name {
        return Err(format!("it belongs to a {dialect} sandbox").into());
    }
    let (mut snapshot, counters): (Snapshot, Counters) = serde_json::from_str(&state)?;
    for temporary in snapshot.catalog.relations.extract_if(.., |relation| relation.owner.is_some()) {
        sqlite.execute_batch(&format!("DROP TABLE IF EXISTS t{}", temporary.id))?;
    }
    for table in snapshot.catalog.relations.iter().filter(|relation| relation.query.is_none()) {
        sqlite.execute_batch(&format!("DELETE FROM t{} WHERE removed IS NOT NULL", table.id))?;
    }
    Ok((snapshot, counters))
}
