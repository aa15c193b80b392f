use std::collections::{BTreeMap, BTreeSet};

use snakepit_common::game::{Direction, End, Game, Outcome};
use snakepit_common::settings::Rules;

use crate::{frame, preset};

fn standard(changes: &[&str]) -> Rules {
    preset("classic-ddqn", changes).game
}

fn go(game: &mut Game, direction: Direction) -> Outcome {
    let action = (0..4).find(|&action| game.direction(action) == direction).unwrap();
    game.step(action)
}

fn snake(game: &Game) -> Vec<[usize; 2]> {
    game.frame().snake().into_iter().map(|cell| game.frame().grid().xy(cell)).collect()
}

#[test]
fn games_start_where_their_presets_say() {
    assert_eq!(snake(&Game::new(standard(&[]), 0)), [[5, 5], [4, 5]]);
    let starts: BTreeSet<_> =
        (0..100).map(|seed| snake(&Game::new(preset("classic-dqn", &[]).game, seed))).collect();
    let expected = [[3, 3], [3, 4], [4, 3], [4, 4]].map(|[x, y]| vec![[x, y], [x - 1, y], [x - 2, y]]);
    assert_eq!(starts, expected.into());
}

#[test]
fn every_allowed_board_and_start_holds_its_snake() {
    for name in ["classic-ddqn", "classic-dqn"] {
        let base = preset(name, &[]).game;
        for (width, height) in (4..=32).flat_map(|width| [4, 5, 32].map(|height| (width, height))) {
            for (start_length, seed) in (2..=width / 2 + 1).zip(0..) {
                let game = Game::new(Rules { width, height, start_length, ..base }, seed);
                assert_eq!((game.frame().length(), game.frame().heading()), (start_length, Direction::Right));
            }
        }
    }
}

#[test]
fn actions_mean_what_each_preset_says() {
    use Direction::{Down, Left, Right, Up};
    let meanings = |name| {
        let actions = preset(name, &[]).game.actions;
        (0..actions.count()).map(|action| actions.direction(action, Right)).collect::<Vec<_>>()
    };
    assert_eq!(meanings("classic-ddqn"), [Up, Left, Right, Down]);
    assert_eq!(meanings("classic-dqn"), [Up, Down, Left, Right]);
    assert_eq!(meanings("quick"), [Up, Right, Down]);
}

#[test]
fn reversing_at_length_two_kills_even_when_the_tail_is_free() {
    for rules in [standard(&[]), standard(&["game.tail_is_free=true"])] {
        assert_eq!(go(&mut Game::new(rules, 0), Direction::Left), Outcome::Ended(End::Body));
    }
}

#[test]
fn an_ignored_reversal_carries_straight_on() {
    let rules = standard(&["game.reversal=ignored"]);
    let mut game = Game::from_frame(rules, frame(&rules, &[[5, 5], [4, 5]], [0, 0]), 0);
    assert_eq!(game.step(1), Outcome::Moved);
    assert_eq!(snake(&game), [[6, 5], [5, 5]]);
}

#[test]
fn the_cell_that_the_tail_is_leaving_kills_unless_it_is_free() {
    let ring = [[1, 1], [2, 1], [2, 2], [1, 2]];
    let play = |rules: Rules, snake: &[[usize; 2]]| {
        go(&mut Game::from_frame(rules, frame(&rules, snake, [9, 9]), 0), Direction::Down)
    };
    let lenient = standard(&["game.tail_is_free=true"]);
    assert_eq!(play(standard(&[]), &ring), Outcome::Ended(End::Body));
    assert_eq!(play(lenient, &ring), Outcome::Moved);
    assert_eq!(play(lenient, &[ring.as_slice(), &[[0, 2]]].concat()), Outcome::Ended(End::Body));
}

#[test]
fn each_wall_of_an_oblong_board_kills() {
    let rules = standard(&["game.width=7", "game.height=5"]);
    let cases = [
        ([[6, 2], [5, 2]], Direction::Right),
        ([[0, 2], [1, 2]], Direction::Left),
        ([[3, 0], [3, 1]], Direction::Up),
        ([[3, 4], [3, 3]], Direction::Down),
    ];
    for (snake, direction) in cases {
        let mut game = Game::from_frame(rules, frame(&rules, &snake, [0, 0]), 0);
        assert_eq!(go(&mut game, direction), Outcome::Ended(End::Wall));
    }
}

#[test]
fn starvation_comes_on_the_exact_move_and_apples_do_not_reset_the_clock() {
    let rules = standard(&[]);
    for (apple, last_move, score) in [([0, 0], 301, 0), ([6, 6], 401, 1)] {
        let mut game = Game::from_frame(rules, frame(&rules, &[[5, 5], [4, 5]], apple), 0);
        let mut circle =
            [Direction::Right, Direction::Down, Direction::Left, Direction::Up].into_iter().cycle();
        while go(&mut game, circle.next().unwrap()) != Outcome::Ended(End::Starved) {
            assert!(game.moves() < last_move);
        }
        assert_eq!((game.moves(), game.score()), (last_move, score));
    }
}

#[test]
fn with_two_cells_free_the_apple_falls_on_each_equally() {
    let rules = standard(&["game.width=4", "game.height=4"]);
    let zigzag = (0..13).rev().map(|i| [if i / 4 % 2 == 0 { i % 4 } else { 3 - i % 4 }, i / 4]);
    let start = frame(&rules, &zigzag.collect::<Vec<_>>(), [2, 3]);
    let mut counts = BTreeMap::new();
    for seed in 0..4000 {
        let mut game = Game::from_frame(rules, start.clone(), seed);
        assert_eq!(go(&mut game, Direction::Left), Outcome::Ate);
        *counts.entry(rules.grid().xy(game.frame().apple())).or_insert(0) += 1;
    }
    assert_eq!(counts.keys().collect::<Vec<_>>(), [&[0, 3], &[1, 3]]);
    assert!((1880..2120).contains(&counts[&[0, 3]]), "{counts:?}");
}

#[test]
fn a_scripted_cycle_fills_the_board() {
    let mut game = Game::new(standard(&[]), 7);
    let end = loop {
        // Up and down the columns; row 0 is the way back.
        let direction = match snake(&game)[0] {
            [0, 0] => Direction::Down,
            [_, 0] => Direction::Left,
            [9, _] => Direction::Up,
            [x, y] if x % 2 == 0 => {
                if y == 9 {
                    Direction::Right
                } else {
                    Direction::Down
                }
            }
            [_, y] => {
                if y == 1 {
                    Direction::Right
                } else {
                    Direction::Up
                }
            }
        };
        if let Outcome::Ended(end) = go(&mut game, direction) {
            break end;
        }
    };
    assert_eq!((end, game.score()), (End::Won, 98));
}
