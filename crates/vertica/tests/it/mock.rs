//! A server that follows a script, for what the stand-in would never do.

use bulkwire_vertica::Connection;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

pub(crate) fn message(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag][..], &(body.len() as i32 + 4).to_be_bytes(), body].concat()
}

pub(crate) fn ready() -> Vec<u8> {
    message(b'Z', b"I")
}

pub(crate) fn complete() -> Vec<u8> {
    [message(b'C', b"DONE\0"), ready()].concat()
}

pub(crate) fn error(severity: &str, sqlstate: &str, text: &str) -> Vec<u8> {
    message(b'E', format!("S{severity}\0C{sqlstate}\0M{text}\0V2035\0\0").as_bytes())
}

pub(crate) fn notice() -> Vec<u8> {
    message(b'N', b"SNOTICE\0C00000\0Mby the way\0\0")
}

pub(crate) fn write_file(name: &str, data: &[u8]) -> Vec<u8> {
    message(b'O', &[name.as_bytes(), b"\0", &(data.len() as i32).to_be_bytes(), data].concat())
}

/// Each field is a type's number, its modifier and a format code.
pub(crate) fn row_description(fields: &[(u32, i32, u8)]) -> Vec<u8> {
    let mut body = [&(fields.len() as u16).to_be_bytes()[..], &[0; 4]].concat();
    for (oid, modifier, format) in fields {
        body.extend([b"c\0", &[0; 11][..], &oid.to_be_bytes(), &[0, 8, 0, 1, 0, 0]].concat());
        body.extend([&modifier.to_be_bytes()[..], &[0, *format]].concat());
    }
    message(b'T', &body)
}

pub(crate) fn data_row(values: &[Option<&[u8]>]) -> Vec<u8> {
    let mut body = (values.len() as u16).to_be_bytes().to_vec();
    for value in values {
        body.extend(value.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        body.extend(value.unwrap_or_default());
    }
    message(b'D', &body)
}

pub(crate) fn integer_column() -> Vec<u8> {
    row_description(&[(6, -1, 1)])
}

pub(crate) fn integer_row(number: i64) -> Vec<u8> {
    data_row(&[Some(&number.to_be_bytes())])
}

/// The server's end of a connection.
pub(crate) struct Peer(pub(crate) TcpStream);

impl Peer {
    pub(crate) async fn send(&mut self, messages: &[Vec<u8>]) {
        self.0.write_all(&messages.concat()).await.unwrap();
    }

    /// The body of a message that has no tag.
    pub(crate) async fn read_untagged(&mut self) -> Vec<u8> {
        let mut body = vec![0; self.0.read_u32().await.unwrap() as usize - 4];
        self.0.read_exact(&mut body).await.unwrap();
        body
    }

    pub(crate) async fn read(&mut self) -> (u8, Vec<u8>) {
        (self.0.read_u8().await.unwrap(), self.read_untagged().await)
    }

    pub(crate) async fn expect(&mut self, tag: u8) -> Vec<u8> {
        let (found, body) = self.read().await;
        assert_eq!(char::from(found), char::from(tag));
        body
    }

    /// Everything that the client sends until it hangs up.
    pub(crate) async fn rest(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        // A client that leaves input unread resets the connection.
        self.0.read_to_end(&mut rest).await.ok();
        rest
    }

    pub(crate) async fn welcome(&mut self) {
        let version = message(b'S', b"protocol_version\x00196624\0");
        self.send(&[message(b'R', &[0; 4]), version, message(b'K', &[0; 8]), ready()]).await;
    }

    /// Takes a COPY FROM LOCAL STDIN up to its data.
    pub(crate) async fn open_copy(&mut self) {
        self.expect(b'Q').await;
        self.send(&[integer_column(), message(b'F', &[0; 4])]).await;
        assert_eq!(self.expect(b'F').await, [0; 4]);
        self.send(&[notice(), message(b'G', &[0; 3])]).await;
    }

    /// Reads CopyData up to a message with the tag `end`.
    pub(crate) async fn read_data(&mut self, end: u8) -> Vec<u8> {
        let mut data = Vec::new();
        loop {
            match self.read().await {
                (b'd', piece) if piece.len() + 5 <= 128 << 10 => data.extend(piece),
                (tag, _) if tag == end => return data,
                (tag, body) => panic!("message {} of {} bytes", char::from(tag), body.len()),
            }
        }
    }
}

/// Serves one connection, and returns the port.
pub(crate) async fn listen<F>(script: impl FnOnce(Peer) -> F + Send + 'static) -> (u16, JoinHandle<F::Output>)
where
    F: Future<Output: Send + 'static> + Send,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = tokio::spawn(async move {
        let stream = listener.accept().await.unwrap().0;
        stream.set_nodelay(true).unwrap();
        script(Peer(stream)).await
    });
    (port, server)
}

/// A connection that has logged in to a server which then follows `script`.
pub(crate) async fn session<F>(script: impl FnOnce(Peer) -> F + Send + 'static) -> (Connection, JoinHandle<F::Output>)
where
    F: Future<Output: Send + 'static> + Send,
{
    let (port, server) = listen(|mut peer| async {
        peer.read_untagged().await;
        peer.welcome().await;
        script(peer).await
    })
    .await;
    (crate::connect("u", port, "sslmode=disable").await.unwrap(), server)
}

/// A server that answers one statement with `reply`, and gives what the client sent after that.
pub(crate) async fn answering(reply: Vec<Vec<u8>>) -> (Connection, JoinHandle<Vec<u8>>) {
    session(|mut peer| async move {
        peer.expect(b'Q').await;
        peer.send(&reply).await;
        peer.rest().await
    })
    .await
}
