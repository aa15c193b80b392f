//! Which names the dashboard answers to. Any web page can point a name of its own at 127.0.0.1, and
//! would otherwise read the dashboard through its visitor's browser.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// `None` answers to any.
#[derive(Clone)]
pub struct Hosts(Option<Arc<[String]>>);

impl Hosts {
    /// A dashboard that is opened to a network has names that it cannot know, unless it is told them.
    pub fn new(address: SocketAddr, names: &[String]) -> Self {
        Self((address.ip().is_loopback() || !names.is_empty()).then(|| names.into()))
    }

    fn allows(&self, host: &str) -> bool {
        let Some(names) = &self.0 else { return true };
        let Ok(authority) = host.to_lowercase().parse::<Authority>() else { return false };
        let name = authority.host().trim_end_matches('.');
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.rsplit('.').next() == Some("localhost")
            || names.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }
}

/// Browsers always name a host, so a request without one is a probe.
pub async fn check(State(hosts): State<Hosts>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST);
    if host.is_none_or(|host| host.to_str().is_ok_and(|host| hosts.allows(host))) {
        return next.run(request).await;
    }
    let advice = "Use localhost or an IP address, or start the learner with --dashboard-host NAME.\n";
    (StatusCode::MISDIRECTED_REQUEST, advice).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_a_web_page_cannot_own_are_allowed() {
        let hosts = Hosts::new(([0, 0, 0, 0], 8420).into(), &["learner".into()]);
        for host in ["localhost:9000", "127.0.0.1:8420", "[::1]:8420", "10.244.0.7", "Learner:8420"] {
            assert!(hosts.allows(host), "{host}");
        }
        for host in
            ["elsewhere.example", "localhost.example:8420", "127.0.0.1.example", "learner.example", ""]
        {
            assert!(!hosts.allows(host), "{host}");
        }
        assert!(Hosts::new(([0, 0, 0, 0], 8420).into(), &[]).allows("gpu.example"));
    }
}
