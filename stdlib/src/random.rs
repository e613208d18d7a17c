//! `std.random`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ecko_eval::{Bytes, Error, List, Native, NativeModule, Result, Seq, Value, Vm, native};
use fastrand::Rng;
use parking_lot::Mutex;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.random",
    "Random values. `int`, `float`, `choice` and `shuffle` draw on one generator, which `seed` makes \
     repeatable and which is not fit for secrets. For those, use `bytes` and `token`.",
    &[&[&BYTES, &CHOICE, &FLOAT, &INT, &SEED, &SHUFFLE, &TOKEN]],
);

/// The engine's generator. `None` until it is seeded or first used.
#[derive(Default)]
struct Generator(Mutex<Option<Rng>>);

fn no_entropy(error: getrandom::Error) -> Error {
    Error::new("os", format!("random: the system gave no entropy: {error}"))
}

fn draw<T>(vm: &Vm, work: impl FnOnce(&mut Rng) -> T) -> Result<T> {
    let generator = vm.runtime().state::<Generator>();
    let mut generator = generator.0.lock();
    Ok(work(match &mut *generator {
        Some(generator) => generator,
        unseeded => unseeded.insert(Rng::with_seed(getrandom::u64().map_err(no_entropy)?)),
    }))
}

pub(crate) fn entropy(vm: &Vm, count: usize) -> Result<Vec<u8>> {
    vm.runtime().reserve(count)?;
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(no_entropy)?;
    Ok(bytes)
}

/// `count` bytes from the operating system, whatever the seed.
///
/// ```ecko
/// import std.random
/// print(len(random.bytes(16)))  # => 16
/// ```
#[native(module = "random")]
fn bytes(vm: &mut Vm, count: usize) -> Result<Bytes> {
    entropy(vm, count).map(Bytes::from)
}

/// One of the items. An empty list is an error.
///
/// ```ecko
/// import std.random
/// print(random.choice(["heads", "tails"]) in ["heads", "tails"])  # => true
/// ```
#[native(module = "random")]
fn choice(vm: &mut Vm, items: Seq) -> Result<Value> {
    let item = draw(vm, |generator| items.get(generator.usize(..items.len().max(1))))?;
    item.ok_or_else(|| Error::bug("random.choice: the list is empty"))
}

/// A float from 0 up to but not including 1.
///
/// ```ecko
/// import std.random
/// print(floor(random.float()))  # => 0
/// ```
#[native(module = "random")]
fn float(vm: &mut Vm) -> Result<f64> {
    draw(vm, Rng::f64)
}

/// An int from `low` to `high`, both included.
///
/// ```ecko
/// import std.random
/// print(random.int(1, 6) in 1..=6)  # => true
/// ```
#[native(module = "random")]
fn int(vm: &mut Vm, low: i64, high: i64) -> Result<i64> {
    if low > high {
        return Err(Error::bug(format!(
            "random.int: the low bound {low} is above the high bound {high}"
        )));
    }
    draw(vm, |generator| generator.i64(low..=high))
}

/// Restarts the generator, for all tasks. The same seed gives the same values again.
///
/// ```ecko
/// import std.random
/// random.seed(7)
/// let before = random.float()
/// random.seed(7)
/// print(random.float() == before)  # => true
/// ```
#[native(module = "random")]
fn seed(vm: &mut Vm, seed: i64) {
    *vm.runtime().state::<Generator>().0.lock() = Some(Rng::with_seed(seed as u64));
}

/// The items in a random order.
///
/// ```ecko
/// import std.random
/// print(sort(random.shuffle(1..4)))  # => [1, 2, 3]
/// ```
#[native(module = "random")]
fn shuffle(vm: &mut Vm, items: Seq) -> Result<List> {
    let mut items = items.into_list(vm.runtime())?;
    draw(vm, |generator| generator.shuffle(items.items_mut()))?;
    Ok(items)
}

/// `count` bytes, or 32, from the operating system, as URL-safe base64 without padding.
///
/// ```ecko
/// import std.random
/// print(len(random.token()))  # => 43
/// ```
#[native(module = "random")]
fn token(vm: &mut Vm, count: Option<usize>) -> Result<String> {
    let count = count.unwrap_or(32);
    vm.runtime().reserve(count.div_ceil(3).saturating_mul(4))?;
    Ok(URL_SAFE_NO_PAD.encode(entropy(vm, count)?))
}
