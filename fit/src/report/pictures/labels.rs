//! Fits text into the room that a picture has for it.

/// The text, with its middle left out if it has more than `width` characters. Long names often differ only at their ends.
pub(crate) fn shortened(text: &str, width: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    if characters.len() <= width {
        return text.into();
    }
    let (head, tail) = (&characters[..width / 2], &characters[characters.len() - (width - 1) / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// A list with commas, in lines of at most `width` characters. An item that is too long for one is broken at a space.
pub(super) fn wrapped(items: &[String], width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let item = format!("{item}{}", if index + 1 < items.len() { "," } else { "" });
        let pieces =
            if item.chars().count() <= width { vec![item.as_str()] } else { item.split(' ').collect() };
        for piece in pieces {
            match lines.last_mut() {
                Some(line) if line.chars().count() + 1 + piece.chars().count() <= width => {
                    *line += &format!(" {piece}")
                }
                _ => lines.push(shortened(piece, width)),
            }
        }
    }
    lines.join("\n")
}

/// A number with so many significant digits.
pub(super) fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_keeps_within_its_width_and_shows_its_ends() {
        assert_eq!(super::shortened("incongruent_left", 9), "inco…left");
        let items = ["a = 1", "b = 2", "long name = value"].map(String::from);
        assert_eq!(super::wrapped(&items, 13), "a = 1, b = 2,\nlong name =\nvalue");
    }
}
