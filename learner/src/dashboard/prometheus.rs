//! The status as Prometheus metrics. Actors are labelled by number: their names are outside text.

use prometheus::{
    Registry, TextEncoder, register_counter_with_registry, register_gauge_vec_with_registry,
    register_gauge_with_registry,
};
use snakepit_proto::{ActorStatus, StatusReply};

use crate::report::row_of;

const COUNTERS: [(&str, &str, &str); 4] = [
    ("steps", "steps_total", "Moves taken into the replay"),
    ("updates", "updates_total", "Gradient updates"),
    ("episodes", "episodes_total", "Training games finished"),
    ("seconds", "training_seconds_total", "Time with an actor connected"),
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

pub fn encode(status: &StatusReply) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("snakepit".into()), None)?;
    let row = row_of(status);
    let number = |field: &str| row.get(field).and_then(|value| value.as_f64());
    for (field, name, help) in COUNTERS {
        register_counter_with_registry!(name, help, registry)?.inc_by(number(field).unwrap_or_default());
    }
    for (name, help, value) in GAUGES.into_iter().filter_map(|(name, help)| Some((name, help, number(name)?)))
    {
        register_gauge_with_registry!(name, help, registry)?.set(value);
    }
    for (name, help, reading) in ACTOR_GAUGES {
        let gauges = register_gauge_vec_with_registry!(name, help, &["actor"], registry)?;
        for actor in &status.actors {
            gauges.with_label_values(&[actor.id.to_string()]).set(reading(actor) as f64);
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}
