//! Each back end against the other, for values, gradients and Adam.

use proptest::prelude::*;
use snakepit_common::settings::{Precision, Settings};
use snakepit_game::view::{ViewKind, whole};
use snakepit_network::cpu::CpuNetwork;
use snakepit_network::model::{About, Model};
use snakepit_network::torch::Placement;
use snakepit_network::{Backend, Layout, to_torchscript};
use tch::{CModule, Kind, Tensor};

use crate::{any_settings, boards, descend, distance, model_file::fixture, parameters, seeded, states};

/// Eight steps, so that a CUDA graph is recorded and then replayed. Both take each from the same
/// parameters, as a ReLU at its corner would let small differences grow.
fn assert_agrees_with_the_cpu(settings: &Settings, placement: Placement, tolerance: f64) {
    let design = settings.design();
    let mut update = settings.update;
    // Otherwise a gradient that is only rounding error moves its parameter as far as any other.
    (update.adam_epsilon, update.average_updates) = (0.1, 4);
    let [mut ours, mut theirs] = [Backend::Cpu { threads: 2 }, Backend::Torch(placement)]
        .map(|it| it.trainable(&design, &update).unwrap());
    ours.network().set_parameters(&parameters(&design));
    descend(&mut *ours, &states(&design, update.batch_size, 99), 1e-4);
    let mut state = ours.adam_state();
    state.steps = 60;
    for step in 0..8 {
        let (before, batch) = (ours.network().parameters(), states(&design, update.batch_size, step));
        let [expected, found] = [&mut ours, &mut theirs].map(|trainable| {
            trainable.network().set_parameters(&before);
            trainable.set_adam_state(&state);
            let mut few = Vec::new();
            trainable.network().values(&batch[design.sizes().state..], &mut few).unwrap();
            let values = descend(&mut **trainable, &batch, 1e-3);
            let change = |after: Vec<f32>| after.iter().zip(&before).map(|(a, b)| a - b).collect();
            let adam = trainable.adam_state();
            [
                few,
                values,
                adam.first_moment,
                adam.second_moment,
                change(trainable.network().parameters()),
                change(adam.average),
            ]
        });
        let names = ["values", "values in a descent", "gradient", "second moment", "change", "average"];
        for (name, (found, expected)) in names.iter().zip(found.iter().zip(&expected)) {
            let distance = distance(found, expected);
            assert!(distance < tolerance, "step {step}: the {name} differ by {distance}");
        }
        // A small layer's error could hide in the whole.
        for parameter in Layout::new(&design).parameters {
            let distance = distance(&found[2][parameter.range.clone()], &expected[2][parameter.range]);
            assert!(
                distance < 5.0 * tolerance,
                "step {step}: {}'s gradients differ by {distance}",
                parameter.name
            );
        }
        state = ours.adam_state();
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn libtorch_agrees_on_values_gradients_and_adam(settings in any_settings()) {
        // A ReLU at its corner, or a pixel's rounding, may fall either way.
        let tolerance = if settings.view.kind.is_picture() { 2e-2 } else { 2e-3 };
        assert_agrees_with_the_cpu(&settings, Placement::CPU, tolerance);
    }

    #[test]
    fn an_export_maps_whole_boards_to_the_same_values(settings in any_settings()) {
        let (design, count) = (settings.design(), settings.update.batch_size);
        let model = Model { about: About { design, ..fixture().about }, parameters: parameters(&design) };
        let mut frames = Vec::new();
        for board in boards(&design, count, 0) {
            let mut frame = vec![0; whole::frame_size(board.grid())];
            whole::capture(&board, &mut frame);
            frames.extend(frame.into_iter().chain((design.view.kind == ViewKind::Local).then_some(board.hunger() as i16)));
        }
        let module = CModule::load_data(&mut to_torchscript(&model).unwrap().as_slice()).unwrap();
        let input = Tensor::from_slice(&frames).view([count as i64, design.view.stack as i64, -1]);
        let found = Vec::<f32>::try_from(module.forward_ts(&[input]).unwrap().view([-1])).unwrap();
        let mut expected = Vec::new();
        CpuNetwork::with_parameters(&design, &model.parameters).compute(&states(&design, count, 0), &mut expected);
        prop_assert!(distance(&found, &expected) < 1e-3);
    }
}

#[test]
fn bf16_is_fp32_roughly() {
    let settings = Settings::preset("quick", &[]).unwrap();
    assert_agrees_with_the_cpu(&settings, Placement { kind: Kind::BFloat16, ..Placement::CPU }, 0.2);
}

#[test]
#[ignore = "needs a GPU; scripts/test includes it where there is one"]
fn a_gpu_agrees_on_every_preset() {
    for (name, _) in snakepit_common::settings::PRESETS {
        let settings = Settings::preset(name, &[]).unwrap();
        assert_agrees_with_the_cpu(&settings, Placement::cuda(0, Precision::Fp32, true).unwrap(), 5e-2);
    }
}
