use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use snakepit_game::{Board, End, Outcome, Rules, wander};
use snakepit_proto::Weights;
use snakepit_proto::codec::{self, Move};

fn rules(width: usize, height: usize) -> Rules {
    Rules { width, height, patience: 20, tail_is_free: true, ..Rules::STANDARD }
}

fn encode(boards: &[Board]) -> Vec<u8> {
    let mut bytes = Vec::new();
    codec::encode_whole(&boards[0], &mut bytes);
    boards[1..].iter().for_each(|board| codec::encode_change(board, &mut bytes));
    bytes
}

/// As many boards as decode.
fn decode(mut bytes: &[u8]) -> Vec<Board> {
    let mut place = None;
    std::iter::from_fn(|| Some(codec::decode(&mut place, &mut bytes).ok()?.0.clone())).collect()
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_game_survives_the_wire_from_any_move_on(width in 4..12usize, height in 4..12usize, seed: u64, start: usize) {
        let rules = rules(width, height);
        let boards = wander(rules, seed);
        let boards = &boards[start % boards.len()..];
        prop_assert_eq!(decode(&encode(boards)), boards);
        prop_assert!(encode(&boards[..1]).len() <= codec::max_bytes(rules.grid()));
    }

    #[test]
    fn damaged_bytes_give_legal_boards_or_an_error(seed: u64, damage: Vec<(usize, u8)>) {
        let rules = rules(5, 4);
        let sound = encode(&wander(rules, seed));
        for (at, byte) in damage {
            let mut bytes = sound.clone();
            bytes[at % sound.len()] = byte % 32;
            for board in decode(&bytes) {
                prop_assert_eq!(Board::new(board.grid(), &board.snake(), board.apple(), board.hunger()), Some(board));
            }
        }
    }
}

#[test]
fn the_bytes_are_as_the_protocol_describes() {
    let rules = rules(10, 10);
    let number = |cell| rules.grid().number(cell);
    let read = |board: &Board| {
        (board.snake().into_iter().map(number).collect(), number(board.apple()), board.hunger())
    };
    let boards = decode(&[8, 10, 10, 55, 0, 56, 0, 3, 0, 9, 0, 0b10_11, 4 + 1, 7, 0, 0]);
    assert_eq!(
        boards.iter().map(read).collect::<Vec<_>>(),
        [(vec![55, 54, 64], 56, 9), (vec![56, 55, 54, 64], 7, 0), (vec![46, 56, 55, 54], 7, 1)]
    );
    let won = Move { action: 2, outcome: Outcome::Ended(End::Won), is_practice: true };
    assert_eq!((won.encode(), Move::decode(2 + 4 + 8 + 16).unwrap()), (2 + 4 + 8 + 16, won));
}

#[test]
fn weights_travel_as_float16_and_only_if_they_fit() {
    let weights = Weights::encode(7, &[1.0, -0.1]).unwrap();
    assert_eq!((&weights.bytes[..2], weights.decode()), (&[0x00, 0x3c][..], vec![1.0, -0.099_975_586]));
    assert!([1e5, f32::NAN].iter().all(|&wild| Weights::encode(7, &[0.0, wild]).is_none()));
}
