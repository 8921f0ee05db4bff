//! Maths, vector routines and random generators, written against the psyforge IR.
