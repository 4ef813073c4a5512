//! The variables that say how to reach the stores.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::root::Root;
use super::{Place, is_name};
use crate::Error;

/// Endpoints and credentials, as variables such as `AWS_ACCESS_KEY_ID`. The places that it parses share one client
/// for each bucket, and so its connections.
pub struct Environment {
    variables: Variables,
    roots: Mutex<HashMap<String, Arc<Root>>>,
}

#[derive(Clone, Default)]
#[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "only the remote stores read variables"))]
pub(super) struct Variables(Arc<HashMap<String, String>>);

#[cfg(feature = "remote")]
impl Variables {
    /// One that is set to nothing counts as unset.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

impl Environment {
    /// These variables, in place of the process's.
    pub fn new(variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Environment {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Environment { variables: Variables(Arc::new(variables)), roots: Mutex::default() }
    }

    pub(super) fn of_process() -> &'static Environment {
        static PROCESS: LazyLock<Environment> = LazyLock::new(|| {
            let variables = std::env::vars_os();
            Environment::new(
                variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())),
            )
        });
        &PROCESS
    }

    /// As [`Place::parse`].
    pub fn place(&self, text: impl AsRef<Path>) -> Result<Place, Error> {
        let text = text.as_ref();
        let lossy = text.to_string_lossy();
        // One letter is a Windows drive.
        let is_scheme =
            |scheme: &str| scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
        let Some((scheme, rest)) = lossy.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            return Ok(Place::local(text));
        };
        let refuse = |reason| Error::BadPlace { name: format!("{scheme}://..."), reason };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let root = Root::parse(scheme, authority, &self.variables).map_err(refuse)?;
        if text.to_str().is_none() || !path.split_terminator('/').all(is_name) {
            return Err(refuse(
                "each name in the path must be UTF-8 without control characters, and not empty, . or ..",
            ));
        }
        if path.contains("?sig=") || path.contains("&sig=") || path.to_ascii_lowercase().contains("signature=") {
            return Err(refuse("a signature cannot be part of the URL: credentials come from the environment"));
        }
        let mut roots = self.roots.lock().unwrap_or_else(PoisonError::into_inner);
        let root = roots.entry(root.url.clone()).or_insert_with(|| Arc::new(root)).clone();
        Ok(Place { root, path: Path::new(path).into() })
    }
}
