//! A loopback server that a test scripts, byte by byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bulkwire_netezza::Connection;

use crate::frames::{
    FILE_NAME, complete, description, frame, header, int, load_request, ready, text_row, unload_offer,
};

/// A script that waits this long has failed.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Mock<T> {
    pub(crate) port: u16,
    script: JoinHandle<T>,
}

impl<T: Send + 'static> Mock<T> {
    pub(crate) fn raw(script: impl FnOnce(&mut Peer) -> T + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let script = thread::spawn(move || {
            let stream = listener.accept().unwrap().0;
            stream.set_read_timeout(Some(PATIENCE)).unwrap();
            stream.set_write_timeout(Some(PATIENCE)).unwrap();
            stream.set_nodelay(true).unwrap();
            script(&mut Peer(BufReader::new(stream)))
        });
        Self { port, script }
    }

    /// Logs a client in, and then runs the script.
    pub(crate) async fn connected(script: impl FnOnce(&mut Peer) -> T + Send + 'static) -> (Self, Connection) {
        let mock = Self::raw(|peer| {
            peer.accept_handshake();
            peer.greet("AA");
            script(peer)
        });
        let connection = crate::connect("u", mock.port, "").await.unwrap();
        (mock, connection)
    }

    /// Waits for the script, whose own assertions then count.
    pub(crate) fn finish(self) -> T {
        self.script.join().unwrap()
    }
}

pub(crate) struct Peer(BufReader<TcpStream>);

impl Peer {
    pub(crate) fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    pub(crate) fn read(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    pub(crate) fn int(&mut self) -> i32 {
        i32::from_be_bytes(self.read(4).try_into().unwrap())
    }

    /// Everything until the client hangs up.
    pub(crate) fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        bytes
    }

    /// A step of the handshake or a password, length included.
    pub(crate) fn counted(&mut self) -> Vec<u8> {
        let length = self.int();
        [int(length), self.read(length as usize - 4)].concat()
    }

    /// Accepts each step up to the last, and returns them all.
    pub(crate) fn accept_handshake(&mut self) -> Vec<Vec<u8>> {
        let mut steps = vec![self.counted()];
        while steps.last().unwrap()[4..6] != 1000_i16.to_be_bytes() {
            self.send(b"N");
            steps.push(self.counted());
        }
        steps
    }

    /// Ends the login and answers the set-up statements, the last with this column name. Returns the first of them.
    pub(crate) fn greet(&mut self, folded_name: &str) -> Vec<u8> {
        self.send(&[b"R\0\0\0\0".into(), frame(b'K', &[int(7), int(9)].concat()), ready()].concat());
        let first = self.query_frame();
        self.send(&complete("SET VARIABLE"));
        self.answer("set DateStyle", &complete("SET VARIABLE"));
        let result = [description(&[(folded_name, 23, -1)]), text_row(&[Some("1")]), complete("SELECT")];
        self.answer("SELECT 1", &result.concat());
        first
    }

    fn query_frame(&mut self) -> Vec<u8> {
        let mut message = self.read(5);
        assert_eq!(message[0], b'P');
        self.0.read_until(0, &mut message).unwrap();
        message
    }

    /// Expects a statement that starts so, and sends `reply`.
    pub(crate) fn answer(&mut self, start: &str, reply: &[u8]) {
        let message = self.query_frame();
        assert!(message[5..].starts_with(start.as_bytes()), "{}", message.escape_ascii());
        self.send(reply);
    }

    pub(crate) fn accept_load(&mut self, block_bytes: i32) {
        self.answer("BEGIN", &complete("BEGIN"));
        self.answer("INSERT", &load_request(FILE_NAME));
        assert_eq!(self.int(), 1);
        self.send(&[int(0), int(block_bytes)].concat());
    }

    /// The next block of a load, or `None` at DONE.
    pub(crate) fn block(&mut self) -> Option<Vec<u8>> {
        match self.int() {
            1 => {
                let length = self.int();
                Some(self.read(length as usize))
            }
            3 => None,
            status => panic!("status {status}"),
        }
    }

    pub(crate) fn blocks(&mut self) -> Vec<Vec<u8>> {
        std::iter::from_fn(|| self.block()).collect()
    }

    pub(crate) fn accept_unload(&mut self) {
        self.answer("BEGIN", &complete("BEGIN"));
        self.answer("CREATE EXTERNAL TABLE", &unload_offer(FILE_NAME));
        assert_eq!(self.int(), 0);
        self.send(&header(b'U', 0));
    }
}
