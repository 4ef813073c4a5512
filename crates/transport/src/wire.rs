//! A buffered connection that reads while it writes.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use bytes::buf::Chain;
use bytes::{Buf, BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::Error;
use crate::dial::Peer;
use crate::message::{self, Frame};

/// Room is made for this much more input whenever less than a quarter of it is left.
const READ_BYTES: usize = 256 * 1024;

/// How long to wait for a server's last words after it has stopped taking ours.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

/// Why [`Wire::send`] or [`Wire::flush`] returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Everything is written.
    Sent,
    /// New bytes are in [`Wire::input`]. Deal with them, then call [`Wire::flush`] for what may still be queued.
    Received,
}

/// A connection to a server, plain or TLS.
///
/// Every wait both writes what is queued and reads what arrives, so a server that talks during an upload can neither
/// deadlock it nor go unheard. When a write fails, whatever the server had sent is still delivered first, since that
/// usually says why. Every method is cancel-safe: dropping its future loses no input and never leaves half a message
/// behind. Dropping the wire closes the socket.
///
/// ```no_run
/// # use bulkwire_transport::{Error, Progress, Wire, message};
/// # async fn upload(wire: &mut Wire, rows: &[u8]) -> Result<(), Error> {
/// let mut progress = wire.send(&message::header(b'd', rows.len()), rows).await?;
/// while progress == Progress::Received {
///     while let Some(frame) = message::take_frame(wire.input(), |_tag| 1 << 20)? {
///         println!("the server sent {}", char::from(frame.tag));
///     }
///     progress = wire.flush().await?;
/// }
/// # Ok(()) }
/// ```
pub struct Wire {
    stream: Box<dyn Stream>,
    pub(crate) peer: Peer,
    input: BytesMut,
    output: BytesMut,
    write_failure: Option<io::ErrorKind>,
}

impl Wire {
    pub(crate) fn new(stream: Box<dyn Stream>, peer: Peer) -> Self {
        Self { stream, peer, input: BytesMut::new(), output: BytesMut::new(), write_failure: None }
    }

    pub(crate) fn into_parts(self) -> (Box<dyn Stream>, Peer) {
        (self.stream, self.peer)
    }

    /// What has arrived and is not yet consumed. It grows only as bytes arrive, whatever length a server announces.
    pub fn input(&mut self) -> &mut BytesMut {
        &mut self.input
    }

    /// The queue for small messages. They go out during the next wait of any kind.
    pub fn output(&mut self) -> &mut BytesMut {
        &mut self.output
    }

    /// Writes what is queued, then `header` and `payload`; on plain TCP straight from the caller's memory.
    ///
    /// Once this is polled the whole message is on its way: if input arrives first, or the future is dropped, the rest
    /// moves to the queue. To keep that queue bounded, reach [`Progress::Sent`] before sending more.
    pub async fn send(&mut self, header: &[u8], payload: &[u8]) -> Result<Progress, Error> {
        Pump { wire: self, unsent: Buf::chain(header, payload) }.run(Until::SentOrReceived).await
    }

    /// Writes what is queued, until that is done or input arrives.
    pub async fn flush(&mut self) -> Result<Progress, Error> {
        self.send(&[], &[]).await
    }

    /// Waits until [`input`](Self::input) has grown. The end of the stream is [`Error::Lost`].
    pub async fn receive(&mut self) -> Result<(), Error> {
        Pump { wire: self, unsent: Buf::chain(&[][..], &[][..]) }.run(Until::Received).await.map(drop)
    }

    /// Waits until [`input`](Self::input) holds at least `bytes`. The caller caps any length that a server chose.
    pub async fn fill(&mut self, bytes: usize) -> Result<(), Error> {
        while self.input.len() < bytes {
            self.receive().await?;
        }
        Ok(())
    }

    /// Waits for one byte and consumes it.
    pub async fn read_u8(&mut self) -> Result<u8, Error> {
        self.fill(1).await?;
        Ok(self.input.get_u8())
    }

    /// Waits for the next Vertica or PostgreSQL message. See [`message::take_frame`].
    pub async fn read_frame(&mut self, max_body_bytes: impl Fn(u8) -> usize) -> Result<Frame, Error> {
        loop {
            if let Some(frame) = message::take_frame(&mut self.input, &max_body_bytes)? {
                return Ok(frame);
            }
            self.receive().await?;
        }
    }

    /// Sends what is queued and hangs up, without waiting long for a server that no longer listens.
    pub async fn close(mut self) {
        let goodbye = async {
            self.stream.write_all(&self.output).await?;
            self.stream.shutdown().await
        };
        timeout(LAST_WORDS, goodbye).await.ok();
    }

    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.input.capacity() - self.input.len() < READ_BYTES / 4 {
            self.input.reserve(READ_BYTES);
        }
        let closed = || io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed it");
        Poll::Ready(match ready!(pin!(self.stream.read_buf(&mut self.input)).poll(cx)) {
            Ok(0) => Err(closed()),
            Ok(_) => Ok(()),
            // rustls reports a close without its own goodbye this way.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(closed()),
            Err(cause) => Err(cause),
        })
    }
}

impl fmt::Debug for Wire {
    // The buffers can hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wire").field("peer", &self.peer).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    Received,
    SentOrReceived,
}

/// One wait on a wire. However it ends, what it did not write is queued.
struct Pump<'a> {
    wire: &'a mut Wire,
    unsent: Chain<&'a [u8], &'a [u8]>,
}

impl Pump<'_> {
    async fn run(mut self, until: Until) -> Result<Progress, Error> {
        loop {
            if let Some(failure) = self.wire.write_failure {
                return match timeout(LAST_WORDS, poll_fn(|cx| self.wire.poll_read(cx))).await {
                    Ok(Ok(())) => Ok(Progress::Received),
                    _ => Err(Error::Lost(failure.into())),
                };
            }
            if let Some(progress) = poll_fn(|cx| self.poll_both(cx, until)).await.map_err(Error::Lost)? {
                return Ok(progress);
            }
        }
    }

    /// Gives `None` when a write has just failed.
    fn poll_both(&mut self, cx: &mut Context<'_>, until: Until) -> Poll<io::Result<Option<Progress>>> {
        let written = self.poll_write(cx);
        if let Poll::Ready(Err(cause)) = &written {
            self.wire.write_failure = Some(cause.kind());
            return Poll::Ready(Ok(None));
        }
        match self.wire.poll_read(cx)? {
            Poll::Ready(()) => Poll::Ready(Ok(Some(Progress::Received))),
            Poll::Pending if written.is_ready() && until == Until::SentOrReceived => {
                Poll::Ready(Ok(Some(Progress::Sent)))
            }
            Poll::Pending => Poll::Pending,
        }
    }

    fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut pending = Buf::chain(&mut self.wire.output, &mut self.unsent);
        while pending.has_remaining() {
            if ready!(pin!(self.wire.stream.write_buf(&mut pending)).poll(cx))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
        // TLS keeps records back until it is flushed.
        Pin::new(&mut self.wire.stream).poll_flush(cx)
    }
}

impl Drop for Pump<'_> {
    fn drop(&mut self) {
        if self.wire.write_failure.is_none() {
            self.wire.output.put(&mut self.unsent);
        }
    }
}
