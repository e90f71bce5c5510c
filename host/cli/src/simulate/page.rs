//! A scaling table as a page with plots, which needs no other file and has no script.

use super::scaling::{HEADINGS, Point, Scaling, Seconds};
use crate::html;

const STYLE: &str = "body { font: 16px system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem; overflow-wrap: anywhere }
svg { width: 22rem; max-width: 100%; font-size: 12px }
td, th { text-align: right; padding: .2rem .8rem; font-variant-numeric: tabular-nums }
";
const LEFT: f64 = 70.0;
const RIGHT: f64 = 330.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = 250.0;
/// Colours that differ for colour-blind readers too.
const BLUE: &str = "#004488";
const ORANGE: &str = "#b45f00";
const GREY: &str = "#767676";

struct Curve {
    name: &'static str,
    colour: &'static str,
    values: Vec<f64>,
}

pub(super) fn write(scaling: &Scaling) -> String {
    let curve = |name, colour, value: &dyn Fn(&Point) -> f64| Curve {
        name,
        colour,
        values: scaling.points.iter().map(value).collect(),
    };
    let ideal_time = |point: &Point| point.times.simulated_seconds * scaling.efficiency(point);
    let speedups = [
        curve("speed-up", BLUE, &|point| scaling.speedup(point)),
        curve("ideal", GREY, &|point| point.ranks.into()),
    ];
    let times = [
        curve("time", BLUE, &|point| point.times.simulated_seconds),
        curve("ideal", GREY, &ideal_time),
    ];
    let shares = [
        curve("efficiency", BLUE, &|point| scaling.efficiency(point)),
        curve("waiting", ORANGE, &|point| point.times.waiting_share()),
    ];
    let mut body = String::new();
    if !scaling.points.is_empty() {
        body += &plot(scaling, &speedups, true, |value| value.to_string());
        body += &plot(scaling, &times, true, |value| Seconds(value).to_string());
        body += &plot(scaling, &shares, false, |value| {
            format!("{:.0}%", 100.0 * value)
        });
    }
    body += &format!("<table>\n<tr><th>{}\n", HEADINGS.join("<th>"));
    for point in &scaling.points {
        body += &format!("<tr><td>{}\n", scaling.cells(point).join("<td>"));
    }
    body += "</table>\n<p>Times are simulated. Waiting is the share of them that a rank spends in MPI, or has ended.";
    html::page(
        "wasmpi simulate",
        STYLE,
        format!("{} of {}", scaling.kind(), scaling.title),
        &body,
    )
}

/// The ranks are on a logarithmic axis, where an ideal speed-up or time is a straight line.
fn plot(
    scaling: &Scaling,
    curves: &[Curve],
    is_logarithmic: bool,
    label: fn(f64) -> String,
) -> String {
    let scale = |value: f64| {
        if is_logarithmic {
            value.log2()
        } else {
            4.0 * value
        }
    };
    let values = || {
        curves
            .iter()
            .flat_map(|curve| &curve.values)
            .map(|&value| scale(value))
    };
    let (low, high) = match is_logarithmic {
        true => (
            values().fold(f64::MAX, f64::min).floor(),
            values().fold(f64::MIN, f64::max).ceil(),
        ),
        false => (0.0, values().fold(4.0, f64::max).ceil()),
    };
    let y = |scaled: f64| BOTTOM - (BOTTOM - TOP) * (scaled - low) / (high - low).max(1.0);
    let doublings = Vec::from_iter(
        scaling
            .points
            .iter()
            .map(|point| f64::from(point.ranks).log2()),
    );
    let span = (doublings[doublings.len() - 1] - doublings[0]).max(0.1);
    let xs = Vec::from_iter(
        doublings
            .iter()
            .map(|at| LEFT + (RIGHT - LEFT) * (at - doublings[0]) / span),
    );

    let name = curves[0].name;
    let mut svg =
        format!("<svg viewBox='0 0 350 295' role='img' aria-label='{name} by number of ranks'>\n");
    for line in (low as i32..=high as i32).step_by(((high - low) / 8.0).ceil().max(1.0) as usize) {
        let (line, y) = (f64::from(line), y(line.into()));
        let text = label(if is_logarithmic {
            line.exp2()
        } else {
            line / 4.0
        });
        svg += &format!("<path d='M{LEFT} {y:.1}H{RIGHT}' stroke='#ddd'/>");
        svg += &format!(
            "<text x='{}' y='{:.1}' text-anchor='end'>{text}</text>\n",
            LEFT - 8.0,
            y + 4.0
        );
    }
    let mut free_from = 0.0;
    for (point, &x) in scaling.points.iter().zip(&xs) {
        if x >= free_from {
            svg += &format!(
                "<text x='{x:.1}' y='{}' text-anchor='middle'>{}</text>\n",
                BOTTOM + 18.0,
                point.ranks
            );
            free_from = x + 30.0;
        }
    }
    svg += &format!(
        "<text x='{}' y='{}' text-anchor='middle'>ranks</text>\n",
        LEFT.midpoint(RIGHT),
        BOTTOM + 38.0
    );
    for (
        place,
        Curve {
            name,
            colour,
            values,
        },
    ) in curves.iter().enumerate().rev()
    {
        let points = Vec::from_iter(
            xs.iter()
                .zip(values)
                .map(|(x, &value)| (x, y(scale(value)))),
        );
        let path: String = points
            .iter()
            .map(|(x, y)| format!("{x:.1},{y:.1} "))
            .collect();
        let dashes = if *colour == GREY { "5 4" } else { "none" };
        svg += &format!(
            "<polyline points='{path}' fill='none' stroke='{colour}' stroke-width='2' stroke-dasharray='{dashes}'/>\n"
        );
        for (x, y) in points.iter().filter(|_| *colour != GREY) {
            svg += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='{colour}'/>");
        }
        let x = LEFT + 90.0 * place as f64;
        svg += &format!(
            "<text x='{x}' y='30' fill='{colour}' font-weight='bold' font-size='14'>{name}</text>\n"
        );
    }
    svg + "</svg>\n"
}
