//! A TCP connection, with or without TLS. It never blocks while it holds a lock, so one task can
//! write while another waits to read.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::OnceLock;

use ecko_eval::Deed;
use parking_lot::Mutex;
use rustix::event::PollFlags;
use rustls::ClientConnection;

use super::tls;
use crate::stream::Device;
use crate::waiting::{Patience, ready};

pub(super) struct Socket {
    tcp: TcpStream,
    /// What was dialled. `None` for an accepted connection.
    host: Option<String>,
    tls: OnceLock<Mutex<ClientConnection>>,
    /// Held for the whole of a write, so that those of two tasks do not mix.
    writing: Mutex<()>,
}

impl Socket {
    pub(super) fn new(tcp: TcpStream, host: Option<&str>) -> io::Result<Socket> {
        tcp.set_nodelay(true)?;
        tcp.set_nonblocking(true)?;
        Ok(Socket {
            tcp,
            host: host.map(str::to_owned),
            tls: OnceLock::new(),
            writing: Mutex::new(()),
        })
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    /// Repeats `work` as the socket becomes ready, until it would not block.
    fn drive<T>(
        &self,
        patience: &mut Patience,
        direction: PollFlags,
        mut work: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        patience.retry(|time| {
            if !time.is_zero() {
                ready(&self.tcp, direction, time)?;
            }
            work()
        })
    }

    /// Makes the TLS handshake. If that fails the connection is shut, so that nothing goes out plain.
    pub(super) fn secure(
        &self,
        patience: &mut Patience,
        host: &str,
        verify: bool,
    ) -> io::Result<()> {
        if self.tls.get().is_some() {
            return Err(io::Error::other("the stream already uses TLS"));
        }
        let shaken = tls::session(host, verify).and_then(|session| {
            let session = self.tls.get_or_init(|| session.into());
            while session.lock().is_handshaking() {
                self.drive(patience, PollFlags::OUT, || self.send_records(&mut session.lock()))?;
                if self
                    .drive(patience, PollFlags::IN, || self.receive_records(&mut session.lock()))?
                    == 0
                {
                    return Err(io::Error::other("the connection closed during the TLS handshake"));
                }
            }
            self.drive(patience, PollFlags::OUT, || self.send_records(&mut session.lock()))
        });
        shaken.inspect_err(|_| self.close())
    }

    fn send_records(&self, session: &mut ClientConnection) -> io::Result<()> {
        while session.wants_write() {
            session.write_tls(&mut &self.tcp)?;
        }
        Ok(())
    }

    fn receive_records(&self, session: &mut ClientConnection) -> io::Result<usize> {
        let count = session.read_tls(&mut &self.tcp)?;
        session.process_new_packets().map_err(io::Error::other)?;
        Ok(count)
    }

    fn read_now(&self, into: &mut [u8]) -> io::Result<usize> {
        let Some(session) = self.tls.get() else { return (&self.tcp).read(into) };
        let mut session = session.lock();
        loop {
            match session.reader().read(into) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.receive_records(&mut session)?
                }
                // Many servers hang up without TLS's closing message.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
                outcome => return outcome,
            };
        }
    }

    /// Writes all of `bytes`, or as much as fits, and moves past that.
    fn write_now(&self, bytes: &mut &[u8]) -> io::Result<()> {
        let mut session = self.tls.get().map(Mutex::lock);
        loop {
            if let Some(session) = &mut session {
                self.send_records(session)?;
            }
            let count = match &mut session {
                _ if bytes.is_empty() => return Ok(()),
                Some(session) => session.writer().write(bytes)?,
                None => (&self.tcp).write(bytes)?,
            };
            if count == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
            *bytes = &bytes[count..];
        }
    }
}

impl Device for Socket {
    fn read(&self, patience: &mut Patience, into: &mut [u8]) -> io::Result<usize> {
        self.drive(patience, PollFlags::IN, || self.read_now(into))
    }

    fn write(&self, patience: &mut Patience, mut bytes: &[u8]) -> io::Result<()> {
        match &self.host {
            _ if !Deed::are_supervised() => {}
            Some(host) => {
                let port = self.tcp.peer_addr().map_or(0, |peer| peer.port());
                Deed::Sends(host, port, bytes).announce();
            }
            None => Deed::Answers(format_args!("{}", bytes.escape_ascii())).announce(),
        }
        let _turn = patience.lock(&self.writing)?;
        self.drive(patience, PollFlags::OUT, || self.write_now(&mut bytes))
    }

    fn close(&self) {
        // The peer may have gone already, and then there is nobody to tell.
        if let Some(mut session) = self.tls.get().map(Mutex::lock) {
            session.send_close_notify();
            let _ = self.send_records(&mut session);
        }
        let _ = self.tcp.shutdown(Shutdown::Both);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.close();
    }
}
