//! Lowers psyforge models to the kernel IR.
