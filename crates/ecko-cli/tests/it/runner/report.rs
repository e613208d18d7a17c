//! The default report, and the assertions that fill it.

use crate::project::{FILE, PASSES, Project};

const CART: &str = r#"
fn load() {
    print("loading shop.json")
    "south"
}
test.case("adds an item", fn() {
    print("dropped")
    test.eq(len([1]), 1)
})
test.case("charges a card", fn() {
    test.skip("no sandbox account")
})
test.case("counts items", fn() {
    test.eq(2, 3)
})

test.case("lists prices", fn() {
    test.eq([5, 7, 8], [5, 7, 9])
})

test.case("names the shop", fn() {
    let shop = load()
    test.eq(shop, "north")
})

test.group("coupons", fn() {
    test.case("accepts one", fn() {
        test.ok(true)
    })
    test.case("refuses two", fn() {
        test.eq(true, false)
    })
})
"#;

#[test]
fn the_report_has_exactly_this_form() {
    Project::new().and("tests/cart_test.ecko", CART).test(&[]).exits(1).prints(
        r#"
tests/cart_test.ecko
  ok adds an item
  SKIP charges a card - no sandbox account
  FAIL counts items - expected 3, got 2
      at tests/cart_test.ecko:14
  FAIL lists prices - expected [5, 7, 9], got [5, 7, 8]
      at tests/cart_test.ecko:18
        5
        7
      - 9
      + 8
  FAIL names the shop - expected "north", got "south"
      at tests/cart_test.ecko:23
      output:
      | loading shop.json
  coupons
    ok accepts one
    FAIL refuses two - expected false, got true
        at tests/cart_test.ecko:31
  FAIL coupons - 1 of 2 cases failed
1 file(s), 7 case(s): 2 passed, 4 failed, 1 skipped
"#,
    );
}

#[test]
fn groups_nest_and_close_only_on_failure_and_skips_leave_the_status_alone() {
    let project = Project::with(
        r#"fn deep() = test.skip()
        test.group("a", fn() test.group("b", fn() test.case("c", fn() { map([1], fn(_) deep()); test.fail("reached") })))
        test.group("a", fn() test.case("d", fn() null))"#,
    );
    project.test(&[]).exits(0).prints(
        "a_test.ecko\n  a\n    b\n      SKIP c\n  a\n    ok d\n1 file(s), 2 case(s): 1 passed, 0 failed, 1 skipped\n",
    );
}

#[test]
fn at_names_the_innermost_call_in_the_test_file() {
    let project = Project::with(
        r#"import "helper.ecko"
        fn local() = helper.is_two(1)
        test.case("asserts", fn() local())
        test.case("throws", fn() helper.boom())"#,
    );
    project.script(
        "helper.ecko",
        "\nexport fn is_two(n) = test.eq(n, 2)\nexport fn boom() = error(\"boom\")",
    );
    (project.test(&[]))
        .has("FAIL asserts - expected 2, got 1\n      at a_test.ecko:2\n  FAIL")
        .has("FAIL throws - boom\n      at a_test.ecko:4\n      raised at helper.ecko:3\n");
}

#[test]
fn texts_of_several_lines_and_long_maps_get_a_diff() {
    let project = Project::with(
        r#"test.case("text", fn() test.eq("a\nc", "a\nb"))
        test.case("short", fn() test.eq({ a: 1 }, { a: 2 }))
        test.case("long", fn() test.eq({ id: 1, "a note": "n" * 60 }, { id: 2, "a note": "n" * 60 }))"#,
    );
    (project.test(&[]))
        .has("expected \"a\\nb\", got \"a\\nc\"\n      at a_test.ecko:1\n        a\n      - b\n      + c\n")
        .has("expected {a: 2}, got {a: 1}\n      at a_test.ecko:2\n  FAIL")
        .has(&format!("        \"a note\": \"{}\"\n      - id: 2\n      + id: 1\n", "n".repeat(60)));
}

#[test]
fn both_streams_are_held_back_and_shown_only_on_failure() {
    let project = Project::with(
        r#"fn talk(word) { print("out {word}"); io.write(io.stderr(), "err {word}\n") }
        test.case("passes", fn() talk("dropped"))
        test.case("skips", fn() { talk("dropped"); test.skip() })
        test.case("fails", fn() { talk("kept"); test.fail("no") })"#,
    );
    let run = project.test(&[]);
    assert_eq!(
        run.lacks("dropped").has("      output:\n      | out kept\n      | err kept\n").stderr,
        ""
    );
    project
        .test(&["--no-capture"])
        .has("out dropped\n  ok passes\n")
        .lacks("output:")
        .complains("err kept");
}

#[test]
fn only_the_ends_of_long_output_are_kept() {
    let code = r#"test.case("a", fn() { print("first"); print("x" * 200_000); print("last"); test.fail("no") })"#;
    let run = Project::with(code).test(&[]);
    run.has("| first\n")
        .has(&format!("x\n      | ... {} more bytes\n      | x", 200_012 - 65_536))
        .has("| last\n");
    assert!(run.stdout.len() < 66_000);
}

#[test]
fn output_of_top_level_code_tasks_and_workers_is_not_held_back() {
    let project = Project::with(
        r#"print("top")
        async fn task() = print("task")
        test.case("a", fn() { await task(); pmap([1], fn(_) print("worker")) })"#,
    );
    project.test(&[]).exits(0).has("top\na_test.ecko\ntask\nworker\n  ok a\n");
}

#[test]
fn an_error_outside_every_case_ends_that_file_only() {
    for (code, why) in [("error(\"boom\")", "boom"), ("let = 1", ""), ("print(nowhere)", "")] {
        let project = Project::with(&format!("\n{code}\n{PASSES}")).and("b_test.ecko", PASSES);
        (project.test(&[]).exits(1))
            .has(&format!("a_test.ecko\n  FAIL (file) - {why}"))
            .has("      at a_test.ecko:2\n")
            .has("b_test.ecko\n  ok passes\n2 file(s), 2 case(s): 1 passed, 1 failed\n");
    }
}

#[test]
fn each_assertion_says_what_went_wrong() {
    let failures = [
        ("test.eq(1, 2, \"the count\")", "the count: expected 2, got 1"),
        ("test.ok([], \"has items\")", "has items"),
        ("test.ok(false)", "expected a truthy value, got false"),
        ("let n = 0; test.ok(n > 1)", "expected a truthy value, got false from n > 1 (n = 0)"),
        ("test.err(fn() 1)", "expected an error, but none was thrown"),
        ("test.err(fn() error(\"a\"), \"b\")", "expected an error containing \"b\", got \"a\""),
        (
            "test.err(fn(x) x)",
            "`test.err` calls its function with no arguments, and this one needs some",
        ),
        ("test.fail(\"because\")", "because"),
        ("test.case(\"inner\", fn() null)", "`test.case` cannot be used inside a case or hook"),
    ];
    let code = failures.map(|(code, _)| format!("test.case(\"c\", fn() {{ {code} }})\n")).concat();
    let run = Project::with(&code).test(&[]);
    for (line, (_, why)) in (1..).zip(failures) {
        run.has(&format!("  FAIL c - {why}\n      at {FILE}:{line}\n"));
    }
}

#[test]
fn assertions_pass_on_what_they_should() {
    let project = Project::with(
        r#"test.case("a", fn() {
            test.eq([1, { a: 2m }], [1.0, { a: 2 }])
            test.ok("text")
            test.eq(test.err(fn() error("out of stock"), "stock"), "out of stock")
            test.eq(test.err(fn() error({ message: "too big", code: 7 }), "big").code, 7)
            test.err(async fn() error("later"), "later")
        })"#,
    );
    project.test(&[]).exits(0);
}
