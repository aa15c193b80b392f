//! The CPU back end by itself. `twins` holds it to libtorch.

use proptest::prelude::*;
use snakepit_common::settings::Settings;
use snakepit_network::cpu::{CpuNetwork, CpuTrainable};
use snakepit_network::{Layout, Network, Parameter, Trainable};

use crate::{any_settings, descend, distance, parameters, seeded, slope, states};

fn first_dense(preset: &str) -> (Layout, Parameter) {
    let layout = Layout::new(&Settings::preset(preset, &[]).unwrap().design());
    let dense = layout.parameters.iter().find(|parameter| parameter.name == "dense0.weight").cloned();
    (layout, dense.unwrap())
}

#[test]
fn the_classic_networks_have_their_published_layers() {
    for (name, dense_inputs, size) in [("classic-ddqn", 3136, 1_686_180), ("classic-dqn", 2304, 1_260_196)] {
        let (layout, dense) = first_dense(name);
        assert_eq!((dense.shape, layout.size()), (vec![512, dense_inputs], size));
    }
}

#[test]
fn classic_dqn_starts_from_a_truncated_normal() {
    let (layout, dense) = first_dense("classic-dqn");
    let numbers = layout.initial(1);
    let (weights, biases) = (&numbers[dense.range.clone()], &numbers[dense.range.end..][..512]);
    let variance =
        weights.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>() / weights.len() as f64;
    assert!(weights.iter().all(|weight| weight.abs() <= 0.02) && (variance.sqrt() - 0.008_796).abs() < 1e-4);
    assert_eq!(biases, [0.01; 512]);
}

/// After one step, Adam's first moment is a tenth of the gradient.
fn gradient(settings: &Settings, states: &[i16], threads: usize) -> Vec<f32> {
    let mut network = CpuTrainable::new(&settings.design(), &settings.update, threads);
    network.network().set_parameters(&parameters(&settings.design()));
    descend(&mut network, states, 1e-3);
    network.adam_state().first_moment.into_iter().map(|moment| moment * 10.0).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_states_values_depend_on_neither_its_batch_nor_the_threads(settings in any_settings(), threads in 1..4usize) {
        let design = settings.design();
        let (states, mut network) = (states(&design, settings.update.batch_size, 0), CpuNetwork::new(&design, threads));
        network.set_parameters(&parameters(&design));
        let mut values = |states: &[i16]| {
            let mut values = Vec::new();
            network.compute(states, &mut values);
            values
        };
        let alone: Vec<f32> = states.chunks(design.sizes().state).flat_map(&mut values).collect();
        prop_assert!(distance(&values(&states), &alone) < 1e-4);
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss(settings in any_settings(), threads in 1..4usize) {
        let design = settings.design();
        let (states, actions) = (states(&design, settings.update.batch_size, 0), design.game.actions.count());
        let gradient = gradient(&settings, &states, threads);
        let length = gradient.iter().map(|&slope| f64::from(slope).powi(2)).sum::<f64>().sqrt() as f32;
        let loss = |step: f32| {
            let moved: Vec<f32> = parameters(&design).iter().zip(&gradient).map(|(x, slope)| x + step * slope / length).collect();
            let mut values = Vec::new();
            CpuNetwork::with_parameters(&design, &moved).compute(&states, &mut values);
            values.iter().enumerate().map(|(i, value)| f64::from(value * slope(i / actions, i % actions))).sum::<f64>()
        };
        // A long step crosses ReLUs' corners, and a short one drowns in rounding.
        let measured = [1e-3, 1e-4, 1e-5].map(|step| (loss(step) - loss(-step)) / f64::from(2.0 * step * length));
        prop_assert!(measured.iter().any(|share| (share - 1.0).abs() < 0.03), "{measured:?}");
    }
}
