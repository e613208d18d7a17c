fn subtotal_0(lines) {
    let total = 0;
    for line in lines {
        if line.count > 0 && line.sku != "gift-card" { total += line.count * line.cents }
    }
    total
}

fn shipping_0(country, total) {
    let fees = #{ DE: 490, FR: 690, UK: 890 };
    if total >= 5000 { return 0 }
    if country in fees { fees[country] } else { 1500 }
}

fn complaints_0(order) {
    let found = [];
    if order.lines.len() > 20 { found.push(`order ${order.id} has too many lines`) }
    if !order.customer.starts_with("Ada") {
        found.push(`unknown customer ${order.customer}`);
    }
    found
}

fn price_0(order) {
    let total = subtotal_0(order.lines);
    let bulky = order.lines.filter(|line| line.count > 1);
    total + shipping_0(order.country, total) - 50 * bulky.len() + complaints_0(order).len()
}
