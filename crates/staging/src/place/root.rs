//! A bucket, a container or a cluster: the part of a URL that comes before the path.

use std::io;
use std::sync::OnceLock;

use super::environment::Variables;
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
    #[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "only the remote stores read variables"))]
    variables: Variables,
    store: OnceLock<Result<Box<dyn Store>, String>>,
}

impl Root {
    pub(super) fn disk() -> Root {
        Root { service: Service::Disk, url: String::new(), variables: Variables::default(), store: OnceLock::new() }
    }

    /// The reason for a refusal never repeats the URL, which may hold a secret.
    pub(super) fn parse(scheme: &str, authority: &str, variables: &Variables) -> Result<Root, &'static str> {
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
        let url = format!("{scheme}://{authority}/");
        Ok(Root { service, url, variables: variables.clone(), store: OnceLock::new() })
    }

    /// The first call sets up the client, and fails before any request if credentials are missing.
    pub(super) fn store(&self) -> io::Result<&dyn Store> {
        let store = self.store.get_or_init(|| self.open().map_err(|error| error.to_string()));
        store.as_deref().map_err(|reason| io::Error::other(reason.clone()))
    }

    fn open(&self) -> io::Result<Box<dyn Store>> {
        #[cfg(feature = "remote")]
        let (variables, authority) = (&self.variables, self.url.split('/').nth(2).unwrap_or_default());
        Ok(match self.service {
            Service::Disk => Box::new(Local),
            #[cfg(feature = "cloud")]
            Service::S3 => Box::new(super::cloud::s3::open(authority, variables)?),
            #[cfg(feature = "cloud")]
            Service::Google => Box::new(super::cloud::google::open(authority, variables)?),
            #[cfg(feature = "cloud")]
            Service::Azure => Box::new(super::cloud::azure::open(authority, variables)?),
            #[cfg(not(feature = "cloud"))]
            Service::S3 | Service::Google | Service::Azure => {
                return Err(io::Error::other("this build has no object stores: it lacks the feature `cloud`"));
            }
            #[cfg(feature = "hdfs")]
            Service::Hdfs => Box::new(super::hdfs::Hdfs::open(authority, variables)?),
            #[cfg(not(feature = "hdfs"))]
            Service::Hdfs => return Err(io::Error::other("this build has no HDFS: it lacks the feature `hdfs`")),
        })
    }
}
