//! How the windows look to people.

/// Walls are dim, and the body is brighter towards the head, where `along` is 1.
pub fn level(blocked: f32, along: f32) -> f32 {
    blocked * 0.2 + if along > 0.0 { 0.15 + along * 0.4 } else { 0.0 }
}
