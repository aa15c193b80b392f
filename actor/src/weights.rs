//! Follows the learner's weights in the background.

use std::convert::Infallible;
use std::time::Duration;

use snakepit_common::settings::Design;
use snakepit_network::Layout;
use snakepit_proto::learner_client::LearnerClient;
use snakepit_proto::{Weights, WeightsRequest};
use tokio::sync::watch;
use tokio::time::Instant;
use tonic::{Status, transport::Channel};

pub struct Follower {
    client: LearnerClient<Channel>,
    request: WeightsRequest,
    size: usize,
}

impl Follower {
    pub fn new(client: LearnerClient<Channel>, incarnation: u64, design: &Design) -> Self {
        let request = WeightsRequest { incarnation, newer_than: None };
        Self { client, request, size: Weights::bytes_for(Layout::new(design).size()) }
    }

    /// Waits for weights newer than the last.
    pub async fn fetch(&mut self) -> Result<Weights, Status> {
        let mut chunks = self.client.weights(self.request).await?.into_inner();
        let (mut bytes, mut version) = (Vec::with_capacity(self.size), 0);
        while let Some(chunk) = chunks.message().await? {
            bytes.extend_from_slice(&chunk.data);
            version = chunk.version;
        }
        if bytes.len() != self.size {
            return Err(Status::data_loss(format!(
                "got {} bytes of weights, not {}",
                bytes.len(),
                self.size
            )));
        }
        self.request.newer_than = Some(version);
        Ok(Weights { version, bytes: bytes.into() })
    }

    pub async fn follow(
        mut self,
        newest: watch::Sender<Weights>,
        mb_per_second: f64,
    ) -> Result<Infallible, Status> {
        let seconds =
            if mb_per_second > 0.0 { self.size as f64 / 1e6 / mb_per_second.max(0.01) } else { 0.0 };
        let pace = Duration::from_secs_f64(seconds);
        loop {
            let next_request = Instant::now() + pace;
            newest.send_replace(self.fetch().await?);
            if Instant::now() < next_request {
                tokio::time::sleep_until(next_request).await;
            }
        }
    }
}
