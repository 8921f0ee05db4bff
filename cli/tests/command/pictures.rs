//! `--plot`

use crate::{Folder, LINE, assert_mentions};

#[test]
fn a_name_in_a_picture_stays_text() {
    let folder = Folder::new();
    folder.write("line.toml", &LINE.replacen("name = \"line\"", "name = \"<script>&\"", 1));
    let plain = folder.output("run line.toml --inputs line.csv");
    assert_eq!(folder.output("run line.toml --inputs line.csv --plot run.svg"), plain);
    assert_mentions(&folder.read("run.svg"), &["&lt;script&gt;&amp;", "echo.RESULT", "trial", "<polyline"]);
}

#[test]
fn a_sweep_is_a_curve_or_a_heat_map_even_with_flagged_points() {
    let folder = Folder::new();
    let sweep = "sweep walk.toml --inputs walk.csv --grid threshold=-1,1,2 --output RESPONSE_TIME";
    folder.output(&format!("{sweep} --plot curve.svg"));
    assert_eq!(folder.read("curve.svg").matches("<circle").count(), 2);

    folder.output(&format!("{sweep} --grid rate=1,2 --plot map.png"));
    let bytes = std::fs::read(folder.0.path().join("map.png")).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    // The slowest of the six cells has the yellow at the top of the scale.
    let yellow = pixels.chunks(3).filter(|pixel| pixel[0] > 240 && pixel[1] > 220 && pixel[2] < 60).count();
    assert!(yellow > pixels.len() / 3 / 30, "{yellow} yellow pixels");
}
