//! The password file, read by libpq's rules.

use std::path::Path;
use std::{fs, io};

use bulkwire_transport::{Host, SecretString};

/// The password that a file holds for a login. A file that cannot be used counts as empty.
pub(crate) fn password(path: &Path, host: &Host, database: &str, user: &str) -> Option<SecretString> {
    match read(path) {
        Ok(text) => find(&String::from_utf8_lossy(&text), [&host.name, &host.port.to_string(), database, user])
            .map(SecretString::from),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => {
            tracing::warn!("the password file {} is ignored: {cause}", path.display());
            None
        }
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        return Err(io::Error::other("other users have access to it; chmod 600 it"));
    }
    fs::read(path)
}

/// The first line of `host:port:database:user:password` that matches settles it, even if its password is empty.
fn find(text: &str, login: [&str; 4]) -> Option<String> {
    let password_in = |mut line: &str| {
        for wanted in login {
            let (field, rest) = split_field(line);
            if field != wanted && !line.starts_with("*:") {
                return None;
            }
            line = rest?;
        }
        Some(split_field(line).0)
    };
    let mut lines = text.lines().map(|line| line.trim_end_matches('\r')).filter(|line| !line.starts_with('#'));
    lines.find_map(password_in).filter(|password| !password.is_empty())
}

/// A field without its escapes, and what follows its colon if it has one.
fn split_field(line: &str) -> (String, Option<&str>) {
    let (mut field, mut characters) = (String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => return (field, Some(characters.as_str())),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_match_as_in_libpq() {
        let cases = [
            ("\\:\\:1:5432:db:me:pw", Some("pw")),
            ("*:*:*:*:first\n*:*:*:*:second", Some("first")),
            ("*:1:*:*:no\n*:*:DB:*:no\n*:*:*:m:no\n*:*:*:me: yes \r\n", Some(" yes ")),
            ("#*:*:*:*:no\n\n\\*:*:*:*:no\n*:*:d*:*:no\n*:*:*:me", None),
            ("*:*:*:*:a\\:b\\\\c:rest", Some("a:b\\c")),
            ("*:*:*:*:ends\\", Some("ends\\")),
            ("*:*:*:*:\n*:*:*:*:later", None),
        ];
        for (text, expected) in cases {
            assert_eq!(find(text, ["::1", "5432", "db", "me"]).as_deref(), expected, "{text:?}");
        }
    }
}
