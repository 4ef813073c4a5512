//! PostgreSQL's own connection settings.

use std::path::PathBuf;

use bulkwire_transport::{Product, Settings, SettingsError};

/// The variables that fill in what a URL leaves out, for [`Settings::parse`]. They are the ones that `psql` reads.
pub const VARIABLES: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("user", "USER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("database", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
];

/// Everything needed to connect. `Debug` shows no secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// Hosts, login, TLS and timeout.
    pub settings: Settings,
    /// Where to look for a password if the server wants one and the settings have none. By default `~/.pgpass`.
    pub passfile: Option<PathBuf>,
    /// The session's name in `pg_stat_activity`.
    pub application_name: String,
    /// Options for the server, such as `-c work_mem=64MB`.
    pub options: Option<String>,
    /// The session's `search_path`.
    pub current_schema: Option<String>,
}

impl Config {
    /// Parses a `postgres://` URL, and fills in what it leaves out from the process's [`VARIABLES`].
    pub fn from_url(url: &str) -> Result<Self, SettingsError> {
        Self::from_settings(Settings::parse(url, VARIABLES, |name| std::env::var(name).ok())?)
    }

    /// Takes PostgreSQL's parameters, and refuses any others.
    pub fn from_settings(mut settings: Settings) -> Result<Self, SettingsError> {
        if settings.product != Product::Postgres {
            return Err(SettingsError::Malformed("it must begin with postgres://"));
        }
        let mut parameters = std::mem::take(&mut settings.parameters);
        parameters.take_with("channel_binding", "prefer or disable; use sslmode=verify-full instead", |mode| {
            matches!(mode, "prefer" | "disable").then_some(())
        })?;
        let config = Self {
            settings,
            passfile: parameters.take("passfile").map(PathBuf::from).or_else(default_passfile),
            application_name: parameters.take("application_name").unwrap_or_else(|| "bulkwire".into()),
            options: parameters.take("options"),
            current_schema: parameters.take("current_schema"),
        };
        parameters.refuse_rest()?;
        if config.settings.user.is_none() {
            return Err(SettingsError::Invalid { name: "user", expected: "given, in the URL or by PGUSER" });
        }
        Ok(config)
    }

    pub(crate) fn user(&self) -> &str {
        self.settings.user.as_deref().unwrap_or_default()
    }

    pub(crate) fn database(&self) -> &str {
        self.settings.database.as_deref().unwrap_or(self.user())
    }
}

fn default_passfile() -> Option<PathBuf> {
    if cfg!(windows) {
        Some(PathBuf::from(std::env::var_os("APPDATA")?).join("postgresql").join("pgpass.conf"))
    } else {
        Some(std::env::home_dir()?.join(".pgpass"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str, variables: &[(&str, &str)]) -> Result<Config, SettingsError> {
        let lookup = |name: &str| variables.iter().find(|(found, _)| *found == name).map(|(_, text)| text.to_string());
        Config::from_settings(Settings::parse(url, VARIABLES, lookup)?)
    }

    #[test]
    fn variables_fill_in_only_what_the_url_leaves_out() {
        let variables = [("PGHOST", "b"), ("PGPORT", "6432"), ("PGUSER", "etl"), ("USER", "x"), ("PGPASSFILE", "p")];
        let config = parse("jdbc:postgresql://a?ApplicationName=n&currentSchema=s", &variables).unwrap();
        assert_eq!(config.settings.to_string(), "postgres://etl@a:6432/");
        assert_eq!((config.database(), config.application_name.as_str()), ("etl", "n"));
        assert_eq!((config.passfile, config.current_schema), (Some("p".into()), Some("s".into())));
    }

    #[test]
    fn a_refusal_names_the_setting() {
        let cases = [
            ("postgres://a/d", "PGUSER"),
            ("postgres://u@a/d?channel_binding=require", "channel_binding"),
            ("postgres://u@a/d?service=x", "service"),
            ("vertica://u@a/d", "postgres://"),
        ];
        for (url, named) in cases {
            assert!(parse(url, &[]).unwrap_err().to_string().contains(named), "{url}");
        }
    }
}
