//! Places comments and blank lines, and lays out the sequences that can hold them.
//!
//! Comments are placed in source order, wherever the layout can end a line: around statements,
//! items, arms, operands and pipeline stages. One that was written anywhere else moves down to the
//! next such place.

use ecko_syntax::Span;

use crate::Formatter;
use crate::doc::Doc;

/// One element of a sequence.
pub(crate) struct Item<'a> {
    /// Ends the line above: its trailing comment, then the comments on lines of their own.
    pub before: Doc<'a>,
    pub doc: Doc<'a>,
}

/// The elements between two brackets.
pub(crate) struct Sequence<'a> {
    pub items: Vec<Item<'a>>,
    /// The comments before the closing bracket.
    pub after: Doc<'a>,
}

impl Sequence<'_> {
    pub fn has_comments(&self) -> bool {
        self.after.is_tall() || self.items.iter().any(|item| item.before.is_tall())
    }
}

impl<'a> Formatter<'a> {
    /// The number of line ends in the white space directly before `offset`.
    pub(crate) fn line_ends_before(&self, offset: u32) -> usize {
        let before = &self.source.text()[..offset as usize];
        before[before.trim_end().len()..].matches('\n').count()
    }

    fn blank_line_before(&self, offset: u32) -> Option<Doc<'a>> {
        (self.line_ends_before(offset) > 1).then(|| self.docs.if_broken("\n"))
    }

    pub(crate) fn next_comment_before(&mut self, offset: u32) -> Option<Span> {
        let (&comment, rest) =
            self.comments.split_first().filter(|(first, _)| first.start < offset)?;
        self.comments = rest;
        Some(comment)
    }

    pub(crate) fn comment(&self, comment: Span) -> Doc<'a> {
        self.docs.unmeasured(self.source.slice(comment))
    }

    /// The comments before `offset`, to be put where a line is about to end. Also returns whether a
    /// blank line may follow, which it may not directly after an opening bracket.
    fn comments_until(&mut self, offset: u32, mut allows_blank: bool) -> (Doc<'a>, bool) {
        let mut doc = self.docs.nil();
        while let Some(comment) = self.next_comment_before(offset) {
            if !self.is_in_heading && !doc.is_tall() && self.line_ends_before(comment.start) == 0 {
                doc += self.docs.unmeasured("  ");
            } else {
                doc += self.blank_line_before(comment.start).filter(|_| allows_blank);
                doc += self.docs.hard_line();
                allows_blank = true;
            }
            doc += self.comment(comment);
        }
        self.is_in_heading = false;
        (doc, allows_blank)
    }

    /// The comments before `offset`, to be put where a line is about to end.
    pub(crate) fn comments_before(&mut self, offset: u32) -> Doc<'a> {
        self.comments_until(offset, false).0
    }

    /// The comments above the first statement, which unlike others have no line to end.
    pub(crate) fn heading(&mut self, offset: u32) -> Option<Doc<'a>> {
        let first = self.next_comment_before(offset)?;
        self.is_in_heading = true;
        Some(self.comment(first))
    }

    /// Lays out `elements`, each of which begins at its `start`, up to the bracket before `end`.
    pub(crate) fn sequence<T>(
        &mut self,
        elements: &'a [T],
        end: u32,
        start: impl Fn(&T) -> u32,
        element: impl Fn(&mut Self, &'a T) -> Doc<'a>,
    ) -> Sequence<'a> {
        self.sequence_from(false, elements, end, start, element)
    }

    /// As [`Self::sequence`]; `allows_blank` keeps a blank line above the first element.
    pub(crate) fn sequence_from<T>(
        &mut self,
        mut allows_blank: bool,
        elements: &'a [T],
        end: u32,
        start: impl Fn(&T) -> u32,
        element: impl Fn(&mut Self, &'a T) -> Doc<'a>,
    ) -> Sequence<'a> {
        let mut items = Vec::with_capacity(elements.len());
        for next in elements {
            let (comments, keeps_blank) = self.comments_until(start(next), allows_blank);
            let before = comments + self.blank_line_before(start(next)).filter(|_| keeps_blank);
            items.push(Item { before, doc: element(self, next) });
            allows_blank = true;
        }
        Sequence { items, after: self.comments_until(end, allows_blank).0 }
    }

    /// Items with commas between them, on one line or on a line each. `padding` goes inside the
    /// brackets on one line.
    pub(crate) fn list(
        &self,
        brackets: [&'a str; 2],
        padding: &'static str,
        list: &Sequence<'a>,
    ) -> Doc<'a> {
        let docs = self.docs;
        let [open, close] = brackets;
        if list.items.is_empty() && !list.has_comments() {
            return docs.text(open) + close;
        }
        let last = list.items.len().wrapping_sub(1);
        let items = list.items.iter().enumerate().map(|(index, item)| {
            let line = docs.line_or(if index == 0 { padding } else { " " });
            let comma = if index == last { docs.if_broken(",") } else { docs.text(",") };
            item.before.clone() + line + item.doc.clone() + comma
        });
        let inside = docs.concat(items) + list.after.clone();
        (docs.text(open) + inside.indent() + docs.line_or(padding) + close).group()
    }

    /// Items on lines of their own, each starting with a line break.
    pub(crate) fn lines(&self, lines: Sequence<'a>) -> Doc<'a> {
        let docs = self.docs;
        docs.concat(lines.items.into_iter().map(|item| item.before + docs.hard_line() + item.doc))
            + lines.after
    }

    /// Items on lines of their own, in braces.
    pub(crate) fn braced_lines(&self, lines: Sequence<'a>) -> Doc<'a> {
        if lines.items.is_empty() && !lines.has_comments() {
            return self.docs.text("{}");
        }
        self.docs.text("{") + self.lines(lines).indent() + self.docs.hard_line() + "}"
    }
}
