//! Opening a connection and securing it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::{Error, Host, ProtocolError, Settings, SslMode, Wire};

const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

/// Holds a firewall's entry open through a long silent statement, and notices a dead peer in two minutes.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(10)).with_retries(6);

/// Who is at the other end of a [`Wire`].
#[derive(Debug, Clone)]
pub(crate) struct Peer {
    /// What the user named, and so what a certificate must be for.
    host: Host,
    address: SocketAddr,
    is_loopback: bool,
    is_encrypted: bool,
}

impl Peer {
    fn new(host: Host, address: SocketAddr) -> Self {
        Self { host, address, is_loopback: address.ip().to_canonical().is_loopback(), is_encrypted: false }
    }

    /// A redirect arrives before TLS, so anyone on the path can forge it. It changes neither the name to verify nor,
    /// by pointing at loopback, the mode.
    fn redirected(&self, address: SocketAddr) -> Self {
        let target = Self::new(self.host.clone(), address);
        Self { is_loopback: self.is_loopback && target.is_loopback, ..target }
    }

    fn check_cleartext(&self, settings: &Settings) -> Result<(), Error> {
        let is_safe = self.is_encrypted || self.is_loopback || settings.allow_cleartext;
        if is_safe { Ok(()) } else { Err(Error::Cleartext(self.host.clone())) }
    }
}

impl Wire {
    /// Tries each host, and each of its addresses, in order until one accepts a TCP connection.
    pub async fn dial(settings: &Settings) -> Result<Self, Error> {
        let mut attempts = Vec::new();
        for host in &settings.hosts {
            match connect_host(host, settings.connect_timeout).await {
                Ok((stream, address)) => return Ok(Self::new(Box::new(stream), Peer::new(host.clone(), address))),
                Err(cause) => {
                    tracing::debug!(%host, %cause, "cannot connect");
                    attempts.push((host.clone(), cause));
                }
            }
        }
        Err(Error::Unreachable(attempts))
    }

    /// Opens a connection to a `target` that this server named. It is verified as strictly as this one would be,
    /// against the host name that the user gave.
    pub async fn dial_redirect(&self, target: &Host, settings: &Settings) -> Result<Self, Error> {
        match connect_host(target, settings.connect_timeout).await {
            Ok((stream, address)) => Ok(Self::new(Box::new(stream), self.peer.redirected(address))),
            Err(cause) => Err(Error::Unreachable(vec![(target.clone(), cause)])),
        }
    }

    /// The one of the settings' hosts that was reached.
    pub fn host(&self) -> &Host {
        &self.peer.host
    }

    /// The address at the other end.
    pub fn address(&self) -> SocketAddr {
        self.peer.address
    }

    /// Whether TLS is in use.
    pub fn is_encrypted(&self) -> bool {
        self.peer.is_encrypted
    }

    /// The mode in force for this server: the user's, or the default for its address.
    pub fn ssl_mode(&self, settings: &Settings) -> SslMode {
        settings.tls.mode_for(self.peer.is_loopback)
    }

    /// Call this before sending a password or token as it is. Fails unless the connection is encrypted, or stays on
    /// this machine, or the user allowed it.
    pub fn check_cleartext(&self, settings: &Settings) -> Result<(), Error> {
        self.peer.check_cleartext(settings)
    }

    /// Call this when the server declines TLS. Fails if the mode demands it.
    pub fn check_plain(&self, settings: &Settings) -> Result<(), Error> {
        match self.ssl_mode(settings) {
            SslMode::Disable | SslMode::Prefer => Ok(()),
            mode => Err(Error::TlsNotOffered { host: self.peer.host.clone(), mode }),
        }
    }

    /// Vertica's and PostgreSQL's SSLRequest exchange, and then the handshake if the server agrees.
    pub async fn request_tls(mut self, settings: &Settings) -> Result<Self, Error> {
        if self.ssl_mode(settings) == SslMode::Disable {
            return Ok(self);
        }
        self.output().extend_from_slice(&SSL_REQUEST);
        match self.read_u8().await? {
            b'S' => self.start_tls(settings).await,
            b'N' => self.check_plain(settings).map(|()| self),
            other => Err(ProtocolError::unexpected(other).into()),
        }
    }

    /// Sends what is queued, then performs the TLS handshake. Input that is still unread is an error: it came in the
    /// clear, and must never pass for something that the verified server said.
    pub async fn start_tls(mut self, settings: &Settings) -> Result<Self, Error> {
        self.flush().await?;
        if !self.input().is_empty() {
            return Err(ProtocolError::new("unencrypted bytes came ahead of the TLS handshake").into());
        }
        let connector = TlsConnector::from(Arc::new(settings.tls.client_config(self.ssl_mode(settings))?));
        let (stream, peer) = self.into_parts();
        let failed = |cause| Error::Tls { host: peer.host.clone(), cause };
        let name = ServerName::try_from(peer.host.name.clone())
            .map_err(|cause| failed(io::Error::new(io::ErrorKind::InvalidInput, cause)))?;
        let stream = connector.connect(name, stream).await.map_err(failed)?;
        Ok(Self::new(Box::new(stream), Peer { is_encrypted: true, ..peer }))
    }
}

async fn connect_host(host: &Host, limit: Duration) -> io::Result<(TcpStream, SocketAddr)> {
    let addresses = timeout(limit, lookup_host((host.name.as_str(), host.port))).await.map_err(|_| timed_out(limit))?;
    let mut failure = io::Error::new(io::ErrorKind::NotFound, "the name has no address");
    for address in addresses? {
        match connect_address(address, limit).await {
            Ok(stream) => return Ok((stream, address)),
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

pub(crate) async fn connect_address(address: SocketAddr, limit: Duration) -> io::Result<TcpStream> {
    let stream = timeout(limit, TcpStream::connect(address)).await.map_err(|_| timed_out(limit))??;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE)?;
    Ok(stream)
}

fn timed_out(limit: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {limit:?} (connect_timeout)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    // These are values only: nothing is dialled.
    const REMOTE: &str = "192.0.2.1:5433";
    const LOCAL: &str = "127.0.0.1:5433";

    fn peer(address: &str) -> Peer {
        Peer::new(Host { name: "db".into(), port: 5433 }, address.parse().unwrap())
    }

    fn settings(query: &str) -> Settings {
        Settings::parse(&format!("vertica://db?{query}"), &[], |_| None).unwrap()
    }

    #[test]
    fn only_a_route_that_never_leaves_loopback_defaults_to_prefer() {
        let cases = [
            (peer(LOCAL), SslMode::Prefer),
            (peer("[::1]:5433"), SslMode::Prefer),
            (peer("[::ffff:127.0.0.1]:5433"), SslMode::Prefer),
            (peer(REMOTE), SslMode::VerifyFull),
            (peer(REMOTE).redirected(LOCAL.parse().unwrap()), SslMode::VerifyFull),
            (peer(LOCAL).redirected(REMOTE.parse().unwrap()), SslMode::VerifyFull),
        ];
        for (peer, mode) in cases {
            assert_eq!(settings("").tls.mode_for(peer.is_loopback), mode, "{peer:?}");
            assert_eq!(peer.host.name, "db");
        }
    }

    #[test]
    fn cleartext_needs_tls_or_loopback_or_consent() {
        let refusal = peer(REMOTE).check_cleartext(&settings("sslmode=disable")).unwrap_err();
        assert!(refusal.to_string().contains("allow_cleartext=true"), "{refusal}");
        peer(REMOTE).check_cleartext(&settings("allow_cleartext=true")).unwrap();
        peer(LOCAL).check_cleartext(&settings("")).unwrap();
        Peer { is_encrypted: true, ..peer(REMOTE) }.check_cleartext(&settings("")).unwrap();
    }
}
