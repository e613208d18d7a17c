//! Serves the rules in `tenants`, on the port that is given or 3000.

use std::time::Duration;

use ecko_axum::Service;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tenants");
    let service = Service::new(folder, Duration::from_millis(5), Duration::from_millis(500));
    for tenant in ["acme", "globex"] {
        service.load(tenant).await?;
    }
    let port: u16 = std::env::args().nth(1).map_or(Ok(3000), |port| port.parse())?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, service.router()).await?)
}
