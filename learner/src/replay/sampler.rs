//! Draws slots in proportion to their priorities, without leaving the device.
//!
//! A draw picks a block by the blocks' sums, then a slot within it. Those two levels cost a few
//! tensor operations, where a sum tree would cost a few for each of its twenty levels.

use tch::{Device, Kind, Tensor};

const BLOCK: i64 = 32;

pub struct Sampler {
    /// Padded with zeros to whole blocks.
    priorities: Tensor,
    block_sums: Tensor,
}

impl Sampler {
    pub fn new(capacity: usize, device: Device) -> Self {
        let blocks = capacity.div_ceil(BLOCK as usize) as i64;
        Self {
            priorities: Tensor::zeros([blocks * BLOCK], (Kind::Float, device)),
            block_sums: Tensor::zeros([blocks], (Kind::Float, device)),
        }
    }

    pub fn priorities(&self) -> &Tensor {
        &self.priorities
    }

    pub fn set(&mut self, slots: &Tensor, priorities: &Tensor) {
        let _ = self.priorities.index_copy_(0, slots, priorities);
        let sums = |rows: Tensor| rows.sum_dim_intlist([1].as_slice(), false, Kind::Float);
        // Picking blocks out costs several times what adding them up does.
        if 8 * slots.numel() >= self.block_sums.numel() {
            return self.block_sums.copy_(&sums(self.priorities.view([-1, BLOCK])));
        }
        let blocks = slots.floor_divide_scalar(BLOCK);
        let _ = self.block_sums.index_copy_(0, &blocks, &sums(self.rows(&blocks)));
    }

    /// With replacement. A slot of priority 0 is never drawn, unless all are.
    pub fn draw(&self, count: i64) -> Tensor {
        let blocks = draw_from_rows(&self.block_sums.unsqueeze(0), count).view([-1]);
        draw_from_rows(&self.rows(&blocks), 1).view([-1]) + blocks * BLOCK
    }

    fn rows(&self, blocks: &Tensor) -> Tensor {
        self.priorities.view([-1, BLOCK]).index_select(0, blocks)
    }
}

/// Maps weights `[rows, choices]` to draws `[rows, count]`.
fn draw_from_rows(weights: &Tensor, count: i64) -> Tensor {
    let (rows, choices) = (weights.size()[0], weights.size()[1]);
    let running = weights.cumsum(1, Kind::Double);
    // Just short of 1, so that rounding cannot carry a draw past the last choice with any weight.
    let shares = Tensor::empty([rows, count], (Kind::Double, weights.device())).uniform_(0.0, 1.0 - 1e-12);
    let points = shares * running.narrow(1, choices - 1, 1);
    points.searchsorted(&running, false, true, "right", None::<Tensor>).clamp_max_(choices - 1)
}
