use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;
use snakepit_common::game::Frame;
use snakepit_common::settings::{Design, Settings};
use snakepit_common::view::{Mirror, View};
use tch::{Device, Kind, Tensor};

use crate::{frame, preset, wander};

fn batch(frames: &[Frame], stack: usize) -> Tensor {
    let values: Vec<i16> = frames.iter().flat_map(|frame| frame.values().to_vec()).collect();
    Tensor::from_slice(&values).view([-1, stack as i64, frames[0].values().len() as i64])
}

fn see(design: &Design, frames: &Tensor) -> Tensor {
    View::new(design, Device::Cpu).see(frames, Kind::Float)
}

#[derive(Deserialize)]
struct Golden {
    file: String,
    snake: Vec<[usize; 2]>,
    apple: [usize; 2],
}

/// The four pictures of a style, which Pillow or OpenCV made, become one stack.
fn check_against_golden(name: &str, style: &str, to_bytes: impl Fn(Tensor) -> Tensor) {
    let (folder, design) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden"), preset(name, &[]).design());
    let boards = std::fs::read_to_string(folder.join("boards.jsonl")).unwrap();
    let boards = boards.lines().map(|line| serde_json::from_str::<Golden>(line).unwrap());
    let boards: Vec<Golden> = boards.filter(|board| board.file.starts_with(style)).collect();
    let frames: Vec<Frame> =
        boards.iter().map(|board| frame(&design.game, &board.snake, board.apple)).collect();
    let seen = to_bytes(see(&design, &batch(&frames, 4)));
    assert_eq!(seen.size(), [1, 84, 84, 4]);
    for (board, channel) in boards.iter().zip(seen.unbind(3)) {
        let file = BufReader::new(std::fs::File::open(folder.join(&board.file)).unwrap());
        let mut pixels = vec![0; 84 * 84];
        png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
        let worst = (channel.flatten(0, -1) - Tensor::from_slice(&pixels)).abs().max().double_value(&[]);
        assert!(worst < 1e-3, "{} is off by {worst}", board.file);
    }
}

#[test]
fn the_grey_picture_is_pillows() {
    check_against_golden("classic-ddqn", "grey", |seen| seen * 127.0 + 128.0);
    check_against_golden("pixels", "grey", |seen| seen * 127.0 + 255.0);
}

#[test]
fn the_binary_picture_is_opencvs() {
    check_against_golden("classic-dqn", "binary", |seen| seen);
}

/// Draws a head-centred window: `#` blocked, `@` the apple.
fn sketch(settings: &Settings, frame: &Frame) -> Vec<String> {
    let planes = see(&settings.design(), &batch(std::slice::from_ref(frame), 1)).view([-1, 4]).tr();
    let [blocked, apple]: [Vec<f32>; 2] = [0, 3].map(|plane| planes.get(plane).try_into().unwrap());
    let marks = blocked.iter().zip(apple).map(|(&blocked, apple)| match (blocked > 0.0, apple > 0.0) {
        (true, _) => '#',
        (_, true) => '@',
        _ => '.',
    });
    marks.collect::<Vec<_>>().chunks(blocked.len().isqrt()).map(String::from_iter).collect()
}

#[test]
fn the_head_centred_window_turns_the_heading_up_and_shows_the_whole_board() {
    let whole = preset("quick", &["game.width=4", "game.height=4", "view.kind=head-centred"]);
    let board = frame(&whole.game, &[[2, 1], [1, 1], [1, 2]], [3, 3]);
    assert_eq!(
        sketch(&whole, &board),
        ["#######", "#######", "##...@#", "##.#..#", "##.##.#", "##....#", "#######"]
    );
    let wrapped = preset("quick", &["game.width=4", "game.height=4", "view.kind=wrapped"]);
    assert_eq!(sketch(&wrapped, &board), ["#####", "#...@", "#.#..", "#.##.", "#...."]);
    let cornered = frame(&whole.game, &[[0, 0], [0, 1]], [3, 3]);
    assert_eq!(sketch(&wrapped, &cornered), ["@#...", "#####", ".##..", ".##..", ".#..."]);
}

#[test]
fn the_head_centred_planes_tell_when_a_cell_will_be_free() {
    let settings = preset("quick", &["view.kind=head-centred"]);
    let board = frame(&settings.game, &[[5, 5], [4, 5], [3, 5]], [5, 4]);
    let planes = see(&settings.design(), &batch(&[board], 1)).view([19, 19, 4]);
    let at = |row, column| planes.get(row).get(column);
    let expect = |values: [f32; 4]| Tensor::from_slice(&values);
    assert!(at(9, 9).allclose(&expect([1.0, 3.0 / 50.0, (-2.0f32 / 6.0).exp(), 0.0]), 0.0, 1e-6, false));
    assert!(at(11, 9).allclose(&expect([1.0, 1.0 / 50.0, 1.0, 0.0]), 0.0, 1e-6, false));
    assert_eq!(at(9, 8), expect([0.0, 0.0, 0.0, 2.0]));
    assert_eq!(at(0, 0), expect([1.0, 0.0, 0.0, 0.0]));
}

#[test]
fn mirrored_states_give_mirrored_views() {
    let oblong = ["game.width=7", "game.height=5", "view.stack=2"];
    for (name, kind, axis) in [("quick", "head-centred", 3), ("quick", "wrapped", 3), ("pixels", "grey", 2)] {
        let design = preset(name, &[oblong.as_slice(), &[&format!("view.kind={kind}")]].concat()).design();
        let frames = wander(design.game, 3);
        let frames = batch(&frames[..frames.len() / 2 * 2], 2);

        let plain = see(&design, &frames);
        let mirrored = see(&design, &Mirror::new(&design.game, Device::Cpu).frames(&frames));
        assert!(mirrored.allclose(&plain.flip([axis]), 0.0, 0.01, false), "{kind}");
        assert!(!mirrored.allclose(&plain, 0.0, 0.01, false), "{kind}");
    }
}

#[test]
fn a_view_in_bf16_is_the_fp32_one_rounded() {
    for name in ["quick", "classic-ddqn", "classic-dqn"] {
        let design = preset(name, &["view.stack=1"]).design();
        let frames = batch(&wander(design.game, 3)[..20], 1);
        let rough = View::new(&design, Device::Cpu).see(&frames, Kind::BFloat16);
        assert!(rough.to_kind(Kind::Float).allclose(&see(&design, &frames), 0.005, 0.0, false), "{name}");
    }
}

#[test]
fn mirrored_actions_swap_left_and_right() {
    for (name, expected) in
        [("quick", vec![2, 1, 0]), ("pixels", vec![0, 2, 1, 3]), ("classic-dqn", vec![0, 1, 3, 2])]
    {
        let all = Tensor::arange(expected.len() as i64, (Kind::Int64, Device::Cpu));
        assert_eq!(
            Mirror::new(&preset(name, &[]).game, Device::Cpu).actions(&all),
            Tensor::from_slice::<i64>(&expected)
        );
    }
}
