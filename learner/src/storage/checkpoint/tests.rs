//! The reader against damage, including damage that comes with a right checksum.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tch::Kind;

use super::*;

fn sound() -> Vec<u8> {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-1/checkpoint.safetensors"))
        .unwrap()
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
        (name, kind, width) in prop::sample::select(vec![
            ("replay.stacks", Kind::Int, 1), ("replay.next", Kind::Int, 1), ("replay.actions", Kind::Uint8, 1), ("replay.frames", Kind::Int16, 20),
        ]),
        row in 0..2000i64,
        column in 0..19i64,
        value in prop::sample::select(vec![-2, 2255]),
    ) {
        let Checkpoint { state, mut tensors } = Checkpoint::decode(&sound()).unwrap();
        let tensor = tensors.take(name, kind, &[2000, width]).unwrap();
        tensor.get(row).get(column % width).copy_(&tch::Tensor::from(value).to_kind(kind));
        tensors.insert(name, tensor);
        let error = crate::rehearse(&FORMAT.encode(&state, &tensors).unwrap()).unwrap_err();
        prop_assert!(error.to_string().contains("out of range"));
    }
}

#[test]
fn the_sound_checkpoint_passes_the_same_rehearsal() {
    assert!(crate::rehearse(&sound()).is_ok());
}
