//! Named settings, waiting for whoever knows them.

use secrecy::{ExposeSecret, SecretString};

use crate::{SettingsError, sanitize};

/// The parameters of a URL that nobody has taken yet.
///
/// Names match without regard to case or underscores, so `application_name` also finds JDBC's `ApplicationName`.
/// Where a name is repeated, the last value counts. `Debug` shows no value.
#[derive(Debug, Clone, Default)]
pub struct Parameters(Vec<Parameter>);

#[derive(Clone)]
struct Parameter {
    key: String,
    /// How a refusal speaks of it.
    description: String,
    value: SecretString,
}

impl std::fmt::Debug for Parameter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.description)
    }
}

impl Parameters {
    /// Removes a parameter and returns its value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_secret(name).map(|value| value.expose_secret().to_owned())
    }

    /// Like [`take`](Self::take), for a password or a token.
    pub fn take_secret(&mut self, name: &str) -> Option<SecretString> {
        let key = key_of(name);
        self.0.extract_if(.., |parameter| parameter.key == key).last().map(|parameter| parameter.value)
    }

    /// Like [`take`](Self::take), for `true` or `false` (also `on`, `yes`, `1` and their opposites).
    pub fn take_flag(&mut self, name: &'static str) -> Result<Option<bool>, SettingsError> {
        self.take_with(name, "true or false", |value| match value.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Some(true),
            "false" | "off" | "no" | "0" => Some(false),
            _ => None,
        })
    }

    /// Like [`take`](Self::take), through a parser. When that fails, the error says what was `expected`.
    pub fn take_with<T>(
        &mut self,
        name: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, SettingsError> {
        self.take(name).map(|value| parse(&value).ok_or(SettingsError::Invalid { name, expected })).transpose()
    }

    /// Fails, naming the first, if any parameter is left: a misspelt setting must not pass unnoticed.
    pub fn refuse_rest(&self) -> Result<(), SettingsError> {
        self.0.first().map_or(Ok(()), |parameter| Err(SettingsError::Unknown(parameter.description.clone())))
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        let key = key_of(name);
        self.0.iter().any(|parameter| parameter.key == key)
    }

    pub(crate) fn push(&mut self, name: &str, value: String) {
        self.push_described(name, format!("\"{}\"", sanitize(name.as_bytes())), value);
    }

    pub(crate) fn push_described(&mut self, name: &str, description: String, value: String) {
        self.0.push(Parameter { key: key_of(name), description, value: value.into() });
    }
}

/// One spelling for each setting, whichever driver's name it came under.
fn key_of(name: &str) -> String {
    let key = name.replace('_', "").to_ascii_lowercase();
    match key.as_str() {
        "dbname" => "database".into(),
        "logintimeout" => "connecttimeout".into(),
        "tlsmode" => "sslmode".into(),
        "cacertfile" => "sslrootcert".into(),
        _ => key,
    }
}
