//! A host type and a module. With the argument `definitions`, it prints those in place of a run.

use ecko::{Builder, Engine, HostType, Instance, Members, Module};

struct Cart {
    id: u64,
    lines: Vec<(String, i64)>,
}

impl HostType for Cart {
    fn declare(cart: Members<Cart>) -> Members<Cart> {
        cart.doc("What a customer is about to buy.")
            .field("total", |cart| cart.lines.iter().map(|line| line.1).sum::<i64>())
            .doc("In cents.")
            .method("has(sku)", |cart: &Cart, sku: String| cart.lines.iter().any(|it| it.0 == sku))
            .index(|cart, at: usize| cart.lines.get(at).cloned())
            .items(|cart| cart.lines.clone())
            .len(|cart| cart.lines.len())
            .display(|cart| format!("cart {}", cart.id))
            .equal_by(|cart| cart.id)
    }
}

fn host() -> Builder {
    let shop = Module::new("shop")
        .host_type::<Cart>()
        .define("cart(id)", |id: u64| Instance::new(Cart { id, lines: vec![("tea".into(), 350)] }))
        .doc("The cart with this id.");
    Engine::builder().module(shop)
}

const RULES: &str = r#"
import shop
fn fee(cart: shop.Cart) = if cart.has("tea") { 0 } else { cart.total // 10 }
let cart = shop.cart(7)
for (sku, cents) in cart { print("{cart}: {sku} {cents}, fee {fee(cart)}") }
"#;

fn main() -> ecko::Result<()> {
    if std::env::args().any(|argument| argument == "definitions") {
        print!("{}", host().definitions()?);
        return Ok(());
    }
    host().build().eval(RULES)
}
