//! An actor's ticks, read back as the learner reads them.

use snakepit_common::settings::Settings;
use snakepit_game::{Board, Cell, End, Outcome};
use snakepit_network::Network;
use snakepit_proto::codec::Move;

use super::*;

const GREEDY: [&str; 2] = ["explore.epsilon_high=1e-6", "explore.epsilon_low=1e-6"];
const RANDOM: [&str; 2] = ["explore.epsilon_high=1", "explore.epsilon_low=1"];
const NO_AIDS: [&str; 5] = [
    "explore.opening_share=0",
    "explore.retry_chance=0",
    "explore.endgame_chance=0",
    "explore.near_apple_chance=0",
    "explore.hunger_limit=0",
];
const LATE: Grant =
    Grant { ticks_allowed: 0, steps: 1 << 40, seat: 0, seats: 1, progress: 1.0, burst: 1, clock: 0 };

#[derive(Debug)]
struct Played {
    board: Board,
    starts_game: bool,
    made: Move,
}

/// On a 4x4 board, with an untrained network.
fn games(explore: [&str; 2], changes: &[&str]) -> Games {
    let small = ["game.width=4", "game.height=4", "actors.games=10", "network.width=16", "boards.scaling=0"];
    let settings = Settings::preset("quick", &[&small[..], &NO_AIDS, &explore, changes].concat()).unwrap();
    let mut games = Games::new(settings.brief(), 1);
    games.network.set_parameters(&games.network.layout().initial(1));
    games
}

/// Each position's moves, in order.
fn play(games: &mut Games, grant: Grant, ticks: usize) -> Vec<Vec<Played>> {
    let mut lanes: Vec<_> = grant.games(games.brief.games).map(|_| (None, Vec::new())).collect();
    for _ in 0..ticks {
        let tick = games.tick(&grant);
        let mut bytes = tick.frames.as_slice();
        assert_eq!(tick.moves.len(), lanes.len());
        for ((place, played), &byte) in lanes.iter_mut().zip(&tick.moves) {
            let (board, starts_game) = codec::decode(place, &mut bytes).unwrap();
            played.push(Played { board: board.clone(), starts_game, made: Move::decode(byte).unwrap() });
        }
        assert!(bytes.is_empty());
    }
    lanes.into_iter().map(|(_, played)| played).collect()
}

fn pairs(lanes: &[Vec<Played>]) -> impl Iterator<Item = (&Played, &Played)> {
    lanes.iter().flat_map(|lane| lane.iter().zip(&lane[1..]))
}

#[test]
fn ticks_tell_games_as_the_rules_play_them() {
    let mut games = games(RANDOM, &["explore.avoid_collisions=false"]);
    let (rules, lanes) = (games.brief.design.game, play(&mut games, LATE, 300));
    for (now, next) in pairs(&lanes) {
        let mut game = Game::from_board(rules, now.board.clone(), 0);
        let outcome = game.step(now.made.action.into());
        assert_eq!(Move { outcome, is_practice: false, ..now.made }.encode(), now.made.encode());
        assert_eq!(next.starts_game, matches!(outcome, Outcome::Ended(_)));
        let expected = if next.starts_game { vec![Cell(2, 2), Cell(1, 2)] } else { game.board().snake() };
        assert_eq!(next.board.snake(), expected);
    }
}

#[test]
fn greedy_moves_and_their_values_are_the_networks_on_the_stacked_frames() {
    let mut games = games(GREEDY, &["view.stack=3"]);
    let mut twin = CpuNetwork::with_parameters(&games.brief.design, &games.network.parameters());
    let (design, mut place, mut values) = (games.brief.design, None, Vec::new());
    let mut state = vec![0; design.sizes().state];
    for _ in 0..50 {
        let tick = games.tick(&LATE);
        let (board, starts_game) = codec::decode(&mut place, &mut &tick.frames[..]).unwrap();
        design.view.observe(board, starts_game, &mut state);
        twin.compute(&state, &mut values);
        assert_eq!(usize::from(tick.moves[0] & 3), best_action(&values));
        assert!((tick.best_values[0] - values[best_action(&values)]).abs() < 1e-5);
        assert_eq!(tick.taken_values, tick.best_values);
    }
}

#[test]
fn without_priorities_no_values_are_sent_and_the_moves_are_the_same() {
    let half = ["explore.epsilon_high=0.5", "explore.epsilon_low=0.5"];
    let [mut with, mut without] = [1, 0].map(|it| games(half, &[&format!("replay.priority_exponent={it}")]));
    for _ in 0..50 {
        let (with, without) = (with.tick(&LATE), without.tick(&LATE));
        assert_eq!((with.moves, with.best_values.len(), without.best_values.len()), (without.moves, 10, 0));
    }
}

#[test]
fn each_game_explores_at_its_own_epsilon_whichever_seat_has_it() {
    let mut games = games(
        ["explore.epsilon_high=0.9", "explore.epsilon_low=0.1"],
        &["actors.games=3", "explore.avoid_collisions=false"],
    );
    let mut epsilons = |grant: Grant| {
        let ticks: Vec<Tick> = (0..20_000).map(|_| games.tick(&grant)).collect();
        // A third of the random moves are the best one.
        let strays = |game: usize| {
            ticks.iter().filter(|tick| tick.taken_values[game] < tick.best_values[game]).count()
        };
        (0..ticks[0].moves.len()).map(|game| (strays(game) * 15 + 10_000) / 20_000).collect::<Vec<_>>()
    };
    assert_eq!(epsilons(LATE), [9, 3, 1]);
    assert_eq!(epsilons(Grant { seats: 2, ..LATE }), [9, 1]);
    assert_eq!(epsilons(Grant { seat: 1, seats: 2, ..LATE }), [3]);
    assert_eq!(epsilons(Grant { steps: 0, ..LATE }), [10, 10, 10]);
}

#[test]
fn a_retry_is_practice_from_shortly_before_the_loss() {
    let retries = ["explore.retry_chance=0.9", "explore.retry_moves=2", "explore.retry_spread=2.5"];
    let (lanes, mut distances) = (play(&mut games(RANDOM, &retries), LATE, 3000), Vec::new());
    for lane in &lanes {
        let mut line: Vec<&Board> = Vec::new();
        for played in lane {
            if played.starts_game && played.made.is_practice {
                let back = line.iter().rev().position(|&board| *board == played.board).unwrap();
                line.truncate(line.len() - 1 - back);
                distances.push(back);
            } else if played.starts_game {
                line.clear();
            }
            line.push(&played.board);
        }
    }
    assert_eq!((distances.iter().min(), distances.iter().max()), (Some(&2), Some(&4)));
}

#[test]
fn a_won_game_is_practised_again_from_its_endgame() {
    let aids = [
        "explore.endgame_chance=0.9",
        "explore.retry_chance=0.99",
        "explore.retry_moves=2",
        "explore.near_apple_chance=1",
    ];
    let lanes = play(&mut games(RANDOM, &aids), LATE, 5000);
    let after_wins = pairs(&lanes).filter(|(now, _)| now.made.outcome == Outcome::Ended(End::Won));
    let starts: Vec<_> = after_wins.map(|(_, next)| (next.board.length(), next.made.is_practice)).collect();
    assert_eq!(std::collections::BTreeSet::from_iter(starts), [(2, false), (13, true)].into());
}

#[test]
fn apples_fall_near_only_after_their_share_of_the_budget() {
    let near_share = |progress| {
        let mut games =
            games(RANDOM, &["game.width=8", "explore.near_apple_chance=1", "explore.near_apples_after=0.5"]);
        let lanes = play(&mut games, Grant { progress, ..LATE }, 2000);
        let fed: Vec<_> = pairs(&lanes).filter(|(now, _)| now.made.outcome == Outcome::Ate).collect();
        let is_near = |board: &Board| board.head().direction_to(board.apple()).is_some();
        100 * fed.iter().filter(|(_, next)| is_near(&next.board)).count() / fed.len()
    };
    assert!(near_share(0.4) < 20 && near_share(0.5) > 80);
}

#[test]
fn opening_games_start_again_and_hungry_games_starve() {
    let aids = ["explore.opening_share=0.2", "explore.opening_moves=5", "explore.hunger_limit=1"];
    let lanes = play(&mut games(RANDOM, &aids), LATE, 1000);
    let longest = |lane: &[Played]| lane.chunk_by(|_, next| !next.starts_game).map(<[Played]>::len).max();
    let openings: Vec<_> =
        lanes.iter().filter(|lane| lane[0].made.is_practice).map(|lane| longest(lane)).collect();
    assert_eq!(openings, [Some(5); 2]);
    assert_eq!(lanes.iter().flatten().map(|played| played.board.hunger()).max(), Some(16));
}

#[test]
fn a_range_of_boards_gives_each_game_a_size_with_an_even_area() {
    let mut games = games(RANDOM, &["boards.min_side=5", "boards.max_side=8", "actors.games=200"]);
    let boards =
        play(&mut games, LATE, 50).into_iter().flatten().map(|played| played.board.grid().to_string());
    let expected = "4x4 5x6 5x8 6x5 6x6 6x7 6x8 7x6 7x8 8x5 8x6 8x7 8x8";
    assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(boards)).join(" "), expected);
}
