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
const TITLE_HEIGHT: u32 = 36;
/// A PNG is drawn this many times larger and then halved, which smooths its lines.
const OVERSAMPLING: u32 = 3;

type Drawn<T = ()> = std::result::Result<T, Box<dyn Error>>;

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

fn size(figure: &Figure) -> (u32, u32) {
    let (rows, columns) = grid(figure);
    let (width, height) = if columns <= 2 { (480, 340) } else { (340, 270) };
    (columns * width, rows * height + TITLE_HEIGHT)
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
    let pen = Pen { scale };
    let ((rows, columns), (top, rest)) = (grid(figure), canvas.split_vertically(TITLE_HEIGHT * scale));
    let (centred, (width, height)) = (Pos::new(HPos::Center, VPos::Center), top.dim_in_pixel());
    let drawn = (canvas.fill(&WHITE))
        .and_then(|()| {
            top.draw_text(
                &printable(&figure.title),
                &pen.text(19).pos(centred),
                (width as i32 / 2, height as i32 / 2),
            )
        })
        .and_then(|()| {
            let areas = rest.split_evenly((rows as usize, columns as usize));
            figure.panels.iter().zip(areas).try_for_each(|(panel, area)| panel::draw(panel, &area, pen))
        })
        .and_then(|()| canvas.present());
    Ok(drawn.map_err(|error| error.to_string())?)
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

    fn text(self, pixels: u32) -> TextStyle<'static> {
        (FONT, self.size(pixels)).into_font().color(&RGBColor(40, 40, 40))
    }
}

/// XML has no way to hold a control character. The library escapes the rest.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
