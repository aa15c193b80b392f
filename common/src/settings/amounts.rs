//! Steps and times as people write them.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};

/// 20_000_000, 2e7 or 20M.
pub fn parse_steps(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().replace('_', "");
    let suffixes = [(['k', 'K'], "e3"), (['M', 'M'], "e6"), (['B', 'G'], "e9")];
    let spelled = suffixes
        .iter()
        .find_map(|(letters, power)| Some(format!("{}{power}", text.strip_suffix(letters)?.trim())));
    let number = spelled.unwrap_or(text).parse::<f64>().ok();
    let whole = number.filter(|number| number.fract() == 0.0 && (0.0..1e15).contains(number));
    whole
        .map(|number| number as u64)
        .ok_or("expected a whole number of steps, such as 20_000_000, 2e7 or 20M")
}

/// To humantime "10M" is ten months, which nobody means by it.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    if text.contains('M') {
        return Err(format!("{text:?} is not a time: write m for minutes"));
    }
    humantime::parse_duration(text)
        .map_err(|error| format!("{text:?} is not a time such as 30s or 10m: {error}"))
}

pub(super) fn read_time<'a, D: Deserializer<'a>>(from: D) -> Result<Duration, D::Error> {
    parse_time(&String::deserialize(from)?).map_err(D::Error::custom)
}
