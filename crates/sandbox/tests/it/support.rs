//! What the tests of both dialects need.

use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bulkwire_sandbox::{Sandbox, Tls};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

pub(crate) fn dial(sandbox: &Sandbox, address: &str) -> TcpStream {
    let stream = TcpStream::connect((address, sandbox.port())).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

pub(crate) fn frame(tag: &[u8], body: &[u8]) -> Vec<u8> {
    [tag, &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

pub(crate) fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// Waits until the server has received a query that holds `text`.
pub(crate) fn wait_for_statement(sandbox: &Sandbox, text: &str) {
    while !sandbox.statements().iter().any(|sql| sql.contains(text)) {
        std::thread::yield_now();
    }
}

pub(crate) fn tls_identity() -> Tls {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    Tls { certificate: identity.cert.pem(), key: identity.signing_key.serialize_pem() }
}

pub(crate) fn encrypted(stream: TcpStream, trusted: &Tls) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(trusted.certificate.as_bytes()).unwrap()).unwrap();
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config =
        builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let session = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    StreamOwned::new(session, stream)
}

pub(crate) fn read(dialect: &str, name: &str) -> Vec<u8> {
    let folder = std::env::var("BULKWIRE_VECTORS").expect("BULKWIRE_VECTORS names the folder of test data");
    std::fs::read(Path::new(&folder).join(dialect).join(name)).unwrap()
}

pub(crate) fn read_json(dialect: &str, name: &str) -> Value {
    serde_json::from_slice(&read(dialect, name)).unwrap()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub(crate) fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(text(value)).unwrap()
}
