//! Sets up a client for S3, or for a store that speaks its API.

use std::io;

use object_store::Certificate;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use super::bucket::{Bucket, IfAbsent, to_io};
use super::http::Connector;
use super::profile::Profile;
use super::settings::{client_options, credential, host_label};
use crate::place::environment::Variables;

/// Variables that go to `object_store` as they are. None of them chooses credentials.
const PASSED_ON: [&str; 8] = [
    "AWS_CHECKSUM_ALGORITHM",
    "AWS_ENDPOINT_URL_STS",
    "AWS_REQUEST_PAYER",
    "AWS_ROLE_SESSION_NAME",
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SSE_KMS_KEY_ID",
    "AWS_UNSIGNED_PAYLOAD",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
];

/// Profile keys that ask for a way of logging in that we lack. To pass over them would be to act as someone else.
const UNSUPPORTED: [&str; 5] = ["role_arn", "sso_session", "sso_start_url", "login_session", "credential_process"];

pub(crate) fn open(bucket: &str, variables: &Variables) -> io::Result<Bucket> {
    let profile = Profile::load(variables)?;
    let region = variables.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).or(profile.get("region"));
    let region = host_label("region", region.unwrap_or("us-east-1"))?;
    let endpoint = variables.first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
    if endpoint.is_none() && profile.get("services").is_some() {
        let name = &profile.name;
        return Err(io::Error::other(format!(
            "profile \"{name}\" has `services`, which we do not read: set AWS_ENDPOINT_URL"
        )));
    }
    let in_china = endpoint_in_china("s3", region);
    let endpoint = endpoint.or(profile.get("endpoint_url")).or(in_china.as_deref());

    let mut options = client_options(endpoint)?;
    if let Some(path) = variables.get("AWS_CA_BUNDLE").or(profile.get("ca_bundle")) {
        let pem = std::fs::read(path).map_err(|error| io::Error::other(format!("{path}: {error}")))?;
        for certificate in Certificate::from_pem_bundle(&pem).map_err(to_io)? {
            options = options.with_root_certificate(certificate);
        }
    }
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_region(region)
        .with_client_options(options)
        .with_http_connector(Connector::default())
        .with_retry(variables.retries()?)
        .with_disable_bulk_delete(true)
        // TLS guards the bytes already, and hashing them would be most of an upload's CPU time.
        .with_unsigned_payload(endpoint.is_none_or(|endpoint| endpoint.starts_with("https:")));
    if let Some(endpoint) = endpoint {
        let is_virtual = variables.is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST")?;
        builder = builder.with_endpoint(if is_virtual { virtual_host(endpoint, bucket) } else { endpoint.into() });
    }
    if let Some(endpoint) = endpoint_in_china("sts", region) {
        builder = builder.with_config(Key::StsEndpoint, endpoint);
    }
    // `object_store` passes over a key that comes without a kind of encryption.
    if let Some(key) = variables.get("AWS_SSE_KMS_KEY_ID") {
        builder = builder.with_sse_kms_encryption(key);
    }
    builder = with_credentials(pass_on(builder, variables, &PASSED_ON)?, variables, &profile)?;

    let is_conditional = variables.get("AWS_CONDITIONAL_PUT") != Some("disabled");
    Ok(Bucket::new(builder.build().map_err(to_io)?, if is_conditional { IfAbsent::Always } else { IfAbsent::Never }))
}

/// `object_store` takes every region to be under `amazonaws.com`.
fn endpoint_in_china(service: &str, region: &str) -> Option<String> {
    region.starts_with("cn-").then(|| format!("https://{service}.{region}.amazonaws.com.cn"))
}

/// `object_store` uses such an endpoint as it is, whichever bucket was asked for.
fn virtual_host(endpoint: &str, bucket: &str) -> String {
    let (endpoint, start) = (endpoint.trim_end_matches('/'), format!("://{bucket}."));
    if endpoint.contains(&start) { endpoint.into() } else { endpoint.replacen("://", &start, 1) }
}

fn pass_on(mut builder: AmazonS3Builder, variables: &Variables, names: &[&str]) -> io::Result<AmazonS3Builder> {
    for (name, value) in names.iter().filter_map(|name| Some((name, variables.get(name)?))) {
        builder = builder.with_config(name.to_ascii_lowercase().parse().map_err(to_io)?, value);
    }
    Ok(builder)
}

/// Left to itself, `object_store` asks the metadata service whenever it has no others.
fn with_credentials(builder: AmazonS3Builder, variables: &Variables, profile: &Profile) -> io::Result<AmazonS3Builder> {
    if variables.is_on("AWS_SKIP_SIGNATURE")? {
        return Ok(builder.with_skip_signature(true).with_access_key_id("").with_secret_access_key(""));
    }
    if let Some(builder) = with_keys(&builder, |name| variables.get(name))? {
        return Ok(builder);
    }
    let in_profile = |name: &str| profile.get(&name.to_ascii_lowercase());
    let web_identity = variables.get("AWS_WEB_IDENTITY_TOKEN_FILE").zip(variables.get("AWS_ROLE_ARN"));
    if let Some((file, role)) = web_identity.or(profile.get("web_identity_token_file").zip(profile.get("role_arn"))) {
        return Ok(builder.with_config(Key::WebIdentityTokenFile, file).with_config(Key::RoleArn, role));
    }
    if let Some(key) = UNSUPPORTED.into_iter().find(|key| profile.get(key).is_some()) {
        return Err(io::Error::other(format!(
            "profile \"{}\" logs in by `{key}`, which we cannot: `aws configure export-credentials --format env` \
             prints variables that work",
            profile.name
        )));
    }
    if let Some(builder) = with_keys(&builder, in_profile)? {
        return Ok(builder);
    }
    variables.allow_instance_credentials("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")?;
    let builder = match variables.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
        Some(endpoint) => builder.with_metadata_endpoint(endpoint.trim_end_matches('/')),
        None => builder,
    };
    let containers = [
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    ];
    match containers.map(|name| variables.get(name)) {
        // `object_store` would take the host's identity in place of the container's.
        [None, Some(_), None] => Err(io::Error::other(format!("{} needs {}", containers[1], containers[2]))),
        [None, None, _] if variables.is_on("AWS_EC2_METADATA_DISABLED")? => {
            Err(io::Error::other("no credentials: AWS_EC2_METADATA_DISABLED rules out this machine's own"))
        }
        _ => pass_on(builder, variables, &containers),
    }
}

fn with_keys<'a>(
    builder: &AmazonS3Builder,
    get: impl Fn(&str) -> Option<&'a str>,
) -> io::Result<Option<AmazonS3Builder>> {
    let builder = match (get("AWS_ACCESS_KEY_ID"), get("AWS_SECRET_ACCESS_KEY")) {
        (Some(id), Some(secret)) => {
            builder.clone().with_access_key_id(credential("access key's id", id)?).with_secret_access_key(secret)
        }
        (None, None) => return Ok(None),
        _ => return Err(io::Error::other("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is given")),
    };
    Ok(Some(match get("AWS_SESSION_TOKEN") {
        Some(token) => builder.with_token(credential("session token", token)?),
        None => builder,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_host_names_the_bucket_once() {
        for endpoint in ["https://store.example/", "https://lake.store.example"] {
            assert_eq!(virtual_host(endpoint, "lake"), "https://lake.store.example");
        }
    }
}
