//! Whether a request that failed is sent again, and after how long. It reads no clock and does not
//! wait, so a test's doubles follow the same policy as a live provider.

use std::time::Duration;

use crate::Failure;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A provider that asks for a longer pause is not waited for.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// For a fault of the provider's or of the connection.
const RESENDS: u32 = 2;
/// Rate limits are counted by the minute, so a request that meets one keeps trying for that long.
const RATE_WINDOW: Duration = Duration::from_secs(60);
const RESENDS_IN_WINDOW: u32 = 10;
/// A request that is always refused while others get through has to end too.
const FRESH_STARTS: u32 = 200;

/// The failures of one request so far.
#[derive(Default)]
pub struct Resends {
    faults: u32,
    refusals: u32,
    /// The pauses after those refusals.
    waited: Duration,
    fresh_starts: u32,
}

impl Resends {
    /// The pause before the request is sent again, or `None` if `failure` is its outcome.
    // It reads a thread-local, and its caller may move to another thread.
    #[inline(never)]
    pub fn next(&mut self, failure: &Failure) -> Option<Duration> {
        let is_rate_limit = failure.is_rate_limit();
        let count = if is_rate_limit { &mut self.refusals } else { &mut self.faults };
        let is_within_window = *count < RESENDS_IN_WINDOW && self.waited < RATE_WINDOW;
        let may_resend = *count < RESENDS || (is_rate_limit && is_within_window);
        let pause = failure.retry_after.unwrap_or(FIRST_PAUSE * (1 << *count));
        if !failure.is_transient() || !may_resend || pause > LONGEST_PAUSE {
            return None;
        }
        *count += 1;
        self.waited += if is_rate_limit { pause } else { Duration::ZERO };
        // Jitter keeps requests that failed together from coming back together.
        let jitter = (crate::random() % 1024) as f64 / 4096.0;
        Some(pause + pause.min(FIRST_PAUSE * 8).mul_f64(jitter))
    }

    /// Notes that the provider has answered some other request. The rate limit is then only making
    /// this one wait its turn, so its refusals so far are not held against it.
    pub fn note_progress(&mut self) {
        if self.fresh_starts < FRESH_STARTS {
            self.fresh_starts += 1;
            (self.refusals, self.waited) = (0, Duration::ZERO);
        }
    }
}
