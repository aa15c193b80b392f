//! No model or checkpoint, however damaged, makes a reader or the first update panic.

#![no_main]

use snakepit_network::greedy::Greedy;
use snakepit_network::model::Model;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(model) = Model::decode(input) {
        let mut greedy = Greedy::new(&model.about.design, &model.parameters);
        greedy.start(0, 0);
        greedy.think();
    }
    let _ = snakepit_learner::rehearse(input);
});
