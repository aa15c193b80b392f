//! A view is the network's first stage: tensor operations that turn stacked frames into what the
//! network sees, on whichever device it runs. Pictures never cross the wire or sit in the replay.

mod head_centred;
mod mirror;
mod picture;

use head_centred::{HeadCentred, Window};
pub use mirror::Mirror;
use picture::{Picture, SIDE, Style};
use tch::{Device, Kind, Tensor};

use crate::game::{Field, Grid};
use crate::settings::{Design, ViewKind};

pub enum View {
    HeadCentred(HeadCentred),
    Picture(Picture),
}

impl View {
    pub fn new(design: &Design, device: Device) -> Self {
        let grid = design.game.grid();
        match design.view.kind {
            ViewKind::HeadCentred => Self::HeadCentred(HeadCentred::new(Window::Whole, grid, device)),
            ViewKind::Wrapped => Self::HeadCentred(HeadCentred::new(Window::Wrapped, grid, device)),
            ViewKind::Grey => Self::Picture(Picture::new(Style::Grey { zero: 128.0 }, grid, device)),
            ViewKind::CentredGrey => Self::Picture(Picture::new(Style::Grey { zero: 255.0 }, grid, device)),
            ViewKind::Binary => Self::Picture(Picture::new(Style::Binary, grid, device)),
        }
    }

    /// How many numbers the network sees for one state.
    pub fn size(design: &Design) -> i64 {
        let each_frame = match design.view.kind {
            ViewKind::HeadCentred => Window::Whole.size(design.game.grid()),
            ViewKind::Wrapped => Window::Wrapped.size(design.game.grid()),
            ViewKind::Grey | ViewKind::CentredGrey | ViewKind::Binary => SIDE * SIDE,
        };
        each_frame * design.view.stack as i64
    }

    /// `frames` is `[batch, stack, frame]` of int16, oldest first.
    pub fn see(&self, frames: &Tensor, kind: Kind) -> Tensor {
        match self {
            Self::HeadCentred(view) => view.see(frames, kind),
            Self::Picture(view) => view.see(frames, kind),
        }
    }

    /// What the network sees of one state's newest frame, for people: `[height, width]` from 0 to 1.
    pub fn preview(&self, frames: &Tensor) -> Tensor {
        let seen = self.see(frames, Kind::Float).get(0);
        match self {
            Self::HeadCentred(view) => view.preview(&seen.get(-1)),
            Self::Picture(view) => view.preview(&seen.select(2, -1)),
        }
    }
}

/// One field of every frame, as indices.
fn field(frames: &Tensor, grid: Grid, field: Field) -> Tensor {
    frames.select(-1, (grid.area() + field as usize) as i64).to_kind(Kind::Int64)
}

fn table(indices: impl IntoIterator<Item = usize>, device: Device) -> Tensor {
    Tensor::from_slice(&indices.into_iter().map(|index| index as i64).collect::<Vec<_>>()).to(device)
}
