//! `test.property` and `test.explore`. What passes is in `tests/testing`.

mod exploring;
mod properties;
mod shrinking;
