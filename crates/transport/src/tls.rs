//! The five TLS modes, and the rustls configuration of each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::{Error, Parameters, SettingsError};

/// Whether to encrypt, and what to verify. The names and meanings are libpq's, from the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    /// Never encrypt.
    Disable,
    /// Encrypt if the server offers to, and verify nothing.
    Prefer,
    /// Always encrypt. Verifies nothing, unless `sslrootcert` is given: then it is `verify-ca`.
    Require,
    /// Also verify that the certificate comes from the authority in `sslrootcert`.
    VerifyCa,
    /// Also verify that the certificate is for the host that was named.
    VerifyFull,
}

impl SslMode {
    const ALL: [Self; 5] = [Self::Disable, Self::Prefer, Self::Require, Self::VerifyCa, Self::VerifyFull];

    fn name(self) -> &'static str {
        match self {
            Self::Disable => "disable",
            Self::Prefer => "prefer",
            Self::Require => "require",
            Self::VerifyCa => "verify-ca",
            Self::VerifyFull => "verify-full",
        }
    }
}

impl fmt::Display for SslMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The `ssl*` settings. Files are PEM, and are read when connecting.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TlsSettings {
    /// `sslmode`. Left out, it is `verify-full`, and `prefer` on loopback.
    pub mode: Option<SslMode>,
    /// `sslrootcert`: the authorities to trust in place of the system's.
    pub root_certificates: Option<PathBuf>,
    /// `sslcert` and `sslkey`: the client's certificate chain and its private key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl TlsSettings {
    pub(crate) fn take(parameters: &mut Parameters) -> Result<Self, SettingsError> {
        let mode = parameters.take_with("sslmode", "disable, prefer, require, verify-ca or verify-full", |text| {
            SslMode::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(text))
        })?;
        let root_certificates = parameters.take("sslrootcert").filter(|path| path != "system").map(PathBuf::from);
        if mode == Some(SslMode::VerifyCa) && root_certificates.is_none() {
            // Anyone can get a certificate from a public authority, so without the name it would prove nothing.
            return Err(SettingsError::Invalid { name: "sslrootcert", expected: "a file when sslmode is verify-ca" });
        }
        let identity = match (parameters.take("sslcert"), parameters.take("sslkey")) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => return Err(SettingsError::Invalid { name: "sslcert", expected: "given together with sslkey" }),
        };
        Ok(Self { mode, root_certificates, identity })
    }

    pub(crate) fn mode_for(&self, is_loopback: bool) -> SslMode {
        self.mode.unwrap_or(if is_loopback { SslMode::Prefer } else { SslMode::VerifyFull })
    }

    pub(crate) fn client_config(&self, mode: SslMode) -> Result<ClientConfig, Error> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("the default provider supports the default versions");
        let builder = if mode == SslMode::VerifyFull {
            builder.with_root_certificates(self.roots()?)
        } else {
            let checks_chain =
                mode == SslMode::VerifyCa || (mode == SslMode::Require && self.root_certificates.is_some());
            let roots = checks_chain.then(|| self.roots()).transpose()?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName { roots, algorithms }))
        };
        let Some((certificate, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let chain = read_certificates("sslcert", certificate)?;
        // The parser's own errors can quote a line of the key.
        let pem = std::fs::read(key).map_err(file_error("sslkey", key))?;
        let private_key = PrivateKeyDer::from_pem_slice(&pem)
            .map_err(|_| file_error("sslkey", key)("it holds no unencrypted PEM private key"))?;
        builder.with_client_auth_cert(chain, private_key).map_err(file_error("sslkey", key))
    }

    fn roots(&self) -> Result<RootCertStore, Error> {
        let mut roots = RootCertStore::empty();
        if let Some(path) = &self.root_certificates {
            for certificate in read_certificates("sslrootcert", path)? {
                roots.add(certificate).map_err(file_error("sslrootcert", path))?;
            }
        } else {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        Ok(roots)
    }
}

/// Restates JDBC's `ssl` and Netezza's `securityLevel` as `sslmode`, unless that is given too.
pub(crate) fn translate_jdbc_mode(parameters: &mut Parameters) -> Result<(), SettingsError> {
    let by_flag = parameters.take_flag("ssl")?.map(|on| if on { SslMode::VerifyFull } else { SslMode::Disable });
    let levels = "onlySecured, preferredSecured, preferredUnsecured or onlyUnsecured";
    let by_level =
        parameters.take_with("securityLevel", levels, |level| match level.to_ascii_lowercase().as_str() {
            "onlysecured" => Some(SslMode::VerifyFull),
            "preferredsecured" | "preferredunsecured" => Some(SslMode::Prefer),
            "onlyunsecured" => Some(SslMode::Disable),
            _ => None,
        })?;
    if let Some(mode) = by_flag.max(by_level).filter(|_| !parameters.contains("sslmode")) {
        parameters.push("sslmode", mode.to_string());
    }
    Ok(())
}

fn read_certificates(setting: &'static str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let pem = std::fs::read(path).map_err(file_error(setting, path))?;
    match CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(file_error(setting, path)("it holds no PEM certificate")),
    }
}

fn file_error<E>(setting: &'static str, path: &Path) -> impl FnOnce(E) -> Error
where
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    move |cause| Error::TlsFile { setting, path: path.to_owned(), cause: cause.into() }
}

/// Names the setting that bears on a failed handshake.
pub(crate) fn advice(cause: &io::Error) -> &'static str {
    match cause.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        )) => "; connect by a name that the certificate lists, or set sslmode=verify-ca",
        Some(rustls::Error::InvalidCertificate(_)) => {
            "; set sslrootcert to the certificate of the server's authority, or sslmode=require to skip verification"
        }
        _ => "",
    }
}

/// Accepts a certificate for any name, and with no roots any certificate. The server must still hold its key.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(end_entity)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
