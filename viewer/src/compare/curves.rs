//! Draws each group's evaluations as a learning curve, with a band for the interval across its runs.

use anyhow::{Result, ensure};
use plotters::prelude::*;
use snakepit_proto::metrics::Row;

use super::groups::Group;
use super::statistics::Estimate;
use super::{Axis, Comparison, Measure, Run};
use crate::words::count;

const POINTS: usize = 120;
const WIDTH: u32 = 820;
const CHART_HEIGHT: u32 = 420;
const LEGEND_LINE: u32 = 20;
const FONT: (&str, u32) = ("sans-serif", 16);
/// Told apart with any kind of colour blindness (Okabe and Ito, 2008), and then some more.
const COLOURS: [u32; 10] =
    [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x999999, 0x882255, 0x999933];

impl Comparison {
    pub fn to_svg(&self, axis: Axis) -> Result<String> {
        let curves: Vec<_> = self.groups.iter().map(|group| curve(group, axis, self.measure)).collect();
        let right = curves.iter().flatten().map(|point| point.0).fold(0.0, f64::max);
        ensure!(right > 0.0, "there is no curve to draw, as no run has been evaluated yet");
        let most = self.groups.iter().map(|group| self.measure.most(group)).fold(0.0, f64::max);
        let reached = curves.iter().flatten().map(|(_, at)| at.interval.map_or(at.mean, |[_, high]| high));
        let top = reached.fold(most / 20.0, f64::max) * 1.03;

        let mut svg = String::new();
        let size = (WIDTH, CHART_HEIGHT + LEGEND_LINE * (curves.len() as u32 + 1));
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (above, legend) = page.split_vertically(CHART_HEIGHT);
        let mut chart = ChartBuilder::on(&above)
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(60)
            .build_cartesian_2d(0.0..right * 1.02, 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(FONT)
            .x_desc(if axis == Axis::Steps { "steps" } else { "seconds of training" })
            .y_desc(format!("{} in greedy evaluation", self.measure.name()))
            .x_label_formatter(&|&x| if x < 1e4 { (x as f32).to_string() } else { count(x) })
            .y_label_formatter(&|&y| self.measure.show(y, 0))
            .draw()?;
        for (i, (group, curve)) in self.groups.iter().zip(&curves).enumerate() {
            let [_, r, g, b] = COLOURS[i % COLOURS.len()].to_be_bytes();
            let (colour, y) = (RGBColor(r, g, b), (LEGEND_LINE * i as u32) as i32);
            let edge = |side: usize| curve.iter().filter_map(move |(x, at)| Some((*x, at.interval?[side])));
            chart.draw_series([Polygon::new(
                edge(0).chain(edge(1).rev()).collect::<Vec<_>>(),
                colour.mix(0.13),
            )])?;
            let means = curve.iter().map(|(x, at)| (*x, at.mean));
            chart.draw_series(LineSeries::new(means, colour.stroke_width(2)))?;
            legend.draw(&Rectangle::new([(76, y + 5), (100, y + 9)], colour.filled()))?;
            legend.draw(&Text::new(group.label.as_str(), (108, y), FONT))?;
        }
        page.present()?;
        drop(chart);
        drop((page, above, legend));
        Ok(svg)
    }
}

/// Runs are evaluated at points of their own, so each is read off at the same ones, as far as all go.
fn curve(group: &Group, axis: Axis, measure: Measure) -> Vec<(f64, Estimate)> {
    let point = |row: &Row| {
        let y = if measure == Measure::Score { row.eval_mean_score } else { row.eval_win_rate };
        Some((if axis == Axis::Steps { row.steps as f64 } else { row.seconds }, y?))
    };
    let line = |run: &Run| run.rows.iter().filter_map(point).collect::<Vec<_>>();
    let lines: Vec<_> = group.runs.iter().map(line).filter(|line| !line.is_empty()).collect();
    let start = lines.iter().map(|line| line[0].0).fold(0.0, f64::max);
    let end = lines.iter().map(|line| line[line.len() - 1].0).fold(f64::INFINITY, f64::min);
    let places = (0..=POINTS).map(|i| start.min(end) + (end - start).max(0.0) * i as f64 / POINTS as f64);
    let estimate =
        |x| Estimate::new(lines.iter().map(|line| interpolate(line, x)).collect(), measure.most(group));
    places.filter_map(|x| Some((x, estimate(x)?))).collect()
}

fn interpolate(line: &[(f64, f64)], x: f64) -> f64 {
    let after = line.partition_point(|point| point.0 < x);
    let [(x0, y0), (x1, y1)] = [after.saturating_sub(1), after.min(line.len() - 1)].map(|i| line[i]);
    if x1 > x0 { y0 + (y1 - y0) * (x - x0) / (x1 - x0) } else { y1 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_is_read_between_its_points_and_held_beyond_them() {
        let line = [(1.0, 10.0), (3.0, 30.0), (4.0, 0.0)];
        assert_eq!(
            [0.0, 1.0, 2.5, 3.5, 9.0].map(|x| super::interpolate(&line, x)),
            [10.0, 10.0, 25.0, 15.0, 0.0]
        );
    }
}
