//! Writes one of a model's games as a GIF.

use std::io::Write;

use anyhow::Result;
use indicatif::ProgressBar;
use snakepit_network::model::Model;

use crate::Selection;
use crate::canvas::{BOARD_PIXELS, Canvas, LINE_PIXELS, MARGIN, board_pixels, palette};

/// The palette's last entry, for pixels that are as they were in the frame before.
const UNCHANGED: u8 = 255;
/// Browsers slow down any animation that is faster.
const MAX_FRAMES_A_SECOND: u32 = 50;

pub struct Animation {
    /// In moves a second.
    pub speed: u32,
    pub shows_view: bool,
}

/// Returns a line about the game.
pub fn record(
    model: &Model,
    selection: Selection,
    Animation { speed, shows_view }: Animation,
    out: impl Write,
    bar: &ProgressBar,
) -> Result<String> {
    let mut showing = selection.open(model, bar)?;
    let [width, height] = board_pixels(model.about.design.game.grid());
    let across = BOARD_PIXELS.max(width + if shows_view { MARGIN + height } else { 0 });
    let mut canvas =
        Canvas::new(across + 2 * MARGIN, height + showing.values.len() * LINE_PIXELS + 3 * MARGIN);

    let mut colours = palette();
    colours.resize(usize::from(UNCHANGED) + 1, colours[0]);
    let mut gif = gif::Encoder::new(out, canvas.width as u16, canvas.height as u16, &colours.concat())?;
    gif.set_repeat(gif::Repeat::Infinite)?;
    let (moves_a_frame, mut shown) =
        (speed.div_ceil(MAX_FRAMES_A_SECOND), vec![UNCHANGED; canvas.pixels.len()]);
    loop {
        canvas.draw_board(showing.game().board());
        canvas.draw_choices(&showing, height + 2 * MARGIN);
        if shows_view {
            canvas.draw_view(&showing.preview(), width + 2 * MARGIN, height);
        }
        let delay = if showing.end().is_some() { 200 } else { 100 * moves_a_frame / speed } as u16;
        gif.write_frame(&gif::Frame { delay, ..changes(&canvas, &shown) })?;
        shown.clone_from(&canvas.pixels);
        if showing.end().is_some() {
            gif.into_inner()?.flush()?;
            return Ok(showing.summary());
        }
        (0..moves_a_frame).for_each(|_| showing.advance());
    }
}

fn changes(canvas: &Canvas, shown: &[u8]) -> gif::Frame<'static> {
    let pixels: Vec<u8> = canvas
        .pixels
        .iter()
        .zip(shown)
        .map(|(&new, &old)| if new == old { UNCHANGED } else { new })
        .collect();
    let frame =
        gif::Frame::from_indexed_pixels(canvas.width as u16, canvas.height as u16, pixels, Some(UNCHANGED));
    gif::Frame { dispose: gif::DisposalMethod::Keep, ..frame }
}
