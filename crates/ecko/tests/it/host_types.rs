//! Rust types with members.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ecko::{Builder, Callback, Engine, ErrorKind, HostType, Instance, Members, Module};
use serde::Serialize;

use crate::{failure, shown};

#[derive(Clone, Serialize)]
struct Line {
    sku: String,
    cents: i64,
}

struct Cart(Mutex<Vec<Line>>);

impl Cart {
    fn lines(&self) -> Vec<Line> {
        self.0.lock().unwrap().clone()
    }

    fn add(&self, sku: String, cents: Option<i64>) {
        self.0.lock().unwrap().push(Line { sku, cents: cents.unwrap_or(1) });
    }
}

impl HostType for Cart {
    fn declare(cart: Members<Cart>) -> Members<Cart> {
        cart.field("total", |cart| money(cart.lines().iter().map(|line| line.cents).sum()))
            .field("owner", |_| Err::<String, _>("nobody is signed in"))
            .method("add(sku, cents)", Cart::add)
            .method("plus", |_: &Cart, n: i64| -n)
            .method("itself", |cart: Instance<Cart>| cart)
            .method("each", |cart: &Cart, visit: Callback| {
                cart.lines().iter().try_for_each(|line| visit.call::<()>((line,)))
            })
            .index(|cart, at: usize| cart.lines().get(at).cloned())
            .items(Cart::lines)
            .len(|cart| cart.lines().len())
    }
}

struct Cents(i64);

fn money(cents: i64) -> Instance<Cents> {
    Instance::new(Cents(cents))
}

impl HostType for Cents {
    fn declare(cents: Members<Cents>) -> Members<Cents> {
        cents
            .name("Money")
            .field("cents", |it| it.0)
            .method("plus", |it: &Cents, n: i64| money(it.0 + n))
            .items(|it| it.0..)
            .display(|it| format!("${}.{:02}", it.0 / 100, it.0 % 100))
            .equal_by(|it| it.0)
    }
}

fn shop() -> Builder {
    let shop = Module::new("shop").host_type::<Cents>().define("money(cents)", money);
    let cart = || {
        let cart = Cart(Mutex::default());
        cart.add("tea".into(), Some(250));
        cart.add("jam".into(), Some(100));
        Instance::new(cart)
    };
    Engine::builder().module(shop).host_type::<Cart>().define("cart", cart).define("money", money)
}

/// With and without the fast paths.
fn engines() -> [Engine; 2] {
    [true, false].map(|specialise| shop().specialise(specialise).build())
}

#[test]
fn members_work_wherever_a_value_does() {
    for mut engine in engines() {
        for (code, expected) in [
            ("[cart().total, cart().total.cents, type_of(money(1))]", "[$3.50, 350, Money]"),
            (r#""{cart()} {money(5)} {[money(5)]}""#, "<Cart> $0.05 [$0.05]"),
            (r#"c = cart(); d = c; d.add("a"); d.add("b", 9); [len(c), c[3].cents]"#, "[4, 9]"),
            ("[get(cart(), 1).sku, get(cart(), 2), get(cart(), -1)]", "[jam, null, null]"),
            (r#"[money(7)["cents"], get(money(7), "pence")]"#, "[7, null]"),
            ("mut sum = 0; for line in cart() { sum += line.cents }; sum", "350"),
            ("map(list(cart()), fn(line) line.sku)", "[tea, jam]"),
            ("mut at = 0; for n in money(5) { at = n; if n > 8 { break } }; at", "9"),
            (
                "mut skus = []; cart().each(fn(it) { skus = push(skus, it.sku) }); skus",
                "[tea, jam]",
            ),
            ("map([1, 2], money(100).plus)", "[$1.01, $1.02]"),
            ("3 |> money(1).plus()", "$0.04"),
            ("pmap([1, 2], fn(n) money(n).plus(n).cents)", "[2, 4]"),
            ("c = cart(); [c == c.itself(), c == cart(), c == money(350)]", "[true, false, false]"),
            (
                "[money(1) == money(1), money(1) == money(2), money(1) in [money(1)]]",
                "[true, false, true]",
            ),
            ("unique(map(0..1000, fn(n) money(n % 2)))", "[$0.00, $0.01]"),
        ] {
            assert_eq!(shown(&mut engine, &format!("(fn() {{ {code} }})()")), expected, "{code}");
        }
    }
}

#[test]
fn one_call_meets_receivers_of_any_type() {
    let mut random = fastrand::Rng::with_seed(1);
    let receivers = [("cart()", "-2"), ("money(1)", "$0.03"), ("{ plus: fn(n) n * 2 }", "4")];
    let (written, results): (Vec<_>, Vec<_>) =
        (0..200).map(|_| receivers[random.usize(..3)]).unzip();
    for mut engine in engines() {
        let code = format!("map([{}], fn(it) it.plus(2))", written.join(", "));
        assert_eq!(shown(&mut engine, &code), format!("[{}]", results.join(", ")));
    }
}

#[test]
fn mistakes_are_named() {
    for mut engine in engines() {
        for (code, message) in [
            ("cart().totl", "Cart has no field or method 'totl'"),
            ("cart().ad(1)", "Cart has no field or method 'ad'"),
            ("cart().add()", "'Cart.add' expects 1..2 argument(s), got 0"),
            (r#"cart().add("a", "b")"#, "argument 2 of `Cart.add`: expected Int, got string"),
            ("cart().total()", "Can't call Money"),
            ("cart().owner", "nobody is signed in"),
            ("cart()[2]", "Cart has nothing at 2"),
            (r#"cart()["tea"]"#, r#"Cart has nothing at "tea""#),
            ("mut c = cart(); c.total = 1", "Can't assign into Cart"),
            ("len(money(1))", "Can't take the length of Money"),
        ] {
            assert_eq!(failure(&mut engine, code).message(), message);
        }
        assert!(
            failure(&mut engine, "cart().totl").render(false).contains("did you mean 'total'?")
        );
    }
}

#[test]
fn annotations_name_host_types() {
    for mut engine in engines() {
        let code = "import shop\nimport shop { Money as Price }
            type Offer = Offer { price: Price }
            fn f(c: Cart, m: shop.Money?, all: List<Price>) -> Price = c.total";
        engine.eval::<()>(code).unwrap();
        assert_eq!(shown(&mut engine, "Offer(f(cart(), null, [money(1)])).price"), "$3.50");
        for (code, end) in [
            ("f(money(1), null, [])", "expects Cart, got Money"),
            ("f({ total: 1 }, null, [])", "expects Cart, got map"),
            ("f(cart(), cart(), [])", "expects Money?, got Cart"),
            ("f(cart(), null, [money(1), 2])", "got list with int at index 1"),
            ("type Cart = Cart { total: Int }\nf(Cart(1), null, [])", "expects Cart, got Cart"),
            ("fn own(c: Cart) = 1\nown(cart())", "expects Cart, got Cart"),
        ] {
            let error = failure(&mut engine, code);
            assert!(error.message().ends_with(end), "{code}: {error}");
        }
    }
    let mut engine = shop().build();
    let code = "import shop\nexport fn f(c: Cart, m: shop.Money, n: Nope) = [c, m, n]";
    let findings = engine.check(ecko::Source::new("a", code), None);
    let messages: Vec<_> = findings.iter().map(|it| it.message.as_str()).collect();
    assert_eq!(messages, ["no type named `Nope` is in scope"]);
}

#[test]
fn an_instance_comes_back_to_the_host() {
    let mut engine = shop().define("cents", |money: &Cents| money.0).build();
    let back: BTreeMap<String, Instance<Cents>> = engine.eval("{ a: money(4) }").unwrap();
    assert_eq!((back["a"].0, shown(&mut engine, "cents(money(6))").as_str()), (4, "6"));
    let message = "argument 1 of `cents`: expected Money, got Cart";
    assert_eq!(failure(&mut engine, "cents(cart())").message(), message);
}

#[test]
fn endless_items_meet_the_limits() {
    for code in ["list(money(0))", "for n in money(0) {}"] {
        assert_eq!(failure(&mut shop().max_steps(999).build(), code).kind(), ErrorKind::Limit);
    }
    let error = failure(&mut shop().max_memory(1 << 20).build(), "list(money(0))");
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn a_panic_in_any_member_is_an_error() {
    struct Bomb;
    fn boom() -> usize {
        panic!("hidden")
    }
    impl HostType for Bomb {
        fn declare(bomb: Members<Bomb>) -> Members<Bomb> {
            bomb.field("field", |_| boom())
                .method("method", |_: &Bomb| boom())
                .index(|_, _: i64| boom())
                .items(|_| std::iter::repeat_with(boom))
                .len(|_| boom())
                .display(|_| boom().to_string())
                .equal_by(|_| boom())
        }
    }
    let mut engine = Engine::new();
    engine.set("b", Instance::new(Bomb)).unwrap();
    for code in ["b.field", "b.method()", "b[0]", "get(b, 0)", "list(b)", "len(b)", "b == b"] {
        let error = failure(&mut engine, code);
        assert_eq!(error.panic_message(), Some("hidden"), "{code}");
        assert!(!error.render(false).contains("hidden"), "{code}");
    }
    assert_eq!(shown(&mut engine, "string(b)"), "<Bomb>");
}

#[test]
fn no_reply_or_json_becomes_an_instance() {
    for code in [
        r#"ai[Cart] "A cart""#,
        "import std.json\ntype Sale { cart: Cart }\njson.decode(\"1\", into: Sale)",
    ] {
        let error = shop().mock_ai().build().eval::<()>(code).unwrap_err();
        assert_eq!(error.message(), "`Cart` is a host type, which only the host can make");
    }
}
