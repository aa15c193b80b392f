//! Traces a model as TorchScript, view included.

use anyhow::Result;
use snakepit_game::view::ViewKind;
use snakepit_game::view::local::{self, FAR, FIRST_ROWS, Lookup, PLACES};
use snakepit_game::view::whole::{self, Field};
use snakepit_game::{Cell, Direction, Grid};
use tch::{CModule, Device, Kind, Tensor};

use super::cast::Cast;
use super::layers::Layers;
use super::view::field;
use crate::model::Model;

/// The module's `forward` maps whole-board frames, `[batch, stack, frame]` of int16, to Q-values,
/// `[batch, actions]`. For the `local` view each frame ends with one more number, the hunger.
pub fn export(model: &Model) -> Result<Vec<u8>> {
    let (design, grid) = (&model.about.design, model.about.design.game.grid());
    let layers = Layers::new(design, Device::Cpu, Kind::Float);
    let weights: Vec<Tensor> =
        layers.bind(&Tensor::from_slice(&model.parameters)).iter().map(Tensor::copy).collect();
    let cutter = (design.view.kind == ViewKind::Local).then(|| Cutter::new(grid));
    let frame = whole::frame_size(grid) + usize::from(cutter.is_some());
    let example = Tensor::zeros([1, design.view.stack as i64, frame as i64], (Kind::Int16, Device::Cpu));
    let mut forward = |inputs: &[Tensor]| {
        // A trace holds its tensors as constants, which `.to()` does not move. So each follows the input.
        let sample = inputs[0].narrow(2, 0, 0);
        let place = |tensor: &Tensor| tensor.type_as(&sample.cast(tensor.kind()));
        let (weights, local) = (
            weights.iter().map(place).collect::<Vec<_>>(),
            cutter.as_ref().map(|cutter| cutter.placed(&place).cut(&inputs[0])),
        );
        vec![layers.placed(&place).forward(&weights, local.as_ref().unwrap_or(&inputs[0]))]
    };
    let module = CModule::create_by_tracing("Snakepit", "forward", &[example], &mut forward)?;
    // libtorch reports a path that it cannot write with a stack trace, and ends the process on a
    // full disk, so it writes elsewhere.
    let scratch = tempfile::Builder::new().prefix("policy").suffix(".pt").tempfile()?;
    module.save(scratch.path())?;
    Ok(fs_err::read(scratch.path())?)
}

/// Cuts the `local` view's frames out of whole boards. A pose is 4 x cell + heading, and the area
/// stands for any cell off the board.
struct Cutter {
    grid: Grid,
    /// `[pose, place]`: the cell that shows there.
    shown: Tensor,
    /// `[direction, cell]`
    neighbours: Tensor,
    /// `[pose]`: the room ahead, and on the right.
    rooms: [Tensor; 2],
    /// The choices by length, by hunger, and by the number of free cells.
    choices: [Tensor; 3],
}

impl Cutter {
    fn new(grid: Grid) -> Self {
        let area = grid.area() as u32;
        let number = |cell: Cell| (if grid.contains(cell) { grid.number(cell) } else { grid.area() }) as i16;
        let poses = || grid.cells().flat_map(|cell| Direction::ALL.map(|heading| (cell, heading)));
        let shown = poses().flat_map(|(head, heading)| {
            PLACES.map(|[ahead, right]| number(head.seen_from(heading, ahead, right)))
        });
        let neighbours = Direction::ALL
            .into_iter()
            .flat_map(|direction| grid.cells().map(move |cell| number(cell.step(direction))));
        Self {
            grid,
            shown: table(shown).view([-1, local::CELLS as i64]),
            neighbours: table(neighbours).view([4, -1]),
            rooms: [0, 1].map(|turns| {
                table(poses().map(|(cell, heading)| grid.room(cell, heading.turned_right(turns))))
            }),
            choices: [
                table((0..=area).map(|length| local::length_choice(length, area))),
                table((0..=2 * area).map(|hunger| local::hunger_choice(hunger, area))),
                table((0..=area).map(local::free_choice)),
            ],
        }
    }

    fn placed(&self, place: &impl Fn(&Tensor) -> Tensor) -> Self {
        let [shown, neighbours] = [&self.shown, &self.neighbours].map(place);
        let (rooms, choices) = (self.rooms.each_ref().map(place), self.choices.each_ref().map(place));
        Self { grid: self.grid, shown, neighbours, rooms, choices }
    }

    /// The breadth is left out, as only mirroring reads it.
    fn cut(&self, boards: &Tensor) -> Tensor {
        let (area, get) = (self.grid.area() as i64, |name| field(boards, self.grid, name));
        let (cells, heading, length) =
            (boards.narrow(2, 0, area).cast(Kind::Int64), get(Field::Heading), get(Field::Length));
        let hunger = boards.select(2, whole::frame_size(self.grid) as i64).cast(Kind::Int64);

        // The body runs from each of its cells to the neighbour that it leaves one move later.
        let bordered = cells.pad([0, 1], "constant", 0.0);
        let leads = |direction: i64| {
            bordered.index_select(2, &self.neighbours.get(direction)).eq_tensor(&(&cells + 1)) * direction
        };
        let turns = (leads(1) + leads(2) + leads(3) - heading.unsqueeze(2)).remainder(4);
        let codes = ((&cells * 4 + turns) * cells.gt(0)).pad([0, 1], "constant", 1.0);
        let [head, apple, tail] =
            [get(Field::Head), get(Field::Apple), cells.eq(1).cast(Kind::Int64).argmax(2, false)]
                .map(|cell| cell * 4 + &heading);
        let window = codes.gather(2, &Tensor::embedding(&self.shown, &head, -1, false, false), false);

        let offset = |other: &Tensor, axis: usize| {
            (self.rooms[axis].take(&head) - self.rooms[axis].take(other))
                .clamp(-i64::from(FAR), i64::from(FAR))
                + i64::from(FAR)
        };
        let choices = [
            (
                Lookup::Parity,
                self.rooms[0].take(&head).remainder(2) * 2 + self.rooms[1].take(&head).remainder(2),
            ),
            (Lookup::AppleAhead, offset(&apple, 0)),
            (Lookup::AppleRight, offset(&apple, 1)),
            (Lookup::TailAhead, offset(&tail, 0)),
            (Lookup::TailRight, offset(&tail, 1)),
            (Lookup::Length, self.choices[0].take(&length)),
            (Lookup::Hunger, self.choices[1].take(&hunger.clamp(0, 2 * area))),
            (Lookup::Free, self.choices[2].take(&(-&length + area))),
        ];
        let rows = choices.map(|(lookup, choice)| choice + i64::from(FIRST_ROWS[lookup as usize]));
        Tensor::cat(&[window, Tensor::stack(&rows, 2)], 2).pad([0, 1], "constant", area as f64)
    }
}

fn table(numbers: impl Iterator<Item = i16>) -> Tensor {
    Tensor::from_slice(&numbers.map(i64::from).collect::<Vec<_>>())
}
