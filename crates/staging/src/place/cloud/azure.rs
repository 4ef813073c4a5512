//! Sets up a client for Azure's Blob API, which also serves ADLS Gen2.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use object_store::azure::{AzureAccessKey, AzureConfigKey as Key, AzureCredential, MicrosoftAzureBuilder};

use super::bucket::{Bucket, IfAbsent, to_io};
use super::http::{Connector, SharedKey};
use super::settings::{client_options, credential, host_label};
use crate::place::environment::Variables;

/// A URL can send our token to no other hosts than these.
const CLOUDS: [&str; 3] = ["core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn"];

/// What belongs to one storage account.
#[derive(Default)]
struct Account<'a> {
    name: Option<&'a str>,
    endpoint: Option<&'a str>,
    cloud: Option<&'a str>,
    key: Option<&'a str>,
    signature: Option<&'a str>,
}

impl<'a> Account<'a> {
    fn from_variables(variables: &'a Variables) -> Account<'a> {
        Account::as_given(variables).named()
    }

    /// A shared access signature often comes with the account named only in its endpoint.
    fn named(self) -> Account<'a> {
        let in_endpoint = || self.endpoint?.split_once("://")?.1.split_once(".blob.")?.0.split('.').next();
        Account { name: self.name.or_else(in_endpoint), ..self }
    }

    fn as_given(variables: &'a Variables) -> Account<'a> {
        let Some(text) = variables.get("AZURE_STORAGE_CONNECTION_STRING") else {
            return Account {
                name: variables.first(&["AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"]),
                endpoint: variables.first(&["AZURE_STORAGE_ENDPOINT", "AZURE_STORAGE_SERVICE_ENDPOINT"]),
                cloud: None,
                key: variables.first(&["AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY"]),
                signature: variables.get("AZURE_STORAGE_SAS_TOKEN"),
            };
        };
        let fields = text.split(';').filter_map(|field| field.trim().split_once('='));
        let fields: HashMap<_, _> = fields.map(|(name, value)| (name.to_ascii_lowercase(), value)).collect();
        let field = |name: &str| fields.get(name).copied();
        Account {
            name: field("accountname"),
            endpoint: field("blobendpoint"),
            cloud: field("endpointsuffix"),
            key: field("accountkey"),
            signature: field("sharedaccesssignature"),
        }
    }

    /// The account at `host`. Another account's endpoint and keys do not carry over to it.
    fn at(self, host: &'a str) -> io::Result<Account<'a>> {
        let found = host.split_once(".dfs.").or(host.split_once(".blob.")).filter(|(_, cloud)| CLOUDS.contains(cloud));
        let (name, cloud) =
            found.ok_or_else(|| io::Error::other("the host must be like ACCOUNT.dfs.core.windows.net"))?;
        let known = if self.name.is_none_or(|own| own == name) { self } else { Account::default() };
        Ok(Account { name: Some(name), cloud: Some(cloud), ..known })
    }
}

/// `authority` is `CONTAINER`, or `CONTAINER@ACCOUNT.dfs.core.windows.net`.
pub(crate) fn open(authority: &str, variables: &Variables) -> io::Result<Bucket> {
    let (container, account) = match authority.split_once('@') {
        Some((container, host)) => (container, Account::from_variables(variables).at(host)?),
        None => (authority, Account::from_variables(variables)),
    };
    let unnamed = "no storage account: set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING";
    let name = host_label("account's name", account.name.ok_or_else(|| io::Error::other(unnamed))?)?;
    let usual_endpoint = format!("https://{name}.blob.{}", account.cloud.unwrap_or(CLOUDS[0]));
    let endpoint = account.endpoint.unwrap_or(&usual_endpoint).trim_end_matches('/');

    let shared_key = account.key.map(|key| {
        let key = AzureAccessKey::try_new(key).map_err(|_| io::Error::other("the account's key is not base64"))?;
        Ok::<_, io::Error>(Arc::new(SharedKey { account: name.into(), key: AzureCredential::AccessKey(key) }))
    });
    let builder = MicrosoftAzureBuilder::new()
        .with_account(name)
        .with_container_name(container)
        .with_endpoint(endpoint.into())
        .with_client_options(client_options(Some(endpoint))?)
        .with_http_connector(Connector { shared_key: shared_key.transpose()?, ..Connector::default() })
        .with_retry(variables.retries()?);
    let client = with_credentials(builder, &account, variables)?.build().map_err(to_io)?;
    Ok(Bucket { deletes_in_batches: true, ..Bucket::new(client, IfAbsent::Always) })
}

/// Each source is chosen by name. Left to itself, `object_store` falls back on the metadata service.
fn with_credentials(
    mut builder: MicrosoftAzureBuilder,
    account: &Account,
    variables: &Variables,
) -> io::Result<MicrosoftAzureBuilder> {
    let application = [
        ("AZURE_AUTHORITY_HOST", Key::AuthorityHost),
        ("AZURE_TENANT_ID", Key::AuthorityId),
        ("AZURE_CLIENT_ID", Key::ClientId),
        ("AZURE_CLIENT_SECRET", Key::ClientSecret),
        ("AZURE_FEDERATED_TOKEN_FILE", Key::FederatedTokenFile),
        ("IDENTITY_ENDPOINT", Key::MsiEndpoint),
    ];
    for (key, value) in application.into_iter().filter_map(|(name, key)| Some((key, variables.get(name)?))) {
        builder = builder.with_config(key, value);
    }
    let (source, builder) = if let Some(key) = account.key {
        ("access_key", builder.with_access_key(key))
    } else if let Some(signature) = account.signature {
        ("sas_token", builder.with_config(Key::SasKey, signature))
    } else if let Some(token) = variables.get("AZURE_STORAGE_TOKEN") {
        ("bearer_token", builder.with_bearer_token_authorization(credential("token", token)?))
    } else if variables.get("AZURE_CLIENT_SECRET").is_some() {
        ("client_secret", builder)
    } else if variables.get("AZURE_FEDERATED_TOKEN_FILE").is_some() {
        ("workload_identity", builder)
    } else if variables.is_on("AZURE_USE_AZURE_CLI")? {
        ("azure_cli", builder)
    } else if variables.is_on("AZURE_SKIP_SIGNATURE")? {
        ("bearer_token", builder.with_skip_signature(true).with_bearer_token_authorization(""))
    } else {
        variables.allow_instance_credentials(
            "set AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN, AZURE_CLIENT_SECRET or AZURE_USE_AZURE_CLI=true",
        )?;
        ("managed_identity", builder)
    };
    Ok(builder.with_config(Key::CredentialType, source))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_and_an_endpoint_serve_only_their_own_account() {
        let at = |host| {
            let known =
                Account { name: Some("own"), endpoint: Some("endpoint"), key: Some("key"), ..Account::default() };
            known.at(host).ok().map(|found| (found.name, found.endpoint, found.key))
        };
        assert_eq!(at("own.dfs.core.windows.net"), Some((Some("own"), Some("endpoint"), Some("key"))));
        assert_eq!(at("other.blob.core.windows.net"), Some((Some("other"), None, None)));
        assert_eq!(at("own.dfs.example.com"), None);

        let unnamed = Account { endpoint: Some("https://own.blob.core.windows.net"), ..Account::default() };
        assert_eq!(unnamed.named().at("other.dfs.core.windows.net").unwrap().endpoint, None);
    }
}
