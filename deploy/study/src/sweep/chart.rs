//! Draws series with their uncertainty as SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

type Result<T> = std::result::Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// Plotters rounds to whole units, so there are this many to a pixel.
const FINE: i32 = 10;

/// Okabe and Ito's colours, which stay distinct under colour blindness, with grey for yellow.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(140, 140, 140),
];
const INK: RGBColor = RGBColor(40, 40, 40);

/// Corners of a disc, a square, two triangles and a diamond, with the turn of the first corner.
/// Five shapes and eight colours give forty different series.
const SHAPES: [(u8, f64); 5] = [(16, 0.0), (4, 0.5), (3, 0.0), (4, 0.0), (3, 0.5)];

/// The most characters of a name that are shown.
const LONGEST_NAME: usize = 40;

/// Axes end here, so that their lengths do not overflow.
const HUGE: f64 = 1e300;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// A mean, and half the width of its interval.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
    pub margin: f64,
}

pub(super) struct Panel {
    pub title: Option<String>,
    pub series: Vec<Vec<Point>>,
}

/// How the horizontal axis is laid out.
pub(super) enum Scale {
    Linear,
    Logarithmic,
    /// A place for each name, at 0, 1, ….
    Names(Vec<String>),
}

#[derive(PartialEq)]
pub(super) enum Style {
    /// A mark and an error bar for each point.
    Marks,
    /// A line in a band.
    Bands,
}

/// Panels that share their axes and their legend.
pub(super) struct Chart {
    pub caption: String,
    /// Of the horizontal and the vertical axis.
    pub labels: [String; 2],
    /// A heading, then the name of each series; or nothing.
    pub legend: Vec<String>,
    pub scale: Scale,
    pub style: Style,
    pub panels: Vec<Panel>,
}

impl Scale {
    /// Logarithmic for positive numbers that span two powers of ten.
    pub fn fitting(numbers: &[f64]) -> Self {
        let Range { start, end } = extent(numbers.iter().copied());
        if start > 0.0 && end >= 100.0 * start { Self::Logarithmic } else { Self::Linear }
    }

    fn place(&self, x: f64) -> f64 {
        if matches!(self, Self::Logarithmic) { x.log10() } else { x }
    }

    fn label(&self, place: f64, ticks: &Ticks) -> String {
        match self {
            Self::Linear => ticks.numeral(place),
            Self::Logarithmic if place.abs() < 5.0 => {
                format!("{:.*}", -place.min(0.0) as usize, 10_f64.powf(place))
            }
            Self::Logarithmic => format!("1e{place}"),
            Self::Names(names) => shorten(&names[place as usize]),
        }
    }
}

impl Chart {
    pub fn svg(&self) -> Result<String> {
        let columns = (self.panels.len().isqrt() + 1).max(3).min(self.panels.len());
        let rows = self.panels.len().div_ceil(columns);
        let (mut wide, high) = if self.panels.len() == 1 { (580, 380) } else { (320, 240) };
        if let Scale::Names(names) = &self.scale {
            wide = wide.max(80 + names.len() as i32 * (12 + widest(names)));
        }
        let plots = wide * columns as i32;
        let width = plots + if self.legend.is_empty() { 0 } else { 50 + widest(&self.legend) };
        let height = (high * rows as i32).max(20 + 22 * self.legend.len() as i32);
        let (width, whole) = (width.max(80 + 6 * self.caption.len() as i32), height + 26);
        let size = [width, whole].map(|pixels| (pixels * FINE) as u32);
        let mut svg = String::new();
        {
            let page = SVGBackend::with_string(&mut svg, size.into()).into_drawing_area();
            page.fill(&WHITE)?;
            let (figure, foot) = page.split_vertically(height * FINE);
            let (panels, legend) = figure.split_horizontally(plots * FINE);
            for (panel, area) in self.panels.iter().zip(panels.split_evenly((rows, columns))) {
                self.draw_panel(panel, &area)?;
            }
            self.draw_legend(&legend)?;
            let grey = font(12).color(&RGBColor(100, 100, 100));
            foot.draw_text(&self.caption, &grey, (70 * FINE, 10 * FINE))?;
            page.present()?;
        }
        let dimensions = |[w, h]: [i32; 2]| format!(r#"width="{w}" height="{h}""#);
        Ok(svg.replacen(&dimensions(size.map(|n| n as i32)), &dimensions([width, whole]), 1))
    }

    fn draw_panel(&self, panel: &Panel, area: &Area) -> Result<()> {
        let mut builder = ChartBuilder::on(area);
        builder.margin(12 * FINE).x_label_area_size(42 * FINE).y_label_area_size(58 * FINE);
        if let Some(title) = &panel.title {
            builder.caption(shorten(title), font(14));
        }
        let (across, up) = self.axes();
        let mut chart = builder.build_cartesian_2d(across.clone(), up.clone())?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(228, 228, 228).stroke_width(pixels(0.8)))
            .axis_style(INK.stroke_width(pixels(1.0)))
            .set_all_tick_mark_size(4 * FINE)
            .label_style(("sans-serif", 15 * FINE, &INK))
            .axis_desc_style(("sans-serif", 17 * FINE, &INK))
            .x_label_formatter(&|&place| self.scale.label(place, &across))
            .y_label_formatter(&|&y| up.numeral(y))
            .x_desc(shorten(&self.labels[0]))
            .y_desc(&self.labels[1])
            .draw()?;
        let joined = !matches!(self.scale, Scale::Names(_));
        for (index, points) in panel.series.iter().enumerate() {
            // Series that share a name's place stand side by side in it.
            let shift = 0.6 * ((index as f64 + 0.5) / panel.series.len() as f64 - 0.5);
            let at = |point: &Point, margins: f64| {
                let x = self.scale.place(point.x) + if joined { 0.0 } else { shift };
                chart.backend_coord(&(x, point.y + margins * point.margin))
            };
            let (left, top) = area.get_base_pixel();
            let at =
                |point: &Point, margins| (at(point, margins).0 - left, at(point, margins).1 - top);
            let trace = |margins| points.iter().map(move |point| at(point, margins));
            if self.style == Style::Bands {
                let outline: Vec<_> = trace(1.0).chain(trace(-1.0).rev()).collect();
                area.draw(&Polygon::new(outline, colour(index).mix(0.2)))?;
            }
            if joined {
                area.draw(&line(trace(0.0).collect(), index, 1.6))?;
            }
            for point in points.iter().filter(|_| self.style == Style::Marks) {
                let ((x, low), (_, high), cap) = (at(point, -1.0), at(point, 1.0), 3 * FINE);
                let end = |y| [(x, y), (x - cap, y), (x + cap, y), (x, y)];
                area.draw(&line([end(low), end(high)].concat(), index, 1.0))?;
                area.draw(&mark(at(point, 0.0), index))?;
            }
        }
        Ok(())
    }

    fn axes(&self) -> (Ticks, Ticks) {
        let points = || self.panels.iter().flat_map(|panel| &panel.series).flatten();
        let most = if self.panels.len() == 1 { 11 } else { 6 };
        let xs = extent(points().map(|point| self.scale.place(point.x)));
        let across = match &self.scale {
            Scale::Names(names) => {
                let places = (0..names.len()).map(|place| place as f64).collect();
                Ticks { range: -0.5..names.len() as f64 - 0.5, step: 1.0, places }
            }
            Scale::Linear => Ticks::around(xs, 0.025, most),
            Scale::Logarithmic => {
                let mut ticks = Ticks::around(xs, 0.025, most);
                ticks.places.retain(|place| place.fract() == 0.0);
                ticks
            }
        };
        let ys = extent(points().flat_map(|p| [p.y - p.margin, p.y + p.margin]));
        (across, Ticks::around(ys, 0.07, most))
    }

    fn draw_legend(&self, area: &Area) -> Result<()> {
        for (row, text) in self.legend.iter().enumerate() {
            let y = (22 + 22 * row as i32) * FINE;
            let Some(index) = row.checked_sub(1) else {
                area.draw_text(&shorten(text), &font(14), (4 * FINE, y))?;
                continue;
            };
            area.draw(&line(vec![(4 * FINE, y), (28 * FINE, y)], index, 2.0))?;
            if self.style == Style::Marks {
                area.draw(&mark((16 * FINE, y), index))?;
            }
            area.draw_text(&shorten(text), &font(13), (36 * FINE, y))?;
        }
        Ok(())
    }
}

/// An axis with its ticks in given places.
#[derive(Clone)]
struct Ticks {
    range: Range<f64>,
    /// From one place to the next.
    step: f64,
    places: Vec<f64>,
}

impl Ticks {
    /// Round places, in a range that is wider than the data by a share of them at each end.
    fn around(Range { start, end }: Range<f64>, share: f64, most: usize) -> Self {
        let size = start.abs().max(end.abs());
        let flat = end - start <= 1e-8 * size + 1.0 / HUGE;
        let room = share * if flat { size.max(1.0) } else { end - start };
        let (start, end) = (start - room, end + room);
        // Plotters' own search for round places does not end on every range.
        let least = (end - start) / most as f64;
        let power = 10_f64.powf(least.log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|n| n * power >= least).unwrap_or(10.0);
        let multiples = (start / step).ceil() as i64..=(end / step).floor() as i64;
        Self { range: start..end, step, places: multiples.map(|n| n as f64 * step).collect() }
    }

    /// A place, with the digits that it takes to tell it from the next.
    fn numeral(&self, place: f64) -> String {
        let size = self.range.start.abs().max(self.range.end.abs());
        let [first, last] = [size, self.step].map(|x| (x.log10() + 1e-9).floor() as i32);
        match first {
            _ if place == 0.0 => "0".into(),
            -3..6 => format!("{place:.*}", -last.min(0) as usize),
            _ => format!("{place:.*e}", (first - last).max(0) as usize),
        }
    }
}

impl Ranged for Ticks {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range())
            .map(&value.clamp(self.range.start, self.range.end), limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { vec![] } else { self.places.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

fn extent(numbers: impl Iterator<Item = f64>) -> Range<f64> {
    let widen = |so_far: Range<f64>, x: f64| so_far.start.min(x)..so_far.end.max(x);
    numbers.map(|x| x.clamp(-HUGE, HUGE)).fold(HUGE..-HUGE, widen)
}

fn colour(series: usize) -> RGBColor {
    COLOURS[series % COLOURS.len()]
}

fn line(points: Vec<(i32, i32)>, series: usize, width: f64) -> PathElement<(i32, i32)> {
    PathElement::new(points, colour(series).stroke_width(pixels(width)))
}

fn mark((x, y): (i32, i32), series: usize) -> Polygon<(i32, i32)> {
    let (corners, turn) = SHAPES[series % SHAPES.len()];
    // Shapes with few corners need a larger radius to look as heavy.
    let radius = f64::from(pixels(3.0 + 5.0 / f64::from(corners)));
    let corner = |n| {
        let (sin, cos) =
            (std::f64::consts::TAU * (f64::from(n) + turn) / f64::from(corners)).sin_cos();
        (x + (radius * sin).round() as i32, y - (radius * cos).round() as i32)
    };
    Polygon::new((0..corners).map(corner).collect::<Vec<_>>(), colour(series))
}

fn pixels(length: f64) -> u32 {
    (length * f64::from(FINE)) as u32
}

/// Text of this many pixels, which plotters would shrink by a fifth, from the middle of its left.
fn font(size: i32) -> TextStyle<'static> {
    let font = ("sans-serif", size * FINE * 5 / 4).into_font();
    font.color(&INK).pos(Pos::new(HPos::Left, VPos::Center))
}

fn shorten(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}

/// Roughly how many pixels the longest of these names takes.
fn widest(names: &[String]) -> i32 {
    names.iter().map(|name| 8 * shorten(name).chars().count() as i32).max().unwrap_or(0)
}
