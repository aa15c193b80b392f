use std::collections::{BTreeMap, BTreeSet};

use snakepit_game::{Actions, Cell, Direction, End, Game, Outcome, Reversal, Rules, wander};

use crate::{CLASSIC_DQN, board};

const STANDARD: Rules = Rules { actions: Actions::UpLeftRightDown, ..Rules::STANDARD };
const LENIENT: Rules = Rules { tail_is_free: true, ..STANDARD };

fn game_at(rules: Rules, snake: &[[i16; 2]], apple: [i16; 2]) -> Game {
    Game::from_board(rules, board(rules.grid(), snake, apple), 0)
}

fn go(game: &mut Game, direction: Direction) -> Outcome {
    let action = (0..4).find(|&action| game.direction(action) == direction).unwrap();
    game.step(action)
}

fn snake(game: &Game) -> Vec<[i16; 2]> {
    game.board().snake().into_iter().map(|Cell(x, y)| [x, y]).collect()
}

#[test]
fn games_start_where_their_rules_say() {
    assert_eq!(snake(&Game::new(STANDARD, 0)), [[5, 5], [4, 5]]);
    let starts: BTreeSet<_> = (0..100).map(|seed| snake(&Game::new(CLASSIC_DQN, seed))).collect();
    let expected = [[3, 3], [3, 4], [4, 3], [4, 4]].map(|[x, y]| vec![[x, y], [x - 1, y], [x - 2, y]]);
    assert_eq!(starts, expected.into());
}

#[test]
fn every_allowed_board_and_start_holds_its_snake() {
    for base in [STANDARD, CLASSIC_DQN] {
        for (width, height) in (4..=32).flat_map(|width| [4, 5, 32].map(|height| (width, height))) {
            for (start_length, seed) in (2..=width / 2 + 1).zip(0..) {
                let game = Game::new(Rules { width, height, start_length, ..base }, seed);
                assert_eq!((game.board().length(), game.board().heading()), (start_length, Direction::Right));
            }
        }
    }
}

#[test]
fn actions_mean_what_their_names_say() {
    use Direction::{Down, Left, Right, Up};
    let meanings = |actions: Actions| {
        (0..actions.count()).map(|action| actions.direction(action, Right)).collect::<Vec<_>>()
    };
    assert_eq!(meanings(Actions::UpLeftRightDown), [Up, Left, Right, Down]);
    assert_eq!(meanings(Actions::UpDownLeftRight), [Up, Down, Left, Right]);
    assert_eq!(meanings(Actions::LeftStraightRight), [Up, Right, Down]);
}

#[test]
fn reversing_at_length_two_kills_even_when_the_tail_is_free() {
    for rules in [STANDARD, LENIENT] {
        assert_eq!(go(&mut Game::new(rules, 0), Direction::Left), Outcome::Ended(End::Body));
    }
}

#[test]
fn an_ignored_reversal_carries_straight_on() {
    let rules = Rules { reversal: Reversal::Ignored, ..STANDARD };
    let mut game = game_at(rules, &[[5, 5], [4, 5]], [0, 0]);
    assert_eq!(game.step(1), Outcome::Moved);
    assert_eq!(snake(&game), [[6, 5], [5, 5]]);
}

#[test]
fn the_cell_that_the_tail_is_leaving_kills_unless_it_is_free() {
    let ring = [[1, 1], [2, 1], [2, 2], [1, 2]];
    let play = |rules: Rules, snake: &[[i16; 2]]| go(&mut game_at(rules, snake, [9, 9]), Direction::Down);
    assert_eq!(play(STANDARD, &ring), Outcome::Ended(End::Body));
    assert_eq!(play(LENIENT, &ring), Outcome::Moved);
    assert_eq!(play(LENIENT, &[ring.as_slice(), &[[0, 2]]].concat()), Outcome::Ended(End::Body));
}

#[test]
fn each_wall_of_an_oblong_board_kills() {
    let rules = Rules { width: 7, height: 5, ..STANDARD };
    let cases = [
        ([[6, 2], [5, 2]], Direction::Right),
        ([[0, 2], [1, 2]], Direction::Left),
        ([[3, 0], [3, 1]], Direction::Up),
        ([[3, 4], [3, 3]], Direction::Down),
    ];
    for (snake, direction) in cases {
        let mut game = game_at(rules, &snake, [0, 0]);
        assert_eq!(go(&mut game, direction), Outcome::Ended(End::Wall));
    }
}

#[test]
fn starvation_comes_on_the_exact_move_and_apples_do_not_reset_the_clock() {
    let rules = STANDARD;
    for (apple, last_move, score) in [([0, 0], 301, 0), ([6, 6], 401, 1)] {
        let mut game = game_at(rules, &[[5, 5], [4, 5]], apple);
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
    let rules = Rules { width: 4, height: 4, ..STANDARD };
    let zigzag = (0..13).rev().map(|i| [if i / 4 % 2 == 0 { i % 4 } else { 3 - i % 4 }, i / 4]);
    let start = board(rules.grid(), &zigzag.collect::<Vec<_>>(), [2, 3]);
    let mut counts = BTreeMap::new();
    for seed in 0..4000 {
        let mut game = Game::from_board(rules, start.clone(), seed);
        assert_eq!(go(&mut game, Direction::Left), Outcome::Ate);
        *counts.entry(game.board().apple()).or_insert(0) += 1;
    }
    assert_eq!(counts.keys().collect::<Vec<_>>(), [&Cell(0, 3), &Cell(1, 3)]);
    assert!((1880..2120).contains(&counts[&Cell(0, 3)]), "{counts:?}");
}

#[test]
fn a_scripted_cycle_fills_the_board() {
    let mut game = Game::new(STANDARD, 7);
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

#[test]
fn moves_can_be_taken_back_to_the_start() {
    for seed in 0..40 {
        let boards = wander(Rules { width: 5, height: 4, ..LENIENT }, seed);
        let mut board = boards.last().unwrap().clone();
        for earlier in boards.iter().rev().skip(1) {
            board.take_back(earlier.undo());
            assert_eq!(&board, earlier);
            assert!(board.grid().cells().all(|cell| board.moves_left(cell) == earlier.moves_left(cell)));
        }
    }
}

#[test]
fn the_boards_clock_wraps_without_a_trace() {
    let mut board = board(STANDARD.grid(), &[[1, 0], [0, 0], [0, 1]], [9, 9]);
    for lap in 0..10_000 {
        [2, 3, 0, 1].into_iter().for_each(|direction| board.advance(Direction::from_bits(direction)));
        let left = [Cell(1, 0), Cell(0, 0), Cell(0, 1), Cell(1, 1)].map(|cell| board.moves_left(cell));
        assert_eq!(left, [3, 2, 1, 0], "lap {lap}");
    }
}

#[test]
fn patience_grows_with_the_board_unless_it_is_set() {
    let limit = |width, patience| Rules { width, patience, ..STANDARD }.move_limit(4);
    assert_eq!([limit(5, 0), limit(10, 0), limit(30, 0), limit(30, 100)], [500, 500, 1500, 500]);
}
