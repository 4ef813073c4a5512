//! Sets up a client for Google Cloud Storage's XML API.

use std::io;
use std::path::{Path, PathBuf};

use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};

use super::bucket::{Bucket, IfAbsent, to_io};
use super::http::Connector;
use super::settings::{client_options, credential};
use crate::place::environment::Variables;

pub(crate) fn open(bucket: &str, variables: &Variables) -> io::Result<Bucket> {
    let endpoint = variables.get("GOOGLE_BASE_URL");
    let mut builder = GoogleCloudStorageBuilder::new()
        .with_bucket_name(bucket)
        .with_client_options(client_options(endpoint)?)
        .with_http_connector(Connector { accepts_gzip: true, ..Connector::default() })
        .with_retry(variables.retries()?)
        .with_config(GoogleConfigKey::DisableBulkDelete, "true");
    if let Some(endpoint) = endpoint {
        builder = builder.with_base_url(endpoint.trim_end_matches('/'));
    }
    Ok(Bucket::new(with_credentials(builder, variables)?.build().map_err(to_io)?, IfAbsent::SingleRequest))
}

/// Left to itself, `object_store` asks the metadata service whenever it has no others.
fn with_credentials(
    builder: GoogleCloudStorageBuilder,
    variables: &Variables,
) -> io::Result<GoogleCloudStorageBuilder> {
    if variables.is_on("GOOGLE_SKIP_SIGNATURE")? {
        return Ok(builder.with_skip_signature(true).with_bearer_token(""));
    }
    if let Some(token) = variables.first(&["GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"]) {
        return Ok(builder.with_bearer_token(credential("access token", token)?));
    }
    let file = variables.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from);
    if let Some(file) = file.or_else(|| gcloud_file(variables).filter(|file| file.exists())) {
        file.metadata().map_err(|error| io::Error::other(format!("{}: {error}", file.display())))?;
        return Ok(builder.with_application_credentials(file.to_string_lossy()));
    }
    let usual = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`";
    variables.allow_instance_credentials(usual).map(|()| builder)
}

fn gcloud_file(variables: &Variables) -> Option<PathBuf> {
    let (home, folder) = if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
    let folder = variables
        .get("CLOUDSDK_CONFIG")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(variables.get(home)?).join(folder)));
    Some(folder?.join("application_default_credentials.json"))
}
