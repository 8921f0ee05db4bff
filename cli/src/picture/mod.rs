//! Draws a figure to an SVG or a PNG file.

mod panel;

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use psyforge_formats::figure::Figure;

use crate::failure::{Failure, Result};
use crate::output::write_file;

const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
/// The height of a line of the title, and of one of the key.
const LINE_HEIGHT: u32 = 20;
/// The room above and below the title.
const TITLE_MARGIN: u32 = 8;
/// About the width of a character of the key, and that of an entry's line with the gaps around it.
const CHARACTER_WIDTH: u32 = 7;
const SAMPLE_WIDTH: u32 = 40;
/// A PNG is drawn this many times larger and then halved, which smooths its lines.
const OVERSAMPLING: u32 = 3;

type Drawn<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Outcome<B, T = ()> = std::result::Result<T, DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

#[derive(Clone, Copy)]
enum Format {
    Svg,
    Png,
}

fn format_of(path: &Path) -> Result<Format> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "svg" => Ok(Format::Svg),
        "png" => Ok(Format::Png),
        _ => Err(Failure::BadInput(format!("{}: a picture's name must end in .svg or .png", path.display()))),
    }
}

pub(crate) fn check_format(path: &Option<PathBuf>) -> Result {
    path.as_deref().map(format_of).transpose().map(drop)
}

pub(crate) fn save(figure: &Figure, path: &Path) -> Result {
    let encoded = match format_of(path)? {
        Format::Svg => svg(figure),
        Format::Png => png(figure),
    };
    let bytes =
        encoded.map_err(|error| Failure::Failed(format!("{}: cannot be drawn: {error}", path.display())))?;
    write_file(path, |file: &mut dyn Write| Ok(file.write_all(&bytes)?))
}

/// The rows and the columns of panels.
fn grid(figure: &Figure) -> (u32, u32) {
    let panels = figure.panels.len().max(1) as u32;
    let rows = if panels == 4 { 2 } else { panels.div_ceil(4) };
    (rows, panels.div_ceil(rows))
}

/// The width of the figure, and the heights of its title, its panels and its key.
fn measures(figure: &Figure) -> (u32, [u32; 3]) {
    let (rows, columns) = grid(figure);
    let (width, height) = [(560, 380), (480, 340), (340, 270)][columns.min(3) as usize - 1];
    let lines = |text: &str| text.lines().count().max(1) as u32;
    let height = height
        + panel::TITLE_LINE * (figure.panels.iter().map(|panel| lines(&panel.title)).max().unwrap_or(1) - 1);
    let key_rows = (figure.key.len() as u32).div_ceil(key_grid(figure, columns * width).0);
    (
        columns * width,
        [LINE_HEIGHT * lines(&figure.title) + 2 * TITLE_MARGIN, rows * height, LINE_HEIGHT * key_rows],
    )
}

/// The columns of the key, and the width of each.
fn key_grid(figure: &Figure, width: u32) -> (u32, u32) {
    let longest = figure.key.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    let column = CHARACTER_WIDTH * longest as u32 + SAMPLE_WIDTH;
    let is_text = figure.key.is_empty() || figure.key.iter().any(|(_, colour)| colour.is_none());
    (if is_text { 1 } else { (width / column).clamp(1, figure.key.len() as u32) }, column)
}

fn size(figure: &Figure) -> (u32, u32) {
    let (width, heights) = measures(figure);
    (width, heights.iter().sum())
}

fn svg(figure: &Figure) -> Drawn<Vec<u8>> {
    let mut text = String::new();
    draw(figure, SVGBackend::with_string(&mut text, size(figure)).into_drawing_area(), 1)?;
    Ok(text.into_bytes())
}

fn png(figure: &Figure) -> Drawn<Vec<u8>> {
    let (width, height) = size(figure);
    let (width, height) = (width * OVERSAMPLING, height * OVERSAMPLING);
    let mut pixels = vec![0; 3 * (width * height) as usize];
    draw(figure, BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(), OVERSAMPLING)?;

    let (line, mut halved) = (3 * width as usize, Vec::new());
    for lines in pixels.chunks_exact(2 * line) {
        for start in (0..line).step_by(6).flat_map(|pair| pair..pair + 3) {
            let [a, b, c, d] = [lines[start], lines[start + 3], lines[line + start], lines[line + start + 3]];
            halved.push(a.midpoint(b).midpoint(c.midpoint(d)));
        }
    }
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width / 2, height / 2);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&halved)?;
    Ok(bytes)
}

fn draw<B: DrawingBackend>(figure: &Figure, canvas: DrawingArea<B, Shift>, scale: u32) -> Drawn {
    // The font is built in, so that a picture is the same on a machine that has none.
    register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "the font is damaged")?;
    let (pen, (rows, columns), (width, [title, panels, _])) = (Pen { scale }, grid(figure), measures(figure));
    let (top, rest) = canvas.split_vertically(pen.size(title));
    let (middle, bottom) = rest.split_vertically(pen.size(panels));
    let areas = middle.split_evenly((rows as usize, columns as usize));
    let title_lines =
        figure.panels.iter().map(|panel| panel.title.lines().count()).max().unwrap_or(0).max(1) as u32;
    let drawn = (canvas.fill(&WHITE))
        .and_then(|()| pen.centre(&top, &figure.title, 18, (TITLE_MARGIN, LINE_HEIGHT)))
        .and_then(|()| {
            figure
                .panels
                .iter()
                .zip(areas)
                .try_for_each(|(panel, area)| panel::draw(panel, title_lines, &area, pen))
        })
        .and_then(|()| draw_key(figure, &bottom, width, pen))
        .and_then(|()| canvas.present());
    Ok(drawn.map_err(|error| error.to_string())?)
}

fn draw_key<B: DrawingBackend>(
    figure: &Figure,
    area: &DrawingArea<B, Shift>,
    width: u32,
    pen: Pen,
) -> Outcome<B> {
    let (columns, column) = key_grid(figure, width);
    for (index, (label, colour)) in (0..).zip(&figure.key) {
        let left = width.saturating_sub(columns * column) / 2 + index % columns * column;
        let at = |x: u32| {
            (pen.size(left + x) as i32, pen.size(index / columns * LINE_HEIGHT + LINE_HEIGHT / 3) as i32)
        };
        if let Some(colour) = colour {
            area.draw(&PathElement::new([at(10), at(26)], panel::colour(*colour).stroke_width(pen.size(2))))?;
        }
        area.draw_text(&printable(label), &pen.text(14).pos(Pos::new(HPos::Left, VPos::Center)), at(32))?;
    }
    Ok(())
}

/// Sizes in a picture that may be drawn larger than it is shown.
#[derive(Clone, Copy)]
struct Pen {
    scale: u32,
}

impl Pen {
    fn size(self, pixels: u32) -> u32 {
        pixels * self.scale
    }

    /// Writes the lines of a text in the middle of an area, from `top` down.
    fn centre<B: DrawingBackend>(
        self,
        area: &DrawingArea<B, Shift>,
        text: &str,
        pixels: u32,
        (top, line_height): (u32, u32),
    ) -> Outcome<B> {
        let style = self.text(pixels).pos(Pos::new(HPos::Center, VPos::Center));
        (0..).zip(text.lines()).try_for_each(|(index, line): (u32, _)| {
            let y = self.size(top + index * line_height + line_height / 2);
            area.draw_text(&printable(line), &style, (area.dim_in_pixel().0 as i32 / 2, y as i32))
        })
    }

    fn text(self, pixels: u32) -> TextStyle<'static> {
        (FONT, self.size(pixels)).into_font().color(&RGBColor(40, 40, 40))
    }
}

/// XML has no way to hold a control character. The library escapes the rest.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
