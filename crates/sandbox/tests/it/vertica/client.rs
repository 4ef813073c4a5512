//! The least client that can hold every conversation, and that shows each message of it.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use bulkwire_sandbox::Sandbox;

pub(super) use crate::support::frame;
use crate::support::{dial, number};

pub(super) struct Client<S = TcpStream> {
    pub(super) stream: S,
    /// The process id and secret with which to cancel.
    pub(super) key: Vec<u8>,
    /// The size of the CopyData messages sent.
    pub(super) piece_bytes: usize,
}

/// Everything that the server said, up to ReadyForQuery or the end of the connection.
#[derive(Debug, Default)]
pub(super) struct Reply {
    pub(super) messages: Vec<(u8, Vec<u8>)>,
}

pub(super) fn startup(properties: &str) -> Vec<u8> {
    let properties: String = properties.split_whitespace().map(|pair| pair.replace('=', "\0") + "\0").collect();
    frame(b"", &[b"\0\x03\0\x05protocol_version\0\0\x03\0\x10\0", properties.as_bytes(), b"\0"].concat())
}

impl Client {
    pub(super) fn dial(sandbox: &Sandbox) -> Self {
        Self::over(dial(sandbox, "127.0.0.1"))
    }

    pub(super) fn connect(sandbox: &Sandbox) -> Self {
        Self::connect_with(sandbox, "")
    }

    pub(super) fn connect_with(sandbox: &Sandbox, properties: &str) -> Self {
        let mut client = Self::dial(sandbox);
        client.write(&startup(&format!("user=tester {properties}")));
        client.key = client.reply().first(b'K').to_vec();
        client
    }

    pub(super) fn cancel(&self, sandbox: &Sandbox) {
        let mut messenger = Self::dial(sandbox);
        messenger.write(&frame(b"", &[b"\x04\xD2\x16\x2E", &self.key[..]].concat()));
        assert_eq!(messenger.receive(), None);
    }
}

impl<S: Read + Write> Client<S> {
    pub(super) fn over(stream: S) -> Self {
        Self { stream, key: Vec::new(), piece_bytes: 64 * 1024 }
    }

    /// A server that has hung up shows in the next read.
    pub(super) fn write(&mut self, bytes: &[u8]) {
        let _ = self.stream.write_all(bytes);
    }

    pub(super) fn send(&mut self, tag: u8, body: &[u8]) {
        self.write(&frame(&[tag], body));
    }

    pub(super) fn ask(&mut self, sql: &str) {
        self.send(b'Q', &[sql.as_bytes(), b"\0"].concat());
    }

    pub(super) fn receive(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut header = [0; 5];
        if let Err(error) = self.stream.read_exact(&mut header) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "the server said nothing");
            return None;
        }
        let mut body = vec![0; number(&header[1..]) - 4];
        self.stream.read_exact(&mut body).unwrap();
        Some((header[0], body))
    }

    pub(super) fn until(&mut self, last: u8) -> Reply {
        let mut reply = Reply::default();
        while reply.messages.last().is_none_or(|(tag, _)| *tag != last)
            && let Some(message) = self.receive()
        {
            reply.messages.push(message);
        }
        reply
    }

    pub(super) fn reply(&mut self) -> Reply {
        self.until(b'Z')
    }

    pub(super) fn query(&mut self, sql: &str) -> Reply {
        self.ask(sql);
        self.reply()
    }

    #[track_caller]
    pub(super) fn rows(&mut self, sql: &str) -> Vec<String> {
        let reply = self.query(sql);
        assert!(reply.error(b'M').is_empty() && reply.tags().ends_with('Z'), "{sql}: {}", reply.error(b'M'));
        reply.rows()
    }

    pub(super) fn sqlstate(&mut self, sql: &str) -> String {
        self.query(sql).error(b'C')
    }

    /// Runs a COPY in whichever flow the server starts. Each input is one batch or one file.
    pub(super) fn copy(&mut self, sql: &str, inputs: &[impl AsRef<[u8]>]) -> Reply {
        let (mut reply, mut inputs) = (Reply::default(), inputs.iter().map(AsRef::as_ref));
        self.ask(sql);
        while let Some((tag, body)) = self.receive() {
            let (is_local, is_stdin) = (reply.tags().contains('F'), reply.tags().contains('G'));
            match tag {
                b'F' => {
                    let count = number(&body[..2]);
                    let files =
                        body[2..].split(|&byte| byte == 0).take(count).flat_map(|path| [path, &[0; 9]].concat());
                    self.send(b'F', &(count as u32).to_be_bytes().into_iter().chain(files).collect::<Vec<_>>());
                }
                b'J' if !is_stdin => {}
                b'G' | b'H' | b'J' => {
                    let input = inputs.next();
                    input.unwrap_or_default().chunks(self.piece_bytes).for_each(|piece| self.send(b'd', piece));
                    self.send(if is_local && input.is_some() { b'j' } else { b'c' }, b"");
                }
                _ => {}
            }
            reply.messages.push((tag, body));
            if tag == b'Z' {
                break;
            }
        }
        reply
    }
}

impl Reply {
    /// The messages' tags, without ParameterStatus, which can come at any time.
    pub(super) fn tags(&self) -> String {
        self.messages.iter().map(|(tag, _)| char::from(*tag)).filter(|&tag| tag != 'S').collect()
    }

    pub(super) fn all(&self, wanted: u8) -> impl Iterator<Item = &[u8]> {
        self.messages.iter().filter(move |(tag, _)| *tag == wanted).map(|(_, body)| &body[..])
    }

    #[track_caller]
    pub(super) fn first(&self, tag: u8) -> &[u8] {
        self.all(tag)
            .next()
            .unwrap_or_else(|| panic!("no {} in {}: {}", char::from(tag), self.tags(), self.error(b'M')))
    }

    /// One field of the error, or nothing.
    pub(super) fn error(&self, code: u8) -> String {
        self.all(b'E').map(|body| field(body, code)).collect()
    }

    pub(super) fn cells(&self) -> Vec<Vec<Option<&[u8]>>> {
        self.all(b'D').map(cells).collect()
    }

    /// Each row as its values with `|` between.
    pub(super) fn rows(&self) -> Vec<String> {
        let print = |cell: &Option<&[u8]>| String::from_utf8_lossy(cell.unwrap_or(b"NULL")).into_owned();
        self.cells().iter().map(|row| row.iter().map(print).collect::<Vec<_>>().join("|")).collect()
    }

    /// What WriteFile messages put in each file.
    pub(super) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::<_, Vec<u8>>::new();
        for body in self.all(b'O') {
            let (name, rest) = body.split_at(body.iter().position(|&byte| byte == 0).unwrap());
            assert!(number(&rest[1..5]) == rest.len() - 5 && rest.len() - 5 <= 8192);
            files.entry(String::from_utf8_lossy(name).into_owned()).or_default().extend(&rest[5..]);
        }
        files
    }

    pub(super) fn rejected_numbers(&self) -> Vec<u64> {
        self.files()
            .get("")
            .map_or(&[][..], |bytes| bytes.as_chunks().0)
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect()
    }
}

pub(super) fn field(report: &[u8], code: u8) -> String {
    let found = report.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(&[code]));
    String::from_utf8_lossy(found.unwrap_or_default()).into_owned()
}

fn cells(mut row: &[u8]) -> Vec<Option<&[u8]>> {
    let count = number(row.split_off(..2).unwrap());
    let cell = |_| match row.split_off(..4).unwrap() {
        [0xFF, 0xFF, 0xFF, 0xFF] => None,
        length => Some(row.split_off(..number(length)).unwrap()),
    };
    (0..count).map(cell).collect()
}
