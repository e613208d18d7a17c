//! A handle stays open while it is in scope, wherever it lies and however its holder is last used.

use std::sync::{Arc, Mutex};

use ecko::{Engine, Object};
use fastrand::Rng;

type Log = Arc<Mutex<Vec<&'static str>>>;

struct Resource(Log);

impl Drop for Resource {
    fn drop(&mut self) {
        self.0.lock().unwrap().push("closed");
    }
}

const PRELUDE: &str = "
type Box { inside: Any }
fn table(n) = reduce(0..n, fn(m, i) set(m, \"k{i}\", i), {})
fn ignore(value) = null
fn hold(value) = fn() value
fn hold_in_variable(value) { mut kept = value; fn() { kept = [kept] } }
fn changed(items, value) {
    mut items = items
    for _ in 0..6 { ignore(items); items = [items, push(items, 0)][1] }
    items[1] = value
    items
}
";

/// Ways to put `$` inside something else. `#` is a size.
const HOLDERS: &[&str] = &[
    "push(range(#), $)",
    "[$] + range(#)",
    "set(table(#), \"z\", $)",
    "push(map(0..#, fn(i) [i]), $)",
    "changed(range(# + 2), $)",
    "({ a: [1], b: $ })",
    "Box($)",
    "Some($)",
    "hold($)",
    "hold_in_variable($)",
    "secret($)",
    "cell($)",
];

/// Last uses of `held`, which is a list.
const USES: &[&str] = &[
    "ignore(held)",
    "ignore(held[0])",
    "len(pop(held))",
    "held |> take(0) |> ignore",
    "ignore(held + [1])",
    "ignore(set(held, 0, len(held)))",
    "{ let copy = held; ignore(copy) }",
    "match held { [only] => ignore(only) }",
    "for item in held { ignore(item) }",
    "{ mut other = held; other = [] }",
    "reduce([1], fn(a, b) null, held)",
];

#[test]
fn a_handle_outlives_the_last_use_of_its_holder() {
    let log = Log::default();
    let (opened, reached) = (log.clone(), log.clone());
    let mut engine = Engine::builder()
        .define("open", move || Object::new(Resource(opened.clone())))
        .define("reach_end", move || reached.lock().unwrap().push("end of scope"))
        .build();
    engine.eval::<()>(PRELUDE).unwrap();
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut value = "open()".to_owned();
        for _ in 0..random.u32(..5) {
            let size = random.choice(["0", "4", "15", "16", "33", "64", "100"]).unwrap();
            value = random.choice(HOLDERS).unwrap().replace('#', size).replace('$', &value);
        }
        let last_use = random.choice(USES).unwrap();
        let code = format!("(fn() {{\nlet held = [{value}]\n{last_use}\nreach_end()\n}})()");
        engine.eval::<()>(&code).expect(&code);
        assert_eq!(std::mem::take(&mut *log.lock().unwrap()), ["end of scope", "closed"], "{code}");
    }
}
