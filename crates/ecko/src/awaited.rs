//! Functions of the host that are `async`.

use ecko_eval::Vm;

use crate::Returned;
use crate::convert::Raw;

pub struct Now<Kind>(Kind);
pub struct Later<Kind>(Kind);

/// What a [`HostFn`](crate::HostFn) gives: something [`Returned`], or a future of it.
///
/// The script waits for a future as for any other function, with no `await`. The future is dropped
/// when the script is stopped. In an async call the executor polls it. In any other, the script's
/// thread does, and blocks in between.
pub trait Outcome<Kind> {
    #[doc(hidden)]
    type Output;

    #[doc(hidden)]
    fn resolve(self, vm: &mut Vm, name: &str) -> ecko_eval::Result<Raw>;
}

impl<R: Returned<Kind>, Kind> Outcome<Now<Kind>> for R {
    type Output = R;

    #[inline]
    fn resolve(self, vm: &mut Vm, name: &str) -> ecko_eval::Result<Raw> {
        self.finish(vm, name)
    }
}

impl<F, Kind> Outcome<Later<Kind>> for F
where
    F: Future<Output: Returned<Kind> + Send + 'static> + Send + 'static,
{
    type Output = F::Output;

    /// Not inlined into the host's closure, nor the conversion into this: the wait may end on another
    /// thread, where no address of a thread-local that they found before it is good.
    #[inline(never)]
    fn resolve(self, vm: &mut Vm, name: &str) -> ecko_eval::Result<Raw> {
        #[inline(never)]
        fn finish<Kind>(
            output: impl Returned<Kind>,
            vm: &Vm,
            name: &str,
        ) -> ecko_eval::Result<Raw> {
            output.finish(vm, name)
        }

        finish(vm.block_on(Box::pin(self), None)?.expect("there is no timeout"), vm, name)
    }
}
