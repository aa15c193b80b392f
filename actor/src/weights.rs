//! Follows the learner's weights in the background.

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use snakepit_common::network::{Network, Weights};
use snakepit_common::settings::Settings;
use snakepit_proto::WeightsRequest;
use snakepit_proto::learner_client::LearnerClient;
use tokio::time::Instant;
use tonic::{Status, transport::Channel};

pub struct Versioned {
    pub version: u64,
    pub weights: Weights,
}

pub struct Follower {
    client: LearnerClient<Channel>,
    request: WeightsRequest,
    settings: Settings,
    network: Network,
}

impl Follower {
    pub fn new(client: LearnerClient<Channel>, incarnation: u64, settings: Settings) -> Self {
        let request = WeightsRequest { incarnation, newer_than: None };
        Self { client, request, settings, network: Network::new(&settings.design()) }
    }

    /// Waits for weights newer than the last.
    pub async fn fetch(&mut self) -> Result<Versioned, Status> {
        let mut chunks = self.client.weights(self.request).await?.into_inner();
        let (mut bytes, mut version) = (Vec::with_capacity(self.network.wire_size()), 0);
        while let Some(chunk) = chunks.message().await? {
            bytes.extend_from_slice(&chunk.data);
            version = chunk.version;
        }
        let flat = self.network.read_wire(&bytes).map_err(|error| Status::data_loss(error.to_string()))?;
        self.request.newer_than = Some(version);
        Ok(Versioned {
            version,
            weights: self.network.bind(&flat, self.settings.run.precision.kind_on_cpu()),
        })
    }

    /// Leaves each new version in `mailbox`, in place of one that was never picked up.
    pub async fn follow(mut self, mailbox: &Mutex<Option<Versioned>>) -> Result<Infallible, Status> {
        let megabytes = self.network.wire_size() as f64 / 1e6;
        let pace = Duration::from_secs_f64(megabytes / self.settings.actors.weights_mb_per_second);
        loop {
            let next_request = Instant::now() + pace;
            let newest = self.fetch().await?;
            *mailbox.lock().expect("nothing panics under this lock") = Some(newest);
            tokio::time::sleep_until(next_request).await;
        }
    }
}
