//! On a CPU, runs the student on a thread of its own while the teacher prepares the next batches.
//! These matrices are too small for two cores to share one well, so each core takes a stage.

use std::sync::{Arc, Mutex, mpsc};

use anyhow::{Context, Result};
use snakepit_common::hardware;
use snakepit_common::network::Weights;

use super::joined::Joined;
use super::student::{Lesson, Student};
use super::{lock, teacher::Batch};

/// Enough to ride out the scheduler's time slices. The weights that choose a target's action are
/// this many updates old at most, which is far fresher than the target network.
const DEPTH: usize = 3;
const STOPPED: &str = "the update thread stopped";

pub struct Pipeline {
    batches: mpsc::Sender<(Batch, f64)>,
    lessons: mpsc::Receiver<Lesson>,
    in_flight: usize,
    // Declared last, so that the channels have closed by then.
    _thread: Joined,
}

impl Pipeline {
    pub fn start(student: Arc<Mutex<Student>>, mut online: Weights, threads: usize) -> Self {
        let (batches, incoming) = mpsc::channel::<(Batch, f64)>();
        let (outgoing, lessons) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            hardware::use_threads(threads);
            incoming.into_iter().try_for_each(|(batch, rate)| {
                let mut student = lock(&student);
                let _ = student.adam.rate.fill_(rate);
                let lesson = student.learn(&online, batch);
                online = lesson.online.share();
                outgoing.send(lesson).ok()
            });
        });
        Self { batches, lessons, in_flight: 0, _thread: Joined::from(thread) }
    }

    pub fn submit(&mut self, batch: Batch, rate: f64) -> Result<()> {
        self.in_flight += 1;
        self.batches.send((batch, rate)).ok().context(STOPPED)
    }

    /// The lessons that are ready. Waits for more if the pipeline is full, or with `all`.
    pub fn collect(&mut self, all: bool) -> Result<Vec<Lesson>> {
        let mut lessons: Vec<Lesson> = self.lessons.try_iter().collect();
        while self.in_flight - lessons.len() > if all { 0 } else { DEPTH - 1 } {
            lessons.push(self.lessons.recv().context(STOPPED)?);
        }
        self.in_flight -= lessons.len();
        Ok(lessons)
    }
}
