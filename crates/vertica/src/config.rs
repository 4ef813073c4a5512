//! Vertica's own connection settings.

use std::net::IpAddr;

use bulkwire_transport::{ExposeSecret, Host, Product, SecretString, Settings, SettingsError};

/// The variables that fill in what a URL leaves out, for [`Settings::parse`]. They are the ones that `vsql` reads.
pub const VARIABLES: &[(&str, &str)] = &[
    ("host", "VSQL_HOST"),
    ("port", "VSQL_PORT"),
    ("user", "VSQL_USER"),
    ("password", "VSQL_PASSWORD"),
    ("database", "VSQL_DATABASE"),
    ("sslmode", "VSQL_SSLMODE"),
    ("oauth_access_token", "VSQL_OAUTH_ACCESS_TOKEN"),
];

/// Everything needed to connect. `Debug` shows no secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// Hosts (backups last), login, TLS and timeout.
    pub settings: Settings,
    /// Whether to let the first node reached send the session to another.
    pub load_balance: bool,
    /// A node to prefer, by its [address](crate::Node::address). It is verified as the host that was given would be,
    /// and that host serves instead if the node cannot be reached.
    pub node: Option<IpAddr>,
    /// The workload, by which the server routes the session to a subcluster.
    pub workload: Option<String>,
    /// The session's name in `v_monitor.sessions`.
    pub label: Option<String>,
    /// An OAuth access token, in place of a password.
    pub oauth_access_token: Option<SecretString>,
    /// A one-time code, for accounts with a second factor.
    pub totp: Option<SecretString>,
}

impl Config {
    /// Parses a `vertica://` URL, and fills in what it leaves out from the process's [`VARIABLES`].
    pub fn from_url(url: &str) -> Result<Self, SettingsError> {
        Self::from_settings(Settings::parse(url, VARIABLES, |name| std::env::var(name).ok())?)
    }

    /// Takes Vertica's parameters, and refuses any others.
    pub fn from_settings(mut settings: Settings) -> Result<Self, SettingsError> {
        if settings.product != Product::Vertica {
            return Err(SettingsError::Malformed("it must begin with vertica://"));
        }
        let mut parameters = std::mem::take(&mut settings.parameters);
        let backups = parameters.take_with("backup_server_node", "hosts, with commas between", |list| {
            Host::parse_list(list, Product::Vertica.default_port())
        })?;
        settings.hosts.extend(backups.into_iter().flatten());
        let config = Self {
            settings,
            load_balance: parameters.take_flag("connection_load_balance")?.unwrap_or(false),
            node: None,
            workload: parameters.take("workload"),
            label: parameters.take("session_label").or(parameters.take("label")),
            oauth_access_token: parameters.take_secret("oauth_access_token"),
            totp: parameters.take_secret("totp"),
        };
        parameters.refuse_rest()?;
        if config.settings.user.is_none() && config.oauth_access_token.is_none() {
            return Err(SettingsError::Invalid { name: "user", expected: "given, in the URL or by VSQL_USER" });
        }
        let is_code = |code: &str| code.len() == 6 && code.bytes().all(|byte| byte.is_ascii_digit());
        if config.totp.as_ref().is_some_and(|code| !is_code(code.expose_secret())) {
            return Err(SettingsError::Invalid { name: "totp", expected: "six digits" });
        }
        Ok(config)
    }
}

/// Whether each statement commits by itself. There is no default, since a load's safety rests on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Autocommit {
    /// It does. COPY is then refused, as it could not be undone.
    On,
    /// Work waits for COMMIT, and a lost connection rolls it back. DDL and TRUNCATE still commit.
    Off,
}

impl Autocommit {
    /// Reads the value of the server's `auto_commit` status.
    pub(crate) fn reported(value: &str) -> Self {
        if value.eq_ignore_ascii_case("on") { Self::On } else { Self::Off }
    }

    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::On => "on",
            Self::Off => "off",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Config, SettingsError> {
        Config::from_settings(Settings::parse(url, VARIABLES, |_| None)?)
    }

    #[test]
    fn python_and_jdbc_names_both_work() {
        for query in [
            "connection_load_balance=true&backup_server_node=b,c:1&session_label=x&workload=w",
            "ConnectionLoadBalance=1&BackupServerNode=b,c:1&Label=x&Workload=w",
        ] {
            let config = parse(&format!("vertica://u@a/d?{query}")).unwrap();
            assert_eq!(config.settings.to_string(), "vertica://u@a:5433,b:5433,c:1/d");
            assert!(config.load_balance);
            assert_eq!((config.label.as_deref(), config.workload.as_deref()), (Some("x"), Some("w")));
        }
    }

    #[test]
    fn a_refusal_names_the_setting() {
        let cases = [
            ("vertica://a/d", "VSQL_USER"),
            ("vertica://u@a/d?totp=12", "totp"),
            ("vertica://u@a/d?mars=on", "mars"),
            ("postgres://u@a/d", "vertica://"),
        ];
        for (url, named) in cases {
            assert!(parse(url).unwrap_err().to_string().contains(named), "{url}");
        }
    }

    #[test]
    fn debug_shows_no_secret() {
        let shown = format!("{:?}", parse("vertica://u:hush@a/d?totp=918273&oauth_access_token=hush").unwrap());
        assert!(!shown.contains("hush") && !shown.contains("918273"), "{shown}");
    }
}
