//! Stand-ins for models, HTTP and processes.
//!
//! Each case has a [`Kit`](kit::Kit). It starts with fresh copies of the doubles that were made
//! outside every case, which the file's own kit holds for as long as their group lasts. Of several
//! doubles that fit a call, the latest wins.

mod arguments;
mod call;
pub(crate) mod fixture;
pub(crate) mod fixtures;
mod kit;
mod misspelling;
pub(crate) mod model;
mod recording;
pub(crate) mod stub;

use std::sync::Arc;

use ecko_stdlib::ai::Tester;
use ecko_stdlib::{HttpInterceptor, proc::ProcessInterceptor};

pub(crate) use self::model::Understudy;
pub(crate) use self::recording::Recordings;
use crate::door::Vm;

/// Routes model calls, requests and processes past the running case's doubles.
pub(crate) fn install(vm: &mut Vm) {
    vm.runtime().set_state(Arc::new(Tester(Arc::new(model::Interceptor))));
    vm.set_context(Some(Arc::<Box<dyn HttpInterceptor>>::new(Box::new(fixtures::Interceptor))));
    vm.set_context(Some(Arc::<Box<dyn ProcessInterceptor>>::new(Box::new(fixtures::Interceptor))));
}
