//! Starts the binary in a scratch folder, and waits for things to happen.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use snakepit_network::model::Model;
use tempfile::{NamedTempFile, TempDir};

const BINARY: &str = env!("CARGO_BIN_EXE_snakepit");
pub const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-1");

/// A run that is light enough for many to share two cores.
pub const TINY: &str = "--run-dir run --dashboard off --device cpu --set game.width=4 --set game.height=4 \
    --set network.width=32 --set replay.capacity=4000 --set replay.warmup_steps=1000 --set actors.games=64 \
    --set update.batch_size=64 --set update.steps_per_update=128 --set evaluation.final_games=20 \
    --set update.n_step=16 --set update.n_step_ramp_steps=0 --set rewards.death=-4 --set rewards.death_ramp_steps=0";

/// Only a test that is going to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.read(name)).into_iter().map(Result::unwrap).collect()
    }

    /// Each file's name and bytes.
    pub fn contents(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = std::fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
    }

    pub fn model(&self, name: &str) -> Model {
        Model::load(&self.path(name)).unwrap()
    }

    pub fn gif_frames(&self, name: &str) -> usize {
        let mut gif = gif::Decoder::new(std::fs::File::open(self.path(name)).unwrap()).unwrap();
        std::iter::from_fn(|| gif.read_next_frame().unwrap().map(drop)).count()
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(BINARY), arguments)
    }

    /// With an empty environment: the binary must need none.
    #[allow(unsafe_code)]
    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_clear().stdin(Stdio::null());
        // Tests that are run under `nohup` would pass that on.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            })
        };
        command
    }

    pub fn start(&self, arguments: &str) -> Process {
        Process::start(self.command(arguments))
    }

    /// A shell runs `setup`, and then becomes the binary.
    pub fn start_in_shell(&self, setup: &str, arguments: &str) -> Process {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!(r#"{setup}; exec "$@""#), "sh", BINARY]);
        Process::start(self.prepare(shell, arguments))
    }

    /// Returns standard output.
    pub fn run(&self, arguments: &str) -> String {
        self.start(arguments).succeed()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    pub fn refuses(&self, arguments: &str, because: &str) {
        self.start(arguments).fail(because);
    }

    /// Returns the learner and its address.
    pub fn learner(&self, options: &str) -> (Process, String) {
        let learner = self.start(&format!("learner {TINY} --listen 127.0.0.1:0 {options}"));
        let address = learner.wait_for_log("listening for actors on ");
        (learner, address)
    }

    /// Waits until a status passes `check`.
    pub fn status(&self, contact: &str, check: impl Fn(&Value) -> bool) -> Value {
        eventually("a status", || {
            Some(self.json(&format!("status --json --learner {contact}"))).filter(&check)
        })
    }
}

pub struct Process {
    child: Child,
    out: NamedTempFile,
    log: NamedTempFile,
}

impl Process {
    fn start(mut command: Command) -> Self {
        let [out, log] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command.stdout(out.reopen().unwrap()).stderr(log.reopen().unwrap()).spawn().unwrap();
        Self { child, out, log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Returns the rest of the line.
    pub fn wait_for_log(&self, text: &str) -> String {
        eventually(text, || Some(self.log().split_once(text)?.1.split_once('\n')?.0.to_string()))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn children(&self) -> Vec<Pid> {
        let parent = format!("PPid:\t{}\n", self.child.id());
        let all = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        all.filter_map(Pid::from_raw)
            .filter(|&pid| living_status(pid).is_some_and(|status| status.contains(&parent)))
            .collect()
    }

    pub fn exit(&mut self) -> ExitStatus {
        eventually("an exit", || self.child.try_wait().unwrap())
    }

    pub fn succeed(&mut self) -> String {
        assert!(self.exit().success(), "{}", self.log());
        std::fs::read_to_string(&self.out).unwrap()
    }

    pub fn fail(&mut self, because: &str) {
        let (code, log) = (self.exit().code(), self.log());
        assert!(
            matches!(code, Some(1 | 2)) && log.contains(because),
            "{code:?}, not for {because:?}:\n{log}"
        );
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// `None` once the process is dead, reaped or not.
pub fn living_status(pid: Pid) -> Option<String> {
    std::fs::read_to_string(format!("/proc/{}/status", pid.as_raw_pid()))
        .ok()
        .filter(|status| !status.contains("State:\tZ"))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

pub fn actor_count(status: &Value) -> usize {
    status["actors"].as_array().unwrap().len()
}
