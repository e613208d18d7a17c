//! Finds the `##` comments that document a declaration or a module.

use crate::ast::{File, Name, Statement};
use crate::{Source, Span};

impl File {
    /// The documentation of `statement`: the `##` lines directly above it, without their marks.
    pub fn doc(&self, source: &Source, statement: &Statement) -> Option<String> {
        self.doc_above(source, statement.span.start)
    }

    /// The documentation of the type, variant, field or parameter called `name`, which has to be
    /// the first thing that its line declares.
    pub fn description(&self, source: &Source, name: &Name) -> Option<String> {
        let mut before = &source.text()[..name.span.start as usize];
        for lead in ["@untrusted", "|", "=", "type", "export"] {
            let trimmed = before.trim_end_matches([' ', '\t']);
            before = trimmed.strip_suffix(lead).unwrap_or(trimmed);
        }
        self.doc_above(source, before.len() as u32)
    }

    fn doc_above(&self, source: &Source, start: u32) -> Option<String> {
        let above = &self.comments[..self.comments.partition_point(|c| c.start < start)];
        let mut next = start;
        let run = above.iter().rev().take_while(|comment| {
            let is_attached =
                is_next_line(source, comment.end, next) && starts_line(source, **comment);
            next = comment.start;
            is_attached
        });
        doc_text(source, &above[above.len() - run.count()..])
    }

    /// The documentation of the module: the first `##` run at the top that no statement follows.
    pub fn module_doc(&self, source: &Source) -> Option<String> {
        let first = self.body.statements.first().map(|statement| statement.span.start);
        let top = self
            .comments
            .partition_point(|comment| first.is_none_or(|first| comment.start < first));
        self.comments[..top]
            .chunk_by(|above, below| is_next_line(source, above.end, below.start))
            .filter(|run| {
                first.is_none_or(|first| !is_next_line(source, run[run.len() - 1].end, first))
            })
            .find_map(|run| doc_text(source, run))
    }
}

/// Whether only one line end and indentation lie between the offsets.
fn is_next_line(source: &Source, start: u32, end: u32) -> bool {
    let between = source.slice(Span { start, end });
    between.strip_prefix('\n').is_some_and(|rest| rest.trim_start_matches([' ', '\t']).is_empty())
}

fn starts_line(source: &Source, comment: Span) -> bool {
    let before = source.text()[..comment.start as usize].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

fn doc_text(source: &Source, run: &[Span]) -> Option<String> {
    let lines: Vec<&str> = (run.iter())
        .filter_map(|&comment| source.slice(comment).strip_prefix("##"))
        .map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end())
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
