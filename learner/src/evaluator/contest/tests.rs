use snakepit_game::{End, Rules, Transcript};
use snakepit_network::model::Model;

use super::*;

/// Each game takes ten moves.
fn tally(games: usize, losses: usize) -> Tally {
    let mut tally = Tally::new(&Rules::STANDARD);
    for game in 0..games {
        let (score, end) = if game < losses { (50, End::Body) } else { (98, End::Won) };
        let (snake, apples, moves) = (Vec::new(), Vec::new(), "R".repeat(10));
        tally.add(game, &Transcript { width: 10, height: 10, snake, apples, moves, score, end });
    }
    tally
}

/// The first candidate has a record over so many games.
fn narrowed(games: usize, losses: [usize; 3], record: usize, allowance: u64) -> (Vec<usize>, bool) {
    let (mut standing, records) = (vec![0, 1, 2], [Some(tally(record, 0).score()), None, None]);
    let goes_on = narrow(&mut standing, &losses.map(|losses| tally(games, losses)), &records, allowance);
    (standing, goes_on)
}

#[test]
fn candidates_play_on_until_they_can_be_told_apart() {
    assert_eq!(narrowed(128, [0, 1, 0], 128, u64::MAX), (vec![2, 0, 1], true));
    assert_eq!(narrowed(2048, [2, 20, 3], 128, u64::MAX), (vec![0, 2], true));
    assert_eq!(narrowed(2048, [2, 20, 30], 128, u64::MAX), (vec![0], true));
    assert_eq!(narrowed(16_384, [16, 160, 240], 128, u64::MAX), (vec![0], false));
}

#[test]
fn the_allowance_drops_the_worst_first() {
    assert_eq!(narrowed(100, [1, 0, 2], 100, 5000), (vec![1, 0], true));
    assert_eq!(narrowed(100, [1, 0, 2], 100, 3000), (vec![1], false));
}

#[test]
fn a_long_record_gives_way_only_to_a_clear_lead() {
    assert_eq!(narrowed(128, [1, 0, 0], 10_000, 0), (vec![0], false));
    assert_eq!(narrowed(128, [20, 0, 0], 10_000, 0), (vec![2], false));
}

#[test]
fn sound_weights_beat_dulled_ones_whatever_their_order() {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-1").as_ref()).unwrap();
    let [sound, dulled] = [0.0, 0.1].map(|noise| {
        let parameters =
            model.parameters.iter().map(|number| number + (number * 1000.0).sin() * noise).collect();
        Candidate { parameters, steps: (noise * 10.0) as u64, record: None }
    });
    let design = &model.about.design;
    let contest = Contest { design, seed: 1, threads: 2, goes_on: &|_, _| true };
    for pair in [[&sound, &dulled], [&dulled, &sound]] {
        let (winner, _) = contest
            .choose(pair.map(Candidate::clone).into(), Limits { first_round: 8, allowance: 100_000 })
            .unwrap();
        let record = winner.record.unwrap();
        assert!(winner.steps == 0 && record.games > 100, "{record:?}");
        assert!(contest.matches(&dulled, &record).is_none());
    }
    let poor = contest.play(&dulled, 200, 5).unwrap().score();
    assert_eq!(contest.matches(&sound, &poor).unwrap().games, 200);
}
