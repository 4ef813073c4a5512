//! A bucket, a container or a cluster: the part of a URL that comes before the path.

use std::io;

use super::local::Local;
use super::store::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Service {
    Disk,
    S3,
    Google,
    Azure,
    Hdfs,
}

pub(super) struct Root {
    pub(super) service: Service,
    /// Such as `s3://bucket/`. Empty for the local disk.
    pub(super) url: String,
}

impl Root {
    pub(super) fn disk() -> Root {
        Root { service: Service::Disk, url: String::new() }
    }

    /// The reason for a refusal never repeats the URL, which may hold a secret.
    pub(super) fn parse(scheme: &str, authority: &str) -> Result<Root, &'static str> {
        let scheme = scheme.to_ascii_lowercase();
        let is_name = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        };
        let (service, is_valid) = match scheme.as_str() {
            "s3" | "s3a" => (Service::S3, is_name(authority)),
            "gs" => (Service::Google, is_name(authority)),
            "az" => (Service::Azure, is_name(authority)),
            "abfs" | "abfss" => (Service::Azure, authority.splitn(2, '@').all(is_name)),
            "hdfs" => {
                let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
                (Service::Hdfs, authority.is_empty() || is_name(host) && port.parse::<u16>().is_ok())
            }
            _ => return Err("the known kinds are s3://, gs://, az://, abfss:// and hdfs://"),
        };
        if !is_valid {
            return Err("a bucket, container or host must follow ://, and credentials come from the environment");
        }
        Ok(Root { service, url: format!("{scheme}://{authority}/") })
    }

    pub(super) fn store(&self) -> io::Result<&dyn Store> {
        match self.service {
            Service::Disk => Ok(&Local),
            _ => Err(io::Error::other("this build has no support for that store")),
        }
    }
}
