use snakepit_common::network::Network;
use snakepit_common::policy::{Player, Policy};
use snakepit_common::settings::PRESETS;
use tch::{Kind, Tensor};

use crate::preset;

#[test]
fn the_classic_networks_have_their_published_layers() {
    for (name, dense_inputs, size) in [("classic-ddqn", 3136, 1_686_180), ("classic-dqn", 2304, 1_260_196)] {
        let network = Network::new(&preset(name, &[]).design());
        let dense = network.parameters().iter().find(|parameter| parameter.name == "dense0.weight").unwrap();
        assert_eq!((dense.shape.as_slice(), network.size()), ([512, dense_inputs].as_slice(), size));
    }
}

#[test]
fn the_picture_networks_are_the_textbook_convolutions() {
    let plain = [[0; 4]; 3];
    for (name, padding) in [("classic-ddqn", plain), ("classic-dqn", [[2; 4], [1, 2, 1, 2], [1; 4]])] {
        let network = Network::new(&preset(name, &[]).design());
        let parameters = network.initial();
        let tensors = network.unflatten(&parameters);
        let seen = Tensor::rand([2, 84, 84, 4], tch::kind::FLOAT_CPU) * 255.0;
        let mut x = seen.permute([0, 3, 1, 2]).contiguous();
        for (i, stride) in [4, 2, 1].into_iter().enumerate() {
            let (weight, bias) = (tensors[2 * i].permute([0, 3, 1, 2]), Some(&tensors[2 * i + 1]));
            x = x.constant_pad_nd(padding[i]).conv2d(&weight, bias, [stride; 2], [0; 2], [1; 2], 1).relu();
            if i == 0 && padding != plain {
                x = x.constant_pad_nd([0, 1, 0, 1]).max_pool2d_default(2);
            }
        }
        let hidden = x.permute([0, 2, 3, 1]).flatten(1, -1).linear(&tensors[6], Some(&tensors[7])).relu();
        let expected = hidden.linear(&tensors[8], Some(&tensors[9]));
        assert!(
            network
                .forward(&network.bind(&parameters, Kind::Float), &seen)
                .allclose(&expected, 1e-3, 1e-4, false)
        );
    }
}

#[test]
fn classic_dqn_starts_from_a_truncated_normal() {
    let network = Network::new(&preset("classic-dqn", &[]).design());
    let tensors = network.unflatten(&network.initial());
    let (weights, biases) = (&tensors[6], &tensors[7]);
    assert!(weights.abs().max().double_value(&[]) <= 0.020_001);
    assert!((weights.std(true).double_value(&[]) - 0.008_796).abs() < 1e-4);
    assert_eq!(biases, &biases.full_like(0.01));
}

/// Covers padding, splitting into batches, and both routes of an fp32 product.
#[test]
fn a_states_values_do_not_depend_on_its_batch_and_barely_on_the_precision() {
    for (name, _) in PRESETS {
        let design = preset(name, &[]).design();
        let parameters = Network::new(&design).initial();
        let [exact, rough] =
            [Kind::Float, Kind::BFloat16].map(|kind| Policy::new(&design, &parameters, kind));
        let players: Vec<Player> = (0..51).map(|seed| Player::start(&design, seed)).collect();
        let alone =
            Tensor::from_slice(&players.iter().flat_map(|player| exact.values([player])).collect::<Vec<_>>());
        let scale = alone.abs().max().double_value(&[]);
        assert!(
            Tensor::from_slice(&exact.values(&players)).allclose(&alone, 0.0, 1e-4 * scale, false),
            "{name}"
        );
        let few = alone.narrow(0, 0, 2 * design.game.actions.count() as i64);
        assert!(
            Tensor::from_slice(&rough.values(&players[..2])).allclose(&few, 0.0, 0.03 + 0.05 * scale, false),
            "{name}"
        );
    }
}

#[test]
fn a_stack_repeats_the_first_frame_and_then_runs_oldest_first() {
    let design = preset("pixels", &[]).design();
    let policy = Policy::new(&design, &Network::new(&design).initial(), Kind::Float);
    let mut player = Player::start(&design, 0);
    for right in [2, 2] {
        player.step(right);
    }
    assert_eq!(policy.frames([&player]).get(0).select(1, 100), Tensor::from_slice(&[55i16, 55, 56, 57]));
}
