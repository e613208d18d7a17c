//! What reference pages and an editor's hover have in common.

use ecko_syntax::Source;
use ecko_syntax::ast::Function;

/// What is written between a function's name and its body.
pub fn parameters_and_result<'a>(source: &'a Source, function: &Function) -> &'a str {
    let start = function.name.as_ref().map_or(function.span.start, |name| name.span.end);
    let text = source.text().get(start as usize..function.body.span.start as usize);
    text.unwrap_or_default().trim_end_matches([' ', '=', '\n', '('])
}

/// Turns the indented lines after each `example:` into a Markdown code block.
pub fn fence_examples(doc: &str) -> String {
    let mut markdown = String::new();
    let mut lines = doc.lines().peekable();
    while let Some(line) = lines.next() {
        if line.trim() != "example:" {
            markdown.extend([line, "\n"]);
            continue;
        }
        let is_indented = |line: &&str| line.is_empty() || line.starts_with([' ', '\t']);
        let sample: Vec<_> = std::iter::from_fn(|| lines.next_if(is_indented)).collect();
        let indents = sample.iter().filter(|line| !line.is_empty());
        let indent = indents.map(|line| line.len() - line.trim_ascii_start().len()).min();
        markdown += if markdown.is_empty() || markdown.ends_with("\n\n") { "" } else { "\n" };
        markdown += "```ecko\n";
        for line in sample {
            markdown.extend([line.get(indent.unwrap_or(0)..).unwrap_or_default(), "\n"]);
        }
        markdown += "```\n";
    }
    markdown
}
