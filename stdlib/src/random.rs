//! `std.random`.

use std::sync::Arc;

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

/// As an `Arc<dyn Chance>` among the [contexts](Vm::set_context), takes the generator's place.
pub trait Chance: Send + Sync {
    /// An int from `low` to `high`, of which that nearest to 0 is the simplest. `None` leaves it to
    /// the generator.
    fn pick(&self, vm: &Vm, low: i64, high: i64) -> Result<Option<Pick>>;

    /// Told what `function` has made of its picks, if they were [followed](Pick::is_followed).
    fn gave(&self, vm: &Vm, function: &str, value: &Value);

    /// Told that the script has seeded the generator.
    fn seeded(&self);
}

/// What a [`Chance`] has picked.
#[derive(Clone, Copy)]
pub struct Pick {
    /// The int.
    pub number: i64,
    /// Whether it wants to be told what comes of it.
    pub is_followed: bool,
}

/// What `make` makes of the pick of a [`Chance`], if there is one.
#[inline(always)]
fn picked<T: Clone + Into<Value>>(
    vm: &Vm,
    function: &str,
    (low, high): (i64, i64),
    make: impl FnOnce(i64) -> T,
) -> Result<Option<T>> {
    let Some(chance) = vm.borrow_context::<Arc<dyn Chance>>() else { return Ok(None) };
    let Some(pick) = chance.pick(vm, low, high)? else { return Ok(None) };
    let made = make(pick.number);
    if pick.is_followed {
        chance.gave(vm, function, &made.clone().into());
    }
    Ok(Some(made))
}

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
    let last = items.len().checked_sub(1);
    let last = last.ok_or_else(|| Error::bug("random.choice: the list is empty"))?;
    let item = |position| items.get(position).unwrap_or_default();
    let range = (0, i64::try_from(last).unwrap_or(i64::MAX));
    let picked = picked(vm, "random.choice", range, |position| item(position as usize))?;
    picked.map_or_else(|| draw(vm, |generator| item(generator.usize(..items.len()))), Ok)
}

/// A float from 0 up to but not including 1.
///
/// ```ecko
/// import std.random
/// print(floor(random.float()))  # => 0
/// ```
#[native(module = "random")]
fn float(vm: &mut Vm) -> Result<f64> {
    const STEPS: i64 = 1 << f64::MANTISSA_DIGITS;
    let picked = picked(vm, "random.float", (0, STEPS - 1), |steps| steps as f64 / STEPS as f64)?;
    picked.map_or_else(|| draw(vm, Rng::f64), Ok)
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
    let picked = picked(vm, "random.int", (low, high), |number| number)?;
    picked.map_or_else(|| draw(vm, |generator| generator.i64(low..=high)), Ok)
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
    vm.context::<Arc<dyn Chance>>().inspect(|chance| chance.seeded());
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
    if let Some(chance) = vm.borrow_context::<Arc<dyn Chance>>() {
        // Each place takes one of the items that are left, so the simplest picks change nothing.
        let (last, mut place, mut is_followed) = (items.len().saturating_sub(1), 0, false);
        while place < last
            && let Some(pick) = chance.pick(vm, 0, (last - place) as i64)?
        {
            items.items_mut().swap(place, place + pick.number as usize);
            (place, is_followed) = (place + 1, pick.is_followed);
        }
        if is_followed {
            chance.gave(vm, "random.shuffle", &items.clone().into());
        }
        if place > 0 {
            return Ok(items);
        }
    }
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
