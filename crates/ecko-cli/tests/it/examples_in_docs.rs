//! Runs every `ecko` block of the library's doc comments and of the book, each in a scratch directory.
//!
//! A block has to succeed. If it has `# => text` comments, they are the lines that it has to print.
//! A block whose first line is `# some/file.ecko` runs as that file. The page's other blocks can import
//! it, and get its last version.

use std::fs;

use rayon::prelude::*;

use crate::library::{book, pages};
use crate::project::Project;

struct Example {
    origin: String,
    code: String,
    /// The path and text of each file that its page names.
    files: Vec<(String, String)>,
}

/// The blocks fenced as exactly `ecko`. `origin` is given the line where one starts.
fn examples(markdown: &str, origin: impl Fn(usize) -> String) -> Vec<Example> {
    let mut lines = markdown.lines().zip(1..);
    let mut found = Vec::new();
    while let Some((line, number)) = lines.next() {
        let text = line.trim_start();
        let (fence, language) = text.split_at(text.len() - text.trim_start_matches('`').len());
        if fence.len() < 3 {
            continue;
        }
        let indent = &line[..line.len() - text.len()];
        let inside = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != fence);
        let code =
            inside.flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"]).collect();
        if language.trim() == "ecko" {
            found.push(Example { origin: origin(number), code, files: Vec::new() });
        }
    }
    let named = found.iter().filter_map(|it| Some((it.path()?.to_owned(), it.code.clone())));
    let files: Vec<_> = named.collect();
    found.iter_mut().for_each(|example| example.files.clone_from(&files));
    found
}

impl Example {
    fn path(&self) -> Option<&str> {
        let comment = self.code.lines().next()?.strip_prefix("# ")?;
        (comment.ends_with(".ecko") && !comment.contains(' ')).then_some(comment)
    }

    fn expected(&self) -> Vec<&str> {
        let stated = self.code.lines().filter_map(|line| line.split_once("# =>"));
        stated.map(|(_, text)| text.strip_prefix(' ').unwrap_or(text).trim_end()).collect()
    }

    fn failure(&self) -> Option<String> {
        let project = Project::new();
        let own = (self.path().unwrap_or("example.ecko").to_owned(), self.code.clone());
        self.files.iter().chain([&own]).for_each(|(path, code)| project.write(path, code));
        let output = project.ecko(&[&own.0]).env("ECKO_AI_MOCK", "1").output().unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let (expected, printed) =
            (self.expected(), stdout.lines().map(str::trim_end).collect::<Vec<_>>());
        let passed = output.status.success() && (expected.is_empty() || printed == expected);
        let Example { origin, code, .. } = self;
        (!passed).then(|| {
            format!(
                "--- {origin}\n{code}expected {expected:?}\nprinted  {printed:?}\n{}\n{stderr}",
                output.status
            )
        })
    }
}

fn check(examples: Vec<Example>) {
    assert!(!examples.is_empty());
    let failures: Vec<_> = examples.par_iter().filter_map(Example::failure).collect();
    assert!(
        failures.is_empty(),
        "{} of {} examples failed\n{}",
        failures.len(),
        examples.len(),
        failures.join("\n")
    );
}

#[test]
fn the_examples_of_the_library_hold() {
    let (mut all, mut lacking) = (Vec::new(), Vec::new());
    for page in pages() {
        all.extend(examples(page.doc, |_| page.title.to_owned()));
        for function in page.functions {
            let own = examples(&function.doc, |_| function.name.clone());
            lacking.extend(own.is_empty().then_some(function.name));
            all.extend(own);
        }
    }
    check(all);
    assert!(lacking.is_empty(), "these have no example: {lacking:?}");
}

#[test]
fn the_examples_of_the_book_hold() {
    let root = book().join("../..").canonicalize().unwrap();
    // The library's pages are copies of the doc comments.
    let walk = ignore::WalkBuilder::new(root.join("book/src"))
        .filter_entry(|entry| entry.file_name() != "library")
        .build();
    let paths = walk.map(|entry| entry.unwrap().into_path()).chain([root.join("README.md")]);
    let pages = paths.filter(|path| {
        path.is_file() && path.extension().is_some_and(|extension| extension == "md")
    });
    check(
        pages
            .flat_map(|path| {
                let name = path.strip_prefix(&root).unwrap().display();
                examples(&fs::read_to_string(&path).unwrap(), |line| format!("{name}:{line}"))
            })
            .collect(),
    );
}

#[test]
fn a_wrong_example_is_reported_with_its_origin() {
    let page =
        "```ecko\nprint(1)  # => 2\n```\n```ecko,ignore\nerror(1)\n```\n```ecko\nerror(1)\n```\n";
    let failures: Vec<_> =
        examples(page, |line| format!("page:{line}")).iter().filter_map(Example::failure).collect();
    let origins: Vec<_> = failures.iter().filter_map(|failure| failure.lines().next()).collect();
    assert_eq!(origins, ["--- page:1", "--- page:7"]);
}

#[test]
fn the_first_host_in_the_book_is_the_example_that_is_built() {
    let (_, code) = include_str!("../../../ecko/examples/hello.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../../book/src/embedding.md").contains(code));
}
