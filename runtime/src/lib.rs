//! Compiles, runs, sweeps and searches psyforge models.
