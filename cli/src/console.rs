//! Standard error, shared by the log and one progress bar.

use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressDrawTarget};
use tracing_subscriber::EnvFilter;

use crate::arguments::LogForm;

#[derive(Clone)]
pub struct Console {
    pub form: LogForm,
    /// Hidden off a terminal, and when the log is JSON.
    pub bar: ProgressBar,
}

impl Console {
    /// `RUST_LOG` sets what is logged.
    pub fn start(form: LogForm, shows_progress: bool) -> Self {
        let is_drawn = shows_progress && form == LogForm::Text;
        let target = if is_drawn { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let bar =
            ProgressBar::with_draw_target(None, target).with_finish(indicatif::ProgressFinish::AndClear);
        let console = Self { form, bar };
        let writer = console.clone();
        let log = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into()))
            .with_writer(move || writer.clone())
            .with_target(false);
        match form {
            LogForm::Json => log.json().flatten_event(true).init(),
            LogForm::Text if io::stderr().is_terminal() => log.without_time().init(),
            LogForm::Text => log.with_ansi(false).init(),
        }
        console
    }

    /// What makes a child process log in the same form.
    pub fn child_options(&self) -> Vec<String> {
        vec![if self.form == LogForm::Json { "--log=json" } else { "--log=text" }.into()]
    }

    pub fn fail(&self, error: &anyhow::Error) {
        self.bar.finish_and_clear();
        match self.form {
            LogForm::Text => drop(writeln!(io::stderr(), "error: {error:#}")),
            LogForm::Json => tracing::error!("{error:#}"),
        }
    }
}

impl Write for Console {
    /// A log that nobody reads any more must not stop a run.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.bar.suspend(|| io::stderr().write_all(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
