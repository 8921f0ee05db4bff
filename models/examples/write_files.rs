//! Rewrites each model's `model.toml` and `inputs.csv` from its Rust definition.

use std::error::Error;
use std::fs;
use std::path::Path;

use psyforge_core::{Syntax, write_atomically};
use psyforge_formats::write_inputs;

fn main() -> Result<(), Box<dyn Error>> {
    for entry in psyforge_models::all() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(entry.name());
        fs::create_dir_all(&folder)?;
        let model = entry.model()?.to_text(Syntax::Toml)?;
        write_atomically(&folder.join("model.toml"), |file| {
            write!(file, "# {}.\n# {}.\n\n{model}", entry.description(), entry.citation())
        })?;
        write_atomically(&folder.join("inputs.csv"), |file| write_inputs(&entry.inputs(), file))?;
    }
    Ok(())
}
