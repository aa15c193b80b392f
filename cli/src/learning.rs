//! Wires up `train` and `learner`.

use std::io::{self, Write, stdin, stdout};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use snakepit_actor::Games;
use snakepit_actor::fleet::{self, Link};
use snakepit_common::net::Contact;
use snakepit_common::settings::Settings;
use snakepit_learner::{Actors, Learner, Listener, Run, Summary};
use snakepit_network::{cores, model};
use snakepit_viewer::dashboard::{self, Feed};
use snakepit_viewer::progress;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::arguments::{Dashboard, LearnerOptions};
use crate::console::Console;
use crate::descriptors;
use crate::signals::on_stop;

#[derive(Clone, Copy)]
pub enum Role {
    /// With local actors; `None` leaves their number to the settings.
    Train {
        actors: Option<u16>,
        sweep_cores: Option<usize>,
    },
    Learner {
        stay: bool,
    },
}

pub async fn learn(
    role: Role,
    options: LearnerOptions,
    listen: Option<Contact>,
    console: &Console,
) -> Result<ExitCode> {
    let (shutdown, spare) = (on_stop()?, descriptors::raise_limit());
    let listener = match &listen {
        Some(contact) => Some(Listener::bind(contact, spare).await?),
        None => None,
    };
    let page = bind_dashboard(options.dashboard.as_ref()).await?;
    let run = open(role, &options, &shutdown)?;
    let settings = run.settings;
    let processes = if settings.run.deterministic { 0 } else { run.hardware.local_actors };
    descriptors::check_room_for(processes, spare)?;
    let waiting_for = match (role, &listener) {
        (Role::Learner { .. }, Some(listener)) => {
            format!("actors: start one with `snakepit actor --learner HOST:{}`", listener.address()?.port())
        }
        _ => "the actors to start".into(),
    };
    let mut learner =
        Learner::start(run, listener, |brief, seed| Box::new(Games::new(brief, seed)), &shutdown).await?;
    if let Some(page) = page {
        info!("dashboard at http://{}", page.local_addr()?);
        tokio::spawn(dashboard::serve(page, options.dashboard_host.clone(), feed(settings, &learner)));
    }

    let (link, child_options, statuses) =
        (Link::Local(learner.local_sockets()), console.child_options(), learner.status());
    let progress = async {
        progress::show(&console.bar, statuses, settings.run.budget, &waiting_for).await;
        Ok(())
    };
    let helping = async { tokio::try_join!(fleet::run(processes, link, "local", &child_options), progress) };
    let outcome = tokio::select! {
        outcome = learner.outcome() => outcome?,
        Err(error) = helping => {
            shutdown.cancel();
            return learner.outcome().await.and(Err(error));
        }
    };
    console.bar.finish_and_clear();
    let Some(summary) = outcome else {
        info!("stopped and saved; the same command carries on");
        return Ok(options.stopped_status.into());
    };
    let printed = print_result(&summary, &settings, &options.folder());
    match role {
        Role::Learner { stay: true } => shutdown.cancelled().await,
        _ => learner.linger().await,
    }
    printed.map(|()| ExitCode::SUCCESS)
}

fn open(role: Role, options: &LearnerOptions, shutdown: &CancellationToken) -> Result<Run> {
    let (actors, place) = match role {
        Role::Train { actors, sweep_cores } => {
            (actors, Actors::Local { cores: sweep_cores.unwrap_or_else(cores) })
        }
        Role::Learner { .. } => (None, Actors::Elsewhere),
    };
    if let Role::Train { sweep_cores: Some(_), .. } = role {
        let stop = shutdown.clone().drop_guard();
        std::thread::spawn(move || drop((io::copy(&mut stdin(), &mut io::sink()), stop)));
    }
    let (layers, init) = options.run.layers(actors)?;
    Run::open(&options.folder(), &layers, init, place)
}

/// A run goes on without the dashboard, unless its address was asked for.
async fn bind_dashboard(choice: Option<&Dashboard>) -> Result<Option<TcpListener>> {
    Ok(match choice {
        Some(Dashboard::Off) => None,
        Some(Dashboard::At(address)) => Some(dashboard::bind(Some(address)).await?),
        None => dashboard::bind(None).await.inspect_err(|error| warn!("{error:#}")).ok(),
    })
}

fn feed(settings: Settings, learner: &Learner) -> Feed {
    Feed {
        settings,
        status: learner.status(),
        rows: learner.rows(),
        weights: learner.weights(),
        losses: learner.losses(),
    }
}

fn print_result(summary: &Summary, settings: &Settings, folder: &Path) -> Result<()> {
    let (Summary { steps, seconds, steps_per_second, result, .. }, mut out) = (summary, stdout());
    writeln!(out, "Trained for {steps} steps in {seconds:.0} s ({steps_per_second:.0} steps/s).")?;
    if settings.run.goal().is_some() {
        let news = if summary.reached_goal {
            "It stopped at its goal."
        } else {
            "The budget ran out before its goal was confirmed."
        };
        writeln!(out, "{news}")?;
    }
    writeln!(
        out,
        "On {} fresh games: mean score {:.1}, best {}, {:.2}% wins.",
        result.games,
        result.mean_score,
        result.max_score,
        100.0 * result.win_rate
    )?;
    Ok(writeln!(out, "The model is {}", folder.join(model::BEST).display())?)
}
