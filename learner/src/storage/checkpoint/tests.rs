//! The reader against damage, including damage that comes with a right checksum.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use snakepit_network::archive::Element;

use super::*;

fn sound() -> Vec<u8> {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-1/checkpoint.safetensors"))
        .unwrap()
}

fn spoil<T: Element>(tensors: &mut Tensors, (name, width): (&str, usize), place: usize, value: T) {
    let mut numbers = tensors.take(name, &[2000, width]).unwrap();
    numbers[place % (2000 * width)] = value;
    tensors.insert(name, &[2000, width], &numbers);
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn truncation_and_flipped_bits_are_noticed(at: usize, bit in 0..8u8) {
        let mut bytes = sound();
        prop_assert!(Checkpoint::decode(&bytes[..at % bytes.len()]).is_err());
        let header = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
        let at = header + at % (bytes.len() - header);
        bytes[at] ^= 1 << bit;
        prop_assert!(Checkpoint::decode(&bytes).is_err());
    }

    #[test]
    fn an_index_out_of_range_never_reaches_an_update(
        tensor in 0..4, place: usize, value in prop::sample::select(vec![-2, 2255]),
    ) {
        let Checkpoint { state, mut tensors } = Checkpoint::decode(&sound()).unwrap();
        match tensor {
            0 => spoil(&mut tensors, ("replay.stacks", 1), place, value),
            1 => spoil(&mut tensors, ("replay.next", 1), place, value),
            2 => spoil(&mut tensors, ("replay.actions", 1), place, value as u8),
            _ => spoil(&mut tensors, ("replay.frames", 20), place, value as i16),
        }
        let error = crate::rehearse(&FORMAT.encode(&state, &tensors).unwrap()).unwrap_err();
        prop_assert!(error.to_string().contains("out of range"));
    }
}

#[test]
fn the_sound_checkpoint_passes_the_same_rehearsal() {
    assert!(crate::rehearse(&sound()).is_ok());
}
