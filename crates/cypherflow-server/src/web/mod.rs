//! The web page.

mod page;

use std::sync::Arc;

pub use page::Page;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub(crate) fn routes(_: &App) -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
}
