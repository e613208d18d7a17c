//! The terminal's raw mode, and getting out of it again.

use ecko_eval::{Native, Vm, native};

use crate::Process;

pub(super) static NATIVES: &[&Native] = &[&RAW_MODE];

/// With `true`, has each key arrive as it is pressed, without an echo. Ctrl-C still ends the program,
/// and `print` still starts a new line. The mode is put back by `false`, and however the program ends.
/// Gives `false` if standard input is no terminal, or the system is not Unix.
///
/// ```ecko
/// import std.term
/// print(type_of(term.raw_mode(false)))  # => bool
/// ```
#[native(module = "term")]
fn raw_mode(vm: &mut Vm, on: bool) -> bool {
    vm.flush();
    vm.runtime().state::<Process>().inherits && set(vm, on).is_some()
}

/// Runs `work` in raw mode, if there is a terminal.
pub(super) fn within<T>(vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> T {
    let was_raw = vm.runtime().state::<Process>().inherits.then(|| set(vm, true)).flatten();
    let result = work(vm);
    if was_raw == Some(false) {
        restore();
    }
    result
}

#[cfg(unix)]
pub(crate) use self::unix::restore;
#[cfg(unix)]
use self::unix::set;

#[cfg(unix)]
mod unix {
    use std::io::stdin;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use ecko_eval::{Capability, Vm};
    use parking_lot::Mutex;
    use rustix::termios::{
        InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
    };

    /// The mode to go back to, while it is raw.
    static BEFORE: Mutex<Option<Termios>> = Mutex::new(None);

    /// Whether the engine's end will put the mode back.
    #[derive(Default)]
    struct Enrolled(AtomicBool);

    /// Whether it was raw already. `None` without a terminal.
    pub(super) fn set(vm: &Vm, on: bool) -> Option<bool> {
        let (mut mode, was_raw) = (tcgetattr(stdin()).ok()?, BEFORE.lock().is_some());
        if !on {
            restore();
        } else if !was_raw {
            // A host's signals are its own.
            if vm.runtime().settings.grants.is_unscoped(Capability::Exec) {
                crate::signal::watch_all().ok()?;
            }
            let enrolled = vm.runtime().state::<Enrolled>();
            if !enrolled.0.swap(true, SeqCst) {
                vm.runtime().at_end(move || {
                    enrolled.0.store(false, SeqCst);
                    restore();
                });
            }
            BEFORE.lock().get_or_insert(mode.clone());
            mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::IEXTEN;
            mode.input_modes -= InputModes::IXON;
            mode.special_codes[SpecialCodeIndex::VMIN] = 1;
            mode.special_codes[SpecialCodeIndex::VTIME] = 0;
            // Ctrl-Z would hand the shell a raw terminal. This value means no key.
            mode.special_codes[SpecialCodeIndex::VSUSP] =
                if cfg!(target_os = "linux") { 0 } else { 0xFF };
            tcsetattr(stdin(), OptionalActions::Now, &mode).ok()?;
        }
        Some(was_raw)
    }

    /// Puts back the mode that the terminal had.
    pub(crate) fn restore() {
        if let Some(mode) = BEFORE.lock().take() {
            // If the terminal has gone, there is nothing to put back.
            let _ = tcsetattr(stdin(), OptionalActions::Now, &mode);
        }
    }
}

#[cfg(not(unix))]
fn set(_vm: &Vm, _on: bool) -> Option<bool> {
    None
}

#[cfg(not(unix))]
pub(crate) fn restore() {}
