//! The files that a folder stands for.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use crate::manifest::{self, INCOMPLETE, MANIFEST, Manifest, SUCCESS};
use crate::{Checksum, Entry, Error, Input, Place};

const ALTERED: &str = "it is not as its folder's manifest lists it: it was altered or damaged";

pub(crate) fn add_folder(folder: &Place, inputs: &mut Vec<Input>) -> Result<(), Error> {
    let is_wanted = |name: &str| [INCOMPLETE, MANIFEST, SUCCESS].contains(&name) || !name.starts_with(['.', '_']);
    let entries = folder.list_where(&is_wanted)?;
    let by_name: HashMap<_, _> = entries.iter().map(|entry| (entry.name.as_str(), entry)).collect();
    let has_manifest = |prefix: &str| by_name.contains_key(&*format!("{prefix}{MANIFEST}"));
    for entry in &entries {
        let mut prefixes = [0].into_iter().chain(entry.name.match_indices('/').map(|(at, _)| at + 1));
        // The outermost manifest speaks for all that lies under it.
        match (
            prefixes.find(|end| has_manifest(&entry.name[..*end])).map(|end| entry.name.split_at(end)),
            entry.place.name(),
        ) {
            (Some((prefix, MANIFEST)), _) => {
                add_listed(&entry.place, |name| by_name.get(&*format!("{prefix}{name}")).copied(), inputs)?;
            }
            (Some(_), _) | (None, Some(SUCCESS)) => {}
            (None, Some(name)) if name.ends_with(".dfm") => {}
            (None, Some(INCOMPLETE)) => return Err(Error::Unfinished { name: folder_of(&entry.place).to_string() }),
            (None, _) => inputs.push(Input::new(entry.place.clone(), entry.metadata.clone())),
        }
    }
    Ok(())
}

fn folder_of(file: &Place) -> Place {
    file.parent().unwrap_or_else(|| file.clone())
}

fn add_listed<'a>(
    manifest: &Place,
    find: impl Fn(&str) -> Option<&'a Entry>,
    inputs: &mut Vec<Input>,
) -> Result<(), Error> {
    let folder = folder_of(manifest);
    let claim = find(INCOMPLETE).map(|entry| entry.place.get()).transpose()?.flatten();
    let broken = |place: &Place, reason: &str| Error::BadFolder { name: place.to_string(), reason: reason.into() };
    if !manifest::is_published(claim.as_deref(), find(SUCCESS).is_some()) {
        return Err(match claim {
            Some(_) => Error::Unfinished { name: folder.to_string() },
            None => broken(&folder, "the folder is unfinished: it has a manifest, but no _SUCCESS"),
        });
    }
    let json = manifest.get()?.ok_or_else(|| Error::Changed { name: folder.to_string() })?;
    let Manifest { description, files, .. } = Manifest::parse(&json).map_err(|reason| broken(manifest, &reason))?;
    let description = Arc::new(description);
    for file in files {
        let place = folder.join(&file.name)?;
        let entry =
            find(&file.name).ok_or_else(|| broken(&place, "it is missing, and its folder's manifest lists it"))?;
        if entry.metadata.bytes != file.checksum.bytes {
            return Err(broken(&place, ALTERED));
        }
        inputs.push(Input::new(place, entry.metadata.clone()).listed(description.clone(), file.checksum));
    }
    Ok(())
}

/// Fails, before it hands over the last bytes, unless all of them are as expected.
pub(crate) struct Verified<R> {
    inner: R,
    seen: Checksum,
    expected: Checksum,
}

impl<R> Verified<R> {
    pub(crate) fn new(inner: R, expected: Checksum) -> Verified<R> {
        Verified { inner, seen: Checksum::default(), expected }
    }
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.seen.update(&buffer[..read]);
        let is_over = self.seen.bytes >= self.expected.bytes || (read == 0 && !buffer.is_empty());
        if is_over && self.seen != self.expected { Err(io::Error::other(ALTERED)) } else { Ok(read) }
    }
}
