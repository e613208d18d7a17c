//! What the tenants' rules can see: an order, and a lookup of its customer.

use std::time::Duration;

use ecko::{HostType, Members, Module};
use serde::{Deserialize, Serialize};

/// The context of a call: whose rules it runs.
pub struct Tenant(pub String);

#[derive(Deserialize)]
pub struct Order {
    customer: String,
    country: String,
    lines: Vec<Line>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Line {
    sku: String,
    count: u16,
    cents: u32,
}

impl HostType for Order {
    fn declare(order: Members<Order>) -> Members<Order> {
        let cost = |line: &Line| u64::from(line.count) * u64::from(line.cents);
        order
            .field("customer", |order| order.customer.clone())
            .field("country", |order| order.country.clone())
            .field("total", move |order| order.lines.iter().map(cost).sum::<u64>())
            .method("has(sku)", |order: &Order, sku: String| {
                order.lines.iter().any(|line| line.sku == sku)
            })
            .items(|order| order.lines.clone())
    }
}

#[derive(Serialize)]
struct Customer {
    chargebacks: u32,
}

/// Stands for a table of tenant, customer and chargebacks.
const ROWS: [(&str, &str, u32); 3] = [("acme", "ada", 0), ("acme", "eve", 3), ("globex", "eve", 0)];

/// The module `shop`, whose database takes `latency` to answer.
pub fn module(latency: Duration) -> Module {
    Module::new("shop").define("customer(name)", move |name: String| async move {
        // The tenant comes from the request, so no script can ask about another's customers.
        let tenant = ecko::context::<Tenant>().ok_or("look customers up inside a function")?;
        tokio::time::sleep(latency).await;
        let row = ROWS.iter().find(|row| row.0 == tenant.0 && row.1 == name);
        Ok::<_, &str>(Customer { chargebacks: row.map_or(0, |row| row.2) })
    })
}
