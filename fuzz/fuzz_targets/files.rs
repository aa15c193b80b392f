//! No model or checkpoint, however damaged, makes a reader or the first update panic.

#![no_main]

use snakepit_common::model::Model;
use snakepit_common::policy::Player;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(model) = Model::decode(input) {
        model.policy().values([&Player::start(&model.about.design, 0)]);
    }
    let _ = snakepit_learner::rehearse(input);
});
