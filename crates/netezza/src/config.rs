//! Netezza's own connection settings.

use bulkwire_core::Charset;
use bulkwire_transport::{Product, Settings, SettingsError};

/// The variables that fill in what a URL leaves out, for [`Settings::parse`]. They are the ones that `nzsql` reads.
pub const VARIABLES: &[(&str, &str)] = &[
    ("host", "NZ_HOST"),
    ("port", "NZ_DBMS_PORT"),
    ("user", "NZ_USER"),
    ("password", "NZ_PASSWORD"),
    ("database", "NZ_DATABASE"),
    ("sslrootcert", "NZ_CA_CERT_FILE"),
];

/// Which of IBM's drivers the client says that it is. The server checks an external table's REMOTESOURCE against it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ClientType {
    /// Works with every release.
    #[default]
    Jdbc,
    /// Has external tables from release 11.1.2 on.
    Python,
}

impl ClientType {
    pub(crate) fn code(self) -> i16 {
        match self {
            Self::Jdbc => 3,
            Self::Python => 13,
        }
    }

    pub(crate) fn remote_source(self) -> &'static str {
        match self {
            Self::Jdbc => "jdbc",
            Self::Python => "python",
        }
    }
}

/// What statements and types must know about an installation, and the server cannot tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    /// `client_type`: sets the handshake's client type and REMOTESOURCE together.
    pub client_type: ClientType,
    /// `varchar_encoding`: what CHAR and VARCHAR hold. They are meant for Latin-9, but the server stores any bytes, and
    /// some sites keep UTF-8 in them. Their lengths then count bytes.
    pub varchar_charset: Charset,
}

impl Default for Site {
    fn default() -> Self {
        Self { client_type: ClientType::default(), varchar_charset: Charset::Latin9 }
    }
}

/// Everything needed to connect. `Debug` shows no secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// Hosts, login, TLS and timeout.
    pub settings: Settings,
    /// Client type and encoding.
    pub site: Site,
}

impl Config {
    /// Parses a `netezza://` URL, and fills in what it leaves out from the process's [`VARIABLES`].
    pub fn from_url(url: &str) -> Result<Self, SettingsError> {
        Self::from_settings(Settings::parse(url, VARIABLES, |name| std::env::var(name).ok())?)
    }

    /// Takes Netezza's parameters, and refuses any others.
    pub fn from_settings(mut settings: Settings) -> Result<Self, SettingsError> {
        if settings.product != Product::Netezza {
            return Err(SettingsError::Malformed("it must begin with netezza://"));
        }
        let parameters = &mut settings.parameters;
        let client_type = parameters.take_with("client_type", "jdbc or python", |text| {
            [ClientType::Jdbc, ClientType::Python].into_iter().find(|ty| ty.remote_source().eq_ignore_ascii_case(text))
        })?;
        let varchar_charset = parameters.take_with("varchar_encoding", "latin9 or utf8", |text| {
            match text.replace('-', "").to_ascii_lowercase().as_str() {
                "latin9" => Some(Charset::Latin9),
                "utf8" => Some(Charset::Utf8),
                _ => None,
            }
        })?;
        parameters.refuse_rest()?;
        if settings.user.is_none() {
            return Err(SettingsError::Invalid { name: "user", expected: "given, in the URL or by NZ_USER" });
        }
        if settings.database.is_none() {
            return Err(SettingsError::Invalid { name: "database", expected: "given, in the URL or by NZ_DATABASE" });
        }
        let default = Site::default();
        let site = Site {
            client_type: client_type.unwrap_or(default.client_type),
            varchar_charset: varchar_charset.unwrap_or(default.varchar_charset),
        };
        Ok(Self { settings, site })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Config, SettingsError> {
        Config::from_settings(Settings::parse(url, VARIABLES, |_| None)?)
    }

    #[test]
    fn parameters_set_the_site() {
        assert_eq!(parse("netezza://u@a/D").unwrap().site, Site::default());
        assert_eq!(
            parse("jdbc:netezza://a/D;user=u;clientType=Python;varcharEncoding=UTF-8").unwrap().site,
            Site { client_type: ClientType::Python, varchar_charset: Charset::Utf8 }
        );
    }

    #[test]
    fn variables_fill_in_what_the_url_lacks() {
        let set = [("NZ_HOST", "nz1"), ("NZ_USER", "etl"), ("NZ_PASSWORD", "hush"), ("NZ_DATABASE", "SALES")];
        let lookup = |name: &str| set.iter().find(|(variable, _)| *variable == name).map(|(_, text)| text.to_string());
        let config = Config::from_settings(Settings::parse("netezza://me@", VARIABLES, lookup).unwrap()).unwrap();
        assert_eq!(config.settings.to_string(), "netezza://me@nz1:5480/SALES");
        assert!(config.settings.password.is_some() && !format!("{config:?}").contains("hush"));
    }

    #[test]
    fn a_refusal_names_the_setting() {
        let cases = [
            ("netezza://a/D", "NZ_USER"),
            ("netezza://u@a", "NZ_DATABASE"),
            ("netezza://u@a/D?client_type=odbc", "client_type"),
            ("netezza://u@a/D?varchar_encoding=latin1", "varchar_encoding"),
            ("netezza://u@a/D?mars=on", "mars"),
            ("postgres://u@a/D", "netezza://"),
        ];
        for (url, named) in cases {
            assert!(parse(url).unwrap_err().to_string().contains(named), "{url}");
        }
    }
}
