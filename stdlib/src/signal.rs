//! `std.signal`, and the one place where this process handles signals.
//!
//! A handler is installed when a signal is first asked for, and stays. While nobody subscribes to
//! that signal, it writes out the files, ends the children, and does what the system would have done.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, Weak};

use ecko_eval::sync::Waiters;
use ecko_eval::{
    Error, List, Millis, Native, NativeModule, Object, ObjectArgument, Result, Vm, native,
};
use parking_lot::Mutex;
use signal_hook::consts::signal::*;

use crate::refusals::string_argument;
use crate::waiting::{background, reason};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.signal",
    "Signals sent to this process. An unknown name raises `signal`.",
    &[&[&CLOSE, &NAMES, &NEXT, &ON, &RAISE]],
);

#[cfg(unix)]
const SIGNALS: &[(&str, c_int)] = &[
    ("term", SIGTERM),
    ("int", SIGINT),
    ("hup", SIGHUP),
    ("quit", SIGQUIT),
    ("usr1", SIGUSR1),
    ("usr2", SIGUSR2),
];
#[cfg(not(unix))]
const SIGNALS: &[(&str, c_int)] = &[("int", SIGINT)];

/// The signals that ask a program to end.
const ENDINGS: &[c_int] = &[SIGTERM, SIGINT];

static SUBSCRIPTIONS: Mutex<Vec<Weak<Subscription>>> = Mutex::new(Vec::new());

/// The signals that have come and have not been read.
pub(crate) struct Subscription {
    signals: Vec<c_int>,
    /// `None` once closed.
    unread: Mutex<Option<VecDeque<c_int>>>,
    waiters: Waiters,
}

impl Subscription {
    fn new(signals: &[c_int]) -> io::Result<Arc<Subscription>> {
        let unread = Mutex::new(Some(VecDeque::new()));
        let new = Arc::new(Subscription {
            signals: signals.to_vec(),
            unread,
            waiters: Waiters::default(),
        });
        let mut subscriptions = SUBSCRIPTIONS.lock();
        subscriptions.retain(|subscription| subscription.strong_count() > 0);
        subscriptions.push(Arc::downgrade(&new));
        handle(signals).map(|()| new)
    }

    /// The oldest unread signal.
    pub(crate) fn take(&self) -> Option<c_int> {
        self.unread.lock().as_mut()?.pop_front()
    }

    /// Tells whether the signal was wanted.
    fn offer(&self, signal: c_int) -> bool {
        let mut unread = self.unread.lock();
        let Some(unread) = unread.as_mut().filter(|_| self.signals.contains(&signal)) else {
            return false;
        };
        if !unread.contains(&signal) {
            unread.push_back(signal);
        }
        self.waiters.wake_all();
        true
    }
}

impl Object for Subscription {
    fn type_name(&self) -> &'static str {
        "subscription"
    }
}

impl ObjectArgument for Subscription {
    const ACCEPTS: &'static str = "Subscription";
}

/// A subscription to the signals that ask a program to end.
#[cfg(feature = "net")]
pub(crate) fn endings() -> io::Result<Arc<Subscription>> {
    Subscription::new(ENDINGS)
}

/// Makes sure that the children are ended if a signal ends this process.
pub(crate) fn watch_endings() -> io::Result<()> {
    watch(ENDINGS.iter().copied())
}

/// Makes sure that the files are written out if a signal ends this process.
pub(crate) fn watch_all() -> io::Result<()> {
    watch(SIGNALS.iter().map(|(_, signal)| *signal))
}

fn watch(signals: impl Iterator<Item = c_int>) -> io::Result<()> {
    handle(&Vec::from_iter(signals.filter(|signal| !is_ignored(*signal))))
}

/// Whether the process was started to ignore the signal, as `nohup` does. Only Linux tells without
/// unsafe code, so elsewhere a hang-up is left alone.
fn is_ignored(signal: c_int) -> bool {
    static IGNORED: LazyLock<Option<u64>> = LazyLock::new(|| {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    });
    IGNORED.map_or(SIGNALS.contains(&("hup", signal)), |mask| mask >> (signal - 1) & 1 == 1)
}

fn deliver(signal: c_int) {
    let subscriptions: Vec<_> = SUBSCRIPTIONS.lock().iter().filter_map(Weak::upgrade).collect();
    if subscriptions.iter().filter(|subscription| subscription.offer(signal)).count() == 0 {
        crate::term::raw::restore();
        for message in crate::finish_files() {
            // There is nowhere left to report a failure to write.
            let _ = writeln!(io::stderr(), "error: {message}");
        }
        crate::proc::end_all_children();
        // Only fails for a signal that it does not know.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

#[cfg(unix)]
fn handle(signals: &[c_int]) -> io::Result<()> {
    use signal_hook::iterator::{Handle, Signals};

    static HANDLE: Mutex<Option<Handle>> = Mutex::new(None);
    let handle = match &mut *HANDLE.lock() {
        Some(handle) => handle.clone(),
        empty => {
            let mut incoming = Signals::new::<_, c_int>([])?;
            let handle = incoming.handle();
            background("ecko-signals", move || incoming.forever().for_each(deliver))?;
            empty.insert(handle).clone()
        }
    };
    signals.iter().try_for_each(|signal| handle.add_signal(*signal))
}

#[cfg(not(unix))]
fn handle(_signals: &[c_int]) -> io::Result<()> {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static STARTED: AtomicBool = AtomicBool::new(false);
    static CAME: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, SeqCst) {
        return Ok(());
    }
    signal_hook::flag::register(SIGINT, &CAME)?;
    background("ecko-signals", || {
        loop {
            std::thread::sleep(crate::waiting::SLICE);
            if CAME.swap(false, SeqCst) {
                deliver(SIGINT);
            }
        }
    })
}

fn signal_error(function: &str, reason: impl std::fmt::Display) -> Error {
    Error::new("signal", format!("{function}: {reason}"))
}

fn number(function: &str, name: &str) -> Result<c_int> {
    SIGNALS.iter().find(|(known, _)| *known == name).map(|(_, number)| *number).ok_or_else(|| {
        let known: Vec<_> = SIGNALS.iter().map(|(name, _)| *name).collect();
        signal_error(function, format!("unknown signal {name:?}; use one of {}", known.join(", ")))
    })
}

/// The names of the signals that this system has.
///
/// ```ecko
/// import std.signal
/// print(contains(signal.names(), "int"))  # => true
/// ```
#[native(module = "signal")]
fn names() -> List {
    SIGNALS.iter().map(|(name, _)| *name).collect()
}

/// Subscribes to signals, by default `"term"` and `"int"`. They no longer end the program while the
/// subscription is open and something refers to it. Every subscription gets each signal.
///
/// ```ecko
/// import std.signal
/// let endings = signal.on()
/// print(signal.next(endings, 0))  # => null
/// ```
#[native(module = "signal", needs = Exec)]
fn on(vm: &mut Vm, names: Option<&List>) -> Result<Arc<Subscription>> {
    let number = |name| number("signal.on", string_argument("signal.on", "a name", name)?);
    let signals = names.map_or(Ok(ENDINGS.to_vec()), |names| names.iter().map(number).collect())?;
    let subscription =
        Subscription::new(&signals).map_err(|error| signal_error("signal.on", reason(&error)))?;
    // Whoever waits for a line saying that the program is ready may signal it from here on.
    vm.flush();
    Ok(subscription)
}

/// The name of the next signal, or `null` after `ms` milliseconds. Without `ms` it waits for ever.
/// A signal that comes again while it is unread counts once.
///
/// ```ecko
/// import std.signal
/// let reloads = signal.on(["hup"])
/// signal.raise("hup")
/// print(signal.next(reloads, 5000))  # => hup
/// ```
#[native(module = "signal")]
fn next(
    vm: &mut Vm,
    subscription: &Subscription,
    ms: Option<Millis>,
) -> Result<Option<&'static str>> {
    let signal = || {
        let closed = || Err(signal_error("signal.next", "the subscription is closed"));
        subscription.take().map(Ok).or_else(|| subscription.unread.lock().is_none().then(closed))
    };
    let wait = |vm: &mut Vm| vm.wait_until(&[&subscription.waiters], ms.map(|ms| ms.0), signal);
    let outcome = vm.listening(wait)?;
    let signal = outcome.transpose()?;
    Ok(SIGNALS.iter().find(|(_, number)| Some(*number) == signal).map(|(name, _)| *name))
}

/// Ends a subscription. A signal with none left ends the program again.
///
/// ```ecko
/// import std.signal
/// let endings = signal.on()
/// signal.close(endings)
/// print(try { signal.next(endings) } catch (e) { e.kind })  # => signal
/// ```
#[native(module = "signal")]
fn close(subscription: &Subscription) {
    *subscription.unread.lock() = None;
    subscription.waiters.wake_all();
}

/// Sends a signal to this process. It may take a moment to arrive.
///
/// ```ecko
/// import std.signal
/// let pokes = signal.on(["usr1"])
/// signal.raise("usr1")
/// print(signal.next(pokes))  # => usr1
/// ```
#[native(module = "signal", needs = Exec)]
fn raise(vm: &mut Vm, name: &str) -> Result<()> {
    let signal = number("signal.raise", name)?;
    vm.flush();
    let wanted = |subscription: Arc<Subscription>| {
        subscription.signals.contains(&signal) && subscription.unread.lock().is_some()
    };
    if !SUBSCRIPTIONS.lock().iter().filter_map(Weak::upgrade).any(wanted) {
        // At once, or the script could finish before the signal thread had ended the process.
        deliver(signal);
        return Ok(());
    }
    signal_hook::low_level::raise(signal)
        .map_err(|error| signal_error("signal.raise", reason(&error)))
}
