//! `std.uuid`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::UNIX_EPOCH;

use ecko_eval::sync::Simulation;
use ecko_eval::{Native, NativeModule, Vm, native};
use uuid::{Builder, Uuid};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.uuid",
    "Unique identifiers, in lowercase with hyphens. `random.seed` has no effect on them.",
    &[&[&V4, &V7]],
);

/// A random UUID.
///
/// ```ecko
/// import std.uuid
/// print(map(split(uuid.v4(), "-"), len))  # => [8, 4, 4, 4, 12]
/// ```
#[native(module = "uuid")]
fn v4() -> String {
    Uuid::new_v4().to_string()
}

/// A UUID that starts with the time. Each sorts after the ones that the process made before it.
///
/// ```ecko
/// import std.uuid
/// print(uuid.v7() < uuid.v7())  # => true
/// ```
#[native(module = "uuid")]
fn v7(vm: &mut Vm) -> String {
    let Some(simulation) = vm.context::<Simulation>() else { return Uuid::now_v7().to_string() };
    // Virtual time stands still, so a count keeps the order. The first bytes take the version.
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let mut rest = [0; 10];
    rest[3..7].copy_from_slice(&COUNT.fetch_add(1, Ordering::Relaxed).to_be_bytes());
    rest[7..].copy_from_slice(&Uuid::new_v4().as_bytes()[..3]);
    let ms = simulation.now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
    Builder::from_unix_timestamp_millis(ms as u64, &rest).into_uuid().to_string()
}
