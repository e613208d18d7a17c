//! Keeps a statically linked glibc to the name services that are built into it.
//!
//! It would load any other that `/etc/nsswitch.conf` names, and with it a second glibc, which can crash.
//! The build script has the linker send both kinds of lookup here.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::sync::Once;

type Pointer = *mut c_void;

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    fn __real_getaddrinfo(host: Pointer, port: Pointer, hints: Pointer, found: Pointer) -> c_int;
    fn __real_getpwuid_r(
        user: u32,
        entry: Pointer,
        buffer: Pointer,
        size: usize,
        found: Pointer,
    ) -> c_int;
}

fn restrict() {
    static ONCE: Once = Once::new();
    // SAFETY: the arguments are C strings, and no lookup is under way, since each comes here first.
    ONCE.call_once(|| unsafe {
        __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
        __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getaddrinfo(
    host: Pointer,
    port: Pointer,
    hints: Pointer,
    found: Pointer,
) -> c_int {
    restrict();
    // SAFETY: the caller meant these arguments for this very function.
    unsafe { __real_getaddrinfo(host, port, hints, found) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getpwuid_r(
    user: u32,
    entry: Pointer,
    buffer: Pointer,
    size: usize,
    found: Pointer,
) -> c_int {
    restrict();
    // SAFETY: the caller meant these arguments for this very function.
    unsafe { __real_getpwuid_r(user, entry, buffer, size, found) }
}
