//! One self-contained HTML page, with its tables, charts and pictures. It has no scripts, and loads nothing.

use base64::Engine;
use polycone_vision::Image;

const STYLE: &str = "body{font:15px/1.45 system-ui,sans-serif;color:#1c2330;max-width:64em;margin:2em auto;padding:0 1em}\
h1,h2,h3,figcaption{overflow-wrap:anywhere}h2{margin-top:1.6em;border-bottom:1px solid #ccd}\
table{border-collapse:collapse;display:block;overflow-x:auto}td,th{padding:.2em .6em;text-align:right;max-width:24em;overflow-wrap:break-word}\
td:first-child,th:first-child{text-align:left}th{border-bottom:1px solid #ccd}\
figure{display:inline-block;vertical-align:top;margin:0 .6em .8em 0}figure.small{width:128px}figcaption{font-size:12px}\
svg{max-width:100%}svg text{font-size:12px;fill:#1c2330}";
/// Told apart by those who confuse red and green too.
const COLOURS: [&str; 2] = ["#0072b2", "#d55e00"];

/// Text as it must be written to stay text, in an element or an attribute.
pub fn escaped(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", letter as u32),
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => letter.escape_unicode().to_string(),
        _ if letter.is_control() => letter.escape_default().to_string(),
        _ => letter.into(),
    };
    text.chars().map(letter).collect()
}

pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("–".into(), |share| format!("{:.1}%", 100.0 * share))
}

/// Lines over two axes.
pub struct Chart<'a> {
    pub axes: [&'a str; 2],
    pub ranges: [[f64; 2]; 2],
    pub lines: Vec<(&'a str, Vec<[f64; 2]>)>,
    /// Whether to mark 0 on the first axis as the threshold.
    pub threshold: bool,
}

/// Every method escapes the text that it is given.
pub struct Page(String);

impl Page {
    pub fn new(title: &str) -> Self {
        let (title, policy) = (escaped(title), "default-src 'none'; img-src data:; style-src 'unsafe-inline'");
        Self(format!(
            "<!doctype html><html lang=en><meta charset=utf-8><meta http-equiv=Content-Security-Policy content=\"{policy}\">\
            <meta name=viewport content=\"width=device-width\"><link rel=icon href=\"data:,\"><title>{title}</title><style>{STYLE}</style><h1>{title}</h1>\n"
        ))
    }

    pub fn text(&mut self, tag: &'static str, text: &str) {
        self.0 += &format!("<{tag}>{}</{tag}>\n", escaped(text));
    }

    /// `shade` gives a cell's depth of colour by its row and column: positive for good, negative for bad.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
        shade: impl Fn(usize, usize) -> f64,
    ) {
        self.0 += "<table><tr>";
        header.iter().for_each(|cell| self.text("th", cell));
        for (y, row) in rows.into_iter().enumerate() {
            self.0 += "<tr>";
            for (x, cell) in row.iter().enumerate() {
                let (colour, depth) =
                    (COLOURS[usize::from(shade(y, x) < 0.0)], (140.0 * shade(y, x).abs().sqrt()) as u8);
                self.0 += &format!("<td style=\"background:{colour}{depth:02x}\">{}", escaped(cell));
            }
        }
        self.0 += "</table>\n";
    }

    pub fn picture(&mut self, image: &Image, caption: &str) -> crate::Result<()> {
        let (data, caption) = (
            base64::engine::general_purpose::STANDARD.encode(crate::images::encode(image, "picture.jpg".as_ref())?),
            escaped(caption),
        );
        self.0 += &format!(
            "<figure class=small><img alt=\"{caption}\" src=\"data:image/jpeg;base64,{data}\"><figcaption>{caption}</figcaption></figure>\n"
        );
        Ok(())
    }

    pub fn chart(&mut self, Chart { axes, ranges, lines, threshold }: Chart<'_>) {
        let share = |value: f64, axis: usize| {
            ((value - ranges[axis][0]) / (ranges[axis][1] - ranges[axis][0]).max(1e-12)).clamp(0.0, 1.0)
        };
        let mut svg = format!(
            "<figure><svg role=img aria-label=\"{1} against {0}\" width=460 height=300 viewBox=\"0 0 460 300\">\
            <text x=250 y=295 text-anchor=middle>{0}</text><text transform=\"translate(12 140) rotate(-90)\" text-anchor=middle>{1}</text>",
            escaped(axes[0]),
            escaped(axes[1])
        );
        for step in 0..=4 {
            let label = |axis: usize| {
                ((ranges[axis][0] + (ranges[axis][1] - ranges[axis][0]) * f64::from(step) / 4.0) * 100.0).round()
                    / 100.0
                    + 0.0
            };
            let (x, y) = (60 + 95 * step, 260 - 58 * step);
            svg += &format!(
                "<path d=\"M{x} 28V260M60 {y}H440\" stroke=\"#e2e4ec\"/><text x={x} y=276 text-anchor=middle>{}</text><text x=54 y={} text-anchor=end>{}</text>",
                label(0),
                y + 4,
                label(1)
            );
        }
        if threshold {
            let x = 60.0 + 380.0 * share(0.0, 0);
            svg += &format!(
                "<path d=\"M{x:.1} 28V260\" stroke=\"#1c2330\" stroke-dasharray=\"4 3\"/><text x={:.1} y=42>threshold</text>",
                (x + 5.0).min(400.0)
            );
        }
        for (k, ((name, points), colour)) in lines.iter().zip(COLOURS).enumerate() {
            let some = points.iter().step_by(points.len().div_ceil(600).max(1)).chain(points.last());
            let points: String = some
                .map(|&[x, y]| format!("{:.1},{:.1} ", 60.0 + 380.0 * share(x, 0), 260.0 - 232.0 * share(y, 1)))
                .collect();
            svg += &format!(
                "<polyline points=\"{points}\" fill=none stroke=\"{colour}\" stroke-width=\"2\"/><text x={} y=16 style=\"fill:{colour}\">{}</text>",
                60 + 190 * k,
                escaped(name)
            );
        }
        self.0 += &(svg + "</svg></figure>\n");
    }

    /// A template: in each cell, a stroke along each edge that it likes, or a plain shade if a cell has one value.
    pub fn sketch(&mut self, [cols, rows]: [usize; 2], cells: &[Vec<f32>], caption: &str) {
        let (least, most) = cells
            .iter()
            .flatten()
            .fold((f32::MAX, 1e-20f32), |(least, most), &value| (least.min(value), most.max(value)));
        let mut svg = format!(
            "<figure><svg role=img aria-label=template width={} viewBox=\"0 0 {cols} {rows}\" style=\"background:#111\">",
            20 * cols
        );
        for (at, cell) in cells.iter().enumerate() {
            let (x, y) = ((at % cols) as f32, (at / cols) as f32);
            for (bin, value) in cell.iter().enumerate().filter(|(_, value)| **value > 0.0) {
                let (dx, dy) = (bin as f32 * std::f32::consts::PI / 9.0).sin_cos();
                svg += &match cell.len() {
                    1 => format!(
                        "<rect x={x} y={y} width=1 height=1 fill=\"#fff\" opacity=\"{:.2}\"/>",
                        (value - least) / (most - least).max(1e-20)
                    ),
                    _ => format!(
                        "<path d=\"M{:.2} {:.2}l{:.2} {:.2}\" stroke=\"#fff\" stroke-width=.08 opacity=\"{:.2}\"/>",
                        x + 0.5 + 0.45 * dx,
                        y + 0.5 - 0.45 * dy,
                        -0.9 * dx,
                        0.9 * dy,
                        value / most
                    ),
                };
            }
        }
        self.0 += &format!("{svg}</svg><figcaption>{}</figcaption></figure>\n", escaped(caption));
    }

    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }
}
