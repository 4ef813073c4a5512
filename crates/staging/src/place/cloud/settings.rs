//! The settings that all three clouds have.

use std::io;
use std::time::Duration;

use object_store::{ClientOptions, RetryConfig};

use crate::place::environment::Variables;

/// Lets a client ask the machine's metadata service for credentials.
const INSTANCE_CREDENTIALS: &str = "BULKWIRE_INSTANCE_CREDENTIALS";

impl Variables {
    pub(super) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(super) fn is_on(&self, name: &str) -> io::Result<bool> {
        match self.get(name).map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "1") => Ok(true),
            Some("false" | "0") | None => Ok(false),
            Some(_) => Err(io::Error::other(format!("{name} must be true or false"))),
        }
    }

    /// The last resort, once no other credentials were found. `usual` says how to give some.
    pub(super) fn allow_instance_credentials(&self, usual: &str) -> io::Result<()> {
        if self.is_on(INSTANCE_CREDENTIALS)? {
            return Ok(());
        }
        let message = format!("no credentials: {usual}, or {INSTANCE_CREDENTIALS}=true to use this machine's own");
        Err(io::Error::other(message))
    }

    pub(super) fn retries(&self) -> io::Result<RetryConfig> {
        let max_retries = self.get("BULKWIRE_STORE_RETRIES").map_or(Ok(10), str::parse);
        let max_retries = max_retries.map_err(|_| io::Error::other("BULKWIRE_STORE_RETRIES must be a number"))?;
        // One slow try of a large part must not use up the time for all of them.
        Ok(RetryConfig { max_retries, retry_timeout: Duration::from_secs(15 * 60), ..RetryConfig::default() })
    }
}

/// Plain HTTP is allowed only to an endpoint that is spelled so.
pub(super) fn client_options(endpoint: Option<&str>) -> io::Result<ClientOptions> {
    let is_plain = |endpoint: &str| {
        let uri = endpoint.parse::<http::Uri>().ok().filter(|_| !endpoint.contains(['@', '?', '#']));
        match uri.as_ref().and_then(http::Uri::scheme_str) {
            Some("https") => Ok(false),
            Some("http") => Ok(true),
            _ => Err(io::Error::other("the endpoint must be an https:// or http:// URL, with no credentials or query")),
        }
    };
    // The time allowed depends on a request's size, and is kept in `http`.
    let options = ClientOptions::new().with_timeout_disabled().with_connect_timeout(Duration::from_secs(10));
    Ok(options.with_allow_http(endpoint.map_or(Ok(false), is_plain)?))
}

/// A credential goes into a header, where a stray line end cannot.
pub(super) fn credential<'a>(what: &str, text: &'a str) -> io::Result<&'a str> {
    match text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(text),
        false => Err(io::Error::other(format!("the {what} holds a space or a character that is not plain ASCII"))),
    }
}

/// A region or an account becomes part of a host's name.
pub(super) fn host_label<'a>(what: &str, text: &'a str) -> io::Result<&'a str> {
    match text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        true => Ok(text),
        false => Err(io::Error::other(format!("the {what} can hold only letters, digits and hyphens"))),
    }
}
