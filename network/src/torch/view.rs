//! The views' encoders as tensor operations, on the tables of `snakepit_game::view`. Frames go to
//! the device, as they are far smaller than inputs. Nothing here may copy from the host or read a
//! value back, or a CUDA graph could not record it.

use snakepit_common::settings::Design;
use snakepit_game::view::picture::{SIDE, Style};
use snakepit_game::view::whole::Field;
use snakepit_game::view::{Encoder, local, window};
use snakepit_game::{Cell, Direction, Grid};
use tch::{Device, Kind, Tensor};

use super::cast::Cast;

pub struct View {
    grid: Grid,
    stack: i64,
    kind: Kind,
    tables: Tables,
}

enum Tables {
    /// `[code up to 7, plane]`, with 0 in the plane of moves left.
    Local {
        planes: Tensor,
    },
    Window {
        cells: Tensor,
        planes: Tensor,
    },
    Picture {
        style: Style,
        resize: [Tensor; 2],
    },
}

impl View {
    pub fn new(design: &Design, device: Device, kind: Kind) -> Self {
        let (grid, table) = (design.game.grid(), |numbers: &[f32], columns: i64| {
            Tensor::from_slice(numbers).view([-1, columns]).to(device)
        });
        let tables = match Encoder::new(design.view.kind, grid) {
            Encoder::Local => {
                let body = Direction::ALL
                    .map(|direction| direction.offset())
                    .map(|Cell(dx, dy)| [1.0, 0.0, dx.into(), dy.into()]);
                let wall = [1.0, 0.0, 0.0, 0.0];
                Tables::Local {
                    planes: table([[[0.0; 4], wall, wall, wall], body].as_flattened().as_flattened(), 4),
                }
            }
            Encoder::Window(window) => Tables::Window {
                cells: Tensor::from_slice(&window.cells).view([-1, window.places as i64]).to(device),
                planes: table(window.planes.as_flattened(), window::PLANES as i64).cast(kind),
            },
            Encoder::Picture(picture) => Tables::Picture {
                style: picture.style,
                resize: picture.resize.map(|matrix| table(&matrix, (matrix.len() / SIDE) as i64)),
            },
        };
        Self { grid, stack: design.view.stack as i64, kind, tables }
    }

    /// With each table passed through `place`.
    pub fn placed(&self, place: &impl Fn(&Tensor) -> Tensor) -> Self {
        let tables = match &self.tables {
            Tables::Local { planes } => Tables::Local { planes: place(planes) },
            Tables::Window { cells, planes } => Tables::Window { cells: place(cells), planes: place(planes) },
            Tables::Picture { style, resize } => {
                Tables::Picture { style: *style, resize: resize.each_ref().map(place) }
            }
        };
        Self { tables, ..*self }
    }

    /// `states` is `[batch, stack, frame]` of int16.
    pub fn inputs(&self, states: &Tensor) -> Tensor {
        match &self.tables {
            Tables::Local { planes } => self.local(states, planes),
            Tables::Window { cells, planes } => self.window(states, cells, planes),
            Tables::Picture { style, resize } => self.picture(states, *style, resize),
        }
    }

    /// `[batch, lookup row]`, 1 where a state picks that row. A product with this is faster than
    /// looking rows up, whose gradient has every state add to the same few places.
    pub fn picked_rows(&self, states: &Tensor) -> Tensor {
        let rows = states.narrow(2, local::CELLS as i64, local::LOOKUPS as i64).cast(Kind::Int64);
        let zeros = rows.narrow(2, 0, 1).zeros_like().cast(self.kind).repeat([1, 1, local::ROWS as i64]);
        zeros.scatter_value(2, &rows, 1.0).flatten(1, 2)
    }

    /// `[batch, stack, plane, place]`
    fn local(&self, states: &Tensor, planes: &Tensor) -> Tensor {
        let codes = states.narrow(2, 0, local::CELLS as i64).cast(Kind::Int64);
        // A batch's unused rows are zeros, which must not divide.
        let area = states.narrow(2, local::AREA as i64, 1).cast(Kind::Float).clamp_min(1.0);
        let moves_left = codes.floor_divide_scalar(4);
        let kinds = codes.remainder(4) + moves_left.clamp(0, 1) * 4;
        let [blocked, dx, dy] = [0, 2, 3].map(|plane| planes.select(1, plane).take(&kinds));
        Tensor::stack(&[blocked, moves_left * 2 / area, dx, dy], 2).cast(self.kind)
    }

    /// `[batch, stack x place x plane]`
    fn window(&self, states: &Tensor, cells: &Tensor, planes: &Tensor) -> Tensor {
        let (area, frames) = (self.grid.area() as i64, states.flatten(0, 1));
        let get = |name| field(&frames, self.grid, name);
        let codes = frames.narrow(1, 0, area).pad([0, 1], "constant", (area + 2) as f64);
        let codes = codes.scatter_value(1, &get(Field::Apple).unsqueeze(1), area + 1);
        let shown = cells.index_select(0, &(get(Field::Head) * 4 + get(Field::Heading))).cast(Kind::Int64);
        let seen = codes.cast(Kind::Int).gather(1, &shown, false).view([-1]);
        planes.index_select(0, &seen).view([-1, self.stack * cells.size()[1] * window::PLANES as i64])
    }

    /// `[batch, SIDE, SIDE, stack]`
    fn picture(&self, states: &Tensor, style: Style, resize: &[Tensor; 2]) -> Tensor {
        let (width, height) = (self.grid.width as i64, self.grid.height as i64);
        let [ground, snake, apple] = style.levels().map(f64::from);
        let occupied = states.narrow(2, 0, width * height).clamp_max(1).cast(Kind::Float);
        let apple_cell = field(states, self.grid, Field::Apple).unsqueeze(2);
        let cells = (occupied * (snake - ground) + ground).scatter_value(2, &apple_cell, apple);
        let axes = if style == Style::Binary { [0, 3, 1, 2] } else { [0, 2, 1, 3] };
        let rows = cells.view([-1, self.stack, height, width]).permute(axes);

        let narrowed = rows.matmul(&resize[0].tr()).round_().clamp_(0.0, 255.0).transpose(2, 3).flatten(2, 3);
        let mut levels = resize[1].unsqueeze(0).matmul(&narrowed).round_().clamp_(0.0, 255.0);
        match style {
            Style::Grey { zero } => levels.g_sub_scalar_(f64::from(zero)).g_mul_scalar_(1.0 / 127.0),
            Style::Binary => levels.gt_(1.0).g_mul_scalar_(255.0),
        }
        .cast(self.kind)
        .view([-1, SIDE as i64, SIDE as i64, self.stack])
    }
}

/// One field of every whole-board frame, as indices.
pub fn field(frames: &Tensor, grid: Grid, field: Field) -> Tensor {
    frames.select(-1, field.index(grid) as i64).cast(Kind::Int64)
}
