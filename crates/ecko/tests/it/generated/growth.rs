//! Loops that thread a collection through random mixes of the language take time in proportion to
//! their length. The measure is the count of members that are copied, moved, sorted or checked,
//! which only a debug build keeps.

#![cfg(debug_assertions)]

use ecko::Engine;
use fastrand::Rng;

/// A kind of collection.
struct Subject {
    annotation: &'static str,
    /// Has a size of `n`.
    start: &'static str,
    /// Changes `$` a little, on pass `i`.
    changes: &'static [&'static str],
    /// Statements that change the variable `$`.
    assignments: &'static [&'static str],
    /// Statements that look at a little of `$`.
    reads: &'static [&'static str],
    /// Whether one version may be changed twice.
    may_branch: bool,
}

const LIST: Subject = Subject {
    annotation: "List<Int>",
    start: "range(n + 9)",
    changes: &[
        "push($, i)",
        "$ + [i]",
        "[i] + $",
        "set($, i, 1)",
        "insert($, i, 1)",
        "insert($, 0, 1)",
        "push(pop($), i)",
        "push($[1..], i)",
        "push(drop($, 1), i)",
        "push(remove($, i), i)",
        "push($[..-1], i)",
    ],
    assignments: &["$[i] += 1", "$[-1] = i", "$ += [i]", "$[0] = null\n$[0] = 1"],
    reads: &[
        "$[i]",
        "first($) + last($)",
        "for x in $ { break }",
        "$ == []",
        "match $ { [] => 0, _ => 1 }",
        "take($, 2)",
        "any($, fn(x) true)",
    ],
    may_branch: true,
};

const GRID: Subject = Subject {
    annotation: "List<List<Int>>",
    start: "[range(n + 9)] + map(0..n, fn(i) [i])",
    changes: &["push($, [i])", "{ let g = $; set(g, 0, push(g[0], i)) }"],
    assignments: &["$[0][i] = 1", "$[i] = push($[i], i)", "$[0] += [i]"],
    reads: &["$[0][i]", "len($[i])"],
    may_branch: true,
};

const MAP: Subject = Subject {
    annotation: "Map<String, Int>",
    start: "merge(frequencies(0..n), { a: 0 })",
    changes: &[
        r#"set($, "key number {i}", i)"#,
        r#"insert($, "{i}", i)"#,
        r#"remove($, "{i}")"#,
        "merge($, { a: i })",
        "merge({ b: i }, $)",
    ],
    assignments: &[r#"$["k{i}"] = i"#, "$.a += 1"],
    reads: &[
        "$.a",
        r#"get($, "{i}")"#,
        "for (k, x) in $ { break }",
        "try { $.missing }",
        "$ == {}",
    ],
    may_branch: true,
};

const TEXT: Subject = Subject {
    annotation: "String",
    start: r#""aé日b" * (4 * n)"#,
    changes: &[
        r#"$ + "xy""#,
        "$[1..]",
        "drop($, 1)",
        r#"$ + "é" + "z""#,
        r#"split($, "b", 1)[-1]"#,
        r#"trim($, "a")"#,
    ],
    assignments: &[r#"$ += "x""#, r#"$ = "{$}{i}""#],
    reads: &["$[0]", "$[-1]", "len($)", r#"starts_with($[i..], "a")"#],
    may_branch: false,
};

/// Text that grows at its front, and so is never cut there.
const WRAPPED: Subject = Subject {
    changes: &[r#"$ + "xy""#, r#""é" + $"#, r#""(" + $ + ")""#],
    assignments: &[r#"$ = "x" + $"#, r#"$ = "{i}: {$}.""#],
    reads: &["$[0]", "$[-1]", "len($)"],
    ..TEXT
};

const BYTES: Subject = Subject {
    annotation: "Bytes",
    start: r#"bytes("abcd" * n)"#,
    changes: &[r#"$ + b"xy""#, "$[1..]", "drop($, 1)"],
    assignments: &[r#"$ += b"x""#],
    reads: &["$[i]", "len($[i..])"],
    may_branch: false,
};

/// Ways to get from `$` to `«v»`, which is a change of `v`. `T` is the annotation.
const ROUTES: &[&str] = &[
    "(fn(v) «v»)($)",
    "{ fn typed(v: T) -> T = «v»; typed($) }",
    "(fn(v) [«v», len(v)])($)[0]",
    "{ let r = { items: $, n: i }; let r = { items: «r.items», n: r.n + len(r.items) }; r.items }",
    "{ let r = { items: $ }; merge(r, { items: «r.items» }).items }",
    "{ mut h = Holder($); h.items = «h.items»; h.items }",
    "match Some($) { Some(v) => «v», None => null }",
    "match Holder($) { Holder(v) when len(v) > 0 => «v», other => other.items }",
    "{ let c = cell($); cell_update(c, fn(v) «v»); cell_get(c) }",
    "{ let v = $; try { «v» } catch (e) { v } }",
    "{ let v = $; try { error(«v») } catch (e) { e } }",
    "{ let v = $; let later = fn() «v»; later() }",
    "{ mut v = $; let change = fn() { v = «v» }; change(); v }",
    "{ let v = $; saved = push(saved, v); «v» }",
    "{ let v = $; if i % 3 == 0 { v } else { «v» } }",
    "{ let (v, other) = [$, i]; «v» }",
    "reduce([1], fn(v, _) «v», $)",
    "{ mut w: T = $; w = «w»; w }",
    "{ mut w = $; ASSIGN; w }",
    "{ let v = $; mut w = v; ASSIGN; len(v); w }",
    "{ let v = $; READ; «v» }",
    "{ let v = $; BRANCH; v }",
];

/// Where the loop keeps the collection: a declaration, and the place.
const PLACES: &[(&str, &str)] = &[
    ("mut state = $", "state"),
    ("mut state: T = $", "state"),
    ("mut state = { inner: [$] }", "state.inner[0]"),
    ("mut state = Holder($)", "state.items"),
];

/// An expression that takes `input` along one of the routes.
fn route(subject: &Subject, input: &str, random: &mut Rng) -> String {
    let mut pick = |choices: &[&'static str]| *random.choice(choices).unwrap();
    let branch = if subject.may_branch { "(fn(v: T) len(v))(«v»)" } else { "0" };
    let text = pick(ROUTES)
        .replace("ASSIGN", &pick(subject.assignments).replace('$', "w"))
        .replace("READ", &pick(subject.reads).replace('$', "v"))
        .replace("BRANCH", branch)
        .replace(": T", &format!(": {}", subject.annotation))
        .replace("-> T", &format!("-> {}", subject.annotation));
    let mut pieces = text.split(['«', '»']);
    let mut text = pieces.next().unwrap().to_owned();
    while let Some((value, after)) = pieces.next().zip(pieces.next()) {
        text += &format!("({}){after}", pick(subject.changes).replace('$', value));
    }
    format!("({})", text.replace('$', input))
}

fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let subject =
        random.choice([&LIST, &LIST, &GRID, &MAP, &MAP, &TEXT, &WRAPPED, &BYTES]).unwrap();
    let (declaration, place) = random.choice(PLACES).unwrap();
    let declaration = declaration.replace(": T", &format!(": {}", subject.annotation));
    let mut value = place.to_string();
    for _ in 0..random.u32(1..4) {
        value = route(subject, &value, &mut random);
    }
    let pass = format!("{place} = {value}");
    let pass = match random.u32(..3) {
        0 => format!("for i in 0..n {{\n{pass}\n}}"),
        1 => format!(
            "for i in 0..n {{\ntry {{\n{pass}\n}} catch (e) {{ error([e, len({place})]) }}\n}}"
        ),
        _ => format!("fn pass(i) {{\n{pass}\n}}\nfor i in 0..n {{ pass(i) }}"),
    };
    let body = format!("mut saved = []\n{}\n{pass}", declaration.replace('$', subject.start));
    let body = if random.bool() { body } else { format!("fn main() {{\n{body}\n}}\nmain()") };
    format!("type Holder {{ items: {} }}\n{body}\nnull", subject.annotation)
}

fn members_handled(code: &str, n: i64) -> usize {
    let mut engine = Engine::new();
    engine.set("n", n).unwrap();
    let before = ecko_eval::members_handled();
    engine.eval::<()>(code).unwrap_or_else(|error| panic!("{code}\n{error:?}"));
    ecko_eval::members_handled() - before
}

/// Eight times the passes may take twice eight times the work: that allows for the logarithm, where
/// quadratic work would take sixty-four times.
#[track_caller]
fn grows_too_fast(code: &str) -> Option<String> {
    let [small, large] = [400, 3200].map(|n| members_handled(code, n));
    // Below a threshold or two, the small run can get by with next to nothing.
    (large > 16 * small.max(400 * 16)).then(|| format!("{code}\ntook {small}, and then {large}\n"))
}

#[test]
fn no_loop_copies_more_than_n_log_n_members() {
    let seeds = super::seeds(40);
    let faults: Vec<_> = seeds.filter_map(|seed| grows_too_fast(&program(seed))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_version_that_was_never_checked_is_not_checked_afresh_for_each_change() {
    let code = "fn size(xs: List<Int>) = len(xs)\nlet base = range(n)
        for i in 0..n { size(set(base, i, 0)); size(base[i..]) }";
    assert_eq!(grows_too_fast(code), None);
}

#[test]
fn a_queue_moves_each_item_a_few_times_at_most() {
    for rest in ["queue[1..]", "drop(queue, 1)", "remove(queue, 0)"] {
        let code = format!(
            "fn turn() {{
                mut queue: List<Int> = range(n)
                for i in 0..4 * n {{ queue = push(queue, queue[0]); queue = {rest} }}
            }}
            turn()"
        );
        for n in [100, 20_000] {
            assert!(members_handled(&code, n) < 20 * n as usize, "{rest} with {n}");
        }
    }
}

#[test]
fn the_measure_sees_quadratic_work() {
    assert!(grows_too_fast("let xs = range(n // 4)\nfor i in 0..n // 4 { xs + xs }").is_some());
}
