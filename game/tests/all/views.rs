use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;
use snakepit_game::view::{Encoder, View, ViewKind, local};
use snakepit_game::{Actions, Board, Cell, Grid, Rules, wander};

use crate::{CLASSIC_DQN, board};

/// The state that `boards` leave, as the first moves of a game.
fn observe(view: View, boards: &[Board]) -> Vec<i16> {
    let mut state = vec![0; view.sizes(boards[0].grid()).state];
    boards.iter().enumerate().for_each(|(i, board)| view.observe(board, i == 0, &mut state));
    state
}

/// The inputs and lookups for a stack of all of `boards`.
fn see(kind: ViewKind, boards: &[Board]) -> (Vec<f32>, Vec<u16>) {
    let (view, grid) = (View { kind, stack: boards.len() }, boards[0].grid());
    let sizes = view.sizes(grid);
    let (mut inputs, mut lookups) = (vec![0.0; sizes.inputs], vec![0; sizes.lookups]);
    Encoder::new(kind, grid).encode(sizes, &observe(view, boards), &mut inputs, &mut lookups);
    (inputs, lookups)
}

#[derive(Deserialize)]
struct Golden {
    file: String,
    snake: Vec<[i16; 2]>,
    apple: [i16; 2],
}

/// The four pictures of a style, which Pillow or OpenCV made, become one stack.
fn check_against_golden(kind: ViewKind, rules: Rules, style: &str, to_byte: impl Fn(f32) -> f32) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let lines = std::fs::read_to_string(folder.join("boards.jsonl")).unwrap();
    let all = lines.lines().map(|line| serde_json::from_str::<Golden>(line).unwrap());
    let golden: Vec<Golden> = all.filter(|golden| golden.file.starts_with(style)).collect();
    let boards: Vec<Board> = golden.iter().map(|it| board(rules.grid(), &it.snake, it.apple)).collect();
    let (seen, _) = see(kind, &boards);
    assert_eq!(seen.len(), 84 * 84 * 4);
    for (channel, golden) in golden.iter().enumerate() {
        let file = BufReader::new(std::fs::File::open(folder.join(&golden.file)).unwrap());
        let mut pixels = vec![0; 84 * 84];
        png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
        let mut pairs = seen.chunks(4).zip(pixels);
        assert!(
            pairs.all(|(seen, pixel)| (to_byte(seen[channel]) - f32::from(pixel)).abs() < 1e-3),
            "{}",
            golden.file
        );
    }
}

#[test]
fn the_grey_picture_is_pillows() {
    check_against_golden(ViewKind::Grey, Rules::STANDARD, "grey", |seen| seen * 127.0 + 128.0);
    check_against_golden(ViewKind::CentredGrey, Rules::STANDARD, "grey", |seen| seen * 127.0 + 255.0);
}

#[test]
fn the_binary_picture_is_opencvs() {
    check_against_golden(ViewKind::Binary, CLASSIC_DQN, "binary", |seen| seen);
}

/// Draws a head-centred window: `#` blocked, `@` the apple.
fn sketch(kind: ViewKind, snake: &[[i16; 2]]) -> Vec<String> {
    let (planes, _) = see(kind, &[board(Grid { width: 4, height: 4 }, snake, [3, 3])]);
    let marks = planes.chunks(4).map(|planes| match planes {
        [1.0, ..] => '#',
        [.., 2.0] => '@',
        _ => '.',
    });
    marks.collect::<Vec<_>>().chunks((planes.len() / 4).isqrt()).map(String::from_iter).collect()
}

#[test]
fn the_head_centred_window_turns_the_heading_up_and_shows_the_whole_board() {
    let snake = [[2, 1], [1, 1], [1, 2]];
    assert_eq!(
        sketch(ViewKind::HeadCentred, &snake),
        ["#######", "#######", "##...@#", "##.#..#", "##.##.#", "##....#", "#######"]
    );
    assert_eq!(sketch(ViewKind::Wrapped, &snake), ["#####", "#...@", "#.#..", "#.##.", "#...."]);
    assert_eq!(sketch(ViewKind::Wrapped, &[[0, 0], [0, 1]]), ["@#...", "#####", ".##..", ".##..", ".#..."]);
}

#[test]
fn the_head_centred_planes_tell_when_a_cell_will_be_free() {
    let (planes, _) =
        see(ViewKind::HeadCentred, &[board(Rules::STANDARD.grid(), &[[5, 5], [4, 5], [3, 5]], [5, 4])]);
    let at = |row: usize, column: usize| &planes[(row * 19 + column) * 4..][..4];
    assert_eq!(at(9, 9), [1.0, 3.0 / 50.0, (-2.0f32 / 6.0).exp(), 0.0]);
    assert_eq!(at(11, 9), [1.0, 1.0 / 50.0, 1.0, 0.0]);
    assert_eq!(at(9, 8), [0.0, 0.0, 0.0, 2.0]);
    assert_eq!(at(0, 0), [1.0, 0.0, 0.0, 0.0]);
}

/// The local view's inputs, the obvious way.
fn naive_planes(board: &Board) -> Vec<f32> {
    let (snake, grid, heading) = (board.snake(), board.grid(), board.heading());
    let planes = local::PLACES.map(|[ahead, right]| {
        let cell = snake[0].seen_from(heading, ahead, right);
        let Some(i) = snake.iter().position(|&part| part == cell) else {
            return [f32::from(!grid.contains(cell)), 0.0, 0.0, 0.0];
        };
        let goes = |ahead, right| f32::from(cell.seen_from(heading, ahead, right) == snake[i - 1]);
        let moves_left = (snake.len() - i) as f32 * (2.0 / grid.area() as f32);
        [1.0, moves_left, goes(0, 1) - goes(0, -1), goes(-1, 0) - goes(1, 0)]
    });
    (0..4).flat_map(|plane| planes.map(|planes| planes[plane])).collect()
}

#[test]
fn the_local_planes_match_their_naive_twin_on_any_board() {
    for (seed, (width, height)) in (0..).zip([(4, 4), (5, 9), (10, 10), (32, 4), (6, 5)]) {
        for board in wander(Rules { width, height, ..Rules::STANDARD }, seed) {
            assert_eq!(see(ViewKind::Local, std::slice::from_ref(&board)).0, naive_planes(&board));
        }
    }
}

#[test]
fn each_frame_of_a_local_stack_picks_rows_of_its_own() {
    let snake = [Cell(12, 2), Cell(11, 2), Cell(11, 1)];
    let board = Board::new(Grid { width: 16, height: 5 }, &snake, Cell(0, 4), 25).unwrap();
    let (_, rows) = see(ViewKind::Local, &[board.clone(), board]);
    // Room of 3 ahead and 2 on the right; the apple far behind and 2 to the right; the tail 1 behind
    // and 1 to the left; a short snake; 25 moves in eighths of 80; and 77 cells free.
    let choices = [2, 0, 9 + 2, 9 - 1, 9 - 1, 0, 2, 12 + 6];
    let first: Vec<u16> =
        choices.iter().zip(local::FIRST_ROWS).map(|(choice, row)| choice + row as u16).collect();
    assert_eq!(rows[..8], first);
    assert!(rows[8..].iter().zip(first).all(|(&second, first)| second == first + local::ROWS as u16));
}

#[test]
fn a_mirrored_frame_is_the_frame_of_the_mirrored_board() {
    for (kind, width) in [(ViewKind::Local, 7), (ViewKind::Local, 6), (ViewKind::Wrapped, 7)] {
        let (rules, view) = (Rules { width, height: 5, ..Rules::STANDARD }, View { kind, stack: 1 });
        let flip = |Cell(x, y)| Cell(width as i16 - 1 - x, y);
        for board in wander(rules, 3) {
            let snake: Vec<Cell> = board.snake().into_iter().map(flip).collect();
            let flipped = Board::new(rules.grid(), &snake, flip(board.apple()), board.hunger()).unwrap();
            let mut frame = observe(view, &[board]);
            kind.mirror(rules.grid(), &mut frame);
            assert_eq!(frame, observe(view, &[flipped]), "{kind:?}");
        }
    }
}

#[test]
fn mirrored_actions_swap_left_and_right() {
    let mirrored =
        |actions: Actions| (0..actions.count()).map(|action| actions.mirrored(action)).collect::<Vec<_>>();
    assert_eq!(mirrored(Actions::LeftStraightRight), [2, 1, 0]);
    assert_eq!(mirrored(Actions::UpLeftRightDown), [0, 2, 1, 3]);
    assert_eq!(mirrored(Actions::UpDownLeftRight), [0, 1, 3, 2]);
}

#[test]
fn a_stack_repeats_the_first_frame_and_then_runs_oldest_first() {
    let boards = [5, 6, 7].map(|x| board(Rules::STANDARD.grid(), &[[x, 5], [x - 1, 5]], [0, 0]));
    let state = observe(View { kind: ViewKind::Grey, stack: 4 }, &boards);
    assert_eq!(state.chunks(104).map(|frame| frame[100]).collect::<Vec<_>>(), [55, 55, 56, 57]);
}
