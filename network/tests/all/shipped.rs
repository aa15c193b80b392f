//! The models in `models/`, against the scores in `docs/performance.md`. Each bound is four standard
//! errors below, for these fewer games.

use snakepit_network::evaluation::{Evaluation, FRESH_SEED};
use snakepit_network::model::Model;

fn win_rate(name: &str, board: &str, games: usize) -> f64 {
    let model =
        Model::load(format!("{}/../models/{name}.safetensors", env!("CARGO_MANIFEST_DIR")).as_ref()).unwrap();
    let design = &model.about.design.on(board.parse().unwrap()).unwrap();
    let evaluation = Evaluation { design, games, seed: FRESH_SEED, threads: 2, goes_on: &|_, _| true };
    evaluation.tally(&model.parameters).unwrap().score().win_rate
}

#[test]
fn the_shipped_models_win_as_often_as_published() {
    for (name, board, games, published) in [
        ("quick", "10x10", 10_000, 0.9997),
        ("any-board", "20x20", 200, 0.995),
        ("any-board", "12x24", 200, 0.993),
    ] {
        let bound = published - 4.0 * f64::sqrt(published * (1.0 - published) / games as f64);
        let found = win_rate(name, board, games);
        assert!(found >= bound, "{name} wins {found} on {board}");
    }
}
