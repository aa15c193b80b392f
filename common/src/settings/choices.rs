//! The two settings with a syntax of their own: the budget and the device.

use std::{fmt, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{parse_steps, parse_time};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, try_from = "WrittenBudget")]
pub enum Budget {
    Steps(u64),
    Time(
        #[serde(with = "humantime_serde")]
        #[schemars(with = "String")]
        Duration,
    ),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of steps, or a time such as \"10m\"")]
enum WrittenBudget {
    Number(u64),
    Text(String),
}

impl TryFrom<WrittenBudget> for Budget {
    type Error = String;

    fn try_from(written: WrittenBudget) -> Result<Self, Self::Error> {
        match written {
            WrittenBudget::Number(steps) => Ok(Self::Steps(steps)),
            WrittenBudget::Text(text) => {
                parse_steps(&text).map(Self::Steps).or_else(|_| parse_time(&text).map(Self::Time))
            }
        }
    }
}

impl Budget {
    /// The share that is spent, 0 to 1.
    pub fn progress(self, steps: u64, seconds: f64) -> f64 {
        match self {
            Self::Steps(budget) => steps as f64 / budget as f64,
            Self::Time(budget) => seconds / budget.as_secs_f64(),
        }
        .min(1.0)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Steps(steps) => write!(f, "{steps} steps"),
            Self::Time(time) => humantime::format_duration(*time).fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(u8),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            _ => text.strip_prefix("cuda:").and_then(|index| index.parse().ok()).map(Self::Cuda),
        }
        .ok_or("expected auto, cpu, cuda or cuda:N")
    }
}

impl TryFrom<String> for DeviceChoice {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<DeviceChoice> for String {
    fn from(choice: DeviceChoice) -> Self {
        match choice {
            DeviceChoice::Auto => "auto".into(),
            DeviceChoice::Cpu => "cpu".into(),
            DeviceChoice::Cuda(index) => format!("cuda:{index}"),
        }
    }
}
