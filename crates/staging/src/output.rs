//! A file that takes its name only when it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;
use crate::error::at;

/// A file being written under a hidden name beside its own. Dropping it leaves the folder as it was.
///
/// Standard output, pipes and devices cannot be renamed, and are written directly.
pub struct OutputFile {
    name: String,
    writer: BufWriter<Sink>,
    rename: Option<Rename>,
}

enum Sink {
    File(File),
    Stdout(io::Stdout),
}

struct Rename {
    from: TempPath,
    to: PathBuf,
    overwrite: bool,
}

impl OutputFile {
    /// Starts the file at `path`, or standard output for `-`. Missing folders are made.
    pub fn create(path: &Path, overwrite: bool) -> Result<OutputFile, Error> {
        if path == Path::new("-") {
            return Ok(OutputFile {
                name: "stdout".into(),
                writer: BufWriter::new(Sink::Stdout(io::stdout())),
                rename: None,
            });
        }
        let name = path.display().to_string();
        let existing = fs::metadata(path).ok();
        let (file, rename) = match &existing {
            Some(existing)
                if !existing.is_file() || path.starts_with("/dev/fd") || path.parent() == Some("/dev".as_ref()) =>
            {
                (File::options().append(true).open(path).map_err(at(&name))?, None)
            }
            Some(_) if !overwrite => return Err(Error::Exists { name }),
            _ => {
                // Through a link, it is the file behind it that is replaced.
                let to = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(at(&name))?;
                let (file, from) = create_beside(&to, existing.as_ref()).map_err(at(&name))?;
                (file, Some(Rename { from, to, overwrite }))
            }
        };
        Ok(OutputFile { name, writer: BufWriter::new(Sink::File(file)), rename })
    }

    /// Whether no one can see what is written until it is finished.
    pub fn is_hidden(&self) -> bool {
        self.rename.is_some()
    }

    /// Appends bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.writer.write_all(bytes).map_err(at(&self.name))
    }

    /// Puts the file on disk under its name.
    pub fn finish(mut self) -> Result<(), Error> {
        self.writer.flush().map_err(at(&self.name))?;
        let (Some(Rename { from, to, overwrite }), Sink::File(file)) = (self.rename, self.writer.get_ref()) else {
            return Ok(());
        };
        file.sync_all().map_err(at(&self.name))?;
        let renamed = if overwrite { from.persist(&to) } else { from.persist_noclobber(&to) };
        renamed.map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists { name: self.name.clone() },
            _ => at(&self.name)(failure.error),
        })?;
        // The file is there either way, and not every file system can sync a folder.
        let _ = File::open(folder_of(&to)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn create_beside(path: &Path, replaced: Option<&fs::Metadata>) -> io::Result<(File, TempPath)> {
    fs::create_dir_all(folder_of(path))?;
    let open = |path: &Path| File::options().write(true).create_new(true).open(path);
    let (file, temporary) = tempfile::Builder::new().prefix(".bulkwire-").make_in(folder_of(path), open)?.into_parts();
    if let Some(replaced) = replaced {
        file.set_permissions(replaced.permissions())?;
    }
    Ok((file, temporary))
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::File(file) => file.write(bytes),
            Sink::Stdout(stdout) => stdout.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Sink::File(file) => file.flush(),
            Sink::Stdout(stdout) => stdout.flush(),
        }
    }
}
