//! The shop's own HTTP routes. Everything else that its page does goes through the server's.

use cypherflow::Engine;
use cypherflow_server::{
    ApiError,
    axum::{
        Json, Router,
        extract::{Path, State, rejection::JsonRejection},
        http::StatusCode,
        routing::post,
    },
};
use serde_json::{Value, json};

use crate::{Order, OrderError};

/// The routes that place and ship orders.
pub fn routes(engine: Engine) -> Router {
    Router::new()
        .route("/v1/orders", post(place))
        .route("/v1/orders/{key}/ship", post(ship))
        .with_state(engine)
}

async fn place(
    State(engine): State<Engine>,
    order: Result<Json<Order>, JsonRejection>,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    let Json(order) = order.map_err(|it| ApiError::new(it.status(), it.body_text()))?;
    let key = crate::place(&engine, &order).await?;
    Ok((StatusCode::CREATED, Json(json!({"key": key}))))
}

async fn ship(
    State(engine): State<Engine>,
    Path(key): Path<String>,
) -> Result<Json<Value>, ApiError> {
    crate::ship(&engine, &key).await?;
    Ok(Json(json!({"key": key})))
}

impl From<OrderError> for ApiError {
    fn from(error: OrderError) -> Self {
        let status = match error {
            OrderError::Engine(error) => return error.into(),
            OrderError::Size | OrderError::Unknown(_) => StatusCode::UNPROCESSABLE_ENTITY,
            OrderError::NotOpen(_) => StatusCode::NOT_FOUND,
            OrderError::NoLast | OrderError::Short(_) | OrderError::Unreadable(_) => {
                StatusCode::CONFLICT
            }
        };
        Self::new(status, error)
    }
}
