//! Formats Ecko source in one style.
//!
//! The modules here describe a layout, and the `pretty` crate chooses the line breaks. Literals and
//! comments are copied from the source as they are.

mod blocks;
mod comments;
mod doc;
mod expressions;
mod kept;
mod parentheses;
mod patterns;
mod statements;

use std::sync::Arc;

use ecko_syntax::ast::File;
use ecko_syntax::{DEFAULT_MAX_DEPTH, Diagnostic, Source, Span, parse};

use doc::Docs;

/// Leaves room for the parentheses that formatting adds, and for a project that raises the limit.
const MAX_DEPTH: usize = 4 * DEFAULT_MAX_DEPTH;

/// The formatted text of `source`, with LF line ends.
///
/// # Errors
///
/// The file's syntax errors. The result is also parsed again, and refused if it means something
/// else or has lost a comment.
pub fn format(source: &Arc<Source>) -> Result<String, Vec<Diagnostic>> {
    let (file, errors) = parse(source, MAX_DEPTH);
    if !errors.is_empty() {
        return Err(errors);
    }
    let arena = pretty::Arena::new();
    let text = Formatter {
        source,
        comments: &file.comments,
        is_in_heading: false,
        broken_until: 0,
        docs: Docs::new(&arena),
    }
    .file(&file)
    .render();

    let result = Source::new(source.name(), &text);
    let (again, errors) = parse(&result, MAX_DEPTH);
    let fault = if !errors.is_empty() || again.outline() != file.outline() {
        "change its meaning"
    } else if !comment_texts(&result, &again).eq(comment_texts(source, &file)) {
        "lose a comment"
    } else {
        return Ok(text);
    };
    let message = format!("{} was left as it is: formatting would {fault}", source.name());
    Err(vec![Diagnostic::error(message).hint("this is a fault in the formatter; please report it")])
}

fn comment_texts<'a>(source: &'a Source, file: &'a File) -> impl Iterator<Item = &'a str> {
    file.comments.iter().map(|&comment| source.slice(comment))
}

/// Builds the layout of one file. Its parts must be visited in source order, for the comments.
struct Formatter<'a> {
    source: &'a Source,
    /// The comments that have no place in the layout yet.
    comments: &'a [Span],
    /// Whether the layout so far is one comment, which the next cannot trail.
    is_in_heading: bool,
    /// The end of the last piece that was written on one line and cannot stay on it.
    broken_until: u32,
    docs: Docs<'a>,
}
