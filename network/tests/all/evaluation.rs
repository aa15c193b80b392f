use std::collections::{BTreeMap, VecDeque};

use snakepit_game::{Cell, End, Transcript};
use snakepit_network::evaluation::Evaluation;
use snakepit_network::model::Model;

use crate::model_file::fixture;

fn play(model: &Model, seed: u64, threads: usize) -> BTreeMap<usize, Transcript> {
    let (design, mut games) = (&model.about.design, BTreeMap::new());
    let evaluation = Evaluation { design, games: 60, seed, threads, goes_on: &|_, _| true };
    evaluation
        .play(&model.parameters, 0, |number, game| games.insert(number, game).map_or(Ok(()), Err))
        .unwrap();
    games
}

/// The standard rules, written again the obvious way.
fn referee(game: &Transcript) -> (usize, End) {
    let (mut snake, mut score) = (VecDeque::from(game.snake.clone()), 0);
    for (letter, number) in game.moves.chars().zip(1..) {
        let Cell(x, y) = snake[0];
        let to = match letter {
            'U' => Cell(x, y - 1),
            'D' => Cell(x, y + 1),
            'L' => Cell(x - 1, y),
            _ => Cell(x + 1, y),
        };
        let end = if !(0..game.width as i16).contains(&to.0) || !(0..game.height as i16).contains(&to.1) {
            Some(End::Wall)
        } else if snake.contains(&to) {
            Some(End::Body)
        } else if number > 100 * (snake.len() + 1) {
            Some(End::Starved)
        } else {
            assert!(!snake.contains(&game.apples[score]));
            snake.push_front(to);
            if to == game.apples[score] {
                score += 1;
            } else {
                snake.pop_back();
            }
            (snake.len() == game.width * game.height).then_some(End::Won)
        };
        if let Some(end) = end {
            assert_eq!(number, game.moves.len());
            return (score, end);
        }
    }
    panic!("the game does not end")
}

#[test]
fn transcripts_replay_to_their_own_results() {
    let dulled = |noise: f32| {
        let mut model = fixture();
        model.parameters.iter_mut().for_each(|number| *number += (*number * 1000.0).sin() * noise);
        play(&model, 0, 1).into_values()
    };
    let games: Vec<Transcript> = [0.0, 0.03, 0.1, 0.3, 1.0, 3.0].into_iter().flat_map(dulled).collect();
    assert!([End::Won, End::Wall, End::Body].iter().all(|&end| games.iter().any(|game| game.end == end)));
    for game in &games {
        assert_eq!(referee(game), (game.score, game.end));
    }
}

#[test]
fn games_depend_on_the_seed_and_not_on_the_threads() {
    let model = fixture();
    let games = play(&model, 5, 1);
    assert_eq!(games.len(), 60);
    assert_eq!(games, play(&model, 5, 3));
    assert!(
        play(&model, 6, 1).values().filter(|game| games.values().any(|other| other == *game)).count() < 3
    );
}
