//! Decoding files, and drawing diagnostics.

use ecko_syntax::{Call, DEFAULT_MAX_DEPTH, Diagnostic, Location, Source, Span, parse};
use expect_test::expect;

fn at(text: &str, start: u32, end: u32) -> Location {
    Location { source: Source::new("app.ecko", text), span: Span { start, end } }
}

#[test]
fn utf16_with_a_byte_order_mark_is_read() {
    let bytes: Vec<u8> = "\u{feff}é = 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Source::decode("app.ecko", &bytes).unwrap().text(), "é = 1\n");
}

#[test]
fn undecodable_bytes_are_located() {
    expect![[r#"
        error: app.ecko is not valid UTF-8 text
           ,-[ app.ecko:2:11 ]
           |
         2 | print("caf�")
           |           |
           |           `-- here
        ---'
        hint: save it as UTF-8, or check that it is not a binary file
    "#]]
    .assert_eq(
        &Source::decode("app.ecko", b"x = 1\nprint(\"caf\xe9\")").unwrap_err().render(false),
    );
}

#[test]
fn invisible_characters_are_named() {
    let report = |text| {
        let (_, errors) = parse(&Source::new("app.ecko", text), DEFAULT_MAX_DEPTH);
        errors.iter().map(|error| error.render(false)).collect::<String>()
    };
    expect![[r#"
        error: this file holds a NUL byte, so it is not Ecko source
           ,-[ app.ecko:1:2 ]
           |
         1 | x� �=�
           |  |
           |  `-- here
        ---'
        hint: it may be a binary file, or UTF-16 text; save source as UTF-8
        error: unexpected character U+001B
           ,-[ app.ecko:1:5 ]
           |
         1 | x = �[2J]
           |     |
           |     `-- here
        ---'
        error: `2J` is not a number
           ,-[ app.ecko:1:7 ]
           |
         1 | x = �[2J]
           |       |^
           |       `--- here
        ---'
        hint: numbers look like `120`, `0.25`, `1.5e-3` or `4.50m`
        error: a no-break space (U+00A0) stands in the code
           ,-[ app.ecko:1:4 ]
           |
         1 | x = 1
           |    |
           |    `-- here
        ---'
        hint: replace it with an ordinary space
    "#]]
    .assert_eq(
        &["x\0 \0=\0", "x = \u{1b}[2J]", "x =\u{a0}1"].map(report).concat().replace('\u{a0}', "_"),
    );
}

#[test]
fn a_huge_line_shows_a_window() {
    let line = format!("{}fault{}", "é".repeat(50_000), "x".repeat(50_000));
    let report = Diagnostic::error("here").at(at(&line, 100_000, 100_005)).render(false);
    assert!(
        report.contains("app.ecko:1:50001") && report.contains("éfaultx") && report.len() < 500,
        "{report}"
    );
}

#[test]
fn columns_count_characters_and_utf16_units_on_lines_of_any_length() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut line =
        |length| (0..length).map(|_| ['a', 'é', '漢', '😀'][random.usize(..4)]).collect();
    let lines: [String; 4] = [700, 0, 3, 300].map(&mut line);
    let source = Source::new("app.ecko", &lines.join("\n"));
    for (index, line) in lines.iter().enumerate() {
        let start = source.line_starts()[index];
        let end = start + line.len() as u32;
        for (before, at) in line.char_indices().map(|(at, _)| at).chain([line.len()]).enumerate() {
            let offset = start + at as u32;
            assert_eq!(source.column(offset), before + 1);
            assert_eq!(source.utf16_column(offset) as usize, line[..at].encode_utf16().count());
            assert_eq!(source.rest_of_line(index + 1, before + 1), Span { start: offset, end });
        }
        assert_eq!(source.rest_of_line(index + 1, 9999), Span { start: end, end });
    }
}

#[test]
fn every_error_on_a_huge_line_is_located() {
    let source = Source::new("app.ecko", &format!("{}~;", " ".repeat(100)).repeat(30_000));
    let (_, errors) = parse(&source, DEFAULT_MAX_DEPTH);
    let offsets = errors.iter().map(|error| error.location.as_ref().unwrap().span.start);
    let columns =
        offsets.map(|offset| (source.column(offset), source.utf16_column(offset) as usize));
    assert!(errors.iter().all(|error| error.render(false).len() < 1000));
    assert!(columns.eq((0..30_000).map(|index| (102 * index + 101, 102 * index + 100))));
}

#[test]
fn only_the_first_line_of_a_span_is_shown() {
    expect![[r#"
        error: here
           ,-[ app.ecko:2:7 ]
           |
         2 |     f(漢, [
           |           |
           |           `-- here
        ---'
    "#]]
    .assert_eq(&Diagnostic::error("here").at(at("\n\tf(漢, [\n1])", 9, 14)).render(false));
}

#[test]
fn a_label_shows_its_own_file() {
    let parameter = Location {
        source: Source::new("lib.ecko", "\nfn f(n: Int) = n"),
        span: Span { start: 6, end: 12 },
    };
    let error =
        Diagnostic::error("wrong").at(at("f(\"a\")", 2, 5)).label(parameter, "the parameter");
    expect![[r#"
        error: wrong
           ,-[ app.ecko:1:3 ]
           |
         1 | f("a")
           |   |^^
           |   `---- here
           |
           |-[ lib.ecko:2:6 ]
           |
         2 | fn f(n: Int) = n
           |      |^^^^^
           |      `------- the parameter
        ---'
    "#]]
    .assert_eq(&error.render(false));
}

#[test]
fn call_stacks_fold() {
    let call =
        |name: &str, column| Call { name: name.into(), location: at("abc", column, column + 1) };
    let mut error = Diagnostic::error("too deep");
    error.calls = [vec![call("main", 0)], vec![call("down", 1); 1999]].concat();
    assert_eq!(
        error.render(false),
        "error: too deep\n  main at app.ecko:1:1\n  down at app.ecko:1:2 (1999 times)\n"
    );

    error.calls = (0..2000).map(|index| call(["ping", "pong"][index % 2], 0)).collect();
    let report = error.render(false);
    assert_eq!(report.lines().count(), 22);
    assert!(report.contains("... 1980 more calls ..."));
}

#[test]
fn color_changes_no_word() {
    let error = Diagnostic::error("bad").rule("some-rule").hint("fix it").at(at("a | b", 0, 5));
    let colored = error.render(true);
    let pieces = colored.split('\u{1b}').skip(1).map(|piece| piece.split_once('m').unwrap().1);
    let words = |text: String| text.replace(|it: char| !it.is_alphanumeric(), "");
    assert_eq!(words(pieces.collect()), words(error.render(false)));
}

#[cfg(feature = "miette")]
#[test]
fn hosts_see_a_miette_diagnostic() {
    let error = Diagnostic::error("bad").rule("some-rule").hint("fix it").at(at("a\nb c", 4, 5));
    let error: &dyn miette::Diagnostic = &error;
    let label = error.labels().unwrap().next().unwrap();
    let contents = error.source_code().unwrap().read_span(label.inner(), 0, 0).unwrap();
    assert_eq!((contents.name(), contents.line(), contents.column()), (Some("app.ecko"), 1, 2));
    let parts =
        [error.to_string(), error.code().unwrap().to_string(), error.help().unwrap().to_string()];
    assert_eq!(parts, ["bad", "some-rule", "fix it"]);
}
