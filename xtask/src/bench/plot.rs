//! Draws the headline tables as SVG: a line for each case, and on it a dot for each row's speedup.

use super::{compare::ComparedTable, plan::KIB, report::digits};

const WIDTH: f64 = 820.0;
const LEFT: f64 = 170.0;
const RIGHT: f64 = WIDTH - 30.0;
const LINE_HEIGHT: f64 = 16.0;
const GRID: &str = "#e4e4e4";

/// The largest size of each class, in colours that differ for colour-blind readers too.
const CLASSES: [(usize, &str, &str); 3] = [
    (KIB - 1, "under 1 KiB", "#e69f00"),
    (64 * KIB, "1 to 64 KiB", "#56b4e9"),
    (usize::MAX, "over 64 KiB", "#004488"),
];

#[derive(Default)]
struct Drawing {
    elements: String,
    height: f64,
}

/// The document, unless no headline table has a figure.
pub(super) fn svg(tables: &[ComparedTable<'_>]) -> Option<String> {
    let mut drawing = Drawing::default();
    for table in tables {
        if let (Some(_), Some(mean)) = (table.table.headline, table.geometric_mean()) {
            drawing.panel(table, mean);
        }
    }
    let Drawing { elements, height } = drawing;
    (height > 0.0).then(|| {
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
             font-family='sans-serif' font-size='12'>\n\
             <rect width='100%' height='100%' fill='white'/>\n{elements}</svg>\n"
        )
    })
}

impl Drawing {
    fn panel(&mut self, table: &ComparedTable<'_>, mean: f64) {
        let mut cases = Vec::new();
        for (compared, _) in table.figures() {
            if !cases.contains(&&compared.row.name) {
                cases.push(&compared.row.name);
            }
        }
        let doublings = || table.figures().map(|(_, speedup)| speedup.log2());
        let least = doublings().fold(-1.0, f64::min).floor();
        let most = doublings().fold(1.0, f64::max).ceil();
        let x = |speedup: f64| LEFT + (RIGHT - LEFT) * (speedup.log2() - least) / (most - least);
        let (heading, top) = (self.height + 24.0, self.height + 36.0);
        let y = |line: usize| top + LINE_HEIGHT * (line as f64 + 0.5);
        let bottom = top + LINE_HEIGHT * cases.len() as f64;

        let title = format!("{}: geometric mean {}x", table.table.title, digits(mean));
        self.text((LEFT, heading), "font-weight='bold' font-size='14'", &title);
        for (place, (_, label, colour)) in CLASSES.into_iter().enumerate() {
            let left = RIGHT - 280.0 + 100.0 * place as f64;
            self.dot((left, heading - 4.0), colour);
            self.text((left + 8.0, heading), "", label);
        }
        for (line, name) in cases.iter().enumerate() {
            self.line((LEFT, y(line)), (RIGHT, y(line)), GRID);
            self.text((LEFT - 10.0, y(line) + 4.0), "text-anchor='end'", name);
        }
        for doublings in least as i32..=most as i32 {
            let speedup = 2_f64.powi(doublings);
            let colour = if doublings == 0 { "black" } else { GRID };
            self.line((x(speedup), top), (x(speedup), bottom), colour);
            let label = if doublings < 0 {
                format!("1/{}", 1.0 / speedup)
            } else {
                format!("{speedup}x")
            };
            self.text((x(speedup), bottom + 14.0), "text-anchor='middle'", &label);
        }
        let middle = ((LEFT + RIGHT) / 2.0, bottom + 32.0);
        self.text(middle, "text-anchor='middle'", "speedup over the best peer");

        for (compared, speedup) in table.figures() {
            let bytes = compared.row.size.number().unwrap_or(0);
            let line = cases
                .iter()
                .take_while(|name| ***name != compared.row.name)
                .count();
            let class = CLASSES.iter().take_while(|class| bytes > class.0).count();
            self.dot((x(speedup), y(line)), CLASSES[class].2);
        }
        self.height = bottom + 48.0;
    }

    fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) {
        self.elements += &format!("<path d='M{x1:.1} {y1}L{x2:.1} {y2}' stroke='{colour}'/>\n");
    }

    fn dot(&mut self, (x, y): (f64, f64), colour: &str) {
        self.elements +=
            &format!("<circle cx='{x:.1}' cy='{y}' r='4' fill='{colour}' opacity='.85'/>\n");
    }

    /// `text` is one of our own names, so it has no markup to escape.
    fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.elements += &format!("<text x='{x:.1}' y='{y}' {attributes}>{text}</text>\n");
    }
}
