//! Where to connect, as whom, and how safely.

use std::fmt;
use std::net::Ipv6Addr;
use std::time::Duration;

use secrecy::SecretString;

use crate::{Error, Parameters, Product, SettingsError, TlsSettings, sanitize, url};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A server's name or address, and its port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// A DNS name, or an IP address without brackets.
    pub name: String,
    /// The TCP port.
    pub port: u16,
}

impl Host {
    /// Parses `name`, `name:port` or `[IPv6]:port`, separated by commas.
    pub fn parse_list(list: &str, default_port: u16) -> Option<Vec<Self>> {
        list.split(',').map(|host| Self::parse(host.trim(), default_port)).collect()
    }

    fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') && !is_ipv6(text) => (name, parse_port(port)?),
            _ => (text, default_port),
        };
        let name = match name.strip_prefix('[') {
            Some(bracketed) => bracketed.strip_suffix(']').filter(|address| is_ipv6(address))?,
            None if name.is_empty() => "localhost",
            None => name,
        };
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        (is_name || is_ipv6(name)).then(|| Self { name: name.to_owned(), port })
    }
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn parse_port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|&port| port != 0)
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_ipv6(&self.name) {
            write!(f, "[{}]:{}", self.name, self.port)
        } else {
            write!(f, "{}:{}", sanitize(self.name.as_bytes()), self.port)
        }
    }
}

/// A parsed database URL. Neither `Display` nor `Debug` shows a password or the value of a parameter.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The kind of database.
    pub product: Product,
    /// The servers to try, in order.
    pub hosts: Vec<Host>,
    /// Who logs in.
    pub user: Option<String>,
    /// Their password.
    pub password: Option<SecretString>,
    /// The database's name.
    pub database: Option<String>,
    /// Encryption, and how the server is verified.
    pub tls: TlsSettings,
    /// The limit on reaching each address, and again on logging in. Statements have none.
    pub connect_timeout: Duration,
    /// Whether a password or token may cross the network unencrypted.
    pub allow_cleartext: bool,
    /// What is left for the database's client, which must end with [`Parameters::refuse_rest`].
    pub parameters: Parameters,
}

impl Settings {
    /// Parses a URL and fills in what it leaves out.
    ///
    /// `variables` pairs a setting (`host`, `port`, `user`, `password`, `database` or any parameter) with the variable
    /// that `lookup` is asked for when the URL lacks it. The first that is set and not empty counts, and
    /// `BULKWIRE_SSLMODE` comes before them all.
    pub fn parse(
        url: &str,
        variables: &[(&str, &str)],
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingsError> {
        let (product, mut parameters) = url::parse(url)?;
        crate::tls::translate_jdbc_mode(&mut parameters)?;
        for (name, variable) in [("sslmode", "BULKWIRE_SSLMODE")].iter().chain(variables) {
            if !parameters.contains(name)
                && let Some(value) = lookup(variable).filter(|value| !value.is_empty())
            {
                parameters.push(name, value);
            }
        }
        let port = parameters.take_with("port", "a number from 1 to 65535", parse_port)?;
        let port = port.unwrap_or(product.default_port());
        let hosts = parameters.take_with(
            "host",
            "name, name:port or [IPv6]:port, with commas between several (Unix sockets are not supported)",
            |list| Host::parse_list(list, port),
        )?;
        let connect_timeout =
            parameters.take_with("connect_timeout", "a number of seconds, or 0 for no limit", parse_timeout)?;
        Ok(Self {
            product,
            hosts: hosts.unwrap_or_else(|| vec![Host { name: "localhost".into(), port }]),
            user: parameters.take("user"),
            password: parameters.take_secret("password"),
            database: parameters.take("database"),
            tls: TlsSettings::take(&mut parameters)?,
            connect_timeout: connect_timeout.unwrap_or(DEFAULT_CONNECT_TIMEOUT),
            allow_cleartext: parameters.take_flag("allow_cleartext")?.unwrap_or(false),
            parameters,
        })
    }

    /// Runs the part of connecting that follows [`Wire::dial`](crate::Wire::dial) under `connect_timeout`.
    pub async fn within_timeout<T, E: From<Error>>(&self, login: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        tokio::time::timeout(self.connect_timeout, login).await.map_err(|_| Error::Timeout(self.connect_timeout))?
    }
}

fn parse_timeout(seconds: &str) -> Option<Duration> {
    let limit = Duration::try_from_secs_f64(seconds.parse().ok()?).ok()?;
    Some(if limit.is_zero() { Duration::MAX } else { limit })
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let login = self.user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let hosts: Vec<_> = self.hosts.iter().map(Host::to_string).collect();
        let database = self.database.as_deref().unwrap_or_default();
        write!(f, "{}://{login}{}/{database}", self.product.scheme(), hosts.join(","))
    }
}
