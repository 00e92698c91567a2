//! Draws the samples as two line charts, side by side.

use crate::Sample;

const PANEL: f64 = 380.0;
const LEFT: f64 = 30.0;
const WIDTH: f64 = 310.0;
const BASELINE: f64 = 200.0;
const HEIGHT: f64 = 145.0;

pub(crate) fn svg(samples: &[Sample]) -> String {
    let memory = panel(0.0, "Idle memory, MiB", samples, |sample| sample.idle_mib);
    let time = panel(PANEL, "One template to all, seconds", samples, |sample| sample.fan_out_seconds);
    let width = 2.0 * PANEL;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='245' font-family='sans-serif' font-size='11' \
         text-anchor='middle'>\n<rect width='100%' height='100%' fill='white'/>\n{memory}{time}</svg>\n"
    )
}

/// Both axes start at zero, and each point is labelled with its value.
fn panel(offset: f64, title: &str, samples: &[Sample], value: fn(&Sample) -> f64) -> String {
    let largest = |of: fn(&Sample) -> f64| samples.iter().map(of).fold(f64::MIN_POSITIVE, f64::max);
    let (widest, highest) = (largest(|sample| sample.members as f64), largest(value));
    let (left, middle) = (offset + LEFT, offset + LEFT + WIDTH / 2.0);
    let (mut line, mut marks) = (String::new(), String::new());
    for sample in samples {
        let (x, y) = (left + WIDTH * sample.members as f64 / widest, BASELINE - HEIGHT * value(sample) / highest);
        line += &format!("{x:.0},{y:.0} ");
        marks += &format!("<circle cx='{x:.0}' cy='{y:.0}' r='3' fill='#1f6feb'/>");
        marks += &format!("<text x='{x:.0}' y='{:.0}'>{}</text>", y - 9.0, value(sample));
        marks += &format!("<text x='{x:.0}' y='216'>{}</text>\n", sample.members);
    }
    format!(
        "<text x='{middle}' y='22' font-size='13' font-weight='bold'>{title}</text>\n\
         <text x='{middle}' y='235'>members</text>\n\
         <path d='M{left} {BASELINE} h{WIDTH}' stroke='gray'/>\n\
         <polyline points='{line}' fill='none' stroke='#1f6feb' stroke-width='2'/>\n{marks}"
    )
}
