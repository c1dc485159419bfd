//! The shop's command line: the usual commands, `seed`, and a page for `serve` to show.

use std::process::ExitCode;

use cypherflow_cli::{Page, Service, clap::Command};

fn main() -> ExitCode {
    let seed = Command::new("seed").about("Store the shop's first data, unless that has been done");
    Service::new("example", shop::engine())
        .about("A shop whose orders follow its stock")
        .example("orders")
        .example("3455")
        .page(page())
        .before_serving(async |engine| shop::seed(&engine).await)
        .routes(shop::routes)
        .command(seed, async |invocation| shop::seed(invocation.engine()).await)
        .main()
}

fn page() -> Page {
    Page::new("shop", "Shop")
        .file("index.html", include_str!("../page/index.html"))
        .file("shop.css", include_str!("../page/shop.css"))
        .file("app.js", include_str!("../page/app.js"))
        .file("basket.js", include_str!("../page/basket.js"))
        .file("goods.js", include_str!("../page/goods.js"))
        .file("orders.js", include_str!("../page/orders.js"))
        .file("stock.js", include_str!("../page/stock.js"))
        .file("together.js", include_str!("../page/together.js"))
}
