use proptest::prelude::*;
use snakepit_common::game::{Frame, codec};
use snakepit_common::settings::Rules;

use crate::{preset, seeded, wander};

fn rules(width: usize, height: usize) -> Rules {
    Rules { width, height, patience: 20, ..preset("classic-dqn", &[]).game }
}

fn encode(frames: &[Frame]) -> Vec<u8> {
    let mut bytes = Vec::new();
    codec::encode_whole(&frames[0], &mut bytes);
    for pair in frames.windows(2) {
        codec::encode_change(&pair[1], pair[1].length() > pair[0].length(), &mut bytes);
    }
    bytes
}

/// As many frames as decode.
fn decode(rules: &Rules, mut bytes: &[u8]) -> Vec<Frame> {
    let mut frames: Vec<Frame> = Vec::new();
    while let Ok((frame, _)) = codec::decode(rules.grid(), frames.last().cloned(), &mut bytes) {
        frames.push(frame);
    }
    frames
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_game_survives_the_wire_from_any_move_on(width in 4..12usize, height in 4..12usize, seed: u64, start: usize) {
        let rules = rules(width, height);
        let frames = wander(rules, seed);
        let frames = &frames[start % frames.len()..];
        prop_assert_eq!(decode(&rules, &encode(frames)), frames);
        prop_assert!(encode(&frames[..1]).len() <= codec::max_bytes(rules.grid()));
    }

    #[test]
    fn damaged_bytes_give_legal_boards_or_an_error(seed: u64, damage: Vec<(usize, u8)>) {
        let rules = rules(5, 4);
        let sound = encode(&wander(rules, seed));
        for (at, byte) in damage {
            let mut bytes = sound.clone();
            bytes[at % sound.len()] = byte % 32;
            for frame in decode(&rules, &bytes) {
                prop_assert_eq!(Frame::new(rules.grid(), &frame.snake(), frame.apple()), Some(frame));
            }
        }
    }
}

#[test]
fn the_bytes_are_as_the_protocol_describes() {
    let rules = rules(10, 10);
    let frames = decode(&rules, &[8, 55, 0, 56, 0, 3, 0, 0b10_11, 4 + 1, 7, 0, 0]);
    let boards: Vec<_> = frames.iter().map(|frame| (frame.snake(), frame.apple())).collect();
    assert_eq!(boards, [(vec![55, 54, 64], 56), (vec![56, 55, 54, 64], 7), (vec![46, 56, 55, 54], 7)]);
}
