//! The `snakepit` command: arguments and wiring. It is a library so that `legacy/` can build it too.

mod acting;
mod arguments;
mod console;
mod descriptors;
mod learning;
mod output;
mod signals;
mod sweep;

use std::io::{self, ErrorKind, Write, stdout};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use arguments::{Cli, Command, SettingOptions};
use clap::{CommandFactory, Parser};
use console::Console;
use learning::Role;
use output::Output;
use snakepit_actor::{Route, child};
use snakepit_common::net::{Contact, credentials};
use snakepit_game::Rules;
use snakepit_learner::Diagnosis;
use snakepit_network::model::Model;
use snakepit_network::{cores, to_onnx, to_torchscript};
use snakepit_viewer::eval::{self, Player};
use snakepit_viewer::record::{self, Animation};
use snakepit_viewer::transcripts::Transcripts;
use snakepit_viewer::{play, status, watch};
use tracing::warn;

/// What a shell reports for a program that SIGPIPE ends.
const CLOSED_PIPE: u8 = 141;
const EXPORTS: [&str; 3] = ["pt", "pth", "onnx"];

pub fn main() -> ExitCode {
    let Cli { command, log } = Cli::parse();
    let shows_progress = !matches!(command, Command::Actor { .. });
    let console = Console::start(log, shows_progress);
    report_unused_variables(&command);
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    };
    match run(command, &console) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::from(CLOSED_PIPE),
        Err(error) => {
            console.fail(&error);
            ExitCode::FAILURE
        }
    }
}

fn report_unused_variables(command: &Command) {
    let reason = match command {
        Command::Actor { parent: None, .. } => "an actor takes its settings from the learner",
        Command::Eval { .. } | Command::Watch { .. } | Command::Record { .. } | Command::Export { .. } => {
            "a model carries its own settings"
        }
        _ => return,
    };
    for variable in SettingOptions::default().layers().setting_variables() {
        warn!("{variable} has no effect: {reason}");
    }
}

fn run(command: Command, console: &Console) -> Result<ExitCode> {
    let mut out = stdout();
    match command {
        Command::Train { run, actors, listen, credentials, sweep_cores } => {
            let listen = listen.map(|address| Contact { address, credentials });
            return on_network_threads(learning::learn(
                Role::Train { actors, sweep_cores },
                run,
                listen,
                console,
            ));
        }
        Command::Learner { run, listen, credentials, stay } => {
            let listen = Some(Contact { address: listen, credentials });
            return on_network_threads(learning::learn(Role::Learner { stay }, run, listen, console));
        }
        Command::Actor { contact, count, name, give_up_after, stopped_status, parent, inherited } => {
            let route = if inherited {
                acting::inherited_route()?
            } else {
                Route::Network(contact.into(), give_up_after)
            };
            let acting = acting::act(route, count, name, console);
            let Some(parent) = parent else {
                return on_this_thread(acting::until_stopped(acting, stopped_status));
            };
            if !on_this_thread(async { Ok(child::supervised(parent, acting).await) })? {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Sweep { run, run_dir, seeds, vary, jobs } => {
            let plan = sweep::Plan::new(&run, &run_dir, seeds, &vary, jobs)?;
            return on_this_thread(sweep::run(plan, console));
        }
        Command::Compare { folders, measure, json, out: name, by } => {
            let comparison = sweep::comparison(&folders, measure)?;
            if let Some(name) = name {
                let mut file = Output::format(&name, &["svg"]).and_then(|_| Output::create(&name))?;
                file.write_all(comparison.to_svg(by)?.as_bytes())?;
                file.finish()?;
            }
            if json { writeln!(out, "{}", comparison.to_json())? } else { comparison.print(out)? }
        }
        Command::Eval { model, baseline, games, count, json, transcripts } => {
            let player = match baseline {
                Some(baseline) => Player::Baseline(baseline, games.board.unwrap_or(Rules::STANDARD.grid())),
                None => Player::Model(games.load(&model.unwrap_or_default())?),
            };
            let open =
                |name| anyhow::Ok((Output::format(name, &Transcripts::extensions())?, Output::create(name)?));
            let mut file = transcripts.as_deref().map(open).transpose()?;
            let transcripts = file.as_mut().map(|(format, file)| Transcripts::new(file, *format));
            let report = eval::evaluate(&player, count as usize, games.seed, transcripts, &console.bar)?;
            file.iter_mut().try_for_each(|(_, file)| file.finish())?;
            writeln!(out, "{}", if json { serde_json::to_string(&report)? } else { report.to_string() })?;
        }
        Command::Watch { game, speed } => {
            let (model, selection) = game.load()?;
            watch::watch(&model, selection, speed, &console.bar)?;
        }
        Command::Record { game, out: name, speed, view } => {
            let ((model, selection), animation) = (game.load()?, Animation { speed, shows_view: view });
            let mut file = Output::format(&name, &["gif"]).and_then(|_| Output::create(&name))?;
            let game = record::record(&model, selection, animation, &mut file, &console.bar)?;
            file.announce(&format!(": {game}"))?;
        }
        Command::Play { board, seed, speed } => play::play(board, seed, speed)?,
        Command::Export { model, out: name } => {
            let (format, model) = (Output::format(&name, &EXPORTS)?, Model::load(&model)?);
            let bytes = if EXPORTS[format] == "onnx" { to_onnx(&model) } else { to_torchscript(&model)? };
            let mut file = Output::create(&name)?;
            file.write_all(&bytes)?;
            file.announce("")?;
        }
        Command::Status { contact, json } => {
            let status = on_this_thread(status::fetch(&contact.into()))?;
            if json {
                writeln!(out, "{}", serde_json::to_string(&status)?)?
            } else {
                status::print(&status, out)?
            }
        }
        Command::Doctor { device, json } => {
            let found = Diagnosis::make(device)?;
            writeln!(out, "{}", if json { serde_json::to_string(&found)? } else { found.to_string() })?;
            ensure!(found.problems.is_empty(), "{}", found.problems.join("; "));
        }
        Command::Credentials { dir } => {
            let verb = if credentials::create(&dir)? { "Wrote" } else { "Kept the existing" };
            writeln!(out, "{verb} {} and {}", dir.join("learner").display(), dir.join("actor").display())?;
        }
        Command::Config(options) => write!(out, "{}", options.layers().resolve()?.to_toml()?)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "snakepit", &mut script);
            out.write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The learner checks every actor's ticks on these threads; a quarter of the cores is ample.
fn on_network_threads<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let threads = cores().div_ceil(4);
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?.block_on(work)
}

fn on_this_thread<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
