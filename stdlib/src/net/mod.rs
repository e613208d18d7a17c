//! `std.net`: TCP and TLS.

mod socket;
pub(crate) mod tls;

use std::any::Any;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ecko_eval::{
    Error, List, Millis, Native, NativeModule, Object, ObjectArgument, Result, Value, Vm, native,
};
use parking_lot::{Mutex, RwLock};
use rustix::event::PollFlags;

use self::socket::Socket;
use crate::Process;
use crate::refusals::not_yet;
use crate::stream::Stream;
use crate::waiting::{self, Patience};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.net",
    "TCP and TLS. The streams are read and written with `std.io`. A failure raises `net` with `host`. \
     Connecting, and each read or write, may take `ECKO_NET_TIMEOUT_MS` milliseconds (30000).",
    &[
        &[&ACCEPT, &CONNECT, &CONNECT_TLS, &LISTEN, &LOOKUP, &PORT, &STARTTLS, &STOP, &TIMEOUT],
        not_yet!("net": "broadcast", "recv_from", "send_to", "udp_bind", "udp_close"),
    ],
);

pub(crate) const LOOPBACK: &str = "127.0.0.1";
/// Connections that may wait to be accepted.
const BACKLOG: i32 = 1024;

/// `None` for no limit.
fn default_timeout(vm: &Vm) -> Result<Option<Duration>> {
    let ms = vm.runtime().state::<Process>().number("ECKO_NET_TIMEOUT_MS")?.unwrap_or(30_000);
    Ok((ms > 0).then(|| Duration::from_millis(ms as u64)))
}

pub(crate) fn port_number(function: &str, port: i64) -> Result<u16> {
    let wrong = |_| Error::bug(format!("{function}: a port is from 0 to 65535, got {port}"));
    u16::try_from(port).map_err(wrong)
}

pub(crate) fn net_error(
    vm: &Vm,
    function: &str,
    host: &str,
    port: Option<u16>,
    error: &io::Error,
) -> Error {
    let port = port.map_or_else(String::new, |port| format!(":{port}"));
    waiting::failure(vm, error, |reason| {
        Error::new("net", format!("{function}: {host}{port}: {reason}")).with("host", host)
    })
}

fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    Ok((host, port).to_socket_addrs()?.collect())
}

/// A listening socket that never blocks.
pub(crate) fn bind(host: &str, port: u16) -> io::Result<TcpListener> {
    let listener = TcpListener::bind((host, port))?;
    rustix::net::listen(&listener, BACKLOG)?;
    listener.set_nonblocking(true)?;
    ecko_eval::Deed::Listens(listener.local_addr()?.port()).announce();
    Ok(listener)
}

fn dial(patience: &mut Patience, host: &str, port: u16) -> io::Result<TcpStream> {
    let left = patience.left().into_iter().chain(patience.vm.time_left()).min();
    patience.vm.blocking(|vm| {
        let (began, addresses) = (Instant::now(), resolve(host, port)?);
        let mut outcome = Err(io::Error::other("the name has no address"));
        for (tried, address) in addresses.iter().enumerate() {
            vm.poll().map_err(waiting::stopped)?;
            // Each address gets a share of the time, so that a dead one cannot use it all.
            let share = |left: Duration| {
                left.saturating_sub(began.elapsed()) / (addresses.len() - tried) as u32
            };
            outcome = match left.map(share) {
                Some(time) => TcpStream::connect_timeout(address, time + Duration::from_millis(1)),
                None => TcpStream::connect(address),
            };
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    })
}

fn stream(socket: Socket, timeout: Option<Duration>) -> Arc<Stream> {
    let stream = Stream::new(Arc::new(socket));
    stream.set_timeout(timeout.unwrap_or_default());
    Arc::new(stream)
}

/// Connects, with TLS if told whether to `verify`.
fn open(
    vm: &mut Vm,
    function: &str,
    host: &str,
    port: i64,
    verify: Option<bool>,
) -> Result<Arc<Stream>> {
    let (port, timeout) = (port_number(function, port)?, default_timeout(vm)?);
    let mut patience = Patience::new(vm, timeout);
    let opened = dial(&mut patience, host, port).and_then(|tcp| {
        let socket = Socket::new(tcp, Some(host))?;
        verify.map(|verify| socket.secure(&mut patience, host, verify)).transpose()?;
        Ok(stream(socket, timeout))
    });
    opened.map_err(|error| net_error(vm, function, host, Some(port), &error))
}

/// A TCP stream. Each address of `host` is tried in turn.
///
/// ```ecko
/// import std.io
/// import std.net
/// let server = net.listen(0)
/// let client = net.connect("127.0.0.1", net.port(server))
/// io.write(client, "ping\n")
/// print(io.read_line(net.accept(server)))  # => ping
/// ```
#[native(module = "net", needs = Net)]
fn connect(vm: &mut Vm, host: &str, port: i64) -> Result<Arc<Stream>> {
    open(vm, "net.connect", host, port, None)
}

/// A TLS stream. The certificate must be for `host` and trusted by the system, unless `verify` is
/// false.
///
/// ```ecko
/// import std.net
/// let plain = net.listen(0)
/// let hang_up = async fn() { net.accept(plain); null }
/// hang_up()
/// print(try { net.connect_tls("127.0.0.1", net.port(plain)) } catch (e) { e.kind })  # => net
/// ```
#[native(module = "net", needs = Net)]
fn connect_tls(
    vm: &mut Vm,
    host: &str,
    port: i64,
    #[named] verify: Option<bool>,
) -> Result<Arc<Stream>> {
    open(vm, "net.connect_tls", host, port, Some(verify.unwrap_or(true)))
}

/// Upgrades a stream from `connect` to TLS, and returns it. It refuses one with unread bytes, which
/// could otherwise pass for encrypted ones.
///
/// ```ecko
/// import std.io
/// import std.net
/// let server = net.listen(0)
/// let client = net.connect("127.0.0.1", net.port(server))
/// io.write(net.accept(server), "220 go ahead\nslipped in\n")
/// io.read_line(client)
/// print(try { net.starttls(client) } catch (e) { e.kind })  # => net
/// ```
#[native(module = "net", needs = Net)]
fn starttls(
    vm: &mut Vm,
    stream: Arc<Stream>,
    #[named] verify: Option<bool>,
) -> Result<Arc<Stream>> {
    let device = stream.device().map_err(|error| Stream::failure(vm, "net.starttls", &error))?;
    let Some(socket) = (&*device as &dyn Any).downcast_ref::<Socket>() else {
        return Err(Error::bug("net.starttls: the stream is not a socket"));
    };
    let Some(host) = socket.host() else {
        let message = "net.starttls: an accepted connection can't be upgraded";
        return Err(Error::new("net", message).with("host", ()));
    };
    let upgraded = stream.reading(vm).and_then(|mut reading| {
        let patience =
            reading.exhausted().ok_or_else(|| io::Error::other("there is unread plain text"))?;
        socket.secure(patience, host, verify.unwrap_or(true))
    });
    upgraded.map_err(|error| net_error(vm, "net.starttls", host, None, &error))?;
    Ok(stream)
}

struct Listener {
    /// `None` once stopped.
    socket: RwLock<Option<TcpListener>>,
    host: String,
    port: u16,
    timeout: Mutex<Option<Duration>>,
}

impl Object for Listener {
    fn type_name(&self) -> &'static str {
        "listener"
    }
}

impl ObjectArgument for Listener {
    const ACCEPTS: &'static str = "Listener";
}

/// A listener on `port`, or with 0 on a free one. `host` is `127.0.0.1` by default, and
/// `"0.0.0.0"` opens every interface.
///
/// ```ecko
/// import std.net
/// print(net.listen(0))  # => <listener>
/// ```
#[native(module = "net", needs = Net)]
fn listen(vm: &mut Vm, port: i64, host: Option<&str>) -> Result<Arc<Listener>> {
    let (port, host) = (port_number("net.listen", port)?, host.unwrap_or(LOOPBACK));
    let bound = bind(host, port).and_then(|socket| Ok((socket.local_addr()?.port(), socket)));
    let (port, socket) =
        bound.map_err(|error| net_error(vm, "net.listen", host, Some(port), &error))?;
    let timeout = default_timeout(vm)?.into();
    Ok(Arc::new(Listener { socket: Some(socket).into(), host: host.to_owned(), port, timeout }))
}

/// The stream of the next connection. `null` if none comes in `ms` milliseconds, or if the listener
/// is stopped meanwhile.
///
/// ```ecko
/// import std.net
/// print(net.accept(net.listen(0), 0))  # => null
/// ```
#[native(module = "net", needs = Net)]
fn accept(vm: &mut Vm, listener: &Listener, ms: Option<Millis>) -> Result<Option<Arc<Stream>>> {
    let failed =
        |vm: &Vm, error| net_error(vm, "net.accept", &listener.host, Some(listener.port), &error);
    if listener.socket.read().is_none() {
        return Err(failed(vm, io::Error::other("the listener is stopped")));
    }
    let (timeout, stream_timeout) =
        (ms.map(|ms| ms.0).or(*listener.timeout.lock()), default_timeout(vm)?);
    let accepted = Patience::new(vm, timeout).listen(|time| {
        let Some(socket) = &*listener.socket.read() else { return Ok(None) };
        waiting::ready(socket, PollFlags::IN, time)?;
        Socket::new(socket.accept()?.0, None).map(Some)
    });
    match accepted {
        Ok(socket) => Ok(socket.map(|socket| stream(socket, stream_timeout))),
        Err(error) if error.kind() == ErrorKind::TimedOut => Ok(None),
        Err(error) => Err(failed(vm, error)),
    }
}

/// The port that a listener is bound to.
///
/// ```ecko
/// import std.net
/// print(net.port(net.listen(0)) > 0)  # => true
/// ```
#[native(module = "net", needs = Net)]
fn port(listener: &Listener) -> i64 {
    listener.port.into()
}

/// Closes a listener. The streams that it accepted stay open.
///
/// ```ecko
/// import std.net
/// let server = net.listen(0)
/// net.stop(server)
/// print(try { net.accept(server) } catch (e) { e.kind })  # => net
/// ```
#[native(module = "net", needs = Net)]
fn stop(listener: &Listener) {
    *listener.socket.write() = None;
}

/// `io.timeout` for a stream; for a listener, how long `accept` waits by default. Returns `target`.
///
/// ```ecko
/// import std.net
/// print(net.accept(net.timeout(net.listen(0), 1)))  # => null
/// ```
#[native(module = "net", needs = Net)]
fn timeout(target: Value, ms: Millis) -> Result<Value> {
    match (target.as_object::<Stream>(), target.as_object::<Listener>()) {
        (Some(stream), _) => stream.set_timeout(ms.0),
        (_, Some(listener)) => *listener.timeout.lock() = Some(ms.0).filter(|time| !time.is_zero()),
        _ => {
            let got = target.type_name();
            return Err(Error::bug(format!(
                "net.timeout: expected a stream or listener, got {got}"
            )));
        }
    }
    Ok(target)
}

/// The IP addresses of a host, from the system's resolver.
///
/// ```ecko
/// import std.net
/// print(net.lookup("127.0.0.1"))  # => [127.0.0.1]
/// ```
#[native(module = "net", needs = Net)]
fn lookup(vm: &mut Vm, host: &str) -> Result<List> {
    let found = vm.blocking(|_| resolve(host, 0));
    let mut found = found.map_err(|error| net_error(vm, "net.lookup", host, None, &error))?;
    found.dedup();
    Ok(found.iter().map(|address| address.ip().to_string()).collect())
}
