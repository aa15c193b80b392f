//! The read-only web page, with Prometheus' `/metrics` and a health check beside it.

mod games;
mod hosts;
mod prometheus;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get};
use games::Games;
use hosts::Hosts;
use serde_json::{Value, json};
use snakepit_common::net::Address;
use snakepit_common::net::gate::{Connection, Gate};
use snakepit_common::settings::Settings;
use snakepit_network::evaluation::Rematch;
use snakepit_proto::metrics::Row;
use snakepit_proto::{StatusReply, Weights};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};

/// Tried in order, so that a restarted learner comes back where its page is open, and a second
/// run takes the next.
const DEFAULT_PORTS: std::ops::Range<u16> = 8420..8520;
const MAX_CURVE_POINTS: usize = 400;
pub const MAX_CONNECTIONS: usize = 48;
const IDLE_LIMIT: Duration = Duration::from_secs(5);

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
    /// The latest evaluation game that was lost.
    pub losses: watch::Receiver<Option<Rematch>>,
}

struct Dashboard {
    feed: Feed,
    games: Arc<Mutex<Games>>,
}

type Shared = State<Arc<Dashboard>>;

struct Connections(Gate);

impl axum::serve::Listener for Connections {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        self.0.accept().await
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.address()
    }
}

/// It answers to `names`, besides localhost and IP addresses.
pub async fn serve(listener: TcpListener, names: Vec<String>, feed: Feed) -> Result<()> {
    let mut router = Router::new()
        .route("/api/status", get(status))
        .route("/api/curves", get(curves))
        .route("/api/moves", get(|dashboard| moves(dashboard, Games::live)))
        .route("/api/lost", get(|dashboard| moves(dashboard, Games::lost)))
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok"));
    for (path, content_type, text) in ASSETS {
        let policy = (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:");
        router = router.route(path, get(([(header::CONTENT_TYPE, content_type), policy], text)));
    }
    let games =
        Arc::new(Mutex::new(Games::new(feed.settings.design(), feed.weights.clone(), feed.losses.clone())));
    let router = router.layer(axum::middleware::from_fn_with_state(
        Hosts::new(listener.local_addr()?, &names),
        hosts::check,
    ));
    Ok(axum::serve(
        Connections(Gate::new(listener, MAX_CONNECTIONS, IDLE_LIMIT)),
        router.with_state(Arc::new(Dashboard { feed, games })),
    )
    .await?)
}

async fn status(State(dashboard): Shared) -> Json<Value> {
    let settings = &dashboard.feed.settings;
    Json(json!({
        "status": *dashboard.feed.status.borrow(),
        "settings": settings,
        "full_score": settings.game.full_score(),
    }))
}

/// Evenly spaced rows with an evaluation, and as many without. The newest is among them.
async fn curves(State(dashboard): Shared) -> Json<Vec<Row>> {
    let rows = dashboard.feed.rows.borrow();
    let thin = |rows: &[Row]| -> Vec<Row> {
        rows.chunks(rows.len().div_ceil(MAX_CURVE_POINTS).max(1))
            .filter_map(|chunk| chunk.last().copied())
            .collect()
    };
    let (evaluated, others): (Vec<Row>, Vec<Row>) =
        rows.iter().partition(|row| row.eval_mean_score.is_some());
    let mut shown = [thin(&evaluated), thin(&others)].concat();
    shown.sort_by_key(|row| row.steps);
    Json(shown)
}

async fn moves(State(dashboard): Shared, of: fn(&mut Games) -> Value) -> Response {
    let mut games = dashboard.games.clone().lock_owned().await;
    match tokio::task::spawn_blocking(move || of(&mut games)).await {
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
