//! Tells that a deadline is still far off, for a fraction of what reading the exact time costs.

use std::time::Duration;

/// More than the coarse clock ever lags, which is one tick of the kernel: 10 ms at the most.
const MARGIN: Duration = Duration::from_millis(25);

/// A time on the coarse clock, until which some deadline has surely not come. The default is past.
#[derive(Clone, Copy, Default)]
pub(super) struct SafeUntil(Duration);

impl SafeUntil {
    /// For a deadline that is `left` from now.
    pub(super) fn deadline_in(left: impl FnOnce() -> Duration) -> SafeUntil {
        // The coarse clock is read first, so that a delay in between errs on the safe side.
        let until = |now: Duration| now.checked_add(left().checked_sub(MARGIN)?);
        SafeUntil(coarse_now().and_then(until).unwrap_or_default())
    }

    #[inline]
    pub(super) fn holds(self) -> bool {
        !self.0.is_zero() && coarse_now().is_some_and(|now| now < self.0)
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[inline]
fn coarse_now() -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &raw mut time) };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

#[cfg(not(target_os = "linux"))]
fn coarse_now() -> Option<Duration> {
    None
}
