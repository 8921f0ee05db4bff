//! The psyforge model: components, graph, conditions, validation and file format.
