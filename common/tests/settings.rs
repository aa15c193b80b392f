use std::fmt::Write;

use serde_json::json;
use snakepit_common::settings::{Brief, Budget, Layers, PRESETS, Settings, schema};

fn preset(name: &str, changes: &[&str]) -> Settings {
    Settings::preset(name, changes).unwrap()
}

fn resolve(file: &[u8], variables: &[(&str, &str)], flags: &[&str]) -> Result<Settings, String> {
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, file).unwrap();
    let layers = Layers {
        init: None,
        preset: None,
        file: Some(path.path().into()),
        variables: variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        flags: flags.iter().map(|flag| flag.to_string()).collect(),
    };
    layers.resolve().map_err(|error| format!("{error:#}"))
}

#[test]
fn later_layers_win() {
    let file = b"[game]\nwidth = 5\nheight = 5\npatience = 5\n[run]\nbudget = '1h'";
    let variables =
        [("SNAKEPIT_GAME_HEIGHT", "6"), ("SNAKEPIT_GAME__PATIENCE", "6"), ("SNAKEPIT_FLAVOUR", "cpu")];
    let Settings { game, run, .. } =
        resolve(file, &variables, &["game.patience=7", "run.budget=2e6"]).unwrap();
    assert_eq!((game.start_length, game.width, game.height, game.patience), (2, 5, 6, 7));
    assert_eq!(run.budget, Budget::Steps(2_000_000));
}

#[test]
fn a_capital_m_is_millions_and_a_small_one_minutes() {
    let budget =
        |text: &str| resolve(format!("run.budget = '{text}'").as_bytes(), &[], &[]).unwrap().run.budget;
    assert_eq!(["10M", "0.01B", "10_000k", "1e7", "10000000"].map(budget), [Budget::Steps(10_000_000); 5]);
    assert_eq!(budget("10m"), Budget::Time(std::time::Duration::from_secs(600)));
}

#[test]
fn printed_settings_read_back_the_same() {
    for (name, _) in PRESETS {
        let settings = preset(name, &[]);
        assert_eq!(resolve(settings.to_toml().unwrap().as_bytes(), &[], &[]), Ok(settings));
    }
}

#[test]
fn a_run_from_a_model_skips_the_beginners_phases_unless_a_file_states_them() {
    let (quick, path) = (preset("quick", &[]), tempfile::NamedTempFile::new().unwrap());
    let layers = Layers { init: Some(quick.design()), file: Some(path.path().into()), ..Layers::default() };
    let Settings { explore, rewards, .. } = layers.resolve().unwrap();
    assert_eq!((explore.fall_steps, rewards.death_ramp_steps), (1, 0));
    std::fs::write(&path, quick.to_toml().unwrap()).unwrap();
    assert_eq!(layers.resolve().unwrap(), quick);
}

#[test]
fn an_actor_ignores_fields_that_it_does_not_know() {
    let brief = preset("quick", &[]).brief();
    let mut sent = json!(brief);
    (sent["new"], sent["explore"]["new"]) = (1.into(), 1.into());
    assert_eq!(Brief::from_json(&sent.to_string()).unwrap(), brief);
}

#[test]
fn a_whole_file_from_an_older_release_takes_nothing_from_todays_preset() {
    let Settings { update, explore, .. } =
        resolve(include_bytes!("../../fixtures/format-1/config.toml"), &[], &[]).unwrap();
    assert_eq!((update.weight_decay, update.rate_falls_after), (0.0, 0.5));
    assert_eq!((explore.retry_spread, explore.hunger_limit), (2.0, 0));
    assert_eq!((explore.endgame_chance, explore.near_apple_chance), (0.0, 0.0));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = resolve(b"[replay]\ncapacity = 50000\n[update]\ngamma = 1.0\n", &[], &[]).unwrap();
    let windows = "\u{feff}[replay]\r\ncapacity = 50_000\r\n[update]\r\ngamma = 1\r\n";
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let dotted = b"replay.capacity = 5e4 # caf\xe9\nupdate.gamma = 1";
    for file in [windows.as_bytes(), &utf16, dotted] {
        assert_eq!(resolve(file, &[], &[]), Ok(clean));
    }
}

#[test]
fn each_mistake_gets_a_message_that_names_it() {
    let cases = [
        ("game.widht=8", "did you mean game.width"),
        ("gamma=0.9", "did you mean update.gamma"),
        ("game.width", "not KEY=VALUE"),
        ("game.width=7.5", "game.width is 7.5, but must be a whole number from 4 to 32"),
        ("game.width=33", "from 4 to 32"),
        ("run.seed=-1", "run.seed is -1"),
        ("update.gamma=nan", "must be finite"),
        ("update.mirror=2", "true or false"),
        ("update.loss=l2", r#""squared" or "huber""#),
        ("run.budget=soon", "run.budget"),
        ("run.budget=-5", "run.budget"),
        ("run.budget=1.5M5", "run.budget"),
        ("evaluation.interval=10M", "write m for minutes"),
        ("boards.max_side=8", "boards.min_side must be at least 4"),
        ("run.budget=0", "above zero"),
        ("run.device=tpu", "run.device"),
        ("checkpoint.interval=5", "checkpoint.interval"),
        ("checkpoint.interval=5ms", "at least 100ms"),
        ("game.start_length=7", "leaves room for 6"),
        ("game.actions=up-down-left-right", "game.actions must be"),
        ("explore.epsilon_low=0.9", "epsilon_high"),
        ("replay.capacity=5000", "replay.capacity is 5000, but must be at least"),
    ];
    for (flag, expected) in cases {
        let message = resolve(b"", &[], &[flag]).unwrap_err();
        assert!(message.contains(expected), "{flag}: {message}");
    }
    assert!(resolve(b"", &[("SNAKEPIT_GAME_WITH", "8")], &[]).unwrap_err().contains("game.width"));
    assert!(resolve(b"width = 8", &[], &[]).unwrap_err().contains("game.width"));
    assert!(resolve(b"[game\n", &[], &[]).unwrap_err().contains("line 1"));
    assert!(resolve(&vec![b' '; 2 << 20], &[], &[]).unwrap_err().contains("1 MiB"));
}

#[test]
fn the_schedules_pass_through_their_published_points() {
    let epsilon = |name, steps| {
        let explore = preset(name, &[]).explore;
        explore.epsilon_at(steps)(explore.final_epsilon(3, 64))
    };
    let update = preset("pixels", &["update.learning_rate=1", "update.final_rate_share=0.1"]).update;
    let ladder = preset("pixels", &["explore.epsilon_high=0.3", "explore.epsilon_low=0.003"]).explore;
    let rewards =
        preset("pixels", &["rewards.death=-12", "rewards.death_ramp_steps=100", "rewards.hurry=11"]).rewards;
    let cycling = preset("pixels", &["run.cycle_steps=100", "run.cycles_skip=0.5"]);
    let points = [
        (rewards.at(0, 0.0).death, -2.0),
        (rewards.at(50, 0.0).death, -7.0),
        (rewards.at(200, 0.0).death, -12.0),
        (rewards.at(0, 0.1).step, -0.12),
        (rewards.at(0, 0.9).step, -0.22),
        (epsilon("classic-ddqn", 1_000_000), 0.999_999_75f64.powi(1_000_000)),
        (epsilon("classic-ddqn", 20_000_000), 0.1),
        (epsilon("classic-dqn", 10_000), 1.0),
        (epsilon("classic-dqn", 260_000), 0.5005),
        (epsilon("classic-dqn", 510_000), 0.001),
        (ladder.final_epsilon(1, 3), 0.03),
        (update.rate_at(0.5), 1.0),
        (update.rate_at(0.75), 0.55),
        (update.rate_at(1.0), 0.1),
        (cycling.schedule_at(50, 0.1), 0.5),
        (cycling.schedule_at(50, 0.6), 0.6),
        (cycling.schedule_at(100, 0.2), 0.5),
        (cycling.schedule_at(380, 0.7), 0.9),
        (cycling.schedule_at(400, 0.8), 0.5),
        (cycling.schedule_at(410, 410.0 / 430.0), 0.9),
    ];
    for (value, expected) in points {
        assert!((value - expected).abs() < 1e-9, "{value} is not {expected}");
    }
}

#[test]
fn a_large_board_changes_the_recipe_beneath_the_users_own_settings() {
    let recipe = |changes: &[&str]| {
        let settings = preset("quick", changes);
        (settings.update.n_step, settings.boards.max_side)
    };
    assert_eq!(recipe(&["game.width=8", "game.height=12"]), (80, 0));
    assert_eq!(recipe(&["game.width=12"]), (16, 14));
    assert_eq!(recipe(&["game.width=12", "update.n_step=3"]), (3, 14));
    assert_eq!(recipe(&["game.width=12", "view.kind=wrapped"]), (80, 0));
}

/// `UPDATE_DOCS=1 scripts/test settings_page` rewrites the page.
#[test]
fn the_settings_page_matches_the_code() {
    const MARK: &str = "<!-- Generated from the code from here on. -->\n";
    let presets = PRESETS.map(|(name, _)| (name, json!(preset(name, &[]))));
    let (mut tables, mut section) = (String::new(), String::new());
    for key in schema::keys::<Settings>() {
        let (this_section, field) = key.name.split_once('.').unwrap();
        if this_section != section {
            section = this_section.into();
            write!(
                tables,
                "\n## {section}\n\n| Key | Meaning | `quick` | Other presets |\n|---|---|---|---|\n"
            )
            .unwrap();
        }
        assert!(!key.description().is_empty(), "{} has no doc comment", key.name);
        let accepts = key.accepts().map(|accepts| format!(" ({accepts})")).unwrap_or_default();
        let usual = key.value_in(&presets[0].1);
        let others = presets.iter().filter(|(_, tree)| key.value_in(tree) != usual);
        let others: Vec<_> = others.map(|(name, tree)| format!("{name} `{}`", key.value_in(tree))).collect();
        let meaning = key.description().replace('|', "\\|");
        writeln!(tables, "| `{field}` | {meaning}{accepts} | `{usual}` | {} |", others.join(", ")).unwrap();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (introduction, current) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, [introduction, MARK, &tables].concat()).unwrap();
    }
    assert!(current == tables, "docs/settings.md is stale; run `UPDATE_DOCS=1 scripts/test settings_page`");
}
