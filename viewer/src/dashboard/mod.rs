//! The read-only web page, with Prometheus' `/metrics` and a health check beside it.

mod demo;
mod prometheus;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get};
use demo::Demo;
use serde_json::{Value, json};
use snakepit_common::net::Address;
use snakepit_common::settings::Settings;
use snakepit_proto::metrics::Row;
use snakepit_proto::{StatusReply, Weights};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};

/// Tried in order, so that a restarted learner comes back where its page is open, and a second
/// run takes the next.
const DEFAULT_PORTS: std::ops::Range<u16> = 8420..8520;
const MAX_CURVE_POINTS: usize = 400;

const ASSETS: [(&str, &str, &str); 6] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/style.css", "text/css", include_str!("page/style.css")),
    ("/main.js", "text/javascript", include_str!("page/main.js")),
    ("/board.js", "text/javascript", include_str!("page/board.js")),
    ("/text.js", "text/javascript", include_str!("page/text.js")),
    ("/charts.js", "text/javascript", include_str!("page/charts.js")),
];

/// Without an address, the first free default port on loopback.
pub async fn bind(address: Option<&Address>) -> Result<TcpListener> {
    let bound = match address {
        Some(address) => TcpListener::bind(address.to_string()).await,
        None => {
            let candidates: Vec<_> =
                DEFAULT_PORTS.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))).collect();
            TcpListener::bind(candidates.as_slice()).await
        }
    };
    bound.context("cannot serve the dashboard; give --dashboard another address, or \"off\"")
}

/// What the page shows of a run.
pub struct Feed {
    pub settings: Settings,
    pub status: watch::Receiver<StatusReply>,
    pub rows: watch::Receiver<Vec<Row>>,
    pub weights: watch::Receiver<Weights>,
}

struct Dashboard {
    feed: Feed,
    demo: Arc<Mutex<Demo>>,
}

type Shared = State<Arc<Dashboard>>;

pub async fn serve(listener: TcpListener, feed: Feed) -> Result<()> {
    let mut router = Router::new()
        .route("/api/status", get(status))
        .route("/api/curves", get(curves))
        .route("/api/moves", get(moves))
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok"));
    for (path, content_type, text) in ASSETS {
        let policy = (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:");
        router = router.route(path, get(([(header::CONTENT_TYPE, content_type), policy], text)));
    }
    let demo = Arc::new(Mutex::new(Demo::new(feed.settings.design(), feed.weights.clone())));
    Ok(axum::serve(listener, router.with_state(Arc::new(Dashboard { feed, demo }))).await?)
}

async fn status(State(dashboard): Shared) -> Json<Value> {
    let settings = &dashboard.feed.settings;
    Json(json!({
        "status": *dashboard.feed.status.borrow(),
        "settings": settings,
        "full_score": settings.game.full_score(),
    }))
}

/// Evenly spaced rows, ending with the newest.
async fn curves(State(dashboard): Shared) -> Json<Vec<Row>> {
    let rows = dashboard.feed.rows.borrow();
    let stride = rows.len().div_ceil(MAX_CURVE_POINTS).max(1);
    Json(rows.chunks(stride).filter_map(|chunk| chunk.last().copied()).collect())
}

async fn moves(State(dashboard): Shared) -> Response {
    let mut demo = dashboard.demo.clone().lock_owned().await;
    match tokio::task::spawn_blocking(move || demo.segment()).await {
        Ok(segment) => Json(segment).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn metrics(State(dashboard): Shared) -> Response {
    match prometheus::encode(&dashboard.feed.status.borrow()) {
        Ok(text) => ([(header::CONTENT_TYPE, ::prometheus::TEXT_FORMAT)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
