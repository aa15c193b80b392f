//! Whatever an actor sends, only legal boards come out, and nothing panics.

#![no_main]

use std::sync::LazyLock;

use prost::Message;
use snakepit_common::settings::Settings;
use snakepit_game::Board;
use snakepit_learner::Intake;
use snakepit_proto::{Grant, Tick, codec};

static SETTINGS: LazyLock<Settings> =
    LazyLock::new(|| Settings::preset("quick", &["game.width=5", "game.height=4"]).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut bytes, mut previous) = (input, None);
    while let Ok((board, _)) = codec::decode(&mut previous, &mut bytes) {
        assert_eq!(
            Board::new(board.grid(), &board.snake(), board.apple(), board.hunger()).as_ref(),
            Some(board)
        );
    }

    let (mut intake, mut bytes) = (Intake::new(&SETTINGS), input);
    while let Ok(Ok(checked)) =
        Tick::decode_length_delimited(&mut bytes).map(|tick| intake.check(&tick, &Grant::default()))
    {
        assert_eq!(checked.moves.frames.len(), checked.moves.steps.len() * SETTINGS.design().sizes().frame);
    }
});
