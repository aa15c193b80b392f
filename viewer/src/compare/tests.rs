use super::*;

/// A run for each score; a negative one is unfinished.
fn runs(folder: &str, changes: &[&str], scores: &[f64]) -> Vec<Run> {
    let run = |(seed, &mean_score): (usize, &f64)| {
        let seed_change = format!("run.seed={seed}");
        let row = |steps, score| Row { steps, eval_mean_score: Some(score), ..Row::default() };
        Run {
            folder: format!("{folder}/{seed}").into(),
            settings: Settings::preset("quick", &[changes, &[&seed_change]].concat()).unwrap(),
            rows: vec![row(10, 0.0), row(100, mean_score.abs())],
            result: (mean_score >= 0.0).then_some(Score {
                games: 9,
                mean_score,
                max_score: 98,
                win_rate: 0.0,
            }),
        }
    };
    scores.iter().enumerate().map(run).collect()
}

fn column(comparison: &Comparison, name: &str) -> Value {
    comparison.to_json()["groups"].as_array().unwrap().iter().map(|group| group[name].clone()).collect()
}

#[test]
fn groups_are_named_by_what_differs_and_judged_against_the_first() {
    let all = [
        (1, &[50.0, 51.0, 52.0][..]),
        (2, &[49.0, 55.0]),
        (3, &[80.0, 81.0]),
        (4, &[9.0, 8.0]),
        (5, &[97.0, -1.0]),
    ];
    let runs = all.iter().flat_map(|(n, scores)| runs("sweep", &[&format!("update.n_step={n}")], scores));
    let comparison = Comparison::new(runs.collect(), Measure::Score);
    assert_eq!(column(&comparison, "label")[1], "update.n_step=2");
    assert_eq!(
        column(&comparison, "verdict"),
        json!(["reference", "within_noise", "better", "worse", "too_few_runs"])
    );
    assert_eq!(column(&comparison, "unfinished")[4], json!(["sweep/1"]));
    assert_eq!(column(&comparison, "mean_score")[0]["mean"], 51.0);
}

#[test]
fn an_ablation_names_each_change_alone_and_a_folders_name_stays_text() {
    let changes = ["update.n_step=1", "update.double=false", "update.loss=huber", "network.width=8"];
    let mut all = runs("<b>&", &[], &[1.0, 2.0]);
    all.extend(changes.iter().flat_map(|change| runs("rest", &[change], &[1.0])));
    let comparison = Comparison::new(all, Measure::Score);
    assert_eq!(column(&comparison, "label"), json!([&["<b>&"][..], &changes].concat()));
    let svg = comparison.to_svg(Axis::Steps).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>"));
    assert!(comparison.to_svg(Axis::Time).is_err());
}
