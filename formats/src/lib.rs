//! Input tables and result files for psyforge.
