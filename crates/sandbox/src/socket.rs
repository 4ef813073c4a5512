//! A client's connection, plain or encrypted.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::rc::Rc;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::config::Tls;
use crate::error::{Error, Result};
use crate::interrupt::{Interrupt, POLL};

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

/// Clones share one stream, so that a reader and a writer can be held at once.
#[derive(Clone)]
pub(crate) struct Socket {
    tcp: Arc<TcpStream>,
    tls: Option<Rc<RefCell<dyn Stream>>>,
}

impl Socket {
    pub(crate) fn new(tcp: Arc<TcpStream>) -> Self {
        Self { tcp, tls: None }
    }

    pub(crate) fn encrypted(&self, config: &Arc<ServerConfig>) -> Result<Self> {
        let connection = ServerConnection::new(Arc::clone(config)).map_err(|_| Error::Disconnected)?;
        let stream = StreamOwned::new(connection, self.clone());
        Ok(Self { tcp: Arc::clone(&self.tcp), tls: Some(Rc::new(RefCell::new(stream))) })
    }

    /// Says nothing until the client cancels, or gives up by closing or by sending anything more.
    pub(crate) fn hang(&self, interrupt: &Interrupt) -> Error {
        let _ = self.tcp.set_read_timeout(Some(POLL));
        let reason = loop {
            if let Err(reason) = interrupt.check() {
                break reason;
            }
            match self.tcp.peek(&mut [0]).map_err(|error| error.kind()) {
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
                _ => break Error::Disconnected,
            }
        };
        let _ = self.tcp.set_read_timeout(None);
        reason
    }

    fn with<T>(&self, act: impl FnOnce(&mut dyn Stream) -> T) -> T {
        match &self.tls {
            Some(tls) => act(&mut *tls.borrow_mut()),
            None => act(&mut &*self.tcp),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(|stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(|stream| stream.flush())
    }
}

pub(crate) fn tls_config(tls: &Tls) -> Result<Arc<ServerConfig>, Box<dyn std::error::Error + Send + Sync>> {
    let chain = CertificateDer::pem_slice_iter(tls.certificate.as_bytes()).collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_slice(tls.key.as_bytes())?;
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(chain, key)?))
}
