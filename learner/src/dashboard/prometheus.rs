//! The status as Prometheus metrics. Actors are labelled by number: their names are outside text.

use prometheus_client::metrics::{counter::ConstCounter, family::Family, gauge::ConstGauge, gauge::Gauge};
use prometheus_client::registry::Registry;
use snakepit_proto::{ActorStatus, StatusReply};

use crate::report::row_of;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

const COUNTERS: [(&str, &str, &str); 4] = [
    ("steps", "steps", "Moves taken into the replay"),
    ("updates", "updates", "Gradient updates"),
    ("episodes", "episodes", "Training games finished"),
    ("seconds", "training_seconds", "Time with an actor connected"),
];

const GAUGES: [(&str, &str); 11] = [
    ("progress", "Share of the budget that is spent"),
    ("actors", "Connected actors"),
    ("mean_score", "Mean score of the latest training games"),
    ("win_rate", "Share of the latest training games that were won"),
    ("best_score", "Best score of any training game"),
    ("eval_mean_score", "Mean score of the latest greedy evaluation"),
    ("eval_win_rate", "Win rate of the latest greedy evaluation"),
    ("loss", "Mean loss of the latest updates"),
    ("mean_q", "Mean Q-value of the latest updates"),
    ("epsilon", "Mean epsilon over the games in flight"),
    ("learning_rate", "Adam's rate"),
];

type Reading = fn(&ActorStatus) -> u64;

const ACTOR_GAUGES: [(&str, &str, Reading); 2] = [
    ("actor_games", "Games that an actor plays", |actor| actor.games.into()),
    ("actor_weight_lag", "Updates by which an actor's weights are behind", |actor| actor.weight_lag),
];

pub fn encode(status: StatusReply) -> Result<String, std::fmt::Error> {
    let mut registry = Registry::with_prefix("snakepit");
    let row = row_of(&status);
    let number = |field: &str| row.get(field).and_then(|value| value.as_f64());
    for (field, name, help) in COUNTERS {
        registry.register(name, help, ConstCounter::new(number(field).unwrap_or_default()));
    }
    for (name, help, value) in GAUGES.into_iter().filter_map(|(name, help)| Some((name, help, number(name)?)))
    {
        registry.register(name, help, ConstGauge::new(value));
    }
    for (name, help, reading) in ACTOR_GAUGES {
        let family = Family::<[(&str, u64); 1], Gauge>::default();
        for actor in &status.actors {
            family.get_or_create(&[("actor", actor.id)]).set(reading(actor) as i64);
        }
        registry.register(name, help, family);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)?;
    Ok(text)
}
