//! What a few seeds say about a mean.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The chance of error that an interval or a verdict allows.
const RISK: f64 = 0.05;

#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    pub mean: f64,
    /// Student's 95% interval, within what is possible; `None` from one run.
    pub interval: Option<[f64; 2]>,
    pub values: Vec<f64>,
}

impl Estimate {
    /// The values lie from 0 to `most`. `None` if there are none.
    pub fn new(values: Vec<f64>, most: f64) -> Option<Self> {
        let mut estimate = Self { mean: (&values).mean(), interval: None, values };
        estimate.interval = critical_value(estimate.freedom())
            .map(|t| [-t, t].map(|t| (estimate.mean + t * estimate.squared_error().sqrt()).clamp(0.0, most)));
        (!estimate.values.is_empty()).then_some(estimate)
    }

    /// By Welch's t-test, whether the means differ by more than the noise. `None` if either has one run.
    pub fn differs_from(&self, other: &Self) -> Option<bool> {
        self.interval.and(other.interval)?;
        let noise = self.squared_error() + other.squared_error();
        let freedom = noise.powi(2)
            / [self, other].map(|it| it.squared_error().powi(2) / it.freedom()).iter().sum::<f64>();
        // With no noise at all there are no degrees of freedom, and any difference counts.
        Some((self.mean - other.mean).abs() > critical_value(freedom).map_or(0.0, |t| t * noise.sqrt()))
    }

    fn squared_error(&self) -> f64 {
        (&self.values).variance() / self.values.len() as f64
    }

    fn freedom(&self) -> f64 {
        self.values.len() as f64 - 1.0
    }
}

fn critical_value(freedom: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(1.0 - RISK / 2.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &[f64]) -> Estimate {
        Estimate::new(values.into(), 100.0).unwrap()
    }

    #[test]
    fn an_interval_matches_the_table_of_students_t() {
        let ([low, high], margin) = (of(&[49.0, 50.0, 51.0]).interval.unwrap(), 4.303 / 3f64.sqrt());
        assert!((low - 50.0 + margin).abs() < 1e-3 && (high - 50.0 - margin).abs() < 1e-3);
        assert_eq!((of(&[1.0, 99.0]).interval, of(&[5.0]).interval), (Some([0.0, 100.0]), None));
    }

    #[test]
    fn a_difference_counts_only_beyond_the_noise() {
        // Four degrees of freedom need 2.776 x sqrt(2 / 3) = 2.267.
        let shifted = |by: f64| of(&[by, by + 1.0, by + 2.0]).differs_from(&of(&[0.0, 1.0, 2.0]));
        assert_eq!([2.2, 2.3].map(shifted), [Some(false), Some(true)]);
        let steady = of(&[7.0, 7.0]);
        let others = [of(&[7.0, 7.0]), of(&[8.0, 8.0]), of(&[70.0])];
        assert_eq!(others.map(|other| steady.differs_from(&other)), [Some(false), Some(true), None]);
    }
}
