//! The update, and the three ways to run it: eagerly, as a CUDA graph, or pipelined over two cores.

mod adam;
mod helper;
mod joined;
mod maths;
mod pipeline;
mod student;
mod teacher;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, ensure};
use helper::Helper;
use pipeline::Pipeline;
use snakepit_common::archive::{Tensors, host_copy, is_finite};
use snakepit_common::network::{Network, Weights};
use snakepit_common::settings::{Convolutions, Settings};
use snakepit_native::cuda_graph::Graph;
use student::{Lesson, Student};
use tch::{Kind, Tensor};
use teacher::Teacher;

use crate::device::{Execution, Hardware};
use crate::replay::Replay;

/// Eager updates before a capture, in which cuBLAS and cuDNN make the allocations that a graph cannot.
const WARM_UP_UPDATES: u64 = 3;

const DIVERGED: &str = "the loss is no longer finite, so the run stops here. The best model and the \
    last checkpoint are sound: run again with a lower update.learning_rate";

/// Everything that an update reads or writes.
pub struct Engine {
    // Declared first, so that a graph is dropped before the tensors that it uses.
    graph: Option<Graph>,
    pipeline: Option<Pipeline>,
    hardware: Hardware,
    pub replay: Replay,
    teacher: Teacher,
    student: Arc<Mutex<Student>>,
    online: Weights,
    /// The sums of the loss and the mean Q-value, and their count, since they were last taken.
    totals: Tensor,
    updates_since_start: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub loss: f64,
    pub mean_q: f64,
}

impl Engine {
    pub fn new(settings: &Settings, hardware: Hardware) -> Result<Self> {
        let device = hardware.device;
        let replay = Replay::new(settings, device).map_err(|error| hardware.explain_full_memory(&error))?;
        let needs_help =
            hardware.execution == Execution::Pipelined && settings.network.convolutions != Convolutions::None;
        let helper = needs_help.then(|| Helper::start(hardware.threads)).transpose()?;
        let student = Student::new(settings, Network::new(&settings.design()).initial().to(device), helper);
        Ok(Self {
            graph: None,
            pipeline: None,
            hardware,
            replay,
            teacher: Teacher::new(settings, student.online(hardware.kind), device),
            online: student.online(hardware.kind),
            student: Arc::new(Mutex::new(student)),
            totals: Tensor::zeros([3], (Kind::Float, device)),
            updates_since_start: 0,
        })
    }

    pub fn update(&mut self, rate: f64) -> Result<()> {
        self.replay.flush();
        self.updates_since_start += 1;
        if self.hardware.execution == Execution::Pipelined {
            return self.update_pipelined(rate);
        }
        let _ = lock(&self.student).adam.rate.fill_(rate);
        if self.hardware.execution == Execution::Graph && self.updates_since_start == WARM_UP_UPDATES + 1 {
            self.graph = Some(Graph::capture(|| self.update_eagerly())?);
        }
        match &self.graph {
            Some(graph) => graph.replay()?,
            None => self.update_eagerly(),
        }
        Ok(())
    }

    fn update_eagerly(&mut self) {
        let batch = self.teacher.prepare(&self.replay, &self.online);
        let lesson = lock(&self.student).learn(&self.online, batch);
        self.absorb(&lesson);
    }

    fn update_pipelined(&mut self, rate: f64) -> Result<()> {
        self.collect(false)?;
        let batch = self.teacher.prepare(&self.replay, &self.online);
        let pipeline = self.pipeline.get_or_insert_with(|| {
            let online = lock(&self.student).online(self.hardware.kind);
            Pipeline::start(self.student.clone(), online, self.hardware.threads)
        });
        pipeline.submit(batch, rate)
    }

    fn collect(&mut self, all: bool) -> Result<()> {
        let lessons = self.pipeline.as_mut().map(|pipeline| pipeline.collect(all)).transpose()?;
        lessons.iter().flatten().for_each(|lesson| self.absorb(lesson));
        Ok(())
    }

    fn absorb(&mut self, lesson: &Lesson) {
        self.replay.reprioritise(&lesson.slots, &lesson.errors);
        self.totals += lesson.figures.pad([0, 1], "constant", 1.0);
        if self.hardware.execution == Execution::Graph {
            // A graph reads the memory that it was captured with.
            self.online.copy_from(&lesson.online);
        } else {
            self.online = lesson.online.share();
        }
    }

    pub fn sync_target(&mut self) {
        self.teacher.target.copy_from(&self.online);
    }

    /// The means since the last call; `None` if there was no update.
    pub fn take_figures(&mut self) -> Result<Option<Figures>> {
        ensure!(is_finite(&self.totals), DIVERGED);
        let [loss, mean_q, count] = [0, 1, 2].map(|i| self.totals.double_value(&[i]));
        let _ = self.totals.zero_();
        Ok((count > 0.0).then(|| Figures { loss: loss / count, mean_q: mean_q / count }))
    }

    /// The weights for the actors. Like all that leaves the engine, they are checked first.
    pub fn wire_weights(&self) -> Result<Vec<u8>> {
        let flat = self.online.flat(Kind::BFloat16);
        ensure!(is_finite(&self.totals) && is_finite(&flat), DIVERGED);
        Ok(snakepit_common::archive::bytes_of(&flat))
    }

    /// The weights to evaluate and keep, on the host.
    pub fn averaged_parameters(&mut self) -> Result<Tensor> {
        Ok(host_copy(self.settled_student()?.averaged()))
    }

    pub fn save(&mut self) -> Result<Tensors> {
        let mut tensors = Tensors::default();
        let student = self.settled_student()?;
        for (name, tensor) in saved_state(&student) {
            tensors.insert_copy(name, tensor);
        }
        tensors.insert_copy("average", student.averaged());
        drop(student);
        tensors.insert_copy("target", &self.teacher.target.flat(Kind::Float));
        self.replay.save(&mut tensors);
        Ok(tensors)
    }

    /// Only before the first update.
    pub fn restore(&mut self, mut tensors: Tensors, steps: u64, updates: u64) -> Result<()> {
        let mut student = lock(&self.student);
        let mut take = |name| tensors.take(name, Kind::Float, &[self.online.size()]);
        for (name, tensor) in saved_state(&student).into_iter().chain([("average", &student.average)]) {
            tensor.shallow_clone().copy_(&take(name)?);
        }
        self.teacher.target.copy_from_flat(&take("target")?);
        self.online.copy_from_flat(&student.parameters);
        let _ = student.adam.steps.fill_(updates as f64);
        self.replay.restore(&mut tensors, steps)
    }

    /// Waits for the updates in flight, and checks what they left.
    fn settled_student(&mut self) -> Result<MutexGuard<'_, Student>> {
        self.collect(true)?;
        let student = lock(&self.student);
        let sound =
            is_finite(&self.totals) && saved_state(&student).iter().all(|(_, tensor)| is_finite(tensor));
        ensure!(sound, DIVERGED);
        Ok(student)
    }
}

fn saved_state(student: &Student) -> [(&'static str, &Tensor); 3] {
    [
        ("online", &student.parameters),
        ("adam.first_moment", &student.adam.first_moment),
        ("adam.second_moment", &student.adam.second_moment),
    ]
}

fn lock(student: &Mutex<Student>) -> MutexGuard<'_, Student> {
    student.lock().expect("the update thread panicked")
}
