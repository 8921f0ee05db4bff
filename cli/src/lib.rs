//! The psyforge command.
