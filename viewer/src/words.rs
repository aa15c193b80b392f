//! Numbers and endings as people read them.

use std::time::Duration;

use snakepit_game::{End, Game};

pub fn ending(end: End) -> &'static str {
    match end {
        End::Won => "won",
        End::Wall => "hit the wall",
        End::Body => "hit itself",
        End::Starved => "starved",
    }
}

pub fn standing(game: &Game, end: Option<End>) -> String {
    let end = end.map(|end| format!(": {}", ending(end))).unwrap_or_default();
    format!("score {} in {} moves{end}", game.score(), game.moves())
}

/// 950, 12.3k, 4.56M
pub fn count(number: f64) -> String {
    match number {
        ..10_000.0 => format!("{number:.0}"),
        ..1e6 => format!("{:.1}k", number / 1e3),
        _ => format!("{:.2}M", number / 1e6),
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn time(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds.round() as u64)).to_string()
}

pub fn or_dash(value: Option<f64>, show: impl Fn(f64) -> String) -> String {
    value.map_or("-".into(), show)
}
