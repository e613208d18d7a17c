//! Layout documents that know how wide they are.

use std::ops::{Add, AddAssign};

use pretty::{Arena, DocAllocator, DocBuilder};

const COLUMNS: usize = 100;
const INDENT: isize = 4;

#[derive(Clone)]
pub(crate) struct Doc<'a> {
    inner: DocBuilder<'a, Arena<'a>>,
    /// The width on one line, up to the first line break that cannot be avoided.
    width: usize,
    /// It has such a break.
    is_tall: bool,
}

/// Makes the smallest documents.
#[derive(Clone, Copy)]
pub(crate) struct Docs<'a> {
    arena: &'a Arena<'a>,
    /// No optional line break is taken.
    pub is_flat: bool,
}

impl<'a> Docs<'a> {
    pub fn new(arena: &'a Arena<'a>) -> Docs<'a> {
        Docs { arena, is_flat: false }
    }

    pub fn nil(self) -> Doc<'a> {
        Doc { inner: self.arena.nil(), width: 0, is_tall: false }
    }

    /// Text on one line.
    pub fn text(self, text: impl Into<std::borrow::Cow<'a, str>>) -> Doc<'a> {
        let text = text.into();
        let width = text.chars().count();
        Doc { inner: self.measured(text, width), width, is_tall: false }
    }

    /// Text that is copied with its own line breaks and indentation. It breaks the groups around it.
    pub fn verbatim(self, text: &'a str) -> Doc<'a> {
        match text.split_once('\n') {
            None => self.text(text),
            Some((first, _)) => self.text(first) + self.unmeasured(&text[first.len()..]),
        }
    }

    /// Text that takes no part in deciding what fits. It breaks the groups around it.
    pub fn unmeasured(self, text: &'a str) -> Doc<'a> {
        let breaks_groups = self.arena.nil().flat_alt(self.arena.hardline());
        Doc { inner: self.measured(text.into(), 0).append(breaks_groups), width: 0, is_tall: true }
    }

    fn measured(self, text: std::borrow::Cow<'a, str>, width: usize) -> DocBuilder<'a, Arena<'a>> {
        let text = self.arena.alloc(match text {
            std::borrow::Cow::Borrowed(text) => pretty::Doc::BorrowedText(text),
            std::borrow::Cow::Owned(text) => pretty::Doc::OwnedText(text.into()),
        });
        DocBuilder(self.arena, pretty::Doc::RenderLen(width, text).into())
    }

    pub fn hard_line(self) -> Doc<'a> {
        Doc { inner: self.arena.hardline(), width: 0, is_tall: true }
    }

    /// A line break if its group breaks, and otherwise `flat`.
    pub fn line_or(self, flat: &'static str) -> Doc<'a> {
        if self.is_flat {
            return self.text(flat);
        }
        Doc { inner: self.arena.hardline().flat_alt(flat), width: flat.len(), is_tall: false }
    }

    /// `text` if its group breaks. It takes no part in deciding what fits.
    pub fn if_broken(self, text: &'static str) -> Doc<'a> {
        if self.is_flat {
            return self.nil();
        }
        let width = if text == "\n" { 0 } else { text.len() };
        Doc {
            inner: self.measured(text.into(), width).flat_alt(self.arena.nil()),
            width: 0,
            is_tall: false,
        }
    }

    pub fn concat(self, parts: impl IntoIterator<Item = Doc<'a>>) -> Doc<'a> {
        parts.into_iter().fold(self.nil(), Add::add)
    }

    pub fn join(
        self,
        parts: impl IntoIterator<Item = Doc<'a>>,
        separator: &'static str,
    ) -> Doc<'a> {
        parts.into_iter().reduce(|all, part| all + separator + part).unwrap_or(self.nil())
    }
}

impl<'a> Doc<'a> {
    pub fn is_tall(&self) -> bool {
        self.is_tall
    }

    pub fn indent(self) -> Doc<'a> {
        Doc { inner: self.inner.nest(INDENT), ..self }
    }

    /// Its own line breaks are all taken, or none is.
    pub fn group(self) -> Doc<'a> {
        Doc { inner: self.inner.group(), ..self }
    }

    /// `self` if its first line fits without a break, and otherwise `other`.
    pub fn if_first_line_fits(self, other: Doc<'a>) -> Doc<'a> {
        let Doc { inner, width, is_tall } = self;
        let arena = inner.0;
        let (first, other) = (inner.into_doc(), other.inner.into_doc());
        let inner =
            arena.column(move |column| if column + width <= COLUMNS { first } else { other });
        Doc { inner, width, is_tall }
    }

    pub fn render(self) -> String {
        self.inner.pretty(COLUMNS).to_string()
    }
}

impl<'a> Add for Doc<'a> {
    type Output = Doc<'a>;

    fn add(self, next: Doc<'a>) -> Doc<'a> {
        let width = if self.is_tall { self.width } else { self.width + next.width };
        Doc { inner: self.inner.append(next.inner), width, is_tall: self.is_tall || next.is_tall }
    }
}

impl<'a> Add<&'a str> for Doc<'a> {
    type Output = Doc<'a>;

    fn add(self, next: &'a str) -> Doc<'a> {
        let docs = Docs::new(self.inner.0);
        if next.is_empty() { self } else { self + docs.text(next) }
    }
}

impl<'a> Add<Option<Doc<'a>>> for Doc<'a> {
    type Output = Doc<'a>;

    fn add(self, next: Option<Doc<'a>>) -> Doc<'a> {
        next.into_iter().fold(self, Add::add)
    }
}

impl<'a, T> AddAssign<T> for Doc<'a>
where
    Doc<'a>: Add<T, Output = Doc<'a>>,
{
    fn add_assign(&mut self, next: T) {
        *self = self.clone() + next;
    }
}
