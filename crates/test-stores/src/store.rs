//! The stores of `scripts/with-stores`, as its variables describe them.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use crate::{Fault, Proxy, Request};

/// All that is passed on. Any other variable of the caller's might name a real endpoint or a real key.
const VARIABLES: [&str; 14] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_CONFIG_FILE",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_ENDPOINT_URL",
    "AWS_REGION",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AZURE_STORAGE_ACCOUNT",
    "AZURE_STORAGE_ENDPOINT",
    "AZURE_STORAGE_KEY",
    "GOOGLE_BASE_URL",
    "GOOGLE_SKIP_SIGNATURE",
    "HADOOP_CONF_DIR",
    "HADOOP_USER_NAME",
];

/// A folder that no other test uses. Making one panics unless its store was started, on loopback.
#[derive(Clone, Debug)]
pub struct TestStore {
    /// The folder, ending in `/`.
    pub url: String,
    /// The whole environment that reaches it: an endpoint and dummy keys.
    pub variables: BTreeMap<String, String>,
    endpoint_variable: Option<&'static str>,
}

impl TestStore {
    /// MinIO.
    pub fn s3() -> TestStore {
        TestStore::new("BULKWIRE_TEST_S3", "AWS_", Some("AWS_ENDPOINT_URL"))
    }

    /// MinIO, spoken to as Google Cloud Storage. It honours create-if-absent only [behind](Self::behind) a proxy.
    pub fn gcs() -> TestStore {
        TestStore::new("BULKWIRE_TEST_GCS", "GOOGLE_", Some("GOOGLE_BASE_URL"))
    }

    /// Azurite.
    pub fn azure() -> TestStore {
        TestStore::new("BULKWIRE_TEST_AZURE", "AZURE_", Some("AZURE_STORAGE_ENDPOINT"))
    }

    /// HDFS, which takes no proxy.
    pub fn hdfs() -> TestStore {
        let store = TestStore::new("BULKWIRE_TEST_HDFS", "HADOOP_", None);
        loopback_address(&store.url);
        store
    }

    fn new(url_variable: &str, prefix: &str, endpoint_variable: Option<&'static str>) -> TestStore {
        let top =
            std::env::var(url_variable).unwrap_or_else(|_| panic!("{url_variable} is unset: use scripts/with-stores"));
        let is_passed_on = |name: &str| name.starts_with(prefix) && VARIABLES.contains(&name);
        let variables = std::env::vars().filter(|(name, _)| is_passed_on(name)).collect();
        let store = TestStore { url: format!("{top}{:016x}/", fastrand::u64(..)), variables, endpoint_variable };
        if let Some(name) = endpoint_variable {
            loopback_address(&store.variables[name]);
        }
        store
    }

    /// Starts a proxy that treats each request as `rule` says, and points the variables at it.
    pub fn behind(&mut self, rule: impl Fn(&Request) -> Fault + Send + Sync + 'static) -> Proxy {
        let name = self.endpoint_variable.expect("the store speaks HTTP");
        let endpoint = self.variables.get_mut(name).expect("checked when the store was made");
        let server = loopback_address(endpoint);
        let proxy = Proxy::start(Some(server), rule);
        *endpoint = endpoint.replace(&server.to_string(), &proxy.address().to_string());
        proxy
    }
}

fn loopback_address(url: &str) -> SocketAddr {
    let address = url.split('/').nth(2).and_then(|authority| authority.parse::<SocketAddr>().ok());
    address.filter(|address| address.ip().is_loopback()).expect("a test store listens on loopback")
}
