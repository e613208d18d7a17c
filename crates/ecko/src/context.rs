//! What the host's code can find out about the call that it is serving.

use std::sync::Arc;
use std::time::Instant;

/// The [context](crate::Run::context) of the call that is being served, if it is a `T`.
///
/// It is there in whatever the call or its tasks reach of the host: functions, their futures, methods,
/// providers and the [`Output`](crate::Output). It is not in a thread or task that those spawn.
///
/// ```
/// struct Tenant(&'static str);
///
/// let program = ecko::Engine::builder()
///     .define("tenant", || ecko::context::<Tenant>().map(|tenant| tenant.0))
///     .compile("rules", "fn who() = tenant()")?;
/// assert_eq!(program.run().context(Tenant("acme")).call::<String>("who", ())?, "acme");
/// # Ok::<(), ecko::Error>(())
/// ```
pub fn context<T: Send + Sync + 'static>() -> Option<Arc<T>> {
    ecko_eval::context()?.downcast().ok()
}

/// When the script that is being served will be out of time: at its time limit, or at the end of a
/// `with_timeout`. It is there wherever [`context`] is.
pub fn deadline() -> Option<Instant> {
    ecko_eval::deadline()
}
