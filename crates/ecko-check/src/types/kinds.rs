//! Sets of the answers that `type_of` can give.

use std::ops::{BitAnd, BitOr, Not, Sub};

/// One bit for each answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const NULL: Kinds = Kinds(1);
    pub const BOOL: Kinds = Kinds(1 << 1);
    pub const INT: Kinds = Kinds(1 << 2);
    pub const FLOAT: Kinds = Kinds(1 << 3);
    pub const DECIMAL: Kinds = Kinds(1 << 4);
    pub const STRING: Kinds = Kinds(1 << 5);
    pub const BYTES: Kinds = Kinds(1 << 6);
    pub const LIST: Kinds = Kinds(1 << 7);
    pub const RANGE: Kinds = Kinds(1 << 8);
    pub const MAP: Kinds = Kinds(1 << 9);
    pub const STRUCT: Kinds = Kinds(1 << 10);
    pub const FUNCTION: Kinds = Kinds(1 << 11);
    pub const MODULE: Kinds = Kinds(1 << 12);
    pub const TASK: Kinds = Kinds(1 << 13);
    /// A secret, or any other handle.
    pub const OTHER: Kinds = Kinds(1 << 14);
    pub const NUMBER: Kinds = Kinds::INT.union(Kinds::FLOAT).union(Kinds::DECIMAL);

    pub const fn all() -> Kinds {
        Kinds((Kinds::OTHER.0 << 1) - 1)
    }

    pub const fn empty() -> Kinds {
        Kinds(0)
    }

    pub const fn union(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn is_all(self) -> bool {
        self == Kinds::all()
    }

    pub fn is_empty(self) -> bool {
        self == Kinds::empty()
    }

    pub fn contains(self, other: Kinds) -> bool {
        (other - self).is_empty()
    }

    pub fn intersects(self, other: Kinds) -> bool {
        !(self & other).is_empty()
    }

    /// Each kind in it, with the name of its constant.
    pub(super) fn iter_names(self) -> impl Iterator<Item = (&'static str, Kinds)> {
        let names = "NULL BOOL INT FLOAT DECIMAL STRING BYTES LIST RANGE MAP STRUCT FUNCTION MODULE TASK OTHER";
        let kinds = names.split(' ').zip((0..).map(|bit| Kinds(1 << bit)));
        kinds.filter(move |(_, kind)| self.contains(*kind))
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    fn bitor(self, other: Kinds) -> Kinds {
        self.union(other)
    }
}

impl BitAnd for Kinds {
    type Output = Kinds;

    fn bitand(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }
}

impl Sub for Kinds {
    type Output = Kinds;

    fn sub(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }
}

impl Not for Kinds {
    type Output = Kinds;

    fn not(self) -> Kinds {
        Kinds::all() - self
    }
}
