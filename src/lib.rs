//! A compiler for neural and cognitive models.
