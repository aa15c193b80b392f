//! What a network sees of a board, in two stages.
//!
//! A *frame* is the little that a view needs of one board, as small integers, and a *state* is a
//! stack of the latest frames, oldest first. The replay keeps frames. An [`Encoder`] turns a state
//! into the network's inputs just before they are used, so pictures are never sent or stored.

pub mod local;
mod observation;
pub mod picture;
mod preview;
pub mod whole;
pub mod window;

pub use observation::Observer;
use picture::{Picture, Style};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use window::{Reach, Window};

use crate::{Board, Grid};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct View {
    /// What the network sees: the 7x7 cells around the head; the whole board in a window that turns
    /// with the head; the same wrapped around at a third of the size; or an 84x84 picture: grey, the
    /// same with its ground at 0, or binary.
    pub kind: ViewKind,
    /// How many frames it sees, oldest first. A new game repeats its first frame.
    #[schemars(range(min = 1, max = 16))]
    pub stack: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ViewKind {
    Local,
    HeadCentred,
    Wrapped,
    Grey,
    CentredGrey,
    Binary,
}

/// How many numbers a view has at each stage.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub frame: usize,
    pub state: usize,
    pub inputs: usize,
    /// Besides its inputs, a state picks this many learned rows, which add to the first layer...
    pub lookups: usize,
    /// ...from a table of this many.
    pub lookup_rows: usize,
}

impl View {
    pub fn sizes(self, grid: Grid) -> Sizes {
        let board = whole::frame_size(grid);
        let [frame, inputs, lookups, lookup_rows] = match self.kind {
            ViewKind::Local => [local::FRAME, local::INPUTS, local::LOOKUPS, local::ROWS],
            ViewKind::HeadCentred => [board, Reach::Whole.inputs(grid), 0, 0],
            ViewKind::Wrapped => [board, Reach::Wrapped.inputs(grid), 0, 0],
            ViewKind::Grey | ViewKind::CentredGrey | ViewKind::Binary => [board, picture::PIXELS, 0, 0],
        };
        let [state, inputs, lookups, lookup_rows] =
            [frame, inputs, lookups, lookup_rows].map(|each| each * self.stack);
        Sizes { frame, state, inputs, lookups, lookup_rows }
    }

    /// Makes `board` the newest frame of `state`, or every frame if it starts a game.
    #[inline]
    pub fn observe(self, board: &Board, starts_game: bool, state: &mut [i16]) {
        if self.stack == 1 {
            return self.kind.capture(board, state);
        }
        let frame = state.len() / self.stack;
        state.copy_within(frame.., 0);
        let (older, newest) = state.split_at_mut(frame * (self.stack - 1));
        self.kind.capture(board, newest);
        if starts_game {
            older.chunks_mut(frame).for_each(|older| older.copy_from_slice(newest));
        }
    }
}

impl ViewKind {
    pub fn is_picture(self) -> bool {
        matches!(self, Self::Grey | Self::CentredGrey | Self::Binary)
    }

    #[inline]
    pub fn capture(self, board: &Board, frame: &mut [i16]) {
        if self == Self::Local { local::capture(board, frame) } else { whole::capture(board, frame) }
    }

    /// Swaps left and right.
    pub fn mirror(self, grid: Grid, frame: &mut [i16]) {
        if self == Self::Local { local::mirror(frame) } else { whole::mirror(grid, frame) }
    }

    /// Whether an [`Encoder`] can take a frame that came from a file.
    pub fn is_in_range(self, grid: Grid, frame: &[i16]) -> bool {
        if self == Self::Local { local::is_in_range(frame) } else { whole::is_in_range(grid, frame) }
    }
}

/// Turns states into a network's inputs.
pub enum Encoder {
    Local,
    Window(Window),
    Picture(Picture),
}

impl Encoder {
    pub fn new(kind: ViewKind, grid: Grid) -> Self {
        match kind {
            ViewKind::Local => Self::Local,
            ViewKind::HeadCentred => Self::Window(Window::new(Reach::Whole, grid)),
            ViewKind::Wrapped => Self::Window(Window::new(Reach::Wrapped, grid)),
            ViewKind::Grey => Self::Picture(Picture::new(Style::Grey { zero: 128.0 }, grid)),
            ViewKind::CentredGrey => Self::Picture(Picture::new(Style::Grey { zero: 255.0 }, grid)),
            ViewKind::Binary => Self::Picture(Picture::new(Style::Binary, grid)),
        }
    }

    /// Fills `inputs` and `lookups` for each of `states`.
    pub fn encode(&self, sizes: Sizes, states: &[i16], inputs: &mut [f32], lookups: &mut [u16]) {
        match self {
            Self::Local => local::encode(sizes.state / sizes.frame, states, inputs, lookups),
            Self::Window(window) => window.encode(states, inputs),
            Self::Picture(picture) => {
                let pairs = states.chunks(sizes.state).zip(inputs.chunks_mut(sizes.inputs));
                pairs.for_each(|(state, inputs)| picture.encode(state, inputs));
            }
        }
    }

    /// What the network sees of one frame, for people: a square of levels from 0 to 1, row by row.
    pub fn preview(&self, frame: &[i16]) -> Vec<f32> {
        match self {
            Self::Local => local::preview(frame),
            Self::Window(window) => window.preview(frame),
            Self::Picture(picture) => picture.preview(frame),
        }
    }
}
