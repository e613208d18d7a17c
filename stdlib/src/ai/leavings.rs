//! What tools leave in the variables and cells that they have captured.
//!
//! A contract's retry runs no tool again, but it does declare the body's variables anew. Unless
//! they are given what the tools left there, a list of the refunds made would come out empty.

use ecko_eval::{Captured, Error, Function, Portable, Result, Vm};

/// For each place that a call's tools have captured, in order.
#[derive(Default)]
pub(super) struct Leavings(Vec<Place>);

struct Place {
    place: Captured,
    /// Its value when the call began. `None` for a cell whose own update made the call.
    before: Option<Portable>,
    /// Its value at the end, if that is another.
    after: Option<Portable>,
}

impl Leavings {
    /// Looks at what `tools` have captured, before any of them runs.
    pub fn begin<'a>(vm: &mut Vm, tools: impl Iterator<Item = &'a Function>) -> Leavings {
        let look = |place: Captured| {
            let before = place.get(vm).ok().map(Portable::new);
            Place { place, before, after: None }
        };
        Leavings(tools.flat_map(Captured::of).map(look).collect())
    }

    /// Gives each place that has been declared anew what the tools left in its `earlier` self.
    pub fn take_over(&self, vm: &mut Vm, earlier: &Leavings) -> Result<()> {
        for (now, then) in self.0.iter().zip(&earlier.0) {
            let Some(after) = then.after.as_ref().filter(|_| !now.place.is(&then.place)) else {
                continue;
            };
            if self.0.len() != earlier.0.len() || now.before.as_deref() != then.before.as_deref() {
                return Err(Error::bug(
                    "this call cannot be retried for its contract: its tools changed a variable \
                     that starts with another value this time, and they do not run again",
                )
                .hint("declare the variable outside the function that has the contract"));
            }
            now.place.set(vm, after.get())?;
        }
        Ok(())
    }

    /// Notes which places have changed.
    pub fn end(&mut self, vm: &mut Vm) {
        for Place { place, before, after } in &mut self.0 {
            let changed = place.get(vm).ok().filter(|now| before.as_deref() != Some(now));
            *after = changed.map(Portable::new);
        }
    }
}
