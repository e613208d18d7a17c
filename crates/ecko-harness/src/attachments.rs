//! Lets a part of the harness keep its state with a case or session that knows nothing of it.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

/// At most one value of each type.
#[derive(Default)]
pub(crate) struct Attachments(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Attachments {
    /// The one `T`, made on first use.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut all = self.0.lock();
        let found =
            all.iter().find(|one| one.is::<T>()).and_then(|one| one.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let made = Arc::new(T::default());
            all.push(made.clone());
            made
        })
    }
}
