//! Published models, written with the psyforge Rust API.
