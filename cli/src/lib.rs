//! The `snakepit` command: arguments and wiring. It is a library so that `legacy/` can build it too.

mod arguments;
mod console;
mod output;
mod services;
mod signals;

use std::io::{self, ErrorKind, Write, stdout};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use arguments::{Cli, Command, SettingOptions};
use clap::{CommandFactory, Parser};
use console::Console;
use output::Output;
use services::Role;
use snakepit_actor::{Route, child};
use snakepit_common::net::{Contact, credentials};
use snakepit_learner::Diagnosis;
use snakepit_network::model::Model;
use snakepit_network::{cores, to_torchscript};
use snakepit_viewer::transcripts::Transcripts;
use snakepit_viewer::{eval, record, status, watch};
use tracing::warn;

/// What a shell reports for a program that SIGPIPE ends.
const CLOSED_PIPE: u8 = 141;

pub fn main() -> ExitCode {
    let Cli { command, log } = Cli::parse();
    let shows_progress =
        matches!(command, Command::Train { .. } | Command::Learner { .. } | Command::Eval { .. });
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
        Command::Train { run, actors, listen, credentials } => {
            let listen = listen.map(|address| Contact { address, credentials });
            return on_network_threads(services::learn(Role::Train { actors }, run, listen, console));
        }
        Command::Learner { run, listen, credentials, stay } => {
            let listen = Some(Contact { address: listen, credentials });
            return on_network_threads(services::learn(Role::Learner { stay }, run, listen, console));
        }
        Command::Actor { contact, count, name, give_up_after, stopped_status, parent, inherited } => {
            let route = if inherited {
                services::inherited_route()?
            } else {
                Route::Network(contact.into(), give_up_after)
            };
            let acting = services::act(route, count, name, console);
            let Some(parent) = parent else {
                return on_this_thread(services::until_stopped(acting, stopped_status));
            };
            if !on_this_thread(async { Ok(child::supervised(parent, acting).await) })? {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Eval { games, count, json, transcripts } => {
            let model = games.load()?;
            let open =
                |name| anyhow::Ok((Output::format(name, &Transcripts::extensions())?, Output::create(name)?));
            let mut file = transcripts.as_deref().map(open).transpose()?;
            let transcripts = file.as_mut().map(|(format, file)| Transcripts::new(file, *format));
            let report = eval::evaluate(&model, count as usize, games.seed, transcripts, &console.bar)?;
            file.iter_mut().try_for_each(|(_, file)| file.finish())?;
            writeln!(out, "{}", if json { serde_json::to_string(&report)? } else { report.to_string() })?;
        }
        Command::Watch { games, speed } => watch::watch(&games.load()?, games.seed, speed)?,
        Command::Record { games, out: name, speed, view } => {
            let model = games.load()?;
            let mut file = Output::format(&name, &["gif"]).and_then(|_| Output::create(&name))?;
            let game = record::record(&model, &mut file, games.seed, speed, view)?;
            file.announce(&format!(": {game}"))?;
        }
        Command::Export { model, out: name } => {
            Output::format(&name, &["pt", "pth"])?;
            let (script, mut file) = (to_torchscript(&Model::load(&model)?)?, Output::create(&name)?);
            file.write_all(&script)?;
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
