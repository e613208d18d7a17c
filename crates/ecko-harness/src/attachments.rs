//! Lets a part of the harness keep its state with a case or session that knows nothing of it.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

/// At most one value of each type.
#[derive(Default)]
pub(crate) struct Attachments {
    all: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    is_used: AtomicBool,
}

impl Attachments {
    /// The one `T`, made on first use.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.is_used.store(true, Ordering::Relaxed);
        let mut all = self.all.lock();
        let found =
            all.iter().find(|one| one.is::<T>()).and_then(|one| one.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let made = Arc::new(T::default());
            all.push(made.clone());
            made
        })
    }

    /// Whether any has been asked for since the last call.
    pub fn were_used(&self) -> bool {
        self.is_used.swap(false, Ordering::Relaxed)
    }

    /// What [`Attachments::were_used`] would say.
    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    pub fn clear(&self) {
        self.all.lock().clear();
    }
}
