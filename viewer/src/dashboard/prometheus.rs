//! The status as Prometheus metrics. Actors are labelled by number: their names are outside text.

use prometheus::{
    Registry, TextEncoder, register_counter_with_registry, register_gauge_vec_with_registry,
    register_gauge_with_registry,
};
use snakepit_proto::metrics::{COLUMNS, Kind, Row};
use snakepit_proto::{ActorStatus, StatusReply};

type Reading = fn(&ActorStatus) -> u64;

const ACTOR_GAUGES: [(&str, &str, Reading); 2] = [
    ("actor_games", "Games that an actor plays", |actor| actor.games.into()),
    ("actor_weight_lag", "Updates by which an actor's weights are behind", |actor| actor.weight_lag),
];

pub fn encode(status: &StatusReply) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("snakepit".into()), None)?;
    let row = Row::from(status);
    for column in COLUMNS {
        match (column.kind, (column.read)(&row)) {
            (Kind::Counter(name), Some(value)) => {
                register_counter_with_registry!(name, column.help, registry)?.inc_by(value)
            }
            (Kind::Gauge, Some(value)) => {
                register_gauge_with_registry!(column.name, column.help, registry)?.set(value)
            }
            (_, None) => {}
        }
    }
    for (name, help, reading) in ACTOR_GAUGES {
        let gauges = register_gauge_vec_with_registry!(name, help, &["actor"], registry)?;
        for actor in &status.actors {
            gauges.with_label_values(&[actor.id.to_string()]).set(reading(actor) as f64);
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}
