//! A profile in AWS's `config` and `credentials` files.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};

use crate::place::environment::Variables;

pub(super) struct Profile {
    pub(super) name: String,
    settings: HashMap<String, String>,
}

impl Profile {
    /// The one that `AWS_PROFILE` names, which must exist, or else the default one, which need not.
    pub(super) fn load(variables: &Variables) -> io::Result<Profile> {
        let named = variables.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]);
        let name = named.unwrap_or("default");
        let home = variables.first(&["HOME", "USERPROFILE"]).map(|home| Path::new(home).join(".aws"));
        let file =
            |variable, name| variables.get(variable).map(PathBuf::from).or(home.as_ref().map(|home| home.join(name)));
        let (config, credentials) =
            (read(file("AWS_CONFIG_FILE", "config"))?, read(file("AWS_SHARED_CREDENTIALS_FILE", "credentials"))?);

        let sections = [
            config.section(Some("default")).filter(|_| name == "default"),
            config.section(Some(format!("profile {name}"))),
            credentials.section(Some(name)),
        ];
        if named.is_some_and(|name| name != "default") && sections.iter().all(Option::is_none) {
            return Err(io::Error::other(format!("AWS's config and credentials files have no profile \"{name}\"")));
        }
        let settings = sections.into_iter().flatten().flat_map(|section| section.iter());
        let settings = settings.map(|(key, value)| (key.to_ascii_lowercase(), value.to_owned())).collect();
        Ok(Profile { name: name.into(), settings })
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }
}

fn read(path: Option<PathBuf>) -> io::Result<Ini> {
    let Some(path) = path else { return Ok(Ini::new()) };
    let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    match Ini::load_from_file_opt(&path, literal) {
        Ok(file) => Ok(file),
        Err(ini::Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => Ok(Ini::new()),
        Err(ini::Error::Io(error)) => Err(io::Error::other(format!("{}: {error}", path.display()))),
        // The parser's own message may quote a secret.
        Err(ini::Error::Parse(error)) => {
            Err(io::Error::other(format!("{}, line {}: not a [section] or a key = value", path.display(), error.line)))
        }
    }
}
