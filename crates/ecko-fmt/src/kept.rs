//! The few places where the layout follows the line breaks that the author wrote.
//!
//! Published code has both layouts in each of them, and neither reads worse.

use ecko_syntax::Span;
use ecko_syntax::ast::Expr;

use crate::Formatter;
use crate::doc::Doc;

impl<'a> Formatter<'a> {
    pub(crate) fn is_on_one_line(&self, span: Span) -> bool {
        self.source.line(span.start) == self.source.line(span.end)
    }

    pub(crate) fn unbroken_operand(&mut self, is_enclosed: bool, expr: &'a Expr) -> Doc<'a> {
        let mut span = expr.span;
        // Its parentheses are outside its span, and a line may end after the first.
        if is_enclosed {
            span.start = self.source.text()[..span.start as usize].trim_end().len() as u32;
        }
        self.unbroken(span, |formatter| formatter.enclosed_if(is_enclosed, expr))
    }

    /// What `lay_out` makes of `span`. If that was written on one line, it stays on one, however
    /// long, unless it holds something that never does.
    pub(crate) fn unbroken(
        &mut self,
        span: Span,
        lay_out: impl Fn(&mut Self) -> Doc<'a>,
    ) -> Doc<'a> {
        let has_comments_to_place = self.comments.first().is_some_and(|next| next.start < span.end);
        if !self.docs.is_flat
            && span.start >= self.broken_until
            && !has_comments_to_place
            && self.is_on_one_line(span)
        {
            self.docs.is_flat = true;
            let flat = lay_out(self);
            self.docs.is_flat = false;
            if !flat.is_tall() {
                return flat;
            }
            // Trying again for each part would take quadratic time.
            self.broken_until = span.end;
        }
        lay_out(self)
    }
}
