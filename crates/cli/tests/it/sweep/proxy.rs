//! A loopback proxy that knows no protocol. A request is whatever the client sends between two replies.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

/// One request. Both numbers count from 1, and each connection has its own, so that streams do not shift each other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    pub(super) connection: usize,
    pub(super) request: usize,
}

/// What happens at a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blow {
    /// The connection breaks, and the server never sees the request.
    CutBefore,
    /// It breaks in the middle of the request.
    CutMidway,
    /// It breaks once the server has begun to reply.
    CutAfter,
    /// The same, and from then on nothing gets through.
    Outage,
    /// SIGKILL, once the server has begun to reply. To the server that is also a kill before the next request.
    Kill,
    /// SIGTERM, while the request is on its way.
    Terminate,
}

pub(super) struct Proxy<'a> {
    server_port: u16,
    plan: Option<(Step, Blow)>,
    /// Sends the client the blow's signal.
    signal: &'a (dyn Fn(Blow) + Sync),
    steps: Mutex<Vec<Step>>,
    has_struck: AtomicBool,
}

/// What passed through.
pub(super) struct Traffic {
    pub(super) steps: Vec<Step>,
    pub(super) has_struck: bool,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    is_clients_turn: AtomicBool,
    loses_reply: AtomicBool,
}

impl<'a> Proxy<'a> {
    pub(super) fn new(server_port: u16, plan: Option<(Step, Blow)>, signal: &'a (dyn Fn(Blow) + Sync)) -> Proxy<'a> {
        Proxy { server_port, plan, signal, steps: Mutex::default(), has_struck: AtomicBool::new(false) }
    }

    /// Gives `client` the port to use. Returns once the server has closed every session, and so has done all it will.
    pub(super) fn serve<T>(self, client: impl FnOnce(u16) -> T) -> (T, Traffic) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (address, is_over) = (listener.local_addr().unwrap(), AtomicBool::new(false));
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                for (client, connection) in listener.incoming().take_while(|_| !is_over.load(SeqCst)).zip(1..) {
                    let proxy = &self;
                    scope.spawn(move || proxy.relay(client.unwrap(), connection));
                }
            });
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| client(address.port())));
            is_over.store(true, SeqCst);
            // Only a connection wakes the thread that accepts them.
            _ = TcpStream::connect(address);
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let mut steps = self.steps.into_inner().unwrap();
        steps.sort();
        (result, Traffic { steps, has_struck: self.has_struck.into_inner() })
    }

    fn is_down(&self) -> bool {
        matches!(self.plan, Some((_, Blow::Outage))) && self.has_struck.load(SeqCst)
    }

    fn relay(&self, client: TcpStream, connection: usize) {
        if self.is_down() {
            return;
        }
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.server_port)).unwrap();
        _ = (client.set_nodelay(true), server.set_nodelay(true));
        let link = Link { client, server, is_clients_turn: true.into(), loses_reply: false.into() };
        thread::scope(|scope| {
            scope.spawn(|| self.pass_replies(&link));
            self.pass_requests(&link, connection);
            link.cut();
        });
    }

    fn pass_requests(&self, link: &Link, connection: usize) {
        let (mut buffer, mut step) = ([0; 16 * 1024], Step { connection, request: 0 });
        while let Ok(count @ 1..) = (&link.client).read(&mut buffer) {
            let (mut passed, mut blow) = (count, None);
            if link.is_clients_turn.swap(false, SeqCst) {
                step.request += 1;
                self.steps.lock().unwrap().push(step);
                blow = self.plan.filter(|(at, _)| *at == step).map(|(_, blow)| blow);
            }
            match blow {
                None if self.is_down() => return,
                None => {}
                Some(Blow::CutAfter | Blow::Outage | Blow::Kill) => link.loses_reply.store(true, SeqCst),
                Some(blow @ (Blow::CutBefore | Blow::CutMidway | Blow::Terminate)) => {
                    self.strike();
                    passed = match blow {
                        Blow::CutBefore => 0,
                        Blow::CutMidway => count / 2,
                        _ => count,
                    };
                }
            }
            if (&link.server).write_all(&buffer[..passed]).is_err() || passed < count {
                return;
            }
        }
    }

    fn pass_replies(&self, link: &Link) {
        let mut buffer = [0; 16 * 1024];
        while let Ok(count @ 1..) = (&link.server).read(&mut buffer) {
            if link.loses_reply.swap(false, SeqCst) {
                self.strike();
                link.cut();
            }
            link.is_clients_turn.store(true, SeqCst);
            _ = (&link.client).write_all(&buffer[..count]);
        }
        link.cut();
    }

    fn strike(&self) {
        self.has_struck.store(true, SeqCst);
        if let Some((_, blow @ (Blow::Kill | Blow::Terminate))) = self.plan {
            (self.signal)(blow);
        }
    }
}

impl Link {
    /// The server's side stays open for reading, so that its own close tells when it has finished.
    fn cut(&self) {
        _ = self.client.shutdown(Shutdown::Both);
        _ = self.server.shutdown(Shutdown::Write);
    }
}
