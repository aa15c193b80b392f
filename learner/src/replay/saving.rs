//! The replay's part of a checkpoint. Steps that still wait for their returns are left undrawable:
//! their streams do not survive a restart.

use anyhow::{Result, ensure};
use snakepit_common::archive::Tensors;
use snakepit_common::game::Field;
use tch::{Device, Kind, Tensor};

use super::Replay;
use super::ledger::NO_SUCCESSOR;

impl Replay {
    pub fn save(&mut self, tensors: &mut Tensors) {
        self.flush();
        let filled = self.filled(self.ledger.ring.written);
        for (name, column) in self.columns() {
            tensors.insert_copy(name, &column.narrow(0, 0, filled));
        }
        tensors.insert_copy("replay.priorities", &self.sampler.priorities().narrow(0, 0, filled));
        tensors
            .insert("replay.successors", Tensor::from_slice(&self.ledger.ring.successors[..filled as usize]));
    }

    /// `written` is the number of steps that the saved replay had taken in.
    pub fn restore(&mut self, tensors: &mut Tensors, written: u64) -> Result<()> {
        let filled = self.filled(written);
        for (name, column) in self.columns() {
            column.narrow(0, 0, filled).copy_(&tensors.take(
                name,
                column.kind(),
                &[filled, column.size()[1]],
            )?);
        }
        let priorities = tensors.take("replay.priorities", Kind::Float, &[filled])?;
        let successors = tensors.take("replay.successors", Kind::Int, &[filled])?;
        self.check_indices(&successors, &priorities)?;

        let device = self.frames.device();
        self.sampler.set(&Tensor::arange(filled, (Kind::Int64, device)), &priorities.to(device));
        let ring = &mut self.ledger.ring;
        ring.written = written;
        successors.copy_data(&mut ring.successors, filled as usize);
        for (transition, priority) in ring.transitions.iter_mut().zip(Vec::<f32>::try_from(&priorities)?) {
            transition.priority = priority;
            ring.drawable += usize::from(priority > 0.0);
        }
        Ok(())
    }

    /// An index out of range would abort a GPU's kernel, long after the file was read.
    fn check_indices(&self, successors: &Tensor, priorities: &Tensor) -> Result<()> {
        let (capacity, area) = (self.settings.replay.capacity as f64, self.settings.game.grid().area());
        let field = |field| self.frames.select(1, (area + field as usize) as i64);
        let ranges = [
            (&self.frames.narrow(1, 0, area as i64), 0.0..area as f64),
            (&field(Field::Head), 0.0..area as f64),
            (&field(Field::Apple), 0.0..area as f64),
            (&field(Field::Heading), 0.0..4.0),
            (&self.actions, 0.0..self.settings.game.actions.count() as f64),
            (&self.stacks, 0.0..capacity),
            (&self.next, 0.0..capacity),
            (successors, f64::from(NO_SUCCESSOR)..capacity),
            (priorities, 0.0..f64::MAX),
        ];
        for (values, range) in ranges.into_iter().filter(|(values, _)| values.numel() > 0) {
            let within = |bound: Tensor| range.contains(&bound.to(Device::Cpu).double_value(&[]));
            ensure!(within(values.min()) && within(values.max()), "the replay holds a value out of range");
        }
        Ok(())
    }

    fn filled(&self, written: u64) -> i64 {
        written.min(self.settings.replay.capacity as u64) as i64
    }

    fn columns(&self) -> [(&'static str, &Tensor); 5] {
        [
            ("replay.frames", &self.frames),
            ("replay.stacks", &self.stacks),
            ("replay.actions", &self.actions),
            ("replay.next", &self.next),
            ("replay.returns", &self.returns),
        ]
    }
}
